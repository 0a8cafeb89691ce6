"""The table as the labeling loop sees it: refit the committee, and pick the next rows."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.active.checks.accuracy import Checked
from rashowidgets.active.committees.base import Committee, TooFewLabels, TrainingSet, vote_entropy
from rashowidgets.active.querying.spread import Spread
from rashowidgets.active.store.records import Label
from rashowidgets.models import ModelSet
from rashowidgets.table import Rows, Table
from rashowidgets.table.frames import as_frame
from rashowidgets.table.target import sorted_classes

MAX_SCORED_ROWS = 20_000
_SCORED_CELLS = 10_000_000
_SHORTLIST_PER_ROW = 20  # A batch is spread over this many times its size in most wanted rows.


@dataclass(frozen=True, eq=False, repr=False)
class Refit:
    """The committee after some labels, and its view of the pool. It never changes.

    Attributes
    ----------
    taught : dict
        The labels that it learned, by row position, oldest first.
    models : ModelSet or None
        The committee. If there is none yet, ``note`` says why.
    rows : ndarray
        The positions that it voted on, rising: every row, or a random sample of a large table.
    classes : list
        The classes that it has seen, in the order of the columns of ``votes``.
    votes : ndarray
        ``rows`` x ``classes``: shares of the vote.
    """

    taught: dict[int, Label]
    rows: np.ndarray
    classes: list[Label] = field(default_factory=list)
    votes: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    models: ModelSet | None = None
    note: str = ""
    committee: Committee | None = None

    @property
    def n_labels(self) -> int:
        """How many labels it learned."""
        return len(self.taught)

    @property
    def size(self) -> int:
        """How many models it has; 0 if there is no committee."""
        return self.models.count if self.models else 0

    @cached_property
    def disagreement(self) -> np.ndarray:
        """For each of ``rows``, the vote's entropy: 0 if all agree, 1 if it is even."""
        return vote_entropy(self.votes) if self.models else np.full(len(self.rows), np.nan)

    @cached_property
    def readable(self) -> ModelSet | None:
        """The members worth drawing: the default committee's small trees, or else all."""
        return self.committee.readable(self.models) if self.committee and self.models else None

    def changed_since(self, earlier: "Refit") -> float:
        """Compare its predictions with those of an earlier committee.

        Parameters
        ----------
        earlier : Refit

        Returns
        -------
        float
            The share of the rows on which the winners differ; NaN if unknown.
        """
        if not (self.models and earlier.models and self.rows is earlier.rows):
            return np.nan
        codes = pd.Index(self.classes, dtype=object).get_indexer(earlier.classes)
        return float((self.votes.argmax(axis=1) != codes[earlier.votes.argmax(axis=1)]).mean())

    def votes_on(self, X: Any, classes: list[Label]) -> pd.DataFrame:
        """`ActiveLearner.votes`.

        :meta private:
        """
        if self.models:
            votes = self.models.votes(X)
        elif len(self.classes) == 1:
            votes = pd.DataFrame({self.classes[0]: 1.0}, index=as_frame(X).index)
        else:
            raise ValueError(f"Nothing can be predicted. {self.note}")
        return votes.reindex(columns=classes, fill_value=0.0)

    def __repr__(self) -> str:
        return f"<Refit on {self.n_labels:,} labels: {self.note or f'{self.size:,} models'}>"


