"""The step of the search: from sets of rules to the best sets with one rule more."""

from collections.abc import Sequence

import numpy as np

from rashowidgets.runtime.blas import one_blas_thread
from rashowidgets.scores.logistic import (
    cell_design,
    fit_logistic,
    hessian,
    log_loss,
    log_odds,
    risk,
)
from rashowidgets.scores.problem import Candidate, Problem

N_CHILDREN, _PER_VARIABLE = 12, 2
_COLLINEAR = 1e-5
_TINY = 1e-12

Parent = tuple[tuple[int, ...], np.ndarray]  # rules, and coefficients to start from


def extend(problem: Problem, parents: Sequence[Parent]) -> list[Candidate]:
    """Fit the parents, which are of one size, and the most promising children of each."""
    rule_sets = np.array([rules for rules, _ in parents], np.int64)
    counted = problem.count(rule_sets)
    whole, yes = counted[..., -1], counted[..., :-1]
    with one_blas_thread():
        fitted = _fit(problem, rule_sets, whole, np.array([start for _, start in parents]))
        coef = np.array([parent.coef for parent in fitted])
        gains = _gains(problem, whole, yes, coef)
        picks = [_pick(problem, *each) for each in zip(rule_sets, gains, strict=True)]
        own, added = np.repeat(np.arange(len(picks)), list(map(len, picks))), np.concatenate(picks)
        said_yes = yes[own, :, :, added]
        counts = np.concatenate([np.maximum(whole[own] - said_yes, 0), said_yes], axis=2)
        start = np.column_stack([coef[own], np.zeros(len(own))])
        return fitted + _fit(problem, np.column_stack([rule_sets[own], added]), counts, start)


def _fit(
    problem: Problem, rule_sets: np.ndarray, counts: np.ndarray, start: np.ndarray
) -> list[Candidate]:
    if not len(rule_sets):
        return []
    design = cell_design(rule_sets.shape[1])
    coef = fit_logistic(design, problem.soften(counts), start)
    odds = log_odds(design, coef)
    losses = log_loss(counts, odds)
    if (is_wrong := coef[:, 1:] * problem.signs[rule_sets] < 0).any():
        # Points must have the right sign, which costs at least as much as an effect of zero.
        inverse = np.linalg.inv(hessian(design, counts.sum(axis=1), risk(odds)))
        costs = (coef**2 / inverse.diagonal(axis1=1, axis2=2))[:, 1:] * is_wrong
        losses += costs.max(axis=1) / (2 * problem.class_sizes.sum())
    rules = map(tuple, rule_sets.tolist())
    return list(map(Candidate, losses.tolist(), rules, counts.copy(), coef))


def _gains(problem: Problem, whole: np.ndarray, yes: np.ndarray, coef: np.ndarray) -> np.ndarray:
    """Parents x rules: about how much loss each rule would remove, by Rao's score test.

    It is 0 against a rule's sign, and -1 for a rule that says nothing new.
    """
    design = cell_design(coef.shape[1] - 1)
    risks, sizes, n_yes = risk(log_odds(design, coef)), whole.sum(axis=1), yes.sum(axis=1)
    variances = risks * (1 - risks)
    sums = np.concatenate([risks[:, None], design.T * variances[:, None]], axis=1) @ n_yes
    expected, shared = sums[:, 0], sums[:, 1:]
    explained = (shared * (np.linalg.inv(hessian(design, sizes, risks)) @ shared)).sum(axis=1)
    variance = shared[:, 0] - explained
    n, observed = n_yes.sum(axis=1), yes[:, 1].sum(axis=1)
    excess = observed - expected
    gains = excess**2 / np.maximum(2 * variance, _TINY)
    n_all, n_second = problem.class_sizes.sum(), problem.class_sizes[1]
    rarer = (
        np.where(2 * n <= n_all, part, total - part)
        for part, total in ((n, n_all), (observed, n_second), (expected, n_second))
    )
    gains *= _skew_correction(*rarer) * (excess * problem.signs >= 0)
    return np.where(variance > _COLLINEAR * shared[:, 0], gains, -1)


def _skew_correction(n: np.ndarray, observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """A binomial's deviance over its chi-square, which overrates a few surprising rows."""
    deviance = chi_square = _TINY
    for seen, due in ((observed, expected), (n - observed, n - expected)):
        seen, due = np.maximum(seen, _TINY), np.maximum(due, _TINY)
        deviance = deviance + 2 * np.maximum(seen * np.log(seen / due) - seen + due, 0)
        chi_square = chi_square + (seen - due) ** 2 / due
    return np.minimum(deviance / chi_square, 2)


def _pick(problem: Problem, rules: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """The rules to try: on a kept variable that is still absent, or else on many variables."""
    columns = problem.columns
    used = columns[rules].tolist()
    if absent := [column for column in problem.kept if column not in used]:
        own = np.flatnonzero(columns == absent[0])
        return own[np.argsort(-gains[own], kind="stable")[:N_CHILDREN]]
    gains[rules] = -1
    order = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)]
    picked: list[int] = []
    taken: list[int] = []
    for rule, column in zip(order.tolist(), columns[order].tolist(), strict=True):
        if taken.count(column) < _PER_VARIABLE:
            picked.append(rule)
            taken.append(column)
            if len(picked) == N_CHILDREN:
                break
    return np.array(picked, np.int64)
