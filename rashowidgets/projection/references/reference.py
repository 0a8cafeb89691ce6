"""A reference model on its training rows, and its projection onto subsets of the variables."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rashowidgets.projection.linalg import column_axes, fewer_rows, row_blocks, weighed, whitener
from rashowidgets.projection.references.descent import descend
from rashowidgets.projection.terms import Terms
from rashowidgets.runtime.job import current_job
from rashowidgets.runtime.parallel import parallel_map
from rashowidgets.solvers.glm.responses import fit_responses
from rashowidgets.table.weights import subset

Draws = slice | np.ndarray
_EVERY_DRAW = slice(None)
_EXACT = 1e-9
_PARTS, _DIVIDED_FROM, _DIVIDED_FROM_CELLS = 4, 300, 2e6  # of the draws, for as many threads
_CACHE_BYTES = 2**25
_MANY_TERMS = 15  # from which a Hessian costs many gradients
# To score a large GLM, coefficients within a hundredth of their standard error will do.
_ROUGH, _ROUGH_FROM_CELLS = 3e-3, 2e6


class Projection(NamedTuple):
    """Standardized ``coefficients`` are terms x draws; ``divergence`` is the mean KL per row."""

    terms: np.ndarray
    coefficients: np.ndarray
    sigma: np.ndarray
    divergence: float
    is_exact: bool = True


class MeanFit(NamedTuple):
    """The projection of the reference's mean, about which other projections are expanded."""

    terms: np.ndarray
    coefficients: np.ndarray
    loss: float
    whitener: np.ndarray  # of the Hessian
    axes: np.ndarray  # the whitener of the cross products


