"""Reading CSV and its kin. Arrow parses the cells."""

import csv
import io
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from itertools import compress, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rashowidgets.files import dialect, layout
from rashowidgets.files.convert import MISSING, ParsedTable
from rashowidgets.files.reading import Reading
from rashowidgets.files.source import Original, part_of
from rashowidgets.table import codes, text

_GLANCE_BYTES, _FEWEST_ROWS = 50_000, 8
_EXACT = 2**53
_FLOAT, _WHOLE, _TRUTH, _TEXT = pa.float64(), pa.int64(), pa.bool_(), pa.large_string()
_EMPTY = pa.scalar("", _TEXT)
_SCANNED_BYTES = 2**17


def read_delimited(content: bytes, reading: Reading) -> ParsedTable:
    content = dialect.to_utf8(content, reading)
    separator = reading.settings.get("separator") or dialect.find_separator(content)
    reading.separator = separator
    if separator == " ":
        content = re.sub(rb"(?m)^ +| +$", b"", content)
    content = dialect.mend_quotes(content, separator, reading)
    rows, ends = _glance(content, separator, reading.settings.get("header"))
    reading.top_rows = rows
    head = layout.find_head(_with_row_names(rows, content, separator), reading)
    numbers = _decimal_mark(rows[head.start :], separator, reading.settings.get("decimal"))
    reading.decimal = "," if numbers == "comma" else "."
    is_spaced = (
        f"{separator} ".encode() in content[: ends[head.start]].rstrip().rpartition(b"\n")[2]
    )
    is_spaced = is_spaced or (reading.header is None and f"{separator} ".encode() in content[:200])
    body = _Body(content[ends[head.start] :], separator, len(head.names), reading.decimal)
    body.parse(first_row=rows[head.start] if head.start < len(rows) else [])
    table, columns = layout.trim(body.typed(), head, reading)
    _refuse_spilled(table, columns, head, separator)
    if separator == "\t" and body.spans_whole_rows():
        reading.notices.append(
            "A quoted cell spans lines that each look like a row. If they are rows, remove the "
            "quote that opens it."
        )

    @cache
    def original() -> Original:
        cells = body.texts(range(body.width))
        if is_spaced:  # Spaces after a separator are then style, and no part of the cell.
            cells = cells.apply(lambda column: column.str.lstrip(" ").replace("", None))
        return part_of(cells, head.names, table, columns, separator, reading.decimal)

    names = dict(zip(columns.tolist(), table.columns.tolist(), strict=True))
    doubtful = [at for at in body.may_be_codes(names) if at in names]
    table = table.copy(deep=False)
    if len(table) < body.n_rows:  # The gaps of empty rows made floats of whole numbers.
        whole = (names[at] for at in body.whole if at in names and at not in body.long)
        table = table.astype({name: "int64" for name in whole if not table[name].hasnans})
    categories = []
    for at, cells in body.texts(doubtful).items() if doubtful else ():
        cells = cells.iloc[table.index]
        texts = [cell.strip() for cell in cells.dropna().unique().tolist()]
        texts = [cell for cell in texts if cell not in MISSING]
        if at in body.unusual or codes.are_codes(names[at], texts):
            table[names[at]] = cells
        elif body.has_quoted_zeros and codes.merge_as_numbers(texts):
            categories.append(names[at])
    return ParsedTable(table, original, numbers, categories)


def _glance(content: bytes, separator: str, header: Any) -> tuple[layout.Rows, list[int]]:
    """The first rows, and the position at which each starts, with that of the next one."""
    rows, ends, above = [], [0], header if isinstance(header, int) else 0
    for row, end in islice(dialect.split_rows(content, separator), above + layout.GLANCE_ROWS):
        rows.append(list(map(str.strip, row)))
        ends.append(end)
        if end > _GLANCE_BYTES and len(rows) >= above + _FEWEST_ROWS:
            break
    if rows and rows[0][:1] == ["sep="]:
        rows[0] = []
    return rows, ends


