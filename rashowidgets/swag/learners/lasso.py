"""The lasso, for classes and for numbers. Each candidate takes the best of five penalties."""

from functools import cached_property
from typing import Any

import numpy as np

from rashowidgets.runtime.job import current_job
from rashowidgets.solvers.glm.batch import Fits, GlmTask, fit_candidates
from rashowidgets.solvers.glm.families import for_classes
from rashowidgets.solvers.glm.newton import GlmObjective
from rashowidgets.swag.learners.base import Learner, LinearLearner, Width
from rashowidgets.swag.learners.large import Large
from rashowidgets.swag.learners.linear import MANY_TERMS, Linear
from rashowidgets.swag.problem import Problem

# Beside the mean loss, as glmnet's lambda is. The largest comes first, and so wins a tie.
# Classes may be told apart only by large slopes on near-collinear terms, so theirs go nearly to 0.
CLASS_PENALTIES = np.array([0.1, 0.01, 1e-3, 1e-4, 1e-5])
VALUE_PENALTIES = np.array([0.1, 0.03, 0.01, 0.003, 0.001])

_MOST_PARAMETERS = 64  # Beyond, an active set that changes one at a time takes too many steps.


class LassoClassifier(LinearLearner):
    """``LogisticRegression(l1_ratio=1, C=1 / (penalty * rows))`` solved to convergence."""

    scale = "logits"
    drops_variables = True

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.family = for_classes(problem.n_classes)
        self.penalties = CLASS_PENALTIES * problem.table.n_effective

    def _fit(self, candidates: np.ndarray, in_folds: bool) -> Fits:
        """The solver gives the first class last."""
        problem, start = self.problem, np.zeros(self.family.n_outputs)
        task = GlmTask(problem.pooled, GlmObjective.of(self.family), start, self.penalties)
        tested = (problem.folds, problem.layout) if in_folds else None
        return fit_candidates(task, problem.columns, candidates, current_job().flag, tested)

    def held_out(self, candidates: np.ndarray) -> np.ndarray:
        logits = self._fit(candidates, in_folds=True).held_out
        return np.roll(logits, 1, axis=2) if self.family.n_outputs > 1 else logits

    def coefficients(self, candidates: np.ndarray, settings: np.ndarray) -> np.ndarray:
        paths = self._fit(candidates, in_folds=False).coefficients
        return np.roll(paths[np.arange(len(paths)), settings], 1, axis=1)

    def _count_parameters(self, width: Width) -> int:
        return (width.terms + 1) * self.family.n_outputs

    def seconds(self, width: Width) -> float:
        n_rows, n = len(self.problem.table), self._count_parameters(width)
        sums = n_rows * (0.6 * self.problem.n_classes + 0.15 * n + n * n / 30)
        solving = n**3 / 3 + 6 * n * n + 100
        step = sums + (solving if self.problem.layout.pooled else solving / 16)
        one_penalty = 5 * (sums + solving) + 3.5 * len(self.problem.splits) * step
        return 1e-9 * len(CLASS_PENALTIES) * one_penalty

    def quickest(self, width: Width) -> Learner:
        return self._large if self._count_parameters(width) > _MOST_PARAMETERS else self

    @cached_property
    def _large(self) -> Large:
        return Large(self, lassos=self.penalties)

    def equivalents(self, candidate: np.ndarray) -> list[Any]:
        from sklearn.linear_model import LogisticRegression

        # liblinear is far quicker than saga, but takes two classes and penalizes the intercept,
        # which a large intercept_scaling all but undoes.
        options: dict[str, Any] = {"solver": "liblinear", "intercept_scaling": 1000, "tol": 1e-8}
        if self.problem.n_classes > 2:
            options = {"solver": "saga", "tol": 1e-4}
        return [
            LogisticRegression(
                C=1 / penalty, l1_ratio=1, max_iter=10_000, random_state=0, **options
            )
            for penalty in self.penalties
        ]


class LassoRegressor(Linear):
    """``Lasso(alpha=penalty * y.std())`` solved to convergence."""

    has_criteria = False
    drops_variables = True
    penalties = VALUE_PENALTIES

    def quickest(self, width: Width) -> Learner:
        return self._large if width.terms > MANY_TERMS else self

    def equivalents(self, candidate: np.ndarray) -> list[Any]:
        from sklearn.linear_model import Lasso

        is_wide = self.problem.n_terms[candidate].sum() > MANY_TERMS
        options = {"tol": 1e-4 if is_wide else 1e-6, "max_iter": 100_000}
        return [Lasso(penalty * self.spread, **options) for penalty in VALUE_PENALTIES]
