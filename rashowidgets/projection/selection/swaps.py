"""Models that differ from another by one swap of variables."""

import time
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from rashowidgets.projection.selection.projector import Projector
from rashowidgets.projection.validation.holdout import ELPD
from rashowidgets.runtime.blas import one_blas_thread
from rashowidgets.runtime.job import current_job
from rashowidgets.runtime.parallel import parallel_map

MAX_SWAPS, _FEWEST_SCREENED, _WORK_OF_SCREENING = 2000, 200, 1e10
_FEWEST_SWAPS, _WORK_OF_ALL_SWAPS, _WORK_OF_A_CALL = 20, 1e9, 2e5
# The quick estimate of a swap's elpd may be this much too low, beside one standard error.
_SCREENING_MARGIN = 3.0
_SCREENED_AT_ONCE, _BATCH, _FEW_AFFORDABLE = 16, 4, 100


class Swap(NamedTuple):
    """``cost`` estimates by how much the swap raises the KL divergence, summed over the rows."""

    out: int
    into: int
    cost: float

    def apply(self, columns: Sequence[int]) -> tuple[int, ...]:
        return tuple(self.into if column == self.out else column for column in columns)


def rank_swaps(projector: Projector, columns: Sequence[int], out: int, k: int) -> list[Swap]:
    """The ``k`` swaps for one variable that stay closest to the reference, the closest first."""
    gains = projector.search.gains([column for column in columns if column != out])
    order = np.argsort(-gains, kind="stable")
    best = order[~np.isin(order, columns)][:k].tolist()
    return [Swap(out, into, gains[out] - gains[into]) for into in best]


@one_blas_thread()
def stand_ins(
    projector: Projector, columns: Sequence[int], out: int, k: int, n_jobs: int | None
) -> pd.DataFrame:
    """The ``k`` swaps that stay closest to the reference, ranked by their change in elpd."""
    before, names = projector.evaluate(columns).scores, projector.table.schema.names

    def describe(swap: Swap) -> list[object]:
        projection, _, scores = projector.evaluate(swap.apply(columns))
        gaps = projector.difference(scores, before)
        changes = [projector.estimate(name, gaps) for name in projector.statistics]
        return [names[swap.into], *np.ravel(changes), projector.lost_power(projection)]

    rows = parallel_map(describe, rank_swaps(projector, columns, out, k), n_jobs=n_jobs, local=True)
    changes = [f"{name}_change{end}" for name in projector.statistics for end in ("", "_se")]
    frame = pd.DataFrame(rows, columns=["variable", *changes, "lost_power"])
    return frame.sort_values("elpd_change", ascending=False, kind="stable", ignore_index=True)


def close_swaps(
    projector: Projector,
    columns: Sequence[int],
    validated: np.ndarray,
    keep: Sequence[int],
    deadline: float,
    n_jobs: int | None,
) -> tuple[list[tuple[int, ...]], list[str]]:
    """The subsets one swap away that are close to the reference, and notes.

    A swap inherits the optimism of the search that chose ``columns``. So it must also be close once
    that is taken off: the gap between their ``validated`` scores and those with them held fixed.
    """
    outs, n_terms = [out for out in columns if out not in keep], projector.reference.terms.widths
    n_swaps = len(outs) * (len(n_terms) - len(columns))
    swaps = [
        swap
        for out in outs
        if time.monotonic() <= deadline
        for swap in rank_swaps(projector, columns, out, MAX_SWAPS)
    ]
    screened = sorted(swaps, key=lambda swap: swap.cost)[: _screenable(projector, columns)]
    optimism = projector.evaluate(columns).scores - validated
    start = _fitted_density(projector, columns)

    def hope(swap: Swap) -> float:
        """Below 0 if the swap cannot be close, by a quick estimate of its elpd."""
        if time.monotonic() > deadline:
            return np.nan
        guess = validated.copy()
        guess[ELPD] += _fitted_density(projector, swap.apply(columns)) - start
        difference, se = projector.estimate("elpd", projector.difference(guess))
        return difference + 2 * se + _SCREENING_MARGIN + n_terms[swap.out]

    def is_close(subset: tuple[int, ...]) -> bool | None:
        if time.monotonic() > deadline:
            return None
        scores = projector.evaluate(subset).scores
        return projector.is_close(scores) and projector.is_close(scores - optimism)

    hopes: list[float] = []
    verdicts: dict[tuple[int, ...], bool | None] = {}

    def hopeful() -> Iterator[tuple[int, ...]]:
        """Swaps are screened only as far as they are asked for."""
        for first in range(0, len(screened), _SCREENED_AT_ONCE):
            some = screened[first : first + _SCREENED_AT_ONCE]
            hopes.extend(new := parallel_map(hope, some, n_jobs=n_jobs, local=True))
            yield from (s.apply(columns) for s, each in zip(some, new, strict=True) if each >= 0)

    current_job().stage("Trying swaps", None)
    most = _affordable(projector, columns)
    # Where swaps are dear, a batch in which none is close ends the search: the next are farther.
    subsets, step = islice(hopeful(), most), _BATCH if most < _FEW_AFFORDABLE else most
    while batch := list(islice(subsets, step)):
        are_close = parallel_map(is_close, batch, n_jobs=n_jobs, local=True)
        verdicts |= dict(zip(batch, are_close, strict=True))
        if not any(are_close):
            break
    found = [subset for subset, verdict in verdicts.items() if verdict]
    n_judged = sum(each < 0 for each in hopes) + sum(v is not None for v in verdicts.values())
    if n_judged == n_swaps:
        return found, []
    cause = "To keep the time limit, only" if time.monotonic() > deadline else "Only"
    return found, [
        f"{cause} the {n_judged:,} most promising of {n_swaps:,} swaps were tried, so other "
        "models may be as good as those listed."
    ]


def _screenable(projector: Projector, columns: Sequence[int]) -> int:
    """How many swaps to fit to the reference's mean."""
    reference = projector.reference
    n_terms = len(reference.terms.of(columns))
    work = len(reference.x) * n_terms * (1 if reference.family.is_gaussian else n_terms)
    work += 10 * n_terms**3  # finding the axes of the terms
    return int(np.clip(_WORK_OF_SCREENING / work, _FEWEST_SCREENED, MAX_SWAPS))


def _affordable(projector: Projector, columns: Sequence[int]) -> int:
    """How many swaps to project and score in full. Counting work keeps the clock out of it."""
    reference = projector.reference
    references = {reference, *(holdout.reference for holdout in projector.validation.holdouts)}
    work = sum(len(each.x) * len(each.sigma) for each in references)
    if not reference.family.is_gaussian:
        work *= len(reference.terms.of(columns)) + 10
    return max(_FEWEST_SWAPS, int(_WORK_OF_ALL_SWAPS / (work + _WORK_OF_A_CALL * len(references))))


def _fitted_density(projector: Projector, columns: Sequence[int]) -> np.ndarray:
    """Each validated row's log density under the projection of the reference's mean."""
    reference = projector.reference
    table = projector.table
    fit, y = reference.fit_mean(columns), reference.terms.outcome(table)
    predictor = reference.x[:, fit.terms] @ fit.coefficients
    if (offset := reference.terms.offset(table)) is not None:
        predictor += offset
    variance = np.average((y - predictor) ** 2, weights=table.weights, keepdims=True)
    sigma = np.sqrt(variance + reference.sigma.min() ** 2 / 1e6)
    return reference.family.log_density(y, predictor[:, None], sigma)[projector.validation.rows, 0]
