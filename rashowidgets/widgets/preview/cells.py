"""A column's first cells and its distribution, as the preview shows them."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.files.reading import ColumnReading
from rashowidgets.runtime.notices import percent, plural
from rashowidgets.runtime.words import value_text
from rashowidgets.table.columns import holds_objects, read_column
from rashowidgets.table.variable import Variable

_ROWS, _BARS, _LETTERS, _DIGITS = 6, 12, 120, 10
_GLANCE_ROWS = 1_000


def first_cells(cells: pd.Series, n_rows: int = _ROWS) -> list[str]:
    """As plain texts, with no thousands mark, which could pass for a decimal one."""
    return [_text(cell) for cell in cells.iloc[:n_rows].tolist()]


def profile(cells: pd.Series, column: ColumnReading) -> dict[str, Any]:
    """The first cells, the gaps, and a histogram or the commonest values, as models see them."""
    names: list[str] = []
    counts, span = np.empty(0, np.int64), ""
    is_fixed = not column.problem and holds_objects(cells)
    n_gaps = int(cells.isna().sum()) if column.problem or is_fixed else column.n_missing
    if column.type in ("number", "date", "category"):
        variable, values = read_column(cells.name, cells, column.type)
        names, counts, span = _spread(variable, values[~np.isnan(values)])
    elif not is_fixed:
        each = cells.dropna().astype(str).value_counts()
        names, counts = list(map(_text, each.index[:_BARS])), each.to_numpy()[:_BARS]
        span = plural(len(each), "value")
    shares = (percent(n / len(cells)) for n in counts.tolist())
    return {
        "cells": first_cells(cells),
        "is_fixed": is_fixed,
        "gaps": f"{plural(n_gaps, 'gap')} ({percent(n_gaps / len(cells), 0)})" if n_gaps else "",
        "span": span,
        "bars": [
            {"height": n / counts.max(), "tip": f"{name}: {plural(n, 'row')} ({share})"}
            for name, n, share in zip(names, counts.tolist(), shares, strict=True)
        ],
    }


def _spread(variable: Variable, values: np.ndarray) -> tuple[list[str], np.ndarray, str]:
    """Each bar's name and count, and the words beneath the bars."""

    def write(value: float, is_rounded: bool = True) -> str:
        if variable.kind != "numeric" or variable.notation == "time":
            return _text(variable.format(np.floor(value) if is_daily else value))
        return value_text(value) if is_rounded and (value % 1 or value > 9999) else _text(value)

    if not len(values):
        return [], np.empty(0, np.int64), ""
    low, high = values.min(), values.max()
    is_daily = variable.kind == "date" and high - low > _BARS
    if variable.kind not in ("numeric", "date"):
        each = pd.Series(values).value_counts()
        names = [write(value) for value in each.index[:_BARS]]
        return names, each.to_numpy()[:_BARS], plural(len(each), "value")
    span = f"{write(low)} to {write(high)}"
    if all(len(pd.unique(part)) <= _BARS for part in (values[:_GLANCE_ROWS], values)):
        each = pd.Series(values).value_counts().sort_index()
        return [write(value, is_rounded=False) for value in each.index], each.to_numpy(), span
    counts, edges = np.histogram(values - low, _BARS)
    return [f"{write(a)} to {write(b)}" for a, b in pairwise(low + edges)], counts, span


def _text(cell: Any) -> str:
    if isinstance(cell, float) and np.isfinite(cell):
        is_large = bool(abs(cell) >= 1e6)  # Its decimals would go to its whole digits.
        text = np.format_float_positional(cell, 4 if is_large else _DIGITS, True, is_large, "-")
    else:
        text = value_text(cell, missing="")
    return text if len(text) <= _LETTERS else f"{text[:_LETTERS]}…"
