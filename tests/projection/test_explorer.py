import threading

import ipywidgets
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from sklearn.linear_model import Ridge

import rashowidgets as rw
from rashowidgets.plots.projection.grids import histograms
from rashowidgets.plots.projection.tags import Focus
from rashowidgets.projection.checks import Replication, bootstrap_difference, summaries
from rashowidgets.projection.similarity import Similarity
from rashowidgets.widgets.audit import AuditPanel
from rashowidgets.widgets.layout import Panel, walk
from rashowidgets.widgets.panels import TablePanel
from rashowidgets.widgets.projection import panels
from rashowidgets.widgets.projection.editor import Editor
from rashowidgets.widgets.views import variables as views
from tests.projection.tables import FAMILIES, estimator, simulate

SUGGESTED = ("bmi", "ltg", "map", "hdl", "sex", "tc")


@pytest.fixture
def explore():
    opened = []

    def open_one(*arguments, **options):
        opened.append(rw.explore(*arguments, **options).wait())
        return opened[-1]

    yield open_one
    problems = [explorer.wait().header.problem for explorer in opened]
    for explorer in opened:
        explorer.close()
    assert not any(problems)


@pytest.fixture
def explorer(explore, proj):
    return explore(proj)


def click(explorer, view, name):
    view.act("tag", column=explorer.search.models_.schema.columns([name])[0])
    explorer.wait()


def tags_of(explorer):
    """For each view that names variables, its tags."""
    found = [v.tags for v in walk(explorer) if isinstance(v, views.TagsView) and hasattr(v, "tags")]
    histograms = [each.tag for each in explorer.find(views.HistogramsView).histograms]
    return [*found, histograms, explorer.find(views.PairsView).pairs.tags]


def test_it_opens_on_the_suggested_model(explorer, proj):
    assert explorer.header.headline.startswith("6 of 10 variables predict about as well")
    assert explorer.model.variables == SUGGESTED
    pd.testing.assert_frame_equal(explorer.model.draws, proj.suggested_.draws)
    assert explorer.selection.count == proj.models_.count
    assert "at sizes 4 to 5" in explorer.find(panels.CurvePanel).heading.hint


def test_a_click_in_any_view_moves_all_views(explorer):
    clickable = [view for view in walk(explorer) if isinstance(view, views.TagsView)]
    assert len(clickable) == 6
    for at, view in enumerate(clickable):
        click(explorer, view, SUGGESTED[at])
        for tags in tags_of(explorer):
            assert {tag.text for tag in tags if tag.selected} == set(SUGGESTED[at + 1 :])


def test_swapping_hdl_for_tch(explorer, proj):
    explorer.find(panels.CurvePanel).view.act("pick", id=5)
    explorer.toolbar.operate("mode", "swap")
    for name in ("hdl", "tch"):
        click(explorer, explorer.find(views.VariablesView), name)
    assert explorer.variables == ("bmi", "ltg", "map", "tch", "sex")
    assert "not validated" in explorer.header.detail
    assert "not validated" in explorer.find(panels.DifferencePanel).heading.hint

    point = explorer.find(panels.CurvePanel).view.chart.marks[-1]
    assert point.y[0] == pytest.approx(-442 * explorer.model.error - proj.loo_["elpd_loo"].sum())
    outlined = {
        h.tag.text: h.before is not None for h in explorer.find(views.HistogramsView).histograms
    }
    assert outlined == {"bmi": True, "ltg": True, "map": True, "tch": False, "sex": True}

    stand_ins = explorer.find(panels.StandInsPanel).view
    assert stand_ins.frame["Variable"].iloc[0] == "hdl"
    stand_ins.act("row", row=0)
    assert explorer.wait().find(panels.DifferencePanel).view.chart is None


def test_python_and_the_table_of_models_move_the_views(explorer, proj):
    explorer.model = proj.project(["age"])
    assert explorer.model.variables == ("age",)
    explorer.wait().filter(avoids=["hdl"])
    assert "hdl" not in explorer.variables
    assert explorer.wait().model.variables == explorer.selection[0].variables
    explorer.reset()
    assert (explorer.variables, explorer.filters) == (SUGGESTED, {})
    assert explorer.undo().undo().variables == ("age",)


def test_the_table_marks_the_model_on_show(explorer):
    table = explorer.find(TablePanel).view

    def marked():
        return [set(explorer.selection[rank].variables) for rank in table.marked]

    assert marked() == [set(SUGGESTED)]
    explorer.filter(avoids=["hdl"]).wait()
    table.act("row", row=1)
    assert explorer.wait().variables != SUGGESTED
    assert marked() == [set(explorer.variables)]
    explorer.remove("bmi").wait()
    assert marked() == []


