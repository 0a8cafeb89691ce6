"""The models of a set that the audit goes through one by one."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
import pandas as pd

from rashowidgets.models import MAX_LISTED, Model, ModelSet
from rashowidgets.models.estimators.stored import StoredModel
from rashowidgets.multiplicity.evidence import Evidence
from rashowidgets.multiplicity.lazy import lazy
from rashowidgets.runtime.job import Job
from rashowidgets.runtime.notices import LimitError

MAX_WHOLE = 10_000
MAX_BYTES = 4_000_000_000
_USUAL_BYTES = 400_000_000
_PART = (100, 2_000)
_PART_PREDICTIONS = 10_000_000


@dataclass(eq=False)
class Listing:
    """``models``, which have these ``ranks`` in a set of ``total``."""

    models: ModelSet
    ranks: Sequence[int]
    total: int
    evidence: Evidence

    @classmethod
    def of(cls, models: ModelSet, evidence: Evidence) -> "Listing":
        """The whole set or, if that is too large, its best models and as many drawn from the rest.

        The best make small tolerances exact; the others reach the extremes of large ones.
        """
        most = _affordable(models, evidence)
        if models.count <= most:
            return cls(models[:], range(models.count), models.count, evidence)
        n_best = -(-most // 2)
        rng, drawn = Random(evidence.seed), set[int]()
        while len(drawn) < most - n_best:
            drawn.add(rng.randrange(n_best, models.count))
        ranks = [*range(n_best), *sorted(drawn)]
        return cls(models.take(ranks), ranks, models.count, evidence)

    def __len__(self) -> int:
        return len(self.ranks)

    @property
    def is_whole(self) -> bool:
        return len(self) == self.total

    @lazy
    def n_leading(self) -> int:
        """How many of the set's best models are here without a gap."""
        return sum(rank == position for position, rank in enumerate(self.ranks))

    @property
    def scope(self) -> str:
        """Which models these are; empty when they are all here."""
        if self.is_whole:
            return ""
        others = len(self) - self.n_leading
        drawn = f" and a sample of {others:,} more" if others else ""
        return f"the best {self.n_leading:,}{drawn} of {self.total:,} models"

    @lazy
    def members(self) -> list[Model]:
        with Job() as job:
            job.stage("Building the models")
            return self.evidence.recognize(self.models)

    @lazy
    def n_with_probabilities(self) -> int:
        return sum(model.has_probabilities for model in self.members)

    @property
    def is_stored(self) -> bool:
        """Whether only predictions are known, so that no variable or other row can be tried."""
        return isinstance(self.members[0], StoredModel)

    @property
    def has_variables(self) -> bool:
        """Whether there is any to try. A text, which a model reads whole, is none."""
        return bool(self.models.schema.variables) and not self.is_stored

    def require_live_models(self) -> None:
        if self.is_stored:
            raise TypeError(
                "Stored predictions cannot tell what a model makes of a variable, or of other "
                "values. That takes the models themselves: see ModelSet.from_estimators."
            )

    @lazy
    def frame(self) -> pd.DataFrame:
        return self.models.to_frame()

    @lazy
    def merits(self) -> np.ndarray:
        """What a tolerance applies to: each model's error, or a tree's objective."""
        return self.frame[self.models.origin.ranked_by].to_numpy(dtype=float)

    def best(self, count: int) -> "Listing":
        """The listing of the set's best ``count`` models, without building any more."""
        end = bisect_left(self.ranks, count)
        listing = Listing(self.models[:end], self.ranks[:end], count, self.evidence)
        listing.members = self.members[:end]
        return listing


def _affordable(models: ModelSet, evidence: Evidence) -> int:
    n_rows, asked = len(evidence.rows), evidence.max_models
    each = n_rows * (8 if evidence.classes is None else 1)  # bytes for a model's predictions
    if asked is not None:
        if min(asked, models.count) > MAX_LISTED:
            raise LimitError(f"max_models can be at most {MAX_LISTED:,}, not {asked:,}.")
        if min(asked, models.count) * each > MAX_BYTES:
            raise LimitError(
                f"The predictions of {min(asked, models.count):,} models on {n_rows:,} rows pass "
                f"the limit of {MAX_BYTES / 1e9:g} GB. Lower max_models to {MAX_BYTES // each:,}."
            )
        return asked
    fitting = max(2, _USUAL_BYTES // each)
    if models.count <= min(MAX_WHOLE, fitting):
        return models.count
    return min(fitting, int(np.clip(_PART_PREDICTIONS // n_rows, *_PART)))
