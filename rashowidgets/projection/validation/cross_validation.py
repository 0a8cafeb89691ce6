"""Cross-validation of a reference: by importance sampling where it holds, else by refits."""

import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import norm

from rashowidgets.projection.linalg import row_blocks, weighed
from rashowidgets.projection.references.reference import Reference
from rashowidgets.projection.references.sources import ReferenceSource, deal
from rashowidgets.projection.validation import psis
from rashowidgets.projection.validation.holdout import Holdout
from rashowidgets.runtime.job import current_job
from rashowidgets.runtime.notices import muted, plural
from rashowidgets.runtime.parallel import parallel_map
from rashowidgets.table import Table
from rashowidgets.table.folds import Fold, make_folds
from rashowidgets.table.weights import subset

MAX_LOO_ROWS = 50_000
_FEWEST_LOO_ROWS, _FEWEST_FOLDS = 1000, 2  # whatever the time limit
_FOLDS, _FOLDS_OF_AN_ESTIMATOR, _FOLDS_OF_DOUBTFUL_ROWS = 10, 5, 5


class Estimate(NamedTuple):
    value: float
    se: float


def mean_with_error(values: np.ndarray) -> Estimate:
    # BLAS takes the norm without squaring, so squared errors of any size have a spread.
    spread = norm(values - values.mean(), check_finite=False) / np.sqrt(max(1, len(values) - 1))
    return Estimate(float(values.mean()), float(spread / np.sqrt(len(values))))


class Validation:
    """Holdouts that together cover the validated rows, and the reference's scores on those.

    Attributes
    ----------
    method : str
        Its name in a sentence: "leave-one-out" or "10-fold".
    rows : ndarray
        Positions in the table, in the order of the columns of all scores.
    pareto_k : ndarray
        For each row of the table; NaN where importance sampling was not tried.
    row_weights : ndarray or None
        Those of ``rows``.
    """

    def __init__(
        self,
        method: str,
        scored: Sequence[tuple[Holdout, np.ndarray]],
        pareto_k: np.ndarray,
        table: Table,
        notes: Sequence[str] = (),
    ) -> None:
        self.method, self.pareto_k, self.notes = method, pareto_k, tuple(notes)
        self.holdouts = [holdout for holdout, _ in scored]
        self.rows, self._places, self._repeats = np.unique(
            np.concatenate([holdout.rows for holdout in self.holdouts]),
            return_inverse=True,
            return_counts=True,
        )
        groups, self.row_weights = subset(table.groups, self.rows), subset(table.weights, self.rows)
        self._groups = None if groups is None else np.unique_inverse(groups)[1]
        self.reference_scores = self.merge([scores for _, scores in scored])

    @property
    def refitted(self) -> np.ndarray:
        """The rows that were held out of a refit."""
        parts = [holdout.rows for holdout in self.holdouts if holdout.weights is None]
        return np.unique(np.concatenate([np.empty(0, dtype=np.int64), *parts]))

    def merge(self, parts: Sequence[np.ndarray]) -> np.ndarray:
        """Scores by row from scores by holdout; the mean, for a row that is in several."""
        joined = np.concatenate(parts, axis=1)
        return np.array([np.bincount(self._places, each) for each in joined]) / self._repeats

    def units(self, values: np.ndarray) -> np.ndarray:
        """Independent values with the weighted mean of these: one for each row, or each group."""
        weights = self.row_weights
        if self._groups is None and weights is None:
            return values
        mean = np.average(values, weights=weights)
        excess = weighed(values - mean, weights)
        excess = excess if self._groups is None else np.bincount(self._groups, excess)
        return mean + excess * len(excess) / (len(values) if weights is None else weights.sum())


def validate(
    source: ReferenceSource, reference: Reference, table: Table, cv: Any, deadline: float
) -> Validation:
    by_group = table.needs_groups and (source.can_refit or table.grouping == "given")
    if cv is None and not by_group and source.has_posterior:
        return _leave_one_out(source, reference, table, deadline)
    if not source.can_refit:
        raise ValueError(
            "cv and groups call for refits of the reference. Beside draws, pass refit: a function "
            "of X and y that returns new draws."
        )
    return _k_fold(source, table, cv, deadline, np.full(len(table), np.nan))


def _k_fold(
    source: ReferenceSource, table: Table, cv: Any, deadline: float, pareto_k: np.ndarray
) -> Validation:
    n_splits = _FOLDS if source.has_posterior else _FOLDS_OF_AN_ESTIMATOR
    folds = make_folds(table, cv, source.seed, n_splits)
    scored = _refit(source, table, folds, deadline, _FEWEST_FOLDS)
    notes = [f"To keep the time limit, validation used {len(scored)} of the {len(folds)} folds."]
    is_short = len(scored) < len(folds)
    return Validation(f"{len(folds)}-fold", scored, pareto_k, table, notes * is_short)


