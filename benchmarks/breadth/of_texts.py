"""Labeling texts, own features and pictures, beside a logistic regression that asks when unsure.

A shape gives the number of texts and, by its columns, the words in each. The plain loop keeps its
labels in memory and encodes the texts once.
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

import rashowidgets as rw
from benchmarks.breadth.calls import Call
from benchmarks.breadth.of_labeling import START, STEPS, answer, settings
from benchmarks.breadth.tables import Data
from benchmarks.harness import sized
from benchmarks.text_speed import made_up_texts
from rashowidgets.runtime.blas import one_blas_thread

PICTURES = sized(1_000, 80)


class PlainLoop:
    def __init__(self, data: Data) -> None:
        self.words, self.y = TfidfVectorizer(), data.labels.to_numpy()
        self.X = self.words.fit_transform(data.X["text"])
        self.known = np.arange(len(self.y)) < START
        self.model = LogisticRegression()
        self.step()

    @one_blas_thread()  # or its fits stall, which would flatter us
    def step(self) -> None:
        self.model.fit(self.X[self.known], self.y[self.known])
        chances = np.sort(self.model.predict_proba(self.X[~self.known]))
        self.known[np.flatnonzero(~self.known)[np.argmin(chances[:, -1] - chances[:, -2])]] = True

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.model.predict(self.words.transform(X["text"]))


def opened(X: Any, data: Data, **more: Any) -> rw.ActiveLearner:
    learner = rw.ActiveLearner(X, **settings(data, ":memory:"), **more)
    learner.query()
    return learner


def word_calls(data: Data, folder: Path) -> Iterator[Call]:
    made: list[Any] = []
    yield Call(
        f"Open with {START} labels, first `query`",
        lambda: made.append(opened(data.X, data)),
        lambda: made.append(PlainLoop(data)),
    )
    learner, plain = made
    steps = f"{STEPS} x `teach` and `query`"
    yield Call(steps, lambda: answer(learner, data, STEPS), plain.step, 1 / STEPS)
    yield Call("`predict`", lambda: learner.predict(data.new), lambda: plain.predict(data.new))
    word = data.X["text"].iloc[0].split()[0]
    yield Call("`search`", lambda: learner.search(word), lambda: data.X["text"].str.contains(word))
    yield Call("`explain`", lambda: learner.explain(0))
    yield Call("`alike` and `second_look`", lambda: (learner.alike(), learner.second_look))
    yield Call("`export`, calibrated", lambda: learner.export(folder / "texts.csv"))
    finder = opened(data.X, data, find=0)
    yield Call(f"`find`: {steps}", lambda: answer(finder, data, STEPS), plain.step, 1 / STEPS)
    yield Call("Its `recall` and `advice`", lambda: (finder.recall, finder.advice))


def vector_calls(data: Data, folder: Path) -> Iterator[Call]:
    random = np.random.default_rng(0)
    vectors = random.normal(size=(len(data.X), 384)) + 0.2 * np.eye(384)[data.labels]
    yield Call("Open with 384 `features`", lambda: opened(data.X, data, features=vectors))
    few = data._replace(X=data.X[:PICTURES], labels=data.labels[:PICTURES])
    (scans := folder / "scans").mkdir()
    for row, label in enumerate(few.labels):
        pixels = random.integers(100, size=(128, 128), dtype=np.uint8)
        pixels[32 * label : 32 * (label + 1)] += 150
        Image.fromarray(pixels).save(scans / f"{row:04}.jpg")
    yield Call(f"Open a folder of up to {PICTURES:,} pictures", lambda: opened(scans, few))


def app_calls(data: Data) -> Iterator[Call]:
    made: list[Any] = []
    given = settings(data, ":memory:")
    yield Call("App: open", lambda: made.append(rw.label(data.X, **given).wait()))
    (app,) = made

    def confirm_grid() -> None:
        with app.acting():
            app.card.act("grid", room=400)
        card = app.wait().card.card
        with app.acting():
            app.card.act("answer", ticket=card["ticket"], choice=card["grid"]["choices"])
        app.wait()

    yield Call("App: open a grid, confirm it, and every view follows", confirm_grid)
    app.close()


def calls(data: Data) -> Iterator[Call]:
    n_rows, n_words = data.X.shape
    X, topics = made_up_texts(2 * n_rows, n_words)
    data = data._replace(X=X[:n_rows], labels=pd.Series(topics[:n_rows]), new=X[n_rows:])
    with TemporaryDirectory() as folder:
        yield from word_calls(data, Path(folder))
        yield from vector_calls(data, Path(folder))
        yield from app_calls(data)
