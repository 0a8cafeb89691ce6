"""Charts as live bqplot figures."""

import gc
import subprocess
import sys
import weakref
from dataclasses import replace

import bqplot
import ipywidgets
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rashowidgets as rw
from rashowidgets.plots import marks
from rashowidgets.plots.bqplot.figure import ChartFigure
from rashowidgets.plots.bqplot.layers import layers
from rashowidgets.plots.bqplot.thinning import MAX_DOTS, thin
from rashowidgets.plots.chart import Axis, Chart
from rashowidgets.widgets.layout import walk

X, y = rw.datasets.load_boston()
TRAIN, TEST = (X[::2], y[::2]), (X[1::2], y[1::2])


@pytest.fixture(scope="module")
def swag():
    search = rw.SwagClassifier(max_size=3).fit(*TRAIN)
    search.fit_seconds_ = 99  # or the explorer would validate it
    return search


@pytest.fixture(scope="module")
def trees():
    return rw.RashomonTreeClassifier(max_depth=2).fit(*TRAIN)


@pytest.fixture
def explorer(swag):
    app = rw.explore(swag.library_)
    yield app
    app.close()


def labeled(figure, label):
    (mark,) = [mark for mark in figure.marks if mark.labels == [label]]
    return mark


def click(mark, index, **seen):
    data = {"index": index, "x": mark.x[index], "y": mark.y[index]} | seen
    mark._handle_custom_msg({"event": "element_click", "data": data}, [])


def open_widgets():
    return set(ipywidgets.widgets.widget._instances)


APPS = {
    "swag": lambda swag, trees: rw.explore(swag, test=TEST),
    "set": lambda swag, trees: rw.explore(swag.library_),
    "trees": lambda swag, trees: rw.explore(trees),
    "projection": lambda *_: rw.explore(rw.ProjectionRegressor().fit(*rw.datasets.load_diabetes())),
    "audit": lambda swag, trees: rw.explore(rw.audit(trees, *TEST, sensitive=TEST[0]["crim"] > 1)),
    "comparison": lambda swag, trees: rw.explore({"swag": swag, "trees": trees}, test=TEST),
    "table": lambda *_: rw.explore(X.assign(y=y), "y", method="trees", max_depth=2),
}


@pytest.mark.parametrize("kind", APPS)
def test_every_chart_of_every_explorer_is_a_figure_that_closes_with_it(kind, swag, trees):
    before = open_widgets()
    app = APPS[kind](swag, trees).wait()
    assert all(view.name in app.charts for view in walk(app) if hasattr(view, "backdrop"))
    figures = {name: app.to_bqplot(name) for name in app.charts}
    for figure in figures.values():
        assert isinstance(figure, bqplot.Figure)
        assert any(len(mark.x) for mark in figure.marks)
    dots = labeled(figures["errors"], "Matching")
    expected = sorted((model.size, model.error) for model in app.selection)
    np.testing.assert_allclose(sorted(zip(dots.x.round(), dots.y, strict=True)), expected)

    worst = int(dots.y.argmax())
    error = dots.y[worst]
    click(dots, worst)
    assert app.wait().model.error == pytest.approx(error)
    if kind != "comparison":
        size = expected[0][0]
        figures["errors"].interaction.selected = [[size - 0.4, -1e9], [size + 0.4, error + 1e-9]]
        assert app.wait().selection.count == sum(own == size for own, _ in expected)
        assert set(dots.x.round()) == {size}
    app.close()
    assert open_widgets() <= before


def test_the_brush_and_the_filters_follow_each_other(explorer):
    everything = list(explorer.selection)
    figure, twin = explorer.to_bqplot("errors"), explorer.to_bqplot("errors")
    changes = []
    explorer.link.observe(changes.append, "current")
    middle = float(np.median([model.error for model in everything]))
    for size, top in ((2, 1.0), (3, middle)):
        figure.interaction.selected = [[size + 0.4, top], [size - 0.4, 0]]
        inside = [model for model in everything if model.size == size and model.error <= top]
        assert list(explorer.selection) == inside != []
    assert len(changes) == 2
    assert twin.interaction.selected_x.mean() == pytest.approx(3)
    figure.interaction.selected = None
    assert list(explorer.selection) == everything
    explorer.filter(min_size=2, max_size=2)
    assert figure.interaction.selected_x.mean() == pytest.approx(2)
    explorer.reset()
    assert figure.interaction.selected is None
    with pytest.raises(ValueError, match="finite"):
        figure.interaction.selected = [[0, 0], [np.nan, 1]]
    assert list(explorer.selection) == everything


