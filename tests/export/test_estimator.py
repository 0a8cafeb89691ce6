"""A model among scikit-learn's tools, and its equation beside an independent fit."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer, r2_score, roc_auc_score
from sklearn.model_selection import cross_val_score

import rashowidgets as rw
from tests.export import kinds

pytestmark = pytest.mark.xdist_group("export")


@pytest.mark.parametrize("kind", ["linear", "svm", "tree", "projected risk"])
def test_scikit_learn_takes_a_model_for_a_fitted_estimator(kind):
    model, (X, signal) = kinds.model(kind), kinds.table(60, seed=3)
    y = kinds.target(kinds.SEARCHES[kind][0], signal)
    predict = model.predict if kind == "linear" else lambda X: model.predict_proba(X)[:, 1]
    name, metric = ("r2", r2_score) if kind == "linear" else ("roc_auc", roc_auc_score)
    assert get_scorer(name)(model, X, y) == metric(y, predict(X))
    assert get_scorer(name)(FrozenEstimator(model).fit(X, y), X, y) == metric(y, predict(X))
    importances = permutation_importance(
        model, X, y, scoring=name, n_repeats=1, random_state=0
    ).importances_mean
    assert importances[1] > 0
    assert set(X.columns[importances != 0]) <= set(model.variables)
    curve = partial_dependence(model, X, [kinds.ODD], grid_resolution=3)
    by_hand = [predict(X.assign(**{kinds.ODD: at})).mean() for at in curve["grid_values"][0]]
    np.testing.assert_allclose(curve["average"][0], by_hand)
    if kind != "linear":
        calibrated = CalibratedClassifierCV(FrozenEstimator(model), cv=2).fit(X, y)
        assert roc_auc_score(y, calibrated.predict_proba(X)[:, 1]) == metric(y, predict(X))
    with pytest.raises(TypeError, match="cannot be fitted again"):
        cross_val_score(model, X, y, error_score="raise")


@pytest.mark.parametrize("kind", ["linear", "logistic", "multinomial", "projected"])
def test_the_equation_added_up_by_hand_is_the_model(kind):
    model, X = kinds.model(kind), kinds.new_rows()[:6]
    rows, totals = model.schema.rows(X), []
    for _, terms in model.equation().groupby("class", dropna=False):
        coefficient = terms.set_index("term")["coefficient"]
        total = coefficient["intercept"]
        for column, fill in zip(model.columns, model.fill, strict=True):
            variable, cells = model.schema.variables[column], rows.column(column)
            if variable.is_categorical:
                levels = ["any other level" if c == -1 else variable.format(c) for c in cells]
                total += coefficient[[f"{variable.name}={level}" for level in levels]].to_numpy()
            else:
                total += coefficient[variable.name] * np.nan_to_num(cells, nan=fill)
        totals.append(total)
    np.testing.assert_allclose(model.family.scores(np.array(totals)), model.scores(rows), atol=1e-9)
    assert "ignore that the variables were chosen" in model.equation().attrs["intervals"]


@pytest.mark.parametrize("n_classes", [2, 3])
def test_intervals_are_as_wide_as_the_bootstrap_s(n_classes):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(30, 5, 600), "g": rng.choice(["a", "b"], 600)})
    y = np.digitize(
        (X["x"] - 30) / 8 + (X["g"] == "b") + rng.logistic(size=600), [0, 1][: n_classes - 1]
    )
    model = rw.SwagClassifier(keep=["g"], max_size=2, cv=3).fit(X, y).library_.filter(min_size=2)[0]
    terms = model.equation().query("term in ['x', 'g=b']").sort_values(["class", "term"])
    design = np.column_stack([X["g"] == "b", X["x"] - 30])
    fit = LogisticRegression(C=1e6).fit
    draws = [fit(design[at], y[at]).coef_.ravel() for at in rng.integers(600, size=(100, 600))]
    np.testing.assert_allclose(terms["coefficient"], fit(design, y).coef_.ravel(), atol=0.03)
    errors = (terms["high"] - terms["low"]) / (2 * norm.ppf(0.975))
    np.testing.assert_allclose(errors, np.std(draws, axis=0), rtol=0.2)
