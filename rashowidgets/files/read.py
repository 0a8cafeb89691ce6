"""Reading a table from a file."""

import gzip
import io
import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes
from pandas.api.extensions import take
from python_calamine import CalamineError

from rashowidgets.files import layout, source
from rashowidgets.files.source import Original
from rashowidgets.runtime.notices import muted, name_some
from rashowidgets.table import text
from rashowidgets.table.frames import as_frame
from rashowidgets.table.variable import distinct_texts, stored_kind

_MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>"]
_FORMATTED_ROWS = 100
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252"]
_NUMBER_NOTATIONS: dict[str | None, text.Notation | None] = {".": "point", ",": "comma", None: None}
_DATE_NOTATIONS: dict[bool | None, text.Notation] = {True: "day_first", False: "month_first"}


def read_table(
    path: str | PathLike[str] | bytes,
    *,
    name: str = "",
    decimal: Literal[".", ","] | None = None,
    dayfirst: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, xlsx or Parquet file as people save it.

    The separator, the decimal mark and the header row are found in the file. Where it could
    be read in two ways, the error says which option settles it. Labeling shows and exports the
    cells of the result as they stood in the file.

    Parameters
    ----------
    path : path or bytes
        The file, or its content.
    name : str
        The file's name, when ``path`` is its content.
    decimal : {".", ","}, optional
        The decimal mark, for a file whose numbers all look like ``1,234``.
    dayfirst : bool, optional
        For a file whose dates all look like ``01/02/2024``.
    sheet : str, optional
        For a workbook with several tables.
    encoding : str, optional
        For text that is not UTF-8, UTF-16 or Western European Windows.

    Returns
    -------
    DataFrame
        With numbers and dates read as such.

    Examples
    --------
    >>> read_table(b"Our study\\n\\nage;height\\n31;1,85\\n47;1,6\\n")
       age  height
    0   31    1.85
    1   47    1.60
    """
    if decimal not in _NUMBER_NOTATIONS:
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    place = None
    if not isinstance(path, bytes | bytearray | memoryview):
        place = Path(path).expanduser().resolve()
        name, path = Path(path).name, place.read_bytes()
    suffix = Path(name).suffix.lower()
    if suffix in (".parquet", ".pq"):
        return as_frame(pd.read_parquet(io.BytesIO(path)))
    if suffix in (".xls", ".ods", ".numbers", ".json", ".zip", ".sav", ".dta", ".rds", ".pdf"):
        raise ValueError(f"{name!r} is not CSV, TSV, xlsx or Parquet. Save it as one of those.")
    read = partial(_read, bytes(path), name, decimal, dayfirst, sheet, encoding)

    def read_with_original() -> tuple[pd.DataFrame, Original]:
        with muted():
            frame, original = read()
            return frame, original()

    frame, _ = read()
    source.attach(frame, name, place, read_with_original)
    return frame


def _read(
    content: bytes,
    name: str,
    decimal: str | None,
    dayfirst: bool | None,
    sheet: str | None,
    encoding: str | None,
) -> tuple[pd.DataFrame, Callable[[], Original]]:
    """The table, and a function that gives its cells unread."""
    content = gzip.decompress(content) if name.lower().endswith(".gz") else content
    numbers = _NUMBER_NOTATIONS[decimal]
    is_workbook = Path(name).suffix.lower() in (".xlsx", ".xlsm")
    if is_workbook:
        frame, original = _read_workbook(content, sheet)
    else:
        frame, original, numbers = _read_delimited(_decode(content, encoding), numbers)
    frame = as_frame(frame).reset_index(drop=True)
    labels = source.exported_labels(frame.columns)
    if labels and not is_workbook:  # An export of ours guards texts that would run as formulas.
        frame = _unguarded(frame)
        original = cache(partial(_without_guards, original))
    hints = {numbers, _DATE_NOTATIONS.get(dayfirst)}
    for position, (column, dtype) in enumerate(frame.dtypes.items()):
        if column in labels:
            cells = original().cells[column]
            frame.isetitem(position, cells if is_workbook else source.read_labels_back(cells))
        elif dtype.kind == "O":
            frame.isetitem(position, _convert(frame.iloc[:, position], hints))
    return frame, original


def _unguarded(frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.rename(columns=source.unguard)
    for position in [p for p, dtype in enumerate(frame.dtypes) if dtype.kind == "O"]:
        column = frame.iloc[:, position]
        cells = list(map(source.unguard, column.tolist()))
        frame.isetitem(position, pd.Series(cells, column.index, column.dtype))
    return frame


def _without_guards(original: Callable[[], Original]) -> Original:
    guarded = original()
    names = {source.unguard(name): source.unguard(was) for name, was in guarded.names.items()}
    return replace(guarded, cells=_unguarded(guarded.cells), names=names)


def _original(
    cells: pd.DataFrame, header: list[Any], table: pd.DataFrame, columns: np.ndarray
) -> Original:
    """The part of a file's ``cells`` that became ``table``."""
    part = cells.iloc[table.index, columns].set_axis(table.columns, axis=1).reset_index(drop=True)
    typed = [header[at] if at < len(header) and pd.notna(header[at]) else "" for at in columns]
    names = dict(zip(table.columns, map(str, typed), strict=True))
    return Original(part.astype(object).where(part.notna(), None), names)


def _decode(content: bytes, encoding: str | None) -> str:
    decoded = from_bytes(content, cp_isolation=[encoding] if encoding else _ENCODINGS, threshold=1)
    if not decoded:
        raise ValueError("The file is not text in a known encoding. Save it as CSV UTF-8.")
    return re.sub("\r+\n?", "\n", str(decoded.best()))


def _read_delimited(
    content: str, numbers: text.Notation | None
) -> tuple[pd.DataFrame, Callable[[], Original], text.Notation | None]:
    separator, rows, line_ends = layout.split_first_rows(content)
    width = max(map(len, rows), default=0)
    padded = [[cell or None for cell in row] + [None] * (width - len(row)) for row in rows]
    header = layout.find_header(pd.DataFrame(padded, dtype=object))
    glance = dict.fromkeys(cell for row in rows[header + 1 :] for cell in row[:200])
    numbers = numbers or _decimal_mark(list(glance), separator)
    *_, header_line, content = ["", *content.split("\n", line_ends[header])]
    try:
        body = _read_cells(content, separator, width, numbers)
    except pd.errors.ParserError as error:
        raise ValueError(
            f"The rows do not fit the header; check their quotes and separators. Counting from "
            f"below the header: {str(error).rpartition('error: ')[2].strip()}."
        ) from None
    spilled = body.iloc[:, len(rows[header]) :].notna().any(axis=1)
    if spilled.any():
        raise ValueError(
            f"Row {header + 2 + spilled.argmax():,} has more cells than the header has names. "
            f"Put quotes around cells that hold {separator!r}, or name every column."
        )
    table, columns = layout.trim(body, padded[header])

    def original() -> Original:
        # Spaces after a separator belong to the cell, unless the header shows that they are style.
        is_spaced = f"{separator} " in header_line or f'{separator} "' in content
        cells = _parse(
            content.encode(), separator, width, dtype=object, na_values=[""],
            skipinitialspace=is_spaced,
        )  # fmt: skip
        if len(cells) != len(body):
            cells = _parse(content.encode(), separator, width, dtype=object, na_values=[""])
        decimal = "," if numbers == "comma" else "."
        unread = _original(cells, padded[header], table, columns)
        return replace(unread, separator=separator, decimal=decimal)

    return table, original, numbers


def _parse(content: bytes, separator: str, width: int, **options: Any) -> pd.DataFrame:
    return pd.read_csv(
        io.BytesIO(content),
        sep=separator,
        names=range(width + 1),  # a spare column shows rows that are too long
        index_col=False,
        skip_blank_lines=False,
        keep_default_na=False,
        low_memory=False,
        **{"skipinitialspace": True} | options,
    )


def _read_cells(
    content: str, separator: str, width: int, numbers: text.Notation | None
) -> pd.DataFrame:
    """Numbers become numbers, but for codes with leading zeros, wherever the first one stands."""
    decimal = "," if numbers == "comma" else "."
    read = partial(_parse, content.encode(), separator, width, decimal=decimal, na_values=_MISSING)
    body = read()
    padded, mark = f"\n{content}\n", re.escape(separator)
    if not any(re.search(rf'{start}[ "]*0[0-9]+[ "]*[{mark}\n]', padded) for start in (mark, "\n")):
        return body
    whole = [c for c in body.select_dtypes("number") if not (body[c] % 1).any()]
    cells = read(dtype=dict.fromkeys(whole, object))
    for column in whole:
        if any(text.LEADING_ZERO.fullmatch(c.strip()) for c in cells[column].dropna().unique()):
            body[column] = cells[column]
    return body


def _decimal_mark(texts: list[str], separator: str) -> text.Notation | None:
    """The mark that the file's unambiguous numbers use."""
    point = [cell for cell in texts if text.spells(cell, "point")]
    if lead := len(point) - sum(text.spells(cell, "comma") for cell in texts):
        return "point" if lead > 0 else "comma"
    doubtful = [cell for cell in point if "." in cell and text.spells(cell, "comma")]
    if separator == ";" and doubtful:
        raise ValueError(
            f"The file is ambiguous: the point in {doubtful[0]!r} may mark decimals or "
            "thousands. Read it with decimal='.' or decimal=','."
        )
    return None


def _read_workbook(
    content: bytes, sheet: str | None
) -> tuple[pd.DataFrame, Callable[[], Original]]:
    try:
        sheets = pd.read_excel(
            io.BytesIO(content),
            sheet_name=None,
            header=None,
            dtype=object,
            keep_default_na=False,
            na_values=[""],
            engine="calamine",
        )
    except CalamineError:
        raise ValueError(
            "The workbook is damaged, has a password, or is not xlsx. Save it again without one."
        ) from None
    tables = [title for title, cells in sheets.items() if min(cells.shape) > 1] or [*sheets][:1]
    if sheet not in sheets and (sheet is not None or len(tables) > 1):
        raise ValueError(
            f"The workbook has the sheets {name_some(tables)}. Choose one with sheet=, or save "
            "it as a file of its own."
        )
    typed = sheets[sheet or tables[0]]
    cells = typed.mask(typed.isin(_MISSING))
    header = layout.find_header(cells)
    table, columns = layout.trim(cells.iloc[header + 1 :], cells.iloc[header].tolist())

    @cache
    def original() -> Original:
        unread = _original(typed.iloc[header + 1 :], typed.iloc[header].tolist(), table, columns)
        formats = _number_formats(content, sheet or tables[0], header + 1)
        named = zip(table.columns, columns, strict=True)
        return source.with_formats(
            unread, {name: formats[at] for name, at in named if at in formats}
        )

    return table, original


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


def _convert(column: pd.Series, hints: text.Hints) -> pd.Series:
    """Numbers and dates typed as text become numbers and dates; other text is trimmed."""
    if stored_kind(column):
        return column.infer_objects()
    codes, texts = distinct_texts(column)
    distinct = _interpret(column.name, texts, hints)
    return pd.Series(take(distinct.array, codes, allow_fill=True), column.index)


def _interpret(name: Hashable, texts: list[str], hints: text.Hints) -> pd.Series:
    if all(cell.lower() in ("true", "false") for cell in texts):
        return pd.Series([cell.lower() == "true" for cell in texts])
    with suppress(text.UnreadableCells):  # kept as typed; a model will refuse the cells by name
        if notation := text.find_notation(name, texts, hints):
            parsed = text.parse(name, texts, notation)
            return parsed.dt.tz_localize(None) if parsed.dtype.kind == "M" else parsed
    return pd.Series([cell or np.nan for cell in texts])
