"""The one result of every search: a ranked set of models."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import accumulate, chain
from random import Random
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import pandas as pd
from scipy import sparse

from rashowidgets.models.model import Model
from rashowidgets.models.origin import Origin
from rashowidgets.runtime.arrays import inclusive
from rashowidgets.runtime.checks import read_seed, require_count
from rashowidgets.runtime.job import current_job
from rashowidgets.runtime.notices import LimitError, plural
from rashowidgets.table import Rows, Schema
from rashowidgets.table.schema import as_names

if TYPE_CHECKING:
    import networkx as nx

MAX_LISTED = 1_000_000
MAX_PREDICTIONS = 200_000_000


class ModelSet(ABC):
    """Models that fit about equally well, best first.

    A subclass gives ``count`` and ``_model``. Everything else has a plain default that goes
    through the models one by one, which a set that knows a better way overrides.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> trees = {d: DecisionTreeClassifier(max_depth=d).fit(X, y) for d in (1, 2, 3)}
    >>> models = ModelSet.from_estimators(trees, X, y)
    >>> models.filter(max_error=0.1).count
    2
    >>> models.votes(X).shape
    (150, 3)
    """

    # Whether votes, least_tolerances and largest_disagreement need no pass over the models.
    answers_without_listing = False

    def __init__(self, origin: Origin) -> None:
        self.origin = origin

    @property
    @abstractmethod
    def count(self) -> int:
        """The exact number of models."""

    @abstractmethod
    def _model(self, rank: int) -> Model:
        """The model at a rank from 0 to ``count - 1``."""

    @staticmethod
    def from_estimators(estimators: Any, X: Any, y: Any, **fit_params: Any) -> "ModelSet":
        """Make a set of your own models.

        Parameters
        ----------
        estimators : dict, list or parameter search
            Fitted estimators, or a fitted search such as a ``GridSearchCV``.
        X, y
            For fitted estimators, held-out rows. They are ranked there by the Brier score or
            mean squared error, or by the error rate if one of them gives no probabilities.
            For a search, its training rows. Its candidates are ranked by its cross-validated
            score, and fitted on these rows when first used.
        **fit_params
            For a search, what else its ``fit`` was given, such as ``sample_weight``.

        Returns
        -------
        ModelSet
        """
        from rashowidgets.models.estimators import from_fitted, from_parameter_search

        if hasattr(estimators, "cv_results_"):
            return from_parameter_search(estimators, X, y, fit_params)
        if fit_params:
            raise TypeError(
                f"{next(iter(fit_params))}= is for the candidates of a parameter search. Fitted "
                "estimators are not fitted again, so leave it out."
            )
        return from_fitted(estimators, X, y)

    @property
    def schema(self) -> Schema:
        return self.origin.table.schema

    def __repr__(self) -> str:
        notes = "".join(f" {note}" for note in self.origin.notes)
        return f"<ModelSet of {plural(self.count, 'model')}.{notes}>"

    # Listing

    def __len__(self) -> int:
        return self.count

    def __bool__(self) -> bool:
        return self.count > 0

    def __iter__(self) -> Iterator[Model]:
        _check_listable(self.count)
        return map(self._model, range(self.count))

    @overload
    def __getitem__(self, key: int) -> Model: ...
    @overload
    def __getitem__(self, key: slice | Sequence[int] | np.ndarray) -> "ModelSet": ...
    def __getitem__(self, key: Any) -> "Model | ModelSet":
        if isinstance(key, slice):
            ranks = range(self.count)[key]
            _check_listable((ranks[-1] - ranks[0]) // ranks.step + 1 if ranks else 0)
            return self.take(ranks)
        if np.ndim(key):
            is_mask = np.asarray(key).dtype == bool
            if is_mask and len(key) != self.count:
                raise IndexError(f"The mask has {len(key):,} entries, for {self.count:,} models.")
            return self.take([self._rank(k) for k in (np.flatnonzero(key) if is_mask else key)])
        return self._model(self._rank(key))

    def _rank(self, key: Any) -> int:
        rank = operator.index(key)
        if not -self.count <= rank < self.count:
            raise IndexError(f"There is no model {rank:,} in a set of {self.count:,}.")
        return rank % self.count

    def take(self, ranks: Iterable[int]) -> "ModelSet":
        """The models at these ranks, best first."""
        from rashowidgets.models.listed import ListedModelSet

        return ListedModelSet.from_models(self.origin, [self._model(int(r)) for r in sorted(ranks)])

    def sample(self, n: int, random_state: int | None = 0) -> "ModelSet":
        """``n`` different models drawn uniformly, or all if there are no more than that."""
        _check_listable(min(require_count("n", n, least=0), self.count))
        if n >= self.count:
            return self
        rng = Random(read_seed(random_state))
        ranks: set[int] = set()
        for end in range(self.count - n, self.count):  # Floyd's method: counts can pass 2**63
            rank = rng.randint(0, end)
            ranks.add(end if rank in ranks else rank)
        return self.take(ranks)

    def to_frame(self) -> pd.DataFrame:
        """A row per model, in order: variables, size, error, and what the search adds."""
        _check_listable(self.count)
        return self.take(range(self.count)).to_frame()

    # Narrowing

    def filter(
        self,
        uses: Iterable[Hashable] = (),
        avoids: Iterable[Hashable] = (),
        max_size: int | None = None,
        max_error: float | None = None,
        min_size: int | None = None,
        min_error: float | None = None,
    ) -> "ModelSet":
        """The models that use all of ``uses``, none of ``avoids``, and lie within the bounds."""
        required, banned = set(as_names(uses)), set(as_names(avoids))
        self.schema.columns(required | (banned - set(self.schema.header)))
        frame = self.to_frame()
        chosen = between(frame["size"], min_size, max_size)
        chosen &= between(frame["error"], min_error, max_error)
        ranks = np.flatnonzero(chosen).tolist()
        if required or banned:
            sets = frame["variables"].tolist()
            ranks = [r for r in ranks if banned.isdisjoint(sets[r]) and required.issubset(sets[r])]
        return self.take(ranks)

    def within(self, tolerance: float) -> "ModelSet":
        """The models whose error (objective, for trees) is at most the best plus ``tolerance``."""
        if not tolerance >= 0:
            raise ValueError(f"tolerance must be 0 or more, not {tolerance!r}.")
        merit = self.to_frame()[self.origin.ranked_by]
        return self.take(np.flatnonzero(between(merit, None, merit.min() + tolerance)))

    def unique(self, X: Any, k: int = 100) -> "ModelSet":
        """The best model of each of the ``k`` best distinct patterns of predictions on ``X``."""
        require_count("k", k)
        first_ranks: dict[bytes, int] = {}
        for rank, decided in enumerate(self._decide_each(X)):
            first_ranks.setdefault(decided.tobytes(), rank)
            if len(first_ranks) == k:
                break
        return self.take(first_ranks.values())

    def refit(self, X: Any, y: Any, groups: Any = None) -> "ModelSet":
        """The whole set that the same search finds on other data.

        A search that makes folds of its own keeps each of the ``groups`` in one.
        """
        if self.origin.refit is None:
            raise TypeError("These models do not know how they were fitted, so cannot be refitted.")
        return self.origin.refit(X, y, groups)

    # Predicting

    def _decide_each(self, X: Any) -> Iterator[np.ndarray]:
        rows, job = self.schema.rows(X), current_job()
        for model in self:
            job.check()
            yield model.decide(rows)

    def decisions(self, X: Any) -> np.ndarray:
        """Models x rows: positions in ``schema.classes`` (int8), or values for regression."""
        rows = self.schema.rows(X)
        if self.count * len(rows) > MAX_PREDICTIONS:
            raise LimitError(
                f"{plural(self.count, 'model')} on {plural(len(rows), 'row')} is past the limit of "
                f"{MAX_PREDICTIONS:,} predictions. Use votes(X), fewer rows, or models[:1000]."
            )
        dtype = float if self.schema.classes is None else np.int8
        decisions = np.empty((self.count, len(rows)), dtype=dtype)
        for rank, decided in enumerate(self._decide_each(rows)):
            decisions[rank] = decided
        return decisions

    def predictions(self, X: Any) -> np.ndarray:
        """Models x rows: each model's label, or value, for each row."""
        decisions = self.decisions(X)
        return decisions if self.schema.classes is None else self.schema.classes[decisions]

    def votes(self, X: Any) -> pd.DataFrame:
        """Rows x classes: the share of the whole set that predicts each class."""
        classes, rows = self._require_classes(), self.schema.rows(X)
        self._require_models()
        tally = np.zeros(len(rows) * len(classes), dtype=np.int64)
        starts = np.arange(len(rows)) * len(classes)
        for decided in self._decide_each(rows):
            tally[starts + decided] += 1
        shares = tally.reshape(len(rows), len(classes)) / self.count
        return pd.DataFrame(shares, index=rows.index, columns=classes)

    @property
    def has_probabilities(self) -> bool:
        """Whether every model gives class probabilities."""
        return self.schema.classes is not None and self.origin.has_probabilities

    def predict_proba(self, X: Any) -> np.ndarray:
        """Rows x classes, in sorted order: the mean of the models' probabilities."""
        if self.schema.classes is None:
            raise TypeError("Regression models have no class probabilities; use predict(X).")
        if not self.has_probabilities:
            raise TypeError("Some of these models give no probabilities; use votes(X) or predict.")
        self._require_models()
        return self._mean_scores(self.schema.rows(X))

    def predict(self, X: Any) -> np.ndarray:
        """The class of the largest mean probability, or the mean for regression.

        Under class weights or costs it is the class of least expected cost. Models without
        probabilities vote.
        """
        self._require_models()
        classes, costs = self.schema.classes, self.origin.mistake_costs
        if classes is None:
            return self._mean_scores(self.schema.rows(X))
        if not self.has_probabilities:
            return classes[self.votes(X).to_numpy().argmax(axis=1)]
        chances = self.predict_proba(X)
        return classes[
            chances.argmax(axis=1) if costs is None else (chances @ costs).argmin(axis=1)
        ]

    def _mean_scores(self, rows: Rows) -> np.ndarray:
        """The mean of `Model.scores` over the whole set."""
        total, job = np.zeros(()), current_job()
        for model in self:
            job.check()
            total = total + model.scores(rows)
        return total / self.count

    def possible(self, X: Any) -> pd.DataFrame:
        """Rows x classes: whether any model predicts that class."""
        return self.votes(X) > 0

    def least_tolerances(self, X: Any) -> pd.DataFrame:
        """Rows x classes: the least tolerance at which some model predicts that class, or inf."""
        classes, rows = self._require_classes(), self.schema.rows(X)
        merits = self.to_frame()[self.origin.ranked_by].to_numpy(dtype=float)
        least = np.full(len(rows) * len(classes), np.inf)
        starts = np.arange(len(rows)) * len(classes)
        for merit, decided in zip(merits, self._decide_each(rows), strict=True):
            np.minimum.at(least, starts + decided, merit - merits[0])
        return pd.DataFrame(least.reshape(-1, len(classes)), index=rows.index, columns=classes)

    def largest_disagreement(
        self, X: Any, reference: np.ndarray, margin: float = 0.0
    ) -> tuple[int, Model]:
        """On how many rows one model can differ from ``reference``, and the best such model.

        ``reference`` is the result of a model's ``decide``. Values differ by more than ``margin``.
        """
        self._require_models()
        counts = [np.count_nonzero(np.abs(d - reference) > margin) for d in self._decide_each(X)]
        return int(max(counts)), self[int(np.argmax(counts))]

    def _require_classes(self) -> np.ndarray:
        if self.schema.classes is None:
            raise TypeError("Regression models do not vote; use predict(X) for their mean.")
        return self.schema.classes

    def _require_models(self) -> None:
        if not self:
            raise ValueError("The set is empty. Loosen the filter that made it.")

    # Counting. Counts are exact integers; a lazy set's can pass 2**63.

    def error_counts(self) -> pd.DataFrame:
        """How many models have each size and error: size, error, count."""
        return self.to_frame().groupby(["size", "error"]).size().reset_index(name="count")

    def size_curve(self) -> pd.DataFrame:
        """The size of ``within(tolerance)`` wherever it grows: tolerance, count."""
        counts = self.to_frame()[self.origin.ranked_by].value_counts().sort_index()
        tolerances = counts.index.to_numpy(dtype=float) - counts.index.min()
        return pd.DataFrame({"tolerance": tolerances, "count": counts.cumsum().to_numpy()})

    def _uses(self) -> sparse.csr_array:
        """Models x variables: 1 where the model has the variable."""
        names, sets = self.schema.names, self.to_frame()["variables"].tolist()
        order = {name: column for column, name in enumerate(names)}
        columns = np.fromiter(map(order.__getitem__, chain.from_iterable(sets)), dtype=np.int64)
        starts = np.fromiter(accumulate(map(len, sets), initial=0), dtype=np.int64)
        return sparse.csr_array((np.ones_like(columns), columns, starts), (len(sets), len(names)))

    def variable_counts(self) -> dict[Hashable, int]:
        """How many models use each variable, commonest first. Unused variables are absent."""
        columns = self._uses().indices
        used, counts = pd.unique(columns), np.bincount(columns)  # on a tie, the better model's
        used = used[np.argsort(-counts[used], kind="stable")]
        return {self.schema.names[column]: int(counts[column]) for column in used.tolist()}

    def pair_counts(self) -> dict[tuple[Hashable, Hashable], int]:
        """How many models use each pair of variables, each pair in the table's order."""
        names, uses = self.schema.names, self._uses()
        both = sparse.triu(uses.T @ uses, k=1)
        pairs = zip(both.row.tolist(), both.col.tolist(), both.data.tolist(), strict=True)
        return {(names[first], names[second]): count for first, second, count in pairs}

    def network(self) -> "nx.Graph":
        """The co-occurrence graph. Nodes and edges carry ``count``, a number of models."""
        import networkx as nx

        graph = nx.Graph()
        graph.add_nodes_from((name, {"count": n}) for name, n in self.variable_counts().items())
        graph.add_edges_from((*pair, {"count": n}) for pair, n in self.pair_counts().items())
        return graph


def between(values: Any, low: float | None, high: float | None) -> np.ndarray:
    """Which values lie within inclusive bounds."""
    values = np.asarray(values, dtype=float)
    inside = np.ones(len(values), dtype=bool)
    if low is not None:
        inside &= values >= -inclusive(-low)
    if high is not None:
        inside &= values <= inclusive(high)
    return inside


def _check_listable(count: int) -> None:
    if count > MAX_LISTED:
        raise LimitError(
            f"This would list {count:,} models; the limit is {MAX_LISTED:,}. Narrow the set with "
            "filter or within, or take models[:1000] or models.sample(1000)."
        )
