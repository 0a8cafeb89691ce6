"""The linear and radial kernels of support vector machines, in single precision.

Points are terms x rows, padded to whole vectors. A ``gamma`` of 0 means the linear kernel.
"""

import math
from typing import Any

import numpy as np

from rashowidgets.runtime.jit import entry_kernel, inner_kernel
from rashowidgets.solvers.simd.vectors import WIDTH, load, maximum, power_of_two, splat, store

_ROUNDER = 1.5 * 2.0**23  # Adding it leaves the nearest integer in the lowest bits.
_LOG_2 = math.log(2)
_LEAST_POWER = -60.0  # Smaller values would become denormal numbers, which are slow.


@inner_kernel
def _exp(x: Any) -> Any:
    power = maximum(x * (1 / _LOG_2), _LEAST_POWER)
    shifted = power + _ROUNDER
    r = (power - (shifted - _ROUNDER)) * _LOG_2
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return series * power_of_two(shifted)


@inner_kernel
def _similarities(
    points: np.ndarray, start: int, others: np.ndarray, row: int, gamma: float
) -> Any:
    """The kernel between one row of ``others`` and a vector of points."""
    sums = splat(np.float32(0))
    if gamma == 0:
        for term in range(len(points)):
            sums += load(points, (term, start)) * others[term, row]
        return sums
    for term in range(len(points)):
        difference = load(points, (term, start)) - others[term, row]
        sums += difference * difference
    return _exp(-gamma * sums)


@inner_kernel
def fill_gram(points: np.ndarray, gamma: float, gram: np.ndarray, diagonal: np.ndarray) -> None:
    """Write the kernel between every two points."""
    for row in range(len(diagonal)):
        for start in range(0, len(diagonal), WIDTH):
            store(gram, (row, start), _similarities(points, start, points, row, gamma))
        diagonal[row] = gram[row, row]


@entry_kernel
def fill_kernel(points: np.ndarray, support: np.ndarray, gamma: float, out: np.ndarray) -> None:
    """Write the kernel, support x points."""
    for row in range(len(out)):
        for start in range(0, out.shape[1], WIDTH):
            store(out, (row, start), _similarities(points, start, support, row, gamma))


@entry_kernel
def add_decisions(
    points: np.ndarray,
    support: np.ndarray,
    weights: np.ndarray,
    gamma: float,
    factor: float,
    out: np.ndarray,
) -> None:
    """Add to each point ``factor`` times the weighted sum of its kernel with the support."""
    if gamma == 0:
        for term in range(len(points)):
            slope = 0.0
            for row in range(len(weights)):
                slope += factor * weights[row] * support[term, row]
            for start in range(0, len(out), WIDTH):
                store(out, start, load(out, start) + slope * load(points, (term, start)))
        return
    for start in range(0, len(out), WIDTH):
        sums = splat(np.float32(0))
        for row in range(len(weights)):
            if weights[row] != 0:
                sums += weights[row] * _similarities(points, start, support, row, gamma)
        store(out, start, load(out, start) + factor * sums)
