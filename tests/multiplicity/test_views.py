"""The audit's apps and figures, without a browser."""

import gc
import weakref

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import rashowidgets as rw
from rashowidgets.plots.audit.variables import dependence_chart
from rashowidgets.runtime.notices import percent
from rashowidgets.widgets.audit import AuditPanel
from tests.multiplicity import cases as brute
from tests.multiplicity.cases import random_case

X, Y = rw.datasets.load_boston()
TRAIN, TEST = (X[::2], Y[::2]), (X[1::2], Y[1::2])


@pytest.fixture(scope="module")
def trees():
    return rw.RashomonTreeClassifier(0.01, 0.012, max_depth=3).fit(*TRAIN).models_


@pytest.fixture
def opened():
    """``rw.explore``, with a check at the end that nothing failed out of sight."""
    apps = []
    yield lambda *data, **options: apps.append(rw.explore(*data, **options)) or apps[-1]
    for app in apps:
        assert not app.wait().header.problem
        app.close()


def marks(chart_view):
    return {mark.label: mark for mark in chart_view.chart.marks}


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_the_tolerance_moves_every_view(opened, n_classes):
    models, X, y, groups = random_case(3, n_classes)
    app = opened(rw.audit(models, X, y, sensitive=groups))
    app.toolbar.operate("tolerance", app.report.curves["tolerance"][1])
    narrow = models.within(app.tolerance)
    differs = brute.conflicts(narrow, X, models[0], app.report.margin)
    assert 1 < narrow.count < models.count
    assert list(app.selection) == list(narrow)
    assert f"({differs.any(axis=0).sum()} of {len(X)})" in app.header.headline
    shown = app.rows.view.frame["Disagree"]
    np.testing.assert_allclose(shown, np.sort(differs.mean(axis=0))[::-1])
    np.testing.assert_allclose(shown.sort_index(), differs.mean(axis=0))
    errors = [brute.loss(model, X, y) for model in narrow]
    np.testing.assert_allclose(app.disparity.view.chart.marks[0].y, errors)
    assert len(app.cloud.view.chart.marks[0].x) == narrow.count
    app.tolerance = 0.123
    assert app.toolbar["tolerance"] == app.ambiguity.chart.marks[-1].at == 0.123
    app.tolerance = 0
    assert app.selection.count == models.within(0).count


def test_a_preview_says_that_it_is_a_bound_until_the_whole_set_has_answered(opened, trees):
    app = opened(rw.audit(trees, *TEST, max_models=6))
    exact = rw.audit(trees.within(0.009), *TEST)
    with app.acting():  # holds the worker's answer back
        app.tolerance = 0.009
        assert app.header.headline.startswith(f"On {percent(exact.ambiguity)} ")
        assert "changes at least" in app.header.detail
        assert app.selection.count == exact.models.count
    assert f"changes up to {percent(exact.discrepancy)} " in app.wait().header.detail
    assert "bounds from the best" in app.header.detail


def test_a_row_shows_two_models_and_can_be_edited(opened, trees):
    app = opened(rw.audit(trees, *TEST))
    row = app.rows.view.frame.index[3]
    app.rows.view.act("row", row=3)
    first, second = app.wait().dispute.models
    assert app.row == row
    assert first.predict(TEST[0])[row] != second.predict(TEST[0])[row]

    app.dispute.editor.operate("variable", "rm")
    app.dispute.editor.operate("number", 4.0)
    assert app.wait().changes == {"rm": 4.0}
    edited = TEST[0].iloc[[row]].assign(rm=4.0)
    expected = [model.predict(edited)[0] for model in (first, second)]
    assert app.dispute.verdicts.frame["Predicts"].tolist() == expected
    share = brute.conflicts(trees, trees.schema.rows(edited), trees[0]).mean()
    assert app.dispute.heading.hint.startswith(percent(share) if share else "All the models")
    assert app.dispute.heading.title == f"Row {TEST[0].index[row]}, edited"
    app.dispute.editor.operate("undo 'rm'")
    assert app.wait().dispute.verdicts.frame["Predicts"].nunique() == 2
    assert TEST[0].equals(X[1::2])
    with pytest.raises(ValueError, match="rm"):
        app.edit({"rm": "many"})


