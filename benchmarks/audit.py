"""The audit, beside a plain scikit-learn loop and rashomon-py, and its sliders in a real page.

pip install rashomon-py
python -m benchmarks.audit [loop | trees | decisions | page]
"""

import copy
import sys
import time
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression

import rashowidgets as rw
from benchmarks.explorer import WATCH
from benchmarks.harness import load, measure, print_table, sized
from rashowidgets.models import LinearModel, ListedModelSet, Origin
from rashowidgets.multiplicity import AuditReport
from rashowidgets.runtime.job import Job
from rashowidgets.runtime.notices import muted
from rashowidgets.solvers.glm.families import Logistic
from rashowidgets.table import Table
from rashowidgets.table.design import Design
from tests.browser.harness import Notebook, open_lab

N_MODELS, N_LOOPED, N_ROWS = sized((1000, 25, 10_000), (20, 2, 200))
# The first thing that a redraw sends, and the last that either slider is sure to change.
VIEWS = """['.rw-headline', '[aria-label^="Rows in dispute by"]']
  .map((part) => document.querySelector(part).innerHTML)"""
SETUP = f"""
import sys; sys.path.insert(0, {str(Path(__file__).parents[1])!r})
import rashowidgets as rw
from benchmarks.audit import boston_case, swag_case
"""


def swag_case(n_rows: int = N_ROWS) -> tuple[rw.ModelSet, pd.DataFrame, np.ndarray]:
    """1,000 logistic models, and held-out rows."""
    X, y = make_classification(1000 + n_rows, 60, n_informative=12, n_redundant=20, random_state=0)
    X = pd.DataFrame(X).add_prefix("x")
    swag = rw.SwagClassifier(max_size=6, n_candidates=sized(800, 10), alpha=0.4, cv=5)
    swag.fit(X[:1000], y[:1000])
    assert swag.library_.count >= N_MODELS
    return swag.library_[:N_MODELS], X[1000:], y[1000:]


def boston_case() -> tuple[rw.ModelSet, pd.DataFrame, pd.Series]:
    X, y = load("trees/boston")
    trees = rw.RashomonTreeClassifier(regularization=0.01, epsilon=0.05, max_depth=sized(5, 2))
    return trees.fit(X[:400], y[:400]).models_, X, y


def full_audit(*data: Any) -> AuditReport:
    report = rw.audit(*data)
    _ = report.ambiguity, report.discrepancy, report.rows, report.reliance, report.curves
    return report


def loop(estimators: list[LogisticRegression], X: pd.DataFrame, y: np.ndarray) -> float:
    """What one would write by hand. It shuffles only the variables that a model uses."""
    predictions = []
    for estimator in estimators:
        own = X[estimator.feature_names_in_]
        predictions.append(estimator.predict(own))
        estimator.predict_proba(own)
        permutation_importance(
            estimator, own, y, scoring="neg_brier_score", n_repeats=5, random_state=0
        )
    return float((np.array(predictions) != predictions[0]).any(axis=0).mean())


def as_estimator(model: Any) -> LogisticRegression:
    estimator = LogisticRegression()
    estimator.coef_, estimator.intercept_ = model.coef, model.intercept
    estimator.classes_ = model.schema.classes
    estimator.feature_names_in_ = np.array(model.variables, dtype=object)
    return estimator


def beside_the_loop() -> Iterator[list]:
    unbuilt, X, y = swag_case(10 * N_ROWS)
    for n_rows, target in sized([(200, ""), (10_000, 2), (100_000, "")], [(200, "")]):
        rows, count = (X[:n_rows], y[:n_rows]), N_LOOPED // (5 if n_rows > 10_000 else 1)
        fresh = [copy.deepcopy(unbuilt) for _ in range(3)]  # so that each run fits its models
        ours = measure(lambda: full_audit(fresh.pop(), *rows), 1 if n_rows > 10_000 else 3)  # noqa: B023
        some = ours.result.models.sample(count)
        theirs = measure(lambda: loop(list(map(as_estimator, some)), *rows), 1)  # noqa: B023
        assert theirs.result == rw.audit(some, *rows).ambiguity
        scaled = theirs.wall * N_MODELS / count
        peer = f"scikit-learn loop, scaled from {count} models"
        job = f"1,000 SWAG models, {n_rows:,} rows, reliance included"
        yield [job, *ours[:2], target, peer, scaled, scaled / ours.wall]


def beside_rashomon_py(n_models: int = 200) -> Iterator[list]:
    """The same dense logistic models, drawn by the peer. Its time to draw them is left out.

    The peer's reliance is in the error rate, so ours is too.
    """
    import rashomon

    X, y = make_classification(10_000, 10, n_informative=8, n_redundant=0, random_state=0)
    peer = rashomon.RashomonSet(estimator="logistic", fit_intercept=False, random_state=0).fit(X, y)
    drawing = measure(lambda: peer.sample_ellipsoid(n_models, random_state=0), 1)
    settings = {"n_permutations": 5, "sampler": "ellipsoid", "random_state": 0}
    theirs = measure(lambda: peer.model_class_reliance(X, y, n_samples=n_models, **settings), 1)

    table = Table.from_data(X, y)
    design, zeros = Design(table.schema, range(10)), np.zeros(10)
    members = [
        LinearModel(table.schema, design, 0, zeros, coef, np.zeros(1), zeros + 1, Logistic())
        for coef in drawing.result
    ]
    models = ListedModelSet.from_models(Origin(table, "error"), members)
    ours = measure(lambda: rw.audit(models, X, y, loss="error").reliance)
    np.testing.assert_allclose(
        ours.result["high"].sort_index(), theirs.result["mcr_max"], atol=0.01
    )
    taken = theirs.wall - drawing.wall
    job = f"Reliance of {n_models} models of 10 variables, 10,000 rows"
    yield [job, *ours[:2], "", "rashomon-py", taken, taken / ours.wall]


