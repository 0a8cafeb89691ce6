import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import (
    BaggingRegressor,
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    VotingRegressor,
)
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import rashowidgets as rw
from tests.contracts import ModelSetContract

SUBSETS = [["a"], ["a", "b"], ["b", "c"], ["a", "c", "d"], ["a", "d"], ["a", "b", "c", "d"]]
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(150, 4)), columns=list("abcd"))
QUANTITY = X["a"] + X["b"] / 2 + RNG.normal(size=150)
LABELS = pd.qcut(QUANTITY, 3, labels=["low", "mid", "high"]).astype(str)


class TestClassifiers(ModelSetContract):
    @pytest.fixture
    def fitted(self):
        fits = [LogisticRegression().fit(X[names], LABELS) for names in SUBSETS]
        return rw.ModelSet.from_estimators([*fits, SVC().fit(X, LABELS)], X, LABELS), X


class TestRegressors(ModelSetContract):
    @pytest.fixture
    def fitted(self):
        fits = [Ridge().fit(X[names], QUANTITY) for names in SUBSETS]
        return rw.ModelSet.from_estimators(fits, X, QUANTITY), X


def test_error_is_measured_on_the_given_rows_and_refit_uses_new_ones():
    tree = DecisionTreeClassifier(random_state=0).fit(X[:75].to_numpy(), LABELS[:75])
    models = rw.ModelSet.from_estimators({"tree": tree}, X[75:], LABELS[75:])
    rate = models.to_frame()["error_rate"].item()
    assert rate == pytest.approx(1 - tree.score(X[75:].to_numpy(), LABELS[75:]))
    assert models[0].error > 0.2
    assert models.refit(X[75:], LABELS[75:])[0].error == 0


def test_a_pipeline_receives_its_raw_text():
    mail = pd.DataFrame({"text": [f"{word} {i}x" for i, word in enumerate(["buy", "hello"] * 20)]})
    y = ["spam", "ham"] * 20
    words = make_column_transformer((CountVectorizer(), "text"))
    pipeline = make_pipeline(words, LogisticRegression()).fit(mail, y)
    models = rw.ModelSet.from_estimators({"words": pipeline}, mail, y)
    assert models[0].predict(pd.DataFrame({"text": ["buy now"]})).tolist() == ["spam"]


def test_grid_search_candidates_rank_by_their_cross_validated_score():
    grid = GridSearchCV(DecisionTreeClassifier(random_state=0), {"max_depth": [1, 2, 20]})
    models = rw.ModelSet.from_estimators(grid.fit(X, LABELS), X, LABELS)
    assert models.count == 3
    assert models[0].error == pytest.approx(1 - grid.best_score_)
    np.testing.assert_array_equal(models[0].predict(X), grid.predict(X))


def test_candidates_whose_settings_print_alike_are_both_kept():
    class Columns(list):
        def __repr__(self):
            return "columns"

    pipeline = make_pipeline(FunctionTransformer(lambda X, names: X[names]), Ridge())
    grid = {"functiontransformer__kw_args": [{"names": Columns(n)} for n in ("ab", "cd", "ab")]}
    search = GridSearchCV(pipeline, grid).fit(X, QUANTITY)
    errors = rw.ModelSet.from_estimators(search, X, QUANTITY).to_frame()["error"]
    np.testing.assert_allclose(errors, 1 - search.cv_results_["mean_test_score"][:2])


