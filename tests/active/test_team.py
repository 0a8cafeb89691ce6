"""Several people on one label file, and the classes that they share."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rashowidgets import ActiveLearner
from rashowidgets.active.people import seats
from tests.active.helpers import answer, in_memory, labeled

CLASSES = ["up", "down"]


def team(X, *names, classes=CLASSES, **settings):
    return [ActiveLearner(X, classes, path="team.sqlite", who=who, **settings) for who in names]


@pytest.mark.parametrize(("names", "n_shared"), [(("first", "second"), 4), ((None, None), 0)])
def test_people_get_other_rows_but_for_a_small_overlap(points, names, n_shared):
    X, y = points
    one, two = team(X, names[0]) + team(X[::-1], names[1])
    asked = Counter()
    for _ in range(21):
        shown = [(learner, learner.query()[0]) for learner in (one, two)]
        for learner, row in shown:
            asked[name := learner.frame.index[row]] += 1
            learner.teach(row, y[name])
    assert Counter(asked.values()) == Counter({1: 42 - 2 * n_shared, 2: n_shared})
    assert (one.history["reason"] == "second opinion").sum() == n_shared
    assert one.people["n_labeled"].tolist() == ([21, 21] if n_shared else [42])


def test_batches_do_not_collide_and_held_rows_come_free(points, monkeypatch):
    one, two = team(points[0][:30], "first", "second")
    mine = one.query(20).tolist()
    theirs = two.query(20).tolist()
    assert (sorted(mine + theirs), one.query(20).size) == (list(range(30)), 20)
    for row in theirs:
        two.teach(row, "up")
    assert two.query(25).size >= 20  # Rather a row twice than nothing to do.
    monkeypatch.setattr(seats, "_PROGRAM_SECONDS", -1)
    one.query()
    assert two.people["is_here"].to_dict() == {"second": True}


def test_labeling_goes_on_when_the_seats_are_damaged(points):
    one, two = team(points[0], "first", "second")
    Path(".team.sqlite-seats").write_bytes(b"damaged" * 100)
    assert one.query().size == 1
    assert one.query()[0] != two.query()[0]


def test_two_tabs_under_one_name_do_not_undo_or_replace_each_others_answers(points):
    one, two = team(points[0], None, None)
    one.teach(0, "up")
    assert two.undo() is None
    two.teach(0, "down")
    assert two.disagreements["label"].tolist() == CLASSES
    assert (two.undo(), two.undo(), labeled(one)) == (0, None, {0: "up"})


def test_alpha_is_that_of_krippendorffs_example(points):
    """Krippendorff, Computing Krippendorff's Alpha-Reliability (2011), nominal data with gaps."""
    said = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    learners = team(points[0], *"ABCD", classes=range(1, 6))
    for learner, labels in zip(learners, said, strict=True):
        for row, label in enumerate(labels):
            if label != ".":
                learner.teach(row, int(label))
    before = learners[0].agreement
    assert (round(before.alpha, 3), before.n_rows, before.n_agreed) == (0.743, 11, 8)
    for row in learners[0].disagreements["row"].unique():
        learners[0].settle(row, 5)
    assert learners[1].disagreements.empty
    assert learners[1].labels[[1, 5, 7]].tolist() == [5, 5, 5]
    assert learners[1].agreement == before
    assert (learners[0].undo(), learners[1].disagreements["row"].unique().tolist()) == (7, [7])


def test_one_class_alone_gives_no_alpha(points):
    for learner in team(points[0], "first", "second"):
        learner.teach(0, "up")
    assert (np.isnan(learner.agreement.alpha), learner.agreement.n_agreed) == (True, 1)


def test_a_name_given_late_covers_the_earlier_answers_and_a_new_name_does_not(points):
    (learner,) = team(points[0], None)
    answer(learner, points[1], 2)
    for name in ("first", "second"):
        learner.who = name
        answer(learner, points[1], 1)
    assert team(points[0], "first")[0].people["n_labeled"].to_dict() == {"first": 3, "second": 1}


def test_an_export_marks_disputed_rows(points):
    one, two = team(points[0], "first", "second")
    for learner, labels in ((one, ["up", "up"]), (two, ["up", "down"])):
        for row, label in enumerate(labels):
            learner.teach(row, label)
    one.export("out.csv")
    assert np.flatnonzero(pd.read_csv("out.csv")["label_disputed"]).tolist() == [1]


def test_classes_are_renamed_merged_and_removed_for_everyone_and_undone(points):
    listed = ["up", "dwon", "flat"]
    one, two = team(points[0], "first", "second", classes=listed)
    for row, label in enumerate([*listed, "Up"]):
        two.teach(row, label)
    states = []
    for edit in (
        lambda: one.rename_class("dwon", "down"),
        lambda: one.rename_class("Up", "up"),
        lambda: one.remove_class("flat"),
        lambda: one.add_class("odd"),
    ):
        states.append((labeled(two), two.classes))
        edit()
    for learner in (two, ActiveLearner(points[0], listed, path=one.path)):
        assert (labeled(learner), learner.classes) == (
            {0: "up", 1: "down", 3: "up"},
            [*CLASSES, "odd"],
        )
    assert list(two.votes(points[0])) == two.classes
    for state in reversed(states):
        assert one.undo() is None
        assert (labeled(two), two.classes) == state
    one.redo()
    two.teach(9, "dwon")
    assert labeled(one)[9] == labeled(one)[1] == "down"


def test_the_default_file_is_found_by_its_old_and_its_corrected_classes(points):
    (first := ActiveLearner(points[0], ["pu", "dwon"])).teach(0, "pu")
    first.rename_class("pu", "up")
    first.rename_class("dwon", "down")
    for classes in (["pu", "dwon"], CLASSES):
        again = ActiveLearner(points[0], classes)
        assert (labeled(again), again.classes) == ({0: "up"}, CLASSES)


def test_two_classes_can_trade_names(points):
    learner = in_memory(points[0], CLASSES)
    learner.teach(0, "up")
    learner.teach(1, "down")
    for old, new in (("up", "x"), ("down", "up"), ("x", "down")):
        learner.rename_class(old, new)
    learner.teach(2, "up")
    assert labeled(learner) == {0: "down", 1: "up", 2: "up"}


def test_a_label_can_be_cleared_whoever_gave_it(points):
    learner = in_memory(points[0], CLASSES, y=pd.Series({0: "up"}, index=range(200)))
    learner.teach(0, "down")
    learner.skip(0)
    learner.clear(0)
    assert learner.counts["open"] == 200
    assert (learner.undo(), labeled(learner)) == (0, {0: "down"})
