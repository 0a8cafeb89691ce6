"""The state of one Markov chain, its prior, and the likelihood of the coefficients that it tries.

The prior (Piironen and Vehtari 2017) is ``beta ~ Normal(0, 1 / (1 / scale^2 + 1 / slab^2))``,
``scale ~ half-Cauchy(0, tau)``, ``tau ~ half-Cauchy(0, tau0 sigma)``,
``slab^2 ~ SLAB_SCALE^2 InvGamma(2, 2)`` and, for a gaussian outcome, ``sigma ~ Exponential(1)``.

A term is *asleep* while its scale is below ``sleep_level * tau``. Such terms hardly touch the
likelihood, so moves handle them in bulk, and a sweep costs little more than its awake terms.
"""

from math import pi
from typing import NamedTuple

import numpy as np

from rashowidgets.runtime.jit import inner_kernel, step_kernel
from rashowidgets.solvers.glm.families import LOGISTIC, mean_and_loss
from rashowidgets.solvers.simd.functions import log
from rashowidgets.solvers.simd.vectors import WIDTH, load, splat, store, total, where

INTERCEPT_SCALE = SLAB_SCALE = 2.5
# Positions in ``Chain.shared``. The log-likelihood is that of unit noise. OFFSET is a constant
# that the trial predictor has yet to receive.
TAU, SLAB, SIGMA, LOG_LIKELIHOOD, OFFSET = range(5)
_ROWS_OF_A_PRODUCT = 512 * WIDTH  # few enough that factors of up to 2 cannot overflow


class Data(NamedTuple):
    """Term 0 is the intercept. Rows are padded with zeros to whole vectors."""

    family: int
    n_rows: float  # the effective number
    tau0: float
    x: np.ndarray  # terms x rows, less ``usual``
    y: np.ndarray
    weights: np.ndarray  # 0 for padding
    is_weighted: bool
    usual: np.ndarray  # for a rare or sparse term, its value in most rows
    is_rare: np.ndarray  # whether its spread lies in a few rows, as that of a rare category does
    starts: np.ndarray  # where each sparse term's cells begin in the next two; others have none
    rows: np.ndarray
    values: np.ndarray


class Tuning(NamedTuple):
    """What warm-up has learned. It sets the speed of the chains, not their target."""

    n_steps: int  # of the Hamiltonian move
    stride: float  # of log tau
    sleep_level: float
    gram: np.ndarray  # the typical curvature of the log-likelihood: whole or, if that is
    root: np.ndarray  # far larger, as root @ root.T. The other is empty
    curvature: np.ndarray  # along each row of ``Data.x``
    twins: np.ndarray  # pairs of correlated terms, and the sign of their correlation
    visits: np.ndarray  # the chance that a sweep visits a term that is asleep
    hazards: np.ndarray  # the running sum of -log(1 - visits), and a vector of infinities


class Chain(NamedTuple):
    """``coefficients`` and ``scales`` end in a vector of zeros."""

    data: Data
    tuning: Tuning
    rng: np.ndarray
    shared: np.ndarray
    coefficients: np.ndarray
    scales: np.ndarray  # tau * lambda; infinite for the intercept
    predictor: np.ndarray
    residual: np.ndarray  # times the rows' weights
    trial_coefficients: np.ndarray
    trial_scales: np.ndarray
    trial_predictor: np.ndarray
    trial_residual: np.ndarray
    trial_y: np.ndarray
    trial_weights: np.ndarray
    listed: np.ndarray  # terms that a move is working on
    block: np.ndarray  # the terms that move together, and two buffers for moving them
    factor: np.ndarray
    motion: np.ndarray


@inner_kernel
def cauchy_density(value: float, scale: float) -> float:
    """Of the logarithm of a half-Cauchy ``value``."""
    return 2 / pi * value * scale / (value * value + scale * scale)


@inner_kernel
def precision(scale: float, slab: float) -> float:
    """Of the prior of a coefficient."""
    return 1 / (scale * scale) + 1 / (slab * slab)


