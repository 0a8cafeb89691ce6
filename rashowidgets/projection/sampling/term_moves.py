"""Markov moves of one or two terms. Each leaves the exact posterior unchanged."""

from math import exp, log, sqrt

from rashowidgets.projection.sampling.chain import (
    INTERCEPT_SCALE,
    LOG_LIKELIHOOD,
    OFFSET,
    SIGMA,
    SLAB,
    TAU,
    Chain,
    accept_trial,
    add_to_trial,
    begin_trial,
    cauchy_density,
    dot,
    log_likelihood,
    precision,
    sleep_scale,
    slope,
    trial_gain,
)
from rashowidgets.projection.sampling.variates import accepts, half_cauchy, normal, uniform
from rashowidgets.runtime.jit import inner_kernel, step_kernel
from rashowidgets.solvers.simd.vectors import WIDTH, first_lane, load, store


@inner_kernel
def _try_change(chain: Chain, term: int, change: float) -> tuple[float, float]:
    """The gain in log-likelihood from changing a coefficient, and the slope that is then left.

    The intercept holds the usual rows in place, so a sparse term visits only its own.
    """
    data = chain.data
    first, count = data.starts[term], data.starts[term + 1] - data.starts[term]
    predictor, residual, y = chain.trial_predictor, chain.trial_residual, chain.trial_y
    if count == 0:
        begin_trial(chain, 1.0)
        add_to_trial(chain, term, change)
        chain.shared[OFFSET] = 0
        return trial_gain(chain), dot(data.x, term, residual)
    weights = chain.trial_weights[:count]
    store(chain.trial_weights, count - count % WIDTH, 0.0)  # vectors read on past the last row
    for at in range(count):
        row = data.rows[first + at]
        predictor[at], y[at], weights[at] = chain.predictor[row], data.y[row], data.weights[row]
    gain = -log_likelihood(data.family, data.is_weighted, y, weights, predictor, residual)
    for at in range(count):
        predictor[at] += change * data.values[first + at]
    gain += log_likelihood(data.family, data.is_weighted, y, weights, predictor, residual)
    left = 0.0
    for at in range(count):
        left += data.values[first + at] * residual[at]
    return gain, left


@inner_kernel
def _settle_change(
    chain: Chain, term: int, new: float, scale: float, gain: float, log_ratio: float
) -> None:
    """Accept or refuse what `_try_change` tried. ``log_ratio`` lacks the intercept's prior."""
    data, coefficients = chain.data, chain.coefficients
    shift = (coefficients[term] - new) * data.usual[term]
    log_ratio -= shift * (coefficients[0] + 0.5 * shift) / INTERCEPT_SCALE**2
    if not accepts(chain.rng, gain + log_ratio):
        return
    coefficients[0] += shift
    coefficients[term], chain.scales[term] = new, scale
    first, count = data.starts[term], data.starts[term + 1] - data.starts[term]
    if count == 0:
        accept_trial(chain, gain)
        return
    chain.shared[LOG_LIKELIHOOD] += gain
    for at in range(count):
        row = data.rows[first + at]
        chain.predictor[row] = chain.trial_predictor[at]
        chain.residual[row] = chain.trial_residual[at]


@inner_kernel
def _proposal_density(chain: Chain, term: int, old: float, new: float, detectable: float) -> float:
    """Of a visit that proposes to go from one log scale to another."""
    limit, wide = sleep_scale(chain), cauchy_density(new, detectable)
    if old >= limit:
        return wide + cauchy_density(new, chain.shared[TAU])
    return chain.tuning.visits[term] * (wide + (limit / new if new >= limit else 0.0))


