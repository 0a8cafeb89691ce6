"""What the labels amount to: the committee, how good it is, and the table with its predictions."""

import os
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.active import export, reports
from rashowidgets.active.checks.accuracy import Accuracy
from rashowidgets.active.checks.advice import Advice, advise_search
from rashowidgets.active.checks.calibration import GUESSING
from rashowidgets.active.checks.recall import Recall, find_curve, recall_in
from rashowidgets.active.committees import Committee
from rashowidgets.active.committees.blend import trust
from rashowidgets.active.features import Features
from rashowidgets.active.labeler import Labeler
from rashowidgets.active.querying.pool import Pool, Refit
from rashowidgets.active.querying.trainer import Trainer
from rashowidgets.active.store.records import Label
from rashowidgets.active.vectors.meaning import Embedding
from rashowidgets.models import ModelSet
from rashowidgets.runtime.notices import notify


class Results(Labeler):
    """A labeler with a committee. `ActiveLearner` sets it up, and adds the asking."""

    committee: Committee
    features: Features
    target_recall: float
    embedding: Embedding | None = None
    _trainer: Trainer
    _reported: Embedding | None = None

    # The result

    def to_frame(self, predictions: bool = True) -> pd.DataFrame:
        """Give the table with its labels. A prediction never stands in the ``label`` column.

        Parameters
        ----------
        predictions : bool
            Whether to add the committee's predictions.

        Returns
        -------
        DataFrame
            It adds label, label_source ("labeled", "predicted", "discarded" or "unlabeled"),
            label_disputed (with several people), prediction, prediction_votes,
            prediction_probability (calibrated on labels that were not learned) and
            prediction_accuracy.
        """
        added = self._added_columns(predictions).set_axis(self.frame.index)
        return pd.concat([self.frame, added], axis=1)

    def export(self, path: str | os.PathLike, predictions: bool = True) -> None:
        """Write `to_frame` to a file, with the cells as they stood in the table's own file.

        Parameters
        ----------
        path : path
            Ending in .csv or .xlsx.
        predictions : bool
            Whether to add the committee's predictions.
        """
        target = export.check_target(path)
        added = self._added_columns(predictions)
        export.write_table(self.frame, self.in_file.original, added, target)

    # The committee

    def refit(self) -> Refit:
        """Fit the committee on all labels so far, unless that is already done.

        Returns
        -------
        Refit
        """
        return self._trainer.refit()

    def chance(self, refit: Refit) -> float:
        """Measure how much a committee changes if it is merely drawn again.

        Parameters
        ----------
        refit : Refit

        Returns
        -------
        float
            The share of its predictions that change.
        """
        if not (refit.models and self.committee.is_drawn):
            return 0.0
        return refit.changed_since(self._pool.refit(refit.taught, draw=1))

    @property
    def latest(self) -> Refit:
        """The last `refit`, without waiting for a new one."""
        return self._trainer.latest

    @property
    def models(self) -> ModelSet | None:
        """The committee, which has learned every label but the spot checks. See `note` if None."""
        return self.refit().models

    @property
    def note(self) -> str:
        """Why there is no committee, or that the work is finished; otherwise empty."""
        note = self.refit().note
        return "Finished: every row is labeled or discarded." if self.finished else note

    def votes(self, X: Any) -> pd.DataFrame:
        """Let the committee vote.

        Parameters
        ----------
        X : DataFrame or array
            Raw rows with the table's columns.

        Returns
        -------
        DataFrame
            Rows x `classes`: the share of the committee that votes for each.
        """
        self._await_meaning()
        return self.refit().votes_on(self.features.clean(X), self.classes)

    def predict(self, X: Any) -> np.ndarray:
        """Predict by the committee's vote.

        Parameters
        ----------
        X : DataFrame or array
            Raw rows with the table's columns.

        Returns
        -------
        ndarray
            The winning class of each row.
        """
        return reports.winners(self.votes(X))

    @property
    def accuracy(self) -> Accuracy:
        """The committee's accuracy on the spot checks alone, with a 95% interval."""
        with self._trainer.lock:
            self.refit()
            return self._trainer.checked.accuracy

    @property
    def by_class(self) -> pd.DataFrame:
        """A row per class: n_labels, recall, low, high, n_right, n_checks and predicted.

        Recall is the share of a class's spot checks that the committee finds. ``predicted`` is the
        share of the rows that it gives to the class.
        """
        with self._trainer.lock:
            refit = self.refit()
            return self._read(lambda store: reports.by_class(store, refit, self._trainer.checked))

    @property
    def advice(self) -> Advice:
        """Whether to stop, and if not, what to do next."""
        with self._trainer.lock:
            by_class, counts = self.by_class, self.counts
            if not (n_left := counts["open"] + counts["skipped"]):
                return Advice(True, self.note)
            if self.sought is not None:
                return advise_search(self.recall, self.target_recall)
            advice = self._trainer.advise(by_class, counts["open"], n_left)
            if self.is_guessing:
                stop = None if advice.stop is None else False
                text = "More labels or other features may help." if advice.stop else advice.text
                return Advice(stop, f"{text} {GUESSING}", advice.checks_needed)
            return advice

    @property
    def is_guessing(self) -> bool:
        """Whether there is a committee, but labels that it has not seen show no skill in it yet."""
        calibration = self._trainer.calibration()
        return calibration is not None and calibration.is_guessing

    @property
    def trust(self) -> dict[str, float]:
        """The share of the default committee's vote that rests on each kind of feature."""
        return trust(models) if (models := self.refit().models) else {}

    def second_look(self) -> pd.DataFrame:
        """List the answers that nearly all models contradict, if they have not learned them.

        `settle` a row, with the same label or another, to take it off the list.

        Returns
        -------
        DataFrame
            row, label, the ``suggested`` class, and its share of the ``votes``; clearest first.
        """
        with self._trainer.lock:
            calibration = self._trainer.calibration()
            return self._read(lambda store: reports.second_look(store, self.latest, calibration))

    # Finding rare rows

    @property
    def sought(self) -> Label | None:
        """The class given as ``find``, under its present name."""
        return self._trainer.sought

    @property
    def recall(self) -> Recall:
        """With ``find``: the share of that class's rows that are found, with a lower bound."""
        return self._read(lambda store: recall_in(store, self._require_sought()))

    @property
    def finds(self) -> pd.DataFrame:
        """With ``find``, a row per label, oldest first: row, n_labels and n_found until then."""
        return self._read(lambda store: find_curve(store, self._require_sought()))

    @property
    def notices(self) -> tuple[str, ...]:
        """What was said on opening; of unmatched labels; and of a sentence model that failed."""
        problem = self.embedding.problem if self.embedding else ""
        return (*super().notices, problem) if problem else super().notices

    @property
    def progress(self) -> pd.DataFrame:
        """A row per refit: n_labels, size, disagreement, changed, accuracy, low, high, n_checks.

        ``disagreement`` is the pool's mean; ``changed`` is the share of it whose prediction
        differs from the refit before. This is read from the label file, and does not refit.
        """
        return self._read(lambda store: reports.progress(store, self._trainer.state))

    def _committee_state(self) -> dict[str, Any]:
        return self._trainer.state

    @property
    def _pool(self) -> Pool:
        return self._trainer.pool

    def _require_sought(self) -> Label:
        if (sought := self.sought) is None:
            raise ValueError('This needs a class to look for, such as find="relevant".')
        return sought

    def _report_embedding(self) -> None:
        if self.embedding and self.embedding.problem and self._reported is not self.embedding:
            self._reported = self.embedding
            notify(self.embedding.problem)

    def _await_meaning(self) -> None:
        """A result must not depend on how far the background work has come."""
        if self.embedding:
            self.embedding.wait()
            self._report_embedding()

    def _added_columns(self, predictions: bool) -> pd.DataFrame:
        votes = calibration = None
        if predictions:
            self._await_meaning()
        with self._trainer.lock:
            if predictions and (calibration := self._trainer.calibration()):
                refit, everything = self.latest, np.arange(len(self.frame))
                votes = pd.DataFrame(self._pool.votes_at(refit, everything), columns=refit.classes)
            columns, accuracy = self.frame.columns, self._trainer.checked.accuracy
            return self._read(
                lambda store: reports.added_columns(store, columns, votes, accuracy, calibration)
            )
