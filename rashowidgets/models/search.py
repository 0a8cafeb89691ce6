"""What the scikit-learn estimators of all searches share."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from rashowidgets.models.model_set import ModelSet
from rashowidgets.models.validation import refits
from rashowidgets.models.validation.folds import lists_folds
from rashowidgets.runtime.job import Job, Reason, Stopped
from rashowidgets.runtime.notices import name_some
from rashowidgets.table import Rows, Table
from rashowidgets.table.table import Task

_OF_ROWS = ("X", "y", "groups", "sample_weight", "offset")
ENDINGS: dict[Reason, str] = {
    "time_limit": "reached its time_limit",
    "interrupted": "was interrupted",
    "cancelled": "was cancelled",
}


def run_until_stopped(work: Callable[[], object], time_limit: float | None) -> Reason | None:
    """Run a search that keeps what it has found, and say why it stopped if it did so early."""
    try:
        with Job(time_limit):
            work()
    except Stopped as stop:
        return stop.reason
    except KeyboardInterrupt:
        return "interrupted"
    return None


class Search(BaseEstimator):
    """An estimator whose ``fit`` reads the raw table and sets ``models_``."""

    models_: ModelSet
    _subjects: np.ndarray | None = None  # set in an outer fold, whose rows come without their ID
    _left_out: dict[Hashable, str] | None = None  # and without the columns that are no variables
    _sends_folds = False  # whether the outer folds go to a cluster, if there is one

    @property
    def _task(self) -> Task:
        return "classification" if is_classifier(self) else "regression"

    def _read_table(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        keep: Iterable[Hashable] = (),
        *,
        sample_weight: Any = None,
        offset: Any = None,
    ) -> Table:
        """Check the data, and set the attributes that scikit-learn expects of a fit."""
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        groups = self._subjects if groups is None else groups
        table = Table.from_data(
            X, y, self._task, groups, keep, sample_weight=sample_weight, offset=offset
        )
        header = table.schema.header
        if absent := {n: why for n, why in (self._left_out or {}).items() if n not in header}:
            table = replace(table, left_out=absent | table.left_out)
        self.n_features_in_ = len(header)
        self.__dict__.pop("feature_names_in_", None)
        if all(isinstance(name, str) for name in header):
            self.feature_names_in_ = np.array(header, dtype=object)
        if table.schema.classes is not None:
            self.classes_ = table.schema.classes
        return table

    def _rows(self, X: Any) -> Rows:
        check_is_fitted(self)
        return self.models_.schema.rows(X, reader=type(self).__name__)

    def predict(self, X: Any, offset: Any = None) -> np.ndarray:
        """The class of the largest probability, or the mean of ``models_`` for regression.

        Parameters
        ----------
        X : DataFrame or array-like
            Raw rows, with the variables that the models use.
        offset : array-like, optional
            For a Poisson model, the logarithm of each row's exposure. With it the prediction is
            a count; without it, the rate for one unit of exposure.

        Returns
        -------
        ndarray
            A label or a value for each row.
        """
        rows = self._rows(X)
        return self.models_.predict(rows, offset)

    def validate(
        self,
        X: Any = None,
        y: Any = None,
        groups: Any = None,
        cv: Any = None,
        time_limit: float | None = None,
        sample_weight: Any = None,
        offset: Any = None,
    ) -> pd.DataFrame:
        """Estimate the error on new data, by redoing the whole search inside outer folds.

        Parameters
        ----------
        X, y, groups : optional
            The training table by default. Groups, copied rows and subjects are kept whole.
        cv : int, splitter or list of (train, test), optional
            The outer folds. By default five, or one pass of the search's own splitter.
        time_limit : float, optional
            Seconds after which to use the folds that are finished, with a notice.
        sample_weight, offset : array-like, optional
            Those of the rows of ``X``, as in ``fit``. The errors are weighted too.

        Returns
        -------
        DataFrame
            A row for each ``model``: "predict", which is what this estimator predicts, and
            "models_[0]", the best model alone. ``error`` is the Brier score or mean squared error
            (without probabilities, the error rate) on rows that the search never saw, and
            ``error_se`` its standard error. ``baseline_error`` is that of using no variable, and
            ``beats_baseline`` whether ``error`` is clearly lower. For classes, also ``error_rate``.

        Examples
        --------
        >>> import rashowidgets as rw
        >>> X, y = rw.datasets.load_boston()
        >>> validated = rw.RashomonTreeClassifier(max_depth=2).validate(X, y)
        >>> validated.set_index("model")["beats_baseline"].to_dict()
        {'predict': True, 'models_[0]': True}
        """
        if self.__sklearn_is_fitted__() and self.models_.origin.refit is None:
            others = [p for p in signature(self.fit).parameters if p not in _OF_ROWS]
            if others:
                raise ValueError(
                    f"This search cannot be redone on other rows: it rests on what fit was given "
                    f"in {name_some(others)}. Measure its models on held-out rows."
                )
        table = self._table_to_redo(X, y, groups, sample_weight, offset)
        return refits.validate(self, table, cv, time_limit)

    def _table_to_redo(
        self, X: Any, y: Any, groups: Any, sample_weight: Any = None, offset: Any = None
    ) -> Table:
        """The given rows, or without any the training table."""
        if all(each is None for each in (X, y, groups, sample_weight, offset)):
            check_is_fitted(self)
            return self.models_.origin.table
        if X is None or y is None:
            raise ValueError("Pass both X and y, or no data at all for the training table.")
        trained = self.models_.origin.table if self.__sklearn_is_fitted__() else None
        if trained is not None and trained.grouping == "given" and groups is None:
            raise ValueError(
                "The search was fitted with groups. Pass groups here too, or rows of one group "
                "would be treated as independent."
            )
        given = {"sample_weight": sample_weight, "offset": offset}
        for name, values in given.items():
            if values is not None and not has_fit_parameter(self, name):
                raise ValueError(f"{type(self).__name__} takes no {name}.")
            if values is None and trained is not None and name in trained.fit_params:
                raise ValueError(f"The search was fitted with {name}. Pass {name} here too.")
        table = Table.from_data(X, y, self._task, groups, self._kept_columns(), **given)
        is_listed = lists_folds(getattr(self, "cv", None))
        if trained is not None and is_listed and len(table.used) != len(trained.used):
            raise ValueError("cv lists rows of the training table; for other rows use a splitter.")
        return table

    def _kept_columns(self) -> Iterable[Hashable]:
        return getattr(self, "keep", ())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "models_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        notes = self.models_.origin.notes if self.__sklearn_is_fitted__() else ()
        return "\n# ".join([super().__repr__(N_CHAR_MAX), *notes])

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        # scikit-learn's diagram would hide that a limit cut the search short.
        return {"text/plain": repr(self)}

    _repr_html_ = None


class SearchClassifier(ClassifierMixin, Search):
    def predict_proba(self, X: Any) -> np.ndarray:
        """The mean of the probabilities of ``models_``.

        Parameters
        ----------
        X : DataFrame or array-like
            Raw rows, with the variables that the models use.

        Returns
        -------
        ndarray
            Rows x ``classes_``.
        """
        rows = self._rows(X)
        return self.models_.predict_proba(rows)


class SearchRegressor(RegressorMixin, Search):
    pass
