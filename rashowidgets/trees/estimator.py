"""The scikit-learn estimator."""

import math
import time
from collections.abc import Hashable, Mapping, Sequence
from numbers import Real
from typing import Any, Self

import numpy as np

from rashowidgets.models.origin import refit_with
from rashowidgets.models.search import SearchClassifier
from rashowidgets.models.tree.objective import LOSSES
from rashowidgets.runtime.checks import read_seed, require_count
from rashowidgets.runtime.job import Job
from rashowidgets.splits import Splits
from rashowidgets.splits.binning import choose_splits
from rashowidgets.table import Table
from rashowidgets.trees.class_weights import whole_weights
from rashowidgets.trees.costs import MAX_DEPTH
from rashowidgets.trees.find import Found, compile_search, find_trees
from rashowidgets.trees.ladder import MOST_TREES
from rashowidgets.trees.tree_set import TreeSet
from rashowidgets.trees.tuning import Leaves, suit_leaves

_ERROR_REGULARIZATION, _ERROR_EPSILON = 0.01, 0.02


class RashomonTreeClassifier(SearchClassifier):
    """Every decision tree that is nearly as good as the best one.

    A tree's objective is its loss + ``regularization`` * leaves. The search is exact over the
    splits in ``splits_``. ``predict_proba`` is the mean over all the trees found.

    Parameters
    ----------
    regularization : float, optional
        What a leaf costs. Left out, it suits the table's size and noise, or is 0.01 with
        ``loss="error"``. Given without ``loss``, it selects "error".
    epsilon : float, optional
        How far a tree's objective may lie above the best, inclusive. Left out, it is the sampling
        error of the best objective, lowered to keep at most 100,000 trees; or 0.02 with "error".
    relative : bool
        Take ``epsilon`` as a share of the best objective.
    max_depth : int
        The most splits on a path, up to 10.
    keep_trivial : bool
        Keep the trees in which two sibling leaves predict the same class. The Brier score keeps
        them anyway, since their risks differ.
    loss : {"brier", "error"}, optional
        The Brier score over that of a single leaf, or the share of mistakes.
    min_leaf : int, optional
        The fewest training rows in a leaf. Only for "brier".
    shrinkage : float, optional
        How many rows with the table's own class shares join each leaf's estimate. Only for "brier".
        Left out, this and ``min_leaf`` suit the table if ``regularization`` does; else 0 and 1.
    class_weight : "balanced" or dict, optional
        How much a mistake on each class counts, in ``predict`` and in the loss "error".
        Probabilities always describe the real rows.
    binning : {"thresholds", "quantiles"}
        How numeric columns are split: at thresholds chosen by the target, or into one-hot bins of
        equal size. A column of zeros and ones, a category and missing cells are one split each.
    n_cuts : int, optional
        The most cuts in a numeric column: by default 4 thresholds, or 2 quantiles.
    cuts : dict, optional
        Your own cuts for some columns, as in ``{"age": [18, 65]}``.
    max_splits : int, optional
        The most splits to choose from, up to 1,024. By default the number suits the search.
    max_memory : float
        Bytes that the search, or a question about its result, may use.
    time_limit : float, optional
        Seconds. At this limit or ``max_memory``, the result is complete for a smaller epsilon.
    random_state : int
        Draws the rows on which thresholds and settings are chosen, in a table of over 20,000.
    n_jobs : int
        Threads; -1 for all cores.

    Attributes
    ----------
    models_ : TreeSet
        The trees, best first.
    best_objective_ : float
    loss_, regularization_, min_leaf_, shrinkage_
        The values used.
    choices_ : str
        A sentence on the settings that adapted to the table, or empty.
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
    >>> trees.loss_, trees.predict(X[:1]).tolist()
    ('brier', [0])
    >>> trees.models_.within(0.01).count < trees.models_.count
    True
    """

    models_: TreeSet

    def __init__(
        self,
        regularization: float | None = None,
        epsilon: float | None = None,
        relative: bool = False,
        max_depth: int = 4,
        keep_trivial: bool = False,
        *,
        loss: str | None = None,
        min_leaf: int | None = None,
        shrinkage: float | None = None,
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
        self.loss = loss
        self.min_leaf = min_leaf
        self.shrinkage = shrinkage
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
        """Find the trees of a raw table.

        Parameters
        ----------
        X : DataFrame or array
            Numbers, categories, dates and missing cells, as they are.
        y : array or Series
            Each row's class.

        Returns
        -------
        self
            With the trees in ``models_``.
        """
        loss = "brier" if self.regularization is None else "error"
        loss = loss if self.loss is None else self.loss
        self._check_settings(loss)
        table = self._read_table(X, y)
        weights = whole_weights(self.class_weight, table)
        if self.time_limit is not None:
            compile_search(table)
        started, seed = time.monotonic(), read_seed(self.random_state)
        with Job(self.time_limit):
            splits = choose_splits(
                table,
                self.binning,
                self.n_cuts,
                self.cuts,
                self.max_splits,
                self.max_depth,
                weights if loss == "error" else None,
                seed,
                loss,
            )
            leaves = self._leaves(loss, table, splits, seed)
        spent = time.monotonic() - started
        found = find_trees(
            table,
            splits,
            loss=loss,
            **leaves._asdict(),
            epsilon=_ERROR_EPSILON if self.epsilon is None and loss == "error" else self.epsilon,
            relative=self.relative,
            max_depth=int(self.max_depth),
            keep_trivial=self.keep_trivial,
            class_weights=weights,
            max_memory=self.max_memory,
            time_limit=None if self.time_limit is None else max(self.time_limit - spent, 0),
            n_jobs=self.n_jobs,
            refit=refit_with(self),
        )
        self.models_, self.epsilon_, self.loss_ = found.models, found.epsilon, loss
        self.regularization_, self.min_leaf_, self.shrinkage_ = leaves
        self.splits_, self.class_weight_ = splits, weights
        self.best_objective_ = self.models_.best_objective
        self.choices_ = self._describe_choices(found) if loss == "brier" else ""
        return self

    def _leaves(self, loss: str, table: Table, splits: Splits, seed: int) -> Leaves:
        if self.regularization is not None or loss == "error":
            leaves = Leaves(_ERROR_REGULARIZATION)
        else:
            leaves = suit_leaves(table, splits, int(self.max_depth), seed, self.n_jobs)
        given = {name: getattr(self, name) for name in Leaves._fields}
        return leaves._replace(**{name: v for name, v in given.items() if v is not None})

    def _describe_choices(self, found: Found) -> str:
        parts = []
        if self.regularization is None:
            names = [name for name in Leaves._fields if getattr(self, name) is None]
            values = ", ".join(f"{name}={getattr(self, f'{name}_'):g}" for name in names)
            parts.append(f"{values} to suit the table's size and noise")
        if self.epsilon is None and not found.models.origin.notes:
            why = (
                f"to keep at most {MOST_TREES:,} trees" if found.is_capped else "for sampling error"
            )
            parts.append(f"epsilon={found.epsilon:g} {why}")
        start = "Chosen: loss='brier'; " if self.loss is None else "Chosen: "
        return f"{start}{'; '.join(parts)}." if parts else ""

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        choices = getattr(self, "choices_", "")
        return super().__repr__(N_CHAR_MAX) + (f"\n# {choices}" if choices else "")

    def _check_settings(self, loss: Any) -> None:
        if not (isinstance(loss, str) and loss in LOSSES):
            raise ValueError(f"loss must be 'brier', 'error' or None, not {self.loss!r}.")
        require_count("max_depth", self.max_depth, least=0, most=MAX_DEPTH)
        for name, low, high, wanted in (
            ("regularization", 0, 1, "None or a number from 0 to 1"),
            ("epsilon", 0, 1e6, "None or a number from 0 to 1e6"),
            ("shrinkage", 0, 1e9, "None or a number of rows from 0 to 1e9"),
            ("max_memory", 1e6, math.inf, "a number of bytes, 1e6 or more"),
        ):
            value = getattr(self, name)
            is_left_out = value is None and name != "max_memory"
            if not (is_left_out or (isinstance(value, Real) and low <= float(value) <= high)):
                raise ValueError(f"{name} must be {wanted}, not {value!r}.")
        if self.min_leaf is not None:
            require_count("min_leaf", self.min_leaf)
        if loss == "error" and not (self.min_leaf is None and self.shrinkage is None):
            raise ValueError(
                "min_leaf and shrinkage need loss='brier'. To count mistakes and keep only large "
                "leaves, use models_.filter(min_leaf=...) after the fit."
            )
        for name in ("relative", "keep_trivial"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise ValueError(f"{name} must be True or False, not {getattr(self, name)!r}.")
