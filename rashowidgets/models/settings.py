"""Reading the settings that several searches share."""

import sys
from collections.abc import Mapping
from numbers import Real
from typing import Any

from rashowidgets.table import Table


def read_epsilon(epsilon: Any, most: float = sys.float_info.max) -> float | None:
    if epsilon is None:
        return None
    if not (isinstance(epsilon, Real) and 0 <= float(epsilon) <= most):
        raise ValueError(f"epsilon must be a number, 0 or more, or None, not {epsilon!r}.")
    return float(epsilon)


def read_monotone(monotone: Any, table: Table) -> dict[int, int]:
    """1 or -1 by column. A variable that was left out has no effect, which is monotone."""
    if monotone is None:
        return {}
    if not isinstance(monotone, Mapping):
        raise ValueError(f"monotone must be a dict such as {{'age': 1}}, not {monotone!r}.")
    signs: dict[int, int] = {}
    for name, sign in monotone.items():
        if not isinstance(sign, Real) or sign not in (-1, 0, 1):
            raise ValueError(f"monotone[{name!r}] must be 1 (rising), -1 or 0, not {sign!r}.")
        if name not in table.left_out:
            signs |= dict.fromkeys(table.schema.columns([name]), int(float(sign)))
    return {column: sign for column, sign in signs.items() if sign}
