"""Support vector machines on subsets of a table's variables, one for each pair of classes."""

import math
from typing import NamedTuple

import numpy as np

from rashowidgets.runtime.arrays import aligned_zeros
from rashowidgets.runtime.blas import one_blas_thread
from rashowidgets.runtime.jit import entry_kernel, inner_kernel, stop_requested
from rashowidgets.solvers.folds import Columns, Folds
from rashowidgets.solvers.lanes import Layout, Scaled, empty_scaled, standardize
from rashowidgets.solvers.simd.vectors import WIDTH
from rashowidgets.solvers.svm.dual import (
    TOLERANCE,
    Dual,
    first_rows,
    intercept,
    optimize_pairs,
    scale_cost,
    set_coefficient,
)
from rashowidgets.solvers.svm.gram import add_decisions, fill_gram
from rashowidgets.solvers.svm.machine import FARTHEST, Machine, Support, cast_vote, empty_margins
from rashowidgets.solvers.svm.primal import Primal, start_from_primal
from rashowidgets.solvers.svm.working_sets import WorkingSet, optimize_in_rounds

MOST_ROWS_FOR_GRAM = 320


class SvmTask(NamedTuple):
    """``layout`` is pooled; its weights standardize. ``row_costs`` is shaped like them."""

    columns: Columns
    layout: Layout
    row_costs: np.ndarray
    n_classes: int
    is_radial: bool


class _Buffers(NamedTuple):
    scaled: Scaled
    points: np.ndarray
    gram: np.ndarray  # for a problem of few rows
    diagonal: np.ndarray
    dual: Dual


class _Long(NamedTuple):
    """What a long table needs besides. Short ones pass None, and so never compile its code."""

    working_set: WorkingSet
    primal: Primal


class _Pairs(NamedTuple):
    """Training ``rows`` by class, room for those of two classes, and what their machines gave."""

    rows: np.ndarray
    starts: np.ndarray
    members: np.ndarray  # positions in ``rows``
    design: np.ndarray
    points: np.ndarray
    weights: np.ndarray  # costs x the other class x ``rows``
    intercepts: np.ndarray  # costs x pairs


def is_quicker_by_pairs(n_classes: int, n_rows: int) -> bool:
    """Whether to take each pair's rows out of the table, rather than to solve among all rows."""
    return n_classes > 2 and n_classes**2 * n_rows > 10_000


def held_out_margins(
    task: SvmTask, candidates: np.ndarray, folds: Folds, costs: np.ndarray, flag: np.ndarray
) -> np.ndarray:
    """Candidates x costs x outputs x held-out rows."""
    margins = empty_margins((len(candidates), len(costs)), task.n_classes, len(folds.test_rows))
    candidates = np.array(candidates, dtype=np.int64, order="C")
    buffers, long = _allocate(task, candidates)
    if not is_quicker_by_pairs(task.n_classes, len(task.layout.y)):
        _cross_validate(task, candidates, folds, costs, buffers, long, flag, margins)
        return margins
    with one_blas_thread():
        for index, fold in np.ndindex(len(candidates), folds.n_folds):
            part = slice(*folds.test_start[fold : fold + 2])
            machines = _fit_machines(task, candidates[index], fold, costs, buffers, long, flag)
            points = buffers.points[: len(machines[0].center), folds.test_rows[part]]
            margins[index, ..., part] = [machine.vote(points) for machine in machines]
    return margins


def fit_machine(task: SvmTask, candidate: np.ndarray, cost: float, flag: np.ndarray) -> Machine:
    """Fit on the layout's last group, which holds every row."""
    candidate, group = np.array(candidate, dtype=np.int64), len(task.row_costs) - 1
    costs = np.array([cost], dtype=np.float64)
    return _fit_machines(task, candidate, group, costs, *_allocate(task, candidate), flag)[0]


