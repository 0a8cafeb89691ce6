import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rashowidgets as rw
from tests.export import kinds
from tests.export.test_programs import any_logistic_model

pytestmark = pytest.mark.xdist_group("export")
FIXTURES = Path(__file__).parent / "format_1"


def assert_same(loaded, model, X):
    if model.schema.classes is None:
        np.testing.assert_allclose(loaded.predict(X), model.predict(X), rtol=1e-10)
    else:
        assert loaded.predict(X).tolist() == model.predict(X).tolist()
        np.testing.assert_allclose(loaded.predict_proba(X), model.predict_proba(X), atol=1e-10)


@pytest.mark.parametrize("kind", kinds.SEARCHES)
def test_a_loaded_model_is_the_saved_one(kind, tmp_path):
    model = kinds.model(kind)
    loaded = rw.load(rw.save(model, tmp_path / "model.json"))
    assert_same(loaded, model, kinds.new_rows())
    assert (loaded.variables, loaded.size, loaded.error) == (
        model.variables,
        model.size,
        model.error,
    )
    assert loaded.to_python() == model.to_python()
    assert (
        rw.save(loaded, tmp_path / "again.json").read_text()
        == (tmp_path / "model.json").read_text()
    )
    if model.coefficients is not None:
        pd.testing.assert_frame_equal(loaded.coefficients, model.coefficients)


@pytest.mark.parametrize("kind", ["products", "costs", "tree", "projected risk"])
def test_a_loaded_set_predicts_filters_and_is_audited(kind, tmp_path):
    models, (X, signal) = kinds.search(kind).models_[:12], kinds.table(60, seed=2)
    loaded, y = (
        rw.load(rw.save(models, tmp_path / "set.json")),
        kinds.target(kinds.SEARCHES[kind][0], signal),
    )
    assert_same(loaded, models, X)
    shared = ["variables", "size", "error"]
    pd.testing.assert_frame_equal(loaded.to_frame()[shared], models.to_frame()[shared])
    assert loaded.within(0.002).count == models.within(0.002).count
    margin = {"margin": rw.audit(loaded, X, y).margin}
    assert rw.audit(loaded, X, y, **margin).ambiguity == rw.audit(models, X, y, **margin).ambiguity


def test_names_levels_and_classes_keep_their_types(tmp_path):
    bands = pd.cut(np.arange(8), [-np.inf, 2, 5, np.inf]).as_unordered()
    X = pd.DataFrame(
        {("a", 1): np.arange(8.0), 7: bands, pd.Timestamp("2024"): np.arange(8.0) ** 2}
    )
    model = any_logistic_model(X, [True, False] * 4)
    loaded = rw.load(rw.save(model, tmp_path / "model.json"))
    assert loaded.schema.variables == model.schema.variables
    assert loaded.predict(X).dtype == bool
    assert_same(loaded, model, X)


def test_neither_a_file_nor_a_pickle_holds_training_rows(tmp_path):
    X, signal = kinds.table()
    X["doctor"] = np.resize(["Dr. Private", "Dr. Secret"], len(X))
    model = rw.SwagRegressor(max_size=1, cv=3).fit(X, signal).models_[0]
    text = rw.save(model, tmp_path / "model.json").read_text()
    assert "Private" not in text
    assert len(text) < 1500
    assert len(pickle.dumps(model)) < 4000


def test_a_damaged_or_newer_file_is_refused_and_a_reformatted_one_is_not(tmp_path):
    model, path = kinds.model("logistic"), tmp_path / "model.json"
    text = rw.save(model, path).read_text()
    digits = repr(model.intercept[0].item())
    for damaged in (
        "",
        text[:-40],
        text.replace(digits, digits[:-6]),
        "[1]",
        '{"a": 1}',
        "a,b\n1,2",
    ):
        path.write_text(damaged)
        with pytest.raises(ValueError, match=r"model.json' is damaged, or is no model file"):
            rw.load(path)
    path.write_text(text.replace('"format": 1', '"format": 2, "more": 0'))
    with pytest.raises(ValueError, match="format 2, from a newer release"):
        rw.load(path)
    path.write_text(
        json.dumps(json.loads(text), indent=4, ensure_ascii=False), "utf-8-sig", newline="\r\n"
    )
    assert_same(rw.load(path), model, kinds.new_rows())
    with pytest.raises(TypeError, match="Save its models_"):
        rw.save(kinds.search("logistic"), path)


def test_every_file_of_format_1_opens_and_predicts_as_it_did():
    """Never regenerate these files: they stand for those that users have stored."""
    expected = json.loads((FIXTURES.parent / "format_1_expected.json").read_text("utf-8"))
    X = pd.DataFrame(expected["rows"])
    assert {path.stem for path in FIXTURES.iterdir()} == set(expected["models"])
    for name, stored in expected["models"].items():
        loaded = rw.load(FIXTURES / f"{name}.json")
        if "proba" not in stored:
            np.testing.assert_allclose(loaded.predict(X), stored["predict"], rtol=1e-10)
        else:
            assert loaded.predict(X).tolist() == stored["predict"]
            np.testing.assert_allclose(loaded.predict_proba(X)[:, -1], stored["proba"], atol=1e-10)


def test_a_loaded_additive_model_has_its_shapes(tmp_path):
    model = kinds.model("additive pairs")
    loaded = rw.load(rw.save(model, tmp_path / "model.json"))
    assert loaded.pairs == model.pairs != ()
    for name in model.variables:
        assert loaded.shape(name).iloc[:, :2].equals(model.shape(name).iloc[:, :2])
    assert loaded.shape(model.pairs[0]).equals(model.shape(model.pairs[0]))
    with pytest.raises(ValueError, match="An edit needs the training rows"):
        loaded.edit("age", {20: 0})


def test_a_loaded_tree_says_why_it_cannot_be_drawn(tmp_path):
    loaded = rw.load(rw.save(kinds.model("tree"), tmp_path / "model.json"))
    with pytest.raises(TypeError, match="print it for its rules"):
        rw.plots.tree(loaded)
