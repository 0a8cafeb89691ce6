"""Newton's method for generalized linear models, in either layout of ``lanes``.

A model has one output, or for three or more classes one for each class but the first, whose
linear predictor is zero. Parameter ``output * n_terms + term`` is a row of ``coefficients``.
"""

from typing import Any, NamedTuple

import numpy as np

from rashowidgets.runtime.arrays import aligned_zeros
from rashowidgets.runtime.jit import inner_kernel, step_kernel, stop_requested
from rashowidgets.solvers.glm.families import LOGISTIC, MULTINOMIAL, Family, mean_and_loss, variance
from rashowidgets.solvers.lanes import Layout, pool
from rashowidgets.solvers.simd import cholesky
from rashowidgets.solvers.simd.functions import exp, log
from rashowidgets.solvers.simd.vectors import (
    WIDTH,
    first_lane,
    load,
    maximum,
    padded,
    splat,
    store,
    where,
)

MOST_STEPS = 200
TILE = 32 * WIDTH
_LARGE_SYSTEM = 48
# With more parameters than this, a Hessian costs many gradients, so an old one serves for as long
# as each step shrinks the Newton decrement to the given share.
_FEW_PARAMETERS = 14
_SLOW_PROGRESS = 0.2
_SHORT_DECREMENT, _SHORT_MOVE = 16.0, 1.0


class GlmObjective(NamedTuple):
    """The negative log-likelihood plus ``ridge / 2`` times the squared slopes.

    Coefficients are good to about ``tolerance``. A pooled fit ends once it is below ``floor``.
    """

    family: int
    n_outputs: int
    ridge: float
    tolerance: float
    floor: float

    @classmethod
    def of(
        cls, family: Family, ridge: float = 0.0, tolerance: float = 0.0, floor: float = -np.inf
    ) -> "GlmObjective":
        return cls(family.code, max(1, family.n_outputs - 1), ridge, tolerance, floor)


class Newton(NamedTuple):
    """Buffers. ``means`` is outputs x positions; the last axis of the next four is the lane.

    ``tile`` holds the residuals, or the curvatures, of the positions at hand. ``factors`` is
    empty if the Hessian is factored in place, lane by lane.
    """

    means: np.ndarray
    coefficients: np.ndarray
    gradient: np.ndarray
    step: np.ndarray
    hessian: np.ndarray
    tile: np.ndarray
    factors: np.ndarray


def empty_newton(n_terms: int, n_outputs: int, length: int, pooled: bool = False) -> Newton:
    """Room for ``n_terms``, the intercept included, at ``length`` positions."""
    n = n_terms * n_outputs
    coefficients, gradient, step = (aligned_zeros(n, WIDTH) for _ in range(3))
    hessian = aligned_zeros(n, n, WIDTH)
    factors = aligned_zeros(n + 2 if pooled and n > _LARGE_SYSTEM else 0, padded(n))
    means, tile = aligned_zeros(n_outputs, length), aligned_zeros(TILE)
    return Newton(means, coefficients, gradient, step, hessian, tile, factors)


@step_kernel
def loss_and_gradient(
    design: np.ndarray,
    n_terms: int,
    layout: Layout,
    group: int,
    objective: GlmObjective,
    work: Newton,
    needs_loss: bool,
) -> Any:
    """Write gradient and means at ``work.coefficients``; return the loss there, if it is needed."""
    n_outputs, length = objective.n_outputs, len(layout.y)
    means, gradient, residuals = work.means, work.gradient, work.tile
    for i in range(n_outputs * n_terms):
        store(gradient, (i, 0), 0.0)
    loss = splat(0.0)
    for start in range(0, length, TILE):
        stop = min(start + TILE, length)
        for output in range(n_outputs):
            for at in range(start, stop, WIDTH):
                eta = splat(0.0)
                for term in range(n_terms):
                    coefficient = load(work.coefficients, (output * n_terms + term, 0))
                    eta += coefficient * load(design, (term, at))
                store(means, (output, at), eta)
        loss += _apply_link(layout, group, objective, means, start, stop, needs_loss)
        for output in range(n_outputs):
            for at in range(start, stop, WIDTH):
                y = load(layout.y, at)
                if objective.family == MULTINOMIAL:
                    y = where(y == output + 1, splat(1.0), 0.0)
                residual = load(layout.weights, (group, at)) * (load(means, (output, at)) - y)
                store(residuals, at - start, residual)
            for a in range(0, n_terms, 2):
                b, offset = min(a + 1, n_terms - 1), output * n_terms
                first, second = load(gradient, (offset + a, 0)), load(gradient, (offset + b, 0))
                for at in range(start, stop, WIDTH):
                    first += load(residuals, at - start) * load(design, (a, at))
                    second += load(residuals, at - start) * load(design, (b, at))
                store(gradient, (offset + a, 0), first)
                store(gradient, (offset + b, 0), second)
    for i in range(n_outputs * n_terms):
        store(gradient, (i, 0), pool(load(gradient, (i, 0)), layout.pooled))
    return pool(loss, layout.pooled)


