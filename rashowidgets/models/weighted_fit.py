"""Fitting a user's scikit-learn estimator on weighted rows."""

from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter


def fit_weighted(estimator: Any, X: Any, y: np.ndarray, weights: np.ndarray | None) -> Any:
    """In a pipeline, every step that takes weights gets them."""
    if weights is None:
        return estimator.fit(X, y)
    with config_context(enable_metadata_routing=False):
        return estimator.fit(X, y, **dict.fromkeys(weight_parameters(estimator), weights))


def weight_parameters(estimator: Any) -> list[str]:
    """The names under which ``fit`` takes weights. One that would ignore them is refused."""
    if isinstance(estimator, Pipeline):
        *steps, (last, final) = estimator.steps
        names = [f"{name}__sample_weight" for name, step in steps if _takes_weights(step)]
        return names + [f"{last}__{name}" for name in weight_parameters(final)]
    if all(hasattr(estimator, name) for name in ("estimator", "scoring", "refit")):
        return weight_parameters(estimator.estimator)  # a search of parameters hands them on
    if not _takes_weights(estimator):
        raise ValueError(
            f"{type(estimator).__name__} takes no sample_weight, so it cannot be fitted on "
            "weighted rows. Use an estimator whose fit does."
        )
    return ["sample_weight"]


def _takes_weights(step: Any) -> bool:
    return hasattr(step, "fit") and has_fit_parameter(step, "sample_weight")
