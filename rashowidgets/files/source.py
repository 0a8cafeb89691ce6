"""The cells of a table as they stood in its file, for showing and exporting."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from rashowidgets.files.former import former_reading
from rashowidgets.files.reading import Reading
from rashowidgets.table import text

_KEY = "rashowidgets"
_FORMULA = re.compile(r" *[-+=@\t\r]")
_PLAIN_FORMAT = re.compile(r"(0+)(?:\.(0+))?(%)?")
_SIGNS = re.compile("[-+]+")
_GUARDED = re.compile(r"'+ *[-+=@\t\r]")


@dataclass(frozen=True)
class Original:
    """A table's cells before any was read as a number, a date or a gap; None where empty.

    ``names`` are the columns' names as typed, and ``formats`` a workbook's for its numbers.
    ``is_empty`` marks a sheet's cells without a value of their own, as below a merged one.
    """

    cells: pd.DataFrame
    names: dict[Any, str]
    separator: str = ","
    decimal: str = "."
    formats: dict[Any, str] = field(default_factory=dict)
    is_empty: np.ndarray | None = None


def part_of(
    cells: pd.DataFrame,
    header: list[str],
    table: pd.DataFrame,
    columns: np.ndarray,
    separator: str = ",",
    decimal: str = ".",
) -> Original:
    """The part of a file's ``cells`` that became ``table``."""
    part = cells.iloc[table.index, columns].set_axis(table.columns, axis=1).reset_index(drop=True)
    typed = [header[at] if at < len(header) else "" for at in columns]
    names = dict(zip(table.columns, typed, strict=True))
    return Original(part.astype(object).where(part.notna(), None), names, separator, decimal)


class SourceName(str):
    """The name of a frame's file, with the means to read it again.

    It travels in ``frame.attrs``, which pandas copies at every step and writes to Parquet as JSON.
    So it is a text, and a copy is itself.
    """

    path: Path | None
    read: Callable[[], tuple[Reading, Original]]

    def __deepcopy__(self, _: Any) -> Self:
        return self

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return str, (str(self),)


def attach(
    frame: pd.DataFrame,
    name: str,
    path: Path | None,
    read: Callable[[], tuple[Reading, Original]],
) -> None:
    """``read`` reads the file once more."""
    source = frame.attrs[_KEY] = SourceName(name)
    source.path, source.read = path, read


class AsInFile:
    """A frame as its file had it. Columns that were changed or added since are as they are now."""

    def __init__(self, frame: pd.DataFrame) -> None:
        source = frame.attrs.pop(_KEY, None)
        self._frame, self._source = frame, source if isinstance(source, SourceName) else None
        self.path = self._source.path if self._source is not None else None

    def attached(self) -> pd.DataFrame:
        """The frame, again with its tie to the file."""
        frame = self._frame.copy(deep=False)
        frame.attrs[_KEY] = self._source
        return frame

    @cached_property
    def former(self) -> pd.DataFrame | None:
        """The frame's rows as earlier releases read them, if they did so in another way."""
        if self._source is None or self._frame.index.dtype.kind != "i":
            return None
        reading, original = self._source.read()
        former = former_reading(reading, original.cells, original.is_empty)
        if former.equals(reading.table):
            return None
        if ((rows := reading.table.index.get_indexer(self._frame.index)) < 0).any():
            return None
        shared = [name for name in self._frame.columns if name in reading.table.columns]
        now = reading.table[shared].iloc[rows].set_axis(self._frame.index)
        return former.iloc[rows] if shared and now.equals(self._frame[shared]) else None

    @cached_property
    def original(self) -> Original:
        frame = self._frame
        if self._source is None:
            return Original(frame, {})
        reading, original = self._source.read()
        as_read = reading.table
        is_numbered = frame.index.dtype.kind == "i" and as_read.index.is_unique
        rows = as_read.index.get_indexer(frame.index) if is_numbered else None
        if rows is None or (rows < 0).any():
            return Original(frame, {})
        shared = [name for name in frame.columns if name in as_read.columns]
        as_read = as_read.iloc[rows].set_axis(frame.index)
        kept = [name for name in shared if as_read[name].equals(frame[name])]
        # After a sort and a new index, only columns that tell no rows apart still agree.
        if len(kept) < len(shared) and (
            not kept or as_read[kept].duplicated().sum() > as_read[shared].duplicated().sum()
        ):
            kept = [
                name for name in kept if original.cells[name].nunique() == as_read[name].nunique()
            ]
        typed = original.cells[kept].iloc[rows].set_axis(frame.index)
        cells = pd.concat([typed, frame.drop(columns=kept)], axis=1)[frame.columns]
        return replace(original, cells=cells)


