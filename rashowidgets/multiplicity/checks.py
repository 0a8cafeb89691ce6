"""Refusing bad settings of an audit."""

from numbers import Integral
from typing import Any

import numpy as np

from rashowidgets.multiplicity.evidence import Evidence
from rashowidgets.multiplicity.groups import Groups
from rashowidgets.runtime.notices import name_some


def row_position(row: Any, n_rows: int) -> int:
    if not isinstance(row, Integral) or not -n_rows <= int(row) < n_rows:
        raise IndexError(
            f"A row is a position from 0 to {n_rows - 1:,}, not {row!r}. "
            "For an index label, pass X.index.get_loc(label)."
        )
    return int(row) % n_rows


def class_position(classes: np.ndarray | None, label: Any, name: str) -> int | None:
    if label is None:
        return None
    if classes is None:
        raise ValueError(f"{name} names a class, but these are regression models; leave it out.")
    if label not in classes.tolist():
        raise ValueError(f"{name} must be one of {name_some(classes)}, not {label!r}.")
    return int(classes.tolist().index(label))


def require_groups(evidence: Evidence) -> Groups:
    if evidence.groups is None:
        raise ValueError("This audit has no groups to compare; pass sensitive= to rw.audit.")
    return evidence.groups
