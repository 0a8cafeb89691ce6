"""The labeling loop, without any widget."""

import os
from collections.abc import Hashable, Iterable
from functools import partial
from typing import Any

import numpy as np

from rashowidgets.active import intake, reports, search
from rashowidgets.active.committees import make_committee
from rashowidgets.active.features import Features
from rashowidgets.active.querying.alike import Batch, alike
from rashowidgets.active.querying.pool import Pool, Refit
from rashowidgets.active.querying.queries import next_rows
from rashowidgets.active.querying.trainer import Trainer
from rashowidgets.active.results import Results
from rashowidgets.active.store.labels import LABELED, OPEN
from rashowidgets.active.store.opening import Request
from rashowidgets.active.vectors.meaning import Embed, Embedding
from rashowidgets.files.source import AsInFile
from rashowidgets.runtime.checks import read_seed, require_count
from rashowidgets.runtime.notices import name_some, notify
from rashowidgets.table.schema import as_names


class ActiveLearner(Results):
    """Asks for the labels on which a committee of good models disagrees most.

    Every answer is in the label file before its call returns, and making the learner again
    resumes. All methods may be called from any thread; answers never wait for a refit.

    Parameters
    ----------
    X : table, list of texts, or folder
        The raw rows, which are addressed by position. Free text is learned from by its words, and
        a column of image paths, or a folder of images, by the pictures.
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
    check_share : float, optional
        The share of rows reserved for spot checks, and of the queries that are spot checks. By
        default a tenth, or none with ``find``.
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
    embed : bool, str or path
        Learn from the texts' meaning too, with a sentence model that runs on this machine. True
        is an English one; or give a model's name or folder. It needs the extra ``text``.
    features : array or callable, optional
        Your own vector for each row, or a function from a DataFrame of rows to their vectors.
    find : class, optional
        Ask for the rows that are likeliest to be of this class, and estimate the `recall`.
    target_recall : float
        With ``find``, the recall at which `advice` says to stop.

    Attributes
    ----------
    path : Path or ":memory:"
    frame : DataFrame
        ``X`` as given.
    table : Table or None
        Its plain columns that models can use.
    embedding : Embedding or None
        With ``embed``, how far the texts have been read.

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
        check_share: float | None = None,
        random_state: int | None = 0,
        who: str | None = None,
        *,
        question: str | None = None,
        overlap: float = 0.1,
        ignore: Iterable[Hashable] = (),
        resume: bool = False,
        embed: Embed = False,
        features: Any = None,
        find: Any = None,
        target_recall: float = 0.95,
    ) -> None:
        check_share = (0.1 if find is None else 0) if check_share is None else check_share
        self.target_recall = intake.read_share("target_recall", target_recall)
        seed, share = read_seed(random_state) % 2**63, intake.read_share("check_share", check_share)
        self._overlap = intake.read_share("overlap", overlap)
        self.ignore = ignore = list(as_names(ignore))
        self.committee = make_committee(committee, require_count("k", k, 1), seed)
        frame = intake.read_frame(X)
        in_file = AsInFile(frame)
        if id is not None:
            intake.require_column("id", id, frame)
        for name in ignore:
            intake.require_column("ignore", name, frame)
        listed, given, target, held = intake.read_start(classes, y, frame, in_file)
        unused = {*held, *ignore, *([] if id is None else [id])}
        sought, beside = (
            intake.read_sought(find, listed),
            in_file.path and in_file.path.parent,
        )
        self.features = Features(frame, unused, features, held, beside)
        if wants_meaning := embed is not False and embed is not None:
            self.features.meaning(embed)  # Refuses before any file is touched.
        request = Request(
            intake.read_words("who", who), None if id is None else str(id),
            intake.read_words("question", question), listed, given, target, list(map(str, held)),
            resume, beside,
        )  # fmt: skip
        super().__init__(frame, in_file, path, request, share, seed)
        store = self._store
        # The file may know of labels in a column, where this call named neither it nor classes.
        more = {*([] if listed else intake.columns_of_labels(frame, store.classes))}
        if store.header.target not in store.header.columns:
            more |= {name for name in frame if str(name) == store.header.target}
        if more - unused:
            self.features = Features(frame, unused | more, features, {*held, *more}, beside)
        self.table = self.features.table
        if unasked := [name for name in frame if name in {*held, *more} and name != target]:
            self.features.notices.append(f"Left out of the models: {name_some(unasked)} (labels).")
        self._notices[:0] = self.features.notices
        for notice in self.notices:
            notify(notice)
        self._settings: dict[str, Any] = {
            "classes": listed, "y": y, "committee": committee, "k": k, "id": id, "path": path,
            "check_share": check_share, "random_state": seed, "question": question,
            "overlap": overlap, "ignore": ignore, "features": features, "find": find,
            "target_recall": target_recall,
        }  # fmt: skip
        twins = store.table.keys(store.table.columns).first_twin
        tiebreaks = store.keys.lots(~seed % 2**64)
        self._make_pool = partial(
            Pool, self.features.frame, self.table, twins, tiebreaks, self.committee, seed,
            is_search=find is not None,
        )  # fmt: skip
        pool = self._make_pool(self.features.sources)
        self._trainer = Trainer(pool, self._reserve, self._lock, sought)
        if wants_meaning:
            self.embed(embed)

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
        self._report_embedding()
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
        is_open = self._store.status[row] != LABELED
        return reports.explain(row, reason, held_out, is_open, self.classes, self._pool, refit)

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

    def alike(self, n: int = 12, label: Any = None, wait: bool = True) -> Batch:
        """Find open rows that the committee thinks alike, to check and `teach_many` at once.

        Rows that are reserved for spot checks, or dealt to other people, are never among them.

        Parameters
        ----------
        n : int
            How many, at most.
        label : class, optional
            What it must predict for them. By default, a class with many rows left.
        wait : bool
            False asks the latest committee, without a refit.

        Returns
        -------
        Batch
        """
        n, refit = require_count("n", n, 1), self.refit() if wait else self.latest
        label = self.sought if label is None else self._require_class(label)
        return alike(self._pool, refit, self._free_rows(), n, label)

    def search(self, words: str, n: int = 50) -> np.ndarray:
        """Find open rows by keyword, as first examples of a class.

        Parameters
        ----------
        words : str
            Each may be part of a word, in any letter case. Rows that hold most of them come first.
        n : int
            How many, at most.

        Returns
        -------
        ndarray
            Their positions. Rows that are reserved for spot checks are left out.
        """
        cells = self.frame[self.features.texts] if self.features.texts else self.frame
        found = search.search(cells, str(words), self._free_rows())
        return self._pool.distinct(found)[: require_count("n", n, 0)]

    # Texts and pictures

    def embed(self, model: Embed = True) -> Embedding:
        """Begin to learn from the texts' meaning too, as ``embed=`` does. This returns at once.

        Parameters
        ----------
        model : True, str or path
            A sentence model's name or folder. True is the one last asked for, or else the default.

        Returns
        -------
        Embedding
            Also kept as ``embedding``. If one is running or ready, it is that one.
        """
        if self.embedding and self.embedding.state in ("running", "ready"):
            return self.embedding
        model = self._settings.get("embed", True) if model is True else model
        meaning, self._settings["embed"] = self.features.meaning(model), model

        def add_meaning() -> None:
            self._trainer.turn_to(self._make_pool([*self.features.sources, meaning]))

        self.embedding = Embedding(add_meaning, self._announce)
        return self.embedding

    def picture(self, row: int, size: int = 1024) -> bytes:
        """Read a row's image.

        Parameters
        ----------
        row : int
            A position in the table.
        size : int
            A larger image is shrunk to this width and height.

        Returns
        -------
        bytes
            A PNG file's.
        """
        if (pictures := self.features.pictures) is None:
            raise ValueError("No column of this table names image files.")
        return pictures.png(self.frame[pictures.columns[0]].iloc[self._position(row)], size)

    def outline(self, rows: np.ndarray) -> np.ndarray | None:
        """For a map: a few numbers that place each row; None if there are only plain columns.

        :meta private:
        """
        return self._pool.space.outline_at(rows) if self._pool.sources else None

    def _free_rows(self) -> np.ndarray:
        is_free = self._read(lambda store: (store.status == OPEN) & ~self._reserve.mask())
        is_free[self.presence.held_by_others()] = False
        return is_free

    def _next_rows(self, refit: Refit, n: int, after: int | None = None) -> dict[int, str]:
        store, held = self._store, self.presence.held_by_others()
        return next_rows(store, self._reserve, self._pool, refit, n, held, self._overlap, after)
