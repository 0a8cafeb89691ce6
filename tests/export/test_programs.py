"""Exported programs are run, and compared with the model that they came from."""

import ast
import re
import sqlite3
import sys
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rashowidgets as rw
from rashowidgets.models import LinearModel
from rashowidgets.solvers.glm.families import Logistic
from rashowidgets.table import Table
from rashowidgets.table.design import Design
from tests.export import kinds

TABLE = 'new "rows"; --'


def in_sqlite(model, X, **options):
    with closing(sqlite3.connect(":memory:")) as database:
        X.to_sql(TABLE, database, index=False)
        return pd.read_sql(model.to_sql(TABLE, **options), database)


def in_duckdb(model, X):
    with duckdb.connect(config={"threads": 1}) as database:
        database.register(TABLE, X)
        return database.execute(model.to_sql(TABLE, dialect="duckdb")).df()


def in_python(model, X):
    module = {}
    exec(model.to_python(), module)
    return pd.DataFrame(map(module["predict"], X.to_dict("records")))


RUNNERS = [in_sqlite, in_duckdb, in_python]


def assert_agrees(found, model, X):
    if model.schema.classes is None:
        assert list(found) == ["prediction"]
        np.testing.assert_allclose(found["prediction"], model.predict(X), rtol=1e-8, atol=1e-8)
        return
    assert found["prediction"].tolist() == model.predict(X).tolist()
    assert ("probability" in found) == (len(model.classes_) == 2)
    if "probability" in found:
        np.testing.assert_allclose(found["probability"], model.predict_proba(X)[:, 1], atol=1e-8)


@pytest.mark.xdist_group("export")
@pytest.mark.parametrize("kind", [kind for kind in kinds.SEARCHES if kind != "projected risk"])
def test_programs_predict_as_the_model_does(kind):
    model, X = kinds.model(kind), kinds.new_rows()
    assert len(set(model.predict(X))) > 1
    for run in RUNNERS:
        assert_agrees(run(model, X), model, X)


@pytest.mark.xdist_group("export")
def test_a_projected_classifier_states_its_largest_difference():
    model, X = kinds.model("projected risk"), kinds.table()[0]
    for source in (model.to_sql("t"), model.to_python().replace("\n#", "")):
        stated = float(re.search(r"from the model was ([\d.]+)\.", source)[1])
        assert stated == pytest.approx(model.largest_difference, rel=0.01)
    for run in RUNNERS:
        largest = abs(run(model, X)["probability"] - model.predict_proba(X)[:, 1]).max()
        assert largest == pytest.approx(model.largest_difference, abs=1e-8)
    assert 0 < model.largest_difference < 0.05


@pytest.mark.xdist_group("export")
@pytest.mark.parametrize("kind", ["logistic", "tree"])
def test_a_cutoff_decides_the_prediction(kind):
    model, X = kinds.model(kind), kinds.new_rows()
    expected = model.classes_[(model.predict_proba(X)[:, 1] >= 0.85).astype(int)].tolist()
    assert expected != model.predict(X).tolist()
    assert in_sqlite(model, X, cutoff=0.85)["prediction"].tolist() == expected
    with pytest.raises(ValueError, match="cutoff needs a model with probabilities for two"):
        kinds.model("linear").to_python(cutoff=0.5)


def any_logistic_model(X, y=None):
    """With made-up coefficients for every term, so that no search need be run."""
    y = np.arange(len(X)) % 2 if y is None else y
    table = Table.from_data(X, y, keep=X.columns)
    design = Design(table.schema, range(X.shape[1]))
    fill = np.nanmean(table.values, axis=0)
    terms = design.expand(table.values, fill)
    coef = np.sin(1 + np.arange(len(design.terms))) / terms.std(axis=0)
    intercept = 0.01 - terms.mean(axis=0) @ coef
    return LinearModel(table.schema, design, 0.1, fill, coef, intercept, np.abs(coef), Logistic())


TEXTS = st.text("ab'\"\\%_;-{}[]`$:?/*\né字 ", min_size=1, max_size=6).map("k{}k".format)


