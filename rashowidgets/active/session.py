"""One person at one label file: the task, the labels and the people, as they are now."""

import os
import threading
from collections.abc import Callable, Hashable
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.active import intake, reports, search
from rashowidgets.active.checks.reserve import PICKED, Reserve
from rashowidgets.active.people import team
from rashowidgets.active.people.presence import Presence
from rashowidgets.active.store import opening
from rashowidgets.active.store.keys import KeyedTable
from rashowidgets.active.store.labelfile import MEMORY
from rashowidgets.active.store.labels import DISCARDED, OPEN, SKIPPED, LabelStore
from rashowidgets.active.store.records import Label
from rashowidgets.files.source import AsInFile
from rashowidgets.runtime.notices import plural

HOW_TO_MATCH = "see `unmatched` and `match`"


class Session:
    """Opens the label file and reads it. `Labeler` writes to it."""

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
        table = KeyedTable(frame, lambda: in_file.former)
        store, self.other_files, self._notices = opening.open_store(table, path, request)
        self._store, self._lock = store, threading.RLock()
        self.presence = Presence(store, self._lock, is_named=request.who is not None)
        self.path: Path | str = store.file.path or MEMORY
        self.has_default_path = path is None
        self._reserve = Reserve(store, check_share, seed)
        self._reasons: dict[int, str] = {}
        self._listeners: list[Callable[[], None]] = []
        self.column_to_start_from = self._find_labels_in_a_column()

    def __repr__(self) -> str:
        done = f"{self.counts['labeled']:,} of {plural(len(self.frame), 'row')} labeled"
        state = f"{'finished, ' * self.finished}{done}; labels in {self.path}"
        return f"<{type(self).__name__}: {state}>"

    # The task

    @property
    def question(self) -> str | None:
        """What is asked of each row, if a question was given."""
        return self._store.task.question

    @property
    def classes(self) -> list[Label]:
        """Those given, then those added, in that order."""
        if self._store.is_behind:
            return self._read(lambda store: list(store.classes))
        return list(self._store.classes)

    def name_now(self, label: Label) -> Label | None:
        """What a class is called after all renaming and merging; None if it is no class.

        :meta private:
        """
        return self._store.task.names.get(label)

    # The labels

    @property
    def notices(self) -> tuple[str, ...]:
        """What was said on opening, of columns left out and the file; and of unmatched labels."""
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
        return reports.labels(self._read(LabelStore.labels), self.frame.index)

    @property
    def counts(self) -> dict[str, int]:
        """How many rows are open, labeled, skipped and discarded."""
        counts = self._read(lambda store: np.bincount(store.status, minlength=DISCARDED + 1))
        return dict(zip(reports.STATUSES, counts.tolist(), strict=True))

    @property
    def status(self) -> pd.DataFrame:
        """For each row: its status, as in `counts`, and whether it is reserved for spot checks."""
        codes, mask = self._read(lambda store: (store.status.copy(), self._reserve.mask()))
        status = pd.Categorical.from_codes(codes, reports.STATUSES)
        return pd.DataFrame({"status": status, "reserved": mask}, index=self.frame.index)

    @property
    def finished(self) -> bool:
        """Whether every row is labeled or discarded."""
        return not self._read(lambda store: np.isin(store.status, (OPEN, SKIPPED)).any())

    @property
    def history(self) -> pd.DataFrame:
        """Every answer: row, action, label, who, time, reason, held_out, undone, current.

        ``row`` is missing for rows that the file has and this table does not.
        """
        return self._read(reports.history)

    def reason(self, row: int) -> str:
        """Say why a row is asked, without waiting for a committee.

        Parameters
        ----------
        row : int
            A position in the table.

        Returns
        -------
        str
            The ``reason`` of `explain`.
        """
        verdict = self._store.verdicts.get(row := self._position(row))
        return self._reasons.get(row) or (verdict and verdict.reason) or PICKED

    def answers_on(self, row: int) -> list[tuple[str | None, Label | None]]:
        """For views: who stands by which label on a row. No name is you; no label is a discard.

        :meta private:
        """
        row = self._position(row)
        return self._read(
            lambda store: [
                (None if store.is_mine(event) else store.person(event), event.label)
                for event in store.history.opinions(row)
            ]
        )

    def to_bytes(self) -> bytes:
        """Copy the label file.

        Returns
        -------
        bytes
            For `merge`, or to save anywhere.
        """
        return self._read(lambda store: store.file.to_bytes())

    # Finding rows

    @cached_property
    def id_column(self) -> Hashable | None:
        """The column that names the rows: ``id``, or one of whole numbers or codes that does."""
        store = self._store
        if store.keys.layout.by_id:
            return self.frame.columns[store.table.columns.index(store.keys.layout.key[0])]
        left_out = getattr(getattr(self, "table", None), "left_out", self.frame.columns)
        for name in store.table.identifiers(store.keys.layout.key):
            column = self.frame.iloc[:, store.table.columns.index(name)]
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
        """How many labels in the file match no row of this table."""
        with self._lock:
            return len(self._store.unmatched())

    @property
    def unmatched(self) -> pd.DataFrame:
        """The labels that match no row, by key: label, who, values, likely_row, differs_in.

        ``values`` are the row's when it was labeled. ``likely_row`` is only a suggestion.
        """
        return self._read(lambda store: search.unmatched(store, self.id_column))

    # Other people

    @property
    def who(self) -> str:
        """The name recorded with your answers. Assign to change it."""
        return self._store.who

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
        return self._read(lambda store: team.people(store, others))

    @property
    def agreement(self) -> team.Agreement:
        """Krippendorff's alpha on the rows that several people labeled."""
        return self._read(team.agreement)

    @property
    def disagreements(self) -> pd.DataFrame:
        """The answers on rows where people differ. The latest is ``current``; see `settle`."""
        return self._read(reports.disagreements)

    def _find_labels_in_a_column(self) -> Hashable | None:
        store = self._store
        if self.request.given or store.rows:
            return None
        names = intake.columns_of_labels(self.frame, store.classes)
        names = [name for name in names if "prediction" not in str(name)]
        return next(
            (n for n in names[::-1] if intake.labels_in(self.frame[n], store.classes)), None
        )

    def _read(self, reader: Callable[[LabelStore], Any]) -> Any:
        with self._lock:
            self._store.sync()
            return reader(self._store)

    def _position(self, row: Any) -> int:
        if isinstance(row, bool) or not isinstance(row, Integral):
            raise TypeError(f"row must be one position, such as query()[0], not {row!r}.")
        if not 0 <= int(row) < len(self.frame):
            raise IndexError(
                f"There is no row {row}: positions run from 0 to {len(self.frame) - 1}."
            )
        return int(row)