def test_a_drag_selects_when_it_ends_and_a_failure_shows(explorer, monkeypatch):
    figure, count = explorer.to_bqplot("errors"), explorer.selection.count
    figure.interaction.set_state({"brushing": True, "selected_x": [1.6, 2.4], "selected_y": [0, 1]})
    assert explorer.selection.count == count
    figure.interaction.set_state({"brushing": False})
    assert {model.size for model in explorer.selection} == {2}
    monkeypatch.setattr(explorer.link, "narrow", lambda *_, **__: 1 / 0)
    figure.interaction.set_state({"selected_x": [2.6, 3.4]})
    assert "ZeroDivisionError" in figure.note


def test_a_click_on_a_dot_that_has_since_moved_is_dropped(explorer):
    dots, model = labeled(explorer.to_bqplot("errors"), "Matching"), explorer.model
    click(dots, int(dots.y.argmax()), y=0.987)
    assert explorer.model is model


def test_restyling_and_added_marks_outlast_updates(explorer):
    figure = explorer.to_bqplot("errors")
    dots, ring = labeled(figure, "Matching"), labeled(figure, "Chosen")
    under, over = (bqplot.Lines(x=[1, 3], y=[0.1, 0.1], scales=figure.scales) for _ in range(2))
    figure.marks = order = [under, *figure.marks, over]
    dots.colors = ring.colors = ["purple"]
    dots.default_size, figure.scales["y"].max, figure.axes[0].label = 99, 0.9, "Mine"
    figure.title, figure.layout.height = "My title", "500px"
    explorer.filter(max_error=0)
    assert len(dots.x) == 0
    assert ring not in figure.marks
    explorer.reset()
    assert len(dots.x) == explorer.selection.count
    assert figure.marks == order
    assert (dots.colors, ring.colors, dots.default_size) == (["purple"], ["purple"], 99)
    assert (figure.scales["y"].max, figure.axes[0].label) == (0.9, "Mine")
    assert figure.axes[1].tick_values.max() > 0.7
    assert (figure.title, figure.layout.height) == ("My title", "500px")
    for mark in (under, over):
        mark.close()


def test_a_closed_figure_is_let_go_and_a_wrong_name_is_refused(explorer):
    before = open_widgets()
    figure = explorer.to_bqplot("errors")
    figure.close()
    gone = weakref.ref(figure)
    del figure
    gc.collect()
    assert gone() is None
    assert open_widgets() <= before
    with pytest.raises(ValueError, match=r"no chart 'error'.*'errors'"):
        explorer.to_bqplot("error")
    explorer.close()
    with pytest.raises(ValueError, match="closed"):
        explorer.to_bqplot("errors")


def test_a_figure_follows_a_new_search_and_an_audit_that_comes_and_goes():
    app = APPS["table"]()
    figure = app.to_bqplot("errors")
    before = labeled(figure, "Matching").y
    app.load(X[:200].assign(y=y), "y")
    after = sorted(model.error for model in app.selection)
    assert sorted(labeled(figure, "Matching").y) == pytest.approx(after)
    assert set(after) != set(before)
    app.explorer.toggle_audit()
    ambiguity = app.wait().to_bqplot("ambiguity")
    assert ambiguity.note == ""
    app.explorer.toggle_audit()
    assert "does not show" in ambiguity.note
    app.close()


def test_the_learning_curve_grows_with_the_labels():
    app = rw.label(X, oracle=y).wait()
    figures = {name: app.to_bqplot(name) for name in app.charts}
    app.step(8)
    curve = labeled(figures["learning_curve"], "Committee's rows")
    np.testing.assert_array_equal(curve.y, app.curves["committee"])
    assert curve.x[-1] == 8
    app.close()