@settings(max_examples=8)
@given(TEXTS, st.lists(TEXTS, min_size=4, max_size=4, unique=True))
def test_any_text_stays_text(name, texts):
    X = pd.DataFrame({name: texts[:2] * 3})
    model = any_logistic_model(X, texts[2:] * 3)
    X = pd.DataFrame({name: texts})
    for run in RUNNERS:
        assert_agrees(run(model, X), model, X)


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        (pd.Categorical([1, 2, 10, 0] * 2), [1.0, 2.0, np.nan, 10.0, 0.0, 3.0]),
        (pd.Categorical(["01234", "00501"] * 4), [1234, 501, 7]),
        (["yes", "no"] * 4, [True, False]),
        ([True, False] * 4, ["Yes", "n", "", "TRUE"]),
        (np.arange(8) * 1.5, ["1.5", "", "NA", " 2 ", "1e1", "-3"]),
        (100 + np.arange(8) / 10, np.float32([100.1, 100.33, np.nan])),
        (["1,5", "1.200,25", "3,75", "8,5"] * 2, ["2,5", "1.000,5", None]),
        (["1,5", "1.200,25", "3,75", "8,5"] * 2, [2.5, 1000.5, np.nan]),
        (["08:30", "17:45", "12:00", "23:10"] * 2, ["06:15", "18:00:30", None]),
        (pd.date_range("2024-01-01", periods=8), ["2024-01-03", "2024-01-03T05:00:00+02:00", ""]),
    ],
)
def test_cells_of_another_type_are_read_as_predict_reads_them(trained, given):
    model, X = any_logistic_model(pd.DataFrame({"x": trained})), pd.DataFrame({"x": given})
    for run in RUNNERS:
        assert_agrees(run(model, X), model, X)


def test_a_month_is_its_first_day():
    X = pd.DataFrame({"x": pd.period_range("2024-01", periods=8, freq="M")})
    assert_agrees(in_python(model := any_logistic_model(X), X), model, X)


@pytest.mark.parametrize("trained", [np.arange(8) * 1.5, pd.date_range("2024-01-01", periods=8)])
def test_an_unreadable_cell_or_an_absent_column_is_an_error(trained):
    model = any_logistic_model(pd.DataFrame({"dose": trained}))
    for run in RUNNERS:
        with pytest.raises(Exception, match="TBD"):
            run(model, pd.DataFrame({"dose": ["TBD"]}))
        with pytest.raises(Exception, match="dose"):
            run(model, pd.DataFrame({"other": [1]}))


def test_a_wide_model_with_a_key_and_only_the_standard_library():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 60))).add_prefix("v")
    model = any_logistic_model(X)
    found = in_sqlite(model, X.assign(id=range(9)), keep="id")
    assert found.pop("id").tolist() == list(range(9))
    assert_agrees(found, model, X)
    nodes = list(ast.walk(ast.parse(model.to_python())))
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {node.names[0].name for node in nodes if isinstance(node, ast.Import)}
    assert imported <= sys.stdlib_module_names


def test_what_sql_cannot_say_is_refused():
    model = any_logistic_model(pd.DataFrame({"Age": [1.0, 2, 4], "age": [3.0, 1, 2]}))
    with pytest.raises(ValueError, match="cannot tell the columns 'Age', 'age' apart"):
        model.to_sql("t")
    with pytest.raises(ValueError, match="dialect must be one of 'sqlite'"):
        model.to_sql("t", dialect="oracle")


@pytest.mark.parametrize(
    ("estimator", "reason"), [("rbf_svm", "made of training rows"), ("forest", "deep trees")]
)
def test_other_kinds_say_why_they_cannot_be_exported(estimator, reason, tmp_path):
    X = np.random.default_rng(0).normal(size=(30, 2))
    model = rw.SwagClassifier(estimator, max_size=1, cv=2).fit(X, X[:, 0] > 0).models_[0]
    for export in (model.to_python, lambda: rw.save(model, tmp_path / "model.json")):
        with pytest.raises(TypeError, match=reason):
            export()
    assert not list(tmp_path.iterdir())
