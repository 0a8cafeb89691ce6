"""Run every engine once on a small table, so that the image holds its compiled kernels."""

import numpy as np

import rashowidgets as rw
from rashowidgets.runtime.notices import muted

X, y = rw.datasets.load_credit()
X, y = X[["Seniority", "Home", "Income", "Records", "Amount"]][:150], y[:150]
three_classes = y.where(X["Seniority"] < 10, "settled")
counts = np.log1p(X["Amount"]).round()


def run_searches() -> None:
    quick = {"max_size": 2, "cv": 3}
    for target in (y, three_classes):
        for learner in ("logistic", "lasso", "linear_svm", "rbf_svm", "forest"):
            rw.SwagClassifier(learner, **quick).fit(X, target).predict(X)
    for scoring in ("aic", "roc_auc", "neg_log_loss", "balanced_accuracy"):
        rw.SwagClassifier(scoring=scoring, **quick).fit(X, y)
    for learner in ("linear", "lasso", "poisson", "forest"):
        rw.SwagRegressor(learner, **quick).fit(X, counts).predict(X)
    rw.ProjectionRegressor("poisson").fit(X, counts)
    rw.ProjectionRegressor(method="l1").fit(X, counts)


def run_wide_searches() -> None:
    """Large models have solvers of their own."""
    voices, diagnoses = rw.datasets.load_parkinsons()
    for learner in ("logistic", "lasso"):
        rw.SwagClassifier(learner, max_size=1, cv=3).fit(voices, diagnoses).full_model()


def run_long_searches() -> None:
    """So have machines and logistic regression on many rows."""
    loans, statuses = (part[:500] for part in rw.datasets.load_credit())
    for learner in ("logistic", "linear_svm", "rbf_svm"):
        rw.SwagClassifier(learner, max_size=1, cv=3).fit(loans[X.columns], statuses).predict(X)


def run_additive_search() -> None:
    """Only many rows take the kernel for cross products."""
    rw.AdditiveClassifier(max_size=3).fit(*rw.datasets.load_credit())


def open_apps() -> None:
    for search, target in [
        (rw.SwagClassifier(max_size=2), y),
        (rw.RashomonTreeClassifier(max_depth=3), y),
        (rw.RashomonTreeClassifier(max_depth=3), three_classes),
        (rw.RashomonTreeClassifier(max_depth=3, loss="error"), y),
        (rw.RashomonTreeClassifier(max_depth=3, loss="error"), three_classes),
        (rw.SwagClassifier(max_size=2), three_classes),
        (rw.ProjectionClassifier(), y),
        (rw.RiskScoreClassifier(max_size=3), y),
        (rw.RashomonTreeRegressor(max_depth=3), counts),
        (rw.ProjectionRegressor(), counts),
        (rw.AdditiveClassifier(max_size=3), y),
    ]:
        search.fit(X, target).predict(X)
        rw.explore(search).wait().close()
        rw.explore(report := rw.audit(search, X, target)).wait().close()
        _ = report.rows


def query_trees() -> None:
    models = rw.RashomonTreeClassifier(max_depth=3).fit(X, y).models_
    models.filter(avoids=["Income"]).limits()


def run_labeling() -> None:
    learner = rw.ActiveLearner(X, path=":memory:", classes=three_classes.unique())
    for _ in range(30):
        (row,) = learner.query(1)
        learner.explain(row)
        learner.teach(row, three_classes[row])
    rw.label(learner).wait().close()
    rw.simulate(X, y, ["trees", "top", "unique", "forest"], budget=3, repeats=1, n_jobs=1)


with muted():
    run_searches()
    run_wide_searches()
    run_long_searches()
    run_additive_search()
    open_apps()
    query_trees()
    run_labeling()
