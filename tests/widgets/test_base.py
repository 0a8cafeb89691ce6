import json
import threading

import ipywidgets
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis.extra import numpy as arrays

from rashowidgets.plots.chart import Axis, Chart
from rashowidgets.plots.marks import Points
from rashowidgets.runtime.job import Job
from rashowidgets.widgets.app import App
from rashowidgets.widgets.chart import ChartView
from rashowidgets.widgets.controls import Controls
from rashowidgets.widgets.layout import Panel, Text, set_visible
from rashowidgets.widgets.saving.picture import SavedPicture
from rashowidgets.widgets.table import TableView
from rashowidgets.widgets.tabs import Tabs
from rashowidgets.widgets.views.codec import encode


def from_page(view, action, shown=None, **payload):
    content = {
        "action": action,
        "payload": payload,
        "shown": view.shown if shown is None else shown,
    }
    view._handle_custom_msg(content, [])


@pytest.fixture
def app():
    app = App()
    yield app
    app.close()


@settings(derandomize=True, max_examples=40)
@given(arrays.arrays(np.float64, arrays.array_shapes(min_dims=2, max_dims=2, min_side=0)))
def test_a_fortran_matrix_travels_row_by_row(matrix):
    packed = encode(np.asfortranarray(matrix))
    np.testing.assert_array_equal(np.frombuffer(packed["data"]).reshape(packed["shape"]), matrix)


def test_awkward_values_become_strict_json():
    values = [np.nan, np.float32("inf"), pd.NA, pd.NaT, np.True_, np.int64(3), 2**53 + 1]
    values += [np.array([2**60]), pd.Series(["a", None], dtype="string"), {1: (2,)}]
    assert json.loads(json.dumps(encode(values), allow_nan=False)) == [
        *(None, None, None, None, True, 3, "9007199254740993"),
        *([str(2**60)], ["a", None], {"1": [2]}),
    ]


def test_an_error_in_a_handler_shows_until_the_next_action():
    controls = Controls().button("bad", "Bad", lambda: 1 / 0).button("good", "Good", None)
    from_page(controls, "press", name="bad")
    assert "ZeroDivisionError" in controls.failure
    from_page(controls, "press", name="good")
    assert controls.failure == ""


def test_a_late_click_does_not_land_on_another_row():
    picked = []
    table = TableView().on("pick", lambda id: picked.append(id))
    table.show(pd.DataFrame({"a": [1, 2]}, index=["x", "y"]))
    before = table.shown
    table.show(pd.DataFrame({"a": [3, 4]}, index=["v", "w"]))
    from_page(table, "row", shown=before, row=0)
    from_page(table, "row", row=1)
    assert picked == ["w"]


def test_a_table_sorts_all_its_rows_and_not_just_those_on_the_page():
    values = np.random.default_rng(0).permutation(500)
    table = TableView()
    table.show(pd.DataFrame({"a": values}))
    table.sort = {"column": 0, "descending": True}
    assert table.page["columns"][0]["cells"][:3] == ["499", "498", "497"]
    assert table.page["caption"] == "Showing 32 of 500."


def test_a_large_backdrop_is_sent_once_and_picks_still_find_their_mark():
    backdrop, sent, picked = Points(np.arange(9000), np.arange(9000)), [], []
    view = ChartView().on("pick", lambda id: picked.append(id))
    view.observe(sent.append, "backdrop")
    for name in "ab":
        view.show(Chart(Axis(), Axis(), [backdrop, Points([1], [1], ids=[name])]))
    from_page(view, "item", mark=0, item=0)
    assert (len(sent), picked) == (1, ["b"])


def test_a_menu_hands_back_the_python_value():
    chosen = []
    controls = Controls().choice("key", "Key", {"pair": (1, 2), "none": None}, chosen.append)
    from_page(controls, "change", name="key", value=1)
    assert chosen == [None]


def test_text_is_never_markup():
    assert "<b>" not in Text("<b>x</b>", "<b>y</b>").value


