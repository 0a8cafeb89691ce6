"""What an expert asks of a shape, as bounds on its effects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.additive.solver.constraints import Bound, force_order, rises
from rashowidgets.models.additive import Knots, Shape
from rashowidgets.runtime.notices import name_some
from rashowidgets.runtime.words import list_some, number, value_text
from rashowidgets.table.variable import UNSEEN, Variable

_SIGNS = {"rise": (1,), "fall": (-1,), "flat": (-1, 1)}
_VERBS = {"rise": "rises", "fall": "falls", "flat": "is flat"}


@dataclass(frozen=True, eq=False, repr=False)
class Edit:
    """Points that a shape passes through, or a trend that it has between two values.

    Values are encoded. ``label`` is the class of ``output``, where there are more than two.
    """

    variable: Variable
    column: int
    output: int
    label: Any
    values: np.ndarray
    effects: np.ndarray | None = None
    trend: str | None = None

    def bound(self, knots: Knots) -> Bound:
        """On knots that include its values."""
        slots = knots.locate(self.values)[0]
        if self.effects is not None:
            rows = np.eye(knots.n_slots)[slots]
            least = np.append(self.effects, -self.effects)
            return Bound(self.column, np.vstack([rows, -rows]), least, self.output)
        steps = rises(knots.n_slots, range(slots[0], slots[1] + 1))
        rows = np.vstack([sign * steps for sign in _SIGNS[str(self.trend)]])
        return Bound(self.column, rows, np.zeros(len(rows)), self.output)

    def snap(self, shape: Shape) -> None:
        """Make a trend that the solver met hold to the last digit."""
        if self.trend is not None:
            first, last = shape.knots[0].locate(self.values)[0]
            for sign in _SIGNS[self.trend]:
                force_order(shape.effects[self.output, first : last + 1], sign)

    def after(self, later: "Edit") -> list["Edit"]:
        """What is left of it once a later edit has had its way."""
        if (self.column, self.output) != (later.column, later.output):
            return [self]
        if self.effects is not None:
            if later.trend is None:
                is_kept = ~pd.Index(self.values).isin(later.values)
            else:
                is_kept = ~((later.values[0] <= self.values) & (self.values <= later.values[1]))
            kept = replace(self, values=self.values[is_kept], effects=self.effects[is_kept])
            return [kept] if is_kept.any() else []
        if later.trend is None:
            return [self]
        (start, stop), (low, high) = self.values, later.values
        parts = (start, min(stop, low)), (max(start, high), stop)
        return [replace(self, values=np.array(part)) for part in parts if part[0] < part[1]]

    def __repr__(self) -> str:
        name = f"{self.variable.name}" + f" (for {self.label})" * (self.label is not None)
        texts = [cell_text(self.variable, value) for value in self.values]
        if self.effects is None:
            if not self.variable.has_order:
                return f"{name} is flat"
            return f"{name} {_VERBS[str(self.trend)]} from {texts[0]} to {texts[1]}"
        points = [f"{number(e, '.3g')} at {t}" for e, t in zip(self.effects, texts, strict=True)]
        return f"{name} adds {list_some(points, 3)}"


def cell_text(variable: Variable, value: float, digits: int = 5) -> str:
    """An encoded value, as a page writes it."""
    if np.isnan(value) or variable.is_categorical or variable.notation == "time":
        return variable.format(value)
    if variable.kind == "boolean":
        return value_text(bool(value))
    if variable.kind == "date":
        return value_text(variable.decode(np.array([value]))[0])
    return number(
        float(value),
        ",.0f" if abs(value) >= 10_000 else f".{max(digits, len(str(int(abs(value)))))}g",
    )


def read_points(variable: Variable, points: Any) -> tuple[np.ndarray, np.ndarray]:
    """The encoded values, and their effects."""
    if not isinstance(points, Mapping | pd.Series) or not len(points):
        raise ValueError(f"points must give effects by value, such as {{20: 0.4}}, not {points!r}.")
    cells, effects = zip(*points.items(), strict=True)
    if odd := [e for e in effects if not (isinstance(e, Real) and np.isfinite(float(e)))]:
        raise ValueError(f"An effect must be a finite number, not {name_some(odd, 3)}.")
    values = _encode(variable, cells)
    if pd.Index(values).has_duplicates:
        raise ValueError(f"points gives one value of {variable.name!r} twice.")
    return values, np.array(effects, dtype=float)


def read_range(variable: Variable, knots: Knots, trend: Any, between: Any) -> np.ndarray:
    """The two encoded ends of a trend; by default those of the data."""
    if not isinstance(trend, str) or trend not in _SIGNS:
        raise ValueError(f"trend must be one of {name_some(_SIGNS)}, not {trend!r}.")
    if not variable.has_order and (trend != "flat" or between is not None):
        raise ValueError(
            f"The categories of {variable.name!r} have no order, so it can only be made flat as a "
            "whole. Give points for single categories."
        )
    between = (None, None) if between is None else between
    if (
        not isinstance(between, Sequence | np.ndarray)
        or isinstance(between, str)
        or len(between) != 2
    ):
        raise ValueError(f"between must be two values, such as (20, 30), not {between!r}.")
    ends = knots.points[[0, -1]]
    for side, cell in enumerate(between):
        if cell is not None:
            ends[side] = _encode(variable, [cell])[0]
    if not ends[0] < ends[1]:
        raise ValueError(f"between must go from a lower to a higher value, not {between!r}.")
    return ends


def _encode(variable: Variable, cells: Sequence[Any]) -> np.ndarray:
    values = np.array([variable.encode(pd.Series([cell]))[0] for cell in cells])
    is_unknown = np.isinf(values) | (np.isnan(values) & ~pd.isna(np.array(cells, dtype=object)))
    if variable.is_categorical:
        is_unknown |= values == UNSEEN
    if is_unknown.any():
        known = f" It has {name_some(variable.categories)}." * variable.is_categorical
        unknown = name_some(cell for cell, odd in zip(cells, is_unknown, strict=True) if odd)
        raise ValueError(f"{unknown} is no value of {variable.name!r}.{known}")
    return values
