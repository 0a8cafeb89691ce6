"""The scikit-learn estimator for a quantity."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from rashowidgets.models.search import SearchRegressor
from rashowidgets.trees.estimator import TreeSearch


class RashomonTreeRegressor(TreeSearch, SearchRegressor):
    """Every regression tree that is nearly as good as the best one.

    A tree's objective is its squared error over that of a single leaf, plus ``regularization`` *
    leaves. The search is exact over the splits in ``splits_``. ``predict`` is the mean over all
    the trees found.

    Parameters
    ----------
    regularization : float, optional
        The share of the target's variance that a leaf must explain. Left out, it is chosen by
        cross-validation.
    epsilon : float, optional
        How far a tree's objective may lie above the best, inclusive. Left out, it is ``margin_``,
        lowered to keep at most 100,000 trees.
    max_depth : int
        The most splits on a path, up to 10.
    relative : bool
        Take ``epsilon`` as a share of the best objective.
    min_leaf : int, optional
        The fewest training rows in a leaf.
    shrinkage : float, optional
        How many rows at the table's mean join each leaf's estimate. Left out, this and
        ``min_leaf`` suit the table if ``regularization`` does; else they are 0 and 1.
    binning, n_cuts, cuts, max_splits
        Which splits the trees choose from, as in `RashomonTreeClassifier`.
    max_memory, time_limit, random_state, n_jobs
        As in `RashomonTreeClassifier`.

    Attributes
    ----------
    models_ : TreeSet
        The trees, best first.
    best_objective_ : float
    regularization_, epsilon_, min_leaf_, shrinkage_
        The values used.
    choices_, tuning_, margin_
        What adapted to the table and why, as in `RashomonTreeClassifier`.
    splits_ : Splits

    Examples
    --------
    >>> import rashowidgets as rw
    >>> X, y = rw.datasets.load_diabetes()
    >>> trees = RashomonTreeRegressor(max_depth=2).fit(X, y)
    >>> trees.models_[0].variables
    ('bmi', 'ltg')
    >>> trees.models_.prediction_range(X).columns.tolist()
    ['low', 'mean', 'high']
    """

    def __init__(
        self,
        regularization: float | None = None,
        epsilon: float | None = None,
        max_depth: int = 4,
        *,
        relative: bool = False,
        min_leaf: int | None = None,
        shrinkage: float | None = None,
        binning: str = "thresholds",
        n_cuts: int | None = None,
        cuts: Mapping[Hashable, Sequence[Any]] | None = None,
        max_splits: int | None = None,
        max_memory: float = 2e9,
        time_limit: float | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.regularization, self.epsilon, self.max_depth = regularization, epsilon, max_depth
        self.relative, self.min_leaf, self.shrinkage = relative, min_leaf, shrinkage
        self.binning, self.n_cuts, self.cuts, self.max_splits = binning, n_cuts, cuts, max_splits
        self.max_memory, self.time_limit = max_memory, time_limit
        self.random_state, self.n_jobs = random_state, n_jobs

    def _choose_loss(self) -> str:
        return "squared"
