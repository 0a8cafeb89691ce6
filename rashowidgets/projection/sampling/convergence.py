"""Whether Markov chains have run long enough (Vehtari et al. 2021)."""

from typing import NamedTuple

import numpy as np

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
    from arviz_stats.base import array_stats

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
            r_hat = np.nan_to_num(array_stats.rhat(batch), nan=np.inf).max()
            bulk = array_stats.ess(batch, method="bulk")
            tail = array_stats.ess(batch, method="tail", prob=(0.05, 0.95))
        ess = np.nan_to_num([bulk, tail]).min()
        worst = Convergence(max(worst.r_hat, float(r_hat)), min(worst.ess, float(ess)))
        if stop_at_failure and not worst.converged:
            break
    return worst
