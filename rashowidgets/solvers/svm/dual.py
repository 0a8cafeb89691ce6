"""Solve the dual problem of a two-class support vector machine.

The method is sequential minimal optimization with the second-order choice of pairs and the
stopping rule of Fan, Chen and Lin (2005), as in scikit-learn's ``SVC``. A row's coefficient is its
multiplier times its sign, so the decision function is ``kernel @ coefficient + intercept``.

With few variables the kernel has low rank, and steps in pairs zigzag along its flat valleys. So
after a run of steps that met no bound, the solver leaps on in the run's direction, made conjugate
to the leap before.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from rashowidgets.runtime.arrays import aligned_zeros
from rashowidgets.runtime.jit import inner_kernel
from rashowidgets.solvers.simd.vectors import (
    WIDTH,
    Vector,
    first_lane,
    lane,
    largest,
    load,
    maximum,
    minimum,
    splat,
    store,
    total,
    where,
)

TOLERANCE = 1e-3
_LEAST_CURVATURE = 1e-12
_MOST_STEPS = 1_000_000
_STEPS_PER_RUN = 4


class Dual(NamedTuple):
    """One entry per row, padded to whole vectors. A row whose bounds are both 0 takes no part."""

    coefficient: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    leap: np.ndarray  # the direction of the last leap
    leap_effect: np.ndarray  # kernel @ leap
    sign: np.ndarray  # in single precision, like those below
    residual: np.ndarray  # sign - kernel @ coefficient
    no_rise: np.ndarray  # infinite where the coefficient is at its upper bound, else 0
    no_fall: np.ndarray  # the same for the lower bound
    run_rows: np.ndarray  # the steps of the current run x (rising row, falling row)
    run_steps: np.ndarray

    @classmethod
    def zeros(cls, rows: int) -> "Dual":
        run = np.zeros((_STEPS_PER_RUN, 2), np.uint64), np.zeros(_STEPS_PER_RUN)
        return cls._make([*aligned_zeros(5, rows), *aligned_zeros(4, rows, dtype=np.float32), *run])


@intrinsic
def _other_precision(typing: Any, vector: Any) -> Any:
    """A float32 vector as float64, or the reverse."""
    is_single = vector.dtype == types.float32
    result = Vector(types.float64 if is_single else types.float32)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convert = builder.fpext if is_single else builder.fptrunc
        return convert(values[0], context.get_value_type(result))

    return result(vector), emit


@inner_kernel
def first_rows(dual: Dual, n: int) -> Dual:
    return Dual(
        dual.coefficient[:n],
        dual.lower[:n],
        dual.upper[:n],
        dual.leap[:n],
        dual.leap_effect[:n],
        dual.sign[:n],
        dual.residual[:n],
        dual.no_rise[:n],
        dual.no_fall[:n],
        dual.run_rows,
        dual.run_steps,
    )


@inner_kernel
def set_coefficient(dual: Dual, row: int, value: float) -> None:
    dual.coefficient[row] = value
    dual.no_rise[row] = np.inf if value >= dual.upper[row] else 0.0
    dual.no_fall[row] = np.inf if value <= dual.lower[row] else 0.0


@inner_kernel
def scale_cost(dual: Dual, factor: float) -> None:
    """Multiply the cost, and the coefficients with it: rows at a bound tend to stay there."""
    for start in range(0, len(dual.sign), WIDTH):
        store(dual.coefficient, start, factor * load(dual.coefficient, start))
        store(dual.lower, start, factor * load(dual.lower, start))
        store(dual.upper, start, factor * load(dual.upper, start))
        sign = load(dual.sign, start)
        store(dual.residual, start, sign - factor * (sign - load(dual.residual, start)))


@inner_kernel
def _best_row(best: Any, starts: Any) -> tuple[Any, Any]:
    """From each lane's best value and the start of its vector, the best row and value."""
    value = largest(best)
    position = first_lane(best == value) % WIDTH
    return np.uint64(np.int32(lane(starts, position)) + position), value


@inner_kernel
def _aim_leap(dual: Dual, gram: np.ndarray, rows: int, last_curvature: float) -> None:
    overlap = 0.0
    for i, step in enumerate(dual.run_steps):
        rising, falling = dual.run_rows[i, 0], dual.run_rows[i, 1]
        overlap += step * (dual.leap_effect[rising] - dual.leap_effect[falling])
    carried = -overlap / last_curvature
    for start in range(0, rows, WIDTH):
        effect = carried * load(dual.leap_effect, start)
        for i, step in enumerate(dual.run_steps):
            effect += step * _other_precision(load(gram, (dual.run_rows[i, 0], start)))
            effect -= step * _other_precision(load(gram, (dual.run_rows[i, 1], start)))
        store(dual.leap_effect, start, effect)
        store(dual.leap, start, carried * load(dual.leap, start))
    for i, step in enumerate(dual.run_steps):
        dual.leap[dual.run_rows[i, 0]] += step
        dual.leap[dual.run_rows[i, 1]] -= step


