"""The labeling loop."""

import csv
import threading

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from scipy.stats import binomtest

from rashowidgets import ActiveLearner
from rashowidgets.active import Accuracy
from rashowidgets.active.committees import ForestCommittee
from rashowidgets.active.querying import pool as pool_module
from rashowidgets.active.querying.spread import Spread, gower_places
from rashowidgets.runtime.job import Job, Stopped
from rashowidgets.runtime.notices import Notice
from rashowidgets.table import Table
from tests.active.helpers import answer, in_memory, labeled


def test_without_two_classes_it_proposes_varied_rows_and_says_why():
    rng = np.random.default_rng(0)
    cluster = np.repeat(range(4), [170, 10, 10, 10])
    X = np.array([[0, 0], [0, 9], [9, 0], [9, 9]])[cluster] + rng.normal(size=(200, 2)) / 10
    learner = in_memory(X, ["a", "b"], check_share=0)
    assert set(cluster[learner.query(4)]) == {0, 1, 2, 3}
    assert learner.models is None
    assert "nothing is labeled" in learner.note
    with pytest.raises(ValueError, match="nothing is labeled"):
        learner.predict(X)
    assert set(cluster[answer(learner, pd.Series(["a"] * 200), 4)]) == {0, 1, 2, 3}
    assert "every label so far is 'a'" in learner.explain(learner.query()[0]).text
    assert set(learner.predict(X)) == {"a"}


def test_a_new_class_joins_the_votes(points):
    X, y = points
    learner = in_memory(X, ["up", "down"], check_share=0)
    answer(learner, y, 10)
    learner.add_class("unused")
    far = np.argsort(X["c"].to_numpy())[-8:]
    for row in far:
        learner.teach(row, "far")
    assert list(learner.votes(X)) == learner.classes == ["up", "down", "unused", "far"]
    assert learner.predict(X.iloc[far[-1:]]) == ["far"]
    assert list(learner.explain(0).votes) == learner.classes


def test_a_repeated_answer_is_one_label(points):
    learner = in_memory(points[0], ["up", "down"])
    for _ in range(3):
        learner.teach(4, "up")
    assert (len(learner.history), learner.undo(), labeled(learner)) == (1, 4, {})


