"""One learner among the others who are at its label file now."""

from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from rashowidgets.active.people.seats import Seats
from rashowidgets.active.store.labels import LabelStore, new_session


class Presence:
    """The learner's name and seat. ``lock`` is the learner's.

    Attributes
    ----------
    is_named : bool
        Whether the user gave the name. Otherwise it is the login name, perhaps with a number.
    """

    def __init__(
        self, store: LabelStore, lock: AbstractContextManager[Any], is_named: bool
    ) -> None:
        self._store, self._lock, self.is_named = store, lock, is_named
        self.seats = Seats(store.file.path, store.session)

    @contextmanager
    def visit(self) -> Iterator[None]:
        """Learn who holds which rows. Nobody else is dealt any until the block ends."""
        with self._lock, self.seats.visit(self._store.who):
            yield

    def hold(self, rows: list[int]) -> None:
        self.seats.hold(self._row_numbers[rows].tolist())

    def held_by_others(self) -> list[int]:
        if not (held := [number for seat in self.seats.others for number in seat.rows]):
            return []
        return np.flatnonzero(np.isin(self._row_numbers, np.array(held, dtype=np.uint64))).tolist()

    def name(self, who: str) -> None:
        with self._lock:
            store = self._store
            if self.is_named and who != store.who:  # Someone else has taken the keyboard.
                store.session = new_session()
            elif store.session in store.people:
                store.people[store.session] = who
            store.who, self.is_named = who, True

    def attend(self) -> Hashable:
        """Tell the others that a page is open. The result changes when there is news.

        A page without a name gets one of its own, if another page has the login name.
        """
        with self._lock:
            store, seats, is_new = self._store, self.seats, not self.seats.own.is_page
            with self.visit():
                pages = list(filter(seats.is_page_elsewhere, seats.others))
                store.open_pages = {seat.session for seat in pages}
                if is_new and not self.is_named:
                    names = (f"{store.who} {n}" if n > 1 else store.who for n in count(1))
                    store.who = next(n for n in names if all(n != seat.who for seat in pages))
                seats.own = seats.own._replace(who=store.who, is_page=True)
            store.sync()
            return len(store.log), frozenset(seat.who for seat in seats.others)

    def take_over(self, sessions: list[str], who: str | None, is_named: bool) -> None:
        """Go on as the person who had this browser tab before it was reloaded."""
        with self._lock:
            self.seats.former.update(sessions)
            if who and not self.is_named:
                self._store.who, self.is_named = who, is_named
            self.attend()

    def leave(self) -> None:
        """Give up the seat, and the rows that were dealt to it."""
        with self._lock:
            self.seats.leave()

    @cached_property
    def _row_numbers(self) -> np.ndarray:
        """What the rows are called among seats, however each person's table is sorted."""
        return self._store.keys.fingerprints + self._store.keys.occurrences.astype(np.uint64)
