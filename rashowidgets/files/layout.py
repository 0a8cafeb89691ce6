"""Finding the table inside a file that a person or a spreadsheet saved."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

import numpy as np
import pandas as pd

from rashowidgets.runtime.notices import name_some, notify
from rashowidgets.table import text

_SEPARATORS = "\t;|,"  # on a tie, the one least likely to stand inside a cell
_GLANCE_ROWS = 300
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


def split_first_rows(content: str) -> tuple[str, list[list[str]], list[int]]:
    """The separator that gives the most even rows, those rows, and the line each one ends on."""
    return max((_split(content, separator) for separator in _SEPARATORS), key=_evenness)


def _split(content: str, separator: str) -> tuple[str, list[list[str]], list[int]]:
    lines = (line[0] for line in re.finditer(".*\n|.+", content))  # without copying the file
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, line_ends = [], []
    try:
        for row in islice(reader, _GLANCE_ROWS):
            rows.append([cell.strip() for cell in row])
            line_ends.append(reader.line_num)
    except csv.Error:  # under a wrong separator, a stray quote can swallow the file
        pass
    return separator, rows, line_ends


def _evenness(split: tuple[str, list[list[str]], list[int]]) -> float:
    """The share of rows of the commonest width; one column is believed only as a last resort."""
    widths = Counter(len(row) for row in split[1] if any(row))
    shares = (0.3 if width == 1 else count / widths.total() for width, count in widths.items())
    return max(shares, default=0.0)


def find_header(cells: pd.DataFrame) -> int:
    """The position of the row that names the columns, below any titles and empty rows."""
    filled = cells.iloc[:_GLANCE_ROWS].notna().to_numpy()
    filled = filled[:, filled.sum(axis=0) >= min(2, filled.sum(axis=0).max(initial=1))]
    if not filled.any():
        raise ValueError("The file holds no table.")
    counts = filled.sum(axis=1)
    is_full = filled[:, 1:].all(axis=1) & (counts > 0)  # an index column has no name
    is_nearly_full = (counts >= 3) & (counts > filled.shape[1] / 2)
    header = int(np.argmax(is_full | is_nearly_full))
    names = _texts(cells.iloc[header])
    if all(map(text.spells_number, names)) and names != list(map(str, range(len(names)))):
        raise ValueError(
            f"Row {header + 1} should name the columns, but holds only numbers. Add a header row."
        )
    return header


def _texts(cells: pd.Series) -> list[str]:
    return list(map(str, cells.dropna()))


def trim(body: pd.DataFrame, header: Sequence[object]) -> tuple[pd.DataFrame, np.ndarray]:
    """Name the columns, and drop what surrounds the data: empty rows and columns, totals, notes.

    Returns the table, whose index holds its rows' positions in ``body``, and those of its columns.
    """
    names = [" ".join(text.tidy(str(name)).split()) if pd.notna(name) else "" for name in header]
    names += [""] * (body.shape[1] - len(names))
    filled = body.notna().to_numpy()
    kept = np.flatnonzero(filled.any(axis=0) | np.array(names, dtype=object).astype(bool))
    labels = [names[c] or f"Unnamed: {position}" for position, c in enumerate(kept)]
    body = body.iloc[:, kept].set_axis(labels, axis=1).reset_index(drop=True)
    is_data = filled.any(axis=1)
    for row in np.flatnonzero((body.iloc[:, -1] == labels[-1]) & (body.iloc[:, 0] == labels[0])):
        is_data[row] = body.iloc[row].tolist() != labels  # the header, repeated
    body = body if is_data.all() else body[is_data]
    if _starts_with_units(body):
        notify(f"Left out the row of units below the header: {name_some(body.iloc[0].dropna())}.")
        body = body.iloc[1:]
    if footer := _footer_length(body):
        first_cell = body.iloc[-footer].dropna().iloc[0]
        notify(f"Left out what stands below the table, from {first_cell!r} on.")
        body = body.iloc[:-footer]
    if body.empty:
        raise ValueError("The file has a header but no rows.")
    return body, kept


def _starts_with_units(body: pd.DataFrame) -> bool:
    """Whether the first row has no number, and words above columns that hold only numbers."""
    if len(body) < 3:
        return False
    first = {column: cell for column, cell in enumerate(body.iloc[0]) if pd.notna(cell)}
    if not all(isinstance(cell, str) for cell in first.values()):
        return False
    words = [column for column, cell in first.items() if not text.is_missing_word(cell)][:50]
    if not words:
        return len(first) > 1  # dashes stand for "no unit"
    below = (_texts(body.iloc[1:20, column]) for column in words)
    above_numbers = sum(bool(cells) and all(map(text.spells_number, cells)) for cells in below)
    return (
        not any(text.spells_number(first[column]) for column in words)
        and 2 * above_numbers > len(words)
        and (above_numbers > 1 or len(first) < body.shape[1])
    )


def _footer_length(body: pd.DataFrame) -> int:
    """Lone notes after an empty row, and a row of totals."""
    end = len(body)
    if body.shape[1] > 1:
        for start in range(len(body) - 1, max(0, len(body) - 20), -1):
            cells = body.iloc[start].dropna().tolist()
            if len(cells) > 1 or not isinstance(cells[0], str):
                break
            if body.index[start] - body.index[start - 1] > 1 or cells[0].startswith(("#", "```")):
                end = start
    if end > 1:
        label = body.iloc[end - 1].dropna().iloc[0]
        is_total = isinstance(label, str) and _TOTAL.fullmatch(label)
        if is_total and not (body.iloc[: end - 1] == label).any(axis=None):
            end -= 1
    return len(body) - end