def test_a_cancelled_edit_leaves_the_model_that_is_on_show(explorer):
    held = threading.Event()
    explorer.run(held.wait)
    explorer.add("age").cancel()
    held.set()
    assert explorer.wait().variables == SUGGESTED


def test_bad_edits_are_refused(explore, diabetes):
    explorer = explore(rw.ProjectionRegressor(keep=["age"], n_draws=200).fit(*diabetes))
    before = explorer.variables
    for edit, cause in [
        (lambda: explorer.remove("age"), "keep holds 'age'"),
        (lambda: explorer.add("height"), "no variable 'height'"),
        (lambda: explorer.swap("glu", "ldl"), "not in the model"),
        (lambda: explorer.swap("bmi", "ltg"), "already"),
        (lambda: explorer.take_size(11), "sizes 0 to 10"),
        (lambda: setattr(explorer, "statistic", "accuracy"), "'mse'"),
    ]:
        with pytest.raises(ValueError, match=cause):
            edit()
    assert explorer.variables == before


@given(st.lists(st.integers(0, 4), max_size=8))
def test_undo_and_redo_retrace_the_edits(clicks):
    editor = Editor("abcde", [0, 1], [], range(5))
    seen = [editor.columns]
    for column in clicks:
        editor.toggle(column)
        assert set(editor.columns) == set(seen[-1]) ^ {column}
        seen.append(editor.columns)
    for step, expected in [(editor.undo, seen[-2::-1]), (editor.redo, seen[1:])]:
        for columns in expected:
            step()
            assert editor.columns == columns


def test_500_variables_are_folded_and_can_be_found(explore):
    X, y = simulate("gaussian", 50, [2, 1, *[0] * 498])
    draws = pd.DataFrame(
        np.random.default_rng(0).normal(0, 1e-3, (100, 500)) / X.std().to_numpy(), columns=list(X)
    )
    draws["a"] += 20 / X["a"].std()
    draws = draws.assign(intercept=y.mean() - draws @ X.mean(), sigma=15.0)
    explorer = explore(rw.ProjectionRegressor().fit(X, y, draws=draws))
    explorer.pinned = ["x400"]
    explorer.add("x300").remove("x300").take_size(2)
    explorer.find(views.VariablesView).act("find", text="X49")
    for tags in tags_of(explorer.wait())[:4]:
        assert len(tags) < 30
        assert {"x400", "x300", "x49", "x490"} <= {tag.text for tag in tags}
    folded = f"{500 - len(tags)} of 500 variables are folded"
    assert folded in explorer.find(views.VariablesView).note
    assert "11 names match" in explorer.find(views.VariablesView).note
    assert sum(folded in p.heading.hint for p in walk(explorer) if isinstance(p, Panel)) == 2

    explorer.variables = [*X.columns[:19], "x400"]
    for tags in tags_of(explorer.wait())[4:]:
        assert "x400" in {tag.text for tag in tags}
    assert "16 of 20 coefficients" in explorer.find(panels.CoefficientsPanel).heading.hint


@pytest.mark.parametrize("family", FAMILIES)
def test_every_setting_of_every_family(explore, family):
    X, y = simulate(family, 150, (1, 1, 0))
    X = X.assign(a=X["a"].mask(X.index % 20 == 0), b=pd.qcut(X["b"], 3, labels=list("xyz")))
    X.columns = [7, "$<b>x</b>$", "c"]
    test = X[120:], y[120:]
    explorer = explore(estimator(family, n_draws=200).fit(X[:120], y[:120]), test=test)
    predicted = explorer.model.predict(test[0])
    error = (predicted != test[1]) if family == "logistic" else (predicted - test[1]) ** 2
    shown = float(explorer.header.detail.split()[-1].rstrip(".").replace(",", ""))
    assert shown == pytest.approx(error.mean(), rel=0.01)
    for variables in ([], list(X), ["$<b>x</b>$", "c"]):
        explorer.variables = variables
        for statistic in [*explorer.search.projector_.statistics, "lost_power"]:
            explorer.wait().statistic = statistic
    for name in summaries(explorer.model.family):
        explorer.find(panels.CheckPanel).controls.operate("summary", name)
    assert len(explorer.wait().figure().axes) == 12


def test_a_variable_with_many_categories_shows_its_clearest():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"kind": [f"k{at % 30:02}" for at in range(300)]})
    y = 5.0 * (X["kind"] == "k29") + rng.normal(size=300)
    model = rw.ProjectionRegressor(n_draws=200).fit(X, y).project(["kind"])
    found, note = histograms(model, None, Focus(["kind"], [0], ()))
    assert "16 of 29" in note
    assert float(next(h for h in found if h.level == "k29 vs k00").mean) == pytest.approx(5, abs=1)


