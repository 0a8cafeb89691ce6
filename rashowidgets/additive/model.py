"""An additive model that knows its training rows, so that it can be edited."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.additive.changes import Change, Training, cost, shapes_of
from rashowidgets.additive.edits import Edit, read_points, read_range
from rashowidgets.additive.solver.constraints import Infeasible
from rashowidgets.additive.solver.fitting import Fit
from rashowidgets.additive.solver.terms import INTERCEPT
from rashowidgets.models.additive import AdditiveModel, Knots, Shape
from rashowidgets.runtime.arrays import inclusive
from rashowidgets.runtime.blas import one_blas_thread
from rashowidgets.runtime.notices import name_some

OTHER = "(other)"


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
        training: Training,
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
    def from_fit(cls, training: Training, fit: Fit, error: float) -> "EditableModel":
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
        """
        shape = self.find(variable)
        if len(self.intercept) > 1 and label is None:
            labels = self.schema.classes.tolist()  # type: ignore[union-attr]
            frames = [self.shape(variable, each).assign(**{"class": each}) for each in labels]
            return pd.concat(frames, ignore_index=True)
        output = self.output_of(label)
        slots = [self.slots(knots) for knots in shape.knots]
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
                shapes, intercept = Change(original, self._fit, training, values).meet(edits)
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

    def with_rows(self) -> Training:
        """:meta private:"""
        if self.origin is None:
            raise ValueError(
                "This model was pickled alone, so it left its training rows behind, and an edit "
                "needs them. Pickle the search, or its models_."
            )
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

    def slots(self, knots: Knots) -> np.ndarray:
        """The slots that rows or edits have: the points, other categories, and missing cells.

        :meta private:
        """
        variable = self.schema.variables[knots.column]
        has_others = bool(self.original.mass(knots.column)[-1] > 0)
        edited = (np.isnan(edit.values).any() for edit in self.edits if edit.column == knots.column)
        extra = [knots.missing + 1] * has_others + [knots.missing] * bool(
            variable.n_missing or any(edited)
        )
        return np.array([*range(knots.missing), *extra])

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
                return np.full((2, shape.knots[0].n_slots), np.nan)
            with one_blas_thread():
                change = Change(self, self._fit, self.with_rows(), {column: np.empty(0)})
                reach = change.reach(column, output, max(self.training.bound - self.error, 0))
            self._ranges[column, output] = shape.effects[output] + reach
        return self._ranges[column, output]

    def _values(self, knots: Knots, slots: np.ndarray) -> Any:
        variable = self.schema.variables[knots.column]
        values = np.append(knots.points, [np.nan, np.nan])[slots]
        if not variable.is_categorical:
            return variable.decode(values)
        cells = [*(variable.categories[int(code)] for code in knots.points), None, OTHER]
        return pd.Series([cells[slot] for slot in slots], dtype=object)

    def record(self) -> dict[str, Any]:
        return super().record() | {"pairs": len(self.pairs)}

    def __repr__(self) -> str:
        if not self.edits:
            return super().__repr__()
        verdict = "still good" if self.is_good else "no longer good"
        return f"{super().__repr__()[:-1]}; edited, and {verdict}>"
