"""What a fitted model remembers of its table, and new rows read in those terms."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.runtime.notices import name_some
from rashowidgets.table.frames import as_frame
from rashowidgets.table.target import encode_like
from rashowidgets.table.variable import Variable, refuse_infinite
from rashowidgets.table.weights import read_offset, subset


@dataclass(frozen=True, eq=False, repr=False)
class Schema:
    """The variables that models may use. A *column* is a position in ``variables``.

    ``header`` names every column of the table as it was given, those left out too, so that an
    array of the same width can be read. ``classes`` is None for regression or without a target.
    """

    variables: tuple[Variable, ...]
    header: tuple[Hashable, ...]
    classes: np.ndarray | None = None
    target: Hashable = None

    @cached_property
    def names(self) -> tuple[Hashable, ...]:
        return tuple(variable.name for variable in self.variables)

    @cached_property
    def _columns(self) -> dict[Hashable, int]:
        return {name: column for column, name in enumerate(self.names)}

    def columns(self, names: Iterable[Hashable] | str) -> list[int]:
        """The positions of named variables."""
        names = as_names(names)
        if unknown := [name for name in names if name not in self._columns]:
            if all(name in self.header for name in unknown):
                raise ValueError(f"{name_some(unknown)} was left out of the models.")
            raise ValueError(
                f"There is no variable {name_some(unknown)}. The table has {name_some(self.names)}."
            )
        return [self._columns[name] for name in names]

    def rows(self, X: Any, reader: str = "the model") -> "Rows":
        """Match new data to the variables: by name, or by position if either side has no names."""
        if isinstance(X, Rows):
            if X.schema.variables is self.variables:
                return X
            rows = self.rows(X.frame)
            rows.offset, rows.weights = X.offset, X.weights
            return rows
        frame = as_frame(X)
        was_unnamed = self.header == tuple(range(len(self.header)))
        is_array = not hasattr(X, "columns") and isinstance(frame.columns, pd.RangeIndex)
        by_position = was_unnamed or isinstance(frame.columns, pd.RangeIndex)
        if is_array or (by_position and not frame.columns.isin(self.header).any()):
            if frame.shape[1] != len(self.header):
                raise ValueError(
                    f"X has {frame.shape[1]} features, but {reader} is expecting "
                    f"{len(self.header)} features as input. Pass a DataFrame to match by name."
                )
            frame = frame.set_axis(list(self.header), axis=1)
        return Rows(self, frame)

    def encode_target(self, y: Any, index: pd.Index) -> np.ndarray:
        """Class codes or values for the rows of ``index``, as floats with NaN where missing."""
        return encode_like(y, index, self.classes)

    def decode_target(self, codes: np.ndarray) -> np.ndarray:
        """The classes behind codes. A quantity is itself."""
        return codes if self.classes is None else self.classes[codes.astype(np.intp, copy=False)]

    def decode(self, values: np.ndarray, columns: Sequence[int] | None = None) -> pd.DataFrame:
        """A tidy frame (floats, booleans, dates, categories) from encoded values."""
        variables = self.variables if columns is None else [self.variables[c] for c in columns]
        frame = pd.DataFrame(
            values, columns=pd.Index([v.name for v in variables], tupleize_cols=False)
        )
        for position, variable in enumerate(variables):
            if variable.kind != "numeric":
                frame.isetitem(position, variable.decode(values[:, position]))
        return frame


class Rows:
    """Raw rows whose columns are encoded when first asked for.

    Every method that takes ``X`` takes this too, which saves encoding the rows again. A model of
    counts adds ``offset``, if there is one, to its log rate. Errors on the rows are weighted by
    ``weights``, if there are any.
    """

    def __init__(
        self,
        schema: Schema,
        frame: pd.DataFrame,
        encoded: dict[int, np.ndarray] | None = None,
        offset: np.ndarray | None = None,
        weights: np.ndarray | None = None,
    ) -> None:
        self.schema = schema
        self.frame = frame
        self.offset, self.weights = offset, weights
        self._encoded = encoded or {}

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def index(self) -> pd.Index:
        return self.frame.index

    def column(self, column: int) -> np.ndarray:
        """One variable's encoded values. Do not write to them."""
        if column not in self._encoded:
            variable = self.schema.variables[column]
            self.require([variable.name])
            values = np.ascontiguousarray(variable.encode(self.frame[variable.name]))
            refuse_infinite(variable.name, values)
            self._encoded[column] = values
        return self._encoded[column]

    def values(self, columns: Iterable[int] | None = None) -> np.ndarray:
        """A new Fortran-ordered array, rows x columns; all variables by default."""
        columns = range(len(self.schema.variables)) if columns is None else list(columns)
        self.require(self.schema.names[c] for c in columns if c not in self._encoded)
        values = np.empty((len(self), len(columns)), order="F")
        for position, column in enumerate(columns):
            values[:, position] = self.column(column)
        return values

    def require(self, names: Iterable[Hashable]) -> None:
        if absent := [name for name in names if name not in self.frame.columns]:
            raise ValueError(
                f"The model needs the missing column {name_some(absent)}; add it to X."
            )

    def take(self, positions: np.ndarray | Sequence[int] | slice) -> "Rows":
        encoded = {column: values[positions] for column, values in self._encoded.items()}
        offset, weights = subset(self.offset, positions), subset(self.weights, positions)
        return Rows(self.schema, self.frame.iloc[positions], encoded, offset, weights)

    def with_offset(self, offset: Any) -> "Rows":
        """These rows with the logarithms of their exposures. None leaves them as they are."""
        if offset is None:
            return self
        offset = read_offset(offset, self.index)
        return Rows(self.schema, self.frame, self._encoded, offset, self.weights)

    def replace(self, column: int, cells: Any) -> "Rows":
        """These rows with other raw cells in one variable: a single value, or one for each row."""
        frame = self.frame.copy(deep=False)
        frame[self.schema.names[column]] = cells.array if isinstance(cells, pd.Series) else cells
        encoded = {c: v for c, v in self._encoded.items() if c != column}
        return Rows(self.schema, frame, encoded, self.offset, self.weights)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ProductSchema(Schema):
    """The last variables are products; ``factors`` has the two columns behind each."""

    factors: np.ndarray

    def rows(self, X: Any, reader: str = "the model") -> Rows:
        """New rows, with every product whose factors they have."""
        rows = super().rows(X, reader)
        if isinstance(X, Rows):
            return rows
        present = np.array([name in rows.frame.columns for name in self.names])
        first = len(self.names) - len(self.factors)
        wanted = np.flatnonzero(present[self.factors].all(axis=1) & ~present[first:])
        needed, pairs = np.unique(self.factors[wanted], return_inverse=True)
        products = multiply(rows.values(needed.tolist()), pairs.reshape(-1, 2))
        added = pd.DataFrame(products, rows.index, [self.names[first + k] for k in wanted])
        encoded = dict(zip((first + wanted).tolist(), products.T, strict=True))
        return Rows(self, pd.concat([rows.frame, added], axis=1), encoded)


def factors_of(schema: Schema) -> np.ndarray:
    """For each variable, the two columns that it needs; a plain variable names itself twice."""
    factors = np.arange(len(schema.variables)).repeat(2).reshape(-1, 2)
    if isinstance(schema, ProductSchema):
        factors[len(factors) - len(schema.factors) :] = schema.factors
    return factors


def multiply(values: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    return np.asfortranarray(values[:, pairs[:, 0]] * values[:, pairs[:, 1]])


def as_names(names: Iterable[Hashable] | Hashable) -> list[Hashable]:
    """A list of names, from several or from one."""
    if names is None:
        return []
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
