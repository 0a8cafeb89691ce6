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
UNNAMED = "group"


@dataclass(eq=False)
class Groups:
    """``rows`` are the positions that have both a group and a target; ``codes``, their groups."""

    name: Hashable
    labels: list[Any]
    rows: np.ndarray
    codes: np.ndarray

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes)


def read_groups(sensitive: Any, frame: pd.DataFrame, truth: np.ndarray) -> Groups:
    """From a column's name, several names, a value for each row, or a frame of such values."""
    columns = _sensitive_columns(sensitive, frame)
    missing = np.any([is_missing_label(column) for column in columns], axis=0)
    rows = np.flatnonzero(~missing & ~np.isnan(truth))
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
            "Merge the rare ones or, for numbers, pass bands: sensitive=pd.qcut(values, 3)."
        )
    if len(labels) < 2:
        raise ValueError(f"{name!r} has fewer than two groups in these rows; pass one that varies.")
    return Groups(name, labels, rows, pd.Index(labels, dtype=object).get_indexer(cells))


def _sensitive_columns(sensitive: Any, frame: pd.DataFrame) -> list[pd.Series]:
    if pd.api.types.is_scalar(sensitive):
        sensitive = [sensitive]
    if isinstance(sensitive, list | tuple) and 0 < len(sensitive) < len(frame):
        if absent := [name for name in sensitive if name not in frame.columns]:
            raise ValueError(
                f"sensitive holds {name_some(absent, 3)}, which is no column of X. Name one of "
                f"{name_some(frame.columns)}, or pass a group for each of the {len(frame):,} rows."
            )
        return [frame[name] for name in sensitive]
    several = isinstance(sensitive, pd.DataFrame)
    columns = [column for _, column in sensitive.items()] if several else [sensitive]
    return [as_column(column, frame.index, "sensitive") for column in columns]
