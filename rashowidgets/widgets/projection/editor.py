"""The model that the user is editing, its history, and the variables that they care about."""

from collections.abc import Hashable, Iterable, Sequence

from rashowidgets.plots.projection.tags import Focus
from rashowidgets.runtime.notices import name_some

MAX_FOUND = 8


class Editor:
    """Variables are columns. ``previous`` is the model that was on show before this one."""

    def __init__(
        self,
        names: Sequence[Hashable],
        start: Sequence[int],
        keep: Sequence[int],
        foremost: Sequence[int],
    ) -> None:
        self.names, self.keep, self._foremost = names, keep, foremost
        self.columns = tuple(start)
        self.previous: tuple[int, ...] | None = None
        self.past: list[tuple[int, ...]] = []
        self.future: list[tuple[int, ...]] = []
        self.pinned: list[int] = []
        self.edited: list[int] = []  # latest last
        self.matches: list[int] = []
        self._outgoing: int | None = None

    @property
    def removable(self) -> list[int]:
        return [column for column in self.columns if column not in self.keep]

    @property
    def outgoing(self) -> int | None:
        """The variable that a swap replaces, and whose stand-ins are ranked."""
        removable = self.removable
        return self._outgoing if self._outgoing in removable else next(reversed(removable), None)

    def choose_outgoing(self, column: int) -> None:
        self._check_keep(set(self.columns) - {column})
        self._outgoing = column

    def take(self, columns: Iterable[int]) -> None:
        """Go to another model, as one step of the history."""
        columns = tuple(dict.fromkeys(columns))
        self._check_keep(columns)
        if set(columns) == set(self.columns):
            self.columns = columns
        else:
            self.past.append(self.columns)
            self.future.clear()
            self._move_to(columns)

    def edit(self, columns: Iterable[int]) -> None:
        """Like `take`, but the variables that come or go stay in view from now on."""
        before = self.columns
        self.take(columns)
        changed = sorted(set(before) ^ set(self.columns))
        self.edited = [*(column for column in self.edited if column not in changed), *changed]

    def add(self, columns: Sequence[int]) -> None:
        self.edit([*self.columns, *columns])

    def remove(self, columns: Sequence[int]) -> None:
        self.edit(column for column in self.columns if column not in columns)

    def toggle(self, column: int) -> None:
        (self.remove if column in self.columns else self.add)([column])

    def swap(self, out: int, into: int) -> None:
        if out not in self.columns:
            raise ValueError(f"{self.names[out]!r} is not in the model, so it cannot be replaced.")
        if into in self.columns:
            raise ValueError(f"{self.names[into]!r} is in the model already; choose another.")
        self.edit(into if column == out else column for column in self.columns)
        self._outgoing = into

    def undo(self) -> None:
        if self.past:
            self.future.append(self.columns)
            self._move_to(self.past.pop())

    def redo(self) -> None:
        if self.future:
            self.past.append(self.columns)
            self._move_to(self.future.pop())

    def pin(self, columns: Iterable[int]) -> None:
        self.pinned = list(dict.fromkeys(columns))

    def toggle_pin(self, column: int) -> None:
        rest = [other for other in self.pinned if other != column]
        self.pinned = rest if column in self.pinned else [*rest, column]

    def find(self, text: str) -> None:
        """Match names that hold the text, the shortest first."""
        text, spelled = text.strip().casefold(), [str(name).casefold() for name in self.names]
        found = (column for column, name in enumerate(spelled) if text and text in name)
        self.matches = sorted(found, key=lambda column: len(spelled[column]))

    def focus(self, swapping: bool) -> Focus:
        wanted = [*self.edited, *self.pinned, *self.columns, *self.matches[:MAX_FOUND]]
        shown = list(dict.fromkeys([*self._foremost, *wanted]))
        urgent = [*self.pinned, *reversed(self.edited)]
        outgoing = self.outgoing if swapping else None
        return Focus(self.names, self.columns, shown, tuple(self.pinned), urgent, outgoing)

    def _move_to(self, columns: tuple[int, ...]) -> None:
        self.previous, self.columns = self.columns, columns

    def _check_keep(self, columns: Iterable[int]) -> None:
        if lost := [self.names[column] for column in self.keep if column not in columns]:
            raise ValueError(f"keep holds {name_some(lost)} in the model. Fit again without it.")
