"""Generalized linear models with too many classes, levels or variables for Newton's method."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from rashowidgets.runtime.arrays import aligned_zeros
from rashowidgets.solvers.folds import Columns, Folds
from rashowidgets.solvers.glm.families import GAUSSIAN, MULTINOMIAL, Family
from rashowidgets.solvers.glm.quasi_newton import Descent, Penalty, minimize
from rashowidgets.solvers.glm.sparse import Sparse
from rashowidgets.solvers.glm.start import starting_intercepts
from rashowidgets.solvers.lanes import ROUNDING
from rashowidgets.solvers.simd.padding import pad
from rashowidgets.solvers.simd.vectors import padded

_FIT_TOLERANCE = 1e-10
_NO_RIDGE = 1e-12
_NO_CLASS = -1e4  # the intercept of a lane of padding


class LargeModel(NamedTuple):
    """A model to fit for each of ``lassos``, which multiply the absolute slopes.

    Both penalties are on the standardized terms, beside the summed loss. For least squares
    the lasso is beside the mean loss, as scikit-learn's is. The levels of the variables in
    ``shrunk`` bear instead a ridge on their own effects, and each of ``shrinkages`` gives a model.
    """

    columns: Columns
    folds: Folds
    y: np.ndarray
    family: Family
    ridge: float
    lassos: np.ndarray
    shrunk: tuple[int, ...] = ()
    shrinkages: tuple[float, ...] = (0.0,)

    def held_out(self, candidate: np.ndarray, flag: np.ndarray) -> np.ndarray:
        """Settings x outputs x held-out rows, of linear predictors."""
        folds, fitters = self.folds, [_Fitter(self, candidate, s, flag) for s in self.shrinkages]
        shape = len(fitters) * len(self.lassos), self.family.n_outputs, len(folds.test_rows)
        linear, tolerance = np.zeros(shape), self._fold_tolerance(candidate)
        for fold in range(folds.n_folds):
            if flag[0]:
                break
            part = slice(*folds.test_start[fold : fold + 2])
            training = fitters[0].training(fold)
            numbers, levels = fitters[0].read(fold, folds.test_rows[part])
            numbers = (numbers - training.center[:, None]) * training.inverse_scale[:, None]
            paths = (fitter.path(training, self.lassos, tolerance) for fitter in fitters)
            for own, slopes in zip(linear[:, :, part], chain(*paths), strict=True):
                own += slopes[: len(numbers)].T @ numbers + slopes[levels].sum(axis=0).T
        return linear

    def _fold_tolerance(self, candidate: np.ndarray) -> float:
        if self.family.code == GAUSSIAN and self.columns.count_terms(candidate) > len(self.y):
            return 1e-9  # Fits that differ much on new rows are nearly alike on these.
        if self.family.code == MULTINOMIAL and self.lassos.any():
            return 1e-4  # The last digits would take most of the steps.
        return 1e-6

    def fit(self, candidate: np.ndarray, setting: int, flag: np.ndarray) -> np.ndarray:
        """Outputs x (intercept, slopes in the data's units), on every row."""
        shrinkage, lasso = divmod(setting, len(self.lassos))
        fitter = _Fitter(self, candidate, self.shrinkages[shrinkage], flag)
        training = fitter.training(self.folds.n_folds)
        slopes = fitter.path(training, self.lassos[: lasso + 1], _FIT_TOLERANCE)[-1]
        n_numbers = len(training.center)
        slopes[:n_numbers] *= training.inverse_scale[:, None]
        slopes[0] -= training.center @ slopes[:n_numbers]
        return slopes[fitter.order].T


def _means(cells: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    if weights is None:
        return cells.mean(axis=1)
    # About the first row, so that a constant column has exactly its value as its mean.
    return cells[:, 0] + np.einsum("ij,j", cells - cells[:, :1], weights) / weights.sum()


class _Training(NamedTuple):
    data: Sparse
    penalty: Penalty
    center: np.ndarray
    inverse_scale: np.ndarray
    is_seen: np.ndarray  # by term, for the levels


class _Fitter:
    """Fits one candidate. Its terms are the intercept, then the numbers, then the levels."""

    def __init__(
        self, model: LargeModel, candidate: np.ndarray, shrinkage: float, flag: np.ndarray
    ) -> None:
        columns, self.model, self.flag = model.columns, model, flag
        is_number = columns.is_numeric(candidate)
        widths = columns.count_terms(candidate[:, None])
        self.variables = np.concatenate([candidate[is_number], candidate[~is_number]])
        self.category_start = np.cumsum([1 + is_number.sum(), *widths[~is_number]])
        numbers_first = np.argsort(~is_number.repeat(widths), kind="stable")
        self.order = np.append(0, 1 + numbers_first.argsort())  # where each of its terms went
        is_shrunk = np.isin(candidate, model.shrunk).repeat(widths)[numbers_first]
        self.is_shrunk, self.shrinkage = np.append(False, is_shrunk), shrinkage
        self.values = columns.values[self.variables]
        self.stride = padded(model.family.n_outputs) if model.family.code == MULTINOMIAL else 1
        self.work = Descent.zeros(padded(len(self.order) * self.stride))
        self.work.point[: self.stride] = _NO_CLASS
        start = starting_intercepts(model.family, model.y, model.folds.train[-1, : len(model.y)])
        self.work.point[: len(start)] = start

    def path(self, training: _Training, lassos: np.ndarray, tolerance: float) -> np.ndarray:
        """Penalties x terms x outputs. The first solution is also the next fold's start."""
        (data, penalty, *_), point, points = training, self.work.point, []
        if self.is_shrunk.any():
            penalty = penalty._replace(spread=pad(penalty.spread))
            effects = training.is_seen[self.is_shrunk] * np.sqrt(self.shrinkage / penalty.ridge)
            self.by_term(penalty.spread)[self.is_shrunk] = effects[:, None]
        point[self.stride :] *= penalty.is_used[self.stride :]
        for lasso in lassos * (data.weights.sum() if data.family == GAUSSIAN else 1):
            # Under a small penalty, a large step can promise little.
            own = tolerance * min(1.0, 10 * lasso) if lasso else tolerance
            minimize(data, penalty._replace(lasso=lasso), self.work, own, self.flag)
            points.append(point.copy())
        point[:] = points[0]
        return np.array([self.by_term(each) for each in points])

    def by_term(self, parameters: np.ndarray) -> np.ndarray:
        """A view, terms x outputs."""
        used = parameters[: len(self.order) * self.stride]
        return used.reshape(-1, self.stride)[:, : self.model.family.n_outputs]

    def read(self, fold: int, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The numbers, ones first, and the term of each category's level."""
        columns, n_numbers = self.model.columns, self.category_start[0]
        cells = np.ones((1 + len(self.values), len(rows)))
        self.values.take(rows, axis=1, out=cells[1:], mode="clip")
        fill_rows = columns.fill_row[self.variables]
        for slot in np.flatnonzero(fill_rows):
            cells[1 + slot, np.isnan(cells[1 + slot])] = columns.fills[fill_rows[slot], fold]
        levels = cells[n_numbers:].astype(np.int64) + self.category_start[:-1, None]
        return cells[:n_numbers], levels

    def training(self, fold: int) -> _Training:
        model, counts = self.model, self.model.folds.train[fold]
        rows = np.flatnonzero(counts)
        weights, total = counts[rows], counts.sum()
        uneven = None if (weights == 1).all() else weights
        cells, levels = self.read(fold, rows)
        center = np.append(0, _means(cells[1:], uneven))
        cells -= center[:, None]
        variance = np.einsum("ij,ij->i", cells, cells if uneven is None else cells * uneven) / total
        varies = variance > 1e3 * ROUNDING * center**2
        inverse_scale = varies / np.sqrt(np.where(varies, variance, 1))
        cells *= inverse_scale[:, None]
        numbers, y = pad(cells), pad(model.y[rows])
        room = aligned_zeros(2, max(len(y), self.stride))
        starts = (levels * self.stride).astype(np.uint32)
        data = Sparse(model.family.code, self.stride, y, pad(weights), numbers, starts, *room)

        by_cell = None if uneven is None else np.tile(uneven, len(levels))
        shares = np.bincount(levels.ravel(), by_cell, len(self.order)) / total
        shares[shares > 1 - 1e-12] = 1  # or rounding would make a constant level vary
        spreads = np.sqrt(shares * (1 - shares))
        spreads[: len(cells)] = varies
        spread, is_used = aligned_zeros(2, len(self.work.point))
        self.by_term(is_used)[:] = spreads[:, None] > 0
        self.by_term(spread)[1:] = spreads[1:, None]
        ridge = model.ridge or _NO_RIDGE * bool(model.shrunk)
        penalty = Penalty(ridge, 0.0, spread, is_used, self.category_start)
        return _Training(data, penalty, center, inverse_scale, shares > 0)
