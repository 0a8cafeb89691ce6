"""Writing a labeled table for a spreadsheet: the user's cells as they stood, and text as text."""

import os
import re
from contextlib import closing, suppress
from datetime import datetime, time
from pathlib import Path
from typing import Any

import pandas as pd

from rashowidgets.active.store.canonical import hashable, to_cell
from rashowidgets.active.store.labelfile import LabelFile, LabelFileError
from rashowidgets.files.source import Original, guard, guard_label, would_run
from rashowidgets.runtime.job import Job
from rashowidgets.runtime.notices import LimitError
from rashowidgets.runtime.writing import replacing

_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_LETTERS = 1_048_575, 16_384, 32_767
_SHEET_DIGITS = 15  # A longer whole number, such as an id, would be rounded.
_SHEET_FIRST_YEAR = 1900
# What XML cannot hold is written as _xHHHH_, and so is the start of a text that looks like that.
_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f]|_(?=x[0-9A-Fa-f]{4}_)")
_NO_CHARACTER = re.compile("[\ud800-\udfff\ufffe\uffff]")


def check_target(path: str | os.PathLike) -> Path:
    """Refuse a name that is no table's, or that a label file has."""
    path = Path(path).expanduser()
    with suppress(LabelFileError):
        if path.is_file() and LabelFile(path.resolve()).header():
            raise ValueError(
                f"{path} is a label file, which an export would destroy. Use another name."
            )
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise ValueError(f"Cannot export to {path.name!r}: the name must end in .csv or .xlsx.")
    return path.resolve()


def write_table(frame: pd.DataFrame, original: Original, added: pd.DataFrame, path: Path) -> None:
    """Write the index unless it counts rows, ``frame`` as it stood in its file, and ``added``."""
    is_sheet = path.suffix.lower() == ".xlsx"
    cells = _typed(frame, original) if is_sheet else original.cells
    cells = cells.set_axis([original.names.get(name, name) for name in cells.columns], axis=1)
    if frame.index.names != [None] or not frame.index.equals(pd.RangeIndex(len(frame))):
        cells = cells.reset_index(allow_duplicates=True)
    table = pd.concat([cells, added.set_axis(cells.index)], axis=1)
    table = table.set_axis([str(name) for name in table], axis=1)
    with replacing(path) as draft:
        if is_sheet:
            _write_xlsx(table, {original.names[n]: f for n, f in original.formats.items()}, draft)
        else:
            _write_csv(table, cells.shape[1], original, draft)


def _write_csv(table: pd.DataFrame, n_own: int, original: Original, path: Path) -> None:
    safe = table.copy(deep=False)
    for at, (_, column) in enumerate(table.items()):
        if column.dtype.kind not in "biufMm":
            cells = list(map(guard if at < n_own else guard_label, hashable(column).tolist()))
            safe.isetitem(at, pd.Series(cells, index=table.index, dtype=object))
    # The byte-order mark makes Excel read UTF-8. With \r\n as the line end, a lone \r gets quotes.
    safe.rename(columns=guard).to_csv(
        path, index=False, encoding="utf-8-sig", lineterminator="\r\n",
        sep=";" if original.separator == ";" else ",", decimal=original.decimal,
    )  # fmt: skip


def _typed(frame: pd.DataFrame, original: Original) -> pd.DataFrame:
    """The cells, with numbers for the columns that a spreadsheet would then show unchanged."""
    cells = original.cells.copy(deep=False)
    for name, numbers in frame.select_dtypes("number").items():
        texts, is_number = cells[name], numbers.notna()
        if texts.dtype.kind != "O":
            continue
        pairs = zip(texts[is_number], numbers[is_number], strict=True)
        if name in original.formats or all(_plain(t, original) == f"{n:.15g}" for t, n in pairs):
            cells[name] = numbers.astype(object).where(is_number, texts)
    return cells


def _plain(text: Any, original: Original) -> Any:
    """As a text, 5.001 from a file with decimal commas would later be read as about five."""
    is_local = isinstance(text, str) and original.decimal == ","
    return text.replace(".", "").replace(",", ".") if is_local else text


def _write_xlsx(table: pd.DataFrame, formats: dict[str, str], path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import WriteOnlyCell

    if len(table) > _SHEET_ROWS or table.shape[1] > _SHEET_COLUMNS:
        raise LimitError(
            f"A sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns. Export to .csv."
        )
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Labels")

    def to_sheet(value: Any, name: str, line: int) -> Any:
        is_moment = isinstance(value, datetime) and value.year >= _SHEET_FIRST_YEAR
        if (is_moment or isinstance(value, time)) and value.tzinfo is None:
            return value
        if isinstance(plain := to_cell(value), int) and abs(plain) >= 10**_SHEET_DIGITS:
            plain = str(plain)
        if type(plain) in (int, float) and name in formats:
            (cell := WriteOnlyCell(sheet, plain)).number_format = formats[name]
            return cell
        if not isinstance(plain, str):
            return plain
        cell = WriteOnlyCell(sheet, _escaped(plain, name, line))
        cell.data_type = "s"  # openpyxl would take a leading "=" for a formula.
        if would_run(plain):
            cell.quotePrefix = True  # So would Excel, once the cell is edited.
        return cell

    names = table.columns.tolist()
    with Job() as job, closing(sheet):
        sheet.append([to_sheet(name, name[:80], 1) for name in names])
        job.stage("Exporting", len(table))
        for line, row in enumerate(table.itertuples(index=False, name=None), 2):
            job.check()
            sheet.append([to_sheet(*cell, line) for cell in zip(row, names, strict=True)])
            job.advance()
    workbook.save(path)


def _escaped(text: str, name: str, line: int) -> str:
    escaped = _ESCAPED.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
    fault = ""
    if len(escaped) > _SHEET_LETTERS:
        fault = f"has {len(text):,} characters, and a cell holds {_SHEET_LETTERS:,}"
    elif found := _NO_CHARACTER.search(text):
        fault = f"has the code U+{ord(found[0]):04X}, which a workbook cannot hold"
    if fault:
        raise LimitError(f"The text of {name!r} in line {line:,} {fault}. Export to .csv.")
    return escaped
