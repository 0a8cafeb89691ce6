"""Importance, its noise, and its distribution over resamples."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import rashowidgets as rw
from rashowidgets.models import ListedModelSet, Origin
from rashowidgets.multiplicity.variables import importance
from tests.multiplicity import cases as brute
from tests.multiplicity.boston import TEST, TRAIN
from tests.multiplicity.cases import noisy_rows, random_case

pytestmark = pytest.mark.filterwarnings("error::rashowidgets.Notice")


@pytest.mark.parametrize("loss", ["error", "brier"])
def test_shuffles_that_repeat_a_row_are_predicted_once(loss, monkeypatch):
    X, y = rw.datasets.load_credit()
    X = X[["Records", "Home", "Amount"]].assign(same=np.arange(len(X)) < 50)
    coding = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["Records", "Home"]), remainder="passthrough"
    )
    fitted = make_pipeline(coding, DecisionTreeClassifier(max_depth=5)).fit(X[:900], y[:900])
    models = rw.ModelSet.from_estimators([fitted], X[:900], y[:900])
    X, y, orders = X[900:1200], y[900:1200], importance.shuffles(300, 5, 0)
    expected = [brute.importance(models[0], X, y, name, orders, loss) for name in X]
    asked, transform = [], coding.transform
    monkeypatch.setattr(coding, "transform", lambda X: asked.append(len(X)) or transform(X))
    np.testing.assert_allclose(
        rw.audit(models, X, y, loss=loss).cloud.iloc[0], expected, 1e-9, 1e-12
    )
    assert 0 < sum(asked) < 3 * 5 * 300


def test_every_resample_holds_a_class_that_the_settings_name():
    y = np.where(np.arange(len(TRAIN[1])) == 0, "rare", TRAIN[1].astype(str))
    search = rw.RashomonTreeClassifier(max_depth=1, class_weight={"rare": 3}).fit(TRAIN[0], y)
    report = rw.audit(search, TEST[0], TEST[1].astype(str))
    assert report.importance_distribution(8).draws.index.levshape[0] == 8


def test_importance_sees_a_rare_class():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(3000, 2)), columns=["real", "noise"])
    y = rng.random(3000) < 1 / (1 + np.exp(3.4 - X["real"]))
    fitted = [LogisticRegression(C=C).fit(X[:1500], y[:1500]) for C in (0.02, 1)]
    report = rw.audit(rw.ModelSet.from_estimators(fitted, X[:1500], y[:1500]), X[1500:], y[1500:])
    assert report.reliance.loc["real", "low"] > 10 * report.reliance.loc["noise", "high"]
    assert "Every model relies on 'real'" in repr(report)


def test_nothing_is_said_to_rely_on_noise():
    claims = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        (X, y), test = noisy_rows(rng, 150, 3), noisy_rows(rng, 300, 3)
        subsets = [["x0", *X.columns[1:][rng.random(7) < 0.5]] for _ in range(6)]
        fitted = [LogisticRegression().fit(X[names], y) for names in subsets]
        report = rw.audit(fitted, *test)
        verdicts = report.reliance["relied_on"]
        assert verdicts["x0"] == "all"
        assert (report.reliance["high"].drop("x0") > 0).any()
        claims += verdicts.drop("x0").isin(["all", "some"]).any()
        assert ("some models rely" in repr(report)) == (verdicts == "some").any()
    assert claims <= 1


def test_only_some_rely_on_a_variable_that_has_a_stand_in():
    X, y = noisy_rows(np.random.default_rng(0), 600, 3)
    X = X.assign(twin=X["x0"] + X["x1"] / 5)
    fitted = [LogisticRegression().fit(X[:300][[name, "x2"]], y[:300]) for name in ("x0", "twin")]
    verdicts = rw.audit(fitted, X[300:], y[300:]).reliance["relied_on"]
    assert verdicts[["x0", "twin", "x2", "x3"]].tolist() == ["some", "some", "unclear", "none"]


def test_the_standard_error_of_an_importance_is_its_spread_over_samples():
    rng = np.random.default_rng(0)
    X, y = noisy_rows(rng, 200, 1)
    models = rw.ModelSet.from_estimators([LogisticRegression().fit(X[["x0"]], y)], X, y)
    found = pd.DataFrame(
        rw.audit(models, *noisy_rows(rng, 200, 1), random_state=seed).reliance.loc["x0"]
        for seed in range(60)
    )
    assert found["standard_error"].mean() == pytest.approx(found["high"].std(), rel=0.3)


def test_each_resample_counts_equally_in_the_importance_distribution():
    models, X, y, _ = random_case(0, 2)
    calls = []

    def refit(X, y, groups):
        search = rw.RashomonTreeClassifier(max_depth=1, epsilon=0.2 * len(calls)).fit(X, y)
        calls.append((X, y, groups, search.models_))
        return search.models_

    models = ListedModelSet.from_models(Origin(models.origin.table, "error", refit=refit), models)
    found = rw.audit(models, X, y, n_repeats=2).importance_distribution(3, max_models=1000)
    table, clouds = models.origin.table, []
    for drawn, _, _, own in calls:
        missed = ~table.rows().frame["x"].isin(drawn["x"]).to_numpy()
        rest = table.rows().frame[missed], table.labels[missed]
        orders = importance.shuffles(missed.sum(), 2, 0)
        clouds.append([brute.importance(model, *rest, "x", orders) for model in own])
    assert len({len(cloud) for cloud in clouds}) > 1
    assert found.summary.loc["x", "mean"] == pytest.approx(np.mean([np.mean(c) for c in clouds]))
    above = np.mean([np.mean(np.array(cloud) > 1e-12) for cloud in clouds])
    assert found.summary.loc["x", "matters"] == pytest.approx(above)
    assert not found.scope
    for X, _, groups, _ in calls:  # the copies of a row share a group
        assert X.groupby(groups)["x"].nunique().max() == 1
        assert len(set(groups)) == X["x"].nunique() < 60


@pytest.mark.parametrize("kind", ["swag", "trees", "grid"])
def test_the_importance_distribution_finds_the_real_variable(kind):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(160, 3)), columns=["real", "b", "c"])
    y = X["real"] + 0.3 * rng.normal(size=160) > 0
    if kind == "grid":
        grid = GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=GroupKFold(2))
        models = rw.ModelSet.from_estimators(grid.fit(X, y, groups=X.index % 4), X, y)
    else:
        search = (
            rw.SwagClassifier(max_size=2)
            if kind == "swag"
            else rw.RashomonTreeClassifier(max_depth=2)
        )
        models = search.fit(X, y).models_
    found = rw.audit(models, X + 1e-6, y).importance_distribution(3, max_models=5)
    assert found.summary.index[0] == "real"
    assert (
        found.summary.loc["real", "q05"]
        > 0.15
        > found.summary["q95"].iloc[1:].to_numpy().max(initial=0)
    )
    assert found.weights.sum() == pytest.approx(1)
    assert "3 resamples" in repr(found)
