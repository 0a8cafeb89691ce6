"""Risk scores beside FasterRisk, on the same 0/1 columns: training log loss and CPU seconds.

pip install --no-deps fasterrisk
python -m benchmarks.scores [--cases bank:5] [--cache peer.json]
"""

import argparse
import importlib
import inspect
import json
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss

import rashowidgets as rw
from benchmarks.harness import TINY, load, measure, print_table, rounded, sized
from rashowidgets.runtime.job import Job
from rashowidgets.splits.binning import plain_splits
from rashowidgets.table import Table

CASES = """breast_cancer:5 tictactoe:5 coffee_house:5 biodeg:5 kr_vs_kp:5 credit:5 bank:5 adult:5
htru2:5 car:5 monk1:5 bar7:3 credit:8 biodeg:8 adult:10"""
MOST_ROWS = 5_000


def columns_of(name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """A table's 0/1 columns, with any number cut at its quintiles."""
    X, y = rw.datasets.load_credit() if name == "credit" else load(f"trees/{name}")
    X = X.sample(min(len(X), sized(MOST_ROWS, 200)), random_state=0)
    table = Table.from_data(X, y[X.index])
    return pd.DataFrame(plain_splits(table, 4).answers(table.values).astype(float)), table.y


def _mend_fasterrisk() -> None:
    """It calls a method that NumPy has dropped. Only the copy in memory is changed."""
    from fasterrisk import fasterrisk, rounding

    exec(inspect.getsource(rounding).replace(".tostring()", ".tobytes()"), vars(rounding))
    importlib.reload(fasterrisk)


def fasterrisk(X: np.ndarray, y: np.ndarray, size: int) -> dict[str, float]:
    _mend_fasterrisk()
    from fasterrisk.fasterrisk import RiskScoreOptimizer

    optimizer = RiskScoreOptimizer(X, 2.0 * y - 1, size)
    timing = measure(optimizer.optimize, repeats=1)
    multipliers, intercepts, points = optimizer.get_models()
    odds = (X @ points.T + intercepts) / multipliers
    losses = np.logaddexp(0, odds * (1 - 2 * y[:, None])).mean(axis=0)
    return {"loss": float(losses.min()), "seconds": timing.cpu, "count": len(losses)}


def compare(cases: list[str], cache: Path | None) -> Iterator[list[Any]]:
    known = json.loads(cache.read_text()) if cache and cache.exists() else {}
    for case in cases:
        name, size = case.split(":")
        X, y = columns_of(name)
        search = rw.RiskScoreClassifier(int(size), n_jobs=1).fit(X[:100], y[:100])
        seconds = measure(lambda: search.fit(X, y)).cpu  # noqa: B023
        loss = log_loss(y, search.models_[0].predict_proba(X))
        ours = [name, f"{len(X):,} x {X.shape[1]}", size, search.models_.count, f"{loss:.4f}"]
        if TINY:
            yield [*ours, seconds, "", "", ""]
            continue
        if case not in known:
            known[case] = fasterrisk(X.to_numpy(), y, int(size))
            if cache:
                cache.write_text(json.dumps(known))
        peer = known[case]
        speed = f"{rounded(peer['seconds'] / seconds, 2)}x"
        yield [*ours, seconds, f"{loss - peer['loss']:+.4f}", peer["seconds"], speed]


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--cases", nargs="+", default=sized(CASES, "credit:2").split())
    parser.add_argument("--cache", type=Path, help="a file that keeps FasterRisk's results")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    header = ["Table", "Shape", "Rules", "Scores", "Log loss", "CPU s"]
    header += ["Loss minus FasterRisk's", "Its CPU s", "Faster"]
    with Job(quiet=True):
        print_table(header, compare(options.cases, options.cache))
