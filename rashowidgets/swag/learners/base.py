"""The one interface between the search and a class of models."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from rashowidgets.models import LinearModel, Model
from rashowidgets.solvers.glm.families import Family
from rashowidgets.solvers.metrics import Scale
from rashowidgets.solvers.svm.sigmoid import apply_sigmoids
from rashowidgets.swag.problem import Problem
from rashowidgets.table.design import Design


class Width(NamedTuple):
    """A candidate's numbers of terms, after one-hot encoding, and of variables."""

    terms: int
    variables: int
    is_shrunk: bool = False  # whether one of them is in `Problem.shrunk`


class Scores(NamedTuple):
    """For each candidate: its error, that of each fold, and the tuning setting behind both.

    ``separated`` marks unpenalized fits that split the classes perfectly. ``error_rate`` stands
    beside a Brier score, and is otherwise NaN.
    """

    error: np.ndarray
    fold_errors: np.ndarray
    setting: np.ndarray
    separated: np.ndarray
    error_rate: np.ndarray

    @classmethod
    def from_folds(cls, measures: np.ndarray) -> "Scores":
        """Take the best setting of `Learner.measure_folds`; the first wins a tie."""
        means, rates = measures.mean(axis=3).transpose(1, 0, 2)
        setting = np.nan_to_num(without_noise(means), nan=np.inf).argmin(axis=1)
        chosen, separated = (np.arange(len(means)), setting), np.zeros(len(means), dtype=bool)
        return cls(means[chosen], measures[:, 0][chosen], setting, separated, rates[chosen])

    @classmethod
    def from_criterion(cls, error: np.ndarray, separated: np.ndarray | None = None) -> "Scores":
        n = len(error)
        flags = np.zeros(n, dtype=bool) if separated is None else separated
        return cls(error, np.empty((n, 0)), np.zeros(n, dtype=np.int64), flags, np.full(n, np.nan))


def without_noise(errors: np.ndarray) -> np.ndarray:
    """Round to 13 digits, so that the same mistakes summed in another order tie."""
    scale = 10.0 ** (12 - np.floor(np.log10(np.clip(np.abs(errors), 1e-200, 1e200))))
    return np.round(errors * scale) / scale


class Learner(ABC):
    """Scores and fits candidates: int64 arrays with a row of ascending columns for each.

    A learner pickles, and several threads call it at once. The search hands it batches of about
    30 ms by `seconds`. A candidate's result must not depend on the others in its batch. Long
    kernels poll ``current_job().flag`` and may then return anything.
    """

    scale: Scale
    has_criteria: ClassVar[bool] = False  # whether `score` also gives AIC and BIC
    has_out_of_bag: ClassVar[bool] = False
    takes_offset: ClassVar[bool] = False
    drops_variables: ClassVar[bool] = False  # whether a fit may leave a variable without a slope
    holds_the_gil: ClassVar[bool] = False
    encodes_one_hot: ClassVar[bool] = True  # whether memory goes with rows x terms

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    def on(self, problem: Problem) -> "Learner":
        """The same class of models for another problem."""
        return type(self)(problem)

    @property
    def has_probabilities(self) -> bool:
        """Whether the fitted models do, if only by way of sigmoids on their margins."""
        return self.problem.n_classes > 0

    @abstractmethod
    def held_out(self, candidates: np.ndarray) -> np.ndarray:
        """Candidates x settings x outputs x ``folds.test_rows``, on this class's ``scale``."""

    def measure_folds(self, candidates: np.ndarray) -> np.ndarray:
        """Candidates x (error, error rate) x settings x folds."""
        problem, predictions = self.problem, self.held_out(candidates)
        if problem.exposure is not None:
            predictions *= problem.exposure[problem.folds.test_rows]
        judged = deciding = predictions.reshape(-1, *predictions.shape[2:]), self.scale
        if self.scale == "margins" and problem.scoring.judges_probabilities:
            judged = apply_sigmoids(problem.sigmoids(judged[0]), judged[0]), "probabilities"
            deciding = judged if self.has_probabilities else deciding
        measures = np.full((2, len(judged[0]), len(problem.splits)), np.nan)
        measures[0] = problem.metric.fold_errors(*judged)
        if problem.scoring.name == "brier":
            measures[1] = problem.error_rate.fold_errors(*deciding)
        return measures.reshape(2, *predictions.shape[:2], -1).swapaxes(0, 1)

    def score(self, candidates: np.ndarray) -> Scores:
        return Scores.from_folds(self.measure_folds(candidates))

    @abstractmethod
    def fit(self, candidates: np.ndarray, settings: np.ndarray, errors: np.ndarray) -> list[Model]:
        """Fit on every row, each candidate with the setting that `score` chose."""

    @abstractmethod
    def seconds(self, width: Width) -> float:
        """About how long one core takes to score a candidate.

        A formula, never a measurement: default settings depend on it.
        """

    @abstractmethod
    def equivalents(self, candidate: np.ndarray) -> list[Any]:
        """For each setting, the scikit-learn estimator that this one equals.

        Each is given the imputed, one-hot encoded and standardized terms. They serve scorers
        that only scikit-learn can compute.
        """

    def quickest(self, width: Width) -> "Learner":
        """This learner, or another that gives the same models and suits so wide a candidate."""
        return self


class LinearLearner(Learner):
    """A class of models that are linear in their terms."""

    family: Family

    @abstractmethod
    def coefficients(self, candidates: np.ndarray, settings: np.ndarray) -> Iterable[np.ndarray]:
        """For each candidate, outputs x (intercept, slopes in the data's units, any padding)."""

    def fit(self, candidates: np.ndarray, settings: np.ndarray, errors: np.ndarray) -> list[Model]:
        return list(map(self._model, candidates, self.coefficients(candidates, settings), errors))

    def _model(self, candidate: np.ndarray, coefficients: np.ndarray, error: float) -> Model:
        schema = self.problem.table.schema
        design = Design(schema, candidate)
        medians, spread = self.problem.describe(candidate)
        slopes = coefficients[:, 1 : 1 + len(design.terms)].copy()
        intercept = coefficients[:, 0].copy()
        return LinearModel(schema, design, error, medians, slopes, intercept, spread, self.family)
