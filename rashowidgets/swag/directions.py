"""Whether more or less of a user's metric is better, found by trying it."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rashowidgets.table import Table

_NAMES_OF_PROBABILITIES = ("y_score", "y_scores", "y_prob", "y_proba", "probas_pred")
_TRIED_ROWS = 500


class Direction(NamedTuple):
    """``perfect`` is the metric's value for predictions that are all right."""

    is_score: bool
    perfect: float


def wants_probabilities(metric: Callable[..., Any]) -> bool:
    """By the name of its second parameter, as scikit-learn names it."""
    names = list(inspect.signature(metric).parameters)
    return len(names) > 1 and names[1] in _NAMES_OF_PROBABILITIES


def find_direction(metric: Callable[..., Any], table: Table) -> Direction | None:
    """Compare right predictions with shuffled ones. None if the metric cannot tell them apart."""
    ordered = np.argsort(table.y, kind="stable")
    rows = ordered[np.linspace(0, len(table) - 1, min(len(table), _TRIED_ROWS)).astype(int)]
    truth = table.labels[rows]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        shuffled = truth[np.random.default_rng(0).permutation(len(truth))]
        # Reversed, the sorted targets are sure to differ, also in a class of one row.
        perfect, *others = (np.mean(metric(truth, p)) for p in (truth, shuffled, truth[::-1]))
    worse = next((value for value in others if not np.isclose(value, perfect, 1e-9, 0)), np.nan)
    return None if np.isnan(worse + perfect) else Direction(bool(perfect > worse), float(perfect))
