"""A model that is linear in its terms, whichever solver fitted it."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from math import isnan

import numpy as np
import pandas as pd

from rashowidgets.models.losses import mean_over_copies, squared_errors
from rashowidgets.models.model import Model
from rashowidgets.models.swapped_brier import swapped_brier
from rashowidgets.solvers.glm.families import Family
from rashowidgets.table import Rows, Schema
from rashowidgets.table.design import Design

_MISSING = -2


class LinearModel(Model):
    """Coefficients in the data's own units.

    Parameters
    ----------
    fill : ndarray
        For each of the design's variables, what stands in for a missing number.
    coef : ndarray
        Outputs x terms. Regression and two classes have one output; more classes, one each.
    intercept : ndarray
        One for each output.
    spread : ndarray
        Each term's standard deviation in training, which makes coefficients comparable.
    family : Family
        What turns the linear predictor into predictions.
    """

    def __init__(
        self,
        schema: Schema,
        design: Design,
        error: float,
        fill: np.ndarray,
        coef: np.ndarray,
        intercept: np.ndarray,
        spread: np.ndarray,
        family: Family,
    ) -> None:
        super().__init__(schema, design.columns, error)
        self.design = design
        self.fill = fill
        self.coef = np.atleast_2d(coef)
        self.intercept = np.atleast_1d(intercept)
        self.spread = spread
        self.family = family

    def linear_predictor(self, rows: Rows) -> np.ndarray:
        """Rows x outputs, before the link.

        :meta private:
        """
        slots, slopes = self._slopes
        numbers = rows.values(self.columns[slot] for slot in slots)
        np.copyto(numbers, self.fill[slots], where=np.isnan(numbers))
        linear = slopes @ numbers.T
        linear += self.intercept[:, None]
        for slot in self._category_effects:
            linear += self._effect(slot, rows.column(self.columns[slot]))
        if rows.offset is not None and self.takes_offset:
            linear += rows.offset
        return linear.T

    def scores(self, rows: Rows) -> np.ndarray:
        return self.family.scores(self.linear_predictor(rows).T)

    def decide(self, rows: Rows) -> np.ndarray:
        decided = self.family.decide(self.linear_predictor(rows).T)
        return decided.astype(np.int64) if decided.dtype == np.int8 else decided

    def decide_swapped(self, rows: Rows, swapped: Mapping[int, Rows]) -> Iterator[np.ndarray]:
        return map(self.family.decide, self._swapped_predictors(rows, swapped))

    def brier_rises(
        self, rows: Rows, swapped: Mapping[int, Rows], truth: np.ndarray
    ) -> Iterator[np.ndarray]:
        if type(self).scores is not LinearModel.scores:  # more than a link of the predictor
            return super().brier_rises(rows, swapped, truth)
        if len(self.coef) == 1:
            return self._two_class_rises(rows, swapped, np.asarray(truth, dtype=float))
        before = squared_errors(self.scores(rows), truth)
        predictors = self._swapped_predictors(rows, swapped)
        return (mean_over_copies(self.family.scores(own), truth) - before for own in predictors)

    def _swapped_predictors(self, rows: Rows, swapped: Mapping[int, Rows]) -> Iterator[np.ndarray]:
        """Outputs x swapped rows. The other variables' part is the same in every copy."""
        whole = self.linear_predictor(rows).T
        for slot, column in enumerate(self.columns):
            linear = self._effect(slot, swapped[column].column(column).reshape(-1, len(rows)))
            linear += (whole - self._effect(slot, rows.column(column)))[:, None]
            yield linear.reshape(len(linear), -1)

    def _two_class_rises(
        self, rows: Rows, swapped: Mapping[int, Rows], truth: np.ndarray
    ) -> Iterator[np.ndarray]:
        linear, before = self.linear_predictor(rows)[:, 0], np.empty(len(rows))
        swapped_brier(linear, linear, linear[None], 0.0, 0.0, truth, before)
        slots, slopes = self._slopes
        for slot, column in enumerate(self.columns):
            own, copies = rows.column(column), swapped[column].column(column).reshape(-1, len(rows))
            if slot in self._category_effects:
                own, copies = self._effect(slot, own)[0], self._effect(slot, copies)[0]
                slope, fill = 1.0, 0.0
            else:
                slope, fill = float(slopes[0, slots.searchsorted(slot)]), float(self.fill[slot])
            after = np.empty(len(rows))
            own, copies = (np.require(cells, float, ["C", "W"]) for cells in (own, copies))
            swapped_brier(linear, own, copies, slope, fill, truth, after)
            yield np.subtract(after, before, out=after)

    def _effect(self, slot: int, cells: np.ndarray) -> np.ndarray:
        """For each output, what one variable adds to the predictor."""
        if (effects := self._category_effects.get(slot)) is not None:
            return effects.take(np.fmax(cells, _MISSING).astype(np.intp), axis=1)
        slots, slopes = self._slopes
        missing = np.isnan(cells)
        filled = np.where(missing, self.fill[slot], cells) if missing.any() else cells
        return np.multiply.outer(slopes[:, slots.searchsorted(slot)], filled)

    @cached_property
    def _slopes(self) -> tuple[np.ndarray, np.ndarray]:
        """The slots of the numeric variables, and outputs x their coefficients."""
        is_numeric = [term.level is None for term in self.design.terms]
        return self.design.slots[is_numeric], self.coef[:, is_numeric]

    @cached_property
    def _category_effects(self) -> dict[int, np.ndarray]:
        """Looking them up spares the one-hot terms, of which a variable can have a thousand."""
        return self.level_effects(self.coef)

    def level_effects(self, coef: np.ndarray) -> dict[int, np.ndarray]:
        """By slot, outputs x categories; at -2 a missing cell, and at -1 an unseen category.

        :meta private:
        """
        variables = (self.schema.variables[column] for column in self.columns)
        effects = {
            slot: np.zeros((len(coef), len(variable.categories) + 2))
            for slot, variable in enumerate(variables)
            if variable.is_categorical
        }
        for position, (slot, level, _) in enumerate(self.design.terms):
            if level is not None:
                effects[slot][:, _MISSING if isnan(level) else level] = coef[:, position]
        return effects

    @property
    def coefficients(self) -> pd.DataFrame:
        columns = ["variable", "term", "class", "coefficient", "standardized"]
        return pd.DataFrame(self.coefficient_rows(), columns=columns)

    def coefficient_rows(self) -> list[tuple]:
        classes = self.schema.classes
        outputs = [None] if classes is None else classes.tolist()[-len(self.coef) :]
        variables = self.variables
        return [
            (variables[term.slot], term.name, output, value, value * spread)
            for output, values in zip(outputs, self.coef.tolist(), strict=True)
            for term, value, spread in zip(self.design.terms, values, self.spread, strict=True)
        ]
