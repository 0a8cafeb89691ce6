import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from rashowidgets.projection import settings as projection_settings
from rashowidgets.projection.references import reference
from rashowidgets.projection.references.descent import descend
from tests.projection import tables
from tests.projection.tables import FAMILIES, MEAN, estimator, predictor, simulate


@pytest.fixture(scope="module", params=FAMILIES)
def case(request):
    X, y = simulate(request.param)
    X["twin"], X["sum"] = X["a"], X["b"] + X["c"]
    return request.param, X, y, estimator(request.param, n_draws=300).fit(X, y)


@settings(max_examples=15)
@given(st.lists(st.sampled_from([*"abcde", "twin", "sum"]), unique=True))
def test_each_draw_minimizes_its_divergence(case, names):
    family, X, _, proj = case
    draws = proj.project(names).draws
    assert list(draws) == ["intercept", *names, *["sigma"] * (family == "gaussian")]
    gaps = MEAN[family](predictor(proj.draws_, X)) - MEAN[family](predictor(draws, X))
    # The loss is convex, so it is least where its gradient vanishes.
    np.testing.assert_allclose(gaps.mean(axis=0), 0, atol=1e-7)
    np.testing.assert_allclose(((X - X.mean()) / X.std())[names].T @ gaps / len(X), 0, atol=1e-7)
    if family == "gaussian":
        variance = proj.draws_["sigma"] ** 2 + (gaps**2).mean(axis=0)
        np.testing.assert_allclose(draws["sigma"] ** 2, variance)


@pytest.mark.parametrize("family", ["logistic", "poisson"])
def test_descent_comes_close_to_each_projection(family):
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(rng.normal(size=(200, 20)))[0]
    truth = 8 * rng.normal(size=(20, 50)) * np.linspace(0, 0.6, 50)
    means = MEAN[family](basis @ truth).T
    found = descend(projection_settings.FAMILIES[family], basis, np.zeros(means.shape), means)
    np.testing.assert_allclose(found, truth, atol=0.05)


def test_error_and_lost_power(case):
    family, X, y, proj = case
    model = proj.project(["c", "a"])
    weights = tables.loo_log_weights(family, proj.draws_, X, y)
    kept = ~proj.loo_["refitted"].to_numpy()
    expected = -tables.loo(family, model.draws, X, y, weights).mean()
    assert model.error == pytest.approx(expected, abs=1e-8 if kept.all() else 5e-3)
    lost, whole = (
        tables.divergences(family, proj.draws_, m.draws, X).mean()
        for m in (model, proj.project([]))
    )
    assert model.lost_power == pytest.approx(lost / whole)


def test_duplicates_share_their_effect(case):
    *_, proj = case
    alone, both = proj.project(["a"]).draws, proj.project(["a", "twin"]).draws
    np.testing.assert_allclose(both[["a", "twin"]], alone[["a", "a"]] / 2, rtol=1e-6)


def test_predictions_average_over_the_draws(case):
    family, X, _, proj = case
    expected = MEAN[family](predictor(proj.suggested_.draws, X)).mean(axis=1)
    found = proj.predict_proba(X)[:, 1] if family == "logistic" else proj.predict(X)
    np.testing.assert_allclose(found, expected)


def test_the_mean_probability_decides_even_where_the_mean_predictor_differs():
    X, y = simulate("logistic", 25, (3, 0))
    model = estimator("logistic").fit(X, y).project(["a", "b"])
    grid = pd.DataFrame({"a": np.linspace(X["a"].min(), X["a"].max(), 3000), "b": X["b"].max()})
    expected = model.predict_proba(grid).argmax(axis=1)
    assert (expected != (predictor(model.draws, grid).mean(axis=1) > 0)).any()
    np.testing.assert_array_equal(model.predict(grid), expected)


def test_large_tables_are_scored_roughly_but_projected_exactly(monkeypatch):
    X, y = simulate("logistic")
    exact = estimator("logistic", n_draws=200).fit(X, y)
    monkeypatch.setattr(reference, "_ROUGH_FROM_CELLS", 0)
    rough = estimator("logistic", n_draws=200).fit(X, y)
    assert 0 < (rough.path_["elpd"] - exact.path_["elpd"]).abs().max() < 0.02
    pd.testing.assert_frame_equal(rough.suggested_.draws, exact.suggested_.draws, check_exact=True)


def test_intervals_are_quantiles_of_the_predictive_mixture(case):
    family, X, _, proj = case
    model, X = proj.project(["a", "b"]), X[:20].set_axis(list("abcdefghijklmnopqrst"))
    found, mean = model.predict_interval(X, level=0.8), MEAN[family](predictor(model.draws, X))
    assert found.index.equals(X.index)
    for name, share in (("lower", 0.1), ("upper", 0.9)):
        bound = found[[name]].to_numpy()
        if family == "poisson":
            below, at = (stats.poisson.cdf(bound - step, mean).mean(axis=1) for step in (1, 0))
            assert ((below < share) & (share <= at)).all()
        elif family == "gaussian":
            shares = stats.norm.cdf(bound, mean, model.draws["sigma"].to_numpy()).mean(axis=1)
            np.testing.assert_allclose(shares, share, atol=1e-4)
        else:
            np.testing.assert_allclose((mean <= bound).mean(axis=1), share, atol=0.005)


def test_simulated_outcomes_resemble_the_data(case):
    _, X, y, proj = case
    outcomes = proj.suggested_.simulate(X, n=400)
    assert outcomes.shape == (400, len(X))
    assert outcomes.mean() == pytest.approx(y.mean(), abs=0.05 * y.std())
    assert outcomes.std() == pytest.approx(y.std(), rel=0.15)


def test_a_category_has_a_coefficient_for_each_level_but_the_first():
    X, y = simulate("gaussian", 200)
    X["site"] = np.resize(["north", "south", "west"], len(X))
    proj = estimator("gaussian").fit(X, y + X["site"].map({"north": 0, "south": 40, "west": -25}))
    assert proj.path_["variable"][1] == "site"
    effects = proj.project(["a", "b", "site"]).draws.mean()
    np.testing.assert_allclose(effects[["site=south", "site=west"]], [40, -25], atol=4)


def test_a_variable_may_be_called_sigma_or_intercept():
    X, y = simulate("gaussian", effects=(1, 1))
    X.columns = ["sigma", "intercept"]
    draws = estimator("gaussian").fit(X, y).draws_
    assert list(draws) == ["(intercept)", "sigma", "intercept", "(sigma)"]
    pd.testing.assert_frame_equal(estimator("gaussian").fit(X, y, draws=draws).draws_, draws)
