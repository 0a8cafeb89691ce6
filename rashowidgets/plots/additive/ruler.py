"""Where a variable's values lie along a chart, from 0 to 1."""

from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.additive.edits import cell_text
from rashowidgets.additive.model import EditableModel
from rashowidgets.models.additive import OTHER, Knots
from rashowidgets.table.variable import UNSEEN

_BINS = 30
_CRAMPED = 0.12  # of a straight axis: if nine rows in ten lie within less, it goes by rank
_END_WITH_MISSING = 0.84


class Ruler:
    """The axis of one variable. Missing cells have a place of their own, at the right.

    Attributes
    ----------
    stops : ndarray
        The encoded values that can be pointed at: round numbers, or the categories.
    """

    def __init__(self, model: EditableModel, knots: Knots) -> None:
        self.variable = variable = model.schema.variables[knots.column]
        rows = model.with_rows().few
        self._cells, self._weights = rows.values[:, knots.column], rows.weights
        self._knots, points = knots, knots.points
        self.is_discrete = knots.is_categorical or len(points) < 3
        self.is_by_rank = False
        extra = [UNSEEN] * bool(model.with_rows().mass(knots)[-1] > 0)
        extra += [np.nan] * bool(variable.n_missing)
        if self.is_discrete:
            self.stops = np.array([*points, *extra])
            return
        self._end = _END_WITH_MISSING if extra else 1.0
        present = self._cells[~np.isnan(self._cells)]
        middle = np.ptp(np.quantile(present, [0.05, 0.95])) if len(present) else 0
        self.is_by_rank = bool(middle < _CRAMPED * np.ptp(points) and len(points) > 4)
        is_all = np.isin(present, points).all()
        inner = points if self.is_by_rank or is_all else _round_values(points, 24, present)
        self.stops = np.append(np.union1d(inner, points[[0, -1]]), extra)

    @property
    def title(self) -> str:
        return f"{self.variable.name}" + " (spaced by rank)" * self.is_by_rank

    def place(self, values: np.ndarray) -> np.ndarray:
        points = self._knots.points
        if self.is_discrete:
            slots = self._knots.locate(values)[0]
            slots = np.where(np.isnan(values), len(self.stops) - 1, np.minimum(slots, len(points)))
            return (slots + 0.5) / len(self.stops)
        points = points if self.is_by_rank else points[[0, -1]]
        places = np.interp(values, points, np.linspace(0, self._end, len(points)))
        return np.nan_to_num(places, nan=0.96)

    def text(self, value: float, digits: int = 5) -> str:
        return (
            OTHER
            if self.variable.is_categorical and value == UNSEEN
            else cell_text(self.variable, value, digits)
        )

    def cells(self, most: int) -> np.ndarray:
        """Values at the middles of equal stretches of the axis, for a heat map."""
        if self.is_discrete:
            return self.stops
        points = self._knots.points if self.is_by_rank else self._knots.points[[0, -1]]
        middles = np.interp((np.arange(most) + 0.5) / most, np.linspace(0, 1, len(points)), points)
        return np.append(middles, self.stops[np.isnan(self.stops)])

    def describe(self) -> dict[str, Any]:
        """``ticks`` are (place, text); ``rows`` are (from, to, share of the training rows)."""
        ticks = self.stops
        if not (self.is_discrete or self.is_by_rank or len(ticks) < 8):
            ticks = np.append(_round_values(self._knots.points, 6, ticks), ticks[np.isnan(ticks)])
        places = self.place(self._cells)
        if self.is_discrete:
            edges = np.linspace(0, 1, len(self.stops) + 1)
        else:
            edges = np.append(
                np.linspace(0, self._end + 1e-9, _BINS + 1), [0.94, 0.98][: 2 * (self._end < 1)]
            )
        shares = np.histogram(places, edges, weights=self._weights)[0] / self._weights.sum()
        return {
            "title": self.title,
            "ticks": list(zip(self.place(ticks).tolist(), map(self.text, ticks), strict=True)),
            "rows": np.column_stack([edges[:-1], edges[1:], shares])[shares > 0].tolist(),
        }

    def row_cells(self, most: int) -> np.ndarray:
        """Which of `cells` each training row lies in."""
        if self.is_discrete:
            return (self.place(self._cells) * len(self.stops)).astype(int)
        inside = np.minimum(self.place(self._cells) / self._end * most, most - 1).astype(int)
        return np.where(np.isnan(self._cells), most, inside)


def _round_values(points: np.ndarray, about: int, like: np.ndarray) -> np.ndarray:
    """Multiples of 1, 2 or 5 times a power of ten; whole ones if ``like`` has only those."""
    low, high = points[[0, -1]]
    steps = 10 ** np.floor(np.log10((high - low) / about)) * np.array([1, 2, 5, 10])
    step = steps[steps.searchsorted((high - low) / about / 1.4)]
    step = max(step, 1) if (pd.isna(like) | (like % 1 == 0)).all() else step
    multiples = np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step
    return multiples.round(1 - int(np.floor(np.log10(step))))
