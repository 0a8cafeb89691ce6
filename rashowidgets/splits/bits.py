"""Sets of rows as bits, 64 to a word."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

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
