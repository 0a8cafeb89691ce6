"""Which size to suggest, and how far the search must go to know."""

from collections.abc import Sequence

import numpy as np

# Small models can score alike by chance, so a suggestion must also predict as the reference does.
# AUC falls by about half as much as R squared does with the same mismatch.
_MISMATCH, _MISMATCH_OF_CLASSES = 0.01, 0.02
# A share of the gain that is worth more variables, and the sizes in which it must come.
_PROGRESS, _PATIENCE = 0.01, 10
_SHORTEST, _SIZES_PAST, _LONG = 10, 5, 50


def allowed_mismatch(has_classes: bool) -> float:
    return _MISMATCH_OF_CLASSES if has_classes else _MISMATCH


def suggest(is_close: Sequence[bool], mismatch: Sequence[float], allowed: float) -> int | None:
    """The smallest close size that matches the reference, or nearly as well as any close one.

    ``mismatch`` is NaN if the reference has no gain, and so nothing to match.
    """
    if not len(close := np.flatnonzero(is_close)):
        return None
    own = np.nan_to_num(np.take(mismatch, close))
    # No small linear model matches a forest, or a reference that spreads over a wide table.
    floor = own.min() if own.min() > allowed else 0
    return int(close[np.argmax(own <= floor + allowed)])


def nearly_best(elpd: np.ndarray, gain: float) -> int:
    """Where no size is close: the first that is within a hundredth of the gain of the best."""
    return int(np.argmax(elpd >= elpd.max() - np.nan_to_num(_PROGRESS * gain)))


def is_settled(is_close: Sequence[bool], mismatch: Sequence[float], allowed: float) -> bool:
    """Whether the search has gone far enough past its suggestion, or has stopped gaining."""
    size, last = suggest(is_close, mismatch, allowed), len(is_close) - 1
    if last < _SHORTEST:
        return False
    least = np.minimum.accumulate(np.nan_to_num(mismatch))
    has_stalled = least[last - _PATIENCE] - least[last] < _PROGRESS
    if size is None:
        return bool(has_stalled and last >= _LONG)
    return last >= size + _SIZES_PAST and bool(has_stalled or not mismatch[size] > allowed)
