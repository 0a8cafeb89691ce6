"""A yes-or-no question about one cell of a row."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rashowidgets.runtime.job import current_job
from rashowidgets.table import Rows, Variable


def says_yes(cells: Any, low: float, high: float) -> Any:
    """What a `Split` means. numpy runs this on a column, and compiled loops on a single cell."""
    if math.isnan(low):
        return np.isnan(cells)
    if low == -math.inf:
        return cells <= high
    if high == math.inf:
        return cells > low
    return (cells > low) & (cells <= high)


@dataclass(frozen=True, slots=True)
class Split:
    """Whether a variable's encoded value lies in ``(low, high]``, or, with NaN bounds, is missing.

    With ``levels``, it asks instead whether a category's code is among them.
    A missing cell says no to every other split, and an unseen category to all.
    """

    variable: Hashable
    column: int
    low: float
    high: float
    rule: str
    negation: str
    levels: tuple[int, ...] = ()

    def answers(self, cells: np.ndarray) -> np.ndarray:
        if self.levels:
            return np.isin(cells, self.levels)
        return says_yes(cells, self.low, self.high)

    @classmethod
    def missing(cls, variable: Variable, column: int) -> "Split":
        name = variable.name
        return cls(name, column, math.nan, math.nan, f"{name} is missing", f"{name} is not missing")

    @classmethod
    def category(cls, variable: Variable, column: int, code: int) -> "Split":
        name, text = variable.name, variable.format(code)
        is_either_or = len(variable.categories) == 2 and not variable.n_missing
        other = variable.format(1 - code) if is_either_or else f"not {text}"
        other += _or_missing(variable)
        return cls(name, column, code - 1, code, f"{name} is {text}", f"{name} is {other}")

    @classmethod
    def group(cls, variable: Variable, column: int, codes: Iterable[int]) -> "Split":
        """Whether a category is one of several. Its bounds enclose them, and so order splits."""
        name, levels = variable.name, tuple(sorted(codes))
        if len(levels) == 1:
            return cls.category(variable, column, levels[0])
        text = "{" + ", ".join(map(variable.format, levels)) + "}"
        negation = f"{name} is not in {text}{_or_missing(variable)}"
        return cls(
            name, column, levels[0] - 1, levels[-1], f"{name} is in {text}", negation, levels
        )

    @classmethod
    def flag(cls, variable: Variable, column: int) -> "Split":
        """The one split of a column of zeros and ones, or of booleans."""
        name, no, yes = variable.name, variable.format(0.0), variable.format(1.0)
        negation = f"{name} is {no}{_or_missing(variable)}"
        return cls(name, column, 0.5, math.inf, f"{name} is {yes}", negation)

    @classmethod
    def between(cls, variable: Variable, column: int, low: float, high: float) -> "Split":
        name = variable.name
        above, at_most = f"{name} > {_text(variable, high)}", f"{name} <= {_text(variable, low)}"
        if low == -math.inf:
            rule, negation = f"{name} <= {_text(variable, high)}", above
        elif high == math.inf:
            rule, negation = f"{name} > {_text(variable, low)}", at_most
        else:
            rule = f"{_text(variable, low)} < {name} <= {_text(variable, high)}"
            negation = f"{at_most} or {above}"
        return cls(name, column, low, high, rule, negation + _or_missing(variable))


def _text(variable: Variable, value: float) -> str:
    is_worded = variable.kind == "date" or variable.is_ordered or variable.notation == "time"
    if is_worded and math.isfinite(value):
        return variable.format(value)
    return repr(float(value)).removesuffix(".0")


def _or_missing(variable: Variable) -> str:
    return " or missing" if variable.n_missing else ""


class Splits(tuple[Split, ...]):
    """The splits that the models of one search choose from."""

    __slots__ = ()

    def answers(self, X: np.ndarray | Rows, needed: Iterable[int] | None = None) -> np.ndarray:
        """Rows by splits, from encoded values or from rows. Splits not ``needed`` stay False."""
        answers = np.zeros((len(X), len(self)), dtype=bool, order="F")
        job = current_job()
        for index in range(len(self)) if needed is None else needed:
            job.check()
            split = self[index]
            cells = X.column(split.column) if isinstance(X, Rows) else X[:, split.column]
            answers[:, index] = split.answers(cells)
        return answers
