"""Deciding what each column is, and whether a model should see it."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from rashowidgets.table import text
from rashowidgets.table.codes import names_codes
from rashowidgets.table.identifiers import ROWS_TO_JUDGE, is_id_name
from rashowidgets.table.variable import Kind, Variable, distinct_texts, stored_kind

MAX_CATEGORIES = 1_000
DECLARED = "rashowidgets_types"  # In ``frame.attrs``: the types given to `read_table`.

_TICKS = {"x", "checked", "\N{CHECK MARK}", "\N{HEAVY CHECK MARK}"}


def read_column(
    name: Hashable, column: pd.Series, declared: str | None = None
) -> tuple[Variable, np.ndarray]:
    """A column's variable and its encoded values."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        is_ordered = bool(column.cat.ordered)
        levels = column if is_ordered else column.cat.remove_unused_categories()
        variable = _categorical(name, levels.cat.categories.tolist())
        variable = replace(variable, is_ordered=is_ordered)
    elif declared in ("text", "id", "ignore"):
        variable = _categorical(name, column.dropna().unique().tolist())
    elif kind := stored_kind(column):
        variable = Variable(name, kind)
        if kind == "numeric" and not declared and names_codes(name) and column.nunique() > 2:
            levels = sorted(column.dropna().unique().tolist())
            variable = _categorical(name, [int(n) if n % 1 == 0 else n for n in levels])
    else:
        variable = _text_variable(name, *distinct_texts(column))
    values = variable.encode(column)
    return replace(variable, n_missing=int(np.isnan(values).sum())), values


def _categorical(name: Hashable, levels: list[Any]) -> Variable:
    trimmed = dict.fromkeys(
        text.tidy(level) if isinstance(level, str) else level for level in levels
    )
    return Variable(name, "categorical", tuple(level for level in trimmed if level != ""))


def _text_variable(name: Hashable, codes: np.ndarray, texts: list[str]) -> Variable:
    try:
        notation = text.find_notation(name, texts)
    except text.UnreadableCells:
        if not is_id_name(name):
            raise
        notation = None  # among IDs, "15A" is no mistake
    if notation is None:
        spellings = text.commonest_spellings(texts, np.bincount(codes[codes >= 0]))
        return _categorical(name, sorted(set(spellings.values())))
    kind: Kind = "numeric" if notation in ("point", "comma", "time") else "date"
    return Variable(name, kind, notation=notation)


def is_tick(variable: Variable, value: float) -> bool:
    """Whether the one value of a column with blanks is a mark for yes."""
    if not variable.is_categorical:
        return value == 1 and variable.kind != "date"
    mark = variable.format(value)
    return text.fold(mark) in _TICKS or bool(text.truth(mark))


def holds_objects(column: pd.Series) -> bool:
    """Whether the cells are lists, images or the like."""
    if isinstance(column.dtype, pd.ArrowDtype):
        return column.dtype.type in (list, dict)
    if column.dtype != object or not types.infer_dtype(column).startswith("mixed"):
        return False
    is_plain = column.dropna().map(types.is_scalar)
    if is_plain.mean() > 0.5 and not is_plain.all():
        odd = type(column.dropna()[~is_plain].iloc[0]).__name__
        raise TypeError(
            f"Column {column.name!r} holds a {odd} among plain cells. Each cell of the table "
            "argument must be a string, a date or a number."
        )
    return not is_plain.all()


def is_identifier(variable: Variable, n_rows: int) -> bool:
    """Whether a categorical column names rows, or is free text, instead of grouping them."""
    distinct, present = len(variable.categories), n_rows - variable.n_missing
    nearly_all = distinct > (0.5 if distinct > 50 else 0.9) * present
    return distinct > MAX_CATEGORIES or (nearly_all and distinct >= ROWS_TO_JUDGE)
