"""The labeling app, given the messages that its page would send."""

import gc
import threading
import weakref
from base64 import b64decode
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from IPython.display import HTML
from matplotlib import pyplot
from matplotlib.figure import Figure
from PIL import Image

import rashowidgets as rw
from rashowidgets import plots
from rashowidgets.active.querying.pool import Pool
from rashowidgets.runtime.notices import percent
from rashowidgets.widgets.labeling.card import CardView
from rashowidgets.widgets.labeling.previews import Previews
from tests.widgets.labeling.helpers import CLASSES, X, act, answer, choose, labels, some_labels, y


def test_one_line_labels_a_raw_table_and_running_it_again_resumes(open_app):
    app = open_app()
    assert "No committee yet" in app.wait().why.change.hint
    rows = [answer(app) for _ in range(5)]
    assert app.learner.path.name in app.header.detail
    again = open_app(X[::-1])
    assert labels(again) == y[rows].to_dict()
    assert again.header.headline == "5 of 506 rows labeled"
    act(again, "undo")
    assert again.card.card["title"] == f"Row {rows[-1]}"
    assert len(labels(again)) == 4


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from([0, 1, "discard", "pick"]))))
def test_late_and_repeated_messages_land_once_on_the_row_of_their_ticket(messages):
    learner = rw.ActiveLearner(X[:60], CLASSES, path=":memory:")
    card = CardView(learner, Previews(learner.frame, None))
    card.advance()
    shown, spent, expected = {}, set(), {}
    for number, (lateness, choice) in enumerate(messages[:40]):
        shown[card.card["ticket"]] = card.card["row"]
        ticket = max(0, card.card["ticket"] - lateness)
        if choice == "pick":
            card.pick(number)
            continue
        card.act("answer", ticket=ticket, choice=choice)
        if ticket not in spent:
            spent.add(ticket)
            expected[shown[ticket]] = None if choice == "discard" else CLASSES[choice]
    assert learner.labels.dropna().to_dict() == {r: c for r, c in expected.items() if c}
    card.close()


def test_a_second_answer_to_one_showing_is_reported(open_app):
    app = open_app()
    row = answer(app, 0, ticket=0)
    answer(app, 1, ticket=0)
    assert labels(app) == {row: "low"}
    assert "two answers" in app.card.card["problem"]


def test_typing_does_not_wait_for_a_refit(open_app, monkeypatch):
    app, entered, release = open_app(y=some_labels()).wait(), threading.Event(), threading.Event()
    refit = Pool.refit

    def stalled(*arguments, **options):
        entered.set()
        assert release.wait(60)
        return refit(*arguments, **options)

    monkeypatch.setattr(Pool, "refit", stalled)
    stale, rows = app.learner.latest, [answer(app)]
    assert entered.wait(60)
    rows += [answer(app) for _ in range(12)]
    assert app.learner.latest is stale
    release.set()
    assert len(set(rows)) == 13
    assert set(rows) - set(app.wait().learner.latest.taught) == {
        row for row in rows if app.learner.status["reserved"][row]
    }


@pytest.mark.filterwarnings("ignore::rashowidgets.runtime.notices.Notice")
def test_a_failed_undo_is_reported_and_changes_nothing(open_app):
    app = open_app()
    row, following = answer(app), app.wait().row
    moved = app.learner.path.rename("elsewhere")
    act(app, "undo")
    assert app.card.card["problem"].startswith("Not saved")
    moved.rename(app.learner.path)
    assert (app.row, list(labels(app))) == (following, [row])


def test_votes_stay_hidden_until_the_answer_and_are_those_from_before_it(open_app):
    app = open_app(y=some_labels(), check_share=0).wait()
    assert app.why.votes.spec is None
    assert not app.why.trees.figures
    votes = app.learner.votes(X.iloc[[app.row]]).iloc[0]
    row = answer(app)
    assert [bar.x[0] for bar in app.wait().why.votes.chart.marks] == pytest.approx(votes.tolist())
    assert {tree.predict(X.iloc[[row]])[0] for tree in app.why.trees.trees} == set(CLASSES)
    assert "of the predictions changed (chance alone" in app.why.change.hint
    act(app, "undo")
    assert app.wait().why.votes.spec is None
    act(app, "reveal", on=True)
    assert app.wait().why.votes.spec is not None
    assert app.why.vote_panel.heading.title == f"Row {row}, on the card"


