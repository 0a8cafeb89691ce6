"""Class weights and row weights as whole numbers, which keeps the search exact."""

import math
from collections.abc import Mapping
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np

from rashowidgets.runtime.notices import name_some
from rashowidgets.table import Table
from rashowidgets.trees.costs import MAX_WEIGHT, as_fraction

_MEAN_WEIGHT = 500


def _fractions(class_weight: Any, classes: list[Any], sizes: list[int]) -> list[Fraction]:
    if isinstance(class_weight, str) and class_weight == "balanced":
        return [Fraction(1, size) for size in sizes]
    if not isinstance(class_weight, Mapping):
        raise ValueError(
            "class_weight must be None, 'balanced' or a dict from class to weight, "
            f"not {class_weight!r}."
        )
    if unknown := [label for label in class_weight if label not in classes]:
        raise ValueError(
            f"class_weight names {name_some(unknown)}, but the classes are {name_some(classes)}."
        )
    weights = [class_weight.get(label, 1) for label in classes]
    if not all(isinstance(weight, Real) and 0 < float(weight) < math.inf for weight in weights):
        raise ValueError(f"class_weight must hold finite numbers above 0, not {class_weight!r}.")
    return [as_fraction(weight) for weight in weights]


def whole_row_weights(table: Table) -> np.ndarray | None:
    """What each row's mistake counts: its weight, to a 500th of the mean unless whole."""
    weights = table.weights
    if weights is None or (weights == np.rint(weights)).all():
        return weights
    mean = min(_MEAN_WEIGHT, MAX_WEIGHT // (64 * len(weights)) or 1)  # leaves room for the classes'
    return np.maximum(np.rint(weights * (mean / weights.mean())), 1)


def whole_weights(class_weight: Any, table: Table) -> np.ndarray:
    """Integers in the ratio asked for; as close to it as fits, if their sum over rows would not."""
    classes = table.schema.classes
    assert classes is not None
    if class_weight is None:
        return np.ones(len(classes), np.int64)
    sizes = np.bincount(table.y, whole_row_weights(table), len(classes)).astype(np.int64).tolist()
    fractions = _fractions(class_weight, classes.tolist(), sizes)
    unit = Fraction(
        math.gcd(*(f.numerator for f in fractions)), math.lcm(*(f.denominator for f in fractions))
    )
    total = sum(fraction * size for fraction, size in zip(fractions, sizes, strict=True))
    unit = max(unit, Fraction(total, MAX_WEIGHT - sum(sizes)))
    return np.array([max(round(fraction / unit), 1) for fraction in fractions])