@pytest.mark.parametrize("batch", [1, 4])
def test_identical_rows_wait_for_the_others_and_may_differ(points, batch):
    X, y = (part[:12].iloc[np.tile(range(12), 4)] for part in points)
    learner = in_memory(X, ["up", "down"], check_share=0.25)
    asked = answer(learner, y, 12 // batch, batch)
    assert sorted(row % 12 for row in asked) == list(range(12))
    assert len({row % 12 for row in learner.query(30)}) == len(learner.query(30)) == 12
    learner.teach(0, "up")
    learner.teach(12, "down")
    assert learner.labels.iloc[[0, 12]].tolist() == ["up", "down"]


def test_skipped_rows_come_last_and_then_the_work_is_finished(points):
    X, y = (part[:20] for part in points)
    learner = in_memory(X, ["up", "down"], check_share=0.3)
    first, second, discarded = learner.query(3).tolist()
    learner.skip(first)
    learner.skip(second)
    learner.discard(discarded)
    assert {first, second}.isdisjoint(answer(learner, y, 17))
    assert learner.query(5).tolist() == [first, second]
    learner.skip(first)
    assert answer(learner, y, 5) == [second, first]
    assert learner.query(3).size == 0
    assert learner.finished
    assert learner.advice.stop
    assert learner.note.startswith("Finished")
    learner.skip(first)
    assert labeled(learner) == y.drop(discarded).to_dict()


def test_the_model_has_learned_each_label_at_once_unless_it_is_a_spot_check(points):
    X, y = points
    learner = in_memory(X, y=y.where(y.index < 6), check_share=0.2)
    reserved = learner.status["reserved"]
    assert 25 <= reserved.sum() <= 55
    for _ in range(30):
        (row,) = answer(learner, y, 1)
        assert (row in learner.models.origin.table.index) != reserved[row]
    reasons = learner.history["reason"]
    expected = {"given": 6, "varied": 4, "disagreement": 20, "spot check": 6}
    assert reasons.value_counts().to_dict() == expected
    assert learner.history["held_out"].equals(reasons == "spot check")


def test_a_row_keeps_its_role_under_other_settings(points):
    X, y = points
    first = ActiveLearner(X, ["up", "down"], check_share=0.5)
    answer(first, y, 12)
    second = ActiveLearner(X, ["up", "down"], check_share=0, random_state=5)
    assert second.refit().taught == first.refit().taught
    assert second.accuracy.n_checks == 6


def test_accuracy_comes_from_spot_checks_alone(points):
    X, y = points
    learner = in_memory(X, ["up", "down"], check_share=0.3)
    answer(learner, y, 10)
    assert learner.request_checks(12) == 12
    assert {learner.reason(row) for row in answer(learner, y, 12)} == {"spot check"}
    assert learner.reason(learner.query()[0]) == "disagreement"
    checks = learner.history.query("held_out")["row"].to_numpy(int)
    n_right = int((learner.predict(X.iloc[checks]) == y[checks]).sum())
    accuracy = learner.accuracy
    assert (accuracy.n_checks, accuracy.estimate) == (15, n_right / 15)
    exact = binomtest(n_right, 15).proportion_ci()
    assert accuracy.low < exact.low < exact.high < accuracy.high

    learner.teach(learner._reserve.waiting()[-1], "up")  # A picked row is no random draw.
    assert learner.accuracy == accuracy
    learner.request_checks(1)
    learner.skip(learner.query()[0])
    assert learner.accuracy == Accuracy.of(n_right, 15, n_unanswered=1)
    assert learner.accuracy.low < accuracy.low


@pytest.mark.parametrize("copies", [1, 8])
def test_the_interval_covers_the_truth(copies):
    covered = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.normal(size=(400 // copies, 2)).repeat(copies, axis=0))
        y = X[0] + rng.normal(size=400) > 0
        learner = in_memory(X, committee=ForestCommittee(15), check_share=0.4, random_state=seed)
        answer(learner, y, 5, batch=10)
        unseen = ~X.index.isin(list(learner.refit().taught))
        accuracy = learner.accuracy
        covered.append(accuracy.low <= (learner.predict(X) == y)[unseen].mean() <= accuracy.high)
    assert np.mean(covered) >= 0.9


def test_advice_waits_for_a_narrow_interval_and_for_settled_predictions():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 2)))
    y = X[0] > 0.3
    learner = in_memory(X, [False, True], check_share=0.2)
    answer(learner, y, 12)
    assert learner.advice.stop is None
    while (advice := learner.advice).stop is None:
        assert learner.accuracy.width > 0.2
        answer(learner, y, 1, batch=learner.request_checks(advice.checks_needed))
    assert advice.stop is False
    answer(learner, y, 25)
    assert learner.advice.stop is True


def test_an_explanation_shows_rivals_that_disagree(loans):
    X, y = loans
    learner = in_memory(X, ["good", "bad"], check_share=0)
    answer(learner, y, 20)
    (row,) = learner.query()
    why = learner.explain(row)
    assert (why.reason, set(why.rivals)) == ("disagreement", {"good", "bad"})
    assert why.votes == learner.votes(X.iloc[[row]]).iloc[0].to_dict()
    for label, tree in why.rivals.items():
        assert tree.predict(X.iloc[[row]]) == [label]
        assert tree.depth <= 4


