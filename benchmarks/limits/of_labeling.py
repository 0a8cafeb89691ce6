"""The limits of the labeling loop, its file and its app."""

import sqlite3
from collections.abc import Callable
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch
from zipfile import ZipFile

import numpy as np
import pandas as pd

import rashowidgets as rw
from benchmarks.breadth.tables import Shape, make
from benchmarks.harness import sized
from benchmarks.limits.trials import Trial
from benchmarks.text_speed import made_up_texts
from rashowidgets.active import NotSavedError
from rashowidgets.active.committees import TopTrees
from rashowidgets.active.store import labelfile
from rashowidgets.widgets.labeling.previews import Previews

Work = Callable[[], Any]


def started(X: pd.DataFrame, y: pd.Series, n_labels: int, **settings: Any) -> rw.ActiveLearner:
    given = y.where(np.arange(len(y)) < n_labels)
    return rw.ActiveLearner(X, sorted(set(y)), given, path=":memory:", **settings)


def answer(app: Any) -> Any:
    with app.acting():
        app.card.act("answer", ticket=app.card.card["ticket"], choice=0)
    assert app.wait().why.change.title == app.card.card["problem"] == ""
    return app


def labeling(shape: Shape, n_labels: int, n_voted: int) -> Callable[[], Work]:
    """Open the app, answer a row, and predict every row."""

    def prepare() -> Work:
        X, y, *_ = make(shape)

        def work() -> None:
            app = answer(rw.label(learner := started(X, y, n_labels)))
            assert learner.counts["labeled"] == n_labels + 1
            assert len(learner.refit().rows) == len(app.pool.view.dots["x"]) == n_voted
            assert sum(bool(c["key"]) for c in app.card.classes) == min(len(learner.classes), 29)
            assert len(learner.predict(X)) == len(X)

        return work

    return prepare


def texts(n_rows: int, n_words: int, n_labels: int, n_voted: int, **settings: Any) -> Work:
    """Open the app, answer a row, and search for a word."""
    X, topics = made_up_texts(n_rows, n_words)

    def work() -> None:
        app = answer(rw.label(learner := started(X, pd.Series(topics), n_labels, **settings)))
        assert len(learner.refit().rows) == n_voted
        assert len(app.pool.view.dots["x"]) <= 20_000
        assert len(learner.search(X["text"].iloc[-1].split()[0]))

    return work


def too_many_classes() -> Work:
    X = make(Shape(3_000, 25)).X
    return lambda: rw.ActiveLearner(X, range(101), path=":memory:")


def merging_too_many_classes() -> Work:
    X = make(Shape(3_000, 25)).X
    ours, theirs = (rw.ActiveLearner(X, range(n, n + 100), path=":memory:") for n in (0, 1))
    return lambda: ours.merge(theirs.to_bytes())


def depth_of_top_trees() -> Work:
    X, y, *_ = make(Shape(3_000, 10))

    def work() -> None:
        for committee, depth in [("top", 3), (TopTrees(max_depth=4), 4)]:
            models: Any = started(X, y, 100, committee=committee).models
            assert max(tree.depth for tree in models) == depth

    return work


def sheet(rows: int, columns: int) -> Callable[[], Work]:
    """An export adds two columns."""

    def prepare() -> Work:
        X = np.random.default_rng(0).normal(size=(rows, columns - 2))
        learner = rw.ActiveLearner(X, path=":memory:")

        def work() -> None:
            with TemporaryDirectory() as folder:
                learner.export(path := Path(folder) / "labels.xlsx")
                with ZipFile(path) as archive:
                    assert archive.read("xl/worksheets/sheet1.xml").count(b"<row ") == rows + 1

        return work

    return prepare


def locked_file() -> Work:
    wait = sized(nullcontext(), patch.object(labelfile, "_LOCK_WAIT_SECONDS", 0.1))

    def work() -> None:
        with wait, TemporaryDirectory() as folder:
            learner = rw.ActiveLearner({"x": [1, 5, 2]}, path=Path(folder) / "labels.sqlite")
            with closing(sqlite3.connect(learner.path)) as other:
                other.execute("BEGIN IMMEDIATE")
                try:
                    learner.teach(0, "a")
                except NotSavedError:
                    assert not learner.labels.count()
                else:
                    raise AssertionError("The label was acknowledged.")

    return work


