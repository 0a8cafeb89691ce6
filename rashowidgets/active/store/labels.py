"""The labels of one table: a label file, seen by row position."""

import uuid
from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from rashowidgets.active.store.history import EventHistory
from rashowidgets.active.store.keys import RowKeys
from rashowidgets.active.store.labelfile import (
    LabelFile,
    LabelFileError,
    NotSavedError,
    Records,
    row_uid,
)
from rashowidgets.active.store.matching import Matcher, links_in
from rashowidgets.active.store.records import (
    EDITED,
    GIVEN,
    SETTLED,
    Action,
    Event,
    Label,
    StoredRow,
)
from rashowidgets.active.store.task import LabelingTask, questions_differ, read_task, replay
from rashowidgets.runtime.notices import notify

OPEN, LABELED, SKIPPED, DISCARDED = range(4)
_STATUS = {"label": LABELED, "skip": SKIPPED, "discard": DISCARDED}
_ANSWERS = ("label", "skip", "discard", "clear")


class Answer(NamedTuple):
    """To label, skip, discard or clear a row."""

    action: Action
    row: int
    label: Label | None
    reason: str
    held_out: bool = False


class LabelStore:
    """Writes actions to the file, and only then believes them. One thread at a time.

    Attributes
    ----------
    rows, log : dict
        The stored rows and the events as they were written, by uid.
    places : dict
        The position of each stored row that the table holds.
    status : ndarray
        ``OPEN``, ``LABELED``, ``SKIPPED`` or ``DISCARDED`` for each row of the table.
    verdicts : dict
        For each row that is not open, the event that decides it, oldest first.
    reasons : dict
        For each of those rows, why it was first asked.
    held_out : dict
        For each row that was ever labeled, whether it is kept from training. This never changes.
    people : dict
        The latest name under which each session has answered.
    concurrent, open_pages : set
        The sessions that have written since this one began, and those with a page open elsewhere.
        Whatever their name, they are other people.
    """

    def __init__(
        self, file: LabelFile, matcher: Matcher, keys: RowKeys, listed: Sequence[Label], who: str
    ) -> None:
        self.file, self.matcher, self.keys, self._listed = file, matcher, keys, listed
        self.table, self.header = matcher.table, matcher.header
        self.who, self.session = who, new_session()
        self.rows: dict[str, StoredRow] = {}
        self.log: dict[str, Event] = {}
        self.people: dict[str, str] = {}
        self.concurrent: set[str] = set()
        self.open_pages: set[str] = set()
        self.task = LabelingTask()
        self._written_here: dict[str, int] = {}
        self._note(file.read_new())
        self._rebuild()
        #: True from before a change to after it, so that one which was interrupted is made up for.
        self.is_behind = False

    @property
    def classes(self) -> list[Label]:
        return self.task.classes

    def labels(self, held_out: bool | None = None) -> dict[int, Label]:
        """The labels by position, oldest first: all, or only those that are (not) held out."""
        return {
            row: event.label
            for row, event in self.verdicts.items()
            if event.label is not None and held_out in (None, self.held_out[row])
        }

    def unmatched(self) -> dict[str, Event]:
        """The labels whose rows the table does not seem to hold, by the uid of the stored row."""
        lost = (uid for uid in self.rows if uid not in self.places)
        verdicts = {uid: self.history.verdict(uid) for uid in lost}
        return {uid: e for uid, e in verdicts.items() if e and e.label is not None}

    def is_mine(self, event: Event) -> bool:
        if event.session == self.session:
            return True
        is_other = event.session in self.concurrent or event.session in self.open_pages
        return not is_other and self.person(event) == self.who

    def person(self, event: Event) -> str:
        return self.people.get(event.session, event.who)

    def sync(self) -> None:
        """Take in what others have written. If the file is gone, what is known can be exported."""
        try:
            self._catch_up()
        except (LabelFileError, NotSavedError) as error:
            notify(f"{error} Until then, you see the labels that were read before.")

    def prepare(self) -> None:
        """Like `sync`, before an action that must not go to a missing or foreign file."""
        try:
            self._catch_up()
        except LabelFileError as error:
            raise NotSavedError(f"Not saved: {error}") from error

    def answer(self, answers: Sequence[Answer], details: dict[str, Any] | None = None) -> None:
        """Write all or none. Several are undone as one. Repeating oneself writes nothing."""
        details = (details or {}) | ({"batch": new_session()} if len(answers) > 1 else {})
        pairs = ((answer, self._replaced_by(answer)) for answer in answers)
        new = [(answer, old) for answer, old in pairs if not self._has_said(answer, old)]
        if not new:
            return
        stored, events = self.stored_rows([answer.row for answer, _ in new]), []
        for uid, ((action, row, label, reason, held_out), old) in zip(stored, new, strict=True):
            # The file may now hold this row twice, as it was and as it is.
            if earlier := {str(e.row) for e in self.history.by_row.get(row, ())} - {uid}:
                links = {"rows": dict.fromkeys(sorted(earlier), uid)}
                events.append(self.event("match", details=links))
            event = self.event(
                action,
                row=uid,
                label=label,
                reason=reason,
                held_out=self.held_out.get(row, held_out),
                targets=tuple(event.uid for event in old),
                details=details,
            )
            events.append(event)
        self.write(events, list(stored.values()))

    def edit(self, action: Action, label: Label, **details: Any) -> None:
        """Add, rename or remove a class."""
        self.write([self.event(action, label=label, reason=EDITED, details=details)])

    def match(self, places: dict[str, int]) -> None:
        """Declare that stored rows are those at these positions."""
        stored = self.stored_rows(positions := list(set(places.values())))
        now = dict(zip(positions, stored, strict=True))
        pairs = {uid: now[at] for uid, at in places.items()}
        event = self.event("match", reason=EDITED, details={"rows": pairs})
        self.write([event], list(stored.values()))

    def switch(self, action: Action) -> Event | None:
        """Undo or redo one's own last action, and return it."""
        find = self.history.to_undo if action == "undo" else self.history.to_redo
        if target := find(self.is_mine):
            targets = tuple(event.uid for event in self.history.batch_of(target))
            self.write([self.event(action, targets=targets)])
        return target

    def stored_rows(self, positions: Sequence[int]) -> dict[str, StoredRow]:
        """Rows of the table as they are to be written, by uid."""
        stored = {row_uid(row): row for row in self.keys.stored(positions)}
        self._written_here.update(zip(stored, positions, strict=True))
        return stored

    def event(self, action: Action, **fields: Any) -> Event:
        return Event(action, self.who, self.session, **fields)

    def write(self, events: list[Event], rows: Sequence[StoredRow] = ()) -> None:
        self.is_behind = True
        self.file.append(rows, events)
        try:
            self._catch_up(is_intact=True)
        except (LabelFileError, NotSavedError) as error:
            notify(str(error))

    def _replaced_by(self, answer: Answer) -> list[Event]:
        if answer.action == "clear" or answer.reason == SETTLED:
            return self.history.standing(answer.row)
        opinions = [] if answer.action == "skip" else self.history.opinions(answer.row)
        return list(filter(self.is_mine, opinions))

    def _has_said(self, answer: Answer, own: list[Event]) -> bool:
        action, label, last = answer.action, answer.label, self.verdicts.get(answer.row)
        if action == "clear":
            return last is None
        if last is None or not self.is_mine(last) or (last.action, last.label) != (action, label):
            return False
        if answer.reason == SETTLED != last.reason:  # Standing by a label is news.
            return False
        # Skipping again later sends the row to the back of the queue.
        return last is self.history.events[-1] if action == "skip" else own == [last]

    # Reading

    def _catch_up(self, is_intact: bool = False) -> None:
        is_torn = self.is_behind and not is_intact
        if is_torn:
            self.file.rewind()
        self.is_behind = True
        try:
            records = self.file.read_new()
        except LabelFileError:
            self.is_behind = is_torn
            raise
        if records.is_whole:
            records = self._write_back(records)
        rows = {uid: row for uid, row in records.rows.items() if uid not in self.rows}
        events = [event for event in records.events if event.uid not in self.log]
        self.concurrent.update(event.session for event in events)
        self._note(records)
        if is_torn or any(map(self._moves_rows, events)) or (rows and not events):
            self._rebuild()
        elif events:
            self._take(rows, events)
        self.is_behind = False

    def _write_back(self, held: Records) -> Records:
        """Give a file that was made anew, or replaced by an older copy, what it has lost."""
        there = {event.uid for event in held.events}
        lost = [event for uid, event in self.log.items() if uid not in there]
        if (header := self.file.header()) != self.header:
            task = read_task(header or self.header, held.events)
            is_other = questions_differ(task.question, self.task.question) or (
                task.classes and self.classes and task.names.keys().isdisjoint(self.task.names)
            )
            if is_other or (held.rows and not self.matcher.locate(held.rows).places):
                raise LabelFileError(
                    f"{self.file.name} now holds another table or task. Put the right file back."
                )
            missing = [c for c in self.classes if c not in task.names and c in self.header.classes]
            lost += [self.event("class", label=label) for label in missing]
        if not lost:
            return held
        self.file.append(list(self.rows.values()), lost)
        more = self.file.read_new()
        return Records(held.rows | more.rows, held.events + more.events)

    def _note(self, records: Records) -> None:
        self.rows.update(records.rows)
        for event in records.events:
            self.log[event.uid] = event
            if event.action in _ANSWERS and event.reason != GIVEN:
                self.people[event.session] = event.who

    def _moves_rows(self, event: Event) -> bool:
        if event.action in ("undo", "redo"):
            return any(uid in self.log and self.log[uid].action == "match" for uid in event.targets)
        if event.action != "match":
            return False
        return event.reason == EDITED or event.session != self.session

    def _rebuild(self) -> None:
        self.history = EventHistory()
        self.history.add(self.log.values(), {})
        standing = (event for event in self.history.events if not self.history.is_undone(event))
        found = self.matcher.locate(self.rows, links_in(standing))
        self.places = found.places | self._written_here
        self.task = replay(self.header, self.history.events, self.history, self._listed)
        self._recount()

    def _recount(self) -> None:
        self.history = EventHistory()
        self.status = np.full(len(self.table.frame), OPEN, dtype=np.int8)
        self.verdicts: dict[int, Event] = {}
        self.reasons: dict[int, str | None] = {}
        self.held_out: dict[int, bool] = {}
        self._add([self._relabeled(event) for event in self.log.values()])

    def _relabeled(self, event: Event) -> Event:
        if event.uid not in self.task.relabeled:
            return event
        label = self.task.relabeled[event.uid]
        return replace(event, label=label, action="clear" if label is None else "label")

    def _take(self, rows: dict[str, StoredRow], events: list[Event]) -> None:
        self.places |= {uid: self._written_here[uid] for uid in rows if uid in self._written_here}
        if unplaced := {uid: row for uid, row in rows.items() if uid not in self.places}:
            self.places |= self.matcher.locate(unplaced, taken=self.places.values()).places
        if any(e.row in self._written_here and e.row not in self.places for e in events):
            return self._rebuild()
        self._add(events)
        if any(e.action not in _ANSWERS or e.label not in (None, *self.classes) for e in events):
            written = sorted(self.log.values(), key=attrgetter("order"))
            before, self.task = self.task, replay(self.header, written, self.history, self._listed)
            if self.task.relabeled != before.relabeled:
                self._recount()

    def _add(self, events: list[Event]) -> None:
        decided = {}
        for row in self.history.add(events, self.places):
            if not isinstance(row, int):
                continue
            on_row, verdict = self.history.by_row[row], self.history.verdict(row)
            self.status[row] = _STATUS[verdict.action] if verdict else OPEN
            self.verdicts.pop(row, None)
            self.reasons.pop(row, None)
            if verdict:
                decided[row], self.reasons[row] = verdict, on_row[0].reason
            if labels := [event for event in on_row if self.log[event.uid].action == "label"]:
                self.held_out[row] = labels[0].held_out
        # A new answer is the latest, so that only an undo or a merge has to sort them all.
        latest = next(reversed(self.verdicts.values()), None)
        if latest and any(verdict.order < latest.order for verdict in decided.values()):
            self.verdicts = _oldest_first(self.verdicts | decided)
        else:
            self.verdicts.update(_oldest_first(decided))


def new_session() -> str:
    return uuid.uuid4().hex[:16]


def _oldest_first(verdicts: dict[int, Event]) -> dict[int, Event]:
    return dict(sorted(verdicts.items(), key=lambda item: item[1].order))
