"""The rules that choose the final set among the evaluated models."""

from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from rashowidgets.runtime.arrays import inclusive
from rashowidgets.swag import selection
from rashowidgets.swag.search import Climb
from rashowidgets.table import Schema

_SHARE_OF_GAIN, _SHARE_OF_ERROR = 0.3, 0.01
_ROUNDING = 1e-12


class Choice(NamedTuple):
    """Which evaluated models form the final set, and the bound on their errors."""

    chosen: np.ndarray
    threshold: float
    delta: float | None = None
    notes: tuple[str, ...] = ()


class Rule(NamedTuple):
    delta: float | None
    theta: float | None
    reference: float | Literal["best"] | None
    baseline: float | None

    def reference_error(self, climb: Climb) -> float | None:
        return _best_error(climb) if self.reference == "best" else self.reference

    def choose(self, climb: Climb) -> Choice:
        reference = self.reference_error(climb)
        if self.theta is not None and reference is not None:
            return _by_theta(climb, reference, self.theta)
        if self.delta is not None:
            return _by_median_rule(climb, self.delta)
        if climb.settings.alpha == "test":
            return _by_paired_test(climb)
        return _close_to_the_best(climb, self.baseline)


def read_reference(
    reference: Any, theta: float | None, schema: Schema
) -> np.ndarray | float | Literal["best"] | None:
    """The reference's error, or the columns of the model that will give it."""
    if reference is None and theta is None:
        return None
    if isinstance(reference, Real) and np.isfinite(float(reference)):
        return float(reference)
    word = reference if isinstance(reference, str) else None
    if word == "best":
        return "best"
    if word == "all" or reference is None:
        return np.arange(len(schema.names))
    if word is not None or not np.iterable(reference) or not list(reference):
        raise ValueError(
            f"reference must be 'all', 'best', a list of variables or an error, not {reference!r}."
        )
    return np.unique(schema.columns(reference))


def _best_error(climb: Climb) -> float:
    return float(min(level.error[~level.padded].min(initial=np.inf) for level in climb.levels))


def _by_theta(climb: Climb, reference: float, theta: float) -> Choice:
    choice = _by_bound(climb, reference + theta)
    if choice.chosen.any():
        return choice
    note = (
        f"No model is within theta of the reference's error, {reference:.4g}; the best has "
        f"{_best_error(climb):.4g}. Raise theta or max_size."
    )
    return choice._replace(notes=(note,))


def _by_bound(climb: Climb, threshold: float) -> Choice:
    chosen = [(level.error <= inclusive(threshold)) & ~level.padded for level in climb.levels]
    return Choice(np.concatenate(chosen), threshold)


def _by_median_rule(climb: Climb, delta: float) -> Choice:
    """Every model within the ``delta`` quantile of the size whose median error is lowest."""
    errors = selection.lowest_median([level.error for level in climb.levels])
    threshold = max(float(np.quantile(errors, delta)), _best_error(climb))
    return _by_bound(climb, threshold)._replace(delta=delta)


def _close_to_the_best(climb: Climb, baseline: float | None) -> Choice:
    """The best few dozen models, as far as the data cannot tell them from the very best.

    The more columns there are to a row, the more of the best model's lead is luck. A wide table
    therefore gets a wider margin and more models, whose mean predicts better than its winner.
    """
    problem, best = climb.evaluator.problem, _best_error(climb)
    width = len(problem.n_terms) / len(problem.table)
    margin = 2.0
    if not problem.scoring.is_criterion:
        margin = np.clip(2 * width, 0.5, 2) * _standard_error_of_best(climb)
    if baseline is not None:
        margin = min(margin, max(_SHARE_OF_GAIN * (baseline - best), _SHARE_OF_ERROR * abs(best)))
        margin += _ROUNDING * abs(baseline)
    errors = np.sort(np.concatenate([level.error[~level.padded] for level in climb.levels]))
    errors = errors[: int(np.clip(500 * width, 30, 2_000))]
    threshold = float(errors[errors <= best + margin][-1])
    usual = selection.lowest_median([level.error for level in climb.levels])
    delta = max(1, int((usual <= threshold).sum())) / len(usual)
    return _by_bound(climb, threshold)._replace(delta=float(f"{delta:.2g}"))


def _standard_error_of_best(climb: Climb) -> float:
    best, problem = min(climb.levels, key=lambda level: level.error[0]), climb.evaluator.problem
    if len(problem.splits) > 1:
        return float(selection.standard_error_of_mean(best.fold_errors[0], problem.splits))
    return abs(best.error[0]) * np.sqrt(2 / len(problem.table))  # as for a mean of squares


def _by_paired_test(climb: Climb) -> Choice:
    """The kept models that the test cannot tell from the best of all sizes."""
    best = min(climb.levels, key=lambda level: level.error[0]).fold_errors[0]
    splits, significance = climb.evaluator.problem.splits, climb.settings.significance
    chosen = np.concatenate([level.good for level in climb.levels])
    folds = np.vstack([level.fold_errors for level in climb.levels])
    chosen[chosen] = selection.as_good_as(folds, best, splits, significance)
    return Choice(chosen, float(np.concatenate([v.error for v in climb.levels])[chosen].max()))
