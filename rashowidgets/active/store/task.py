"""The question and the classes of a label file, after all that was added, renamed or removed."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rashowidgets.active.store.history import EventHistory
from rashowidgets.active.store.records import Event, FileHeader, Label
from rashowidgets.runtime.notices import LimitError
from rashowidgets.table.target import MAX_CLASSES


@dataclass(frozen=True)
class LabelingTask:
    """What is asked.

    Attributes
    ----------
    names : dict
        For every name that a class ever had, its name now; None if it was removed.
    relabeled : dict
        The same for each label event whose class has changed since, by the event's uid.
    """

    question: str | None = None
    classes: list[Label] = field(default_factory=list)
    names: dict[Label, Label | None] = field(default_factory=dict)
    relabeled: dict[str, Label | None] = field(default_factory=dict)

    def current(self, labels: Iterable[Label]) -> set[Label]:
        """These classes under their present names, without those that were removed."""
        return {now for label in labels if (now := self.names.get(label, label)) is not None}


@dataclass(eq=False)
class _Class:
    name: Label | None
    merged_into: "_Class | None" = None

    @property
    def heir(self) -> "_Class":
        return self.merged_into.heir if self.merged_into else self


def replay(
    header: FileHeader, events: Iterable[Event], history: EventHistory, listed: Sequence[Label] = ()
) -> LabelingTask:
    """The task after ``events``, which are in order and as written. ``listed`` classes lead."""
    by_name = {name: _Class(name) for name in [*listed, *header.classes]}
    order, question = list(by_name.values()), header.question
    used: list[tuple[Event, _Class]] = []
    for event in events:
        if (name := event.label) is None:
            continue
        known = by_name[name].heir if name in by_name else None
        is_live = known is not None and known.name == name
        if history.is_undone(event):
            used += [(event, known)] if known and event.action == "label" else []
        elif event.action == "question":
            question = str(name)
        elif event.action == "remove":
            if known and is_live:
                known.name = None
        elif event.action == "rename":
            old = by_name[was].heir if (was := event.details["was"]) in by_name else None
            if old and old is not known and is_live:
                old.merged_into = known
            elif old and old.name is not None:
                old.name, by_name[name] = name, old
        else:
            # A label under an old name, as from a page that is behind, follows the renaming.
            if not known or known.name is None or (event.action == "class" and not is_live):
                order.append(known := _Class(name))
                by_name[name] = known
            used += [(event, known)] if event.action == "label" else []
    return LabelingTask(
        question,
        [c.name for c in order if c.name is not None and not c.merged_into],
        {name: known.heir.name for name, known in by_name.items()},
        {event.uid: known.heir.name for event, known in used if known.heir.name != event.label},
    )


def read_task(header: FileHeader, events: list[Event]) -> LabelingTask:
    """The task of a file that is not open."""
    (history := EventHistory()).add(events, {})
    return replay(header, history.events, history)


def questions_differ(first: str | None, second: str | None) -> bool:
    """Whether both are named, and by other words."""
    return bool(first and second and first.casefold().split() != second.casefold().split())


def require_room(n_classes: int) -> None:
    if n_classes > MAX_CLASSES:
        raise LimitError(
            f"A task can have {MAX_CLASSES} classes, not {n_classes}. Merge rare ones."
        )


def to_label(value: Any) -> Label:
    """The value as the file stores it, which is also how it comes back."""
    label = value.item() if isinstance(value, np.generic) else value
    if isinstance(label, str) and label.strip():
        return label
    if isinstance(label, int | float) and math.isfinite(label):
        return label
    raise ValueError(
        f"{value!r} cannot be a class: use a text, a number or a truth value. To leave a row"
        " unlabeled, skip or discard it."
    )
