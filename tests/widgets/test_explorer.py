import gc
import statistics
import threading
import tracemalloc
import weakref
from itertools import combinations

import ipywidgets
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import brier_score_loss
from sklearn.tree import DecisionTreeRegressor

import rashowidgets as rw
from rashowidgets.models import ListedModelSet
from rashowidgets.widgets.explorer import Explorer
from rashowidgets.widgets.panels import DetailPanel, ErrorPanel, HeldOutPanel, TablePanel
from rashowidgets.widgets.saving.picture import SavedPicture
from rashowidgets.widgets.swag.panels import FrontPanel
from tests.browser.test_hosts import APPS, SETUP

NAMES = ["a", "b", "<b>c</b>", "$d$", 4, "f", "g", "h"]


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(260, 8)), columns=NAMES)
    X["b"] = X["a"] + 0.2 * X["b"]
    return X, X["a"] + X[4] + rng.normal(size=260) > 0


@pytest.fixture(scope="module")
def swag(data):
    return rw.SwagClassifier(max_size=4, cv=5).fit(data[0][:200], data[1][:200])


@pytest.fixture
def opened():
    apps = []

    def open_app(*arguments, **options):
        apps.append(rw.explore(*arguments, **options))
        assert apps[-1].wait(120).header.problem == ""
        return apps[-1]

    yield open_app
    for app in apps:
        app.close()


@pytest.fixture(scope="module")
def shared(swag):
    explorer = rw.explore(swag).wait()
    yield explorer
    explorer.close()


def sets(models):
    return {frozenset(names) for names in models.to_frame()["variables"]}


def test_it_opens_on_the_final_set_and_states_its_jaccard_index(opened, swag):
    explorer = opened(swag)
    assert sets(explorer.selection) == sets(swag.models_)
    index = [len(a & b) / len(a | b) for a, b in combinations(sets(swag.models_), 2)]
    stated = f"{statistics.median(index):.0%} of their variables (from {min(index):.0%} to"
    assert f"{stated} {max(index):.0%};" in explorer.header.notes[-1]
    pd.testing.assert_frame_equal(explorer.validated, swag.validate())


@given(
    st.lists(
        st.tuples(st.sampled_from(NAMES), st.booleans()), max_size=3, unique_by=lambda c: c[0]
    ),
    st.integers(1, 4),
    st.floats(0.1, 0.6),
)
def test_pointing_selects_what_brute_force_does(shared, swag, clicks, smallest, worst):
    shared.reset()
    shared.find(ErrorPanel).view.act("area", x=[smallest - 0.2, 4.2], y=[0, worst])
    for name, required in clicks:
        shared.network.act("node", name=str(name), role="uses" if required else "avoids")
    expected = [
        row.variables
        for row in swag.evaluated_.itertuples()
        if row.size >= smallest
        and row.error <= worst + 1e-12
        and all((name in row.variables) == required for name, required in clicks)
    ]
    assert sets(shared.selection) == set(map(frozenset, expected))
    assert len(shared.find(TablePanel).view.frame) == len(expected)
    counts = {node["name"]: node["count"] for node in shared.network.graph.nodes if node["share"]}
    used = pd.Series([str(name) for names in expected for name in names]).value_counts()
    assert counts == used.map(str).to_dict()
    assert (shared.model is None) == (not expected)


def test_each_dot_picks_a_different_model(opened, swag):
    explorer = opened(swag)
    view, picked = explorer.find(ErrorPanel).view, set()
    (dots,) = (mark for mark in view.chart.marks if mark.label == "Matching")
    for id in dots.ids:
        view.emit("pick", id=id)
        assert (explorer.model.size, explorer.model.error) == (round(dots.x[id]), dots.y[id])
        picked.add(frozenset(explorer.model.variables))
    assert picked == sets(swag.models_)


def test_clearing_the_brush_restores_the_threshold(opened, swag):
    explorer = opened(swag)
    for area in ({"x": [0.5, 2.4], "y": [0.2, 0.6]}, {"x": None, "y": None}):
        explorer.find(ErrorPanel).view.act("area", **area)
    assert sets(explorer.selection) == sets(swag.models_)


def test_setting_from_python_moves_the_views(opened, swag):
    explorer = opened(swag)
    explorer.selection = swag.library_[2:7]
    explorer.model = swag.library_[4]
    table = explorer.find(TablePanel).view
    assert (len(table.frame), table.marked) == (5, [2])
    assert explorer.network.chosen == list(map(str, swag.library_[4].variables))
    with pytest.raises(TypeError, match="takes a ModelSet"):
        explorer.selection = [1, 2]
    with pytest.raises(ValueError, match="no variable 'z'"):
        explorer.filter(uses=["z"])
    assert explorer.selection.count == 5


def test_a_near_copy_stands_in_and_a_click_swaps_it(opened, swag):
    explorer = opened(swag)
    explorer.model = swag.candidates_.filter(uses=["a", 4], max_size=2)[0]
    detail = explorer.find(DetailPanel).view
    assert detail.frame["Could stand in"].tolist() == [("b",), ()]
    detail.act("item", row=0, column=len(detail.frame.columns) - 1, item=0)
    assert set(explorer.model.variables) == {"b", 4}


