"""Rules that say which models are good."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from rashowidgets.runtime.arrays import inclusive


def join_ties(errors: np.ndarray) -> np.ndarray:
    """Make equal those ascending errors that rounding happened to part in their last digit."""
    is_new = np.diff(errors, prepend=-np.inf) > 1.1e-12 * np.abs(errors)
    return errors[is_new][np.cumsum(is_new) - 1]


def within_quantile(errors: np.ndarray, share: float) -> np.ndarray:
    """At or below the type-7 quantile, so ties are kept."""
    return errors <= np.quantile(errors, share)


def lowest_median(errors_by_size: Sequence[np.ndarray]) -> np.ndarray:
    """The errors of the size whose median is lowest; the smallest size wins a tie."""
    return min(errors_by_size, key=np.median)


def standard_error_of_mean(differences: np.ndarray, overlap: float) -> np.ndarray:
    """Over folds (the last axis), corrected for their overlap as by Nadeau and Bengio (2003)."""
    return np.sqrt((1 / differences.shape[-1] + overlap) * differences.var(axis=-1, ddof=1))


def as_good_as(
    fold_errors: np.ndarray, best: np.ndarray, overlap: float, significance: float
) -> np.ndarray:
    """Whether a one-sided paired t-test fails to find each model worse than ``best``."""
    differences = fold_errors - best
    margin = stdtrit(len(best) - 1, 1 - significance) * standard_error_of_mean(differences, overlap)
    return differences.mean(axis=1) <= inclusive(margin, best.mean())


def on_front(costs: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Whether no other model is as cheap and as good. Of equal models the first counts."""
    order = np.lexsort([errors, costs])
    best_so_far = np.minimum.accumulate(np.append(np.inf, errors[order]))[:-1]
    chosen = np.zeros(len(errors), dtype=bool)
    chosen[order] = errors[order] < best_so_far
    return chosen
