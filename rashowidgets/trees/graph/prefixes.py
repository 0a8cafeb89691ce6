"""Trees by their first splits. Splits are read level by level, yes before no."""

import operator
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from rashowidgets.splits import Splits
from rashowidgets.trees.graph.and_or import Graph
from rashowidgets.trees.graph.restrict import A_LEAF, ANY_SPLIT, Prefix, pinning
from rashowidgets.trees.graph.tally import TreeTally
from rashowidgets.trees.graph.unfold import trim


def as_prefix(prefix: Iterable[tuple[str, int]]) -> Prefix:
    try:
        return tuple((branch, operator.index(split)) for branch, split in prefix)
    except (TypeError, ValueError):
        raise ValueError(
            f"prefix must hold (branch, split) pairs, as next_splits gives them, not {prefix!r}."
        ) from None


def read_prefix(
    prefix: Iterable[tuple[str, int]], n_splits: int
) -> tuple[dict[str, int], list[str]]:
    """The places that a prefix pins, in reading order, and those that it leaves open."""
    pins, waiting = {}, [""]
    for branch, split in as_prefix(prefix):
        if split != A_LEAF and (branch not in waiting or not 0 <= split < n_splits):
            raise ValueError(
                f"({branch!r}, {split!r}) cannot come next in this prefix. The open branches are "
                f"{waiting}, and splits are numbered from 0 to {n_splits - 1}."
            )
        while waiting and (split == A_LEAF or waiting[0] != branch):
            pins[waiting.pop(0)] = A_LEAF
        if split != A_LEAF:
            pins[waiting.pop(0)] = split
            waiting += [f"{branch}y", f"{branch}n"]
    return pins, waiting


class Overview:
    """Counts the trees of given costs by ever longer prefixes, down to ``fewest`` trees."""

    def __init__(self, splits: Splits, costs: np.ndarray, fewest: float, max_bytes: float) -> None:
        self.splits, self.costs, self.fewest, self.max_bytes = splits, costs, fewest, max_bytes

    def frame(self, graph: Graph, count: int, prefix: Prefix, levels: int) -> pd.DataFrame:
        """``graph`` holds ``count`` trees, which all begin with ``prefix``."""
        records = []
        for longer, n_trees in self._extend(graph, count, prefix, levels):
            branch, index = longer[-1]
            split = None if index == A_LEAF else self.splits[index]
            asks = (split.variable, split.rule) if split else (None, None)
            records.append((longer, branch, index, *asks, n_trees))
        columns = ["prefix", "branch", "split", "variable", "rule", "count"]
        frame = pd.DataFrame(records, columns=columns, dtype=object)
        return frame.astype({"split": np.int64, "count": np.int64 if count < 2**63 else object})

    def _extend(
        self, graph: Graph, left: int, prefix: Prefix, levels: int
    ) -> Iterator[tuple[Prefix, int]]:
        pins, waiting = read_prefix(prefix, len(self.splits))
        for place in waiting:
            if not left:
                return
            pinned, nodes = pinning(graph, pins | {place: ANY_SPLIT})
            counts = TreeTally(pinned, self.max_bytes).count_by_split(nodes, self.costs)
            for split, count in sorted(counts.items(), key=lambda item: -item[1]):
                longer = (*prefix, (place, split))
                yield longer, count
                left -= count
                if levels > 1 and count >= self.fewest:
                    part, _ = pinning(graph, pins | {place: split})
                    part = trim(part, int(self.costs[-1]), len(self.splits), self.max_bytes)
                    yield from self._extend(part, count, longer, levels - 1)
            pins[place] = A_LEAF
        if left and waiting:
            yield (*prefix, ("", A_LEAF)), left
