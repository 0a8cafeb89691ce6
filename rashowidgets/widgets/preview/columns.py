"""The first rows of a table, beneath each column's type, gaps and distribution."""

from collections.abc import Callable, Hashable
from typing import Any

import pandas as pd

from rashowidgets.files.reading import ColumnReading, Reading
from rashowidgets.widgets.preview.cells import profile
from rashowidgets.widgets.views.view import View, state

#: The menu's text for each of `TYPES`.
TYPE_NAMES = {
    **{"number": "Number", "category": "Category", "date": "Date", "text": "Text"},
    **{"id": "ID", "ignore": "Left out"},
}
PAGE_COLUMNS = 40
_SUBSETS: dict[str, Callable[[ColumnReading], Any]] = {
    "All": lambda column: True,
    "To settle": lambda column: column.problem,
    "Not for models": lambda column: column.reason,
    "With gaps": lambda column: column.n_missing,
}


class ColumnsView(View):
    """A page of columns. Its action is ``"retype"``, with ``column`` and ``type``."""

    bundle = "preview"
    timeless = ("find",)

    page: dict[str, Any] = state({"columns": [], "subsets": [], "caption": ""})
    types = state(TYPE_NAMES)
    redraws = state(0)  # Raise it to put each menu back to its column's type.

    def __init__(self) -> None:
        self.reading: Reading | None = None
        self.uses_text = False  # as labeling does, and no search
        self._names: list[Hashable] = []
        self._profiles: dict[Hashable, dict[str, Any]] = {}
        self._roles: dict[Hashable, str] = {}
        self._subset, self._word, self._start = "All", "", 0
        super().__init__()

    def show(self, reading: Reading) -> None:
        """Its ``columns`` take time, so ask for them on the worker first."""
        if self.reading is None or not self.reading.table.columns.equals(reading.table.columns):
            self._subset, self._word, self._start = "All", "", 0
        self.reading, self._profiles = reading, {}
        self._send_page()

    def mark(self, roles: dict[Hashable, str]) -> None:
        """Say which columns are the target, the weights and so on."""
        if roles != self._roles:
            self._roles = roles
            self._send_page()

    @property
    def problems(self) -> list[str]:
        """Why models would refuse some of the columns."""
        return [self.worded(each.problem) for each in self._columns().values() if each.problem]

    def _columns(self) -> dict[Hashable, ColumnReading]:
        """What is wrong with a column that a search goes without does not matter."""
        columns = {} if self.reading is None else self.reading.columns
        spared = [
            n for n, role in self._roles.items() if role in ("Without", "Groups") and n in columns
        ]
        texts = [n for n, column in columns.items() if self.uses_text and column.type == "text"]
        return columns | {
            **{name: columns[name]._replace(problem="") for name in spared},
            **{name: columns[name]._replace(reason="") for name in texts},
        }

    def _send_page(self) -> None:
        if self.reading is None:
            return
        columns = self._columns()
        subsets = {
            title: names
            for title, holds in _SUBSETS.items()
            if (names := [name for name, column in columns.items() if holds(column)])
        }
        self._subset = self._subset if self._subset in subsets else "All"
        found = [n for n in subsets.get(self._subset, ()) if self._word in str(n).casefold()]
        start = self._start = self._start if self._start < len(found) else 0
        names, table = found[start : start + PAGE_COLUMNS], self.reading.table
        extent = f"{start + 1:,} to {start + len(names):,} of {len(found):,}"
        with self.hold_sync():
            if names != self._names:
                self.invalidate()
            self._names = names
            self.page = {
                "columns": [self._column(table, name, columns[name]) for name in names],
                "subsets": [{"title": t, "count": f"{len(n):,}"} for t, n in subsets.items()],
                "subset": self._subset,
                "word": self._word,
                "caption": extent if len(names) < len(found) else "",
                "before": start > 0,
                "after": start + len(names) < len(found),
            }

    def _column(self, table: pd.DataFrame, name: Hashable, column: ColumnReading) -> dict[str, Any]:
        if name not in self._profiles:
            assert self.reading is not None
            self._profiles[name] = profile(table[name], self.reading.columns[name])
        return {
            "name": str(name),
            "type": "" if column.problem else column.type,
            "role": self._roles.get(name, ""),
            "is_unused": bool(column.reason) and name not in self._roles,
            "reason": "" if column.reason == "ignored" else column.reason,
            "problem": self.worded(column.problem),
            **self._profiles[name],
        }

    def _on_retype(self, at: int, type: str) -> None:
        self.emit("retype", column=self._names[at], type=type)

    def _on_subset(self, title: str) -> None:
        self._subset, self._start = title, 0
        self._send_page()

    def _on_find(self, word: str) -> None:
        self._word, self._start = word.casefold(), 0
        self._send_page()

    def _on_turn(self, by: int) -> None:
        self._start = max(self._start + by * PAGE_COLUMNS, 0)
        self._send_page()
