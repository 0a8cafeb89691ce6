import ast
import re
from pathlib import Path

import pytest

import rashowidgets as rw
from rashowidgets.models.method import all_methods
from rashowidgets.widgets.launcher.plan import Plan

METHODS = all_methods()


def wording(method, task="classification", columns=()):
    return Plan(METHODS[method], "y", task).wording(METHODS, columns)


@pytest.mark.parametrize(
    ("method", "message", "expected"),
    [
        ("swag", "A larger max_size goes on.", "A larger “Most variables” goes on."),
        ("swag", "It was cancelled; warm_start=True goes on.", "It was cancelled."),
        ("swag", "Few. Raise alpha, or use screen=False.", "Few. Raise “Share kept”."),
        ("swag", "None is good. Raise theta or max_size.", "None is good. Raise “Most variables”."),
        ("swag", "time_limit ran out. Raise it, or add rows.", "Time limit ran out. Add rows."),
        ("swag", "Folds clash. Give cv as a number or a splitter.", "Folds clash."),
        ("swag", "Missed. Raise alpha, or put them in keep.", "Missed. Raise “Share kept”."),
        ("swag", "No header. Read it with header=2.", "No header. Read it with “Header: Row 3”."),
        ("swag", "y has 200 classes. Use SwagRegressor or ProjectionRegressor.",
         "The target has 200 classes. Use “as a quantity”."),
        ("projection", "Too many. Merge some, or use SwagClassifier or RashomonTreeClassifier.",
         "Too many. Merge some, or use “with SWAG” or “with Trees”."),
        ("swag", "They vary. If they are classes, pass y.astype('category').",
         "They vary. If they are classes, use “as classes”."),
    ],
)  # fmt: skip
def test_arguments_become_controls(method, message, expected):
    word = wording(method)
    assert word(message) == expected
    assert word(expected) == expected


@pytest.mark.parametrize(
    "message",
    [
        "Left out of the models: 'max_size', 'y', \"it's cv=3; or alpha\" (constant).",
        "The file has no header, and its sheet has 3 groups. Krippendorff's alpha is low.",
        "Each answer is saved in /data/my_cv/X.sqlite\nat once.",
        "No model beats blood_pressure or heart_rate.",
        "The models disagree on Home=owner, or on log(fee); X matters most.",
    ],
)
def test_the_users_text_and_plain_words_stay(message):
    assert wording("swag", columns=["Home", "log(fee)", "X"])(message) == message


def messages(folder):
    """Every sentence in the code of a folder, with a number in place of each value."""
    for path in (Path(rw.__file__).parent / folder).rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
        skipped = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            parts = node.values if isinstance(node, ast.JoinedStr) else [node]
            if id(node) not in skipped and isinstance(node, ast.JoinedStr | ast.Constant):
                skipped |= set(map(id, parts))
                text = "".join(str(p.value) if isinstance(p, ast.Constant) else "7" for p in parts)
                if text.endswith(".") and text[0].isupper():
                    yield text


@pytest.mark.parametrize("method", ["swag", "trees", "projection", "scores"])
def test_no_message_of_a_search_asks_a_page_for_python(method):
    word, arguments = wording(method), METHODS[method].classifier().get_params()
    names = "|".join(name for name in arguments if "_" in name)
    python = re.compile(rf"\w=|astype|\brw\.|\b({names})\b")
    found = [text for folder in (method, "files", "table") for text in messages(folder)]
    assert sum(bool(python.search(text)) for text in found) > 5
    assert [word(text) for text in found if python.search(word(text))] == []
