import gc

import numba
import numpy as np
import pytest
from scipy import stats
from sklearn.exceptions import ConvergenceWarning

import rashowidgets as rw
from rashowidgets.projection import settings as projection_settings
from rashowidgets.projection.sampling import sampler, tuning, variates
from rashowidgets.projection.sampling.convergence import diagnose
from tests.projection.tables import FAMILIES, estimator, log_density, outcome, simulate

TAU0 = 0.3


def from_prior(family, n_terms, size, rng):
    """Draws x (intercept, coefficients), and sigma."""
    sigma = rng.exponential(size=size) if family == "gaussian" else np.ones(size)
    tau = TAU0 * sigma * np.abs(rng.standard_cauchy(size))
    scales = tau[:, None] * np.abs(rng.standard_cauchy((size, n_terms)))
    slab = 2.5**2 * 2 / rng.gamma(2, size=(size, 1))
    slopes = rng.normal(size=scales.shape) / np.sqrt(scales**-2 + 1 / slab)
    return np.c_[rng.normal(0, 2.5, size), slopes], sigma


def design(n_rows, rng):
    """Two close columns, and one that marks a single row."""
    x = np.c_[rng.normal(size=(n_rows, 2)), np.arange(n_rows) == 0]
    x[:, 1] = 0.3 * x[:, 1] - x[:, 0]
    return np.c_[np.ones(n_rows), (x - x.mean(axis=0)) / x.std(axis=0)]


def run(family, x, y, seed, n_draws, iterations):
    seed = np.random.SeedSequence(seed)
    found = sampler.sample(
        projection_settings.FAMILIES[family], x, y * 1.0, TAU0, seed, n_draws, iterations, False
    )
    return found.draws.reshape(-1, x.shape[1] + 1)


@pytest.mark.parametrize("family", FAMILIES)
def test_simulation_based_calibration(family):
    rng = np.random.default_rng(0)
    x, ranks = design(14, rng), []
    for seed, (truth, sigma) in enumerate(zip(*from_prior(family, 3, 150, rng), strict=True)):
        y = outcome(family, np.minimum(x @ truth, 35), rng, sigma)
        draws = np.vstack([np.r_[truth, sigma], run(family, x, y, seed, 25, 250)])
        fit = log_density(family, y[:, None], x @ draws[:, :-1].T, draws[:, -1]).sum(axis=0)
        quantities = np.c_[draws if family == "gaussian" else draws[:, :-1], abs(draws[:, 1]), fit]
        ranks.append(((quantities[1:] < quantities[0]).sum(axis=0) + rng.random()) / len(draws))
    for shares in np.transpose(ranks):
        assert stats.kstest(shares, "uniform").pvalue > 0.001
        assert stats.kstest(2 * abs(shares - 0.5), "uniform").pvalue > 0.001


@pytest.mark.parametrize("sleep_level", [0, 3])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_posterior_is_the_prior_weighted_by_the_likelihood(family, sleep_level, monkeypatch):
    if sleep_level:  # as on a wide table, though here the data do bear on terms that sleep
        monkeypatch.setattr(tuning, "_SLEEP_SCALE", np.inf)
        monkeypatch.setattr(tuning, "_FEWEST_AWAKE", 4 / sleep_level)
    rng = np.random.default_rng(1)
    x = design(13, rng)
    y = outcome(family, 0.5 * x[:, 1], rng)
    coefficients, sigma = from_prior(family, 3, 600_000, rng)
    with np.errstate(all="ignore"):
        weights = np.exp(log_density(family, y[:, None], x @ coefficients.T, sigma).sum(axis=0))
    weights = np.nan_to_num(weights) / np.nansum(weights)
    draws = run(family, x, y, 0, 5000, 20_000)
    for exact, sampled in zip(np.c_[coefficients, sigma].T, draws.T, strict=True):
        for view in (np.positive, np.abs):
            cuts = np.quantile(view(sampled), [0.05, 0.25, 0.5, 0.75, 0.95])
            expected = [weights @ (view(exact) <= cut) for cut in cuts]
            found = [np.mean(view(sampled) <= cut) for cut in cuts]
            np.testing.assert_allclose(found, expected, atol=0.02)


