"""The Markov moves that bear on every term, and the sweep that takes all moves in turn."""

from math import exp, log, sqrt

import numpy as np

from rashowidgets.projection.sampling.block_move import move_block
from rashowidgets.projection.sampling.chain import (
    LOG_LIKELIHOOD,
    SIGMA,
    SLAB,
    SLAB_SCALE,
    TAU,
    Chain,
    accept_trial,
    add_to_trial,
    begin_trial,
    cauchy_density,
    precision,
    sleep_scale,
    trial_gain,
)
from rashowidgets.projection.sampling.term_moves import (
    exchange_twins,
    leap_with_rare_terms,
    nudge_scales,
    redraw_terms,
)
from rashowidgets.projection.sampling.variates import accepts, gamma, half_cauchy, normal, uniform
from rashowidgets.runtime.jit import entry_kernel, inner_kernel, step_kernel
from rashowidgets.solvers.glm.families import GAUSSIAN
from rashowidgets.solvers.simd import functions as vector_math
from rashowidgets.solvers.simd.vectors import WIDTH, load, splat, store, total, where

# Sleepers are redrawn in groups whose variance is about this share of what the data can tell.
_GROUP_VARIANCE = 0.05
# A stretch spares a pass over the rows where the data outweigh a term's prior this many times.
_HELD = 10
_TERMS_OF_A_PRODUCT = 16 * WIDTH
# A round redraws every sleeper, in this many sweeps or, on a narrower table, at this many a sweep.
SWEEPS_OF_A_ROUND, _FEWEST_REDRAWN = 32, 300
STRETCHES = 3


@step_kernel
def _redraw_sleepers(chain: Chain, first: int, last: int) -> None:
    """Propose from the prior, for as many terms at a time as the likelihood will hardly notice."""
    rng, tau, limit = chain.rng, chain.shared[TAU], sleep_scale(chain)
    budget = _GROUP_VARIANCE * chain.shared[SIGMA] ** 2 / (0.64 * tau * limit)
    coefficients, scales = chain.trial_coefficients, chain.trial_scales
    while first < last:
        begin_trial(chain, 1.0)
        end, spent = first, 0.0
        while end < last and spent < budget:
            coefficients[end], scales[end] = chain.coefficients[end], chain.scales[end]
            scale = tau * half_cauchy(rng)
            if max(scale, scales[end]) < limit:
                new = normal(rng) * scale / sqrt(1 + (scale / chain.shared[SLAB]) ** 2)
                add_to_trial(chain, end, new - coefficients[end])
                coefficients[end], scales[end] = new, scale
            end, spent = end + 1, spent + chain.tuning.curvature[end]
        gain = trial_gain(chain)
        if accepts(rng, gain):
            accept_trial(chain, gain)
            for term in range(first, end):
                chain.coefficients[term], chain.scales[term] = coefficients[term], scales[term]
        first = end


@inner_kernel
def _stretch_ratio_of_sleepers(chain: Chain, factor: float, slab: float) -> float:
    """Only the slab can tell that their scales and coefficients have all grown by ``factor``."""
    old, new, limit = chain.shared[SLAB] ** -2, (factor / slab) ** 2, sleep_scale(chain)
    sums, n_terms = splat(0.0), len(chain.data.x)
    for start in range(0, n_terms, _TERMS_OF_A_PRODUCT):
        before = after = splat(1.0)
        for at in range(start, min(start + _TERMS_OF_A_PRODUCT, n_terms), WIDTH):
            is_asleep = load(chain.scales, at) < limit
            scale = where(is_asleep, load(chain.scales, at), 0.0)
            coefficient = where(is_asleep, load(chain.coefficients, at), 0.0)
            before *= 1.0 + old * scale * scale
            after *= 1.0 + new * scale * scale
            sums += (old - new) * coefficient * coefficient
        sums += vector_math.log(after / before)
    return 0.5 * total(sums)


