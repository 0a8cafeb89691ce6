"""The losses of rows, from what a model predicts for them."""

from typing import Any

import numpy as np

from rashowidgets.solvers.metrics import squared_losses


def as_outputs(scores: np.ndarray) -> np.ndarray:
    """A model's scores as `Metric` takes them: outputs x rows."""
    if scores.ndim == 1:
        return scores[None]
    return scores.T[1:] if scores.shape[1] == 2 else scores.T


def squared_errors(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each row's loss, from `Model.scores` and the class codes or values."""
    return squared_losses(as_outputs(scores), truth)


def mean_over_copies(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each row's mean loss, from the scores of several copies of the rows, one after another."""
    n_copies = len(scores) // len(truth)
    return squared_errors(scores, np.tile(truth, n_copies)).reshape(n_copies, -1).mean(axis=0)


def total_error(decided: np.ndarray, truth: np.ndarray, axis: int | None = None) -> Any:
    """The mistakes or the squared error of `Model.decide`, as ``truth`` is of integers or not.

    With ``axis=0``, ``decided`` is copies x rows, and there is a total for each row.
    """
    if truth.dtype.kind == "i":
        is_wrong = decided != truth
        return np.count_nonzero(is_wrong) if axis is None else is_wrong.sum(axis, np.int32)
    residuals = decided - truth
    return np.einsum("i,i" if axis is None else "ij,ij->j", residuals, residuals)