def test_any_row_can_be_picked_and_any_label_changed(open_app):
    app = open_app(X.set_axis([f"t{at // 2}" for at in range(len(X))]))
    app.pool.view.act("pick", id=7)
    answer(app, 0)
    app.wait().history.view.act("row", row=0)
    assert (app.row, app.card.card["label"]) == (7, 0)
    answer(app, 1)
    assert app.wait().history.view.frame[["Row", "Answer"]].to_numpy().tolist() == [["t3", "high"]]
    assert np.flatnonzero(app.pool.view.shading["codes"] == 1).tolist() == [7]
    for position in (20, 21, 20):
        app.pool.finder.operate("row", "t10")
        assert app.row == position
    with pytest.raises(IndexError):
        app.row = len(X)


def test_the_app_follows_its_learner(open_app):
    learner = rw.ActiveLearner(X, CLASSES, path=":memory:")
    app = open_app(learner, None)
    learner.teach(row := app.row, "medium")
    assert app.wait().row != row
    assert [c["name"] for c in app.card.classes] == [*CLASSES, "medium"]
    assert app.header.headline.startswith("1 of")
    with pytest.raises(TypeError, match="Give path= to ActiveLearner"):
        rw.label(learner, path="other")


def test_classes_that_are_digits_take_their_own_keys(open_app):
    app = open_app(classes=[7, 1, 12])
    for name in ("5", "7", "other"):
        act(app, "add", name=name)
    assert app.learner.classes == [7, 1, 12, 5, "other"]
    assert [c["key"] for c in app.card.classes] == list("71253")


def test_more_spot_checks_on_request(open_app):
    app = open_app(y=some_labels())
    app.progress.checks.operate("more")
    for _ in range(10):
        assert "spot check" in app.card.card["reason"]
        answer(app)
    accuracy = app.wait().learner.accuracy
    assert app.header.headline.endswith(
        f"accuracy {percent(accuracy.low, 0)} to {percent(accuracy.high, 0)} on 10 spot checks"
    )
    assert app.progress.curve.chart.marks[0].low[-1] == pytest.approx(accuracy.low, abs=1e-4)


@pytest.mark.parametrize("committee", ["top", "forest", "swag"])
def test_other_committees_are_explained(open_app, committee):
    app = open_app(y=some_labels(40), committee=committee, path=":memory:")
    answer(app)
    assert app.wait().why.trees.trees or "says" in app.why.others.hint


@pytest.mark.filterwarnings("error::rashowidgets.runtime.notices.Notice")
def test_notices_show_once_in_the_app(open_app):
    answer(open_app(X.assign(same=1), ["yes", "no"]), 0)
    header = open_app(X.assign(same=1), ["yes", "no"]).header
    assert header.notes == ("Left out of the models: 'same' (constant).",)
    assert header.warnings == ()


def test_a_labeled_row_keeps_its_label_on_skip_and_loses_it_on_clear(open_app):
    app = open_app()
    app.row = row = answer(app, 0)
    answer(app, "skip")
    assert (app.card.card["receipt"], labels(app)) == (f"Row {row} keeps its answer.", {row: "low"})
    app.row = row
    answer(app, "clear")
    assert (app.row, app.card.card["label"], labels(app)) == (row, None, {})


def test_a_files_cells_are_shown_as_they_stood_and_its_labels_started_from(open_app, tmp_path):
    lines = [f"T-{n},{77 * 10**16 + n},NA,1.10,{n}%,parcel {n} is very late," for n in range(30)]
    lines[1] = "T-1,,DE,1.2,1%,lost for good,low"
    (tmp_path / "t.csv").write_text(
        "\n".join(["ticket,account,land,version,share,text,label", *lines])
    )
    app = choose(open_app(tmp_path / "t.csv"), "column", "start")
    assert labels(app) == {1: "low"}
    app.pool.finder.operate("row", "t-7")
    assert app.card.card["title"] == "ticket T-7"
    assert [value for _, value in app.card.card["preview"].fields] == [
        *lines[7].split(",")[:-1],
        None,
    ]
    answer(app, 1)
    for text, found in (
        ("T-7", ["T-7"]),
        ("FOR GOOD", ["T-1"]),
        ("high", ["T-7"]),
        ("", ["T-7", "T-1"]),
    ):
        app.wait().history.search.operate("text", text)
        assert app.history.view.frame["Row"].tolist() == found


def test_a_table_of_text_alone_and_no_classes_yet(open_app, tmp_path):
    notes = pd.DataFrame({"text": [f"<b>note</b> $number$ {at}" for at in range(60)]})
    app = open_app(notes, None, render=lambda row: row["text"])
    act(app, "add", name="<i>odd</i>")
    row = answer(app, 0)
    assert labels(app.wait()) == {row: "<i>odd</i>"}
    app.figure().savefig(tmp_path / "still.png")
    assert "<i>odd" not in app.save_html(tmp_path / "report.html").read_text()


