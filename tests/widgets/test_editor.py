"""An editor completes the apps' calls from the source alone."""

from pathlib import Path

import jedi
import pytest

import rashowidgets as rw

pytestmark = pytest.mark.xdist_group("jedi")  # two processes would tear its cache on disk
PROJECT = jedi.Project(Path(rw.__file__).parents[1])


def completions(code):
    script = jedi.Script(
        f"import rashowidgets as rw\n{code}",
        project=PROJECT,
        environment=jedi.InterpreterEnvironment(),
    )
    return {completion.name for completion in script.complete()}


@pytest.mark.parametrize(
    ("opened", "own"),
    [
        ("rw.SwagClassifier().fit(X, y)", "test_significance"),
        ("rw.RashomonTreeClassifier().fit(X, y)", "pin"),
        # jedi matches no overload on a dataclass, so it offers what every search's explorer has.
        ("rw.ProjectionRegressor().fit(X, y)", "toggle_audit"),
        ("'data.csv', target='y'", "refit"),
    ],
)
def test_an_explorer_and_its_selection_are_completed(opened, own):
    code = f"explorer = rw.explore({opened})\nexplorer."
    assert own in completions(code)
    assert {"uses=", "max_size="} <= completions(f"{code}selection.filter(")
