"""The linear classes of models, for candidates with hundreds of coefficients or more."""

from typing import Any

import numpy as np

from rashowidgets.models import Model
from rashowidgets.runtime.job import current_job
from rashowidgets.solvers.glm.large import LargeModel
from rashowidgets.solvers.glm.newton import GAUSSIAN, MULTINOMIAL, POISSON
from rashowidgets.solvers.simd.vectors import WIDTH, padded
from rashowidgets.swag.learners.base import Learner, Width, rates


class Large(Learner):
    """Fits what ``small`` does, in time that grows only as the coefficients do.

    The penalties are those of `LargeModel`.
    """

    encodes_one_hot = False

    def __init__(
        self, small: Learner, family: int, ridge: float = 0.0, lassos: Any = (0.0,)
    ) -> None:
        super().__init__(small.problem)
        self.small, self.scale = small, small.scale
        n_classes, y = self.problem.n_classes, self.problem.table.y
        self.family = family
        self.n_outputs = n_classes if n_classes > 2 else 1
        self.ridge, self.lassos = ridge, np.array(lassos)
        self.center = float(y.mean()) if family == GAUSSIAN else 0.0
        self.spread = float(y.std() or 1) if family == GAUSSIAN else 1.0

    def _solver(self) -> LargeModel:
        problem, y = self.problem, self.problem.table.y
        y = y if problem.n_classes else (y - self.center) / self.spread
        penalties = self.ridge, self.lassos
        return LargeModel(
            problem.columns, problem.folds, y, self.family, self.n_outputs, *penalties
        )

    def held_out(self, candidates: np.ndarray) -> np.ndarray:
        solver, flag = self._solver(), current_job().flag
        linear = np.array([solver.held_out(candidate, flag) for candidate in candidates])
        return rates(linear) if self.family == POISSON else self.center + self.spread * linear

    def fit(self, candidates: np.ndarray, settings: np.ndarray, errors: np.ndarray) -> list[Model]:
        solver, flag, models = self._solver(), current_job().flag, list[Model]()
        link: Any = {GAUSSIAN: "identity", POISSON: "log"}.get(self.family, "logit")
        for candidate, setting, error in zip(candidates, settings, errors, strict=True):
            coefficients = self.spread * solver.fit(candidate, setting, flag)
            coefficients[:, 0] += self.center
            models.append(self.linear_model(candidate, coefficients, error, link))
        return models

    def seconds(self, width: Width) -> float:
        n_rows, is_lasso = len(self.problem.table), self.lassos.any()
        if self.family == MULTINOMIAL:
            vectors = padded(self.n_outputs) // WIDTH
            step = n_rows * (10.0 + vectors * (10 + 2 * width.variables))
            step += 15 * WIDTH * vectors * width.terms
            n_steps = 120 if is_lasso else 20
        else:
            step = n_rows * (3 + 0.5 * width.variables) + 15 * width.terms
            n_steps = 80 if is_lasso else 16
        reading = 7e4 + 3e4 * len(self.lassos) + 5 * n_rows * width.variables
        return 1e-9 * max(1, len(self.problem.splits)) * (reading + n_steps * step)

    def equivalents(self, candidate: np.ndarray) -> list[Any]:
        return self.small.equivalents(candidate)