@inner_kernel
def _apply_link(
    layout: Layout,
    group: int,
    objective: GlmObjective,
    means: np.ndarray,
    start: int,
    stop: int,
    needs_loss: bool,
) -> Any:
    """Turn a tile of linear predictors into means, and return its loss."""
    loss, norms = splat(0.0), splat(1.0)
    for at in range(start, stop, WIDTH):
        y, weight = load(layout.y, at), load(layout.weights, (group, at))
        if objective.family != MULTINOMIAL:
            mean, part, norm = mean_and_loss(objective.family, load(means, (0, at)), y)
            store(means, (0, at), mean)
            loss += weight * part
        else:
            top = observed = splat(0.0)
            for output in range(objective.n_outputs):
                top = maximum(top, load(means, (output, at)))
                observed = where(y == output + 1, load(means, (output, at)), observed)
            norm = exp(-top)
            for output in range(objective.n_outputs):
                store(means, (output, at), exp(load(means, (output, at)) - top))
                norm += load(means, (output, at))
            inverse = 1.0 / norm
            for output in range(objective.n_outputs):
                store(means, (output, at), load(means, (output, at)) * inverse)
            loss += weight * (top - observed)
        if not needs_loss or (objective.family != LOGISTIC and objective.family != MULTINOMIAL):
            continue
        # Under weights of 0 and 1, one logarithm of a product serves the whole tile.
        if first_lane(weight * weight != weight) == WIDTH:
            norms *= where(weight > 0.0, norm, 1.0)
        else:
            loss += weight * log(norm)
    return loss + log(norms)


@inner_kernel
def _add_products(
    design: np.ndarray, n_terms: int, start: int, stop: int, work: Newton, top: int, left: int
) -> None:
    """Add X' diag(curvature) X to the lower half of one block, two by two to save loads."""
    hessian = work.hessian
    for a in range(0, n_terms, 2):
        b = min(a + 1, n_terms - 1)
        for c in range(0, a + 1, 2):
            d = min(c + 1, n_terms - 1)
            ac, ad = load(hessian, (top + a, left + c, 0)), load(hessian, (top + a, left + d, 0))
            bc, bd = load(hessian, (top + b, left + c, 0)), load(hessian, (top + b, left + d, 0))
            for at in range(start, stop, WIDTH):
                curvature = load(work.tile, at - start)
                xa, xb = curvature * load(design, (a, at)), curvature * load(design, (b, at))
                xc, xd = load(design, (c, at)), load(design, (d, at))
                ac, ad, bc, bd = ac + xa * xc, ad + xa * xd, bc + xb * xc, bd + xb * xd
            store(hessian, (top + a, left + c, 0), ac)
            store(hessian, (top + a, left + d, 0), ad)
            store(hessian, (top + b, left + c, 0), bc)
            store(hessian, (top + b, left + d, 0), bd)


@step_kernel
def fill_hessian(
    design: np.ndarray,
    n_terms: int,
    layout: Layout,
    group: int,
    objective: GlmObjective,
    work: Newton,
) -> None:
    """Write the lower triangle of the likelihood's Hessian, from the means of the last pass."""
    hessian, n_outputs, length = work.hessian, objective.n_outputs, len(layout.y)
    for i in range(n_outputs * n_terms):
        for j in range(i + 1):
            store(hessian, (i, j, 0), 0.0)
    for start in range(0, length, TILE):
        stop = min(start + TILE, length)
        for first in range(n_outputs):
            for second in range(first + 1):
                for at in range(start, stop, WIDTH):
                    mean = load(work.means, (first, at))
                    if first == second:
                        curvature = variance(objective.family, mean)
                    else:
                        curvature = -mean * load(work.means, (second, at))
                    store(work.tile, at - start, load(layout.weights, (group, at)) * curvature)
                _add_products(design, n_terms, start, stop, work, first * n_terms, second * n_terms)
    for first in range(n_outputs):
        for second in range(first + 1):
            top, left = first * n_terms, second * n_terms
            for a in range(n_terms):
                for c in range(a + 1):
                    value = pool(load(hessian, (top + a, left + c, 0)), layout.pooled)
                    store(hessian, (top + a, left + c, 0), value)
                    store(hessian, (top + c, left + a, 0), value)


@inner_kernel
def shared_part(objective: GlmObjective) -> float:
    """Slopes of several classes are penalized about their mean, which equals a fit of all."""
    return 1.0 / (objective.n_outputs + 1) if objective.family == MULTINOMIAL else 0.0


