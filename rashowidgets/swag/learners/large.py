"""The linear classes of models, for candidates with hundreds of coefficients or more."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rashowidgets.runtime.job import current_job
from rashowidgets.solvers.glm.families import GAUSSIAN, MULTINOMIAL
from rashowidgets.solvers.glm.large import LargeModel
from rashowidgets.solvers.simd.vectors import WIDTH, padded
from rashowidgets.swag.learners.base import LinearLearner, Width


class Large(LinearLearner):
    """Fits what ``small`` does, in time that grows only as the coefficients do.

    The penalties are those of `LargeModel`.
    """

    encodes_one_hot = False

    def __init__(
        self,
        small: LinearLearner,
        ridge: float = 0.0,
        lassos: Any = (0.0,),
        shrinkages: tuple[float, ...] = (0.0,),
    ) -> None:
        super().__init__(small.problem)
        self.small, self.scale, self.family = small, small.scale, small.family
        self.ridge, self.lassos, self.shrinkages = ridge, np.array(lassos), shrinkages
        self.center, self.spread = (
            self.problem.scale if self.family.code == GAUSSIAN else (0.0, 1.0)
        )

    def _solver(self) -> LargeModel:
        problem, y = self.problem, self.problem.response
        y = y if problem.n_classes else (y - self.center) / self.spread
        shrunk = problem.shrunk if any(self.shrinkages) else ()
        penalties = self.ridge, self.lassos, shrunk, self.shrinkages
        return LargeModel(problem.columns, problem.folds, y, self.family, *penalties)

    def held_out(self, candidates: np.ndarray) -> np.ndarray:
        solver, flag = self._solver(), current_job().flag
        linear = np.array([solver.held_out(candidate, flag) for candidate in candidates])
        if self.scale == "logits":
            return linear
        return self.center + self.spread * self.family.mean(linear)

    def coefficients(self, candidates: np.ndarray, settings: np.ndarray) -> Iterator[np.ndarray]:
        solver, flag = self._solver(), current_job().flag
        for candidate, setting in zip(candidates, settings, strict=True):
            coefficients = self.spread * solver.fit(candidate, setting, flag)
            coefficients[:, 0] += self.center
            yield coefficients

    def seconds(self, width: Width) -> float:
        n_rows, is_lasso = len(self.problem.table), self.lassos.any()
        if self.family.code == MULTINOMIAL:
            vectors = padded(self.family.n_outputs) // WIDTH
            step = n_rows * (10.0 + vectors * (10 + 2 * width.variables))
            step += 15 * WIDTH * vectors * width.terms
            # The more variables, the nearer the classes come to separating, which takes steps.
            n_steps = 120 if is_lasso else int(np.clip(3 * width.variables, 20, 80))
        else:
            step = n_rows * (3 + 0.5 * width.variables) + 15 * width.terms
            n_steps = 80 if is_lasso else 16
        reading = 7e4 + 3e4 * len(self.lassos) + 5 * n_rows * width.variables
        each = 1e-9 * max(1, len(self.problem.splits)) * (reading + n_steps * step)
        return each * len(self.shrinkages)

    def equivalents(self, candidate: np.ndarray) -> list[Any]:
        return self.small.equivalents(candidate)