def test_every_kind_of_variable_can_be_edited_traced_and_made_the_groups(opened):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            7: pd.array(rng.integers(9, size=300), dtype="Int64"),
            "<b>$day$</b>": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(9, size=300), "D"),
            ("a", 1): pd.Categorical(rng.choice(["p", "q"], 300)),
            "flag": rng.random(300) < 0.5,
            "typed": [f"{value},5" for value in rng.integers(9, size=300)],
        }
    )
    y = sum(pd.factorize(cells, sort=True)[0] / cells.nunique() for _, cells in X.items())
    swag = rw.SwagRegressor(max_size=5, alpha=1).fit(X[:200], y[:200])
    app = opened(rw.audit(swag.library_, X[200:], y[200:]))
    editor = app.dispute.editor
    entries = [
        ("number", 100),
        ("date", "2021-03-04"),
        ("category", None),
        ("category", True),
        ("number", None),
    ]
    for position, (name, entry) in enumerate(zip(X, entries, strict=True)):
        editor.operate("variable", name)
        editor.operate(*entry)
        app.variable = name
        assert not app.wait().header.problem
        chart = app.dependence.view.chart
        assert str(name) in (chart.description if chart.y.categories else chart.x.title)
        app.disparity.controls.operate("groups", position)
        assert len(app.wait().report.by_group()) == X[name].nunique()
    assert list(app.changes) == list(X)
    assert app.dispute.verdicts.frame["Predicts"].max() > 30
    app.toolbar.operate("margin", 1e3)
    assert app.wait().report.ambiguity == 0
    app.figure().draw_without_rendering()


def test_a_brush_selects_and_a_dot_chooses(opened, trees):
    report = rw.audit(trees, *TEST, sensitive=TEST[0]["nox"] > 0.5)
    app, gap = opened(report), report.disparities["positive_rate"]
    app.disparity.view.act("area", x=[-1, gap.quantile(0.2)], y=[0, 1])
    assert set(app.selection) == {trees[int(k)] for k in np.flatnonzero(gap <= gap.quantile(0.2))}
    assert app.report.reference == trees[0]
    app.cloud.view.act("item", mark=0, item=2)
    assert app.model == app.selection[2]
    curve = marks(app.dependence.view)["Chosen"].y
    np.testing.assert_allclose(curve, app.report.partial_dependence(app.variable).iloc[2])
    app.chips.operate("brush")
    assert app.selection.count == trees.count


def test_the_table_of_groups_follows_the_chosen_model(opened, trees):
    app, (X, y) = opened(rw.audit(trees, *TEST)), TEST
    app.disparity.controls.operate("groups", list(X).index("rm"))
    app.wait().model = trees[-1]
    wrong = (trees[-1].predict(X) != y).groupby(X["rm"] > X["rm"].median()).mean()
    shown = app.rates.view.frame.set_index("Group")["Errors"]
    middle = f"{X['rm'].median():g}"
    assert shown[[f"up to {middle}", f"over {middle}"]].tolist() == pytest.approx(wrong.tolist())


def test_the_menu_of_groups_offers_what_can_work_and_recovers(opened, trees):
    days = pd.date_range("2020-01-01", periods=len(TEST[0]))
    X = TEST[0].assign(day=days, name=days.astype(str), same=1)
    app = opened(rw.audit(trees[:5], X, TEST[1]))
    menu = app.disparity.controls
    assert "name" not in menu.fields["groups"]["options"]
    menu.operate("groups", list(X).index("day"))
    assert app.wait().report.by_group()["rows"].to_dict() == {
        "over 2020-05-06": 126,
        "up to 2020-05-06": 127,
    }
    menu.operate("groups", list(X).index("same"))
    assert "fewer than two groups" in app.wait().header.problem
    assert menu["groups"] == list(X).index("day")
    app.fail()


