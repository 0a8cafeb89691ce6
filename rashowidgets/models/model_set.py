"""The one result of every search: a ranked set of models."""

import operator
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from random import Random
from typing import Any, Self, overload

import numpy as np
import pandas as pd
from scipy import sparse

from rashowidgets.models.model import Model
from rashowidgets.models.origin import Origin
from rashowidgets.models.sets.counts import SetCounts
from rashowidgets.models.sets.members import check_listable
from rashowidgets.models.sets.predictions import SetPredictions
from rashowidgets.runtime.arrays import inclusive
from rashowidgets.runtime.checks import read_seed, require_count
from rashowidgets.runtime.notices import plural
from rashowidgets.table.schema import as_names

_BATCH = 256
_MANY = 2_000


class ModelSet(SetPredictions, SetCounts):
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

    @staticmethod
    def from_estimators(
        estimators: Any, X: Any, y: Any, scoring: Any = None, **fit_params: Any
    ) -> "ModelSet":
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
        scoring : str or scorer, optional
            What to rank by instead, such as "roc_auc". `Model.error` is then 1 minus that score,
            or the loss behind a "neg_" score. A search must have recorded it.
        **fit_params
            For a search, what else its ``fit`` was given. For fitted estimators, only
            ``sample_weight``: how much each row counts in the ranking.

        Returns
        -------
        ModelSet
        """
        from rashowidgets.models.estimators import from_fitted, from_parameter_search

        if hasattr(estimators, "cv_results_"):
            return from_parameter_search(ListedModelSet, estimators, X, y, scoring, fit_params)
        sample_weight = fit_params.pop("sample_weight", None)
        if fit_params:
            raise TypeError(
                f"{next(iter(fit_params))}= is for the candidates of a parameter search. Fitted "
                "estimators are not fitted again, so leave it out."
            )
        return from_fitted(ListedModelSet, estimators, X, y, scoring, sample_weight)

    @staticmethod
    def from_predictions(
        predictions: Any,
        X: Any,
        y: Any,
        scoring: Any = None,
        *,
        positive: Any = None,
        sample_weight: Any = None,
    ) -> "ModelSet":
        """Make a set of models that were fitted in any other tool, from what they predicted.

        Parameters
        ----------
        predictions : DataFrame
            A row for each of ``X``, and a column for each model: probabilities, classes, or values
            for regression. The probabilities of more than two classes take columns (model, class).
        X, y
            The rows that were predicted, preferably held out. The models can predict no others.
        scoring, sample_weight : optional
            As for `from_estimators`.
        positive : label, optional
            Of two classes, the one whose probabilities these are. By default the second.

        Returns
        -------
        ModelSet
        """
        from rashowidgets.models.estimators import from_stored

        return from_stored(ListedModelSet, predictions, X, y, positive, scoring, sample_weight)

    def __repr__(self) -> str:
        notes = "".join(f" {note}" for note in self.origin.notes)
        return f"<ModelSet of {plural(self.count, 'model')}.{notes}>"

    # Listing

    @overload
    def __getitem__(self, key: int) -> Model: ...
    @overload
    def __getitem__(self, key: slice | Sequence[int] | np.ndarray) -> "ModelSet": ...
    def __getitem__(self, key: Any) -> "Model | ModelSet":
        if isinstance(key, slice):
            ranks = range(self.count)[key]
            check_listable((ranks[-1] - ranks[0]) // ranks.step + 1 if ranks else 0)
            return self.take(ranks)
        if np.ndim(key):
            is_mask = np.asarray(key).dtype == bool
            if is_mask and len(key) != self.count:
                raise IndexError(f"The mask has {len(key):,} entries, for {self.count:,} models.")
            return self.take([self._rank(k) for k in (np.flatnonzero(key) if is_mask else key)])
        return self._member(self._rank(key))

    def _rank(self, key: Any) -> int:
        rank = operator.index(key)
        if not -self.count <= rank < self.count:
            raise IndexError(f"There is no model {rank:,} in a set of {self.count:,}.")
        return rank % self.count

    def take(self, ranks: Iterable[int]) -> "ModelSet":
        """The models at some ranks.

        Parameters
        ----------
        ranks : iterable of int
            Positions in this set, from 0.

        Returns
        -------
        ModelSet
            Best first, whatever the order of ``ranks``.
        """
        return ListedModelSet.from_models(self.origin, [self._model(int(r)) for r in sorted(ranks)])

    def sample(self, n: int, random_state: int | None = 0) -> "ModelSet":
        """Draw different models, each as likely as any other.

        Parameters
        ----------
        n : int
        random_state : int, optional

        Returns
        -------
        ModelSet
            ``n`` models, or all if there are no more than that.
        """
        check_listable(min(require_count("n", n, least=0), self.count))
        if n >= self.count:
            return self
        rng = Random(read_seed(random_state))
        ranks: set[int] = set()
        for end in range(self.count - n, self.count):  # Floyd's method: counts can pass 2**63
            rank = rng.randint(0, end)
            ranks.add(end if rank in ranks else rank)
        return self.take(ranks)

    def to_frame(self) -> pd.DataFrame:
        check_listable(self.count)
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
        """Keep the models that meet every condition.

        Parameters
        ----------
        uses, avoids : list of names
            A model must have all of ``uses``, and none of ``avoids``.
        max_size, max_error, min_size, min_error : number, optional
            Inclusive bounds on `Model.size` and `Model.error`.

        Returns
        -------
        ModelSet
        """
        required, banned = set(as_names(uses)), set(as_names(avoids))
        if unknown := required.difference(self.schema.names) | banned.difference(
            self.schema.header
        ):
            self.schema.columns(unknown.difference(self.variable_counts()))
        frame = self.to_frame()
        chosen = between(frame["size"], min_size, max_size)
        chosen &= between(frame["error"], min_error, max_error)
        ranks = np.flatnonzero(chosen).tolist()
        if required or banned:
            sets = frame["variables"].tolist()
            ranks = [r for r in ranks if banned.isdisjoint(sets[r]) and required.issubset(sets[r])]
        return self.take(ranks)

    def within(self, tolerance: float) -> "ModelSet":
        """Keep the models that are close to the best.

        Parameters
        ----------
        tolerance : float
            How far a model's error (objective, for trees) may lie above the best.

        Returns
        -------
        ModelSet
        """
        if not tolerance >= 0:
            raise ValueError(f"tolerance must be 0 or more, not {tolerance!r}.")
        merit = self._merits()
        return self.take(np.flatnonzero(between(merit, None, merit.min() + tolerance)))

    def unique(self, X: Any, k: int = 100) -> "ModelSet":
        """Keep the best model of each distinct pattern of predictions.

        Parameters
        ----------
        X : DataFrame or array-like
            Raw rows, with the variables that the models use.
        k : int
            The most patterns to keep.

        Returns
        -------
        ModelSet
        """
        require_count("k", k)
        first_ranks: dict[bytes, int] = {}
        for rank, decided in enumerate(self._decide_each(X)):
            first_ranks.setdefault(decided.tobytes(), rank)
            if len(first_ranks) == k:
                break
        return self.take(first_ranks.values())

    def refit(self, X: Any, y: Any, groups: Any = None, **fit_params: Any) -> "ModelSet":
        """Run the same search on other data.

        Parameters
        ----------
        X, y
            The raw table and its target.
        groups : array-like, optional
            Rows that belong together, for a search that makes folds of its own.
        **fit_params
            ``sample_weight`` or ``offset``, for these rows.

        Returns
        -------
        ModelSet
            The whole set that it finds, without this one's filters.
        """
        if self.origin.refit is None:
            raise TypeError("These models do not know how they were fitted, so cannot be refitted.")
        return self.origin.refit(X, y, groups, **fit_params)


class ListedModelSet(ModelSet):
    """Models described by a frame, and fitted when first used.

    Parameters
    ----------
    frame : DataFrame
        Best first, with the error and, unless only a fitted model can tell, variables and size.
        Its index holds each model's key.
    build : callable
        Takes a list of keys and returns their models. It must pickle.
    built : dict, optional
        The models built so far, by key. Subsets share it, so nothing is fitted twice.

    Attributes
    ----------
    good_tolerance : float or None
        For all the candidates of a parameter search, how far from the best the good ones lie.
        None for any set that the user has chosen or narrowed.
    """

    good_tolerance: float | None = None

    def __init__(
        self,
        origin: Origin,
        frame: pd.DataFrame,
        build: Callable[[list[Any]], Sequence[Model]],
        built: dict[Any, Model] | None = None,
    ) -> None:
        super().__init__(origin)
        self._frame = frame
        self._build = build
        self._built = {} if built is None else built
        self._known_uses: sparse.csr_array | None = None

    @classmethod
    def from_models(cls, origin: Origin, models: Iterable[Model]) -> Self:
        """A set of fitted models, which are put in order of merit; ties keep their order.

        :meta private:
        """
        built = dict(enumerate(models))
        columns = list(dict.fromkeys(["variables", "size", "error", origin.ranked_by]))
        frame = pd.DataFrame(
            [m.record() for m in built.values()], columns=None if built else columns
        )
        return cls(origin, frame.sort_values(origin.ranked_by, kind="stable"), list, built)

    @property
    def count(self) -> int:
        return len(self._frame)

    @property
    def keys(self) -> np.ndarray:
        """What identifies each model across the subsets of one set."""
        return self._frame.index.to_numpy()

    def _model(self, rank: int) -> Model:
        return self._models(slice(rank, rank + 1))[0]

    def __iter__(self) -> Iterator[Model]:
        for start in range(0, self.count, _BATCH):
            yield from self._models(slice(start, start + _BATCH))

    def _models(self, ranks: slice) -> list[Model]:
        keys = self._frame.index[ranks].tolist()
        if absent := [key for key in keys if key not in self._built]:
            self._built.update(zip(absent, self._build(absent), strict=True))
        return [self._built[key].found_in(self.origin) for key in keys]

    def take(self, ranks: Iterable[int]) -> "ListedModelSet":
        ranks = np.sort(ranks if isinstance(ranks, np.ndarray) else np.fromiter(ranks, np.int64))
        subset = ListedModelSet(self.origin, self._frame.iloc[ranks], self._build, self._built)
        # Each move of a brush takes such a subset.
        if len(ranks) > max(_MANY, self.count // 10) and "variables" in self._frame:
            subset._known_uses = self._uses()[ranks]
        return subset

    def _uses(self) -> sparse.csr_array:
        if self._known_uses is None:
            self._known_uses = super()._uses()
        return self._known_uses

    def to_frame(self) -> pd.DataFrame:
        frame = self._frame.reset_index(drop=True)
        if "variables" not in frame:
            frame.insert(0, "variables", pd.Series([m.variables for m in self], dtype=object))
            frame.insert(1, "size", np.array([model.size for model in self], np.int64))
        return frame

    def _merits(self) -> pd.Series:
        return self._frame[self.origin.ranked_by]

    def _predicts_by_vote(self) -> bool:
        """The probabilities of estimators with class weights were corrected for those weights."""
        return super()._predicts_by_vote() or any(model.is_class_weighted for model in self)


def between(values: Any, low: float | None, high: float | None) -> np.ndarray:
    """Which values lie within inclusive bounds."""
    values = np.asarray(values, dtype=float)
    inside = np.ones(len(values), dtype=bool)
    if low is not None:
        inside &= values >= -inclusive(-low)
    if high is not None:
        inside &= values <= inclusive(high)
    return inside