@inner_kernel
def _penalize(n_terms: int, objective: GlmObjective, work: Newton) -> Any:
    """Return the ridge penalty, and add it to the gradient."""
    penalty = splat(0.0)
    for term in range(1, n_terms):
        mean = splat(0.0)
        for output in range(objective.n_outputs):
            mean += load(work.coefficients, (output * n_terms + term, 0))
        mean *= shared_part(objective)
        for output in range(objective.n_outputs):
            i = (output * n_terms + term, 0)
            pull = objective.ridge * (load(work.coefficients, i) - mean)
            store(work.gradient, i, load(work.gradient, i) + pull)
            penalty += 0.5 * pull * load(work.coefficients, i)
    return penalty


@inner_kernel
def _penalize_hessian(n_terms: int, objective: GlmObjective, work: Newton) -> None:
    for term in range(1, n_terms):
        for first in range(objective.n_outputs):
            for second in range(first + 1):
                i = (first * n_terms + term, second * n_terms + term, 0)
                share = (1.0 if first == second else 0.0) - shared_part(objective)
                store(work.hessian, i, load(work.hessian, i) + objective.ridge * share)


@inner_kernel
def has_risen(loss: Any, best: Any) -> Any:
    """The lanes whose loss is above the best by more than rounding, or is NaN."""
    return ~(loss <= best + 1e-11 * (1.0 + abs(best)))


@inner_kernel
def may_overshoot(decrement: Any, previous: Any, move: Any) -> Any:
    """The lanes whose step is long, or no shorter than half the last.

    From near the optimum, other steps are taken without a look at the loss, which under weights
    costs a logarithm for every row. ``move`` is the largest change of a standardized coefficient.
    """
    is_short = (decrement < _SHORT_DECREMENT) & (move < _SHORT_MOVE)
    return ~(is_short & (decrement <= 0.25 * previous + 1e-12))


@step_kernel
def minimize(
    design: np.ndarray,
    n_terms: int,
    layout: Layout,
    group: int,
    objective: GlmObjective,
    work: Newton,
    is_factored: bool,
    is_near: bool,
    flag: np.ndarray,
) -> tuple[Any, int]:
    """Improve ``work.coefficients``; return the objective, and the rank of the first Hessian.

    ``is_factored`` says that ``work.hessian`` holds the factors of a similar problem. ``is_near``
    says that the start is close to the optimum, and that the objective is not wanted.
    """
    n = n_terms * objective.n_outputs
    coefficients, step, tolerance = work.coefficients, work.step, objective.tolerance
    best = previous = splat(np.inf)
    rank, needs_loss = 0, not is_near
    for _ in range(MOST_STEPS):
        loss = loss_and_gradient(design, n_terms, layout, group, objective, work, needs_loss)
        loss += _penalize(n_terms, objective, work)
        loss = loss if needs_loss else splat(np.inf)
        overshot = has_risen(loss, best)
        if first_lane(overshot) < WIDTH:
            for i in range(n):
                half = 0.5 * load(step, (i, 0))
                store(step, (i, 0), half)
                store(coefficients, (i, 0), load(coefficients, (i, 0)) + where(overshot, half, 0.0))
            previous = splat(0.0)
            continue
        best = loss
        if first_lane(loss < objective.floor) < WIDTH or stop_requested(flag):
            break
        is_fresh = not is_factored or n <= _FEW_PARAMETERS
        while True:
            if is_fresh:
                fill_hessian(design, n_terms, layout, group, objective, work)
                _penalize_hessian(n_terms, objective, work)
                if len(work.factors):
                    cholesky.factor_one(work.hessian, n, work.factors)
                else:
                    cholesky.factor(work.hessian, n)
                is_factored = True
            if len(work.factors):
                cholesky.solve_one(work.factors, n, work.gradient, step)
            else:
                cholesky.solve(work.hessian, n, work.gradient, step)
            decrement = move = splat(0.0)
            for i in range(n):
                move = maximum(move, abs(load(step, (i, 0))))
                decrement += load(step, (i, 0)) * load(work.gradient, (i, 0))
            # A fresh Hessian squares the error of the coefficients; an old one only shrinks it.
            unfinished = decrement > (tolerance if is_fresh else 100.0 * tolerance * tolerance)
            is_slow = first_lane(unfinished & (decrement > _SLOW_PROGRESS * previous)) < WIDTH
            if is_fresh or not is_slow:
                break
            is_fresh = True
        if not needs_loss and first_lane(may_overshoot(decrement, previous, move)) < WIDTH:
            needs_loss = True
            continue
        if rank == 0:
            for i in range(n):
                rank += (work.factors[n, i] if len(work.factors) else work.hessian[i, i, 0]) > 0
        for i in range(n):
            store(coefficients, (i, 0), load(coefficients, (i, 0)) - load(step, (i, 0)))
        if first_lane(unfinished) == WIDTH:
            return best - 0.5 * decrement, rank
        previous = decrement
    return best, rank
