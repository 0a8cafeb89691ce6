"""Reading a sheet of an xlsx, xls or ods workbook, through calamine."""

import io
import zipfile
import zlib
from collections import defaultdict
from contextlib import closing, suppress
from dataclasses import replace
from datetime import date, datetime
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from rashowidgets.files import layout, source
from rashowidgets.files.convert import ParsedTable
from rashowidgets.files.reading import Reading
from rashowidgets.runtime.notices import name_some
from rashowidgets.table.text import Ambiguous

_FORMATTED_ROWS = 100


def read_workbook(content: bytes, reading: Reading) -> ParsedTable:
    try:
        typed, merged = _read_sheet(content, reading)
    except CalamineError:
        try:
            typed, merged = _read_sheet(_zipped_anew(content), reading)
        except (CalamineError, zipfile.BadZipFile, zlib.error):
            raise ValueError(
                "The workbook is damaged, has a password, or is none. Save it again without one."
            ) from None
    cells = typed.copy() if merged else typed
    for (top, left), (bottom, _) in merged:  # A cell merged over rows stands for each of them.
        if top < len(cells) and left < cells.shape[1]:
            cells.iloc[top : bottom + 1, left] = cells.iat[top, left]
    header = reading.settings.get("header")
    first = cells.iloc[: layout.GLANCE_ROWS + (header or 0)].fillna("").to_numpy().tolist()
    reading.top_rows = [[str(cell).strip() for cell in row] for row in first]
    head = layout.find_head(reading.top_rows, reading)
    body = cells.iloc[head.start :].reset_index(drop=True)
    table, columns = layout.trim(body, head, reading)

    @cache
    def original() -> source.Original:
        unread = source.part_of(body, head.names, table, columns)
        is_empty = typed.iloc[head.start :].iloc[table.index, columns].isna().to_numpy()
        formats = _number_formats(content, reading.sheet or "", head.start)
        named = zip(table.columns, columns, strict=True)
        return source.with_formats(
            replace(unread, is_empty=is_empty),
            {name: formats[at] for name, at in named if at in formats},
        )

    return ParsedTable(table, original)


def _read_sheet(content: bytes, reading: Reading) -> tuple[pd.DataFrame, list]:
    """The cells of the chosen sheet, and the corners of those that are merged."""
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    titles = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
    reading.sheets, chosen = titles, reading.settings.get("sheet")
    if chosen is not None and chosen not in titles:
        raise ValueError(f"There is no sheet {chosen!r}. The workbook has {name_some(titles)}.")
    sheets = {
        title: book.get_sheet_by_name(title, load_merged_cells=True)
        for title in ([chosen] if chosen else titles)
    }
    tables = [title for title, sheet in sheets.items() if min(sheet.height, sheet.width) > 1]
    if len(tables) > 1:
        sizes = {title: f"{sheets[title].height:,} rows" for title in tables}
        raise Ambiguous(f"The workbook has the sheets {name_some(tables)}.", "sheet", sizes)
    reading.sheet = tables[0] if tables else max(sheets, key=lambda title: sheets[title].height)
    sheet = sheets[reading.sheet]
    rows = [list(map(_cell, row)) for row in sheet.to_python(skip_empty_area=False)]
    return pd.DataFrame(rows, dtype=object), sheet.merged_cell_ranges or []


def _cell(value: Any) -> Any:
    if type(value) is float:
        return int(value) if value.is_integer() else value
    if type(value) is date:
        return datetime(value.year, value.month, value.day)
    return np.nan if value == "" else value


def _zipped_anew(content: bytes) -> bytes:
    """Some programs write zip headers that Excel accepts and calamine does not."""
    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(copy, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name))
    return copy.getvalue()


def _number_formats(content: bytes, title: str, n_above: int) -> dict[int, str]:
    """By column, the one format of the first numbers in a sheet. calamine reads no formats."""
    from openpyxl import load_workbook

    found = defaultdict(set)
    # openpyxl is the stricter reader. Without formats, the values are still right.
    with (
        suppress(Exception),
        closing(load_workbook(io.BytesIO(content), read_only=True, data_only=True)) as workbook,
    ):
        for row in workbook[title].iter_rows(n_above + 1, n_above + _FORMATTED_ROWS, min_col=1):
            for at, cell in enumerate(row):
                if type(cell.value) in (int, float):
                    found[at].add(cell.number_format)
    return {at: one.pop() for at, one in found.items() if len(one) == 1 and "General" not in one}
