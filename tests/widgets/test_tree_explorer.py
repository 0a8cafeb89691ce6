"""The tree explorer, against the same trees listed one by one."""

from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from sklearn.metrics import brier_score_loss, zero_one_loss

import rashowidgets as rw
from rashowidgets import plots
from rashowidgets.plots.trees.drawing import lay_out
from rashowidgets.plots.trees.sets import pattern_groups
from rashowidgets.runtime.notices import LimitError, percent
from rashowidgets.runtime.words import capitalized
from rashowidgets.widgets.audit import AuditPanel
from rashowidgets.widgets.launcher.form import SearchForm
from rashowidgets.widgets.layout import walk
from rashowidgets.widgets.panels import TablePanel
from rashowidgets.widgets.trees import TreeExplorer
from rashowidgets.widgets.trees.epsilon import EpsilonPanel
from rashowidgets.widgets.trees.filters import FiltersPanel
from rashowidgets.widgets.trees.groups import GroupsPanel
from rashowidgets.widgets.trees.pins import ChosenPanel, PinsPanel
from rashowidgets.widgets.trees.subgroups import SubgroupsPanel
from rashowidgets.widgets.views.icicle import IcicleView

X, y = rw.datasets.load_boston()
X = X.set_axis([f"tract {at}" for at in range(len(X))])
y = y.set_axis(X.index)
TRAIN, TEST = slice(0, None, 2), slice(1, None, 2)


@pytest.fixture(scope="module", params=["error", "brier"])
def search(request):
    settings = {"loss": request.param, "epsilon": 0.03, "max_depth": 3, "binning": "quantiles"}
    return rw.RashomonTreeClassifier(**settings).fit(X[TRAIN], y[TRAIN])


@pytest.fixture(scope="module")
def listed(search):
    trees = list(search.models_)
    assert len(trees) > 200
    return trees


@pytest.fixture
def explorer(search):
    explorer = rw.explore(search, test=(X[TEST], y[TEST])).wait()
    yield explorer
    assert explorer.wait().header.problem == ""
    explorer.close()


def splits_in_reading_order(tree):
    waiting, found = [("", tree.to_dict())], []
    for branch, node in waiting:
        if "split" in node:
            found.append((branch, node["split"]))
            waiting += [(f"{branch}y", node["yes"]), (f"{branch}n", node["no"])]
    return (*found, ("", -1))


def test_every_stop_of_the_slider_reads_the_exact_count(explorer, search, listed):
    slider = explorer.find(EpsilonPanel).slider
    for text in slider.fields["epsilon"]["options"][::7]:
        epsilon = float(text.partition(":")[0])
        slider.operate("epsilon", epsilon)
        inside = sum(t.objective <= search.best_objective_ + epsilon + 1e-12 for t in listed)
        assert explorer.selection.count == inside
        assert f": {inside:,} tree" in text


def test_epsilon_from_python_moves_the_slider_and_keeps_filters(explorer, search):
    explorer.filter(avoids=["nox"]).epsilon = 0.0123456
    assert explorer.find(EpsilonPanel).slider["epsilon"] == 0.0123456
    assert explorer.selection.count == search.models_.within(0.0123456).filter(avoids=["nox"]).count
    explorer.reset()
    assert explorer.epsilon == explorer.find(EpsilonPanel).slider["epsilon"] == 0.03
    for bad in (0.04, -1, float("nan"), "0.01"):
        with pytest.raises(ValueError, match="fit again"):
            explorer.epsilon = bad


def test_a_relative_epsilon_stays_relative():
    def fit(epsilon):
        return rw.RashomonTreeClassifier(epsilon=epsilon, relative=True, max_depth=3).fit(X, y)

    explorer = rw.explore(fit(0.3))
    explorer.epsilon = 0.15
    assert explorer.selection.count == fit(0.15).models_.count
    explorer.close()


def test_groups_hold_the_trees_that_predict_alike(explorer, search, listed):
    sizes = Counter(tuple(tree.predict(X[TRAIN])) for tree in listed)
    for models in (search.models_, search.models_[:]):
        groups = pattern_groups(models, 12)
        patterns = [tuple(tree.predict(X[TRAIN])) for tree in groups["tree"]]
        assert set(patterns) == set(list(sizes)[:12])
        assert groups["count"].tolist() == [sizes[pattern] for pattern in patterns]
        assert groups["error"].is_monotonic_increasing
    panel = explorer.find(GroupsPanel)
    panel.view.act("pick", id=3)
    assert explorer.model == panel.groups["tree"][3]


