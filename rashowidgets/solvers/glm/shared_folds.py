"""Ridge logistic regression in all folds of a long table at once, one fold in each lane.

The folds go together to near the fit on every row. There, one pass over the blocks of rows gives
each its own gradient and Hessian. Each then needs a few more gradients, and a new Hessian only if
it converges slowly. The fits are those of ``batch``, for a fraction of the passes.
"""

from typing import Any

import numpy as np

from rashowidgets.runtime.arrays import aligned_zeros
from rashowidgets.runtime.jit import entry_kernel, inner_kernel, step_kernel, stop_requested
from rashowidgets.solvers.blocks import Blocked, Blocks
from rashowidgets.solvers.folds import NUMERIC, Columns
from rashowidgets.solvers.glm.newton import (
    MOST_STEPS,
    TILE,
    GlmObjective,
    Newton,
    empty_newton,
    fill_hessian,
    has_risen,
    loss_and_gradient,
    shared_part,
)
from rashowidgets.solvers.lanes import Layout
from rashowidgets.solvers.simd import cholesky
from rashowidgets.solvers.simd.vectors import (
    WIDTH,
    first_lane,
    lane,
    load,
    maximum,
    splat,
    store,
    where,
)

_ROWS_PER_PARAMETER = 200  # With so many in a block, the first steps are taken on that one alone.
# Newton decrements per parameter: after which all blocks are used, and at which the folds part.
_ROUGH, _NEAR = 10.0, 0.2
_LEFT = 1e-9  # the decrement that may be left after an old Hessian's last step
_SHORT_STEP = 0.2  # A rare level moves far for little gain; the folds should not each repeat that.
_SLOW_PROGRESS = 0.2  # A decrement above this share of the last calls for a new Hessian,
_KEEPS_HESSIAN = 0.1  # which then serves again, from this decrement down.
_MOST_MIXING = 3.0
# What a lane needs of the next pass.
_NOTHING, _GRADIENT, _HESSIAN = 0.0, 1.0, 2.0
_LANES = np.arange(WIDTH, dtype=np.float64)


def fit_blocks(
    blocked: Blocked,
    columns: Columns,
    candidates: np.ndarray,
    objective: GlmObjective,
    intercepts: np.ndarray,
    in_folds: bool,
    flag: np.ndarray,
) -> np.ndarray:
    """Candidates x outputs x the held-out rows' linear predictors, or the intercept and slopes.

    The candidates have equally many terms.
    """
    first = columns.term_start[candidates].ravel()
    counts = columns.term_start[candidates + 1].ravel() - first
    terms = np.arange(counts.sum()) + np.repeat(first - counts.cumsum() + counts, counts)
    terms = terms.reshape(len(candidates), -1)
    n_terms, n_outputs = terms.shape[1] + 1, len(intercepts)
    points = aligned_zeros(len(terms), n_outputs * n_terms, WIDTH)
    points[:, ::n_terms] = intercepts[:, None]
    test_start = blocked.test_start if in_folds else blocked.test_start[:1]
    held_out = np.empty((len(terms), n_outputs, test_start[-1] + WIDTH))
    design = aligned_zeros(n_terms, TILE)
    design[0] = 1
    tile, lanes = empty_newton(n_terms, n_outputs, TILE), empty_newton(n_terms, n_outputs, 0)
    sums = (
        lanes.gradient,
        lanes.step,
        lanes.coefficients,
        lanes.hessian,
        aligned_zeros(*lanes.hessian.shape),
    )
    _fit_blocks(
        blocked.blocks, terms, objective, test_start, design, tile, *sums, flag, points, held_out
    )
    if in_folds:
        return held_out[:, :, :-WIDTH]
    coefficients = points[:, :, -1].reshape(len(terms), n_outputs, n_terms)
    coefficients[:, :, 1:] *= blocked.inverse_scale[terms][:, None]
    coefficients[:, :, 0] -= (coefficients[:, :, 1:] * blocked.center[terms][:, None]).sum(axis=2)
    return coefficients


@step_kernel
def _read_tile(
    blocks: Blocks, terms: np.ndarray, start: int, size: int, fold: int, held: int, out: np.ndarray
) -> None:
    """Write the terms that differ from those of the fold that ``out`` has ``held``, if any."""
    for slot in range(len(terms)):
        term = terms[slot]
        variable, level, fill = blocks.source[term], blocks.level[term], blocks.fills[term, fold]
        if held < 0 or fill != blocks.fills[term, held]:
            for at in range(0, size, WIDTH):
                x = load(blocks.values, (variable, start + at))
                x = where(x == x, x, fill)
                if level != NUMERIC:
                    x = where(x == level, splat(1.0), 0.0)
                store(out, (slot + 1, at), x)


