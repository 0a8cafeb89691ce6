"""Ranking the user's models by a scorer of scikit-learn's."""

from typing import Any

import numpy as np
from sklearn.metrics import get_scorer


def read_scorer(scoring: Any) -> Any:
    if not (isinstance(scoring, str) or callable(scoring)):
        raise TypeError(
            f'scoring must be one name, such as "roc_auc", or a scorer, not {scoring!r}.'
        )
    return get_scorer(scoring)


def as_errors(scores: np.ndarray, scoring: Any) -> tuple[np.ndarray, str]:
    """Scores, of which higher is better, as errors, and what those are in words."""
    if not isinstance(scoring, str):
        is_loss = scoring is not None and np.nanmax(scores) <= 0
        return (-scores, "loss") if is_loss else (1 - scores, "error (1 - score)")
    name = scoring.removeprefix("neg_").replace("roc_auc", "AUC").replace("_", " ")
    return (-scores, name) if scoring.startswith("neg_") else (1 - scores, f"error (1 - {name})")
