"""The penalized fit of some terms, by conjugate gradients.

One Hessian of a pool of terms preconditions the fit of any subset, so that each of its steps costs
two passes over the rows. It decides only how fast the exact optimum is reached.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from rashowidgets.additive.solver.constraints import Bound, least_distance
from rashowidgets.additive.solver.design import TermDesign
from rashowidgets.additive.solver.sample import AdditiveSample
from rashowidgets.additive.solver.terms import INTERCEPT, BasisTerm, Priors
from rashowidgets.runtime.job import current_job

_MOST_STEPS = 60


@dataclass(frozen=True, eq=False)
class Fit:
    """
    Attributes
    ----------
    coefficients : dict
        For the intercept and each term, outputs x coefficients.
    penalty, volume, background_volume : float
        The prior's penalty, and the log determinant by which the rows narrowed the prior. With
        the deviance over the dispersion, they add up to minus twice the log evidence.
    degrees : float
        The degrees of freedom that it used up, if a search has counted them.
    """

    priors: Priors
    coefficients: dict[BasisTerm, np.ndarray]
    predictor: np.ndarray
    deviance: float
    dispersion: float = 1.0
    penalty: float = 0.0
    volume: float = 0.0
    background_volume: float = 0.0
    degrees: float = 1.0

    @cached_property
    def columns(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(column for term in self.priors for column in term.columns))

    @property
    def objective(self) -> float:
        return self.deviance / self.dispersion + self.penalty + self.volume + self.background_volume

    def at_dispersion(self, dispersion: float) -> "Fit":
        """The same fit: the priors' variances change in proportion."""
        factor = dispersion / self.dispersion
        priors = {term: own * factor for term, own in self.priors.items()}
        return replace(self, priors=priors, dispersion=dispersion, penalty=self.penalty / factor)

    def predict(self, sample: AdditiveSample) -> np.ndarray:
        design = TermDesign(sample, self.priors)
        return sample.offset + design.multiply(self.spread(design), design.entries(self.priors))

    def spread(self, design: TermDesign) -> np.ndarray:
        """Outputs x the design's coefficients."""
        spread = np.zeros((len(design.sample.y), design.size))
        for term, own in self.coefficients.items():
            spread[:, design.spans[term]] = own
        return spread


def null_fit(sample: AdditiveSample) -> Fit:
    """The model without variables. Its dispersion is 1, until a search estimates it."""
    intercepts = sample.intercepts()[:, None]
    predictor = sample.offset + intercepts
    return Fit({}, {INTERCEPT: intercepts}, predictor, sample.deviance(predictor))


class TermPool:
    """Some terms, among them those of ``start``, with the Hessian and the score at ``start``."""

    def __init__(
        self, sample: AdditiveSample, terms: Iterable[BasisTerm], start: Fit, dispersion: float
    ) -> None:
        self.sample, self.dispersion = sample, dispersion
        self.design = design = TermDesign(sample, [*start.priors, *terms])
        self.start = start.spread(design)
        means = sample.family.mean(start.predictor)
        # The floor keeps the Hessian definite where the classes are separated.
        curvatures = sample.curvatures(means)
        curvatures += 1e-9 * (curvatures.sum() / sample.total or 1) * sample.weights
        self.gram = design.gram(curvatures / dispersion)
        residuals = (sample.y - means) * (sample.weights / dispersion)
        self.score = design.gather(residuals, design.entries(design.terms[1:]))

    @property
    def information(self) -> float:
        """The precision of the mean effect: the rows' working weights over the dispersion."""
        return float(self.gram[:, 0, 0].mean())

    def fit(self, priors: Priors, bounds: Sequence[Bound] = (), tolerance: float = 1e-4) -> Fit:
        """The optimum, to within ``tolerance`` of the objective."""
        return Subproblem(self, priors, bounds).solve(tolerance)


