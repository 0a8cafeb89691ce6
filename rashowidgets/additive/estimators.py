"""The search for additive models, as scikit-learn estimators."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Self

from rashowidgets.additive.changes import AdditiveTraining
from rashowidgets.additive.model import EditableModel
from rashowidgets.additive.model_set import AdditiveSet
from rashowidgets.additive.search.run import MAX_MODELS, AdditiveRun
from rashowidgets.additive.settings import AdditiveSettings
from rashowidgets.models import Origin
from rashowidgets.models.origin import refit_with
from rashowidgets.models.search import (
    ENDINGS,
    Search,
    SearchClassifier,
    SearchRegressor,
    run_until_stopped,
)
from rashowidgets.runtime.blas import one_blas_thread
from rashowidgets.runtime.job import Job
from rashowidgets.runtime.notices import notify
from rashowidgets.solvers.glm.families import (
    GAUSSIAN,
    POISSON,
    Family,
    Gaussian,
    Poisson,
    for_classes,
)
from rashowidgets.table import Table

NOT_EXHAUSTIVE = "The search is not exhaustive: other choices of variables may be as good."
FULL = f"It found more than {MAX_MODELS} good models, and kept {MAX_MODELS}."
_ERRORS = {GAUSSIAN: "mean squared error", POISSON: "Poisson deviance"}

_SETTINGS = """max_size : int, optional
        The most variables in one model. By default, as many as earn their place.
    max_pairs : int, optional
        The most pairs of variables with a shape together; by default 12. A pair is used only if
        it helps on rows that did not choose it.
    monotone : dict, optional
        By variable, 1 if the prediction may only rise with it, or -1 if it may only fall. Such a
        variable is in no pair.
    epsilon : float, optional
        How far a good model's error may lie above the best. By default, about as far as chance
        could put it.
    keep : list of names
        Variables that every model uses.
    random_state : int
        Decides the folds, and the rows that are tried first in a very long table.
    n_jobs : int
        The number of cores; -1 for all.
    time_limit : float, optional
        Seconds, counted from the first model, after which to keep what has been found.

    Attributes
    ----------
    models_ : ModelSet
        The choices of variables that are about as good as the best, each an `EditableModel`.
    epsilon_ : float
        The tolerance that was used.
    max_size_, max_pairs_ : int
        As given, or else the most variables and pairs in one of ``models_``."""


class AdditiveSearch(Search):
    _sends_folds = True

    def __init__(
        self,
        max_size: int | None = None,
        max_pairs: int | None = None,
        monotone: Mapping[Hashable, int] | None = None,
        epsilon: float | None = None,
        keep: Iterable[Hashable] = (),
        random_state: Any = 0,
        n_jobs: int | None = -1,
        time_limit: float | None = None,
    ) -> None:
        self.max_size = max_size
        self.max_pairs = max_pairs
        self.monotone = monotone
        self.epsilon = epsilon
        self.keep = keep
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.time_limit = time_limit

    def _search(self, table: Table, family: Family) -> Self:
        settings = AdditiveSettings.of(self, table, family)
        with Job(), one_blas_thread():
            run = AdditiveRun(table, settings)
            endings = _finish(run, self.time_limit)
        members, self.epsilon_ = run.good(), run.epsilon
        best = members[0].error
        training = AdditiveTraining(
            table.schema, family, settings.monotone, best, best + run.epsilon
        )
        origin = Origin(
            table,
            error_name=f"penalized {_ERRORS.get(family.code, 'log loss')}",
            baseline_error=run.sample.as_error(run.whole.null.deviance),
            notes=(*endings, NOT_EXHAUSTIVE, *[FULL] * run.is_full, *run.describe()),
            refit=refit_with(self, table.left_out),
        )
        models = [
            EditableModel.from_fit(training, fit, error).found_in(origin) for error, fit in members
        ]
        self.models_ = AdditiveSet.from_models(origin, models)
        self.max_size_ = self.max_size or max(model.size for model in models)
        n_pairs = max(len(model.pairs) for model in models)
        self.max_pairs_ = n_pairs if self.max_pairs is None else self.max_pairs
        for ending in endings:
            notify(ending)
        return self


def _finish(run: AdditiveRun, time_limit: float | None) -> list[str]:
    """Say why the search stopped early, if it did."""
    if (reason := run_until_stopped(run.finish, time_limit)) is None:
        return []
    ending = ENDINGS[reason]
    return [f"The search {ending}, so these are only the models that it had found by then."]


class AdditiveClassifier(SearchClassifier, AdditiveSearch):
    __doc__ = f"""Sums of smooth shapes of a few variables, for two or more classes.

    Parameters
    ----------
    {_SETTINGS}

    Examples
    --------
    >>> import rashowidgets as rw
    >>> X, y = rw.datasets.load_credit()
    >>> additive = rw.AdditiveClassifier(max_size=2, max_pairs=0, keep=["Income"]).fit(X, y)
    >>> sorted(additive.models_[0].variables)
    ['Income', 'Records']
    """

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Find the good models.

        Parameters
        ----------
        X : DataFrame or array-like
            The raw table.
        y : array-like
            The class of each row.
        groups : array-like, optional
            Rows that belong together, such as the visits of one patient.
        sample_weight : array-like, optional
            Counts of repeated rows, or survey weights.

        Returns
        -------
        AdditiveClassifier
            This estimator.
        """
        table = self._read_table(X, y, groups, self.keep, sample_weight=sample_weight)
        return self._search(table, for_classes(len(self.classes_)))


class AdditiveRegressor(SearchRegressor, AdditiveSearch):
    __doc__ = f"""Sums of smooth shapes of a few variables, for a quantity or a count.

    Parameters
    ----------
    family : {{"gaussian", "poisson"}}
        Poisson is for counts: the shapes add up to the logarithm of the prediction.
    {_SETTINGS}

    Examples
    --------
    >>> import rashowidgets as rw
    >>> X, y = rw.datasets.load_diabetes()
    >>> sorted(rw.AdditiveRegressor(max_size=2).fit(X, y).models_[0].variables)
    ['bmi', 'ltg']
    """

    def __init__(
        self,
        family: str = "gaussian",
        max_size: int | None = None,
        max_pairs: int | None = None,
        monotone: Mapping[Hashable, int] | None = None,
        epsilon: float | None = None,
        keep: Iterable[Hashable] = (),
        random_state: Any = 0,
        n_jobs: int | None = -1,
        time_limit: float | None = None,
    ) -> None:
        super().__init__(
            max_size, max_pairs, monotone, epsilon, keep, random_state, n_jobs, time_limit
        )
        self.family = family

    def fit(
        self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None, offset: Any = None
    ) -> Self:
        """Find the good models.

        Parameters
        ----------
        X : DataFrame or array-like
            The raw table.
        y : array-like
            The quantity or count of each row.
        groups : array-like, optional
            Rows that belong together, such as the visits of one patient.
        sample_weight : array-like, optional
            Counts of repeated rows, or survey weights.
        offset : array-like, optional
            For counts, the logarithm of each row's exposure. The models then predict rates.

        Returns
        -------
        AdditiveRegressor
            This estimator.
        """
        if self.family not in ("gaussian", "poisson"):
            raise ValueError(
                f"family must be 'gaussian' or 'poisson', not {self.family!r}. For classes, use "
                "AdditiveClassifier."
            )
        table = self._read_table(
            X, y, groups, self.keep, sample_weight=sample_weight, offset=offset
        )
        return self._search(table, Poisson() if self.family == "poisson" else Gaussian())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family == "poisson"
        return tags
