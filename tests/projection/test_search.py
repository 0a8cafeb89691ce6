from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import lars_path
from sklearn.model_selection import KFold, RepeatedKFold

import rashowidgets as rw
from rashowidgets.projection.selection import forward
from tests.projection import tables
from tests.projection.tables import FAMILIES, estimator, predictor, simulate


@pytest.mark.parametrize(("family", "seed"), [("gaussian", 0), ("logistic", 4), ("poisson", 7)])
def test_validation_equals_a_search_in_each_fold(family, seed):
    X, y = simulate(family, 90, (1, 0.5, 0.5, 0.2, 0), seed=seed)
    draws = tables.normal_draws(family, X, y)
    proj = estimator(family).fit(X, y, draws=draws)
    log_weights = tables.loo_log_weights(family, draws, X, y)

    @cache
    def judge(subset):
        projected = proj.project(sorted(subset)).draws
        divergences = tables.divergences(family, draws, projected, X)
        return divergences, tables.loo(family, projected, X, y, log_weights)

    def search(weights):
        subsets = [frozenset()]
        for _ in X:
            grown = (subsets[-1] | {name} for name in X if name not in subsets[-1])
            subsets.append(min(grown, key=lambda subset: weights @ judge(subset)[0]))
        return subsets

    order = proj.path_["variable"][1:].tolist()
    assert [set(order[:size]) for size in range(6)] == search(np.ones(len(draws)))
    folds = [search(np.exp(row)) for row in log_weights]
    shares = [[np.mean([name in fold[size] for fold in folds]) for name in X] for size in range(6)]
    assert ((np.array(shares) > 0.03) & (np.array(shares) < 0.97)).any()
    slack = 1e-8 if family == "gaussian" else 0.04  # the others rank rivals to second order
    np.testing.assert_allclose(proj.inclusion_, shares, atol=slack)
    elpd = np.array([[judge(s)[1][row] for s in fold] for row, fold in enumerate(folds)])
    gaps = elpd - tables.loo(family, draws, X, y, log_weights)[:, None]
    np.testing.assert_allclose(proj.path_["elpd_diff"], gaps.sum(axis=0), atol=10 * slack)
    se = gaps.std(axis=0, ddof=1) * np.sqrt(len(X))
    np.testing.assert_allclose(proj.path_["elpd_diff_se"], se, atol=3 * slack)


def test_mse_is_that_of_the_held_out_predictions(proj, diabetes):
    X, y = diabetes
    weights = np.exp(tables.loo_log_weights("gaussian", proj.draws_, X, y))
    errors = ((weights * predictor(proj.project(["bmi"]).draws, X)).sum(axis=1) - y) ** 2
    gaps = errors - (proj.loo_["mu_loo"] - y) ** 2
    found = proj.path_.loc[1, ["mse", "mse_se", "mse_diff", "mse_diff_se"]].astype(float)
    np.testing.assert_allclose(found, [errors.mean(), errors.sem(), gaps.mean(), gaps.sem()])


def test_accuracy_is_that_of_the_held_out_predictions():
    X, y = simulate("logistic")
    proj = rw.ProjectionClassifier().fit(X, y)
    assert proj.path_["accuracy"].iloc[-1] == pytest.approx(
        ((proj.loo_["mu_loo"] > 0.5) == y).mean()
    )


def test_noise_is_not_mistaken_for_signal():
    proj = rw.ProjectionRegressor().fit(*simulate("gaussian", 60, [0] * 40))
    assert proj.suggested_size_ == 0
    assert proj.path_["elpd_diff"][5] < proj.path_["elpd_diff_unvalidated"][5]
    assert len(proj.path_) == 11


def test_a_wide_search_goes_as_far_as_the_signal():
    proj = rw.ProjectionRegressor().fit(*simulate("gaussian", 300, [1] * 22 + [0] * 18))
    assert set(proj.suggested_.variables) == set("abcdefghijklmnopqrstuv")


