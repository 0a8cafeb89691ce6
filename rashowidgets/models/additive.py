"""A model that adds up the shapes of a few variables and pairs, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rashowidgets.models.model import Model
from rashowidgets.solvers.glm.families import Family
from rashowidgets.table import Rows, Schema


@dataclass(frozen=True, eq=False)
class Knots:
    """The places along one variable at which a shape holds an effect.

    There is a slot for each of ``points``, then one for a missing cell, then one for any other
    category. A number is interpolated linearly between the two points around it, and beyond the
    first or the last it counts as that point.

    Attributes
    ----------
    column : int
        The variable's position in the schema.
    points : ndarray
        Rising encoded values: numbers (a boolean is 0 or 1, a date is days), or category codes.
    """

    column: int
    points: np.ndarray
    is_categorical: bool = False

    @property
    def missing(self) -> int:
        return len(self.points)

    @property
    def n_slots(self) -> int:
        return len(self.points) + 2

    def locate(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's slot, and the share of it that belongs to the next slot instead."""
        is_missing, share = np.isnan(cells), np.zeros(len(cells))
        slot = np.zeros(len(cells), np.intp)
        if self.is_categorical:
            slot = self.points.searchsorted(cells)
            slot[np.append(self.points, np.nan)[slot] != cells] = self.missing + 1
        elif len(self.points) > 1:
            slot = self.points[1:-1].searchsorted(cells, side="right")
            share = ((cells - self.points[slot]) / np.diff(self.points)[slot]).clip(0, 1)
        slot[is_missing], share[is_missing] = self.missing, 0.0
        return slot, share


@dataclass(frozen=True, eq=False)
class Shape:
    """What one variable, or one pair, adds to the predictor.

    Attributes
    ----------
    knots : tuple of Knots
        One, or two for a pair, which is interpolated along both.
    effects : ndarray
        Outputs x slots, or outputs x slots x slots.
    """

    knots: tuple[Knots, ...]
    effects: np.ndarray

    @property
    def columns(self) -> tuple[int, ...]:
        return tuple(knots.column for knots in self.knots)

    def at(self, *cells: np.ndarray) -> np.ndarray:
        """Outputs x rows, from the encoded cells of each of its variables."""
        slot, share = self.knots[0].locate(cells[0])
        if len(self.knots) == 1:
            return _between(self.effects[:, slot], self.effects[:, slot + (share > 0)], share)
        across, part = self.knots[1].locate(cells[1])
        beside = across + (part > 0)
        near, far = (
            _between(self.effects[:, row, across], self.effects[:, row, beside], part)
            for row in (slot, slot + (share > 0))
        )
        return _between(near, far, share)


def _between(near: np.ndarray, far: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Rounding never carries it past ``far``, so a rising shape rises to the last digit."""
    return (near + share * (far - near)).clip(np.minimum(near, far), np.maximum(near, far))


class AdditiveModel(Model):
    """An intercept plus shapes. It predicts without the training rows.

    Parameters
    ----------
    shapes : list of Shape
        One for each variable, then the pairs.
    intercept : ndarray
        One for each output. Regression and two classes have one output; more classes, one each.
    family : Family
        What turns the sum into predictions.
    """

    def __init__(
        self,
        schema: Schema,
        shapes: Sequence[Shape],
        intercept: np.ndarray,
        family: Family,
        error: float,
    ) -> None:
        super().__init__(schema, dict.fromkeys(c for s in shapes for c in s.columns), error)
        self.shapes = tuple(shapes)
        self.intercept = np.atleast_1d(intercept)
        self.family = family

    @property
    def pairs(self) -> tuple[tuple[Any, ...], ...]:
        """The pairs of variables that have a shape together."""
        names = self.schema.names
        return tuple(tuple(names[c] for c in s.columns) for s in self.shapes if len(s.knots) > 1)

    def linear_predictor(self, rows: Rows) -> np.ndarray:
        """Rows x outputs, before the link.

        :meta private:
        """
        rows.require(self.variables)
        total = np.repeat(self.intercept[:, None].astype(float), len(rows), axis=1)
        for shape in self.shapes:
            total += shape.at(*map(rows.column, shape.columns))
        return total.T

    def scores(self, rows: Rows) -> np.ndarray:
        return self.family.scores(self.linear_predictor(rows).T)
