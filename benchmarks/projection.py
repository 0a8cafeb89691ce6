"""Projection predictive selection: fit and validated search together, and edits in the explorer.

``--kulprit`` also times that peer once, in the Python given: it needs an environment of its own.
Its search is not validated.
``--browser`` also times edits in JupyterLab, from the click until every view is redrawn.
"""

import argparse
import resource
import subprocess
import sys
import time
import warnings
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import rashowidgets as rw
from benchmarks.harness import DATA, TINY, measure, print_table, sized
from rashowidgets.runtime.job import Job

SETTINGS = sized({}, {"max_iterations": 100, "n_draws": 100, "max_size": 3})
ESTIMATORS = {
    "diabetes": partial(rw.ProjectionRegressor, **SETTINGS),
    "pima": partial(rw.ProjectionClassifier, **SETTINGS),
}
N_EDITS = sized(10, 2)

# Resolves with the time of the last change to the app, once it has been still for half a second.
_TIME_A_CLICK = """(button) => new Promise((resolve) => {
  const start = performance.now();
  let last, timer;
  const observer = new MutationObserver(() => {
    requestAnimationFrame(() => { last = performance.now(); });
    clearTimeout(timer);
    timer = setTimeout(() => { observer.disconnect(); resolve(last - start); }, 500);
  });
  observer.observe(button.closest(".rw-app"), { subtree: true, childList: true });
  button.click();
})"""


@cache
def files(name: str) -> dict[str, pd.DataFrame]:
    """A table and R's results on it."""
    if TINY:
        return stand_in_files(name)
    return {path.stem: pd.read_csv(path) for path in (DATA / "projection" / name).glob("*.csv")}


def stand_in_files(name: str) -> dict[str, pd.DataFrame]:
    """A fit of ours, from another seed, takes the place of R's."""
    X, y = simulated(80, 10, classes=name == "pima")
    fit = ESTIMATORS[name](random_state=1).fit(X, y)
    summary = fit.draws_.agg(["mean", "sem", "std"]).T.set_axis(["mean", "mcse", "sd"], axis=1)
    return {
        "data": X.assign(y=y),
        "draws": fit.draws_,
        "loo": fit.loo_,
        "path": fit.path_,
        "posterior_summary": summary.reset_index(names="parameter"),
        "projection_x0": fit.project(["x0"]).draws,
    }


def read(name: str, file: str) -> pd.DataFrame:
    return files(name)[file]


def table(name: str) -> tuple[pd.DataFrame, pd.Series]:
    data = read(name, "data")
    return data.drop(columns="y"), data["y"]


