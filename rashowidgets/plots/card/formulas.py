"""The part of a card that says how the model computes a prediction."""

from collections.abc import Iterator

import numpy as np

from rashowidgets.additive.model import EditableModel
from rashowidgets.export.equation import equation, is_linear
from rashowidgets.export.extract import NotExportable, single_formula
from rashowidgets.export.formula import Curve, Equation, PointScore, decision_list
from rashowidgets.export.programs.steps import describe_difference
from rashowidgets.export.restored import RestoredEquation, as_shape
from rashowidgets.models import Model
from rashowidgets.models.additive import Knots
from rashowidgets.models.score import RiskScore
from rashowidgets.plots.card.markup import side_by_side, table, tag
from rashowidgets.runtime.notices import percent
from rashowidgets.runtime.words import number

_LINKS = {
    "identity": "The total is the prediction.",
    "log": "The expected count, per unit of any exposure, is exp(total).",
    "logit": "The probability of “{second}” is 1 / (1 + exp(-total)).",
    "softmax": "Each class has a total. Its probability is its share of the sum of exp(total).",
    "pairs": "Each pair of classes has a total, and votes for the first named if it is above 0.",
}


def describe(model: Model) -> Iterator[str]:
    try:
        formula, difference = single_formula(model)
    except NotExportable as refusal:
        yield tag("p", f"The model cannot be written down: {refusal.reason}.")
        return
    if isinstance(formula, PointScore):
        assert isinstance(model, RiskScore)
        yield from _score(model)
    elif not isinstance(formula, Equation):
        yield tag("p", "Exactly one rule holds for each row.")
        yield table([], [[leaf.rule] for _, leaf in decision_list(formula)])
    else:
        yield tag("p", " ".join(_from_total(formula, model)))
        yield from _coefficients(model) if is_linear(model) else _shapes(formula, model)
        if isinstance(model, EditableModel) and model.edits:
            yield from _edits(model)
        if difference is not None:
            yield tag("p", describe_difference(difference), "note")


def _figure(value: float) -> str:
    return "" if np.isnan(value) else number(value + 0.0, ".6g")


def _from_total(formula: Equation, model: Model) -> Iterator[str]:
    second = None if model.schema.classes is None else model.schema.classes[-1]
    yield "Add up the intercept and what each variable adds."
    if formula.link == "logit" and not formula.has_probabilities:
        yield f"It predicts “{second}” if the total is above 0."
    elif formula.link == "logit" and formula.sigmoids:
        slope, intercept = map(_figure, formula.sigmoids[0])
        yield (
            _LINKS["logit"]
            .format(second=second)
            .replace("total", f"({intercept} + {slope} * total)")
        )
    else:
        yield _LINKS[formula.link].format(second=second)
    if formula.costs is not None:
        yield "It predicts the class of the least expected cost."


def _coefficients(model: Model) -> Iterator[str]:
    frame = equation(model, 0.95)
    has_intervals = frame["low"].notna().any()
    for output, terms in frame.groupby("class", dropna=False, sort=False):
        if len(terms) < len(frame):
            yield tag("h3", output)
        rows = []
        for term in terms.itertuples():
            interval = "" if np.isnan(term.low) else f"{number(term.low)} to {number(term.high)}"
            rows.append(
                [term.term, term.note, _figure(term.coefficient), *[interval] * int(has_intervals)]
            )
        yield table(["Term", "", "Coefficient", *["95% interval"] * int(has_intervals)], rows, 2)
    yield tag(
        "p", f"A number adds its value times its coefficient. {frame.attrs['intervals']}", "note"
    )


def _shapes(formula: Equation, model: Model) -> Iterator[str]:
    schema, outputs = model.schema, RestoredEquation(formula, model.schema, model.error).outputs

    def slots(knots: Knots) -> list[str]:
        variable = schema.variables[knots.column]
        is_plain = variable.kind == "numeric" and variable.notation != "time"
        named = [_figure(at) if is_plain else variable.format(at) for at in knots.points.tolist()]
        return [*named, "missing", *["any other level"] * knots.is_categorical]

    headings = ["Adds"] if len(outputs) == 1 else outputs
    yield table(["", *headings], [["Intercept", *map(_figure, formula.intercept)]])
    parts = []
    for term in formula.terms:
        assert isinstance(term, Curve)
        shape = as_shape(term, schema)
        names, down = [schema.names[column] for column in shape.columns], slots(shape.knots[0])
        if len(names) == 1:
            lines = zip(down, shape.effects.T, strict=False)
            parts.append(table([*names, *headings], [[a, *map(_figure, b)] for a, b in lines]))
            continue
        across = slots(shape.knots[1])
        for output, effects in zip(outputs, shape.effects, strict=True):
            corner = f"{names[0]} (down) by {names[1]}" + f", for {output}" * (len(outputs) > 1)
            lines = zip(down, effects[:, : len(across)], strict=False)
            parts.append(table([corner, *across], [[a, *map(_figure, b)] for a, b in lines]))
    yield side_by_side(parts)
    note = (
        "Between two listed numbers, interpolate in a straight line. Beyond them, use the nearest."
    )
    yield tag("p", note, "note")


def _edits(model: EditableModel) -> Iterator[str]:
    verdict = "still" if model.is_good else "no longer"
    yield tag("h3", "Edits by hand")
    yield table([], [[repr(edit)] for edit in model.edits])
    yield tag("p", f"With them, it is {verdict} about as good as the best on the training rows.")


def _score(score: RiskScore) -> Iterator[str]:
    yield tag("p", "Add up the points of the rules that hold, and look up the total.")
    points = [[rule.rule, f"{rule.points:+d}"] for rule in score.points.itertuples()]
    risks = [[risk.total, percent(risk.probability)] for risk in score.risks.itertuples()]
    headings = ["Total", f"Probability of “{score.classes_[1]}”"]
    yield side_by_side([table(["Rule", "Points"], points), table(headings, risks, 0)])
    yield tag("p", "A missing cell meets no rule, unless the rule asks for one.", "note")