class Subproblem:
    """The coefficients that have a variance, as arrays of outputs x those."""

    def __init__(self, pool: TermPool, priors: Priors, bounds: Sequence[Bound] = ()) -> None:
        self.pool, self.priors, design = pool, priors, pool.design
        variances = design.variances(priors)
        background = design.variances({t: own for t, own in priors.items() if t.is_background})
        self.used = np.append(
            np.flatnonzero(background), np.flatnonzero((variances > 0) & (background == 0))
        )
        self._n_background = np.count_nonzero(background) - 1
        self.precision = 1 / variances[self.used]
        self.entries = design.entries(priors)
        self.roots = []
        for gram in pool.gram:
            hessian = gram.take(self.used, axis=0).take(self.used, axis=1)
            hessian.flat[:: len(hessian) + 1] *= 1 + 1e-13
            hessian.flat[:: len(hessian) + 1] += self.precision
            self.roots.append(lapack.dpotrf(hessian.T, lower=1, overwrite_a=1, clean=0)[0])
        self.rows = np.vstack(
            [self.lift(b.column, b.rows, b.output) for b in bounds] or [np.empty(0)]
        )
        self.least = np.concatenate([bound.least for bound in bounds] or [np.empty(0)])

    def lift(self, column: int, rows: np.ndarray, output: int) -> np.ndarray:
        """Rows on a shape's effects, as rows on all the coefficients, flattened.

        With many classes, an effect is measured from the mean of the classes.
        """
        lifted, n_outputs = np.zeros((len(rows), self.pool.design.size)), len(self.roots)
        for term in self.priors:
            if term.columns == (column,):
                lifted[:, self.pool.design.spans[term]] = rows @ term.basis
        contrast = np.eye(n_outputs)[output] - (n_outputs > 1) / n_outputs
        return np.kron(contrast, lifted[:, self.used])

    def whiten(self, rows: np.ndarray, back: bool = False) -> np.ndarray:
        """Flattened rows times the inverse of the Hessian's root, or of its transpose."""
        parts = rows.reshape(len(rows), len(self.roots), -1).transpose(1, 2, 0)
        solved = (
            lapack.dtrtrs(root, part, lower=1, trans=back)[0].T
            for root, part in zip(self.roots, parts, strict=True)
        )
        return np.hstack(list(solved))

    @cached_property
    def white_rows(self) -> np.ndarray:
        return self.whiten(self.rows)

    def change(self, step: np.ndarray) -> np.ndarray:
        """Of the predictor."""
        return self.pool.design.multiply(self._widen(step), self.entries)

    def solve(self, tolerance: float, most_steps: int = _MOST_STEPS) -> Fit:
        pool, sample, job = self.pool, self.pool.sample, current_job()
        at = pool.start[:, self.used]
        predictor = sample.offset + self.change(at)
        deviance, weights = sample.deviance(predictor), sample.weights / pool.dispersion
        previous = None
        for count in range(most_steps):
            job.check()
            means = sample.family.mean(predictor)
            descent = pool.design.gather((sample.y - means) * weights, self.entries)[:, self.used]
            descent -= self.precision * at
            step = self._newton_step(at, descent)
            decrement = float(np.vdot(step, descent))
            if not count and len(self.least) and (self.rows @ at.ravel() < self.least).any():
                at, predictor = at + step, predictor + self.change(step)  # into the bounds
                deviance = sample.deviance(predictor)
                continue
            if decrement < tolerance:
                break
            direction = step
            if previous is not None and not len(self.least):  # Polak and Ribiere's
                old_step, old_direction, old_decrement = previous
                momentum = (decrement - np.vdot(old_step, descent)) / old_decrement
                direction = step + max(momentum, 0) * old_direction
                direction = direction if np.vdot(direction, descent) > 0 else step
            previous = step, direction, decrement

            change = self.change(direction)
            curvature = sample.curvature_along(means, change) / pool.dispersion
            length = np.vdot(direction, descent) / (curvature + self._penalty(direction) + 1e-300)
            length = min(length, 1.0 if len(self.least) else 1e3)
            before = deviance / pool.dispersion + self._penalty(at)
            for _ in range(30):
                tried, moved = at + length * direction, predictor + length * change
                lower = sample.deviance(moved)
                if lower / pool.dispersion + self._penalty(tried) <= before:
                    break
                length /= 3
            else:
                break
            at, predictor, deviance = tried, moved, lower
        return self._fit(at, predictor, deviance)

    def _newton_step(self, at: np.ndarray, descent: np.ndarray) -> np.ndarray:
        white = self.whiten(descent.reshape(1, -1))[0]
        if len(self.least):
            lacking = self.least - self.rows @ at.ravel() - self.white_rows @ white
            white = white + least_distance(self.white_rows, lacking)
        return self.whiten(white[None], back=True).reshape(at.shape)

    def _penalty(self, coefficients: np.ndarray) -> float:
        return float((np.square(coefficients) @ self.precision).sum())

    def _widen(self, coefficients: np.ndarray) -> np.ndarray:
        wide = np.zeros_like(self.pool.start)
        wide[:, self.used] = coefficients
        return wide

    def _fit(self, at: np.ndarray, predictor: np.ndarray, deviance: float) -> Fit:
        pool, wide = self.pool, self._widen(at)
        volumes = sum(np.log(root.diagonal()[1:] ** 2 / self.precision[1:]) for root in self.roots)
        volumes = pool.sample.free_share * np.asarray(volumes)
        own = {term: wide[:, pool.design.spans[term]] for term in (INTERCEPT, *self.priors)}
        parts = volumes[self._n_background :].sum(), volumes[: self._n_background].sum()
        return Fit(
            dict(self.priors), own, predictor, deviance, pool.dispersion, self._penalty(at), *parts
        )
