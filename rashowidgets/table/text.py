"""Recognizing numbers and dates that were typed as text.

Texts are plain lists: a call of pandas' string methods costs more than judging a whole column of
categories, and wide tables have thousands of them.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Hashable
from typing import Any, Literal

import numpy as np
import pandas as pd

from rashowidgets.runtime.notices import name_some
from rashowidgets.table import codes, dates

Notation = Literal["point", "comma", "iso", "day_first", "month_first", "time", "tick"]
Hints = Collection[Notation | None]

MISSING_WORDS = {
    *("", "-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "?", "#n/a", "#div/0!", "#value!"),
    *("n/a", "n.a.", "na", "<na>", "nan", "nat", "none", "null", "missing", "unknown"),
}
_SPACE = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_UNIT = re.compile(f"[{_SPACE}]?([$€£¥%])[{_SPACE}]?")
_WORDED_UNIT = re.compile(r"[-+]?[0-9][0-9.,]* ?([^0-9\s.,]{1,8})")
_MARKS: dict[Notation, tuple[str, str]] = {"point": (".", ","), "comma": (",", ".")}
_NUMBERS = {
    notation: re.compile(
        rf"[-+]?(?:(?:(?:[1-9][0-9]{{0,2}}(?:[{grouping}{_SPACE}][0-9]{{3}})+|[0-9]+)"
        rf"(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?|[iI]nf(?:inity)?)"
    )
    for notation, (decimal, grouping) in _MARKS.items()
}
_PLAIN = {n: str.maketrans(mark, ".", grouping + _SPACE) for n, (mark, grouping) in _MARKS.items()}
_BARE = re.compile("[-+0-9.,]*")
_DIGIT = re.compile(r"\d")
_GENOTYPE = re.compile(r"(?i)([a-z])\1")
_INVISIBLE = {0xA0: " ", 0x202F: " ", 0x200B: None, 0xFEFF: None}
_HAS_INVISIBLE = re.compile(f"[{''.join(map(chr, _INVISIBLE))}]")
_FEW_LEVELS = 10
_GLANCE = 200
_MOSTLY = 0.9
TRUTHS = {
    **dict.fromkeys(("yes", "y", "true", "t", "1", "1.0"), True),
    **dict.fromkeys(("no", "n", "false", "f", "0", "0.0"), False),
}


class UnreadableCells(ValueError):
    """A column of numbers or dates holds something else too."""


class Ambiguous(ValueError):
    """A file or a column can be read in several ways.

    ``readings`` says what each value of the ``setting`` would mean, and ``question`` names no code.
    """

    def __init__(self, question: str, setting: str, readings: dict[Any, str]) -> None:
        super().__init__(question, setting, readings)
        self.question, self.setting, self.readings = question, setting, readings

    def __str__(self) -> str:
        choices = " or ".join(f"{self.setting}={value!r}" for value in list(self.readings)[:4])
        return f"{self.question} Read the file with {choices}."


def ambiguous_number(subject: str, cell: str) -> Ambiguous:
    return Ambiguous(
        f"{subject} is ambiguous: the mark in {cell!r} may stand for decimals or thousands.",
        "decimal",
        {marks[0]: f"{to_number(cell, notation):.12g}" for notation, marks in _MARKS.items()},
    )


def find_notation(name: Hashable, texts: list[str], hints: Hints = ()) -> Notation | None:
    """How a column's distinct texts spell numbers or dates, or None if they are words.

    ``hints`` settle a column such as ``1,234`` that could be read in two ways.
    """
    nones = [cell for cell in texts if cell.lower() == "none"]
    texts = [cell for cell in texts if not is_missing_word(cell)]
    glance = texts[:_GLANCE]
    if not texts or _share(_DIGIT.search, glance) < 0.5:
        return None
    if _share(dates.spells_date, glance) >= _MOSTLY:
        is_code = dates.are_seasons(texts) or codes.may_name_codes(name)  # such as version 1.2.10
        return None if is_code else date_order(name, texts, hints)
    if all(dates.to_hours(cell) is not None for cell in texts):
        return "time"
    if codes.are_codes(name, texts):
        return None
    if _share(spells_number, glance) < 0.5:
        _refuse_worded_unit(name, glance)
        return None
    words = [cell for cell in texts if not spells_number(cell)]
    if nones and all(map(str.isdecimal, texts)) and min(map(int, texts)) <= 1:
        words = nones  # Among counts, "None" may be an answer.
    if words:
        # "4+" among a few levels is a category; "<0.5" among many measurements is a mistake.
        numbers = set(texts).difference(words)
        are_measured = len(numbers) > _FEW_LEVELS or sum("." in n or "," in n for n in numbers) > 2
        if are_measured and len(words) <= max(3, len(numbers) // 10):
            _refuse_unreadable(name, words, "numbers")
        return None
    return decimal_mark(name, texts, hints)


def parse(name: Hashable, texts: list[str], notation: Notation) -> pd.Series:
    """Read texts as floats or as dates; one that is neither missing nor readable is refused."""
    positions = [p for p, cell in enumerate(texts) if not is_missing_word(cell)]
    present = [texts[p] for p in positions]
    if notation in _MARKS:
        _refuse_unreadable(name, [c for c in present if not spells(c, notation)], "numbers")
        parsed = pd.Series([to_number(cell, notation) for cell in present], positions, float)
    elif notation == "time":
        cells = pd.Series(present, positions, object)
        parsed = cells.map(dates.to_hours).astype(float)
        _refuse_unreadable(name, cells[parsed.isna()].tolist(), "times of day")
    else:
        cells = pd.Series(present, positions, object)
        parsed = dates.to_dates(cells, dayfirst=notation == "day_first")
        _refuse_unreadable(name, cells[parsed.isna()].tolist(), "dates")
    return parsed.reindex(range(len(texts)))


def to_number(cell: str, notation: Notation) -> float:
    return float(_bare(cell).translate(_PLAIN[notation]))


def tidy(cell: str) -> str:
    """Remove the differences that nobody can see: padding, odd spaces, split accents."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell)
        cell = cell.translate(_INVISIBLE) if _HAS_INVISIBLE.search(cell) else cell
    return cell.strip(" \t\r\n\0")


