"""Logistic and Poisson regression."""

import math
from functools import cached_property, partial
from typing import Any

import numpy as np

from rashowidgets.runtime.job import current_job
from rashowidgets.solvers.glm.batch import Fits, GlmTask, fit_candidates
from rashowidgets.solvers.glm.families import Poisson, for_classes
from rashowidgets.solvers.glm.newton import GlmObjective
from rashowidgets.solvers.glm.shared_folds import fit_blocks
from rashowidgets.solvers.glm.start import starting_intercepts
from rashowidgets.solvers.least_squares.collinear import fit_stably
from rashowidgets.swag.learners.base import Learner, LinearLearner, Scores, Width
from rashowidgets.swag.learners.large import Large
from rashowidgets.swag.learners.shrunken import Shrunken
from rashowidgets.swag.problem import Problem

_FEW_PARAMETERS = 48
_FOLD_TOLERANCE = 1e-6
_FIT_TOLERANCE = 1e-9
# Below this loss, times the least weight, every row has a probability over one half, which only
# separation allows.
_SEPARATED = math.log(2) - 1e-6


class _Glm(LinearLearner):
    has_criteria = True
    objective: GlmObjective

    @cached_property
    def _intercepts(self) -> np.ndarray:
        problem = self.problem
        intercepts = starting_intercepts(self.family, problem.response, problem.fit_weights)
        return intercepts[1:] - intercepts[0] if len(intercepts) > 1 else intercepts

    def _objective(self, in_folds: bool) -> GlmObjective:
        return self.objective._replace(tolerance=_FOLD_TOLERANCE) if in_folds else self.objective

    def _fit(self, candidates: np.ndarray, in_folds: bool) -> Fits:
        problem = self.problem
        task = GlmTask(problem.pooled, self._objective(in_folds), self._intercepts)
        tested = (problem.folds, problem.layout) if in_folds else None
        fit = partial(fit_candidates, task, flag=current_job().flag, tested=tested)
        if self.objective.ridge:
            return fit(problem.columns, candidates)
        return fit_stably(fit, problem.columns, candidates, len(problem.table))

    def _solve(self, candidates: np.ndarray, in_folds: bool) -> np.ndarray:
        """Candidates x outputs x held-out rows, or x coefficients."""
        problem = self.problem
        if self.objective.ridge and problem.blocked:
            task = self._objective(in_folds), self._intercepts, in_folds, current_job().flag
            values = fit_blocks(problem.blocked, problem.columns, candidates, *task)
        else:
            fits = self._fit(candidates, in_folds)
            values = (fits.held_out if in_folds else fits.coefficients)[:, 0]
        # The solvers hold the first of many classes at zero.
        return np.insert(values, 0, 0.0, axis=1) if self.objective.n_outputs > 1 else values

    def held_out(self, candidates: np.ndarray) -> np.ndarray:
        return self._solve(candidates, in_folds=True)[:, None]

    def score(self, candidates: np.ndarray) -> Scores:
        if not self.problem.scoring.is_criterion:
            return super().score(candidates)
        fits = self._fit(candidates, in_folds=False)
        separated = fits.loss < self.objective.floor
        deviance = np.where(separated, 0, 2 * (fits.loss + self._constant_loss()))
        return Scores.from_criterion(deviance + self.problem.parameter_price * fits.rank, separated)

    def coefficients(self, candidates: np.ndarray, settings: np.ndarray) -> np.ndarray:
        coefficients = self._solve(candidates, in_folds=False)
        if coefficients.shape[1] > 1:
            coefficients -= coefficients.mean(axis=1, keepdims=True)
        return coefficients

    def _constant_loss(self) -> float:
        """The part of the negative log-likelihood that the solver leaves out."""
        return 0.0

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
        if width.is_shrunk:
            return Shrunken(self, self.objective.ridge)
        is_small = (width.terms + 1) * self.objective.n_outputs <= _FEW_PARAMETERS
        return self if is_small or self.seconds(width) < self._large.seconds(width) else self._large

    @cached_property
    def _large(self) -> Large:
        return Large(self, self.objective.ridge)


class LogisticLearner(_Glm):
    """``LogisticRegression()`` solved to convergence, or for AIC and BIC without its penalty."""

    scale = "logits"

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.family = for_classes(problem.n_classes)
        separated = _SEPARATED * problem.table.row_weights.min()
        ridge, floor = (0.0, separated) if problem.scoring.is_criterion else (1.0, -np.inf)
        self.objective = GlmObjective.of(self.family, ridge, _FIT_TOLERANCE, floor)

    def equivalents(self, candidate: np.ndarray) -> list[Any]:
        from sklearn.linear_model import LogisticRegression

        return [LogisticRegression(tol=1e-8, max_iter=10_000)]


class PoissonLearner(_Glm):
    """``PoissonRegressor(alpha=0)`` solved to convergence."""

    scale = "values"
    takes_offset = True
    family: Poisson = Poisson()
    objective = GlmObjective.of(family, tolerance=_FIT_TOLERANCE)

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        counts = problem.table.y
        if counts.min() < 0 or counts.max() == 0:
            raise ValueError(
                "Poisson regression needs counts: no y below 0, and some above. Use 'linear'."
            )

    def held_out(self, candidates: np.ndarray) -> np.ndarray:
        return self.family.mean(super().held_out(candidates))

    def _constant_loss(self) -> float:
        table = self.problem.table
        losses = self.family.constant_loss(table.y)
        if table.offset is not None:
            losses -= table.y * table.offset
        return (losses * table.row_weights).sum()

    def equivalents(self, candidate: np.ndarray) -> list[Any]:
        from sklearn.linear_model import PoissonRegressor

        return [PoissonRegressor(alpha=0, tol=1e-8, max_iter=10_000)]
