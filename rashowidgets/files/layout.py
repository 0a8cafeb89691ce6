"""Finding the table inside a file that a person or a spreadsheet saved."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rashowidgets.files.reading import Reading
from rashowidgets.runtime.notices import name_some, plural
from rashowidgets.table import dates, text

Rows = list[list[str]]  # A file's first rows, trimmed; "" where a cell is empty.

GLANCE_ROWS = 100
_JUDGED_COLUMNS, _JUDGED_ROWS, _FOOTER_ROWS = 40, 20, 20
_TOTAL = re.compile(r"(?i)((grand )?totals?|sum):?")
_AVERAGE = re.compile(r"(?i)(mean|average|avg\.?|median):?")
_STATISTIC = re.compile(r"(?i)(min(imum)?|max(imum)?|count|n|sd|std\.?( ?dev\.?)?):?")
_NOTE = re.compile(r"(?i)#(\s|$)|```|(sources?|notes?) ?:|©")


class Head(NamedTuple):
    """The columns' names as typed, and the position of the first row of data."""

    names: list[str]
    start: int


def find_head(rows: Rows, reading: Reading) -> Head:
    """Find the header below any titles, and the data below any rows of units or questions."""
    header = reading.settings.get("header", "auto")
    first = _first_full_row(rows)
    if header == "auto":
        header = first if _is_header(rows[first], rows[first + 1 :]) else None
        if header is None:
            reading.notices.append(
                f"The file has no header, so its columns are numbered. If row {first + 1} does "
                f"name them, read it with header={first}."
            )
    reading.header = header
    if header is None:
        return Head([f"column_{at + 1}" for at in range(max(map(len, rows[first:][:5])))], first)
    if header >= len(rows):
        raise ValueError(f"header={header} is past the end of the file. Rows count from 0.")
    below = [at for at in range(header + 1, len(rows)) if any(rows[at])]
    if n_extra := _count_extra_headers([rows[at] for at in below[: _JUDGED_ROWS + 3]]):
        what = "the row" if n_extra == 1 else f"{n_extra} rows"
        cells = name_some(filter(None, rows[below[0]]))
        reading.notices.append(f"Left out {what} of units or questions below the header: {cells}.")
        return Head(rows[header], below[n_extra - 1] + 1)
    return Head(rows[header], header + 1)


def _first_full_row(rows: Rows) -> int:
    filled = np.zeros((len(rows), max(map(len, rows), default=0)), bool)
    for at, row in enumerate(rows):
        filled[at, : len(row)] = True if all(row) else list(map(bool, row))
    filled = filled[:, filled.sum(axis=0) >= min(2, filled.sum(axis=0).max(initial=1))]
    if not filled.any():
        raise ValueError("The file holds no table.")
    counts = filled.sum(axis=1)
    is_full = filled[:, 1:].all(axis=1) & (counts > 0)  # an index column has no name
    is_candidate = is_full | ((counts >= 3) & (counts > filled.shape[1] / 2))
    # A title or a comment that holds separators fills a row too.
    for at in np.flatnonzero(is_candidate)[:-2].tolist():
        is_apart = not counts[at + 1] and counts[at + 2 : at + 4].all()
        below = [row for row in rows[at + 1 : at + _JUDGED_ROWS] if any(row)]
        if not (is_apart or _NOTE.match(rows[at][0]) or len(rows[at]) != len(below[0])):
            break
        is_comment = rows[at][0].startswith("#") and below[0][0].startswith("#")
        is_title = (is_apart or len(rows[at]) != len(below[0])) and not any(
            map(_is_value, below[0][:_JUDGED_COLUMNS])
        )
        is_named_below = all(below[0][1:]) and not any(map(text.is_missing_word, below[0][1:]))
        if not (
            (is_comment and _NOTE.match(below[0][0]))
            or ((is_title or _NOTE.match(rows[at][0])) and is_named_below and _heads_values(below))
        ):
            break
        is_candidate[at] = False
    return int(np.argmax(is_candidate))


def _is_value(cell: str) -> bool:
    return text.spells_number(cell) or dates.spells_date(cell)


def _columns(rows: Rows, width: int) -> list[list[str]]:
    """The first columns, without their gaps."""
    return [
        [row[at] for row in rows if at < len(row) and not text.is_missing_word(row[at])]
        for at in range(min(width, _JUDGED_COLUMNS))
    ]


def _are_values(cells: list[str]) -> bool:
    return bool(cells) and all(map(_is_value, cells[:_JUDGED_ROWS]))


def _heads_values(rows: Rows) -> bool:
    """Whether the first row has a word above a column of numbers or dates."""
    return any(
        not text.is_missing_word(top)
        and not text.spells_number(top)
        and _are_values([row[at] for row in rows[1:6] if at < len(row) and row[at]])
        and not (dates.spells_date(top) and _holds_dates(rows[1:6], at))
        for at, top in enumerate(rows[0][:_JUDGED_COLUMNS])
    )


