"""Several people on one label file: second opinions, their progress, and how well they agree."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from rashowidgets.active.people.seats import Seat
from rashowidgets.active.store.labels import LabelStore
from rashowidgets.active.store.records import GIVEN, SETTLED, Event
from rashowidgets.runtime.notices import plural

SECOND_OPINION = "second opinion"


@dataclass(frozen=True)
class Agreement:
    """How well people agree on the rows that several of them labeled, before any settling.

    Attributes
    ----------
    alpha : float
        Krippendorff's alpha for nominal classes: 1 is perfect agreement and 0 is chance. NaN
        until the shared rows hold two classes.
    n_rows : int
        The rows that at least two people labeled.
    n_agreed : int
        Those on which all gave the same label.
    """

    alpha: float = np.nan
    n_rows: int = 0
    n_agreed: int = 0

    def __str__(self) -> str:
        if not self.n_rows:
            return "No row has been labeled by two people yet."
        alpha = "" if np.isnan(self.alpha) else f" Krippendorff's alpha is {self.alpha:.2f}."
        return f"People agree on {self.n_agreed:,} of {plural(self.n_rows, 'shared row')}.{alpha}"


def agreement(store: LabelStore) -> Agreement:
    shared = {}
    for row, events in store.history.by_row.items():
        if len(events) > 1:
            own = filter(_is_own_judgment, store.history.in_force(row))
            if len(said := {store.person(event): event.label for event in own}) > 1:
                shared[row] = said
    n_agreed = sum(len(set(said.values())) == 1 for said in shared.values())
    answers = [
        (who, number, label)
        for number, said in enumerate(shared.values())
        for who, label in said.items()
    ]
    if len({label for *_, label in answers}) < 2:
        return Agreement(np.nan, len(shared), n_agreed)
    from nltk.metrics.agreement import AnnotationTask  # A second to import, so only for teams.

    return Agreement(float(AnnotationTask(answers).alpha()), len(shared), n_agreed)


def people(store: LabelStore, others: list[Seat]) -> pd.DataFrame:
    here = [store.who, *(seat.who for seat in others)]
    labeled: dict[str, set] = {who: set() for who in here}
    history, last = store.history, {}
    for event in history.events:
        if event.action == "label" and event.reason != GIVEN and not history.is_undone(event):
            labeled.setdefault(who := store.person(event), set()).add(history.row_of[event.uid])
            last[who] = event.time
    return pd.DataFrame(
        {
            "n_labeled": [len(rows) for rows in labeled.values()],
            "last": pd.to_datetime([last.get(who) for who in labeled], utc=True, format="ISO8601"),
            "is_here": [who in here for who in labeled],
        },
        index=pd.Index(list(labeled), name="who"),
    )


def second_opinions(
    store: LabelStore,
    overlap: float,
    n: int,
    tiebreaks: np.ndarray,
    is_free: np.ndarray,
    pending: bool,
) -> dict[int, int]:
    """Rows that one other person has labeled, by their place among one's next ``n`` questions.

    They are drawn by ``tiebreaks`` alone, so that agreement is not measured on chosen rows.
    ``pending`` if one more answer is to come first.
    """
    if not overlap or set(store.people.values()) <= {store.who}:
        return {}
    period = max(round(1 / overlap), 1)
    events = reversed(store.history.events)
    own = (e for e in events if e.row and e.reason != GIVEN and store.is_mine(e))
    recent = [event.reason for event in islice(own, period - 1)]
    since = recent.index(SECOND_OPINION) if SECOND_OPINION in recent else len(recent)
    turns = [at for at in range(n) if (since + pending + at + 1) % period == 0]
    if not turns:
        return {}
    rows = np.array([row for row in store.verdicts if is_free[row]], dtype=np.int64)
    by_tiebreak = rows[np.argsort(tiebreaks[rows])].tolist()
    return dict(zip(turns, (row for row in by_tiebreak if wants_second(store, row)), strict=False))


def wants_second(store: LabelStore, row: int) -> bool:
    """Whether exactly one person has labeled a row, and it is someone else."""
    verdict = store.verdicts.get(row)
    return (
        verdict is not None
        and _is_own_judgment(verdict)
        and store.person(verdict) != store.who
        and len(store.history.opinions(row)) == 1
        and not any(store.is_mine(e) and e.reason != GIVEN for e in store.history.in_force(row))
    )


def _is_own_judgment(event: Event) -> bool:
    return event.action == "label" and event.reason not in (GIVEN, SETTLED)
