"""How an exported Python model reads raw cells. The text of these functions is copied into it.

They do for one cell, with the standard library alone, what `Variable.encode` does for a column.
"""

import datetime
import re
import unicodedata
from math import isinf, nan

from rashowidgets.table.text import MISSING_WORDS, TRUTHS

# Exported from here on.


def is_missing(value: object) -> bool:
    return value is None or (str(value) in ("nan", "NaT", "<NA>") and not isinstance(value, str))


def text(row: dict, name: object) -> str:
    """A cell without the differences that nobody can see. A missing one is empty."""
    if name not in row:
        raise ValueError(f"The model needs the missing column {name!r}. For a gap, give None.")
    cell = "" if is_missing(row[name]) else unicodedata.normalize("NFC", str(row[name]))
    return cell.translate({0xA0: " ", 0x202F: " ", 0x200B: None, 0xFEFF: None}).strip(" \t\r\n\0")


def fold(cell: str) -> str:
    cell = unicodedata.normalize("NFKC", cell).casefold()
    return cell.rstrip(".") or cell


def level(row: dict, name: object, levels: tuple, spellings: dict, unseen: object) -> object:
    if (cell := text(row, name)) in levels or not cell:
        return cell or None
    whole = fold(cell).removesuffix(".0")
    return spellings.get((whole.lstrip("0") or "0") if whole.isdecimal() else fold(cell), unseen)


def tick(row: dict, name: object) -> float:
    cell = text(row, name)
    return float(cell.lower() not in MISSING_WORDS and TRUTHS.get(fold(cell), True))


def number(row: dict, name: object, decimal: str) -> float:
    cell = text(row, name)
    if cell.lower() in MISSING_WORDS:
        return nan
    if isinstance(span := row[name], datetime.timedelta):
        return span / datetime.timedelta(days=1)
    if not isinstance(row[name], str):
        value = float(row[name])
    elif fold(cell) in TRUTHS:
        value = float(TRUTHS[fold(cell)])
    else:
        cell = re.sub(r" ?[$\u20ac\xa3\xa5%] ?", "", fold(cell)).replace("\u2212", "-")
        cell = re.sub(r"^\((.*)\)$", r"-\1", cell)
        grouping = "[ '\u2019" + (",]" if decimal == "." else ".]")
        if re.match(rf"[-+]?[1-9]\d?\d?({grouping}\d\d\d)+(\{decimal}|e|$)", cell):
            cell = re.sub(grouping, "", cell)
        if not re.fullmatch(rf"[-+]?(\d+(\{decimal}\d*)?|\{decimal}\d+)(e[-+]?\d+)?", cell):
            raise ValueError(f"Column {name!r} holds numbers, but also {row[name]!r}.")
        value = float(cell.replace(",", "."))
    if isinf(value):
        raise ValueError(f"Column {name!r} holds an infinite value.")
    return value


def hours(row: dict, name: object) -> float:
    clock = re.fullmatch(r"(\d\d?):(\d\d)(?::([\d.]+))? ?([ap]m)?", text(row, name).lower())
    if not clock:
        return number(row, name, ".")
    hour = int(clock[1]) % 12 + 12 * (clock[4] == "pm") if clock[4] else int(clock[1])
    return hour + int(clock[2]) / 60 + float(clock[3] or 0) / 3600


def days(row: dict, name: object, day_first: bool) -> float:
    """Since 1970, in UTC."""
    cell = text(row, name)
    if cell.lower() in MISSING_WORDS:
        return nan
    if local := re.fullmatch(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})(.*)", cell):
        day, month = (local[1], local[2]) if day_first else (local[2], local[1])
        cell = f"{local[3]}-{month}-{day}{local[4]}"
    elif re.fullmatch(r"\d{4}-\d\d", cell):  # a month
        cell += "-01"
    try:
        padded = re.sub(r"(?<=[-/ ])(\d)(?!\d)", r"0\1", cell).replace("/", "-")
        moment = datetime.datetime.fromisoformat(padded)
    except ValueError:
        raise ValueError(f"Write {row[name]!r} in column {name!r} as YYYY-MM-DD.") from None
    return moment.replace(tzinfo=moment.tzinfo or datetime.timezone.utc).timestamp() / 86_400  # noqa: UP017
