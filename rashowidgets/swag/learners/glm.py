"""Logistic and Poisson regression."""

import math
from abc import abstractmethod
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
from scipy.special import gammaln

from rashowidgets.models import Model
from rashowidgets.runtime.job import current_job
from rashowidgets.solvers.folds import Columns
from rashowidgets.solvers.glm.batch import Fits, fit_candidates
from rashowidgets.solvers.glm.newton import LOGISTIC, MULTINOMIAL, POISSON, Objective
from rashowidgets.solvers.least_squares.collinear import whiten_where_needed
from rashowidgets.swag.learners.base import Learner, Scores, Width, rates
from rashowidgets.swag.learners.large import Large
from rashowidgets.swag.problem import Problem

_FEW_PARAMETERS = 48
_FOLD_TOLERANCE = 1e-6
_FIT_TOLERANCE = 1e-9
# Below this loss every row has a probability over one half, which only separation allows.
_SEPARATED = math.log(2) - 1e-6


class _Glm(Learner):
    has_criteria = True
    link: ClassVar[Literal["log", "logit"]]
    objective: Objective
    intercepts: np.ndarray

    def _fit(self, candidates: np.ndarray, in_folds: bool) -> Fits:
        columns, n_rows = self.problem.columns, len(self.problem.table)
        fits = self._fit_on(columns, candidates, in_folds)
        near = {} if self.objective.ridge else whiten_where_needed(columns, candidates, n_rows)
        for position, whitened in near.items():
            fit = self._fit_on(whitened.columns, whitened.candidate, in_folds)
            whitened.restore(fit.coefficients[0], fits.coefficients[position])
            for field, own in zip(fits[1:], fit[1:], strict=True):
                field[position] = own[0]
        return fits

    def _fit_on(self, columns: Columns, candidates: np.ndarray, in_folds: bool) -> Fits:
        problem = self.problem
        return fit_candidates(
            columns,
            candidates,
            self.objective._replace(tolerance=_FOLD_TOLERANCE) if in_folds else self.objective,
            self.intercepts,
            problem.pooled,
            current_job().flag,
            (problem.folds, problem.layout) if in_folds else None,
        )

    def held_out(self, candidates: np.ndarray) -> np.ndarray:
        return self._all_outputs(self._fit(candidates, in_folds=True).held_out)[:, None]

    def score(self, candidates: np.ndarray) -> Scores:
        if not self.problem.scoring.is_criterion:
            return super().score(candidates)
        fits = self._fit(candidates, in_folds=False)
        separated = fits.loss < self.objective.floor
        deviance = np.where(separated, 0, 2 * (fits.loss + self._constant_loss()))
        return Scores.from_criterion(deviance + self.problem.parameter_price * fits.rank, separated)

    def fit(self, candidates: np.ndarray, settings: np.ndarray, errors: np.ndarray) -> list[Model]:
        coefficients = self._all_outputs(self._fit(candidates, in_folds=False).coefficients)
        if coefficients.shape[1] > 1:
            coefficients -= coefficients.mean(axis=1, keepdims=True)
        fits = zip(candidates, coefficients, errors, strict=True)
        return [self.linear_model(*fit, self.link) for fit in fits]

    def _all_outputs(self, values: np.ndarray) -> np.ndarray:
        """Put back the first class, which the solver holds at zero."""
        return np.insert(values, 0, 0.0, axis=1) if self.objective.n_outputs > 1 else values

    @abstractmethod
    def _constant_loss(self) -> float:
        """The part of the negative log-likelihood that the solver leaves out."""

    def seconds(self, width: Width) -> float:
        n_rows, n_terms, n_outputs = len(self.problem.table), width.terms, self.objective.n_outputs
        n = (n_terms + 1) * n_outputs
        gradient = n_rows * (0.8 + 0.6 * n_outputs + 0.15 * n)
        hessian = n_rows * n * n / 30 + n**3 / 6 + 200
        fold = min(3 * gradient + 3 * hessian, 8 * gradient + hessian / 4) + n_rows * (n_terms + 2)
        if not self.problem.layout.pooled:
            fold = 3 * (gradient + n_rows * n * n / 30 + n**3 / 40)
        return 1e-9 * (7 * gradient + 4 * hessian + len(self.problem.splits) * fold)

    def quickest(self, width: Width) -> Learner:
        """A dense Hessian costs the square of the parameters, but its steps are few and exact."""
        is_small = (width.terms + 1) * self.objective.n_outputs <= _FEW_PARAMETERS
        return self if is_small or self.seconds(width) < self._large.seconds(width) else self._large

    @cached_property
    def _large(self) -> Large:
        return Large(self, self.objective.family, self.objective.ridge)


class Logistic(_Glm):
    """``LogisticRegression()`` solved to convergence, or for AIC and BIC without its penalty."""

    scale = "logits"
    link = "logit"

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        family = MULTINOMIAL if problem.n_classes > 2 else LOGISTIC
        ridge, floor = (0.0, _SEPARATED) if problem.scoring.is_criterion else (1.0, -np.inf)
        self.objective = Objective(family, problem.n_classes - 1, ridge, _FIT_TOLERANCE, floor)
        counts = np.bincount(problem.table.y, minlength=problem.n_classes).clip(0.5)
        self.intercepts = np.log(counts[1:] / counts[0])

    def _constant_loss(self) -> float:
        return 0.0

    def equivalents(self, candidate: np.ndarray) -> list[Any]:
        from sklearn.linear_model import LogisticRegression

        return [LogisticRegression(tol=1e-8, max_iter=10_000)]


class Poisson(_Glm):
    """``PoissonRegressor(alpha=0)`` solved to convergence."""

    scale = "values"
    link = "log"

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        counts = problem.table.y
        if counts.min() < 0 or counts.max() == 0:
            raise ValueError(
                "Poisson regression needs counts: no y below 0, and some above. Use 'linear'."
            )
        self.objective = Objective(POISSON, 1, 0.0, _FIT_TOLERANCE, -np.inf)
        self.intercepts = np.log([counts.mean()])

    def held_out(self, candidates: np.ndarray) -> np.ndarray:
        return rates(super().held_out(candidates))

    def _constant_loss(self) -> float:
        return gammaln(self.problem.table.y + 1).sum()

    def equivalents(self, candidate: np.ndarray) -> list[Any]:
        from sklearn.linear_model import PoissonRegressor

        return [PoissonRegressor(alpha=0, tol=1e-8, max_iter=10_000)]
