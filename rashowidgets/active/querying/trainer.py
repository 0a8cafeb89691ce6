"""Keeping the committee up with the labels, and measuring it on the spot checks."""

import threading
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.active.checks.accuracy import Checked
from rashowidgets.active.checks.advice import Advice, advise
from rashowidgets.active.checks.reserve import Reserve
from rashowidgets.active.querying.pool import Pool, Refit
from rashowidgets.active.store.labels import LABELED, OPEN

_FEWEST_RECENT = 10


class Trainer:
    """``store_lock`` guards the labels, and is never held during a fit. ``lock`` is.

    Attributes
    ----------
    latest : Refit
    checked : Checked
        How ``latest`` does on the spot checks.
    state : dict
        Its row of `ActiveLearner.progress`, without what is unknown.
    """

    def __init__(self, pool: Pool, reserve: Reserve, store_lock: threading.RLock) -> None:
        self.pool, self._reserve, self._store_lock = pool, reserve, store_lock
        self.lock = threading.RLock()
        self.latest, self.checked, self._changed = pool.refit({}), Checked(), np.nan
        self.state: dict[str, Any] = {}

    def refit(self) -> Refit:
        pool, reserve, store = self.pool, self._reserve, self._reserve.store
        with self.lock:
            with self._store_lock:
                store.sync()
                taught = store.labels(held_out=False)
                n_labels = int((store.status == LABELED).sum())
                wanted = (store.status == OPEN) & ~reserve.mask()
                checked = reserve.sample(pool.unlike(list(store.verdicts)))
            if pool.renew_sample(wanted) or taught != self.latest.taught:
                earlier, self.latest = self.latest, pool.refit(taught)
                self._changed = self.latest.changed_since(earlier)
            self.checked = pool.measure(self.latest, *checked)
            self.state = self._describe(n_labels)
            return self.latest

    def advise(self, by_class: pd.DataFrame, n_open: int, n_left: int) -> Advice:
        if self.pool.table is None:
            return Advice(False, "No model can learn from this table: label the rows you need.")
        if not self.latest.models:
            return Advice(False, "Keep going: no advice until there is a committee.")
        return advise(self.checked.accuracy, by_class, n_open, n_left, self._recent_change)

    def _recent_change(self) -> tuple[float, int]:
        """The share of the predictions that the last labels changed, and how many those are."""
        refit = self.latest
        n_recent = max(_FEWEST_RECENT, refit.n_labels // 10)
        earlier = self.pool.refit(dict(list(refit.taught.items())[:-n_recent]))
        return refit.changed_since(earlier), n_recent

    def _describe(self, n_labels: int) -> dict[str, Any]:
        accuracy = self.checked.accuracy
        state = {
            "n_labels": n_labels,
            "size": self.latest.size,
            "disagreement": self.latest.disagreement.mean(),
            "changed": self._changed,
            "accuracy": accuracy.estimate,
            "low": accuracy.low if accuracy.n_checks else np.nan,
            "high": accuracy.high if accuracy.n_checks else np.nan,
            "n_checks": accuracy.n_checks,
        }
        return {name: round(float(v), 4) for name, v in state.items() if not np.isnan(v)}
