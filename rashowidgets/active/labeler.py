"""The half of the learner that needs no model: answers, classes, people, and what was said."""

import os
import threading
from collections.abc import Callable, Hashable, Mapping
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.active import intake, reports, search, team
from rashowidgets.active.presence import Presence
from rashowidgets.active.reserve import PICKED, Reserve
from rashowidgets.active.store import opening
from rashowidgets.active.store.book import DISCARDED, OPEN, SKIPPED, LabelBook
from rashowidgets.active.store.labelfile import MEMORY, LabelFile
from rashowidgets.active.store.records import SETTLED, Action, Event, Label
from rashowidgets.active.store.task import require_room, to_label
from rashowidgets.runtime.notices import name_some, plural
from rashowidgets.table.source import AsInFile

HOW_TO_MATCH = "see `unmatched` and `match`"


class Labeler:
    """One person at one label file. `ActiveLearner` adds the committee, and documents both."""

    def __init__(
        self,
        frame: pd.DataFrame,
        in_file: AsInFile,
        path: str | os.PathLike | None,
        request: opening.Request,
        check_share: float,
        seed: int,
    ) -> None:
        self.frame, self.in_file, self.request = frame, in_file, request
        book, self.other_files, self._notices = opening.open_book(frame, path, request)
        self._book, self._lock = book, threading.RLock()
        self.presence = Presence(book, self._lock, is_named=request.who is not None)
        self.path: Path | str = book.file.path or MEMORY
        self.has_default_path = path is None
        self._reserve = Reserve(book, check_share, seed)
        self._state: dict[str, Any] = {}
        self._reasons: dict[int, str] = {}
        self._listeners: list[Callable[[], None]] = []
        self.column_to_start_from = self._find_labels_in_a_column()

    def __repr__(self) -> str:
        done = f"{self.counts['labeled']:,} of {plural(len(self.frame), 'row')} labeled"
        state = f"{'finished, ' * self.finished}{done}; labels in {self.path}"
        return f"<{type(self).__name__}: {state}>"

    # Answering. Each raises NotSavedError, and changes nothing, if the file cannot be written.

    def teach(self, row: int, label: Any) -> None:
        """Label any row, or change your label. A label that is not yet a class becomes one."""
        self._answer("label", row, to_label(label))

    def settle(self, row: int, label: Any) -> None:
        """Give a row the label that overrules all answers on it so far.

        Parameters
        ----------
        row : int
            A position, as in `disagreements`.
        label : class or None
            None discards the row.
        """
        label = None if label is None else to_label(label)
        self._answer("discard" if label is None else "label", row, label, SETTLED)

    def skip(self, row: int) -> None:
        """Put a row off until no other is left. A row that has a label keeps it."""
        self._answer("skip", row)

    def discard(self, row: int) -> None:
        """Never ask this row again, nor learn from it."""
        self._answer("discard", row)

    def clear(self, row: int) -> None:
        """Take all answers off a row, so that it is open again.

        Parameters
        ----------
        row : int
            A position.
        """
        self._answer("clear", row)

    def undo(self) -> int | None:
        """Take back your last action, also after a restart. Returns its row, if it has one."""
        return self.switch("undo")[1]

    def redo(self) -> int | None:
        """Repeat the action that was last taken back. Returns its row, if it has one."""
        return self.switch("redo")[1]

    def switch(self, action: Action) -> tuple[Event | None, int | None]:
        """`undo` or `redo`, for views: the event that was switched, and its row."""
        event = self._change(lambda book: book.switch(action))
        return event, self._book.places.get(event.row) if event and event.row else None

    def merge(self, source: str | os.PathLike | bytes) -> int:
        """Add the actions in another label file, a path or its bytes. Returns how many were new."""
        if isinstance(source, str | os.PathLike):
            other = LabelFile(Path(source).expanduser().resolve())
        else:
            other = LabelFile(None, bytes(source))
        return self._change(lambda book: opening.merge(book, other))

    def subscribe(self, listener: Callable[[], None]) -> Callable[[], None]:
        """Call ``listener`` after each change made through this learner; returns how to stop."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    # The task

    @property
    def question(self) -> str | None:
        return self._book.task.question

    @property
    def classes(self) -> list[Label]:
        """Those given, then those added, in that order."""
        if self._book.is_behind:
            return self._read(lambda book: list(book.classes))
        return list(self._book.classes)

    def name_now(self, label: Label) -> Label | None:
        """What a class is called after all renaming and merging; None if it is no class."""
        return self._book.task.names.get(label)

    def add_class(self, label: Any) -> None:
        """Add a class before any row has it."""

        def add(book: LabelBook) -> None:
            if (new := self._as_class(to_label(label))) not in book.classes:
                book.edit("class", new)

        self._change(add)

    def rename_class(self, old: Any, new: Any) -> None:
        """Rename a class, on all its rows and for everyone. `undo` takes it back.

        Parameters
        ----------
        old : class
        new : class
            If this is a class already, the two are merged.
        """

        def rename(book: LabelBook) -> None:
            was, name = self._require_class(old), self._as_class(to_label(new), grows=False)
            if name != was:
                book.edit("rename", name, was=was)

        self._change(rename)

    def remove_class(self, label: Any) -> None:
        """Remove a class, for everyone. Its rows are open again. `undo` takes it back.

        Parameters
        ----------
        label : class
        """
        self._change(lambda book: book.edit("remove", self._require_class(label)))

    # The labels

    @property
    def notices(self) -> tuple[str, ...]:
        told = list(self._notices)
        if n_lost := self.n_unmatched:
            verb = "matches" if n_lost == 1 else "match"
            told.append(
                f"{plural(n_lost, 'label')} in the label file {verb} no row of this table. If the"
                f" rows are here with other values, {HOW_TO_MATCH}."
            )
        if (name := self.column_to_start_from) is not None:
            told.append(
                f"The column {name!r} seems to hold labels. To start from them: y={name!r}."
            )
        return tuple(told)

    @property
    def labels(self) -> pd.Series:
        """The labels on the index of ``X``, missing where there is none."""
        return reports.labels(self._read(LabelBook.labels), self.frame.index)

    @property
    def counts(self) -> dict[str, int]:
        """How many rows are open, labeled, skipped and discarded."""
        counts = self._read(lambda book: np.bincount(book.status, minlength=DISCARDED + 1))
        return dict(zip(reports.STATUSES, counts.tolist(), strict=True))

    @property
    def status(self) -> pd.DataFrame:
        """For each row: its status, as in `counts`, and whether it is reserved for spot checks."""
        codes, mask = self._read(lambda book: (book.status.copy(), self._reserve.mask()))
        status = pd.Categorical.from_codes(codes, reports.STATUSES)
        return pd.DataFrame({"status": status, "reserved": mask}, index=self.frame.index)

    @property
    def finished(self) -> bool:
        return not self._read(lambda book: np.isin(book.status, (OPEN, SKIPPED)).any())

    @property
    def history(self) -> pd.DataFrame:
        """Every answer: row, action, label, who, time, reason, held_out, undone, current.

        ``row`` is missing for rows that the file has and this table does not.
        """
        return self._read(reports.history)

    def reason(self, row: int) -> str:
        """The ``reason`` of `explain` alone, at once."""
        verdict = self._book.verdicts.get(row := self._position(row))
        return self._reasons.get(row) or (verdict and verdict.reason) or PICKED

    def answers_on(self, row: int) -> list[tuple[str | None, Label | None]]:
        """For views: who stands by which label on a row. No name is you; no label is a discard."""
        row = self._position(row)
        return self._read(
            lambda book: [
                (None if book.is_mine(event) else book.person(event), event.label)
                for event in book.ledger.opinions(row)
            ]
        )

    def to_bytes(self) -> bytes:
        """A copy of the label file, for `merge` or to save anywhere."""
        return self._read(lambda book: book.file.to_bytes())

    # Finding rows

    @cached_property
    def id_column(self) -> Hashable | None:
        """The column that names the rows: ``id``, or one of whole numbers or codes that does."""
        book = self._book
        if book.keys.layout.by_id:
            return self.frame.columns[book.table.columns.index(book.keys.layout.key[0])]
        left_out = getattr(getattr(self, "table", None), "left_out", self.frame.columns)
        for name in book.table.identifiers(book.keys.layout.key):
            column = self.frame.iloc[:, book.table.columns.index(name)]
            if column.name in left_out and " " not in str(column.iloc[0]):
                return column.name
        return None

    def find(self, text: str) -> np.ndarray:
        """Search the table.

        Parameters
        ----------
        text : str
            An ID or an index label; failing that, part of any cell, in any letter case.

        Returns
        -------
        ndarray
            The positions of the rows.
        """
        return search.find(self.in_file.original.cells, self.id_column, str(text))

    @property
    def n_unmatched(self) -> int:
        with self._lock:
            return len(self._book.unmatched())

    @property
    def unmatched(self) -> pd.DataFrame:
        """The labels that match no row, by key: label, who, values, likely_row, differs_in.

        ``values`` are the row's when it was labeled. ``likely_row`` is only a suggestion.
        """
        return self._read(lambda book: search.unmatched(book, self.id_column))

    def match(self, rows: Mapping[str, int] | None = None, *, by: Hashable | None = None) -> int:
        """Put `unmatched` labels on rows, on your word alone. `undo` takes it back.

        Parameters
        ----------
        rows : dict or Series, optional
            A position for keys of `unmatched`, such as ``unmatched["likely_row"].dropna()``.
        by : column name, optional
            Instead, each label goes to the one row that has its row's value in this column.

        Returns
        -------
        int
            How many labels found a row.
        """
        if (rows is None) == (by is None):
            raise TypeError("Give either rows, such as {key: position}, or by='a column'.")
        if by is not None:
            intake.require_column("by", by, self.frame)

        def write(book: LabelBook) -> int:
            lost = {uid: book.rows[uid] for uid in book.unmatched()}
            if rows is None:
                places = book.matcher.by_column(lost, str(by))
            elif unknown := [key for key, _ in rows.items() if key not in lost]:
                raise ValueError(f"{name_some(unknown, 3)} is not a key of `unmatched`.")
            else:
                places = {key: self._position(row) for key, row in rows.items()}
            if places:
                book.match(places)
            return len(places)

        return self._change(write)

    # Other people

    @property
    def who(self) -> str:
        """The name recorded with your answers. Assign to change it."""
        return self._book.who

    @who.setter
    def who(self, name: str) -> None:
        if not (words := intake.read_words("who", name)):
            raise ValueError("A name cannot be blank.")
        self.presence.name(words)

    @property
    def people(self) -> pd.DataFrame:
        """A row per person, you first: n_labeled, the time of the last label, and is_here."""
        with self.presence.visit():
            others = self.presence.seats.others
        return self._read(lambda book: team.people(book, others))

    @property
    def agreement(self) -> team.Agreement:
        """Krippendorff's alpha on the rows that several people labeled."""
        return self._read(team.agreement)

    @property
    def disagreements(self) -> pd.DataFrame:
        """The answers on rows where people differ. The latest is ``current``; see `settle`."""
        return self._read(reports.disagreements)

    def _find_labels_in_a_column(self) -> Hashable | None:
        book = self._book
        if self.request.given or book.rows:
            return None
        names = intake.columns_of_labels(self.frame, book.classes)
        names = [name for name in names if "prediction" not in str(name)]
        return next((n for n in names[::-1] if intake.labels_in(self.frame[n], book.classes)), None)

    def _answer(
        self, action: Action, row: int, label: Label | None = None, reason: str | None = None
    ) -> None:
        row = self._position(row)

        def write(book: LabelBook) -> None:
            asked = self._reasons.get(row, PICKED)
            is_second = asked == team.SECOND_OPINION and team.wants_second(book, row)
            if book.status[row] not in (OPEN, SKIPPED) and not is_second:
                asked = PICKED
            now = None
            if label is not None:  # A class that was renamed still answers to its old name.
                now = self._as_class(next(iter(book.task.current([label])), label))
            book.answer(
                action, row, now, reason=reason or asked, held_out=self._reserve.holds(row),
                details={"state": self._state},
            )  # fmt: skip

        self._change(write)

    def _change(self, change: Callable[[LabelBook], Any]) -> Any:
        with self._lock:
            self._book.prepare()
            result = change(self._book)
        for listener in self._listeners.copy():
            listener()
        return result

    def _read(self, reader: Callable[[LabelBook], Any]) -> Any:
        with self._lock:
            self._book.sync()
            return reader(self._book)

    def _as_class(self, label: Label, grows: bool = True) -> Label:
        classes = self._book.classes
        if label in classes:
            return classes[classes.index(label)]
        if twin := [known for known in classes if str(known) == str(label)]:
            raise ValueError(f"The class is {twin[0]!r}, not {label!r}: mind the type.")
        require_room(len(classes) + grows)
        return label

    def _require_class(self, label: Any) -> Label:
        if (label := to_label(label)) not in self._book.classes:
            raise ValueError(
                f"{label!r} is not one of the classes {name_some(self._book.classes)}."
            )
        return self._as_class(label)

    def _position(self, row: Any) -> int:
        if isinstance(row, bool) or not isinstance(row, Integral):
            raise TypeError(f"row must be one position, such as query()[0], not {row!r}.")
        if not 0 <= int(row) < len(self.frame):
            raise IndexError(
                f"There is no row {row}: positions run from 0 to {len(self.frame) - 1}."
            )
        return int(row)