def _with_row_names(rows: layout.Rows, content: bytes, separator: str) -> layout.Rows:
    """R writes no name above its row names."""
    below = [row for row in rows[1:] if row]
    is_short = (
        len(below) > 1
        and {*map(len, below)} == {len(rows[0]) + 1}
        and any(row[-1] for row in below)
        and len({row[0] for row in below}) == len(below)
        and (len(rows[0]) > 1 or content.startswith(b'"'))
    )
    # Unless the row names are quoted, a comma too many is more likely a decimal one.
    if is_short and (separator != "," or re.match(b'".*\n"', content)):
        return [["", *rows[0]], *rows[1:]]
    return rows


def _decimal_mark(rows: layout.Rows, separator: str, given: str | None) -> text.Notation | None:
    """The mark that the file's unambiguous numbers use."""
    if given:
        return "comma" if given == "," else "point"
    cells = (cell for row in rows for cell in row[:200] if "," in cell or "." in cell)
    cells = (cell for cell in cells if len(cell) < 40 and not cell[0].isalpha())
    judged = islice(cells, 30 if separator == "," else None)
    texts = list(dict.fromkeys(judged))
    point = [cell for cell in texts if text.spells(cell, "point")]
    if lead := len(point) - sum(text.spells(cell, "comma") for cell in texts):
        return "point" if lead > 0 else "comma"
    doubtful = [cell for cell in point if "." in cell and text.spells(cell, "comma")]
    if separator == ";" and doubtful:
        raise text.ambiguous_number("The file", doubtful[0])
    return None


def _refuse_spilled(
    table: pd.DataFrame, columns: np.ndarray, head: layout.Head, separator: str
) -> None:
    if columns[-1] >= len(head.names):
        spilled = table.iloc[:, columns >= len(head.names)].notna().any(axis=1).idxmax()
        raise ValueError(
            f"Row {head.start + spilled + 1:,} has more cells than the header has names. "
            f"Put quotes around cells that hold {separator!r}, or name every column."
        )


