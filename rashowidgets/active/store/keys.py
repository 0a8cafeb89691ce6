"""Which row of a table a stored row is: by its id or its values, never by its position."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.active.store import canonical
from rashowidgets.active.store.canonical import Cell, to_cell
from rashowidgets.active.store.records import ColumnLayout, StoredRow

SKETCH_SIZE = 1024
_BLOCK_CELLS = 2**20
_GLANCE_ROWS, _GLANCE_COLUMNS, _MOST_IDENTIFIERS = 2000, 64, 3


class RowKeys:
    """The rows of a table, as told apart by some of its columns."""

    def __init__(self, frame: pd.DataFrame, key: Sequence[str], by_id: bool) -> None:
        self.frame = frame
        single = (name for name, dtype in frame.dtypes.items() if _is_single(dtype))
        self.layout = ColumnLayout(tuple(frame.columns), tuple(key), by_id, tuple(single))
        self._key_frame = frame[list(key)]
        self._read_all, self._read_key = _Reader(frame), _Reader(self._key_frame)
        self._salts = canonical.mix(
            np.array([canonical.text_code(name) for name in key], dtype=np.uint64)
        )
        self._buckets: dict[int, dict[tuple[Cell, ...], list[int]]] = {}

    @cached_property
    def fingerprints(self) -> np.ndarray:
        """A hash of each row's values that survives a change of dtypes, so not always unique."""
        frame, coarse = self._key_frame, not self.layout.by_id
        total = np.zeros(len(frame), dtype=np.uint64)
        is_number = np.array([dtype.kind in "biuf" for dtype in frame.dtypes])
        numeric = np.flatnonzero(is_number)
        step = max(1, _BLOCK_CELLS // len(frame))
        for start in range(0, len(numeric), step):
            block = numeric[start : start + step]
            values = frame.iloc[:, block].to_numpy(dtype=np.float64, na_value=np.nan)
            total += canonical.mix(canonical.number_codes(values, coarse) ^ self._salts[block]).sum(
                axis=1
            )
        for at in np.flatnonzero(~is_number):
            total += canonical.mix(
                canonical.column_codes(frame.iloc[:, at], coarse) ^ self._salts[at]
            )
        return total

    @cached_property
    def first_twin(self) -> np.ndarray:
        """For each row, the position of the first row with exactly its values."""
        first = np.arange(len(self.frame))
        suspects = np.flatnonzero(pd.Series(self.fingerprints).duplicated(keep=False))
        group = np.zeros(len(suspects), dtype=np.int64)
        if len(suspects):
            for _, column in self._key_frame.iloc[suspects].items():
                codes, distinct = pd.factorize(canonical.hashable(column))
                group = pd.factorize(group * (len(distinct) + 1) + codes + 1)[0]
            first[suspects] = suspects[np.unique(group, return_index=True)[1]][group]
        return first

    @cached_property
    def occurrences(self) -> np.ndarray:
        return _count_earlier_equals(self.first_twin)

    @cached_property
    def sketch(self) -> list[int]:
        """The smallest fingerprints: enough to recognize the table, and to reveal no row."""
        return np.unique(self.fingerprints)[:SKETCH_SIZE].tolist()

    def lots(self, seed: int) -> np.ndarray:
        """A number in [0, 1) for each row, drawn by its key and ``seed`` alone."""
        repeats = _count_earlier_equals(self.fingerprints).astype(np.uint64)
        salt = canonical.mix(np.array([seed], dtype=np.uint64))
        return (
            canonical.mix(canonical.mix(self.fingerprints ^ salt) + repeats) >> np.uint64(11)
        ) / 2**53

    def stored(self, positions: Sequence[int]) -> list[StoredRow]:
        values = self._read_all(positions)
        return [
            StoredRow(self.layout, row, int(self.occurrences[position]))
            for row, position in zip(values, positions, strict=True)
        ]

    def locate(self, rows: Sequence[StoredRow]) -> list[int | None]:
        """The position of each stored row, or None where it is absent or cannot be told."""
        keys = [row.cells_of(self.layout.key) for row in rows]
        codes = canonical.cell_codes([cell for key in keys for cell in key], not self.layout.by_id)
        wanted = canonical.mix(codes.reshape(len(rows), len(self._salts)) ^ self._salts).sum(axis=1)
        self._read_buckets(wanted)
        return [
            self._choose(row, key, self._buckets[fingerprint])
            for row, key, fingerprint in zip(rows, keys, wanted.tolist(), strict=True)
        ]

    def _read_buckets(self, fingerprints: np.ndarray) -> None:
        """Note the values and positions of all rows that have one of these fingerprints."""
        unread = {value for value in fingerprints.tolist() if value not in self._buckets}
        self._buckets.update({value: {} for value in unread})
        wanted = np.array(list(unread), dtype=np.uint64)
        if len(wanted) == 1:  # as for each answer of a colleague
            positions = np.flatnonzero(self.fingerprints == wanted[0])
        else:
            positions = np.flatnonzero(pd.Series(self.fingerprints).isin(wanted))
        twins = defaultdict(list)
        for position, first in zip(
            positions.tolist(), self.first_twin[positions].tolist(), strict=True
        ):
            twins[first].append(position)
        for first, key in zip(twins, self._read_key(list(twins)), strict=True):
            self._buckets[int(self.fingerprints[first])][key] = twins[first]

    def _choose(
        self, row: StoredRow, key: tuple[Cell, ...], bucket: dict[tuple[Cell, ...], list[int]]
    ) -> int | None:
        if key not in bucket:
            rounded = {*row.layout.single, *self.layout.single}
            single = [name in rounded for name in self.layout.key]
            alike = [
                other for other in bucket if all(map(canonical.same_value, key, other, single))
            ]
            if len(alike) != 1:
                return None
            key = alike[0]
        return int(bucket[key][row.occurrence]) if row.occurrence < len(bucket[key]) else None


class KeyedTable:
    """A table, with the ways in which its rows can be told apart.

    ``read_former`` gives the same rows as earlier releases read them, if that differs.
    """

    def __init__(
        self, frame: pd.DataFrame, read_former: Callable[[], pd.DataFrame | None] = lambda: None
    ) -> None:
        self._read_former = read_former
        self.frame = frame.set_axis([str(name) for name in frame.columns], axis=1)
        if self.frame.columns.has_duplicates:
            name = self.frame.columns[self.frame.columns.duplicated()][0]
            raise ValueError(f"Two columns are named {name!r}. Rename one of them.")
        self.columns = list(self.frame.columns)
        self._keys: dict[tuple[tuple[str, ...], bool], RowKeys] = {}
        self._identifies: dict[str, bool] = {}

    @cached_property
    def former(self) -> "KeyedTable | None":
        return None if (frame := self._read_former()) is None else KeyedTable(frame)

    def lacks(self, columns: Sequence[str]) -> list[str]:
        return [name for name in columns if name not in self.frame.columns]

    def keys(self, columns: Sequence[str], by_id: bool = False) -> RowKeys:
        which = (tuple(columns), by_id)
        if which not in self._keys:
            self._keys[which] = RowKeys(self.frame, columns, by_id)
        return self._keys[which]

    def id_keys(self, name: str) -> RowKeys:
        keys = self.keys([name], by_id=True)
        remedy = "Every row needs an id of its own; without `id`, rows are known by their values."
        if self.frame[name].isna().any():
            raise ValueError(f"The id column {name!r} has missing values. {remedy}")
        if keys.occurrences.any():
            value = self.frame[name].iloc[int(keys.occurrences.argmax())]
            raise ValueError(f"The id column {name!r} repeats {to_cell(value)!r}. {remedy}")
        return keys

    def identifies(self, name: str) -> bool:
        """Whether the table has this column, with another value in every row."""
        if name not in self._identifies:
            self._identifies[name] = name in self.frame.columns and all(
                canonical.hashable(part).is_unique and not part.isna().any()
                for part in (self.frame[name].iloc[:_GLANCE_ROWS], self.frame[name])
            )
        return self._identifies[name]

    def identifiers(self, columns: Sequence[str]) -> list[str]:
        """The few of these columns that tell the rows apart, likeliest to be an ID first."""
        first = self.frame.iloc[0].to_dict()

        def unlikeliness(name: str) -> tuple[bool, bool]:
            is_prose = isinstance(first[name], str) and " " in first[name]
            return self.is_measured(name), is_prose or self.frame[name].dtype.kind == "M"

        ranked = sorted(columns[:_GLANCE_COLUMNS], key=unlikeliness)
        return list(islice(filter(self.identifies, ranked), _MOST_IDENTIFIERS))

    def is_measured(self, name: str) -> bool:
        """Whether a column holds fractions, which tell rows apart by chance, not by design."""
        column = self.frame[name].iloc[:_GLANCE_ROWS]
        return column.dtype.kind == "f" and bool(column.ne(column.round()).any())


class _Reader:
    """`read_cells` of one frame. For a single row, pandas takes longer to slice than to read."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = frame

    def __call__(self, positions: Sequence[int]) -> list[tuple[Cell, ...]]:
        if len(positions) != 1 or self._frame.shape[1] > _GLANCE_COLUMNS:
            return read_cells(self._frame, positions)
        return [tuple(to_cell(column[positions[0]]) for column in self._columns)]

    @cached_property
    def _columns(self) -> list[Any]:
        return [column.array for _, column in self._frame.items()]


def read_cells(frame: pd.DataFrame, positions: Sequence[int]) -> list[tuple[Cell, ...]]:
    return [tuple(map(to_cell, row)) for row in as_objects(frame.iloc[list(positions)])]


def as_objects(rows: pd.DataFrame) -> list[list[Any]]:
    """Each cell in its own type: one type for all could round a long integer."""
    # astype is slow on many columns, but without it a lone categorical one goes through floats.
    return (rows.astype(object) if rows.shape[1] == 1 else rows).to_numpy(dtype=object).tolist()


def _is_single(dtype: object) -> bool:
    return getattr(dtype, "kind", "") == "f" and getattr(dtype, "itemsize", 8) < 8


def _count_earlier_equals(values: np.ndarray) -> np.ndarray:
    return pd.Series(values).groupby(values, sort=False).cumcount().to_numpy()