class Reference:
    """Draws of the mean of each training row, all on the standardized scale.

    A draw's KL divergence from a submodel is, up to a constant, the *loss*
    ``sum(cumulant(eta) - mean * eta)``. So a draw matters only through its ``moments``,
    ``x.T @ mean``, and its projection is a GLM fitted to its means (Goutis and Robert 1998).

    Give either ``coefficients`` (terms x draws) or ``predictors`` (rows x draws). Every sum over
    rows is weighted by the ``row_weights`` of `Terms.response`. With an offset, means are rates.
    """

    n_jobs: int | None = 1

    def __init__(
        self,
        terms: Terms,
        x: np.ndarray,
        sigma: np.ndarray,
        coefficients: np.ndarray | None = None,
        predictors: np.ndarray | None = None,
        row_weights: np.ndarray | None = None,
    ) -> None:
        self.terms, self.family, self.x, self.sigma = terms, terms.family, x, sigma
        self.coefficients, self._predictors = coefficients, predictors
        self.row_weights = row_weights
        self._mean_fits: dict[tuple[int, ...], MeanFit] = {}
        self.n_effective = len(x) if row_weights is None else float(row_weights.sum())
        # Moments are kept where they take less room than the means that they come from.
        self._is_wide = len(terms) > len(x)
        self._moments = np.zeros((0 if self._is_wide else len(terms), len(sigma)))
        needs_means = self._is_wide or not self.family.is_gaussian
        self.mean = np.empty(len(x))
        self.least_loss = np.zeros(len(sigma))
        self._means = np.empty((len(sigma), len(x) if needs_means else 0))
        for rows in row_blocks(len(x), len(sigma), 2**19):
            current_job().check()
            predictor, weights = self.predictor(rows), subset(row_weights, rows)
            means = self.family.mean(predictor)
            if not self._is_wide:
                self._moments += weighed(x[rows], weights).T @ means
            self.mean[rows] = means.mean(axis=1)
            losses = self.family.cumulant(predictor) - means * predictor
            self.least_loss += losses.sum(axis=0) if weights is None else weights @ losses
            if needs_means:
                self._means[:, rows] = means.T
        self.mean_moments = self.weighed(self.mean) @ x

    def map(self, function: Callable[[slice], Any], parts: list[slice], is_long: bool) -> list:
        """On threads, if the work ``is_long`` enough to repay starting them."""
        if not is_long:
            return list(map(function, parts))
        return parallel_map(function, parts, n_jobs=self.n_jobs, local=True, units=lambda _: 0)

    def weighed(self, by_row: np.ndarray) -> np.ndarray:
        return weighed(by_row, self.row_weights)

    def moments(self, terms: slice | np.ndarray, draws: Draws) -> np.ndarray:
        """Terms x draws."""
        if self._is_wide:
            return self.weighed(self.x[:, terms]).T @ self._means[draws].T
        return self._moments[terms][:, draws]

    def weighted_moments(self, weights: np.ndarray) -> np.ndarray:
        """Folds x terms, from the folds' weights on the draws."""
        if self._is_wide:
            return self.weighed((weights @ self._means).T).T @ self.x
        return weights @ self._moments.T

    def shed_coefficients(self) -> None:
        """Keep the predictors in their place, if those take less room."""
        if self._is_wide:
            self._predictors, self.coefficients = self.predictor(slice(None)), None

    def predictor(self, rows: slice | np.ndarray) -> np.ndarray:
        """Training rows x draws."""
        if self._predictors is not None:
            return self._predictors[rows]
        assert self.coefficients is not None
        return self.x[rows] @ self.coefficients

    def draws(self) -> pd.DataFrame:
        """In the data's units. Without coefficients, the projection onto all variables."""
        if self.coefficients is not None:
            return self.terms.to_frame(np.arange(len(self.terms)), self.coefficients, self.sigma)
        terms, coefficients, sigma, *_ = self.project(range(len(self.terms.fill)))
        return self.terms.to_frame(terms, coefficients, sigma)

    @cached_property
    def root(self) -> np.ndarray:
        """A short matrix with the weighted cross products of ``x``."""
        return np.asfortranarray(fewer_rows(self.x, self.row_weights))

    def fit_mean(self, columns: Sequence[int]) -> MeanFit:
        """Its terms are in the table's order. A search asks for most fits several times."""
        key = tuple(sorted(columns))
        if (fit := self._mean_fits.get(key)) is None:
            fit = self._fit_mean(self.terms.of(key))
            if len(self._mean_fits) * (2 * fit.axes.nbytes + 2**14) > _CACHE_BYTES:
                self._mean_fits = {}
            self._mean_fits[key] = fit
        return fit

    def _fit_mean(self, terms: np.ndarray) -> MeanFit:
        axes = column_axes(self.root[:, terms])
        if self.family.is_gaussian:
            along = axes.T @ self.mean_moments[terms]
            return MeanFit(terms, axes @ along, -0.5 * along @ along, axes, axes)
        basis = self.x[:, terms] @ axes
        along, loss = self._fit(basis, self.mean[None], self._start_of_mean(basis))
        weights = self.family.variance(self.family.mean(basis @ along[:, 0])) + 1e-12
        curved = whitener(basis.T @ (basis * self.weighed(weights)[:, None]))
        return MeanFit(terms, axes @ along[:, 0], loss[0], axes @ curved, axes)

    @cached_property
    def _working_fit(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean's predictor, and the weights of a Newton step from there."""
        mean = self.family.inside(self.mean, round(self.n_effective))
        return self.family.link(mean), self.weighed(self.family.variance(mean))

    def _start_of_mean(self, basis: np.ndarray) -> np.ndarray:
        """That step lands close to the fit, unless the submodel lacks a strong variable."""
        (predictor, weights), family = self._working_fit, self.family
        curved = basis.T * weights
        gram = curved @ basis
        step = np.linalg.solve(gram + 1e-9 * np.diag(gram.diagonal()), curved @ predictor)
        level = family.link(np.average(family.mean(predictor), weights=self.row_weights))
        starts = np.array([step, level * self.weighed(basis).sum(axis=0)])
        fitted = starts @ basis.T
        losses = self.weighed((family.cumulant(fitted) - self.mean * fitted).T).sum(axis=0)
        return starts[losses.argmin(), :, None]

    def project(
        self, columns: Sequence[int], draws: Draws = _EVERY_DRAW, exact: bool = True
    ) -> Projection:
        """For each draw, the submodel with the least KL divergence from it.

        Collinear terms share their effect: the standardized coefficients have the least norm.
        Without ``exact``, a large fit may stop early.
        """
        center = self.fit_mean(columns)
        terms, sigma = center.terms, self.sigma[draws]
        moments = self.moments(terms, draws)
        steps = center.whitener.T @ (moments - self.mean_moments[terms, None])
        coefficients = center.coefficients[:, None] + center.whitener @ steps
        has_many = len(terms) >= _MANY_TERMS
        is_large = has_many or len(self.x) * len(terms) * len(self.sigma) >= _ROUGH_FROM_CELLS
        exact = exact or not is_large
        if self.family.is_gaussian:
            loss = -0.5 * np.einsum("ij,ij->j", coefficients, moments)
        else:
            # One Newton step from the mean's fit starts each draw, unless it is a long one.
            is_far = np.abs(coefficients - center.coefficients[:, None]).max(axis=0) > 1
            coefficients[:, is_far] = center.coefficients[:, None]
            coefficients, loss = self._fit_draws(center, coefficients, self._means[draws], exact)
        excess = np.maximum(loss - self.least_loss[draws], 0) / self.n_effective
        if not self.family.is_gaussian:
            return Projection(terms, coefficients, sigma, excess.mean(), exact)
        inflation = 2 * excess / sigma**2
        divergence = 0.5 * np.log1p(inflation).mean()
        return Projection(terms, coefficients, sigma * np.sqrt(1 + inflation), divergence)

    def _fit_draws(
        self, center: MeanFit, starts: np.ndarray, means: np.ndarray, exact: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients and the loss of each draw. The parts do not depend on ``n_jobs``."""
        x, root, axes = self.x[:, center.terms], self.root[:, center.terms], center.axes
        n_terms, basis, to_basis = len(center.terms), x @ axes, (root @ axes).T @ root
        # On a longer table, the one step has come close.
        descends = n_terms >= _MANY_TERMS and 10 * n_terms**2 > len(x)
        whitened = x @ center.whitener if descends else x

        def fit(part: slice) -> tuple[np.ndarray, np.ndarray]:
            start = starts[:, part]
            if descends:
                steps = descend(self.family, whitened, start.T @ x.T, means[part], self.row_weights)
                start = start + center.whitener @ steps
            return self._fit(basis, means[part], to_basis @ start, exact)

        is_divided = means.size * n_terms >= _DIVIDED_FROM_CELLS and len(means) >= _DIVIDED_FROM
        step = -(-len(means) // _PARTS) if is_divided else len(means)
        fitted = self.map(fit, row_blocks(len(means), 1, step), is_divided)
        along, losses = zip(*fitted, strict=True)
        return axes @ np.hstack(along), np.concatenate(losses)

    def _fit(
        self, basis: np.ndarray, means: np.ndarray, start: np.ndarray, exact: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        job, size = current_job(), np.sqrt(self.n_effective)
        along, loss = fit_responses(
            basis * size,
            means.T,
            self.family,
            start=start / size,
            flag=job.flag,
            tolerance=_EXACT if exact else _ROUGH * np.sqrt(max(1, len(start) / _MANY_TERMS)),
            weights=self.row_weights,
        )
        job.check()
        return along * size, loss


class PointReference(Reference):
    """A reference with one prediction for each row and no posterior, such as a forest.

    The draws of a projection scatter about that of the prediction as its estimate would over
    repeated samples of the outcome: the reference's noise, carried through one Newton step.
    """

    def __init__(
        self,
        terms: Terms,
        x: np.ndarray,
        sigma: float,
        predictor: np.ndarray,
        n_draws: int,
        rng: np.random.Generator,
        row_weights: np.ndarray | None = None,
    ) -> None:
        super().__init__(terms, x, np.array([sigma]), None, predictor[:, None], row_weights)
        root = fewer_rows(
            x * (sigma * np.sqrt(self.family.variance(self.mean)))[:, None], row_weights
        )
        half = rng.standard_normal((len(root), n_draws // 2))
        self._noise = root.T @ np.c_[half, -half]  # in opposite pairs, so that the mean is exact

    def project(
        self, columns: Sequence[int], draws: Draws = _EVERY_DRAW, exact: bool = True
    ) -> Projection:
        terms, center, sigma, divergence, _ = super().project(columns)
        axes = self.fit_mean(columns).whitener
        coefficients = center + axes @ (axes.T @ self._noise[terms][:, draws])
        return Projection(terms, coefficients, sigma.repeat(coefficients.shape[1]), divergence)
