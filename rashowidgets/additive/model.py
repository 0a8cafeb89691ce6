"""An additive model that knows its training rows, so that it can be edited."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from rashowidgets.additive.changes import AdditiveTraining, ShapeChange, cost, shapes_of
from rashowidgets.additive.edits import Edit, read_points, read_range
from rashowidgets.additive.solver.constraints import Infeasible
from rashowidgets.additive.solver.fitting import Fit
from rashowidgets.additive.solver.terms import INTERCEPT
from rashowidgets.models.additive import NO_ROWS, AdditiveModel, Knots, Shape
from rashowidgets.runtime.arrays import inclusive
from rashowidgets.runtime.blas import one_blas_thread


class EditableModel(AdditiveModel):
    """A sum of shapes, from `AdditiveClassifier` or `AdditiveRegressor`.

    An effect is in log odds of the second class, in the units of a quantity, or in the log of a
    count, and is zero for the average row. With more than two classes, each has its own.

    Attributes
    ----------
    error : float
        The training error, plus a penalty for the model's size and wiggles, plus `cost`.
    cost : float
        How much the edits raised the training error.
    edits : tuple
        The edits in force, oldest first. Each prints as a sentence.
    original : EditableModel
        The model before any edit.

    Examples
    --------
    >>> import rashowidgets as rw
    >>> X, y = rw.datasets.load_diabetes()
    >>> model = rw.AdditiveRegressor(max_size=3).fit(X, y).models_[0]
    >>> model.shape("bmi").columns.tolist()
    ['value', 'effect', 'low', 'high', 'share']
    >>> model.edit("bmi", trend="rise").is_good, model.edit("bmi", trend="fall").is_good
    (True, False)
    """

    def __init__(
        self,
        training: AdditiveTraining,
        fit: Fit,
        shapes: Sequence[Shape],
        intercept: np.ndarray,
        error: float,
    ) -> None:
        super().__init__(training.schema, shapes, intercept, training.family, error)
        self.training, self._fit = training, fit
        self._original: EditableModel | None = None
        self.edits: tuple[Edit, ...] = ()
        self._masses = {term.columns: term.mass for term in fit.priors}
        self._ranges: dict[tuple[int, int], np.ndarray] = {}

    @classmethod
    def from_fit(cls, training: AdditiveTraining, fit: Fit, error: float) -> "EditableModel":
        """Its variables go from the largest effect to the smallest, and then its pairs.

        :meta private:
        """
        masses = {term.columns: term.mass for term in fit.priors}

        def order(shape: Shape) -> tuple[int, float]:
            squares = np.square(shape.effects).sum(axis=0).ravel() @ masses[shape.columns]
            return len(shape.knots), -float(f"{squares:.6g}")

        shapes = sorted(shapes_of(fit, training.monotone), key=order)
        return cls(training, fit, shapes, fit.coefficients[INTERCEPT][:, 0], error)

    @property
    def original(self) -> "EditableModel":
        """:meta private:"""
        return self._original or self

    @property
    def cost(self) -> float:
        """:meta private:"""
        return self.error - self.original.error

    @property
    def is_good(self) -> bool:
        """Whether its error is within the search's ``epsilon_`` of the best model's."""
        return bool(self.error <= inclusive(self.training.bound))

    def edit(
        self,
        variable: Hashable,
        points: Mapping[Any, float] | None = None,
        *,
        trend: str | None = None,
        between: tuple[Any, Any] | None = None,
        label: Any = None,
    ) -> "EditableModel":
        """The best model whose shape passes through some points, or has a trend.

        The other shapes adjust. Earlier edits stay in force, except where this one replaces them.

        Parameters
        ----------
        variable : name
            One of ``variables``.
        points : dict, optional
            Effects by value, such as ``{20: 0.4, 30: 0.1}``. The value None is a missing cell.
        trend : {"rise", "fall", "flat"}, optional
            In place of points. A shape that rises may be flat in parts, but never falls.
        between : (low, high), optional
            The values between which the trend holds. By default, and for a None, the data's ends.
        label : class, optional
            With more than two classes, the one whose effects are meant.

        Returns
        -------
        EditableModel
            A new model. See its ``error``, ``cost`` and ``is_good``.
        """
        shape, output = self.find(variable), self.output_of(label)
        if len(shape.knots) > 1:
            raise ValueError("A pair cannot be edited. Edit one of its variables.")
        if (points is None) == (trend is None) or (trend is None and between is not None):
            raise ValueError("Give either points, such as {20: 0.4}, or a trend, such as 'rise'.")
        (column,) = shape.columns
        about = own, *_ = (
            self.schema.variables[column],
            column,
            output,
            label if len(self.intercept) > 1 else None,
        )
        if trend is None:
            return self.with_edit(Edit(*about, *read_points(own, points)))
        ends = read_range(own, shape.knots[0], trend, between)
        return self.with_edit(Edit(*about, ends, trend=trend))

    def edited_like(self, other: "EditableModel") -> "EditableModel":
        """With the edits of a model of other rows, as far as these rows have their categories.

        :meta private:
        """
        edited = self
        for edit in other.edits:
            variable, cells = edit.variable, list(edit.variable.decode(edit.values))
            asked: dict[str, Any] = {"trend": edit.trend}
            if edit.effects is not None:
                own = self.schema.variables[self.find(variable.name).columns[0]]
                absent = set(variable.categories) - set(own.categories)
                points = zip(cells, edit.effects, strict=True)
                asked = {"points": {cell: effect for cell, effect in points if cell not in absent}}
            elif variable.has_order:
                asked["between"] = cells
            with suppress(ValueError):  # these rows lack its class, or all of its categories
                edited = edited.edit(variable.name, label=edit.label, **asked)
        return edited

    def with_edit(self, edit: Edit) -> "EditableModel":
        """:meta private:"""
        return self.with_edits([*(part for old in self.edits for part in old.after(edit)), edit])

    def with_edits(self, edits: Sequence[Edit]) -> "EditableModel":
        """The original, with just these edits.

        :meta private:
        """
        original, training = self.original, self.with_rows()
        if not edits:
            return original
        values: dict[int, np.ndarray] = {}
        for edit in edits:
            values[edit.column] = np.append(values.get(edit.column, []), edit.values)
        try:
            with one_blas_thread():
                shapes, intercept = ShapeChange(original, self._fit, training, values).meet(edits)
        except Infeasible:
            last = edits[-1]
            rules = [repr(edit) for edit in edits[:-1] if edit.column == last.column]
            if sign := training.monotone.get(last.column):
                rules.append(f"monotone makes it {'rise' if sign > 0 else 'fall'}")
            raise ValueError(
                f"No shape can do that ({last!r}), because {'; '.join(rules) or 'it is too steep'}."
            ) from None
        edited = EditableModel(training, self._fit, shapes, intercept, np.nan)
        edited.error = original.error + cost(original, edited, training.sample)
        edited._original, edited.edits = original, tuple(edits)
        edited._masses |= {
            s.columns: training.mass(*s.knots)
            for s in shapes
            if s.columns in {(c,) for c in values}
        }
        return edited.found_in(self.origin)

    def with_rows(self) -> AdditiveTraining:
        """:meta private:"""
        if self.origin is None:
            raise ValueError(NO_ROWS)
        return self.training.of(self.original.found_in(self.origin).origin.table)

    def strength(self, shape: Shape, output: int) -> float:
        """The mean square of one of its shapes over the training rows.

        :meta private:
        """
        return float(np.square(shape.effects[output]).ravel() @ self._masses[shape.columns])

    def mass(self, column: int) -> np.ndarray:
        """The share of the training rows at each slot of a variable's shape.

        :meta private:
        """
        return self._masses[(column,)]

    def _lists_missing(self, knots: Knots) -> bool:
        own = (edit.values for edit in self.edits if edit.column == knots.column)
        is_edited = any(np.isnan(values).any() for values in own)
        return is_edited or bool(self.schema.variables[knots.column].n_missing)

    def effect_range(self, column: int, output: int) -> np.ndarray:
        """2 x slots: the lowest and highest effects in good models of these variables.

        :meta private:
        """
        shape = self.shape_of(column)
        if self._original is not None:
            self._original.found_in(self.origin)
            before = self._original.shape_of(column).knots
            earlier = Shape(before, self._original.effect_range(column, output))
            ends = np.hstack([earlier.at(shape.knots[0].points), earlier.effects[:, -2:]])
            own = shape.effects[output]
            return (
                np.array([np.minimum(ends[0], own), np.maximum(ends[1], own)])
                if self.is_good
                else ends
            )
        if (column, output) not in self._ranges:
            if self.origin is None:
                return super().effect_range(column, output)
            with one_blas_thread():
                change = ShapeChange(self, self._fit, self.with_rows(), {column: np.empty(0)})
                reach = change.reach(column, output, max(self.training.bound - self.error, 0))
            self._ranges[column, output] = shape.effects[output] + reach
        return self._ranges[column, output]

    def record(self) -> dict[str, Any]:
        return super().record() | {"pairs": len(self.pairs)}

    def __repr__(self) -> str:
        if not self.edits:
            return super().__repr__()
        verdict = "still good" if self.is_good else "no longer good"
        return f"{super().__repr__()[:-1]}; edited, and {verdict}>"
