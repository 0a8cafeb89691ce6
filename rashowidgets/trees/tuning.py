"""The settings of the Brier score that adapt to the table when the user leaves them out.

What a useless split gains by chance, and how far a leaf's rows stray from its true risk, both
grow with the noise in the labels. A shallow search measures that noise. The factors were chosen by
held-out AUC, Brier score and calibration on the development tables of ``benchmarks/worth``.
"""

import math
from typing import NamedTuple

import numpy as np

from rashowidgets.runtime.arrays import some_rows
from rashowidgets.runtime.job import Job
from rashowidgets.splits import Splits
from rashowidgets.table import Table
from rashowidgets.trees.find import find_trees
from rashowidgets.trees.ladder import round_down

_PILOT_DEPTH, _PILOT_ROWS = 3, 20_000
_PRICE = 7  # of a leaf, in rows' worth of noise: near what the best of many useless splits gains
_LEAST_PRICE, _MOST_PRICE = 0.0002, 0.1
_FEWEST_ROWS = 5


class Leaves(NamedTuple):
    """What a leaf costs, how small it may be, and how many average rows join its estimate."""

    regularization: float
    min_leaf: int = 1
    shrinkage: float = 0.0


def _regularization(price: float, n_rows: int, n_classes: int) -> float:
    price = price / n_rows / math.sqrt(n_classes - 1)
    return round_down(min(max(price, _LEAST_PRICE), _MOST_PRICE))


def suit_leaves(
    table: Table, splits: Splits, max_depth: int, seed: int, n_jobs: int | None
) -> Leaves:
    """The noise is the share of the squared error that the best shallow tree leaves."""
    assert table.schema.classes is not None
    n_rows, n_classes = len(table), len(table.schema.classes)
    fewest = min(_FEWEST_ROWS, -(-n_rows // 4))
    part = table.take(np.sort(some_rows(n_rows, _PILOT_ROWS, seed)))
    # A price that trees on labels of pure noise seldom earn.
    wary = 4 + 3.5 * math.log(len(splits) or 1)
    with Job(quiet=True):
        pilot = find_trees(
            part,
            splits,
            loss="brier",
            regularization=_regularization(wary, len(part), n_classes),
            min_leaf=fewest,
            epsilon=0,
            max_depth=min(max_depth, _PILOT_DEPTH),
            n_jobs=n_jobs,
        ).models
    best, baseline = pilot[0], pilot.origin.baseline_error
    noise, price = 0.999, wary
    if baseline and best.size > 1:
        flattery = best.size * _regularization(_PRICE, len(part), n_classes)
        noise = min(best.error / baseline + flattery, noise)
        price = _PRICE * noise
    return Leaves(
        regularization=_regularization(price, n_rows, n_classes),
        min_leaf=max(fewest, int(0.75 * noise * math.sqrt(n_rows))),
        shrinkage=round_down(min(4 * noise / (1 - noise), 2 * math.sqrt(n_rows))),
    )
