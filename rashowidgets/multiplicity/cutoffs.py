"""Turning probabilities into decisions: at a cutoff, or for a share of the rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rashowidgets.multiplicity.lazy import lazy


@dataclass(frozen=True)
class DecisionRule:
    """Positive from the probability ``cutoff`` on, or for each model's ``top`` share of rows."""

    cutoff: float | None = None
    top: float | None = None


class Threshold(NamedTuple):
    """Positive above ``cutoff``, and at it for rows whose lot is at most ``last_lot``."""

    cutoff: float
    last_lot: int | None = None


class Probabilities:
    """One model's probability of the ``positive`` class for each row, from `Model.scores`."""

    def __init__(self, scores: np.ndarray, positive: int) -> None:
        self.values, self.positive = np.ascontiguousarray(scores[:, positive]), positive
        self._otherwise: np.ndarray | None = None
        if scores.shape[1] > 2:
            is_positive = np.arange(scores.shape[1]) == positive
            self._otherwise = np.where(is_positive, -1, scores).argmax(axis=1).astype(np.int8)

    @lazy
    def order(self) -> np.ndarray:
        """The rows, likeliest first."""
        return np.argsort(self.values)[::-1].astype(np.int32)

    def decide(self, threshold: Threshold, lots: np.ndarray | None = None) -> np.ndarray:
        """Class codes. A row that is not positive gets the likeliest of the other classes."""
        flagged = self.values >= threshold.cutoff
        if threshold.last_lot is not None and lots is not None:
            flagged &= (self.values > threshold.cutoff) | (lots <= threshold.last_lot)
        if self._otherwise is not None:
            return np.where(flagged, np.int8(self.positive), self._otherwise)
        return (flagged if self.positive else ~flagged).view(np.int8)

    def threshold_for(
        self, share: float, weights: np.ndarray | None, lots: np.ndarray | None = None
    ) -> Threshold:
        """What flags as nearly ``share`` of the rows as can be, and at least one.

        Rows of equal probability go by their ``lots`` or, without any, all the same way.
        """
        values, order = self.values, self.order
        if weights is None:
            wanted = share * len(values)
            last = int(wanted)
        else:
            reached = weights.take(order).cumsum()
            wanted = share * reached[-1]
            last = int(reached.searchsorted(wanted, "right"))
        level = values[order[min(last, len(order) - 1)]]
        tied, n_above = np.flatnonzero(values == level), np.count_nonzero(values > level)
        above = n_above if weights is None or not n_above else reached[n_above - 1]
        sizes = np.ones(len(tied)) if weights is None else weights[tied]
        if lots is None:
            n_taken = len(tied) if not above or above + sizes.sum() / 2 <= wanted else 0
        else:
            queue = np.argsort(lots[tied])
            middles = above + sizes[queue].cumsum() - sizes[queue] / 2
            n_taken = max(int(middles.searchsorted(wanted, "right")), int(not above))
            if 0 < n_taken < len(tied):
                return Threshold(float(level), int(lots[tied[queue[n_taken - 1]]]))
        return Threshold(self._between(int(n_above) + n_taken))

    def _between(self, count: int) -> float:
        """Midway after the first ``count`` rows, where no rounding can move a row across."""
        if count == len(self.values):
            return 0.0
        high, low = self.values[self.order[count - 1 : count + 1]]
        return float(max((high + low) / 2, np.nextafter(low, 2)))
