"""Keeping the committee up with the labels, and measuring it on the spot checks."""

import threading
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.active.checks.accuracy import Checked
from rashowidgets.active.checks.advice import Advice, advise
from rashowidgets.active.checks.calibration import Calibration
from rashowidgets.active.checks.reserve import SPOT_CHECK, Reserve
from rashowidgets.active.querying.pool import Pool, Refit
from rashowidgets.active.store.labels import LABELED, OPEN
from rashowidgets.active.store.records import GIVEN, Label

_FEWEST_RECENT = 10
_FOLDS, _FOLDS_OF_MANY, _MANY_LABELS = 8, 3, 2048
_REFOLDED_UP_TO, _REFOLDINGS = 256, 32  # labels; past those, times until they have doubled
_TYPICAL = (SPOT_CHECK, GIVEN, "random")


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

    def __init__(
        self, pool: Pool, reserve: Reserve, store_lock: threading.RLock, sought: Label | None
    ) -> None:
        self.pool, self._reserve, self._store_lock = pool, reserve, store_lock
        self.lock = threading.RLock()
        self.latest, self.checked, self._changed = pool.refit({}), Checked(), np.nan
        self.state: dict[str, Any] = {}
        self._sought, self._is_stale = sought, False
        self._folds: tuple[Refit, np.ndarray] | None = None

    @property
    def sought(self) -> Label | None:
        """The class that a search is for, under its present name."""
        names = self._reserve.store.task.names
        now = None if self._sought is None else names.get(self._sought)
        return self._sought if now is None else now

    def turn_to(self, pool: Pool) -> None:
        """Learn from other features of the same rows, from the next refit on."""
        with self.lock:
            self.pool, self._is_stale, self._folds = pool, True, None

    def refit(self) -> Refit:
        with self.lock:
            pool, reserve, store = self.pool, self._reserve, self._reserve.store
            with self._store_lock:
                store.sync()
                taught = store.labels(held_out=False)
                n_labels = int((store.status == LABELED).sum())
                wanted = (store.status == OPEN) & ~reserve.mask()
                checked = reserve.sample(pool.unlike(list(store.verdicts)))
            if pool.renew_sample(wanted) or taught != self.latest.taught or self._is_stale:
                earlier, self.latest = self.latest, pool.refit_for(taught, self.sought)
                self._changed, self._is_stale = self.latest.changed_since(earlier), False
            self.checked = pool.measure(self.latest, *checked)
            self.state = self._describe(n_labels)
            return self.latest

    def calibration(self) -> Calibration | None:
        """Of the committee as it is now: by its votes on the reserve, and by cross-validation."""
        with self.lock:
            if not (refit := self.refit()).models:
                return None
            judged, votes = self._folds = self._fold(refit)
            with self._store_lock:
                held = self._reserve.store.labels(held_out=True)
                reasons = self._reserve.store.reasons.copy()
            labels = refit.taught | held
            if new := list(labels)[len(votes) :]:
                votes = np.vstack([votes, self.pool.votes_at(judged, np.array(new))])
        y = pd.Index(refit.classes, dtype=object).get_indexer(list(labels.values()))
        is_random = np.array([reasons.get(row) in _TYPICAL for row in labels])
        known = votes.any(axis=1)
        return Calibration(np.array(list(labels))[known], y[known], votes[known], is_random[known])

    def _fold(self, refit: Refit) -> tuple[Refit, np.ndarray]:
        """A committee of all labels but perhaps the last few, and its cross-validated votes."""
        labels = _labels_to_fold(refit)
        if self._folds and list(self._folds[0].taught.items()) == labels:
            return self._folds
        judged = refit if len(labels) == refit.n_labels else self.pool.refit(dict(labels))
        judged = judged if judged.models else refit
        return judged, self._cross_validate(judged)

    def _cross_validate(self, refit: Refit) -> np.ndarray:
        """Each label's votes from the other folds, or zeros. Copies of a row share its fold."""
        rows, votes = np.array(list(refit.taught)), np.zeros((refit.n_labels, len(refit.classes)))
        order = np.argsort([refit.classes.index(c) for c in refit.taught.values()], kind="stable")
        n_folds = _FOLDS if len(rows) < _MANY_LABELS else _FOLDS_OF_MANY
        folds = np.empty(len(rows), int)
        folds[order] = pd.factorize(self.pool.copies[rows[order]])[0] % n_folds
        for fold in np.unique(folds):
            others = {row: refit.taught[row] for row in rows[folds != fold].tolist()}
            if (part := self.pool.refit(others, on=rows[folds == fold])).models:
                codes = list(map(refit.classes.index, part.classes))
                votes[np.ix_(folds == fold, codes)] = part.votes
        return votes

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


def _labels_to_fold(refit: Refit) -> list[tuple[int, Label]]:
    """Among many labels, one more is not worth a fit for each fold, unless its class is new."""
    labels, n = list(refit.taught.items()), refit.n_labels
    if n <= _REFOLDED_UP_TO:
        return labels
    step = 2 ** (n.bit_length() - 1) // _REFOLDINGS
    earlier = labels[: n - n % step]
    return earlier if len({label for _, label in earlier}) == len(refit.classes) else labels