def test_every_kind_of_mark_has_layers():
    assert set(marks.Mark.__subclasses__()) <= set(layers.registry)


def test_marks_land_where_the_chart_puts_them():
    bars = marks.Bars([3, np.nan], [1, 0], 1 / 0.95, horizontal=True, label="bars")
    band = marks.Band([0, 1], [1, 2], [3, 4], label="band")
    line = marks.Line([0, np.nan, 2], [1, 1, 1], step=True, label="line")
    up = Axis(categories=["<b>a</b>", "b"])
    figure = ChartFigure(Chart(Axis(percent=True), up, [bars, band, line]))
    np.testing.assert_allclose(labeled(figure, "bars").x, [0, 3, 3, 0])
    np.testing.assert_allclose(labeled(figure, "bars").y, [0.5, 0.5, 1.5, 1.5])
    assert labeled(figure, "band").y.tolist() == [1, 2, 4, 3]
    np.testing.assert_array_equal(labeled(figure, "line").y, [1, np.nan, 1])
    assert figure.axes[1].tick_labels == {0: "<b>a</b>", 1: "b"}
    assert figure.scales["y"].reverse
    figure.close()


def test_added_marks_move_to_an_axis_that_turns_logarithmic():
    chart = Chart(Axis(), Axis(), [marks.Line([0, 1], [1, 5000])])
    figure = ChartFigure(chart)
    figure.marks = [*figure.marks, own := bqplot.Lines(x=[0], y=[1], scales=figure.scales)]
    figure.show(replace(chart, y=Axis(log=True)))
    assert isinstance(figure.axes[1].scale, bqplot.LogScale)
    assert {mark.scales["y"] for mark in figure.marks} == {figure.axes[1].scale}
    assert figure.axes[1].tick_values.tolist() == [1, 10, 100, 1000]
    figure.close()
    own.close()


def test_a_large_scatter_is_thinned_says_so_and_picks_the_right_item():
    x, up = np.random.default_rng(0).normal(size=(2, 40_000))
    figure = ChartFigure(Chart(Axis(), Axis(), [marks.Points(x, up, ids=range(len(x)))]))
    dots, note = figure.marks
    assert len(dots.x) == MAX_DOTS
    assert note.text.tolist() == [figure.note] == ["Thinned: showing 1,500 of 40,000 dots."]
    picked = []
    figure.on_pick = picked.append
    click(dots, int(dots.y.argmin()))
    assert picked == [up.argmin()]
    figure.close()


def test_thinning_uncovers_no_dot_of_the_backdrop():
    x, up = np.random.default_rng(0).uniform(size=(2, 9000))
    chosen = marks.Points(x[up < 0.6], up[up < 0.6], label="Matching")
    figure = ChartFigure(Chart(Axis(), Axis(), [marks.Points(x, up, label="Others"), chosen]))
    assert labeled(figure, "Others").y.min() >= 0.6
    assert figure.note == "Thinned: showing 3,000 of 9,000 dots."
    figure.close()


@settings(max_examples=15)
@given(st.integers(1, 20_000), st.integers(1, 12), st.integers(0, 99))
def test_thinning_keeps_the_best_of_each_size(count, n_sizes, seed):
    random = np.random.default_rng(seed)
    sizes, errors = random.integers(n_sizes, size=count), random.normal(0.5, 0.3, count)
    kept = thin((sizes + 0.5 + random.uniform(-0.32, 0.32, count)) / n_sizes, errors)
    assert len(set(kept)) == len(kept) == min(count, MAX_DOTS)
    for size in set(sizes):
        assert errors[sizes == size].min() in errors[kept]


def test_bqplot_is_not_imported_until_a_figure_is_asked_for():
    code = "import sys, rashowidgets.widgets.launcher, rashowidgets.widgets.audit.apps; "
    code += "import rashowidgets as rw; rw.explore().close(); sys.exit('bqplot' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
