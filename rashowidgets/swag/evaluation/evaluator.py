"""Scoring and fitting any number of candidates: in batches, in parallel, on the right path."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from rashowidgets.models import Model
from rashowidgets.models.losses import as_outputs
from rashowidgets.runtime.cluster import active_client
from rashowidgets.runtime.job import current_job
from rashowidgets.runtime.notices import LimitError, plural
from rashowidgets.runtime.parallel import parallel_map, worker_count
from rashowidgets.swag.costs import CheapestGuess
from rashowidgets.swag.evaluation.calibration import CalibratedModel
from rashowidgets.swag.learners.base import Learner, Scores, Width, without_noise
from rashowidgets.swag.learners.general import Equivalent, General, Intake
from rashowidgets.table import Table
from rashowidgets.table.weights import subset

MAX_SLOPES_FOR_CRITERIA = 2_000
MAX_ONE_HOT_CELLS = 100_000_000

_BATCH_SECONDS = 0.03
_REMOTE_BATCH_SECONDS = 0.5
_SECONDS_WORTH_PROCESSES = 6
_PREDICTIONS_PER_BATCH = 250_000


class Evaluator:
    """Sends each candidate to ``learner``, or to another that is needed or quicker.

    Models are fitted on ``table``; the learner's problem may hold only a sample of it.
    """

    def __init__(self, learner: Learner, table: Table, n_jobs: int | None) -> None:
        self.learner = learner
        self.problem = learner.problem
        self.table = table
        self.n_jobs = n_jobs

    @cached_property
    def _on_every_row(self) -> "Evaluator":
        if self.table is self.problem.table:
            return self
        problem = replace(self.problem, table=self.table, splits=[])
        return Evaluator(self.learner.on(problem), self.table, self.n_jobs)

    @cached_property
    def general(self) -> General:
        return self.learner if isinstance(self.learner, General) else Equivalent(self.learner)

    def path(self, width: Width) -> Learner:
        if self.problem.scoring.is_criterion:
            return self.learner
        is_custom = self.problem.scoring.measure is not None
        return self.general if is_custom else self.learner.quickest(width)

    def width_of(self, candidate: np.ndarray) -> Width:
        is_shrunk = not set(self.problem.shrunk).isdisjoint(candidate.tolist())
        return Width(int(self.problem.n_terms[candidate].sum()), len(candidate), is_shrunk)

    def path_of(self, candidate: np.ndarray) -> Learner:
        return self.path(self.width_of(candidate))

    def seconds(self, candidates: np.ndarray) -> float:
        """About how long one core takes to score them all."""
        return sum(seconds * len(rows) for _, rows, seconds in self._routes(candidates))

    def _routes(self, candidates: np.ndarray) -> Iterator[tuple[Learner, np.ndarray, float]]:
        """Candidates with equally many terms: their path, their positions, the time for one."""
        n_terms = self.problem.n_terms[candidates].sum(axis=1)
        kinds = 2 * n_terms + np.isin(candidates, self.problem.shrunk).any(axis=1)
        for kind in np.unique(kinds)[::-1].tolist():
            width = Width(kind // 2, candidates.shape[1], bool(kind % 2))
            learner = self.path(width)
            _check_size(width, learner, len(self.table))
            yield learner, np.flatnonzero(kinds == kind), learner.seconds(width)

    def score(self, candidates: np.ndarray, with_folds: bool = True) -> Scores:
        """Errors come rounded, so that equal ones tie."""
        routes = list(self._routes(candidates))
        in_python = sum(s * len(rows) for learner, rows, s in routes if learner.holds_the_gil)
        processes = in_python > _SECONDS_WORTH_PROCESSES
        target = _REMOTE_BATCH_SECONDS if processes or active_client() else _BATCH_SECONDS
        n_jobs = 1 if not processes and all(r[0].holds_the_gil for r in routes) else self.n_jobs
        n_predictions = len(self.problem.folds.test_rows) * max(1, self.problem.n_classes - 1)
        most = min(
            _PREDICTIONS_PER_BATCH * target / _BATCH_SECONDS / max(1, n_predictions),
            len(candidates) / (2 * worker_count(n_jobs)) + 1,
        )
        positions = []
        for _, rows, seconds in routes:
            size = max(1, int(min(most, target / seconds)))
            positions += np.array_split(rows, -(-len(rows) // size))
        batches = [candidates[rows] for rows in positions]
        score_batch = _score_batch if with_folds else _score_batch_without_folds
        parts = parallel_map(score_batch, batches, (self,), n_jobs, processes, units=len)
        order = np.argsort(np.concatenate(positions))
        scores = Scores(*(np.concatenate(field)[order] for field in zip(*parts, strict=True)))
        return scores._replace(error=without_noise(scores.error))

    def score_one(self, candidate: np.ndarray) -> Scores:
        """Score a model that may be far larger than the candidates."""
        current_job().stage(f"The model on {plural(len(candidate), 'variable')}", 1)
        scores = self.score(candidate[None])
        if not np.isfinite(scores.error[0]):
            cause = self.explain_failure(candidate)
            raise ValueError(
                f"The model on {len(candidate):,} variables failed: {cause}"
            ) from cause
        return scores

    def fit(self, candidates: np.ndarray, settings: np.ndarray, errors: np.ndarray) -> list[Model]:
        models: dict[int, Model] = {}
        for learner, rows, _ in self._on_every_row._routes(candidates):
            fitted = learner.fit(candidates[rows], settings[rows], errors[rows])
            if self.learner.scale == "margins":
                fitted = self._calibrated(fitted, candidates[rows], settings[rows])
            costs = self.problem.scoring.costs
            if costs is not None and self.learner.has_probabilities:
                fitted = [CheapestGuess(model, costs) for model in fitted]
            models.update(zip(rows.tolist(), fitted, strict=True))
        current_job().check()  # A stopped kernel leaves its fits unfinished.
        return [models[position] for position in range(len(candidates))]

    def _calibrated(
        self, machines: list[Model], candidates: np.ndarray, settings: np.ndarray
    ) -> list[Model]:
        """With sigmoids from the search's own folds."""

        def sigmoids(position: int) -> np.ndarray:
            margins = self.learner.held_out(candidates[[position]])[:, settings[position]]
            return self.problem.sigmoids(margins)[0]

        n_jobs = 1 if self.learner.holds_the_gil else self.n_jobs
        found = parallel_map(
            sigmoids, range(len(machines)), (), n_jobs, local=True, units=lambda _: 0
        )
        is_shown = self.learner.has_probabilities
        keeps_decisions = not (is_shown and self.problem.scoring.judges_probabilities)
        pairs = zip(machines, found, strict=True)
        return [CalibratedModel(*pair, keeps_decisions, is_shown) for pair in pairs]

    def baseline_error(self) -> float | None:
        """The error of predicting each training part's mean, or its shares of the classes."""
        problem, no_variable = self.problem, np.empty((1, 0), dtype=np.int64)
        if problem.scoring.is_criterion:
            error = self.learner.score(no_variable).error[0]
        elif problem.scoring.measure is not None:
            dummy = DummyClassifier() if problem.n_classes else DummyRegressor()
            error = General(problem, dummy, Intake()).score(np.zeros((1, 1), np.int64)).error[0]
        else:
            y, folds = problem.response, problem.folds
            parts = ((y[train], subset(problem.fit_weights, train)) for train, _ in problem.splits)
            if problem.n_classes:
                counts = [np.bincount(*part, minlength=problem.n_classes) for part in parts]
                constants = counts / np.sum(counts, axis=1, keepdims=True)
            else:
                constants = np.array([np.average(own, weights=weights) for own, weights in parts])
            guesses = as_outputs(constants).repeat(np.diff(folds.test_start), axis=1)
            if problem.exposure is not None:
                guesses *= problem.exposure[folds.test_rows]
            error = problem.metric.fold_errors(guesses[None], "probabilities").mean()
        return float(without_noise(error)) if np.isfinite(error) else None

    def explain_failure(self, candidate: np.ndarray) -> Exception:
        """Why a candidate has no error."""
        if self.path_of(candidate).holds_the_gil:
            try:
                self.general.measure_or_raise(candidate)
            except Exception as failure:
                return failure
        return ValueError(f"its {self.problem.scoring.words} is not finite in some fold")


