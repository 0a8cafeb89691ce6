"""Telling whether an estimator was fitted on some rows, by fitting it on them again."""

from collections.abc import Iterable
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from rashowidgets.models.losses import squared_errors

_FEWEST_REFITS = 3  # to learn how much they differ by chance
_SOLVER_NOISE = 0.01  # of the spread of the outputs
_CHANCE_FACTOR, _STANDARD_ERRORS = 2, 3


def is_reproduced(original: Any, refits: Iterable[Any], X: Any, y: np.ndarray) -> bool:
    """Whether ``original`` could be one more of ``refits``, which were trained on these rows.

    A random estimator never comes out the same. It must then be no further from the refits than
    they are from each other, and do as well on the rows: a model does better on its own.
    """
    outputs, losses = _respond(original, X, y)
    noise = _SOLVER_NOISE * _distance(outputs, outputs.mean(axis=0)) + 1e-9 * np.abs(outputs).max()
    others, gaps = [], []
    for refit in refits:
        own, own_losses = _respond(refit, X, y)
        if own.shape != outputs.shape:  # other classes
            return False
        if _distance(own, outputs) <= noise:
            return True
        others.append(own)
        gaps.append(losses - own_losses)
        if len(others) < _FEWEST_REFITS:
            continue
        chance = max(_distance(*pair) for pair in combinations(others, 2))
        is_near = min(_distance(outputs, other) for other in others) <= _CHANCE_FACTOR * chance
        gap = min(gaps, key=np.mean)
        if is_near and gap.mean() <= _STANDARD_ERRORS * gap.std() / np.sqrt(len(gap)):
            return True
    return False


def _respond(estimator: Any, X: Any, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Its finest outputs, and each row's loss."""
    if is_regressor(estimator):
        predicted = np.ravel(estimator.predict(X)).astype(float)
        return predicted, squared_errors(predicted, y)
    if hasattr(estimator, "predict_proba"):
        chances = estimator.predict_proba(X)
        return chances, squared_errors(chances, (y[:, None] == estimator.classes_).argmax(axis=1))
    predicted = np.asarray(estimator.predict(X))
    if hasattr(estimator, "decision_function"):
        return estimator.decision_function(X), 1.0 * (predicted != y)
    return 1.0 * (predicted[:, None] == estimator.classes_), 1.0 * (predicted != y)


def _distance(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.sqrt(np.square(first - second).mean()))
