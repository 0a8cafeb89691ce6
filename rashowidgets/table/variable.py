"""One column of the user's table, and how its cells become floats."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api import types

from rashowidgets.runtime.notices import name_some
from rashowidgets.table import text

Kind = Literal["numeric", "boolean", "date", "categorical"]

UNSEEN = -1.0
_ROWS_TO_REFUSE, _FEW_CATEGORIES = 20, 20
_EPOCH = pd.Timestamp(0, unit="s", tz="UTC")
_DAY = pd.Timedelta(days=1)
_INFERRED_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("integer", "floating", "mixed-integer-float", "decimal", "empty"), "numeric"),
    **dict.fromkeys(("timedelta", "timedelta64"), "numeric"),
    **dict.fromkeys(("datetime", "datetime64", "date", "period"), "date"),
    "boolean": "boolean",
}


@dataclass(frozen=True, slots=True)
class Variable:
    """A column under its own name.

    Encoded, a number is itself, a boolean is 0 or 1, a date is days since 1970, a duration is
    days, and a category is its position in ``categories``, or ``UNSEEN``. A missing cell is NaN.
    A time of day is hours. Ordered categories have no place for an unseen one, so it is NaN too.
    """

    name: Hashable
    kind: Kind = "numeric"
    categories: tuple[Any, ...] = ()
    n_missing: int = 0
    notation: text.Notation | None = None
    is_ordered: bool = False
    mark: Any = None  # of a tick column

    @property
    def is_categorical(self) -> bool:
        return self.kind == "categorical"

    @property
    def has_order(self) -> bool:
        """Whether an effect can rise along it. Two categories have the order of their codes."""
        return self.is_ordered or len(self.categories) <= 2

    def encode(self, column: pd.Series) -> np.ndarray:
        if self.is_categorical:
            return self._category_codes(column)
        if self.notation == "tick":
            codes, texts = distinct_texts(column)
            ticks = [not text.is_missing_word(c) and text.truth(c) is not False for c in texts]
            return np.array([*ticks, False], dtype=float)[codes]
        if (
            self.kind != "date"
            and isinstance(column.dtype, np.dtype)
            and column.dtype.kind in "fiub"
        ):
            return column.to_numpy(dtype=float)
        found = stored_kind(column)
        if found is None:
            return self._parse(column)
        if (found == "date") != (self.kind == "date") and column.notna().any():
            raise ValueError(f"Column {self.name!r} was {self.kind} when fitted, but is {found}.")
        return _as_floats(column)

    def decode(self, values: np.ndarray) -> Any:
        """The cells behind encoded values, as an array that pandas can hold."""
        if self.is_categorical:
            codes = np.nan_to_num(values, nan=UNSEEN).astype(np.int64)
            return pd.Categorical.from_codes(codes, list(self.categories), self.is_ordered)
        if self.notation == "tick":
            return pd.Series([np.nan, self.mark]).to_numpy()[(values == 1).astype(np.int64)]
        if self.kind == "date":
            return pd.to_datetime(np.round(values * 86_400_000), unit="ms")
        if self.kind == "boolean" and not np.isnan(values).any():
            return values != 0
        return values

    def format(self, value: float) -> str:
        """An encoded value in the user's terms."""
        if np.isnan(value):
            return "missing"
        if self.is_categorical:
            return "another category" if value == UNSEEN else str(self.categories[int(value)])
        if self.kind == "date":
            return str(self.decode(np.array([value]))[0].round("s")).removesuffix(" 00:00:00")
        if self.notation == "time":
            minutes, seconds = divmod(round(value * 3600), 60)
            return f"{minutes // 60:02}:{minutes % 60:02}" + f":{seconds:02}" * bool(seconds)
        return str(bool(value)) if self.kind == "boolean" else f"{value:.12g}"

    def _category_codes(self, column: pd.Series) -> np.ndarray:
        codes, distinct = pd.factorize(column)
        exact = {category: code for code, category in enumerate(self.categories)}
        loose = {spelling(category): code for category, code in exact.items()} | {"": np.nan}
        loose = truth_codes(self.categories) | loose
        cells = [text.tidy(cell) if isinstance(cell, str) else cell for cell in distinct.tolist()]
        found = [exact[c] if c in exact else loose.get(spelling(c), UNSEEN) for c in cells]
        is_telling = len(column) >= _ROWS_TO_REFUSE and len(exact) <= _FEW_CATEGORIES
        if is_telling and found.count(UNSEEN) > 1 and not any(code >= 0 for code in found):
            raise ValueError(
                f"Column {self.name!r} holds {name_some(cells, 3)}, but none of the values that "
                f"the models know: {name_some(self.categories, 5)}. Write it as in training."
            )
        values = np.array([*found, np.nan], dtype=float)
        return (np.where(values == UNSEEN, np.nan, values) if self.is_ordered else values)[codes]

    def _parse(self, column: pd.Series) -> np.ndarray:
        codes, texts = distinct_texts(column)
        truths = [text.truth(cell) for cell in texts if not text.is_missing_word(cell)]
        if self.kind == "boolean" or (self.kind == "numeric" and None not in truths):
            texts = [{True: "1", False: "0", None: cell}[text.truth(cell)] for cell in texts]
        notation = self.notation or text.find_notation(self.name, texts)
        parsed = text.parse(
            self.name, texts, notation or ("iso" if self.kind == "date" else "point")
        )
        return np.append(self.encode(parsed), np.nan)[codes]


def stored_kind(column: pd.Series) -> Kind | None:
    """What a column holds, or None for text, categories and mixtures."""
    if types.is_complex_dtype(column.dtype):
        raise ValueError(f"Complex data not supported: split column {column.name!r} in two.")
    return _INFERRED_KINDS.get(types.infer_dtype(column, skipna=True))


def distinct_texts(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each cell's position among the column's distinct texts (-1 if missing), and those texts."""
    codes, distinct = pd.factorize(column)
    return codes, [text.tidy(str(cell)) for cell in distinct.tolist()]


def refuse_infinite(name: Hashable, values: np.ndarray) -> None:
    if np.isinf(values).any():
        raise ValueError(
            f"Column {name!r} holds infinite values. Replace inf with a number, or with NaN to "
            "mark the cell as missing."
        )


def _as_floats(column: pd.Series) -> np.ndarray:
    inferred = types.infer_dtype(column, skipna=True)
    if inferred == "period":
        column = pd.Series(pd.PeriodIndex(column).to_timestamp())
    if _INFERRED_KINDS[inferred] == "date":
        column = (pd.to_datetime(column, utc=True) - _EPOCH) / _DAY
    elif inferred.startswith("timedelta"):
        column = pd.to_timedelta(column) / _DAY
    elif column.dtype == object:
        column = column.where(column.notna(), np.nan)
    return column.to_numpy(dtype=float, na_value=np.nan)


def spelling(cell: Any) -> str:
    """What stays the same when a category is read again with another dtype."""
    spelled = text.fold(str(cell))
    whole = spelled.removesuffix(".0")
    return (whole.lstrip("0") or "0") if whole.isdecimal() else spelled


def truth_codes(categories: tuple[Any, ...]) -> dict[str, int]:
    """If every category is a yes or a no, the code behind each way to write them."""
    codes = {text.truth(category): code for code, category in enumerate(categories)}
    if None in codes:
        return {}
    return {word: codes[answer] for word, answer in text.TRUTHS.items() if answer in codes}
