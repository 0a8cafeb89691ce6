"""The groups of rows whose treatment an audit compares."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.runtime.notices import LimitError, name_some
from rashowidgets.table.frames import as_column
from rashowidgets.table.target import is_missing_label, sorted_classes

MAX_GROUPS = 50
SMALL_GROUP = 100  # rows, or as many as weighted rows are worth
UNNAMED = "group"


@dataclass(eq=False)
class Groups:
    """``rows`` are the positions that have both a group and a target; ``codes``, their groups."""

    name: Hashable
    labels: list[Any]
    rows: np.ndarray
    codes: np.ndarray
    weights: np.ndarray
    sources: tuple[Hashable, ...] = ()  # the names of the columns that they were read from

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes)

    @property
    def totals(self) -> np.ndarray:
        """The weight of each group."""
        return np.bincount(self.codes, self.weights)

    @property
    def effective_sizes(self) -> np.ndarray:
        """How many unweighted rows each group is worth (Kish)."""
        return self.totals**2 / np.bincount(self.codes, self.weights**2)

    @property
    def is_small(self) -> np.ndarray:
        return self.effective_sizes.round() < SMALL_GROUP


def read_groups(
    sensitive: Any,
    frame: pd.DataFrame,
    truth: np.ndarray,
    weights: np.ndarray | None,
    role: str = "sensitive",
) -> Groups:
    """From a column's name, several names, a value for each row, or a frame of such values."""
    weights = np.ones(len(frame)) if weights is None else weights
    columns = _sensitive_columns(sensitive, frame, role)
    missing = np.any([is_missing_label(column) for column in columns], axis=0)
    rows = np.flatnonzero(~missing & ~np.isnan(truth) & (weights > 0))
    columns = [column.iloc[rows] for column in columns]
    name = columns[0].name if len(columns) == 1 else ", ".join(str(c.name) for c in columns)
    name = UNNAMED if name is None else name
    cells = columns[0].to_numpy(dtype=object)
    for column in columns[1:]:
        cells = np.array([f"{a}, {b}" for a, b in zip(cells, column, strict=True)], dtype=object)
    labels = sorted_classes(cells).tolist()
    if len(labels) > MAX_GROUPS:
        raise LimitError(
            f"{name!r} has {len(labels):,} distinct values; the limit is {MAX_GROUPS} groups. "
            f"Merge the rare ones or, for numbers, pass bands: {role}=pd.qcut(values, 3)."
        )
    if len(labels) < 2:
        raise ValueError(f"{name!r} has fewer than two groups in these rows; pass one that varies.")
    codes = pd.Index(labels, dtype=object).get_indexer(cells)
    return Groups(
        name, labels, rows, codes, weights[rows], tuple(column.name for column in columns)
    )


def _sensitive_columns(sensitive: Any, frame: pd.DataFrame, role: str) -> list[pd.Series]:
    if pd.api.types.is_scalar(sensitive):
        sensitive = [sensitive]
    if isinstance(sensitive, list | tuple) and 0 < len(sensitive) < len(frame):
        if absent := [name for name in sensitive if name not in frame.columns]:
            raise ValueError(
                f"{role} holds {name_some(absent, 3)}, which is no column of X. Name one of "
                f"{name_some(frame.columns)}, or pass a group for each of the {len(frame):,} rows."
            )
        return [frame[name] for name in sensitive]
    several = isinstance(sensitive, pd.DataFrame)
    columns = [column for _, column in sensitive.items()] if several else [sensitive]
    return [as_column(column, frame.index, role) for column in columns]
