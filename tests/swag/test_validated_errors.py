"""What `validate` says beside the error: how sure it is, and whether to believe the models."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import (
    KFold,
    LeaveOneGroupOut,
    RepeatedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rashowidgets as rw
from benchmarks.validation import Case, shares

pytestmark = pytest.mark.filterwarnings("ignore::rashowidgets.Notice")


def test_on_noise_two_standard_errors_cover_the_truth_and_nothing_beats_chance():
    cases = [
        Case("two classes", 40, 30),
        Case("two classes", 300, 6, "accuracy"),
        Case("rare class", 200, 6),
        Case("quantity", 40, 30),
    ]
    found = pd.DataFrame(shares(case, 60, max_size=2, n_candidates=15, cv=3) for case in cases)
    assert found["covered"].min() > 0.85
    assert 0.92 < found["covered"].mean() < 0.995
    assert found[["any beats", "below"]].mean().max() <= 0.05


@pytest.fixture(scope="module")
def line():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 1))
    return X, X[:, 0] + rng.normal(size=600)


def test_a_stable_model_has_the_standard_error_of_its_rows_however_often_they_are_tested(line):
    X, y = line
    losses = np.square(y - cross_val_predict(LinearRegression(), X, y, cv=KFold(5)))
    swag = rw.SwagRegressor(cv=3).fit(X, y)
    for cv in (KFold(5), RepeatedKFold(n_splits=5, n_repeats=6, random_state=0)):
        assert swag.validate(cv=cv)["error_se"].item() == pytest.approx(stats.sem(losses), rel=0.25)


def test_copies_do_not_shrink_the_standard_error(line):
    X, y = line
    once, often = (
        rw.SwagRegressor(cv=3).validate(X.repeat(k, axis=0), y.repeat(k)) for k in (1, 9)
    )
    assert often["error_se"].item() == pytest.approx(once["error_se"].item(), rel=0.35)


def test_a_few_groups_give_students_interval(line):
    (X, y), groups, cv = line, np.arange(600) % 4, LeaveOneGroupOut()
    scoring = "neg_mean_squared_error"
    errors = cross_val_score(LinearRegression(), X, y, groups=groups, cv=cv, scoring=scoring)
    se = rw.SwagRegressor(cv=cv).validate(X, y, groups)["error_se"].item()
    assert 2 * se == pytest.approx(stats.sem(errors) * stats.t.ppf(0.977, 3), rel=0.15)


def test_the_baseline_and_error_rate_are_scikit_learns(line):
    X, y, cv = line[0], line[1] > 1, KFold(4)
    frame = rw.SwagClassifier(cv=3).validate(X, y, cv=cv)
    logistic = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-8))
    brier = cross_val_score(DummyClassifier(), X, y, cv=cv, scoring="neg_brier_score")
    assert frame["baseline_error"].item() == pytest.approx(-brier.mean())
    accuracy = cross_val_score(logistic, X, y, cv=cv).mean()
    assert frame["error_rate"].item() == pytest.approx(1 - accuracy)
    assert frame.attrs["baseline_error_rate"] == pytest.approx(y.mean())


def test_a_gain_on_a_rare_class_is_seen_although_it_is_within_the_standard_error():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 1))
    y = 0.7 * X[:, 0] + rng.logistic(size=4000) > 3
    (row,) = rw.SwagClassifier(cv=3).validate(X, y).itertuples()
    assert row.error + row.error_se > row.baseline_error
    assert row.beats_baseline


def test_it_says_when_the_repeated_searches_found_what_this_one_missed():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 8)), columns=list("abcdefgh"))
    X["b"] = X["a"] + 0.05 * X["b"]
    y = 20 * (X["b"] - X["a"]) + 0.3 * rng.normal(size=200)
    n_missed = 0
    for seed in range(12):
        settings = {"max_size": 2, "alpha": 1.0, "n_candidates": 20, "cv": 3, "random_state": seed}
        swag = rw.SwagRegressor(**settings).fit(X, y)
        validated = swag.validate()
        row, notes = validated.iloc[-1], validated.attrs["notes"]
        is_missed = row["error"] + row["error_se"] < swag.models_[0].error
        assert len(notes) == is_missed
        if is_missed:
            assert set(swag.models_[0].variables) != {"a", "b"}
            with pytest.warns(rw.Notice, match="found what this one missed. A model of 'a', 'b'"):
                swag.validate(X, y)
            assert not swag.validate(X[:150], y[:150]).attrs["notes"]
            n_missed += 1
    assert n_missed
