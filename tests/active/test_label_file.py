"""No acknowledged label is ever lost."""

import json
import os
import shutil
import sqlite3
import sys
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rashowidgets import ActiveLearner
from rashowidgets.active import LabelFileError
from rashowidgets.active.store import labelfile
from rashowidgets.runtime.notices import Notice
from tests.active.helpers import CLASSES, PATH, answer, in_memory, labeled, run_sql

FIXTURES = Path(__file__).parent / "fixtures"


def test_format_1_opens():
    """Never regenerate this file: it stands for those that users hold."""
    shutil.copy(FIXTURES / "format-1.sqlite", PATH)
    X = pd.read_csv(FIXTURES / "format-1.csv")
    learner = ActiveLearner(X[::-1], path=PATH, who="first")
    # Rows 2 and 3 are identical, and now come in the other order.
    assert labeled(learner) == {0: "keep", 1: "drop", 3: "keep", 2: "drop", 5: "später", 8: 3}
    assert learner.classes == ["keep", "drop", "später", 3]
    assert learner.counts == {"open": 4, "labeled": 6, "skipped": 1, "discarded": 1}
    assert learner.disagreements[["who", "label"]].to_numpy().tolist() == [
        ["first", "keep"],
        ["second", "drop"],
    ]
    assert learner.history.query("held_out")["row"].tolist() == [len(X) - 1 - 8]
    assert learner.redo() == len(X) - 1 - 9
    assert PATH.read_bytes() != (FIXTURES / "format-1.sqlite").read_bytes()


def test_format_1_becomes_format_2_at_the_first_write_and_keeps_every_record():
    shutil.copy(FIXTURES / "format-1.sqlite", PATH)
    X = pd.read_csv(FIXTURES / "format-1.csv")
    tables = ("header", "layouts", "rows", "events")
    before = [run_sql(f"SELECT * FROM {table}") for table in tables]
    learner = ActiveLearner(X, path=PATH)
    assert PATH.read_bytes() == (FIXTURES / "format-1.sqlite").read_bytes()
    learner.rename_class("keep", "kept")
    assert run_sql("PRAGMA user_version") == [(2,)]
    for table, records in zip(tables, before, strict=True):
        assert run_sql(f"SELECT * FROM {table}")[: len(records)] == records
    wanted = {0: "kept", 1: "drop", 2: "kept", 3: "drop", 5: "später", 8: 3}
    assert labeled(ActiveLearner(X, path=PATH)) == wanted


def test_format_2_opens():
    """Never regenerate this file either. It holds every action that format 2 added."""
    shutil.copy(FIXTURES / "format-2.sqlite", PATH)
    X = pd.read_csv(FIXTURES / "format-1.csv")
    learner = ActiveLearner(X, path=PATH, who="first")
    assert (learner.question, learner.classes) == ("Is it ripe?", ["ripe", "drop"])
    assert labeled(learner) == {0: "ripe", 1: "drop", 6: "ripe", 7: "ripe", 9: "drop"}
    assert (learner.agreement.n_rows, learner.agreement.n_agreed) == (2, 0)
    assert learner.disagreements["row"].tolist() == [1, 1]
    assert learner.undo() is None
    assert learner.unmatched["label"].tolist() == ["drop"]


def test_format_1_is_found_in_the_default_folder_with_the_same_reserve():
    Path("rashowidgets-labels").mkdir()
    shutil.copy(FIXTURES / "format-1.sqlite", "rashowidgets-labels/renamed.sqlite")
    X = pd.read_csv(FIXTURES / "format-1.csv")
    learner = ActiveLearner(X.loc[[10, 11]], ["keep", "drop"], path=":memory:", check_share=0.5)
    header = json.loads(
        run_sql("SELECT content FROM header", "rashowidgets-labels/renamed.sqlite")[0][0]
    )
    assert set(learner._store.keys.sketch) < set(header["sketch"])
    assert ActiveLearner(X, ["keep", "drop"]).path.name == "renamed.sqlite"
    assert np.flatnonzero(in_memory(X, check_share=0.3).status["reserved"]).tolist() == [1, 4, 11]


