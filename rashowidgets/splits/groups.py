"""Putting the levels of a category in order, so that a threshold splits them into two groups."""

import numpy as np

_FEWEST_LEVELS = 4  # of three, each group would be one level or all but one


def rank_levels(cells: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray | None:
    """Each level's place by its mean outcome, or NaN if it has no rows. None if chance set it.

    A rare level's mean is drawn toward that of all. For several classes the order follows the
    direction in which the levels differ most.
    """
    known = cells >= 0
    codes, outputs, weights = cells[known].astype(np.int64), outputs[known], weights[known]
    sizes = np.bincount(codes, weights)
    present, total = np.flatnonzero(sizes), weights.sum()
    if len(present) < _FEWEST_LEVELS or total <= len(present):
        return None
    sums = np.column_stack([np.bincount(codes, weights * column) for column in outputs.T])[present]
    ranks, sizes = np.full(len(sizes), np.nan), sizes[present]
    whole = sums.sum(axis=0) / total
    sums -= sizes[:, None] * whole
    between = (sums**2 / sizes[:, None]).sum()
    within = weights @ np.square(outputs - whole).sum(axis=1) - between
    noise, freedom = max(within, 0) / (total - len(present)), len(present) - 1
    # The best of all groupings of a useless category would gain more than any threshold.
    excess = between - noise * freedom
    if excess <= 3 * noise * np.sqrt(2 * freedom / max(outputs.shape[1] - 1, 1)) + 1e-9:
        return None
    means = sums / (sizes + noise * total / excess)[:, None]
    direction = np.linalg.svd(means * np.sqrt(sizes)[:, None], full_matrices=False).Vh[0]
    direction *= np.sign(direction[np.abs(direction).round(9).argmax()])
    scores = (means @ direction).round(9)
    ranks[present] = np.unique(scores, return_inverse=True)[1]
    return ranks