def _fit_machines(
    task: SvmTask,
    candidate: np.ndarray,
    group: int,
    costs: np.ndarray,
    buffers: _Buffers,
    long: _Long | None,
    flag: np.ndarray,
) -> list[Machine]:
    """One for each cost."""
    y, n_classes, terms = task.layout.y, task.n_classes, int(task.columns.count_terms(candidate))
    rows = np.flatnonzero(task.row_costs[group])
    rows = rows[np.argsort(y[rows], kind="stable")]
    starts = np.searchsorted(y[rows], np.arange(n_classes + 1))
    room = min(len(y), 2 * WIDTH * math.ceil(np.diff(starts).max() / WIDTH))
    pairs = _Pairs(
        rows,
        starts,
        np.zeros(room, np.int64),
        aligned_zeros(1 + terms, room),
        aligned_zeros(terms, room, dtype=np.float32),
        np.zeros((len(costs), n_classes, len(rows))),
        np.zeros((len(costs), math.comb(n_classes, 2))),
    )
    gamma = _fit_pairs(task, candidate, group, costs, buffers, long, flag, pairs)
    center, inverse_scale = (part[1 : 1 + terms, 0].copy() for part in buffers.scaled[1:])
    machines = []
    for weights, intercepts in zip(pairs.weights, pairs.intercepts, strict=True):
        used = np.flatnonzero(weights.any(axis=0))
        points = buffers.points[:terms].take(rows[used], axis=1)
        support = Support(points, used.searchsorted(starts), weights.take(used, axis=1))
        shared = center, inverse_scale, n_classes, intercepts
        if task.is_radial:
            machines.append(Machine(*shared, support=support, gamma=gamma))
        else:
            machines.append(Machine(*shared, support.sum_by_pair(points.T.astype(np.float64))))
    return machines