def card_faces() -> Work:
    def preview(made: Any) -> Any:
        return Previews(pd.DataFrame({"x": [1]}), lambda row: made).of(0)

    def work() -> None:
        assert preview(dict.fromkeys(range(300), 0)).fields[-1] == ("299", "0")
        assert "1 more column" in preview(dict.fromkeys(range(301), 0)).fields[-1][1]
        assert preview("a" * 50_000).content == "a" * 50_000
        assert preview("a" * 50_001).content.endswith("(1 more character)")
        assert preview(bytes(20_000_000)).kind == "image"
        assert "over 20 MB" in preview(bytes(20_000_001)).problem

    return work


def large_rivals() -> Work:
    X, y, *_ = make(Shape(3_000, 25))

    def work() -> None:
        app = answer(rw.label(started(X, y, 1_000, committee="forest")))
        assert not app.why.trees.trees
        assert app.why.others.hint.startswith("• If ")

    return work


def long_oracle() -> Work:
    X, y, *_ = make(Shape(sized(200_000, 300), 10))

    def work() -> None:
        app = rw.label(X, oracle=y).step(10)
        assert f"{sized('5,000', '')} reserved rows" in app.progress.accuracy_panel.heading.hint
        assert len(app.curves)

    return work


TRIALS = [
    Trial(
        "Labeling: 100 classes, 29 with a key",
        labeling(*sized((Shape(20_000, 25, 100), 2_000, 20_000), (Shape(300, 5), 20, 300))),
    ),
    Trial("Labeling: 101 classes", too_many_classes, "100 classes"),
    Trial("Labeling: 101 classes by a merge", merging_too_many_classes, "100 classes"),
    Trial(
        "Labeling: 1,000,000 x 15, voted on 20,000 rows",
        labeling(Shape(1_000_000, 15), 500, 20_000),
        gigabytes=4,
    ),
    Trial("Labeling: 600 x 20,000, voted on 500 rows", labeling(Shape(600, 20_000), 50, 500)),
    Trial(
        "Labeling: 40 columns of 1,000 categories, 10,000 labels",
        labeling(Shape(50_000, 200, categories=1_000), 10_000, 20_000),
        gigabytes=4,
    ),
    Trial("Labeling: 100,000 labels", labeling(Shape(200_000, 10), 100_000, 20_000)),
    Trial(
        "Texts: 2,000 of over 10,000 characters",
        partial(texts, *sized((2_000, 5_000, 100, 2_000), (100, 10, 20, 100))),
    ),
    Trial("Texts: 200,000, voted on 20,000", partial(texts, 200_000, 40, 100, 20_000)),
    Trial("Texts: 20,000 labels", partial(texts, 40_000, 40, 20_000, 20_000)),
    Trial(
        "Texts: `find` among 300,000, ranking 250,000",
        partial(texts, 300_000, 20, 100, 250_000, find=0),
    ),
    Trial('Labeling: `"top"` trees of depth 3, and of 4 on request', depth_of_top_trees),
    Trial("Export to xlsx: 1,048,575 rows", sheet(sized(1_048_575, 10), 3), seconds=120),
    Trial("Export to xlsx: 1,048,576 rows", sheet(1_048_576, 3), "Export to .csv"),
    Trial("Export to xlsx: 16,384 columns", sheet(10, 16_384)),
    Trial("Export to xlsx: 16,385 columns", sheet(10, 16_385), "Export to .csv"),
    Trial("A label file that another writer holds for over 30 s", locked_file),
    Trial("The card at and past 300 fields, 50,000 characters and 20 MB", card_faces),
    Trial("Rival rules of over 20 leaves", large_rivals),
    Trial("An oracle for 200,000 rows, measured on 5,000", long_oracle),
]
