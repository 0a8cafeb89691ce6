"""What a cell is worth, whatever type it was read as.

Everything here is part of the label file's format (docs/label-file.md), so it rests on the
standard library and on arithmetic alone: never on a hash or a parser of pandas.
"""

import hashlib
import math
import numbers
import re
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

Cell = bool | int | float | str | None

_MISSING_WORDS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none"})
_TRUTH_WORDS = {"true": 1, "false": 0}
_INTEGER = re.compile(r"[+-]?\d{1,300}", re.ASCII)
_DECIMAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?", re.ASCII)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MISSING_CODE = np.uint64(2**64 - 1)


def to_cell(value: Any) -> Cell:
    """The JSON value that stands for ``value`` in the file."""
    if type(value) is int or (type(value) is float and math.isfinite(value)):
        return value  # The abstract types below are ten times slower to test.
    if isinstance(value, str):
        return str(value)
    if isinstance(value, np.datetime64):
        value = pd.Timestamp(value)
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, timedelta | np.timedelta64):
        return str(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real | Decimal):
        number = float(value)
        return number if math.isfinite(number) else None if math.isnan(number) else str(number)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bytes):
        return f"sha256:{hashlib.sha256(value).hexdigest()}"
    if hasattr(value, "__array__") or hasattr(value, "__array_interface__"):
        value = np.asarray(value).tolist()
    if isinstance(value, list | tuple):
        return str([to_cell(part) for part in value])
    return str(value)


def meaning(cell: Cell) -> int | float | str | datetime | None:
    """Read text as a table reader might have: as a gap, a truth value, a number or a date."""
    if not isinstance(cell, str):
        return cell
    text = cell.strip()
    word = text.lower()
    if word in _MISSING_WORDS:
        return None
    if word in _TRUTH_WORDS:
        return _TRUTH_WORDS[word]
    if _DECIMAL.fullmatch(text):
        return int(text) if _INTEGER.fullmatch(text) else float(text)
    if _ISO_DATE.fullmatch(text):
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            return text
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return text.replace("\r\n", "\n")


def same_value(first: Cell, second: Cell, single: bool = False) -> bool:
    """Whether two cells can be one value read twice; ``single`` if either was a 32-bit float."""
    a, b = meaning(first), meaning(second)
    if isinstance(first, str) and isinstance(second, str) and not isinstance(a, str | datetime):
        return first.strip() == second.strip()  # As texts, "1.10" and "1.1" are two things.
    if a == b:
        return True
    if not (isinstance(a, int | float) and isinstance(b, int | float)):
        return False
    if single:
        return bool(np.ptp(number_codes(np.array([a, b], dtype=np.float64), coarse=True)) == 0)
    # Spreadsheets keep 15 digits, and CSV readers may lose the last few of a small number.
    return (a % 1 != 0 or b % 1 != 0) and math.isclose(a, b, rel_tol=1e-14, abs_tol=1e-15)


def mix(codes: np.ndarray) -> np.ndarray:
    """SplitMix64's output function, on an array of unsigned 64-bit integers."""
    codes = codes + np.uint64(0x9E3779B97F4A7C15)
    codes = (codes ^ (codes >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    codes = (codes ^ (codes >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return codes ^ (codes >> np.uint64(31))


def text_code(text: str) -> int:
    digest = hashlib.sha256(text.encode("utf-8", "surrogatepass")).digest()
    return int.from_bytes(digest[:8], "big")


def number_codes(values: np.ndarray, coarse: bool) -> np.ndarray:
    """The bits of each number; if ``coarse``, after rounding it to a 32-bit float."""
    with np.errstate(over="ignore"):
        rounded = values.astype(np.float32).astype(np.float64) if coarse else values
    return np.where(np.isnan(rounded), MISSING_CODE, (rounded + 0.0).view(np.uint64))


def cell_codes(cells: list[Cell], coarse: bool) -> np.ndarray:
    """A 64-bit code for each cell, equal for cells that hold the same value."""
    values = np.array(cells, dtype=object)
    is_text = np.array([type(cell) is str for cell in cells], dtype=bool)
    codes = number_codes(np.where(is_text, np.nan, values).astype(np.float64), coarse)
    texts = values[is_text].tolist()
    distinct = list(set(texts))
    known = dict(zip(distinct, _codes_as_read(distinct, coarse).tolist(), strict=True))
    codes[is_text] = np.array([known[text] for text in texts], dtype=np.uint64)
    return codes


def _codes_as_read(texts: list[str], coarse: bool) -> np.ndarray:
    meanings = [meaning(text) for text in texts]
    values = [value if isinstance(value, int | float) else np.nan for value in meanings]
    codes = number_codes(np.array(values, dtype=np.float64), coarse)
    for at, value in enumerate(meanings):
        if isinstance(value, str):
            codes[at] = text_code(value)
        elif isinstance(value, datetime):
            codes[at] = (value - _EPOCH) // timedelta(microseconds=1) % 2**64
    return codes


def column_codes(column: pd.Series, coarse: bool) -> np.ndarray:
    """``cell_codes`` of a whole column, reading each distinct value once."""
    if column.dtype.kind == "M" and not isinstance(column.dtype, pd.ArrowDtype):
        moments = pd.DatetimeIndex(column).as_unit("us")
        return np.where(moments.isna(), MISSING_CODE, moments.asi8.view(np.uint64))
    which, distinct = pd.factorize(hashable(column))
    return cell_codes([*map(to_cell, distinct.tolist()), None], coarse)[which]


def hashable(column: pd.Series) -> pd.Series:
    """The column, with cells such as lists and images replaced by what the file holds of them."""
    if column.dtype.kind != "O" or isinstance(column.dtype, pd.StringDtype | pd.CategoricalDtype):
        return column
    return pd.Series([to_cell(value) for value in column.tolist()], dtype=object)
