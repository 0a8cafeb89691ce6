"""The table as the labeling loop sees it: refit the committee, and pick the next rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.active.checks.accuracy import Checked
from rashowidgets.active.checks.recall import LIKELY
from rashowidgets.active.committees.base import Committee, TooFewLabels, TrainingSet, vote_entropy
from rashowidgets.active.committees.blend import trust
from rashowidgets.active.committees.kernel import search_scores
from rashowidgets.active.committees.members import MemberSet
from rashowidgets.active.querying.cover import Cover
from rashowidgets.active.querying.spread import Spread, gower_places
from rashowidgets.active.store.records import Label
from rashowidgets.active.vectors.columns import PlainColumns
from rashowidgets.active.vectors.derived import with_derived
from rashowidgets.active.vectors.sources import PoolRows, VectorSource
from rashowidgets.active.vectors.space import TOPICS, Space
from rashowidgets.models import ModelSet
from rashowidgets.runtime.blas import one_blas_thread
from rashowidgets.table import Schema, Table
from rashowidgets.table.frames import as_frame
from rashowidgets.table.target import sorted_classes
from rashowidgets.table.variable import Variable

MAX_SCORED_ROWS, MAX_SEARCHED_ROWS = 20_000, 250_000
COVERING_ROWS, COVERING_PLAIN_ROWS = 20, 10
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
    schema: Schema | None = None
    chances: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))  # ``votes``, unrounded
    promise: np.ndarray | None = None  # in a search, what ranks ``rows``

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
        """The members worth drawing: the default committee's small trees, or else all.

        Beside texts they are trees on words, which do not vote. None if there are none.
        """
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
        if self.models and self.schema:
            votes = self.models.votes(self.schema.rows(X))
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
    sources : list
        The kinds of feature beside the table's variables.
    is_search : bool
        Whether rare rows are sought, which a sample would miss.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        table: Table | None,
        twins: np.ndarray,
        tiebreaks: np.ndarray,
        committee: Committee,
        seed: int,
        sources: Sequence[VectorSource] = (),
        is_search: bool = False,
    ) -> None:
        self.frame, self.table, self.tiebreaks = frame, table, tiebreaks
        # A copy of a find is another find, and is asked in its turn.
        self.copies, self.twins = twins, np.arange(len(frame)) if is_search else twins
        self.committee, self.seed, self.sources = committee, seed, sources
        self.is_search = is_search
        self._sorted: dict[frozenset[Label], np.ndarray] = {}
        width = max(table.values.shape[1], 1) if table else 1
        self._n_scored = int(np.clip(_SCORED_CELLS // width, 500, MAX_SCORED_ROWS))
        self._studied = self._sample(everything := np.arange(len(frame)))
        if is_search:
            self._n_scored = int(np.clip(2 * _SCORED_CELLS // width, 500, MAX_SEARCHED_ROWS))
        if table and sources and not committee.reads_vectors:
            self.table = self._with_topics(table)
            names = list(self.table.schema.names[-TOPICS:])
            topics = pd.DataFrame(self.table.values[:, -TOPICS:], frame.index, names)
            self.frame = pd.concat([frame, topics], axis=1)
        self._prepared = committee.prepare(self.table) if self.table else None
        self._score(self._sample(everything))
        if sources:
            self.space.of(self._scored_rows)

    @cached_property
    def space(self) -> Space:
        rows_at = partial(_rows_of, self.frame, self.table)
        return Space(self.sources, rows_at(self._studied), rows_at)

    def rows(self, positions: np.ndarray) -> PoolRows:
        return _rows_of(self.frame, self.table, positions)

    def likeness(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """How much each of ``rows`` is like the nearest of ``others``, before any label."""
        with one_blas_thread():
            return (self.space.places_at(rows) @ self.space.places_at(others).T).max(axis=1)

    def renew_sample(self, wanted: np.ndarray) -> bool:
        """Vote on other rows of a large table if few of the sample are still ``wanted``."""
        if len(self.scored) == len(self.frame):
            return False
        if 4 * wanted[self.scored].sum() >= min(self._n_scored, wanted.sum()):
            return False
        self._score(self._sample(np.flatnonzero(wanted)))
        return True

    def refit(self, taught: dict[int, Label], draw: int = 0, on: np.ndarray | None = None) -> Refit:
        """Fit the committee, and let it vote, or only ``on`` some rows. Safe beside `pick`."""
        if (seen := frozenset(taught.values())) not in self._sorted:
            self._sorted[seen] = sorted_classes(list(seen))
        classes = self._sorted[seen]
        blank = Refit(taught, self.scored if on is None else on, classes.tolist())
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
        space = self.space if self.committee.reads_vectors else None
        training = TrainingSet(
            table, self.frame, positions, self._scored_rows, seed, self.rows(positions), space
        )
        try:
            models = self.committee.fit(self._prepared, training)
        except TooFewLabels as why:
            return replace(blank, note=f"No committee yet. {why}")
        rows = self._scored_rows if on is None else self.rows(on)
        if isinstance(models, MemberSet):
            with one_blas_thread():
                votes, chances = models.votes_and_chances(rows)
        else:
            chances = (votes := models.votes(rows)).to_numpy()
        return replace(
            blank, classes=votes.columns.tolist(), votes=votes.to_numpy(), models=models,
            committee=self.committee, schema=self.table.schema, chances=chances,
        )  # fmt: skip

    def refit_for(self, taught: dict[int, Label], sought: Label | None) -> Refit:
        """`refit`, which also ranks the rows by their promise if a class is ``sought``."""
        refit = self.refit(taught)
        if sought not in refit.classes or self.table is None:
            return refit
        reads_words = self.committee.reads_vectors and self.space.words is not None
        if refit.models and not (
            reads_words and trust(refit.models).get(PlainColumns.name, 0) < 0.5
        ):
            return replace(refit, promise=refit.chances[:, refit.classes.index(sought)])
        positions = np.array(sorted(taught))
        is_find = np.array([taught[row] == sought for row in positions.tolist()])
        with one_blas_thread():
            promise = search_scores(self.space, positions, is_find, self._scored_rows)
        return replace(refit, promise=promise)

    def votes_at(self, refit: Refit, rows: np.ndarray) -> np.ndarray:
        """Rows x ``refit.classes``, for any rows of the pool."""
        assert refit.models is not None
        if len(refit.rows) == len(self.frame):
            return refit.votes[rows]
        blocks = np.array_split(rows, len(rows) // self._n_scored + 1)
        return np.vstack([refit.models.votes(self.rows(block)).to_numpy() for block in blocks])

    def measure(self, refit: Refit, labels: dict[int, Label], n_unanswered: int) -> Checked:
        """How well a committee predicts these labels."""
        if not (refit.models and labels):
            return Checked()
        votes = self.votes_at(refit, np.array(list(labels)))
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
        self,
        refit: Refit,
        n: int,
        allowed: np.ndarray,
        answered: list[int],
        n_classes: int,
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
        if refit.promise is not None and len(rows):
            return dict.fromkeys(self._likeliest(rows, refit.promise[places], n), LIKELY)
        priority = (
            self.committee.priority(refit.chances[places]) if refit.models else np.zeros(len(rows))
        )
        is_start = self._is_start(refit, len(answered))
        covering = self._cover.take(allowed, self.twins, n, answered) if is_start else []
        if len(covering) == n:
            return dict.fromkeys(covering, "varied")
        is_lost = not priority.any() or self.is_search
        if is_lost or self._should_explore(refit, len(answered), n_classes):
            # As in k-means++: far from what was seen, without always taking the oddest row.
            weights = (1e-12 - np.log1p(-self.tiebreaks[rows])) ** -0.25
            return dict.fromkeys(self._spread.take(rows, weights, n, answered), "varied")
        order = np.lexsort((self.tiebreaks[rows], -priority))
        unlearned = [row for row in answered[-_SHORTLIST_PER_ROW:] if row not in refit.taught]
        best = order[self._is_first(rows[order])][: _SHORTLIST_PER_ROW * n]
        weights = priority[best] ** 4 + 1e-12
        return dict.fromkeys(self._spread.take(rows[best], weights, n, unlearned), "disagreement")

    def _likeliest(self, rows: np.ndarray, chances: np.ndarray, n: int) -> list[int]:
        n = min(n, len(rows))
        best = np.flatnonzero(chances >= np.partition(chances, -n)[-n])
        return rows[best[np.lexsort((self.tiebreaks[rows[best]], -chances[best]))][:n]].tolist()

    def _is_start(self, refit: Refit, n_answered: int) -> bool:
        """A table's second class is sooner found among odd rows than among typical ones."""
        if not (self.committee.reads_vectors and (self.sources or refit.models)):
            return False
        return n_answered < (COVERING_PLAIN_ROWS if self.space.is_plain else COVERING_ROWS)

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
        if self.sources and self.committee.reads_vectors:
            return Spread(partial(_outline, self.space), self.twins)
        return Spread(gower_places(self.table, self.scored), self.twins)

    @cached_property
    def _cover(self) -> Cover:
        return Cover(self.space, self._studied[np.argsort(self.tiebreaks[self._studied])])

    def _with_topics(self, table: Table) -> Table:
        blocks = np.array_split(np.arange(len(table)), len(table) // MAX_SCORED_ROWS + 1)
        values = np.vstack([self.space.outline(self.rows(block)) for block in blocks])
        variables = [Variable(f"topic {number + 1}") for number in range(TOPICS)]
        return with_derived(table, variables, values, self.space.outline)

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


def _rows_of(frame: pd.DataFrame, table: Table | None, positions: np.ndarray) -> PoolRows:
    assert table is not None
    encoded = dict(enumerate(np.asfortranarray(table.values[positions]).T))
    return PoolRows(table.schema, frame.iloc[positions], encoded, positions)


def _outline(space: Space, rows: np.ndarray) -> np.ndarray:
    return np.array(space.outline_at(rows).T, np.float32, order="C")