def _allocate(task: SvmTask, candidates: np.ndarray) -> tuple[_Buffers, _Long | None]:
    terms, rows = int(task.columns.count_terms(candidates).max()), len(task.layout.y)
    few = min(rows, MOST_ROWS_FOR_GRAM)
    buffers = _Buffers(
        empty_scaled(1 + terms, rows),
        aligned_zeros(terms, rows, dtype=np.float32),
        aligned_zeros(few, few, dtype=np.float32),
        aligned_zeros(few, dtype=np.float32),
        Dual.zeros(rows),
    )
    if rows == few:
        return buffers, None
    # With more terms than this, the primal's Newton steps cost more than they save.
    primal = Primal.zeros(1 + min(terms, math.isqrt(rows) // 2))
    return buffers, _Long(WorkingSet.allocate(terms, rows), primal)


@inner_kernel
def _prepare(
    task: SvmTask, candidate: np.ndarray, group: int, buffers: _Buffers
) -> tuple[int, float]:
    """Write a fold's points; return the number of terms, and gamma."""
    scaled, points = buffers.scaled, buffers.points
    terms = standardize(task.columns, candidate, task.layout, group, scaled) - 1
    varying = 0
    for term in range(terms):
        varying += scaled.inverse_scale[term + 1, 0] > 0
        for row in range(points.shape[1]):
            points[term, row] = min(max(scaled.design[term + 1, row], -FARTHEST), FARTHEST)
    return terms, task.is_radial / max(varying, 1)


@inner_kernel
def _pose(dual: Dual, position: int, label: float, first: int, second: int, bound: float) -> None:
    """Enter a row in the problem of two classes, the second being positive."""
    dual.lower[position] = -bound if label == first else 0.0
    dual.upper[position] = bound if label == second else 0.0
    sign = np.sign(dual.lower[position] + dual.upper[position])
    dual.sign[position] = dual.residual[position] = sign
    set_coefficient(dual, position, 0.0)


@inner_kernel
def _optimize(
    design: np.ndarray,
    points: np.ndarray,
    gamma: float,
    dual: Dual,
    buffers: _Buffers,
    long: _Long | None,
    flag: np.ndarray,
) -> float:
    """Solve the problem that is posed, and return its intercept."""
    if long is not None:  # noqa: SIM102, for the compiler to drop the branch
        if len(dual.sign) > MOST_ROWS_FOR_GRAM:
            if gamma == 0 and len(points) < len(long.primal.slopes):
                start_from_primal(design[: 1 + len(points)], dual, long.primal, flag)
                add_decisions(points, points, dual.coefficient, gamma, -1.0, dual.residual)
            optimize_in_rounds(dual, points, gamma, long.working_set, flag)
            return intercept(dual)
    optimize_pairs(dual, buffers.gram, buffers.diagonal[: len(dual.sign)], TOLERANCE)
    return intercept(dual)


@inner_kernel
def _vote_in_fold(
    task: SvmTask,
    candidate: np.ndarray,
    folds: Folds,
    fold: int,
    costs: np.ndarray,
    buffers: _Buffers,
    long: _Long | None,
    flag: np.ndarray,
    margins: np.ndarray,
) -> None:
    """Test rows stay in the problem with bounds of 0, so their residuals give their decisions."""
    dual, design, y = buffers.dual, buffers.scaled.design, task.layout.y
    terms, gamma = _prepare(task, candidate, fold, buffers)
    points = buffers.points[:terms]
    if long is None:
        fill_gram(points, gamma, buffers.gram, buffers.diagonal)
    for first in range(task.n_classes):
        for second in range(first + 1, task.n_classes):
            for row in range(len(y)):
                _pose(dual, row, y[row], first, second, costs[0] * task.row_costs[fold, row])
            for setting in range(len(costs)):
                if setting:
                    scale_cost(dual, costs[setting] / costs[setting - 1])
                offset = _optimize(design, points, gamma, dual, buffers, long, flag)
                for i in range(folds.test_start[fold], folds.test_start[fold + 1]):
                    row = folds.test_rows[i]
                    decision = offset + dual.sign[row] - dual.residual[row]
                    cast_vote(decision, first, second, margins[setting], i)


@entry_kernel
def _cross_validate(
    task: SvmTask,
    candidates: np.ndarray,
    folds: Folds,
    costs: np.ndarray,
    buffers: _Buffers,
    long: _Long | None,
    flag: np.ndarray,
    margins: np.ndarray,
) -> None:
    for index in range(len(candidates)):
        for fold in range(len(folds.test_start) - 1):
            if not stop_requested(flag):
                candidate, out = candidates[index], margins[index]
                _vote_in_fold(task, candidate, folds, fold, costs, buffers, long, flag, out)


@inner_kernel
def _take_pair(
    task: SvmTask,
    group: int,
    first: int,
    second: int,
    cost: float,
    buffers: _Buffers,
    pairs: _Pairs,
) -> tuple[Dual, int]:
    """Copy out the rows of two classes and pose their problem; return it and their number."""
    n_first = pairs.starts[first + 1] - pairs.starts[first]
    count = n_first + pairs.starts[second + 1] - pairs.starts[second]
    dual = first_rows(buffers.dual, max(1, -(-count // WIDTH)) * WIDTH)
    for at in range(len(dual.sign)):
        member = pairs.starts[first] + at if at < n_first else pairs.starts[second] + at - n_first
        pairs.members[at] = member
        row = pairs.rows[member if at < count else 0]
        bound = cost * task.row_costs[group, row] if at < count else 0.0
        _pose(dual, at, task.layout.y[row], first, second, bound)
        pairs.design[0, at] = 1.0
        for term in range(len(pairs.points)):
            pairs.design[term + 1, at] = buffers.scaled.design[term + 1, row]
            pairs.points[term, at] = buffers.points[term, row]
    return dual, count


@entry_kernel
def _fit_pairs(
    task: SvmTask,
    candidate: np.ndarray,
    group: int,
    costs: np.ndarray,
    buffers: _Buffers,
    long: _Long | None,
    flag: np.ndarray,
    pairs: _Pairs,
) -> float:
    pair, gamma = 0, _prepare(task, candidate, group, buffers)[1]
    for first in range(task.n_classes):
        for second in range(first + 1, 0 if stop_requested(flag) else task.n_classes):
            dual, count = _take_pair(task, group, first, second, costs[0], buffers, pairs)
            if len(dual.sign) <= MOST_ROWS_FOR_GRAM:
                fill_gram(pairs.points, gamma, buffers.gram, buffers.diagonal[: len(dual.sign)])
            for setting in range(len(costs)):
                if setting:
                    scale_cost(dual, costs[setting] / costs[setting - 1])
                offset = _optimize(pairs.design, pairs.points, gamma, dual, buffers, long, flag)
                pairs.intercepts[setting, pair] = offset
                for at in range(count):
                    other = first if dual.sign[at] > 0 else second
                    pairs.weights[setting, other, pairs.members[at]] = dual.coefficient[at]
            pair += 1
    return gamma