def fold(word: str) -> str:
    """What "Rent", "rent." and "RENT" share."""
    word = unicodedata.normalize("NFKC", tidy(word)).casefold()
    return word.rstrip(".") or word


def commonest_spellings(texts: list[str], counts: np.ndarray) -> dict[str, str]:
    """The spelling that stands for each of a column's distinct texts.

    Where letter case is itself a code, as in AA, Aa and aa, short texts keep theirs.
    """
    folded = list(map(fold, texts))
    short = {tidy(cell) for cell in texts if 0 < len(cell) < 3}
    n_twins = len(short) - len({*map(fold, short)})
    if n_twins > _FEW_LEVELS / 2 or (n_twins and all(map(_GENOTYPE.fullmatch, short))):
        folded = [c if c in short else key for c, key in zip(texts, folded, strict=True)]
    order = np.lexsort((np.array([cell == cell.strip() for cell in texts]), counts))
    commonest = {folded[at]: texts[at] for at in order.tolist()}
    return {cell: commonest[key] for cell, key in zip(texts, folded, strict=True)}


def truth(cell: object) -> bool | None:
    """Yes or no, in any of their forms."""
    return TRUTHS.get(fold(str(cell)))


def may_be_value(cell: str) -> bool:
    """Whether a text may be something other than words."""
    if cell.lower() in ("true", "false") or is_missing_word(cell):
        return True
    return bool(_DIGIT.search(cell)) and (spells_number(cell) or dates.spells_date(cell))


def is_missing_word(cell: str) -> bool:
    return cell.lower() in MISSING_WORDS


def spells(cell: str, notation: Notation) -> bool:
    return _NUMBERS[notation].fullmatch(_bare(cell)) is not None


def spells_number(cell: str) -> bool:
    bare = _bare(cell)
    return any(number.fullmatch(bare) for number in _NUMBERS.values())


def _share(test: Callable[[str], object], texts: list[str]) -> float:
    return sum(bool(test(cell)) for cell in texts) / len(texts)