def with_formats(original: Original, formats: dict[Any, str]) -> Original:
    """Write numbers as a sheet shows them, such as 31% and 007, but without rounding any."""
    cells = original.cells.copy(deep=False)
    for name, format in formats.items():
        if found := _PLAIN_FORMAT.fullmatch(format):
            written = [_formatted(cell, *found.groups("")) for cell in cells[name]]
            cells[name] = pd.Series(written, cells.index, object)
    return replace(original, cells=cells, formats=formats)


def _formatted(cell: Any, whole: str, fraction: str, percent: str) -> Any:
    if type(cell) not in (int, float):
        return cell
    number = Decimal(f"{abs(cell):.15g}").scaleb(2 if percent else 0)
    digits, _, decimals = f"{number:f}".partition(".")
    decimals = decimals.rstrip("0").ljust(len(fraction), "0")
    return f"{'-' * (cell < 0)}{digits.zfill(len(whole))}{'.' * bool(decimals)}{decimals}{percent}"


def would_run(cell: str) -> bool:
    """Whether a spreadsheet would take this text for a formula. A number or a lone sign is none."""
    if not _FORMULA.match(cell) or _SIGNS.fullmatch(cell):
        return False
    return cell[0] in "\t\r" or " " in cell.strip() or not text.spells_number(cell.strip())


def guard(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and would_run(cell) else cell


def guard_label(cell: Any) -> Any:
    """A label that looks guarded is guarded once more, so that it reads back as it is."""
    return f"'{cell}" if isinstance(cell, str) and _is_guarded(cell) else guard(cell)


def unguard(cell: Any) -> Any:
    return cell[1:] if isinstance(cell, str) and _is_guarded(cell) else cell


def _is_guarded(cell: str) -> bool:
    return bool(_GUARDED.match(cell)) and would_run(cell.lstrip("'"))


def exported_labels(columns: pd.Index) -> list[str]:
    """The columns of labels and of predictions, if the table is an export of labels."""
    marks = (
        name for name in columns.tolist() if isinstance(name, str) and name.endswith("label_source")
    )
    prefixes = [name.removesuffix("label_source") for name in marks]
    names = (prefix + name for prefix in prefixes for name in ("label", "prediction"))
    return [name for name in names if name in columns]


def read_labels_back(cells: pd.Series) -> pd.Series:
    """Labels from their texts: numbers or truth values if all are written as Python writes them."""
    texts = cells.dropna().unique().tolist()
    values = [_literal(cell) for cell in texts]
    if any(isinstance(value, str) for value in values) or len(set(values)) < len(texts):
        values = texts
    codes = pd.Index(texts, dtype=object).get_indexer(cells)
    return pd.Series(np.array([*values, None], dtype=object)[codes], cells.index, object)


def _literal(cell: str) -> Any:
    if cell in ("True", "False"):
        return cell == "True"
    if re.fullmatch(r"-?(0|[1-9]\d{0,17})", cell):
        return int(cell)
    return float(cell) if re.fullmatch(r"-?\d+\.\d+", cell) and repr(float(cell)) == cell else cell
