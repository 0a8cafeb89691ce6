"""Columns that say which row, or whose row, this is: row counters, numeric IDs and subjects."""

import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rashowidgets.table.variable import Variable

ROWS_TO_JUDGE = 10
_MANY = 30
_FEW_ROWS_EACH, _MOST_ROWS_EACH = 10, 50
_HEAD_ROWS, _BLOCK_COLUMNS = 256, 4_096
_LONG = 1e8
_EPOCH_SECONDS = (3e8, 2.6e9)  # about 1980 to 2050


def _ending(words: str) -> re.Pattern[str]:
    """Matches a name whose last word is one of these, in snake_case, camelCase or prose."""
    return re.compile(rf"(?:^|[\W_]|(?<=[a-z])(?=[A-Z]))(?i:{words})$")


_PERSON = "subj(ect)?|patient|participant|respondent|person|individual|customer|client|user|donor"
_OWNER = (
    f"{_PERSON}|pat|pt|cust|member|student|employee|emp|animal|household|hh|family|account|acct"
    "|case|record|sample|order|invoice|policy|loan|claim"
)
_PERSON_ID = _ending(rf"({_PERSON})[\W_]?(id|nbr|no\.?|nr|num|number|key|code|#)|mrn|ssn|usubjid")
_ID = _ending(rf"id|[gu]?uid|({_OWNER})[\W_]?(id|nbr|no\.?|nr|num|number|key|#)|id[\W_]({_OWNER})")
_PERSON_ALONE = re.compile(rf"(?i){_PERSON}|student|employee|household|animal|mouse|rat")
_ROW_NAME = _ending(r"index|idx|row(_?(names?|id|num|number))?|unnamed: 0|nbr|key|serial|seqn?")
_MEASURE = re.compile(
    r"(?:^|[\W_]|(?<=[a-z])(?=[A-Z]))(?i:price|cost|amount|salary|income|revenue|sales|value|area"
    r"|size|sq_?ft|weight|mass|height|length|distance|mileage|volume|population|count|total|score"
    r"|age|duration|time|timestamp|date|epoch|second|minute|hour)s?(?![a-z])"
)


class Identifiers(NamedTuple):
    """By column: why it is no variable; and for a subject, each row's code (-1 if blank)."""

    reasons: dict[int, str]
    subjects: dict[int, np.ndarray]


def is_id_name(name: Hashable) -> bool:
    return _names_an_owner(str(name)) or bool(_ROW_NAME.search(str(name)))


def _names_an_owner(name: str) -> bool:
    return bool(_ID.search(name) or _PERSON_ID.search(name) or _PERSON_ALONE.fullmatch(name))


def find_identifiers(
    frame: pd.DataFrame,
    variables: Sequence[Variable],
    values: np.ndarray,
    y: np.ndarray,
    n_given: int,
) -> Identifiers:
    """Judge the columns of ``frame``, which ``values`` encodes. ``y`` may be empty.

    ``n_given`` counts the rows with those that lack a target, which leave gaps in a counter.
    """
    found = Identifiers({}, {})
    if len(frame) < ROWS_TO_JUDGE:
        return found
    whole = _whole_at_first(variables, values)
    marked = _marked_as_ids(frame, variables, values, whole)
    texts = [c for c, variable in enumerate(variables) if len(variable.categories) >= ROWS_TO_JUDGE]
    for column in [*marked, *texts, *_numbered_runs(values, whole)]:
        variable = variables[column]
        if variable.is_categorical:
            codes = np.nan_to_num(values[:, column], nan=-1).astype(np.int64)
        else:  # from the cells, since long IDs merge as floats
            codes = np.where(
                np.isnan(values[:, column]), -1, pd.factorize(frame.iloc[:, column])[0]
            )
        sizes = np.bincount(codes[codes >= 0])
        sizes = sizes[sizes > 0]
        if len(sizes) < ROWS_TO_JUDGE:
            continue
        if sizes.max() > 1 and _is_subject(
            frame.iloc[:, column], variable, codes, sizes, y, column in marked
        ):
            found.reasons[column], found.subjects[column] = "an ID", codes
        elif sizes.max() == 1 and column in marked:
            found.reasons[column] = "an ID"
    for column in find_counters(variables, values, np.arange(len(values)), n_given):
        found.reasons.setdefault(column, "a row counter")
    return found


def _whole_at_first(variables: Sequence[Variable], values: np.ndarray) -> np.ndarray:
    head = values[:ROWS_TO_JUDGE]
    columns = np.flatnonzero(~(head > np.floor(head)).any(axis=0))
    return columns[[variables[column].kind == "numeric" for column in columns.tolist()]]


def _marked_as_ids(
    frame: pd.DataFrame, variables: Sequence[Variable], values: np.ndarray, columns: np.ndarray
) -> set[int]:
    """Whole numbers that their name, or their length, shows to be codes."""
    marked = {c for c in columns.tolist() if _names_an_owner(str(variables[c].name))}
    long = columns[np.fmax.reduce(values[:ROWS_TO_JUDGE, columns], axis=0) >= _LONG]
    dtypes = frame.dtypes.tolist() if len(long) else []
    for column in long.tolist():
        low, high = np.nanmin(values[:, column]), np.nanmax(values[:, column])
        is_exact = dtypes[column].kind != "f" or high < 2**49  # a large float is always whole
        is_one_length = low > 0 and len(f"{low:.0f}") == len(f"{high:.0f}")
        if is_exact and is_one_length and not _is_measured(variables[column].name, low, high):
            marked.add(column)
    return {column for column in marked if _is_whole(values[:, column])}