def test_test_errors_stand_beside_the_full_model(opened, swag, data):
    X, y = data
    explorer = opened(swag, test=(X[200:], y[200:]))
    expected = [brier_score_loss(y[200:], m.predict_proba(X[200:])[:, 1]) for m in swag.models_]
    assert explorer.find(TablePanel).view.frame["Test error"].tolist() == pytest.approx(expected)
    assert explorer.to_frame()["test_error"].tolist() == pytest.approx(expected)
    scaled = ((X - X[:200].mean()) / X[:200].std(ddof=0)).to_numpy()
    peer = LogisticRegression(tol=1e-8).fit(scaled[:200], y[:200])
    full = brier_score_loss(y[200:], peer.predict_proba(scaled[200:])[:, 1])
    (rule,) = (
        m for m in explorer.find(HeldOutPanel).view.chart.marks if m.label == "All variables"
    )
    assert rule.at == pytest.approx(full, rel=1e-4)
    with pytest.raises(ValueError, match="pair"):
        rw.explore(swag, test=X)


def test_on_noise_it_warns_although_the_search_error_looks_good(opened):
    rng = np.random.default_rng(1)
    noise = rw.SwagClassifier(max_size=3, cv=5).fit(rng.normal(size=(60, 400)), np.arange(60) % 2)
    explorer = opened(noise).validate().wait()
    assert explorer.model.error < 0.3
    assert "using no variable" in explorer.header.warnings[0]


@pytest.mark.filterwarnings("ignore::rashowidgets.Notice")
def test_a_validated_error_that_other_searches_earned_is_not_promised(opened):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 8))
    y = X[:, 1] + 0.3 * rng.normal(size=200)
    X[:, 1] = X[:, 0] + 0.05 * X[:, 1]  # the first two columns work only together
    settings = {"max_size": 2, "alpha": 1.0, "n_candidates": 20, "cv": 3}
    fits = (rw.SwagRegressor(**settings, random_state=seed).fit(X, y) for seed in range(40))
    header = opened(next(f for f in fits if f.validate().attrs["notes"])).validate().wait().header
    assert "of the repeated searches, not of these models" in header.detail
    assert "found what this one missed. A model of 0, 1 has" in header.warnings[-1]


def test_a_regressor_with_costs_a_reference_and_a_test(opened, data):
    X = data[0]
    y = X["a"] + X[4] + np.random.default_rng(0).normal(size=len(X))
    swag = rw.SwagRegressor(max_size=3, cv=5, costs={"a": 10}, theta=0.1).fit(X, y)
    explorer = opened(swag).test_significance(19).wait()
    rules = {m.label: m for m in explorer.find(ErrorPanel).view.chart.marks}
    assert rules["Benchmark"].at == swag.reference_error_
    assert explorer.significance.p_value == 0.05
    explorer.find(FrontPanel).view.emit("pick", id=swag.cost_front().count - 1)
    assert explorer.model.size == 1


def test_the_users_own_estimators_are_listed_by_name(opened, data):
    X, y = data[0][["a", "f"]], data[0][4]
    fitted = {"line": LinearRegression().fit(X, y), "tree": DecisionTreeRegressor().fit(X, y)}
    explorer = opened(rw.ModelSet.from_estimators(fitted, X, y))
    assert explorer.find(TablePanel).view.frame["Name"].tolist() == ["tree", "line"]
    assert "equally good" not in explorer.header.headline


def test_large_models_are_listed_by_what_sets_them_apart(opened):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 15))).add_prefix("x")
    y, shared = X.sum(axis=1), list(X)[:13]
    fits = [LinearRegression().fit(X[[*shared, own]], y) for own in ("x13", "x14")]
    models = rw.ModelSet.from_estimators(fits, X, y)
    unnamed = ListedModelSet(
        models.origin, models.to_frame().drop(columns="name"), models.__getitem__
    )
    shown = opened(unnamed).find(TablePanel).view.frame["Variables"]
    assert {names[0] for names in shown} == {"x13", "x14"}


def test_a_chosen_model_that_does_not_match_is_named(opened, swag):
    explorer = opened(swag)
    explorer.model = explorer.selection[2]
    assert "outside" not in explorer._chips.fields
    explorer.model = swag.candidates_[swag.candidates_.count - 1]
    explorer._chips.operate("outside")
    assert explorer.model is explorer.selection[0]
    assert "outside" not in explorer._chips.fields


@pytest.mark.parametrize(("short", "is_validated"), [(201, True), (200, False)])
def test_a_long_table_is_not_validated_unasked(opened, swag, monkeypatch, short, is_validated):
    monkeypatch.setattr(swag, "fit_seconds_", 2)
    monkeypatch.setattr("rashowidgets.widgets.swag.explorer.SHORT_ROWS", short)
    assert (opened(swag).validated is not None) == is_validated


def test_clicks_are_answered_while_a_study_runs(opened, swag):
    explorer, answered = opened(swag.models_), threading.Event()
    explorer.run(lambda: answered.wait(60), lambda found: explorer.say(str(found)), apart=True)
    explorer.run(answered.set, label="")
    assert explorer.wait().header.headline == "True"


