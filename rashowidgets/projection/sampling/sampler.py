"""Drawing from a GLM with a regularized horseshoe prior until the chains agree."""

import time
from typing import NamedTuple

import numpy as np

from rashowidgets.projection.linalg import row_blocks
from rashowidgets.projection.sampling.chain import SLAB_SCALE, TAU, Chain, Data, Tuning
from rashowidgets.projection.sampling.convergence import Convergence, diagnose
from rashowidgets.projection.sampling.sweep import STRETCHES, SWEEPS_OF_A_ROUND, advance
from rashowidgets.projection.sampling.tuning import adapt_steps, lay_out, ridge_fit, tune
from rashowidgets.runtime.arrays import aligned_zeros
from rashowidgets.runtime.job import current_job
from rashowidgets.runtime.parallel import parallel_map
from rashowidgets.solvers.glm.families import LOGISTIC, Univariate
from rashowidgets.solvers.simd.padding import pad
from rashowidgets.solvers.simd.vectors import WIDTH, padded

N_CHAINS = 4
_WARM_UP = (1, 2, 3, 6, 13)  # between adaptations, in sweeps for each draw that they learn from
_DRAWS_TO_LEARN_FROM = 8
_FEWEST_DRAWS = 25  # of a chain, whatever the time limit
_LARGEST_BLOCK = 256
_CALLS_OF_A_PREDICTOR = 32  # before it is rebuilt, which takes a pass over the whole table
_SINGLE_PRECISION_FROM = 5000  # terms
# Work is counted in cells of the table, so that where sampling gives up depends on no clock.
_WORK_OF_A_TERM = 250
_WORK_OF_A_CALL = 5e7
_WORK_OF_A_CHAIN = 1.5e10
_WORK_OF_A_FIRST_RUN = 4e7
_LONGEST_FIRST_RUN = 4000
_FEWEST_ITERATIONS, _MOST_ITERATIONS = 2000, 64_000


class Posterior(NamedTuple):
    """``draws`` is chains x draws x (intercept, coefficients, sigma)."""

    draws: np.ndarray
    convergence: Convergence | None


def global_scale(
    family: Univariate,
    y: np.ndarray,
    n_variables: int,
    expected_nonzero: float,
    weights: np.ndarray | None = None,
) -> float:
    """The scale of tau under which about ``expected_nonzero`` variables escape shrinkage."""
    odds = expected_nonzero / (n_variables - expected_nonzero)
    # One row's noise on the scale of the predictor (Piironen and Vehtari 2017). It is 1 for a
    # gaussian outcome, since the prior of tau holds sigma itself.
    n_rows, mean = len(y) if weights is None else weights.sum(), np.average(y, weights=weights)
    mean = np.array(0.5) if family.code == LOGISTIC else family.inside(mean, n_rows)
    return odds * float(family.variance(mean) ** -0.5) / np.sqrt(n_rows)


