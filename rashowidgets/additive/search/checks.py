"""What must earn its place on rows that did not choose it: pairs, and trust in grouped rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import comb
from operator import call

import numpy as np

from rashowidgets.additive.search.rounds import Searcher
from rashowidgets.additive.search.stepwise import Sweep
from rashowidgets.additive.solver.fitting import Fit, TermPool
from rashowidgets.runtime.parallel import parallel_map
from rashowidgets.table.folds import Fold

_MOST_PAIRED_VARIABLES = 30
_PAIR_COUNTS = (0, 1, 2, 4, 7, 12, 20, 30)
_DOUBT = 0.5  # standard errors that are taken off the pairs' gain on other rows
_LENIENCE = 2.0
_SPARE_PAIRS = 4
_CAUTIONS = (256.0, 64.0, 16.0, 4.0, 2.0, 1.0)


def pair_pool(searcher: Searcher, fit: Fit, max_pairs: int) -> TermPool:
    """The terms of a fit, and the pairs that promise most. A monotone variable is in none."""
    chosen = sorted(
        fit.priors, key=lambda t: -np.square(fit.coefficients[t] @ t.basis.T).sum(0) @ t.mass
    )
    columns = dict.fromkeys(c for term in (*chosen, *searcher.screen(fit)) for c in term.columns)
    free = [c for c in columns if c not in searcher.settings.monotone][:_MOST_PAIRED_VARIABLES]
    n_chosen, count = len(set(free) & set(fit.columns)), max_pairs + _SPARE_PAIRS
    return searcher.pool(
        fit, searcher.candidates.rank_pairs(searcher.sample, fit.predictor, free, n_chosen, count)
    )


def worth_checking(sweep: Sweep, n_variables: int) -> int:
    """The most pairs to try in the folds: twice as many as stand out from chance, and one more."""
    gains = np.sort([sweep.judge(term)[1] for term in sweep.spans if term.is_pair])[::-1]
    ranks, n_possible = np.arange(1, len(gains) + 1), max(comb(n_variables, 2), len(gains))
    chance = np.maximum(2 * np.log(n_possible / ranks) - _LENIENCE, _LENIENCE)
    n_clear = ranks[gains > chance].max(initial=0)
    return int(2 * n_clear + 1) if n_clear else 0


def count_pairs(
    searcher: Searcher, fit: Fit, most: int, folds: Sequence[Fold], n_jobs: int | None
) -> int:
    """How many pairs to allow. Each fold chooses its own, and is judged on its other rows."""
    counts = [*(count for count in _PAIR_COUNTS if count < most), most]
    trial = partial(_try_pairs, searcher, fit, counts)  # one parcel, so that they share their terms
    losses = np.hstack(parallel_map(call, folds, (trial,), n_jobs))
    weights = searcher.sample.weights[np.concatenate([test for _, test in folds])]
    gains = losses[0] - losses
    totals = gains @ weights
    doubts = np.sqrt(np.square(gains - (totals / weights.sum())[:, None]) @ weights)
    return counts[int(np.argmax((totals - _DOUBT * doubts).astype(np.float32)))]


def _try_pairs(searcher: Searcher, fit: Fit, counts: list[int], fold: Fold) -> np.ndarray:
    """Counts x test rows of deviances."""
    test, searcher = searcher.sample.take(fold[1]), searcher.on(searcher.sample.take(fold[0]))
    fit = replace(fit, predictor=fit.predictor[:, fold[0]])
    fit = replace(fit, deviance=searcher.sample.deviance(fit.predictor))
    pool = pair_pool(searcher, fit, counts[-1])
    sweep, losses, n_pairs = searcher.sweep(pool, fit.priors), [], 0
    for allowed, count in zip([0, *counts], counts, strict=False):
        if n_pairs == allowed:  # or more room would not be used
            found = searcher.step(sweep, searcher.rules(fit, pool.dispersion, count))
            n_pairs = sum(term.is_pair for term in found.priors)
            deviances = test.deviances(found.predict(test))
        losses.append(deviances)
    return np.array(losses)


def choose_caution(searcher: Searcher, folds: Sequence[Fold], n_jobs: int | None) -> float:
    """Rows of one group repeat each other's news, so the evidence would trust them too much."""
    losses = np.sum(parallel_map(_try_cautions, folds, (searcher,), n_jobs), axis=0)
    return _CAUTIONS[int(np.argmin(losses.astype(np.float32)))]


def _try_cautions(searcher: Searcher, fold: Fold) -> list[float]:
    test, searcher = searcher.sample.take(fold[1]), searcher.on(searcher.sample.take(fold[0]))
    fit, losses = searcher.null, []
    for caution in _CAUTIONS:
        searcher = replace(searcher, caution=caution)
        fit, _ = searcher.improve(fit, searcher.pool(fit, searcher.screen(fit)))
        losses.append(test.deviance(fit.predict(test)))
    return losses
