"""One fitted model."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from rashowidgets.models.interfaces.estimator import FittedEstimator
from rashowidgets.models.interfaces.shipping import Shipping
from rashowidgets.models.losses import mean_over_copies, squared_errors
from rashowidgets.runtime.notices import name_some
from rashowidgets.table import Rows, Schema


class Model(FittedEstimator, Shipping, ABC):
    """A fitted model that predicts on the raw table and needs only its own variables.

    It works wherever scikit-learn expects a fitted estimator.

    Attributes
    ----------
    error : float
        What the search measured. It was selected on, so expect more on new data.

    Examples
    --------
    >>> import rashowidgets as rw
    >>> X, y = rw.datasets.load_diabetes()
    >>> model = rw.SwagRegressor(max_size=2).fit(X, y).models_[0]
    >>> model.variables
    ('bmi', 'ltg')
    >>> model.predict(X[["bmi", "ltg"]]).shape
    (442,)
    """

    is_class_weighted = False  # whether `decide` favors a class in a way that `scores` do not show

    origin: Any = None  # the `Origin` of its search, from which a card is written

    def __init__(self, schema: Schema, columns: Iterable[int], error: float) -> None:
        self.schema = schema
        self.columns = tuple(map(int, columns))
        self.error = float(error)

    def found_in(self, origin: Any) -> Self:
        """This model, which remembers the first search that handed it out.

        :meta private:
        """
        self.origin = self.origin or origin
        return self

    def __getstate__(self) -> dict[str, Any]:
        """A pickled model takes no training rows with it."""
        return {name: value for name, value in vars(self).items() if name != "origin"}

    @abstractmethod
    def scores(self, rows: Rows) -> np.ndarray:
        """Probabilities (rows x classes), or values for regression.

        :meta private:
        """

    def decide(self, rows: Rows) -> np.ndarray:
        """Each row's position in ``schema.classes``, or its value for regression.

        :meta private:
        """
        scores = self.scores(rows)
        return scores if self.schema.classes is None else scores.argmax(axis=1)

    def decide_swapped(self, rows: Rows, swapped: Mapping[int, Rows]) -> Iterator[np.ndarray]:
        """For each of its columns in turn, `decide` on ``swapped[column]``.

        That holds copies of ``rows``, one after another, with other cells in that column alone.

        :meta private:
        """
        return (self.decide(swapped[column]) for column in self.columns)

    def brier_rises(
        self, rows: Rows, swapped: Mapping[int, Rows], truth: np.ndarray
    ) -> Iterator[np.ndarray]:
        """For each of its columns in turn, how much each row's Brier score rises in the copies.

        ``swapped`` is as for `decide_swapped`, and ``truth`` holds the class codes of ``rows``.

        :meta private:
        """
        before = squared_errors(self.scores(rows), truth)
        return (mean_over_copies(self.scores(swapped[c]), truth) - before for c in self.columns)

    @property
    def variables(self) -> tuple[Hashable, ...]:
        """The names of the columns that it uses."""
        return tuple(self.schema.names[column] for column in self.columns)

    @property
    def has_probabilities(self) -> bool:
        """False for regression, and where `scores` are only the decisions as zeros and ones."""
        return self.schema.classes is not None

    @property
    def size(self) -> int:
        """The number of variables, or of leaves for a tree."""
        return len(self.columns)

    @property
    def coefficients(self) -> pd.DataFrame | None:
        """None, or a row per term: variable, term, class, coefficient, standardized."""
        return None

    def coefficient_rows(self) -> list[tuple]:
        """The rows of `coefficients`, for callers that go through many models.

        :meta private:
        """
        frame = self.coefficients
        return [] if frame is None else list(frame.itertuples(index=False, name=None))

    @property
    def takes_offset(self) -> bool:
        """Whether it models counts, which grow with a row's exposure."""
        return getattr(getattr(self, "family", None), "name", None) == "poisson"

    def exposed_rows(self, X: Any, offset: Any) -> Rows:
        """New rows with the offset that a user gave for them, if any.

        :meta private:
        """
        if offset is not None and not self.takes_offset:
            raise ValueError("offset is for counts, and this is not a Poisson model. Leave it out.")
        return self.schema.rows(X).with_offset(offset)

    def predict(self, X: Any, offset: Any = None) -> np.ndarray:
        """Predict each row.

        Parameters
        ----------
        X : DataFrame or array-like
            Raw rows, with at least the model's own variables.
        offset : array-like, optional
            For a Poisson model, the logarithm of each row's exposure. With it the prediction is
            a count; without it, the rate for one unit of exposure.

        Returns
        -------
        ndarray
            Labels, or values for regression.
        """
        return self.schema.decode_target(self.decide(self.exposed_rows(X, offset)))

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class.

        Parameters
        ----------
        X : DataFrame or array-like
            Raw rows, with at least the model's own variables.

        Returns
        -------
        ndarray
            Rows x classes, in sorted order.
        """
        if self.schema.classes is None:
            raise TypeError("A regression model has no class probabilities; use predict.")
        if not self.has_probabilities:
            raise TypeError(f"{self!r} gives decisions but no probabilities; use predict.")
        return self.scores(self.schema.rows(X))

    def record(self) -> dict[str, Any]:
        """This model's row in `ModelSet.to_frame`.

        :meta private:
        """
        return {"variables": self.variables, "size": self.size, "error": self.error}

    def __repr__(self) -> str:
        variables = name_some(self.variables) or "no variable"
        return f"<{type(self).__name__} on {variables}; error {self.error:.4g}>"
