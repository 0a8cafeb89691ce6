"""Arrays that kernels can read in whole vectors."""

from typing import Any

import numpy as np

from rashowidgets.runtime.arrays import aligned_zeros
from rashowidgets.solvers.simd.vectors import padded


def pad(values: np.ndarray, spare: int = 0, dtype: Any = np.float64) -> np.ndarray:
    """An aligned copy with at least ``spare`` zeros after the last axis, to whole vectors."""
    out = aligned_zeros(*values.shape[:-1], padded(values.shape[-1] + spare), dtype=dtype)
    out[..., : values.shape[-1]] = values
    return out
