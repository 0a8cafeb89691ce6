"""Reading the target: classes with their own type, or numbers."""

import re
from collections.abc import Iterable
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.runtime.notices import LimitError, name_some
from rashowidgets.table import text
from rashowidgets.table.codes import are_codes
from rashowidgets.table.columns import read_column
from rashowidgets.table.frames import as_column
from rashowidgets.table.variable import distinct_texts, refuse_infinite

MAX_CLASSES = 100
_FEW_NUMBERS, _FEW_WORDS = 20, 3
_USE_A_REGRESSOR = (
    "To predict a quantity, use SwagRegressor, RashomonTreeRegressor, ProjectionRegressor or "
    "AdditiveRegressor."
)


class Labels:
    """A target as its distinct labels, on which all checks are cheap, and each row's among them."""

    def __init__(self, y: pd.Series) -> None:
        self._codes, distinct = pd.factorize(y)
        self._cells = distinct.tolist()
        self._are_declared = isinstance(y.dtype, pd.CategoricalDtype)
        self._distinct = [label for label in self._cells if not _is_blank(label)]

    def look_continuous(self) -> bool:
        if self._are_declared:
            return False
        n_rows = np.count_nonzero(self._codes >= 0)
        too_many = len(self._distinct) > min(MAX_CLASSES, max(_FEW_NUMBERS, n_rows / 5))
        if all(isinstance(label, Real | Decimal) for label in self._distinct):
            return too_many or any(label % 1 for label in self._distinct)
        texts = [text.tidy(str(label)) for label in self._distinct]
        words = _words_among_numbers(texts)
        if words is None or len(texts) - len(words) <= _FEW_NUMBERS or are_codes("", texts):
            return False
        return too_many or not all(map(str.isdigit, texts))

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """The commonest spelling of each text. Declared categories are all meant."""
        at = [at for at, label in enumerate(self._cells) if isinstance(label, str)]
        counts = np.bincount(self._codes[self._codes >= 0], minlength=len(self._cells))[at]
        texts = [self._cells[position] for position in at]
        return {} if self._are_declared else text.commonest_spellings(texts, counts)

    def describe_merged(self) -> list[str]:
        spellings = self._spellings.items()
        merged = [f"{a!r} as {b!r}" for a, b in spellings if a != b and not _is_blank(a)]
        return [f"In the target, read {', '.join(merged)}."] if merged else []

    def classes(self) -> np.ndarray:
        """The labels in order, provided that they make sense as classes."""
        if any(isinstance(label, complex) for label in self._distinct):
            raise ValueError("Complex data not supported in y.")
        refuse_infinite("y", np.array([x for x in self._distinct if isinstance(x, float)]))
        count = len(self._distinct)
        if self.look_continuous():
            raise ValueError(
                f"Unknown label type: y looks continuous ({count:,} distinct numbers). "
                f"{_USE_A_REGRESSOR} If they are classes, pass y.astype('category')."
            )
        labels = {self._spellings.get(label, label): None for label in self._distinct}
        if (count := len(labels)) > MAX_CLASSES:
            raise LimitError(
                f"y has {count:,} classes; the limit is {MAX_CLASSES}. Merge the rare ones. "
                + _USE_A_REGRESSOR
            )
        return sorted_classes(labels)

    def encode(self, classes: np.ndarray) -> np.ndarray:
        """Each row's position in ``classes``, or NaN."""
        known = {label: code for code, label in enumerate(classes.tolist())}
        loose = {text.fold(label): code for label, code in known.items() if isinstance(label, str)}
        for label in self._distinct:
            if label not in known and isinstance(label, str) and text.fold(label) in loose:
                known[label] = loose[text.fold(label)]
        if unknown := [label for label in self._distinct if label not in known]:
            raise ValueError(
                f"y holds {name_some(unknown)}, but the models know only {name_some(classes)}. "
                "Correct those labels or leave their rows out."
            )
        return np.array([*(known.get(label, np.nan) for label in self._cells), np.nan])[self._codes]


def _is_blank(label: Any) -> bool:
    return isinstance(label, str) and not label.strip()


def is_missing_label(y: pd.Series) -> np.ndarray:
    """Empty cells, blank text included."""
    if y.dtype.kind in "fiub":
        return y.isna().to_numpy()
    codes, distinct = pd.factorize(y)
    return np.array([*map(_is_blank, distinct.tolist()), True])[codes]


def looks_continuous(y: pd.Series) -> bool:
    """Whether a target is a quantity rather than a set of classes."""
    return Labels(y).look_continuous()


def sorted_classes(labels: Iterable[Any]) -> np.ndarray:
    """The distinct labels in order, in an array that keeps their type."""
    distinct = sorted(dict.fromkeys(labels), key=lambda label: (isinstance(label, str), label))
    return pd.Series(distinct).to_numpy().copy()


def _words_among_numbers(texts: list[str]) -> list[str] | None:
    """The few texts that are no numbers, or None if they are not few."""
    words = [cell for cell in texts if not text.spells_number(cell)]
    return words if len(words) <= max(_FEW_WORDS, len(texts) // 4) else None


def read_quantity(y: pd.Series, notices: list[str] | None = None) -> np.ndarray:
    """A regression target as floats, NaN where missing. So is a word such as "TBD" among them."""
    cells = y.astype(object) if isinstance(y.dtype, pd.CategoricalDtype) else y
    if cells.dtype.kind == "O":
        codes, texts = distinct_texts(cells)
        # "<0.5" says something of the number, so its row is not dropped, but refused.
        words = [w for w in _words_among_numbers(texts) or () if w and not re.search(r"\d", w)]
        if words and len(texts) - len(words) > _FEW_NUMBERS / 2:
            cells = cells.mask(np.append(np.isin(texts, words), False)[codes])
            if notices is not None:
                notices.append(f"In the target, took {name_some(words)} for gaps.")
    variable, values = read_column("y", cells)
    if variable.is_categorical:
        raise ValueError(
            f"y holds labels such as {name_some(variable.categories, 3)}, not numbers. To predict "
            "classes, use SwagClassifier, RashomonTreeClassifier, ProjectionClassifier or "
            "AdditiveClassifier."
        )
    refuse_infinite("y", values)
    return values


def encode_like(y: Any, index: pd.Index, classes: np.ndarray | None) -> np.ndarray:
    column = as_column(y, index, "y")
    return read_quantity(column) if classes is None else Labels(column).encode(classes)
