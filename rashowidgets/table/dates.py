"""The ways in which people and programs write dates and times of day."""

import re

import pandas as pd

_HOUR = r"\d\d?:\d\d.*"
_TIME = rf"(?:[ T]{_HOUR})?"
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_YEAR, _MONTH_NUMBER = r"(?:19|20)\d\d", "(?:0[1-9]|1[0-2])"
_ISO = re.compile(rf"\d{{4}}[-/]\d\d?[-/]\d\d?{_TIME}")
LOCAL = re.compile(rf"(\d\d?)[-/.](\d\d?)[-/.](\d{{4}}|\d\d){_TIME}")
# Each form, and how it is rewritten for pandas. All give the year in the group of that name.
_REWRITES = [
    (re.compile(pattern, re.IGNORECASE), template)
    for pattern, template in (
        (rf"(\d\d?)[- ]?({_MONTH})[- ]?(?P<year>\d{{4}}|\d\d)(?:[ T:]({_HOUR}))?", r"\1 \2 \3 \4"),
        (rf"({_MONTH}) (\d\d?),? (?P<year>\d{{4}})({_TIME})", r"\2 \1 \3\4"),
        (rf"({_MONTH})(?:[- ]?(?=\d{{4}})|-)(?P<year>{_YEAR}|\d\d)", r"1 \1 \2"),
        (rf"(?P<year>{_YEAR})[-/M]({_MONTH_NUMBER})", r"\1-\2-01"),
        (rf"(?P<year>{_YEAR})m([1-9])", r"\1-\2-01"),
        (rf"({_MONTH_NUMBER})/(?P<year>{_YEAR})", r"\2-\1-01"),
        (rf"(?P<year>{_YEAR})[- ]({_MONTH})", r"1 \2 \1"),
    )
]  # fmt: skip
_SEASON = re.compile(r"\d\d(\d\d)[-/](\d\d)")
_CLOCK = re.compile(r"(?i)([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?([ap]m)?")
_YEARS_AHEAD, _LONG_AGO = 20, 30


def spells_date(cell: str) -> bool:
    if len(cell) < 6:
        return False
    return bool(_ISO.fullmatch(cell) or LOCAL.fullmatch(cell) or _rewritten(cell) is not None)


def are_seasons(texts: list[str]) -> bool:
    """2009-10 and 2010-11 are no months."""
    return all((s := _SEASON.fullmatch(c)) and int(s[2]) == (int(s[1]) + 1) % 100 for c in texts)


def has_short_year(cell: str) -> bool:
    if found := LOCAL.fullmatch(cell):
        return len(found[3]) == 2
    return any((f := form.fullmatch(cell)) and len(f["year"]) == 2 for form, _ in _REWRITES[:3])


def to_dates(cells: pd.Series, dayfirst: bool) -> pd.Series:
    """Times in UTC, and NaT for what is no date. ``dayfirst`` applies to dates like 01/02/2024."""
    is_local = cells.map(LOCAL.fullmatch).notna()
    others = cells[~is_local].map(lambda c: c if _ISO.fullmatch(c) else _rewritten(c) or c)
    parts = [
        pd.to_datetime(part, format="mixed", dayfirst=first, errors="coerce", utc=True)
        for part, first in ((cells[is_local], dayfirst), (others, False))
    ]
    parsed = pd.concat([part.dt.as_unit("us") for part in parts]).reindex(cells.index)
    is_short = cells.map(has_short_year).astype(bool)
    if is_short.any():
        # In a column that reaches far back, such as birthdays, no date lies in the future.
        ahead = parsed.dt.year - pd.Timestamp.now().year
        reaches_back = ((ahead > _YEARS_AHEAD) | (ahead < -_LONG_AGO))[is_short].any()
        parsed = parsed.mask(
            is_short & (ahead > 0) & reaches_back, parsed - pd.DateOffset(years=100)
        )
    return parsed


def to_hours(cell: str) -> float | None:
    """A time of day in hours since midnight."""
    if not (found := _CLOCK.fullmatch(cell)):
        return None
    hour = int(found[1])
    if found[4]:
        hour = hour % 12 + 12 * (found[4].lower() == "pm")
    return hour + int(found[2]) / 60 + float(found[3] or 0) / 3600


def _rewritten(cell: str) -> str | None:
    for form, template in _REWRITES:
        if found := form.fullmatch(cell):
            return found.expand(template).strip()
    return None