def _check_size(width: Width, learner: Learner, n_rows: int) -> None:
    n_slopes = width.terms * max(1, learner.problem.n_classes - 1)
    if learner.problem.scoring.is_criterion and n_slopes > MAX_SLOPES_FOR_CRITERIA:
        raise LimitError(
            f"A model has {n_slopes:,} slopes; the limit for AIC and BIC is "
            f"{MAX_SLOPES_FOR_CRITERIA:,}. Use a cross-validated scoring, or fewer variables or "
            "categories."
        )
    if learner.encodes_one_hot and (width.terms - width.variables) * n_rows > MAX_ONE_HOT_CELLS:
        raise LimitError(
            f"A model's {width.terms:,} terms on {n_rows:,} rows are past the limit of "
            f"{MAX_ONE_HOT_CELLS:,} one-hot cells. Merge rare categories, take a sample of the "
            "rows, or use a cross-validated linear class of models."
        )


def _score_batch(evaluator: Evaluator, candidates: np.ndarray) -> Scores:
    return evaluator.path_of(candidates[0]).score(candidates)


def _score_batch_without_folds(evaluator: Evaluator, candidates: np.ndarray) -> Scores:
    return _score_batch(evaluator, candidates)._replace(fold_errors=np.empty((len(candidates), 0)))
