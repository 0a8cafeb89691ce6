"""Models of which only their predictions for some rows are known."""

from collections.abc import Hashable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from rashowidgets.models.estimators.fitted import ranked_set
from rashowidgets.models.estimators.model import read_examples
from rashowidgets.models.model import Model
from rashowidgets.runtime.notices import name_some, plural
from rashowidgets.table import Rows, Schema
from rashowidgets.table.frames import as_column, as_frame
from rashowidgets.table.target import is_missing_label, looks_continuous

_COMPARED_COLUMNS = 64
_SUM_TOLERANCE = 0.02  # other tools round the probabilities that they write


class KnownRows:
    """Finds rows among those that were predicted, by their values and their index labels."""

    def __init__(self, rows: Rows) -> None:
        self._columns = range(min(len(rows.schema.names), _COMPARED_COLUMNS))
        self._digests, self._index = self._digest(rows), rows.index
        self._found: WeakKeyDictionary[Rows, np.ndarray] = WeakKeyDictionary()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_found"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _found=WeakKeyDictionary())

    def _digest(self, rows: Rows) -> np.ndarray:
        frame = pd.DataFrame(rows.values(self._columns))
        return pd.util.hash_pandas_object(frame, index=False).to_numpy()

    def positions(self, rows: Rows) -> np.ndarray:
        if (found := self._found.get(rows)) is None:
            found = self._found[rows] = self._locate(self._digest(rows), rows.index)
        return found

    def _locate(self, digests: np.ndarray, index: pd.Index) -> np.ndarray:
        is_same = np.array_equal(digests, self._digests)
        if is_same and index.equals(self._index):
            return np.arange(len(digests))
        labeled = (
            pd.util.hash_pandas_object(pd.Series(*pair)).to_numpy()
            for pair in [(self._digests, self._index), (digests, index)]
        )
        # Rows that look alike may differ in columns that only the other tool saw.
        for known, asked in (labeled, (self._digests, digests)):
            alone = np.flatnonzero(~pd.Index(known).duplicated(keep=False))
            if ((at := pd.Index(known[alone]).get_indexer(asked)) >= 0).all():
                return alone[at]
        if is_same:
            return np.arange(len(digests))
        raise ValueError(
            "Stored predictions exist only for the rows that were given to from_predictions, and "
            f"{plural(int((at < 0).sum()), 'row')} cannot be found among those. Pass that X or "
            "some of its rows, unchanged and with their index."
        )


class StoredModel(Model):
    """``stored`` holds probabilities (rows x classes), class codes or values."""

    def __init__(
        self, name: Hashable, schema: Schema, known: KnownRows, stored: np.ndarray
    ) -> None:
        super().__init__(schema, (), np.nan)
        self.name, self._known, self._stored = name, known, stored

    @property
    def has_probabilities(self) -> bool:
        return self._stored.ndim == 2

    def scores(self, rows: Rows) -> np.ndarray:
        own, classes = self._stored.take(self._known.positions(rows), axis=0), self.schema.classes
        return own if classes is None or self.has_probabilities else np.eye(len(classes))[own]

    def record(self) -> dict[str, Any]:
        return {**super().record(), "name": self.name}

    def __repr__(self) -> str:
        return f"<Stored predictions {self.name!r}; error {self.error:.4g}>"


def from_stored(
    make_set: type,
    predictions: Any,
    X: Any,
    y: Any,
    positive: Any,
    scoring: Any,
    sample_weight: Any,
) -> Any:
    frame = as_frame(X)
    labels = as_column(y, frame.index, "y")
    columns = _columns_by_model(predictions, frame.index)
    known = labels[~is_missing_label(labels)].unique().tolist()
    is_quantity = _is_quantity(labels, known, columns)
    table, rows = read_examples(frame, labels, [] if is_quantity else known, None, sample_weight)
    schema, classes = table.schema, table.schema.classes
    if positive is not None and (classes is None or positive not in classes.tolist()):
        raise ValueError(f"positive must be one of the classes of y, not {positive!r}.")
    located = KnownRows(schema.rows(frame))
    models = [
        StoredModel(name, schema, located, _read(name, cells, schema, positive))
        for name, cells in columns.items()
    ]
    return ranked_set(make_set, models, table, rows, scoring, lambda model: (model, rows.frame))


def _columns_by_model(predictions: Any, index: pd.Index) -> dict[Hashable, pd.DataFrame]:
    """One column, or one for each class, on the index of ``X``."""
    is_labeled = isinstance(predictions, pd.DataFrame | pd.Series | dict)
    frame = pd.DataFrame(predictions) if is_labeled else as_frame(predictions)
    if not frame.shape[1] or frame.columns.has_duplicates:
        raise ValueError("predictions must have a column for each model, each under its own name.")
    as_column(frame.iloc[:, 0] if is_labeled else np.arange(len(frame)), index, "predictions")
    if (gaps := frame.isna().sum()).any():
        raise ValueError(
            f"The predictions {name_some(gaps.index[gaps > 0], 3)} have gaps. Leave those rows "
            "out of predictions, X and y, or leave out the model."
        )
    frame = frame.set_axis(index)
    if frame.columns.nlevels == 2:
        return {name: frame[name] for name in frame.columns.unique(0)}
    return {name: frame[[name]] for name in frame.columns}


def _is_quantity(labels: pd.Series, known: list, columns: dict[Hashable, pd.DataFrame]) -> bool:
    """A few whole numbers, such as counts, are a quantity if the predictions lie between them."""
    if looks_continuous(labels):
        return True
    if len(known) <= 2 or not pd.api.types.is_numeric_dtype(labels):
        return False
    alone = [own.iloc[:, 0] for own in columns.values() if own.shape[1] == 1]
    return any(own.dtype.kind == "f" and (own % 1).any() and own.max() > 1 for own in alone)


def _read(name: Hashable, cells: pd.DataFrame, schema: Schema, positive: Any) -> np.ndarray:
    classes, column = schema.classes, cells.iloc[:, 0]
    if classes is None:
        return _numbers(name, cells)[:, 0]
    names = classes.tolist()
    if cells.shape[1] > 1:
        if set(cells.columns) != set(names):
            raise ValueError(f"{name!r} needs a column for each of {name_some(classes)}.")
        chances = _numbers(name, cells.reindex(columns=names))
    elif column.isin(names).all() and (column.dtype.kind != "f" or set(names) != {0, 1}):
        return schema.encode_target(column, cells.index).astype(np.int64)
    elif len(names) > 2:
        raise ValueError(
            f"{name!r} holds other values than the classes {name_some(classes)}. For the "
            "probabilities of more than two classes, name the columns (model, class)."
        )
    else:
        own = _numbers(name, cells)
        chances = np.hstack([own, 1 - own] if positive == names[0] else [1 - own, own])
    totals = chances.sum(axis=1, keepdims=True)
    if chances.min() < 0 or np.abs(totals - 1).max() > _SUM_TOLERANCE:
        raise ValueError(
            f"{name!r} holds no probabilities: they lie from 0 to 1, and sum to 1 over the "
            "classes. Divide percentages by 100, or convert log odds with scipy.special.expit."
        )
    return chances / totals if len(names) > 2 else chances


def _numbers(name: Hashable, cells: pd.DataFrame) -> np.ndarray:
    numbers = cells.apply(pd.to_numeric, errors="coerce").to_numpy(float, copy=True)
    if not (is_number := np.isfinite(numbers)).all():
        strays = name_some(pd.unique(cells.to_numpy()[~is_number]), 3)
        raise ValueError(f"{name!r} holds {strays}, which is neither a number nor a value of y.")
    return numbers
