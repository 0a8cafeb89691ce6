"""Small tools on arrays that several engines need."""

import math
from typing import Any

import numpy as np

_CACHE_LINE = 64
_ROUNDING = 1e-12


def aligned_zeros(*shape: int, dtype: Any = np.float64) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    spare = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -spare.ctypes.data % _CACHE_LINE
    return spare[start : start + size].view(dtype).reshape(shape)


def some_rows(n_rows: int, most: int, seed: int = 0) -> np.ndarray:
    """The positions of at most ``most`` different rows, in random order."""
    return np.random.default_rng(seed).choice(n_rows, min(most, n_rows), replace=False)


def evenly(count: int, most: int) -> slice:
    """At most ``most`` of ``count`` positions, evenly spaced."""
    return slice(None, None, -(-count // most))


def inclusive(bound: Any, offset: float = 0.0) -> Any:
    """An upper bound that takes in what equals it but for rounding, in a sum or on a page.

    A bound on differences gives as ``offset`` the value that was subtracted.
    """
    return bound + _ROUNDING * (abs(bound) + abs(offset))
