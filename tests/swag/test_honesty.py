"""Nested validation and the permutation test."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, StratifiedKFold, TimeSeriesSplit

import rashowidgets as rw
from rashowidgets.models.validation.folds import _one_pass
from rashowidgets.runtime.job import current_job
from rashowidgets.swag.studies import significance
from rashowidgets.swag.studies.significance import draw_donors
from rashowidgets.table import Table


@pytest.mark.parametrize("scoring", [None, "aic"])
def test_validation_sees_through_noise(scoring):
    X, y = np.random.default_rng(0).normal(size=(60, 2000)), np.arange(60) % 2
    swag = rw.SwagClassifier(max_size=3, cv=10, scoring=scoring).fit(X, y)
    assert 1 - swag.score(X, y) < 0.2
    assert swag.validate(X, y)["error"].mean() > 0.22  # a coin has 0.25


def test_validation_equals_searching_in_each_fold(table):
    X, y = table
    swag = rw.SwagClassifier(max_size=2, n_candidates=50, alpha=0.3, cv=3, scoring="neg_log_loss")
    losses = []
    for train, test in KFold(3).split(X):
        inner = clone(swag).fit(X.iloc[train], y[train]).candidates_
        best = [inner.filter(min_size=k, max_size=k)[0] for k in (1, 2)]
        losses.append([-np.log(m.predict_proba(X)[test, y[test]]).mean() for m in best])
    frame = swag.fit(X, y).validate(cv=KFold(3))
    assert list(frame)[:3] == ["size", "error", "error_se"]
    np.testing.assert_allclose(frame["error"], np.mean(losses, axis=0))


@pytest.mark.filterwarnings("ignore::rashowidgets.Notice")
def test_validation_nests_with_as_many_folds_as_groups(table):
    (X, y), groups, errors = table, np.arange(90) % 3, []
    swag = rw.SwagClassifier(max_size=1, cv=GroupKFold(2), scoring="neg_log_loss")
    for test in np.eye(3, dtype=bool)[:, groups]:
        swag.fit(X[~test], y[~test], groups[~test])
        errors.append(swag.test_errors(X[test], y[test], False)["test_error"][0])
    swag.set_params(cv=GroupKFold(3)).fit(X, y, groups)
    assert swag.validate()["error"].item() == pytest.approx(np.mean(errors))
    with pytest.raises(ValueError, match="too few"):
        swag.set_params(cv=2).validate(*table, groups=np.arange(90) % 2)


def test_many_folds_merge_into_five_that_keep_their_meaning():
    rows = np.zeros(60)
    merged = _one_pass(list(LeaveOneOut().split(rows)))
    assert [sorted([*train, *test]) for train, test in merged] == [list(range(60))] * 5
    merged = _one_pass(list(TimeSeriesSplit(19).split(rows)))
    assert [train.max() + 1 for train, _ in merged] == [test.min() for _, test in merged]
    assert sum(len(test) for _, test in merged) == 57


def test_a_real_library_is_significant_whatever_the_column_order(table):
    X, y = table
    swag = rw.SwagClassifier(max_size=3, n_candidates=30, scoring="aic").fit(X, y)
    result = swag.test(n_permutations=19)
    assert result.p_value == 1 / 20
    assert result.best_error == swag.evaluated_["error"].min() < result.null["best_error"].min()
    turned = swag.set_params(n_jobs=1).test(X.iloc[:, ::-1], y, n_permutations=19)
    pd.testing.assert_frame_equal(turned.null, result.null)


def test_noise_is_rejected_no_more_often_than_the_level():
    rng = np.random.default_rng(0)
    swag = rw.SwagClassifier(max_size=2, scoring="aic", n_jobs=1)
    tables = (rng.normal(size=(30, 8)) for _ in range(60))
    results = [swag.test(X, np.arange(30) % 2, n_permutations=4) for X in tables]
    p_values = np.array([(r.p_value, r.p_value_concentration) for r in results])
    assert ((p_values <= 0.2).mean(axis=0) < 0.33).all()
    assert p_values[:, 0].mean() == pytest.approx(0.6, abs=0.1)


def test_permutations_respect_groups():
    rng = np.random.default_rng(0)
    groups, X = rng.permutation(np.arange(60) // 4), rng.normal(size=(60, 1))
    whole = pd.Series(groups[draw_donors(Table.from_data(X, groups % 3, groups=groups), rng)] % 3)
    assert (whole.groupby(groups).nunique() == 1).all()
    assert (whole != groups % 3).any()
    y = pd.Series(rng.integers(2, size=60))
    within = pd.Series(y.to_numpy()[draw_donors(Table.from_data(X, y, groups=groups), rng)])
    assert within.groupby(groups).sum().equals(y.groupby(groups).sum())
    assert (within != y).any()


def test_listed_stratified_folds_do_not_favor_the_real_search():
    rng, y, p_values = np.random.default_rng(0), np.arange(20) % 2, []
    folds = list(StratifiedKFold(5).split(y, y))
    swag = rw.SwagClassifier(max_size=1, cv=folds, scoring="neg_log_loss", n_jobs=1)
    for _ in range(60):
        p_values.append(swag.test(rng.normal(size=(20, 2)), y, n_permutations=4).p_value)
    assert np.mean(p_values) == pytest.approx(0.6, abs=0.1)


def test_listed_folds_follow_whole_groups_or_are_refused(table):
    X, groups = table[0], np.sqrt(np.arange(90) * 4).astype(int)
    whole, divided = list(GroupKFold(3).split(X, None, groups)), list(LeaveOneOut().split(X))
    swag = rw.SwagClassifier(max_size=1, cv=whole).fit(X, groups % 2, groups)
    assert len(swag.test(n_permutations=3).null) == 3
    with pytest.raises(ValueError, match="divide some groups"):
        swag.set_params(cv=divided).test(X, groups % 2, groups)


def test_a_time_limit_keeps_the_searches_that_ended(table, monkeypatch):
    swag = rw.SwagClassifier(max_size=1, cv=3, n_jobs=1).fit(*table)
    expected, search = swag.test(n_permutations=3), significance._search

    def runs_out(plan, permutation):
        if permutation == 4:
            current_job().cancel("time_limit")
        return search(plan, permutation)

    monkeypatch.setattr(significance, "_search", runs_out)
    with pytest.warns(rw.Notice, match="4 of 100 searches"):
        result = swag.test(n_permutations=99, time_limit=1000)
    assert result.p_value == expected.p_value
    assert result.null.equals(expected.null)
    with pytest.raises(TimeoutError, match="two searches"):
        swag.validate(time_limit=0)


@pytest.mark.filterwarnings("ignore::rashowidgets.Notice")
@pytest.mark.parametrize("cv", [None, "oob"])
def test_a_forest_cannot_learn_copied_noise(cv):
    rng, rows = np.random.default_rng(0), np.arange(400) // 4
    X, y = rng.normal(size=(100, 3))[rows], rows % 2
    swag = rw.SwagClassifier("forest", max_size=1, scoring="accuracy", cv=cv).fit(X, y)
    assert swag.models_[0].error > 0.35
    assert swag.validate(X, y, cv=3)["error"].min() > 0.35


@pytest.mark.filterwarnings("ignore::rashowidgets.Notice")
@pytest.mark.parametrize("kind", ["oversampled", "subjects"])
def test_the_permutation_test_keeps_its_level_and_power_on_rows_that_belong_together(kind):
    rng, swag = np.random.default_rng(0), rw.SwagClassifier(max_size=1, scoring="aic", n_jobs=1)

    def p_value(effect):
        y = np.arange(60) < 15
        X = pd.DataFrame(rng.normal(size=(60, 4)) + effect * y[:, None])
        if kind == "oversampled":
            rows = np.r_[np.arange(60), np.arange(45) % 15]
            X, y = X.iloc[rows], y[rows]
        else:
            rows = np.arange(60).repeat(rng.integers(1, 5, 60))
            X = (X.iloc[rows] + 0.1 * rng.normal(size=(len(rows), 4))).assign(patient_id=rows)
            y = y[rows] ^ (rng.random(len(rows)) < 0.1)
        return swag.test(X, y, n_permutations=9).p_value

    assert np.mean([p_value(0) for _ in range(30)]) == pytest.approx(0.55, abs=0.13)
    assert p_value(2) == 0.1
