"""The labeling loop, without any widget."""

import os
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.active import export, intake, reports
from rashowidgets.active.checks.accuracy import Accuracy
from rashowidgets.active.checks.advice import Advice
from rashowidgets.active.committees import make_committee
from rashowidgets.active.features import Features
from rashowidgets.active.labeler import Labeler
from rashowidgets.active.querying.pool import Pool, Refit
from rashowidgets.active.querying.queries import next_rows
from rashowidgets.active.querying.trainer import Trainer
from rashowidgets.active.store.opening import Request
from rashowidgets.files.source import AsInFile
from rashowidgets.models import ModelSet
from rashowidgets.runtime.checks import read_seed, require_count
from rashowidgets.runtime.notices import name_some, notify
from rashowidgets.table.frames import as_frame
from rashowidgets.table.schema import as_names


class ActiveLearner(Labeler):
    """Asks for the labels on which a committee of good models disagrees most.

    Every answer is in the label file before its call returns, and making the learner again
    resumes. All methods may be called from any thread; answers never wait for a refit.

    Parameters
    ----------
    X : table
        The raw rows. They are addressed by position.
    classes : list, optional
        More can be added on the way.
    y : array-like or column name, optional
        Labels to start from, missing where there is none. Models never see that column.
    committee : str or estimator
        "trees", "top", "unique", "forest", "random", "swag", or an estimator with ``models_``.
    k : int
        The size of the "top" and "unique" committees.
    id : column name, optional
        What identifies a row. Without it, any column that tells the rows apart is followed.
    path : path or ":memory:", optional
        The label file. By default it is found again, or made, in ``rashowidgets-labels/``.
    check_share : float
        The share of rows reserved for spot checks, and of the queries that are spot checks.
    random_state : int
    who : str, optional
        The name recorded with each answer. By default, the login name.
    question : str, optional
        What is asked of each row. Each question has labels of its own.
    overlap : float
        With several people, the share of your queries that are second opinions.
    ignore : list of column names
        Columns that are shown and exported, but not learned from.
    resume : bool
        Go on with the file at ``path``, or with the nearest in the default folder, even if its
        rows, classes or question seem to be others.

    Attributes
    ----------
    path : Path or ":memory:"
    frame : DataFrame
        ``X`` as given.
    table : Table or None
        Its columns that models can use.

    Examples
    --------
    >>> from rashowidgets.datasets import load_boston
    >>> X, y = load_boston()
    >>> learner = ActiveLearner(X, classes=["low", "high"], path=":memory:")
    >>> for _ in range(30):
    ...     (row,) = learner.query(1)
    ...     learner.teach(row, y[row])
    >>> int(learner.labels.count()), learner.accuracy.n_checks
    (30, 3)
    >>> bool((learner.predict(X) == y).mean() > 0.85)
    True
    """

    def __init__(
        self,
        X: Any,
        classes: Iterable[Any] | None = None,
        y: Any = None,
        committee: Any = "trees",
        k: int = 100,
        id: Hashable | None = None,
        path: str | os.PathLike | None = None,
        check_share: float = 0.1,
        random_state: int | None = 0,
        who: str | None = None,
        *,
        question: str | None = None,
        overlap: float = 0.1,
        ignore: Iterable[Hashable] = (),
        resume: bool = False,
    ) -> None:
        seed, share = read_seed(random_state) % 2**63, intake.read_share("check_share", check_share)
        self._overlap = intake.read_share("overlap", overlap)
        self.ignore = ignore = list(as_names(ignore))
        self.committee = make_committee(committee, require_count("k", k, 1), seed)
        frame = as_frame(X).copy()  # Later edits to X must not change which row is which.
        in_file = AsInFile(frame)
        if id is not None:
            intake.require_column("id", id, frame)
        for name in ignore:
            intake.require_column("ignore", name, frame)
        listed, given, target, held = intake.read_start(classes, y, frame, in_file)
        unused = {*held, *ignore, *([] if id is None else [id])}
        self.features = Features(frame, unused)
        request = Request(
            intake.read_words("who", who), None if id is None else str(id),
            intake.read_words("question", question), listed, given, target, list(map(str, held)),
            resume, in_file.path and in_file.path.parent,
        )  # fmt: skip
        super().__init__(frame, in_file, path, request, share, seed)
        store = self._store
        # The file may know of labels in a column, where this call named neither it nor classes.
        more = {*([] if listed else intake.columns_of_labels(frame, store.classes))}
        if store.header.target not in store.header.columns:
            more |= {name for name in frame if str(name) == store.header.target}
        if more - unused:
            self.features = Features(frame, unused | more)
        self.table = self.features.table
        if unasked := [name for name in frame if name in {*held, *more} and name != target]:
            self.features.notices.append(f"Left out of the models: {name_some(unasked)} (labels).")
        self._notices[:0] = self.features.notices
        for notice in self.notices:
            notify(notice)
        self._settings: dict[str, Any] = {
            "classes": listed, "y": y, "committee": committee, "k": k, "id": id, "path": path,
            "check_share": share, "random_state": seed, "question": question, "overlap": overlap,
            "ignore": ignore,
        }  # fmt: skip
        twins = store.table.keys(store.table.columns).first_twin
        tiebreaks = store.keys.lots(~seed % 2**64)
        self._pool = Pool(self.features.frame, self.table, twins, tiebreaks, self.committee, seed)
        self._trainer = Trainer(self._pool, self._reserve, self._lock)

    def reopen(self, **changes: Any) -> "ActiveLearner":
        """A learner on the same table, with some settings changed.

        Parameters
        ----------
        **changes
            Any of the constructor's parameters but ``X``, such as ``question``.

        Returns
        -------
        ActiveLearner
        """
        settings = {
            **self._settings,
            "who": self.who if self.presence.is_named else None,
            **changes,
        }
        settings.setdefault("resume", self.request.resume and not {"question", "path"} & {*changes})
        return ActiveLearner(self.in_file.attached(), **settings)

    # Asking

    def query(self, n: int = 1, wait: bool = True) -> np.ndarray:
        """Choose varied rows to label next.

        Until they are answered, asking again gives the same rows, and other people get others.

        Parameters
        ----------
        n : int
            How many, at most.
        wait : bool
            False asks the latest committee, without a refit.

        Returns
        -------
        ndarray
            Their positions; none when nothing is left.
        """
        n = require_count("n", n, 0)
        refit = self.refit() if wait else self.latest
        with self.presence.visit():
            self._store.sync()  # Whoever has given a row up has answered it by now.
            asked = self._next_rows(refit, n)
            self._reasons.update(asked)
            self.presence.hold(list(asked))
        return np.array(list(asked), dtype=np.int64)

    def peek(self, shown: int) -> int | None:
        """Guess the row that ``query(wait=False)`` will give next, to prepare it.

        Parameters
        ----------
        shown : int
            The row that is about to be answered.

        Returns
        -------
        int or None
        """
        row = self._position(shown)
        with self._lock:
            return next(iter(self._next_rows(self.latest, 1, after=row)), None)

    def explain(self, row: int, wait: bool = True, by: Refit | None = None) -> reports.Explanation:
        """Say why a row is asked, how the committee votes, and which models disagree on it.

        Parameters
        ----------
        row : int
            A position in the table.
        wait : bool
            False asks the latest committee, without a refit.
        by : Refit, optional
            An earlier committee to ask instead, such as the one that chose the row.

        Returns
        -------
        Explanation
        """
        row, refit = self._position(row), by or (self.refit() if wait else self.latest)
        reason, held_out = self.reason(row), self._reserve.holds(row)
        return reports.explain(row, reason, held_out, self.classes, self._pool, refit)

    def request_checks(self, n: int = 10) -> int:
        """Make the next queries spot checks, to narrow the interval of `accuracy`.

        Parameters
        ----------
        n : int

        Returns
        -------
        int
            How many of them there are rows left for.
        """
        return self._read(lambda _: self._reserve.request(require_count("n", n, 0)))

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
            label_disputed (with several people), prediction, prediction_votes, prediction_accuracy.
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
            return self._trainer.advise(by_class, counts["open"], n_left)

    @property
    def progress(self) -> pd.DataFrame:
        """A row per refit: n_labels, size, disagreement, changed, accuracy, low, high, n_checks.

        ``disagreement`` is the pool's mean; ``changed`` is the share of it whose prediction
        differs from the refit before. This is read from the label file, and does not refit.
        """
        return self._read(lambda store: reports.progress(store, self._trainer.state))

    def _committee_state(self) -> dict[str, Any]:
        return self._trainer.state

    def _next_rows(self, refit: Refit, n: int, after: int | None = None) -> dict[int, str]:
        store, held = self._store, self.presence.held_by_others()
        return next_rows(store, self._reserve, self._pool, refit, n, held, self._overlap, after)

    def _added_columns(self, predictions: bool) -> pd.DataFrame:
        with self._trainer.lock:
            votes = self.votes(self.frame) if predictions and self.refit().models else None
            columns, accuracy = self.frame.columns, self._trainer.checked.accuracy
            return self._read(lambda store: reports.added_columns(store, columns, votes, accuracy))
