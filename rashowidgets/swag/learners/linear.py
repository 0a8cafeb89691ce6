"""Linear regression."""

import math
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from rashowidgets.runtime.job import current_job
from rashowidgets.runtime.notices import LimitError
from rashowidgets.solvers.glm.families import Gaussian
from rashowidgets.solvers.least_squares.batch import (
    LeastSquares,
    fit_least_squares,
    held_out_values,
    pose_every_variable,
)
from rashowidgets.solvers.least_squares.normal_equations import Normal, Sample
from rashowidgets.solvers.simd.vectors import WIDTH
from rashowidgets.swag.learners.base import Learner, LinearLearner, Scores, Width
from rashowidgets.swag.learners.general import Equivalent
from rashowidgets.swag.learners.large import Large
from rashowidgets.swag.learners.shrunken import Shrunken
from rashowidgets.swag.problem import Problem

MANY_TERMS = 150
_MOST_TERMS = 600
_FEW_VARIABLES = 10
MAX_TERMS_FOR_CRITERIA = 1_000
_EXACT_FIT = 1e-12  # A smaller share of the variance is rounding, so such models tie.


class Linear(LinearLearner):
    """``LinearRegression()``. Its AIC and BIC count the variance as a parameter, as R's do."""

    scale = "values"
    family = Gaussian()
    has_criteria = True
    encodes_one_hot = False
    penalties: ClassVar[np.ndarray] = np.zeros(1)  # in standard deviations of y

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.center, self.spread = problem.scale

    @cached_property
    def _sample(self) -> Sample:
        standard_y = (self.problem.table.y - self.center) / self.spread
        return Sample.of(self.problem.columns, self.problem.folds, standard_y)

    @cached_property
    def _whole(self) -> Normal | None:
        return pose_every_variable(self._sample)

    def _shared(self, candidates: np.ndarray) -> Normal | None:
        """A search that ends with single variables has no use for their products."""
        return self._whole if candidates.shape[1] > 1 else None

    def held_out(self, candidates: np.ndarray) -> np.ndarray:
        flag, whole = current_job().flag, self._shared(candidates)
        values = held_out_values(self._sample, candidates, self.penalties, flag, whole)
        values *= self.spread
        values += self.center
        return values

    def score(self, candidates: np.ndarray) -> Scores:
        if not self.problem.scoring.is_criterion:
            return super().score(candidates)
        n_rows = self.problem.table.n_effective
        fits = self._fit(candidates, np.zeros(len(candidates), np.int64))
        variance = np.maximum(fits.residual_squares / n_rows, _EXACT_FIT) * self.spread**2
        deviance = n_rows * (np.log(2 * np.pi * variance) + 1)
        return Scores.from_criterion(deviance + self.problem.parameter_price * (fits.rank + 1))

    def coefficients(self, candidates: np.ndarray, settings: np.ndarray) -> np.ndarray:
        coefficients = self.spread * self._fit(candidates, settings).coefficients
        coefficients[:, :, 0] += self.center
        return coefficients

    def _fit(self, candidates: np.ndarray, settings: np.ndarray) -> LeastSquares:
        n_terms = self.problem.columns.count_terms(candidates).max()
        if n_terms > MAX_TERMS_FOR_CRITERIA:
            raise LimitError(
                f"A model of {n_terms:,} terms is past the limit of {MAX_TERMS_FOR_CRITERIA:,} "
                "for AIC and BIC. Use fewer variables, or a cross-validated scoring."
            )
        return fit_least_squares(
            self._sample, candidates, self.penalties[settings], self._shared(candidates)
        )

    def seconds(self, width: Width) -> float:
        problem, n_settings, (n_terms, n_variables, _) = self.problem, len(self.penalties), width
        solving = (2 + n_settings) * (n_terms**3 / 6 + 3 * n_terms**2 + 50)
        group = len(problem.table) * (n_variables + 3) ** 2 + solving
        predicting = 2 * n_settings * len(problem.folds.test_rows) * (3 + n_variables)
        return 1e-9 * (max(1, math.ceil(len(problem.splits) / WIDTH)) * group + predicting)

    def quickest(self, width: Width) -> Learner:
        """Without a penalty, only a direct method is sure of many collinear variables."""
        if width.is_shrunk:
            return Shrunken(self)
        if width.terms > MANY_TERMS and width.variables <= _FEW_VARIABLES:
            return self._large
        most = np.clip(len(self.problem.table) / 2, MANY_TERMS, _MOST_TERMS)
        return self if width.terms <= most else Equivalent(self)

    @cached_property
    def _large(self) -> Large:
        return Large(self, lassos=self.penalties)

    def equivalents(self, candidate: np.ndarray) -> list[Any]:
        from sklearn.linear_model import LinearRegression, Ridge

        n_terms = self.problem.n_terms[candidate].sum()
        if n_terms > max(MANY_TERMS, 2 * len(self.problem.table)):
            # The same fit of least norm, from the products of the rows.
            return [Ridge(alpha=1e-10 * n_terms, solver="cholesky")]
        return [LinearRegression()]
