"""Vector instructions that only the search for trees needs."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from rashowidgets.solvers.simd.vectors import WIDTH, Vector


def _conversion(instruction: str, element: Any) -> Any:
    """The intrinsic that applies one of LLVM's casts to each lane of a vector."""

    @intrinsic
    def convert(typing: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            result = context.get_value_type(signature.return_type)
            return getattr(builder, instruction)(values[0], result)

        return Vector(element)(vector), emit

    return convert


widen = _conversion("sext", types.int64)  # from 32-bit integers
as_floats = _conversion("sitofp", types.float64)
truncate = _conversion("fptosi", types.int32)  # The whole parts must fit 32 bits.


@intrinsic
def prefetch(typing: Any, matrix: Any, row: Any) -> Any:
    """Start to bring the beginning of a row into the processor's cache."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        array, whole = context.make_array(matrix)(context, builder, values[0]), ir.IntType(32)
        index = [values[1], values[1].type(0)]
        pointer = cgutils.get_item_pointer(context, builder, matrix, array, index)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, whole, whole, whole])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        address = builder.bitcast(pointer, cgutils.voidptr_t)
        builder.call(function, [address, whole(0), whole(3), whole(1)])  # data, to read and keep

    return types.none(matrix, types.int64), emit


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
