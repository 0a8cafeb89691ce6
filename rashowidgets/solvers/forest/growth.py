"""Grow the trees of a random forest, and send rows down them.

Rows are never sorted at a node. Each row marks its rank in a set of bits, and reading the bits
back gives the node's rows in order. The levels of a category need no order: one pass over a node's
rows adds up what each of them would split off.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from rashowidgets.runtime.jit import entry_kernel, inner_kernel
from rashowidgets.runtime.splitmix import STEP, stir
from rashowidgets.solvers.simd.vectors import WIDTH, load, splat, store, where

_ONE = np.uint64(1)
_LAST_RANK = 2**31 - 1


class SortedTerms(NamedTuple):
    values: np.ndarray  # terms x rows
    order: np.ndarray  # terms x ranks: the row at each rank
    rank: np.ndarray  # terms x rows
    has_ties: np.ndarray  # by term
    target: np.ndarray  # numbers, or class codes as floats
    rows: np.ndarray  # what bags are drawn from; a weighty row is here more often
    bag_size: int
    terms: np.ndarray  # in the order that draws start from
    terms_per_split: int
    is_level: np.ndarray  # by term: whether it is an indicator that is summed rather than ordered
    levels: np.ndarray  # the levels that each row has, row after row
    level_start: np.ndarray  # by row


class Nodes(NamedTuple):
    """A split's children are ``left`` and ``left + 1``. A leaf has ``left == 0``."""

    term: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    # nodes x outputs: the mean target, which for two classes is the share of the second;
    # with more classes, the share of each
    value: np.ndarray


class Scratch(NamedTuple):
    random: np.ndarray  # the generator's one word of state
    weight: np.ndarray  # how often the bag holds each row
    rows: np.ndarray  # the bag's rows; each node owns a span
    spans: np.ndarray  # nodes x (start, end, 1 + the term by which the rows are ordered, or 0)
    terms: np.ndarray
    marks: np.ndarray  # a bit per rank
    marked_words: np.ndarray  # a bit per word of marks
    ordered: np.ndarray
    class_weights: np.ndarray  # (node, left side) x classes
    level_sums: np.ndarray  # terms x (weight, excess over the node's mean)
    waiting: np.ndarray  # rows on their way down a tree
    reached: np.ndarray  # the node that each row has reached


