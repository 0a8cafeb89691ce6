"""Where a row's vector comes from. Each source is one kind of feature."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from rashowidgets.active.store.canonical import hashable
from rashowidgets.table import Rows, Schema

Matrix = Any  # Rows x features, float32: an ndarray or a CSR array.
OWN = "your features"


class PoolRows(Rows):
    """Rows of the table that is being labeled, which know where in it they are."""

    def __init__(
        self,
        schema: Schema,
        frame: pd.DataFrame,
        encoded: dict[int, np.ndarray],
        positions: np.ndarray,
    ) -> None:
        super().__init__(schema, frame, encoded)
        self.positions = positions
        self._spans: dict[tuple[int, int, int], PoolRows] = {}

    def take(self, positions: Any) -> "PoolRows":
        """A span is always the same object, so what is remembered of it lasts between votes."""
        if not isinstance(positions, slice):
            return self._take(positions)
        if (span := positions.indices(len(self))) not in self._spans:
            self._spans[span] = self._take(positions)
        return self._spans[span]

    def _take(self, positions: Any) -> "PoolRows":
        part = super().take(positions)
        return PoolRows(self.schema, part.frame, part._encoded, self.positions[positions])


class VectorSource(ABC):
    """``name`` is the kind of feature as the user sees it; ``columns`` are those that it reads."""

    name: str
    columns: Sequence[Hashable] = ()

    def fit(self, sample: PoolRows) -> tuple["VectorSource", Matrix]:
        """A source that has adapted to these unlabeled rows, and their vectors."""
        return self, self.read(sample)

    @abstractmethod
    def read(self, rows: Rows) -> Matrix: ...


@dataclass(frozen=True, eq=False)
class GivenVectors(VectorSource):
    """A vector for each row of ``frame``, and so none for any other row."""

    name: str
    frame: pd.DataFrame
    vectors: Matrix

    def take(self, positions: np.ndarray) -> Self:
        return replace(self, frame=self.frame.iloc[positions], vectors=self.vectors[positions])

    def read(self, rows: Rows) -> Matrix:
        if isinstance(rows, PoolRows):
            return self.vectors[rows.positions]
        rows.require(self.frame.columns)
        asked, found = rows.frame[self.frame.columns], np.full(len(rows), -1)
        for with_index, known in self._positions.items():
            places = known.index.get_indexer(_digests(asked, with_index))
            found = np.where(places >= 0, known.to_numpy()[places], found)
        if (found < 0).any():
            raise ValueError(
                "features= was an array, which has no vector for rows that are not in the table."
                " To predict new rows, give features= a function."
            )
        return self.vectors[found]

    @cached_property
    def _positions(self) -> dict[bool, pd.Series]:
        """By a row's values, and better, by those and its index label."""
        count = np.arange(len(self.frame))
        found = {flag: pd.Series(count, _digests(self.frame, flag)) for flag in (False, True)}
        return {flag: known[~known.index.duplicated()] for flag, known in found.items()}


@dataclass(frozen=True, eq=False)
class ComputedVectors(VectorSource):
    """The user's function of raw rows. ``frame`` has the columns that models leave out, too."""

    function: Callable[[pd.DataFrame], Any]
    frame: pd.DataFrame
    prepare: Callable[[pd.DataFrame], pd.DataFrame]
    name: str = OWN

    def read(self, rows: Rows) -> Matrix:
        frame = self.frame.iloc[rows.positions] if isinstance(rows, PoolRows) else rows.frame
        return as_matrix(self.function(self.prepare(frame)), len(rows))


def as_matrix(vectors: Any, n_rows: int) -> Matrix:
    """Check the user's vectors."""
    wanted = f"features= must give a row of numbers for each of the {n_rows:,} rows"
    try:
        if sparse.issparse(vectors):
            matrix = sparse.csr_array(vectors, dtype=np.float32, copy=True)
        else:
            listed = vectors.tolist() if isinstance(vectors, pd.Series) else vectors
            matrix = np.array(listed, dtype=np.float32)
            matrix = matrix.reshape(len(matrix), -1)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{wanted}. {error}") from error
    if matrix.shape[0] != n_rows or not matrix.shape[1]:
        raise ValueError(f"{wanted}, but gave the shape {matrix.shape}.")
    if not np.isfinite(matrix.data if sparse.issparse(matrix) else matrix).all():
        raise ValueError(f"{wanted}, but some are missing or infinite. Fill them in.")
    return matrix


def _digests(frame: pd.DataFrame, with_index: bool) -> np.ndarray:
    columns = {at: hashable(column).array for at, (_, column) in enumerate(frame.items())}
    cells = pd.DataFrame(columns or {0: 0}, frame.index)
    return pd.util.hash_pandas_object(cells, index=with_index).to_numpy()