@inner_kernel
def _room(dual: Dual, start: int) -> tuple[Any, Any]:
    """How far each of a vector of rows lets the leap go, and the bound that it then meets."""
    leap = load(dual.leap, start)
    bound = where(leap > 0, load(dual.upper, start), load(dual.lower, start))
    return where(leap != 0, (bound - load(dual.coefficient, start)) / leap, np.inf), bound


@inner_kernel
def _take_leap(dual: Dual, rows: int) -> float:
    """Go to the best point along the leap. Return its curvature, or infinity at a bound."""
    slopes = curvatures = splat(0.0)
    rooms = splat(np.inf)
    for start in range(0, rows, WIDTH):
        slopes += load(dual.leap, start) * _other_precision(load(dual.residual, start))
        curvatures += load(dual.leap, start) * load(dual.leap_effect, start)
        rooms = minimum(_room(dual, start)[0], rooms)
    slope, curvature, room = total(slopes), total(curvatures), -largest(-rooms)
    if not slope > 0:
        return np.inf
    length = room if slope >= room * curvature else slope / curvature
    for start in range(0, rows, WIDTH):
        own_room, bound = _room(dual, start)
        value = load(dual.coefficient, start) + length * load(dual.leap, start)
        value = where(own_room <= length * (1 + 1e-9), bound, value)
        store(dual.coefficient, start, value)
        never = splat(np.float32(np.inf))
        store(dual.no_rise, start, where(value >= load(dual.upper, start), never, 0))
        store(dual.no_fall, start, where(value <= load(dual.lower, start), never, 0))
        change = _other_precision(length * load(dual.leap_effect, start))
        store(dual.residual, start, load(dual.residual, start) - change)
    return curvature if length < room else np.inf


@inner_kernel
def optimize_pairs(dual: Dual, gram: np.ndarray, diagonal: np.ndarray, tolerance: float) -> None:
    """Move pairs of coefficients until no residuals violate optimality by ``tolerance``."""
    rows = len(diagonal)
    rising = falling = np.uint64(0)
    step, run, last_curvature = 0.0, 0, np.inf
    for _ in range(_MOST_STEPS):
        best = starts = splat(np.float32(-np.inf))
        for start in range(0, rows, WIDTH):
            change = load(gram, (rising, start)) - load(gram, (falling, start))
            residual = load(dual.residual, start) - step * change
            store(dual.residual, start, residual)
            candidate = residual - load(dual.no_rise, start)
            starts = where(candidate > best, start, starts)
            best = maximum(candidate, best)
        if run == _STEPS_PER_RUN:
            _aim_leap(dual, gram, rows, last_curvature)
            step, run, last_curvature = 0.0, 0, _take_leap(dual, rows)
            continue
        rising, top = _best_row(best, maximum(starts, 0))

        best = widest = starts = splat(np.float32(0))
        for start in range(0, rows, WIDTH):
            gap = top - (load(dual.residual, start) + load(dual.no_fall, start))
            curvature = diagonal[rising] + load(diagonal, start) - 2 * load(gram, (rising, start))
            gain = gap * abs(gap) / maximum(curvature, _LEAST_CURVATURE)
            starts = where(gain > best, start, starts)
            best = maximum(gain, best)
            widest = maximum(gap, widest)
        if first_lane(widest >= tolerance) == WIDTH:
            break
        falling, gain = _best_row(best, starts)

        high, low = dual.coefficient[rising], dual.coefficient[falling]
        headroom, legroom = dual.upper[rising] - high, low - dual.lower[falling]
        step = min(np.float64(gain / (top - dual.residual[falling])), headroom, legroom)
        set_coefficient(dual, rising, high + step if step < headroom else dual.upper[rising])
        set_coefficient(dual, falling, low - step if step < legroom else dual.lower[falling])
        dual.run_rows[run, 0], dual.run_rows[run, 1], dual.run_steps[run] = rising, falling, step
        is_free = step < min(headroom, legroom)
        run, last_curvature = (run + 1) * is_free, last_curvature if is_free else np.inf


@inner_kernel
def extreme_residuals(dual: Dual) -> tuple[float, float]:
    """The largest residual of a row that may rise, and the smallest of one that may fall."""
    top = negated_bottom = splat(np.float32(-np.inf))
    for start in range(0, len(dual.residual), WIDTH):
        residual = load(dual.residual, start)
        top = maximum(residual - load(dual.no_rise, start), top)
        negated_bottom = maximum(-residual - load(dual.no_fall, start), negated_bottom)
    return largest(top), -largest(negated_bottom)


@inner_kernel
def intercept(dual: Dual) -> float:
    """The mean residual of the rows on the margin, or else the middle of the optimal range."""
    sums = counts = splat(np.float32(0))
    for start in range(0, len(dual.residual), WIDTH):
        on_margin = load(dual.no_rise, start) + load(dual.no_fall, start) == 0
        sums = where(on_margin, sums + load(dual.residual, start), sums)
        counts = where(on_margin, counts + 1, counts)
    if total(counts) > 0:
        return total(sums) / total(counts)
    top, bottom = extreme_residuals(dual)
    # With one class absent, a side is infinite and the other class always wins.
    if top == -np.inf:
        return -1.0 if bottom < np.inf else 0.0
    return 0.5 * (top + bottom) if bottom < np.inf else 1.0
