"""Spot checks: the accuracy that they show, with an interval that may be watched as they come."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
import pandas as pd

from rashowidgets.active.store.records import Label
from rashowidgets.runtime.notices import percent, plural

CONFIDENCE = 0.95
_GRID = np.linspace(0, 1, 2001)[1:-1]
# The numbers of checks at which the interval is tightest, and how much each of them matters.
_TUNED_FOR = {8: 0.1, 100: 0.75, 1_200: 0.12, 20_000: 0.03}
_THRESHOLD = 2 / (1 - CONFIDENCE)


@dataclass(frozen=True)
class Accuracy:
    """The committee's accuracy on spot checks, with a 95% interval.

    Attributes
    ----------
    estimate : float
        ``n_right / n_checks``; NaN without checks.
    low, high : float
        A confidence sequence: however often you look, and whenever you stop, each bound has at
        most a 2.5% chance of ever having passed a model's true accuracy.
    n_unanswered : int
        Checks that were drawn but skipped, or passed over as copies of a row already asked. They
        need not be like the others, so ``low`` counts them as wrong and ``high`` as right.

    Examples
    --------
    >>> print(Accuracy.of(n_right=45, n_checks=50))
    90% (72% to 98%) on 50 spot checks
    """

    estimate: float = np.nan
    low: float = 0.0
    high: float = 1.0
    n_checks: int = 0
    n_right: int = 0
    n_unanswered: int = 0

    @classmethod
    def of(cls, n_right: int, n_checks: int, n_unanswered: int = 0) -> "Accuracy":
        """Work out the interval from the counts.

        :meta private:
        """
        if not n_checks:
            return cls(n_unanswered=n_unanswered)
        n_drawn = n_checks + n_unanswered
        low, high = _lower_bound(n_right, n_drawn), 1 - _lower_bound(n_checks - n_right, n_drawn)
        return cls(n_right / n_checks, low, high, n_checks, n_right, n_unanswered)

    @property
    def width(self) -> float:
        """``high - low``."""
        return self.high - self.low

    def __str__(self) -> str:
        if not self.n_checks:
            return "unknown: no spot check yet"
        checks = plural(self.n_checks, "spot check")
        return f"{percent(self.estimate, 0)} ({describe_interval(self.low, self.high)}) on {checks}"


@dataclass(frozen=True)
class Checked:
    """The labels of the spot checks, and whether a committee predicts each."""

    labels: Sequence[Label] = ()
    is_right: Sequence[bool] = ()
    n_unanswered: int = 0

    @property
    def accuracy(self) -> Accuracy:
        return Accuracy.of(sum(self.is_right), len(self.labels), self.n_unanswered)

    def by_class(self, classes: list[Label]) -> pd.DataFrame:
        """For each class: recall, low, high, n_right and n_checks."""
        n_checks, pairs = Counter(self.labels), zip(self.labels, self.is_right, strict=True)
        n_right = Counter(label for label, is_right in pairs if is_right)
        recalls = [Accuracy.of(n_right[label], n_checks[label]) for label in classes]
        return pd.DataFrame(
            [(r.estimate, r.low, r.high, r.n_right, r.n_checks) for r in recalls],
            index=pd.Index(classes, dtype=object, name="class"),
            columns=["recall", "low", "high", "n_right", "n_checks"],
        )


def describe_interval(low: float, high: float) -> str:
    return f"{percent(low, 0)} to {percent(high, 0)}"


@lru_cache(maxsize=4096)
def _lower_bound(successes: int, trials: int) -> float:
    """The share below which a mixture of likelihood ratios rules every share out.

    Under the true share that mixture is a martingale, so by Ville's inequality it ever reaches
    the threshold with a chance of at most one over it.
    """
    if_right, if_wrong = _log_ratios()
    logs = np.minimum(successes * if_right + (trials - successes) * if_wrong, 50)
    is_ruled_out = np.array(list(_TUNED_FOR.values())) @ np.exp(logs) >= _THRESHOLD
    n_ruled_out = len(_GRID) if is_ruled_out.all() else int(is_ruled_out.argmin())
    return float(_GRID[n_ruled_out - 1]) if n_ruled_out else 0.0


@cache
def _log_ratios() -> tuple[np.ndarray, np.ndarray]:
    """Each share is tested against those higher ones that the tuned numbers of checks just show."""
    steps = np.sqrt(np.log(_THRESHOLD) / 2 / np.array(list(_TUNED_FOR)))[:, None]
    higher = np.sin(np.minimum(np.arcsin(np.sqrt(_GRID)) + steps, np.pi / 2)) ** 2
    higher = np.minimum(higher, 1 - (1 - _GRID) / 20)  # One mistake must not end the test.
    return np.log(higher / _GRID), np.log((1 - higher) / (1 - _GRID))
