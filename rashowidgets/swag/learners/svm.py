"""Support vector machines with the linear and the radial kernel."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import combinations
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from rashowidgets.models import LinearModel, Model
from rashowidgets.runtime.job import current_job
from rashowidgets.solvers.glm.families import Logistic, for_classes
from rashowidgets.solvers.svm.batch import (
    SvmTask,
    fit_machine,
    held_out_margins,
    is_quicker_by_pairs,
)
from rashowidgets.solvers.svm.machine import Machine
from rashowidgets.swag.learners.base import Learner, Width
from rashowidgets.table import Rows, Schema
from rashowidgets.table.design import Design


class SvmModel(Model):
    """A support vector machine. The search wraps it in a `CalibratedModel`, for probabilities."""

    def __init__(
        self,
        schema: Schema,
        design: Design,
        error: float,
        fill: np.ndarray,
        machine: Machine,
    ) -> None:
        super().__init__(schema, design.columns, error)
        self.design, self.fill, self.machine = design, fill, machine

    @property
    def has_probabilities(self) -> bool:
        return False

    def scores(self, rows: Rows) -> np.ndarray:
        return np.eye(self.machine.n_classes)[self.decide(rows)]

    def decide(self, rows: Rows) -> np.ndarray:
        return for_classes(self.machine.n_classes).decide(self._outputs(rows)).astype(np.int64)

    def decide_swapped(self, rows: Rows, swapped: Mapping[int, Rows]) -> Iterator[np.ndarray]:
        if self.plane is None:
            return super().decide_swapped(rows, swapped)
        return self.plane.decide_swapped(rows, swapped)

    def margins(self, rows: Rows) -> np.ndarray:
        """Rows x classes: 0 and the decision value, or with more classes each one's votes."""
        return _by_class(self._outputs(rows)).T

    def _outputs(self, rows: Rows) -> np.ndarray:
        if self.plane:
            return self.plane.linear_predictor(rows).T
        return self.machine.margins(self.design.expand(rows.values(self.columns), self.fill))

    @property
    def plane(self) -> LinearModel | None:
        """The machine as a linear model, if it is linear and has two classes."""
        return self.planes[0] if self.machine.n_classes == 2 and self.planes else None

    @cached_property
    def planes(self) -> list[LinearModel]:
        """For the linear kernel, the machine of each pair of classes in the data's units."""
        machine, inverse = self.machine, self.machine.inverse_scale
        if machine.slopes is None:
            return []
        slopes = machine.slopes * inverse
        spread = np.divide(1, inverse, out=np.zeros_like(inverse), where=inverse > 0)
        shared = self.schema, self.design, self.error, self.fill
        planes = zip(slopes, machine.intercepts - slopes @ machine.center, strict=True)
        return [LinearModel(*shared, *plane, spread, Logistic()) for plane in planes]

    @property
    def coefficients(self) -> pd.DataFrame | None:
        """For the linear kernel; with three or more classes, those of each pair of classes."""
        if not self.planes:
            return None
        columns = self.planes[0].coefficients.columns
        return pd.DataFrame(self.coefficient_rows(), columns=columns)

    def coefficient_rows(self) -> list[tuple]:
        classes = self.schema.classes
        if len(self.planes) < 2 or classes is None:
            return [row for plane in self.planes for row in plane.coefficient_rows()]
        return [
            (variable, term, f"{second} vs {first}", *values)
            for (first, second), plane in zip(combinations(classes, 2), self.planes, strict=True)
            for variable, term, _, *values in plane.coefficient_rows()
        ]


def _by_class(outputs: np.ndarray) -> np.ndarray:
    return outputs if len(outputs) > 1 else np.vstack([np.zeros_like(outputs), outputs])


class _Svm(Learner):
    scale = "margins"
    kernel: ClassVar[str]
    costs: ClassVar[np.ndarray]

    @property
    def _is_balanced(self) -> bool:
        """Unweighted, a machine gives up on a rare class, and every variable then looks alike.

        Where probabilities are judged, the sigmoids bring back the classes' real shares.
        """
        return self.problem.scoring.judges_probabilities

    @cached_property
    def _task(self) -> SvmTask:
        problem = self.problem
        row_costs, y = problem.pooled.weights, problem.table.y
        if self._is_balanced:
            row_costs = row_costs.copy()
            for weights in row_costs[:, : len(y)]:
                counts = np.bincount(y, weights)
                weights *= counts.sum() / np.count_nonzero(counts) / np.where(counts, counts, 1)[y]
        is_radial = self.kernel == "rbf"
        return SvmTask(problem.columns, problem.pooled, row_costs, problem.n_classes, is_radial)

    def held_out(self, candidates: np.ndarray) -> np.ndarray:
        folds, flag = self.problem.folds, current_job().flag
        return held_out_margins(self._task, candidates, folds, self.costs, flag)

    def fit(self, candidates: np.ndarray, settings: np.ndarray, errors: np.ndarray) -> list[Model]:
        return list(map(self._fit, candidates, self.costs[settings], errors))

    def _fit(self, candidate: np.ndarray, cost: float, error: float) -> Model:
        table, job = self.problem.table, current_job()
        machine = fit_machine(self._task, candidate, cost, job.flag)
        job.check()
        design, fill = Design(table.schema, candidate), self.problem.describe(candidate)[0]
        return SvmModel(table.schema, design, error, fill, machine)

    def seconds(self, width: Width) -> float:
        n_rows, n_classes = len(self.problem.table), self.problem.n_classes
        machines, overhead = n_classes * (n_classes + 6) / 16, 0.0
        if is_quicker_by_pairs(n_classes, n_rows):
            machines = n_classes * (n_classes - 1) / 2
            overhead = len(self.costs) * (1e5 + 0.2 * n_rows * machines)
            n_rows = math.ceil(2 * n_rows / n_classes)
        fold = overhead + machines * n_rows * self._nanoseconds_per_row(n_rows, width.terms)
        return 1e-9 * len(self.problem.splits) * fold

    @abstractmethod
    def _nanoseconds_per_row(self, n_rows: int, n_terms: float) -> float: ...

    def equivalents(self, candidate: np.ndarray) -> list[Any]:
        from sklearn.svm import SVC

        weight = "balanced" if self._is_balanced else None
        return [SVC(C=cost, kernel=self.kernel, class_weight=weight) for cost in self.costs]


class LinearSvm(_Svm):
    """``SVC(kernel="linear", C=1)``."""

    kernel = "linear"
    costs = np.ones(1)

    def _nanoseconds_per_row(self, n_rows: int, n_terms: float) -> float:
        return (10 + min(n_rows, 300) / 10) * (1 + n_terms)


class RbfSvm(_Svm):
    """``SVC(C=cost)``, with the best of five costs for each candidate."""

    kernel = "rbf"
    costs = np.array([0.25, 0.5, 1, 2, 4])

    def _nanoseconds_per_row(self, n_rows: int, n_terms: float) -> float:
        return 150 + n_rows * (0.6 + 0.05 * n_terms)
