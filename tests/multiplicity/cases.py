"""Small random sets of models, and the audit's measures in their slowest, plainest form."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from hypothesis import strategies as st
from sklearn.metrics import brier_score_loss

from rashowidgets.models import LinearModel, ListedModelSet, ModelSet, Origin
from rashowidgets.solvers.glm.families import Gaussian, for_classes
from rashowidgets.table import Table
from rashowidgets.table.design import Design, medians

LABELS = {0: None, 2: ["no", "yes"], 3: ["a", "b", "c"]}


class Case(NamedTuple):
    models: ModelSet
    X: pd.DataFrame
    y: pd.Series
    groups: np.ndarray


def random_rows(rng, n_rows, n_classes):
    X = pd.DataFrame(
        {
            "x": rng.normal(size=n_rows),
            "gappy": np.where(rng.random(n_rows) < 0.2, np.nan, rng.normal(size=n_rows)),
            "kind": rng.choice(np.array(["p", "q", "r", None], dtype=object), n_rows),
            "flag": rng.random(n_rows) < 0.5,
            "unused": rng.normal(size=n_rows),
        }
    )
    X.index = [f"row {i % 7}" for i in range(n_rows)]
    y = rng.normal(size=n_rows) if not n_classes else rng.choice(LABELS[n_classes], n_rows)
    return X, pd.Series(y, X.index)


def random_case(seed, n_classes, n_models=12, n_rows=30):
    """Linear models with random coefficients and tied errors, and new rows to audit."""
    rng = np.random.default_rng(seed)
    task = "classification" if n_classes else "regression"
    table = Table.from_data(*random_rows(rng, 60, n_classes), task)
    outputs, models = n_classes if n_classes > 2 else 1, []
    shared = rng.normal(size=(outputs, 8))
    for _ in range(n_models):
        columns = np.sort(rng.choice(4, rng.integers(1, 5), replace=False))
        design = Design(table.schema, columns, drop_first=bool(rng.integers(2)))
        coef = (shared + 0.7 * rng.normal(size=shared.shape))[:, : len(design.terms)]
        parts = medians(table.values[:, columns]), coef, rng.normal(size=outputs), coef[0] ** 0
        family = for_classes(n_classes) if n_classes else Gaussian()
        models.append(LinearModel(table.schema, design, 0.1 * rng.integers(1, 7), *parts, family))
    X, y = random_rows(rng, n_rows, n_classes)
    X.iloc[0, 2] = "never seen"
    groups = rng.permutation(np.arange(n_rows) % 3)
    return Case(ListedModelSet.from_models(Origin(table, "error"), models), X, y, groups)


def cases(n_classes=(0, 2, 3)):
    sizes = st.integers(1, 12), st.integers(6, 30)
    return st.builds(random_case, st.integers(0, 10**6), st.sampled_from(n_classes), *sizes)


def conflicts(models, X, reference, margin=None):
    """Models x rows."""
    predictions, own = np.array([model.predict(X) for model in models]), reference.predict(X)
    return predictions != own if margin is None else np.abs(predictions - own) > margin


def loss(model, X, y, kind="error"):
    y = np.asarray(y)
    if model.schema.classes is None:
        return np.mean((model.predict(X) - y) ** 2)
    if kind == "error":
        return np.mean(model.predict(X) != y)
    return brier_score_loss(y, model.predict_proba(X), labels=model.schema.classes)


def importance(model, X, y, name, orders, kind="brier"):
    shuffled = [X.assign(**{name: X[name].array.take(order)}) for order in orders]
    return np.mean([loss(model, rows, y, kind) for rows in shuffled]) - loss(model, X, y, kind)


def blahut_arimoto(scores, steps=3000):
    """Lower and upper bounds on exp(capacity), for models x classes."""
    weights = np.full(len(scores), 1 / len(scores))
    logs = np.log(np.maximum(scores, 1e-300))
    for _ in range(steps):
        distances = (scores * (logs - np.log(np.maximum(weights @ scores, 1e-300)))).sum(axis=1)
        information = weights @ distances
        if distances.max() - information < 1e-6:
            break
        weights = weights * np.exp(distances)
        weights /= weights.sum()
    return np.exp(information), np.exp(distances.max())


def noisy_rows(rng, n_rows, slope):
    X = pd.DataFrame(rng.normal(size=(n_rows, 8))).add_prefix("x")
    return X, slope * X["x0"] + rng.logistic(size=n_rows) > 1
