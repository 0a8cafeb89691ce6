"""The tree and projection explorers, the audit app and the comparison.

Each row lasts until the kernel has brought every view up to date. The fits are not timed.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import rashowidgets as rw
from benchmarks.breadth.calls import Call
from benchmarks.breadth.tables import Data
from benchmarks.harness import sized
from rashowidgets.widgets.app import App
from rashowidgets.widgets.trees.pins import ChosenPanel
from rashowidgets.widgets.views.icicle import IcicleView

Steps = dict[str, Callable[[Any], Any]]


def session(name: str, start: Callable[[], App], steps: Steps) -> Iterator[Call]:
    """Open an app, take each step in it, and fail if the app reports a problem."""
    apps: list[App] = []

    def take(step: Callable[[Any], Any]) -> None:
        step(apps[0])
        assert not apps[0].wait().header.problem, apps[0].header.problem

    yield Call(f"{name}: open", lambda: apps.append(start().wait()))
    for words, step in steps.items():
        yield Call(f"{name}: {words}", partial(take, step))
    apps[0].close()


def swap_last(explorer: Any) -> None:
    order = list(explorer.search.path_["variable"][1:])
    if order[-1] in explorer.variables:
        explorer.remove(order[-1])
    else:
        explorer.variables = [*explorer.variables[:-1], order[-1]]


def what_if(app: Any) -> None:
    app.row = 1
    app.edit({app.variable: None})


def trace_another(app: Any) -> None:
    app.variable = app.report.reliance.index[1]


def calls(data: Data) -> Iterator[Call]:
    labeled, valued = (data.new, data.new_labels), (data.new, data.new_values)
    trees = rw.RashomonTreeClassifier(max_depth=sized(4, 2)).fit(data.X, data.labels)
    yield from session(
        "Tree explorer",
        lambda: rw.explore(trees, test=labeled),
        {
            "move epsilon": lambda app: setattr(app, "epsilon", 0.9 * app.epsilon),
            "drill in": lambda app: app.find(IcicleView).act("segment", at=0),
            "pin a rival": lambda app: app.find(ChosenPanel).controls.operate("rival"),
        },
    )

    projection = rw.ProjectionRegressor(max_size=6, max_iterations=100, n_draws=400)
    projection.fit(data.X, data.values)
    yield from session(
        "Projection up to size 6",
        lambda: rw.explore(projection, test=valued),
        {"swap a variable": swap_last},
    )

    report = rw.audit(trees, *labeled)
    yield from session(
        "Audit of trees",
        lambda: rw.explore(report),
        {
            "move the tolerance": lambda app: setattr(app, "tolerance", 0.9 * app.tolerance),
            "ask what if": what_if,
            "trace a variable": trace_another,
            "choose groups": lambda app: app.disparity.controls.operate("groups", 0),
        },
    )

    halves = {"all": trees, "closer": trees.models_.within(trees.epsilon_ / 2)}
    yield from session("Two sets of trees", lambda: rw.explore(halves, test=labeled), {})
