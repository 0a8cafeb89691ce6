"""How differently each model treats groups of rows."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from rashowidgets.models import Model
from rashowidgets.multiplicity.evidence import Evidence
from rashowidgets.multiplicity.groups import Groups
from rashowidgets.runtime.arrays import inclusive

_USEFUL_SHARE = 0.5  # of the largest gain that any model makes over one answer for all rows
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
    totals = np.array(evidence.recall(groups, models, partial(_totals, evidence, groups)))
    sizes = groups.sizes[:, None]
    if evidence.classes is None:
        means = totals / sizes
        return {"mean_prediction": means[..., :1], "mean_squared_error": means[..., 1:]}
    actual = np.zeros(totals.shape[1:3])
    np.add.at(actual, (groups.codes, evidence.truth[groups.rows].astype(np.int64)), 1)
    watched = slice(None) if evidence.positive is None else [evidence.positive]
    wrong, right, actual = totals[..., watched, 0], totals[..., watched, 1], actual[:, watched]
    with np.errstate(invalid="ignore"):
        return {
            "positive_rate": (wrong + right) / sizes,
            "error_rate": totals[..., 0].sum(axis=2, keepdims=True) / sizes,
            "false_positive_rate": wrong / (sizes - actual),
            "false_negative_rate": (actual - right) / actual,
        }


def _totals(evidence: Evidence, groups: Groups, models: list[Model]) -> list[np.ndarray]:
    """Groups x predicted class x (wrong, right), or groups x (predictions, squared errors)."""
    truth, classes = evidence.compact(evidence.truth[groups.rows]), evidence.classes
    shape = (len(groups.labels), 1 if classes is None else len(classes), 2)
    starts = groups.codes * shape[1] * 2

    def total(decided: np.ndarray) -> np.ndarray:
        if classes is None:
            sums = [np.bincount(groups.codes, w) for w in (decided, (decided - truth) ** 2)]
            return np.column_stack(sums)
        cells = decided.view(np.uint8) * np.uint8(2) + (decided == truth)
        return np.bincount(starts + cells, minlength=shape[0] * shape[1] * 2).reshape(shape)

    return [total(decided[groups.rows]) for decided in evidence.decisions(models)]


def gaps(evidence: Evidence, models: Sequence[Model]) -> pd.DataFrame:
    """Models x measures: the highest group's rate minus the lowest's, at the worst class."""

    def widest(rates: np.ndarray) -> np.ndarray:
        spread = np.fmax.reduce(rates, axis=1) - np.fmin.reduce(rates, axis=1)
        spread[:, (~np.isnan(rates[0])).sum(axis=0) < 2] = np.nan
        return np.fmax.reduce(spread, axis=1)

    rates = group_rates(evidence, models)
    return pd.DataFrame({measure: widest(own) for measure, own in rates.items()})


def gains(evidence: Evidence, models: Sequence[Model]) -> np.ndarray:
    """By how much each model beats giving every row one answer, which has no gap.

    For classes it is in balanced accuracy, which sees a model that never finds a rare class.
    """
    groups = evidence.groups
    assert groups is not None
    totals = np.array(evidence.recall(groups, models, partial(_totals, evidence, groups)))
    truth, totals = evidence.truth[groups.rows], totals.sum(axis=1)
    if evidence.classes is None:
        return truth.var() - totals[:, 1] / len(truth)
    present, sizes = np.unique(truth.astype(np.int64), return_counts=True)
    return ((totals[:, present, 1] / sizes).sum(axis=1) - 1) / len(present)


def fairness_frame(
    evidence: Evidence, models: Sequence[Model], reference: Model, is_exact: bool
) -> pd.DataFrame:
    """A row per measure; none without groups."""
    rows = {}
    if evidence.groups is not None:
        own, errors = gaps(evidence, [reference]).iloc[0], evidence.errors(models)
        gained = gains(evidence, models)
        is_useful = gained >= _USEFUL_SHARE * gained.max()
        useful = np.flatnonzero(is_useful) if gained.max() > 0 else np.zeros(1, np.int64)
        for measure, gap in gaps(evidence, models).dropna(axis=1).items():
            # Rounding must not decide a tie: of equal gaps, the best model's wins.
            least = useful[np.argmax(gap[useful] <= inclusive(gap[useful].min(), gap.max()))]
            its = models[least], gap[least], errors[least]
            rows[measure] = [gap.min(), gap.max(), own[measure], *its]
    columns = ["low", "high", "reference", "least_disparate", "its_gap", "its_error"]
    frame = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="gap"), columns)
    return frame.assign(exact=is_exact)