def test_the_file_stands_alone_and_says_who_when_and_why(points):
    X, y = points
    start = pd.Timestamp.now("UTC")
    asked = answer(ActiveLearner(X, CLASSES, path=PATH, who="first"), y, 10)
    records = run_sql(
        "SELECT cells, label, who, time, reason FROM events JOIN rows ON row = rows.uid"
        " ORDER BY time"
    )
    values, labels, who, times, reasons = zip(*records, strict=True)
    assert list(map(json.loads, values)) == X.iloc[asked].to_numpy().tolist()
    assert list(map(json.loads, labels)) == y[asked].tolist()
    assert set(who) == {"first"}
    assert start < pd.Timestamp(times[0]) < pd.Timestamp.now("UTC")
    assert (reasons[0], *reasons[-2:]) == ("varied", "varied", "spot check")
    assert run_sql("PRAGMA journal_mode") == [("delete",)]
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        run_sql("DELETE FROM events")


def test_running_the_cell_again_resumes_where_it_was(points):
    X, y = points
    first = ActiveLearner(X, CLASSES)
    answer(first, y, 12)
    upcoming = first.query(3).tolist()
    again = ActiveLearner(X, CLASSES)
    assert again.path.parent == Path.cwd() / "rashowidgets-labels"
    assert (labeled(again), len(again.history)) == (labeled(first), 12)
    assert again.query(3).tolist() == upcoming
    assert again.progress["n_labels"].tolist() == list(range(13))


def test_each_table_and_task_has_its_own_default_file(points):
    X = points[0]
    first = ActiveLearner(X, CLASSES)
    first.teach(0, "up")
    assert ActiveLearner(X.assign(d=X["a"] ** 2), [*CLASSES, "flat"]).path == first.path
    assert ActiveLearner(X).path == first.path
    others = [
        ActiveLearner(X + 1, CLASSES),
        ActiveLearner(X.add_prefix("x"), CLASSES),
        ActiveLearner(X, ["up", "left"]),
    ]
    assert len({first.path, *(other.path for other in others)}) == 4
    assert not any(map(labeled, others))
    others[-1].teach(0, "left")
    with pytest.raises(ValueError, match="several label files"):
        ActiveLearner(X)


def test_the_same_ids_or_classes_do_not_make_one_task(points):
    X = points[0]
    ActiveLearner(X.assign(key=range(200)), CLASSES, id="key").teach(3, "up")
    assert not labeled(ActiveLearner((X + 1).assign(key=range(200)), CLASSES, id="key"))
    targets = [(X[name] > 0).where(X.index < 40).to_numpy() for name in "aba"]
    paths = [ActiveLearner(X * 2, y=target).path for target in targets]
    assert paths[0] == paths[2] != paths[1]


def test_classes_that_fit_any_question_say_whose_labels_they_resume(points):
    X = points[0]
    (first := ActiveLearner(X, ["yes", "no"])).teach(0, "yes")
    second = ActiveLearner(X, ["yes", "no"], path=first.path.with_name("urgent.sqlite"))
    second.teach(1, "no")
    with pytest.warns(Notice):
        again = ActiveLearner(X, ["yes", "no"])
    assert (first.notices, second.notices, labeled(again)) == ((), (), {0: "yes"})
    assert "urgent.sqlite may also hold" in again.notices[0]
    assert f"on 1 row in rashowidgets-labels/{first.path.name}" in again.notices[1]
    ActiveLearner(X, CLASSES).teach(0, "up")
    assert ActiveLearner(X, CLASSES).notices == ()


def test_classes_spelled_another_way_do_not_start_over_silently(points):
    ActiveLearner(points[0], ["1", "2"]).teach(0, "1")
    with pytest.warns(Notice, match="its classes are '1', '2'"):
        ActiveLearner(points[0], [1, 2])


def test_a_file_takes_neither_another_task_nor_too_many_classes(points):
    X = points[0]
    (learner := ActiveLearner(X, range(100), path=PATH)).teach(0, 1)
    content = PATH.read_bytes()
    with pytest.raises(LabelFileError, match="another task"):
        ActiveLearner(X, CLASSES, path=PATH)
    with pytest.raises(ValueError, match="not 101"):
        ActiveLearner(X, [99, 100], path=PATH)
    with pytest.raises(ValueError, match="not 101"):
        learner.merge(in_memory(X, [99, 100]).to_bytes())
    assert PATH.read_bytes() == content