def test_categories_of_several_widths_are_weighed_exactly():
    X, y = simulate("gaussian", 25, (1, 0.7, 0.7, 0.5, 0.5, *[0] * 20))
    for name, width in zip("abcf", (3, 4, 4, 2), strict=True):
        X[name] = pd.qcut(X[name], width).astype(str)
    proj = rw.ProjectionRegressor(max_size=4, n_draws=100).fit(X, y)
    chosen = []
    for _ in range(4):
        others = (name for name in X if name not in chosen)
        chosen.append(min(others, key=lambda name: proj.project([*chosen, name]).lost_power))
    assert proj.path_["variable"][1:].tolist() == chosen
    assert {"a", "b", "c"} & set(chosen)


@pytest.mark.parametrize("family", ["gaussian", "logistic"])
def test_shortlists_keep_the_choices_that_matter(family, monkeypatch):
    X, y = simulate(family, 60, [*[0] * 77, 2, 1.5, 1.5], correlation=0)
    X["x78"] = pd.qcut(X["x78"], 3).astype(str)
    draws = estimator(family, max_size=0, n_draws=200).fit(X, y).draws_
    whole = estimator(family, max_size=3).fit(X, y, draws=draws)
    monkeypatch.setattr(forward, "SHORTLIST_FROM", 50)
    monkeypatch.setattr(forward, "SHORTLIST", 10)
    short = estimator(family, max_size=3).fit(X, y, draws=draws)
    assert set(short.path_["variable"][1:]) == {"x77", "x78", "x79"}
    pd.testing.assert_frame_equal(short.path_, whole.path_)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_validation_is_not_fooled_by_the_best_of_thousands_of_noise_columns():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30, 5100)), rng.normal(size=30)
    proj = rw.ProjectionRegressor(max_size=3, max_iterations=400).fit(X, y)
    assert np.abs([np.corrcoef(column, y)[0, 1] for column in X.T]).max() ** 2 > 0.35
    assert proj.path_["mse"].min() > 0.8 * y.var()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_k_fold_takes_over_on_a_wide_table_and_keeps_noise_out():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 1500))
    proj = rw.ProjectionRegressor(max_size=8).fit(X, X[:, :3] @ [2, 1.2, 0.7] + rng.normal(size=80))
    assert proj.loo_["refitted"].all()
    assert (proj.loo_["pareto_k"] > 0.7).any()
    assert set(proj.suggested_.variables) == {0, 1, 2}


def test_l1_follows_the_lasso(diabetes):
    X, y = diabetes
    proj = rw.ProjectionRegressor(method="l1").fit(X, y)
    mean = predictor(proj.draws_, X).mean(axis=1)
    coefficients = lars_path(X.to_numpy(), mean - mean.mean(), method="lasso")[2]
    expected = X.columns[np.argsort((coefficients != 0).argmax(axis=1))]
    assert proj.path_["variable"][1:].tolist() == expected.tolist()


@pytest.mark.parametrize("method", ["forward", "l1"])
@pytest.mark.parametrize("family", FAMILIES)
def test_keep_comes_first_and_stays(family, method):
    X, y = simulate(family, 200, (1.5, 0, 0, 0))
    X["a"], X["twin"] = pd.qcut(X["a"], 4, labels=list("wxyz")), X["d"]
    proj = estimator(family, keep=["d", "c"], method=method, n_draws=200).fit(X, y)
    assert proj.path_["variable"][1:].tolist() == ["d", "c", "a", "b", "twin"]
    assert all({"c", "d"} <= set(model.variables) for model in proj.models_)


