"""A set of the user's estimators."""

from collections.abc import Iterable
from typing import Any, cast

import numpy as np
import pandas as pd

from rashowidgets.models.estimators.model import EstimatorModel
from rashowidgets.models.listed import ListedModelSet
from rashowidgets.models.model_set import ModelSet, between


class EstimatorSet(ListedModelSet):
    """Estimators, which may differ in what they offer, and may not be fitted yet.

    Attributes
    ----------
    good_tolerance : float or None
        For all the candidates of a parameter search, how far from the best the good ones lie.
        None for any set that the user has chosen or narrowed.
    """

    good_tolerance: float | None = None

    def take(self, ranks: Iterable[int]) -> "EstimatorSet":
        frame = self._frame.iloc[sorted(ranks)]
        return EstimatorSet(self.origin, frame, self._build, self._built)

    def within(self, tolerance: float) -> ModelSet:
        """Needs no variables, and so fits no candidate."""
        if not tolerance >= 0:
            return super().within(tolerance)
        errors = self._frame["error"]
        return self.take(np.flatnonzero(between(errors, None, errors.min() + tolerance)))

    def to_frame(self) -> pd.DataFrame:
        frame = super().to_frame()
        if "variables" not in frame:  # only a fitted candidate can tell
            frame.insert(0, "variables", pd.Series([m.variables for m in self], dtype=object))
            frame.insert(1, "size", np.array([model.size for model in self], np.int64))
        return frame

    @property
    def has_probabilities(self) -> bool:
        """Whether every model gives class probabilities."""
        if self.schema.classes is None or self.origin.has_probabilities:
            return super().has_probabilities
        return all(model.has_probabilities for model in self)

    def predict(self, X: Any) -> np.ndarray:
        """As for any set, but estimators with class weights vote, so that the weights count."""
        classes = self.schema.classes
        if classes is not None and any(cast(EstimatorModel, m).is_class_weighted for m in self):
            return classes[self.votes(X).to_numpy().argmax(axis=1)]
        return super().predict(X)
