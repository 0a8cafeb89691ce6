import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from rashowidgets.projection.sampling.convergence import r_hat_and_ess


@pytest.mark.parametrize("length", [25, 500])
def test_diagnostics_are_those_of_arviz(length):
    noise = np.random.default_rng(0).standard_t(3, (6, 4, length))
    memories = [-0.5, 0, 0.5, 0.9, 0.99, 0.3]
    draws = np.array([lfilter([1], [1, -m], own) for m, own in zip(memories, noise, strict=True)])
    draws[-1] = draws[-1].round() + np.arange(4)[:, None] / 2  # ties, and chains that disagree
    r_hat, ess = r_hat_and_ess(draws)
    bulk = array_stats.ess(draws, method="bulk")
    tail = array_stats.ess(draws, method="tail", prob=(0.05, 0.95))
    np.testing.assert_allclose(r_hat, array_stats.rhat(draws), rtol=1e-10)
    np.testing.assert_allclose(ess, np.minimum(bulk, tail), rtol=0.01)
