"""Each family, on arrays and in kernels, against scipy's distributions."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from rashowidgets.runtime.jit import kernel
from rashowidgets.solvers.glm import families
from rashowidgets.solvers.simd.vectors import WIDTH, load, store

PREDICTOR = np.linspace(-6, 6, 4 * WIDTH)
CASES = [
    (families.Gaussian(), stats.norm),
    (families.Logistic(), lambda predictor: stats.bernoulli(expit(predictor))),
    (families.Poisson(), lambda predictor: stats.poisson(np.exp(predictor))),
]


def log_density(distribution, y):
    return distribution.logpmf(y) if hasattr(distribution.dist, "pmf") else distribution.logpdf(y)


@kernel
def evaluate(code, predictor, y, out):
    for at in range(0, len(y), WIDTH):
        mean, part, norm = families.mean_and_loss(code, load(predictor, at), load(y, at))
        store(out, (0, at), mean)
        store(out, (1, at), families.variance(code, mean))
        store(out, (2, at), part)
        store(out, (3, at), norm)


@pytest.mark.parametrize(("family", "distribution"), CASES)
def test_on_arrays(family, distribution):
    expected = distribution(PREDICTOR)
    y, mean = expected.rvs(random_state=0) * 1.0, family.mean(PREDICTOR)
    assert mean == pytest.approx(expected.mean())
    assert family.link(mean) == pytest.approx(PREDICTOR)
    assert family.variance(mean) == pytest.approx(expected.var())
    found = family.log_density(y, PREDICTOR[:, None], np.ones(1))[:, 0]
    assert found == pytest.approx(log_density(expected, y))
    assert family.mean(family.intercepts(y)) == pytest.approx([y.mean()])


@pytest.mark.parametrize(("family", "distribution"), CASES)
def test_in_kernels(family, distribution):
    expected = distribution(PREDICTOR)
    y = expected.rvs(random_state=0) * 1.0
    here, at_zero = np.empty((2, 4, len(y)))
    evaluate(family.code, PREDICTOR, y, here)
    evaluate(family.code, 0 * PREDICTOR, y, at_zero)
    assert here[0] == pytest.approx(expected.mean())
    assert here[1] == pytest.approx(expected.var())
    rise = here[2] - at_zero[2] + np.log(here[3] / at_zero[3])
    assert rise == pytest.approx(log_density(distribution(0), y) - log_density(expected, y))


def test_intercepts_give_the_shares_of_the_classes():
    family = families.for_classes(3)
    intercepts = family.intercepts(np.array([0, 1, 1, 2, 2, 2]))
    assert family.scores(intercepts[:, None])[0] == pytest.approx([1 / 6, 2 / 6, 3 / 6])


@pytest.mark.parametrize(
    "family", [families.Logistic(), families.Poisson(), families.Multinomial(3)]
)
def test_intercepts_are_finite_when_every_outcome_is_zero(family):
    assert np.isfinite(family.intercepts(np.zeros(10, dtype=int))).all()