def test_dependence_on_categories_has_a_named_row_for_each():
    X = pd.DataFrame({"kind": list("abc") * 30, "x": np.arange(90) % 7})
    y = X["kind"].map({"a": 0, "b": 9, "c": 4}) + X["x"]
    report = rw.audit(rw.SwagRegressor(alpha=1).fit(X[:60], y[:60]).library_, X[60:], y[60:])
    chart, curves = dependence_chart(report, "kind"), report.partial_dependence("kind")
    assert chart.y.categories == ["b", "c", "a"]
    np.testing.assert_allclose(chart.marks[0].high, curves.max()[["b", "c", "a"]])
    np.testing.assert_allclose(chart.marks[1].x, curves.iloc[0][["b", "c", "a"]])


def test_the_panel_and_its_explorer_follow_each_other(opened, trees):
    explorer = opened(trees, test=TEST)
    explorer.toggle_audit()
    panel = explorer.find(AuditPanel).wait()
    assert not panel.header.warnings
    panel.disparity.controls.operate("groups", 1)
    panel.wait()
    explorer.filter(avoids=["crim"])
    expected = rw.audit(
        trees.filter(avoids=["crim"]), *TEST, sensitive=TEST[0].nox > TEST[0].nox.median()
    )
    assert panel.wait().report.ambiguity == expected.ambiguity
    pd.testing.assert_frame_equal(panel.report.disparities, expected.disparities)

    panel.cloud.view.act("item", mark=0, item=4)
    assert explorer.model == explorer.selection[4] == panel.model
    explorer.model = explorer.selection[2]
    assert panel.model == explorer.selection[2]
    panel.tolerance = 0.004
    panel.chips.operate("select")
    assert explorer.selection.count == panel.wait().selection.count == expected.count_within(0.004)

    explorer.filter(max_size=0)
    assert panel.wait().header.headline == "No model matches"
    explorer.reset()
    assert panel.wait().selection.count == trees.count
    assert not panel.header.problem

    gone = weakref.ref(panel.report.evidence)
    explorer.toggle_audit()
    del panel
    gc.collect()
    assert gone() is None


@pytest.mark.parametrize("test", [None, TRAIN])
def test_on_training_rows_the_panel_shows_conflicts_and_no_errors(opened, trees, recwarn, test):
    panel = AuditPanel(opened(trees[:50], test=test)).wait()
    differs = brute.conflicts(trees[:50], TRAIN[0], trees[0])
    assert f"({differs.any(axis=0).sum()} of 253)" in panel.header.headline
    assert not any(word in panel.header.detail for word in ("error", "Brier", " rel"))
    assert "Groups" not in panel.tabs.strip.names
    assert "Error" not in panel.dispute.verdicts.frame
    assert panel.cloud.view.chart is None
    shares = sorted(count / 50 for count in trees[:50].variable_counts().values())
    assert sorted(panel.reliance.view.chart.marks[0].x) == shares
    assert "training rows" in panel.header.warnings[0]
    assert not [w for w in recwarn if w.category is rw.Notice]
    panel.close()


def test_a_cancelled_audit_shows_nothing_stale(opened, trees):
    explorer = opened(trees, test=TEST)
    explorer.toggle_audit()
    panel = explorer.find(AuditPanel).wait()
    with explorer.acting():
        panel.run(lambda: None, lambda _: None)  # the worker waits here for the lock
        explorer.filter(avoids=["crim"])
        panel.cancel()
    assert panel.wait().header.headline == "The audit did not finish"


def test_a_set_of_one_leaf(opened):
    leaf = rw.RashomonTreeClassifier(regularization=0.5, epsilon=0).fit(*TRAIN)
    app = opened(rw.audit(leaf, *TEST))
    assert "one model" in app.header.headline
    assert app.reliance.view.chart is None
    assert opened({"leaf": leaf}).header.headline == "No variable is in most models of the set"


