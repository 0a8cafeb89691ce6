"""Minimize a penalized likelihood with very many parameters, by limited-memory BFGS.

The Hessian's diagonal is the first guess of each step. Under the lasso's penalty, a step moves
only the parameters that are or want to be nonzero, and stops each at zero (Andrew and Gao 2007).
"""

from typing import NamedTuple

import numpy as np

from rashowidgets.runtime.arrays import aligned_zeros
from rashowidgets.runtime.jit import entry_kernel, inner_kernel, step_kernel, stop_requested
from rashowidgets.solvers.glm.sparse import Sparse, evaluate
from rashowidgets.solvers.simd.vectors import (
    WIDTH,
    load,
    maximum,
    minimum,
    splat,
    store,
    total,
    where,
)

_MEMORY = 12
_MOST_STEPS = 5_000
_MOST_CUTS = 30
_LEAST_CURVATURE = 1e-3


class Penalty(NamedTuple):
    """``spread`` is the standard deviation of each parameter's term, but 0 for intercepts."""

    ridge: float
    lasso: float
    spread: np.ndarray
    is_used: np.ndarray  # 0 for padding and for constant terms, else 1
    category_start: np.ndarray  # each category's first term, then the number of terms


class Descent(NamedTuple):
    """Flat arrays by parameter. The last ``_MEMORY`` steps also serve the next, similar problem."""

    point: np.ndarray
    gradient: np.ndarray  # of the likelihood and the ridge
    curvature: np.ndarray
    steepest: np.ndarray  # the gradient with the lasso's part
    is_free: np.ndarray
    direction: np.ndarray
    last_point: np.ndarray
    last_gradient: np.ndarray
    steps: np.ndarray
    changes: np.ndarray  # of the gradient, over each of ``steps``
    weights: np.ndarray  # 2 x memory
    n_steps: np.ndarray

    @classmethod
    def zeros(cls, n: int) -> "Descent":
        memory = *aligned_zeros(2, _MEMORY, n), np.zeros((2, _MEMORY)), np.zeros(1, np.int64)
        return cls._make([*aligned_zeros(8, n), *memory])


@step_kernel
def _objective(data: Sparse, penalty: Penalty, work: Descent) -> float:
    loss = splat(0.0)
    for at in range(0, len(work.point), WIDTH):
        spread = load(penalty.spread, at)
        slope = spread * load(work.point, at)
        loss += 0.5 * penalty.ridge * slope * slope + penalty.lasso * abs(slope)
        store(work.gradient, at, penalty.ridge * spread * slope)
        store(work.curvature, at, penalty.ridge * spread * spread + _LEAST_CURVATURE)
    return total(loss) + evaluate(data, work.point, work.gradient, work.curvature)


@step_kernel
def _center(values: np.ndarray, stride: int, penalty: Penalty) -> None:
    """Shift the classes of a term, and the levels of a category, to where the ridge is least.

    The likelihood is blind to such shifts, so a descent would be slow to find them.
    """
    starts, spread, is_used = penalty.category_start, penalty.spread, penalty.is_used
    for first in range(stride, starts[-1] * stride if stride > 1 else 0, stride):
        sums = counts = splat(0.0)
        for at in range(first, first + stride, WIDTH):
            sums += load(values, at)
            counts += load(is_used, at)
        mean = total(sums) / max(total(counts), 1.0)
        for at in range(first, first + stride, WIDTH):
            store(values, at, load(values, at) - mean * load(is_used, at))
    for category in range(len(starts) - 1):
        for output in range(stride):
            own = range(starts[category] * stride + output, starts[category + 1] * stride, stride)
            mean, weight = 0.0, 1e-300
            for i in own:
                mean += spread[i] * spread[i] * values[i]
                weight += spread[i] * spread[i]
            for i in own:
                values[i] -= is_used[i] * mean / weight
            values[output] += mean / weight


@inner_kernel
def _find_steepest(penalty: Penalty, work: Descent) -> None:
    for at in range(0, len(work.point), WIDTH):
        point, gradient = load(work.point, at), load(work.gradient, at)
        price = penalty.lasso * load(penalty.spread, at)
        at_zero = maximum(gradient - price, 0.0) + minimum(gradient + price, 0.0)
        steepest = where(point == 0.0, at_zero, gradient + where(point > 0.0, price, -price))
        is_held = (point == 0.0) & (abs(gradient) < price)
        is_free = where(is_held, 0.0, load(penalty.is_used, at))
        store(work.is_free, at, is_free)
        store(work.steepest, at, steepest * is_free)
        store(work.direction, at, steepest * is_free)


