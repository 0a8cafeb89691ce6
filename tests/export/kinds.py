"""One model of each kind that can be shipped, on a table with every sort of column."""

from functools import cache

import numpy as np
import pandas as pd

import rashowidgets as rw
from rashowidgets.runtime.notices import muted

ODD = 'it\'s "x"; DROP TABLE t --\n*/ \\ {0} <b>'
HOMES = ["own", "rent", "O'Neil's \"place\"", "Übrige"]
GRADES = pd.CategoricalDtype(["low", "mid", "high"], ordered=True)


def table(n=400, seed=0):
    rng = np.random.default_rng(seed)
    age, odd, price = rng.normal(50, 10, n), rng.normal(size=n), rng.uniform(500, 3000, n)
    home, grade, day = rng.integers(4, size=n), rng.integers(3, size=n), rng.integers(900, size=n)
    smokes, ticked = rng.random((2, n)) < 0.4
    X = pd.DataFrame(
        {
            "age": np.where(rng.random(n) < 0.1, np.nan, age),
            ODD: odd,
            "home": np.where(rng.random(n) < 0.1, None, np.array(HOMES, object)[home]),
            "grade": pd.Categorical.from_codes(grade, dtype=GRADES),
            "select": pd.Timestamp("2020-01-01 06:00") + pd.to_timedelta(day, "D"),
            "smokes": smokes,
            "price": [f"${cell:,.2f}" for cell in price],
            "ticked": np.where(ticked, "x", None),
        }
    )
    signal = (age - 50) / 10 + odd + (home % 2) + grade / 2 + day / 400 + smokes + price / 1500
    signal = signal + ticked + 1.5 * odd * (age > 50)
    return X, (signal - signal.mean()) / 1.5 + rng.normal(size=n) / 2


def target(task, signal):
    if task == "quantity":
        return signal
    if task == "count":
        return np.random.default_rng(0).poisson(np.exp(signal / 2))
    names = ["it's fine", "late"] if task == "two" else ["a", "b's", "c"]
    return np.array(names)[np.digitize(signal, [0] if task == "two" else [-0.6, 0.6])]


def swag(kind, estimator, **settings):
    names = list(table(5)[0])
    return kind(estimator, keep=names[1:], max_size=len(names), cv=3, **settings)


SEARCHES = {
    "linear": ("quantity", lambda: swag(rw.SwagRegressor, "linear")),
    "products": ("quantity", lambda: rw.SwagRegressor(max_size=3, products=["age", ODD], cv=3)),
    "poisson": ("count", lambda: swag(rw.SwagRegressor, "poisson")),
    "logistic": ("two", lambda: swag(rw.SwagClassifier, "logistic")),
    "multinomial": ("three", lambda: swag(rw.SwagClassifier, "logistic")),
    "costs": ("two", lambda: swag(rw.SwagClassifier, "logistic", scoring=[[0, 1], [4, 0]])),
    "three costs": (
        "three",
        lambda: swag(rw.SwagClassifier, "logistic", scoring=[[0, 1, 1], [5, 0, 1], [1, 2, 0]]),
    ),
    "lasso": ("two", lambda: swag(rw.SwagClassifier, "lasso")),
    "svm": ("two", lambda: swag(rw.SwagClassifier, "linear_svm")),
    "voting svm": ("three", lambda: swag(rw.SwagClassifier, "linear_svm", scoring="accuracy")),
    "three svm": ("three", lambda: swag(rw.SwagClassifier, "linear_svm")),
    "tree": ("two", lambda: rw.RashomonTreeClassifier(max_depth=3, class_weight={"late": 3})),
    "three tree": ("three", lambda: rw.RashomonTreeClassifier(0.004, 0.002, max_depth=3)),
    "regression tree": ("quantity", lambda: rw.RashomonTreeRegressor(0.005, 0.002, max_depth=3)),
    "additive": ("two", lambda: rw.AdditiveClassifier()),
    "additive pairs": ("quantity", lambda: rw.AdditiveRegressor()),
    "three additive": ("three", lambda: rw.AdditiveClassifier(max_size=3)),
    "score": ("two", lambda: rw.RiskScoreClassifier(max_size=6, max_models=20)),
    "projected": ("quantity", lambda: rw.ProjectionRegressor(n_draws=100)),
    "projected risk": ("two", lambda: rw.ProjectionClassifier(n_draws=100)),
}


@cache
def search(kind):
    task, make = SEARCHES[kind]
    X, signal = table()
    with muted():
        return make().fit(X, pd.Series(target(task, signal), name="<i>outcome</i>"))


def model(kind):
    return search(kind).models_[0]


def new_rows():
    """With gaps where training had none, unseen levels, other spellings and far values."""
    X = table(120, seed=1)[0].astype({"grade": object, "smokes": object})
    X.loc[:9, "home"] = ["boat", " own ", "RENT", "rent.", "", None, "ÜBRIGE", "übrige", "NA", "x"]
    X.loc[10:13, "grade"] = ["top", None, "High", ""]
    X.loc[14:17, ODD] = [np.nan, 1e6, -1e6, 0]
    X.loc[18, "select"] = pd.NaT
    X.loc[19, "smokes"] = None
    X.loc[20:24, "price"] = ["n/a", None, "($1,200.50)", "1200", "$12"]
    X.loc[25:28, "ticked"] = ["no", "yes", "", "X"]
    return X
