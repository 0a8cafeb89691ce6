"""From training rows to the `TreeProblem` of each loss."""

from typing import Any, NamedTuple

import numpy as np

from rashowidgets.models.tree import Objective
from rashowidgets.runtime.job import current_job
from rashowidgets.solvers.simd.vectors import WIDTH
from rashowidgets.splits.bits import as_words, branch_rows
from rashowidgets.table import Table
from rashowidgets.trees.class_weights import whole_row_weights
from rashowidgets.trees.costs import Costs, grid_size
from rashowidgets.trees.graph.fingerprints import salts_for
from rashowidgets.trees.search.mistakes import (
    class_mistakes,
    share_bound,
    two_class_mistakes,
)
from rashowidgets.trees.search.pairs import count_packed
from rashowidgets.trees.search.problem import Squares, TreeProblem, distinct_rows
from rashowidgets.trees.search.squared import class_squares, quantity_squares, two_class_squares
from rashowidgets.trees.search.values import count_values

_QUANTA = 1 << 30  # in the whole of a sum of real numbers


class Arranged(NamedTuple):
    problem: TreeProblem
    steps: tuple[Any, ...]
    """The kernels for COUNT, RATE, SHARE_BOUND and COUNT_VALUES."""
    costs: Costs
    leaf_cost: int
    """That of the tree that is a single leaf, as is the label."""
    label: int


class _Loss(NamedTuple):
    """What differs between the losses."""

    segments: list[tuple]
    """Each segment's items, as kinds of rows, with the weights of one item."""
    rate: Any
    costs: Costs
    leaf_loss: int
    label: int
    classes: np.ndarray
    squares: Squares
    values: np.ndarray | None = None
    """Kinds of rows by the last sums, if items add values of their own to some."""


def _digits(numbers: np.ndarray, depth: int) -> list[tuple[int, np.ndarray]]:
    """Write numbers as (place value, digits) in the base that leaves least to count.

    A small base makes few items but many segments, and each wastes half a word in every subset.
    """
    top = int(numbers.max())
    if top == 1:
        return [(1, numbers)]
    waste = 16 << max(depth - 2, 0)

    def written_in(bits: int) -> list[tuple[int, np.ndarray]]:
        places = range(0, top.bit_length(), bits)
        return [(1 << place, numbers >> place & (1 << bits) - 1) for place in places]

    options = (written_in(bits) for bits in range(1, min(top.bit_length(), 6) + 1))
    return min(options, key=lambda option: sum(int(d.sum()) + waste for _, d in option))


def _item_weights(label: int, majority: int, class_weights: np.ndarray) -> list[int]:
    weight = int(class_weights[label])
    if len(class_weights) == 2:
        signed = weight if label else -weight
        return [signed * majority, signed if majority else -signed, signed]
    ideal = weight * (label == majority)
    return [ideal, ideal, *(weight * (label == each) for each in range(len(class_weights)))]


def _error_segments(counts: np.ndarray, class_weights: np.ndarray, depth: int) -> list[tuple]:
    n_classes = len(class_weights)
    majority = (counts * class_weights).argmax(axis=1)
    if class_weights.min() == class_weights.max():
        counts = counts - counts.min(axis=1, keepdims=True)
    segments = []
    for label in range(n_classes):
        rival = 1 - label if n_classes == 2 else -1
        for winner, wins in ((label, majority == label), (rival, majority != label)):
            kinds = np.flatnonzero(wins & (counts[:, label] > 0))
            if len(kinds):
                weights = _item_weights(label, winner, class_weights)
                for place, digits in _digits(counts[kinds, label], depth):
                    segments.append((kinds.repeat(digits), [1, *(place * w for w in weights)]))
    # Rows whose classes cancel out still keep a leaf from being empty.
    balanced = np.flatnonzero(counts.sum(axis=1) == 0)
    segments.append((balanced, [1] + [0] * len(_item_weights(0, 0, class_weights))))
    return segments


def _class_segments(counts: np.ndarray, depth: int) -> list[tuple]:
    """Like ``_error_segments``, for sums that count the rows of each class."""
    segments = []
    for label, unit in enumerate(np.eye(counts.shape[1], dtype=int)):
        if len(kinds := np.flatnonzero(counts[:, label])):
            for place, digits in _digits(counts[kinds, label], depth):
                segments.append((kinds.repeat(digits), [1, 0, 0, *place * unit]))
    return segments


