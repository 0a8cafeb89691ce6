"""``exp``, ``log`` and ``sqrt`` of float64 vectors, to about 1e-15."""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from rashowidgets.solvers.simd.vectors import WIDTH

_FUSE = ("contract",)
_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)
_MANTISSA_BITS = 52
_ROUNDER = 1.5 * 2.0**_MANTISSA_BITS  # Adding it leaves the nearest integer in the lowest bits.
_BITS_OF_ROUNDER = 0x4338000000000000
_BITS_OF_ROOT_HALF = 0x3FE6A09E667F3BCD
_EXP_LIMIT = 700.0
_EXP_SERIES = [1 / math.factorial(k) for k in range(13)]
_ATANH_SERIES = [2 / (2 * k + 1) for k in range(10)]


def _floats(value: float) -> Any:
    return _FLOATS([value] * WIDTH)


def _integers(value: int) -> Any:
    return _INTEGERS([value] * WIDTH)


def _multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return builder.fadd(builder.fmul(a, b, flags=_FUSE), c, flags=_FUSE)


def _polynomial(builder: Any, coefficients: list[float], x: Any) -> Any:
    """Estrin's scheme, whose chains of dependent instructions are short."""
    parts = [_floats(coefficient) for coefficient in coefficients]
    while len(parts) > 1:
        pairs = zip(parts[::2], parts[1::2], strict=False)
        odd_one = parts[-1:] if len(parts) % 2 else []
        parts = [_multiply_add(builder, high, x, low) for low, high in pairs] + odd_one
        x = builder.fmul(x, x)
    return parts[0]


@intrinsic
def exp(typing: Any, vector: Any) -> Any:
    """``e ** x``, with x held between -700 and 700."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        x = values[0]
        for comparison, limit in (("<", _floats(-_EXP_LIMIT)), (">", _floats(_EXP_LIMIT))):
            x = builder.select(builder.fcmp_ordered(comparison, x, limit), limit, x)
        shifted = _multiply_add(builder, x, _floats(1 / math.log(2)), _floats(_ROUNDER))
        doublings = builder.fsub(shifted, _floats(_ROUNDER))
        rest = _multiply_add(builder, doublings, _floats(-math.log(2)), x)
        near_one = builder.bitcast(_polynomial(builder, _EXP_SERIES, rest), _INTEGERS)
        exponent = builder.shl(builder.bitcast(shifted, _INTEGERS), _integers(_MANTISSA_BITS))
        return builder.bitcast(builder.add(near_one, exponent), _FLOATS)

    return (vector(vector), emit) if vector.dtype == types.float64 else None


@intrinsic
def log(typing: Any, vector: Any) -> Any:
    """The natural logarithm of positive, finite numbers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits, shift = builder.bitcast(values[0], _INTEGERS), _integers(_MANTISSA_BITS)
        exponent = builder.ashr(builder.sub(bits, _integers(_BITS_OF_ROOT_HALF)), shift)
        near_one = builder.bitcast(builder.sub(bits, builder.shl(exponent, shift)), _FLOATS)
        shifted = builder.bitcast(builder.add(exponent, _integers(_BITS_OF_ROUNDER)), _FLOATS)
        doublings = builder.fsub(shifted, _floats(_ROUNDER))
        z = builder.fdiv(builder.fsub(near_one, _floats(1)), builder.fadd(near_one, _floats(1)))
        series = _polynomial(builder, _ATANH_SERIES, builder.fmul(z, z))
        return _multiply_add(builder, doublings, _floats(math.log(2)), builder.fmul(z, series))

    return (vector(vector), emit) if vector.dtype == types.float64 else None


@intrinsic
def sqrt(typing: Any, vector: Any) -> Any:
    """The square root of each lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind, name = ir.FunctionType(_FLOATS, [_FLOATS]), f"llvm.sqrt.v{WIDTH}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)

    return (vector(vector), emit) if vector.dtype == types.float64 else None
