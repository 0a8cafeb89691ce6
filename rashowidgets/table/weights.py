"""The weights and offsets of rows.

Small whole weights count repeated rows. Any others are survey weights, which say how many units a
row stands for and add no data: they are rescaled to sum to the effective number of rows. After
that, a search can treat every weight as a count.
"""

from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.runtime.notices import name_some, plural
from rashowidgets.table.frames import as_column

MOST_MEAN_COUNT = 10  # a sample of one unit in ten has whole survey weights of about this size


def read_weights(
    sample_weight: Any,
    index: pd.Index,
    used: np.ndarray | None = None,
    notices: list[str] | None = None,
) -> np.ndarray | None:
    """Checked and rescaled weights, one for each row of ``index``; 0 where it is not ``used``."""
    if sample_weight is None:
        return None
    weights = _read_numbers(sample_weight, index, "sample_weight", used)
    if count := int(np.count_nonzero(weights < 0)):
        raise ValueError(
            f"sample_weight is negative in {plural(count, 'row')}. Weights must be 0 or more."
        )
    if not weights.any():
        raise ValueError("sample_weight is zero in every row. Give some rows a positive weight.")
    is_counted, size = are_counts(weights), effective_rows(weights)
    if notices is not None and _are_whole(weights) and weights.max() > 1:
        notices.append(
            f"Read sample_weight as counts of repeated rows, {weights.sum():,.0f} in all. If these "
            "are survey weights, divide them by their sum."
            if is_counted
            else f"Read sample_weight as survey weights, worth {size:,.0f} equal rows. If it "
            "counts separate observations, repeat the rows instead."
        )
    if is_counted:
        return weights
    weights /= weights.max()
    return weights * (weights.sum() / (weights @ weights))


def read_offset(offset: Any, index: pd.Index, used: np.ndarray | None = None) -> np.ndarray | None:
    """Checked offsets, one for each row of ``index``; 0 where it is not ``used``."""
    if offset is None:
        return None
    offsets = _read_numbers(offset, index, "offset", used)
    if np.abs(offsets).max(initial=0) > 50:
        raise ValueError(
            f"offset reaches {offsets[np.abs(offsets).argmax()]:,.0f}, but it is a logarithm: "
            "pass np.log(exposure)."
        )
    return offsets


def are_counts(weights: np.ndarray) -> bool:
    """Whether weights stand for repeated rows."""
    return _are_whole(weights) and weights.sum() < MOST_MEAN_COUNT * np.count_nonzero(weights)


def effective_rows(weights: np.ndarray) -> float:
    """How many equal rows would give as precise a mean (Kish). The weights' scale is ignored."""
    if not weights.any():
        return 0.0
    shares = weights / weights.max()
    return float(shares.sum() ** 2 / (shares @ shares))


def mean_and_se(values: np.ndarray, weights: np.ndarray | None = None) -> tuple[Any, Any]:
    """The mean along the last axis and its standard error, in which each row is one draw."""
    weights = np.ones(values.shape[-1]) if weights is None else weights
    shares = weights / weights.sum()
    mean = values @ shares
    spread = np.square(values - mean[..., None]) @ np.square(shares)
    rest = 1 - shares @ shares
    return mean, np.sqrt(spread / rest) if rest > 0 else spread * np.nan


def weighted_quantiles(values: np.ndarray, levels: Any, weights: np.ndarray) -> np.ndarray:
    """Those of the values repeated; a level that falls between two of them gets their mean."""
    order = np.argsort(values)
    order = order[weights[order] > 0]
    ends = weights[order].cumsum()
    at, slack = np.asarray(levels) * ends[-1], 1e-12 * ends[-1]
    lower, upper = (np.searchsorted(ends[:-1], at + shift) for shift in (-slack, slack))
    return (values[order[lower]] + values[order[upper]]) / 2


def evenly_by_weight(weights: np.ndarray, count: int, start: float = 0.5) -> np.ndarray:
    """Rising positions, each as nearly as often as its weight asks: a systematic sample."""
    reached = weights.cumsum()
    return reached[:-1].searchsorted((np.arange(count) + start) / count * reached[-1])


def weighted_std(values: np.ndarray, weights: np.ndarray | None) -> Any:
    """Along the first axis, as that of the repeated values."""
    if weights is None:
        return values.std(axis=0)
    deviations = values - np.average(values, axis=0, weights=weights)
    return np.sqrt(np.average(deviations**2, axis=0, weights=weights))


def subset(array: np.ndarray | None, positions: Any) -> np.ndarray | None:
    """Some rows' weights or offsets, if there are any."""
    return None if array is None else array[positions]


def _are_whole(weights: np.ndarray) -> bool:
    return bool((weights == np.rint(weights)).all())


def _read_numbers(values: Any, index: pd.Index, role: str, used: np.ndarray | None) -> np.ndarray:
    if isinstance(values, int | float | np.number):
        values = np.full(len(index), values)
    column = as_column(values, index, role)
    if isinstance(values, pd.Series) and _names_other_rows(values.index, index):
        raise ValueError(
            f"{role} has other index labels than X. Pass {role}.loc[X.index] to match rows by "
            f"label, or {role}.to_numpy() to match them by position."
        )
    if column.dtype.kind in "mMc":
        raise ValueError(f"{role} must hold plain numbers, not {column.dtype}.")
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(float, copy=True, na_value=np.nan)
    if used is not None:
        numbers[~used] = 0
    if (is_word := np.isnan(numbers) & column.notna().to_numpy()).any():
        raise ValueError(f"{role} must hold numbers, not {name_some(column[is_word].unique(), 3)}.")
    if count := int(np.count_nonzero(np.isnan(numbers))):
        raise ValueError(
            f"{role} is missing (NaN) in {plural(count, 'row')}. Fill it in, or drop those rows."
        )
    if count := int(np.count_nonzero(np.isinf(numbers))):
        cause = ", as the logarithm of no exposure is" * (role == "offset")
        raise ValueError(f"{role} is infinite in {plural(count, 'row')}{cause}. Drop those rows.")
    return numbers


def _names_other_rows(own: pd.Index, index: pd.Index) -> bool:
    """An index that only numbers the rows, as an array's does, names none."""
    plain = pd.RangeIndex(len(index))
    return not (own.equals(index) or own.equals(plain) or index.equals(plain))
