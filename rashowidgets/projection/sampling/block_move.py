"""The Hamiltonian move of all the coefficients on which the data bear."""

from math import cos, pi, sin, sqrt

import numpy as np

from rashowidgets.projection.sampling.chain import (
    INTERCEPT_SCALE,
    SIGMA,
    SLAB,
    Chain,
    accept_trial,
    add_to_trial,
    begin_trial,
    dot,
    precision,
    slope,
    trial_gain,
)
from rashowidgets.projection.sampling.variates import accepts, normal
from rashowidgets.runtime.jit import inner_kernel, step_kernel
from rashowidgets.solvers.simd.vectors import WIDTH, load, store

# A coefficient joins the block if the data weigh at least this much against its prior.
_THRESHOLD = 0.2
# Rows of ``Chain.motion``.
_MOMENTUM, _PRIOR, _SPARE = range(3)


@inner_kernel
def _choose_block(chain: Chain, n_awake: int) -> int:
    """Gather the terms that the data bear on most. The choice depends on the scales alone."""
    threshold, priors = _THRESHOLD * chain.shared[SIGMA] ** 2, chain.motion[_PRIOR]
    priors[0], size, at = INTERCEPT_SCALE**-2, 1, 0
    while at < n_awake:
        term, at = chain.listed[at], at + 1
        prior = precision(chain.scales[term], chain.shared[SLAB])
        if chain.tuning.curvature[term] <= threshold * prior:
            continue
        if size == len(chain.block):
            size, at, threshold = 1, 0, 1.5 * threshold
        else:
            chain.block[size], priors[size] = term, prior
            size += 1
    return size


@inner_kernel
def _factor_block(chain: Chain, size: int) -> None:
    """The upper Cholesky factor of the block's typical posterior precision."""
    factor, block, gram, root = chain.factor, chain.block, chain.tuning.gram, chain.tuning.root
    weight = chain.shared[SIGMA] ** -2
    for i in range(size):
        first = i - i % WIDTH
        for at in range(first, size, WIDTH):
            store(factor, (i, at), 0.0)
        for j in range(i, size):
            product = gram[block[i], block[j]] if len(gram) else dot(root, block[j], root[block[i]])
            factor[i, j] = weight * product
        for at in range(first, size, WIDTH):
            even, odd = load(factor, (i, at)), factor[0, i] * load(factor, (0, at)) * (i % 2)
            for k in range(i % 2, i, 2):  # in two sums, so that neither waits for the other
                even -= factor[k, i] * load(factor, (k, at))
                odd += factor[k + 1, i] * load(factor, (k + 1, at))
            store(factor, (i, at), even - odd)
        pivot = sqrt(max(factor[i, i], 0.0) + chain.motion[_PRIOR, i])
        for at in range(first, size, WIDTH):
            store(factor, (i, at), load(factor, (i, at)) * (1 / pivot))
        factor[i, first:i], factor[i, i] = 0.0, pivot


@step_kernel
def _kick(chain: Chain, size: int, residual: np.ndarray, time: float) -> None:
    data, factor, force = chain.data, chain.factor, chain.motion[_SPARE]
    whole = slope(data, 0, residual)
    for i in range(size):
        term = chain.block[i]
        pull = slope(data, term, residual) + data.usual[term] * whole
        force[i] = pull / chain.shared[SIGMA] ** 2
        force[i] -= chain.motion[_PRIOR, i] * chain.trial_coefficients[i]
    for i in range(size):
        solved = force[i] / factor[i, i]
        chain.motion[_MOMENTUM, i] += time * solved
        for at in range(i - i % WIDTH, size, WIDTH):
            store(force, at, load(force, at) - solved * load(factor, (i, at)))


@inner_kernel
def _drift(chain: Chain, size: int, time: float) -> None:
    change, factor = chain.motion[_SPARE], chain.factor
    change[:] = 0.0
    for i in range(size - 1, -1, -1):
        known = dot(factor, i, change[:size])
        change[i] = (time * chain.motion[_MOMENTUM, i] - known) / factor[i, i]
        chain.trial_coefficients[i] += change[i]
        add_to_trial(chain, chain.block[i], change[i])


@step_kernel
def _energy(motion: np.ndarray, coefficients: np.ndarray, size: int) -> float:
    """All but that of the likelihood."""
    energy = 0.0
    for i in range(size):
        energy += 0.5 * (motion[_PRIOR, i] * coefficients[i] ** 2 + motion[_MOMENTUM, i] ** 2)
    return energy


@step_kernel
def move_block(chain: Chain, n_awake: int) -> bool:
    """A quarter turn of Hamiltonian motion, in steps that are exact for a gaussian posterior."""
    size, n_steps = _choose_block(chain, n_awake), chain.tuning.n_steps
    _factor_block(chain, size)
    for i in range(size):
        chain.trial_coefficients[i] = chain.coefficients[chain.block[i]]
        chain.motion[_MOMENTUM, i] = normal(chain.rng)
    energy, gain = _energy(chain.motion, chain.trial_coefficients, size), 0.0
    angle = 0.5 * pi / n_steps
    kick = (1 - cos(angle)) / sin(angle)
    begin_trial(chain, 1.0)
    _kick(chain, size, chain.residual, kick)
    for step in range(n_steps):
        _drift(chain, size, sin(angle))
        gain = trial_gain(chain)
        _kick(chain, size, chain.trial_residual, kick if step == n_steps - 1 else 2 * kick)
    if not accepts(
        chain.rng, gain + energy - _energy(chain.motion, chain.trial_coefficients, size)
    ):
        return False
    accept_trial(chain, gain)
    for i in range(size):
        chain.coefficients[chain.block[i]] = chain.trial_coefficients[i]
    return True
