"""For tables with few rows for their variables: many weak lines, all shrunken alike.

Where each variable tells a little, none earns its place alone, and a ridge regression beats any
short list. The evidence says which of the two suits the table.
"""

from dataclasses import replace

import numpy as np

from rashowidgets.additive.search.rounds import Searcher, merit
from rashowidgets.additive.solver.fitting import Fit, TermPool
from rashowidgets.additive.solver.terms import BasisTerm

_MOST_COEFFICIENTS = 1_000
_FEW = 12
_ENOUGH_ROWS = 40  # for each coefficient of a few variables, or for each of many variables
# By their number, what the lines must gain, and by how much they must lead the sparse fit. That
# has each variance tuned to the rows, which flatters it; but many lines are hard to read.
_NEEDS = {_FEW: (0.0, -6.0), 200: (3.0, -6.0), _MOST_COEFFICIENTS: (3.0, 2.0)}


def with_background(searcher: Searcher, sparse: Fit) -> Fit:
    """The better of a sparse fit, and one that has a background of lines."""
    sample, mains = searcher.sample, searcher.candidates.mains
    size = sum(term.background.size for term in mains)
    demand = size * len(sample.y) if len(mains) <= _FEW else min(len(mains), _MOST_COEFFICIENTS)
    if len(mains) < 3 or sample.total > _ENOUGH_ROWS * demand:
        return sparse
    if size > _MOST_COEFFICIENTS or len(mains) > searcher.settings.max_size:
        mains = searcher.candidates.rank_mains(sample, searcher.null.predictor)
        room = np.cumsum([term.background.size for term in mains]).searchsorted(_MOST_COEFFICIENTS)
        mains = mains[: min(int(room), searcher.settings.max_size - len(searcher.settings.keep))]
    if len(mains) < 3:
        return sparse
    lines = [term.background for term in mains]
    dense, _ = _shrink(searcher, searcher.null, lines)
    if not sample.has_dispersion:
        dense, _ = _shrink(searcher, dense, lines)
    dense, _ = searcher.improve(
        dense, searcher.pool(dense, searcher.candidates.mains_of(sparse.priors))
    )
    dense, gain = _shrink(searcher, dense, lines)
    # Lines that were screened from many have evidence by that alone.
    screening = 3 * len(mains) * np.log(len(searcher.candidates.mains) / len(mains))
    lead = _evidence(searcher, sparse) - _evidence(searcher, dense) - screening
    least_gain, least_lead = next(needs for most, needs in _NEEDS.items() if len(mains) <= most)
    return dense if gain - screening > least_gain and lead > least_lead else sparse


def _shrink(searcher: Searcher, fit: Fit, lines: list[BasisTerm]) -> tuple[Fit, float]:
    """Fit with the shared variance, and the dispersion, that have the most evidence.

    Returns the gain of the lines too.
    """
    sample = searcher.sample
    pool = TermPool(sample, lines, fit, searcher.dispersion(fit))
    chosen = {term: own for term, own in fit.priors.items() if not term.is_background}
    sweep = searcher.sweep(pool, chosen)
    at = np.concatenate([np.arange(pool.design.size)[pool.design.spans[term]] for term in lines])
    roots = np.sqrt(np.concatenate([term.profiles[0] for term in lines]))
    information, axes = np.linalg.eigh(sweep.matrix[:, at[:, None], at] * np.outer(roots, roots))
    scores = ((sweep.matrix[:, -1, at] * roots)[:, None] @ axes).ravel()
    variances = np.geomspace(0.01 / pool.information, sweep.largest_variance, 120)[:, None]
    ratios = 1 + variances * information.clip(0).ravel()
    gains = (np.square(scores) * variances / ratios).sum(axis=1)
    volumes = sample.free_share * np.log(ratios).sum(axis=1)
    if sample.has_dispersion:
        own = pool.start[0, 1:]
        total = sample.pearson(fit.predictor) / pool.dispersion + sweep.matrix[0, -1, -1]
        total += own @ (2 * pool.score[0, 1:] + pool.gram[0, 1:, 1:] @ own)
        left = np.maximum(total - gains, 1e-9 * total + 1e-300)
        gains = (sample.total - 1) / searcher.caution * np.log(max(total, 1e-300) / left)
    best = int(np.argmax(gains - volumes))
    variance = variances[best, 0]
    shrunken = searcher.fit(pool, chosen | {term: variance * term.profiles[0] for term in lines})
    degrees = sweep.degrees() + (1 - 1 / ratios[best]).sum() / len(sample.y)
    shrunken = replace(shrunken, degrees=degrees)
    return shrunken.at_dispersion(searcher.dispersion(shrunken)), gains[best] - volumes[best]


def _evidence(searcher: Searcher, fit: Fit) -> float:
    """`merit`, at the dispersion that suits the fit best."""
    sample, rules = searcher.sample, searcher.rules(fit, fit.dispersion)
    if not sample.has_dispersion:
        return merit(fit, rules)
    misfit = fit.deviance / fit.dispersion + fit.penalty
    logarithm = np.log(misfit * fit.dispersion + 1e-300)
    return merit(fit, rules) - misfit + (sample.total - 1) / searcher.caution * logarithm
