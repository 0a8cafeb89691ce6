"""Changing a fitted model as little as its rows allow: to meet edits, or to see how far it can go.

A change is fitted like a model, with the model as its offset and the model's own predictions as
its target. That is the same as minimizing the penalized loss, since the model is its optimum. The
shape in question may bend in any way, whatever smoothness the search chose for it.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from rashowidgets.additive.edits import Edit
from rashowidgets.additive.solver.constraints import (
    Infeasible,
    force_order,
    least_distance,
    monotone_bounds,
)
from rashowidgets.additive.solver.fitting import Fit, Subproblem, TermPool
from rashowidgets.additive.solver.sample import AdditiveSample
from rashowidgets.additive.solver.terms import INTERCEPT, BasisTerm, Priors, slot_mass, transfer
from rashowidgets.models.additive import AdditiveModel, Knots, Shape
from rashowidgets.solvers.glm.families import Family
from rashowidgets.table import Schema, Table

CHANGE_ROWS = 20_000
_FREEDOM = 100.0  # a change's variance, in units of that of the mean effect
_REACH = 0.25  # of a change along a shape, as a share of its knots
_SAFETY = 0.95  # of the room that a range uses, so that an edit to its end is still good


@dataclass(eq=False)
class AdditiveTraining:
    """What the models of one search share. ``bound`` is the largest error that is good."""

    schema: Schema
    family: Family
    monotone: Mapping[int, int]
    best: float
    bound: float

    def __getstate__(self) -> dict[str, Any]:
        """Without the rows, which only a whole set takes along."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def of(self, table: Table) -> "AdditiveTraining":
        if not hasattr(self, "sample"):
            self.sample = AdditiveSample.of(table, self.family)
        return self

    @cached_property
    def few(self) -> AdditiveSample:
        """The rows that decide how the other shapes adjust; they weigh as much as all."""
        if len(self.sample) <= CHANGE_ROWS:
            return self.sample
        rows = np.random.default_rng(0).choice(len(self.sample), CHANGE_ROWS, replace=False)
        few = self.sample.take(np.sort(rows))
        return replace(few, weights=few.weights * (self.sample.total / few.total))

    def mass(self, knots: Knots) -> np.ndarray:
        return slot_mass(knots, self.few.values[:, knots.column], self.few.weights)


def shapes_of(fit: Fit, monotone: Mapping[int, int], start: Sequence[Shape] = ()) -> list[Shape]:
    """The sums of a fit's terms and of ``start``, which has their knots."""
    found = {shape.columns: shape for shape in start}
    for term in fit.priors:
        effects = fit.coefficients[term] @ term.basis.T
        effects = effects.reshape(-1, *(knots.n_slots for knots in term.knots))
        effects -= effects.mean(axis=0) if len(effects) > 1 else 0
        if term.columns in found:
            effects += found[term.columns].effects
        found[term.columns] = Shape(term.knots, effects)
    for (column, *_), shape in found.items():
        if sign := monotone.get(column):
            force_order(shape.effects[0, : shape.knots[0].missing], sign)
    return list(found.values())


def predictor_of(model: AdditiveModel, sample: AdditiveSample) -> np.ndarray:
    effects = (shape.at(*(sample.values[:, c] for c in shape.columns)) for shape in model.shapes)
    return sum(effects, sample.offset + model.intercept[:, None])


