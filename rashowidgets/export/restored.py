"""Models that predict from a formula alone, as `rashowidgets.load` returns them."""

from collections.abc import Hashable
from functools import cached_property

import numpy as np
import pandas as pd
from msgspec.structs import replace

from rashowidgets.export.formula import (
    Branch,
    Curve,
    Equation,
    Formula,
    Leaf,
    Levels,
    Link,
    PointScore,
    Question,
    Slope,
    Term,
    decision_list,
)
from rashowidgets.models import Model
from rashowidgets.models.additive import AdditiveModel, Knots, Shape
from rashowidgets.models.score import RiskScore
from rashowidgets.solvers.glm import families
from rashowidgets.solvers.svm.machine import count_votes
from rashowidgets.solvers.svm.sigmoid import apply_sigmoids
from rashowidgets.splits import Split
from rashowidgets.table import Rows, Schema

LINKS: dict[int, Link] = {
    families.GAUSSIAN: "identity",
    families.POISSON: "log",
    families.LOGISTIC: "logit",
    families.MULTINOMIAL: "softmax",
}
_CELLS_PER_BLOCK = 2**20


def restore(formula: Formula, schema: Schema, error: float) -> Model:
    if isinstance(formula, Equation):
        restored = RestoredEquation(formula, schema, error)
        curves = [term for term in formula.terms if isinstance(term, Curve)]
        if not curves or formula != Equation(formula.intercept, list(curves), formula.link):
            return restored
        shapes = [as_shape(curve, schema) for curve in curves]
        return AdditiveModel(schema, shapes, np.array(formula.intercept), restored.family, error)
    if isinstance(formula, PointScore):
        rules = [as_split(question, schema) for question in formula.questions]
        return RiskScore(schema, rules, formula.points, formula.intercept, formula.slope, error)
    return RestoredTree(formula, schema, error)


def mean_of_draws(equation: Equation) -> Equation:
    def mean(effects: list) -> list:
        return np.mean(effects, axis=0, keepdims=True).tolist()

    terms = [replace(term, effects=mean(term.effects)) for term in equation.terms]
    intercept = mean(equation.intercept)
    return replace(equation, intercept=intercept, terms=terms, largest_difference=None)


def family_of(link: Link, n_classes: int) -> families.Family:
    if n_classes:
        return families.for_classes(n_classes)
    return families.Poisson() if link == "log" else families.Gaussian()


def columns_of(term: Term) -> list[int]:
    return [grid.column for grid in term.grids] if isinstance(term, Curve) else [term.column]


def as_shape(term: Levels | Curve, schema: Schema) -> Shape:
    if isinstance(term, Levels):
        codes = np.arange(len(schema.variables[term.column].categories), dtype=float)
        knots = [Knots(term.column, codes, True)]
    else:
        knots = [
            Knots(grid.column, np.array(grid.points), schema.variables[grid.column].is_categorical)
            for grid in term.grids
        ]
    slots = [each.n_slots for each in knots]
    return Shape(tuple(knots), np.reshape(term.effects, (len(term.effects), *slots)))


def as_split(question: Question, schema: Schema) -> Split:
    levels = tuple(question.levels or ())
    if question.is_missing:
        low = high = np.nan
    elif levels:
        low, high = levels[0] - 1, levels[-1]
    else:
        low = -np.inf if question.above is None else question.above
        high = np.inf if question.at_most is None else question.at_most
    name = schema.names[question.column]
    return Split(name, question.column, low, high, question.rule, question.negation, levels)


class Restored(Model):
    formula: Formula


