"""A model that adds up the shapes of a few variables and pairs, as plain data."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from rashowidgets.models.losses import mean_over_copies, squared_errors
from rashowidgets.models.model import Model
from rashowidgets.runtime.notices import name_some
from rashowidgets.solvers.glm.families import Family
from rashowidgets.table import Rows, Schema

OTHER = "(other)"
NO_ROWS = (
    "An edit needs the training rows, which a model leaves behind when it is saved, pickled or "
    "copied alone. To edit later, pickle the search, or its models_."
)
_located: WeakKeyDictionary[Rows, dict] = WeakKeyDictionary()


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
            slot = self.points[1:].searchsorted(cells, side="right")
            widths = np.diff(self.points, append=np.inf)
            share = ((cells - self.points[slot]) / widths[slot]).clip(0, None)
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
        return self._at(*(knots.locate(own) for knots, own in zip(self.knots, cells, strict=True)))

    def on(self, rows: Rows) -> np.ndarray:
        """Outputs x rows. The models of a set share knots, so each row is located only once."""
        known = _located.setdefault(rows, {})
        for knots in self.knots:
            if knots not in known:
                known[knots] = knots.locate(rows.column(knots.column))
        return self._at(*(known[knots] for knots in self.knots))

    def _at(self, *located: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        """As a start plus a share of a rise, so that a flat stretch is flat to the last digit."""
        effects = self.effects.reshape(len(self.effects), -1)
        rises = np.diff(effects, append=0.0)

        def along_last(slot: np.ndarray) -> np.ndarray:
            return effects.take(slot, axis=1) + located[-1][1] * rises.take(slot, axis=1)

        if len(located) == 1:
            return along_last(located[0][0])
        (slot, share), width = located[0], self.knots[1].n_slots
        near = along_last(start := slot * width + located[1][0])
        return near + share * (along_last(start + width * (share > 0)) - near)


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

    def shape(self, variable: Any, label: Any = None) -> pd.DataFrame:
        """What a variable, or a pair, adds to the prediction.

        Parameters
        ----------
        variable : name, or pair of names
            One of ``variables`` or of ``pairs``.
        label : class, optional
            With more than two classes, the one whose effects to give. By default all, with a
            column ``class``.

        Returns
        -------
        DataFrame
            By rising ``value``: its ``effect``, the ``low`` and ``high`` that it can have in a good
            model of these variables, and the ``share`` of the training rows near it. Effects are
            straight between the values and constant beyond them. Last come rare categories, as
            "(other)", and missing cells. For a pair: the two values, and ``effect``.
            Without the training rows, as in a loaded model, ranges and shares are NaN.
        """
        shape = self.find(variable)
        if len(self.intercept) > 1 and label is None:
            labels = self.schema.classes.tolist()  # type: ignore[union-attr]
            frames = [self.shape(variable, each).assign(**{"class": each}) for each in labels]
            return pd.concat(frames, ignore_index=True)
        output = self.output_of(label)
        slots = [self._slots(knots) for knots in shape.knots]
        values = [self._values(knots, own) for knots, own in zip(shape.knots, slots, strict=True)]
        effects = shape.effects[output][np.ix_(*slots)].ravel()
        if len(slots) == 2:
            names = [self.schema.names[column] for column in shape.columns]
            frame = pd.MultiIndex.from_product(values, names=names).to_frame(index=False)
            frame.insert(2, "effect", effects, allow_duplicates=True)
            return frame
        low, high = self.effect_range(shape.columns[0], output)[:, slots[0]]
        share = self.mass(shape.columns[0])[slots[0]]
        return pd.DataFrame(
            {"value": values[0], "effect": effects, "low": low, "high": high, "share": share}
        )

    def edit(self, variable: Hashable, points: Any = None) -> "AdditiveModel":
        """Refuses, since a loaded model has no training rows.

        :meta private:
        """
        raise ValueError(NO_ROWS)

    def effect_range(self, column: int, output: int) -> np.ndarray:
        """2 x slots: the lowest and highest effects in good models, where they are known.

        :meta private:
        """
        return np.full((2, self.shape_of(column).knots[0].n_slots), np.nan)

    def mass(self, column: int) -> np.ndarray:
        """The share of the training rows at each slot of a variable's shape, if it is known.

        :meta private:
        """
        return np.full(self.shape_of(column).knots[0].n_slots, np.nan)

    def find(self, variable: Any) -> Shape:
        """The shape of a variable or a pair.

        :meta private:
        """
        is_pair = isinstance(variable, tuple | list) and variable not in self.schema.names
        columns = sorted(self.schema.columns(variable if is_pair else [variable]))
        for shape in self.shapes:
            if sorted(shape.columns) == columns:
                return shape
        if is_pair:
            raise ValueError(
                f"{variable!r} is no pair of this model, which has {list(self.pairs)}."
            )
        raise ValueError(
            f"This model does not use {variable!r}. Take one that does, from "
            f"models_.filter(uses=[{variable!r}]), or search with keep=[{variable!r}]."
        )

    def shape_of(self, column: int) -> Shape:
        """:meta private:"""
        return self.shapes[self.columns.index(column)]

    def output_of(self, label: Any) -> int:
        """:meta private:"""
        classes = [] if self.schema.classes is None else self.schema.classes.tolist()
        if len(classes) > 2:
            if label not in classes:
                raise ValueError(f"label must be one of {name_some(classes)}, not {label!r}.")
            return classes.index(label)
        if label is not None and label not in classes[1:]:
            raise ValueError("Leave label out: this model has one effect for each value.")
        return 0

    def _slots(self, knots: Knots) -> np.ndarray:
        """Those that a table lists: the points, any other categories, and any missing cells."""
        has_others = len(knots.points) < len(self.schema.variables[knots.column].categories)
        extra = [knots.missing + 1] * has_others + [knots.missing] * self._lists_missing(knots)
        return np.array([*range(knots.missing), *extra])

    def _lists_missing(self, knots: Knots) -> bool:
        has_effect = not np.allclose(self.shape_of(knots.column).effects[:, -2], 0)
        return bool(self.schema.variables[knots.column].n_missing or has_effect)

    def _values(self, knots: Knots, slots: np.ndarray) -> Any:
        variable = self.schema.variables[knots.column]
        values = np.append(knots.points, [np.nan, np.nan])[slots]
        if not variable.is_categorical:
            return variable.decode(values)
        cells = [*(variable.categories[int(code)] for code in knots.points), None, OTHER]
        return pd.Series([cells[slot] for slot in slots], dtype=object)

    def linear_predictor(self, rows: Rows) -> np.ndarray:
        """Rows x outputs, before the link.

        :meta private:
        """
        rows.require(self.variables)
        total = np.repeat(self.intercept[:, None].astype(float), len(rows), axis=1)
        for shape in self.shapes:
            total += shape.on(rows)
        if self.takes_offset and rows.offset is not None:
            total += rows.offset
        return total.T

    def scores(self, rows: Rows) -> np.ndarray:
        return self.family.scores(self.linear_predictor(rows).T)

    def decide_swapped(self, rows: Rows, swapped: Mapping[int, Rows]) -> Iterator[np.ndarray]:
        return map(self.family.decide, self._swapped_predictors(rows, swapped))

    def brier_rises(
        self, rows: Rows, swapped: Mapping[int, Rows], truth: np.ndarray
    ) -> Iterator[np.ndarray]:
        before = squared_errors(self.scores(rows), truth)
        for predictor in self._swapped_predictors(rows, swapped):
            yield mean_over_copies(self.family.scores(predictor), truth) - before

    def _swapped_predictors(self, rows: Rows, swapped: Mapping[int, Rows]) -> Iterator[np.ndarray]:
        """Outputs x swapped rows. Only the shapes of the swapped column are worked out again."""
        whole = self.linear_predictor(rows).T
        for column in self.columns:
            own = [shape for shape in self.shapes if column in shape.columns]
            rest, copies = whole - sum(shape.on(rows) for shape in own), swapped[column]
            yield np.tile(rest, len(copies) // len(rows)) + sum(shape.on(copies) for shape in own)
