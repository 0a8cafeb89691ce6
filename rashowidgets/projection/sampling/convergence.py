"""Whether Markov chains have run long enough (Vehtari et al. 2021).

All parameters are diagnosed at once. ArviZ takes them one by one, for longer than sampling took.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.special import ndtri
from scipy.stats import rankdata

MAX_R_HAT = 1.01
MIN_ESS = 400
MOST_DIAGNOSED = 500
_BATCH = 16


class Convergence(NamedTuple):
    """The worst values over all parameters.

    Of more than 500, these are the intercept, sigma and the largest coefficients by mean square.

    Attributes
    ----------
    r_hat : float
        Rank-normalized split R-hat.
    ess : float
        The lower of the bulk and the tail effective sample size.
    n_iterations : int or None
        Of each chain, after warm-up. None for draws from elsewhere.
    """

    r_hat: float
    ess: float
    n_iterations: int | None = None

    @property
    def converged(self) -> bool:
        return self.r_hat <= MAX_R_HAT and self.ess >= MIN_ESS

    @property
    def shortfall(self) -> str:
        """The figure that misses its target, in a few words."""
        if self.r_hat > MAX_R_HAT:
            return f"R-hat is {self.r_hat:.3f}"
        return f"the effective sample size is {self.ess:,.0f}"

    def __str__(self) -> str:
        return (
            f"R-hat is {self.r_hat:.3f} (at most {MAX_R_HAT} is wanted) and the effective sample "
            f"size is {self.ess:,.0f} (at least {MIN_ESS} is wanted)"
        )


def diagnose(draws: np.ndarray, stop_at_failure: bool = False) -> Convergence:
    """Diagnose chains x draws x (intercept, coefficients, sigma), the most suspect first."""
    if draws.shape[2] > MOST_DIAGNOSED:
        sizes = np.einsum("ijk,ijk->k", draws, draws)
        sizes[[0, -1]] = np.inf
        draws = draws[..., np.sort(np.argsort(-sizes)[:MOST_DIAGNOSED])].astype(float)
    spread = draws.var(axis=(0, 1))
    varying = np.flatnonzero(np.ptp(draws, axis=(0, 1)))
    order = varying[np.argsort(-draws.mean(axis=1).var(axis=0)[varying] / spread[varying])]
    worst = Convergence(1.0, float(draws[..., 0].size))
    for start in range(0, len(order), _BATCH):
        batch = np.ascontiguousarray(draws[..., order[start : start + _BATCH]].transpose(2, 0, 1))
        with np.errstate(divide="ignore", invalid="ignore"):  # a stuck chain has no variance
            r_hats, sizes = r_hat_and_ess(batch)
        r_hat, ess = np.nan_to_num(r_hats, nan=np.inf).max(), np.nan_to_num(sizes).min()
        worst = Convergence(max(worst.r_hat, float(r_hat)), min(worst.ess, float(ess)))
        if stop_at_failure and not worst.converged:
            break
    return worst


def r_hat_and_ess(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For parameters x chains x draws: the figures of `Convergence`, for each parameter."""
    half = draws.shape[2] // 2
    split = np.concatenate([draws[..., :half], draws[..., -half:]], axis=1)
    bulk = _normal_scores(split)
    folded = _normal_scores(np.abs(split - np.median(split, axis=(1, 2), keepdims=True)))
    tails = np.quantile(draws, [0.05, 0.95], axis=(1, 2), keepdims=True)
    sizes = [_ess(each) for each in (bulk, *(split <= tails).astype(float))]
    return np.maximum(_r_hat(bulk), _r_hat(folded)), np.min(sizes, axis=0)


def _normal_scores(draws: np.ndarray) -> np.ndarray:
    count = draws[0].size
    ranks = rankdata(draws.reshape(len(draws), count), axis=1)
    scores = ndtri((np.arange(2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4))  # ties rank by halves
    return scores[(2 * ranks).astype(np.intp)].reshape(draws.shape)


def _variances(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Within the chains, and the estimate of the posterior's that adds the spread between them."""
    within, length = draws.var(axis=2, ddof=1).mean(axis=1), draws.shape[2]
    return within, within * (1 - 1 / length) + draws.mean(axis=2).var(axis=1, ddof=1)


def _r_hat(draws: np.ndarray) -> np.ndarray:
    within, whole = _variances(draws)
    return np.sqrt(whole / within)


def _ess(draws: np.ndarray) -> np.ndarray:
    """Autocorrelations are summed in pairs while those stay positive, and made to fall (Geyer)."""
    (within, whole), (_, n_chains, length) = _variances(draws), draws.shape
    spectrum = fft.rfft(draws - draws.mean(axis=2, keepdims=True), 2 * length)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=1)
    covariances = fft.irfft(power)[:, : (length - 1) // 2 * 2] / length
    correlations = 1 - (within[:, None] - covariances) / whole[:, None]
    correlations[:, 0] = 1
    pairs = correlations[:, ::2] + correlations[:, 1::2]
    counts = np.logical_and.accumulate(pairs > 0, axis=1)
    counts[:, -1] = False
    summed = (np.minimum.accumulate(pairs, axis=1) * counts).sum(axis=1)
    following = correlations[np.arange(len(draws)), 2 * counts.sum(axis=1)]
    time = np.maximum(2 * summed - 1 + np.maximum(following, 0), 1 / np.log10(n_chains * length))
    return n_chains * length / np.where(whole > 0, time, 1)
