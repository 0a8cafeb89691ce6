"""The suggestion on ordinary, untidy tables, judged by rows that it has not seen."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp, rel_entr
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.metrics import r2_score

import rashowidgets as rw
from rashowidgets.plots.projection import grids
from rashowidgets.plots.projection.tags import Focus
from rashowidgets.projection.sampling.sampler import global_scale
from rashowidgets.projection.selection import path
from rashowidgets.projection.selection.suggestion import is_settled, nearly_best, suggest
from rashowidgets.projection.settings import FAMILIES
from rashowidgets.projection.validation import psis
from rashowidgets.projection.validation.dominance import find_dominating
from tests.projection import tables
from tests.projection.tables import estimator, simulate

QUICK = {"max_iterations": 400, "n_draws": 400, "n_jobs": 1}
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize("rows", [[0], [7, 200]])
def test_a_mistyped_cell_is_named_and_hides_no_signal(rows):
    X, y = rw.datasets.load_diabetes()
    X, y = (each.set_axis([f"p{row}" for row in range(len(X))]) for each in (X, y))
    typed, labels = X.copy(), X.index[rows].tolist()
    typed.loc[labels[0], "bmi"] *= 10
    typed.loc[labels[1:], "ltg"] *= 10
    with pytest.warns(rw.Notice, match=rf"'{labels[0]}' \(bmi is {typed['bmi'].max():g}\)"):
        proj = rw.ProjectionRegressor(**QUICK).fit(typed, y)
    assert set(proj.dominating_rows_) == set(labels)
    assert proj.is_close_
    assert proj.score(X, y) > RidgeCV().fit(typed, y).score(X, y) - 0.03
    assert "dominate" in repr(proj)
    explorer = rw.explore(proj)
    assert "dominate" in " ".join(explorer.warnings())
    assert proj.suggested_.error < proj.models_.origin.baseline_error
    explorer.close()
    # Differences leave the row out. The figures themselves do not, so they cannot flatter.
    whole = proj.path_.iloc[-1]
    assert whole["mse"] == pytest.approx(((proj.loo_["mu_loo"] - y) ** 2).mean())
    assert proj.path_["elpd_diff"][0] < -5 * proj.path_["elpd_diff_se"][0]


def test_a_mistyped_outcome_is_named():
    X, y = rw.datasets.load_diabetes()
    with pytest.warns(rw.Notice, match=r"Row 0 \(the outcome is 1510\) dominates"):
        proj = rw.ProjectionRegressor(**QUICK).fit(X, y.mask(y.index == 0, 1510))
    assert proj.score(X, y) > 0.47


def test_a_row_that_only_a_submodel_predicts_wildly_is_named():
    X, y = simulate("gaussian", 300, (1, 0.5, 0), correlation=0)
    X["twin"] = X["a"] + np.random.default_rng(1).normal(0, 0.02, 300)
    draws = tables.normal_draws("gaussian", X, y, 1000)
    draws["a"], draws["twin"] = [(draws["a"] + draws["twin"]) / 2] * 2
    X.loc[0], y[0] = X.mean() + np.array([3, 0, 0, -2.7]), y.mean()  # errors that nearly cancel
    with pytest.warns(rw.Notice, match="Row 0 .* dominates"):
        proj = rw.ProjectionRegressor().fit(X, y, draws=draws)
    assert proj.loo_["elpd_loo"][0] > proj.loo_["elpd_loo"].median() - 5
    assert proj.path_["gain_kept"][0] == pytest.approx(0)


def test_tidy_rows_do_not_dominate(proj):
    assert proj.dominating_rows_.empty
    rng = np.random.default_rng(0)
    for n_rows in rng.integers(30, 500, 200):
        mean, noise = rng.normal(size=(2, n_rows)) * [[rng.uniform(0, 3)], [1]]
        null = stats.norm.logpdf(mean + noise, 0, (mean + noise).std())
        assert not len(find_dominating(stats.norm.logpdf(noise), null))


def test_rows_cannot_hide_each_other_and_a_good_prediction_is_no_fault():
    elpd, null = np.random.default_rng(0).normal(-1, 0.5, (2, 200))
    elpd[[3, 4, 5]], null[6] = [-90, -100, -95], -20
    assert find_dominating(elpd, null).tolist() == [4, 5, 3]


def test_many_small_effects_are_kept():
    scores = []
    for seed in range(5):
        X, y = simulate("gaussian", 3150, [0.5, *[0.2] * 7], seed=seed, correlation=0)
        proj = rw.ProjectionRegressor(**QUICK).fit(X[:150], y[:150])
        assert proj.path_["gain_kept"][proj.suggested_size_] >= 0.95
        first = proj.path_.query("elpd_diff + elpd_diff_se > -1e-6")["size"].min()
        models = proj.project(X), proj, proj.project(proj.path_["variable"][1 : first + 1])
        scores.append([r2_score(y[150:], each.predict(X[150:])) for each in models])
    whole, suggested, within_one_se = np.mean(scores, axis=0)
    assert suggested > whole - 0.01
    assert suggested > within_one_se + 0.01


def test_mismatch_is_the_divergence_of_held_out_predictions():
    X, y = simulate("logistic", 200, (2, 0.3, 0))
    draws = tables.normal_draws("logistic", X, y, 1000)
    proj = rw.ProjectionClassifier().fit(X, y, draws=draws)
    weights, p = np.exp(tables.loo_log_weights("logistic", draws, X, y)), proj.loo_["mu_loo"]

    def divergence(variables):
        eta = tables.predictor(proj.project(variables).draws, X)
        q = (weights * tables.MEAN["logistic"](eta)).sum(axis=1)
        return (rel_entr(p, q) + rel_entr(1 - p, 1 - q)).sum()

    assert proj.path_["mismatch"][1] == pytest.approx(divergence(["a"]) / divergence([]))


def test_the_rule_and_where_the_search_stops():
    assert suggest([False, True, False, True, True], [1, 0.1, 0.01, 0.02, 0], 0.02) == 3
    assert suggest([False, True, True, True], [1, 0.4, 0.31, 0.3], 0.02) == 2
    assert suggest([True, True], [np.nan, np.nan], 0.02) == 0
    assert suggest([False, False], [1, 0], 0.02) is None
    assert nearly_best(np.array([-1000, -50, -21, -12, -15]), gain=1000) == 2
    assert nearly_best(np.array([-3, -2, -1.0]), gain=np.nan) == 2
    assert not is_settled([False] * 60, np.linspace(1, 0.5, 60), 0.02)
    assert is_settled([False] * 60, np.linspace(0.5, 0.49, 60), 0.02)
    assert not is_settled([True] * 20, np.linspace(1, 0.9, 20), 0.02)


@pytest.mark.parametrize("method", ["forward", "l1"])
def test_the_search_passes_fifty_variables_while_it_gains(method, monkeypatch):
    X, y = simulate("gaussian", 300, [1] * 56 + [0] * 4, correlation=0)
    draws = tables.normal_draws("gaussian", X, y, 50)
    search = rw.ProjectionRegressor(method=method, n_jobs=1)
    with warnings.catch_warnings(action="ignore", category=rw.Notice):  # so few draws
        assert set(search.fit(X, y, draws=draws).suggested_.variables) >= set(X.columns[:56])
    monkeypatch.setattr(path, "_LONGEST", 12)
    with pytest.warns(rw.Notice, match="stopped at size 12, still gaining"):
        search.fit(X, y, draws=draws)


@pytest.mark.parametrize(
    ("family", "n_copies"), [("gaussian", 1), ("logistic", 1), ("gaussian", 5)]
)
def test_noise_gets_no_variable(family, n_copies):
    sizes, rows = [], np.arange(50).repeat(n_copies)
    for seed in range(8):
        X, y = simulate(family, 50, [0] * 8, seed=seed)
        with warnings.catch_warnings(action="ignore", category=rw.Notice):
            proj = estimator(family, max_size=3, **QUICK).fit(X.iloc[rows], y.iloc[rows])
        sizes.append(proj.suggested_size_)
    assert np.count_nonzero(sizes) <= 1


def test_importance_sampling_leaves_out_a_row_with_its_copies():
    X, y = simulate("gaussian", 150, (1, 0.5, 0))
    rows = np.r_[np.arange(150), np.arange(100)]
    X, y = X.iloc[rows], y.iloc[rows]
    draws = tables.normal_draws("gaussian", X, y, 2000)
    with pytest.warns(rw.Notice, match="copies"):
        proj = rw.ProjectionRegressor().fit(X, y, draws=draws)
    density = tables.pointwise("gaussian", draws, X, y)
    of_group = density * np.where(rows < 100, 2, 1)[:, None]
    expected = logsumexp(density - of_group, axis=1) - logsumexp(-of_group, axis=1)
    alone = np.log(len(draws)) - logsumexp(-density, axis=1)
    assert abs(proj.loo_["elpd_loo"].sum() - expected.sum()) < 0.2 * (alone - expected).sum()


def test_a_refit_leaves_out_the_copy_of_its_row():
    X, y = simulate("gaussian", 120, (1, 0.5))
    X.loc[0, "a"] += 3
    rows = np.r_[np.arange(120), 0]
    with pytest.warns(rw.Notice):
        proj = rw.ProjectionRegressor(**QUICK).fit(X.iloc[rows], y.iloc[rows])
    assert proj.projector_.validation.method == "leave-one-out"
    assert (proj.loo_["mu_loo"][0] - y[0] > 10 * y.std()).all()


def rare_first_level(n_rows, seed):
    X, y = simulate("gaussian", n_rows, (1, 0.5), seed=seed)
    X["roof"] = np.random.default_rng(seed).choice(["metal", "shingle"], n_rows, p=[0.3, 0.7])
    X.loc[0, "roof"] = "clay"
    return X, y + 15 * (X["roof"] == "metal") - 40 * (X["roof"] == "clay")


@pytest.mark.parametrize("family", ["gaussian", "logistic"])
def test_an_unseen_level_counts_as_the_commonest(family):
    X, y = rare_first_level(200, 0)
    y = y if family == "gaussian" else y > y.median()
    model = estimator(family, **QUICK).fit(X, y).project(X)
    usual = X.assign(roof="shingle")
    for new in (X.assign(roof="thatch"), X.assign(roof=[None, "shingle"] * 100)):
        np.testing.assert_allclose(model.predict(new), model.predict(usual))
        pd.testing.assert_frame_equal(model.predict_interval(new), model.predict_interval(usual))


def test_validation_treats_a_level_that_a_fold_lacks_as_predict_does():
    X, y = rare_first_level(200, 2)
    proj = rw.ProjectionRegressor(cv=3, **QUICK).fit(X, y + 20 * (X["roof"] == "clay"))
    assert proj.dominating_rows_.empty
    assert proj.path_["elpd_diff"].iloc[-1] == pytest.approx(0, abs=1e-6)


def test_the_names_of_levels_change_no_prediction():
    X, y = rare_first_level(200, 1)
    renamed = X.replace({"clay": "tile"})
    one, two = (rw.ProjectionRegressor(**QUICK).fit(each, y) for each in (X, renamed))
    gaps = one.project(X).predict(X) - two.project(X).predict(renamed)
    assert np.abs(gaps[1:]).max() < 0.03 * y.std()
    draws = one.draws_.mean()
    metal, shingle = LinearRegression().fit(pd.get_dummies(X, drop_first=True), y).coef_[2:]
    assert draws["roof=metal"] - draws["roof=shingle"] == pytest.approx(metal - shingle, abs=1)
    again = rw.ProjectionRegressor().fit(X, y, draws=one.draws_)
    pd.testing.assert_frame_equal(again.draws_, one.draws_)


@pytest.mark.parametrize("family", ["gaussian", "logistic"])
@pytest.mark.parametrize(("factor", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e9)])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_the_scale_of_a_column_changes_nothing(family, factor, offset):
    X, y = simulate(family, 100, (1, 0.6, 0))
    moved = X.assign(a=X["a"] * factor + offset)
    plain, odd = (estimator(family, **QUICK).fit(each, y) for each in (X, moved))
    assert odd.suggested_.variables == plain.suggested_.variables
    expected = plain.suggested_.predict_interval(X)
    found = odd.suggested_.predict_interval(moved)
    np.testing.assert_allclose(found, expected, atol=0.15 * y.std())
    focuses = [(each.projector_.table, Focus.on(each, None)) for each in (plain, odd)]
    assert grids.pairs(*focuses[0])[0].texts == grids.pairs(*focuses[1])[0].texts
    assert grids.histograms(odd.suggested_, None, focuses[1][1])[0]


@pytest.mark.parametrize("factor", [1e-200, 1e100])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_the_scale_of_the_outcome_changes_nothing(factor):
    X, y = simulate("gaussian", 100, (1, 0.6, 0))
    plain, odd = (rw.ProjectionRegressor(**QUICK).fit(X, y * each) for each in (1, factor))
    found, expected = (each.suggested_.predict_interval(X) for each in (odd, plain))
    np.testing.assert_allclose(found / factor, expected, atol=0.15 * y.std())
    assert np.isfinite(odd.path_["mse_se"]).all()


def test_scales_that_no_number_can_hold_are_refused():
    X, y = simulate("gaussian")
    with pytest.raises(ValueError, match="scale of 'a'"):
        rw.ProjectionRegressor().fit(X.assign(a=X["a"] * 1e-250), y * 1e100)
    with pytest.raises(ValueError, match="larger units"):
        rw.ProjectionRegressor().fit(X, y * 1e200)


def test_the_pareto_threshold_follows_the_number_of_draws():
    found = [psis.max_pareto_k(n_draws) for n_draws in (100, 320, 1000, 2200, 10_000)]
    np.testing.assert_allclose(found, [0.5, 0.6, 0.67, 0.7, 0.7], atol=0.005)
    for n_draws, expected in ((100, False), (4000, True)):
        weights = np.r_[0.5, np.full(n_draws - 1, 0.5 / (n_draws - 1))][None]
        assert psis.is_reliable(weights, np.array([0.6])).item() is expected


def test_the_prior_lets_the_expected_share_of_the_terms_escape():
    """A term's shrinkage is 1 / (1 + rows x (tau lambda)^2), however many a variable has."""
    tau = global_scale(FAMILIES["gaussian"], np.zeros(400), n_variables=20, expected_nonzero=3)
    scales = tau * stats.halfcauchy.ppf((np.arange(10_000) + 0.5) / 10_000)
    assert np.mean(1 - 1 / (1 + 400 * scales**2)) == pytest.approx(3 / 20, rel=1e-3)
