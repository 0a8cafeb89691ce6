"""The linear classes of models, for candidates with a category of many small levels."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rashowidgets.swag.learners.base import LinearLearner, Width
from rashowidgets.swag.learners.large import Large

# Ridges on a level's effect. In least squares, each is worth so many rows without an effect.
SHRINKAGES = (4.0, 1.0, 0.05)


class Shrunken(LinearLearner):
    """Fits what ``small`` does, but draws the levels of ``problem.shrunk`` toward their mean."""

    encodes_one_hot = False

    def __init__(self, small: LinearLearner, ridge: float = 0.0) -> None:
        super().__init__(small.problem)
        self.scale, self.family = small.scale, small.family
        self._settings = [Large(small, ridge, shrinkage=each) for each in SHRINKAGES]

    def held_out(self, candidates: np.ndarray) -> np.ndarray:
        return np.concatenate([each.held_out(candidates) for each in self._settings], axis=1)

    def coefficients(self, candidates: np.ndarray, settings: np.ndarray) -> Iterator[np.ndarray]:
        for candidate, setting in zip(candidates, settings, strict=True):
            yield from self._settings[setting].coefficients(candidate[None], np.zeros(1, np.int64))

    def seconds(self, width: Width) -> float:
        return sum(each.seconds(width) for each in self._settings)

    def equivalents(self, candidate: np.ndarray) -> list[Any]:
        return self._settings[0].equivalents(candidate)