def _class_totals(table: Table, kind: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Kinds of rows by classes."""
    assert table.schema.classes is not None
    n_classes = len(table.schema.classes)
    totals = np.bincount(kind * n_classes + table.y, weights, (kind.max() + 1) * n_classes)
    return totals.reshape(-1, n_classes)


def _mistakes(table: Table, kind: np.ndarray, objective: Objective, depth: int) -> _Loss:
    weights, n_classes = objective.class_weights, len(objective.class_weights)
    counts = _class_totals(table, kind, whole_row_weights(table)).astype(np.int64)
    by_class = counts.sum(axis=0) * weights
    total, ideal = int(by_class.sum()), int((counts * weights).max(axis=1).sum())
    return _Loss(
        _error_segments(counts, weights, depth),
        two_class_mistakes if n_classes == 2 else class_mistakes,
        Costs.of(objective.regularization, total, total - ideal),
        total - int(by_class.max()),
        int(by_class.argmax()),
        np.array([np.zeros(n_classes), np.ones(n_classes)]),
        Squares(total + 1.0),
    )


def _rounded(numbers: np.ndarray) -> np.ndarray:
    """Whole numbers whose running total follows that of ``numbers``, so errors do not add up."""
    return np.diff(np.rint(numbers.cumsum()), prepend=0).astype(np.int64)


def _whole_rows(rows: np.ndarray) -> tuple[np.ndarray, float]:
    """Weights as whole numbers, and what they were multiplied by."""
    if (rows == np.rint(rows)).all():
        return rows.astype(np.int64), 1.0
    factor = _QUANTA / rows.sum()
    return np.maximum(_rounded(rows * factor).reshape(rows.shape), rows > 0), factor


def _squares(objective: Objective, scale: int, per_row: float, whole_error: float) -> Squares:
    # A min_leaf of 1 only keeps a leaf from being empty, however light its rows.
    fewest = 1.0 if objective.min_leaf == 1 else objective.min_leaf * per_row * (1 - 1e-9)
    return Squares(scale + 1.0, fewest, objective.shrinkage * per_row, scale / (whole_error or 1.0))


def _brier(table: Table, kind: np.ndarray, objective: Objective, depth: int) -> _Loss:
    counts, per_row = _whole_rows(_class_totals(table, kind, table.weights))
    sizes = counts.sum(axis=0)
    total, n_classes = int(sizes.sum()), len(sizes)
    impurity = int(sizes @ (total - sizes)) / total**2
    # As in scikit-learn, the Brier score of two classes counts one column.
    brier = impurity / 2 if n_classes == 2 else impurity
    costs = Costs.of(objective.regularization, grid_size(objective.regularization, depth), 0, brier)
    units = enumerate(np.eye(n_classes, dtype=int))
    own = [(np.flatnonzero(counts[:, label]), [1, 0, 0, *unit]) for label, unit in units]
    return _Loss(
        _class_segments(counts, depth) if table.weights is None else own,
        two_class_squares if n_classes == 2 else class_squares,
        costs,
        costs.scale if impurity else 0,
        int((sizes * objective.class_weights).argmax()),
        np.array([sizes / total, objective.class_weights]),
        _squares(objective, costs.scale, per_row, brier * total)._replace(purity=1 - impurity),
        None if table.weights is None else counts,
    )


def _quantity(table: Table, kind: np.ndarray, objective: Objective, depth: int) -> _Loss:
    weights, scores = table.row_weights, table.y - table.y[0]
    scores -= np.average(scores, weights=weights)
    reach = float(np.abs(scores).max()) or 1.0
    scores /= reach
    rows, per_row = _whole_rows(np.bincount(kind, weights))
    distances, differences = (np.bincount(kind, weights * scores**power) for power in (2, 1))
    per_distance = _QUANTA / (distances.sum() or 1.0)
    per_difference = _QUANTA / (weights @ np.abs(scores) or 1.0)
    moments = rows, _rounded(distances * per_distance), _rounded(differences * per_difference)
    are_few = int(rows.sum() <= 1.25 * len(rows))  # then an item for each row counts them sooner
    variance = float(distances.sum() / weights.sum()) * reach * reach
    scale = grid_size(objective.regularization, depth)
    squares = _squares(objective, scale, per_row, _QUANTA)
    return _Loss(
        [(np.arange(len(rows)).repeat(rows if are_few else 1), [1, 0, 0, 1, 1, 1])],
        quantity_squares,
        Costs.of(objective.regularization, scale, 0, variance),
        scale if distances.any() else 0,
        0,
        np.empty((2, 0)),
        squares._replace(per_difference=float(per_distance * per_row / per_difference**2)),
        np.column_stack(moments[are_few:]),
    )


_LOSSES = {"error": _mistakes, "brier": _brier, "squared": _quantity}


def arrange(
    answers: np.ndarray, table: Table, objective: Objective, depth: int, keep_trivial: bool
) -> Arranged:
    """Arrange the table's answers, a boolean matrix of rows by splits, for the search."""
    n_splits, job, rows = answers.shape[1], current_job(), as_words(answers)
    job.check()
    firsts, kind = distinct_rows(rows)
    job.check()
    loss = _LOSSES[objective.loss](table, kind, objective, depth)
    segments = [segment for segment in loss.segments if len(segment[0])]
    starts = np.cumsum([0] + [-(-len(kinds) // 64) for kinds, _ in segments])
    kinds = np.full(starts[-1] * 64, -1)
    for start, (own, _) in zip(starts, segments, strict=False):
        kinds[start * 64 : start * 64 + len(own)] = own
    job.check()
    items, weights = firsts[kinds], np.array([weights for _, weights in segments], np.int32)
    by_item = rows.take(items, axis=0).view(np.uint16)[:, : -(-n_splits // WIDTH)]
    by_kind = np.empty((len(firsts), 0)) if loss.values is None else loss.values
    values = np.zeros((by_kind.shape[1], len(kinds) + 1), np.int32)
    for start, (own, _) in zip(starts, segments if len(values) else (), strict=False):
        places = np.flatnonzero(np.diff(own, prepend=-1))  # of a kind's items, the first has all
        values[:, start * 64 + places] = by_kind[own[places]].T
    problem = TreeProblem(
        branches=branch_rows(answers.T.take(items, axis=1).T, kinds >= 0),
        answers=np.vstack([by_item, np.zeros_like(by_item[:1])]),
        segment_starts=starts,
        segment_weights=weights,
        values=values,
        salts=salts_for(starts[-1]),
        classes=loss.classes,
        squares=Squares(*map(float, loss.squares)),
        n_splits=n_splits,
        per_loss=loss.costs.per_loss,
        per_leaf=loss.costs.per_leaf,
        keep_trivial=int(keep_trivial or objective.is_squared),
    )
    # A row swings a squared error too far for one subset to bound another.
    sharing = None if objective.is_squared else share_bound
    steps = count_packed, loss.rate, sharing, count_values if len(values) else None
    return Arranged(problem, steps, loss.costs, loss.costs.of_leaf(loss.leaf_loss), loss.label)
