"""Products, other rules for what is good, costs, and studies of a library."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import cross_val_score

import rashowidgets as rw
from rashowidgets.swag import agreement
from tests.swag.test_solver import converged


def test_products_are_made_from_the_raw_table(pair_only):
    X, y = pair_only
    swag = rw.SwagClassifier(max_size=1, products=True, cv=3).fit(X, y)
    best = pickle.loads(pickle.dumps(swag.models_))[0]
    assert (len(swag.evaluated_), best.variables) == (12 + 66, ("x3 * x7",))
    product = (X["x3"] * X["x7"]).to_frame()
    expected = converged().fit(product, y).predict_proba(product)
    np.testing.assert_allclose(best.predict_proba(X[["x7", "x3"]]), expected, atol=1e-7)
    np.testing.assert_allclose(best.predict_proba(X.to_numpy()), expected, atol=1e-7)
    assert swag.validate()["error"][0] < 0.15
    assert swag.cost_front({"x3": 5, "x7": 2}).to_frame()["cost"][0] == 7
    forced = swag.set_params(keep=["x0 * x1"], max_size=2).fit(X, y).models_[0]
    assert forced.variables == ("x0 * x1", "x3 * x7")


def test_without_screening_a_pair_that_only_works_together_is_found(pair_only):
    swag = rw.SwagClassifier("rbf_svm", max_size=2, alpha=0.1, cv=3)
    assert swag.fit(*pair_only).models_[0].error > 0.85 * swag.baseline_error_
    assert swag.set_params(screen=False).fit(*pair_only).models_[0].variables == ("x3", "x7")


def test_early_stopping_ends_two_sizes_after_the_curve_flattens(table):
    X = table[0]
    y = X["x0"] + X["x1"] - X["x2"] + np.random.default_rng(1).normal(scale=0.5, size=90)
    swag = rw.SwagRegressor(max_size=12, n_candidates=200, early_stopping=True).fit(X, y)
    assert swag.evaluated_["size"].max() == 5
    assert not swag.models_.origin.notes


def test_the_paired_test_keeps_what_it_cannot_tell_from_the_best(table):
    X, y = table[0].iloc[:, :5], table[1]
    swag = rw.SwagClassifier(
        max_size=1, alpha="test", cv=5, scoring="neg_log_loss", significance=0.2
    )
    swag.fit(X, y)
    losses = [
        -cross_val_score(converged(), X[list(names)], y, cv=swag.cv_, scoring="neg_log_loss")
        for names in swag.evaluated_["variables"]
    ]
    gaps = np.array(losses[1:]) - losses[0]
    t = gaps.mean(axis=1) / np.sqrt((1 / 5 + 1 / 4) * gaps.var(axis=1, ddof=1))
    assert swag.evaluated_["kept"].tolist() == [True, *(stats.t.sf(t, 4) >= 0.2)]
    assert 1 < swag.library_.count < 5
    swag.set_params(max_size=4, screen=False, cv=None, significance=0.05).fit(X, y)
    assert swag.models_.filter(uses=["x0", "x1", "x2"]).count == swag.models_.count > 1


@pytest.mark.parametrize("reference", [None, ["x0", "x1"], "best", 0.2], ids=str)
def test_theta_bounds_the_set_by_a_reference(table, reference):
    X, y = table
    swag = rw.SwagClassifier(max_size=3, cv=3, theta=0.03, reference=reference).fit(X, y)
    if reference is None or isinstance(reference, list):
        columns, scoring = X[reference or list(X)], "neg_brier_score"
        expected = -cross_val_score(converged(), columns, y, cv=swag.cv_, scoring=scoring).mean()
    else:
        expected = swag.evaluated_["error"].min() if reference == "best" else reference
    assert swag.reference_error_ == pytest.approx(expected, rel=1e-4)
    assert swag.models_.count == (swag.evaluated_["error"] <= expected + 0.03 + 1e-9).sum() > 0


def test_an_empty_rashomon_set_says_so(table):
    with pytest.warns(rw.Notice, match="No model is within theta"):
        swag = rw.SwagClassifier(max_size=1, cv=3, theta=0.0, reference=0.01).fit(*table)
    assert swag.models_.count == 0


def test_the_cost_front_is_unbeaten_and_reaches_cheap_stand_ins(table):
    X, y = table
    X = X.assign(cheap=X["x0"] + np.random.default_rng(5).normal(scale=1.5, size=90))
    costs = dict.fromkeys(X, 10) | {"x0": 100, "cheap": 1}
    swag = rw.SwagClassifier(max_size=3, alpha=0.06, cv=5, costs=costs, scoring="neg_log_loss")
    everything, front = swag.fit(X, y).evaluated_, swag.cost_front().to_frame()
    assert everything["cost"].tolist() == [sum(map(costs.get, v)) for v in everything["variables"]]
    points = set(zip(everything["cost"], everything["error"], strict=True))
    unbeaten = {
        p for p in points if not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in points)
    }
    assert set(zip(front["cost"], front["error"], strict=True)) == unbeaten
    assert not everything.query("cost == 1")["kept"].item()
    assert ("x2", "cheap") in set(front["variables"])


def test_test_errors_stand_beside_the_full_model(table):
    X, y = table
    swag = rw.SwagClassifier(max_size=3, cv=3).fit(X[:60], y[:60])
    frame = swag.test_errors(X[60:], y[60:])
    assert frame["model"].tolist() == ["swag"] * swag.models_.count + ["full"]
    for names, error in frame[["variables", "test_error"]].iloc[[0, -1]].to_numpy():
        fitted = converged().fit(X[list(names)][:60], y[:60])
        chances = fitted.predict_proba(X[list(names)][60:])[:, 1]
        assert error == pytest.approx(brier_score_loss(y[60:], chances), rel=1e-5)


def test_sensitivity_equals_separate_fits(table):
    swag = rw.SwagClassifier(max_size=3, alpha=0.2, n_candidates=20, cv=3, scoring="accuracy").fit(
        *table
    )
    frame = swag.sensitivity(alpha=[0.2, 0.4], test=table).set_index(["alpha", "n_candidates"])
    assert frame.loc[(0.2, 20), "agreement"] == pytest.approx(1)
    other = swag.set_params(alpha=0.4, n_candidates=10).fit(*table)
    assert frame.loc[(0.4, 10), "n_models"] == other.models_.count
    mistakes = other.models_.predictions(table[0]) != table[1].to_numpy()
    assert frame.loc[(0.4, 10), "mean_test_error"] == pytest.approx(mistakes.mean())


def test_agreement_correlates_variable_counts(table):
    fits = {k: rw.SwagClassifier(max_size=k, cv=3).fit(*table) for k in (2, 4)}
    counts = [fit.models_.to_frame()["variables"].explode().value_counts() for fit in fits.values()]
    expected = np.corrcoef(pd.concat(counts, axis=1).reindex(list(table[0])).fillna(0).T)[0, 1]
    assert agreement(fits).loc[2, 4] == pytest.approx(expected)
