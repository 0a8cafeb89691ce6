"""The Brier score of a logistic model of two classes, when one variable takes other cells."""

import math

import numpy as np

from rashowidgets.runtime.jit import entry_kernel
from rashowidgets.solvers.simd import functions as vector_math
from rashowidgets.solvers.simd.vectors import WIDTH, load, splat, store, where


@entry_kernel
def swapped_brier(
    linear: np.ndarray,
    own: np.ndarray,
    copies: np.ndarray,
    slope: float,
    fill: float,
    truth: np.ndarray,
    losses: np.ndarray,
) -> None:
    """Write each row's mean loss when ``copies`` (copies x rows) replace its ``own`` cell.

    ``linear`` is the predictor with the row's own cell, and ``fill`` stands in for NaN.
    """
    n_copies, n_rows = copies.shape
    n_whole = n_rows - n_rows % WIDTH
    for row in range(0, n_whole, WIDTH):
        cells, total = load(own, row), splat(0.0)
        rest = load(linear, row) - where(cells > -np.inf, cells, fill) * slope
        sign = load(truth, row) * 2.0 - 1.0
        for copy in range(n_copies):
            cells = load(copies, (copy, row))
            margin = (rest + where(cells > -np.inf, cells, fill) * slope) * sign
            miss = splat(1.0) / (vector_math.exp(margin) + 1.0)
            total = total + miss * miss
        store(losses, row, total * (1 / n_copies))
    for row in range(n_whole, n_rows):
        base = linear[row] - slope * (fill if math.isnan(own[row]) else own[row])
        losses[row] = 0.0
        for copy in range(n_copies):
            swapped = base + slope * (fill if math.isnan(copies[copy, row]) else copies[copy, row])
            losses[row] += (1 + math.exp(swapped * (2 * truth[row] - 1))) ** -2.0 / n_copies
