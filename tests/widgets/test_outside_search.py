"""The search of docs/writing-a-search.md gets everything, with no edit to the package."""

import os
import subprocess
import sys
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import brier_score_loss

import rashowidgets as rw
from rashowidgets.models.method import Method, Setting, method_named, register
from rashowidgets.widgets.audit import AuditPanel
from rashowidgets.widgets.panels import TablePanel
from tests.test_manual import ROOT, examples, temporary_methods

BLOCKS = examples((ROOT / "docs/writing-a-search.md").read_text("utf-8"))


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    names = {"folder": tmp_path_factory.mktemp("search")}
    with temporary_methods():
        with chdir(names["folder"]):
            exec("\n".join(BLOCKS), names)
        yield SimpleNamespace(**names)
    names["explorer"].close()
    names["app"].close()


def test_its_pages_share_one_selection(page):
    explorer = page.explorer
    assert explorer.tabs.strip.names == ["Models", "Groups", "On new data", "Test rows"]
    explorer.find(TablePanel).view.act("row", row=1)
    assert explorer.model is page.search.models_[1]
    shown = explorer.find(page.SharesPanel).view.frame
    assert tuple(shown.columns[:2]) == explorer.model.variables
    np.testing.assert_array_equal(shown[["high", "low"]], explorer.model.shares)
    explorer.toggle_audit()
    assert explorer.find(AuditPanel).wait().model is explorer.model
    assert explorer.wait().header.problem == ""


def test_it_is_validated_and_reported(page):
    error = page.search.validate()["error"][0]
    assert page.explorer.validated["error"][0] == error
    report = (page.folder / "pairs.html").read_text("utf-8")
    assert f"to expect on new data: {error:.3f}" in report
    assert "four groups" in report


def test_it_is_audited(page):
    X, y, best = page.X, page.y, page.search.models_[0]
    assert best.error == pytest.approx(
        brier_score_loss(y[::2] == "low", best.predict_proba(X[::2])[:, 1])
    )
    decisions = np.array([model.predict(X[1::2]) for model in page.search.models_])
    assert page.report.ambiguity == pytest.approx((decisions != decisions[0]).any(axis=0).mean())


def test_it_is_in_the_form(page):
    app = page.app
    assert (type(app.search), app.search.epsilon) == (page.PairClassifier, 0.05)
    assert app.source.fields["method"]["options"][-1] == "Pairs"
    app.settings.operate("epsilon", 1)
    app.settings.operate("search")
    assert app.selection.count == 10  # every pair of five variables
    app.source.operate("target", "rm")
    assert "Pairs" not in app.source.fields["method"]["options"]
    with pytest.raises(ValueError, match="'pairs' cannot predict a quantity"):
        rw.explore(page.X, target="rm", method="pairs")


def test_it_is_a_committee(page):
    for row in range(0, len(page.X), 12):
        page.learner.teach(row, page.y[row])
    assert len(page.learner.query()) == 1
    assert {type(model) for model in page.learner.models} == {page.PairModel}


def test_a_faulty_declaration_is_refused(page):
    with pytest.raises(ValueError, match="no parameter 'depth'"):
        register(replace(method_named("pairs"), settings=[Setting("depth", "Depth")]))
    with pytest.raises(ValueError, match="needs classifier="):
        register(Method("none", "None"))


def test_the_command_finds_it_once_it_is_installed(page, tmp_path):
    (tmp_path / "pair_search.py").write_text("\n".join(BLOCKS[:-1]))
    (info := tmp_path / "pair_search-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: pair-search\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[rashowidgets.methods]\npairs = pair_search\n")
    page.X.assign(value=page.y).to_csv(tmp_path / "homes.csv", index=False)
    # In place of the server, this runs the notebook that the command would serve.
    code = """if True:
        import json
        from rashowidgets import cli
        def serve(module, arguments, folder, options):
            *first, last = json.loads((folder / arguments[0]).read_text())["cells"][0][
                "source"].splitlines()
            exec("\\n".join([*first, f"print(type({last}.search).__name__)"]), {})
        cli._serve = serve
        cli.main(["explore", "homes.csv", "--target", "value", "--method", "pairs"])
        cli.main(["explore", "homes.csv", "--method", "triples"])
    """
    path = os.pathsep.join([str(tmp_path), str(Path(rw.__file__).parents[1])])
    ran = subprocess.run(
        [sys.executable, "-c", code],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert ran.stdout == "PairClassifier\n", ran.stderr
    assert "'pairs', not 'triples'" in ran.stderr
