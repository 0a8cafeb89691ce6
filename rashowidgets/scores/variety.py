"""Choosing good sets of rules that differ from each other."""

import numpy as np

from rashowidgets.scores.problem import NO_RULE, ScoreProblem

_ALIKE = 2  # of the sets on the same variables, how many pass before any other's turn


def earlier_equals(keys: np.ndarray) -> np.ndarray:
    """For each key, how many before it are the same."""
    order = np.argsort(keys, kind="stable")
    ordered, counts = keys[order], np.empty(len(keys), np.int64)
    counts[order] = np.arange(len(keys)) - ordered.searchsorted(ordered)
    return counts


def by_loss(losses: np.ndarray) -> np.ndarray:
    """The positions of the finite losses, best first. Ties keep their order, despite rounding."""
    return np.argsort(losses.round(10), kind="stable")[: np.isfinite(losses).sum()]


def varied(
    problem: ScoreProblem, rule_sets: np.ndarray, losses: np.ndarray, most: int
) -> np.ndarray:
    """Positions, best first: of the best set, the best without each of its variables, and others.

    The best alone would mostly be one set of variables, at slightly different thresholds.
    """
    order = by_loss(losses)
    if len(order) <= most:
        return order
    ranked = rule_sets[order]
    turns = earlier_equals(problem.column_keys[ranked].sum(axis=1)) // _ALIKE
    columns = problem.columns[ranked]
    leading = set(columns[0, ranked[0] != NO_RULE].tolist())
    for column in leading:
        without = np.flatnonzero((columns != column).all(axis=1))
        turns[without[: most // (2 * len(leading)) or 1]] = -1
    turns[0] = -2
    return order[np.sort(np.argsort(turns, kind="stable")[:most])]