def test_a_report_has_no_instructions_and_no_index_labels_unless_asked(
    opened, swag, data, tmp_path
):
    X, y = (part[200:].set_axis([f"patient-{at}" for at in range(60)]) for part in data)
    explorer = opened(swag.models_, test=(X, y))
    explorer.toggle_audit()
    page = explorer.wait().save_html(tmp_path / "report.html").read_text("utf-8")
    assert "Rows in dispute" in page
    assert not any(text in page for text in ("patient-", "Drag the error", "Click one"))
    assert "patient-" in explorer.save_html(tmp_path / "all.html", row_labels=True).read_text(
        "utf-8"
    )


def test_a_category_of_many_levels_hides_no_other_variable(opened):
    X, y = rw.datasets.load_credit()
    search = rw.SwagClassifier(max_size=3, cv=3, keep=["Home", "Job", "Income"])
    explorer = opened(search.fit(X[:600], y[:600]).models_)
    shown = explorer.find(DetailPanel).view.frame["Variable"]
    assert {term.split("=")[0] for term in shown[:3]} == {"Home", "Job", "Income"}
    assert sorted(shown) == sorted(explorer.model.coefficients["term"])


def test_a_subclass_arranges_its_own_tabs_and_headline(swag, data):
    class Brief(Explorer):
        def arrange(self):
            return {"List": [TablePanel(self.link)], "Detail": [DetailPanel(self.link)]}

        def summary(self):
            return f"{self.link.current.count} left", ""

    explorer = Brief(swag.library_, data).filter(max_size=1).wait()
    assert explorer.tabs.strip.names == ["List", "Detail", "Test rows"]
    assert explorer.header.headline == f"{swag.library_.filter(max_size=1).count} left"
    explorer.close()


class Endless(rw.ModelSet):
    """Each model of a listed set, 10**20 times over. Listing it is refused."""

    TIMES = 10**20

    def __init__(self, models):
        super().__init__(models.origin)
        self.models = models

    count = property(lambda self: self.models.count * self.TIMES)

    def _model(self, rank):
        return self.models[rank // self.TIMES]

    def filter(self, **filters):
        return Endless(self.models.filter(**filters))

    def error_counts(self):
        counts = self.models.error_counts()
        return counts.assign(count=counts["count"].astype(object) * self.TIMES)

    def variable_counts(self):
        return {name: n * self.TIMES for name, n in self.models.variable_counts().items()}

    def pair_counts(self):
        return {pair: n * self.TIMES for pair, n in self.models.pair_counts().items()}


def test_a_set_too_large_to_list(opened, swag, tmp_path):
    explorer = opened(Endless(swag.library_)).filter(uses=["a"])
    count = swag.library_.filter(uses=["a"]).count * 10**20
    assert explorer.header.headline.startswith(f"{count:,} models")
    assert "sample of" in explorer.header.notes[-1]
    assert f"best 500 of {count:,}" in explorer.find(TablePanel).view.page["caption"]
    explorer.find(ErrorPanel).view.emit("pick", id=3)
    assert "a" in explorer.model.variables
    assert f"{count:,}" in explorer.save_html(tmp_path / "report.html").read_text("utf-8")


def test_opening_and_closing_50_times_leaks_nothing(swag, data):
    def cycle():
        explorer = Explorer(swag.models_[:5], test=data).filter(uses=[4])
        explorer.close()
        return weakref.ref(explorer.wait())

    def census():
        gc.collect()
        threads = [t for t in threading.enumerate() if t.name == "rashowidgets"]
        for thread in threads:
            thread.join(5)
        return len(ipywidgets.widgets.widget._instances), sum(t.is_alive() for t in threads)

    cycle()
    before = census()
    closed = [cycle() for _ in range(44)]
    tracemalloc.start()
    closed += [cycle() for _ in range(6)]
    after, (kept, _) = census(), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert after == before
    assert [ref for ref in closed if ref() is not None] == []
    assert kept < 300_000  # bytes; one open explorer holds several times that


@pytest.fixture(scope="module")
def hosted():
    variables = {}
    exec(SETUP, variables)
    return variables


def threads_end(threads):
    """Whether the workers and timers among these end; the searches' shared pool stays."""
    own = [t for t in threads if t.name == "rashowidgets" or isinstance(t, threading.Timer)]
    for thread in own:
        thread.join(30 if thread.name == "rashowidgets" else 2)
    return not any(thread.is_alive() for thread in own)


@pytest.mark.parametrize("code", APPS.values(), ids=APPS)
def test_no_app_outlives_its_closing(hosted, code):
    before, threads = set(ipywidgets.widgets.widget._instances), set(threading.enumerate())
    app = eval(code, hosted).wait()
    if isinstance(app, Explorer):
        app.toggle_audit()
    app._saved_picture = SavedPicture(app.figure, app.picture_delay)
    app._touch()
    app.close()
    closed, app = weakref.ref(app), None
    assert threads_end(set(threading.enumerate()) - threads)
    gc.collect()
    assert set(ipywidgets.widgets.widget._instances) <= before
    assert closed() is None
