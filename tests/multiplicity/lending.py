"""Applicants of whom the truth is known: which models are fairer, and at what cost."""

import numpy as np
import pandas as pd
from scipy.special import expit

import rashowidgets as rw
from rashowidgets.models import LinearModel, ListedModelSet, Origin
from rashowidgets.solvers.glm.families import Logistic
from rashowidgets.table import Table
from rashowidgets.table.design import Design

NAMES = ["proxy", "plain", "income", "noise", "more noise"]


def applicants(rng, n_rows, shift, shares=(0.6, 0.4)):
    """``proxy`` and ``plain`` measure one thing; ``shift`` raises the last group's ``proxy``."""
    groups = rng.choice(len(shares), n_rows, p=shares)
    need, X = rng.normal(size=n_rows), pd.DataFrame(rng.normal(size=(n_rows, 5)), columns=NAMES)
    X[["proxy", "plain"]] = need[:, None] + 0.4 * X[["proxy", "plain"]]
    X["proxy"] += shift * (groups == len(shares) - 1)
    return X, rng.random(n_rows) < expit(1.5 * need + X["income"] - 1), groups


def scorers(coefficients) -> rw.ModelSet:
    """Logistic models in the given order, from rows of an intercept and a slope for each name."""
    table = Table.from_data(*applicants(np.random.default_rng(12345), 60, 0)[:2])
    design, ones = Design(table.schema, range(5)), np.ones(5)
    models = [
        LinearModel(table.schema, design, rank, 0 * ones, own[1:], own[:1], ones, Logistic())
        for rank, own in enumerate(np.array(coefficients, float))
    ]
    return ListedModelSet.from_models(Origin(table, "error"), models)


def mixtures(rng, count, most_plain=1.0) -> rw.ModelSet:
    """The first model uses the proxy; the others lean on the plain measure, and on some noise."""
    plain = np.append(0, rng.uniform(0, most_plain, count - 1))
    noise = rng.normal(scale=0.2, size=(3, count)) * (np.arange(count) > 0)
    return scorers(np.c_[noise[0] - 1, 1.3 * (1 - plain), 1.3 * plain, plain**0, *noise[1:]])
