"""With no settings, the answers are ones to act on."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.metrics import mean_squared_error, roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import rashowidgets as rw
from rashowidgets.swag.search import stepwise as search
from rashowidgets.swag.search.proposals import extend_best_first


def sum_of_columns(n_rows, n_columns, weights, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    return X, X[:, : len(weights)] @ weights + 0.3 * rng.normal(size=n_rows)


@pytest.mark.parametrize(
    ("n_rows", "n_columns", "weights"),
    [(300, 50, [1] * 6), (300, 50, [1] * 14), (300, 20, [100] + [0.5] * 9), (200, 800, [8, 0.5])],
    ids=["six", "fourteen", "one dominates", "one hides behind another"],
)
def test_no_final_model_lacks_a_variable_that_matters(n_rows, n_columns, weights):
    swag = rw.SwagRegressor(cv=10).fit(*sum_of_columns(n_rows, n_columns, weights))
    X, y = sum_of_columns(2000, n_columns, weights, seed=1)
    assert swag.models_.filter(uses=range(len(weights))).count == swag.models_.count
    assert mean_squared_error(y, swag.predict(X)) < 0.125
    assert swag.max_size_ == swag.evaluated_["size"].max()


def test_the_search_ends_soon_after_the_error_stops_falling():
    assert rw.SwagRegressor().fit(*sum_of_columns(1000, 40, [1] * 8)).max_size_ in (11, 12)


def test_a_limit_that_binds_is_named(monkeypatch):
    with pytest.warns(rw.Notice, match="still falling at 10 variables.*rows support"):
        swag = rw.SwagRegressor().fit(*sum_of_columns(100, 16, 0.5 ** np.arange(-12, 4)))
    assert "still falling" in repr(swag)
    monkeypatch.setattr(search, "_MOST_LATE_SECONDS", 0)
    with pytest.warns(rw.Notice, match="still falling at 7 variables.*slow"):
        rw.SwagRegressor().fit(*sum_of_columns(1000, 16, [1] * 12))


def test_a_default_search_goes_on_from_a_shorter_one():
    X, y = sum_of_columns(200, 15, [1] * 8)
    swag = rw.SwagRegressor(max_size=3, cv=5, warm_start=True).fit(X, y)
    whole = rw.SwagRegressor(cv=5).fit(X, y).evaluated_
    for max_size in (None, 15, None):
        swag.set_params(max_size=max_size).fit(X, y)
    pd.testing.assert_frame_equal(swag.evaluated_, whole)


@given(st.integers(4, 12), st.integers(1, 3), st.integers(1, 80), st.integers(0, 99))
def test_the_best_model_is_extended_first(n_variables, size, most, seed):
    rng = np.random.default_rng(seed)
    parents = np.unique([np.sort(rng.permutation(n_variables)[:size]) for _ in range(6)], axis=0)
    additions, n_common = rng.permutation(n_variables), n_variables - 2
    found = [frozenset(row) for row in extend_best_first(parents, additions, n_common, most)]
    of_best = [frozenset([*parents[0], v]) for v in additions if v not in parents[0]]
    common = {frozenset([*p, v]) for p in parents for v in additions[:n_common] if v not in p}
    assert len(found) == len(set(found)) >= min(most, len(common))
    assert len(found) <= most
    assert set(found) <= common | set(of_best)
    assert set(of_best[: int(0.75 * most)]) <= set(found)


def test_a_wide_table_gets_unlike_models_that_beat_their_best():
    def measurements(n_rows, seed):
        rng = np.random.default_rng(seed)
        y = np.arange(n_rows) % 2
        return rng.normal(size=(n_rows, 240)) + 0.3 * y[:, None], y

    swag = rw.SwagClassifier(cv=8, max_size=6).fit(*measurements(120, 0))
    X, y = measurements(1000, 1)
    together, best = (roc_auc_score(y, m.predict_proba(X)[:, 1]) for m in (swag, swag.models_[0]))
    assert together > best + 0.05
    assert swag.models_.to_frame()["error"].max() == swag.threshold_


def test_no_final_lasso_counts_a_variable_without_a_slope():
    swag = rw.SwagRegressor("lasso", cv=5).fit(*sum_of_columns(300, 12, [1, 1]))
    assert any((m.coefficients["coefficient"] == 0).any() for m in swag.candidates_[:30])
    assert all((m.coefficients["coefficient"] != 0).all() for m in swag.models_)


def test_probabilities_rank_the_rows_of_a_rare_class():
    X, risk = sum_of_columns(4000, 8, [0.15, 0.1, 0.1])
    y = risk > np.quantile(risk, 0.96)
    swag = rw.SwagClassifier().fit(X[:1500], y[:1500])
    chances = swag.predict_proba(X[1500:])
    each = [model.predict_proba(X[1500:]) for model in swag.models_]
    np.testing.assert_allclose(chances, np.mean(each, axis=0))
    np.testing.assert_array_equal(swag.predict(X[1500:]), chances[:, 1] > 0.5)
    ideal = roc_auc_score(y[1500:], X[1500:, :3] @ [3, 2, 2])
    assert roc_auc_score(y[1500:], chances[:, 1]) > ideal - 0.02


@pytest.mark.parametrize("estimator", ["logistic", GaussianNB(), LinearSVC()], ids=str)
def test_the_error_rate_stands_beside_the_brier_score(table, estimator):
    X, y = table[0].iloc[:, :3], table[1]
    swag = rw.SwagClassifier(estimator, max_size=2, cv=3).fit(X, y)
    best = swag.models_.to_frame().iloc[0]
    if estimator == "logistic":
        estimator = make_pipeline(StandardScaler(), LogisticRegression())
    accuracy = cross_val_score(estimator, X[list(best["variables"])], y, cv=swag.cv_)
    assert best["error_rate"] == pytest.approx(1 - accuracy.mean())


def test_costs_decide_for_the_set_as_for_its_models(table):
    swag = rw.SwagClassifier(max_size=2, cv=3, scoring={(1, 0): 9}).fit(*table)
    np.testing.assert_array_equal(swag.predict(table[0]), swag.predict_proba(table[0])[:, 1] > 0.1)


def test_an_estimator_without_probabilities_shows_none(table):
    X, y = table[0].iloc[:, :5], table[1]
    swag = rw.SwagClassifier(LinearSVC(), max_size=2, cv=3).fit(X, y)
    assert not hasattr(swag, "predict_proba")
    for models in (swag.models_, swag.models_[0]):
        with pytest.raises(TypeError, match="no probabilities"):
            models.predict_proba(X)
    np.testing.assert_array_equal(swag.predict(X), swag.models_.votes(X).idxmax(axis=1))
    best = swag.models_[0]
    assert set(best.variables) < {"x0", "x1", "x2"}
    assert swag.test_errors(X, y)["test_error"][0] == pytest.approx(best.error, rel=0.25)


def durations(years, n_rows=300):
    rng = np.random.default_rng(0)
    start, seconds = 1.7e9 + rng.uniform(0, years * 3.15e7, n_rows), rng.normal(90, 30, n_rows)
    X = pd.DataFrame({"start": start, "end": start + seconds, "other": rng.normal(size=n_rows)})
    return X, seconds


@pytest.mark.parametrize("years", [0.01, 1, 50])
@pytest.mark.parametrize("is_tidy", [True, False])
def test_a_small_difference_of_large_columns_is_found(years, is_tidy):
    X, seconds = durations(years)
    y = seconds / 30 + 0.1 * np.random.default_rng(1).normal(size=len(X))
    if not is_tidy:
        X = X.assign(twin=X["end"], other=X["other"].mask(X["other"] > 1), kind=["a", "b"] * 150)
    swag = rw.SwagRegressor(cv=5).fit(X, y)
    pair = swag.candidates_.filter(uses=["start", "end"], max_size=2)[0]
    tidy = np.column_stack([(X["start"] - 1.7e9) / X["start"].std(), seconds])
    errors = cross_val_score(
        LinearRegression(), tidy, y, cv=swag.cv_, scoring="neg_mean_squared_error"
    )
    assert pair.error == pytest.approx(-errors.mean(), rel=1e-4)
    np.testing.assert_allclose(
        pair.predict(X), LinearRegression().fit(tidy, y).predict(tidy), atol=1e-4
    )
    for fitted in (swag, swag.full_model()):
        assert mean_squared_error(y, fitted.predict(X)) < 0.011


def test_counts_and_aic_find_that_difference_too():
    X, seconds = durations(50)
    counts = np.random.default_rng(1).poisson(np.exp(seconds / 60))
    tidy = np.column_stack([(X["start"] - 1.7e9) / X["start"].std(), seconds / 30])
    expected = PoissonRegressor(alpha=0, tol=1e-10).fit(tidy, counts).predict(tidy)
    best = rw.SwagRegressor("poisson", max_size=2, cv=5).fit(X, counts).models_[0]
    np.testing.assert_allclose(best.predict(X), expected, rtol=1e-4)
    swag = rw.SwagClassifier(max_size=2, scoring="aic").fit(X, counts > 4)
    assert swag.models_[0].variables == ("start", "end")
    assert swag.models_[0].error < 0.8 * swag.baseline_error_
