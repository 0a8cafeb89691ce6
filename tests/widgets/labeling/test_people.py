"""The labeling app with several people, and with labels from before."""

import time

import pytest

import rashowidgets as rw
from rashowidgets.active import LabelFileError
from rashowidgets.widgets.labeling import people
from rashowidgets.widgets.layout import is_hidden
from tests.widgets.labeling.helpers import CLASSES, X, act, answer, choose, labels, y


def test_an_upload_merges_and_disagreements_are_listed(open_app):
    other = rw.ActiveLearner(X, CLASSES, path=":memory:", who="second")
    app = open_app(who="first")
    other.teach(answer(app, 0), "high")
    other.teach(app.row, "low")
    app.files.operate("upload", "theirs.sqlite", other.to_bytes())
    assert app.wait().row not in labels(app)
    assert app.history.view.frame["Also said"].iloc[0] == "low (first)"
    assert "differ on 1 row" in app.history.conflicts.title
    with pytest.raises(LabelFileError):
        app.files.operate("upload", "labels.csv", b"row,label\n" * 200)
    assert len(labels(app)) == 2


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_two_people_see_each_other_and_settle_what_they_differ_on(open_app, monkeypatch):
    monkeypatch.setattr(people, "POLL_SECONDS", 0.05)
    one, two = (open_app(who=who, question="Dear?", overlap=0.5) for who in ("first", "second"))
    assert (one.card.question, one.row != two.row) == ("Dear?", True)
    theirs = [answer(one, 0)]
    until(lambda: "first: 1" in two.header.detail)
    answer(two, 1)
    assert (two.row, two.card.card["answers"], two.card.card["label"]) == (theirs[0], "", None)
    assert theirs[0] not in two.wait().history.view.frame.index
    answer(two, 0)
    act(two, "undo")
    assert two.card.card["answers"] == ""
    answer(two, 1)
    until(lambda: "1 to settle" in one.header.detail)
    assert "agree on 0 of 1" in one.people.agreement.title

    with one.acting():
        one.people.settle.operate("settle")
    assert one.card.card["answers"] == "You: “low”, second: “high”"
    answer(one, 0)
    assert "last disagreement" in one.card.card["receipt"]
    assert (two.learner.disagreements.empty, labels(two)[theirs[0]]) == (True, "low")


def test_a_second_page_without_a_name_gets_one_and_a_reloaded_page_keeps_its_own(open_app):
    first = open_app()
    first.learner.presence.seats.own = first.learner.presence.seats.own._replace(process="another")
    row = answer(first)
    second = open_app()
    assert second.learner.who == f"{first.learner.who} 2"
    assert second.learner.who in second.prompts.asked["name"].text.hint
    assert second.learner.undo() is None
    act(
        second,
        "return",
        sessions=[first.learner.presence.seats.own.session],
        who=first.learner.who,
        is_named=False,
    )
    assert (second.learner.who, second.learner.undo()) == (first.learner.who, row)


def test_classes_are_edited_without_moving_a_key(open_app):
    def buttons():
        return [(c["name"], c["key"]) for c in app.card.classes if c["color"] is not None]

    def edit(label, button, name=""):
        with app.wait().acting():
            app.classes.edit["class"], app.classes.edit["name"] = label, name
            app.classes.edit.operate(button)

    app = open_app(classes=["lwo", "hihg", "high"])
    rows = [answer(app, choice) for choice in (0, 1)]
    edit("lwo", "rename", "low")
    edit("hihg", "rename", "high")
    assert (buttons(), list(map(labels(app).get, rows))) == ([("low", "1"), ("high", "3")], CLASSES)
    assert app.wait().classes.view.frame["Labels"].to_dict() == {"low": 1, "high": 1}
    answer(app, 1)
    assert "no longer a class" in app.card.card["problem"]
    edit("low", "remove")
    act(app, "add", name="odd")
    assert (buttons(), len(labels(app))) == ([("high", "3"), ("odd", "4")], 1)
    for _ in range(4):
        act(app, "undo")
    assert buttons() == [("lwo", "1"), ("hihg", "2"), ("high", "3")]
    assert len(labels(app)) == 2


def test_the_app_offers_another_question_and_asks_before_starting_anew(open_app):
    row = answer(open_app(), 0)
    app = choose(open_app(), "resumed", "question", "Is it quiet?")
    assert (app.card.question, labels(app), app.prompts.blocks) == ("Is it quiet?", {}, False)
    answer(app, 1)
    app = open_app(classes=["low", "dear"], question="Is it dear?")
    assert app.prompts.blocks
    assert is_hidden(app.tabs)
    files = [file.question for file in app.learner.other_files]
    choose(app, "earlier", f"file{files.index(None)}")
    assert (app.card.question, labels(app), is_hidden(app.tabs)) == (
        "Is it dear?",
        {row: "low"},
        False,
    )
    assert not choose(open_app(classes=["a", "b"]), "earlier", "dismiss").prompts.blocks


def test_unmatched_labels_are_counted_on_top_and_matched_in_the_app(open_app):
    table = X.assign(tract=range(len(X)))
    first = open_app(table)
    rows = [answer(first) for _ in range(8)]
    table.loc[rows[:2], X.columns] = 0
    app = open_app(table).wait()
    assert app.header.warnings[0].startswith("2 labels in the label file match no row")
    app.match.view.act("row", row=0)
    assert app.row == rows[0]
    app.match.one.operate("one")
    app.wait().match.all.operate("by")
    assert (labels(app.wait()), app.header.warnings) == (y[rows].to_dict(), ())
    assert is_hidden(app.match)
