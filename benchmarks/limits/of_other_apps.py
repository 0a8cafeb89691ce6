"""The limits of the tree and projection explorers, the audit app and the comparison."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.model_selection import train_test_split

import rashowidgets as rw
from benchmarks.breadth.tables import Shape, make
from benchmarks.harness import sized
from benchmarks.limits.trials import Trial
from rashowidgets.plots.marks import Line
from rashowidgets.widgets.projection import panels
from rashowidgets.widgets.trees.groups import GroupsPanel
from rashowidgets.widgets.trees.pins import PinsPanel
from rashowidgets.widgets.views.icicle import IcicleView


def settled(app: Any) -> Any:
    assert not app.wait().header.problem, app.header.problem
    return app


def pins(count: int) -> Callable[[], Callable[[], Any]]:
    def prepare() -> Callable[[], Any]:
        data = make(Shape(sized(100_000, 500), 25))
        trees = rw.RashomonTreeClassifier(0.002, 0.01, max_depth=3).fit(data.X, data.labels)
        explorer, some = settled(rw.explore(trees)), list(trees.models_.unique(data.X, count))

        def call() -> None:
            assert len(settled(explorer.pin(*some)).find(PinsPanel).trees.figures) == count
            assert len(explorer.disagreements())

        return call

    return prepare


def billion_trees() -> Callable[[], Any]:
    trees = rw.RashomonTreeClassifier(0.003, 0.015).fit(*rw.datasets.load_credit())

    def call() -> None:
        explorer = settled(rw.explore(trees))
        groups, cells = explorer.find(GroupsPanel), explorer.find(IcicleView).drawn
        assert trees.models_.count > 10**9
        assert len(groups.groups) == 20
        assert "The 20 best groups hold" in groups.heading.hint
        assert np.isclose(sum(cell.share for cell in cells if not cell.level), 1)
        assert min(cell.share for cell in cells if cell.level) >= 0.0005
        assert "best 200 of" in explorer.tabs.pages["List"].children[0].view.page["caption"]

    return call


def wide_projection() -> Callable[[], Any]:
    data = make(Shape(2_500, sized(500, 50)))
    search = rw.ProjectionRegressor(max_size=6, max_iterations=50, n_draws=100)
    search.fit(data.X, data.values)

    def call() -> None:
        explorer = rw.explore(search)
        folded = f"{data.X.shape[1] - 16} of {data.X.shape[1]} variables are folded"
        assert folded in explorer.find(panels.InclusionPanel).heading.hint
        explorer.variables = data.X.columns[:40]
        settled(explorer)
        assert len(explorer.find(panels.CoefficientsPanel).view.histograms) == 16
        assert "6 of 40 variables. Dots for 500" in explorer.find(panels.PairsPanel).heading.hint
        assert "2,000 random rows" in explorer.find(panels.CheckPanel).heading.hint

    return call


def large_audit() -> Callable[[], Any]:
    data = make(sized(Shape(100_000, 250), Shape(2_500, 10)))
    trees = rw.RashomonTreeClassifier(0.002, 0.01, max_depth=3)
    trees.fit(data.X[:3000], data.labels[:3000])

    def call() -> None:
        app = settled(rw.explore(rw.audit(trees, data.new, data.new_labels)))
        assert len(app.rows.view.frame) == 2000
        assert f"The most disputed of {len(data.new):,}" in app.rows.view.page["caption"]
        assert len(app.disparity.controls.fields["groups"]["options"]) == 1 + min(
            data.X.shape[1], 200
        )
        lines = [mark for mark in app.dependence.view.chart.marks if isinstance(mark, Line)]
        assert sum(np.isnan(line.x).sum() for line in lines) == 100

    return call


def large_comparison() -> Callable[[], Any]:
    X, X_test, y, y_test = train_test_split(*rw.datasets.load_credit(), random_state=0)
    epsilons = 0.006 + np.arange(sized(8, 2)) / 1000
    sets = {at: rw.RashomonTreeClassifier(0.003, e).fit(X, y) for at, e in enumerate(epsilons)}

    def call() -> None:
        app = settled(rw.explore(sets, test=(X_test, y_test)))
        assert app.table.frame["Errors from"].str.startswith("sample of 500 of").all()

    return call


TRIALS = [
    Trial("8 pinned trees, on 100,000 rows", pins(8)),
    Trial("9 pinned trees", pins(9), refusal="At most 8 trees"),
    Trial("Groups, icicle and table of a billion trees", billion_trees),
    Trial("Projection views of 40 of 500 variables, on 2,500 rows", wide_projection),
    Trial("Audit app on 100,000 x 250", large_audit, gigabytes=3),
    Trial("Comparison of 8 large sets", large_comparison),
]