def test_sets_side_by_side(opened, trees):
    swag = rw.SwagClassifier(max_size=2).fit(*TRAIN)
    app = opened({"swag": swag, "trees": trees}, test=TEST)
    assert not app.header.warnings
    rate = app.sets.summary["error_rate"].mean()
    mistakes = np.random.default_rng(0).binomial(len(TEST[1]), rate, 20_000) / len(TEST[1])
    noise = float(app.header.detail.split()[-1].rstrip("%.")) / 100
    assert noise == pytest.approx(mistakes.std(), abs=0.001)
    dots = [mark for mark in app.errors.chart.marks if mark.ids]
    np.testing.assert_allclose(dots[0].x, [brute.loss(m, *TEST, "brier") for m in swag.models_])
    app.errors.act("item", mark=app.errors.chart.marks.index(dots[1]), item=5)
    assert app.selection is trees
    assert brute.loss(app.model, *TEST, "brier") == pytest.approx(dots[1].x[5])
    app.selection = "swag"
    assert app.model is swag.models_[0]


@pytest.mark.parametrize("test", [None, TRAIN])
def test_sets_are_not_compared_on_their_training_rows(opened, trees, test):
    app = opened({"best": trees[:3], "rest": trees[3:9]}, test=test)
    assert "training rows" in app.header.warnings[0]
    assert app.sets.errors["error"].isna().all()
    assert app.errors.chart.x.title == "Number of variables"
    assert list(app.table.frame) == ["Set", "Models"]
    assert "held-out" not in app.header.detail + app.sets.error_name
    with pytest.raises(ValueError, match="no search has seen"):
        rw.plots.compare_errors(app.sets.sets, test)


def test_figures_draw_the_frames_on_the_given_axes(trees):
    report = rw.audit(trees, *TEST, sensitive=TEST[0]["nox"] > 0.5, max_models=20)

    def drawn(figure, *arguments):
        ax = Figure().subplots()
        assert figure(*arguments, ax=ax) is ax
        return ax

    def points(*arguments):
        return np.asarray(drawn(*arguments).collections[0].get_offsets())

    plots = rw.plots
    np.testing.assert_allclose(
        points(plots.importance_cloud, report, "rm", "nox"), report.cloud[["rm", "nox"]]
    )
    np.testing.assert_allclose(
        points(plots.disparity, report, "error_rate"), report.disparities[["error_rate", "error"]]
    )
    ranges = drawn(plots.reliance, report)
    ends = [segment[:, 0] for lines in ranges.collections[::2] for segment in lines.get_segments()]
    np.testing.assert_allclose(
        np.sort(ends, axis=0), np.sort(report.reliance[["low", "high"]], axis=0)
    )
    assert report.listing.scope in ranges.get_title("left")
    curve = drawn(plots.partial_dependence, report, "rm").lines[-1].get_ydata()
    np.testing.assert_allclose(curve, report.partial_dependence("rm").iloc[0])
    assert drawn(plots.ambiguity_curve, report).lines[0].get_ydata()[-1] == report.ambiguity
    assert drawn(plots.size_curve, report).lines[0].get_ydata()[-1] == trees.count
    assert (
        drawn(plots.disagreement, report).lines[0].get_ydata()[0]
        == report.rows["disagreement"].max()
    )
    row = report.rows["disagreement"].argmax()
    widths = [bar.get_width() for bar in drawn(plots.rivals, report, row).patches]
    np.testing.assert_allclose(widths, report.explain(row).pushes[[0, 1]].T.to_numpy().ravel())
    found = report.within(0).importance_distribution(2, max_models=3)
    assert (
        drawn(plots.importance_distribution, found).collections[1].get_offsets()[0, 0]
        == found.summary["median"].iloc[0]
    )
    sets = {"a": trees[:3], "b": trees[3:9]}
    np.testing.assert_allclose(
        points(plots.compare_errors, sets, TEST)[:, 0],
        [brute.loss(m, *TEST, "brier") for m in trees[:3]],
    )
    assert drawn(plots.compare_variables, sets).patches[0].get_width() == 1
