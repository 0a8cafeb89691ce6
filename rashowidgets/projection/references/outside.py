"""Reading the posterior draws of a model that was fitted elsewhere."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rashowidgets.projection.sampling.convergence import Convergence, diagnose
from rashowidgets.projection.terms import Terms
from rashowidgets.runtime.notices import name_some
from rashowidgets.solvers.glm.families import LOGISTIC
from rashowidgets.table import Table
from rashowidgets.table.frames import as_frame

_INTERCEPTS = ("intercept", "Intercept", "(Intercept)", "alpha", "a", "b0", "beta0")
_VECTORS = ("beta", "betas", "b", "coef", "coefficients")
_BOOKKEEPING = ("chain", "draw", "iteration", ".chain", ".draw", ".iteration", "lp__")
_FORMULA_MARKS = frozenset("|:(")


class GivenDraws(NamedTuple):
    """``values`` is draws x terms, or draws x rows; all is in the data's own units."""

    values: np.ndarray
    sigma: np.ndarray
    are_row_means: bool = False
    convergence: Convergence | None = None


def read_draws(draws: Any, terms: Terms, table: Table) -> GivenDraws:
    """From a frame with a column per parameter, or ArviZ data or its posterior group."""
    posterior = getattr(draws, "posterior", draws)
    if hasattr(posterior, "data_vars"):
        found = _read_arviz(posterior, terms, table)
        if terms.family.code == LOGISTIC and _models_the_first_class(draws, table):
            found = found._replace(values=found.are_row_means - found.values)
    elif hasattr(draws, "columns") or isinstance(draws, Mapping):
        found = _read_frame(as_frame(draws), terms)
    else:
        raise ValueError(
            f"draws must be a DataFrame with a column per parameter, or ArviZ data, not "
            f"{type(draws).__name__}."
        )
    if len(found.sigma) < 2:
        raise ValueError("draws must hold at least 2 draws, and should hold 400 or more.")
    if not (np.isfinite(found.values).all() and np.isfinite(found.sigma).all()):
        raise ValueError("draws holds missing or infinite values. Drop those draws.")
    if found.sigma.min() <= 0:
        raise ValueError("sigma in draws must be positive: the noise's standard deviation.")
    return found


def _models_the_first_class(data: Any, table: Table) -> bool:
    """Whether the model was given a 1 where we have a 0. Bambi does that to labels."""
    observed = getattr(getattr(data, "observed_data", None), "data_vars", {})
    outcomes = (np.asarray(each) for each in observed.values())
    return any(
        y.shape == table.used.shape and (y[table.used] == 1 - table.y).all() for y in outcomes
    )


def _read_frame(frame: pd.DataFrame, terms: Terms) -> GivenDraws:
    names = [_find_intercept(frame, terms), *terms.design.names]
    is_gaussian = terms.family.is_gaussian
    wanted = [*names, *[terms.sigma_name] * is_gaussian]
    if absent := [name for name in wanted if name not in frame.columns]:
        raise ValueError(
            f"draws has no column {name_some(absent)}. It needs {name_some(wanted)}; give a term "
            "that the reference does not use a column of zeros."
        )
    known = {*wanted, *_BOOKKEEPING}
    if extra := [name for name in frame.columns if name not in known]:
        raise ValueError(
            f"draws has the column {name_some(extra)}, which is no term of X for the "
            f"{terms.family.name} family. Add it to X if the reference uses it, or drop it."
        )
    try:
        values = frame[wanted].to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError):
        raise ValueError("draws must hold numbers only; convert its columns.") from None
    return GivenDraws(
        values[:, : len(names)], values[:, -1] if is_gaussian else np.ones(len(frame))
    )


def _find_intercept(names: Any, terms: Terms) -> Hashable:
    spellings = (name for name in (terms.intercept_name, *_INTERCEPTS) if name in names)
    return next((n for n in spellings if n not in terms.design.names), terms.intercept_name)


