"""A file's table as earlier releases read it.

A label file knows its rows by their values, and some files are now read better than when their
rows were labeled. This is part of the label file's promise, so its rules never change.
"""

import csv
import re
from contextlib import suppress
from io import StringIO

import numpy as np
import pandas as pd

from rashowidgets.files.reading import Reading
from rashowidgets.table.text import is_missing_word, tidy

_DATE = re.compile(
    r"(?i)(?:\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
    r"|(?:\d\d?[- ][a-z]+\.?[- ]|[a-z]+\.? \d\d?,? )\d{4})(?:[ T]\d{1,2}:\d\d.*)?"
)
_NUMBER = re.compile(r" *\+?(?:\d+\.\d*|0|[1-9]\d*) *")


def former_reading(
    reading: Reading, cells: pd.DataFrame, is_empty: np.ndarray | None
) -> pd.DataFrame:
    """The rows of ``reading.table``, whose ``cells`` are as they stood in the file."""
    table = reading.table
    if reading.format not in ("text", "workbook"):
        return table
    former = table.copy(deep=False)
    for name in (name for name, dtype in table.dtypes.items() if dtype.kind in "MO"):
        former[name] = _former_column(table[name], cells[name], reading)
    if is_empty is not None:  # Merged cells were not filled.
        former = former.mask(is_empty)
    names = table.columns.tolist()
    if reading.header is None:  # The first row was taken for the header.
        first = (" ".join(tidy(str(cell or "")).split()) for cell in cells.iloc[0])
        names = [name or f"Unnamed: {at}" for at, name in enumerate(first)]
    names = [_former_text(name, reading) for name in names]
    return former.set_axis(names, axis=1) if len(set(names)) == len(names) else former


def _former_column(column: pd.Series, typed: pd.Series, reading: Reading) -> pd.Series:
    texts = [cell for cell in typed.dropna().unique().tolist() if isinstance(cell, str)]
    texts = [cell for cell in texts if not is_missing_word(tidy(cell))]
    if not texts:
        return column
    if column.dtype.kind == "M":
        tidied = pd.Series(list(map(tidy, texts)), texts)
        if tidied.map(_DATE.fullmatch).notna().mean() < 0.9:
            return typed.map(tidied)
        dayfirst = bool(reading.dayfirst) and not tidied.str.match(r"\d{4}").all()
        parsed = pd.to_datetime(
            tidied, format="mixed", dayfirst=dayfirst, errors="coerce", utc=True
        )
        return typed.map(parsed.dt.tz_localize(None)).fillna(column)
    if all(map(_NUMBER.fullmatch, texts)):  # Only digits with a leading zero were codes.
        # Before pandas 3, to_numeric rounds long numbers otherwise than read_csv, which was used.
        cells = column.astype(object)
        cells = cells.where(pd.to_numeric(cells, errors="coerce").notna())
        return pd.read_csv(StringIO(cells.to_csv(index=False))).iloc[:, 0].set_axis(column.index)
    changed = {cell: was for cell in column.dropna().unique().tolist() if isinstance(cell, str)
               and (was := _former_text(cell, reading)) != cell}  # fmt: skip
    return column.astype(object).map(lambda cell: changed.get(cell, cell)) if changed else column


def _former_text(cell: str, reading: Reading) -> str:
    """Every code page was taken for the Western one, and stray quotes were dropped."""
    if reading.encoding and not reading.encoding.startswith("utf"):
        with suppress(UnicodeError):
            if "encoding" not in reading.settings:
                cell = tidy(cell.encode(reading.encoding).decode("cp1252"))
    if cell.startswith('"') and any("stray quote" in notice for notice in reading.notices):
        cell = tidy("".join(next(csv.reader([cell], delimiter="\x1f"))))
    return cell