def _leave_one_out(
    source: ReferenceSource, reference: Reference, table: Table, deadline: float
) -> Validation:
    rng, notes = np.random.default_rng(source.seed), []
    rows, weights, pareto_k = _reweight(reference, table, rng, deadline, source.n_jobs)
    if len(rows) < len(table):
        cause = (
            "To keep the time limit" if len(rows) < min(MAX_LOO_ROWS, len(table)) else "For speed"
        )
        notes.append(f"{cause}, validation used a random {len(rows):,} of {len(table):,} rows.")
    y, offset = reference.terms.outcome(table)[rows], subset(reference.terms.offset(table), rows)
    holdout = Holdout(reference, rows, reference.x[rows], y, weights, offset)
    doubtful, scored = rows[~psis.is_reliable(weights, pareto_k[rows])], []
    # With more terms than rows, even the rows that pass are too hopeful, which lets in noise.
    is_wide = len(reference.terms) > len(table)
    if is_wide and source.can_refit and time.monotonic() < deadline:
        with muted():  # the user asked for no number of folds
            return _k_fold(source, table, None, deadline, pareto_k)
    if len(doubtful) and source.can_refit:
        # Up to a hundredth of the rows can go together without changing the fit much.
        n_folds = min(_FOLDS_OF_DOUBTFUL_ROWS, -(-len(doubtful) // max(1, len(table) // 100)))
        units = np.arange(len(table)) if table.groups is None else table.groups
        tests = deal(table, doubtful, n_folds, rng)
        folds = [(np.flatnonzero(~np.isin(units, units[test])), test) for test in tests]
        scored = _refit(source, table, folds, deadline, at_least=0)
        refitted = [row for each, _ in scored for row in each.rows]
        holdout, doubtful = holdout.take(~np.isin(rows, refitted)), np.setdiff1d(doubtful, refitted)
    if len(doubtful):
        remedy = "Raise time_limit" if source.can_refit else "Pass refit beside draws"
        notes.append(
            f"Leave-one-out is unreliable for {plural(len(doubtful), 'row')} (Pareto k above "
            f"{psis.max_pareto_k(len(reference.sigma)):.2f}), so the curve may be too hopeful. "
            f"{remedy} to let K-fold validation take over."
        )
    if len(holdout.rows):
        scores = holdout.score(
            lambda part: reference.predictor(holdout.rows[part]), reference.sigma
        )
        scored.insert(0, (holdout, scores))
    return Validation("leave-one-out", scored, pareto_k, table, notes)


def _reweight(
    reference: Reference,
    table: Table,
    rng: np.random.Generator,
    deadline: float,
    n_jobs: int | None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows in random order, so that however many there is time for are a fair sample.

    A row is left out with all its weight, and together with its group, such as its copies.
    """
    rows, y = rng.permutation(len(table))[:MAX_LOO_ROWS], reference.terms.outcome(table)
    weights, pareto_k = np.empty((len(rows), len(reference.sigma))), np.full(len(table), np.nan)
    job, offset = current_job(), reference.terms.offset(table)
    job.stage("Leaving out each row", len(rows))

    def log_density(some: np.ndarray) -> np.ndarray:
        predictor = reference.predictor(some)
        predictor = predictor if offset is None else predictor + offset[some, None]
        density = reference.family.log_density(y[some], predictor, reference.sigma)
        return weighed(density, subset(table.weights, some))

    places, of_groups = _sum_by_group(table, log_density, len(reference.sigma))

    def smooth(part: slice) -> bool:
        if part.start >= _FEWEST_LOO_ROWS and time.monotonic() > deadline:
            return False
        some = rows[part]
        density, place = log_density(some), places[some]
        density[place >= 0] = of_groups[place[place >= 0]]
        weights[part], pareto_k[some] = psis.leave_one_out(density)
        return True

    parts = row_blocks(*weights.shape)
    is_done = parallel_map(smooth, parts, n_jobs=n_jobs, local=True, units=lambda p: len(rows[p]))
    end = len(rows) if all(is_done) else parts[is_done.index(False)].start
    pareto_k[rows[end:]] = np.nan
    return rows[:end], weights[:end], pareto_k


def _sum_by_group(
    table: Table, values_of: Callable[[np.ndarray], np.ndarray], width: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's place among the groups of several rows (-1 if it is alone), and their sums."""
    places, grouped = np.full(len(table), -1), table.grouped_rows
    if table.groups is not None:
        places[grouped] = np.unique_inverse(table.groups[grouped])[1]
    sums = np.zeros((places.max() + 1, width))
    for part in row_blocks(len(grouped), width):
        current_job().check()
        np.add.at(sums, places[grouped[part]], values_of(grouped[part]))
    return places, sums


def _refit(
    source: ReferenceSource, table: Table, folds: list[Fold], deadline: float, at_least: int
) -> list[tuple[Holdout, np.ndarray]]:
    """Each fold's test rows under a reference refitted without them, and its scores on them.

    Past the deadline, no fold is begun but the first ``at_least``.
    """
    job = current_job()
    job.stage("Refitting the reference model", len(folds))

    def hold_out(fold: int) -> tuple[Holdout, np.ndarray] | None:
        if fold >= at_least and time.monotonic() >= deadline:
            return None
        train, test = folds[fold]
        training, testing = table.take(train), table.take(test)
        reference = source.refit(training, fold)
        terms = reference.terms
        x, y = terms.matrix(testing), terms.outcome(testing)
        holdout = Holdout(reference, test, x, y, offset=terms.offset(testing))
        predictor = source.predict(reference, training, holdout.x)
        reference.shed_coefficients()
        return holdout, holdout.score(predictor.__getitem__, reference.sigma)

    if source.is_thread_safe and len(folds) > 1:  # a lone fold's chains get the cores instead
        scored = parallel_map(hold_out, range(len(folds)), n_jobs=source.n_jobs, local=True)
    else:
        scored = []
        for fold in range(len(folds)):
            job.check()
            scored.append(hold_out(fold))
            job.advance()
    return [each for each in scored if each]