class RestoredEquation(Restored):
    """A linear or additive model."""

    formula: Equation

    def __init__(self, formula: Equation, schema: Schema, error: float) -> None:
        columns = dict.fromkeys(column for term in formula.terms for column in columns_of(term))
        super().__init__(schema, columns, error)
        self.formula = formula
        self._n_classes = 0 if schema.classes is None else len(schema.classes)
        self.family = family_of(formula.link, self._n_classes)

    @property
    def has_probabilities(self) -> bool:
        return super().has_probabilities and self.formula.has_probabilities

    @cached_property
    def _shapes(self) -> list[Shape]:
        return [as_shape(t, self.schema) for t in self.formula.terms if not isinstance(t, Slope)]

    def _outputs(self, rows: Rows) -> np.ndarray:
        """Outputs x rows before the link, or under "pairs" each class's votes."""
        rows.require(self.variables)
        total = np.repeat(np.array(self.formula.intercept)[:, None], len(rows), axis=1)
        for term in self.formula.terms:
            if isinstance(term, Slope):
                total += np.outer(
                    term.effects, np.nan_to_num(rows.column(term.column), nan=term.fill)
                )
        for shape in self._shapes:
            total += shape.at(*map(rows.column, shape.columns))
        if self.formula.link == "log" and rows.offset is not None:
            total += rows.offset
        return count_votes(total, self._n_classes) if self.formula.link == "pairs" else total

    def _chances(self, rows: Rows) -> np.ndarray:
        if self.formula.largest_difference is not None:
            return self._mean_over_draws(rows)
        if self.formula.sigmoids is None:
            return self.family.scores(self._outputs(rows))
        chances = apply_sigmoids(np.array(self.formula.sigmoids), self._outputs(rows))
        return chances.T if len(chances) > 1 else np.column_stack([1 - chances[0], chances[0]])

    def _mean_over_draws(self, rows: Rows) -> np.ndarray:
        step, mean = _CELLS_PER_BLOCK // len(self.formula.intercept) + 1, np.empty(len(rows))
        rows.values(self.columns)  # encoded once, for all the blocks
        for start in range(0, len(rows), step):
            block = slice(start, start + step)
            mean[block] = self.family.mean(self._outputs(rows.take(block))).mean(axis=0)
        return np.column_stack([1 - mean, mean]) if self._n_classes else mean

    def scores(self, rows: Rows) -> np.ndarray:
        if self._n_classes and not self.has_probabilities:
            return np.eye(self._n_classes)[self.decide(rows)]
        return self._chances(rows)

    def decide(self, rows: Rows) -> np.ndarray:
        if self.formula.decides_by_margin:
            return self.family.decide(self._outputs(rows)).astype(np.int64)
        if self.formula.costs is not None:
            return (self.scores(rows) @ np.array(self.formula.costs)).argmin(axis=1)
        return super().decide(rows)

    @property
    def outputs(self) -> list[Hashable]:
        """The class, or the pair of classes, that each output of a single equation speaks for."""
        if self.schema.classes is None:
            return [None]
        classes = self.schema.classes.tolist()
        if self.formula.link == "pairs":
            return [f"{b} vs {a}" for at, a in enumerate(classes) for b in classes[at + 1 :]]
        return classes if len(classes) > 2 else classes[1:]

    @property
    def coefficients(self) -> pd.DataFrame | None:
        formula, rows = self.formula, []
        if any(isinstance(term, Curve) for term in formula.terms):
            return None
        terms = (formula if formula.largest_difference is None else mean_of_draws(formula)).terms
        for at, output in enumerate(self.outputs):
            for term in terms:
                assert not isinstance(term, Curve)
                variable = self.schema.variables[term.column]
                if isinstance(term, Slope):
                    found = [(variable.name, term.effects[at], term.spread)]
                else:
                    codes = [*range(len(variable.categories)), np.nan]
                    names = (f"{variable.name}={variable.format(code)}" for code in codes)
                    slots = zip(names, term.effects[at], term.spreads, strict=False)
                    found = [(name, effect, sd) for name, effect, sd in slots if sd is not None]
                rows += [(variable.name, name, output, b, b * sd) for name, b, sd in found]
        columns = ["variable", "term", "class", "coefficient", "standardized"]
        return pd.DataFrame(rows, columns=columns)


class RestoredTree(Restored):
    """A decision tree."""

    def __init__(self, formula: Branch | Leaf, schema: Schema, error: float) -> None:
        self.formula, found = formula, decision_list(formula)
        self._asked = [[as_split(question, schema) for question in asked] for asked, _ in found]
        self._leaves = [leaf for _, leaf in found]
        super().__init__(schema, sorted({s.column for own in self._asked for s in own}), error)

    @property
    def size(self) -> int:
        return len(self._leaves)

    def rules(self) -> list[str]:
        """A sentence for each leaf."""
        return [leaf.rule for leaf in self._leaves]

    def _leaf_of(self, rows: Rows) -> np.ndarray:
        rows.require(self.variables)
        holds = np.ones((self.size, len(rows)), dtype=bool)
        for own, asked in zip(holds, self._asked, strict=True):
            for split in asked:
                own &= split.answers(rows.column(split.column))
        return holds.argmax(axis=0)

    def scores(self, rows: Rows) -> np.ndarray:
        values = np.array([leaf.values for leaf in self._leaves])[self._leaf_of(rows)]
        return values[:, 0] if self.schema.classes is None else values

    def decide(self, rows: Rows) -> np.ndarray:
        if self.schema.classes is None:
            return self.scores(rows)
        return np.array([leaf.label for leaf in self._leaves])[self._leaf_of(rows)]

    def __str__(self) -> str:
        return "\n".join(self.rules())