def test_the_icicle_counts_and_drills(explorer, listed):
    view, orders = explorer.find(IcicleView), list(map(splits_in_reading_order, listed))
    for _ in range(2):
        total = explorer.selection.count
        for segment in view.drawn:
            count = sum(order[: len(segment.prefix)] == segment.prefix for order in orders)
            assert segment.share == pytest.approx(count / total)
            assert segment.count.startswith(f"{count:,} tree")
        for a, b in zip(view.drawn, view.drawn[1:], strict=False):
            assert a.level < b.level or a.left + a.share <= b.left + 1e-12
        at = next(at for at, segment in enumerate(view.drawn) if segment.level == 1)
        prefix = view.drawn[at].prefix
        view.act("segment", at=at)
        wanted = {t for t, o in zip(listed, orders, strict=True) if o[: len(prefix)] == prefix}
        assert set(explorer.wait().selection) == wanted
        assert len(view.trail) == len(prefix)
    view.act("back", kept=1)
    chips = explorer.wait().find(FiltersPanel).controls
    assert chips.fields["prefix"]["label"] == f"begins with {view.trail[0]}"
    chips.operate("prefix")
    assert explorer.selection.count == len(listed)


def test_depth_and_smallest_leaf(explorer, listed):
    controls = explorer.find(FiltersPanel).controls
    depth = min(tree.depth for tree in listed if tree.depth > 1)
    controls.operate("min_leaf", 12)
    controls.operate("max_depth", depth)
    wanted = {t for t in listed if t.depth <= depth and t.leaf_counts.sum(axis=1).min() >= 12}
    assert 0 < len(wanted) < len(listed)
    assert set(explorer.selection) == wanted
    controls.operate("min_leaf", 10_000)
    assert explorer.wait().model is None
    assert not explorer.find(IcicleView).segments
    explorer.figure()
    explorer.reset()
    assert controls["min_leaf"] is controls["max_depth"] is None


def test_a_list_set_from_python(explorer, search):
    explorer.selection = search.models_[:25]
    assert sum(explorer.wait().find(GroupsPanel).groups["count"]) <= 25
    assert explorer.find(IcicleView).segments


def test_picked_trees_keep_their_overview_filters_and_epsilon(explorer, search, listed):
    ranks = range(0, len(listed), 7)
    picked = [listed[rank] for rank in ranks]
    explorer.selection = search.models_.take(ranks)
    assert set(explorer.selection) == set(picked)
    votes = np.mean([tree.predict(X) == tree.schema.classes[1] for tree in picked], axis=0)
    assert explorer.selection.votes(X).iloc[:, 1].to_numpy() == pytest.approx(votes)
    first = explorer.selection.next_splits().set_index("split")["count"].to_dict()
    assert first == Counter(tree.shape[0] for tree in picked)
    explorer.epsilon = 0.02
    close = {tree for tree in picked if tree.objective <= listed[0].objective + 0.02 + 1e-12}
    assert set(explorer.selection) == close != set(picked)
    explorer.epsilon = 0.03
    explorer.filter(min_leaf=10)
    assert set(explorer.selection) == set(search.models_.filter(min_leaf=10)) & set(picked)


def test_the_audit_draws_both_rivals_and_hands_over_its_selection(explorer, search):
    explorer.toggle_audit()
    audit = explorer.wait().find(AuditPanel)
    rivals, row = audit.dispute.models, X[TEST].iloc[[audit.row]]
    assert audit.dispute.trees.trees == rivals
    for tree, figure in zip(rivals, audit.dispute.trees.figures, strict=True):
        (leaf,) = [n for n in figure["nodes"] if n["color"] is not None and not n["faded"]]
        assert tree.schema.classes[leaf["color"]] == tree.predict(row)[0]

    explorer.model = search.models_[search.models_.count - 1]
    assert audit.outside.title == ""
    audit.tolerance = 0.02
    assert "outside" in audit.wait().outside.title
    audit.chips.operate("select")
    assert explorer.wait().selection.count == search.models_.within(0.02).count
    assert explorer.find(IcicleView).segments
    explorer.epsilon = 0.025
    assert explorer.selection.count == search.models_.within(0.02).count


