"""The learner, its committees and the app, beside a scikit-learn forest that asks when unsure.

We write each label to disk. The forest keeps its labels in memory and encodes the table once.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.ensemble import RandomForestClassifier

import rashowidgets as rw
from benchmarks.breadth.calls import Call
from benchmarks.breadth.tables import Data, encoder
from benchmarks.harness import sized

START, STEPS, SHEET_CELLS = 60, sized(20, 2), 100_000


class PlainLoop:
    def __init__(self, data: Data) -> None:
        self.encoder, self.y = encoder(), data.labels.to_numpy()
        self.X = self.encoder.fit_transform(data.X)
        self.known = np.arange(len(self.y)) < START
        self.forest = RandomForestClassifier(sized(100, 5), random_state=0)

    def step(self, n: int = 1) -> None:
        self.forest.fit(self.X[self.known], self.y[self.known])
        sureness = self.forest.predict_proba(self.X[~self.known]).max(axis=1)
        self.known[np.flatnonzero(~self.known)[np.argsort(sureness)[:n]]] = True

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.forest.predict(self.encoder.transform(X))


def answer(learner: rw.ActiveLearner, data: Data, steps: int, batch: int = 1) -> None:
    for _ in range(steps):
        for row in learner.query(batch):
            learner.teach(row, data.labels.iloc[row])


def settings(data: Data, path: Any) -> dict[str, Any]:
    given = data.labels.where(np.arange(len(data.X)) < START)
    return {"classes": sorted(set(data.labels)), "y": given, "path": path}


def learner_calls(data: Data, folder: Path) -> Iterator[Call]:
    made: list[Any] = []

    def open_ours() -> None:
        made.append(rw.ActiveLearner(data.X, **settings(data, folder / "learner.sqlite")))
        made[0].query()

    def open_plain() -> None:
        made.append(PlainLoop(data))
        made[1].step()

    yield Call(f"Open with {START} labels, first `query`", open_ours, open_plain)
    learner, plain = made
    steps = f"{STEPS} x `teach` and `query`"
    yield Call(steps, lambda: answer(learner, data, STEPS), plain.step, 1 / STEPS)
    yield Call(
        "`query(10)` and its answers", lambda: answer(learner, data, 1, 10), lambda: plain.step(10)
    )
    learner.refit()
    yield Call("`predict`", lambda: learner.predict(data.new), lambda: plain.predict(data.new))

    def report() -> Any:
        figure = Figure()
        rw.plots.pool_map(learner, figure.subplots())
        learner.merge(learner.to_bytes())
        return learner.explain(0), learner.advice, learner.history, learner.progress

    yield Call("`explain`, `advice`, `history`, `progress`, `merge`, `pool_map`", report)

    def predicted(rows: int) -> pd.DataFrame:
        return data.X[:rows].assign(prediction=plain.forest.predict(plain.X[:rows]))

    yield Call(
        "`export` to CSV",
        lambda: learner.export(folder / "ours.csv"),
        lambda: predicted(len(data.X)).to_csv(folder / "plain.csv"),
    )
    rows = SHEET_CELLS // data.X.shape[1]
    part = rw.ActiveLearner(data.X[:rows], y=learner.labels[:rows], path=":memory:")
    yield Call(
        f"`export` to xlsx, up to {SHEET_CELLS:,} cells",
        lambda: part.export(folder / "ours.xlsx"),
        lambda: predicted(rows).to_excel(folder / "plain.xlsx"),
    )

    half = data.labels.where(np.arange(len(data.X)) % 2 == 0)
    rw.ActiveLearner(data.X, y=half, path=folder / "half.sqlite")
    yield Call(
        "Reopen a file with half of the rows labeled, first `query`",
        lambda: rw.ActiveLearner(data.X, path=folder / "half.sqlite").query(),
    )


def committee_calls(data: Data) -> Iterator[Call]:
    plain = PlainLoop(data)
    for name, steps in {"forest": 5, "top": 5, "unique": 5, "swag": 1}.items():
        learner = rw.ActiveLearner(data.X, committee=name, **settings(data, ":memory:"))
        yield Call(
            f'`"{name}"`: {steps} x `teach` and `query`',
            partial(answer, learner, data, steps),
            plain.step if name == "forest" else None,
            1 / steps,
        )

    def plain_point() -> None:
        plain.step()
        plain.forest.predict(plain.X[: len(plain.X) // 5])

    def study() -> None:
        design = {"n_start": START, "budget": 9, "repeats": 2, "n_jobs": sized(-1, 1)}
        rw.compare(rw.simulate(data.X, data.labels, **design))

    yield Call("`simulate` (3 committees, 10 points, 2 repeats)", study, plain_point, 1 / 60)


def app_calls(data: Data, folder: Path) -> Iterator[Call]:
    made: list[Any] = []
    path = folder / "app.sqlite"
    yield Call("App: open", lambda: made.append(rw.label(data.X, **settings(data, path)).wait()))
    (app,) = made

    def press(action: str, **payload: Any) -> None:
        with app.acting():
            app.card.act(action, **payload)

    def label() -> None:
        choice = app.learner.classes.index(data.labels.iloc[app.row])
        press("answer", ticket=app.card.card["ticket"], choice=choice)

    def turn() -> None:
        label()
        press("undo")
        with app.acting():
            app.pool.finder.operate("row", "77")

    yield Call("App: answer, undo and go to a row, each to its card", turn)
    app.wait()
    yield Call("App: answer, and every view follows", lambda: (label(), app.wait()))
    app.close()
    simulated = rw.label(data.X, oracle=data.labels).step(10)
    yield Call("App: 5 steps of an oracle and its baseline", lambda: simulated.step(5))
    simulated.close()


def calls(data: Data) -> Iterator[Call]:
    with TemporaryDirectory() as folder:
        yield from learner_calls(data, Path(folder))
        yield from committee_calls(data)
        yield from app_calls(data, Path(folder))
