import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logsumexp
from sklearn.linear_model import LinearRegression, PoissonRegressor
from sklearn.neighbors import KNeighborsRegressor

import rashowidgets as rw
from rashowidgets.projection.sampling import sampler
from rashowidgets.projection.settings import FAMILIES

pytestmark = [
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
    pytest.mark.filterwarnings("ignore::rashowidgets.runtime.notices.Notice"),
]

QUICK = {"max_iterations": 400, "n_draws": 400, "n_jobs": 1}
N = 200
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(N, 4)), columns=list("abcd"))
X["c"] += X["a"]
LINEAR = 0.8 * X["a"] - 0.4 * X["b"]
OFFSET = rng.normal(9, 1, N)
TARGETS = {
    "gaussian": LINEAR + rng.normal(size=N),
    "logistic": (rng.random(N) < expit(2 * LINEAR)).astype(int),
    "poisson": pd.Series(rng.poisson(np.exp(LINEAR))),
}
EVENTS = rng.poisson(np.exp(LINEAR + OFFSET - 9))
COUNTS, SURVEY = rng.integers(0, 4, N), np.rint(rng.lognormal(8, 0.6, N))


def search(family, **settings):
    if family == "logistic":
        return rw.ProjectionClassifier(**QUICK | settings)
    return rw.ProjectionRegressor(family, **QUICK | settings)


@pytest.mark.parametrize(
    ("family", "method"), [("gaussian", "forward"), ("logistic", "forward"), ("poisson", "l1")]
)
def test_counts_equal_repeated_rows(family, method):
    y, proj = TARGETS[family], search(family, cv=2, method=method)
    proj.fit(X.loc[X.index.repeat(COUNTS)], y.repeat(COUNTS))
    draws, path = proj.suggested_.draws, proj.path_
    proj.fit(X, y, sample_weight=COUNTS)
    pd.testing.assert_frame_equal(proj.suggested_.draws, draws, atol=1e-5)
    shown = path.columns.drop("agreement")
    pd.testing.assert_frame_equal(proj.path_[shown], path[shown], atol=1e-4)


@pytest.mark.parametrize("family", ["logistic", "poisson"])
def test_the_weighted_posterior_of_a_rare_term_is_that_of_repeated_rows(family):
    x, y = np.c_[np.ones(N), X["a"], 3.0 * (X["b"] > 1.3)], TARGETS[family].to_numpy(float)
    counts = 1 + 3 * (y > 0) * (X["b"] > 1.3).to_numpy()

    def run(x, y, seed, weights=None):
        seed = np.random.SeedSequence(seed)
        found = sampler.sample(FAMILIES[family], x, y, 0.3, seed, 500, 1000, False, weights=weights)
        return found.draws.reshape(-1, 4)[:, :3]

    weighted, repeated = run(x, y, 0, counts * 1.0), run(x.repeat(counts, 0), y.repeat(counts), 1)
    assert stats.ks_2samp(weighted, repeated).statistic.max() < 0.06


def test_survey_weights_leave_the_posterior_as_wide_as_the_estimate_varies():
    proj = search("gaussian").fit(X, TARGETS["gaussian"], sample_weight=SURVEY)
    outcomes = LINEAR.to_numpy()[:, None] + np.random.default_rng(1).normal(size=(N, 2000))
    slopes = LinearRegression().fit(X, outcomes, SURVEY).coef_[:, 1]
    assert proj.draws_["b"].std() == pytest.approx(slopes.std(), rel=0.25)
    plain = search("gaussian").fit(X, TARGETS["gaussian"])
    assert proj.path_["mse_se"][0] > plain.path_["mse_se"][0]


@pytest.fixture(scope="module")
def rates():
    return search("poisson").fit(X, EVENTS, sample_weight=SURVEY, offset=OFFSET)


def test_an_offset_gives_rates_in_the_unit_of_the_exposure(rates):
    np.testing.assert_allclose(rates.draws_.mean(), [-9, 0.8, -0.4, 0, 0], atol=0.15)
    np.testing.assert_allclose(rates.predict(X, offset=OFFSET), rates.predict(X) * np.exp(OFFSET))
    rescaled = search("poisson").fit(X, EVENTS, sample_weight=SURVEY, offset=OFFSET - 9)
    np.testing.assert_allclose(rescaled.predict(X), rates.predict(X) * np.exp(9), 1e-4)
    _, lower, upper = rates.suggested_.predict_interval(X, offset=OFFSET).to_numpy().T
    assert np.mean((lower <= EVENTS) & (upper >= EVENTS)) > 0.88
    assert rates.suggested_.simulate(X, offset=OFFSET).mean() == pytest.approx(EVENTS.mean(), 0.1)


