"""Rows that belong together, although nobody said so: those of a subject, and copies."""

from collections.abc import Hashable, Mapping
from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from rashowidgets.runtime.notices import name_some, plural

Grouping = Literal["given", "subjects", "copies"]

_LARGEST_SHARE = 0.2  # of the rows, in one group
_TOGETHER = "together when rows are split for validation."


class RowGroups(NamedTuple):
    codes: np.ndarray | None = None
    grouping: Grouping | None = None
    notices: tuple[str, ...] = ()


def join(subjects: Mapping[Hashable, np.ndarray], copies: np.ndarray | None) -> RowGroups:
    """Groups from codes that rows share, in which -1 is shared with no other row."""
    codes, names, notices = None if copies is None else _linked(None, copies), [], []
    if codes is not None:
        count = len(codes) - codes.max() - 1
        verb = "is a copy of another" if count == 1 else "are copies of others"
        notices.append(f"{plural(count, 'row')} {verb}. Copies stay {_TOGETHER}")
    for name in sorted(subjects, key=lambda name: -subjects[name].max()):
        own = subjects[name]
        most = _LARGEST_SHARE * len(own)
        is_placeholder = np.bincount(own + 1)[own + 1] > most  # such as 0 for "unknown"
        merged = _linked(codes, np.where(is_placeholder, -1, own))
        # Crossed IDs, such as of raters and items, would chain all rows into one group.
        n_before = len(own) if codes is None else codes.max() + 1
        if merged.max() + 1 < n_before and np.bincount(merged).max() <= most:
            codes = merged
            names.append(name)
    if names:
        notices.append(
            f"Rows with the same {' or '.join(name_some([n]) for n in names)} stay {_TOGETHER}"
        )
    if codes is None:
        return RowGroups()
    return RowGroups(codes, "subjects" if names else "copies", tuple(notices))


def _linked(groups: np.ndarray | None, shared: np.ndarray) -> np.ndarray:
    """The groups, or else single rows, merged wherever they share a code."""
    groups = np.arange(len(shared)) if groups is None else groups
    rows, n_groups = np.flatnonzero(shared >= 0), groups.max() + 1
    links = np.ones(len(rows), dtype=bool), (groups[rows], n_groups + shared[rows])
    graph = coo_array(links, shape=(n_groups + shared.max() + 1,) * 2)
    return connected_components(graph, directed=False)[1][groups].astype(np.int64)
