"""The compiled logistic and Poisson paths against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import poisson
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.metrics import log_loss
from sklearn.model_selection import (
    PredefinedSplit,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    StratifiedKFold,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import rashowidgets as rw
from rashowidgets.runtime.jit import kernel
from rashowidgets.solvers.glm.families import Gaussian, Logistic, Poisson
from rashowidgets.solvers.glm.responses import fit_responses
from rashowidgets.solvers.simd import cholesky
from rashowidgets.solvers.simd.functions import exp, log
from rashowidgets.solvers.simd.vectors import WIDTH, load, store


def messy_table(n_rows, n_classes, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 2)), columns=["a", "gaps"])
    X["kind"] = rng.choice(list("uvwxyz"), n_rows, p=[0.4, 0.2, 0.2, 0.1, 0.08, 0.02])
    signal = X["a"] + X["gaps"] + (X["kind"] == "v") + rng.normal(size=n_rows)
    X["a"] = 1e6 + 1e3 * X["a"]
    X["gaps"] = np.exp(X["gaps"]).mask(rng.random(n_rows) < 0.2)
    X["kind"] = X["kind"].mask(rng.random(n_rows) < 0.1)
    return X, pd.qcut(signal, n_classes, labels=False)


def pipeline(model):
    encode = make_column_transformer(
        (SimpleImputer(strategy="median"), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return make_pipeline(encode, StandardScaler(), model)


def converged(**options):
    return pipeline(LogisticRegression(solver="newton-cg", tol=1e-11, max_iter=500, **options))


def only_model(X, y, make=rw.SwagClassifier, **options):
    return make(keep=list(X), **options).fit(X, y).models_[0]


@pytest.mark.parametrize(
    ("n_rows", "n_classes", "cv"),
    [
        (70, 2, RepeatedStratifiedKFold(n_splits=5, n_repeats=5, random_state=0)),
        (90, 3, RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0)),
        (700, 2, ShuffleSplit(3, train_size=0.5, test_size=0.2, random_state=0)),
        (600, 8, ShuffleSplit(3, test_size=0.3, random_state=0)),
    ],
)
def test_errors_equal_the_pipelines(n_rows, n_classes, cv):
    X, y = messy_table(n_rows, n_classes)
    names = ["accuracy", "balanced_accuracy", "neg_log_loss", "roc_auc_ovr"]
    expected = cross_validate(converged(), X, y, cv=cv, scoring=names)
    for name in names:
        error = (name != "neg_log_loss") - expected[f"test_{name}"].mean()
        assert only_model(X, y, cv=cv, scoring=name).error == pytest.approx(error, abs=1e-6)


@pytest.mark.parametrize(("n_classes", "seed"), [(2, 0), (2, 1), (3, 2)])
def test_folds_that_share_their_sums_equal_the_pipelines(n_classes, seed):
    """Levels and numbers that one fold alone has, a far outlier, and more rows than a tile."""
    X, y = messy_table(1_700, n_classes, seed)
    X.loc[0, "kind"], X.loc[1:3, "kind"], X.loc[4, "gaps"] = "once", "thrice", 500.0
    X["flag"], X["constant"] = 1.0 * (X.index == 5), 7.0
    cv = StratifiedKFold(3 + seed, shuffle=True, random_state=seed)
    swag = rw.SwagClassifier(keep=list(X), cv=cv, scoring="neg_brier_score").fit(X, y)
    assert swag._plan.problem.blocked
    expected = cross_validate(converged(), X, y, cv=cv, scoring="neg_brier_score")["test_score"]
    assert swag.models_[0].error == pytest.approx(-expected.mean(), abs=1e-7)
    chances = converged().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(swag.predict_proba(X), chances, atol=1e-6)


@pytest.mark.filterwarnings("ignore::rashowidgets.runtime.notices.Notice")
def test_shared_sums_take_weights_as_repeated_rows():
    X, y = messy_table(600, 2)
    counts, fold = np.random.default_rng(0).integers(1, 4, len(y)), np.arange(len(y)) % 4
    weighted = rw.SwagClassifier(keep=list(X), cv=PredefinedSplit(fold))
    rows = np.arange(len(y)).repeat(counts)
    repeated = only_model(X.iloc[rows], y.iloc[rows], cv=PredefinedSplit(fold[rows]))
    error = weighted.fit(X, y, sample_weight=counts).models_[0].error
    assert error == pytest.approx(repeated.error, abs=1e-9)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_final_models_equal_the_pipelines(n_classes):
    (X, y), (new, _) = messy_table(150, n_classes), messy_table(40, n_classes, seed=1)
    new.loc[0, "kind"] = "never seen"
    expected = converged().fit(X, y).predict_proba(new)
    np.testing.assert_allclose(only_model(X, y, cv=2).predict_proba(new), expected, atol=1e-7)


def test_a_variable_of_very_many_categories_gives_the_same_model():
    X, y = messy_table(600, 2)
    X["kind"] = [f"k{row % 170}" for row in range(600)]
    cv = ShuffleSplit(2, random_state=0)
    model = only_model(X, y, cv=cv, scoring="neg_log_loss", shrink_levels=False)
    expected = cross_validate(converged(), X, y, cv=cv, scoring="neg_log_loss")["test_score"]
    assert model.error == pytest.approx(-expected.mean(), abs=1e-4)
    assert len(model.coefficients) == 172


@pytest.mark.parametrize(("n_rows", "n_repeats"), [(60, 2), (600, 1)])
def test_an_outlier_among_the_test_rows_does_not_blur_the_fit(n_rows, n_repeats):
    X, y = messy_table(n_rows, 2)
    X = X[["a"]].mask(X.index.to_frame(name="a") == 0, 1e15)
    cv = RepeatedStratifiedKFold(n_splits=5, n_repeats=n_repeats, random_state=0)
    expected = 1 - cross_validate(converged(), X, y, cv=cv)["test_score"].mean()
    assert only_model(X, y, cv=cv, scoring="accuracy").error == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("n_classes", [2, 6])
def test_criteria_use_the_unpenalized_fit_and_count_free_parameters(n_classes):
    X, y = messy_table(400, n_classes)
    deviance = 2 * log_loss(y, converged(C=np.inf).fit(X, y).predict_proba(X), normalize=False)
    n_free = (1 + 2 + 6) * (n_classes - 1)
    X["copy"] = X["a"]
    assert only_model(X, y, scoring="aic").error == pytest.approx(deviance + 2 * n_free, abs=1e-5)
    bic = deviance + np.log(400) * n_free
    assert only_model(X, y, scoring="bic").error == pytest.approx(bic, abs=1e-5)


def test_poisson_equals_the_pipeline():
    X, level = messy_table(180, 6)
    y = np.random.default_rng(0).poisson(np.exp(0.7 * level))
    X = X.drop(columns="kind")
    reference = pipeline(PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-12))
    cv = ShuffleSplit(10, random_state=0)
    names = ["neg_mean_squared_error", "neg_mean_absolute_error", "neg_mean_poisson_deviance"]
    expected = cross_validate(reference, X, y, cv=cv, scoring=names)
    for name in names:
        model = only_model(X, y, rw.SwagRegressor, estimator="poisson", cv=cv, scoring=name)
        assert model.error == pytest.approx(-expected[f"test_{name}"].mean(), rel=1e-6)
    rates = reference.fit(X, y).predict(X)
    model = only_model(X, y, rw.SwagRegressor, estimator="poisson", scoring="aic")
    np.testing.assert_allclose(model.predict(X), rates, rtol=1e-7)
    assert model.error == pytest.approx(6 - 2 * poisson.logpmf(y, rates).sum())


@given(
    seed=st.integers(0, 10**6),
    n_terms=st.integers(1, 55),
    family_and_mean=st.sampled_from(
        [(Gaussian(), np.copy), (Logistic(), expit), (Poisson(), np.exp)]
    ),
    start=st.sampled_from([0.0, 3.0]),
)
def test_exact_responses_give_their_coefficients_back(seed, n_terms, family_and_mean, start):
    rng, (family, mean) = np.random.default_rng(seed), family_and_mean
    design, truth = rng.normal(size=(201, n_terms)), rng.normal(size=(n_terms, 3)) / n_terms
    responses = mean(design @ truth)
    found, _ = fit_responses(design, responses, family, np.full((n_terms, 1), start / n_terms))
    np.testing.assert_allclose(found, truth, atol=1e-8)


@kernel
def exp_and_log(x, out):
    for at in range(0, len(x), WIDTH):
        store(out, (0, at), exp(load(x, at)))
        store(out, (1, at), log(load(out, (0, at))))


def test_vector_exp_and_log():
    x = np.concatenate([np.linspace(-700, 700, 800), np.linspace(-2, 2, 800)])
    out = np.empty((2, len(x)))
    exp_and_log(x, out)
    np.testing.assert_allclose(out[0], np.exp(x), rtol=1e-13)
    np.testing.assert_allclose(out[1], np.log(out[0]), rtol=1e-14)


@kernel
def solve_in_place(matrix, right):
    cholesky.factor(matrix, len(right))
    cholesky.solve(matrix, len(right), right, right)


def test_cholesky_solves_each_lane_and_skips_dependent_columns():
    rng = np.random.default_rng(0)
    terms, y = rng.normal(size=(WIDTH, 30, 5)), rng.normal(size=(WIDTH, 30))
    terms[0, :, 3] = terms[0, :, 1]
    gram = np.einsum("lri,lrj->ijl", terms, terms).copy()
    solution = np.einsum("lri,lr->il", terms, y).copy()
    solve_in_place(gram, solution)
    assert solution[3, 0] == 0
    for lane in range(WIDTH):
        expected = terms[lane] @ np.linalg.lstsq(terms[lane], y[lane])[0]
        np.testing.assert_allclose(terms[lane] @ solution[:, lane], expected, atol=1e-10)
