"""Refusing bad settings of an audit."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from rashowidgets.multiplicity.cutoffs import DecisionRule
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


def read_rule(
    cutoff: Any, top: Any, classes: np.ndarray | None, positive: int | None
) -> DecisionRule | None:
    if cutoff is None and top is None:
        return None
    if cutoff is not None and top is not None:
        raise ValueError("Pass cutoff (a probability) or top (a share of the rows), not both.")
    name, value = ("cutoff", cutoff) if top is None else ("top", top)
    if classes is None:
        raise ValueError(f"{name} is for classes. For regression, margin says what conflicts.")
    if positive is None:
        raise ValueError(f"{name} applies to one class; pass positive=, of {name_some(classes)}.")
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"{name} must lie between 0 and 1, such as 0.1 for 10%, not {value!r}.")
    return DecisionRule(**{name: float(value)})


def require_amount(name: str, value: Any, units: str) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < np.inf:
        raise ValueError(f"{name} must be 0 or more, in the units of {units}, not {value!r}.")
    return float(value)


def require_probabilities(count: int, purpose: str) -> None:
    if not count:
        raise ValueError(
            f"{purpose} needs probabilities, and these models give only decisions. For your own "
            "estimators, scikit-learn's CalibratedClassifierCV adds them."
        )


def require_groups(evidence: Evidence) -> Groups:
    if evidence.groups is None:
        raise ValueError("This audit has no groups to compare; pass sensitive= to rw.audit.")
    return evidence.groups