def test_a_projection_is_the_weighted_fit_to_each_draws_means(rates):
    means = np.exp(np.c_[np.ones(N), X] @ rates.draws_.iloc[7])
    weights = SURVEY * np.exp(OFFSET)
    plain = PoissonRegressor(alpha=0, tol=1e-12).fit(X[["c"]], means * 1e4, weights)
    expected = plain.intercept_ - np.log(1e4), plain.coef_[0]
    np.testing.assert_allclose(rates.project(["c"]).draws.iloc[7], expected, 1e-5)


def test_outside_draws_are_reweighted_to_forget_a_rows_whole_weight(rates):
    given = {"sample_weight": SURVEY, "offset": OFFSET}
    proj = search("poisson").fit(X, EVENTS, rates.draws_, **given)
    means = np.exp(rates.draws_.to_numpy() @ np.c_[np.ones(N), X].T + OFFSET)
    density, weights = (
        stats.poisson.logpmf(EVENTS, means),
        SURVEY * SURVEY.sum() / (SURVEY @ SURVEY),
    )
    expected = logsumexp((1 - weights) * density, 0) - logsumexp(-weights * density, 0)
    is_sound = proj.loo_["pareto_k"] < 0.3
    np.testing.assert_allclose(proj.loo_["elpd_loo"][is_sound], expected[is_sound], atol=0.02)

    def refit(X, y, sample_weight, offset):
        np.testing.assert_array_equal(offset, OFFSET[X.index])
        return rates.draws_

    by_folds = search("poisson", cv=2).fit(X, EVENTS, rates.draws_, refit=refit, **given)
    np.testing.assert_allclose(by_folds.loo_["mu_loo"], means.mean(axis=0))
    with pytest.raises(ValueError, match="refit must also take"):
        proj.fit(X, EVENTS, rates.draws_, refit=lambda X, y: None, **given)


def test_another_reference_is_fitted_on_weighted_rates():
    proj = search("poisson", reference=PoissonRegressor(alpha=0)).fit(X, EVENTS, offset=OFFSET)
    plain = PoissonRegressor(alpha=0).fit(X, EVENTS / np.exp(OFFSET - 9), np.exp(OFFSET - 9))
    np.testing.assert_allclose(proj.draws_.mean(), [plain.intercept_ - 9, *plain.coef_], atol=0.05)
    with pytest.raises(ValueError, match="takes no sample_weight"):
        search("gaussian", reference=KNeighborsRegressor()).fit(X, EVENTS, sample_weight=SURVEY)
    with pytest.raises(ValueError, match="offset is for counts"):
        search("gaussian").fit(X, EVENTS, offset=OFFSET)


def test_validate_carries_weights_and_offsets(rates):
    validated = rates.validate(cv=2)
    truth = np.average((np.exp(LINEAR + OFFSET - 9) - EVENTS) ** 2, weights=SURVEY)
    assert 0.7 * truth < validated["error"][0] < 2.5 * truth < validated["baseline_error"][0]


@pytest.mark.parametrize("kind", ["swag", "projection"])
def test_explorers_weigh_their_test_rows(kind, rates):
    if kind == "swag":
        rates = rw.SwagRegressor("poisson", max_size=2, cv=3)
        rates.fit(X, EVENTS, sample_weight=SURVEY, offset=OFFSET)
    new, given = X + 0.01, {"sample_weight": COUNTS, "offset": OFFSET}
    explorer = rw.explore(rates, test=(new, EVENTS, given)).wait()
    expected = np.average((rates.models_[0].predict(new, OFFSET) - EVENTS) ** 2, weights=COUNTS)
    assert explorer.test_errors(rates.models_[:1]).iloc[0] == pytest.approx(expected)
    explorer.close()
    with pytest.raises(ValueError, match="fitted with an offset"):
        rw.explore(rates, test=(new, EVENTS))