@inner_kernel
def _add_sums(
    blocks: Blocks,
    terms: np.ndarray,
    objective: GlmObjective,
    point: np.ndarray,
    needs: Any,
    is_shared: bool,
    n_blocks: int,
    design: np.ndarray,
    tile: Newton,
    gradient: np.ndarray,
    hessian: np.ndarray,
) -> Any:
    """One pass over the first blocks: add what each lane ``needs``, and return the losses.

    While the point ``is_shared``, the last lane's sums serve all.
    """
    loss, lanes, group = splat(0.0), load(_LANES, 0), np.intp(0)
    for block in range(n_blocks):
        for start in range(blocks.starts[block], blocks.starts[block + 1], TILE):
            stop = min(start + TILE, blocks.starts[block + 1])
            held: Any = np.intp(-1)  # A literal would compile its callees twice.
            rows = Layout(blocks.y[start:stop], blocks.weights[:, start:], True)
            for fold in range(WIDTH - 1 if is_shared else 0, WIDTH):
                need = lane(needs, fold)
                if need == _NOTHING or fold == block:
                    continue
                _read_tile(blocks, terms, start, stop - start, fold, held, design)
                held, served = fold, (lanes != block) if is_shared else (lanes == fold)
                for i in range(len(point)):
                    store(tile.coefficients, (i, 0), point[i, fold])
                own = loss_and_gradient(
                    design, len(design), rows, group, objective, tile, need == _HESSIAN
                )
                loss += where(served, own, 0.0)
                if need == _HESSIAN:
                    fill_hessian(design, len(design), rows, group, objective, tile)
                for i in range(len(point)):
                    own = where(served, load(tile.gradient, (i, 0)), 0.0)
                    store(gradient, (i, 0), load(gradient, (i, 0)) + own)
                    for j in range(i + 1 if need == _HESSIAN else 0):
                        own = where(served, load(tile.hessian, (i, j, 0)), 0.0)
                        store(hessian, (i, j, 0), load(hessian, (i, j, 0)) + own)
    return loss


@inner_kernel
def _start_sums(
    variances: np.ndarray,
    terms: np.ndarray,
    objective: GlmObjective,
    point: np.ndarray,
    is_fresh: Any,
    gradient: np.ndarray,
    hessian: np.ndarray,
) -> Any:
    """Write the ridge's gradient, and its Hessian in the lanes that are fresh; return its value."""
    penalty, n_terms = splat(0.0), len(terms) + 1
    for i in range(len(point)):
        for j in range(i + 1 if first_lane(is_fresh) < WIDTH else 0):
            store(hessian, (i, j, 0), where(is_fresh, 0.0, load(hessian, (i, j, 0))))
        pull, slot = splat(0.0), i % n_terms
        for j in range(slot, len(point) if slot else 0, n_terms):
            share = (1.0 if i == j else 0.0) - shared_part(objective)
            ridge = objective.ridge * share * load(variances, (terms[slot - 1], 0))
            pull += ridge * load(point, (j, 0))
            store(hessian, (i, j, 0), where(is_fresh, ridge, load(hessian, (i, j, 0))))
        store(gradient, (i, 0), pull)
        penalty += 0.5 * pull * load(point, (i, 0))
    return penalty


