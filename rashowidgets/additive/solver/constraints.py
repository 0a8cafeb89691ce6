"""Linear bounds on a shape, and the shortest step that meets them."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from rashowidgets.additive.solver.terms import BasisTerm


class Bound(NamedTuple):
    """``rows @ effects >= least``, for the effects at the slots of one variable's shape."""

    column: int
    rows: np.ndarray
    least: np.ndarray
    output: int = 0


class Infeasible(ValueError):
    """The bounds contradict each other."""


def rises(n_slots: int, positions: Iterable[int]) -> np.ndarray:
    """The rows that give the rise from each of some slots to the next of them."""
    return np.diff(np.eye(n_slots)[list(positions)], axis=0)


def monotone_bounds(terms: Iterable[BasisTerm], monotone: Mapping[int, int]) -> list[Bound]:
    """``monotone`` has 1 or -1 by column."""
    shapes = {term.columns[0]: term.knots[0] for term in terms if len(term.knots) == 1}
    return [
        Bound(c, monotone[c] * rises(k.n_slots, range(k.missing)), np.zeros(k.missing - 1))
        for c, k in shapes.items()
        if c in monotone and k.missing > 1
    ]


def force_order(effects: np.ndarray, sign: int) -> None:
    """Undo, in place, the rounding errors by which effects go against a direction."""
    effects[:] = sign * np.maximum.accumulate(sign * effects)


def least_distance(rows: np.ndarray, least: np.ndarray) -> np.ndarray:
    """The shortest ``x`` with ``rows @ x >= least``, by Lawson and Hanson's reduction to NNLS."""
    norms = np.linalg.norm(rows, axis=1)
    norms = np.maximum(norms, 1e-12 * norms.max(initial=0) + 1e-300)
    rows, least = rows / norms[:, None], least / norms
    if (scale := least.max(initial=0)) <= 1e-12:
        return np.zeros(rows.shape[1])
    # An equality is two opposite bounds, which rounding must not leave without a solution.
    system = np.vstack([rows.T, least / scale - 1e-11])
    target = np.append(np.zeros(rows.shape[1]), 1.0)
    residual = system @ nnls(system, target, maxiter=50 * len(least))[0] - target
    if residual[-1] > -1e-12:
        raise Infeasible
    return scale * residual[:-1] / -residual[-1]