@inner_kernel
def sleep_scale(chain: Chain) -> float:
    return chain.tuning.sleep_level * chain.shared[TAU]


@step_kernel
def dot(matrix: np.ndarray, term: int, vector: np.ndarray) -> float:
    """``matrix[term] @ vector``."""
    sums = splat(0.0)
    for row in range(0, len(vector), WIDTH):
        sums += load(matrix, (term, row)) * load(vector, row)
    return total(sums)


@step_kernel
def multiply(values: np.ndarray, factor: float, out: np.ndarray) -> None:
    for at in range(0, len(out), WIDTH):
        store(out, at, factor * load(values, at))


@inner_kernel
def slope(data: Data, term: int, residual: np.ndarray) -> float:
    """``data.x[term] @ residual``."""
    if data.starts[term] == data.starts[term + 1]:
        return dot(data.x, term, residual)
    found = 0.0
    for cell in range(data.starts[term], data.starts[term + 1]):
        found += data.values[cell] * residual[data.rows[cell]]
    return found


@inner_kernel
def add_to_trial(chain: Chain, term: int, change: float) -> None:
    """Change one coefficient of the trial predictor."""
    data, trial = chain.data, chain.trial_predictor
    chain.shared[OFFSET] += change * data.usual[term]
    if data.starts[term] == data.starts[term + 1]:
        for row in range(0, len(trial), WIDTH):
            store(trial, row, load(trial, row) + change * load(data.x, (term, row)))
    for cell in range(data.starts[term], data.starts[term + 1]):
        trial[data.rows[cell]] += change * data.values[cell]


@step_kernel
def log_likelihood(
    family: int,
    is_weighted: bool,
    y: np.ndarray,
    weights: np.ndarray,
    predictor: np.ndarray,
    residual: np.ndarray,
) -> float:
    """Of as many rows as ``weights`` has, whose residuals it also stores."""
    sums = splat(0.0)
    for start in range(0, len(weights), _ROWS_OF_A_PRODUCT):
        norms = splat(1.0)
        for row in range(start, min(start + _ROWS_OF_A_PRODUCT, len(weights)), WIDTH):
            weight, outcome = load(weights, row), load(y, row)
            is_row = weight > 0.0
            mean, part, norm = mean_and_loss(family, load(predictor, row), outcome)
            if family == LOGISTIC and is_weighted:
                part += log(norm)
            elif family == LOGISTIC:
                norms *= where(is_row, norm, 1.0)
            sums -= where(is_row, weight * part, 0.0)
            store(residual, row, weight * (outcome - mean))
        if family == LOGISTIC:
            sums -= log(norms)
    return total(sums)


@inner_kernel
def trial_gain(chain: Chain) -> float:
    """By how much the trial predictor raises the log-likelihood. It stores the residuals too."""
    data, trial, shared = chain.data, chain.trial_predictor, chain.shared
    if shared[OFFSET] != 0:
        for row in range(0, len(trial), WIDTH):
            store(trial, row, load(trial, row) + shared[OFFSET])
        shared[OFFSET] = 0
    found = log_likelihood(
        data.family, data.is_weighted, data.y, data.weights, trial, chain.trial_residual
    )
    return (found - shared[LOG_LIKELIHOOD]) / shared[SIGMA] ** 2


@inner_kernel
def begin_trial(chain: Chain, factor: float) -> None:
    """Start from the current predictor, times ``factor``."""
    multiply(chain.predictor, factor, chain.trial_predictor)


@inner_kernel
def accept_trial(chain: Chain, gain: float) -> None:
    """Make the trial's predictor and residuals the current ones."""
    chain.shared[LOG_LIKELIHOOD] += gain * chain.shared[SIGMA] ** 2
    multiply(chain.trial_predictor, 1.0, chain.predictor)
    multiply(chain.trial_residual, 1.0, chain.residual)
