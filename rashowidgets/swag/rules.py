"""The rules that choose the final set among the evaluated models."""

from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from rashowidgets.runtime.arrays import inclusive
from rashowidgets.swag.search import selection
from rashowidgets.swag.search.proposals import find_leaders
from rashowidgets.swag.search.stepwise import Stepwise
from rashowidgets.table import Schema

_SHARE_OF_GAIN, _SHARE_OF_ERROR = 0.3, 0.01
_ROUNDING = 1e-12


class Choice(NamedTuple):
    """Which evaluated models form the final set, and the bound on their errors."""

    chosen: np.ndarray
    threshold: float
    delta: float | None = None
    notes: tuple[str, ...] = ()


class FinalSetRule(NamedTuple):
    delta: float | None
    theta: float | None
    reference: float | Literal["best"] | None
    baseline: float | None

    def reference_error(self, stepwise: Stepwise) -> float | None:
        return _best_error(stepwise) if self.reference == "best" else self.reference

    def choose(self, stepwise: Stepwise) -> Choice:
        reference = self.reference_error(stepwise)
        if self.theta is not None and reference is not None:
            return _by_theta(stepwise, reference, self.theta)
        if self.delta is not None:
            return _by_median_rule(stepwise, self.delta)
        if stepwise.settings.alpha == "test":
            return _by_paired_test(stepwise)
        return _close_to_the_best(stepwise, self.baseline)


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


def _best_error(stepwise: Stepwise) -> float:
    return float(min(level.error[~level.padded].min(initial=np.inf) for level in stepwise.levels))


def _by_theta(stepwise: Stepwise, reference: float, theta: float) -> Choice:
    choice = _by_bound(stepwise, reference + theta)
    if choice.chosen.any():
        return choice
    note = (
        f"No model is within theta of the reference's error, {reference:.4g}; the best has "
        f"{_best_error(stepwise):.4g}. Raise theta or max_size."
    )
    return choice._replace(notes=(note,))


def _by_bound(stepwise: Stepwise, threshold: float) -> Choice:
    chosen = [(level.error <= inclusive(threshold)) & ~level.padded for level in stepwise.levels]
    return Choice(np.concatenate(chosen), threshold)


def _by_median_rule(stepwise: Stepwise, delta: float) -> Choice:
    """Every model within the ``delta`` quantile of the size whose median error is lowest."""
    errors = selection.lowest_median([level.error for level in stepwise.levels])
    threshold = max(float(np.quantile(errors, delta)), _best_error(stepwise))
    return _by_bound(stepwise, threshold)._replace(delta=delta)


def _close_to_the_best(stepwise: Stepwise, baseline: float | None) -> Choice:
    """The best few dozen models, as far as the data cannot tell them from the very best.

    The more columns there are to a row, the more of the best model's lead is luck. A wide table
    therefore gets a wider margin and more models, as many like each of the search's leaders.
    """
    problem, best = stepwise.evaluator.problem, _best_error(stepwise)
    width = len(problem.n_terms) / problem.table.n_effective
    margin = 2.0
    if not problem.scoring.is_criterion:
        margin = np.clip(2 * width, 0.5, 3) * _standard_error_of_best(stepwise)
    if baseline is not None:
        margin = min(margin, max(_SHARE_OF_GAIN * (baseline - best), _SHARE_OF_ERROR * abs(best)))
        margin += _ROUNDING * abs(baseline)
    errors = np.concatenate([level.error for level in stepwise.levels])
    chosen, lineages = _by_bound(stepwise, best + margin).chosen, _lineages(stepwise)
    most = int(np.clip(500 * width, 30, 2_000)) // stepwise.settings.n_leaders
    for lineage in np.unique(lineages[chosen]):
        own = chosen & (lineages == lineage)
        chosen[own] = errors[own] <= np.sort(errors[own])[:most][-1]
    if stepwise.evaluator.learner.drops_variables:
        chosen[chosen] = _use_every_variable(stepwise, chosen)
    threshold = float(errors[chosen].max())
    usual = selection.lowest_median([level.error for level in stepwise.levels])
    delta = max(1, int((usual <= threshold).sum())) / len(usual)
    return Choice(chosen, threshold, float(f"{delta:.2g}"))


def _lineages(stepwise: Stepwise) -> np.ndarray:
    """For each evaluated model, the leader of the best size with which it shares the most."""
    best = stepwise.without_kept(min(stepwise.levels, key=lambda level: level.error[0]).candidates)
    leaders = best[find_leaders(best, stepwise.settings.n_leaders)]
    shared = (
        np.argmax([np.isin(level.candidates, leader).sum(axis=1) for leader in leaders], axis=0)
        for level in stepwise.levels
    )
    return np.concatenate(list(shared))


def _use_every_variable(stepwise: Stepwise, chosen: np.ndarray) -> np.ndarray:
    """A lasso that gives a variable no slope is a smaller model in disguise."""
    n_idle = []
    ends = np.cumsum([len(level.error) for level in stepwise.levels])
    for level, rows in zip(stepwise.levels, np.split(chosen, ends[:-1]), strict=True):
        if rows.any():
            fits = stepwise.evaluator.fit(
                level.candidates[rows], level.setting[rows], level.error[rows]
            )
            kept = {stepwise.evaluator.table.schema.names[c] for c in stepwise.settings.keep}
            for model in fits:
                used = {variable for variable, _, _, slope, _ in model.coefficient_rows() if slope}
                n_idle.append(len(set(model.variables) - used - kept))
    return np.array(n_idle) == min(n_idle)


def _standard_error_of_best(stepwise: Stepwise) -> float:
    best, problem = (
        min(stepwise.levels, key=lambda level: level.error[0]),
        stepwise.evaluator.problem,
    )
    if len(problem.splits) > 1:
        return float(selection.standard_error_of_mean(best.fold_errors[0], problem.overlap))
    return abs(best.error[0]) * np.sqrt(2 / problem.table.n_effective)  # as for a mean of squares


def _by_paired_test(stepwise: Stepwise) -> Choice:
    """The kept models that the test cannot tell from the best of all sizes."""
    best = min(stepwise.levels, key=lambda level: level.error[0]).fold_errors[0]
    overlap, significance = stepwise.evaluator.problem.overlap, stepwise.settings.significance
    chosen = np.concatenate([level.good for level in stepwise.levels])
    folds = np.vstack([level.fold_errors for level in stepwise.levels])
    chosen[chosen] = selection.as_good_as(folds, best, overlap, significance)
    return Choice(chosen, float(np.concatenate([v.error for v in stepwise.levels])[chosen].max()))
