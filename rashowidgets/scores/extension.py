"""The step of the search: from sets of rules to promising sets with one rule more."""

import numpy as np
from scipy.special import expit

from rashowidgets.scores.logistic import cell_design, hessians
from rashowidgets.scores.problem import FittedRules, ScoreProblem
from rashowidgets.scores.variety import earlier_equals

N_CHILDREN, _PER_VARIABLE = 10, 2
_COLLINEAR = 1e-5
_TINY = 1e-12


def extend(
    problem: ScoreProblem, known: np.ndarray, task: tuple[np.ndarray, np.ndarray]
) -> tuple[FittedRules, FittedRules]:
    """Fit some parents, from their rules and coefficients to start from, and their best children.

    Children whose keys are ``known`` are left out.
    """
    rule_sets, start = task
    counted = problem.count(rule_sets)
    whole, yes = counted[..., -1].copy(), counted[..., :-1]
    parents = problem.fit(rule_sets, whole, start)
    own, added = _pick(problem, rule_sets, _gains(problem, whole, yes, parents.coef))
    keys = np.concatenate([known, problem.keys(rule_sets)[own] + problem.rule_keys[added]])
    is_new = earlier_equals(keys)[len(known) :] == 0
    own, added = own[is_new], added[is_new]
    said_yes = yes[own, :, :, added]
    counts = np.concatenate([np.maximum(whole[own] - said_yes, 0), said_yes], axis=2)
    start = np.column_stack([parents.coef[own], np.zeros(len(own))])
    return parents, problem.fit(np.column_stack([rule_sets[own], added]), counts, start)


def _gains(
    problem: ScoreProblem, whole: np.ndarray, yes: np.ndarray, coef: np.ndarray
) -> np.ndarray:
    """Parents x rules: about how much loss each rule would remove, by Rao's score test.

    It is 0 against a rule's sign, and -1 for a rule that says nothing new.
    """
    design = cell_design(coef.shape[1] - 1)
    risks, n_yes = expit(coef @ design.T), yes.sum(axis=1)
    variances = risks * (1 - risks)
    sums = np.concatenate([risks[:, None], design.T * variances[:, None]], axis=1) @ n_yes
    expected, shared = sums[:, 0], sums[:, 1:]
    explained = (shared * (np.linalg.inv(hessians(whole, coef)) @ shared)).sum(axis=1)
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


def _pick(
    problem: ScoreProblem, rule_sets: np.ndarray, gains: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Parents, and a rule to add to each: on a kept variable that is absent, or else on many."""
    columns, lines = problem.columns[:-1], np.arange(len(gains))[:, None]
    gains[lines, rule_sets] = -1
    is_free = np.ones(len(gains), bool)
    for column in problem.kept:
        lacks = is_free & (columns[rule_sets] != column).all(axis=1)
        gains[lacks] = np.where(columns == column, np.maximum(gains[lacks], _TINY), -1)
        is_free &= ~lacks
    order = np.argsort(-gains.astype(np.float32), axis=1, kind="stable")
    turns = earlier_equals((columns[order] * len(gains) + lines).ravel()).reshape(order.shape)
    is_varied = (turns < _PER_VARIABLE) | ~is_free[:, None]
    is_open = is_varied & (gains[lines, order] > 0)
    own, places = np.nonzero(is_open & (is_open.cumsum(axis=1) <= N_CHILDREN))
    return own, order[own, places]
