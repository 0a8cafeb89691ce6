"""Models against the reference on the same rows, group by group."""

from typing import NamedTuple

import numpy as np

from rashowidgets.models.intervals import t_value


class Change(NamedTuple):
    """A model's figure minus the reference's, and its 95% interval."""

    value: float
    low: float
    high: float


class GroupMeans:
    """Means of a value for each row, by group, with variances that ignore the weights' scale.

    Rows of weight 0 take no part. With ``is_rate`` the values are flags, and each variance is
    that of half a row more, so that a few rows which all agree prove nothing.
    """

    def __init__(self, codes: np.ndarray, weights: np.ndarray, is_rate: bool) -> None:
        shares = np.zeros((len(codes), codes.max() + 1))
        shares[np.arange(len(codes)), codes] = weights
        self._shares = shares / shares.sum(axis=0)
        self._squares = self._shares**2
        self.sizes = 1 / self._squares.sum(axis=0)
        self.floor = is_rate * 0.5 / self.sizes**2

    def of(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The means and their variances; rows are the last axis, which becomes the groups."""
        means = values @ self._shares
        scatter = values**2 @ self._squares - 2 * means * (values @ self._squares)
        scatter = np.maximum(scatter + means**2 / self.sizes, 0)
        return means, scatter * self.sizes / np.maximum(self.sizes - 1, 1e-9)

    def of_changes(self, values: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, ...]:
        """The means of ``values - reference``, and their variances."""
        means, variances = self.of(values - reference)
        return means, variances + 2 * self.floor

    def mean_change(self, values: np.ndarray, reference: np.ndarray) -> Change:
        """Where all rows are one group."""
        (mean,), (variance,) = self.of_changes(values, reference)
        reach = t_value(self.sizes[0]) * float(np.sqrt(variance))
        return Change(float(mean), float(mean) - reach, float(mean) + reach)

    def gap_change(self, values: np.ndarray, reference: np.ndarray, earlier: np.ndarray) -> Change:
        """The change in the highest group's mean minus the lowest's.

        ``earlier`` holds the groups' means on other rows, for the model and for the reference.
        """
        gaps = [np.ptp(self.of(own)[0]) for own in (values, reference)]
        low = -self._upper_bound(reference, values, earlier[0])
        return Change(
            float(gaps[0] - gaps[1]), low, self._upper_bound(values, reference, earlier[1])
        )

    def _upper_bound(self, first: np.ndarray, second: np.ndarray, earlier: np.ndarray) -> float:
        """On the gap of ``first`` minus that of ``second``.

        The second's gap is at least its difference between two groups that were picked on other
        rows. The first's is its difference between some pair, so the highest of all pairs' bounds
        covers it, with no allowance for their number: an intersection-union test.
        """
        (means, own), (others, other) = self.of(first), self.of(second)
        shared = own + other - self.of(first - second)[1]  # twice the covariance
        each = np.eye(len(means))
        picked = each[earlier.argmax()] - each[earlier.argmin()]
        pairs = (each[:, None] - each)[~each.astype(bool)]
        variances = pairs**2 @ (own + self.floor) + picked**2 @ (other + self.floor)
        errors = np.sqrt(np.maximum(variances - (pairs * picked) @ shared, 0))
        return float((pairs @ means + t_value(self.sizes.min()) * errors).max() - picked @ others)