def test_estimators_rank_by_the_brier_score_unless_one_has_no_probabilities():
    fitted = {C: LogisticRegression(C=C).fit(X[:75], LABELS[:75]) for C in (0.01, 1, 100)}
    models = rw.ModelSet.from_estimators(fitted, X[75:], LABELS[75:])
    briers = [brier_score_loss(LABELS[75:], e.predict_proba(X[75:])) for e in fitted.values()]
    np.testing.assert_allclose(models.to_frame()["error"], sorted(briers))
    shares = np.tile(LABELS[75:].value_counts(normalize=True).sort_index(), (75, 1))
    assert models.origin.baseline_error == pytest.approx(brier_score_loss(LABELS[75:], shares))

    fitted["svm"] = LinearSVC().fit(X[:75], LABELS[:75])
    mixed = rw.ModelSet.from_estimators(fitted, X[75:], LABELS[75:])
    rates = [1 - e.score(X[75:], LABELS[75:]) for e in fitted.values()]
    np.testing.assert_allclose(mixed.to_frame()["error"], sorted(rates))
    is_svm = mixed.to_frame()["name"] == "svm"
    for lacking in (mixed, mixed[is_svm], mixed[is_svm][0]):
        with pytest.raises(TypeError, match="no probabilities"):
            lacking.predict_proba(X)
    np.testing.assert_allclose(mixed[~is_svm].predict_proba(X), models.predict_proba(X))


@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(class_weight="balanced"),
        make_pipeline(StandardScaler(), LogisticRegression(class_weight={True: 12})),
        RandomForestClassifier(20, class_weight="balanced", max_depth=3, random_state=0),
        CalibratedClassifierCV(LogisticRegression(class_weight="balanced")),
    ],
)
def test_under_class_weights_probabilities_describe_the_real_rows(estimator):
    X = np.random.default_rng(0).normal(size=(6000, 2))
    risk = 1 / (1 + np.exp(3 - X[:, 0]))
    y = np.random.default_rng(1).random(6000) < risk
    fitted = estimator.fit(X[:3000], y[:3000])
    models = rw.ModelSet.from_estimators([fitted], X[3000:5000], y[3000:5000])
    assert np.abs(models.predict_proba(X[5000:])[:, 1] - risk[5000:]).mean() < 0.025
    np.testing.assert_array_equal(models.predict(X), fitted.predict(X))


def without(name):
    return make_column_transformer(("drop", [name]), remainder="passthrough")


def without_b(frame):
    return frame.drop(columns="b")


@pytest.mark.parametrize(
    "estimator",
    [
        Lasso(0.2),
        DummyRegressor(),
        KNeighborsRegressor(),
        DecisionTreeRegressor(max_depth=2),
        RandomForestRegressor(3, max_depth=1, max_features=2, random_state=0),
        GradientBoostingRegressor(n_estimators=5, max_depth=1),
        HistGradientBoostingRegressor(max_iter=5, max_depth=1),
        BaggingRegressor(DecisionTreeRegressor(max_depth=1), 2, max_features=2, random_state=0),
        make_pipeline(without("a"), KNeighborsRegressor()),
        make_pipeline(FunctionTransformer(without_b), StandardScaler(), Lasso(0.2)),
        make_pipeline(StandardScaler(), SelectKBest(f_regression, k=2), Ridge()),
        make_pipeline(Normalizer(), Lasso(0.2)),
        make_pipeline(without("c"), PCA(1), Ridge()),
        VotingRegressor([("p", make_pipeline(without("d"), Ridge())), ("l", Lasso(0.2))]),
        GridSearchCV(make_pipeline(without("a"), Ridge()), {"ridge__alpha": [1]}, cv=2),
    ],
)
def test_a_model_uses_the_columns_that_can_change_a_prediction(estimator):
    fitted = estimator.fit(X, QUANTITY)
    model = rw.ModelSet.from_estimators([fitted], X, QUANTITY)[0]

    def change(name, value):
        return np.abs(fitted.predict(X.assign(**{name: value})) - fitted.predict(X)).max()

    expected = [name for name in X if max(change(name, -3), change(name, 3)) > 1e-12]
    assert list(model.variables) == expected
    np.testing.assert_allclose(model.predict(X[expected]), fitted.predict(X))


