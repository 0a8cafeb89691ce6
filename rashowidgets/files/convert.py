"""What the text in a file's columns means: numbers, dates, codes, words and gaps."""

import re
from collections.abc import Callable, Collection, Hashable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rashowidgets.files.reading import Reading, UnreadableColumn
from rashowidgets.files.source import Original
from rashowidgets.runtime.notices import name_some
from rashowidgets.table import dates, text
from rashowidgets.table.columns import DECLARED
from rashowidgets.table.variable import distinct_texts, stored_kind

MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>"]

_DATE_NOTATIONS: dict[bool | None, text.Notation] = {True: "day_first", False: "month_first"}
_CODE = re.compile("(?!YES$|TRUE$|FALSE$)[A-Z]{2,5}")
_WHOLE = re.compile(r"[-+]?[0-9]{1,15}")
_GLANCE_ROWS = 20


class ParsedTable(NamedTuple):
    """A table as its parser gave it, and a function that gives its cells unread.

    ``numbers`` is the decimal mark if the file shows it, and ``categories`` are known to be such.
    A format that stores types is not ``is_typed_by_hand``.
    """

    table: pd.DataFrame
    original: Callable[[], Original]
    numbers: text.Notation | None = None
    categories: Sequence[str] = ()
    is_typed_by_hand: bool = True


def convert(cells: ParsedTable, reading: Reading, skip: Collection[str]) -> pd.DataFrame:
    frame = (
        cells.table.reset_index(drop=True) if cells.is_typed_by_hand else cells.table.copy(False)
    )
    given = reading.settings.get("types", {})
    if unknown := [name for name in given if name not in frame.columns]:
        raise ValueError(
            f"types names {name_some(unknown)}, but the file has {name_some(frame, 30)}."
        )
    types = dict.fromkeys(cells.categories, "category") | given
    converter = _Converter(cells, reading)
    for at, (name, dtype) in enumerate(
        zip(frame.columns.tolist(), frame.dtypes.tolist(), strict=True)
    ):
        if types.get(name, "ignore") != "ignore":
            frame.isetitem(at, converter.as_type(frame.iloc[:, at], types[name]))
        elif cells.is_typed_by_hand and dtype.kind == "O" and name not in skip:
            try:
                if (column := converter.infer(typed := frame[name])) is not typed:
                    frame.isetitem(at, column)
            except ValueError as error:
                if name in types:  # No doubt about an ignored column matters.
                    continue
                if isinstance(error, text.Ambiguous):
                    raise
                raise UnreadableColumn(str(error), name) from None
    if declared := {name: type for name, type in given.items() if type not in ("category", "date")}:
        frame.attrs[DECLARED] = declared
    return frame


