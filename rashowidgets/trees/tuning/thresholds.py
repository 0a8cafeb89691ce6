"""Moving thresholds to where the trees that use them fit best.

With the rest of a tree held still, each row at a split gains a known amount by taking the low
branch. The best threshold is then the peak of those gains, added up in order of the column.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from rashowidgets.models.tree import Shape
from rashowidgets.runtime.job import current_job
from rashowidgets.splits import Split, Splits
from rashowidgets.splits.binning import threshold_between
from rashowidgets.splits.gains import on_grid, outputs_of
from rashowidgets.table import Table

_WORTH_A_MOVE = 2.0  # in rows' worth of a tree's squared error


def move_thresholds(
    table: Table, splits: Splits, trees: Iterable[Any], free: Sequence[int]
) -> Splits:
    """The splits in their places, with those of ``free`` moved that the trees gain by."""
    outputs, weights, answers = outputs_of(table), table.row_weights, splits.answers(table.values)
    gains: dict[int, np.ndarray] = {}
    noise = np.zeros(len(splits))

    def losses(shape: Shape, inside: np.ndarray) -> np.ndarray:
        """Each row's, if it were sent to this subtree."""
        if type(shape) is not tuple:
            mean = (weights * inside) @ outputs / (weights @ inside)
            return on_grid(np.square(outputs - mean).sum(axis=1))
        at, says_yes = shape[0], answers[:, shape[0]]
        no, yes = losses(shape[1], inside & ~says_yes), losses(shape[2], inside & says_yes)
        own = np.where(says_yes, yes, no)
        gains[at] = gains.get(at, 0) + weights * inside * (no - yes)
        noise[at] += (weights * inside) @ own / (weights @ inside)
        return own

    for tree in trees:
        current_job().check()
        losses(tree.shape, np.ones(len(table), bool))
    moved = list(splits)
    for at in sorted(gains.keys() & free):
        split, gain = _best_threshold(table, splits[at], gains[at])
        if gain > _WORTH_A_MOVE * noise[at] and split not in moved:
            moved[at] = split
    return Splits(moved)


def _best_threshold(table: Table, split: Split, gains: np.ndarray) -> tuple[Split, float]:
    """With what it gains, from what each row gains by a yes. Missing cells take the better side."""
    variable, cells = table.schema.variables[split.column], table.values[:, split.column]
    is_missing, is_low = np.isnan(cells), split.answers(cells)
    if split.low != -math.inf:
        gains, is_low = -gains, ~is_low
    values, codes = np.unique(cells[~is_missing], return_inverse=True)
    if len(values) < 2:
        return split, 0.0
    totals = np.bincount(codes, gains[~is_missing]).cumsum()[:-1]
    peaks = np.flatnonzero(totals == totals.max())
    gap, of_missing = peaks[len(peaks) // 2], gains[is_missing].sum()
    cut = threshold_between(variable, values[gap], values[gap + 1])
    # A missing cell says no, so it goes with the low values if the question asks for the high.
    bounds = (cut, math.inf) if of_missing > 0 else (-math.inf, cut)
    gain = totals[gap] + max(of_missing, 0) - gains[is_low].sum()
    return Split.between(variable, split.column, *bounds), gain
