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
from rashowidgets.table import Table
from rashowidgets.trees.find import find_trees
from rashowidgets.trees.ladder import round_down
from rashowidgets.trees.splits import Splits

_PILOT_DEPTH, _PILOT_ROWS = 3, 20_000
# A leaf's price in rows' worth of noise, near what the best of many useless splits gains. The pilot
# pays more, so as not to take such gains for signal.
_PRICE, _PILOT_PRICE = 7, 10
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
    with Job(quiet=True):
        pilot = find_trees(
            part,
            splits,
            loss="brier",
            regularization=_regularization(_PILOT_PRICE, len(part), n_classes),
            min_leaf=fewest,
            epsilon=0,
            max_depth=min(max_depth, _PILOT_DEPTH),
            n_jobs=n_jobs,
        )
    noise = min(pilot.models.best_objective, 0.999)
    return Leaves(
        regularization=_regularization(_PRICE * noise, n_rows, n_classes),
        min_leaf=max(fewest, int(0.75 * noise * math.sqrt(n_rows))),
        shrinkage=round_down(min(4 * noise / (1 - noise), 2 * math.sqrt(n_rows))),
    )
