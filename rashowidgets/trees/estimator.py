"""The scikit-learn estimator."""

import math
import time
from collections.abc import Hashable, Mapping, Sequence
from numbers import Real
from typing import Any, Self

import numpy as np

from rashowidgets.models.origin import refit_with
from rashowidgets.models.search import SearchClassifier
from rashowidgets.runtime.checks import require_count
from rashowidgets.runtime.job import Job
from rashowidgets.trees.binning import choose_splits
from rashowidgets.trees.class_weights import whole_weights
from rashowidgets.trees.costs import MAX_DEPTH
from rashowidgets.trees.find import find_trees
from rashowidgets.trees.gains import compile_gains
from rashowidgets.trees.tree_set import TreeSet


class RashomonTreeClassifier(SearchClassifier):
    """Every decision tree that is nearly as good as the best one.

    A tree's objective is its mistakes / rows + ``regularization`` * leaves. The search is exact
    over the splits in ``splits_``. ``predict_proba`` is the mean over all the trees found.

    Parameters
    ----------
    regularization : float
        What a leaf costs: the share of rows that a split must set right to be worth having.
    epsilon : float
        How far a tree's objective may lie above the best. The bound is inclusive.
    relative : bool
        Take ``epsilon`` as a share of the best objective.
    max_depth : int
        The most splits on a path, up to 10.
    keep_trivial : bool
        Keep the trees in which two sibling leaves predict the same class.
    class_weight : "balanced" or dict, optional
        How much a row of each class counts, in mistakes and in rows.
    binning : {"thresholds", "quantiles"}
        How numeric columns are split: at thresholds chosen by the target, or into one-hot bins of
        equal size. A column of zeros and ones, a category and missing cells are one split each.
    n_cuts : int, optional
        The most cuts in a numeric column: by default 4 thresholds, or 2 quantiles.
    cuts : dict, optional
        Your own cuts for some columns, as in ``{"age": [18, 65]}``.
    max_splits : int, optional
        The most splits to choose from, up to 1,024. By default the number suits ``max_depth``.
    max_memory : float
        Bytes that the search, or a question about its result, may use.
    time_limit : float, optional
        Seconds. At this limit or ``max_memory``, the result is complete for a smaller epsilon.
    random_state : int
        Draws the rows on which thresholds are chosen, in a table of over 20,000.
    n_jobs : int
        Threads; -1 for all cores.

    Attributes
    ----------
    models_ : TreeSet
        The trees, best first.
    best_objective_ : float
    epsilon_ : float
        The epsilon for which ``models_`` is complete.
    splits_ : Splits
    class_weight_ : ndarray
        The whole weights used, in the order of ``classes_``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> trees = RashomonTreeClassifier().fit(X, y)
    >>> round(trees.best_objective_, 3), trees.models_[0].size
    (0.06, 4)
    >>> trees.models_.within(0.01).count < trees.models_.count
    True
    """

    models_: TreeSet

    def __init__(
        self,
        regularization: float = 0.01,
        epsilon: float = 0.02,
        relative: bool = False,
        max_depth: int = 4,
        keep_trivial: bool = False,
        *,
        class_weight: str | Mapping[Any, float] | None = None,
        binning: str = "thresholds",
        n_cuts: int | None = None,
        cuts: Mapping[Hashable, Sequence[Any]] | None = None,
        max_splits: int | None = None,
        max_memory: float = 2e9,
        time_limit: float | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.regularization = regularization
        self.epsilon = epsilon
        self.relative = relative
        self.max_depth = max_depth
        self.keep_trivial = keep_trivial
        self.class_weight = class_weight
        self.binning = binning
        self.n_cuts = n_cuts
        self.cuts = cuts
        self.max_splits = max_splits
        self.max_memory = max_memory
        self.time_limit = time_limit
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Find the trees of a raw table."""
        self._check_settings()
        if self.time_limit is not None:
            compile_gains()
        started = time.monotonic()
        table = self._read_table(X, y)
        weights = whole_weights(self.class_weight, self.classes_, table.y)
        with Job(self.time_limit):
            splits = choose_splits(
                table,
                self.binning,
                self.n_cuts,
                self.cuts,
                self.max_splits,
                self.max_depth,
                weights,
                self.random_state,
            )
        spent = time.monotonic() - started
        self.models_, self.epsilon_ = find_trees(
            table,
            splits,
            regularization=self.regularization,
            epsilon=self.epsilon,
            relative=self.relative,
            max_depth=int(self.max_depth),
            keep_trivial=self.keep_trivial,
            class_weights=weights,
            max_memory=self.max_memory,
            time_limit=None if self.time_limit is None else max(self.time_limit - spent, 0),
            n_jobs=self.n_jobs,
            refit=refit_with(self),
        )
        self.splits_, self.class_weight_ = splits, weights
        self.best_objective_ = self.models_.best_objective
        return self

    def _check_settings(self) -> None:
        require_count("max_depth", self.max_depth, least=0, most=MAX_DEPTH)
        for name, low, high, wanted in (
            ("regularization", 0, 1, "a number from 0 to 1"),
            ("epsilon", 0, 1e6, "a number from 0 to 1e6"),
            ("max_memory", 1e6, math.inf, "a number of bytes, 1e6 or more"),
        ):
            value = getattr(self, name)
            if not (isinstance(value, Real) and low <= float(value) <= high):
                raise ValueError(f"{name} must be {wanted}, not {value!r}.")
        for name in ("relative", "keep_trivial"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise ValueError(f"{name} must be True or False, not {getattr(self, name)!r}.")
