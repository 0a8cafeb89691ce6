"""From real coefficients to whole points."""

from typing import NamedTuple

import numpy as np

from rashowidgets.scores.logistic import cell_design, fit_logistic, hessians
from rashowidgets.scores.problem import FittedRules, ScoreProblem

_MULTIPLIERS, _STARTS = 16, 2
_GAIN = 1e-9


class Rounded(NamedTuple):
    points: np.ndarray  # sets x rules
    lines: np.ndarray  # sets x the intercept and the slope, from total to log odds
    losses: np.ndarray


def round_points(
    problem: ScoreProblem, candidates: FittedRules, max_points: int, thorough: bool = False
) -> Rounded:
    """Whole points for each candidate, none of them zero.

    Several multipliers are tried, and the best few are improved a point at a time on a quadratic
    model of the loss. If ``thorough``, the best is then improved on the loss itself.
    """
    if not candidates.rules.size:
        return Rounded(
            candidates.rules, np.pad(candidates.coef, [(0, 0), (0, 1)]), candidates.losses
        )
    return _Rounding(problem, candidates, max_points).round(thorough)


class _Rounding:
    """Points are handled without their signs, which never change."""

    def __init__(self, problem: ScoreProblem, candidates: FittedRules, most: int) -> None:
        self.most, self.doubts = most, problem.doubts
        self.counts, self.coef = counts, coef = candidates.counts, candidates.coef
        self.size = size = coef.shape[1] - 1
        required = problem.signs[candidates.rules]
        self.signs = np.where(required, required, np.where(coef[:, 1:] < 0, -1, 1))
        self.effects = coef[:, 1:] * self.signs
        full = hessians(counts, coef)
        self.shares = full[:, 0, 1:] / full[:, :1, 0] * self.signs
        centered = full[:, 1:, 1:] - full[:, 1:, :1] * full[:, :1, 1:] / full[:, :1, :1]
        self.curvature = centered * self.signs[:, :, None] * self.signs[:, None]
        self.moves = np.vstack([np.zeros(size), np.eye(size), -np.eye(size)])

    def round(self, thorough: bool) -> Rounded:
        every = np.arange(len(self.coef))
        points, lines, losses = self._best_of(every, self._descend(self._starts()))
        active = every[: len(every) * thorough]
        while len(active):
            near = self._best_of(active, self._around(points[active]))
            is_better = near[2] < losses[active] - _GAIN
            active = active[is_better]
            points[active], lines[active], losses[active] = (part[is_better] for part in near)
        whole = points.astype(np.int64)
        common = np.gcd.reduce(whole, axis=1)
        lines[:, 1] *= common
        return Rounded(whole * self.signs // common[:, None], lines, losses)

    def _starts(self) -> np.ndarray:
        """Candidates x starts x rules. The largest effect gets from 1 point to past the most."""
        effects = np.maximum(self.effects, 1e-9)
        largest = effects.max(axis=1, keepdims=True)
        ratios = largest / np.sort(effects, axis=1)[:, [(self.size - 1) // 2]]
        worths = (self.most * np.minimum(ratios, 8)) ** np.linspace(0, 1, _MULTIPLIERS)
        tried = np.clip(np.rint(worths[..., None] * (effects / largest)[:, None]), 1, self.most)
        merits = self._merits(tried)
        merits[:, 1:][(tried[:, 1:] == tried[:, :-1]).all(axis=2)] = -np.inf
        best = np.argsort(-merits, axis=1, kind="stable")[:, :_STARTS]
        return np.take_along_axis(tried, best[..., None], axis=1)

    def _descend(self, starts: np.ndarray) -> np.ndarray:
        own = np.arange(len(starts)).repeat(_STARTS)
        points = starts.reshape(len(own), self.size)
        active = np.arange(len(own))
        while len(active):
            near = self._around(points[active])
            merits = self._merits(near, own[active])
            best = merits.argmax(axis=1)
            moved = np.flatnonzero(
                merits.max(axis=1) > merits[:, 0] + _GAIN * (1 + abs(merits[:, 0]))
            )
            active = active[moved]
            points[active] = near[moved, best[moved]]
        return points.reshape(starts.shape)

    def _around(self, points: np.ndarray) -> np.ndarray:
        """Each set of points itself, and then with one point more or fewer for each rule."""
        return np.clip(points[:, None] + self.moves, 1, self.most)

    def _projections(self, points: np.ndarray, own: np.ndarray | slice) -> list[np.ndarray]:
        bent = points @ self.curvature[own]
        along = (bent @ self.effects[own, :, None])[..., 0]
        return [along, np.maximum(np.einsum("ctr,ctr->ct", bent, points), 1e-12)]

    def _merits(self, points: np.ndarray, own: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The root of twice the loss that points remove at their best slope, if it is quadratic."""
        along, length = self._projections(points, own)
        return along / np.sqrt(length)

    def _best_of(self, own: np.ndarray, tried: np.ndarray) -> tuple[np.ndarray, ...]:
        """Of the points tried for each candidate, the best: with intercept and slope, and loss."""
        n_tried = tried.shape[1]
        slopes = np.divide(*self._projections(tried, own)).ravel()
        own, points = own.repeat(n_tried), tried.reshape(-1, self.size)
        # Starts often end at the same points, and a move can be against a bound.
        is_new = np.ones(tried.shape[:2], bool)
        is_new[:, 1:] = (tried[:, 1:] != tried[:, :1]).any(axis=2)
        new = np.flatnonzero(is_new)
        lines, losses = np.zeros((len(own), 2)), np.full(len(own), np.inf)
        lines[new], losses[new] = self._fit_lines(own[new], points[new], slopes[new])
        best = losses.reshape(-1, n_tried).argmin(axis=1) + np.arange(0, len(own), n_tried)
        return points[best], lines[best], losses[best]

    def _fit_lines(
        self, own: np.ndarray, points: np.ndarray, slopes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The step from total to log odds. A falling one would undo the signs, so is ruled out."""
        totals = (points * self.signs[own]) @ cell_design(self.size)[:, 1:].T
        design = np.stack([np.ones_like(totals), totals], axis=2)
        lost = (self.shares[own] * (self.effects[own] - slopes[:, None] * points)).sum(axis=1)
        start = np.column_stack([self.coef[own, 0] + lost, slopes])
        lines, losses = fit_logistic(design, self.counts[own], self.doubts, start)
        return lines, np.where(lines[:, 1] > 0, losses, np.inf)
