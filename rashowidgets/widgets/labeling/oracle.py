"""Known labels that answer in the user's place, and a baseline that asks for random rows."""

import threading
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.active import ActiveLearner, Refit, intake
from rashowidgets.runtime.arrays import some_rows
from rashowidgets.runtime.notices import muted
from rashowidgets.widgets.controls import Controls
from rashowidgets.widgets.labeling.card import CardView

MAX_MEASURED = 5000
_PACES = {"slow": 1.5, "medium": 0.5, "fast": 0.0}  # seconds between rows


def read_oracle(classes: Any, oracle: Any, index: pd.Index) -> tuple[list[Any], dict[int, Any]]:
    """The classes, and the known labels by position."""
    if isinstance(oracle, Hashable) and not isinstance(oracle, tuple | range):
        raise TypeError(
            "oracle must hold a label for each row. For a column, take it out of the table: "
            "rw.label(df.drop(columns=name), oracle=df[name])."
        )
    try:
        classes, truth, _ = intake.read_labels(classes, oracle, index)
    except ValueError as error:
        raise ValueError(f"The oracle cannot be used as y. {error}") from error
    if not truth:
        raise ValueError("oracle holds no label.")
    return classes, truth


class Oracle:
    """Measures the committee against ``truth``, beside a learner that trains on as many rows.

    Both are measured on the reserve, which neither trains on.
    """

    def __init__(self, learner: ActiveLearner, truth: dict[int, Any]) -> None:
        self.learner, self.truth = learner, truth
        known = np.fromiter(truth, int)
        is_reserved = learner.status["reserved"].to_numpy()[known]
        self._open = known[~is_reserved]
        measured = known[is_reserved] if is_reserved.any() else known
        measured = measured[some_rows(len(measured), MAX_MEASURED)]
        self._X, self._plain = learner.features.frame.iloc[measured], self._columns(measured)
        self._y = np.array([truth[row] for row in measured.tolist()], dtype=object)
        which = "reserved rows" if is_reserved.any() else "rows, the labeled ones included"
        self.scope = f"Both strategies on {len(measured):,} {which}."
        self._records: dict[int, tuple[int, float, float]] = {}
        self._measuring = threading.Lock()
        self._random: dict[int, float] = {}
        self.baseline: ActiveLearner | None = None
        if learner.table is not None and len(self._open) > 1:
            start = learner.refit().taught
            with muted():
                self.baseline = ActiveLearner(
                    self._columns(self._open),
                    learner.classes,
                    np.array([start.get(row) for row in self._open.tolist()], dtype=object),
                    committee="random",
                    path=":memory:",
                    check_share=0,
                )

    @property
    def curves(self) -> pd.DataFrame:
        """n_labels, and the accuracy of the committee and of the random baseline."""
        return pd.DataFrame(self._records.values(), columns=["n_labels", "committee", "random"])

    def measure(self) -> Refit:
        """Refit, add the committee to the curves, and drop what an undo has taken back."""
        with self._measuring:
            n, now = self.learner.counts["labeled"], self.learner.refit()
            kept = {at: record for at, record in self._records.items() if at < n}
            if now.models and self.baseline is not None:
                kept[n] = (
                    n,
                    self._accuracy(now, self._X),
                    self._random_accuracy(self.baseline, now.n_labels),
                )
            self._records = kept
        return now

    def _columns(self, rows: np.ndarray) -> pd.DataFrame:
        """What the baseline's forest reads: the plain columns, and topics for any others."""
        learner = self.learner
        names = list(learner.table.schema.names) if learner.table else []
        plain, topics = learner.features.frame.iloc[rows][names], learner.outline(rows)
        if topics is None:
            return plain
        return pd.concat([plain, pd.DataFrame(topics, plain.index).add_prefix("topic ")], axis=1)

    def _random_accuracy(self, baseline: ActiveLearner, n_trained: int) -> float:
        behind = n_trained - baseline.counts["labeled"]
        if behind >= 0 and n_trained not in self._random:
            for row in baseline.query(behind, wait=False).tolist():
                baseline.teach(row, self.truth[self._open[row]])
            self._random[n_trained] = self._accuracy(baseline.refit(), self._plain)
        return self._random.get(n_trained, np.nan)

    def _accuracy(self, refit: Refit, X: pd.DataFrame) -> float:
        if not (refit.models and refit.schema):
            return float((self._y == refit.classes[0]).mean()) if refit.classes else np.nan
        return float((refit.models.predict(refit.schema.rows(X)) == self._y).mean())


class Player(Controls):
    """Step and Play. ``run`` is the app's."""

    def __init__(self, card: CardView, oracle: Oracle, run: Callable[..., Any]) -> None:
        super().__init__()
        self._card, self.oracle, self._run = card, oracle, run
        self._paused, self._stepping = threading.Event(), threading.Lock()
        hint = "Let the known labels answer this row"
        self.button("step", "Step", lambda: run(self.step, label=""), hint=hint)
        self.button("play", "Play", self._toggle, primary=True)
        self.choice("pace", "Pace", _PACES, value=_PACES["medium"])
        self._paused.set()

    def step(self) -> bool:
        """Answer the row on the card, and say whether there was one. Never call it under the lock.

        A row whose label is not known is discarded.
        """
        card = self._card
        with self._stepping, muted():
            with self.acting():
                if (showing := card.showing) is None:
                    return False
                known = self.oracle.truth.get(showing.row)
                choice = "discard" if known is None else card.position_of(known)
                receipt = card.record(showing, choice)
            self.oracle.measure()
            with self.acting():
                card.advance(receipt)
        return True

    def play(self) -> None:
        if self._paused.is_set():
            self._paused.clear()
            self.configure("play", label="Pause")
            self._play_on()

    def pause(self) -> None:
        self._paused.set()
        self.configure("play", label="Play")

    def close(self) -> None:
        self._paused.set()
        super().close()

    def _toggle(self) -> None:
        (self.play if self._paused.is_set() else self.pause)()

    def _play_on(self) -> None:
        """One step is one task, so that the views get their turn between steps."""
        stepped: list[bool] = []
        self._run(
            lambda: not self._paused.wait(self["pace"]) and self.step(),
            stepped.append,
            label="",
            key="play",
            after=lambda: self._play_on() if any(stepped) else self.pause(),
        )
