"""The training table: checked and encoded once, for every search."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from rashowidgets.runtime.notices import LimitError, name_some, notify, plural
from rashowidgets.table import columns, target
from rashowidgets.table.codes import names_codes
from rashowidgets.table.copies import find_copies
from rashowidgets.table.frames import as_column, as_frame
from rashowidgets.table.groups import Grouping, RowGroups, join
from rashowidgets.table.identifiers import ROWS_TO_JUDGE, find_counters, find_identifiers
from rashowidgets.table.schema import Rows, Schema, as_names
from rashowidgets.table.variable import Variable, refuse_infinite
from rashowidgets.table.weights import are_counts, read_offset, read_weights, subset

Task = Literal["classification", "regression"]

MAX_CELLS = 500_000_000
_BLOCK_CELLS = 2**16
_MOST_NAMED = 1_000
_HANDFUL = 0.02  # of the rows of each class


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Encoded rows with their target.

    Attributes
    ----------
    values : ndarray
        Float64, rows x variables, Fortran-ordered; see `Variable` for the encoding.
    y : ndarray
        Int64 positions in ``schema.classes``, or float64 values. Empty without a target.
    groups : ndarray or None
        Int64 codes, shared by rows that no split may part. None if each row stands alone.
    index : pandas.Index
        The user's index of these rows.
    used : ndarray
        For each row as given, whether it is here. Rows without a target or of weight 0 are not.
    left_out : dict
        Why each of the other columns is no variable.
    grouping : {"given", "subjects", "copies"} or None
        Where ``groups`` came from: the user, an ID that recurs (and any copies), or copies alone.
    weights : ndarray or None
        How many rows each counts as: positive, and None if all are 1. Survey weights have been
        rescaled, so their sum is the effective number of rows.
    offset : ndarray or None
        For counts, the logarithm of each row's exposure.
    """

    schema: Schema
    values: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None
    index: pd.Index
    used: np.ndarray
    left_out: dict[Hashable, str]
    notices: tuple[str, ...]
    grouping: Grouping | None = None
    weights: np.ndarray | None = None
    offset: np.ndarray | None = None

    @classmethod
    def from_data(
        cls,
        X: Any,
        y: Any = None,
        task: Task = "classification",
        groups: Any = None,
        keep: Iterable[Hashable] = (),
        classes: np.ndarray | None = None,
        *,
        sample_weight: Any = None,
        offset: Any = None,
    ) -> "Table":
        """Read raw data, and show a `Notice` about whatever is left out.

        Columns named in ``keep`` are never left out. ``classes`` fixes the classes in advance.
        With a target and no ``groups``, copies and the rows of a subject become groups.
        """
        frame = as_frame(X)
        check_shape(frame)
        keep = as_names(keep)
        if unknown := [name for name in keep if name not in frame.columns]:
            raise ValueError(f"keep names {name_some(unknown)}, which is not a column of X.")

        used, encoded_y, name = np.ones(len(frame), dtype=bool), np.empty(0), None
        of_target: list[str] = []
        labels = None if y is None else as_column(y, frame.index, "y")
        if sample_weight is not None:
            known = used if labels is None else _has_target(labels)
            used = ~known | (np.asarray(read_weights(sample_weight, frame.index, known)) > 0)
        n_weightless = int((~used).sum())
        if labels is not None:
            weighed = labels[used] if n_weightless else labels
            used[used.copy()], encoded_y, classes = _read_target(weighed, task, classes, of_target)
            name = labels.name
        weights = subset(read_weights(sample_weight, frame.index, used, of_target), used)
        weights = None if weights is None or (weights == 1).all() else weights
        offset = subset(read_offset(offset, frame.index, used), used)
        codes = None if groups is None else _read_groups(groups, frame.index, used)
        frame = frame if used.all() else frame[used]
        evidence = encoded_y if codes is None else np.empty(0)
        variables, values, left_out, found = _read_rows(frame, evidence, set(keep), len(used))
        codes, grouping, of_groups = found if codes is None else RowGroups(codes, "given")

        n_dropped = int((~used).sum()) - n_weightless
        notices = (*_describe(left_out, n_dropped), *of_target, *of_groups)
        if not variables:
            raise ValueError(
                f"No column can be used in {plural(len(frame), 'sample')}. {notices[0]} Add a "
                "column that varies and describes the rows."
            )
        for notice in notices:
            notify(notice)
        schema = Schema(tuple(variables), tuple(frame.columns.tolist()), classes, name)
        table = cls(schema, values, encoded_y, codes, frame.index, used, left_out, notices)
        return replace(table, grouping=grouping, weights=weights, offset=offset)

    @classmethod
    def without_rows(cls, schema: Schema) -> "Table":
        """For models that were loaded from a file."""
        values, y = np.empty((0, len(schema.variables))), np.empty(0, np.int64)
        return cls(schema, values, y, None, pd.RangeIndex(0), np.empty(0, bool), {}, ())

    def __len__(self) -> int:
        return len(self.values)

    @property
    def n_effective(self) -> float:
        """How many rows of data the table is worth, in a penalty, a margin or a posterior."""
        return len(self) if self.weights is None else float(self.weights.sum())

    @property
    def counts(self) -> np.ndarray | None:
        """How often each row is repeated, if that is what the weights say."""
        weights = self.weights
        return weights.astype(np.int64) if weights is not None and are_counts(weights) else None

    @property
    def n_repeated(self) -> int:
        """The length that the table would have with its counted rows repeated."""
        return max(len(self), round(self.n_effective))

    @property
    def row_weights(self) -> np.ndarray:
        """``weights``, or else ones."""
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def fit_params(self) -> dict[str, np.ndarray]:
        """The ``sample_weight`` and ``offset`` with which to fit on these rows again."""
        given = {"sample_weight": self.weights, "offset": self.offset}
        return {name: values for name, values in given.items() if values is not None}

    @property
    def n_missing(self) -> int:
        """The number of missing cells."""
        return sum(variable.n_missing for variable in self.schema.variables)

    @property
    def given_groups(self) -> np.ndarray | None:
        """``groups``, if they are the user's."""
        return self.groups if self.grouping == "given" else None

    @property
    def grouped_rows(self) -> np.ndarray:
        """The positions of the rows that share their group with another."""
        if self.groups is None:
            return np.empty(0, np.int64)
        return np.flatnonzero(np.bincount(self.groups)[self.groups] > 1)

    @property
    def needs_groups(self) -> bool:
        """Whether leaving out single rows would mislead. A handful of copies does not matter."""
        if self.groups is None or self.grouping == "given":
            return self.groups is not None
        strata = np.zeros(len(self), np.int64) if self.schema.classes is None else self.y
        totals = np.bincount(strata)
        grouped = np.bincount(strata[self.grouped_rows], minlength=len(totals))
        return bool((grouped > np.maximum(_HANDFUL * totals, np.minimum(4, totals / 10))).any())

    @property
    def labels(self) -> np.ndarray:
        """The target in the user's terms."""
        return self.schema.decode_target(self.y)

    def rows(self) -> Rows:
        """The training rows, in the form that models predict on."""
        frame = self.schema.decode(self.values).set_axis(self.index)
        return Rows(self.schema, frame, dict(enumerate(self.values.T)), self.offset, self.weights)

    def take(self, positions: np.ndarray) -> "Table":
        """Some of the rows, under the same schema."""
        index = self.index[positions]
        return replace(
            self,
            values=np.asfortranarray(self.values[positions]),
            y=self.y[positions] if len(self.y) else self.y,
            groups=None if self.groups is None else self.groups[positions],
            weights=subset(self.weights, positions),
            offset=subset(self.offset, positions),
            index=index,
            used=np.ones(len(index), dtype=bool),
        )


