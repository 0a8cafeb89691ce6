"""A formula as stages of named expressions, in any language that has arithmetic and conditions.

A stage uses only the names of earlier stages, as nested queries must. The model's variables are
called ``x1``, ``x2`` and so on, and each holds a number or the name of a level.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, pairwise
from numbers import Real
from typing import Any

import numpy as np

from rashowidgets.export.extract import single_formula
from rashowidgets.export.formula import Equation, PointScore, Question, Slope, Term, decision_list
from rashowidgets.export.restored import as_shape
from rashowidgets.models import Model
from rashowidgets.models.additive import Knots
from rashowidgets.runtime.words import amount
from rashowidgets.table import Variable
from rashowidgets.table.schema import factors_of

Stage = dict[str, str]
Cases = Sequence[tuple[str, str]]

_LARGEST_EXPONENT = 300.0


class Language(ABC):
    """Writes expressions. A comparison with a missing number must not hold."""

    @abstractmethod
    def literal(self, value: Any) -> str: ...

    @abstractmethod
    def first(self, cases: Cases, otherwise: str) -> str:
        """The value of the first condition that holds."""

    @abstractmethod
    def lookup(self, name: str, values: Mapping[str, str], missing: str, otherwise: str) -> str: ...

    @abstractmethod
    def among(self, name: str, levels: Sequence[str]) -> str: ...

    @abstractmethod
    def is_missing(self, name: str) -> str: ...

    @abstractmethod
    def comment(self, text: str) -> str:
        """``text`` is ours, never the user's."""


