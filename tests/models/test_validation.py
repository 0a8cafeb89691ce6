"""``validate`` for a search that has no code for it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

import rashowidgets as rw
from rashowidgets.models import ListedModelSet, Origin
from rashowidgets.models.estimators.model import EstimatorModel
from rashowidgets.models.search import SearchClassifier
from rashowidgets.runtime.job import current_job

pytestmark = pytest.mark.filterwarnings("ignore::rashowidgets.Notice")


class Neighbors(SearchClassifier):
    """Its best model remembers the training rows, so any leak shows."""

    def __init__(self, estimator=None, cv=None, watch=None):
        self.estimator, self.cv, self.watch = estimator, cv, watch

    def fit(self, X, y, groups=None):
        table = self._read_table(X, y, groups)
        if self.watch:
            self.watch(self, table)
        rows = table.rows()
        kinds = [self.estimator] if self.estimator else map(KNeighborsClassifier, (1, 5))
        models = [
            EstimatorModel(rank, clone(kind).fit(rows.frame, table.labels), rank, rows, table.y)
            for rank, kind in enumerate(kinds)
        ]
        origin = Origin(table, "rank", has_probabilities=models[0].has_probabilities)
        self.models_ = ListedModelSet.from_models(origin, models)
        return self


@pytest.fixture
def X():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(90, 2)), columns=["a", "b"])


@pytest.fixture
def y(X):
    return np.where(X["a"] + np.random.default_rng(1).normal(0, 0.5, 90) > 0, "yes", "no")


def test_each_figure_equals_scikit_learns(X, y):
    def error(estimator, scoring):
        return -cross_val_score(estimator, X, y == "yes", cv=KFold(3), scoring=scoring).mean()

    validated = Neighbors().validate(X, y, cv=KFold(3)).set_index("model")
    assert validated.attrs["error_name"] == "validated Brier score"
    for model, estimator in [("predict", Neighbors()), ("models_[0]", KNeighborsClassifier(1))]:
        row = validated.loc[model]
        assert row["error"] == pytest.approx(error(estimator, "neg_brier_score"))
        assert row["error_rate"] == pytest.approx(1 + error(estimator, "accuracy"))
        assert row["baseline_error"] == pytest.approx(error(DummyClassifier(), "neg_brier_score"))


def test_without_probabilities_the_error_is_the_error_rate(X, y):
    validated = Neighbors(LinearSVC()).validate(X, y, cv=KFold(3))
    assert validated.attrs["error_name"] == "validated error rate"
    accuracy = cross_val_score(LinearSVC(), X, y, cv=KFold(3)).mean()
    np.testing.assert_allclose(validated["error"], 1 - accuracy)


@pytest.mark.parametrize("grouping", ["given", "subjects", "copies"])
def test_rows_that_belong_together_stay_whole_in_outer_and_inner_folds(X, grouping):
    rng, unit = np.random.default_rng(2), np.arange(90).repeat(3)
    X, y = X.iloc[unit].reset_index(drop=True), rng.integers(2, size=90)[unit]
    if grouping != "copies":
        X += rng.normal(0, 1e-4, X.shape)
    if grouping == "subjects":
        X["patient_id"] = [f"P{number:03}" for number in unit]
    sizes = set()
    search = Neighbors(watch=lambda _, table: sizes.update(np.unique_counts(table.groups).counts))
    validated = search.fit(X, y, unit if grouping == "given" else None).validate()
    assert validated["error_rate"].min() > 0.35  # with a leak it would be near 0
    assert not validated["beats_baseline"].any()
    assert sizes == {3}


@pytest.mark.parametrize("as_list", [False, True])
def test_the_outer_folds_follow_the_searchs_own(X, y, as_list):
    cv, seen = TimeSeriesSplit(4), []
    search = Neighbors(cv=list(cv.split(X)) if as_list else cv)
    search.set_params(watch=lambda again, table: seen.append((again.cv, table))).validate(X, y)
    assert len(seen) >= 3
    for inner, table in seen:
        np.testing.assert_array_equal(table.values, X[: len(table)])
        assert not as_list or max(test.max() for _, test in inner) < len(table)


def test_a_class_that_a_fold_never_saw_counts_as_missed(X):
    y = np.array(["a"] * 30 + ["b", "c"] * 30)
    (best,) = Neighbors().validate(X, y, cv=[(range(30, 90), range(30))])[1:].itertuples()
    assert (best.error, best.error_rate) == (2, 1)
    with pytest.raises(ValueError, match="outer fold has only class 'a'"):
        Neighbors().validate(X, y, cv=[(range(30), range(30, 90))])


def test_a_search_that_the_time_limit_cut_short_does_not_count(X, y):
    fits = []

    def run_out(search, table):
        fits.append(table)
        if len(fits) == 3:
            current_job().cancel("time_limit")

    folds = list(KFold(4).split(X))
    with pytest.warns(rw.Notice, match="2 of 4 searches"):
        validated = Neighbors(watch=run_out).validate(X, y, cv=folds, time_limit=1000)
    assert validated["error"].equals(Neighbors().validate(X, y, cv=folds[:2])["error"])


def test_trees_read_each_kind_of_column_as_in_their_own_fit(X, y):
    X = X.assign(
        a=pd.cut(X["a"], 5, labels=list("vwxyz")).astype(str),
        b=X["b"].mask(X.index % 7 == 0),
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(X["a"].round(1) * 10, unit="D"),
    )
    trees, y = rw.RashomonTreeClassifier(max_depth=2), y == "yes"
    scores = cross_val_score(trees, X, y, cv=KFold(3), scoring="neg_brier_score")
    assert trees.validate(X, y, cv=KFold(3))["error"][0] == pytest.approx(-scores.mean())


def test_a_projection_of_given_draws_is_refused(X):
    y = X["a"] + np.random.default_rng(1).normal(size=90)
    search = rw.ProjectionRegressor(n_draws=200, n_jobs=1)
    search.fit(X, y, draws=search.fit(X, y).draws_)
    with pytest.raises(ValueError, match=r"cannot be redone.*draws"):
        search.validate()