def on_trees() -> Iterator[list]:
    models, X, y = boston_case()

    def conflicts(models: rw.ModelSet) -> AuditReport:
        report = rw.audit(models, X, y)
        _ = report.ambiguity, report.discrepancy
        return report

    full_audit(models.within(0.03), X, y)  # compiles, or loads what was compiled
    fresh = [boston_case()[0] for _ in range(3)]
    ours = measure(lambda: conflicts(fresh.pop()))
    assert ours.result.exact[["ambiguity", "discrepancy"]].all()
    yield [f"{models.count:,} trees, 506 rows: ambiguity and discrepancy", *ours[:2], 3, "", "", ""]
    yield ["The same, every measure", *measure(lambda: full_audit(models, X, y), 1)[:2], *[""] * 4]


def on_decisions() -> Iterator[list]:
    """The models are fitted beforehand. Each run makes a new audit of them."""
    models, X, y = swag_case()
    groups, weights = X["x0"] > 0, np.random.default_rng(0).lognormal(size=len(X))
    new = partial(rw.audit, models, X, y, groups, cutoff=0.3)
    new().alternative()
    yield ["alternative(), in words", *measure(lambda: str(new().alternative()))[:2], 2]
    yield ["judge()", *measure(lambda: new().judge())[:2], ""]

    def everything(weights: np.ndarray | None) -> None:
        report = new(sample_weight=weights)
        _ = str(report), report.rows, report.curves, report.judge()

    plain, weighted = (measure(partial(everything, own)) for own in (None, weights))
    yield ["Every measure", *plain[:2], ""]
    yield ["Every measure, with weights", *weighted[:2], 1.1 * plain.wall]
    app = rw.explore(new())
    for name in ("cutoff", "top"):
        shares = iter([0.1, 0.2, 0.4, 0.6, 0.7])
        moved = measure(lambda: setattr(app, name, next(shares)), 5)  # noqa: B023
        yield [f"Moving app.{name}, Python's part", *moved[:2], ""]
    app.close()


def time_slider(lab: Notebook, case: str, name: str) -> list[float]:
    """From a key on the slider until the page is painted, and until every figure is final."""
    lab.clear()
    lab.run(f"models, X, y = {case}(); groups = X.iloc[:, 0] > 0")
    lab.run("app = rw.explore(rw.audit(models, X, y, sensitive=groups, cutoff=0.7)); app")
    lab.settle()
    lab.app.get_by_role("tab", name="Curves").click()
    lab.app.get_by_role("img", name="Count by Tolerance").wait_for()
    slider, painted, final = lab.app.get_by_role("slider", name=name), [], []
    slider.focus()
    keys = ["ArrowLeft", "ArrowLeft", "PageDown", "PageDown", "PageDown", "PageUp", "PageUp"]
    for key in sized(keys, ["PageDown"]):
        lab.page.wait_for_timeout(500)
        lab.page.evaluate(f"window.before = {VIEWS}")
        lab.page.evaluate(WATCH, f"{VIEWS}.every((text, at) => text !== before[at])")
        began, start = lab.page.evaluate("performance.now()"), time.perf_counter()
        lab.page.keyboard.press(key)
        painted.append(lab.page.evaluate("painted") - began)
        lab.ask("bool(app.wait())")
        final.append(1000 * (time.perf_counter() - start))
    lab.ask("app.close()")
    return [float(np.median(painted)), max(painted), 200, float(np.median(final))]


def main(parts: list[str]) -> None:
    with muted(), Job(quiet=True):
        full_audit(*swag_case(100))
        header = ["Job", "Seconds", "CPU seconds", "Target", "Peer", "Its seconds", "Ratio"]
        if "loop" in parts:
            print_table(header, chain(beside_the_loop(), sized(beside_rashomon_py(), ())))
        if "trees" in parts:
            print_table(header, on_trees())
        if "decisions" in parts:
            print_table(["1,000 SWAG models, 10,000 rows", *header[1:4]], on_decisions())
    if "page" not in parts:
        return
    with open_lab() as lab:
        lab.run(SETUP)
        cases = [
            ("Cutoff, 1,000 SWAG models, 10,000 rows", "swag_case", "Cutoff"),
            ("Tolerance, 1,000 SWAG models, 10,000 rows", "swag_case", "Tolerance"),
            ("Tolerance, 8.3 million trees", "boston_case", "Tolerance"),
        ]
        rows = [[job, *time_slider(lab, *case)] for job, *case in cases[: sized(3, 1)]]
    print_table(["Slider", "Redrawn, median ms", "Slowest", "Target", "All work done"], rows)


if __name__ == "__main__":
    main(sys.argv[1:] or ["loop", "trees", "decisions", "page"])