class Program:
    """``inputs`` names the raw columns, ``stages`` follow, and ``results`` is the last stage."""

    def __init__(self, model: Model, language: Language, cutoff: float | None) -> None:
        formula, difference = single_formula(model)
        self._schema, self._language, self._literal = model.schema, language, language.literal
        self._classes = [] if model.schema.classes is None else model.schema.classes.tolist()
        self.remarks = [] if difference is None else [describe_difference(difference)]
        self.inputs: dict[str, Variable] = {}
        self.stages: list[Stage] = []
        self._names: dict[int, str] = {}
        self._read(model.columns)
        if isinstance(formula, Equation):
            self.results = self._equation(formula)
        elif isinstance(formula, PointScore):
            self.results = self._score(formula)
        else:
            self.results = self._tree(decision_list(formula))
        if cutoff is not None:
            self.results = self._at_cutoff(cutoff)
        self.stages = [stage for stage in self.stages if stage]

    def _at_cutoff(self, cutoff: float) -> Stage:
        if "probability" not in self.results:
            raise ValueError("cutoff needs a model with probabilities for two classes. Drop it.")
        if not (isinstance(cutoff, Real) and 0 < cutoff < 1):
            raise ValueError(f"cutoff must lie between 0 and 1, such as 0.1, not {cutoff!r}.")
        (risk,) = self._stage("risk", [self.results["probability"]])
        first, second = map(self._literal, self._classes)
        cases = [(f"{risk} >= {self._literal(float(cutoff))}", second)]
        return {"prediction": self._language.first(cases, first), "probability": risk}

    def _read(self, columns: Iterable[int]) -> None:
        factors, products = factors_of(self._schema), {}
        for column in columns:
            for factor in factors[column].tolist():
                name = self._names.setdefault(factor, f"x{len(self._names) + 1}")
                self.inputs[name] = self._schema.variables[factor]
            if column not in self._names:
                self._names[column] = f"x{len(self._names) + 1}"
                products[self._names[column]] = " * ".join(self._names[f] for f in factors[column])
        self.stages.append(products)

    def _stage(self, prefix: str, expressions: Sequence[str]) -> list[str]:
        names = [f"{prefix}{at + 1}" for at in range(len(expressions))]
        self.stages.append(dict(zip(names, expressions, strict=True)))
        return names

    def _levels(self, column: int, codes: Iterable[float]) -> list[str]:
        return [self._schema.variables[column].format(code) for code in codes]

    def _holds(self, question: Question) -> str:
        name, language = self._names[question.column], self._language
        if question.is_missing:
            return language.is_missing(name)
        if question.levels:
            return language.among(name, self._levels(question.column, question.levels))
        bounds = ((">", question.above), ("<=", question.at_most))
        return " and ".join(
            f"{name} {op} {self._literal(at)}" for op, at in bounds if at is not None
        )

    def _tree(self, leaves: list) -> Stage:
        conditions = [" and ".join(map(self._holds, asked)) for asked, _ in leaves[:-1]]

        def by_leaf(values: Iterable[Any]) -> str:
            *first, last = map(self._literal, values)
            return self._language.first(list(zip(conditions, first, strict=True)), last)

        if not self._classes:
            return {"prediction": by_leaf(leaf.values[0] for _, leaf in leaves)}
        results = {"prediction": by_leaf(self._classes[leaf.label] for _, leaf in leaves)}
        if len(self._classes) == 2:
            results["probability"] = by_leaf(leaf.values[1] for _, leaf in leaves)
        return results

    def _score(self, score: PointScore) -> Stage:
        points = [
            self._language.first([(self._holds(question), self._literal(points))], "0")
            for question, points in zip(score.questions, score.points, strict=True)
        ]
        (total,) = self._stage("points", [" + ".join(points) or "0"])
        log_odds = f"{self._literal(score.intercept)} + {self._literal(score.slope)} * {total}"
        return self._two_classes(Equation([], [], "logit"), *self._stage("total", [log_odds]))

    def _equation(self, equation: Equation) -> Stage:
        effects = [
            [self._effect(term, output) for term in equation.terms]
            for output in range(len(equation.intercept))
        ]
        sums = zip(map(self._literal, equation.intercept), effects, strict=True)
        totals = self._stage("total", [" + ".join([first, *rest]) for first, rest in sums])
        if not self._classes:
            return {"prediction": self._exp(*totals) if equation.link == "log" else totals[0]}
        if len(self._classes) == 2:
            return self._two_classes(equation, *totals)
        return self._many_classes(equation, totals)

    def _effect(self, term: Term, output: int) -> str:
        if isinstance(term, Slope):
            name, language = self._names[term.column], self._language
            cell = language.first([(language.is_missing(name), self._literal(term.fill))], name)
            return f"{self._literal(term.effects[output])} * {cell}"
        shape = as_shape(term, self._schema)
        if len(shape.knots) == 1:
            return self._along(shape.knots[0], list(map(self._literal, shape.effects[output])))
        across = [
            self._along(shape.knots[1], list(map(self._literal, row)))
            for row in shape.effects[output]
        ]
        prefix = f"pair{len(self.stages)}_"
        return self._along(shape.knots[0], self._stage(prefix, across))

    def _along(self, knots: Knots, effects: Sequence[str]) -> str:
        """The effect at a variable's cell, from that of each of its slots."""
        name, language = self._names[knots.column], self._language
        *at_points, missing, other = effects
        if knots.is_categorical:
            levels = self._levels(knots.column, knots.points.tolist())
            return language.lookup(name, dict(zip(levels, at_points, strict=True)), missing, other)
        points = knots.points.tolist()
        cases = [(language.is_missing(name), missing)]
        cases.append((f"{name} <= {self._literal(points[0])}", at_points[0]))
        for (start, near), (end, far) in pairwise(zip(points, at_points, strict=True)):
            share = f"({name} - {self._literal(start)}) / {self._literal(end - start)}"
            cases.append((f"{name} < {self._literal(end)}", f"{near} + ({far} - {near}) * {share}"))
        return language.first(cases, at_points[-1])

    def _exp(self, name: str) -> str:
        """Some databases take an overflow, and even an underflow, for an error."""
        high, low = self._literal(_LARGEST_EXPONENT), self._literal(-_LARGEST_EXPONENT)
        held = self._language.first([(f"{name} > {high}", high), (f"{name} < {low}", low)], name)
        return f"exp({held})"

    def _sigmoid(self, equation: Equation, margins: Sequence[str]) -> list[str]:
        if equation.sigmoids is not None:
            lines = zip(equation.sigmoids, margins, strict=True)
            scaled = [f"{self._literal(a)} * {name} + {self._literal(b)}" for (a, b), name in lines]
            margins = self._stage("log_odds", scaled)
        odds = self._stage("odds", [self._exp(name) for name in margins])
        return self._stage("chance", [f"{name} / (1 + {name})" for name in odds])

    def _two_classes(self, equation: Equation, total: str) -> Stage:
        if not equation.has_probabilities:
            return {"prediction": self._largest(["0", total])}
        (chance,) = self._sigmoid(equation, [total])
        if equation.costs is not None:
            merits = self._savings(equation.costs, [f"(1 - {chance})", chance])
        elif equation.decides_by_margin or equation.sigmoids is None:
            merits = ["0", total]
        else:
            merits = ["0.5", chance]
        return {"prediction": self._largest(merits), "probability": chance}

    def _many_classes(self, equation: Equation, totals: list[str]) -> Stage:
        merits = self._votes(totals) if equation.link == "pairs" else totals
        if equation.sigmoids is not None and not equation.decides_by_margin:
            merits = self._sigmoid(equation, merits)
        elif equation.costs is not None:
            (top,) = self._stage("top", [self._at_largest(merits, merits)])
            behind = self._stage("behind", [f"{name} - {top}" for name in merits])
            merits = self._stage("odds", [self._exp(name) for name in behind])
        if equation.costs is not None:  # a common factor of the chances changes no choice
            merits = self._savings(equation.costs, merits)
        return {"prediction": self._largest(merits)}

    def _votes(self, margins: Sequence[str]) -> list[str]:
        """As `count_votes`: a trace of each vote's strength, and a head start that settles ties."""
        n = len(self._classes)
        votes = [[self._literal(-at / (2 * n))] for at in range(n)]
        for (first, second), name in zip(combinations(range(n), 2), margins, strict=True):
            vote = self._language.first([(f"{name} > 0", "1")], "0")
            strength = f"{vote} + {name} / ((1 + abs({name})) * {5 * n**2})"
            votes[second].append(f"({strength})")
            votes[first].append(f"(1 - ({strength}))")
        return self._stage("votes", [" + ".join(parts) for parts in votes])

    def _savings(self, costs: list[list[float]], chances: Sequence[str]) -> list[str]:
        """Minus the expected cost of predicting each class."""
        sums = (
            " + ".join(f"{self._literal(c)} * {p}" for c, p in zip(column, chances, strict=True))
            for column in (-np.transpose(costs)).tolist()
        )
        return self._stage("saving", list(sums))

    def _largest(self, merits: Sequence[str]) -> str:
        return self._at_largest(merits, list(map(self._literal, self._classes)))

    def _at_largest(self, merits: Sequence[str], values: Sequence[str]) -> str:
        """The first wins a tie."""
        cases = [
            (" and ".join(f"{merit} >= {rival}" for rival in merits[at + 1 :]), values[at])
            for at, merit in enumerate(merits[:-1])
        ]
        return self._language.first(cases, values[-1])


def describe_difference(difference: float) -> str:
    return (
        "The model averages over posterior draws, and this is the one equation of their mean. "
        f"On the training rows, its largest difference from the model was {amount(difference)}."
    )