def test_a_batch_is_more_varied_than_the_most_disputed_rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        rng.uniform(-1, 1, (40, 2)).repeat(10, axis=0) + rng.normal(size=(400, 2)) / 1e4
    )
    learner = in_memory(X, y=(X[0] > X[1]).where(X.index % 50 == 0), check_share=0)
    assert len(set(learner.query(5) // 10)) == 5
    assert len(set(np.argsort(-learner.refit().disagreement, kind="stable")[:5] // 10)) < 5


def test_answers_and_queries_do_not_wait_for_a_refit(points):
    fitting, release = threading.Event(), threading.Event()

    class Slow(ForestCommittee):
        def fit(self, prepared, training):
            fitting.set()
            assert release.wait(60)
            return super().fit(prepared, training)

    X, y = points
    learner = in_memory(X, y=y.where(y.index < 10), committee=Slow(), check_share=0)
    changes = []
    learner.subscribe(lambda: changes.append(learner.counts["labeled"]))
    worker = threading.Thread(target=learner.refit)
    worker.start()
    assert fitting.wait(60)
    for _ in range(3):
        (row,) = learner.query(wait=False)
        learner.explain(row, wait=False)
        learner.teach(row, y[row])
    assert worker.is_alive()
    release.set()
    worker.join()
    assert (changes, learner.latest.n_labels, learner.refit().n_labels) == ([11, 12, 13], 10, 13)


def test_peek_knows_the_next_row(points):
    X, y = (part[:30] for part in points)
    learner = in_memory(X, ["up", "down"], check_share=0.2)
    while len(rows := learner.query()):
        guess = learner.peek(rows[0])
        learner.teach(rows[0], y[rows[0]])
        assert [guess] == (learner.query(wait=False).tolist() or [None])


def test_a_large_table_is_voted_on_in_samples_until_it_is_used_up(points, monkeypatch):
    monkeypatch.setattr(pool_module, "MAX_SCORED_ROWS", 40)
    X, y = points
    learner = in_memory(X, ["up", "down"])
    assert sorted(answer(learner, y, 41, batch=5)) == list(range(200))
    assert len(learner.latest.rows) <= 40
    assert (learner.history["reason"] == "disagreement").sum() > 150
    assert learner.accuracy.estimate > 0.7


@pytest.mark.parametrize(
    "index", [np.arange(200)[::-1], [f"r{n}" for n in range(200)], np.arange(200) // 3]
)
@pytest.mark.filterwarnings("ignore:Resuming the answers")
@pytest.mark.parametrize("classes", [[False, True], [-1, 1], ["=a", "<b>ü</b>"]])
def test_rows_are_positions_and_labels_keep_their_type(points, index, classes):
    X = points[0].set_axis(index)
    y = pd.Series(np.array(classes)[(X["a"] > 0).astype(int)], index=X.index)
    asked = answer(ActiveLearner(X, classes), y, 2, batch=3)
    learner = ActiveLearner(X, classes)
    assert learner.labels.index.equals(X.index)
    assert learner.labels.iloc[asked].tolist() == y.iloc[asked].tolist()
    assert {type(label) for label in learner.labels.dropna()} == {type(classes[0])}
    assert {type(label) for label in learner.predict(X).tolist()} == {type(classes[0])}
    assert learner.to_frame().index.equals(X.index)


@pytest.mark.parametrize("form", [np.array, lambda X: X.to_numpy().tolist(), pl.from_pandas])
def test_any_kind_of_table_with_gaps_in_y(points, form):
    X, y = points
    learner = in_memory(form(X), y=np.where(y.index < 40, y == "up", np.nan))
    assert learner.classes == [0, 1]
    assert (learner.predict(form(X)) == (y == "up")).mean() > 0.8


def test_a_table_of_codes_can_still_be_labeled():
    X = pd.DataFrame({"message": [f"M-{n}" for n in range(30)]})
    with pytest.warns(Notice, match="random order"):
        learner = ActiveLearner(X, ["ham", "spam"])
    assert len(set(answer(learner, pd.Series(["ham", "spam"] * 15), 31))) == 30
    assert "no column" in learner.explain(0).text
    assert list(learner.to_frame()) == ["message", "label", "label_source"]


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"committee": "forrest"}, "committee must be"),
        ({"check_share": 1}, "check_share"),
        ({"k": 0}, "k must"),
        ({"random_state": "a"}, "random_state"),
        ({"id": "nope"}, "id must name"),
        ({"classes": "ab"}, "classes must be a list"),
        ({"classes": [1, True]}, "twice"),
        ({"classes": ["a", None]}, "cannot be a class"),
        ({"classes": range(101)}, "100 classes"),
        ({"y": np.linspace(0, 1, 200)}, "continuous"),
        ({"y": [1, 2]}, "200 rows"),
        ({"y": [-1, 0] * 100, "classes": [0, 1]}, "not in classes"),
    ],
)
def test_bad_settings_are_refused_before_a_file_is_made(points, settings, why, tmp_path):
    with pytest.raises((ValueError, TypeError), match=why):
        ActiveLearner(points[0], **settings)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("row", "label", "why"),
    [
        (200, 1, "no row"),
        (-1, 1, "no row"),
        ([1], 1, "one position"),
        (0, np.nan, "skip"),
        (0, "1", "type"),
    ],
)
def test_bad_answers_are_refused(points, row, label, why):
    learner = in_memory(points[0], [0, 1])
    with pytest.raises((ValueError, TypeError, IndexError), match=why):
        learner.teach(row, label)
    assert learner.history.empty