def test_a_table_with_more_terms_than_rows_has_one_posterior_however_many_sleep(monkeypatch):
    rng = np.random.default_rng(0)
    x = np.c_[np.ones(12), rng.normal(size=(12, 60))]
    y = outcome("logistic", 3 * x[:, 1], rng)
    awake = run("logistic", x, y, 0, 1000, 12_000)
    monkeypatch.setattr(tuning, "_SLEEP_SCALE", np.inf)
    monkeypatch.setattr(tuning, "_FEWEST_AWAKE", 10)
    asleep = run("logistic", x, y, 1, 1000, 12_000)
    for view in (lambda d: d[:, 1], lambda d: d[:, :-1] @ x[0], lambda d: np.median(abs(d), 1)):
        assert stats.ks_2samp(view(awake), view(asleep)).statistic < 0.1


def test_random_numbers_have_their_distributions():
    @numba.njit
    def draw(state, out):
        for row in out:
            row[0], row[1] = variates.normal(state), variates.half_cauchy(state)
            row[2] = variates.gamma(state, 1.5)

    draw(np.zeros(1, dtype=np.uint64), found := np.empty((100_000, 3)))
    for values, law in zip(found.T, [stats.norm, stats.halfcauchy, stats.gamma(1.5)], strict=True):
        assert stats.kstest(values, law.cdf).pvalue > 0.01


def test_it_runs_on_until_the_chains_agree(monkeypatch):
    monkeypatch.setattr(sampler, "_LONGEST_FIRST_RUN", 500)
    X, y = simulate("logistic", 60, [3, 1, *[0] * 10], correlation=0.7)
    found = rw.ProjectionClassifier(max_size=0).fit(X, y).convergence_
    assert found.converged
    assert found.n_iterations > 500


def test_a_rare_category_of_one_class_does_not_hold_it_up():
    X, y = simulate("logistic", 1000, [1, 0])
    X["kind"] = np.where(y.index.isin(y.index[y == 1][:2]), "rare", "common")
    assert rw.ProjectionClassifier(max_size=0, max_iterations=2000).fit(X, y).convergence_.converged


def test_it_says_when_it_could_not_get_there():
    with pytest.warns(ConvergenceWarning, match="R-hat is .* raise max_iterations"):
        proj = rw.ProjectionRegressor(max_iterations=50).fit(*simulate("gaussian"))
    assert not proj.convergence_.converged
    assert "did not converge" in repr(proj)
    assert "did not converge" in repr(proj.models_)


def test_one_stray_chain_of_one_parameter_is_noticed():
    draws = np.random.default_rng(0).normal(size=(4, 500, 40))
    assert diagnose(draws).converged
    draws[2, :, 33] *= 2
    assert not diagnose(draws, stop_at_failure=True).converged


def test_of_very_many_parameters_the_large_ones_and_sigma_are_diagnosed():
    for stray, size in ((700, 5), (-1, 0.001)):
        draws = np.random.default_rng(0).normal(size=(4, 500, 900))
        draws[2, :, stray] += 1
        draws[..., stray] *= size
        assert diagnose(draws, stop_at_failure=True).r_hat > 1.05


def test_sampling_leaves_no_objects_behind():
    x, counts = design(13, np.random.default_rng(0)), []
    for _ in range(4):
        run("gaussian", x, x[:, 1] + x[:, 2] ** 2, 0, 25, 25)
        gc.collect()
        counts.append(len(gc.get_objects()))
    assert counts[-1] - counts[1] < 10


def test_duplicate_columns_take_turns():
    X, y = simulate("gaussian", 300, [1, 0, 0, 0, 0, 0])
    proj = rw.ProjectionRegressor().fit(X.assign(twin=X["a"]), y)
    assert proj.convergence_.converged
    assert (proj.draws_["a"] > proj.draws_["twin"]).mean() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("family", FAMILIES)
def test_expected_nonzero_sets_the_shrinkage(family):
    X, y = simulate(family, 80, [0] * 12)
    tight, loose = (estimator(family, expected_nonzero=n, max_size=0).fit(X, y) for n in (0.1, 6))
    assert (tight.draws_[list(X)].std() < loose.draws_[list(X)].std()).all()
