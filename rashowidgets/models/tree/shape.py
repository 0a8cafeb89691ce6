"""The structure of a tree, as nested tuples that the trees of a set can share."""

from collections.abc import Sequence
from typing import Any

# A leaf's class code, or (a position in the splits, the shape on no, the shape on yes).
Shape = Any


def splits_of(shape: Shape) -> list[int]:
    """The split of each inner node."""
    nodes, splits = [shape], []
    for node in nodes:
        if type(node) is tuple:
            splits.append(node[0])
            nodes += node[1:]
    return splits


def depth_of(shape: Shape) -> int:
    return 1 + max(depth_of(shape[1]), depth_of(shape[2])) if type(shape) is tuple else 0


def leaves_of(shape: Shape, path: tuple[int, ...] = ()) -> list[tuple[tuple[int, ...], int]]:
    """Each leaf's branches and label, in rule order. A branch is 2 * split + its answer."""
    if type(shape) is not tuple:
        return [(path, shape)]
    split, no, yes = shape
    return leaves_of(yes, (*path, 2 * split + 1)) + leaves_of(no, (*path, 2 * split))


def all_of(tests: Sequence[str]) -> str:
    """The conditions along a path, as one."""
    return " and ".join(f"({t})" if " or " in t and len(tests) > 1 else t for t in tests)


def compact(shape: Shape) -> tuple[Shape, list[int]]:
    """The shape with its inner nodes numbered from 0, and the split that each number stands for."""
    used = []

    def renumber(node: Shape) -> Shape:
        if type(node) is not tuple:
            return node
        used.append(node[0])
        return len(used) - 1, renumber(node[1]), renumber(node[2])

    return renumber(shape), used
