"""Reading a table from a file."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from rashowidgets.files import formats, source
from rashowidgets.files.convert import ParsedTable, convert
from rashowidgets.files.reading import TYPES, Header, Reading
from rashowidgets.files.source import Original
from rashowidgets.runtime.notices import name_some, notify
from rashowidgets.table.columns import DECLARED

_DEFAULTS = {"header": "auto"}


def read_table(
    path: str | PathLike[str] | bytes,
    *,
    name: str = "",
    header: Header = "auto",
    separator: str | None = None,
    types: Mapping[Hashable, str] | None = None,
    decimal: Literal[".", ","] | None = None,
    dayfirst: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a table from a file as people save it.

    It reads CSV and other separated text, xlsx, xls, ods, Parquet, JSON Lines, ARFF, Stata and
    SPSS, also zipped. Where a file could be read in two ways, the error says which option settles
    it. Labeling shows and exports the cells of the result as they stood in the file.

    Parameters
    ----------
    path : path or bytes
        The file, or its content.
    name : str
        The file's name, when ``path`` is its content.
    header : "auto", int or None
        The row that names the columns, counted from 0 with titles and empty rows. With None,
        the columns are called ``column_1``, ``column_2`` and so on.
    separator : str, optional
        The character between cells. A space stands for any run of spaces.
    types : dict, optional
        For some columns, one of "number", "category", "date", "text", "id" and "ignore". Cells
        that are no number or date become gaps, with a notice. Models leave the last two out.
    decimal : {".", ","}, optional
        The decimal mark, for a file whose numbers all look like ``1,234``.
    dayfirst : bool, optional
        For a file whose dates all look like ``01/02/2024``.
    sheet : str, optional
        For a workbook with several tables.
    encoding : str, optional
        For text whose encoding was guessed wrongly.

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
    reading = read_file(
        path, name=name, header=header, separator=separator, types=types, decimal=decimal,
        dayfirst=dayfirst, sheet=sheet, encoding=encoding,
    )  # fmt: skip
    for notice in reading.notices:
        notify(notice)
    return reading.table


def read_file(path: str | PathLike[str] | bytes, *, name: str = "", **settings: Any) -> Reading:
    """As `read_table`, but the table comes with how it was read, and notices are only listed."""
    settings = _checked(settings)
    place = None
    if not isinstance(path, bytes | bytearray | memoryview):
        place = Path(path).expanduser().resolve()
        name, path = Path(path).name, place.read_bytes()
    read = partial(_read, bytes(path), name, settings)

    def read_with_original() -> tuple[Reading, Original]:
        again, original = read()
        return again, original()

    reading, _ = read()
    source.attach(reading.table, name, place, read_with_original)
    return reading


def read_frame(frame: pd.DataFrame, types: Mapping[Hashable, str]) -> Reading:
    """A table that is read already, with the ``types`` of `read_table` for some columns."""
    reading = Reading("", _checked({"types": types}), frame, "frame")
    if types:
        cells = ParsedTable(frame, lambda: Original(frame, {}), is_typed_by_hand=False)
        reading.table = table = convert(cells, reading, skip=())
        earlier = {n: type for n, type in frame.attrs.get(DECLARED, {}).items() if n not in types}
        now = {n: type for n, type in table.attrs.get(DECLARED, {}).items() if types.get(n) == type}
        table.attrs[DECLARED] = earlier | now
    return reading


def _checked(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings that differ from their defaults."""
    given = {k: v for k, v in settings.items() if v != _DEFAULTS.get(k) and v != {}}
    header, separator = given.get("header"), given.get("separator", ",")
    if header is not None and (type(header) is not int or header < 0):
        raise ValueError(f"header must be 'auto', a row number from 0, or None, not {header!r}.")
    is_character = isinstance(separator, str) and len(separator) == 1 and separator.isascii()
    if not is_character or separator in '"\r\n':
        raise ValueError(f"separator must be one ASCII character such as ';', not {separator!r}.")
    if given.get("decimal", ".") not in (".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {given['decimal']!r}.")
    if "types" in given:
        types = given["types"]
        if not isinstance(types, Mapping) or any(type not in TYPES for type in types.values()):
            raise ValueError(f"types must map columns to one of {name_some(TYPES)}, not {types!r}.")
        given["types"] = dict(types)
    return given


def _read(
    content: bytes, name: str, settings: dict[str, Any]
) -> tuple[Reading, Callable[[], Original]]:
    """The reading, and a function that gives its cells unread."""
    reading = Reading(name, settings)
    cells = formats.read_cells(content, reading)
    labels = source.exported_labels(cells.table.columns) if cells.is_typed_by_hand else []
    is_text = reading.format == "text"
    if labels and is_text:  # An export of ours guards texts that would run as formulas.
        original = cache(partial(_without_guards, cells.original))
        cells = cells._replace(table=_unguarded(cells.table), original=original)
    reading.table = convert(cells, reading, skip=labels)
    for column in labels:
        typed = cells.original().cells[column]
        reading.table[column] = source.read_labels_back(typed) if is_text else typed
    return reading, cells.original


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