def test_a_failure_on_the_worker_is_shown(app):
    ended = []
    app.run(lambda: int("x"), ended.append, after=lambda: ended.append("after"))
    assert "invalid literal" in app.wait(10).header.problem
    assert (ended, app.header.busy) == (["after"], None)


def spin(started):
    with Job() as job:
        job.stage("Spinning", 4)
        started.set()
        while True:
            job.check()


def test_cancel_stops_a_job_that_shows_its_progress(app):
    started, results = threading.Event(), []
    app.run(lambda: spin(started), results.append)
    assert started.wait(10)
    assert app.header.busy == {"label": "Spinning", "share": 0}
    with app.acting():
        from_page(app.header, "cancel")
    assert (app.wait(10).header.busy, app.header.problem, results) == (None, "", [])


def test_the_cancel_button_spares_work_that_shows_no_progress(app):
    started, results = threading.Event(), []
    app.run(lambda: spin(started), results.append)
    app.run(lambda: "test errors", results.append, label="")
    assert started.wait(10)
    from_page(app.header, "cancel")
    app.wait(10)
    assert results == ["test errors"]


def test_wait_and_cancel_reach_an_inner_app(app):
    inner, started = App(), threading.Event()
    app.panels = [inner]
    inner.run(lambda: spin(started))
    with pytest.raises(TimeoutError):
        app.wait(0.05)
    app.cancel()
    assert app.wait(10) is app


def test_work_with_the_same_key_replaces_earlier_work(app):
    started, results = threading.Event(), []
    app.run(lambda: spin(started), results.append, key="k", after=lambda: results.append("stale"))
    assert started.wait(10)
    app.run(lambda: "new", results.append, key="k")
    app.wait(10)
    assert results == ["new"]


def test_closing_stops_the_work_and_closes_every_widget():
    before = set(ipywidgets.widgets.widget._instances)
    app, inner, started = App(), App(), threading.Event()
    inner.panels = [Panel("Inner", TableView(), ipywidgets.Button())]
    app.panels = [Panel("Replaced", Controls())]
    app.panels = [Panel("Outer", ChartView(), inner)]
    app.run(lambda: spin(started))
    assert started.wait(10)
    app.close()
    app.wait(10)
    assert set(ipywidgets.widgets.widget._instances) == before


def chart_panel(title):
    return Panel(title, ChartView(Chart(Axis(title), Axis(), [Points([0], [0])])))


def test_a_figure_holds_every_tab_and_the_picture_the_open_one(app):
    shared, late = chart_panel("shared"), chart_panel("late")
    set_visible(late, False)
    pages = {"A": [chart_panel("a"), shared], "B": [chart_panel("b"), shared], "C": [late]}
    app.panels = [tabs := Tabs(pages)]
    tabs.current = "B"
    assert [ax.get_xlabel() for ax in app.figure().axes] == ["a", "shared", "b"]
    assert [ax.get_xlabel() for ax in app._picture().axes] == ["b", "shared"]
    with pytest.raises(ValueError, match="no tab 'C'"):
        tabs.current = "C"
    set_visible(late, True)
    tabs.current = "C"
    set_visible(late, False)
    assert (tabs.current, tabs.strip.names) == ("A", ["A", "B", None])


@pytest.mark.parametrize("at_once", [True, False])
def test_an_output_gets_its_picture_at_once_or_by_the_time_it_closes(app, monkeypatch, at_once):
    class Output(list):
        def update(self, bundle, **_):
            self.append("image/png" in bundle)
            return self

    monkeypatch.setattr("IPython.display.display", (output := Output()).update)
    monkeypatch.setattr("rashowidgets.widgets.saving.picture._FIRST_PAUSE", 60)
    picture = SavedPicture(app.figure, 60)
    picture.display(at_once)
    assert output == [False, at_once]  # the caption, and the picture
    picture.close()
    assert output == [False, at_once] + [False, True] * (not at_once)