class _Converter:
    def __init__(self, cells: ParsedTable, reading: Reading) -> None:
        self.cells, self.reading = cells, reading
        marks: dict[str | None, text.Notation] = {".": "point", ",": "comma"}
        self.hints = {
            cells.numbers or marks.get(reading.settings.get("decimal")),
            _DATE_NOTATIONS.get(reading.settings.get("dayfirst")),
        }

    def infer(self, column: pd.Series) -> pd.Series:
        """Numbers and dates typed as text become numbers and dates; other text is trimmed."""
        if column.dtype == object and stored_kind(present := column.mask(column.isin(MISSING))):
            return present.infer_objects()
        if column.dtype != object and (words := _as_plain_words(column)) is not None:
            return words
        codes, texts = distinct_texts(column)
        gaps = set(MISSING) - ({"NA"} if self._is_na_a_code(column.name, texts) else set())
        texts = ["" if cell in gaps else cell for cell in texts]
        return _spread(self._interpret(column.name, texts), codes, column.index)

    def as_type(self, column: pd.Series, type: str) -> pd.Series:
        kind = stored_kind(column)
        if type == "category" and (column.dtype.kind in "ib" or not self.cells.is_typed_by_hand):
            return column.astype("category")
        if (type, kind) in (("number", "numeric"), ("date", "date")):
            return column.infer_objects()
        if (type, kind) == ("number", "boolean"):
            return column.astype(float)
        typed = column
        if self.reading.format == "text" or type != "number":
            typed = self.cells.original().cells[column.name]
        codes, texts = distinct_texts(typed)
        if type in ("number", "date"):
            return _spread(self._force(column.name, texts, type), codes, column.index)
        gaps = MISSING if kind or "NA" in self._gap_marks else [""]
        words = pd.Series([np.nan if cell in gaps else cell for cell in texts])
        words = _spread(words, codes, column.index)
        return words.astype("category") if type == "category" else words

    def _interpret(self, name: Hashable, texts: list[str]) -> pd.Series:
        present = list(filter(None, texts))
        if present and all(cell.lower() in ("true", "false") for cell in present):
            return pd.Series([cell.lower() == "true" if cell else np.nan for cell in texts])
        with suppress(text.UnreadableCells):  # kept as typed; a model will refuse the cells by name
            notation = text.find_notation(name, texts, self.hints)
            if notation and notation != "time":
                parsed = self._parse(name, texts, notation)
                self._tell_gaps(
                    name, [c for c in present if c.isalpha() and text.is_missing_word(c)]
                )
                return parsed
        return pd.Series([cell or np.nan for cell in texts])

    def _parse(self, name: Hashable, texts: list[str], notation: text.Notation) -> pd.Series:
        parsed = text.parse(name, texts, notation)
        if notation in ("point", "comma"):
            self.reading.decimal = "," if notation == "comma" else self.reading.decimal
            return parsed.astype(np.int64) if all(map(_WHOLE.fullmatch, texts)) else parsed
        if notation != "iso":
            self.reading.dayfirst = notation == "day_first"
        if any(map(dates.has_short_year, texts)):
            self.reading.notices.append(
                f"Column {name!r} has two-digit years, which were read as {parsed.min().year} to "
                f"{parsed.max().year}."
            )
        return parsed.dt.tz_localize(None)

    def _force(self, name: Hashable, texts: list[str], type: str) -> pd.Series:
        """Cells that are not of this type become gaps."""
        if type == "date":  # Digits alone are dates only on the user's word.
            texts = [re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", cell) for cell in texts]
        fits = text.spells_number if type == "number" else dates.spells_date
        kept = [cell if fits(cell) else "" for cell in texts]
        if not (present := list(filter(None, kept))):
            raise ValueError(f"Column {name!r} holds no {type}s, but {name_some(texts, 3)}.")
        self._tell_gaps(name, [cell for cell in texts if not fits(cell) and cell not in MISSING])
        find = text.decimal_mark if type == "number" else text.date_order
        return self._parse(name, kept, find(name, present, self.hints))

    def _tell_gaps(self, name: Hashable, words: list[str]) -> None:
        if words:
            self.reading.notices.append(f"In column {name!r}, took {name_some(words, 5)} for gaps.")

    def _is_na_a_code(self, name: Hashable, texts: list[str]) -> bool:
        """NA is Namibia or North America among codes, unless the file writes its gaps so."""
        if "NA" not in texts or not _are_codes(texts) or "NA" in self._gap_marks:
            return False
        if "" not in self._gap_marks:
            if not all(len(cell) == 2 for cell in texts):
                return False
            self.reading.notices.append(
                f"In column {name!r}, NA was read as a code. Empty those cells if they are gaps."
            )
        return True

    @cached_property
    def _gap_marks(self) -> set[str]:
        """Whether the file has empty cells, and NA outside columns of codes."""
        marks = set()
        for _, column in self.cells.original().cells.items():
            codes, texts = distinct_texts(column)
            marks |= {""} if (codes < 0).any() else set()
            marks |= {"NA"} if "NA" in texts and not _are_codes(texts) else set()
        return marks


def _are_codes(texts: list[str]) -> bool:
    others = [cell for cell in texts if cell not in MISSING]
    return bool(others) and sum(bool(_CODE.fullmatch(c)) for c in others) >= 0.9 * len(others)


def _spread(distinct: pd.Series, codes: np.ndarray, index: pd.Index) -> pd.Series:
    return pd.Series(distinct.array.take(codes, allow_fill=True), index)


def _as_plain_words(column: pd.Series) -> pd.Series | None:
    """The column tidied by Arrow, if it holds a word, and so neither numbers nor dates."""
    cells = pa.array(column)
    if all(text.may_be_value(text.tidy(cell or "")) for cell in cells[:_GLANCE_ROWS].to_pylist()):
        return None
    is_tidy = pc.and_(pc.string_is_ascii(cells), pc.equal(pc.ascii_trim(cells, " \t\n\0"), cells))
    is_gap = pc.is_in(cells, pa.array(MISSING, cells.type))
    doubtful = pc.unique(cells.filter(pc.or_(pc.invert(is_tidy), is_gap))).to_pylist()
    changes = {cell: new for cell in doubtful if (new := text.tidy(cell)) != cell or new in MISSING}
    if not changes or "NA" in changes.values():
        return None if changes else column
    tidied = pa.array([None if new in MISSING else new for new in changes.values()], cells.type)
    at = pc.index_in(cells, pa.array(list(changes), cells.type))
    return pc.if_else(at.is_null(), cells, tidied.take(at)).to_pandas().set_axis(column.index)
