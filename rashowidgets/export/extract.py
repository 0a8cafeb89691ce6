"""The formula of each kind of model, or the reason why it has none."""

import math
from functools import singledispatch
from typing import Any

import numpy as np
from msgspec.structs import replace

from rashowidgets.export.formula import (
    Branch,
    Curve,
    Equation,
    Formula,
    Grid,
    Leaf,
    Levels,
    Link,
    PointScore,
    Question,
    Slope,
    Term,
)
from rashowidgets.export.restored import LINKS, Restored, mean_of_draws
from rashowidgets.models import LinearModel, Model
from rashowidgets.models.additive import AdditiveModel
from rashowidgets.models.estimators.model import EstimatorModel
from rashowidgets.models.estimators.stored import StoredModel
from rashowidgets.models.score import RiskScore
from rashowidgets.models.tree import BaseTree
from rashowidgets.projection.model import ProjectedModel
from rashowidgets.solvers.glm.families import Family
from rashowidgets.splits import Split
from rashowidgets.swag.costs import CheapestGuess
from rashowidgets.swag.evaluation.calibration import CalibratedModel
from rashowidgets.swag.learners.forest import ForestModel
from rashowidgets.swag.learners.general import WrappedModel
from rashowidgets.swag.learners.svm import SvmModel
from rashowidgets.table import Schema


class NotExportable(TypeError):
    """The model is no equation, score or tree."""

    def __init__(self, reason: str) -> None:
        self.reason = reason
        super().__init__(
            f"This model cannot be exported or saved this way: {reason}. Linear, lasso, linear "
            "SVM, projected, additive, score and tree models can. Any model can be pickled, for "
            "the same release to open."
        )


@singledispatch
def formula_of(model: Model) -> Formula:
    raise NotExportable(f"its kind, {type(model).__name__}, has no equation or rules to write down")


@formula_of.register(EstimatorModel)
@formula_of.register(WrappedModel)
def _(model: Model) -> Formula:
    raise NotExportable("it is your own estimator, which needs its own code to predict")


@formula_of.register
def _(model: StoredModel) -> Formula:
    raise NotExportable("only its predictions were given, not how it makes them")


@formula_of.register
def _(model: ForestModel) -> Formula:
    raise NotExportable("a forest is many deep trees, whose leaves give away single training rows")


@formula_of.register
def _(model: Restored) -> Formula:
    return model.formula


@formula_of.register
def _(model: LinearModel) -> Formula:
    _require_plain(model, LinearModel)
    return _linear(model, model.intercept, model.coef, _link(model.family))


@formula_of.register
def _(model: ProjectedModel) -> Formula:
    if model.family.is_gaussian:  # the mean of the draws' predictions is that of their mean
        return _linear(model, model.intercept, model.coef, "identity")
    draws = model.draws.to_numpy()
    equation = _linear(model, draws[:, 0], draws[:, 1:], _link(model.family))
    return replace(equation, largest_difference=model.largest_difference)


@formula_of.register
def _(model: SvmModel) -> Formula:
    if not (planes := model.planes):
        raise NotExportable("a machine with the radial kernel is made of training rows")
    intercept = np.concatenate([plane.intercept for plane in planes])
    slopes = np.vstack([plane.coef for plane in planes])
    equation = _linear(planes[0], intercept, slopes, "pairs" if len(planes) > 1 else "logit")
    return replace(equation, decides_by_margin=True, has_probabilities=False)


@formula_of.register
def _(model: CalibratedModel) -> Formula:
    machine = _equation(model.machine)
    return replace(
        machine,
        sigmoids=[(slope, intercept) for slope, intercept in model.sigmoids.tolist()],
        decides_by_margin=model.keeps_decisions or not model.has_probabilities,
        has_probabilities=model.has_probabilities,
    )


@formula_of.register
def _(model: CheapestGuess) -> Formula:
    costs = np.asarray(model.costs, float).tolist()
    return replace(_equation(model.model), costs=costs, decides_by_margin=False)


@formula_of.register
def _(model: AdditiveModel) -> Formula:
    _require_plain(model, AdditiveModel)
    curves: list[Term] = [
        Curve(
            [Grid(knots.column, knots.points.astype(float).tolist()) for knots in shape.knots],
            shape.effects.reshape(len(shape.effects), -1).tolist(),
        )
        for shape in model.shapes
    ]
    return Equation(model.intercept.astype(float).tolist(), curves, _link(model.family))


@formula_of.register
def _(model: RiskScore) -> Formula:
    questions = [_question(rule, model.schema) for rule in model.rules]
    return PointScore(questions, list(model.rule_points), model.intercept, model.slope)


@formula_of.register
def _(model: BaseTree) -> Formula:
    rules = iter(model.rules())
    classes = [] if model.schema.classes is None else model.schema.classes.tolist()
    values = iter(model.leaf_scores.reshape(model.size, -1).tolist())

    def convert(node: dict[str, Any]) -> Branch | Leaf:
        if "rule" not in node:
            label = classes.index(node["prediction"]) if classes else None
            return Leaf(next(values), next(rules), label)
        question = _question(model.splits[node["split"]], model.schema)
        return Branch(question, convert(node["yes"]), convert(node["no"]))

    return convert(model.to_dict())


def single_formula(model: Model) -> tuple[Formula, float | None]:
    """The formula with draws replaced by their mean, and the largest difference that makes."""
    formula = formula_of(model)
    if isinstance(formula, Equation) and formula.largest_difference is not None:
        return mean_of_draws(formula), formula.largest_difference
    return formula, None


def _equation(model: Model) -> Equation:
    formula = formula_of(model)
    assert isinstance(formula, Equation)
    return formula


def _require_plain(model: Model, kind: type[Model]) -> None:
    """A subclass that predicts in its own way would be exported wrongly."""
    if type(model).scores is not kind.scores or type(model).decide is not kind.decide:
        raise NotExportable(f"its kind, {type(model).__name__}, predicts with code of its own")


def _link(family: Family) -> Link:
    return LINKS[family.code]


def _linear(model: LinearModel, intercept: np.ndarray, coef: np.ndarray, link: Link) -> Equation:
    """``coef`` is outputs x the model's terms."""
    levels, slots = model.level_effects(coef), model.design.slots
    terms: list[Term] = []
    for slot, column in enumerate(model.columns):
        own = np.flatnonzero(slots == slot).tolist()
        if slot not in levels:
            fill, spread = float(model.fill[slot]), float(model.spread[own[0]])
            terms.append(Slope(column, coef[:, own[0]].tolist(), fill, spread))
            continue
        spreads: list[float | None] = [None] * levels[slot].shape[1]
        for at in own:
            level = model.design.terms[at].level
            spreads[-2 if math.isnan(level) else level] = float(model.spread[at])
        terms.append(Levels(column, levels[slot].tolist(), spreads))
    return Equation(intercept.tolist(), terms, link)


def _question(split: Split, schema: Schema) -> Question:
    variable, question = (
        schema.variables[split.column],
        Question(split.column, split.rule, split.negation),
    )
    if math.isnan(split.low):
        return replace(question, is_missing=True)
    if variable.is_categorical:
        codes = np.arange(len(variable.categories), dtype=float)
        return replace(question, levels=np.flatnonzero(split.answers(codes)).tolist())
    above, at_most = (float(end) if math.isfinite(end) else None for end in (split.low, split.high))
    return replace(question, above=above, at_most=at_most)
