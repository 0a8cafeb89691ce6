"""Vectors of ``WIDTH`` numbers as plain values inside kernels.

A vector takes ``+ - * /``, ``abs`` and comparisons, with another vector or with a number. A
comparison gives a mask, which takes ``& | ~``. They are LLVM's own vectors, which it splits to
fit any processor. They serve loops that the compiler would not vectorize by itself, such as the
search for a largest value. Signed integers take all of this but ``/``, ``abs`` and negation.
Indexes are not checked.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16

_INT = ir.IntType(32)
_MASK_BITS = ir.IntType(WIDTH)


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Vector({dtype})")


MASK = Vector(types.boolean)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, WIDTH))


def padded(count: int) -> int:
    """Round up to whole vectors."""
    return -(-count // WIDTH) * WIDTH


def _as_vector(context: Any, builder: Any, value: Any, given: Any, wanted: Vector) -> Any:
    if isinstance(given, Vector):
        return value
    empty = ir.Constant(context.get_value_type(wanted), ir.Undefined)
    first = builder.insert_element(
        empty, context.cast(builder, value, given, wanted.dtype), _INT(0)
    )
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INT, WIDTH), None))


def _common_type(*operands: Any) -> Vector | None:
    vectors = {operand for operand in operands if isinstance(operand, Vector)}
    return vectors.pop() if len(vectors) == 1 else None


def _call_llvm(builder: Any, name: str, result: Any, values: Sequence[Any], **options: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    suffix = f"v{WIDTH}{values[-1].type.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, values, **options)


def _define(functions: Sequence[Any], arity: int, emit: Callable, gives_mask: bool = False) -> None:
    """Make ``functions`` work lane by lane; ``emit(builder, *vectors)`` writes the instruction."""

    def result_type(*operands: Any) -> Vector | None:
        common = _common_type(*operands)
        return MASK if common and gives_mask else common

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        common = _common_type(*signature.args)
        assert common is not None
        operands = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, *each, common) for each in operands))

    if arity == 1:
        typer: Callable = lambda a: result_type(a)  # noqa: E731
        forms: list[tuple] = [(Vector,)]
    else:
        typer = lambda a, b: result_type(a, b)  # noqa: E731
        forms = [(Vector, Vector), (Vector, types.Number), (types.Number, Vector)]
    for function in functions:
        type_callable(function)(lambda context: typer)
        for form in forms:
            lower_builtin(function, *form)(lower)


def maximum(a: Any, b: Any) -> Any:
    """The larger value in each lane."""


def minimum(a: Any, b: Any) -> Any:
    """The smaller value in each lane."""


def _holds_integers(vector: Any) -> bool:
    return isinstance(vector.type.element, ir.IntType)


def _arithmetic(name: str) -> Callable:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        if _holds_integers(a):
            return getattr(builder, name)(a, b)
        return getattr(builder, f"f{name}")(a, b, flags=("contract",))

    return emit


def _compare(comparison: str) -> Callable:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        compare = builder.icmp_signed if _holds_integers(a) else builder.fcmp_ordered
        return compare(comparison, a, b)

    return emit


def _choose(comparison: str) -> Callable:
    return lambda builder, a, b: builder.select(_compare(comparison)(builder, a, b), a, b)


_define([operator.add, operator.iadd], 2, _arithmetic("add"))
_define([operator.sub, operator.isub], 2, _arithmetic("sub"))
_define([operator.mul, operator.imul], 2, _arithmetic("mul"))
_define([operator.truediv, operator.itruediv], 2, lambda builder, a, b: builder.fdiv(a, b))
_define([operator.and_, operator.iand], 2, lambda builder, a, b: builder.and_(a, b))
_define([operator.or_, operator.ior], 2, lambda builder, a, b: builder.or_(a, b))
_define([operator.invert], 1, lambda builder, a: builder.not_(a))
_define([operator.neg], 1, lambda builder, a: builder.fneg(a))
_define([abs], 1, lambda builder, a: _call_llvm(builder, "fabs", a.type, [a]))
_define([maximum], 2, _choose(">"))
_define([minimum], 2, _choose("<"))
for _function, _symbol in [
    (operator.lt, "<"),
    (operator.le, "<="),
    (operator.gt, ">"),
    (operator.ge, ">="),
    (operator.eq, "=="),
    (operator.ne, "!="),
]:
    _define([_function], 2, _compare(_symbol), gives_mask=True)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array_type, index_type = signature.args[:2]
    if isinstance(index_type, types.BaseTuple):
        parts = list(zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True))
    else:
        parts = [(values[1], index_type)]
    index = [context.cast(builder, value, given, types.intp) for value, given in parts]
    array = context.make_array(array_type)(context, builder, values[0])
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(pointer, context.get_value_type(Vector(array_type.dtype)).as_pointer())


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The vector that starts at ``array[index]`` and runs along the last, contiguous axis."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        return builder.load(_address(context, builder, signature, values), align=4, typ=vector)

    return Vector(array.dtype)(array, index), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector, or ``WIDTH`` copies of a number, from ``array[index]`` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        value = _as_vector(context, builder, values[2], vector, Vector(array.dtype))
        builder.store(value, _address(context, builder, signature, values), align=4)

    return types.none(array, index, vector), emit


@intrinsic
def splat(typing: Any, number: Any) -> Any:
    """A vector with this number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_vector(context, builder, values[0], number, signature.return_type)

    return Vector(number)(number), emit


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """Choose lane by lane. One of the two choices may be a number."""
    common = _common_type(chosen, otherwise)
    assert common is not None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(
            values[0],
            _as_vector(context, builder, values[1], chosen, common),
            _as_vector(context, builder, values[2], otherwise, common),
        )

    return common(mask, chosen, otherwise), emit


@intrinsic
def first_lane(typing: Any, mask: Any) -> Any:
    """The first lane that is set, or ``WIDTH`` if none is."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], _MASK_BITS)
        return builder.zext(builder.cttz(bits, ir.IntType(1)(0)), cgutils.intp_t)

    return types.intp(mask), emit


@intrinsic
def lane(typing: Any, vector: Any, position: Any) -> Any:
    """The number in one lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return vector.dtype(vector, position), emit


@intrinsic
def largest(typing: Any, vector: Any) -> Any:
    """The largest lane of a vector that holds no NaN."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element = values[0].type.element
        if _holds_integers(values[0]):
            return _call_llvm(builder, "vector.reduce.smax", element, values)
        return _call_llvm(builder, "vector.reduce.fmax", element, values, fastmath=("nnan", "nsz"))

    return vector.dtype(vector), emit


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element = values[0].type.element
        if _holds_integers(values[0]):
            return _call_llvm(builder, "vector.reduce.add", element, values)
        return _call_llvm(
            builder, "vector.reduce.fadd", element, [element(0), *values], fastmath=("reassoc",)
        )

    return vector.dtype(vector), emit


@intrinsic
def power_of_two(typing: Any, shifted: Any) -> Any:
    """``2 ** k`` for whole numbers k that adding a large constant has left in the lowest bits."""
    mantissa, bias = (23, 127) if shifted.dtype == types.float32 else (52, 1023)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = ir.VectorType(ir.IntType(shifted.dtype.bitwidth), WIDTH)
        exponent = builder.add(builder.bitcast(values[0], whole), whole([bias] * WIDTH))
        return builder.bitcast(builder.shl(exponent, whole([mantissa] * WIDTH)), values[0].type)

    return shifted(shifted), emit
