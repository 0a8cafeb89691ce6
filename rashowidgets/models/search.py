"""What the scikit-learn estimators of all three searches share."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils.validation import check_is_fitted

from rashowidgets.models.model_set import ModelSet
from rashowidgets.table import Rows, Table
from rashowidgets.table.table import Task


class Search(BaseEstimator):
    """An estimator whose ``fit`` reads the raw table and sets ``models_``."""

    models_: ModelSet

    def _read_table(
        self, X: Any, y: Any, groups: Any = None, keep: Iterable[Hashable] = ()
    ) -> Table:
        """Check the data, and set the attributes that scikit-learn expects of a fit."""
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        task: Task = "classification" if is_classifier(self) else "regression"
        table = Table.from_data(X, y, task, groups, keep)
        header = table.schema.header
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

    def predict(self, X: Any) -> np.ndarray:
        """The class of the largest probability, or the mean of ``models_`` for regression."""
        rows = self._rows(X)
        return self.models_.predict(rows)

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
        """Rows x ``classes_``: the mean of the probabilities of ``models_``."""
        rows = self._rows(X)
        return self.models_.predict_proba(rows)


class SearchRegressor(RegressorMixin, Search):
    pass