def _read_arviz(posterior: Any, terms: Terms, table: Table) -> GivenDraws:
    if not {"chain", "draw"} <= set(posterior.dims):
        raise ValueError("draws has no posterior with the dimensions chain and draw; sample first.")
    arrays = {name: v.transpose("chain", "draw", ...) for name, v in posterior.data_vars.items()}
    scalars = _named_scalars(arrays, terms, table)
    sigma = np.ones((posterior.sizes["chain"], posterior.sizes["draw"]))
    if terms.family.is_gaussian:
        spellings = (terms.sigma_name, f"{table.schema.target}_sigma")
        if not (found := [name for name in spellings if name in scalars]):
            raise ValueError("The posterior has no 'sigma'. Give the noise's scale that name.")
        sigma = scalars[found[0]]

    names = [_find_intercept(scalars, terms), *terms.design.names]
    absent = [name for name in names if name not in scalars]
    columns = {str(name) for name in table.schema.names}
    other = [n for n in arrays if n not in columns and _is_effect(str(n), table, names)]
    mean_name = "p" if terms.family.code == LOGISTIC else "mu"
    has_means = mean_name in arrays and arrays[mean_name].shape[2:] == table.used.shape
    if not (absent or other):
        values = np.stack([scalars[name] for name in names], axis=-1)
        means = np.asarray(arrays[mean_name])[..., table.used] if has_means else None
        if means is None or _gives_means(values[0, 0], means[0, 0], terms, table):
            return _flatten(values, sigma, are_row_means=False)
    if has_means:
        means = np.asarray(arrays[mean_name], dtype=float)[..., table.used]
        if not np.allclose(means, terms.family.inside(means, 10**12), atol=1e-9):
            raise ValueError(f"{mean_name!r} must be the outcome's mean, not its linear predictor.")
        return _flatten(means, sigma, are_row_means=True)
    cause = f"also has {name_some(other)}" if other else f"has no {name_some(absent)}"
    raise ValueError(
        f"The posterior {cause}, so it is not a GLM on the columns of X. Name the coefficients "
        f"after the columns, or store each row's mean as {mean_name!r} (in Bambi: "
        "fit(include_response_params=True); in PyMC: a Deterministic)."
    )


def _named_scalars(arrays: dict[Any, Any], terms: Terms, table: Table) -> dict[Hashable, Any]:
    """Each parameter that may be a coefficient (chains x draws), under its term's name."""
    names = terms.design.names
    spelled = {str(name): name for name in names}
    scalars = {spelled.get(n, n): np.asarray(v) for n, v in arrays.items() if v.ndim == 2}
    vectors = {name: array for name, array in arrays.items() if array.ndim == 3}
    labelled = {}
    for name, array in vectors.items():
        labels = [str(label) for label in np.asarray(array[array.dims[2]]).tolist()]
        parts = dict(zip(labels, np.moveaxis(np.asarray(array), 2, 0), strict=True))
        if name in table.schema.names:
            scalars |= _levels(name, parts, scalars, terms, table)
        elif name in _VECTORS and labels == [str(i) for i in range(len(names))]:
            labelled[name] = dict(zip(names, parts.values(), strict=True))
        elif set(labels) & set(spelled):
            labelled[name] = {spelled.get(label, label): part for label, part in parts.items()}
    chosen = [name for name in labelled if name in _VECTORS] or list(labelled)
    if len(chosen) > 1:
        raise ValueError(
            f"Any of {name_some(chosen)} may hold the coefficients. Name that one 'beta', or pass "
            "a DataFrame."
        )
    for name in chosen:
        if extra := [n for n in labelled[name] if n not in names and n not in _INTERCEPTS]:
            raise ValueError(f"{name!r} has coefficients for {name_some(extra)}; add them to X.")
        scalars |= labelled[name]
    return scalars


def _levels(
    name: str, parts: dict[str, Any], scalars: dict[Hashable, Any], terms: Terms, table: Table
) -> dict[Hashable, Any]:
    """A category's coefficients against our baseline, whichever level the reference left out."""
    variable = table.schema.variables[table.schema.columns([name])[0]]
    if not variable.is_categorical:
        return {name: parts["True"]} if set(parts) == {"True"} else {}
    levels = [str(level) for level in variable.categories]
    intercept = _find_intercept(scalars, terms)
    if set(parts) - set(levels) or len(parts) < len(levels) - 1:
        return {}
    baseline = parts.get(levels[0], 0.0)
    shifted = {intercept: scalars[intercept] + baseline} if intercept in scalars else {}
    return shifted | {f"{name}={level}": parts.get(level, 0.0) - baseline for level in levels[1:]}


def _is_effect(name: str, table: Table, expected: list[Hashable]) -> bool:
    """A formula's interaction, transformation or group effect, or a column that was left out."""
    return name not in expected and (name in table.left_out or bool(_FORMULA_MARKS & set(name)))


def _gives_means(draw: np.ndarray, means: np.ndarray, terms: Terms, table: Table) -> bool:
    """Whether one draw's coefficients are the whole model, judged by its stored means."""
    predictor = draw[0] + terms.design.expand(table.values, terms.fill) @ draw[1:]
    if table.offset is not None:
        predictor += table.offset
    tolerance = 1e-4 * means.std()
    return any(
        np.allclose(v, means, 0, tolerance) for v in (predictor, terms.family.mean(predictor))
    )


def _flatten(values: np.ndarray, sigma: np.ndarray, are_row_means: bool) -> GivenDraws:
    n_chains, n_draws, width = values.shape
    checked = np.dstack([values[..., :: -(-width // 200)] if are_row_means else values, sigma])
    can_diagnose = n_chains > 1 and n_draws >= 4 and np.isfinite(checked).all()
    convergence = diagnose(checked) if can_diagnose else None
    return GivenDraws(values.reshape(-1, width), sigma.ravel(), are_row_means, convergence)