def _holds_dates(rows: Rows, at: int) -> bool:
    return any(dates.spells_date(row[at]) for row in rows if at < len(row))


def _is_header(first: list[str], below: Rows) -> bool:
    """Each column votes on whether its first cell is one more of its kind."""
    below = [row for row in below if any(row) and row != first]
    typed = list(filter(None, first))
    if not below or _heads_values([first, *below]) or typed == list(map(str, range(len(typed)))):
        return True
    pairs = zip(first, _columns(below, len(first)), strict=False)
    votes = [
        _is_typical(top, cells) for top, cells in pairs if cells and not text.is_missing_word(top)
    ]
    n_for, n_against = votes.count(True), votes.count(False)
    numbers = [_number(cell) for cell in typed if text.spells_number(cell)]
    steps = np.diff(numbers)
    is_series = len(steps) > 0 and (steps > 0).all() and np.allclose(steps, steps[0])
    if len(numbers) < len(typed):
        is_numbered = is_series and (steps[0] == 1 or len(steps) > 1) and numbers[0] % 1 == 0
        words_recur = any(row[at : at + 1] == [top] for at, top in enumerate(first)
                          if top and not _is_value(top) for row in below)  # fmt: skip
        return bool(n_for <= 2 * n_against or (is_numbered and not words_recur))
    if len(below) >= 3 and n_for >= 4 * n_against and not (is_series and len(steps) > 1):
        return False
    raise text.Ambiguous(
        f"The file is ambiguous: its first row, {name_some(typed, 4)}, may be a header or data.",
        "header",
        {0: "The first row names the columns", None: "The first row is data"},
    )


def _number(cell: str) -> float:
    return text.to_number(cell, "point" if text.spells(cell, "point") else "comma")


def _is_typical(top: str, cells: list[str]) -> bool | None:
    """Whether ``top`` could be one of these cells; None if that cannot be told."""
    if _is_value(top) and dates.spells_date(cells[0]):
        return True
    if text.spells_number(top) and (
        numbers := [_number(c) for c in cells if text.spells_number(c)]
    ):
        low, high = min(numbers), max(numbers)
        reach = 2 * (high - low) or max(abs(high), 1)
        return low - reach <= _number(top) <= high + reach
    if top in cells:
        return True if cells.count(top) > 1 else None
    if 2 * len(set(cells)) <= len(cells):
        return False
    n_words = [cell.count(" ") for cell in cells]
    return (
        None if top.count(" ") >= 3 and max(n_words) >= 3 else top.lower() in map(str.lower, cells)
    )


def _count_extra_headers(rows: Rows) -> int:
    for at, row in enumerate(rows[:3]):
        if row[0].startswith('{"ImportId"'):  # Qualtrics
            return at + 1
    counts = (n for n in (1, 2, 3) if len(rows) >= n + 2)
    return next((n for n in counts if all(_describes(row, rows[n:]) for row in rows[:n])), 0)


def _describes(row: list[str], below: Rows) -> bool:
    """Whether a row has no number, and words above columns that hold only numbers."""
    words = [at for at, cell in enumerate(row[:_JUDGED_COLUMNS]) if not text.is_missing_word(cell)]
    if not words:  # dashes stand for "no unit"
        return sum(cell in ("-", "--", "\N{EN DASH}", "\N{EM DASH}") for cell in row) > 1
    if any(_is_value(row[at]) for at in words):
        return False
    numeric = [at for at, cells in enumerate(_columns(below, len(row))) if _are_values(cells)]
    above = [row[at] for at in numeric if at in words]
    are_questions = len(set(above)) == len(numeric) > 2
    return are_questions or (2 * len(above) > len(words) and (len(above) > 1 or not all(row)))


