"""How many of the rows that are sought have been found, judged from the run of answers."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import gammaln

from rashowidgets.active.checks.accuracy import CONFIDENCE
from rashowidgets.active.checks.reserve import SPOT_CHECK
from rashowidgets.active.store.labels import OPEN, SKIPPED, LabelStore
from rashowidgets.active.store.records import Label
from rashowidgets.runtime.notices import percent, plural

LIKELY = "likely"
_DEALT = (LIKELY, "random", SPOT_CHECK)
_RUNS = np.r_[0, 2 ** np.arange(9)]  # The runs that are tested, by the finds in them.
_DECAYS = np.linspace(0, 5, 51)


@dataclass(frozen=True)
class Recall:
    """The share of all rows of the class ``find`` that have that label by now.

    Attributes
    ----------
    estimate : float
        From the rate at which finds have been thinning out; NaN until there is a find, and an
        answer on a row that the learner chose.
    low : float
        With 95% confidence, the recall is at least this, if the rows that were asked for were no
        less likely to be finds than the rows that are left.
    n_found, n_left : int
        The finds, and the rows without a label.
    most_missed : int
        With the same confidence, at most this many of those rows are finds.

    Examples
    --------
    >>> print(Recall.of([True] * 40 + [False] * 700, n_found=40, n_left=100))
    40 found: about 100% of all, and at least 95% with 95% confidence
    """

    estimate: float = np.nan
    low: float = 0.0
    n_found: int = 0
    n_left: int = 0
    most_missed: int = 0

    @classmethod
    def of(cls, asked: "np.ndarray | list[bool]", n_found: int, n_left: int) -> "Recall":
        """``asked`` says which of the rows that were dealt were finds, oldest first.

        :meta private:
        """
        hits = np.asarray(asked, dtype=bool)
        most = bisect_left(range(1, n_left + 1), True, key=partial(rules_out, hits, n_left))
        if not n_found:
            return cls(np.nan if n_left else 1.0, float(not n_left), 0, n_left, most)
        expected = min(_expected_missed(hits, n_left), most)
        return cls(
            n_found / (n_found + expected), n_found / (n_found + most), n_found, n_left, most
        )

    def __str__(self) -> str:
        if not self.n_found:
            return f"none found, with {plural(self.n_left, 'row')} left"
        about = "" if math.isnan(self.estimate) else f"about {self.estimate:.0%} of all, and "
        low = describe_low(self.low)
        return f"{self.n_found:,} found: {about}at least {low} with {CONFIDENCE:.0%} confidence"


def describe_low(low: float) -> str:
    """A lower bound in whole percent, which is never rounded up."""
    return percent(math.floor(100 * low + 1e-9) / 100, 0)


def recall_in(store: LabelStore, sought: Label) -> Recall:
    """Rows that a person chose count as finds, but are no evidence of how few are left."""
    labels = store.labels()
    asked = [label == sought for row, label in labels.items() if store.reasons[row] in _DEALT]
    n_left = int(np.isin(store.status, (OPEN, SKIPPED)).sum())
    return Recall.of(asked, list(labels.values()).count(sought), n_left)


def find_curve(store: LabelStore, sought: Label) -> pd.DataFrame:
    labels = store.labels()
    n_found = np.cumsum([label == sought for label in labels.values()], dtype=int)
    columns = {"row": list(labels), "n_labels": range(1, len(labels) + 1), "n_found": n_found}
    return pd.DataFrame(columns, dtype=int)


def rules_out(hits: np.ndarray, n_left: int, missed: int) -> bool:
    """The hypergeometric test of Callaghan and Müller-Hansen (2020), on every run up to now.

    Had that many been missed, even random rows would have held more finds than the latest answers
    do. Their test takes the best of all runs at face value; here the level allows for that choice.
    """
    lengths = np.r_[np.flatnonzero(hits[::-1]), len(hits)]
    finds = _RUNS[len(lengths) > _RUNS]
    # The chance of each count of finds in each run, had the run been drawn at random.
    counts, drawn, relevant = np.arange(finds[-1] + 1)[:, None], lengths[finds], missed + finds
    ways = _log_choose(relevant, counts) + _log_choose(n_left + drawn - relevant, drawn - counts)
    chances = np.exp(ways - _log_choose(n_left + drawn, drawn)).sum(axis=0, where=counts <= finds)
    # More finds give more runs and more looks. This allowance was set by simulation.
    return bool(chances.min() <= (1 - CONFIDENCE) / min(1 + 0.7 * math.sqrt(hits.sum()), 30))


def _log_choose(n: np.ndarray, k: np.ndarray) -> np.ndarray:
    """For many at once, which `scipy.stats.hypergeom` takes one by one."""
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def _expected_missed(hits: np.ndarray, n_left: int) -> float:
    """Carry on the rate of finds, as a power of the number of answers, over the rows left."""
    n = len(hits)
    if not n:
        return np.nan if n_left else 0
    turns, late = np.arange(n // 8 + 1, n + 1) / n, hits[n // 8 :]
    exposure = (turns ** -_DECAYS[:, None]).sum(axis=1)
    n_hits = late.sum() + 0.5
    log_fit = -_DECAYS * np.log(turns[late]).sum() - n_hits * np.log(exposure)
    ahead = 1 + (np.arange(200) + 0.5) / 200 * n_left / n
    missed = n_hits / exposure * n_left * (ahead ** -_DECAYS[:, None]).mean(axis=1)
    belief = np.exp(log_fit - log_fit.max()).cumsum()
    return float(missed[np.searchsorted(belief, belief[-1] / 2)])