@entry_kernel
def _fit_blocks(
    blocks: Blocks,
    all_terms: np.ndarray,
    objective: GlmObjective,
    test_start: np.ndarray,
    design: np.ndarray,
    tile: Newton,
    gradient: np.ndarray,
    step: np.ndarray,
    last: np.ndarray,
    hessian: np.ndarray,
    factors: np.ndarray,
    flag: np.ndarray,
    points: np.ndarray,
    held_out: np.ndarray,
) -> None:
    """The last lane is that of every row.

    ``step`` is each lane's latest move, and ``last`` is what that was before mixing.
    """
    n, n_folds, newton_step = len(step), len(test_start) - 1, tile.step
    all_blocks = len(blocks.starts) - 1
    for index in range(len(points)):
        terms, point = all_terms[index], points[index]
        needs = splat(_HESSIAN)
        is_shared: Any = np.bool_(True)
        n_blocks = 1 if blocks.starts[1] >= _ROWS_PER_PARAMETER * n else all_blocks
        best = previous = splat(np.inf)
        for _ in range(MOST_STEPS):
            if first_lane(needs != _NOTHING) == WIDTH or stop_requested(flag):
                break
            is_fresh, is_old = needs == _HESSIAN, needs == _GRADIENT
            loss = _start_sums(
                blocks.variances, terms, objective, point, is_fresh, gradient, hessian
            )
            loss += _add_sums(
                blocks,
                terms,
                objective,
                point,
                needs,
                is_shared,
                n_blocks,
                design,
                tile,
                gradient,
                hessian,
            )
            if first_lane(is_fresh) < WIDTH:
                for i in range(n):
                    for j in range(i + 1):
                        store(factors, (i, j, 0), load(hessian, (i, j, 0)))
                cholesky.factor(factors, n)
            cholesky.solve(factors, n, gradient, newton_step)
            decrement = overlap = longest = splat(0.0)
            for i in range(n):
                longest = maximum(longest, abs(load(newton_step, (i, 0))))
                overlap += load(last, (i, 0)) * load(gradient, (i, 0))
                decrement += load(newton_step, (i, 0)) * load(gradient, (i, 0))
            if is_shared:
                loss = splat(lane(loss, WIDTH - 1))
            overshot = is_fresh & has_risen(loss, best)
            is_slow = is_old & ~(decrement <= _SLOW_PROGRESS * previous + _LEFT * _LEFT)
            goes_back = overshot | (is_old & ~(decrement <= previous))
            best = where(is_fresh, where(overshot, best, loss), np.inf)
            # An old Hessian's error along the last step shows in this one (Anderson's mixing).
            mixing = (decrement - overlap) / (decrement - 2.0 * overlap + previous)
            mixing = where(is_old & (abs(mixing) < _MOST_MIXING), mixing, 0.0)
            # The decrement falls about as much again; the first fall, by a fresh Hessian, flatters.
            is_done = is_old & (4.0 * decrement * decrement <= _LEFT * previous)
            if not is_shared:
                is_done |= is_fresh & (decrement <= objective.tolerance)
                needs = where(is_fresh & ~overshot & (decrement < _KEEPS_HESSIAN), _GRADIENT, needs)
                needs = where(is_slow, _HESSIAN, where(is_done & ~overshot, _NOTHING, needs))
            elif first_lane(overshot) == WIDTH and n_blocks < all_blocks:
                if lane(decrement, WIDTH - 1) <= _ROUGH * n:
                    best, n_blocks = splat(np.inf), all_blocks
            elif first_lane(overshot) == WIDTH:
                is_near = (decrement <= _NEAR * n) & (longest <= _SHORT_STEP) & (splat(n_folds) > 0)
                if lane(is_near | (decrement <= objective.tolerance), WIDTH - 1):
                    needs = where(load(_LANES, 0) < n_folds, splat(_GRADIENT), _NOTHING)
                    best, is_shared = splat(np.inf), np.bool_(False)
            for i in range(n):
                forward = (
                    splat(newton_step[i, WIDTH - 1]) if is_shared else load(newton_step, (i, 0))
                )
                change = forward - load(last, (i, 0)) + load(step, (i, 0))
                store(last, (i, 0), forward)
                forward -= where(mixing == 0.0, 0.0, mixing * change)
                half = 0.5 * load(step, (i, 0))
                move = where(goes_back, -half, where(is_fresh | is_old, forward, 0.0))
                store(point, (i, 0), load(point, (i, 0)) - move)
                store(step, (i, 0), where(goes_back, half, forward))
            previous = decrement
        _predict(blocks, terms, point, test_start, design, held_out[index])


@inner_kernel
def _predict(
    blocks: Blocks,
    terms: np.ndarray,
    point: np.ndarray,
    test_start: np.ndarray,
    design: np.ndarray,
    out: np.ndarray,
) -> None:
    """Each block's padding is overwritten by the next block."""
    for fold in range(len(test_start) - 1):
        first, last = blocks.starts[fold], blocks.starts[fold + 1]
        for start in range(first, last, TILE):
            size = min(TILE, last - start)
            _read_tile(blocks, terms, start, size, fold, np.intp(-1), design)
            for output in range(len(out)):
                for at in range(0, size, WIDTH):
                    eta = splat(0.0)
                    for slot in range(len(design)):
                        eta += point[output * len(design) + slot, fold] * load(design, (slot, at))
                    store(out, (output, test_start[fold] + start - first + at), eta)
