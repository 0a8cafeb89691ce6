"""The graph of some trees that are given one by one."""

from collections.abc import Mapping

import numpy as np

from rashowidgets.models.tree import Shape
from rashowidgets.models.tree.shape import splits_of
from rashowidgets.trees.costs import NEVER
from rashowidgets.trees.graph.and_or import Graph


def graph_of(costs: Mapping[Shape, int]) -> Graph:
    """A graph that holds exactly these trees, at these costs. They share only the root.

    Only a whole tree's cost matters, so its first leaf bears all of it but the other leaves' count.
    """
    levels, nodes = [0], [[(shape, cost - len(splits_of(shape))) for shape, cost in costs.items()]]
    first_edge, edges, leaf_cost, label = [0], [], [], []
    for level, subtrees in zip(levels, nodes, strict=True):  # both grow, level by level
        leaf, own_cost = 0, NEVER
        for shape, cost in subtrees:
            if type(shape) is tuple:
                edges.append((shape[0], len(nodes), len(nodes) + 1))
                nodes += [[(shape[1], cost)], [(shape[2], 1)]]
                levels += [level + 1] * 2
            else:
                leaf, own_cost = shape, cost
        first_edge.append(len(edges))
        leaf_cost.append(own_cost)
        label.append(leaf)
    return Graph(
        np.array(first_edge, np.int64),
        np.array(edges, np.int32).reshape(-1, 3),
        np.array(leaf_cost, np.int64),
        np.array(label, np.int8),
        np.array(levels, np.int8),
        np.full(len(nodes), max(costs.values(), default=0), np.int64),
        True,
    )