@inner_kernel
def _draw_below(state: Any, bound: Any) -> tuple[Any, Any]:
    state += STEP
    return state, ((stir(state) >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32)


@entry_kernel
def draw_bag(training: SortedTerms, scratch: Scratch, seed: int) -> int:
    """Draw rows with replacement, and return how many are distinct."""
    weight, rows = scratch.weight, training.rows
    state = np.uint64(seed)
    for row in range(len(weight)):
        weight[row] = 0.0
    for _ in range(training.bag_size):
        state, drawn = _draw_below(state, len(rows))
        weight[rows[drawn]] += 1.0
    scratch.random[0] = state
    distinct = 0
    for row in range(len(weight)):
        scratch.rows[np.uint64(distinct)] = row
        distinct += weight[row] > 0.0
    return distinct


@inner_kernel
def _varies(training: SortedTerms, scratch: Scratch, term: int, start: Any, end: Any) -> bool:
    first = training.values[term, scratch.rows[start]]
    position = end - _ONE
    while position > start and training.values[term, scratch.rows[position]] == first:
        position -= _ONE
    return position > start


@inner_kernel
def _order_rows(training: SortedTerms, scratch: Scratch, term: int, start: Any, end: Any) -> None:
    """Write the rows of a span to ``scratch.ordered``, by rising value of a term."""
    marks, marked_words = scratch.marks, scratch.marked_words
    count = np.uint64(0)
    if len(marks) == 1:
        bits = np.uint64(0)
        for position in range(start, end):
            bits |= _ONE << np.uint64(training.rank[term, scratch.rows[position]])
        for position in range(end - start):
            scratch.ordered[position] = training.order[term, trailing_zeros(bits)]
            bits &= bits - _ONE
        return
    if end - start <= WIDTH:  # A row's place is the number of lower ranks.
        ranks = scratch.waiting
        store(ranks, 0, _LAST_RANK)
        for position in range(end - start):
            ranks[position] = training.rank[term, scratch.rows[start + position]]
        places = splat(np.uint32(0))
        for position in range(end - start):
            places += where(load(ranks, 0) > ranks[position], splat(np.uint32(1)), 0)
        store(ranks, 0, places)
        for position in range(end - start):
            scratch.ordered[ranks[position]] = scratch.rows[start + position]
        return
    for position in range(start, end):
        rank = np.uint64(training.rank[term, scratch.rows[position]])
        word = rank >> np.uint64(6)
        marks[word] |= _ONE << (rank & np.uint64(63))
        marked_words[word >> np.uint64(6)] |= _ONE << (word & np.uint64(63))
    for group in range(len(marked_words)):
        words, marked_words[group] = marked_words[group], 0
        while words:
            word = np.uint64(64 * group) + trailing_zeros(words)
            words &= words - _ONE
            bits, marks[word] = marks[word], 0
            while bits:
                rank = np.uint64(64) * word + trailing_zeros(bits)
                bits &= bits - _ONE
                scratch.ordered[count] = training.order[term, rank]
                count += _ONE


@inner_kernel
def _better_cut(
    training: SortedTerms,
    scratch: Scratch,
    term: int,
    cut: Any,
    gain: float,
    best: tuple[float, Any],
) -> tuple[float, Any]:
    """The gain and place of ``cut`` or of ``best``. No cut goes between equal values."""
    values, ordered = training.values, scratch.ordered
    if training.has_ties[term]:
        gain = gain if values[term, ordered[cut]] > values[term, ordered[cut - _ONE]] else -1.0
    return gain if gain > best[0] else best[0], cut if gain > best[0] else best[1]


@inner_kernel
def _best_cut_by_variance(
    training: SortedTerms, scratch: Scratch, term: int, count: Any, weight: float, mean: float
) -> tuple[float, Any]:
    """The gain of the best cut, and the rows on its left. For two classes this is Gini's cut."""
    best: tuple[float, Any] = -1.0, np.uint64(0)
    left_weight = left_excess = 0.0
    for cut in range(_ONE, count):
        row = scratch.ordered[cut - _ONE]
        left_weight += scratch.weight[row]
        left_excess += scratch.weight[row] * (training.target[row] - mean)
        gain = left_excess * left_excess / (left_weight * (weight - left_weight))
        best = _better_cut(training, scratch, term, cut, gain, best)
    return best


@inner_kernel
def _best_cut_by_gini(
    training: SortedTerms, scratch: Scratch, term: int, count: Any, weight: float
) -> tuple[float, Any]:
    class_weights = scratch.class_weights
    best: tuple[float, Any] = -1.0, np.uint64(0)
    left_weight = left_squares = right_squares = 0.0
    for label in range(class_weights.shape[1]):
        right_squares += class_weights[0, label] * class_weights[0, label]
        class_weights[1, label] = 0.0
    for cut in range(_ONE, count):
        row = scratch.ordered[cut - _ONE]
        own, moved = np.uint32(training.target[row]), scratch.weight[row]
        on_left = class_weights[1, own]
        left_squares += moved * (2.0 * on_left + moved)
        right_squares -= moved * (2.0 * (class_weights[0, own] - on_left) - moved)
        class_weights[1, own] = on_left + moved
        left_weight += moved
        gain = left_squares / left_weight + right_squares / (weight - left_weight)
        best = _better_cut(training, scratch, term, cut, gain, best)
    return best


@inner_kernel
def _sum_levels(training: SortedTerms, scratch: Scratch, start: Any, end: Any, mean: float) -> None:
    sums = scratch.level_sums
    for term in range(len(sums)):
        sums[term, 0] = sums[term, 1] = 0.0
    for position in range(start, end):
        row = scratch.rows[position]
        weight, excess = scratch.weight[row], training.target[row] - mean
        for i in range(training.level_start[row], training.level_start[row + _ONE]):
            sums[training.levels[i], 0] += weight
            sums[training.levels[i], 1] += weight * excess


@inner_kernel
def _gain_of_level(scratch: Scratch, term: int, weight: float) -> float:
    own, excess = scratch.level_sums[term, 0], scratch.level_sums[term, 1]
    return excess * excess / (own * (weight - own)) if 0.0 < own < weight else -1.0


@inner_kernel
def _put_level_last(
    training: SortedTerms, scratch: Scratch, term: int, start: Any, end: Any
) -> Any:
    """Return how many rows of the span lack the level."""
    rows, without = scratch.rows, start
    for position in range(start, end):
        row = rows[position]
        rows[position], rows[without] = rows[without], row
        without += np.uint64(training.values[term, row] == 0.0)
    return without - start


@inner_kernel
def _summarize(
    training: SortedTerms, scratch: Scratch, nodes: Nodes, node: Any
) -> tuple[float, float, bool]:
    """Set a node's value, and return its weight, its mean and whether its targets differ."""
    start, end = np.uint64(scratch.spans[node, 0]), np.uint64(scratch.spans[node, 1])
    first = training.target[scratch.rows[start]]
    weight = excess = 0.0
    mixed = False
    for position in range(start, end):
        row = scratch.rows[position]
        weight += scratch.weight[row]
        excess += scratch.weight[row] * (training.target[row] - first)
        mixed |= training.target[row] != first
    mean = first + excess / weight
    nodes.value[node, 0] = mean
    outputs = nodes.value.shape[1]
    if outputs > 1:
        for label in range(outputs):
            scratch.class_weights[0, label] = 0.0
        for position in range(start, end):
            row = scratch.rows[position]
            scratch.class_weights[0, np.uint32(training.target[row])] += scratch.weight[row]
        for label in range(outputs):
            nodes.value[node, label] = scratch.class_weights[0, label] / weight
    return weight, mean, mixed


@inner_kernel
def _between(below: float, above: float) -> float:
    middle = 0.5 * below + 0.5 * above
    return middle if middle < above else below


@inner_kernel
def grow_tree(training: SortedTerms, scratch: Scratch, nodes: Nodes, distinct: int) -> np.int64:
    """Split the bag until every leaf is pure or cannot be split, and return the number of nodes."""
    terms, spans = scratch.terms, scratch.spans
    state = scratch.random[0]
    spans[0, 0], spans[0, 1], spans[0, 2] = 0, distinct, 0
    node, grown = np.uint64(0), _ONE
    while node < grown:
        start, end = np.uint64(spans[node, 0]), np.uint64(spans[node, 1])
        weight, mean, mixed = _summarize(training, scratch, nodes, node)
        nodes.term[node], nodes.threshold[node], nodes.left[node] = 0, np.inf, 0
        best_gain, best_cut = -1.0, np.uint64(0)
        if mixed and len(training.levels):
            _sum_levels(training, scratch, start, end, mean)
        for tried in range(len(terms) if mixed else 0):
            if tried >= training.terms_per_split and best_gain >= 0.0:
                break
            state, offset = _draw_below(state, len(terms) - tried)
            drawn = np.uint64(tried) + offset
            term = terms[drawn]
            terms[drawn], terms[tried] = terms[tried], term
            if training.is_level[term]:
                gain = _gain_of_level(scratch, term, weight)
                if gain > best_gain:
                    best_gain, nodes.term[node], nodes.threshold[node] = gain, term, 0.5
                continue
            if not _varies(training, scratch, term, start, end):
                continue
            if spans[node, 2] == term + 1:
                for position in range(end - start):
                    scratch.ordered[position] = scratch.rows[start + position]
            else:
                _order_rows(training, scratch, term, start, end)
            if nodes.value.shape[1] == 1:
                gain, cut = _best_cut_by_variance(
                    training, scratch, term, end - start, weight, mean
                )
            else:
                gain, cut = _best_cut_by_gini(training, scratch, term, end - start, weight)
            if gain > best_gain:
                best_gain, best_cut = gain, cut
                below = training.values[term, scratch.ordered[cut - _ONE]]
                above = training.values[term, scratch.ordered[cut]]
                nodes.term[node] = term
                nodes.threshold[node] = _between(below, above)
                # In this term's order, the span is already divided between the children.
                for position in range(end - start):
                    scratch.rows[start + position] = scratch.ordered[position]
                spans[node, 2] = term + 1
        if best_gain >= 0.0:
            if training.is_level[nodes.term[node]]:
                best_cut = _put_level_last(training, scratch, nodes.term[node], start, end)
                spans[node, 2] = 0
            spans[grown, 2] = spans[grown + _ONE, 2] = spans[node, 2]
            spans[grown, 0], spans[grown, 1] = start, start + best_cut
            spans[grown + _ONE, 0], spans[grown + _ONE, 1] = start + best_cut, end
            nodes.left[node] = grown
            grown += np.uint64(2)
        node += _ONE
    return np.int64(grown)


@inner_kernel
def descend(
    nodes: Nodes,
    root: int,
    values: np.ndarray,
    waiting: np.ndarray,
    count: int,
    reached: np.ndarray,
) -> None:
    """Find the leaves of the first ``count`` rows in ``waiting``, which this uses up.

    All rows go down one level at a time, which leaves the processor no branch to guess.
    """
    first, remaining = np.uint64(root), np.uint64(count)
    for position in range(remaining):
        reached[waiting[position]] = first
    if nodes.left[first] == 0:
        return
    while remaining:
        going_on = np.uint64(0)
        for position in range(remaining):
            row = waiting[position]
            node = reached[row]
            right = np.uint64(values[nodes.term[node], row] > nodes.threshold[node])
            child = first + nodes.left[node] + right
            reached[row] = child
            waiting[going_on] = row
            going_on += np.uint64(nodes.left[child] != 0)
        remaining = going_on


@inner_kernel
def find_neighbors(training: SortedTerms, scratch: Scratch, leaves: Nodes) -> None:
    """Set every row's ``reached`` leaf in a tree on one term, without growing the tree.

    Fully grown, such a tree predicts from the nearest value in the bag. Leaf k stands for the k-th
    of these values, and holds it as its ``threshold``.
    """
    values, reached, outputs = training.values[0], scratch.reached, leaves.value.shape[1]
    leaf, value, weight = -1, np.nan, 0.0
    for row in training.order[0]:
        if scratch.weight[row] > 0.0:
            is_new = values[row] != value
            leaf, value = leaf + is_new, values[row]
            weight = scratch.weight[row] + (0.0 if is_new else weight)
            leaves.threshold[leaf] = value
            for output in range(outputs):
                target = training.target[row] if outputs == 1 else training.target[row] == output
                mean = 0.0 if is_new else leaves.value[leaf, output]
                leaves.value[leaf, output] = mean + (target - mean) * (scratch.weight[row] / weight)
        reached[row] = max(leaf, 0)
    leaves.threshold[leaf + 1] = np.inf
    for row, own in enumerate(reached[: len(values)]):
        above = leaves.threshold[own + 1]
        reached[row] += (values[row] > _between(leaves.threshold[own], above)) & (above < np.inf)