def test_the_oracle_asks_as_the_plain_loop_does_beside_a_baseline(open_app, tmp_path):
    app = open_app(X, None, oracle=y).step(25)
    learner = rw.ActiveLearner(X, ["high", "low"], path=":memory:")
    for _ in range(25):
        (row,) = learner.query(1)
        learner.teach(row, y[row])
    assert app.learner.labels.equals(learner.labels)
    assert not list(tmp_path.iterdir())

    reserved, last = learner.status["reserved"], app.curves.iloc[-1]
    baseline = app.player.oracle.baseline
    assert baseline.labels.count() == learner.latest.n_labels + 1
    assert not reserved[baseline.labels.index].any()
    for name, own in (("committee", learner), ("random", baseline)):
        assert last[name] == pytest.approx((own.predict(X[reserved]) == y[reserved]).mean())
    act(app, "undo")
    assert app.wait().curves["n_labels"].max() == 24


def test_play_runs_to_the_end(open_app):
    app = open_app(X[::40], oracle=y[::40].mask(y.index[::40] == 80))
    app.player["pace"] = 0.0
    app.play()
    assert app.wait(60).header.headline == "Finished: 12 of 13 rows labeled"
    assert app.player.fields["play"]["label"] == "Play"


def test_bad_settings_are_refused_before_any_file_is_made(open_app, tmp_path):
    with pytest.raises(TypeError, match="render must be a function"):
        open_app(render="text")
    with pytest.raises(TypeError, match="take it out of the table"):
        open_app(oracle="value")
    with pytest.raises(ValueError, match="oracle"):
        open_app(classes=["a", "b"], oracle=y)
    assert not list(tmp_path.iterdir())
    with pytest.raises(ValueError, match="oracle=y"):
        open_app().step()


def test_a_closed_app_is_let_go():
    learner = rw.ActiveLearner(X, CLASSES, path=":memory:")
    app = rw.label(learner).wait()
    reference = weakref.ref(app)
    app.close()
    del app
    gc.collect()
    assert reference() is None


def test_fields_keep_their_values():
    frame = pd.DataFrame({"id": [2**60 + 1], "x": [np.float32(0.1)], "gap": [np.nan]})
    frame = frame.assign(
        day=pd.Timestamp("2020-02-29"), typed=-122.4194155, third=1 / 3, far=1e9 + 1 / 3
    )
    wanted = {"id": str(2**60 + 1), "x": "0.1", "gap": None, "day": "2020-02-29"}
    wanted |= {"typed": "-122.4194155", "third": "0.333333", "far": "1000000000.333"}
    assert dict(Previews(frame, None).of(0).fields) == wanted


def test_what_render_may_return(tmp_path):
    def preview(made):
        return Previews(X, lambda row: made).of(0)

    def picture(made):
        return Image.open(BytesIO(b64decode(preview(made).content.partition(",")[2])))

    Image.new("RGB", (3, 2), "red").save(path := tmp_path / "red.png")
    for made in (path, path.read_bytes(), Image.open(path), np.full((2, 3, 3), [1.0, 0, 0])):
        assert picture(made).getpixel((2, 1)) == (255, 0, 0)
    assert np.asarray(picture(np.array([[0, 16]]))).tolist() == [[255, 0]]
    figure, ax = pyplot.subplots(figsize=(1, 1), dpi=50)
    assert picture(ax).size == (50, 50)
    assert not pyplot.fignum_exists(figure.number)
    assert [preview(made).kind for made in ("<b>x</b>", HTML("<b>x</b>"), {"a": 1})] == [
        "text",
        "html",
        "fields",
    ]
    for bad, words in ((None, "returned None"), (np.zeros(64), "reshape")):
        assert words in preview(bad).problem
        assert len(preview(bad).fields) == X.shape[1]


def test_figures_draw_on_given_axes(open_app):
    app = open_app(X, None, oracle=y, render=lambda row: np.eye(3)).step(12)
    for draw in (plots.pool_map, plots.spot_checks, plots.committee_disagreement):
        ax = Figure().subplots()
        assert draw(app.learner, ax=ax) is ax
        assert ax.has_data()
    bars = plots.committee_vote(app.learner, 3, ax=Figure().subplots()).patches
    assert sum(bar.get_width() for bar in bars) == pytest.approx(1)
    assert len(app.figure().axes) >= 8