@pytest.mark.parametrize("is_sparse", [False, True])
def test_a_column_is_used_even_if_the_given_rows_lack_the_value_that_matters(is_sparse):
    table = X.assign(town=["rare"] * 10 + ["p", "q"] * 70, sex=["f", "m", "m"] * 50)
    table.loc[10:19, "c"] = np.nan
    y = X["a"] + 30 * (table["town"] == "rare") + 30 * table["c"].isna()
    coding = make_column_transformer(
        (OneHotEncoder(), ["town", "sex"]),
        (SimpleImputer(add_indicator=True), ["a", "b", "c"]),
        sparse_threshold=float(is_sparse),
    )
    fitted = make_pipeline(coding, Lasso(0.2)).fit(table, y)
    models = rw.ModelSet.from_estimators([fitted], table[20:], y[20:])
    assert models[0].variables == ("a", "c", "town")
    assert models.filter(avoids="sex").count == 1


def test_a_grid_keeps_its_fit_parameters():
    weights = np.where(LABELS == "mid", 9.0, 1.0)
    grid = GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=2)
    grid.fit(X, LABELS, sample_weight=weights)
    models = rw.ModelSet.from_estimators(grid, X, LABELS, sample_weight=weights)
    assert models.count == 2
    for model in pickle.loads(pickle.dumps(models)):
        again = LogisticRegression(C=model.estimator.C).fit(X, LABELS, sample_weight=weights)
        np.testing.assert_allclose(model.predict_proba(X), again.predict_proba(X))
    with pytest.raises(ValueError, match="fitted with 'sample_weight'"):
        models.refit(X[:90], LABELS[:90])
    with pytest.warns(rw.Notice, match="sample_weight="):
        (only,) = rw.ModelSet.from_estimators(grid, X, LABELS)
    assert only.estimator is grid.best_estimator_


@pytest.mark.parametrize(
    "estimator",
    [DecisionTreeClassifier(random_state=0), RandomForestClassifier(10, random_state=0)],
)
def test_a_grid_is_fitted_on_its_own_rows_in_any_order_and_on_no_others(estimator):
    train, test = (X[:90], LABELS[:90]), (X[90:], LABELS[90:])
    grid = GridSearchCV(estimator, {"max_depth": [6, 20]}, cv=2).fit(*train)
    assert rw.ModelSet.from_estimators(grid, X[89::-1], LABELS[89::-1]).count == 2
    with pytest.warns(rw.Notice, match="own fitted model"):
        report = rw.audit(rw.ModelSet.from_estimators(grid, *test), *test)
    assert report.errors["error"].tolist() == pytest.approx([1 - grid.score(*test)])
    assert "own fitted model" in repr(report)
    with pytest.raises(TypeError, match="X_train"):
        rw.audit(grid, *test)


def test_an_audit_leaves_out_the_poor_candidates_of_a_grid_unless_asked():
    grid = GridSearchCV(Ridge(), {"alpha": [1, 2, 1e5]}).fit(X[:100], QUANTITY[:100])
    models = rw.ModelSet.from_estimators(grid, X[:100], QUANTITY[:100])
    with pytest.warns(rw.Notice, match="2 of the 3 candidates"):
        report = rw.audit(models, X[100:], QUANTITY[100:])
    assert {model.estimator.alpha for model in report.models} == {1, 2}
    assert report.ambiguity == 0 < rw.audit(models[:], X[100:], QUANTITY[100:]).ambiguity


def test_a_mask_of_the_wrong_length_is_not_read_as_ranks():
    models = rw.ModelSet.from_estimators(
        [Ridge().fit(X[n], QUANTITY) for n in SUBSETS], X, QUANTITY
    )
    with pytest.raises(IndexError, match="2 entries, for 6 models"):
        models[[True, False]]


@pytest.mark.parametrize(
    ("estimators", "cause"),
    [
        ({}, "one or more"),
        ({"raw": LogisticRegression()}, "'raw' is not a fitted"),
        ({"r": Ridge().fit(X, QUANTITY), "c": SVC().fit(X, LABELS)}, "'r' is a regressor"),
    ],
)
def test_bad_estimators_are_refused(estimators, cause):
    with pytest.raises(ValueError, match=cause):
        rw.ModelSet.from_estimators(estimators, X, LABELS)
