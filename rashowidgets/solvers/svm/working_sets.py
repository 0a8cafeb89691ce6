"""Solve a support vector machine whose kernel matrix is too large to hold.

Each round solves the problem of a few hundred rows, those furthest from optimal, and then updates
the residuals of all (Joachims 1999). Memory grows with the rows, not with their square.
"""

from typing import NamedTuple

import numpy as np

from rashowidgets.runtime.arrays import aligned_zeros
from rashowidgets.runtime.jit import inner_kernel, stop_requested
from rashowidgets.solvers.simd.vectors import WIDTH, first_lane, load, splat, total, where
from rashowidgets.solvers.svm.dual import (
    TOLERANCE,
    Dual,
    extreme_residuals,
    optimize_pairs,
    set_coefficient,
)
from rashowidgets.solvers.svm.gram import add_decisions, fill_gram

WORKING_ROWS = 192
_BISECTIONS = 12
_PROGRESS_PER_ROUND = 0.1


class WorkingSet(NamedTuple):
    rows: np.ndarray
    is_member: np.ndarray  # one per row of the whole problem
    points: np.ndarray
    dual: Dual
    gram: np.ndarray
    diagonal: np.ndarray
    change: np.ndarray

    @classmethod
    def allocate(cls, terms: int, rows: int) -> "WorkingSet":
        return cls(
            np.zeros(WORKING_ROWS, np.int64),
            np.zeros(rows, np.bool_),
            aligned_zeros(terms, WORKING_ROWS, dtype=np.float32),
            Dual.zeros(WORKING_ROWS),
            aligned_zeros(WORKING_ROWS, WORKING_ROWS, dtype=np.float32),
            aligned_zeros(WORKING_ROWS, dtype=np.float32),
            np.zeros(WORKING_ROWS),
        )


@inner_kernel
def _add_worst_rows(
    work: WorkingSet,
    count: int,
    wanted: int,
    residual: np.ndarray,
    blocked: np.ndarray,
    direction: float,
    worst: float,
    least: float,
) -> int:
    """Add about ``wanted`` unblocked rows, those with the largest ``direction * residual``."""
    for _ in range(_BISECTIONS):
        middle = 0.5 * (worst + least)
        counts = splat(np.float32(0))
        for start in range(0, len(residual), WIDTH):
            above = direction * load(residual, start) - load(blocked, start) > middle
            counts = where(above, counts + 1, counts)
        if total(counts) > wanted:
            least = middle
        else:
            worst = middle
            if 4 * total(counts) > 3 * wanted:
                least = middle
                break
    # Rows that the bisection could not tell apart take what room the worse ones leave.
    limit = count + wanted
    for bar in (worst, least):
        for start in range(0, len(residual), WIDTH):
            if first_lane(direction * load(residual, start) - load(blocked, start) >= bar) < WIDTH:
                for row in range(start, start + WIDTH):
                    chosen = direction * residual[row] - blocked[row] >= np.float32(bar)
                    if chosen and count < limit and not work.is_member[row]:
                        work.rows[count], work.is_member[row] = row, True
                        count += 1
    return count


@inner_kernel
def _keep_rows_on_margin(work: WorkingSet, count: int, dual: Dual) -> int:
    """Rows on the margin stay, the newest first. Without them the rounds zigzag."""
    kept = 0
    for position in range(count - 1, -1, -1):
        row = work.rows[position]
        work.is_member[row] = kept < WORKING_ROWS // 2 and dual.no_rise[row] == dual.no_fall[row]
        kept += work.is_member[row]
    kept = 0
    for position in range(count):
        work.rows[kept] = work.rows[position]
        kept += work.is_member[work.rows[position]]
    return kept


@inner_kernel
def _solve_working_set(
    work: WorkingSet, count: int, dual: Dual, points: np.ndarray, gamma: float, tolerance: float
) -> None:
    part = work.dual
    for position in range(WORKING_ROWS):
        row, used = work.rows[position], position < count
        for term in range(len(points)):
            work.points[term, position] = points[term, row]
        part.lower[position], part.upper[position] = used * dual.lower[row], used * dual.upper[row]
        part.residual[position] = dual.residual[row]
        set_coefficient(part, position, used * dual.coefficient[row])
    fill_gram(work.points, gamma, work.gram, work.diagonal)
    optimize_pairs(part, work.gram, work.diagonal, tolerance)
    for position in range(count):
        row = work.rows[position]
        work.change[position] = part.coefficient[position] - dual.coefficient[row]
        set_coefficient(dual, row, part.coefficient[position])
    add_decisions(points, work.points, work.change[:count], gamma, -1.0, dual.residual)


@inner_kernel
def optimize_in_rounds(
    dual: Dual, points: np.ndarray, gamma: float, work: WorkingSet, flag: np.ndarray
) -> None:
    """Bring ``dual`` to its optimum, unless the job stops first."""
    count = np.int64(0)
    while not stop_requested(flag):
        top, bottom = extreme_residuals(dual)
        if not top - bottom >= TOLERANCE:
            break
        count = _keep_rows_on_margin(work, count, dual)
        each = (WORKING_ROWS - count) // 2
        count = _add_worst_rows(work, count, each, dual.residual, dual.no_rise, 1.0, top, bottom)
        count = _add_worst_rows(work, count, each, dual.residual, dual.no_fall, -1.0, -bottom, -top)
        tolerance = max(0.5 * TOLERANCE, _PROGRESS_PER_ROUND * (top - bottom))
        _solve_working_set(work, count, dual, points, gamma, tolerance)
    for position in range(count):
        work.is_member[work.rows[position]] = False
