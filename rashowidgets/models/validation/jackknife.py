"""The standard error of a mean over outer folds.

The spread of five folds' errors is a poor guide: it rests on five numbers, and stratified folds
hide the chance in the classes' shares. Here about sixty blocks of rows are left out in turn, with
the fitted models held fixed, which works for any measure.

That misses one thing. Each row also trains the other folds' models, so if those models hang on a
few rows, as they do on noise, the folds' errors move together. How much the models differ on the
same rows says how far to widen.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtrit

from rashowidgets.table import Table
from rashowidgets.table.folds import Fold
from rashowidgets.table.weights import subset

_BLOCKS, _PROBE_BLOCKS, _PROBE_ROWS = 60, 20, 1_000
# On noise the shared rows about double the variance, and the final model varies too.
_MOST_ADDED_VARIANCE = 1.5


class RowBlocks(NamedTuple):
    """Rows of a table, and the block and weight of each. A group lies in one block."""

    rows: np.ndarray
    codes: np.ndarray
    weights: np.ndarray | None = None

    def parts(self) -> list[np.ndarray]:
        """Positions among the rows: of them all, and then without each block in turn."""
        present = np.unique(self.codes)
        without = [np.flatnonzero(self.codes != code) for code in present] * (len(present) > 1)
        return [np.arange(len(self.rows)), *without]


def make_blocks(table: Table, folds: list[Fold], seed: int) -> tuple[list[RowBlocks], RowBlocks]:
    """Each fold's test rows in blocks, and a probe: rows on which to compare the folds' models."""
    rng = np.random.default_rng([seed, 2])
    units = np.arange(len(table)) if table.groups is None else pd.factorize(table.groups)[0]
    of_unit = np.full(units.max() + 1, -1)
    n_tested = np.count_nonzero(np.bincount(np.concatenate([units[test] for _, test in folds])))
    for _, test in folds:
        fresh = rng.permutation(pd.unique(units[test][of_unit[units[test]] < 0]))
        count = max(round(_BLOCKS * len(fresh) / n_tested), 1)
        of_unit[fresh] = of_unit.max() + 1 + np.arange(len(fresh)) % count
    probe = rng.choice(len(table), min(len(table), _PROBE_ROWS), replace=False)
    tests = [
        RowBlocks(test, of_unit[units[test]], subset(table.weights, test)) for _, test in folds
    ]
    codes = pd.factorize(units[probe])[0] % _PROBE_BLOCKS
    return tests, RowBlocks(probe, codes, subset(table.weights, probe))


def standard_error(
    tests: list[RowBlocks], on_tests: list[np.ndarray], on_probe: np.ndarray, training_share: float
) -> float:
    """From each fold's errors on the `RowBlocks.parts` of its test rows, and of the probe."""
    errors = np.array([each[0] for each in on_tests])
    influence, is_used = np.zeros((2, max(blocks.codes.max() for blocks in tests) + 1))
    for blocks, each in zip(tests, on_tests, strict=True):
        present, codes = np.unique_inverse(blocks.codes)
        counts = np.bincount(codes, blocks.weights)
        shares = counts / counts.sum()
        within = np.nan_to_num(each[0] - each[1:]) if len(present) > 1 else 0
        influence[present] += (1 - shares) * within + shares * (each[0] - errors.mean())
        is_used[present] = 1
    n_blocks = is_used.sum()
    if n_blocks < 2:
        return np.nan
    if not influence.any():
        return 0.0
    variance = np.square(influence / len(errors)).sum() * n_blocks / (n_blocks - 1)
    variance *= 1 + _instability(on_probe[:, 1:], training_share)
    if len(errors) > 1:  # Folds can differ by far more than their rows explain, as years do.
        variance = max(variance, errors.var(ddof=1) / len(errors) - variance)
    # With few groups, or a few blocks that dominate, two of these still make a 95% interval.
    squares = np.square(influence / np.abs(influence).max())
    degrees = min(n_blocks - 1, 3 * squares.sum() ** 2 / (squares @ squares))
    return float(np.sqrt(variance) * stdtrit(degrees, ndtr(2)) / 2)


def _instability(without: np.ndarray, training_share: float) -> float:
    """How much a block's effect on the error varies with the training rows, beside its size."""
    effects = without[:, np.isfinite(without).all(axis=0)]
    if min(effects.shape) < 2:
        return 0.0
    effects = effects - effects.mean(axis=1, keepdims=True)
    if not effects.any():
        return 0.0
    odds = training_share / max(1 - training_share, 0.01)
    ratio = odds * effects.var(axis=0, ddof=1).mean() / np.square(effects).mean()
    return min(float(ratio), _MOST_ADDED_VARIANCE)