def _is_whole(numbers: np.ndarray) -> bool:
    return np.array_equal(numbers, np.floor(numbers), equal_nan=True)


def _is_measured(name: Hashable, low: float, high: float) -> bool:
    first, last = _EPOCH_SECONDS
    is_time = any(first * unit <= low and high <= last * unit for unit in (1, 1e3, 1e6, 1e9))
    return is_time or bool(_MEASURE.search(str(name)))


def _numbered_runs(values: np.ndarray, columns: np.ndarray) -> list[int]:
    """Columns such as 1, 1, 2, 2, 2, 3."""
    starts, ends = values[0, columns], values[-1, columns]
    likely = columns[np.isin(starts, (0, 1)) & (ends >= _MANY) & (ends < len(values) - 1)]
    return [c for c in likely.tolist() if np.isin(np.diff(values[:, c]), (0, 1)).all()]


def _is_subject(
    cells: pd.Series,
    variable: Variable,
    codes: np.ndarray,
    sizes: np.ndarray,
    y: np.ndarray,
    is_marked: bool,
) -> bool:
    """Whether recurring values name whose rows these are, and are no ordinary category."""
    name, each = str(variable.name), sizes.mean()
    if _PERSON_ID.search(name):
        return True
    if is_marked or _names_an_owner(name):
        return bool(each <= min(len(sizes), _MOST_ROWS_EACH))
    if len(sizes) < _MANY or each > _FEW_ROWS_EACH or sizes.max() > _MOST_ROWS_EACH:
        return False
    if sizes[sizes > 1].sum() < sizes.sum() / 5:  # namesakes
        return False
    if variable.is_categorical:
        # Rows that pick a category at random would give sizes whose variance is their mean.
        is_even = len(sizes) >= 2 * _MANY and sizes.var() < each / 2
        are_codes = all(re.search(r"\d", str(level)) for level in variable.categories[:_MANY])
        is_declared = isinstance(cells.dtype, pd.CategoricalDtype)
        if each < 2 or (is_even and are_codes and not is_declared):
            return True
    return len(y) > 0 and _fixes_target(codes, y)


def _fixes_target(codes: np.ndarray, y: np.ndarray) -> bool:
    """Whether rows of one code have one target, where chance would often give them two."""
    order = np.argsort(codes, kind="stable")
    follows = (np.diff(codes[order]) == 0) & (codes[order][1:] >= 0)
    n_changes = np.count_nonzero(np.diff(y[order])[follows])
    shares = np.unique_counts(y).counts / len(y)
    by_chance = follows.sum() * (1 - shares @ shares)
    return bool(by_chance >= ROWS_TO_JUDGE and n_changes <= by_chance / 20)


def find_counters(
    variables: Sequence[Variable], values: np.ndarray, rows: np.ndarray, n_given: int
) -> list[int]:
    """The columns that count these rows: in order or shuffled, with gaps too."""
    certain, shuffled = [], []
    for column in _distinct_at_first(variables, values, rows[:_HEAD_ROWS], n_given):
        name, numbers = variables[column].name, values[rows, column]
        numbers = numbers[~np.isnan(numbers)]
        count = len(numbers)
        if count < max(ROWS_TO_JUDGE, len(rows) / 2) or not _is_whole(numbers):
            continue
        low, high, steps = numbers.min(), numbers.max(), np.diff(numbers)
        is_ordered = (steps > 0).all() or (steps < 0).all()
        if not (is_ordered or np.diff(np.sort(numbers)).all()):
            continue
        span = high - low + 1
        ties = count**2 / 2 / span  # to expect among measurements of this range
        is_dense = span <= 2 * n_given
        if _ROW_NAME.search(str(name)) or (steps == 1).all():
            certain.append(column)
        elif _is_measured(name, low, high):
            continue
        elif is_ordered and (span <= n_given + 2 or (count >= 20 and (is_dense or ties >= 3))):
            certain.append(column)
        elif count >= _MANY and (is_dense or (ties >= 10 and 0 <= low <= 5 * span / count)):
            shuffled.append(column)
    return certain + (shuffled if len(shuffled) <= 2 else [])  # more of them are ranks


def _distinct_at_first(
    variables: Sequence[Variable], values: np.ndarray, rows: np.ndarray, n_given: int
) -> list[int]:
    """A cheap first test, which spares the columns of a wide table of counts the full one."""
    found, columns = [], _whole_at_first(variables, values)
    for start in range(0, len(columns), _BLOCK_COLUMNS):
        block = columns[start : start + _BLOCK_COLUMNS]
        head = np.sort(values.T[np.ix_(block, rows)].T, axis=0)
        is_narrow = np.fmax.reduce(head, axis=0) - head[0] <= max(n_given**2 / 6, 2 * n_given)
        for at in np.flatnonzero(np.diff(head, axis=0).all(axis=0)).tolist():
            if is_narrow[at] or _ROW_NAME.search(str(variables[block[at]].name)):
                found.append(int(block[at]))
    return found
