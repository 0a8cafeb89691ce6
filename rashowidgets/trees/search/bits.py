"""Sets of rows as bits: instructions on them, and their 128-bit fingerprints."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import int64, types, uint64
from numba.core import cgutils
from numba.extending import intrinsic

from rashowidgets.runtime.jit import inner_kernel
from rashowidgets.runtime.splitmix import mix
from rashowidgets.solvers.simd.vectors import MASK, WIDTH, Vector


@intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    """The position of the lowest set bit of a 64-bit word, or 64 if it has none."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(0))

    return types.int64(word), emit


@intrinsic
def count_bits(typing: Any, words: Any) -> Any:
    """The number of set bits in a word, or in each lane of a vector."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = values[0].type
        suffix = f"v{WIDTH}{kind.element}" if isinstance(words, Vector) else kind
        function = ir.FunctionType(kind, [kind])
        name = f"llvm.ctpop.{suffix}"
        return builder.call(cgutils.get_or_insert_function(builder.module, function, name), values)

    return words(words), emit


@intrinsic
def lanes_of(typing: Any, bits: Any) -> Any:
    """The mask whose lanes are the lowest ``WIDTH`` bits of an integer."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lowest = context.cast(builder, values[0], bits, types.uint16)
        return builder.bitcast(lowest, context.get_value_type(MASK))

    return MASK(bits), emit


@intrinsic
def widen(typing: Any, vector: Any) -> Any:
    """A vector of 32-bit integers as 64-bit ones."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sext(values[0], context.get_value_type(signature.return_type))

    return Vector(types.int64)(vector), emit


@intrinsic
def as_floats(typing: Any, vector: Any) -> Any:
    """A vector of integers as one of doubles."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sitofp(values[0], context.get_value_type(signature.return_type))

    return Vector(types.float64)(vector), emit


@intrinsic
def truncate(typing: Any, vector: Any) -> Any:
    """The whole parts of a vector of floats, which must fit 32 bits."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fptosi(values[0], context.get_value_type(signature.return_type))

    return Vector(types.int32)(vector), emit


@intrinsic
def mirror_tile(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Copy the square tile at ``matrix[row, column]``, transposed, to ``matrix[column, row]``."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        array = context.make_array(matrix)(context, builder, values[0])
        vector = context.get_value_type(Vector(matrix.dtype))
        half = WIDTH // 2

        def address(top: Any, step: int, left: Any) -> Any:
            index = [builder.add(top, top.type(step)), left]
            pointer = cgutils.get_item_pointer(context, builder, matrix, array, index)
            return builder.bitcast(pointer, vector.as_pointer())

        def interleave(first: Any, second: Any, start: int) -> Any:
            order = [start + i // 2 + WIDTH * (i % 2) for i in range(WIDTH)]
            return builder.shuffle_vector(
                first, second, ir.VectorType(ir.IntType(32), WIDTH)(order)
            )

        _, top, left = values
        lines = [builder.load(address(top, i, left), align=4, typ=vector) for i in range(WIDTH)]
        for _ in range(half.bit_length()):
            lines = [
                interleave(lines[i], lines[i + half], start)
                for i in range(half)
                for start in (0, half)
            ]
        for i, line in enumerate(lines):
            builder.store(line, address(left, i, top), align=4)

    return types.none(matrix, types.int64, types.int64), emit


@inner_kernel
def scramble(number: Any) -> tuple[int, int]:
    """Two unrelated 64-bit hashes of a number, each of them one-to-one."""
    second = uint64(number)
    second = (second ^ (second >> uint64(33))) * uint64(0xFF51AFD7ED558CCD)
    second = (second ^ (second >> uint64(33))) * uint64(0xC4CEB9FE1A85EC53)
    return int64(mix(uint64(number))), int64(second ^ (second >> uint64(33)))


@inner_kernel
def fingerprint(rows: np.ndarray, others: np.ndarray, salts: np.ndarray, tag: int) -> tuple:
    """A 128-bit key of a tag together with the rows that lie in both sets."""
    first, second = scramble(tag)
    for word in range(len(rows)):
        one, other = scramble((rows[word] & others[word]) ^ salts[word])
        first += one
        second += other
    return first, second


def salts_for(n_words: int) -> np.ndarray:
    """A fixed random word for each position, which ties a fingerprint to the order of words."""
    return np.random.PCG64(0).random_raw(n_words)


def as_words(flags: np.ndarray) -> np.ndarray:
    """Pack each line of a boolean matrix into 64-bit words."""
    n_lines, length = flags.shape
    packed = np.zeros((n_lines, -(-length // 64) * 8), np.uint8)
    packed[:, : -(-length // 8)] = np.packbits(np.ascontiguousarray(flags), 1, bitorder="little")
    return packed.view(np.uint64)


def as_flags(words: np.ndarray, length: int) -> np.ndarray:
    """Undo ``as_words``."""
    return np.unpackbits(words.view(np.uint8), -1, count=length, bitorder="little").view(bool)


def branch_rows(answers: np.ndarray, present: np.ndarray | None = None) -> np.ndarray:
    """The rows on each branch, as bits, from a boolean matrix of rows by splits.

    Line ``2 * split`` holds those that answer no, the next those that answer yes, and the last
    line every row that is ``present``.
    """
    everything = as_words((np.ones(len(answers), bool) if present is None else present)[None])
    return both_branches(as_words(answers.T) & everything, everything[0])


def both_branches(yes: np.ndarray, everything: np.ndarray) -> np.ndarray:
    """`branch_rows`, from the rows that answer yes to each split."""
    branches = np.empty((2 * len(yes) + 1, len(everything)), np.uint64)
    branches[:-1:2], branches[1::2], branches[-1] = ~yes & everything, yes, everything
    return branches
