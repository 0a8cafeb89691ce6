"""Building the tree of a given rank, without listing those before it."""

from functools import lru_cache

import numpy as np

from rashowidgets.models.tree import Shape
from rashowidgets.runtime.jit import entry_kernel
from rashowidgets.trees.costs import LEAVES
from rashowidgets.trees.graph.and_or import NO, SPLIT, YES, Graph
from rashowidgets.trees.graph.tally import TreeTally, refused_size

_REMEMBERED = 4096


@entry_kernel
def _terms_of(
    graph: Graph, ends: np.ndarray, costs: np.ndarray, node: int, cost: int, terms: np.ndarray
) -> int:
    """Count the terms of one entry, and write as many as fit."""
    n_terms = 0
    for edge in range(graph.first_edge[node], graph.first_edge[node + 1]):
        no, yes = graph.edges[edge, NO], graph.edges[edge, YES]
        if cost & LEAVES == refused_size(graph, no, yes):
            continue
        i, j = ends[no + 1], ends[yes] - 1
        while i < ends[no] and j >= ends[yes + 1]:
            excess = costs[i] + costs[j] - cost
            if excess == 0:
                term = terms[min(n_terms, len(terms) - 1)]
                term[SPLIT], term[NO], term[YES] = graph.edges[edge, SPLIT], i, j
                n_terms += 1
            i += excess <= 0
            j -= excess >= 0
    return n_terms


class Ranking:
    """The subtrees of an entry are ordered by term, then by the no branch, then the yes branch."""

    def __init__(self, tally: TreeTally) -> None:
        self.tally, self.costs = tally, tally.entries.costs
        self.counts = tally.exact_counts(slice(None))
        self._choices = lru_cache(_REMEMBERED)(self._find_choices)
        self.shape = lru_cache(_REMEMBERED)(self._build)

    def _find_choices(self, entry: int) -> tuple[np.ndarray, np.ndarray]:
        tally, node = self.tally, self.tally.owners.item(entry)
        about = tally.graph, tally.entries.ends, self.costs, node, self.costs.item(entry)
        terms = np.empty((64, 3), np.int32)
        if (n_terms := _terms_of(*about, terms)) > len(terms):
            terms = np.empty((n_terms, 3), np.int32)
            _terms_of(*about, terms)
        terms = terms[:n_terms]
        return terms, (self.counts[terms[:, NO]] * self.counts[terms[:, YES]]).cumsum()

    def compile(self) -> None:
        self._find_choices(0)

    def _build(self, entry: int, rank: int) -> Shape:
        if self.costs.item(entry) & LEAVES == 1:
            return self.tally.graph.label.item(self.tally.owners.item(entry))
        terms, ends = self._choices(entry)
        term = ends.searchsorted(rank, side="right") if rank else 0
        split, no, yes = terms[term].tolist()
        rank -= ends.item(term - 1) if term else 0
        no_rank, yes_rank = divmod(rank, self.counts.item(yes))
        return split, self.shape(no, no_rank), self.shape(yes, yes_rank)


def traced_shape(terms: np.ndarray, start: int) -> Shape:
    """Follow chosen terms, whose children are other lines; a leaf is ``(-1, label, 0)``."""
    split, no, yes = terms[start].tolist()
    return no if split < 0 else (split, traced_shape(terms, no), traced_shape(terms, yes))