def check_shape(frame: pd.DataFrame) -> None:
    if not len(frame):
        raise ValueError("The table has no rows.")
    if not frame.shape[1]:
        raise ValueError(
            f"X has 0 feature(s) (shape={frame.shape}) while a minimum of 1 is required."
        )
    if frame.size > MAX_CELLS:
        raise LimitError(
            f"The table has {frame.size:,} cells; the limit is {MAX_CELLS:,}. Take a sample of "
            "its rows, or drop columns."
        )


def _has_target(y: pd.Series) -> np.ndarray:
    known = ~target.is_missing_label(y)
    if not known.any():
        raise ValueError("y is missing (NaN) in every row. To create labels, use rw.label.")
    return known


def _read_target(
    y: pd.Series, task: Task, classes: np.ndarray | None, notices: list[str]
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    used = _has_target(y)
    if task == "regression":
        values = target.read_quantity(y, notices)
        return ~np.isnan(values), values[~np.isnan(values)], None
    labels = target.Labels(y)
    if classes is None:
        classes = labels.classes()
        notices += labels.describe_merged()
        if len(classes) < 2:
            raise ValueError(
                f"y has only one class, {name_some(classes)}. Add rows of another class."
            )
    return used, labels.encode(classes)[used].astype(np.int64), classes


def _read_groups(groups: Any, index: pd.Index, used: np.ndarray) -> np.ndarray:
    codes, _ = pd.factorize(as_column(groups, index, "groups")[used])
    if (codes < 0).any():
        missing = plural(int((codes < 0).sum()), "row")
        raise ValueError(f"groups is missing in {missing}. Give every row a group, or drop them.")
    return codes.astype(np.int64)


def _encode_columns(frame: pd.DataFrame) -> tuple[list[Variable], np.ndarray, dict[int, str]]:
    """Every column encoded, and why some cannot be variables."""
    names, dtypes = frame.columns.tolist(), frame.dtypes.tolist()
    variables = [Variable(name) for name in names]
    reasons: dict[int, str] = {}

    # Plain numeric columns are copied in blocks: one by one is slow for 50,000 of them, and
    # all at once would hold the table twice.
    plain = np.array([isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in dtypes])
    declared = frame.attrs.get(columns.DECLARED, {})
    plain &= [name not in declared and not names_codes(name) for name in names]
    values = np.empty(frame.shape, order="F")
    numeric, step = np.flatnonzero(plain), max(_BLOCK_CELLS // len(frame), 1)
    for start in range(0, len(numeric), step):
        block = numeric[start : start + step]
        values[:, block] = (frame if len(block) == len(names) else frame.iloc[:, block]).to_numpy()
    for column in np.flatnonzero(~plain).tolist():
        cells = frame.iloc[:, column]
        if columns.holds_objects(cells):
            values[:, column], reasons[column] = np.nan, "not plain values"
        else:
            type = declared.get(names[column])
            variables[column], values[:, column] = columns.read_column(names[column], cells, type)
            if type in ("id", "ignore"):
                reasons[column] = "an ID" if type == "id" else "ignored"
            elif columns.is_identifier(variables[column], len(frame)):
                reasons[column] = "an ID or free text"

    low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    for column in np.flatnonzero(np.isinf(low) | np.isinf(high)).tolist():
        refuse_infinite(names[column], values[:, column])
    n_missing = np.isnan(values).sum(axis=0)
    for column in np.flatnonzero(n_missing).tolist():
        variables[column] = replace(variables[column], n_missing=int(n_missing[column]))
    for column in np.flatnonzero(~(low < high)).tolist():
        if n_missing[column] == len(frame):
            reasons.setdefault(column, "all missing")
        elif n_missing[column] and columns.is_tick(variables[column], low[column]):
            (mark,) = variables[column].decode(low[[column]])
            variables[column] = Variable(names[column], "boolean", notation="tick", mark=mark)
            values[:, column] = ~np.isnan(values[:, column])
        elif not (n_missing[column] and variables[column].is_categorical):  # "x" or blank varies
            reasons[column] = "constant"
    return variables, values, reasons


def read_variables(
    frame: pd.DataFrame, y: np.ndarray | None = None, n_given: int | None = None
) -> tuple[list[Variable], np.ndarray, dict[int, str], dict[Hashable, np.ndarray]]:
    """Every column encoded, why some cannot be variables, and the rows' subjects by column."""
    variables, values, reasons = _encode_columns(frame)
    declared = frame.attrs.get(columns.DECLARED, {})
    subjects = {}
    if len(variables) > 1:
        y = np.empty(0) if y is None else y
        found = find_identifiers(frame, variables, values, y, n_given or len(frame))
        guessed = {c for c in found.reasons if declared.get(variables[c].name) != "number"}
        reasons = {c: found.reasons[c] for c in guessed} | reasons
        subjects = {variables[c].name: codes for c, codes in found.subjects.items() if c in guessed}
    for column, variable in enumerate(variables) if declared else ():
        recurs = ROWS_TO_JUDGE <= len(variable.categories) < len(frame) - variable.n_missing
        if declared.get(variable.name) == "id" and recurs:
            subjects[variable.name] = np.nan_to_num(values[:, column], nan=-1).astype(np.int64)
    return variables, values, reasons, subjects


def _without(
    reasons: dict[int, str], variables: list[Variable], values: np.ndarray, keep: set[Hashable]
) -> tuple[list[Variable], np.ndarray, dict[Hashable, str]]:
    left_out = {c: reasons[c] for c in sorted(reasons) if variables[c].name not in keep}
    usable = [column for column in range(len(variables)) if column not in left_out]
    named = {variables[column].name: reason for column, reason in left_out.items()}
    return [variables[c] for c in usable], _keep_columns(values, usable), named


def _read_rows(
    frame: pd.DataFrame, y: np.ndarray, keep: set[Hashable], n_given: int
) -> tuple[list[Variable], np.ndarray, dict[Hashable, str], RowGroups]:
    """The variables and their values, why other columns are left out, and the rows' groups.

    Groups are looked for only beside a ``y``.
    """
    variables, values, reasons, subjects = read_variables(frame, y, n_given)
    variables, values, left_out = _without(reasons, variables, values, keep)
    if not len(y) or not variables:
        return variables, values, left_out, RowGroups()
    copies = find_copies(values, y)
    if copies is not None and len(variables) > 1:  # a counter may have been copied with its rows
        originals = np.flatnonzero((copies < 0) | ~pd.Index(copies).duplicated())
        counters = find_counters(variables, values, originals, n_given - len(y) + len(originals))
        reasons = dict.fromkeys(counters, "a row counter")
        variables, values, more = _without(reasons, variables, values, keep)
        left_out |= more
    subjects = {name: codes for name, codes in subjects.items() if name not in keep}
    return variables, values, left_out, join(subjects, copies)


def _keep_columns(values: np.ndarray, columns: list[int]) -> np.ndarray:
    """A large table is closed up in place: a copy would hold it twice."""
    if 2 * len(columns) < values.shape[1]:
        return np.asfortranarray(values[:, columns])
    for position, column in enumerate(columns):
        if position != column:
            values[:, position] = values[:, column]
    return values[:, : len(columns)]


def _describe(left_out: dict[Hashable, str], n_dropped: int) -> tuple[str, ...]:
    notices = []
    if left_out:
        lists = (
            f"{name_some((n for n in left_out if left_out[n] == reason), _MOST_NAMED)} ({reason})"
            for reason in dict.fromkeys(left_out.values())
        )
        notices.append(f"Left out of the models: {'; '.join(lists)}.")
    if n_dropped:
        notices.append(f"Left out {plural(n_dropped, 'row')} with a missing target.")
    return tuple(notices)
