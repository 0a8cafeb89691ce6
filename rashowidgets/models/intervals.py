"""95% intervals for a mean and for a share."""

from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

_UPPER = 0.975
Z = float(ndtri(_UPPER))


def t_value(n_rows: float) -> float:
    return float(stdtrit(max(n_rows - 1, 1), _UPPER))


def wilson(shares: Any, sizes: Any) -> tuple[np.ndarray, np.ndarray]:
    """Around shares of so many rows, which need not be whole numbers."""
    shares = np.clip(shares, 0, 1)
    middle = (shares * sizes + Z**2 / 2) / (sizes + Z**2)
    reach = Z * np.sqrt(sizes * shares * (1 - shares) + Z**2 / 4) / (sizes + Z**2)
    return np.clip(middle - reach, 0, shares), np.clip(middle + reach, shares, 1)