@step_kernel
def _stretch_prior(chain: Chain, n_awake: int, factor: float, slab: float) -> bool:
    """Stretch all scales, and each coefficient as far as its prior, not the data, holds it."""
    shared, noise, coefficients = chain.shared, chain.shared[SIGMA] ** 2, chain.coefficients
    tau, tau_scale, old_slab = shared[TAU], chain.data.tau0 * shared[SIGMA], shared[SLAB]
    log_ratio = log(cauchy_density(tau * factor, tau_scale) / cauchy_density(tau, tau_scale))
    log_ratio += 2 * SLAB_SCALE**2 * (old_slab**-2 - slab**-2) - 4 * log(slab / old_slab)
    # Sleepers grow with the whole predictor, and the others are corrected. So do rounding errors,
    # which stay small only where nothing else changes tau: that is, beside sleepers.
    growth, intercept = 1.0, coefficients[0]
    if chain.tuning.sleep_level:
        growth = factor
        log_ratio += _stretch_ratio_of_sleepers(chain, factor, slab)
    begin_trial(chain, growth)
    add_to_trial(chain, 0, (1 - growth) * intercept)
    for term in chain.listed[:n_awake]:
        old, old_prior = coefficients[term], precision(chain.scales[term], old_slab)
        prior = precision(chain.scales[term] * factor, slab)
        curvature = chain.tuning.curvature[term] / noise
        is_held = curvature > _HELD * max(prior, old_prior)
        stretch = 1.0 if is_held else (old_prior + curvature) / (prior + curvature)
        new = chain.trial_coefficients[term] = old * sqrt(stretch)
        if new != growth * old:
            add_to_trial(chain, term, new - growth * old)
        log_ratio += 0.5 * log(stretch * prior / old_prior)
        log_ratio += 0.5 * old * old * (old_prior - stretch * prior)
    gain = trial_gain(chain)
    if not accepts(chain.rng, log_ratio + gain):
        return False
    accept_trial(chain, gain)
    for at in range(0, len(chain.data.x), WIDTH):
        store(coefficients, at, factor * load(coefficients, at))
        store(chain.scales, at, factor * load(chain.scales, at))
    shared[TAU], shared[SLAB], coefficients[0] = tau * factor, slab, intercept
    for term in chain.listed[:n_awake]:
        coefficients[term] = chain.trial_coefficients[term]
    return True


@inner_kernel
def _nudge_tau(chain: Chain) -> None:
    n_terms, old = len(chain.data.x), chain.shared[TAU]
    tau_scale = chain.data.tau0 * chain.shared[SIGMA]
    tau = old * exp(3 * normal(chain.rng) / sqrt(n_terms))
    log_ratio = log(cauchy_density(tau, tau_scale) / cauchy_density(old, tau_scale))
    for scale in chain.scales[1:n_terms]:
        log_ratio += log(cauchy_density(scale, tau) / cauchy_density(scale, old))
    if accepts(chain.rng, log_ratio):
        chain.shared[TAU] = tau


@inner_kernel
def _redraw_sigma(chain: Chain) -> None:
    """Propose from the likelihood alone, and accept by the priors that hold sigma."""
    data, old, tau = chain.data, chain.shared[SIGMA], chain.shared[TAU]
    # The floor keeps the posterior proper when the variables give the outcome exactly.
    squares = 1e-12 * data.n_rows + abs(2 * chain.shared[LOG_LIKELIHOOD])
    sigma = sqrt(0.5 * squares / gamma(chain.rng, 0.5 * data.n_rows))
    ratio = cauchy_density(tau, data.tau0 * sigma) / cauchy_density(tau, data.tau0 * old)
    if accepts(chain.rng, log(ratio * sigma / old) + old - sigma):
        chain.shared[SIGMA] = sigma


@entry_kernel
def advance(chain: Chain, spacing: int, rebuilds: bool, out: np.ndarray) -> tuple[int, int]:
    """Fill the rows of ``out`` with coefficients and sigma, ``spacing`` sweeps apart.

    Returns how many block moves and how many stretches of tau were accepted.
    """
    rng, shared, n_terms = chain.rng, chain.shared, len(chain.data.x)
    if rebuilds:  # a fresh predictor sheds the rounding errors of earlier calls
        begin_trial(chain, 0.0)
        for term in range(n_terms):
            add_to_trial(chain, term, chain.coefficients[term])
        shared[LOG_LIKELIHOOD] = 0
        accept_trial(chain, trial_gain(chain))
    n_moved, n_stretched = 0, 0
    n_redrawn = max(_FEWEST_REDRAWN, n_terms // SWEEPS_OF_A_ROUND)
    first = 1 + int(uniform(rng) * (n_terms - 1))
    for draw in range(len(out)):
        for _ in range(spacing):
            if chain.tuning.sleep_level:
                last = min(first + n_redrawn, n_terms)
                _redraw_sleepers(chain, first, last)
                first = last if last < n_terms else 1
            else:
                _nudge_tau(chain)
            exchange_twins(chain)
            n_awake = redraw_terms(chain)
            leap_with_rare_terms(chain, n_awake)
            for _ in range(STRETCHES):
                # Steps of nearly one length go farther than normal ones.
                jump = chain.tuning.stride * (normal(rng) / 3 + (1 if uniform(rng) < 0.5 else -1))
                n_stretched += _stretch_prior(chain, n_awake, exp(jump), shared[SLAB])
                nudge_scales(chain, n_awake)
            _stretch_prior(chain, n_awake, 1.0, shared[SLAB] * exp(0.7 * normal(rng)))
            n_moved += move_block(chain, n_awake)
            if chain.data.family == GAUSSIAN:
                _redraw_sigma(chain)
        for term in range(n_terms):
            out[draw, term] = chain.coefficients[term]
        out[draw, n_terms] = shared[SIGMA]
    return n_moved, n_stretched