def simulated(n_rows: int, n_columns: int, classes: bool = False) -> tuple[pd.DataFrame, Any]:
    """Columns in blocks of five that correlate by 0.5. Ten of them matter, some barely."""
    rng = np.random.default_rng(2024)
    n_rows, n_columns = sized((n_rows, n_columns), (80, 10))
    shared = rng.normal(size=(n_rows, n_columns // 5)).repeat(5, axis=1)
    X = pd.DataFrame((shared + rng.normal(size=shared.shape)) / np.sqrt(2)).add_prefix("x")
    signal = X.iloc[:, rng.choice(n_columns, 10, replace=False)] @ np.geomspace(1, 0.1, 10)
    return X, rng.random(n_rows) < expit(signal) if classes else rng.normal(signal)


def agreement() -> Iterator[list[Any]]:
    for name, estimator in ESTIMATORS.items():
        X, y = table(name)
        given, own = estimator().fit(X, y, draws=read(name, "draws")), estimator().fit(X, y)
        projected = [frame for file, frame in files(name).items() if file.startswith("projection_")]
        gaps = [given.project([c for c in each if c in X]).draws - each for each in projected]
        summary = read(name, "posterior_summary").set_index("parameter")
        error = np.hypot(summary["mcse"], summary["sd"] / np.sqrt(own.convergence_.ess))
        yield [
            name,
            f"{max(gap.abs().max().max() for gap in gaps):.0e}",
            f"{np.abs(given.loo_['elpd_loo'] - read(name, 'loo')['elpd_loo']).max():.0e}",
            float(((own.draws_.mean() - summary["mean"]) / error).abs().max()),
            own.path_["variable"][1:].tolist() == read(name, "path")["variable"][1:].tolist(),
            own.suggested_size_,
        ]


def fits(peer: str | None) -> Iterator[list[Any]]:
    regressor, classifier = ESTIMATORS.values()
    for name, estimator, data, target, repeats in [
        ("diabetes", regressor, table("diabetes"), 1, 3),
        ("pima", classifier, table("pima"), 2, 3),
        ("gaussian, 200 x 100", regressor, simulated(200, 100), 5, 3),
        ("gaussian, 20,000 x 50", regressor, simulated(20_000, 50), 60, 1),
        ("logistic, 20,000 x 50", classifier, simulated(20_000, 50, classes=True), 60, 1),
    ]:
        timing = measure(lambda e=estimator, data=data: e().fit(*data), repeats)
        found = timing.result.convergence_
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        row = [name, target, timing.wall, timing.cpu, peak, f"{found.r_hat:.3f}", round(found.ess)]
        yield row + (kulprit_seconds(peer, name) if peer and name in ESTIMATORS else ["", ""])


def kulprit_seconds(python: str, name: str) -> list[float]:
    script, data = Path(__file__).with_name("projection_kulprit.py"), DATA / "projection" / name
    command = [python, "-P", script, data / "data.csv"]
    printed = subprocess.run(command, capture_output=True, check=True).stdout
    return [float(seconds) for seconds in printed.split()[-2:]]


def searches() -> dict[str, Any]:
    found = {name: estimator().fit(*table(name)) for name, estimator in ESTIMATORS.items()}
    return found | {"gaussian, 200 x 500": ESTIMATORS["diabetes"]().fit(*simulated(200, 500))}


def edits_in_python() -> Iterator[list[Any]]:
    for name, search in searches().items():
        explorer, times = rw.explore(search).wait(), []
        for variable in search.path_["variable"][1 : N_EDITS + 1]:
            edit = explorer.remove if variable in explorer.variables else explorer.add
            start = time.perf_counter()
            edit(variable).wait()
            times.append(1000 * (time.perf_counter() - start))
        explorer.close()
        yield [name, float(np.median(times)), max(times)]


def edits_in_the_browser() -> Iterator[list[Any]]:
    from tests.browser.harness import open_lab

    with open_lab() as lab:
        lab.run(f"import sys; sys.path.insert(0, {str(Path(__file__).parents[1])!r})")
        lab.run("from benchmarks.projection import rw, searches; found = searches()")
        for name in lab.ask("list(found)")[: sized(None, 1)]:
            lab.run(f"explorer = rw.explore(found[{name!r}]).wait(); explorer")
            lab.settle()
            chips = lab.app.locator(".rw-variables button")
            clicks = range(min(N_EDITS, chips.count()))
            times = [chips.nth(at).evaluate(_TIME_A_CLICK) for at in clicks]
            lab.run("explorer.close()")
            yield [name, float(np.median(times)), float(max(times))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kulprit", metavar="PYTHON", nargs="?", const=sys.executable)
    parser.add_argument("--browser", action="store_true", default=TINY)
    options = parser.parse_args()
    warnings.simplefilter("ignore", rw.Notice)
    with Job(quiet=True):
        gaps = ["Projections", "Pointwise LOO", "Posterior means, in Monte Carlo SEs"]
        print_table(["Largest gap from R", *gaps, "Same order", "Suggested size"], agreement())
        times = ["Target s", "Wall s", "CPU s", "Peak GB so far"]
        header = ["Fit and validated search", *times, "R-hat", "ESS", "kulprit wall s", "CPU s"]
        print_table(header, fits(options.kulprit))
        print_table(["An edit, in Python", "Median ms", "Slowest ms"], edits_in_python())
    if options.browser:
        print_table(["An edit, click to redraw", "Median ms", "Slowest ms"], edits_in_the_browser())


if __name__ == "__main__":
    main()
