import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import rashowidgets as rw
from rashowidgets.models.method import all_methods
from rashowidgets.widgets.audit import AuditPanel


@pytest.fixture
def boston():
    X, y = rw.datasets.load_boston()
    return X.assign(value=y)


@pytest.fixture
def start():
    apps = []
    yield lambda *arguments, **options: apps.append(rw.explore(*arguments, **options)) or apps[-1]
    for app in apps:
        app.close()


def test_it_finds_what_the_estimator_finds_and_settings_change_in_place(start, boston):
    app = start(boston, target="value", max_size=3)
    direct = rw.SwagClassifier(max_size=3).fit(*rw.datasets.load_boston())
    assert app.selection.to_frame().equals(direct.models_.to_frame())
    first = app.explorer
    app.settings.operate("max_size", 1)
    app.settings.operate("search")
    assert (app.model.size, first.comm) == (1, None)


def test_a_bad_setting_is_shown_and_the_last_result_stays(start, boston):
    app = start(boston, target="value", max_size=2)
    first = app.explorer
    app.settings.operate("alpha", 7)
    app.settings.operate("search")
    assert app.explorer is first
    assert "“Share kept” must be" in app.header.problem


def test_the_target_decides_what_is_offered(start, boston):
    app = start(boston)
    with pytest.raises(RuntimeError, match="Choose a table and a target"):
        _ = app.selection
    app.source.operate("target", "value")
    methods = all_methods().values()
    assert app.source.fields["method"]["options"] == [m.title for m in methods if m.classifier]
    app.source.operate("target", "rm")
    assert app.source.fields["method"]["options"] == [m.title for m in methods if m.regressor]
    app.settings.operate("search")
    assert isinstance(app.search, rw.SwagRegressor)
    assert "rm" not in app.selection.schema.names


@pytest.mark.parametrize(
    ("method", "kind"),
    [("trees", "RashomonTreeClassifier"), ("projection", "ProjectionClassifier")],
)
def test_the_other_searches_start_too(start, boston, method, kind):
    app = start(boston[::3], target="value", method=method, test=boston[1::3])
    assert type(app.search).__name__ == kind
    assert (app.model.predict(boston) == boston["value"]).mean() > 0.85


def test_groups_and_a_separate_target_stay_out_of_the_variables(start, boston):
    table = boston.assign(town=np.arange(len(boston)) // 20)
    app = start(table, table["value"], groups="town", max_size=1)
    assert app.selection.schema.names == tuple(boston.columns[:5])
    assert len(set(app.selection.origin.table.groups)) == 26


@pytest.mark.parametrize("method", ["swag", "trees", "projection"])
def test_a_leak_is_named_and_one_press_searches_without_it(start, boston, method):
    table = boston[::4].assign(tax=lambda frame: frame["value"].map({"low": 1.0, "high": 7.5}))
    app = start(table, method=method)
    app.source.operate("target", "value")
    assert "'tax' alone predicts" in app.wait().header.warnings[0]
    app.source.operate("suspects")
    assert app.left_out == ("tax",)
    assert app.selection.schema.names == tuple(boston.columns[:5])
    assert not any("'tax'" in text for text in app.explorer.header.warnings)


def test_columns_are_left_out_and_brought_back(start, boston):
    app = start(boston, target="value", max_size=1, cv=3)
    assert not app.wait().settings.fields["search"]["primary"]
    app.left_out = ["lstat", "rm"]
    assert app.settings.fields["search"]["primary"], "the form differs from what is shown"
    app.source.operate("without 'rm'")
    app.start()
    assert set(app.selection.schema.names) == set(boston) - {"value", "lstat"}
    app.source.operate("target", "lstat")
    assert app.left_out == ()
    with pytest.raises(ValueError, match="no column 'price'"):
        app.left_out = "price"


def long_table(n_rows=700):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=list("abc"))
    return table.assign(y=np.where(table["a"] + rng.normal(size=n_rows) > 0, "yes", "no"))


@pytest.mark.parametrize("method", ["swag", "trees", "projection"])
def test_rows_are_held_out_for_the_audit_until_the_final_refit(start, method):
    table = long_table().set_axis(np.arange(700) % 9)
    table.iloc[:10, -1] = None
    app = start(table, target="y", method=method)
    test, trained = table.iloc[app.held_out], app.selection.origin.table
    assert (len(test), len(trained)) == (138, 552)
    assert not test["a"].isin(trained.values[:, 0]).any()
    app.explorer.toggle_audit()
    report = app.explorer.find(AuditPanel).wait().report
    assert report.errors["error"][0] == (report.reference.predict(test) != test["y"]).mean()

    app.filter(avoids=["c"])
    chosen = app.model.variables
    assert len(app.refit().selection.origin.table) == 690
    assert (len(app.held_out), app.explorer.test, app.header.problem) == (0, None, "")
    assert (app.model.variables, list(app.explorer.filters["avoids"])) == (chosen, ["c"])
    app.start()
    assert table.iloc[app.held_out].equals(test)


@pytest.mark.parametrize("tie", ["groups", "subjects", "left-out subjects", "copies"])
def test_rows_that_belong_together_stay_on_one_side(start, tie):
    table = long_table(200).loc[np.arange(800) % 200]
    who = table.index.to_numpy()
    if tie != "copies":
        table = table.assign(b=np.random.default_rng(1).normal(size=800), patient_id=who)
    app = start(table, target="y", groups="patient_id" if tie == "groups" else None, max_size=1)
    if tie == "left-out subjects":
        app.left_out = ["patient_id"]
        app.start()
    assert 120 <= len(app.held_out) <= 200
    assert not set(who[app.held_out]) & set(np.delete(who, app.held_out))
    assert len(set(app.selection.origin.table.groups)) == 200 - len(app.held_out) / 4


def test_a_table_that_cannot_spare_rows_keeps_them(start):
    table, folds = long_table(), [(np.arange(600), np.arange(600, 700))]
    rare = table.assign(y=table["a"] > 1.6)
    for data, options in [
        (table[:599], {}),
        (rare, {}),
        (table, {"hold_out": False}),
        (table, {"cv": folds}),
    ]:
        app = start(data, target="y", max_size=1, **options)
        assert (len(app.selection.origin.table), app.explorer.test) == (len(data), None)


def test_a_count_of_many_values_is_taken_for_a_quantity(start):
    table = long_table(300)
    app = start(table.assign(y=(4 * table["a"]).round().astype(int)), target="y", max_size=1)
    assert isinstance(app.search, rw.SwagRegressor)


def test_a_demo_runs_and_a_bad_upload_says_why(start):
    app = start()
    app.source.operate("upload", "empty.csv", b"")
    assert app.wait().header.problem
    app.source.operate("demo", "Diabetes")
    assert "bmi" in app.model.variables
    assert app.header.problem == ""


def test_refusals_name_the_remedy(boston):
    with pytest.raises(ValueError, match="'price' is not a column"):
        rw.explore(boston, target="price")
    with pytest.raises(ValueError, match="method must be one of"):
        rw.explore(boston, target="value", method="forest")
    with pytest.raises(TypeError, match="max_sise"):
        rw.explore(boston, target="value", max_sise=2)
    with pytest.raises(ValueError, match="Call fit"):
        rw.explore(rw.SwagClassifier())
    with pytest.raises(TypeError, match="from_estimators"):
        rw.explore(LogisticRegression())
