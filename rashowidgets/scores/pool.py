"""Which of the sets of rules that the search fitted become the pool."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rashowidgets.runtime.arrays import inclusive
from rashowidgets.scores.beam import by_loss, varied
from rashowidgets.scores.logistic import cell_design, log_loss, log_odds
from rashowidgets.scores.points import Rounded, round_points
from rashowidgets.scores.problem import Candidate, Problem

_LEADERS, _POLISHED = 200, 20
_LEAST_GAIN = 0.0005  # of the loss without any rule
_SHARE_OF_LOSS, _SHARE_OF_GAIN = 0.05, 0.3


class Pool(NamedTuple):
    scores: list[Rounded]
    epsilon: float
    baseline: float


def choose_pool(
    problem: Problem,
    candidates: Sequence[Candidate],
    max_points: int,
    epsilon: float | None,
    max_models: int,
) -> Pool:
    """``candidates`` come best first."""
    sizes = problem.class_sizes
    baseline = float(log_loss(sizes[None, :, None], np.log(sizes[1] / sizes[None, :1]))[0])
    by_rules = {each.rules: each for each in candidates}
    found: dict[frozenset[int], Rounded] = {}

    def add(some: Sequence[Candidate], thorough: bool = False) -> list[Rounded]:
        some = [each for each in some if thorough or frozenset(each.rules) not in found]
        for score in round_points(problem, some, max_points, thorough):
            if score.loss < np.inf:
                found[frozenset(score.rules)] = score
        return by_loss(_earning(found, _LEAST_GAIN * baseline))

    best_by_size = {len(each.rules): each for each in reversed(candidates)}
    scores = add([*candidates[:_LEADERS], *best_by_size.values()]) or add(candidates)
    if not scores:
        raise ValueError(
            "No score obeys both keep and monotone: in these rows, the risk goes against the "
            "direction given for a kept variable. Drop it from one of them."
        )
    if epsilon is None:
        epsilon = _suited_epsilon(problem, scores[0], by_rules[scores[0].rules], baseline)
    close = [each for each in candidates if each.loss <= scores[0].loss + epsilon]
    scores = add(varied(close, problem, 3 * max_models // 2))
    scores = add([by_rules[score.rules] for score in scores[:_POLISHED]], thorough=True)
    good = [score for score in scores if score.loss <= inclusive(scores[0].loss + epsilon)]
    return Pool(varied(good, problem, max_models), epsilon, baseline)


def _earning(found: dict[frozenset[int], Rounded], least_gain: float) -> list[Rounded]:
    """Leave out the scores that are known to do as well without one of their rules."""
    losses = {rules: score.loss for rules, score in found.items()}
    return [
        score
        for rules, score in found.items()
        if all(losses.get(rules - {rule}, np.inf) > score.loss + least_gain for rule in rules)
    ]


def _suited_epsilon(problem: Problem, best: Rounded, its: Candidate, baseline: float) -> float:
    """A share of the best loss or, if larger, its standard error; but little of what it gains."""
    coef = np.array([[best.intercept, *np.multiply(best.slope, best.points)]])
    losses = np.logaddexp(0, log_odds(cell_design(len(best.rules)), coef) * [[1], [-1]])
    variance = np.average((losses - best.loss) ** 2, weights=its.counts)
    error = np.sqrt(variance / problem.class_sizes.sum())
    wanted = max(_SHARE_OF_LOSS * best.loss, error)
    return float(f"{max(min(wanted, _SHARE_OF_GAIN * (baseline - best.loss)), 0):.2g}")