def _bare(cell: str) -> str:
    """Without a currency or percent sign, and with a plain minus."""
    if _BARE.fullmatch(cell):
        return cell
    cell = _UNIT.sub("", unicodedata.normalize("NFKC", cell)).replace("\N{MINUS SIGN}", "-")
    is_accountants_negative = cell.startswith("(") and cell.endswith(")")
    return f"-{cell[1:-1]}" if is_accountants_negative else cell


def decimal_mark(name: Hashable, texts: list[str], hints: Hints) -> Notation:
    """The notation of texts that all spell numbers."""
    not_point, not_comma = ([cell for cell in texts if not spells(cell, n)] for n in _MARKS)
    _refuse_mixed_units(name, texts)
    if not_point and not_comma:
        raise ValueError(
            f"Column {name!r} mixes decimal points and commas, as in {not_comma[0]!r} and "
            f"{not_point[0]!r}. Write all its numbers in one way."
        )
    if not_point or not_comma:
        return "point" if not_comma else "comma"
    doubtful = next((cell for cell in texts if "," in cell), None)
    if doubtful and "point" not in hints and "comma" not in hints:
        raise ambiguous_number(f"Column {name!r}", doubtful)
    return "comma" if "comma" in hints else "point"


def _refuse_worded_unit(name: Hashable, texts: list[str]) -> None:
    """Many texts such as "1.5 kg" are measurements, which would pass for as many categories."""
    units = {cell: found[1] for cell in texts if (found := _WORDED_UNIT.fullmatch(cell))}
    if len(texts) > 2 * _FEW_LEVELS and units:
        ((unit, count),) = Counter(units.values()).most_common(1)
        if count >= _MOSTLY * len(texts):
            example = next(cell for cell in units if units[cell] == unit)
            raise UnreadableCells(
                f"Column {name!r} holds numbers with the unit {unit!r}, as in {example!r}. Move "
                "the unit to the column's name, or use .astype('category') if the column holds "
                "categories."
            )


def _refuse_mixed_units(name: Hashable, texts: list[str]) -> None:
    examples: dict[str, str] = {}
    for cell in texts:
        if cell != "0":
            examples.setdefault(found[1] if (found := _UNIT.search(cell)) else "", cell)
    if len(examples.keys() - {""}) > 1 or examples.keys() == {"", "%"}:
        raise ValueError(
            f"Column {name!r} mixes units, as in {name_some(examples.values())}. Convert it to "
            "one unit."
        )


def date_order(name: Hashable, texts: list[str], hints: Hints) -> Notation:
    local = list(filter(None, map(dates.LOCAL.fullmatch, texts)))
    if not local:
        return "iso"
    day_first, month_first = np.max([(int(date[1]), int(date[2])) for date in local], axis=0) > 12
    if day_first != month_first:
        return "day_first" if day_first else "month_first"
    if not month_first and "month_first" in hints:
        return "month_first"
    if not month_first and ("day_first" in hints or "." in local[0][0][:3]):
        return "day_first"  # the order that goes with dots
    if month_first:
        raise ValueError(
            f"Column {name!r} is ambiguous: some of its dates have the day first and some the "
            "month. Write them as YYYY-MM-DD."
        )
    example = next((date[0] for date in local if int(date[1]) != int(date[2])), local[0][0])
    readings = {first: dates.to_dates(pd.Series([example]), first)[0] for first in (True, False)}
    raise Ambiguous(
        f"Column {name!r} is ambiguous: in dates such as {example!r}, the day or the month may "
        "come first.",
        "dayfirst",
        {first: str(date).partition(" ")[0] for first, date in readings.items()},
    )


def _refuse_unreadable(name: Hashable, unreadable: list[str], expected: str) -> None:
    if unreadable:
        types = {name: expected.removesuffix("s")}
        as_gaps = f", or read the file with types={types} to make them gaps" * (" " not in expected)
        raise UnreadableCells(
            f"Column {name!r} holds {expected}, but also {name_some(unreadable, 3)}. Correct or "
            f"empty those cells{as_gaps}, or use .astype('category') if it holds categories."
        )
