"""The label file under full disks, lost files, interrupts and killed writers."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rashowidgets import ActiveLearner
from rashowidgets.active import NotSavedError
from rashowidgets.runtime.notices import Notice
from tests.active.helpers import CLASSES, PATH, answer, labeled, run_sql


@pytest.mark.parametrize("fault", ["max_page_count = 1", "query_only = ON"])
def test_a_full_or_read_only_disk_changes_nothing(points, monkeypatch, fault):
    X = points[0].assign(text=[f"{n} {'long ' * 2000}" for n in range(200)])
    learner = ActiveLearner(X, CLASSES, path=PATH)
    (row,), connect = learner.query(), sqlite3.connect

    def connect_to_faulty_disk(*arguments, **options):
        db = connect(*arguments, **options)
        db.execute(f"PRAGMA {fault}")
        return db

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", connect_to_faulty_disk)
        with pytest.raises(NotSavedError, match=r"Not saved.*(full|readonly)"):
            learner.teach(row, "new")
        assert (labeled(learner), learner.classes, learner.query()) == ({}, CLASSES, [row])
    learner.teach(row, "up")
    assert len(learner.history) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="limits the size of a process's files")
def test_a_disk_that_fills_up_in_the_middle_of_a_write_loses_nothing():
    program = """
import resource, pandas as pd, rashowidgets as rw
X = pd.DataFrame({"x": [n % 7 for n in range(60)], "text": [f"{n} " * 400 for n in range(60)]})
learner, saved = rw.ActiveLearner(X, ["a"], path="labels.sqlite", committee="random"), []
before = resource.getrlimit(resource.RLIMIT_FSIZE)
for row, room in enumerate(range(0, 120_000, 2_000)):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
    try:
        learner.teach(row, "a")
        saved.append(row)
    except rw.active.NotSavedError:
        pass
    resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert learner.labels.dropna().index.tolist() == saved
learner.export("out.csv")
resource.setrlimit(resource.RLIMIT_FSIZE, (5_000, before[1]))
try:
    learner.export("out.csv")
except OSError:
    print(*saved)
"""
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    saved = list(map(int, output.split()))
    assert 0 < len(saved) < 45
    assert [len(pd.read_csv(path)) for path in Path().glob("out*")] == [60]
    assert run_sql("PRAGMA integrity_check") == [("ok",)]
    stored = run_sql("SELECT cells FROM events JOIN rows ON row = rows.uid ORDER BY time")
    assert [int(json.loads(cells)[1].split()[0]) for (cells,) in stored] == saved


def test_when_the_file_disappears_nothing_is_acknowledged_and_labels_can_be_rescued(points):
    learner = ActiveLearner(points[0], CLASSES, path=PATH)
    older_copy = learner.to_bytes()
    learner.teach(0, "up")
    PATH.unlink()
    with pytest.raises(NotSavedError):
        learner.teach(1, "up")
    with pytest.warns(Notice, match="cannot be read"):
        assert labeled(learner) == {0: "up"}
    PATH.write_bytes(older_copy)
    learner.teach(2, "down")
    assert labeled(learner) == {0: "up", 2: "down"}


@pytest.mark.parametrize("how", ["anew", "older copy", "older copy, used since"])
def test_a_live_learner_writes_back_what_its_file_has_lost(points, how):
    X, y = points
    learner = ActiveLearner(X, CLASSES, path=PATH)
    answer(learner, y, 1)
    older = learner.to_bytes()
    answer(learner, y, 5)
    known = labeled(learner)
    PATH.unlink()
    PATH.write_bytes(b"" if how == "anew" else older)
    if how != "older copy":
        other = ActiveLearner(X, CLASSES, path=PATH, who="second")
        known |= {row: y[row] for row in answer(other, y, 8)}
    assert labeled(learner) == known
    assert labeled(ActiveLearner(X, path=PATH)) == known


def test_nothing_is_written_into_another_tasks_file_of_the_same_name(points):
    (learner := ActiveLearner(points[0], CLASSES, path=PATH, question="Rising?")).teach(0, "up")
    PATH.unlink()
    ActiveLearner(points[0], CLASSES, path=PATH, question="Falling?")
    with pytest.raises(NotSavedError, match="another table or task"):
        learner.teach(1, "up")
    assert run_sql("SELECT * FROM events") == []


@pytest.mark.parametrize("step", ["_catch_up", "_note", "_take", "_add"])
def test_an_interrupt_does_not_leave_the_learner_behind_its_file(points, monkeypatch, step):
    learner = ActiveLearner(points[0], CLASSES, path=PATH)
    learner.teach(0, "up")
    real = getattr(learner._store, step)

    def interrupted(*arguments, **options):
        if len(run_sql("SELECT * FROM events")) == 2:
            raise KeyboardInterrupt
        return real(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(learner._store, step, interrupted)
        with pytest.raises(KeyboardInterrupt):
            learner.teach(1, "new")
    assert (learner.classes[-1], labeled(learner)) == ("new", {0: "up", 1: "new"})
    assert learner.undo() == 1


# One interpreter forks a writer for each line that it is sent, which saves importing again.
WRITERS = """
import os, sys, numpy as np, rashowidgets as rw
X, Learner = np.random.default_rng(0).normal(size=(5000, 2)), rw.ActiveLearner
for line in sys.stdin:
    path, start, stop = line.split()
    if not os.fork():
        os.write(1, f"pid {os.getpid()}\\n".encode())
        learner = Learner(X, [0, 1], path=path, committee="random")
        for row in range(int(start), int(stop)):
            learner.teach(row, row % 2)
            os.write(1, f"saved {row}\\n".encode())
        os._exit(0)
    if stop == "5000":
        os.wait()
        os.write(1, b"ended 0\\n")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks after importing numpy")
def test_killed_writers_and_concurrent_writers_lose_no_acknowledged_label():
    X, rng = np.random.default_rng(0).normal(size=(5000, 2)), np.random.default_rng(0)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([sys.executable, "-c", WRITERS], **pipes) as parent:
        messages = ((kind, int(n)) for kind, n in map(str.split, parent.stdout))
        acknowledged = set()
        for attempt in range(12):
            print(PATH, 400 * attempt, 5000, file=parent.stdin)
            _, pid = next(messages)
            if attempt > 1:  # The first are killed while they make or open the file.
                acknowledged.add(next(messages)[1])
            time.sleep(rng.uniform(0, 0.03))
            os.kill(pid, signal.SIGKILL)
            acknowledged.update(row for _, row in iter(messages.__next__, ("ended", 0)))
            history = ActiveLearner(X, [0, 1], path=PATH, committee="random").history
            assert acknowledged <= set(history["row"])
            assert len(history) <= len(acknowledged) + attempt + 1
            assert history["row"].is_unique
            assert (history["label"] == history["row"] % 2).all()

        print("shared.sqlite 0 60\nshared.sqlite 60 120", file=parent.stdin, flush=True)
        parent.stdin.close()
        assert sorted(row for kind, row in messages if kind == "saved") == list(range(120))
    shared = ActiveLearner(X, path="shared.sqlite", committee="random")
    assert labeled(shared) == {row: row % 2 for row in range(120)}
