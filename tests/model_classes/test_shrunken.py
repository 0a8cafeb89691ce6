"""A category of many small levels, such as a postal code."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import rashowidgets as rw
from rashowidgets.swag.learners.shrunken import SHRINKAGES


def districts(n_rows, effect, seed=0):
    effects, rng = np.random.default_rng(9).normal(size=60), np.random.default_rng(seed)
    district, size = rng.integers(60, size=n_rows), rng.normal(size=n_rows)
    X = pd.DataFrame({"district": pd.Categorical(district), "size": size})
    return X, size + effect * effects[district] + rng.normal(size=n_rows)


@pytest.mark.parametrize("is_classes", [False, True])
def test_levels_bear_a_ridge_of_their_own(is_classes):
    X, y = districts(300, 0.8)
    y = y > 0 if is_classes else y
    search = (rw.SwagClassifier if is_classes else rw.SwagRegressor)(max_size=1, cv=4).fit(X, y)
    # scikit-learn has one ridge for all terms, so the terms are scaled to suit it.
    levels = make_pipeline(OneHotEncoder(handle_unknown="ignore"), FunctionTransformer())
    number = make_pipeline(
        StandardScaler(), FunctionTransformer(lambda x: x * (1 if is_classes else 1e4))
    )
    terms = make_column_transformer((levels, ["district"]), (number, ["size"]), sparse_threshold=0)
    peer = make_pipeline(
        terms, LogisticRegression(tol=1e-9, max_iter=999) if is_classes else Ridge()
    )
    scalings = [lambda x, ridge=ridge: x / np.sqrt(ridge) for ridge in SHRINKAGES]
    grid = GridSearchCV(
        peer,
        {"columntransformer__pipeline-1__functiontransformer__func": scalings},
        scoring="neg_brier_score" if is_classes else "neg_mean_squared_error",
        cv=search.cv_,
    ).fit(X, y)
    model, method = search.full_model(), "predict_proba" if is_classes else "predict"
    assert model.error == pytest.approx(-grid.best_score_, rel=1e-3)
    np.testing.assert_allclose(getattr(model, method)(X), getattr(grid, method)(X), atol=1e-3)


@pytest.mark.parametrize("effect", [0.6, 10])
def test_shrinking_helps_weak_levels_and_spares_strong_ones(effect):
    (X, y), new = districts(300, effect), districts(3000, effect, seed=1)
    shrunk, free = (
        rw.SwagRegressor(cv=5, keep=["district"], shrink_levels=shrink).fit(X, y).score(*new)
        for shrink in (True, False)
    )
    assert shrunk > free + (0.02 if effect < 1 else -0.002)
