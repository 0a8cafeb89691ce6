"""What a search minimizes, and what its leaves predict."""

from dataclasses import dataclass

import numpy as np

LOSSES = ("brier", "error")


@dataclass(frozen=True, eq=False)
class Objective:
    """A loss plus ``regularization`` for each leaf.

    The loss "error" is the share of mistakes, by weight. The loss "brier" is the squared error of
    the probabilities over that of a single leaf, and "squared" is the same for a quantity, which
    counts as one class. Only these two read ``min_leaf`` and ``shrinkage``, and ``class_weights``,
    which are integers, move only their leaves' decisions.
    """

    loss: str
    regularization: float
    class_weights: np.ndarray
    min_leaf: int = 1
    shrinkage: float = 0.0

    @property
    def is_squared(self) -> bool:
        return self.loss != "error"

    @property
    def is_weighted(self) -> bool:
        return bool(self.class_weights.min() < self.class_weights.max())

    @property
    def error_name(self) -> str:
        if self.is_squared:
            return "Brier score" if self.loss == "brier" else "mean squared error"
        return "weighted error rate" if self.is_weighted else "error rate"

    @property
    def mistake_costs(self) -> np.ndarray | None:
        weights = self.class_weights
        return weights[:, None] * (1 - np.eye(len(weights))) if self.is_weighted else None
