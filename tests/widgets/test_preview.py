import numpy as np
import pandas as pd
import pytest

import rashowidgets as rw
from rashowidgets.models.method import Method
from rashowidgets.runtime.job import current_job
from rashowidgets.widgets.launcher.plan import Plan
from rashowidgets.widgets.launcher.rehearsals import rehearsals
from rashowidgets.widgets.layout import is_hidden
from rashowidgets.widgets.preview.compiling import Compiling

pytestmark = pytest.mark.filterwarnings("ignore::rashowidgets.runtime.notices.Notice")


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    apps = []
    yield lambda *arguments, **options: apps.append(rw.explore(*arguments, **options)) or apps[-1]
    for app in apps:
        app.close()


def stays(n_rows=90):
    rng = np.random.default_rng(0)
    age, ward = rng.integers(20, 90, n_rows), rng.integers(1, 5, n_rows)
    cost = (age * 10 + 300 * (ward == 2) + rng.normal(0, 50, n_rows)).round(2)
    table = pd.DataFrame({"age": age, "ward": ward, "cost": cost})
    day = [f"{1 + (at + 1) % 12:02}/{1 + at % 7:02}/2024" for at in range(n_rows)]
    return table.assign(day=day, back=np.where(age + rng.normal(0, 15, n_rows) > 55, "yes", "no"))


def upload(app, name, content):
    app.source.operate("upload", name, content if isinstance(content, bytes) else content.encode())
    return app.wait()


def answers(app):
    panels = (panel.children for panel in app.wait().preview.answers.children)
    return {button.fields["choose"]["label"]: (button, view.frame) for _, button, view in panels}


def columns(app):
    return {column["name"]: column for column in app.wait().preview.columns.page["columns"]}


def test_the_line_of_python_repeats_what_was_clicked(start, tmp_path):
    content = f"Stays of 2024\n\n{stays().to_csv(index=False)}Total,,99999,,\n"
    (tmp_path / "it's.csv").write_text(content)
    app = upload(start(), "it's.csv", content)
    (_, day_first), (button, month_first) = answers(app).values()
    assert (day_first.iloc[1, 0], month_first.iloc[1, 0]) == ("2024-02-03", "2024-03-02")
    button.operate("choose")
    assert app.wait().preview.reading.table["day"][7] == pd.Timestamp("2024-09-01")
    assert "Total" in app.preview.notices.warnings[0]
    app.preview.columns.act("retype", at=1, type="category")
    assert columns(app)["ward"]["span"] == "4 values"
    app.source.operate("target", "cost")
    app.source.operate("leave_out", "back")
    app.settings.operate("max_size", 2)
    app.settings.operate("estimator", "lasso")
    app.settings.operate("search")
    assert app.selection.schema.names == ("age", "ward", "day")
    assert app.selection.schema.variables[1].is_categorical
    again = eval(app.python, {"rw": rw})
    assert again.to_frame().equals(app.to_frame())
    again.close()
    report = app.save_html("report.html").read_text()
    for told in ("Predicting cost", "90 rows", "Lasso", "Total", "without 'back'"):
        assert told in report


def test_a_frames_types_task_and_groups_are_repeated_too(start):
    df = stays().drop(columns="day").assign(site=np.arange(90) % 9)
    app = start(df)
    app.wait().preview.retype("age", "ignore")
    app.wait().source.operate("target", "ward")
    app.source.operate("task", "regression")
    app.settings.operate("groups", "site")
    app.start()
    again = eval(app.python, {"rw": rw, "df": df})
    for each in (app, again):
        assert each.selection.schema.names == ("cost", "back")
        assert each.selection.schema.classes is None
        assert len(set(each.selection.origin.table.groups)) == 9
    again.close()
    assert not df.attrs


def test_a_file_that_is_ambiguous_twice_is_searched_once_it_is_settled(start):
    with pd.ExcelWriter("a.xlsx") as book:
        stays(40).to_excel(book, sheet_name="2023", index=False)
        stays().to_excel(book, sheet_name="2024", index=False)
    app = start("a.xlsx", target="back", max_size=1)
    with pytest.raises(RuntimeError, match="has the sheets"):
        _ = app.selection
    answers(app)["2024: 91 rows"][0].operate("choose")
    next(iter(answers(app).values()))[0].operate("choose")
    assert len(app.wait().selection.origin.table) == 90
    assert "sheet='2024', dayfirst=True" in app.python


def test_each_option_of_a_file_is_a_menu(start):
    app = upload(start(), "a.csv", "x;Größe\nn;łódź\n1,5;a\n2,5;b\n3,5;a\n".encode("cp1250"))
    options = app.preview.options
    options.operate("header", 1)
    options.operate("encoding", "cp1250")
    assert {name: c["cells"] for name, c in columns(app).items()} == {
        "n": ["1.5", "2.5", "3.5"],
        "łódź": ["a", "b", "a"],
    }
    app.preview.retype("łódź", "number")
    assert "holds no numbers" in app.wait().header.problem
    assert columns(app)["łódź"]["type"] == "category"
    app.preview.retype("łódź", "id")
    app.wait().preview.options.operate("header", None)
    assert list(columns(app)) == ["column_1", "column_2"]
    options.operate("encoding", "utf-8")
    assert "Give another “Encoding”" in app.wait().header.problem
    options.operate("encoding", "cp1252")
    assert (app.wait().header.problem, len(columns(app))) == ("", 2)