def trim(body: pd.DataFrame, head: Head, reading: Reading) -> tuple[pd.DataFrame, np.ndarray]:
    """Name the columns, and drop what surrounds the data: empty rows and columns, totals, notes.

    Returns the table, whose index holds its rows' positions in ``body``, and those of its columns.
    """
    filled = body.notna().to_numpy()
    is_data = filled.any(axis=1)
    if len(body) and reading.header is not None and (first := body.iloc[:, 0]).dtype.kind == "O":
        rows, names = np.flatnonzero(first == head.names[0]), list(filter(None, head.names))
        if repeats := [row for row in rows if _texts(body.iloc[row]) == names]:
            is_data[repeats] = False
            reading.notices.append(f"Left out {plural(len(repeats), 'repeat')} of the header.")
    body = body if is_data.all() else body[is_data]
    if footer := _footer_length(body, filled):
        first_cell = _texts(body.iloc[-footer])[0]
        reading.notices.append(f"Left out what stands below the table, from {first_cell!r} on.")
        is_data[body.index[-footer] :] = False
        body = body.iloc[:-footer]
    if body.empty:
        raise ValueError("The file has a header but no rows.")
    names = [" ".join((n if n.isascii() else text.tidy(n)).split()) for n in head.names]
    names += [""] * (body.shape[1] - len(names))
    is_used = (filled if is_data.all() else filled[is_data]).any(axis=0)
    kept = np.flatnonzero(is_used | np.array(names, dtype=object).astype(bool))
    labels = [names[c] or f"Unnamed: {position}" for position, c in enumerate(kept.tolist())]
    body = body if len(kept) == body.shape[1] else body.iloc[:, kept]
    return body.set_axis(_distinct(labels, reading), axis=1), kept


def _texts(cells: pd.Series) -> list[str]:
    return [str(cell).strip() for cell in cells.dropna().tolist()]


def _distinct(names: Sequence[str], reading: Reading) -> list[str]:
    """A repeated name gets a number, as in pandas: score, score.1."""
    taken, seen, distinct = set(names), Counter[str](), []
    if len(taken) == len(names):
        return list(names)
    for name in names:
        while seen[name] and f"{name}.{seen[name]}" in taken:
            seen[name] += 1
        distinct.append(f"{name}.{seen[name]}" if seen[name] else name)
        seen[name] += 1
    renamed = name_some(name for name in distinct if name not in taken)
    reading.notices.append(f"The header repeats names. The later columns are called {renamed}.")
    return distinct


def _footer_length(body: pd.DataFrame, filled: np.ndarray) -> int:
    """Notes after an empty row, and rows of totals or other summaries."""
    end, has_summary = len(body), False
    for at in range(len(body) - 1, max(0, len(body) - _rows_to_judge(body)), -1):
        row = body.index[at]
        column = int(filled[row].argmax())
        label = body.iat[at, column]
        if not isinstance(label, str) or text.is_missing_word(label := label.strip()):
            break
        others = _texts(body.iloc[at, column : column + _JUDGED_COLUMNS])[1:]
        n_values = sum(map(_is_value, others))
        is_average = _AVERAGE.fullmatch(label) and 0 < n_values == len(others)
        if _TOTAL.fullmatch(label) or is_average or _STATISTIC.fullmatch(label):
            if (body.iloc[:at, column] == label).any():
                break
            has_summary = has_summary or not _STATISTIC.fullmatch(label)
            # Max may be a name, so it counts only below a total or a mean.
            end = end if _STATISTIC.fullmatch(label) else at
            continue
        is_lone = not others and body.shape[1] > 1
        is_prose = not n_values and not _is_value(label) and _has_values(body.iloc[:at])
        if not (is_lone or is_prose or (others and _NOTE.match(label) and not n_values)):
            break
        is_apart = row - body.index[at - 1] > 1 and (is_lone or body.index[1] - body.index[0] == 1)
        if is_apart or _NOTE.match(label) or (is_lone and label.startswith("#")):
            end = at
    if not has_summary and _ends_with_sums(body if end == len(body) else body.iloc[:end]):
        end -= 1
    return len(body) - end


def _rows_to_judge(body: pd.DataFrame) -> int:
    """None where the last rows follow each other, and start with no word of a footer."""
    last = body.iloc[-_FOOTER_ROWS:, 0]
    is_unbroken = len(last) and last.index[-1] - last.index[0] < len(last) and not last.hasnans
    labels = (cell.strip() for cell in last.tolist() if isinstance(cell, str))
    has_word = any(word.match(label) for label in labels for word in (_TOTAL, _AVERAGE, _NOTE))
    is_comment = len(last) and str(last.iloc[-1]).startswith("#")
    return 0 if is_unbroken and not has_word and not is_comment else _FOOTER_ROWS


def _has_values(body: pd.DataFrame) -> bool:
    return any(map(_is_value, _texts(body.iloc[0, :_JUDGED_COLUMNS])))


def _ends_with_sums(body: pd.DataFrame) -> bool:
    """A row of totals under any label, or none, is known by its arithmetic."""
    dtypes = body.dtypes.tolist()[:_JUDGED_COLUMNS]
    numeric = [at for at, dtype in enumerate(dtypes) if dtype.kind in "if"]
    n_sums = 0
    for at in numeric if len(body) > 4 else ():
        column = body.iloc[:, at].to_numpy()
        if not np.isnan(column[-1]):
            above = column[:-1][np.isfinite(column[:-1])]
            if not math.isclose(above.sum(), column[-1]):
                return False
            n_sums += int(np.count_nonzero(above) > 3)
    return n_sums > 1
