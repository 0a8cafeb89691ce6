"""Rows that can be answered together, because the committee gives them all one class."""

from typing import NamedTuple

import numpy as np

from rashowidgets.active.querying.pool import Pool, Refit
from rashowidgets.active.store.records import Label

_SURE_PER_ROW = 20


class Batch(NamedTuple):
    """Open rows that the committee thinks alike.

    Attributes
    ----------
    label : class or None
        What it predicts for all of them; None if there are no such rows.
    rows : ndarray
        Their positions.
    votes : ndarray
        Each one's share of the vote for ``label``.
    """

    label: Label | None
    rows: np.ndarray
    votes: np.ndarray


def alike(pool: Pool, refit: Refit, allowed: np.ndarray, n: int, label: Label | None) -> Batch:
    """Of the rows that are surest to be of a class, those nearest to the very surest."""
    places = np.flatnonzero(allowed[refit.rows])
    if not (refit.models and len(places) and label in (None, *refit.classes)):
        return Batch(None, np.empty(0, np.int64), np.empty(0))
    votes = refit.chances[places]
    winners = votes.argmax(axis=1)
    if label is None:  # The class with most rows left for each label that it has.
        taught = list(refit.taught.values())
        n_labels = np.array([taught.count(known) for known in refit.classes])
        code = int((np.bincount(winners, minlength=len(n_labels)) / (n_labels + 1)).argmax())
    else:
        code = refit.classes.index(label)
    shares, rows = votes[winners == code, code], refit.rows[places][winners == code]
    sure = np.argsort(-shares, kind="stable")[: max(min(_SURE_PER_ROW * n, len(rows) // 2), n)]
    if len(sure):
        sure = sure[np.argsort(-pool.likeness(rows[sure], rows[sure[:1]]), kind="stable")[:n]]
    return Batch(refit.classes[code] if len(sure) else None, rows[sure], shares[sure])
