"""What a search has learned about one size."""

from typing import NamedTuple

import numpy as np


class Level(NamedTuple):
    """The evaluated candidates of one size, best first.

    ``good`` passed ``alpha``. ``padded`` adds a variable to a model that already separates the
    classes. ``fold_errors`` has rows for the good models under the paired test, and otherwise
    for the best. ``failure`` describes candidates that could not be scored.
    """

    candidates: np.ndarray
    error: np.ndarray
    error_rate: np.ndarray
    setting: np.ndarray
    good: np.ndarray
    separated: np.ndarray
    padded: np.ndarray
    fold_errors: np.ndarray
    failure: str

    @property
    def size(self) -> int:
        return self.candidates.shape[1]

    @property
    def kept(self) -> np.ndarray:
        return self.good & ~self.padded
