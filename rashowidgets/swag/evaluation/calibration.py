"""Probabilities for models that have only margins."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.models import LinearModel, Model
from rashowidgets.models.losses import as_outputs
from rashowidgets.solvers.svm.sigmoid import apply_sigmoids
from rashowidgets.table import Rows


class CalibratedModel(Model):
    """A ``machine`` whose margins go through sigmoids that were fitted out of fold.

    With ``keeps_decisions`` it predicts as the machine does, and otherwise the class of the largest
    probability. Unless ``is_shown``, the probabilities serve only to measure the search's error.
    """

    def __init__(
        self, machine: Any, sigmoids: np.ndarray, keeps_decisions: bool, is_shown: bool
    ) -> None:
        super().__init__(machine.schema, machine.columns, machine.error)
        self.machine, self.sigmoids = machine, sigmoids
        self.keeps_decisions, self._is_shown = keeps_decisions, is_shown

    @property
    def has_probabilities(self) -> bool:
        return self._is_shown

    @property
    def estimator(self) -> Any:
        """The fitted scikit-learn estimator, if the machine is one."""
        return self.machine.estimator

    def margins(self, rows: Rows) -> np.ndarray:
        return self.machine.margins(rows)

    def chances(self, rows: Rows) -> np.ndarray:
        chances = apply_sigmoids(self.sigmoids, as_outputs(self.margins(rows)))
        return chances.T if len(chances) > 1 else np.column_stack([1 - chances[0], chances[0]])

    def scores(self, rows: Rows) -> np.ndarray:
        return self.chances(rows) if self._is_shown else self.machine.scores(rows)

    def decide(self, rows: Rows) -> np.ndarray:
        return self.machine.decide(rows) if self.keeps_decisions else super().decide(rows)

    def decide_swapped(self, rows: Rows, swapped: Mapping[int, Rows]) -> Iterator[np.ndarray]:
        quicker = self.machine if self.keeps_decisions else self._logistic
        if quicker is None:
            return super().decide_swapped(rows, swapped)
        return quicker.decide_swapped(rows, swapped)

    def brier_rises(
        self, rows: Rows, swapped: Mapping[int, Rows], truth: np.ndarray
    ) -> Iterator[np.ndarray]:
        if self._logistic is None:
            return super().brier_rises(rows, swapped, truth)
        return self._logistic.brier_rises(rows, swapped, truth)

    @cached_property
    def _logistic(self) -> LinearModel | None:
        """The sigmoid of one plane is a logistic model, which an audit measures quickly."""
        if (plane := getattr(self.machine, "plane", None)) is None:
            return None
        ((slope, intercept),) = self.sigmoids
        coefficients = slope * plane.coef, slope * plane.intercept + intercept
        return LinearModel(
            self.schema,
            plane.design,
            self.error,
            plane.fill,
            *coefficients,
            plane.spread,
            plane.family,
        )

    @property
    def coefficients(self) -> pd.DataFrame | None:
        return self.machine.coefficients

    def coefficient_rows(self) -> list[tuple]:
        return self.machine.coefficient_rows()
