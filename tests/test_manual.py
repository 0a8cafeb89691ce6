"""The README, every page of the manual and every notebook runs as written."""

import re
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import nbformat
import pytest
from nbclient import NotebookClient

from rashowidgets.models import method
from rashowidgets.widgets.app import App

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("docs/details/*.md")])
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


@contextmanager
def temporary_methods():
    """Forget the searches that are registered inside, so that no other test's form lists them."""
    method.all_methods()
    with patch.dict(method._by_name), patch.dict(method._by_class):
        yield


def name_of(path):
    return path.relative_to(ROOT).as_posix()


def examples(text):
    return EXAMPLE.findall(text)


@pytest.mark.parametrize("page", [p for p in PAGES if examples(p.read_text("utf-8"))], ids=name_of)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    variables = {"__name__": "__main__"}
    with temporary_methods():
        for example in examples(page.read_text("utf-8")):
            exec(compile(example, page.name, "exec"), variables)
    for value in variables.values():
        if isinstance(value, App):
            value.close()


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#\s]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=name_of)
def test_notebook_runs_with_its_answers(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    notebook.cells += map(nbformat.v4.new_code_cell, examples(prose))
    resources = {"metadata": {"path": tmp_path}}
    NotebookClient(notebook, timeout=600, resources=resources, store_widget_state=False).execute()
