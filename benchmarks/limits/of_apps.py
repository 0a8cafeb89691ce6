"""The limits of the explorer, then those of the other apps."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import rashowidgets as rw
from benchmarks.harness import TINY, sized
from benchmarks.limits import of_other_apps
from benchmarks.limits.trials import Trial
from rashowidgets.widgets.panels import DetailPanel, ErrorPanel, TablePanel

Check = Callable[[Any], None]


def table(columns: int, rows: int = 60) -> tuple[pd.DataFrame, pd.Series]:
    values = np.random.default_rng(0).normal(size=(rows, columns + 1))
    X = pd.DataFrame(values[:, 1:]).add_prefix("x")
    return X, X["x0"] + X["x1"] + values[:, 0]


def pairs(columns: int, tied: bool = False) -> Any:
    """A quick search that evaluates every variable and every pair. Error rates tie."""
    X, y = table(columns)
    settings = {"max_size": 2, "alpha": 1.0, "n_candidates": columns * (columns - 1) // 2, "cv": 2}
    if tied:
        return rw.SwagClassifier(**settings, scoring="accuracy").fit(X, y > 0)
    return rw.SwagRegressor(**settings).fit(X, y)


def opened(columns: int, check: Check, tied: bool = False, whole: bool = True) -> Any:
    """Select all of a search, in its own explorer or, unless ``whole``, in that of any set."""
    search = pairs(columns, tied)

    def call() -> None:
        explorer = rw.explore(search if whole else search.candidates_)
        explorer.cancel()
        check(explorer.filter(max_error=None).wait())

    return call


def dots(explorer: Any) -> int:
    marks = explorer.find(ErrorPanel).view.chart.marks
    return next(len(mark.x) for mark in marks if mark.label == "Matching")


def caption(explorer: Any, panel: type = TablePanel) -> str:
    return explorer.find(panel).view.page["caption"]


def has_every_dot(explorer: Any) -> None:
    assert dots(explorer) == explorer.selection.count == 149_878


def has_fewer_dots(explorer: Any) -> None:
    assert dots(explorer) <= 150_000 < explorer.selection.count
    assert "have a dot" in explorer.find(ErrorPanel).heading.hint


def lists_a_million(explorer: Any) -> None:
    has_fewer_dots(explorer)
    view = explorer.find(TablePanel).view
    assert f"best 1,000,000 of {explorer.selection.count:,}" in caption(explorer) or TINY
    view.sort = {"column": 2, "descending": True}
    for _ in range(4):
        view.act("more")
    assert (len(view.page["rows"]), view.page["more"]) == (2000, False)


def shows_the_commonest(explorer: Any) -> None:
    network = explorer.network
    assert 20 <= len(network.graph.nodes) <= 22
    network.limit = 150
    assert 150 <= len(network.graph.nodes) <= 152
    assert (len(network.graph.links), network.graph.all_links) == (1500, 19_900)


def names_its_parts(explorer: Any) -> None:
    assert "best 500 of 2,080" in caption(explorer)
    assert "best 2,000 of 2,016" in caption(explorer, DetailPanel)
    assert "sample of 300 of 2,080" in explorer.header.notes[-1]


def is_exact(explorer: Any) -> None:
    assert explorer.selection.count == 990
    assert "Jaccard index)" in explorer.header.notes[-1]


def tests_a_thousand() -> Any:
    models, test = pairs(45).candidates_, table(45, rows=sized(20_000, 50))

    def call() -> None:
        explorer = rw.explore(models, test=test).wait()
        assert len(explorer.link.test_errors) == 1000
        assert explorer.to_frame()["test_error"].count() == 1035

    return call


def validates(seconds: float, unasked: bool) -> Any:
    search = pairs(10)
    search.fit_seconds_ = seconds

    def call() -> None:
        assert (rw.explore(search).wait().validated is not None) == unasked

    return call


def finds_a_leak(rows: int, columns: int) -> Any:
    X, y = table(columns, rows)
    frame = X.assign(y=y, copy=-y)

    def call() -> None:
        app = rw.explore(frame)
        app.source.operate("target", "y")
        assert app.wait().header.warnings[0].startswith("'copy' alone")

    return call


TRIALS = [
    Trial("A dot for each of 149,878 models", partial(opened, 547, has_every_dot)),
    Trial("Dots of 150,426 models that tie", partial(opened, 548, has_fewer_dots, tied=True)),
    Trial(
        "An explorer of 1,000,405 models",
        partial(opened, sized(1414, 548), lists_a_million),
        gigabytes=3,
    ),
    Trial("A network of 150 variables", partial(opened, 200, shows_the_commonest, whole=False)),
    Trial(
        "Table, stand-ins, Jaccard: 2,080 models", partial(opened, 64, names_its_parts, whole=False)
    ),
    Trial("The Jaccard index of 990 models", partial(opened, 44, is_exact, whole=False)),
    Trial("Test errors of 1,035 models", tests_a_thousand),
    Trial("Validation after a search of 3 s", partial(validates, 3.0, True)),
    Trial("No validation after one of 3.1 s", partial(validates, 3.1, False)),
    Trial("A leak in 1,000,000 rows", partial(finds_a_leak, sized(1_000_000, 100), 20)),
    Trial("A leak among 50,000 columns", partial(finds_a_leak, 400, 50_000)),
    *of_other_apps.TRIALS,
]
