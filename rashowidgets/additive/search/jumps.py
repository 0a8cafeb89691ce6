"""Thresholds: where an effect jumps between two knots, a shape gets a step of its own."""

from dataclasses import replace

import numpy as np

from rashowidgets.additive.search.rounds import Searcher
from rashowidgets.additive.solver.fitting import Fit
from rashowidgets.additive.solver.sample import AdditiveSample
from rashowidgets.additive.solver.terms import INTERCEPT, BasisTerm
from rashowidgets.models.additive import Knots

_MOST_AT_ONCE = 2  # for one variable
_LEAST_ROBUST = 8.0  # a squared score that a few outliers cannot reach


def with_jumps(searcher: Searcher, fit: Fit) -> tuple[Searcher, Fit] | None:
    """The same fit, on terms that can also step where its residuals do; None if they nowhere do."""
    if any(term.is_background for term in fit.priors):
        return None
    sample = searcher.sample
    found: dict[int, dict[tuple[float, float], float]] = {}
    means = sample.family.mean(fit.predictor)
    residuals, curvatures = (sample.y - means) * sample.weights, sample.curvatures(means)
    curvatures = curvatures * searcher.dispersion(fit)
    for term in (t for t, own in fit.priors.items() if own[max(t.n_own - t.n_steps, 1) :].any()):
        for side, knots in enumerate(term.knots):
            if not knots.is_categorical and knots.missing > 2:
                by = _other_side(sample, term, fit, side) if term.is_pair else 1.0
                jumps = _find_jumps(sample, knots, residuals * by, curvatures * np.square(by))
                found[knots.column] = {**found.get(knots.column, {}), **jumps}
    best = {
        c: sorted(own, key=own.__getitem__)[::-1][:_MOST_AT_ONCE] for c, own in found.items() if own
    }
    if not best:
        return None
    candidates = searcher.candidates.with_steps(best)
    priors, coefficients = {}, {INTERCEPT: fit.coefficients[INTERCEPT]}
    for old, variances in fit.priors.items():
        new, positions = candidates.successor(old, searcher.candidates)
        priors[new], coefficients[new] = np.zeros(new.size), np.zeros((len(means), new.size))
        priors[new][positions], coefficients[new][:, positions] = variances, fit.coefficients[old]
    return replace(searcher, candidates=candidates), replace(
        fit, priors=priors, coefficients=coefficients
    )


def _other_side(sample: AdditiveSample, pair: BasisTerm, fit: Fit, side: int) -> np.ndarray:
    """For each row, the main pattern of a pair along its other variable."""
    effects = (fit.coefficients[pair] @ pair.basis.T) * np.sqrt(pair.mass)
    effects = effects.reshape(len(effects), *(knots.n_slots for knots in pair.knots))
    mass = pair.mass.reshape(effects.shape[1:]).sum(axis=side)
    flat = np.moveaxis(effects, 2 - side, -1).reshape(-1, len(mass))
    pattern = np.linalg.svd(flat, full_matrices=False)[2][0] / np.sqrt(mass.clip(1e-9))
    slots, shares = sample.entries((pair.knots[1 - side],))
    return (pattern[slots] * shares).sum(axis=0)


def _find_jumps(
    sample: AdditiveSample, knots: Knots, residuals: np.ndarray, curvatures: np.ndarray
) -> dict[tuple[float, float], float]:
    """The squared scores of clear jumps, by the values on their two sides; one for each interval.

    A jump is tested as a step less the straight line that its interval already has.
    """
    cells = sample.values[:, knots.column]
    order = np.argsort(cells)[: np.count_nonzero(~np.isnan(cells))]
    cells, residuals, curvatures = cells[order], residuals[:, order], curvatures[:, order]
    slot, share = knots.locate(cells)
    cuts = np.flatnonzero(np.diff(cells))
    starts, ends = (slot.searchsorted(slot[cuts], side=side) for side in ("left", "right"))

    def total(below: np.ndarray, above: np.ndarray) -> np.ndarray:
        """Of ``below`` up to each cut, and of ``above`` from there to the end of its interval."""
        left, right = (np.pad(part.cumsum(axis=1), ((0, 0), (1, 0))) for part in (below, above))
        return left[:, cuts + 1] - left[:, starts] + right[:, ends] - right[:, cuts + 1]

    squares = np.square(total(-residuals * share, residuals * (1 - share)))
    modeled, robust = (
        (squares / (total(v * share**2, v * (1 - share) ** 2) + 1e-9 * v.mean() + 1e-300)).sum(0)
        for v in (curvatures, np.square(residuals) / sample.weights[order])
    )
    spare = 2.5 * (len(residuals) - 1)
    is_clear = (modeled > 2 * np.log(sample.total) + spare) & (robust > _LEAST_ROBUST + spare)
    jumps = {}
    for interval in np.unique(slot[cuts[is_clear]]):
        at = np.argmax((modeled * (is_clear & (slot[cuts] == interval))).astype(np.float32))
        jumps[cells[cuts[at]], cells[cuts[at] + 1]] = float(np.float32(modeled[at]))
    return jumps