@inner_kernel
def _redraw_term(chain: Chain, term: int) -> None:
    """Propose a scale together with its coefficient, so that neither holds the other near 0."""
    rng, slab, noise = chain.rng, chain.shared[SLAB], chain.shared[SIGMA] ** 2
    old, old_scale, tau = chain.coefficients[term], chain.scales[term], chain.shared[TAU]
    curvature = chain.tuning.curvature[term] / noise
    detectable = 2 / sqrt(curvature + 1)
    if uniform(rng) < 0.5:
        scale = detectable * half_cauchy(rng)
    elif old_scale < sleep_scale(chain):
        scale = sleep_scale(chain) / uniform(rng)
    else:
        scale = tau * half_cauchy(rng)
    prior, old_prior = precision(scale, slab), precision(old_scale, slab)
    posterior, old_posterior = prior + curvature, old_prior + curvature

    pull, forward = slope(chain.data, term, chain.residual) / noise + curvature * old, normal(rng)
    new = pull / posterior + forward / sqrt(posterior)
    gain, left = _try_change(chain, term, new - old)
    backward = (old - (left / noise + curvature * new) / old_posterior) ** 2 * old_posterior

    ratio = sqrt(prior * old_posterior / (old_prior * posterior))
    ratio *= cauchy_density(scale, tau) / cauchy_density(old_scale, tau)
    ratio *= _proposal_density(chain, term, scale, old_scale, detectable)
    ratio /= _proposal_density(chain, term, old_scale, scale, detectable)
    exponent = 0.5 * (old * old * old_prior - new * new * prior + forward**2 - backward)
    _settle_change(chain, term, new, scale, gain, exponent + log(ratio))


@step_kernel
def redraw_terms(chain: Chain) -> int:
    """Visit each awake term, and the others by chance. Lists those left awake, and counts them."""
    hazards, limit, n_awake, term = chain.tuning.hazards, sleep_scale(chain), 0, 0
    while True:
        alarm, term, skipped = hazards[term] - log(uniform(chain.rng)), term + 1, WIDTH
        while skipped == WIDTH:
            is_due = (load(chain.scales, term) >= limit) | (load(hazards, term) > alarm)
            skipped = first_lane(is_due)
            term += skipped
        if term == len(chain.data.x):
            return n_awake
        _redraw_term(chain, term)
        chain.listed[n_awake] = term
        n_awake += chain.scales[term] >= limit


@step_kernel
def leap_with_rare_terms(chain: Chain, n_awake: int) -> None:
    """Take steps as long as the prior's.

    If a rare category has only one class, the likelihood bounds its coefficient on one side only.
    """
    rng, tau, slab = chain.rng, chain.shared[TAU], chain.shared[SLAB]
    for term in chain.listed[:n_awake]:
        if not chain.data.is_rare[term]:
            continue
        old, old_scale = chain.coefficients[term], chain.scales[term]
        scale = old_scale * exp(2 * normal(rng))
        if scale >= sleep_scale(chain):
            deviate = normal(rng) if uniform(rng) < 0.5 else old * sqrt(precision(old_scale, slab))
            new = deviate / sqrt(precision(scale, slab))
            gain, _ = _try_change(chain, term, new - old)
            ratio = cauchy_density(scale, tau) / cauchy_density(old_scale, tau)
            _settle_change(chain, term, new, scale, gain, log(ratio))


@step_kernel
def nudge_scales(chain: Chain, n_awake: int) -> None:
    tau, slab = chain.shared[TAU], chain.shared[SLAB]
    for term in chain.listed[:n_awake]:
        old_scale = chain.scales[term]
        scale = old_scale * exp(5 * (uniform(chain.rng) - 0.5))
        prior, old_prior = precision(scale, slab), precision(old_scale, slab)
        ratio = (
            sqrt(prior / old_prior) * cauchy_density(scale, tau) / cauchy_density(old_scale, tau)
        )
        ratio *= exp(0.5 * chain.coefficients[term] ** 2 * (old_prior - prior))
        is_accepted = (uniform(chain.rng) < ratio) & (scale >= sleep_scale(chain))
        chain.scales[term] = scale if is_accepted else old_scale


@step_kernel
def exchange_twins(chain: Chain) -> None:
    """Hand a term's effect to a correlated one, across the valley that lies between them."""
    coefficients, scales, twins = chain.coefficients, chain.scales, chain.tuning.twins
    curvature, noise = chain.tuning.curvature, chain.shared[SIGMA] ** 2
    for pair in range(len(twins)):
        a, b, sign = twins[pair, 0], twins[pair, 1], twins[pair, 2]
        largest = coefficients[a] ** 2 + coefficients[b] ** 2
        if largest * (curvature[a] + curvature[b]) < 2 * noise or uniform(chain.rng) < 0.5:
            continue
        begin_trial(chain, 1.0)
        add_to_trial(chain, a, sign * coefficients[b] - coefficients[a])
        add_to_trial(chain, b, sign * coefficients[a] - coefficients[b])
        gain = trial_gain(chain)
        if accepts(chain.rng, gain):
            accept_trial(chain, gain)
            coefficients[a], coefficients[b] = sign * coefficients[b], sign * coefficients[a]
            scales[a], scales[b] = scales[b], scales[a]
