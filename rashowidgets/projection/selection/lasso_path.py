"""The order in which groups of orthonormal terms enter the path of a group lasso."""

from math import sqrt

import numpy as np

from rashowidgets.runtime.jit import kernel

_PENALTY_RATIO = 0.95
_N_PENALTIES = 200
_MOST_SWEEPS = 100
_TOLERANCE = 1e-3
_NEAR = 0.8


@kernel(fastmath=True, _nrt=False)
def _sweep(
    basis: np.ndarray,
    bounds: np.ndarray,
    pulls: np.ndarray,
    penalty: float,
    coefficients: np.ndarray,
    fitted: np.ndarray,
    strengths: np.ndarray,
    targets: np.ndarray,
    groups: np.ndarray,
) -> float:
    """Update these groups in turn, and return the largest change."""
    largest = 0.0
    for group in groups:
        first, last, squares = bounds[group], bounds[group + 1], 0.0
        for term in range(first, last):
            target = pulls[term] + coefficients[term]
            for row in range(len(fitted)):
                target -= basis[term, row] * fitted[row]
            targets[term] = target
            squares += target * target
        strengths[group] = sqrt(squares / max(1, last - first))
        share = 1 - penalty / strengths[group] if strengths[group] > penalty else 0.0
        for term in range(first, last):
            change = share * targets[term] - coefficients[term]
            if change != 0:
                coefficients[term] += change
                largest = max(largest, abs(change))
                for row in range(len(fitted)):
                    fitted[row] += change * basis[term, row]
    return largest


@kernel
def entry_penalties(
    basis: np.ndarray, bounds: np.ndarray, pulls: np.ndarray, most: int
) -> np.ndarray:
    """For each group, about the penalty at which it enters; 0 after the first ``most``.

    The loss is ``|basis.T @ b|^2 / 2 - pulls @ b``, and a group's penalty is its norm times the
    root of its number of terms (Yuan and Lin 2006).
    """
    n_groups = len(bounds) - 1
    coefficients, targets = np.zeros(len(basis)), np.zeros(len(basis))
    fitted, entries = np.zeros(basis.shape[1]), np.zeros(n_groups)
    strengths, every = np.zeros(n_groups), np.arange(n_groups)
    _sweep(basis, bounds, pulls, 1e300, coefficients, fitted, strengths, targets, every)
    penalty, n_entered = 0.0, 0
    for strength in strengths:
        penalty = max(penalty, strength)
    near = np.flatnonzero(strengths > _NEAR * penalty)
    for _ in range(_N_PENALTIES):
        previous, penalty = penalty, penalty * _PENALTY_RATIO
        # The groups near the penalty settle first. A sweep of all then confirms that, or adds some.
        is_settled = False
        for _ in range(_MOST_SWEEPS):
            groups = every if is_settled else near
            change = _sweep(
                basis, bounds, pulls, penalty, coefficients, fitted, strengths, targets, groups
            )
            if is_settled:
                near = np.flatnonzero(strengths > _NEAR * penalty)
                if change <= _TOLERANCE * penalty:
                    break
            is_settled = change <= _TOLERANCE * penalty
        for group in range(n_groups):
            if entries[group] == 0 and strengths[group] > penalty:
                # Within one step of the grid, the group that has grown most came first.
                entries[group] = previous - (previous - penalty) * penalty / strengths[group]
                n_entered += 1
        if n_entered >= most:
            break
    return entries
