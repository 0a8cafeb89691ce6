"""The first rows of a table, as a figure."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rashowidgets.plots import style
from rashowidgets.runtime.words import number, value_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ROWS = 8


def cell_text(value: object, spec: str = "") -> str | list[str]:
    """A cell as text, formatted by ``spec``; a tuple or a list as the names that it holds."""
    if isinstance(value, tuple | list):
        return [str(item) for item in value]
    if not spec or pd.isna(value) is True or isinstance(value, bool | np.bool_):
        return value_text(value, missing="")
    return number(value, spec)


def first_rows(
    frame: pd.DataFrame, formats: Mapping[str, str], rows: int = ROWS
) -> list[list[str]]:
    """Each column as its heading and the text of its first cells."""
    columns = []
    for name, values in frame.head(rows).items():
        cells = [cell_text(value, formats.get(name, "")) for value in values]
        columns.append([str(name), *(c if isinstance(c, str) else ", ".join(c) for c in cells)])
    return columns


def table(
    frame: pd.DataFrame,
    formats: Mapping[str, str] | None = None,
    rows: int = ROWS,
    ax: Axes | None = None,
) -> Axes:
    """Draw the first ``rows`` rows of ``frame``, with a format spec for some columns."""
    ax = style.axes(ax)
    lines = max(min(rows, len(frame)) + 1.5, ax.bbox.height / ax.figure.dpi / 0.24)
    ax.set(xlim=(0, 1), ylim=(lines, -0.5))
    ax.set_axis_off()
    columns = first_rows(frame, formats or {}, rows)

    # Share the letters that fit on a line among the columns, cutting the widest first.
    letters = 15 * ax.bbox.width / ax.figure.dpi
    widths = np.array([max(map(len, column)) + 3 for column in columns])
    while widths.sum() > letters and widths.max() > 8:
        widths[widths.argmax()] -= 1
    for column, width, end in zip(columns, widths, widths.cumsum(), strict=True):
        for line, text in enumerate(column):
            ink = style.INK if line else style.SOFT
            place = ((end - width) / widths.sum(), line)
            ax.text(*place, style.plain(text, width - 2), size=8, va="center", color=ink)
    ax.hlines(np.arange(min(rows, len(frame)) + 1) + 0.5, 0, 1, color=style.GRID, linewidth=0.8)
    if len(frame) > rows:
        ax.text(0, rows + 1, f"First {rows} rows", size=8, va="center", color=style.SOFT)
    return ax
