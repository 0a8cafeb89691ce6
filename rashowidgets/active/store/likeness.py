"""Whether a cell is an earlier one that a program saved again, or that a person retouched."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from difflib import SequenceMatcher
from statistics import median

from rashowidgets.active.store.canonical import Cell, meaning, same_value

_LOCAL_DATE = re.compile(
    r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(?:,? (\d\d?):(\d\d)(?::(\d\d))? ?([ap]m)?)?", re.I
)
_DRESSED_NUMBER = re.compile(r"[$€£¥]? ?([-+]?\d[\d.,' ]{0,40}?) ?[$€£¥%]?")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TRUNCATIONS = ("microsecond", "second", "minute", "hour")
_COMPARED_LETTERS, _MOST_RETOUCHED = 400, 0.25


def resembles(old: Cell, new: Cell) -> bool:
    """Whether one cell may be the other rounded, or written in another format."""
    if old == new or same_value(old, new):
        return True
    if isinstance(old, str) and isinstance(new, str) and _words(old) == _words(new):
        return True
    if any(_rounds_to(a, b) or _rounds_to(b, a) for a in numbers(old) for b in numbers(new)):
        return True
    if not (isinstance(old, str) or isinstance(new, str)):
        return False
    return any(_cuts_to(a, b) or _cuts_to(b, a) for a in _moments(old) for b in _moments(new))


def is_retouched(old: str, new: str, others: Sequence[str]) -> bool:
    """Whether a text was slightly edited. ``others`` show how alike any two texts are."""
    fewer, more = sorted((set(_words(old)), set(_words(new))), key=len)
    if fewer <= more and 2 * len(fewer) >= len(more):
        return True
    distance = _distance(old, new)
    usual = median(_distance(old, other) for other in others) if others else 1.0
    return distance <= min(_MOST_RETOUCHED, usual / 2)


def _distance(first: str, second: str) -> float:
    texts = first[:_COMPARED_LETTERS], second[:_COMPARED_LETTERS]
    return 1 - SequenceMatcher(None, *texts, autojunk=False).ratio()


def _words(text: str) -> list[str]:
    return text.casefold().split()


def numbers(cell: Cell) -> list[float]:
    """What a cell may be worth: "1,250" and "31%" have two readings each."""
    if isinstance(value := meaning(cell), int | float):
        return [value] if abs(value) < 1e300 else []
    if not (isinstance(value, str) and (found := _DRESSED_NUMBER.fullmatch(value))):
        return []
    readings = []
    for decimal, grouping in (".", ",' "), (",", ".' "):
        with suppress(ValueError):
            readings.append(float(found[1].translate(str.maketrans(decimal, ".", grouping))))
    return readings + [reading / 100 for reading in readings if value.endswith("%")]


def _rounds_to(long: float, short: float) -> bool:
    if long % 1 == short % 1 == 0:  # Floats and spreadsheets keep 15 digits of a long ID.
        return math.isclose(long, short, rel_tol=1e-14)
    last_digit = int(Decimal(f"{short:.14g}").as_tuple().exponent)  # Parsers blur the 15th.
    return abs(long - short) <= 0.500001 * 10.0**last_digit


def _moments(cell: Cell) -> list[datetime]:
    """When a cell may be: a date, a local one in either order, or a count of JSON's."""
    if isinstance(value := meaning(cell), datetime):
        return [value]
    moments = []
    if isinstance(value, int | float):
        for per_second in (1, 10**3, 10**6, 10**9):
            with suppress(OverflowError):
                moments.append(_EPOCH + timedelta(seconds=value / per_second))
    elif value and (found := _LOCAL_DATE.fullmatch(value)):
        first, second, year, hour, minute, seconds = (int(n or 0) for n in found.groups()[:6])
        if found[7]:
            hour = hour % 12 + 12 * (found[7].lower() == "pm")
        for century in (1900, 2000) if year < 100 else (0,):
            for month, day in (first, second), (second, first):
                with suppress(ValueError):
                    moments.append(
                        datetime(century + year, month, day, hour, minute, seconds, 0, UTC)
                    )
    return moments


def _cuts_to(long: datetime, short: datetime) -> bool:
    for part in _TRUNCATIONS:
        if abs(long - short) < timedelta(milliseconds=1):
            return True
        long = long.replace(**{part: 0})  # type: ignore[arg-type]
    return long == short
