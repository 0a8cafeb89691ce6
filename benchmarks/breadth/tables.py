"""Synthetic tables as analysts bring them: numbers, categories and missing cells."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


class Shape(NamedTuple):
    rows: int
    columns: int
    classes: int = 2
    categories: int = 6


SHAPES = {
    "small": Shape(200, 6),
    "usual": Shape(3_000, 25),
    "long": Shape(30_000, 25),
    "wide": Shape(3_000, 250),
    "classes": Shape(3_000, 25, classes=20),
    "categories": Shape(3_000, 25, categories=60),
    "short and wide": Shape(100, 2_500),
}


class Data(NamedTuple):
    """``labels`` and ``values`` are two targets for ``X``; ``new`` holds as many other rows."""

    X: pd.DataFrame
    labels: pd.Series
    values: pd.Series
    new: pd.DataFrame
    new_labels: pd.Series
    new_values: pd.Series


def make(shape: Shape, seed: int = 0) -> Data:
    """Every fifth column is text, and every seventh has gaps. The first six matter."""
    random = np.random.default_rng(seed)
    rows = 2 * shape.rows
    common = random.normal(size=(rows, shape.columns // 4 + 1))
    latent = common[:, np.arange(shape.columns) // 4] + random.normal(size=(rows, shape.columns))
    useful = latent[:, :6]
    weights = random.normal(size=(useful.shape[1], shape.classes))
    scores = useful @ weights + random.gumbel(size=(rows, shape.classes))
    labels = pd.Series(scores.argmax(axis=1), name="label").map("class {}".format)
    values = pd.Series(useful @ weights[:, 0] + random.normal(size=rows), name="value")
    names = np.array([f"level {code}" for code in range(shape.categories)])
    columns = {}
    for position, column in enumerate(latent.T):
        if position % 5 == 4:
            column = names[column.argsort().argsort() * shape.categories // rows]
        cells = pd.Series(column)
        columns[f"x{position}"] = cells.mask(random.random(rows) < 0.05 * (position % 7 == 2))
    parts = pd.DataFrame(columns), labels, values
    return Data(*(p[: shape.rows] for p in parts), *(p[shape.rows :] for p in parts))


def score(estimator: Any, X: Any, y: Any) -> float:
    """Judge scikit-learn's model as we judge ours: by the Brier score if it has probabilities.

    Its own scorer refuses rows that lack one of the classes.
    """
    if not hasattr(estimator, "predict_proba"):
        return estimator.score(X, y)
    truth = np.asarray(y)[:, None] == estimator.classes_
    return -np.square(estimator.predict_proba(X) - truth).sum(axis=1).mean()


def encoder() -> ColumnTransformer:
    """What scikit-learn needs in front of a model to take these tables."""
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (categories, make_column_selector(dtype_exclude="number")),
    )
