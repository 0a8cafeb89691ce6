"""The objective in whole numbers, so that every comparison is exact.

A cost holds the objective in its high bits and the number of leaves in its low bits. Costs add up
over the branches of a tree, and sort by objective, then by size.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

MAX_DEPTH = 10
LEAF_BITS = MAX_DEPTH + 1
LEAVES = (1 << LEAF_BITS) - 1
NEVER = 1 << 61
MAX_WEIGHT = (1 << 31) - 1


@lru_cache(64, typed=True)
def as_fraction(number: Any) -> Fraction:
    """The simple fraction that a float stands for: 1/100 for 0.01, 1/192 for 9/1728."""
    exact = Fraction(float(number))
    # A few units in the last place, as ``3 * 0.1`` and ``1 / 49 * 49`` are that far off.
    slack = 4 * (float(np.spacing(number)) if type(number) is np.float32 else math.ulp(number))
    for digits in range(3, 18, 2):
        simple = exact.limit_denominator(10**digits)
        if abs(simple - exact) <= slack:
            return simple
    return exact


def grid_size(regularization: float, depth: int) -> int:
    """Into how many units the squared error of a single leaf is cut.

    Rounding every leaf moves an objective by at most 0.0008. A leaf costs ten units or more, as
    far as the finest grid allows. Finer grids than needed would only slow the counting.
    """
    size = 625 << max(depth, 4)
    while 0 < size * regularization < 10 and size < 625 << MAX_DEPTH:
        size *= 2
    return size


@dataclass(frozen=True)
class Costs:
    """Converts between costs and the objective, loss / scale + regularization * leaves.

    A loss is a whole number: mistakes, on the scale of all rows, both by weight; or units of
    squared error, on the scale of a single leaf's. A cost leaves out the ``unavoidable`` loss.
    """

    scale: int
    unavoidable: int
    penalty: Fraction
    """What a leaf costs, as a loss."""
    full_error: float = 1.0
    """The error to show for a loss as large as the scale."""

    @classmethod
    def of(
        cls, regularization: float, scale: int, unavoidable: int, full_error: float = 1.0
    ) -> "Costs":
        dearest_tree = math.ceil(scale * (1 + regularization * 2**MAX_DEPTH))
        finest = (NEVER >> LEAF_BITS + 3) // dearest_tree
        penalty = (as_fraction(regularization) * scale).limit_denominator(finest)
        return cls(scale, unavoidable, penalty, full_error)

    @cached_property
    def per_loss(self) -> int:
        return self.penalty.denominator << LEAF_BITS

    @cached_property
    def per_leaf(self) -> int:
        return (self.penalty.numerator << LEAF_BITS) + 1

    def of_leaf(self, loss: int) -> int:
        """The cost of the tree that is one leaf."""
        return (loss - self.unavoidable) * self.per_loss + self.per_leaf

    def loss(self, cost: Any) -> Any:
        return (cost - (cost & LEAVES) * self.per_leaf) // self.per_loss + self.unavoidable

    def error(self, cost: Any) -> Any:
        return self.loss(cost) / self.scale * self.full_error

    def objective(self, cost: Any) -> Any:
        unit = self.penalty.denominator
        return ((cost >> LEAF_BITS) + self.unavoidable * unit) / (self.scale * unit)

    def bound(self, best: int, epsilon: float, relative: bool) -> int:
        """The largest cost within ``epsilon`` of the best."""
        unit = self.penalty.denominator
        whole = (best >> LEAF_BITS) + self.unavoidable * unit if relative else self.scale * unit
        margin = math.floor(as_fraction(epsilon) * whole)
        return min((best + (margin << LEAF_BITS)) | LEAVES, NEVER // 2 - 1)

    def gap(self, best: int, cost: Any) -> Any:
        """How far the objective of a cost lies above that of the best."""
        return ((cost >> LEAF_BITS) - (best >> LEAF_BITS)) / (self.scale * self.penalty.denominator)