def test_a_dropped_column_is_named_rather_than_starting_over_silently(points):
    ActiveLearner(points[0], CLASSES).teach(0, "up")
    with pytest.warns(Notice, match=r"\['c'\]"):
        ActiveLearner(points[0].drop(columns="c"), CLASSES)


def test_memory_keeps_nothing(points):
    answer(learner := in_memory(points[0], CLASSES), points[1], 3)
    assert learner.path == ":memory:"
    assert not list(Path().iterdir())


def change_a_label(content):
    assert b'"down"' in content
    return content.replace(b'"down"', b'"dawn"')


def newer(content):
    return content[:60] + (3).to_bytes(4, "big") + content[64:]


@pytest.mark.parametrize(
    ("spoil", "why"),
    [
        (lambda content: content[: len(content) // 2], "damaged"),
        (lambda content: content[:8192] + b"\xff" * 4096 + content[12288:], "damaged"),
        (change_a_label, "damaged"),
        (lambda content: b"row,label\n1,up\n", "not a label file"),
        (lambda content: b"x", "not a label file"),
        (lambda content: content[:68] + bytes(4) + content[72:], "not a label file"),
        (newer, "newer format 3"),
    ],
)
@pytest.mark.parametrize("path", [PATH, None])
def test_an_unusable_file_is_refused_and_left_untouched(points, spoil, why, path):
    learner = ActiveLearner(points[0], CLASSES, path=path)
    learner.teach(0, "down")
    learner.path.write_bytes(spoiled := spoil(learner.path.read_bytes()))
    with pytest.raises(LabelFileError, match=why):
        ActiveLearner(points[0], CLASSES, path=path)
    with pytest.raises(LabelFileError, match=why):
        in_memory(points[0], CLASSES).merge(spoiled)
    assert [file.read_bytes() for file in learner.path.parent.glob("*.sqlite*")] == [spoiled]


@pytest.mark.parametrize("other", [lambda X: X + 1, lambda X: X.drop(columns="b")])
def test_a_file_that_matches_no_row_is_refused(points, other):
    X, y = points
    ActiveLearner(X, CLASSES, path=PATH).teach(0, "up")
    content = PATH.read_bytes()
    with pytest.raises(LabelFileError, match="matches no row"):
        ActiveLearner(other(X), [*CLASSES, "new"], y=y, path=PATH)
    assert PATH.read_bytes() == content


def test_a_network_path_of_windows_has_no_host_in_its_address(tmp_path):
    share = PureWindowsPath(r"\\server\team share\a#1.sqlite")
    assert labelfile.address(share) == "file:////server/team%20share/a%231.sqlite?mode=rw"
    assert labelfile.address(PureWindowsPath(r"C:\a.sqlite")) == "file:///C:/a.sqlite?mode=rw"
    (path := tmp_path / "50% ü.sqlite").touch()
    if sys.platform == "linux":  # where two slashes are one
        sqlite3.connect(labelfile.address(Path(f"/{path}")), uri=True).close()


@pytest.mark.skipif(sys.platform == "win32", reason="has no umask")
def test_the_default_folder_is_private_and_a_chosen_file_follows_the_umask(points):
    before = os.umask(0o002)
    try:
        own, shared = (ActiveLearner(points[0], CLASSES, path=path) for path in (None, PATH))
        shared.query()
    finally:
        os.umask(before)
    paths = own.path.parent, own.path, PATH, *Path().glob(".*-seats")
    assert [path.stat().st_mode & 0o777 for path in paths] == [0o700, 0o600, 0o664, 0o664]
    assert (own.path.parent / ".gitignore").read_text() == "*\n"


def test_the_default_file_is_found_for_the_unlabeled_rest_and_for_joined_tables(points):
    X = points[0]
    halves = [ActiveLearner(half, CLASSES) for half in (X[:100], X[100:])]
    halves[0].teach(0, "up")
    assert ActiveLearner(X[1:100], CLASSES).path == halves[0].path != halves[1].path
    halves[1].teach(0, "up")
    with pytest.warns(Notice, match="merge"):
        ActiveLearner(X, CLASSES)


def test_undo_and_redo_outlast_a_restart(points):
    def restart():
        return ActiveLearner(points[0], CLASSES, y=pd.Series({9: "up"}, index=range(200)))

    learner = restart()
    learner.teach(0, "up")
    learner.teach(0, "typo")
    learner.discard(0)
    assert (restart().undo(), labeled(restart())[0]) == (0, "typo")
    assert (restart().undo(), labeled(restart())[0], restart().classes) == (0, "up", ["up", "down"])
    assert [restart().undo(), restart().undo(), labeled(restart())] == [0, None, {9: "up"}]
    assert [restart().redo(), restart().redo(), labeled(restart())[0]] == [0, 0, "typo"]


ACTIONS = st.tuples(
    st.sampled_from(["up", "down", "discard", "undo", "undo", "redo"]), st.integers(0, 2)
)


@given(st.lists(ACTIONS, max_size=14))
def test_undo_and_redo_behave_as_two_stacks(actions):
    learner = in_memory(pd.DataFrame({"x": [1, 5, 2]}), CLASSES)
    done, undone = [], []
    for action, row in actions:
        if action in ("undo", "redo"):
            source, goal = (done, undone) if action == "undo" else (undone, done)
            assert getattr(learner, action)() == (source[-1][0] if source else None)
            goal += [source.pop()] if source else []
            continue
        learner.discard(row) if action == "discard" else learner.teach(row, action)
        if dict(done).get(row) != action:
            done, undone = [*done, (row, action)], []
    assert labeled(learner) == {row: a for row, a in dict(done).items() if a != "discard"}
    assert list(learner._store.verdicts) == list(dict(done[::-1]))[::-1]


@pytest.mark.parametrize("names", [("first", "second"), ("first", "first")])
def test_two_people_or_kernels_lose_nothing_and_see_their_disagreements(points, names):
    one, two = (ActiveLearner(points[0], CLASSES, who=who) for who in names)
    one.teach(0, "up")
    two.teach(0, "down")
    one.teach(1, "up")
    two.teach(2, "down")
    assert labeled(one) == labeled(two) == {0: "down", 1: "up", 2: "down"}
    assert one.disagreements[["row", "label", "current"]].to_numpy().tolist() == [
        [0, "up", False],
        [0, "down", True],
    ]
    assert one.undo() == 1
    one.teach(0, "down")
    assert two.disagreements.empty


def test_a_clock_that_is_behind_cannot_bury_a_new_label(points, monkeypatch):
    learner = in_memory(points[0], CLASSES)
    learner.teach(0, "up")

    class Behind(labelfile.datetime):
        @classmethod
        def now(cls, zone):
            return cls(2001, 1, 1, tzinfo=zone)

    monkeypatch.setattr(labelfile, "datetime", Behind)
    learner.teach(0, "down")
    assert learner.history["label"].tolist() == ["up", "down"]


def test_merging_is_idempotent_and_gives_one_result_in_either_order(points):
    X = points[0]
    one = ActiveLearner(X, CLASSES, path=PATH, who="first")
    one.teach(0, "up")
    stale = one.to_bytes()
    two = in_memory(X[::-1].assign(d=X["a"] * 2), [*CLASSES, "flat"], who="second")
    assert two.merge(stale) == 1
    one.undo()
    one.teach(1, "up")
    two.teach(198, "down")
    two.merge(PATH)
    assert (two.merge(stale), two.merge(PATH)) == (0, 0)
    assert labeled(two) == {1: "down"}
    one.merge(two.to_bytes())
    assert one.classes == [*CLASSES, "flat"]
    assert labeled(one) == {1: "down"}
    assert len(one.disagreements) == len(two.disagreements) == 2
    with pytest.raises(LabelFileError, match="another task"):
        in_memory(X, ["cat", "dog"]).merge(PATH)
    with pytest.raises(LabelFileError, match="missing or empty"):
        one.merge("absent.sqlite")


def test_given_labels_are_stored_once_and_yield_to_answers(points):
    X, y = points
    given = y.where(y.index < 20)
    ActiveLearner(X, y=given, path=PATH).teach(0, "other")
    given[1] = "up" if y[1] == "down" else "down"
    learner = ActiveLearner(X, y=given, path=PATH)
    assert labeled(learner) == given.dropna().to_dict() | {0: "other"}
    assert labeled(ActiveLearner(X, path=PATH)) == labeled(learner)
    assert len(learner.history) == 22
    assert learner.disagreements.empty