def test_pinned_trees_and_their_disagreements(explorer, listed):
    trees = listed[0], listed[100], listed[-1]
    explorer.pin(*trees).filter(max_size=2)
    predictions = np.array([tree.predict(X[TEST]) for tree in trees])
    differ = (predictions != predictions[0]).any(axis=0)
    found = explorer.disagreements()
    assert found.index.tolist() == X[TEST].index[differ].tolist() != []
    assert found["Label"].tolist() == y[TEST][differ].tolist()
    assert found["Tree C"].tolist() == predictions[2, differ].tolist()

    panel = explorer.find(PinsPanel)
    assert explorer.tabs.current == "Pinned"
    wrong = percent((predictions[0] != y[TEST]).mean())
    assert f"{wrong} on the test rows" in panel.trees.figures[0]["caption"]
    panel.table.act("row", row=0)
    for figure, prediction in zip(panel.trees.figures, found.iloc[0, 1:], strict=False):
        lit = [n["tip"][0] for n in figure["nodes"] if n["color"] is not None and not n["faded"]]
        assert lit == [f"Predicts {prediction}"]
    panel.trees.act("button", at=0)
    assert explorer.pinned == {"Tree B": trees[1], "Tree C": trees[2]}
    with pytest.raises(LimitError, match="Unpin"):
        explorer.pin(*listed[:9])


def test_the_strongest_rival(explorer, listed):
    explorer.find(ChosenPanel).controls.operate("rival")
    explorer.wait().find(PinsPanel).source.operate("rows", "training")
    best = listed[0].predict(X[TRAIN])
    assert len(explorer.disagreements()) == max((t.predict(X[TRAIN]) != best).sum() for t in listed)


def test_a_subgroup_leads_to_its_best_tree(explorer, listed):
    panel = explorer.find(SubgroupsPanel)
    panel.view.act("row", row=7)
    (figure,) = explorer.wait().find(ChosenPanel).view.figures
    leaves = [node["faded"] for node in figure["nodes"] if node["color"] is not None]
    inside = explorer.model.leaf_of(X[TRAIN]) == leaves.index(False)
    assert inside.sum() == panel.view.frame["Rows"][7]

    def has_it(tree):
        ends = tree.leaf_of(X[TRAIN])
        return ((ends == ends[inside][0]) == inside).all()

    assert explorer.model == next(filter(has_it, listed))


def test_regression_trees_in_every_view(tmp_path):
    X, y = rw.datasets.load_diabetes()
    X = X.assign(bmi=X["bmi"].mask(X.index % 9 == 0))
    search = rw.RashomonTreeRegressor(max_depth=2, epsilon=0.02).fit(X[:300], y[:300])
    explorer = rw.explore(search, test=(X[300:], y[300:])).wait()
    (figure,) = explorer.find(ChosenPanel).view.figures
    shown = {node["lines"][0] for node in figure["nodes"] if node["color"] is not None}
    assert shown == {f"{value:.0f}" for value in explorer.model.predict(X)}
    assert "no*" in {node["answer"] for node in figure["nodes"]}
    assert "Missing cells go with no*" in figure["caption"]

    explorer.find(ChosenPanel).controls.operate("rival")
    a, b = (tree.predict(X[300:]) for tree in explorer.wait().pinned.values())
    gaps = pd.Series(abs(a - b), X.index[300:]).sort_values(ascending=False, kind="stable")
    apart = gaps.index[gaps > explorer.find(PinsPanel).margin].tolist()
    assert explorer.disagreements().index.tolist() == apart != []
    explorer.toggle_audit()
    assert "What the trees agree on" in explorer.wait().save_html(tmp_path / "r.html").read_text()
    assert explorer.header.problem == ""
    explorer.close()


def test_a_set_too_large_to_list_stays_exact():
    settings = {"loss": "error", "max_depth": 5, "keep_trivial": True, "binning": "quantiles"}
    search = rw.RashomonTreeClassifier(epsilon=0.06, **settings).fit(X[:480:6], y[:480:6])
    explorer = rw.explore(search).wait()
    assert search.models_.count > 10**9
    firsts = [segment for segment in explorer.find(IcicleView).drawn if not segment.level]
    assert sum(int(c.count.split()[0].replace(",", "")) for c in firsts) == search.models_.count
    explorer.epsilon = 0.05
    smaller = rw.RashomonTreeClassifier(epsilon=0.05, **settings).fit(X[:480:6], y[:480:6])
    assert explorer.wait().header.headline.startswith(f"{smaller.models_.count:,} trees")
    assert explorer.header.problem == ""
    explorer.close()


