"""The models of a set, one by one."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Self

import pandas as pd

from rashowidgets.models.model import Model
from rashowidgets.models.origin import Origin
from rashowidgets.runtime.notices import LimitError
from rashowidgets.table import Schema

MAX_LISTED = 1_000_000


class RankedModels(ABC):
    # Whether votes, least_tolerances and largest_disagreement need no pass over the models.
    # For regression, such a set has `departures` and `prediction_range` in place of the first two.
    answers_without_listing = False

    def __init__(self, origin: Origin) -> None:
        self.origin = origin

    @property
    @abstractmethod
    def count(self) -> int:
        """The exact number of models."""

    @abstractmethod
    def _model(self, rank: int) -> Model:
        """The model at a rank from 0 to ``count - 1``."""

    def _member(self, rank: int) -> Model:
        """`_model`, for the user's hands."""
        return self._model(rank).found_in(self.origin)

    @abstractmethod
    def to_frame(self) -> pd.DataFrame:
        """List the models.

        Returns
        -------
        DataFrame
            A row per model, best first: variables, size, error, and what the search adds.
        """

    @property
    def schema(self) -> Schema:
        """The variables that the models may use, and the classes."""
        return self.origin.table.schema

    def __len__(self) -> int:
        return self.count

    def __bool__(self) -> bool:
        return self.count > 0

    def __iter__(self) -> Iterator[Model]:
        check_listable(self.count)
        return (self._member(rank) for rank in range(self.count))

    def _merits(self) -> pd.Series:
        """What orders the models, and what a tolerance applies to."""
        return self.to_frame()[self.origin.ranked_by]

    def _at_cutoff(self, positive: int, cutoff: float) -> Self:
        """Of a set that `answers_without_listing`: the same, with its models deciding thus."""
        raise LimitError("This set cannot answer at a cutoff without listing its models.")

    def _require_models(self) -> None:
        if not self:
            raise ValueError("The set is empty. Loosen the filter that made it.")


def check_listable(count: int) -> None:
    if count > MAX_LISTED:
        raise LimitError(
            f"This would list {count:,} models; the limit is {MAX_LISTED:,}. Narrow the set with "
            "filter or within, or take models[:1000] or models.sample(1000)."
        )