class ShapeChange:
    """The problem of changing a model, in which the shapes of some variables are free to bend.

    ``values`` has, by column, the encoded values at which such a shape needs a knot.
    """

    def __init__(
        self,
        model: AdditiveModel,
        fit: Fit,
        training: AdditiveTraining,
        values: Mapping[int, np.ndarray],
    ) -> None:
        self.model, self.training, self.dispersion = model, training, fit.dispersion
        self.sample = training.few.expecting(predictor_of(model, training.few))
        unit = fit.dispersion / max(self.sample.curvatures(self.sample.y).sum(axis=1).mean(), 1e-9)
        self.shapes = {shape.columns: shape for shape in model.shapes}
        self.priors: Priors = {
            term: own
            for term, own in fit.priors.items()
            if term.is_pair or term.columns[0] not in values
        }
        for column, more in values.items():
            own = {term: own for term, own in fit.priors.items() if term.columns == (column,)}
            term = self._free_term(own, more, unit)
            self.priors[term] = np.ones(term.size)
            effects = (
                self.shapes[(column,)].effects @ transfer(next(iter(own)).knots[0], term.knots[0]).T
            )
            self.shapes[(column,)] = Shape(term.knots, effects)
        unchanged = {INTERCEPT: np.zeros((len(self.sample.y), 1))}
        self.start = Fit({}, unchanged, self.sample.offset, 0.0)

    def meet(self, edits: Sequence[Edit]) -> tuple[list[Shape], np.ndarray]:
        """The shapes and the intercepts after the least harmful change that meets the edits."""
        fit = self._problem(self.start, edits).solve(1e-3)
        moved = np.abs(fit.predictor - self.sample.offset).max()
        if moved > 2 and not self.sample.is_gaussian:  # far from where the Hessian was taken
            fit = self._problem(fit, edits).solve(1e-3)
        shapes = shapes_of(fit, self.training.monotone, list(self.shapes.values()))
        for edit in edits:
            edit.snap(next(shape for shape in shapes if shape.columns == (edit.column,)))
        return shapes, self.model.intercept + fit.coefficients[INTERCEPT][:, 0]

    def reach(self, column: int, output: int, room: float) -> np.ndarray:
        """2 x slots: how far down and up each effect can go before the error rises by ``room``."""
        problem, n_slots = self._problem(self.start, ()), self.shapes[(column,)].knots[0].n_slots
        room *= _SAFETY / self.sample.as_error(1.0)
        found = np.zeros((2, n_slots))
        rows = problem.whiten(problem.lift(column, np.eye(n_slots), output))
        for slot in np.flatnonzero(self.training.mass(self.shapes[(column,)].knots[0]) * room > 0):
            for side, sign in enumerate((-1, 1)):
                found[side, slot] = sign * self._reach(problem, sign * rows[slot], room)
        return found

    def _reach(self, problem: Subproblem, row: np.ndarray, room: float) -> float:
        """Along the cheapest change by the quadratic approximation, checked on the true loss."""
        white = row * (2 * np.sqrt(room / self.dispersion) / np.linalg.norm(row))
        if len(problem.least):
            white = _within_bounds(problem, row, white)
        step = problem.whiten(white[None], back=True).reshape(len(self.sample.y), -1)
        change, sample = problem.change(step), self.sample
        slope = max(self._slope(change), 0.0)
        curvature = sample.curvature_along(sample.y, change)
        length = min(1.0, 2 * room / (slope + np.sqrt(slope**2 + 4 * curvature * room) + 1e-300))
        while not sample.is_gaussian:
            rise = sample.deviance(sample.offset + length * change) - self._least + length * slope
            if rise <= room or length < 1e-9:
                break
            length *= np.clip(0.98 * np.sqrt(room / rise), 0.5, 0.98)
        return float(length * (row @ white))

    def _slope(self, change: np.ndarray) -> float:
        """Of the deviance on the real target. A part of a long table would give only noise."""
        if self.training.few is not self.training.sample:
            return 0.0
        return 2 * float(
            ((self.sample.y - self.training.few.y) * change).sum(axis=0) @ self.sample.weights
        )

    @cached_property
    def _least(self) -> float:
        return self.sample.deviance(self.sample.offset)

    def _problem(self, start: Fit, edits: Sequence[Edit]) -> Subproblem:
        bounds = monotone_bounds(self.priors, self.training.monotone)
        bounds += [edit.bound(self.shapes[(edit.column,)].knots[0]) for edit in edits]
        bounds = [
            bound._replace(
                least=bound.least - bound.rows @ self.shapes[(bound.column,)].effects[bound.output]
            )
            for bound in bounds
        ]
        return Subproblem(
            TermPool(self.sample, self.priors, start, self.dispersion), self.priors, bounds
        )

    def _free_term(self, priors: Priors, values: np.ndarray, unit: float) -> BasisTerm:
        """A variable's terms as one that can also bend anywhere, with knots at ``values`` too."""
        old = next(iter(priors)).knots[0]
        points = np.union1d(old.points, values[~np.isnan(values)])
        knots = old if len(points) == len(old.points) else replace(old, points=points)
        mass, free = self.training.mass(knots), np.eye(knots.n_slots)
        if not knots.is_categorical and len(old.points) > 2:
            place = np.interp(points, old.points, np.linspace(0, 1, len(old.points)))
            place += (points - points.clip(*old.points[[0, -1]])) / np.ptp(old.points)
            apart = np.abs(place - place[:, None]) / _REACH
            smooth = (1.03 + apart) * np.exp(-apart)  # Matern's 3/2, and a little of his 1/2
            free[: len(points), : len(points)] = smooth + 1e-4 * np.eye(len(points))
        centering = np.eye(knots.n_slots) - np.outer(mass > 0, mass)
        centering[: len(points)] = np.eye(knots.n_slots)[: len(points)] - mass
        # The effects stay centered, unless the edits leave no other way than to lift them all.
        covariance = _FREEDOM * unit * centering @ free @ centering.T + 0.01 * unit
        for term, variances in priors.items():
            basis = transfer(old, knots) @ term.basis
            covariance += (basis * variances) @ basis.T
        variances, axes = np.linalg.eigh(covariance)
        return BasisTerm(
            (knots,), axes * np.sqrt(variances.clip(1e-9 * unit)), 0, np.empty((0, 0)), mass
        )


def _within_bounds(problem: Subproblem, row: np.ndarray, free: np.ndarray) -> np.ndarray:
    """A step along ``row`` that meets the bounds, and is not much dearer than the ``free`` one."""
    rows = np.vstack([problem.white_rows, row])
    for share in 0.6 ** np.arange(8):
        with suppress(Infeasible):
            white = least_distance(rows, np.append(problem.least, share * (row @ free)))
            if white @ white <= 1.5 * (free @ free):
                return white
    return 0 * free


def cost(model: AdditiveModel, changed: AdditiveModel, sample: AdditiveSample) -> float:
    """The rise of the training error, with no credit for what only follows the rows' noise."""
    before, after = predictor_of(model, sample), predictor_of(changed, sample)
    expected = sample.expecting(before)
    rise = max(each.deviance(after) - each.deviance(before) for each in (sample, expected))
    return sample.as_error(max(rise, 0.0))
