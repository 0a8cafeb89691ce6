"""The labeling app on texts and pictures: the grid, the search, the marks and the finds."""

import threading
from base64 import b64decode
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import rashowidgets as rw
from rashowidgets import cli, plots
from rashowidgets.active.vectors import encoder, meaning
from rashowidgets.widgets.labeling.card import CardView
from rashowidgets.widgets.labeling.previews import LearnerPreviews
from rashowidgets.widgets.layout import is_hidden
from tests.active.test_text import draw_stripes, tickets
from tests.widgets.labeling.helpers import act, answer, labels

X, y = tickets(160)
CLASSES, START = ["billing", "bug"], y.where(y.index < 40)


@pytest.fixture
def open_text(open_app):
    def open_text(data=X, y=START, **more):
        return open_app(data, CLASSES, y=y, path=":memory:", **more)

    return open_text


def grid_of(app):
    return app.card.card["grid"]


def test_a_grid_is_saved_with_its_exceptions_and_undone_as_one(open_text):
    app = open_text()
    before = labels(app)
    act(app, "grid", room=200, at=1)
    rows = grid_of(app)["rows"]
    assert (set(y[rows]), set(grid_of(app)["choices"])) == ({"bug"}, {1})
    app.learner.teach(rows[2], "billing")  # from a cell, while the grid is open
    assert grid_of(app.wait())["rows"] == rows
    choices = [None, 0, *[1] * (len(rows) - 2)]
    answer(app, choices)
    saved = dict.fromkeys(rows[1:3], "billing") | dict.fromkeys(rows[3:], "bug")
    assert labels(app) == before | saved
    assert "1 left out, 1 answered already" in app.card.card["receipt"]
    assert not set(rows) & set(grid_of(app)["rows"])
    act(app, "undo")
    assert labels(app) == before | {rows[2]: "billing"}
    assert grid_of(app)["choices"] == choices[:2] + choices[3:]
    act(app, "redo")
    assert labels(app) == before | saved
    act(app, "back")
    assert "grid" not in app.card.card


@settings(max_examples=12)
@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from([0, 1, "grid", "back"])), max_size=12))
def test_late_and_repeated_answers_label_only_the_rows_of_their_ticket(messages):
    learner = rw.ActiveLearner(X, CLASSES, y=START, path=":memory:")
    learner.refit()
    card = CardView(learner, LearnerPreviews(learner, None))
    card.act("grid", room=100)
    shown, spent, expected = {}, set(), START.dropna().to_dict()
    for lateness, choice in messages:
        shown[card.card["ticket"]] = card.card
        if isinstance(choice, str):
            card.act(choice)
            continue
        ticket = sorted(shown)[max(len(shown) - 1 - lateness, 0)]
        if grid := shown[ticket].get("grid"):
            choice = [(choice, None, 1 - choice)[at % 3] for at in range(len(grid["rows"]))]
            pairs = zip(grid["rows"], choice, strict=True)
            new = {row: CLASSES[c] for row, c in pairs if c is not None and row not in expected}
        else:
            new = {shown[ticket]["row"]: CLASSES[choice]}
        card.act("answer", ticket=ticket, choice=choice)
        expected |= {} if ticket in spent else new
        spent.add(ticket)
    assert learner.labels.dropna().to_dict() == expected
    card.close()


def test_a_spot_check_never_shows_a_suggestion(open_text):
    app = open_text(check_share=0.4)
    reserved = set(np.flatnonzero(app.learner.status["reserved"]))
    for words in ("", " ".join(X["text"][:9])):
        act(app, "grid", words=words)
        for _ in range(3):
            assert not reserved & set(grid_of(app)["rows"])
            answer(app, [None] * len(grid_of(app)["rows"]))
    app.progress.checks.operate("more")
    act(app, "reveal", on=True)
    assert app.wait().row in reserved
    assert (app.why.votes.spec, app.card.marks, app.why.trees.trees) == (None, None, [])
    act(app, "reveal", on=False)
    answer(app, 0)
    assert (app.wait().why.votes.spec, app.why.words.hint) == (None, "")
    assert "never shows the vote" in app.why.vote_panel.heading.hint


def test_words_are_marked_only_with_the_votes_and_where_render_put_them(open_text):
    app = open_text(render=lambda row: f"😀 Ticket: {row['text']}", check_share=0)
    assert app.wait().card.marks is None
    act(app, "reveal", on=True)
    marks, text = app.wait().card.marks, app.card.card["preview"].content
    assert marks["row"] == app.row
    wanted = app.learner.explain(app.row, by=app.card.showing.committee).marks
    assert [text[span.start : span.end] for span in marks["spans"]] == [m.word for m in wanted]
    assert wanted[0].word in app.why.words.hint
    assert "contains '" in app.why.others.hint or "lacks '" in app.why.others.hint


