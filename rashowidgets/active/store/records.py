"""The records of a label file, formats 1 and 2. Each is named by a digest of its content."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from rashowidgets.active.store.canonical import Cell

Label = bool | int | float | str
Action = Literal[
    "label", "skip", "discard", "clear", "class", "rename", "remove", "match", "question", "undo",
    "redo",
]  # fmt: skip

# The reasons that change what an event means.
GIVEN = "given"  # The label came in `y`.
SETTLED = "settled"  # The answer was given in sight of the others, and overrules them.
BATCH = "batch"  # The answer confirmed or corrected a suggestion, together with others.
EDITED = "edited"  # A person changed the classes or matched rows, and may undo that.

_to_ascii_json = json.JSONEncoder(separators=(",", ":")).encode


def digest(texts: Any) -> str:
    return hashlib.sha256(_to_ascii_json(texts).encode()).hexdigest()[:32]


class FileHeader(NamedTuple):
    """The table and the task that a file was made for."""

    columns: list[str]
    id: str | None
    classes: list[Label]
    target: str | None
    sketch: list[int]
    question: str | None = None


class ColumnLayout(NamedTuple):
    """The columns of a table at the time when rows of it were stored."""

    columns: tuple[str, ...]
    key: tuple[str, ...]
    by_id: bool
    single: tuple[str, ...]
    unique: tuple[str, ...] | None = None  # Columns that told its rows apart; not in format 1.


class StoredRow(NamedTuple):
    layout: ColumnLayout
    cells: tuple[Cell, ...]
    occurrence: int

    def by_name(self) -> dict[str, Cell]:
        return dict(zip(self.layout.columns, self.cells, strict=True))

    def cells_of(self, columns: tuple[str, ...]) -> tuple[Cell, ...]:
        if columns == self.layout.columns:
            return self.cells
        return tuple(map(self.by_name().__getitem__, columns))


@dataclass(frozen=True, slots=True)
class Event:
    """One action. The file fills in ``time`` and ``uid``."""

    action: Action
    who: str
    session: str
    row: str | None = None
    label: Label | None = None
    reason: str | None = None
    held_out: bool = False
    targets: tuple[str, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)
    time: str = ""
    uid: str = ""

    @property
    def order(self) -> tuple[str, str]:
        """Sorting by this gives one history, in whichever order files were merged."""
        return self.time, self.uid
