"""Each model's partial dependence on one variable."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from rashowidgets.models import Model
from rashowidgets.multiplicity.evidence import Evidence
from rashowidgets.multiplicity.variables.swaps import swap_cells, used_columns
from rashowidgets.table import Variable

MAX_BACKGROUND = 500
MAX_GRID = 20


class Dependence(NamedTuple):
    """Mean predictions when every row is given one value of ``variable``."""

    variable: Variable
    grid: np.ndarray  # encoded values
    curves: np.ndarray  # models x grid
    uses: np.ndarray  # for each model, whether it has the variable; the others are flat
    n_rows: int  # how many rows were averaged
    of_decisions: bool  # whether no model has probabilities, so that decisions were averaged


def dependence(
    evidence: Evidence, models: Sequence[Model], column: int, output: int | None, of_decisions: bool
) -> Dependence:
    """``output`` is the class that is watched; None for regression.

    Probabilities and decisions share no scale, so a model of the other kind has a curve of NaN.
    """
    variable, cells = evidence.rows.schema.variables[column], evidence.rows.column(column)
    donors = _grid_rows(variable, cells, evidence.row_weights)
    background, shares = evidence.sample(MAX_BACKGROUND)
    measure = partial(_mean_scores, evidence, column, background, shares, donors)
    uses = np.array([column in model.columns for model in models])
    means = np.array(evidence.recall(("dependence", column), models, measure))
    if output is not None:
        means[[model.has_probabilities == of_decisions for model in models]] = np.nan
    curves = means[:, :, output or 0]
    return Dependence(variable, cells[donors], curves, uses, len(background), of_decisions)


def _grid_rows(variable: Variable, cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Rows that hold the grid's values: the commonest categories, or evenly spaced quantiles."""
    present = np.flatnonzero(~np.isnan(cells) & (weights > 0))
    if not len(present):
        raise ValueError(f"{variable.name!r} is missing in every audited row; choose another.")
    _, first, kinds = np.unique(cells[present], return_index=True, return_inverse=True)
    counts = np.bincount(kinds, weights[present])
    chosen = np.arange(len(first))
    if len(first) > MAX_GRID and variable.is_categorical:
        chosen = np.sort(np.argsort(-counts, kind="stable")[:MAX_GRID])
    elif len(first) > MAX_GRID:
        quantiles = np.linspace(0.02, 0.98, MAX_GRID) * counts.sum()
        chosen = np.unique(np.searchsorted(counts.cumsum(), quantiles))
        if len(chosen) < MAX_GRID // 4:  # one value fills the column, so spread over the others
            chosen = np.linspace(0, len(first) - 1, MAX_GRID).astype(np.int64)
    return present[first[chosen]]


def _mean_scores(
    evidence: Evidence,
    column: int,
    background: np.ndarray,
    shares: np.ndarray,
    donors: np.ndarray,
    models: list[Model],
) -> list[np.ndarray]:
    """For each model, grid x outputs."""
    at, given = np.tile(background, len(donors)), np.repeat(donors, len(background))
    needed = {*used_columns(models), column}
    swapped = swap_cells(evidence.rows, needed, [column], at, given)[column]
    one_copy = swapped.take(slice(len(background)))

    def mean_scores(model: Model) -> np.ndarray:
        rows = swapped if column in model.columns else one_copy
        means = shares @ model.scores(rows).reshape(len(rows) // len(shares), len(shares), -1)
        return np.broadcast_to(means, (len(donors), means.shape[1]))

    return evidence.each("Tracing the dependence", mean_scores, models)
