"""The scikit-learn estimator for classes."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from rashowidgets.models.search import SearchClassifier
from rashowidgets.models.tree.objective import LOSSES
from rashowidgets.table import Table
from rashowidgets.trees.class_weights import whole_weights
from rashowidgets.trees.estimator import TreeSearch


class RashomonTreeClassifier(TreeSearch, SearchClassifier):
    """Every decision tree that is nearly as good as the best one.

    A tree's objective is its loss + ``regularization`` * leaves. The search is exact over the
    splits in ``splits_``. ``predict_proba`` is the mean over all the trees found.

    Parameters
    ----------
    regularization : float, optional
        What a leaf costs. Left out, it is chosen by cross-validation, or is 0.01 with
        ``loss="error"``. Given without ``loss``, it selects "error".
    epsilon : float, optional
        How far a tree's objective may lie above the best, inclusive. Left out, it is ``margin_``,
        lowered to keep at most 100,000 trees; or 0.02 with "error".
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
        Under squared error, the target also chooses groups of a category's levels.
    n_cuts : int, optional
        The most cuts in a numeric column: by default 7 thresholds (4 with "error"), or 2 quantiles.
    cuts : dict, optional
        Your own cuts for some columns, as in ``{"age": [18, 65]}``.
    max_splits : int, optional
        The most splits to choose from, up to 1,024. By default the number suits the search.
    max_memory : float
        Bytes that the search, or a question about its result, may use.
    time_limit : float, optional
        Seconds. At this limit or ``max_memory``, the result is complete for a smaller epsilon.
    random_state : int
        Draws the folds, and in a long table the rows on which thresholds and settings are chosen.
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
    tuning_ : DataFrame or None
        What cross-validation tried: regularization, shrinkage and error. The settings were chosen
        on these errors; for the error to expect, use `validate`.
    margin_ : float or None
        If ``epsilon`` was left out, within how much the rows cannot tell trees apart.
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

    def _choose_loss(self) -> str:
        loss = "brier" if self.regularization is None else "error"
        loss = loss if self.loss is None else self.loss
        if not (isinstance(loss, str) and loss in LOSSES):
            raise ValueError(f"loss must be 'brier', 'error' or None, not {self.loss!r}.")
        if loss == "error" and not (self.min_leaf is None and self.shrinkage is None):
            raise ValueError(
                "min_leaf and shrinkage need loss='brier'. To count mistakes and keep only large "
                "leaves, use models_.filter(min_leaf=...) after the fit."
            )
        return loss

    def _class_weights(self, table: Table) -> np.ndarray:
        self.class_weight_ = whole_weights(self.class_weight, table)
        return self.class_weight_