class _Body:
    """The rows below the header. Columns are known by their positions."""

    def __init__(self, content: bytes, separator: str, width: int, decimal: str) -> None:
        self.content, self.separator, self.width, self.decimal = content, separator, width, decimal
        self.unusual: list[int] = []
        if not content or content.isspace():
            raise ValueError("The file has a header but no rows.")
        if not content.endswith(b"\n") and b"\n" not in content:
            self.content += b"\n"
        self.has_quoted_zeros = bool(re.search(rb'"\d+\.\d+0"', content[:_GLANCE_BYTES]))
        if separator == " ":
            self._make_even()

    def parse(self, first_row: list[str]) -> None:
        """Arrow tries one type after another on each column, which the first row can spare it."""
        fraction = re.compile(rf"-?\d+[{self.decimal}]\d+")
        expected = {
            str(at): _FLOAT for at, cell in enumerate(first_row) if fraction.fullmatch(cell)
        }
        for at, cell in enumerate(first_row):
            if cell[:1].isalpha() and not text.may_be_value(cell):
                expected[str(at)] = _TEXT
        for types in (expected, {}):
            with suppress(pa.ArrowInvalid):
                self._table = self._parse(null_values=MISSING, column_types=types)
                return
        self._make_even()  # Arrow takes only rows of one length.
        self._table = self._parse(null_values=MISSING)

    def _make_even(self) -> None:
        rows = [row for row, _ in dialect.split_rows(self.content, self.separator)] or [[]]
        self.width = max(self.width, *map(len, rows))
        even = io.StringIO()
        writer = csv.writer(even, delimiter=self.separator, lineterminator="\n")
        writer.writerows(row + [""] * (self.width - len(row)) for row in rows)
        self.content = even.getvalue().encode()

    def _parse(self, **options: Any) -> pa.Table:
        return pyarrow.csv.read_csv(
            pa.BufferReader(self.content),
            pyarrow.csv.ReadOptions(
                column_names=list(map(str, range(self.width))),
                use_threads=len(self.content) > max(2**19, self.width * 2**12),
                block_size=min(max(2**19, self.width * 2**12), 2**30),
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=b'"' in self.content,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(
                decimal_point=self.decimal, check_utf8=False,
                true_values=["True", "true", "TRUE"], false_values=["False", "false", "FALSE"],
                **options,
            ),
        )  # fmt: skip

    def typed(self) -> pd.DataFrame:
        """Plain numbers and ISO dates as such, and the rest as text. Empty cells are gaps."""
        table, types = self._table, self._table.schema.types
        self._ids = np.array([type.id for type in types])
        changed = {}
        for at in np.flatnonzero(~np.isin(self._ids, [_FLOAT.id, _WHOLE.id, _TRUTH.id])).tolist():
            if types[at] in (_TEXT, pa.string()):
                changed[at] = _without_blanks(table[at])
            elif pa.types.is_date(types[at]) or pa.types.is_timestamp(types[at]):
                changed[at] = table[at].cast(pa.timestamp("us"), safe=False)
            elif pa.types.is_null(types[at]):
                changed[at] = table[at].cast(_FLOAT)
            else:  # such as times of day
                self.unusual.append(at)
        columns = [changed.get(at, column) for at, column in enumerate(table.columns)]
        table = pa.Table.from_arrays(columns, table.schema.names) if changed else table
        self._frame = table.to_pandas(use_threads=False)
        return self._frame

    def texts(self, columns: Sequence[int]) -> pd.DataFrame:
        names = list(map(str, columns))
        table = self._parse(
            include_columns=names, column_types=dict.fromkeys(names, _TEXT), null_values=[""],
            strings_can_be_null=True,
        )  # fmt: skip
        return table.to_pandas().set_axis(list(columns), axis=1)

    @property
    def n_rows(self) -> int:
        return len(self._table)

    @property
    def whole(self) -> list[int]:
        return np.flatnonzero(self._ids == _WHOLE.id).tolist()

    def may_be_codes(self, names: dict[int, str]) -> list[int]:
        """The columns that may have lost something as numbers: zeros, or the last digits."""
        if self.has_quoted_zeros or _has_padded_numbers(self.content, self.separator):
            numeric = np.flatnonzero(np.isin(self._ids, [_FLOAT.id, _WHOLE.id]))
            return sorted({*numeric.tolist(), *self.unusual})
        likely = codes.likely_code_names(names.values())
        named = (at for at in self._floats if names.get(at) in likely)
        return sorted({*self.long, *named, *self.unusual})

    @cached_property
    def _floats(self) -> list[int]:
        return [at for at, dtype in enumerate(self._frame.dtypes.tolist()) if dtype.kind == "f"]

    @cached_property
    def long(self) -> set[int]:
        """The columns of floats that are too large to hold every whole number."""
        values = self._frame.iloc[:, self._floats].to_numpy(float)
        is_long = np.fmax.reduce(values, axis=0, initial=0) >= _EXACT
        return set(compress(self._floats, is_long))

    def spans_whole_rows(self) -> bool:
        """Whether two stray quotes may have paired up, and swallowed the rows between them."""
        if b'"' not in self.content:
            return False
        n_lines = self.content.rstrip(b"\n").count(b"\n") + 1
        n_separators = self.content.count(self.separator.encode())
        return n_lines > len(self._table) and 0 < n_separators == n_lines * (self.width - 1)


def _has_padded_numbers(content: bytes, separator: str) -> bool:
    """Whether some cell is like 007. NumPy rules that out four times faster than the search."""
    mark, cells = ord(separator), np.frombuffer(content, np.uint8)
    edge = rf"[\n\x{mark:02x}]"
    for start in range(0, len(cells), _SCANNED_BYTES):
        part = cells[start : start + _SCANNED_BYTES + 2]
        before, after = part[:-2], part[2:]
        starts = (part[1:-1] == ord("0")) & ((before <= ord('"')) | (before == mark))
        if (
            re.match(b'[ "]*0[0-9]', content)
            or (starts & (after >= ord("0")) & (after != mark)).any()
        ):
            padded = rf'(?:^|{edge})[ "]*0[0-9xX][0-9a-fA-F.]*[ "]*(?:$|{edge})'
            whole = pa.array([content], pa.large_binary())
            return pc.match_substring_regex(whole, padded)[0].as_py()
    return False


def _without_blanks(column: pa.ChunkedArray) -> pa.ChunkedArray:
    is_blank = pc.or_(pc.equal(column, _EMPTY), pc.ascii_is_space(column))
    return pc.if_else(is_blank, None, column) if pc.any(is_blank).as_py() else column
