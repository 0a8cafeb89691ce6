"""The view of a frame: sortable, with rows to pick."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import traitlets

from rashowidgets.plots.table import ROWS, cell_text, first_rows, table
from rashowidgets.runtime.words import GLOSSARY
from rashowidgets.widgets.views.view import View, state

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PAGE_ROWS = 32
MAX_ROWS = 2000
ROW_LABELS = "Row"  # the title of a column of index labels, which reports leave out unless asked


class TableView(View):
    """Show a frame. All of it is sorted, and the first rows are sent to the page.

    A cell that holds a tuple or a list shows as chips. The actions are ``"pick"`` with ``id``, the
    row's index label, and ``"chip"`` with ``id``, ``column`` and ``item``.
    """

    bundle = "table"

    page: dict[str, Any] = state({"columns": [], "rows": [], "caption": "", "more": False})
    sort = state()
    marked: Sequence[Any] = state(())
    label = state("Table")
    empty = state("")
    height = state(250)
    #: A cell with more chips shows the first ones, and names the rest on hover.
    most_chips: int | None = state()

    def __init__(self, **traits: Any) -> None:
        self.frame = pd.DataFrame()
        self._formats: Mapping[str, str] = {}
        self._hints: Mapping[str, str] = {}
        self._bars: Collection[str] = ()
        self._caption = ""
        self._limit = PAGE_ROWS
        super().__init__(**traits)

    @property
    def still_size(self) -> tuple[float, float] | None:
        if self.frame.empty:
            return None
        letters = sum(max(map(len, column)) + 3 for column in first_rows(self.frame, self._formats))
        return (5.0 if letters < 90 else 11.0), 0.22 * (min(len(self.frame), ROWS) + 2)

    def show(
        self,
        frame: pd.DataFrame,
        *,
        formats: Mapping[str, str] | None = None,
        hints: Mapping[str, str] | None = None,
        bars: Collection[str] = (),
        caption: str = "",
        marked: Collection[Hashable] = (),
    ) -> None:
        """Replace the frame.

        ``formats`` holds format specs such as ``".1%"`` and ``hints`` the tooltips of the headings,
        by column. The columns in ``bars`` get a bar beside each number. ``marked`` rows stand out.
        """
        with self.hold_sync():
            if not _identities(frame).equals(_identities(self.frame)):
                self.invalidate()
            if not frame.columns.equals(self.frame.columns):
                self.sort = None
            self.frame, self._formats, self._hints = frame, formats or {}, hints or {}
            self._bars, self._caption, self._limit = bars, caption, PAGE_ROWS
            self._send_page()
            self.mark(marked)

    def mark(self, ids: Collection[Hashable]) -> None:
        """Highlight the rows with these index labels."""
        self.marked = np.flatnonzero(self.frame.index.isin(list(ids))).tolist()

    def draw(self, ax: Axes) -> None:
        table(self.frame.iloc[self._order()], self._formats, ax=ax)

    def _order(self) -> np.ndarray:
        if self.sort is None:
            return np.arange(len(self.frame))
        ranks = _ranks(self.frame.iloc[:, self.sort["column"]])
        return np.argsort(-ranks if self.sort["descending"] else ranks, kind="stable")

    @traitlets.observe("sort")
    def _send_page(self, _: Any = None) -> None:
        rows = self._order()
        rows = rows[: self._limit] if len(rows) > 1.5 * self._limit else rows
        cut = len(rows) < len(self.frame)
        shown = f"Showing {len(rows):,} of {len(self.frame):,}." if cut else ""
        self.page = {
            "columns": [self._column(*item) for item in self.frame.iloc[rows].items()],
            "rows": rows.tolist(),
            "caption": f"{shown} {self._caption}".strip(),
            "more": cut and self._limit < MAX_ROWS,
        }

    def _column(self, name: Any, values: pd.Series) -> dict[str, Any]:
        bars = None
        if name in self._bars:
            bars = (values / (self.frame[name].abs().max() or 1)).tolist()
        return {
            "title": str(name),
            "hint": self._hints.get(name) or GLOSSARY.get(str(name).lower(), ""),
            "numeric": pd.api.types.is_numeric_dtype(values),
            "cells": [cell_text(value, self._formats.get(name, "")) for value in values],
            "ranks": _ranks(values).tolist(),
            "bars": bars,
        }

    def _on_more(self) -> None:
        self._limit = min(self._limit * 4, MAX_ROWS)
        self._send_page()

    def _on_row(self, row: int) -> None:
        if row >= len(self.frame):  # The table shrank while the click was on its way.
            return
        self.marked = [row]
        self.emit("pick", id=self.frame.index[row : row + 1].tolist()[0])

    def _on_item(self, row: int, column: int, item: int) -> None:
        self.emit(
            "chip",
            id=self.frame.index[row : row + 1].tolist()[0],
            column=self.frame.columns[column],
            item=self.frame.iat[row, column][item],
        )


def _identities(frame: pd.DataFrame) -> pd.DataFrame:
    """What tells the rows apart. A click still counts if only a measurement has changed."""
    return frame.select_dtypes(exclude=float)


def _ranks(values: pd.Series) -> np.ndarray:
    if not pd.api.types.is_numeric_dtype(values):
        values = pd.Series([str(value).casefold() for value in values], dtype=object)
    return values.rank(method="dense", na_option="bottom").to_numpy(float)