class Pool:
    """Rows to choose from.

    Parameters
    ----------
    table : Table or None
        The encoded ``frame``; None if it has no column that a model can use.
    twins : ndarray
        For each row, the position of the first row that is identical to it.
    tiebreaks : ndarray
        A random number in [0, 1) for each row, which decides whatever votes do not.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        table: Table | None,
        twins: np.ndarray,
        tiebreaks: np.ndarray,
        committee: Committee,
        seed: int,
    ) -> None:
        self.frame, self.table, self.twins, self.tiebreaks = frame, table, twins, tiebreaks
        self.committee, self.seed = committee, seed
        self._sorted: dict[frozenset[Label], np.ndarray] = {}
        self._prepared = committee.prepare(table) if table else None
        width = table.values.shape[1] if table else 1
        self._n_scored = int(np.clip(_SCORED_CELLS // width, 500, MAX_SCORED_ROWS))
        self._score(self._sample(np.arange(len(frame))))

    def rows(self, positions: np.ndarray) -> Rows:
        assert self.table is not None
        encoded = dict(enumerate(np.asfortranarray(self.table.values[positions]).T))
        return Rows(self.table.schema, self.frame.iloc[positions], encoded)

    def renew_sample(self, wanted: np.ndarray) -> bool:
        """Vote on other rows of a large table if few of the sample are still ``wanted``."""
        if len(self.scored) == len(self.frame):
            return False
        if 4 * wanted[self.scored].sum() >= min(self._n_scored, wanted.sum()):
            return False
        self._score(self._sample(np.flatnonzero(wanted)))
        return True

    def refit(self, taught: dict[int, Label], draw: int = 0) -> Refit:
        """Fit the committee, and let it vote. Safe beside `pick` on another thread."""
        if (seen := frozenset(taught.values())) not in self._sorted:
            self._sorted[seen] = sorted_classes(list(seen))
        classes = self._sorted[seen]
        blank = Refit(taught, self.scored, classes.tolist())
        if self.table is None:
            return replace(blank, note="There is no committee: no column can be used by a model.")
        if len(classes) < 2:
            why = f"every label so far is {blank.classes[0]!r}" if taught else "nothing is labeled"
            return replace(blank, note=f"No committee yet: {why}, and it takes two classes.")
        positions = np.array(sorted(taught))
        codes = {label: code for code, label in enumerate(blank.classes)}
        table = replace(
            self.table.take(positions),
            schema=replace(self.table.schema, classes=classes),
            y=np.array([codes[taught[row]] for row in positions.tolist()]),
        )
        seed = self.seed + len(taught) + draw
        training = TrainingSet(table, self.frame, positions, self._scored_rows, seed)
        try:
            models = self.committee.fit(self._prepared, training)
        except TooFewLabels as why:
            return replace(blank, note=f"No committee yet. {why}")
        votes = models.votes(self._scored_rows)
        return replace(
            blank, classes=votes.columns.tolist(), votes=votes.to_numpy(), models=models,
            committee=self.committee,
        )  # fmt: skip

    def measure(self, refit: Refit, labels: dict[int, Label], n_unanswered: int) -> Checked:
        """How well a committee predicts these labels."""
        if not (refit.models and labels):
            return Checked()
        rows = np.array(list(labels))
        if len(refit.rows) == len(self.frame):
            votes = refit.votes[rows]
        else:
            votes = refit.models.votes(self.rows(rows)).to_numpy()
        pairs = zip(votes.argmax(axis=1).tolist(), labels.values(), strict=True)
        is_right = [refit.classes[winner] == label for winner, label in pairs]
        return Checked(list(labels.values()), is_right, n_unanswered)

    def unlike(self, rows: np.ndarray | list[int]) -> np.ndarray:
        """For every row, whether it differs from all of these."""
        taken = np.zeros(len(self.twins), dtype=bool)
        taken[self.twins[rows]] = True
        return ~taken[self.twins]

    def distinct(self, rows: np.ndarray) -> np.ndarray:
        """These rows in their order, without those that are identical to an earlier one."""
        return rows[self._is_first(rows)]

    def pick(
        self, refit: Refit, n: int, allowed: np.ndarray, answered: list[int], n_classes: int
    ) -> dict[int, str]:
        """Up to ``n`` ``allowed`` rows, no two identical, best first, each with its reason.

        ``answered`` holds the rows seen so far, oldest first; the task has ``n_classes`` classes.
        """
        places = np.flatnonzero(allowed[refit.rows])
        if n <= 0:
            return {}
        if len(places) < n and len(refit.rows) < len(allowed):  # More is asked than was voted on.
            return dict.fromkeys(self._at_random(np.flatnonzero(allowed), n), "random")
        rows = refit.rows[places]
        if self.table is None or self.committee.reason == "random":
            return dict.fromkeys(self._at_random(rows, n), "random")
        priority = (
            self.committee.priority(refit.votes[places]) if refit.models else np.zeros(len(rows))
        )
        if not priority.any() or self._should_explore(refit, len(answered), n_classes):
            # As in k-means++: far from what was seen, without always taking the oddest row.
            weights = (1e-12 - np.log1p(-self.tiebreaks[rows])) ** -0.25
            return dict.fromkeys(self._spread.take(rows, weights, n, answered), "varied")
        order = np.lexsort((self.tiebreaks[rows], -priority))
        unlearned = [row for row in answered[-_SHORTLIST_PER_ROW:] if row not in refit.taught]
        best = order[self._is_first(rows[order])][: _SHORTLIST_PER_ROW * n]
        weights = priority[best] ** 4 + 1e-12
        return dict.fromkeys(self._spread.take(rows[best], weights, n, unlearned), "disagreement")

    def _should_explore(self, refit: Refit, n_answered: int, n_classes: int) -> bool:
        if not self.committee.explores or len(refit.classes) >= n_classes:
            return False
        return n_answered % (2 if n_answered < 10 * n_classes else 10) == 0

    def _at_random(self, rows: np.ndarray, n: int) -> list[int]:
        return self.distinct(rows[np.argsort(self.tiebreaks[rows])])[:n].tolist()

    def _is_first(self, rows: np.ndarray) -> np.ndarray:
        return ~pd.Index(self.twins[rows]).duplicated()

    @cached_property
    def _spread(self) -> Spread:
        assert self.table is not None
        return Spread(self.table, self.scored, self.twins)

    def _sample(self, rows: np.ndarray) -> np.ndarray:
        if len(rows) <= self._n_scored:
            return rows
        return np.sort(
            rows[np.argpartition(self.tiebreaks[rows], self._n_scored)[: self._n_scored]]
        )

    def _score(self, rows: np.ndarray) -> None:
        self.scored = rows
        if self.table is not None:
            self._scored_rows = self.rows(rows)