def test_models_are_the_close_ones_on_the_path_or_a_swap_away(proj, diabetes):
    X, y = diabetes
    order, chosen = proj.path_["variable"][1:].tolist(), set(proj.suggested_.variables)
    on_path = proj.path_.query("elpd_diff + elpd_diff_se > -1e-6")["size"]
    assert proj.suggested_size_ == on_path.min()
    expected = {frozenset(order[:size]) for size in on_path}
    weights = tables.loo_log_weights("gaussian", proj.draws_, X, y)
    for swapped in (chosen - {out} | {into} for out in chosen for into in set(X) - chosen):
        draws = proj.project(swapped).draws
        gaps = tables.loo("gaussian", draws, X, y, weights) - proj.loo_["elpd_loo"]
        if gaps.mean() + gaps.sem() >= 0:
            expected.add(frozenset(swapped))
    assert len(expected) > len(on_path)
    assert {frozenset(model.variables) for model in proj.models_} == expected


def test_stand_ins_are_ranked_by_their_loss(proj):
    table, before = proj.stand_ins("hdl", ["bmi", "hdl"], k=20), proj.project(["bmi", "hdl"])
    changes = [
        442 * (before.error - proj.project(["bmi", name]).error) for name in table["variable"]
    ]
    assert len(table) == 8
    np.testing.assert_allclose(table["elpd_change"], sorted(changes, reverse=True))
    assert proj.stand_ins("hdl", ["bmi", "hdl"], k=1)["variable"].tolist() == ["ltg"]


def test_without_a_close_size_the_best_is_suggested(diabetes):
    with pytest.warns(rw.Notice, match="No model of up to 2 variables is within"):
        proj = rw.ProjectionRegressor(max_size=2).fit(*diabetes)
    assert [model.variables for model in proj.models_] == [("bmi", "ltg")]
    assert "the best of them" in repr(proj)


def test_a_refit_takes_over_for_a_row_that_psis_cannot_leave_out():
    X, y = simulate("gaussian", 40, (1, 0.5))
    X.loc[0, "a"] += 0.8
    proj = rw.ProjectionRegressor().fit(X, y)
    assert proj.loo_["refitted"].tolist() == (proj.loo_["pareto_k"] > 0.7).tolist()
    assert proj.loo_["refitted"][0]
    without = rw.ProjectionRegressor().fit(X[1:], y[1:]).project(["a", "b"])
    assert proj.loo_["mu_loo"][0] == pytest.approx(without.predict(X[:1])[0], abs=3)
    with pytest.warns(rw.Notice, match="unreliable for 1 row.*refit"):
        rw.ProjectionRegressor().fit(X, y, draws=proj.draws_)


@pytest.mark.parametrize("cv", [4, RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)])
def test_k_fold_agrees_with_leave_one_out(proj, diabetes, cv):
    folded = rw.ProjectionRegressor(cv=cv).fit(*diabetes)
    assert folded.loo_["refitted"].all()
    assert (abs(folded.path_["elpd"] - proj.path_["elpd"]) < 2 * proj.path_["elpd_se"]).all()
    assert folded.path_["elpd"].iloc[-1] == pytest.approx(proj.path_["elpd"].iloc[-1], rel=0.02)


def test_a_fold_never_sees_its_own_outcomes():
    X, y = simulate("gaussian")
    first, second = (
        rw.ProjectionRegressor(cv=KFold(3)).fit(X, outcomes).loo_["mu_loo"]
        for outcomes in (y, y.mask(y.index < 40, 1000.0))
    )
    np.testing.assert_allclose(first[:40], second[:40])
    assert not np.allclose(first[40:], second[40:])


def test_groups_are_held_out_whole_and_counted_once():
    X, y = simulate("gaussian", 30, [1, *[0] * 11])
    rows = np.arange(30).repeat(6)
    copies = X.iloc[rows], y.iloc[rows]
    alone = np.arange(len(rows))
    leaky, fair = (rw.ProjectionRegressor().fit(*copies, groups=g).path_ for g in (alone, rows))
    assert fair["mse"].iloc[-1] > 1.5 * leaky["mse"].iloc[-1]
    assert fair["mse_se"][0] > 2 * leaky["mse_se"][0]