@step_kernel
def _dot(a: np.ndarray, b: np.ndarray, weights: np.ndarray) -> float:
    sums = splat(0.0)
    for at in range(0, len(a), WIDTH):
        sums += load(a, at) * load(b, at) * load(weights, at)
    return total(sums)


@step_kernel
def _add(out: np.ndarray, factor: float, values: np.ndarray, weights: np.ndarray) -> None:
    for at in range(0, len(out), WIDTH):
        store(out, at, load(out, at) + factor * load(values, at) * load(weights, at))


@inner_kernel
def _find_direction(work: Descent) -> None:
    """Multiply ``direction`` by the inverse Hessian of the free parameters that memory implies."""
    direction, is_free, weights = work.direction, work.is_free, work.weights
    newest = work.n_steps[0] - 1
    oldest, scale = max(0, newest + 1 - _MEMORY), 1.0
    for at in range(0, len(direction), WIDTH):
        store(work.curvature, at, load(is_free, at) / load(work.curvature, at))
    for age in range(newest, oldest - 1, -1):
        k = age % _MEMORY
        bend = _dot(work.steps[k], work.changes[k], is_free)
        weights[0, k] = 1.0 / bend if bend > 1e-30 else 0.0
        weights[1, k] = weights[0, k] * _dot(work.steps[k], direction, is_free)
        _add(direction, -weights[1, k], work.changes[k], is_free)
        if age == newest and weights[0, k]:
            scale = bend / _dot(work.changes[k], work.changes[k], work.curvature)
    for at in range(0, len(direction), WIDTH):
        store(direction, at, scale * load(direction, at) * load(work.curvature, at))
    for age in range(oldest, newest + 1):
        k = age % _MEMORY
        seen = weights[0, k] * _dot(work.changes[k], direction, is_free)
        _add(direction, weights[1, k] - seen, work.steps[k], is_free)


@inner_kernel
def _move(penalty: Penalty, work: Descent, length: float) -> float:
    """Step from the last point, and return the fall that the gradient promises."""
    promised = splat(0.0)
    for at in range(0, len(work.point), WIDTH):
        last, steepest = load(work.last_point, at), load(work.steepest, at)
        point = last - length * load(work.direction, at)
        side = where(last == 0.0, -steepest, last) * penalty.lasso * load(penalty.spread, at)
        point = where(point * side < 0.0, 0.0, point)
        store(work.point, at, point)
        promised += steepest * (last - point)
    return total(promised)


@entry_kernel
def minimize(
    data: Sparse, penalty: Penalty, work: Descent, tolerance: float, flag: np.ndarray
) -> None:
    """Improve ``work.point`` until a step promises less than ``tolerance``."""
    if not penalty.lasso:
        _center(work.point, data.stride, penalty)
    loss = _objective(data, penalty, work)
    for _ in range(_MOST_STEPS):
        _find_steepest(penalty, work)
        _find_direction(work)
        if not penalty.lasso:
            _center(work.direction, data.stride, penalty)
        if _dot(work.direction, work.steepest, work.is_free) < tolerance or stop_requested(flag):
            break
        for at in range(0, len(work.point), WIDTH):
            store(work.last_point, at, load(work.point, at))
            store(work.last_gradient, at, load(work.gradient, at))
        last_loss = loss
        for cut in range(_MOST_CUTS):
            promised = _move(penalty, work, 0.3**cut)
            loss = _objective(data, penalty, work)
            if loss <= last_loss - 1e-4 * abs(promised) + 1e-13 * abs(last_loss):
                break
        else:  # Only rounding is left.
            _move(penalty, work, 0.0)
            break
        k = work.n_steps[0] % _MEMORY
        work.n_steps[0] += 1
        for at in range(0, len(work.point), WIDTH):
            store(work.steps, (k, at), load(work.point, at) - load(work.last_point, at))
            store(work.changes, (k, at), load(work.gradient, at) - load(work.last_gradient, at))