def test_a_column_that_cannot_be_read_is_settled_by_a_click(start):
    app = upload(start(), "a.tsv", "fee\tn\n$5\t1\n€7\t4\n$8\t2\n")
    assert "mixes units" in app.header.detail
    answers(app)["Leave it out"][0].operate("choose")
    assert columns(app)["fee"]["type"] == "ignore"


def test_stray_words_in_a_target_do_not_make_it_classes(start):
    table = stays().drop(columns="day").astype({"cost": object})
    table.loc[[3, 40], "cost"], table.loc[5, "back"] = "TBD", table["back"][5].title()
    app = upload(start(), "a.csv", table.to_csv(index=False))
    (warning,) = app.preview.notices.warnings
    assert "'TBD'" in warning
    assert "“Number” in its menu" in warning
    app.source.operate("target", "cost")
    app.start()
    assert (app.selection.schema.classes, len(app.selection.origin.table)) == (None, 88)
    app.preview.retype("cost", "number")
    app.wait().source.operate("target", "back")
    app.start()
    assert app.selection.schema.classes.tolist() == ["no", "yes"]


def test_every_column_of_a_wide_table_can_be_listed(start):
    values = np.random.default_rng(0).normal(size=(30, 100))
    values[:, ::2], values[:3, 1] = 1, np.nan
    app = start(pd.DataFrame(values))
    view = app.wait().preview.columns
    assert columns(app)["1"]["gaps"] == "3 gaps (10%)"
    heights = [bar["height"] for bar in columns(app)["3"]["bars"]]
    counts = np.histogram(values[:, 3], 12)[0]
    assert heights == pytest.approx(counts / counts.max())
    view.act("subset", title="Not for models")
    listed = list(columns(app))
    view.act("turn", by=1)
    assert listed + list(columns(app)) == [str(at) for at in range(0, 100, 2)]
    view.act("find", word="98")
    view.act("retype", at=0, type="id")
    assert app.wait().preview.last.source.settings == {"types": {98: "id"}}


def test_results_are_marked_until_the_form_agrees_and_stay_at_hand(start):
    app = start(stays().drop(columns="day"), target="back", max_size=1)
    first = app.search
    app.settings.operate("max_size", 2)
    assert "changed the settings" in app._outdated.hint
    app.settings.operate("max_size", 1)
    assert is_hidden(app._outdated)
    app.settings.operate("alpha", 7)
    app.source.operate("target", "cost")
    assert (app.settings["max_size"], app.settings["estimator"]) == (1, "linear")
    app.start()
    assert app.explorer.header.about.startswith("Predicting back · 90 rows · SWAG")
    assert app._outdated.hint == "You have changed the target. The new search did not finish."
    app.settings.operate("alpha", None)
    app.start()
    assert app.explorer.header.about.startswith("Predicting cost")
    assert is_hidden(app._outdated)
    assert app._history.table.frame["Target"].tolist() == ["back", "cost"]
    app._history.table.act("pick", id=1)
    assert app.search is first is app.searches[1]
    assert (app.source["target"], is_hidden(app._outdated)) == ("back", True)
    app.preview.retype("ward", "category")
    assert "how the table is read" in app.wait()._outdated.hint


def test_weights_count_in_the_search_and_on_the_held_out_rows(start):
    table = stays(700).drop(columns="day").assign(w=lambda t: np.where(t["ward"] == 2, 9.5, 0.5))
    app = start(table, target="cost", without="ward", max_size=1, cv=3)
    app.settings.operate("sample_weight", "w")
    app.start()
    test, train = table.iloc[app.held_out], table.drop(index=app.held_out)
    assert app.model.variables == ("age",)
    line = np.polyfit(train["age"], train["cost"], 1, w=np.sqrt(train["w"]))
    assert app.model.predict(test) == pytest.approx(np.polyval(line, test["age"]), rel=0.01)
    error = np.average((app.model.predict(test) - test["cost"]) ** 2, weights=test["w"])
    assert app.to_frame()["test_error"][0] == pytest.approx(error)
    assert "weighted by w" in app.explorer.header.about
    again = eval(app.refit().python, {"rw": rw, "df": table})
    assert again.to_frame().equals(app.to_frame())
    again.close()


def test_held_out_labels_are_not_used_for_another_target(start):
    table = stays().drop(columns="day")
    app = start(table, target="cost", test=(table[:20], table["cost"][:20]), max_size=1)
    assert app.explorer.test is not None
    app.source.operate("target", "age")
    app.start()
    assert app.explorer.test is None


def test_any_search_is_rehearsed_once_and_shows_only_while_it_compiles():
    seen = []

    class Slow(rw.SwagClassifier):
        def fit(self, X, y):
            seen.append((y.nunique(), is_hidden(compiling)))
            current_job().note_compiling()
            seen.append("Getting Mine ready" in compiling.value and not is_hidden(compiling))
            raise ValueError("which the real search will say")

    compiling, plan = (
        Compiling(),
        Plan(Method("mine", "Mine", classifier=Slow), "ward", "classification"),
    )
    compiling.begin()
    for _ in range(2):
        compiling.rehearse(rehearsals(plan, stays(), []))
        compiling.worker.wait()
    assert (seen, is_hidden(compiling)) == ([(3, True), True], True)
    compiling.close()