def test_numbers_are_exported_as_they_were_given(points):
    in_memory(points[0], y=[-1, 1, *[None] * 198]).export("out.csv")
    exported = pd.read_csv("out.csv", dtype=str)
    assert {*exported["label"].dropna()} == {*exported["prediction"].dropna()} == {"-1", "1"}


def test_exports_mark_predictions_and_keep_text_as_text():
    texts = ["=1+1", "+1 555", "-x", "@SUM(A1)", "\t=2", "plain\x07"]
    X = pd.DataFrame({"=head": texts * 2, "n": [-3.5, 1, 2, 7, 0, 5] * 2, "label": [1, 2] * 6})
    learner = in_memory(X.set_axis([f"=i{n}" for n in range(12)]), ["=no", "yes"], check_share=0)
    learner.teach(0, "=no")
    learner.teach(1, "yes")
    learner.discard(2)
    frame = learner.to_frame()
    assert frame["new_label_source"].tolist() == ["labeled"] * 2 + ["discarded"] + ["predicted"] * 9
    assert frame["new_label"].count() == 2
    assert frame["new_prediction"].fillna("").tolist() == [""] * 3 + learner.predict(X[3:]).tolist()

    learner.export("out.csv")
    with open("out.csv", encoding="utf-8-sig", newline="") as file:
        lines = list(csv.reader(file))
    assert lines[1][:5] == ["'=i0", "'=1+1", "-3.5", "1", "'=no"]
    assert {cell for line in lines for cell in line if cell.startswith(tuple("=+-@\t"))} == {"-3.5"}

    learner.export("out.xlsx")
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert [cell.value for cell in sheet[2]][:5] == ["=i0", "=1+1", -3.5, 1, "=no"]
    assert {cell.data_type for line in sheet for cell in line} == {"s", "n"}
    with pytest.raises(ValueError, match=r"\.csv or \.xlsx"):
        learner.export("out.txt")


def test_a_sheet_keeps_every_digit_of_a_long_id_and_can_be_canceled():
    learner = in_memory(pd.DataFrame({"key": [2**60 + 1, 7], "x": [0.5, 1.5]}), id="key")
    learner.export("out.xlsx")
    with Job(quiet=True) as job:
        job.cancel()
        with pytest.raises(Stopped):
            learner.export("out.xlsx")
    column = openpyxl.load_workbook("out.xlsx").active["A"]
    assert [cell.value for cell in column] == ["key", str(2**60 + 1), 7]


def test_varied_rows_are_those_of_a_plain_farthest_first_search():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(700, 3))).mask(rng.random((700, 3)) < 0.1)
    kinds, weights, rows = rng.integers(3, size=700), rng.random(700), np.arange(700)
    table = Table.from_data(X.assign(kind=np.array(list("abc"))[kinds]))
    places = np.c_[((X - X.mean()) / (3 * X.std())).fillna(0), kinds]
    distances, taken = np.minimum(abs(places[:, None] - places), 1).mean(axis=2), [3, 600]
    for _ in range(8):
        taken.append((weights * distances[taken].min(axis=0)).argmax())
    assert Spread(gower_places(table, rows), rows).take(rows, weights, 8, taken[:2]) == taken[2:]
