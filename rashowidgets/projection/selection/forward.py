"""Forward search, for all the folds that reweight one reference at once."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rashowidgets.projection.linalg import COLLINEAR
from rashowidgets.projection.references.reference import MeanFit, Reference
from rashowidgets.projection.terms import Terms
from rashowidgets.runtime.arrays import evenly

# A wide table is searched on fewer draws: terms x draws is held near this, with a floor.
_MOST_MOMENTS, _FEWEST_DRAWS = 100_000, 200
# Of very many variables, a fold weighs on its draws only those that help most with their mean.
SHORTLIST_FROM, SHORTLIST = 2000, 200
# Outside the gaussian family a gain is a quadratic estimate. Close rivals are fitted in full,
# unless the step is so short that the estimate is as good.
_RIVAL_SHARE = 0.7
_MOST_RIVALS = 6
_SHORT_STEP = 0.05
_TIE = 1e-9


class FoldWeights(NamedTuple):
    """``weights`` is folds x draws; ``moments``, for shortlists only, is folds x terms."""

    weights: np.ndarray
    moments: np.ndarray


class ForwardSearch:
    """Chooses the variable that lowers the mean KL divergence over the draws most.

    A fold is a set of weights on the draws, so what each draw gains is computed once for all.
    """

    def __init__(self, reference: Reference) -> None:
        self.reference = reference
        most = max(_FEWEST_DRAWS, _MOST_MOMENTS // len(reference.terms))
        self._draws = evenly(len(reference.sigma), most)
        self._x = reference.root if reference.family.is_gaussian else reference.x
        self._all = _Candidates(self._x, reference.terms)
        self._has_shortlists = len(self._all.columns) > SHORTLIST_FROM

    def weigh(self, weights: np.ndarray) -> FoldWeights:
        """Prepare folds from their weights on all the draws, which sum to 1."""
        some = weights[:, self._draws]
        if some.shape != weights.shape:
            some = some + 1e-300
            some /= some.sum(axis=1, keepdims=True)
        moments = self.reference.weighted_moments(weights) if self._has_shortlists else some[:, :0]
        return FoldWeights(some, moments)

    def choose(self, chosen: Sequence[int], folds: FoldWeights, which: np.ndarray) -> np.ndarray:
        """The next variable of each fold in ``which``, all of which have ``chosen`` so far."""
        fit, weights = self.reference.fit_mean(chosen), folds.weights[which].T
        if self._has_shortlists:
            is_listed = self._shortlist(chosen, fit, folds.moments[which].T)
            columns = np.flatnonzero(is_listed.any(axis=1))
            candidates = _Candidates(self._x, self.reference.terms, columns)
            moments = self.reference.moments(candidates.terms, self._draws)
            gains = np.where(
                is_listed[columns], self._gains(fit, candidates, moments) @ weights, -1
            )
        else:
            columns, gains = self._all.columns, self._gains(fit, self._all, self._moments) @ weights
            gains[list(chosen)] = -1
        best = gains.max(axis=0)
        if not self.reference.family.is_gaussian:
            curvature = self.reference.weighed(
                self.reference.family.variance(self.reference.mean)
            ).sum()
            closeness = (gains / np.maximum(best, 1e-12)).max(axis=1)
            rivals = np.argsort(-closeness, kind="stable")[:_MOST_RIVALS]
            rivals = columns[np.sort(rivals[closeness[rivals] >= _RIVAL_SHARE])]
            if len(rivals) > 1 and best.max() > 0.5 * curvature * _SHORT_STEP**2:
                losses = np.array([self._losses([*chosen, rival]) for rival in rivals]) @ weights
                return rivals[(losses <= losses.min(axis=0) + _TIE * best).argmax(axis=0)]
        return columns[(gains >= best * (1 - _TIE)).argmax(axis=0)]

    def gains(self, chosen: Sequence[int]) -> np.ndarray:
        """How far adding each variable lowers the mean divergence, summed over the rows."""
        return self._gains(self.reference.fit_mean(chosen), self._all, self._moments).mean(axis=1)

    @cached_property
    def _moments(self) -> np.ndarray:
        return np.ascontiguousarray(self.reference.moments(slice(None), self._draws))

    def _shortlist(self, chosen: Sequence[int], fit: MeanFit, moments: np.ndarray) -> np.ndarray:
        """Variables x folds. Each fold goes by its own mean, so its row has no say."""
        gains = self._gains_in_loss(fit, self._all, moments, moments[fit.terms])
        gains[list(chosen)] = -np.inf
        is_listed = np.zeros(gains.shape, dtype=bool)
        np.put_along_axis(is_listed, np.argpartition(-gains, SHORTLIST, 0)[:SHORTLIST], True, 0)
        is_listed[list(chosen)] = False
        return is_listed

    def _gains(self, fit: MeanFit, candidates: "_Candidates", moments: np.ndarray) -> np.ndarray:
        """Candidates x draws, from the ``moments`` of their terms."""
        reference, draws = self.reference, self._draws
        own = reference.moments(fit.terms, draws)
        gains = self._gains_in_loss(fit, candidates, moments, own)
        if reference.family.is_gaussian:  # the submodel's sigma takes up what it cannot explain
            n_rows, loss = reference.n_effective, -0.5 * ((fit.whitener.T @ own) ** 2).sum(axis=0)
            excess = np.maximum(loss - reference.least_loss[draws], 0)
            np.minimum(gains, excess, out=gains)
            gains *= -1 / (excess + 0.5 * n_rows * reference.sigma[draws] ** 2)
            np.log1p(gains, out=gains)
            gains *= -0.5 * n_rows
        return gains

    def _gains_in_loss(
        self, fit: MeanFit, candidates: "_Candidates", moments: np.ndarray, own_moments: np.ndarray
    ) -> np.ndarray:
        """By one Newton step from ``fit``, which is exact for the gaussian family."""
        family, own, x = self.reference.family, self._x[:, fit.terms], candidates.x
        mean = family.mean(own @ fit.coefficients)
        weights = family.variance(mean)
        if not family.is_gaussian:  # whose root is weighted already
            mean, weights = self.reference.weighed(mean), self.reference.weighed(weights)
        products = np.vstack([mean, (own @ fit.whitener).T * weights]) @ x
        steps = fit.whitener.T @ (own_moments - (mean @ own)[:, None])
        pulls = products.T @ np.vstack([np.ones(steps.shape[1]), steps])
        np.subtract(moments, pulls, out=pulls)
        overlap = products[1:]
        whole = candidates.sums_of_squares if family.is_gaussian else weights @ candidates.squares
        left = whole - np.einsum("ij,ij->j", overlap, overlap)
        left[left <= 100 * COLLINEAR * whole] = np.inf

        gains = pulls[candidates.firsts]
        gains *= gains
        gains *= 0.5 / left[candidates.firsts, None]
        for places, terms in candidates.categories:
            levels, shared = x.T[terms], overlap.T[terms]
            sizes, axes = np.linalg.eigh(levels * weights @ levels.mT - shared @ shared.mT)
            sizes[sizes <= 100 * COLLINEAR * whole[terms].sum(axis=1, keepdims=True)] = np.inf
            gains[places] = np.einsum("ijk,ij->ik", (axes.mT @ pulls[terms]) ** 2, 0.5 / sizes)
        return gains

    def _losses(self, columns: Sequence[int]) -> np.ndarray:
        """Each draw's loss, to second order about the exact fit of the mean."""
        reference, fit = self.reference, self.reference.fit_mean(columns)
        shifts = reference.moments(fit.terms, self._draws) - reference.mean_moments[fit.terms, None]
        recovered = 0.5 * ((fit.whitener.T @ shifts) ** 2).sum(axis=0)
        return fit.loss - fit.coefficients @ shifts - recovered


class _Candidates:
    """Some variables, by default all. ``firsts`` and ``categories`` count among their terms."""

    def __init__(self, x: np.ndarray, terms: Terms, columns: np.ndarray | None = None) -> None:
        self.columns = np.arange(len(terms.widths)) if columns is None else columns
        self.terms = slice(None) if columns is None else terms.of(columns.tolist())
        self.x = x[:, self.terms]
        self.sums_of_squares = np.einsum("ij,ij->j", self.x, self.x)
        widths = terms.widths[self.columns]
        self.firsts = np.where(widths > 0, 1 + np.cumsum(widths) - widths, 0)
        # The variables of each width, and their terms as a matrix.
        self.categories = [
            (places, self.firsts[places, None] + np.arange(width))
            for width in np.unique(widths[widths > 1])
            for places in [np.flatnonzero(widths == width)]
        ]

    @cached_property
    def squares(self) -> np.ndarray:
        return self.x**2
