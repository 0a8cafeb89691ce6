"""The two SWAG estimators."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if

from rashowidgets.models.search import SearchClassifier, SearchRegressor
from rashowidgets.swag.base import BaseSwag


def _has_probabilities(search: BaseSwag) -> bool:
    return isinstance(search.estimator, str) or hasattr(search.estimator, "predict_proba")


class SwagClassifier(SearchClassifier, BaseSwag):
    """Find many small classifiers that predict about equally well.

    The Sparse Wrapper Algorithm scores each variable alone, keeps the best, and then grows the
    best models of each size by one of those variables. Settings left out adapt to the table.

    Parameters
    ----------
    estimator : str or estimator
        "logistic", "lasso", "linear_svm", "rbf_svm" and "forest" are compiled. Any
        scikit-learn classifier or pipeline works too.
    max_size : int, optional
        The most variables in a model, ``keep`` included. By default the search goes on while the
        error falls clearly and the rows allow it.
    n_candidates : int, optional
        The most models of each size after the first. By default the paper's rule of thumb, cut
        to what takes a few seconds, and fewer past six variables.
    alpha : float or "test", optional
        The best share of each size that is kept and extended at random, as in the paper. With
        "test", the models that a paired test cannot tell from the best. By default the best
        models are extended first.
    delta : float, optional
        ``models_`` holds the models within this quantile of the size with the lowest median,
        as in the paper. By default it holds only models close to the best.
    cv : int, splitter or list of (train, test), optional
        By default ten folds, repeated ten times on up to 100 rows and less often on more.
        Slow models on a long table get five folds, and then a sample of the rows, with a notice.
        "oob" is a forest's out-of-bag error on every row.
    scoring : str or callable, optional
        By default the Brier score. Also "accuracy", "balanced_accuracy", "neg_log_loss",
        "roc_auc", "aic", "bic", any scorer, a metric of (y_true, y_pred), or a dict of costs by
        (true, predicted) class.
    keep : list
        Variables that every model has.
    screen : bool or int, optional
        Which single variables go on: True for those within ``alpha``, False for all, or at
        least this many. By default True if ``alpha`` is a number, and otherwise about 40.
    products : bool or list
        Also offer the product of each pair of numeric variables, or of these.
    early_stopping : bool
        Stop after two sizes in a row that do not lower the error by a standard error.
    significance : float
        The level of the paired test of ``alpha="test"``.
    theta : float, optional
        In place of ``delta``: ``models_`` holds the models within ``theta`` of ``reference``.
    reference : "all", "best", list or float, optional
        The model on all variables (the default with ``theta``), the best one found, the model
        on these variables, or an error.
    costs : dict, optional
        What each variable costs to measure (1 if not named); see `cost_front`.
    shrink_levels : bool
        In "logistic", "linear" and "poisson" models, draw the levels of a category toward their
        mean if they are many and have few rows each.
    warm_start : bool
        Go on from the sizes that the last fit finished.
    random_state, n_jobs, time_limit
        The seed, the number of cores, and the seconds after which ``fit`` keeps what it has.

    Attributes
    ----------
    evaluated_ : DataFrame
        A row per candidate: variables, size, error, kept.
    candidates_, library_, models_ : ModelSet
        Every candidate; those kept at each size; and the final set, whose errors are at most
        ``threshold_``. These errors were selected on: `validate` gives the one to expect.
    max_size_, n_candidates_, alpha_, delta_, scoring_, cv_
        The settings used.
    screened_ : tuple
        The variables that passed the screening.
    baseline_error_, reference_error_ : float or None
        The error with no variable, and that of ``reference``.
    stopped_ : str or None
        "time_limit", "interrupted" or "cancelled" if the search was cut short.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> swag = SwagClassifier(max_size=2).fit(X, y)
    >>> swag.evaluated_["size"].value_counts().to_dict()
    {2: 435, 1: 30}
    >>> swag.models_[0].error < 0.05 < swag.baseline_error_
    True
    """

    def __init__(
        self,
        estimator: Any = "logistic",
        max_size: int | None = None,
        n_candidates: int | None = None,
        alpha: float | str | None = None,
        delta: float | None = None,
        cv: Any = None,
        scoring: Any = None,
        keep: Iterable[Hashable] = (),
        *,
        screen: bool | int | None = None,
        products: bool | Iterable[Hashable] = False,
        early_stopping: bool = False,
        significance: float = 0.05,
        theta: float | None = None,
        reference: Any = None,
        costs: Any = None,
        shrink_levels: bool = True,
        warm_start: bool = False,
        random_state: Any = 0,
        n_jobs: int | None = -1,
        time_limit: float | None = None,
    ) -> None:
        self._store(locals())

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """The mean of the probabilities of ``models_``, if ``estimator`` gives any.

        Parameters
        ----------
        X : DataFrame or array-like
            Raw rows, with the variables that the models use.

        Returns
        -------
        ndarray
            Rows x ``classes_``.
        """
        return super().predict_proba(X)


class SwagRegressor(SearchRegressor, BaseSwag):
    """Find many small regressions that predict about equally well.

    Its attributes are those of `SwagClassifier`.

    Parameters
    ----------
    estimator : str or estimator
        "linear", "lasso", "poisson" and "forest" are compiled. Any scikit-learn regressor or
        pipeline works too.
    scoring : str or callable, optional
        "squared_error" (the default), "absolute_error", "poisson_deviance", "aic", "bic", any
        scorer, or a metric of (y_true, y_pred).
    max_size, n_candidates, alpha, cv, keep, screen, products, early_stopping, significance, costs
        How to search; see `SwagClassifier`.
    delta, theta, reference
        Which models make the final set; see `SwagClassifier`.
    shrink_levels, warm_start, random_state, n_jobs, time_limit
        As for `SwagClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> SwagRegressor(max_size=3).fit(X, y).models_[0].variables
    ('bmi', 'bp', 's5')
    """

    def __init__(
        self,
        estimator: Any = "linear",
        max_size: int | None = None,
        n_candidates: int | None = None,
        alpha: float | str | None = None,
        delta: float | None = None,
        cv: Any = None,
        scoring: Any = None,
        keep: Iterable[Hashable] = (),
        *,
        screen: bool | int | None = None,
        products: bool | Iterable[Hashable] = False,
        early_stopping: bool = False,
        significance: float = 0.05,
        theta: float | None = None,
        reference: Any = None,
        costs: Any = None,
        shrink_levels: bool = True,
        warm_start: bool = False,
        random_state: Any = 0,
        n_jobs: int | None = -1,
        time_limit: float | None = None,
    ) -> None:
        self._store(locals())