def sample(
    family: Univariate,
    x: np.ndarray,
    y: np.ndarray,
    tau0: float,
    seed: np.random.SeedSequence,
    n_draws: int = 500,
    max_iterations: int | None = None,
    until_converged: bool = True,
    deadline: float = np.inf,
    n_jobs: int | None = 1,
    weights: np.ndarray | None = None,
) -> Posterior:
    """Keep ``n_draws`` of each chain, doubling the length of the run until it has converged.

    ``x`` is rows x terms, standardized, after a first column of ones. Without
    ``until_converged``, one run of ``max_iterations`` is made and not diagnosed. Each row's
    log-likelihood counts ``weights`` times.
    """
    current_job().stage("Warming up the sampler", _DRAWS_TO_LEARN_FROM * sum(_WARM_UP))
    data, start = lay_out(family, x, y, tau0, weights), ridge_fit(family, x, y, weights)
    run = _Chains(family, data, start, seed, n_jobs)
    for spacing in _WARM_UP:
        run.adapt(run.draw(_DRAWS_TO_LEARN_FROM, spacing, deadline, at_least=1))
        if time.monotonic() > deadline:
            break
    affordable = np.clip(_WORK_OF_A_CHAIN // run.work, _FEWEST_ITERATIONS, _MOST_ITERATIONS)
    max_iterations = max_iterations or int(affordable)
    n_draws = max(_FEWEST_DRAWS, min(n_draws, max_iterations))
    # Sweeps cost less than diagnosing a small table or storing a wide one, so those start long.
    first_run = max(_WORK_OF_A_FIRST_RUN / run.work, n_draws * x.shape[1] / 2000)
    first_run = min(max_iterations, first_run, _LONGEST_FIRST_RUN)
    spacing = max(1, int((first_run if until_converged else max_iterations) // n_draws))
    current_job().stage("Sampling the reference model", n_draws * spacing)
    draws = run.draw(n_draws, spacing, deadline, at_least=_FEWEST_DRAWS)
    while until_converged:
        n_iterations, half = spacing * draws.shape[1], draws.shape[1] // 2
        is_late = time.monotonic() > deadline
        is_last = is_late or 2 * n_iterations > max_iterations
        convergence = diagnose(draws, stop_at_failure=is_late or not is_last)
        if convergence.converged or is_last:
            return Posterior(draws, convergence._replace(n_iterations=n_iterations))
        current_job().stage(f"Sampling on, as {convergence.shortfall}", n_iterations)
        run.adapt(draws)
        more = run.draw(draws.shape[1] - half, 2 * spacing, deadline)
        if half + more.shape[1] == draws.shape[1]:
            for chain, later in zip(draws, more, strict=True):
                chain[:half], chain[half:] = chain[1::2], later
            spacing *= 2
    return Posterior(draws, None)


class _Chains:
    """Chains that share the data and their tuning, and start from places of their own."""

    def __init__(
        self,
        family: Univariate,
        data: Data,
        center: np.ndarray,
        seed: np.random.SeedSequence,
        n_jobs: int | None,
    ) -> None:
        self._family, self._data, self._n_jobs = family, data, n_jobs
        self._tuning = tune(family, data, np.r_[center, 1.0][None], data.tau0)
        rngs = np.random.default_rng(seed).spawn(N_CHAINS)
        self._chains = [_start(data, self._tuning, center, rng) for rng in rngs]
        self._acceptance = np.zeros(2)

    @property
    def work(self) -> int:
        """Of one sweep of one chain. Counted rows cost as repeated ones, so both run as long."""
        data, n_rows = self._data, round(self._data.n_rows)
        n_rows = min(n_rows, len(data.x) + 1) if self._family.is_gaussian else n_rows
        cells = np.diff(data.starts)
        cells = np.where(cells, 4 * cells, max(len(data.y), padded(n_rows)))
        visits = np.minimum(2 * self._tuning.visits + 0.2 / SWEEPS_OF_A_ROUND, 1)
        return int(visits @ (cells + _WORK_OF_A_TERM))

    def draw(self, n_draws: int, spacing: int, deadline: float, at_least: int = 0) -> np.ndarray:
        """Chains x draws x parameters, in calls short enough to be interrupted between."""
        n_terms, accepted = len(self._data.x), []
        kind = np.float32 if n_terms > _SINGLE_PRECISION_FROM else np.float64
        draws = np.empty((N_CHAINS, n_draws, n_terms + 1), dtype=kind)

        def fill(rebuilds: bool, item: tuple[Chain, np.ndarray]) -> np.ndarray:
            chain, out = item[0], np.empty(item[1].shape)
            counts = advance(chain, spacing, rebuilds, out)
            item[1][:] = out
            return np.array(counts) / [1, STRETCHES]

        for call, part in enumerate(row_blocks(n_draws, self.work * spacing, int(_WORK_OF_A_CALL))):
            if part.start >= at_least and time.monotonic() > deadline:
                draws = draws[:, : part.start]
                break
            accepted += parallel_map(
                fill,
                zip(self._chains, draws[:, part], strict=True),
                shared=[call % _CALLS_OF_A_PREDICTOR == 0],
                n_jobs=self._n_jobs,
                local=True,
                units=lambda item: len(item[1]) * spacing / N_CHAINS,
            )
            self._acceptance = np.sum(accepted, axis=0) / (draws[:, : part.stop, 0].size * spacing)
        return draws

    def adapt(self, draws: np.ndarray) -> None:
        """Tune the proposals to the latest run."""
        some = draws[:, :: -max(1, draws.shape[1] // _DRAWS_TO_LEARN_FROM)]
        some = some.reshape(-1, draws.shape[2]).astype(float)
        tau = np.exp(np.log([chain.shared[TAU] for chain in self._chains]).mean())
        fitted = tune(self._family, self._data, some, tau)
        self._tuning = adapt_steps(self._tuning, fitted, *self._acceptance)
        self._chains = [chain._replace(tuning=self._tuning) for chain in self._chains]


def _start(data: Data, tuning: Tuning, center: np.ndarray, rng: np.random.Generator) -> Chain:
    n_terms, n_rows = data.x.shape
    coefficients = center + rng.normal(size=n_terms) / np.sqrt(n_terms * (tuning.curvature + 1))
    scales = (np.abs(coefficients) + data.tau0) * rng.lognormal(size=n_terms)
    scales[0] = np.inf
    block_size = padded(min(n_terms, _LARGEST_BLOCK))
    return Chain(
        data,
        tuning,
        rng=rng.integers(2**64, size=1, dtype=np.uint64),
        shared=np.array([data.tau0 * rng.lognormal(), SLAB_SCALE, 1.0, 0.0, 0.0]),
        coefficients=pad(coefficients, WIDTH),
        scales=pad(scales, WIDTH),
        predictor=aligned_zeros(n_rows),
        residual=aligned_zeros(n_rows),
        trial_coefficients=np.zeros(n_terms),
        trial_scales=np.zeros(n_terms),
        trial_predictor=aligned_zeros(n_rows),
        trial_residual=aligned_zeros(n_rows),
        trial_y=aligned_zeros(n_rows),
        trial_weights=aligned_zeros(n_rows),
        listed=np.zeros(n_terms, dtype=np.int64),
        block=np.zeros(block_size, dtype=np.int64),
        factor=aligned_zeros(block_size, block_size + WIDTH // 2),
        motion=aligned_zeros(3, block_size),
    )
