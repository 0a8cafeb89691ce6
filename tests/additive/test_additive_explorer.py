import numpy as np
import pandas as pd
import pytest

import rashowidgets as rw
from rashowidgets.additive.model_set import directions
from rashowidgets.widgets.additive import AdditiveExplorer
from rashowidgets.widgets.additive.editor import ShapeEditorView
from rashowidgets.widgets.additive.shapes import ShapesPanel, ShapesView


@pytest.fixture
def app(searches, loans, targets):
    explorer = rw.explore(searches["two"], test=(loans[0], targets["two"])).wait()
    with explorer.acting():  # as a click would
        yield explorer
    explorer.close()


def open_shape(app, name):
    shapes, editor = app.find(ShapesView), app.find(ShapeEditorView)
    shapes.act("open", at=[chart["name"] for chart in shapes.charts].index(name))
    return editor


def test_the_band_holds_every_model_and_the_words_name_what_always_falls(app, searches, loans):
    stops = open_shape(app, "age").chart["stops"]
    ages = [float(text) for text in stops["texts"][:-1]]
    assert stops["texts"][-1] == "missing"
    for model in searches["two"].models_:
        shape = model.shape("age").dropna()
        effects = np.interp(ages, shape["value"], shape["effect"])
        assert (np.array(stops["low"][:-1]) - 1e-9 <= effects).all()
        assert (effects <= np.array(stops["high"][:-1]) + 1e-9).all()
    assert "income" not in directions(app.selection)  # some models have salary in its place
    app.filter(avoids=["salary"])
    assert directions(app.selection)["income"] == -1
    assert "age" not in directions(app.selection)
    assert "the chance of “bad” broadly" in app.header.detail
    assert "falls with income" in app.header.detail
    assert "not exhaustive" in app.header.detail


def test_edits_reach_python_and_can_be_undone_removed_and_moved_to_another_model(app):
    editor, first = open_shape(app, "age"), app.model
    at = editor.chart["stops"]["texts"].index
    editor.act("point", at=at("30"), effect=0.5)
    assert app.model.error == first.edit("age", {30: 0.5}).error
    assert editor.gauge["good"] == app.model.is_good
    editor.act("trend", trend="flat", span=[at("40"), at("70")])
    assert editor.edits == ["age adds 0.5 at 30", "age is flat from 40 to 70"]
    assert editor.gauge["verdict"] == "No longer good"
    assert "Training Brier score" in editor.gauge["text"]
    editor.act("remove", at=0)
    assert editor.edits == ["age is flat from 40 to 70"]
    assert len(app.undo().model.edits) == 2

    app.filter(uses=["age"])
    assert app.model.original is first
    assert app.model.edits
    app.find(ShapesPanel).controls.operate("model", 1)
    assert app.model is app.selection[1]
    editor.act("reapply")
    assert (app.model.original, len(app.model.edits)) == (app.selection[1], 2)
    while editor.can_undo:
        app.undo()
    assert app.model is first

    app.model = first.edit("home", trend="flat")
    assert editor.edits == ["home is flat"]
    app.filter(max_size=0)
    assert editor.chart is None


def test_classes_pairs_dates_and_long_tails_are_drawn(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=500), "skewed": rng.lognormal(sigma=3, size=500)})
    X["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 900, 500), "D")
    X["flag"] = rng.random(500) < 0.5
    total = 3 * X["a"] * (X["flag"] - 0.5) + np.log(X["skewed"]) / 3 + rng.normal(size=500) / 2
    y = pd.qcut(total, 3, labels=["low", "mid", "top"])
    models = rw.AdditiveClassifier(keep="day", epsilon=0).fit(X, y).models_
    app = rw.explore(models[:1]).wait()
    assert isinstance(app, AdditiveExplorer)
    assert "falls with skewed" in app.header.detail
    assert "skewed" not in directions(models, "mid")  # its chance rises and then falls
    with app.acting():
        app.find(ShapesPanel).controls.operate("label", "top")
    assert "rises with skewed" in app.wait().header.detail
    assert open_shape(app, "skewed").chart["title"] == "skewed (spaced by rank)"
    pair = open_shape(app, "a \N{MULTIPLICATION SIGN} flag").chart
    assert pair["texts"][1] == ["no", "yes"]
    assert pair["grid"][1][-1] > 0 > pair["grid"][0][-1]
    editor = open_shape(app, "day")
    editor.act("trend", trend="flat", span=None)
    assert np.ptp(app.model.shape("day", "top")["effect"]) == 0
    assert editor.edits[0].startswith("day (for top) is flat from 2024-01-")
    assert len(rw.plots.shapes(models, app.model, "top").child_axes) == len(app.model.shapes)
    app.save_html(tmp_path / "shapes.html")
    assert app.figure().axes
    app.close()


def test_the_form_runs_it(loans, targets):
    app = rw.explore(loans[0], targets["gaussian"], method="additive", max_size=2).wait()
    assert app.model.size == 2
    app.close()
