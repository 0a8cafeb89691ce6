"""What scikit-learn asks of a fitted estimator."""

from collections.abc import Callable
from typing import Any, NoReturn, Self

import numpy as np
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

from rashowidgets.table import Schema


class FittedEstimator:
    schema: Schema
    predict: Callable[..., np.ndarray]

    @property
    def classes_(self) -> np.ndarray:
        """The classes, in the order of ``predict_proba``. A regression model has none."""
        if self.schema.classes is None:
            raise AttributeError("A regression model has no classes.")
        return self.schema.classes

    @property
    def n_features_in_(self) -> int:
        """The width of the training table, which an array of rows must have."""
        return len(self.schema.header)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy, or R² for regression.

        Parameters
        ----------
        X, y
            Raw rows and their target.
        sample_weight : array-like, optional
            A weight for each row.

        Returns
        -------
        float
        """
        metric = r2_score if self.schema.classes is None else accuracy_score
        return float(metric(y, self.predict(X), sample_weight=sample_weight))

    def fit(self, X: Any, y: Any = None, **fit_params: Any) -> NoReturn:
        """Refuses. If it did nothing, a cross-validation would test on the training rows.

        :meta private:
        """
        raise TypeError(
            "This model is fitted, and cannot be fitted again. To cross-validate, pass its search. "
            "To use it as it is, wrap it in sklearn.frozen.FrozenEstimator."
        )

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings belong to its search.

        :meta private:
        """
        return {}

    def __sklearn_clone__(self) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Tags:
        is_regressor = self.schema.classes is None
        return Tags(
            estimator_type="regressor" if is_regressor else "classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=None if is_regressor else ClassifierTags(),
            regressor_tags=RegressorTags() if is_regressor else None,
            input_tags=InputTags(allow_nan=True, categorical=True, string=True),
        )
