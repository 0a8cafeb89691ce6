"""One of the user's estimators as a model."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rashowidgets.models.estimators.class_weights import correction, is_class_weighted, reweighted
from rashowidgets.models.estimators.inputs import used_inputs
from rashowidgets.models.model import Model
from rashowidgets.table import Rows, Table
from rashowidgets.table.frames import as_column, as_frame
from rashowidgets.table.target import is_missing_label, sorted_classes


class EstimatorModel(Model):
    """A fitted ``estimator``, under a ``name``, that is given the raw columns that it knows.

    Its ``variables`` are those that can change a prediction. ``rows`` and ``truth`` are examples,
    which show what its transformers read, and how far class weights moved its probabilities.
    """

    def __init__(
        self,
        name: Hashable,
        estimator: Any,
        error: float,
        rows: Rows,
        truth: np.ndarray,
        weights: np.ndarray | None = None,
    ) -> None:
        self.name, self.estimator, schema = name, estimator, rows.schema
        has_names = hasattr(estimator, "feature_names_in_")
        self._inputs = list(estimator.feature_names_in_ if has_names else schema.header)
        columns = np.array(schema.columns(self._inputs))
        is_numeric = all(schema.variables[column].kind == "numeric" for column in columns)
        self._convert = partial(_as_input, as_array=is_numeric and not has_names)
        examples = rows.frame[self._inputs]
        self._is_used = used_inputs(estimator, examples, self._convert)
        self._example = examples.iloc[:1].copy()
        super().__init__(schema, columns[self._is_used], error)
        self.is_class_weighted = is_class_weighted(estimator)
        self._correction: np.ndarray | None = None
        if self.is_class_weighted and self.has_probabilities:
            self._correction = correction(self.scores(rows), truth, weights)

    def input_of(self, rows: Rows) -> Any:
        """What the estimator takes. A column that it ignores may be absent from ``rows``."""
        rows.require(self.variables)
        frame = rows.frame
        if absent := [name for name in self._inputs if name not in frame.columns]:
            filler = self._example[absent].iloc[np.zeros(len(frame), np.intp)]
            frame = pd.concat([frame, filler.set_axis(frame.index)], axis=1)
        return self._convert(frame[self._inputs])

    @property
    def has_probabilities(self) -> bool:
        return super().has_probabilities and hasattr(self.estimator, "predict_proba")

    def decide(self, rows: Rows) -> np.ndarray:
        predicted = np.ravel(self.estimator.predict(self.input_of(rows)))
        if self.schema.classes is None:
            return predicted.astype(float)
        return pd.Index(self.schema.classes).get_indexer(predicted)

    def scores(self, rows: Rows) -> np.ndarray:
        classes = self.schema.classes
        if classes is None:
            return self.decide(rows)
        if not self.has_probabilities:
            return np.eye(len(classes))[self.decide(rows)]
        scores = np.zeros((len(rows), len(classes)))
        known = pd.Index(classes).get_indexer(self.estimator.classes_)
        scores[:, known] = self.estimator.predict_proba(self.input_of(rows))
        return scores if self._correction is None else reweighted(scores, self._correction)

    @property
    def coefficients(self) -> pd.DataFrame | None:
        coef, classes = getattr(self.estimator, "coef_", []), self.schema.classes
        coef = np.atleast_2d(coef.toarray() if sparse.issparse(coef) else coef)  # type: ignore[union-attr]
        outputs = [None] if classes is None else list(self.estimator.classes_)[-len(coef) :]
        is_one_per_class = len(coef) == 1 or not hasattr(self.estimator, "decision_function_shape")
        if coef.shape != (len(outputs), len(self._inputs)) or not is_one_per_class:
            return None
        terms = [(name, name, output) for output in outputs for name in self.variables]
        frame = pd.DataFrame(terms, columns=["variable", "term", "class"])
        return frame.assign(coefficient=coef[:, self._is_used].ravel(), standardized=np.nan)

    def record(self) -> dict[str, Any]:
        return {**super().record(), "name": self.name}

    def __repr__(self) -> str:
        return f"<Model {self.name!r}; error {self.error:.4g}>"


def _as_input(frame: pd.DataFrame, as_array: bool) -> Any:
    return frame.to_numpy() if as_array else frame


def read_examples(
    X: Any, y: Any, known_classes: list[Any], groups: Any = None, sample_weight: Any = None
) -> tuple[Table, Rows]:
    """The table, and its raw rows. Every column is a variable: the estimators chose, not we."""
    frame = as_frame(X)
    given = {"groups": groups, "keep": frame.columns, "sample_weight": sample_weight}
    if known_classes:
        labels = as_column(y, frame.index, "y")
        classes = sorted_classes([*known_classes, *labels[~is_missing_label(labels)].unique()])
        table = Table.from_data(frame, labels, classes=classes, **given)
    else:
        table = Table.from_data(frame, y, "regression", **given)
    return table, table.schema.rows(frame).take(np.flatnonzero(table.used))