def test_one_variable_and_a_reference_of_another_kind(explore):
    X, y = simulate("gaussian", effects=[1])
    explorer = explore(rw.ProjectionRegressor(reference=Ridge()).fit(X, y))
    assert "5-fold" in explorer.header.detail
    assert explorer.remove("a").wait().model.size == 0


def test_starting_from_a_table(explore, diabetes):
    X, y = diabetes
    assert explore(X.assign(y=y), target="y", method="projection").model.variables == SUGGESTED


def test_closing_leaves_no_widget(proj):
    before = len(ipywidgets.widgets.widget._instances)
    rw.explore(proj).add("age").wait().close()
    assert len(ipywidgets.widgets.widget._instances) == before


def test_similarity_is_that_of_single_variable_predictions():
    X, y = simulate("gaussian", effects=(1, -1, 0.5, 0))
    X["c"] = pd.qcut(X["c"], 4, labels=list("wxyz"))
    proj = rw.ProjectionRegressor().fit(X, y)
    expected = np.corrcoef([proj.project([name]).predict(X) for name in X])
    alike = Similarity(proj.projector_.reference)
    np.testing.assert_allclose(alike.correlations(range(4), range(4)), expected, atol=1e-9)
    tree = alike.tree(range(4), 0.1)
    assert tree.levels.min() == pytest.approx(expected.min())
    for cluster in tree.clusters:
        members = np.array(tree.leaves)[tree.clusters == cluster]
        assert expected[np.ix_(members, members)].min() >= 0.1


def test_the_map_of_three_variables_keeps_their_distances():
    proj = rw.ProjectionRegressor().fit(*simulate("gaussian", effects=(1, 1, -1)))
    alike = Similarity(proj.projector_.reference)
    places, share = alike.map
    distances = ((places[:, None] - places) ** 2).sum(axis=2)
    np.testing.assert_allclose(distances, 2 - 2 * alike.correlations(range(3), range(3)), atol=1e-9)
    assert share == pytest.approx(1)


def test_the_bootstrap_matches_the_standard_error(proj):
    columns = proj.models_.schema.columns
    edited, searched = columns(["bmi", "tch"]), columns(["bmi", "hdl"])
    differences = bootstrap_difference(proj.projector_, edited, searched, "mse")
    expected = proj.stand_ins("hdl", ["bmi", "hdl"]).set_index("variable").loc["tch"]
    assert differences.std() == pytest.approx(expected["mse_change_se"], rel=0.1)
    assert differences.mean() == pytest.approx(expected["mse_change"], abs=differences.std() / 10)


def test_the_check_sees_that_diabetes_is_skewed(proj):
    replication = Replication.of(proj.suggested_, proj.projector_.table)
    mean, skewness = (np.less(*replication.summarize(n)).mean() for n in ("mean", "skewness"))
    assert 0.3 < mean < 0.7
    assert skewness < 0.05


def test_figures_draw_into_given_axes(proj):
    edited = ["bmi", "tch"]
    for name, arguments, expected in [
        ("projection_curve", (proj, edited), "Your edit"),
        ("fold_inclusion", (proj,), "ldl"),
        ("edit_difference", (proj, edited, "mse"), "Your MSE minus the search's"),
        ("variable_dendrogram", (proj, edited), "tch"),
        ("variable_map", (proj, edited), "tch"),
        ("coefficient_histograms", (proj.project(edited), proj.suggested_), "tch"),
        ("variable_pairs", (proj, edited), "0.41"),
        ("predictive_check", (proj, edited, "median"), "Median"),
    ]:
        ax = Figure().subplots()
        assert getattr(rw.plots, name)(*arguments, ax=ax) is ax
        texts = [
            artist.get_text().strip() for artist in ax.findobj(lambda a: hasattr(a, "get_text"))
        ]
        assert expected in texts, name


def test_a_chip_goes_when_undo_makes_it_untrue(explorer):
    explorer.filter(uses=["bmi"], avoids=["hdl"])
    assert "hdl" not in explorer.wait().variables
    assert explorer.undo().wait().variables == SUGGESTED
    assert explorer.filters == {"uses": ("bmi",)}
    assert "hdl" not in explorer.redo().wait().variables


def test_the_audit_leaves_a_hand_made_model_alone(explorer):
    explorer.toggle_audit()
    audit, other = explorer.wait().find(AuditPanel), explorer.selection[1]
    audit.model = other
    assert set(explorer.wait().variables) == set(other.variables)
    explorer.variables = ["age", "sex"]
    explorer.wait()
    audit.model = other
    assert audit.model is other
    assert explorer.wait().variables == ("age", "sex")
    audit.tolerance = 0
    audit.wait().chips.operate("select")
    assert (explorer.wait().variables, explorer.selection.count) == (("age", "sex"), 1)
