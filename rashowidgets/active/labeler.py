"""What a person does to a label file: answering, editing the classes, and merging."""

import os
from collections.abc import Callable, Hashable, Iterable, Mapping
from pathlib import Path
from typing import Any

from pandas.api.types import is_list_like

from rashowidgets.active import intake
from rashowidgets.active.checks.reserve import PICKED
from rashowidgets.active.people import team
from rashowidgets.active.session import Session
from rashowidgets.active.store import opening
from rashowidgets.active.store.labelfile import LabelFile
from rashowidgets.active.store.labels import OPEN, SKIPPED, Answer, LabelStore
from rashowidgets.active.store.records import BATCH, SETTLED, Action, Event, Label
from rashowidgets.active.store.task import require_room, to_label
from rashowidgets.runtime.notices import name_some


class Labeler(Session):
    """A session that writes. `ActiveLearner` adds the committee."""

    # Answering. Each raises NotSavedError, and changes nothing, if the file cannot be written.

    def teach(self, row: int, label: Any) -> None:
        """Label any row, or change your label.

        Parameters
        ----------
        row : int
            A position in the table.
        label : class
            One that is not yet a class becomes one.
        """
        self._answer("label", row, to_label(label))

    def teach_many(self, rows: Iterable[int], labels: Any) -> None:
        """Label several rows in one action: all are saved or none, and `undo` takes all back.

        Parameters
        ----------
        rows : list of int
            Positions in the table, such as those of `alike`.
        labels : class or list
            One for all rows, or one for each.
        """
        rows = list(map(self._position, rows))
        labels = list(labels) if is_list_like(labels) else [labels] * len(rows)
        if len(labels) != len(rows):
            raise ValueError(f"There are {len(rows):,} rows, but {len(labels):,} labels.")
        if len(set(rows)) < len(rows):
            raise ValueError("rows lists a row twice. Give each row one label.")
        self._answer_all("label", dict(zip(rows, map(to_label, labels), strict=True)), BATCH)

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
        """Put a row off until no other is left. A row that has a label keeps it.

        Parameters
        ----------
        row : int
            A position in the table.
        """
        self._answer("skip", row)

    def discard(self, row: int) -> None:
        """Never ask this row again, nor learn from it.

        Parameters
        ----------
        row : int
            A position in the table.
        """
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
        """Take back your last action, also after a restart.

        Returns
        -------
        int or None
            Its row, if it has one.
        """
        return self.switch("undo")[1]

    def redo(self) -> int | None:
        """Repeat the action that was last taken back.

        Returns
        -------
        int or None
            Its row, if it has one.
        """
        return self.switch("redo")[1]

    def switch(self, action: Action) -> tuple[Event | None, int | None]:
        """`undo` or `redo`, for views: the event that was switched, and its row.

        :meta private:
        """
        event = self._change(lambda store: store.switch(action))
        return event, self._store.places.get(event.row) if event and event.row else None

    def merge(self, source: str | os.PathLike | bytes) -> int:
        """Add the actions in another label file.

        Parameters
        ----------
        source : path or bytes
            The file, or its content as `to_bytes` gives it.

        Returns
        -------
        int
            How many of them were new.
        """
        if isinstance(source, str | os.PathLike):
            other = LabelFile(Path(source).expanduser().resolve())
        else:
            other = LabelFile(None, bytes(source))
        return self._change(lambda store: opening.merge(store, other))

    def subscribe(self, listener: Callable[[], None]) -> Callable[[], None]:
        """Follow each change that is made through this learner.

        Parameters
        ----------
        listener : callable
            Called without arguments, after the change.

        Returns
        -------
        callable
            Call it to stop following.
        """
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    # The classes

    def add_class(self, label: Any) -> None:
        """Add a class before any row has it.

        Parameters
        ----------
        label : class
        """

        def add(store: LabelStore) -> None:
            if (new := self._as_class(to_label(label))) not in store.classes:
                store.edit("class", new)

        self._change(add)

    def rename_class(self, old: Any, new: Any) -> None:
        """Rename a class, on all its rows and for everyone. `undo` takes it back.

        Parameters
        ----------
        old : class
        new : class
            If this is a class already, the two are merged.
        """

        def rename(store: LabelStore) -> None:
            was, name = self._require_class(old), self._as_class(to_label(new), grows=False)
            if name != was:
                store.edit("rename", name, was=was)

        self._change(rename)

    def remove_class(self, label: Any) -> None:
        """Remove a class, for everyone. Its rows are open again. `undo` takes it back.

        Parameters
        ----------
        label : class
        """
        self._change(lambda store: store.edit("remove", self._require_class(label)))

    # Labels that have lost their rows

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

        def write(store: LabelStore) -> int:
            lost = {uid: store.rows[uid] for uid in store.unmatched()}
            if rows is None:
                places = store.matcher.by_column(lost, str(by))
            elif unknown := [key for key, _ in rows.items() if key not in lost]:
                raise ValueError(f"{name_some(unknown, 3)} is not a key of `unmatched`.")
            else:
                places = {key: self._position(row) for key, row in rows.items()}
            if places:
                store.match(places)
            return len(places)

        return self._change(write)

    def _committee_state(self) -> dict[str, Any]:
        """What each answer records of the committee that it was given to."""
        return {}

    def _answer(
        self, action: Action, row: int, label: Label | None = None, reason: str | None = None
    ) -> None:
        self._answer_all(action, {self._position(row): label}, reason)

    def _answer_all(
        self, action: Action, labels: Mapping[int, Label | None], reason: str | None
    ) -> None:
        def answer(store: LabelStore, row: int, label: Label | None) -> Answer:
            asked = self._reasons.get(row, PICKED)
            is_second = asked == team.SECOND_OPINION and team.wants_second(store, row)
            if store.status[row] not in (OPEN, SKIPPED) and not is_second:
                asked = PICKED
            if label is not None:  # A class that was renamed still answers to its old name.
                label = self._as_class(next(iter(store.task.current([label])), label))
            return Answer(action, row, label, reason or asked, self._reserve.holds(row))

        def write(store: LabelStore) -> None:
            answers = [answer(store, row, label) for row, label in labels.items()]
            require_room(len({*store.classes, *(a.label for a in answers)} - {None}))
            store.answer(answers, {"state": self._committee_state()})

        self._change(write)

    def _change(self, change: Callable[[LabelStore], Any]) -> Any:
        with self._lock:
            self._store.prepare()
            result = change(self._store)
        self._announce()
        return result

    def _announce(self) -> None:
        for listener in self._listeners.copy():
            listener()

    def _as_class(self, label: Label, grows: bool = True) -> Label:
        classes = self._store.classes
        if label in classes:
            return classes[classes.index(label)]
        if twin := [known for known in classes if str(known) == str(label)]:
            raise ValueError(f"The class is {twin[0]!r}, not {label!r}: mind the type.")
        require_room(len(classes) + grows)
        return label

    def _require_class(self, label: Any) -> Label:
        if (label := to_label(label)) not in self._store.classes:
            raise ValueError(
                f"{label!r} is not one of the classes {name_some(self._store.classes)}."
            )
        return self._as_class(label)
