"""Cholesky solves of ``WIDTH`` small symmetric systems at once, one in each lane, or of one
large system that every lane holds."""

import numpy as np

from rashowidgets.runtime.jit import inner_kernel, step_kernel
from rashowidgets.solvers.simd.vectors import WIDTH, load, splat, store, total, where

_DEPENDENT = 1e-12


@step_kernel
def factor(matrix: np.ndarray, n: int) -> None:
    """Overwrite the lower triangle of ``matrix[:n, :n, lane]`` with L and 1 / D of L D L'.

    A column that depends on earlier ones gets 0 for 1 / D, and so 0 in every solution.
    """
    for i in range(n):
        # Four rows at a time meet the rows above them: their sums need not wait for each other.
        top = i - i % 4 if i - i % 4 + 4 <= n else 0
        for j in range(i if i == top else 0):
            a, b = load(matrix, (i, j, 0)), load(matrix, (i + 1, j, 0))
            c, d = load(matrix, (i + 2, j, 0)), load(matrix, (i + 3, j, 0))
            for k in range(j):
                above = load(matrix, (j, k, 0))
                a -= load(matrix, (i, k, 0)) * above
                b -= load(matrix, (i + 1, k, 0)) * above
                c -= load(matrix, (i + 2, k, 0)) * above
                d -= load(matrix, (i + 3, k, 0)) * above
            store(matrix, (i, j, 0), a)
            store(matrix, (i + 1, j, 0), b)
            store(matrix, (i + 2, j, 0), c)
            store(matrix, (i + 3, j, 0), d)
        diagonal = load(matrix, (i, i, 0))
        pivot = diagonal
        for j in range(top, i):
            entry = load(matrix, (i, j, 0))
            for k in range(j):
                entry -= load(matrix, (i, k, 0)) * load(matrix, (j, k, 0))
            store(matrix, (i, j, 0), entry)
        for j in range(i):
            entry = load(matrix, (i, j, 0))
            multiplier = entry * load(matrix, (j, j, 0))
            pivot -= entry * multiplier
            store(matrix, (i, j, 0), multiplier)
        independent = pivot > _DEPENDENT * diagonal + 1e-300
        store(matrix, (i, i, 0), where(independent, 1.0 / pivot, splat(0.0)))


@step_kernel
def solve(factored: np.ndarray, n: int, right: np.ndarray, out: np.ndarray) -> None:
    """Solve for ``right[:n, lane]``. ``out`` may be ``right``."""
    for i in range(n):
        value = load(right, (i, 0))
        for k in range(i):
            value -= load(factored, (i, k, 0)) * load(out, (k, 0))
        store(out, (i, 0), value)
    for i in range(n):
        store(out, (i, 0), load(out, (i, 0)) * load(factored, (i, i, 0)))
    for i in range(n - 1, 0, -1):
        value = load(out, (i, 0))
        for k in range(i):
            store(out, (k, 0), load(out, (k, 0)) - load(factored, (i, k, 0)) * value)


@inner_kernel
def _dot(rows: np.ndarray, i: int, j: int, count: int) -> float:
    """Reads whole vectors, so one of the two rows must be zero from ``count`` on."""
    sums = splat(0.0)
    for at in range(0, count, WIDTH):
        sums += load(rows, (i, at)) * load(rows, (j, at))
    return total(sums)


@step_kernel
def factor_one(matrix: np.ndarray, n: int, out: np.ndarray) -> None:
    """As `factor` for the first lane alone, with vectors along the rows.

    ``out`` gets L without its diagonal, then a row with 1 / D, then a spare row.
    """
    inverse, spare = n, n + 1
    for i in range(n):
        for at in range(0, n, WIDTH):
            store(out, (spare, at), 0.0)
        for j in range(i):
            out[spare, j] = matrix[i, j, 0] - _dot(out, spare, j, j)
        for at in range(0, n, WIDTH):
            store(out, (i, at), load(out, (spare, at)) * load(out, (inverse, at)))
        pivot = matrix[i, i, 0] - _dot(out, spare, i, i)
        out[inverse, i] = 1.0 / pivot if pivot > _DEPENDENT * matrix[i, i, 0] + 1e-300 else 0.0


@step_kernel
def solve_one(factored: np.ndarray, n: int, right: np.ndarray, out: np.ndarray) -> None:
    """As `solve`, after `factor_one`."""
    inverse, spare = n, n + 1
    for i in range(n):
        factored[spare, i] = right[i, 0] - _dot(factored, spare, i, i)
    for i in range(n):
        factored[spare, i] *= factored[inverse, i]
    for i in range(n - 1, -1, -1):
        value = factored[spare, i]
        store(out, (i, 0), value)
        for at in range(0, i, WIDTH):
            store(
                factored, (spare, at), load(factored, (spare, at)) - value * load(factored, (i, at))
            )