def test_one_leaf_and_odd_names(tmp_path):
    frame = pd.DataFrame({"<b>$x$</b>" * 20: [0, 1] * 10, 7: list("aabb") * 5, "Row": range(20)})
    frame["Row"] %= 3
    for target, epsilon in (([0] * 19 + [1], 0), ([0, 1] * 10, 0.5)):
        search = rw.RashomonTreeClassifier(0.1, epsilon, max_depth=2).fit(frame, target)
        explorer = TreeExplorer(search.models_).pin(search.models_[0], search.models_[-1]).wait()
        assert explorer.header.problem == ""
        explorer.figure().savefig(tmp_path / "still.png")
        assert "<b>$x" not in explorer.save_html(tmp_path / "report.html").read_text()
        explorer.close()


@given(st.integers(0, 200))
def test_no_two_boxes_of_a_drawing_overlap(listed, rank):
    drawing = lay_out(listed[-rank])
    assert len(drawing.nodes) == 2 * listed[-rank].size - 1
    for node in drawing.nodes:
        assert node.reach <= node.x <= drawing.width - node.reach
        if node.parent is not None:
            assert (node.x < drawing.nodes[node.parent].x) == (node.answer == "yes")
    for a, b in combinations(drawing.nodes, 2):
        assert a.y != b.y or abs(a.x - b.x) >= a.reach + b.reach


def test_figures_draw_on_given_axes(search):
    models = search.models_
    for draw, subject in (
        (plots.tree, models[0]),
        (plots.set_size, models),
        (plots.patterns, models),
        (plots.first_splits, models),
        (plots.subgroups, models),
    ):
        ax = Figure().subplots()
        assert draw(subject, ax=ax) is ax
        assert ax.has_data()
    texts = {text.get_text() for text in plots.tree(models[0], ax=Figure().subplots()).texts}
    if search.loss_ == "error":
        assert set(models[0].predict(X)) <= texts
    else:
        rarer = y[TRAIN].value_counts().idxmin()
        risks = models[0].predict_proba(X)[:, search.classes_.tolist().index(rarer)]
        assert {percent(risk, 0) for risk in risks} | {
            f"Leaves show the chance of {rarer}"
        } <= texts
        assert {f"{rows} rows" for rows in np.bincount(models[0].leaf_of(X[TRAIN]))} <= texts


@pytest.mark.parametrize(("loss", "name"), [("error", "weighted error"), ("brier", "Brier score")])
def test_each_measure_goes_by_its_own_name(loss, name):
    weights = dict(zip(y.unique(), (1, 5), strict=False))
    search = rw.RashomonTreeClassifier(max_depth=2, loss=loss, class_weight=weights)
    explorer = rw.explore(search.fit(X[TRAIN], y[TRAIN]), test=(X[TEST], y[TEST])).wait()
    tree, wrong, measured = explorer.model, [], []
    for part in (TRAIN, TEST):
        wrong.append(zero_one_loss(y[part], decided := tree.predict(X[part])))
        measured.append(
            zero_one_loss(y[part], decided, sample_weight=y[part].map(weights).fillna(1))
            if loss == "error"
            else brier_score_loss(y[part], tree.predict_proba(X[part]))
        )
    caption = explorer.find(ChosenPanel).view.figures[0]["caption"]
    assert f"{percent(wrong[0])} wrong in training, {percent(wrong[1])} on the test" in caption
    row = explorer.find(TablePanel).view.frame.iloc[0]
    shown = row[["Error rate", capitalized(name), f"Test {name}"]].tolist()
    assert shown == pytest.approx([wrong[0], *measured], abs=2e-4)
    chosen = f"{search.regularization_:g}, a shrinkage of {search.shrinkage_:g} by cross-validation"
    assert (chosen in explorer.notes()[0]) == (search.loss_ == "brier")
    explorer.close()


def test_a_regularization_typed_in_the_form_keeps_the_loss_that_it_shows():
    table = X.assign(target=y)
    for passed, loss in (({}, "brier"), ({"regularization": 0.02}, "error")):
        app = rw.explore(table, target="target", method="trees", max_depth=2, **passed).wait()
        (form,) = (part for part in walk(app) if isinstance(part, SearchForm))
        assert form.settings["loss"] == app.search.loss_ == loss
        form.settings.operate("regularization", 0.03)
        form.settings.operate("search")
        assert (app.wait().search.loss_, app.search.regularization_) == (loss, 0.03)
        app.close()
