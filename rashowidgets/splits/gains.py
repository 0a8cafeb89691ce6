"""How useful each possible cut of each column is, judged on the nodes of one greedy tree.

Looking at every node, not only at the root, finds the cuts that matter only after another split.
"""

from typing import NamedTuple

import numpy as np

from rashowidgets.runtime.jit import entry_kernel, inner_kernel
from rashowidgets.runtime.job import current_job
from rashowidgets.table import Table

MISSING_BIN, _FIRST_BIN = range(2)
_CELLS_PER_BLOCK = 1 << 22
_TIE = 1e-9


class Target(NamedTuple):
    """What each row adds to the sums of a node."""

    codes: np.ndarray
    """Its class, to whose sum it adds its weight. A quantity has one class."""
    weights: np.ndarray
    values: np.ndarray
    """Empty for classes. A quantity adds this to a second sum."""

    @classmethod
    def of(cls, table: Table) -> "Target":
        weights = table.row_weights
        if table.schema.classes is not None:
            return cls(table.y, weights, np.empty(0))
        return cls(np.zeros(len(table), np.int64), weights, weights * outputs_of(table)[:, 0])

    def take(self, rows: np.ndarray) -> "Target":
        return Target(*(part[rows] if len(part) else part for part in self))


def on_grid(numbers: np.ndarray) -> np.ndarray:
    """Rounded so that sums are exact, and rows give the same ones in any order, or as weights."""
    return np.rint(numbers * 2.0**20) / 2.0**20


def outputs_of(table: Table) -> np.ndarray:
    """Rows by outputs: classes as zeros and ones, or a quantity that varies as two even ones do."""
    if table.schema.classes is not None:
        return np.eye(len(table.schema.classes))[table.y]
    values = table.y - table.y[0]
    values -= np.average(values, weights=table.weights)
    values /= np.abs(values).max() or 1
    spread = np.sqrt(2 * np.average(values**2, weights=table.weights))
    return on_grid(values / (spread or 1))[:, None]


class Gains(NamedTuple):
    """Columns by bins. A bin stands for the cut above it."""

    at_root: np.ndarray
    anywhere: np.ndarray
    """The largest gain at any node where this was the best cut of its column."""
    taken: np.ndarray
    """Whether the greedy tree split on it."""


@inner_kernel
def _gain(yes: np.ndarray, total: np.ndarray, class_weights: np.ndarray) -> float:
    """The fall in squared error, from the sums of the rows that answer yes, and of all."""
    if not len(class_weights):
        between = yes[1] * total[0] - total[1] * yes[0]
        sides = yes[0] * (total[0] - yes[0])
        return between * between / (sides * total[0]) if sides > 1e-9 else 0.0
    on_yes = on_no = yes_squares = no_squares = squares = 0.0
    for label in range(len(total)):
        left = yes[label] * class_weights[label]
        right = (total[label] - yes[label]) * class_weights[label]
        on_yes, on_no = on_yes + left, on_no + right
        yes_squares, no_squares = yes_squares + left * left, no_squares + right * right
        squares += (left + right) ** 2
    purity = yes_squares / max(on_yes, 1e-12) + no_squares / max(on_no, 1e-12)
    return purity - squares / (on_yes + on_no)


@entry_kernel
def _rate_cuts(
    bins: np.ndarray,
    rows: np.ndarray,
    target: Target,
    total: np.ndarray,
    class_weights: np.ndarray,
    counts: np.ndarray,
    gains: np.ndarray,
    cuts: np.ndarray,
) -> None:
    """Fill ``gains`` and ``cuts`` for some rows. ``counts``, bins by classes, starts as zeros.

    Of equally good cuts, a column's is the middle one, which leaves the widest margin.
    """
    y, weights, values = target
    yes = counts[_FIRST_BIN]
    for column in range(len(bins)):
        line, own, top = bins[column], gains[column], _FIRST_BIN
        for label in range(len(total)):
            yes[label] = total[label]
        for place in range(len(rows)):
            # The first bin is what the others leave: it holds most rows of a category's split.
            cell = np.int64(line[rows[place]])
            if cell != _FIRST_BIN:
                counts[cell, y[place]] += weights[place]
                yes[y[place]] -= weights[place]
                if len(values):
                    counts[cell, 1] += values[place]
                    yes[1] -= values[place]
                top = max(top, int(cell))
        own[MISSING_BIN] = 0.0
        best = own[_FIRST_BIN] = _gain(yes, total, class_weights)
        for cut in range(_FIRST_BIN + 1, len(own)):
            has_rows = False
            for label in range(len(total) if cut <= top else 0):
                has_rows |= counts[cut, label] != 0
                yes[label] += counts[cut, label]
                counts[cut, label] = 0
            own[cut] = _gain(yes, total, class_weights) if has_rows else own[cut - 1]
            best = max(best, own[cut])
        n_ties, n_seen = 0, 0
        for cut in range(len(own)):
            n_ties += own[cut] >= best - _TIE
        for cut in range(len(own)):
            n_seen += own[cut] >= best - _TIE
            if n_seen > (n_ties - 1) // 2:
                cuts[column] = cut
                break


def _node_gains(
    bins: np.ndarray, rows: np.ndarray, target: Target, class_weights: np.ndarray, n_bins: int
) -> tuple[np.ndarray, np.ndarray]:
    """The gain of every cut on some rows, and each column's best cut."""
    gains, cuts = np.empty((len(bins), n_bins)), np.zeros(len(bins), np.int64)
    own = target.take(rows)
    total = np.bincount(own.codes, own.weights, len(class_weights))
    total = np.append(total, own.values.sum()) if len(own.values) else total
    about = rows, own, total, class_weights, np.zeros((n_bins, len(total)))
    step = _CELLS_PER_BLOCK // (len(rows) + n_bins * len(total)) + 1
    for start in range(0, len(bins), step):
        current_job().check()
        _rate_cuts(bins[start : start + step], *about, gains[start:], cuts[start:])
    return gains, cuts


def compile_gains() -> None:
    """Get the first use over with, before a clock starts."""
    find_gains(
        np.ones((1, 1), np.uint8),
        Target(np.zeros(1, np.int64), np.ones(1), np.empty(0)),
        np.ones(1),
        1,
    )


def find_gains(bins: np.ndarray, target: Target, class_weights: np.ndarray, depth: int) -> Gains:
    """Grow a greedy tree on ``bins`` (columns by rows), and note the gains on the way.

    A quantity has no ``class_weights``.
    """
    n_columns, n_bins = len(bins), max(int(bins.max()), _FIRST_BIN) + 1
    if len(class_weights):
        mean = np.average(class_weights[target.codes], weights=target.weights)
        class_weights = class_weights / mean
    at_root, anywhere = np.zeros((2, n_columns, n_bins))
    taken, columns = np.zeros((n_columns, n_bins), bool), np.arange(n_columns)
    nodes = [(np.arange(bins.shape[1]), 1)]
    for rows, level in nodes:
        gains, cuts = _node_gains(bins, rows, target, class_weights, n_bins)
        if level == 1:
            at_root = gains
        best = gains[columns, cuts]
        anywhere[columns, cuts] = np.maximum(anywhere[columns, cuts], best)
        column = int(best.argmax())
        if best[column] > _TIE:
            cut, cells = cuts[column], bins[column, rows]
            taken[column, cut] = True
            yes = (cells <= cut) & (cells != MISSING_BIN)
            if level < depth:
                nodes += [(rows[yes], level + 1), (rows[~yes], level + 1)]
    return Gains(at_root, anywhere, taken)
