"""A start from which Newton's method has little left to do, found for many draws at once."""

import numpy as np

from rashowidgets.projection.linalg import row_blocks, weighed
from rashowidgets.runtime.job import current_job
from rashowidgets.solvers.glm.families import Univariate

_MOST_STEPS = 40
_LONGEST_STEP = 3.0  # of any row's predictor
_ENOUGH = 1e-3  # of twice the fall in a draw's loss, in one step


def descend(
    family: Univariate,
    basis: np.ndarray,
    predictors: np.ndarray,
    means: np.ndarray,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Steps along ``basis`` (its columns x draws) that bring GLMs close to fitting ``means``.

    ``predictors`` too is draws x rows. This is conjugate gradients in single precision, which
    needs no Hessian but a basis in which the usual one is the identity.
    """
    basis, found = basis.astype(np.float32), np.zeros((len(means), basis.shape[1]))
    weights = None if weights is None else weights.astype(np.float32)
    for draws in row_blocks(len(means), len(basis), max(2**16, 32 * len(basis))):
        current_job().check()
        with np.errstate(all="ignore"):  # a draw that overflows keeps the start that it had
            start, target = predictors[draws].astype(np.float32), means[draws].astype(np.float32)
            _descend(family, basis, start, target, weights, found[draws])
    return np.nan_to_num(found.T, posinf=0, neginf=0)


def _descend(
    family: Univariate,
    basis: np.ndarray,
    predictors: np.ndarray,
    means: np.ndarray,
    weights: np.ndarray | None,
    out: np.ndarray,
) -> None:
    active, weighed_basis = np.arange(len(means)), weighed(basis, weights)
    direction = last = np.zeros(out.shape, dtype=np.float32)
    for _ in range(_MOST_STEPS):
        fitted = family.mean(predictors)
        pull = (means - fitted) @ weighed_basis
        turn = np.vecdot(pull, pull - last) / (np.vecdot(last, last) + 1e-20)
        direction, last = pull + turn.clip(0, 10)[:, None] * direction, pull
        change, slope = direction @ basis.T, np.vecdot(pull, direction)
        longest = _LONGEST_STEP / np.abs(change).max(axis=1)
        bends = family.variance(fitted) * change
        if weights is not None:
            bends *= weights
        length = (slope / np.vecdot(bends, change)).clip(-longest, longest)
        out[active] += length[:, None] * direction
        predictors += length[:, None] * change
        goes_on = length * slope > _ENOUGH
        if 2 * goes_on.sum() <= len(active):
            active, predictors, means, direction, last = (
                each[goes_on] for each in (active, predictors, means, direction, last)
            )
            if not len(active):
                return
