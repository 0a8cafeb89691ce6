"""Adding, dropping and smoothing terms, on the quadratic approximation of a pool.

Sweeping a term into the normal equations leaves, in the place of each other term, its information
and score given the model. A term is then judged without a pass over the rows.
"""

import heapq
from copy import copy
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas

from rashowidgets.additive.solver.fitting import TermPool
from rashowidgets.additive.solver.kernels import judge_term
from rashowidgets.additive.solver.terms import BasisTerm, Priors
from rashowidgets.runtime.job import current_job

_MOST_PASSES = 8
_WORTH_RETUNING = 0.3
_BEND_COST = 2.0


@dataclass(frozen=True)
class Rules:
    """What a model may hold, and what each part must gain, in twice the log evidence."""

    max_size: int
    max_pairs: int
    keep: frozenset[int]
    variable_cost: float
    pair_cost: float


class Sweep:
    """The normal equations of a pool, with the terms of ``priors`` swept in."""

    def __init__(self, pool: TermPool, priors: Priors, largest_variance: float) -> None:
        self.pool, self.priors, self.spans = pool, dict(priors), pool.design.spans
        unit, size = 1 / pool.information, pool.design.size
        most = max(min(largest_variance, 1e8 * unit), 2 * unit)
        self.largest_variance = most
        self._limits = (unit, most, pool.sample.free_share, _BEND_COST)
        largest = max(term.size for term in self.spans) + 1
        self._scratch = np.empty((2, len(pool.gram), largest, largest))
        self.matrix = np.zeros((len(pool.gram), size + 1, size + 1))
        self.matrix[:, :-1, :-1] = pool.gram
        response = (pool.gram[:, :, 1:] @ pool.start[:, 1:, None])[..., 0] + pool.score
        self.matrix[:, -1, :-1] = self.matrix[:, :-1, -1] = response
        self._sweep(0, pool.design.variances(priors), 1)

    def copy(self) -> "Sweep":
        other = copy(self)
        other.matrix, other.priors = self.matrix.copy(), dict(self.priors)
        return other

    def judge(self, term: BasisTerm) -> tuple[float, float, np.ndarray]:
        """Given the other terms: its gain as it is, its best gain, and the variances for that."""
        best = np.empty(term.size)
        current = self.priors[term] if term in self.priors else np.zeros(term.size)
        now, highest = judge_term(
            self.matrix,
            self.spans[term].start,
            current,
            term.n_own,
            term.profiles,
            self._limits,
            self._scratch,
            best,
        )
        return now, highest, best

    def misfit_without(self, term: BasisTerm) -> float:
        """How much the deviance and the penalty would rise if a term were dropped."""
        span = self.spans[term]
        coefficients = self.matrix[:, span, -1:]
        return float(
            np.vdot(coefficients, np.linalg.solve(-self.matrix[:, span, span], coefficients))
        )

    def degrees(self) -> float:
        """The effective degrees of freedom of the swept terms and the intercept."""
        posterior = -self.matrix.diagonal(axis1=1, axis2=2).mean(axis=0)
        return 1 + sum(
            (1 - posterior[self.spans[term]][own > 0] / own[own > 0]).sum()
            for term, own in self.priors.items()
        )

    def put(self, term: BasisTerm, variances: np.ndarray | None) -> None:
        """Give a term other variances, or drop it."""
        if term in self.priors:
            self._sweep(self.spans[term].start, self.priors[term], -1)
        if variances is None:
            self.priors.pop(term, None)
        else:
            self._sweep(self.spans[term].start, variances, 1)
            self.priors[term] = variances

    def _sweep(self, start: int, variances: np.ndarray, sign: int) -> None:
        at, precision = start + np.flatnonzero(variances), 1 / variances[variances > 0]
        for matrix in self.matrix:
            if sign > 0:
                matrix[at, at] += precision
            rows = matrix[at]
            inverse = np.linalg.inv(rows[:, at])
            inverse = (inverse + inverse.T) / 2
            solved = inverse @ rows
            blas.dgemm(-1.0, rows.T, solved.T, 1.0, matrix.T, trans_b=True, overwrite_c=True)
            solved *= sign
            solved[:, at] = -inverse
            matrix[at], matrix[:, at] = solved, solved.T
            if sign < 0:
                matrix[at, at] -= precision


class TermSelection:
    """Makes the best single change to a sweep, until none helps."""

    def __init__(self, sweep: Sweep, rules: Rules, candidates: list[BasisTerm]) -> None:
        self.sweep, self.rules, self.candidates = sweep, rules, candidates
        self._mains = {term.columns[0]: term for term in candidates if not term.is_pair}
        self._count()

    def run(self) -> Priors:
        self._add_mains(sorted(self.rules.keep))
        for _ in range(_MOST_PASSES):
            # A term's last benefit stands in for its present one, until it comes to the front.
            queue = [(-self._propose(term)[0], i) for i, term in enumerate(self.candidates)]
            queue = sorted(item for item in queue if item[0] < 0)
            if not queue:
                break
            while queue:
                current_job().check()
                position = heapq.heappop(queue)[1]
                term = self.candidates[position]
                benefit, variances = self._propose(term)
                if benefit > 0 and queue and benefit < -0.8 * queue[0][0]:
                    heapq.heappush(queue, (-benefit, position))
                elif benefit > 0:
                    self.sweep.put(term, variances)
                    self._add_mains(term.columns if term.is_pair and variances is not None else ())
        return self.sweep.priors

    def _propose(self, term: BasisTerm) -> tuple[float, np.ndarray | None]:
        """The benefit of the best change to a term, and its variances after that."""
        rules, is_in = self.rules, term in self.sweep.priors
        n_new = sum(column not in self._used for column in term.columns)
        is_full = len(self._used) + n_new > rules.max_size
        if not is_in and (is_full or (term.is_pair and self._n_pairs >= rules.max_pairs)):
            return 0.0, None
        now, best, variances = self.sweep.judge(term)
        cost = (
            rules.pair_cost + n_new * rules.variable_cost if term.is_pair else rules.variable_cost
        )
        if not is_in:
            return _rounded(best - cost), variances
        is_needed = not term.is_pair and (term.columns[0] in rules.keep | self._paired)
        if best < cost and not is_needed:
            return _rounded(cost - now), None
        return _rounded(best - now - _WORTH_RETUNING), variances

    def _add_mains(self, columns: tuple[int, ...] | list[int]) -> None:
        for column in columns:
            if (term := self._mains[column]) not in self.sweep.priors:
                self.sweep.put(term, self.sweep.judge(term)[2])
        self._count()

    def _count(self) -> None:
        pairs = [term for term in self.sweep.priors if term.is_pair]
        self._used = {column for term in self.sweep.priors for column in term.columns}
        self._paired = {column for term in pairs for column in term.columns}
        self._n_pairs = len(pairs)


def _rounded(benefit: float) -> float:
    """Equal terms tie, and the first of them wins, whatever the rounding errors."""
    return float(f"{benefit:.7g}") if benefit == benefit else 0.0
