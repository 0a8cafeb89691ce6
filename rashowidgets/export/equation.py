"""A linear model's whole equation as a table, with intervals that say what they ignore."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import helmert
from scipy.special import ndtri

from rashowidgets.export.extract import formula_of
from rashowidgets.export.formula import Curve, Equation, Slope
from rashowidgets.export.restored import RestoredEquation
from rashowidgets.models import LinearModel, Model
from rashowidgets.projection.model import ProjectedModel
from rashowidgets.solvers.glm.families import Univariate
from rashowidgets.table import Table
from rashowidgets.table.design import Design

_MOST_PARAMETERS = 2_000
_CHOSEN = "They ignore that the variables were chosen on these same rows"


def is_linear(model: Model) -> bool:
    formula = formula_of(model)
    return isinstance(formula, Equation) and not any(isinstance(t, Curve) for t in formula.terms)


def equation(model: Model, level: float) -> pd.DataFrame:
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
    if not is_linear(model):
        raise TypeError(
            "Only a linear model has an equation of coefficients. A tree has rules(), a score "
            "points, and an additive model shape(variable)."
        )
    formula = formula_of(model)
    assert isinstance(formula, Equation)
    variables, terms, notes, values, is_free = zip(*_terms(formula, model), strict=True)
    coefficients, free = np.array(values), np.array(is_free)
    if formula.link == "softmax":  # only differences between the classes matter
        coefficients -= coefficients.mean(axis=1, keepdims=True)
    drawn = coefficients[free]
    if formula.largest_difference is not None:
        coefficients = coefficients.mean(axis=1, keepdims=True)
    if isinstance(model, ProjectedModel):
        drawn = model.draws.to_numpy().T[: free.sum()]
    bounds = np.full((2, *coefficients.shape), np.nan)
    if formula.largest_difference is not None or isinstance(model, ProjectedModel):
        bounds[:, free, 0] = np.quantile(drawn, [(1 - level) / 2, (1 + level) / 2], axis=1)
        words = (
            f"The {level:.0%} intervals are those of the projected posterior. {_CHOSEN}, and a "
            "coefficient also carries the effects of the variables that were left out."
        )
    elif why := _why_no_intervals(model, drawn.size):
        words = f"There are no intervals: {why}."
    else:
        assert isinstance(model, LinearModel)
        reach = ndtri((1 + level) / 2) * _standard_errors(model, model.origin.table)
        bounds[:, free] = drawn - reach, drawn + reach
        words = (
            f"The {level:.0%} intervals take this model as given. {_CHOSEN}, so they are too "
            "narrow and lie too far from zero. They also ignore any penalty on the coefficients."
        )
    outputs = RestoredEquation(formula, model.schema, model.error).outputs
    named = {"variable": pd.Series(variables, dtype=object), "term": pd.Series(terms, dtype=object)}
    parts = (
        pd.DataFrame(named | {"class": output, "coefficient": coefficients[:, at]}).assign(
            low=bounds[0, :, at], high=bounds[1, :, at], note=notes
        )
        for at, output in enumerate(outputs)
    )
    frame = pd.concat(parts, ignore_index=True)
    frame.attrs["intervals"] = words
    return frame


def _terms(formula: Equation, model: Model) -> Iterator[tuple[Any, Any, str, np.ndarray, bool]]:
    """Variable, term, note, coefficients, and whether it is a term of a design without each
    category's first level. The intercept takes up the effects of those first levels."""
    firsts = [np.array(t.effects)[:, 0] for t in formula.terms if not isinstance(t, Slope)]
    yield None, "intercept", "", sum(firsts, np.array(formula.intercept)), True
    for term in formula.terms:
        assert not isinstance(term, Curve)
        variable, effects = model.schema.variables[term.column], np.array(term.effects)
        name = variable.name
        if isinstance(term, Slope):
            unit = "per day since 1970; " * (variable.kind == "date")
            is_worded = variable.kind == "date" or variable.notation == "time"
            fill = variable.format(term.fill) if is_worded else f"{term.fill:.12g}"
            yield name, name, f"{unit}a missing cell counts as {fill}", effects, True
            continue
        first, *others, missing, unseen = (effects - effects[:, :1]).T
        yield name, f"{name}={variable.format(0)}", "the reference level", first, False
        for code, effect in enumerate(others, start=1):
            yield name, f"{name}={variable.format(code)}", "", effect, True
        had_gaps = variable.n_missing > 0
        yield name, f"{name}=missing", "" if had_gaps else "not seen in training", missing, had_gaps
        if not variable.is_ordered:
            yield name, f"{name}=any other level", "not seen in training", unseen, False


def _why_no_intervals(model: Model, n_parameters: int) -> str:
    if model.origin is None or not model.origin.is_training_table:
        return "they need the training rows, which a saved model does not hold"
    if not isinstance(model, LinearModel):
        return "the usual formulas do not hold for this kind of fit"
    return f"the model has over {_MOST_PARAMETERS:,} terms" * (n_parameters > _MOST_PARAMETERS)


def _standard_errors(model: LinearModel, table: Table) -> np.ndarray:
    """Terms x outputs: the larger of the usual and the sandwich estimate, by groups of rows.

    The first holds where the classes are nearly separated, and the second under weights, groups
    and unequal noise. A coefficient that the rows do not determine has NaN.
    """
    rows, weights = table.rows(), table.row_weights
    design = Design(model.schema, model.columns, drop_first=True)
    terms = design.expand(rows.values(model.columns), model.fill)
    center, scale = terms.mean(axis=0), np.where(np.ptp(terms, axis=0) > 0, terms.std(axis=0), 1)
    x = np.column_stack([np.ones(len(table)), (terms - center) / scale])
    to_units = np.diag(np.append(1, 1 / scale))
    to_units[0, 1:] = -center / scale
    fitted = model.scores(rows)
    if isinstance(family := model.family, Univariate):
        mean = fitted if fitted.ndim == 1 else fitted[:, 1]
        contrasts, residuals = np.ones((1, 1)), (table.y - mean)[:, None]
        curvature = family.variance(mean)[:, None, None]
    else:
        contrasts = helmert(fitted.shape[1]).T
        residuals = (np.eye(len(contrasts))[table.y] - fitted) @ contrasts
        mean = fitted @ contrasts
        curvature = np.einsum("rk,ka,kb->rab", fitted, contrasts, contrasts)
        curvature -= mean[:, :, None] * mean[:, None]
    outputs = range(contrasts.shape[1])
    hessian = np.block(
        [[x.T * (weights * curvature[:, a, b]) @ x for b in outputs] for a in outputs]
    )
    scores = np.hstack([x * (weights * residuals[:, a])[:, None] for a in outputs])
    if table.groups is not None:
        scores = pd.DataFrame(scores).groupby(table.groups).sum().to_numpy()
    inverse, wanted = np.linalg.pinv(hessian, 1e-12, hermitian=True), np.kron(contrasts, to_units)
    usual = np.vecdot(wanted @ inverse, wanted)
    if isinstance(family, Univariate) and family.is_gaussian:
        usual *= weights @ residuals[:, 0] ** 2 / max(table.n_effective - x.shape[1], 1)
    influence = wanted @ inverse
    sandwich = np.vecdot(influence @ (scores.T @ scores), influence)
    missed = np.linalg.norm(influence @ hessian - wanted, axis=1) / np.linalg.norm(wanted, axis=1)
    errors = np.where(missed < 1e-4, np.sqrt(np.maximum(usual, sandwich)), np.nan)
    return errors.reshape(len(contrasts), -1).T
