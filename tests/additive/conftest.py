import numpy as np
import pandas as pd
import pytest

import rashowidgets as rw


@pytest.fixture(scope="session")
def loans():
    """Rows, and their true log odds: a hump in age, a fall in income, and a step by home."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.uniform(18, 80, 900).round(), "income": rng.lognormal(size=900)})
    X["home"] = rng.choice(["own", "rent", "other"], 900)
    X["salary"] = X["income"] * rng.lognormal(sigma=0.12, size=900)
    X[["a", "b"]] = rng.normal(size=(900, 2))
    truth = 1.5 * np.sin(X["age"] / 12) - np.log(X["income"]) + (X["home"] == "rent") + 0.2 * X["a"]
    is_hidden = rng.random(900) < 0.1
    X["age"] = X["age"].mask(is_hidden)
    return X, truth.where(~is_hidden, truth - 1.5 * np.sin(X["age"].fillna(0) / 12) + 1)


@pytest.fixture(scope="session")
def targets(loans):
    truth, rng = loans[1], np.random.default_rng(1)
    noisy = truth + rng.logistic(size=len(truth))
    return {
        "two": (noisy > 0).map({True: "bad", False: "able"}),
        "three": pd.qcut(noisy, 3, labels=False),
        "gaussian": noisy,
        "poisson": pd.Series(rng.poisson(np.exp(truth / 2))),
    }


@pytest.fixture(scope="session")
def search_for():
    def make(kind, **settings):
        if kind in ("two", "three"):
            return rw.AdditiveClassifier(**settings)
        return rw.AdditiveRegressor(kind, **settings)

    return make


@pytest.fixture(scope="session")
def searches(loans, targets, search_for):
    return {kind: search_for(kind).fit(loans[0], y) for kind, y in targets.items()}
