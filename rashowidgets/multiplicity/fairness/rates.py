"""How differently each model treats groups of rows."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from rashowidgets.models import Model
from rashowidgets.multiplicity.evidence import Evidence
from rashowidgets.multiplicity.groups import Groups
from rashowidgets.runtime.blas import one_blas_thread

_MAX_CELLS, _CACHED_CELLS = 4_000_000, 100_000
MEASURES = {
    "positive_rate": "positive rate",
    "error_rate": "error rate",
    "false_positive_rate": "false positive rate",
    "false_negative_rate": "false negative rate",
    "mean_prediction": "mean prediction",
    "mean_squared_error": "mean squared error",
}


def group_rates(evidence: Evidence, models: Sequence[Model]) -> dict[str, np.ndarray]:
    """For each measure, models x groups x classes of interest; NaN where a group lacks the rows.

    The class of interest is the positive one. Without one, each class is positive in turn.
    """
    groups = evidence.groups
    assert groups is not None
    measure = partial(_totals, evidence, groups)
    totals = np.array(evidence.recall(groups, models, measure, of_decisions=True))
    sizes = groups.totals[:, None]
    if evidence.classes is None:
        means = totals / sizes
        return {"mean_prediction": means[..., :1], "mean_squared_error": means[..., 1:]}
    actual = np.zeros(totals.shape[1:3])
    np.add.at(actual, (groups.codes, evidence.truth[groups.rows].astype(np.int64)), groups.weights)
    others = actual @ (
        1 - np.eye(len(evidence.classes))
    )  # not a difference, which rounding keeps from 0
    watched = slice(None) if evidence.positive is None else [evidence.positive]
    wrong, right = totals[..., watched, 0], totals[..., watched, 1]
    actual, others = actual[:, watched], others[:, watched]
    with np.errstate(invalid="ignore"):
        return {
            "positive_rate": (wrong + right) / sizes,
            "error_rate": totals[..., 0].sum(axis=2, keepdims=True) / sizes,
            "false_positive_rate": wrong / others,
            "false_negative_rate": np.maximum(actual - right, 0) / actual,
        }


def _totals(evidence: Evidence, groups: Groups, models: list[Model]) -> list[np.ndarray]:
    """Groups x predicted class x (wrong, right), or groups x (predictions, squared errors)."""
    truth, classes = evidence.compact(evidence.truth[groups.rows]), evidence.classes
    shape = (len(groups.labels), 1 if classes is None else len(classes), 2)
    if shape[1] == 2 and len(evidence.rows) * shape[0] <= _MAX_CELLS:
        return _totals_of_two(evidence, groups, models, truth)
    starts, weights = groups.codes * shape[1] * 2, groups.weights

    def total(decided: np.ndarray) -> np.ndarray:
        if classes is None:
            values = decided, (decided - truth) ** 2
            return np.column_stack([np.bincount(groups.codes, weights * own) for own in values])
        cells = decided.view(np.uint8) * np.uint8(2) + (decided == truth)
        return np.bincount(starts + cells, weights, shape[0] * shape[1] * 2).reshape(shape)

    return [total(decided[groups.rows]) for decided in evidence.decisions(models)]


def _totals_of_two(
    evidence: Evidence, groups: Groups, models: list[Model], truth: np.ndarray
) -> list[np.ndarray]:
    """`_totals` as a product of matrices, which is quick enough to follow a slider."""
    cells = np.zeros((2 * len(groups.labels), len(evidence.rows)))
    cells[2 * groups.codes + truth, groups.rows] = groups.weights
    step, decisions = max(1, _CACHED_CELLS // cells.shape[1]), evidence.decisions(models)
    blocks = (np.array(decisions[at : at + step], float) for at in range(0, len(models), step))
    with one_blas_thread():
        ones = np.concatenate([block @ cells.T for block in blocks]).reshape(len(models), -1, 2)
    zeros = np.maximum(cells.sum(axis=1).reshape(-1, 2) - ones, 0)
    return list(np.stack([zeros[..., ::-1], ones], axis=2))


def gaps(evidence: Evidence, models: Sequence[Model]) -> pd.DataFrame:
    """Models x measures: the highest group's rate minus the lowest's, at the worst class."""

    def widest(rates: np.ndarray) -> np.ndarray:
        spread = np.fmax.reduce(rates, axis=1) - np.fmin.reduce(rates, axis=1)
        spread[:, (~np.isnan(rates[0])).sum(axis=0) < 2] = np.nan
        return np.fmax.reduce(spread, axis=1)

    rates = group_rates(evidence, models)
    return pd.DataFrame({measure: widest(own) for measure, own in rates.items()})