def test_a_search_starts_the_finds(open_text):
    app = open_text(y=None, find="billing")
    act(app, "grid")
    assert "needs a committee" in app.card.card["problem"]
    act(app, "grid", words="(zebra")
    assert "“(zebra”" in app.card.card["problem"]
    act(app, "grid", words="INVOICE")
    grid = grid_of(app)
    assert set(grid["choices"]) == {None}
    for preview, (span,) in zip(grid["previews"], grid["spans"], strict=True):
        assert preview.fields[span.field][1][span.start : span.end] == "invoice"
    answer(app, [0] * (n := len(grid["rows"])))
    act(app, "back")
    found = n + sum(y[answer(app, CLASSES.index(y[app.row]))] == "billing" for _ in range(5))
    assert f"; {found} found" in app.wait().header.headline
    assert str(app.learner.recall) in app.progress.advice.hint
    end = app.progress.curve.chart.marks[-1]
    assert (end.x[0], end.y[0]) == (n + 5, found)
    assert plots.finds(app.learner).get_ylabel() == "Found"


def test_the_second_look_finds_a_slip_and_lets_it_go_once_confirmed(open_text):
    start = y.where(y.index < 100)
    start[3] = wrong = CLASSES[y[3] == "billing"]
    app = open_text(y=start, check_share=0)
    assert app.wait().second_look.view.frame.index.tolist() == [3]
    app.second_look.all.operate("all")
    assert (app.row, f"“{y[3]}”" in app.card.card["answers"]) == (3, True)
    answer(app, CLASSES.index(wrong))
    assert (labels(app)[3], is_hidden(app.wait().second_look)) == (wrong, True)
    assert app.row != 3


def test_the_app_and_the_export_say_that_the_committee_guesses(open_text):
    app = open_text(y=pd.Series(CLASSES * 80).where(y.index < 60))  # by the row's number
    assert "no better than guessing" in app.wait().header.headline
    app.files.operate("csv")
    assert "no better than guessing" in app.wait().card.card["problem"]


def test_labeling_goes_on_while_the_meaning_is_read(open_text, monkeypatch):
    released = threading.Event()

    def slow(texts):
        released.wait(60)
        return np.random.default_rng(0).normal(size=(len(texts), 4)).astype(np.float32)

    app, refitted = open_text(check_share=0), threading.Event()
    with monkeypatch.context() as patch:
        patch.setattr(encoder, "find_spec", lambda name: None)
        app.progress.checks.operate("embed")
    assert "pip install onnxruntime tokenizers huggingface-hub" in app.wait().header.warnings[0]
    monkeypatch.setattr(meaning, "require_extra", lambda: None)
    monkeypatch.setattr(meaning, "SentenceEncoder", lambda model: slow)
    app.progress.checks.operate("embed")
    answer(app, 0)
    app.run(refitted.set, label="")
    assert refitted.wait(60)
    assert (app.learner.latest.n_labels, app.header.warnings) == (41, ())
    assert app.header.busy is not None
    released.set()
    app.learner.embedding.wait()
    answer(app, 0)
    assert "meaning" in app.wait().progress.committee_panel.heading.hint


def test_a_folder_shows_its_pictures_through_the_command(tmp_path, monkeypatch):
    draw_stripes(tmp_path / "a", 0)
    (tmp_path / "a" / "39.png").write_bytes(b"no picture")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        cli,
        "_open_app",
        lambda app, more, home, options: cli.page(app, str(options.file), {}, more, ""),
    )
    page = cli.main(["label", "a", "--classes", "across,down", "--find", "down"])
    (app,) = page.wait().panels
    app.row = 5
    shown = Image.open(BytesIO(b64decode(app.card.card["preview"].content.partition(",")[2])))
    assert np.array_equal(shown.convert("L"), Image.open("a/05.png"))
    assert (app.learner.sought, "sha256" in str(app.card.card)) == ("down", False)
    app.row = 39
    assert "cannot be read" in app.card.card["preview"].problem
    page.wait().close()


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--embed"], "pip install onnxruntime tokenizers huggingface-hub"),
        (["--find", "other"], "--find must be one of the classes"),
        (["--target-recall", "0.9"], "--target-recall needs --find"),
    ],
)
def test_the_command_refuses_in_the_terminal(flags, said, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(encoder, "find_spec", lambda name: None)
    monkeypatch.setattr(cli, "_open_app", lambda *_: 0)
    monkeypatch.chdir(tmp_path)
    X.to_csv("tickets.csv")
    assert cli.main(["label", "tickets.csv", "--classes", "billing,bug", *flags]) == 2
    assert said in capsys.readouterr().err


def test_the_map_of_a_long_search_shows_a_sample_with_its_own_labels(open_text, monkeypatch):
    monkeypatch.setattr(plots.labeling, "MOST_DOTS", 50)
    view = open_text(find="billing").wait().pool.view
    rows = view.dots["rows"]
    assert 25 < len(rows) == len(view.dots["x"]) == len(view.shading["percent"]) <= 50
    assert view.shading["codes"].tolist() == [CLASSES.index(y[r]) if r < 40 else -1 for r in rows]
