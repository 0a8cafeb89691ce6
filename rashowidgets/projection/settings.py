"""Checking the settings and the data of a projection, and choosing those left to us."""

from inspect import signature
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor

from rashowidgets.models.weighted_fit import weight_parameters
from rashowidgets.runtime.checks import require_count
from rashowidgets.runtime.job import Job
from rashowidgets.runtime.notices import LimitError, name_some, notify, plural
from rashowidgets.runtime.parallel import worker_count
from rashowidgets.solvers.glm.families import (
    LOGISTIC,
    POISSON,
    Gaussian,
    Logistic,
    Poisson,
    Univariate,
)
from rashowidgets.table import Table

_LARGEST_LOG_RATE = 40.0  # numpy cannot draw counts from a higher rate
FAMILIES = {each.name: each for each in (Gaussian(), Logistic(), Poisson(_LARGEST_LOG_RATE))}
MAX_TERMS = 100_000
MAX_DESIGN_CELLS = 100_000_000
MAX_DRAW_CELLS = 250_000_000
_EXPECTED_NONZERO = 3


def check_settings(search: Any, draws: Any, refit: Any) -> None:
    Job(search.time_limit)
    worker_count(search.n_jobs)
    if search.method not in ("forward", "l1"):
        raise ValueError(f"method must be 'forward' or 'l1', not {search.method!r}.")
    for name, least in (("max_size", 0), ("n_draws", 50), ("max_iterations", 50)):
        if (value := getattr(search, name)) is not None:
            require_count(name, value, least)
    expected = search.expected_nonzero
    if expected is not None and not (isinstance(expected, Real) and float(expected) > 0):
        raise ValueError(f"expected_nonzero must be a positive number or None, not {expected!r}.")
    if refit is not None and (draws is None or not callable(refit)):
        raise ValueError("refit goes with draws, and must be a function of X and y.")
    if search.reference is not None:
        _check_reference(search.reference, is_classifier(search), draws)


def _check_reference(reference: Any, has_classes: bool, draws: Any) -> None:
    if draws is not None:
        raise ValueError("Both reference and draws give a reference model; leave one out.")
    kind = "classifier with predict_proba" if has_classes else "regressor"
    if not hasattr(reference, "__sklearn_tags__") or not (
        hasattr(reference, "predict_proba") if has_classes else is_regressor(reference)
    ):
        raise ValueError(
            f"reference must be a scikit-learn {kind}, not {type(reference).__name__}. Posterior "
            "draws go to fit(X, y, draws=...)."
        )


def check_table(table: Table, family: Univariate) -> None:
    classes = table.schema.classes
    if family.code == LOGISTIC and classes is not None and len(classes) > 2:
        raise ValueError(
            f"Only binary classification is supported: projection takes two classes, but y has "
            f"{len(classes)}. Merge some, or use SwagClassifier or RashomonTreeClassifier."
        )
    if family.code == POISSON and len(odd := table.y[(table.y < 0) | (table.y % 1 != 0)]):
        raise ValueError(
            f"The Poisson family needs counts, but y holds {name_some(odd, 3)}. Use "
            "family='gaussian'."
        )
    if len(table) < 3:
        raise ValueError(
            f"Projection needs 3 rows or more, but got {plural(len(table), 'sample')}."
        )
    if table.n_effective < 3:
        raise ValueError(
            f"Projection needs 3 rows or more, but sample_weight is so uneven that the rows are "
            f"worth {table.n_effective:.2g}. Trim the largest weights."
        )
    if table.offset is not None and family.code != POISSON:
        raise ValueError("offset is for counts. Use it with ProjectionRegressor('poisson').")
    if np.ptp(table.y) == 0 and (table.offset is None or not table.y.any()):
        raise ValueError("y has the same value in every row, so no variable can explain it.")
    n_terms = _count_terms(table)
    # A wide table needs several refits, and each holds a copy of it.
    most_cells = MAX_DESIGN_CELLS // 2 if n_terms > len(table) else MAX_DESIGN_CELLS
    if n_terms > MAX_TERMS or n_terms * len(table) > most_cells:
        raise LimitError(
            f"The table expands to {len(table):,} rows x {n_terms:,} terms; the limits are "
            f"{MAX_TERMS:,} terms and {most_cells:,} cells. Take a sample of the rows, drop "
            "columns or merge rare categories."
        )


def check_weighted_fits(table: Table, reference: Any, refit: Any) -> None:
    """What the user gave to fit the reference must take the table's weights and offset."""
    if reference is not None and table.fit_params:
        weight_parameters(reference)
    if refit is not None and table.fit_params:
        try:
            signature(refit).bind(None, None, **table.fit_params)
        except TypeError:
            raise ValueError(
                f"refit must also take {name_some(table.fit_params)}, for the rows it is given."
            ) from None


def _count_terms(table: Table) -> int:
    return sum(max(1, len(v.categories) - (v.n_missing == 0)) for v in table.schema.variables)


def check_draw_count(table: Table, n_draws: int) -> None:
    if n_draws > (most := MAX_DRAW_CELLS // max(len(table), _count_terms(table))):
        raise LimitError(
            f"{n_draws:,} draws are too many for a table of this size; set n_draws to {most:,} or "
            "fewer."
        )


def default_draw_count(table: Table, family: Univariate) -> int:
    """As many as keep the work small. Projecting a gaussian draw costs least."""
    longest = max(table.n_repeated, _count_terms(table))
    if longest > 100_000:
        return int(np.clip(100_000_000 // longest, 50, 200))
    if family.is_gaussian:
        return int(np.clip(2_000_000 // longest, 400, 2000))
    return int(np.clip(8_000_000 // (table.n_repeated * table.values.shape[1]), 400, 1000))


def resolve_expected_nonzero(search: Any, n_variables: int) -> float:
    given, most = search.expected_nonzero, n_variables / 2
    if given is not None and given > most:
        notify(f"expected_nonzero is capped at half the variables: {most:g} instead of {given:g}.")
    return float(min(_EXPECTED_NONZERO if given is None else given, most))
