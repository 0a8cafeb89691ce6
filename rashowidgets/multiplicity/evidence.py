"""The audited rows, and what each model has been seen to do on them."""

import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal
from weakref import WeakKeyDictionary, ref

import numpy as np

from rashowidgets.models import Model
from rashowidgets.models.errors import default_measure, plain_measure
from rashowidgets.models.losses import squared_errors, total_error
from rashowidgets.multiplicity.groups import Groups
from rashowidgets.multiplicity.lazy import lazy
from rashowidgets.runtime.blas import one_blas_thread
from rashowidgets.runtime.job import Job
from rashowidgets.runtime.notices import plural
from rashowidgets.runtime.parallel import parallel_map
from rashowidgets.table import Rows

Loss = Literal["error", "brier"]

_BLOCK_CELLS = 1_000_000
_WORTH_A_THREAD = 1e-3  # seconds; work on a model that takes less mostly holds the GIL
_TIMED_ITEMS = 16


@dataclass(eq=False)
class Evidence:
    """What all the reports on one table share, so that narrowing a set measures nothing twice.

    ``truth`` holds class codes or values, NaN where the target is missing. ``positive`` is a
    class code, ``warning`` that of a report, and ``is_training`` whether the models were fitted on
    many of the rows. The rest are the settings of `audit`.
    """

    rows: Rows
    truth: np.ndarray
    groups: Groups | None
    margin: float
    positive: int | None
    loss: Loss
    n_repeats: int
    max_models: int | None
    seed: int
    n_jobs: int | None
    warning: str
    is_training: bool
    _memos: dict[Hashable, WeakKeyDictionary] = field(default_factory=dict, init=False, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_memos": {}}

    def revised(self, groups: Groups | None, margin: float) -> "Evidence":
        """With other groups or another margin, on which no model's predictions depend."""
        other = replace(self, groups=groups, margin=margin)
        other._memos = self._memos
        return other

    @property
    def notes(self) -> list[str]:
        """Which rows some measures leave out."""
        notes = []
        if count := len(self.rows) - len(self.labeled):
            notes.append(f"Errors, importance and gaps leave out {plural(count, 'row')} without y.")
        if self.groups and (count := len(self.labeled) - len(self.groups.rows)):
            notes.append(f"Gaps leave out {plural(count, 'row')} without {self.groups.name!r}.")
        return notes

    @property
    def classes(self) -> np.ndarray | None:
        return self.rows.schema.classes

    @lazy
    def labeled(self) -> np.ndarray:
        """The positions of the rows that have a target."""
        return np.flatnonzero(~np.isnan(self.truth))

    @lazy
    def targets(self) -> np.ndarray:
        """The target of the labeled rows, in the type of `decisions`."""
        return self.compact(self.truth[self.labeled])

    def compact(self, decided: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(decided, float if self.classes is None else np.int8)

    def recognize(self, models: Iterable[Model]) -> list[Model]:
        """The models, each as the equal one met before, if that one is still in use.

        A result is kept as long as its model lives, and a lazy set builds its models anew.
        """
        met = self._memos.setdefault("met", WeakKeyDictionary())
        return [met.setdefault(model, ref(model))() or model for model in models]

    def recall(
        self, topic: Hashable, models: Sequence[Model], measure: Callable[[list[Model]], list]
    ) -> list:
        """A result for each model; ``measure`` gets those that were not asked about before."""
        memo = self._memos.setdefault(topic, WeakKeyDictionary())
        found = [memo.get(model) for model in models]
        if absent := [position for position, result in enumerate(found) if result is None]:
            for position, result in zip(absent, measure([models[p] for p in absent]), strict=True):
                found[position] = memo[models[position]] = result
        return found

    def each(self, label: str, function: Callable, items: Sequence) -> list:
        """``function`` of each item, with progress. The first few show whether threads pay."""
        first, rest = items[:_TIMED_ITEMS], items[_TIMED_ITEMS:]
        with Job() as job, one_blas_thread():
            job.stage(label, len(items))
            started = time.process_time()
            results = parallel_map(function, first, n_jobs=self.n_jobs, local=True)
            is_slow = time.process_time() - started > _WORTH_A_THREAD * len(first)
            n_jobs = self.n_jobs if is_slow else 1
            return results + parallel_map(function, rest, n_jobs=n_jobs, local=True)

    def predict(self, models: Sequence[Model]) -> list[np.ndarray]:
        """Each model's class code, or value, for every row."""
        # Allocated first: in between the models' temporaries, they would take a third more room.
        found = [np.empty(len(self.rows), self.targets.dtype) for _ in models]

        def fill(position: int) -> None:
            found[position][:] = models[position].decide(self.rows)

        self.each("Predicting", fill, range(len(models)))
        return found

    def decisions(self, models: Sequence[Model]) -> list[np.ndarray]:
        """`predict`, kept for later."""
        return self.recall("decisions", models, self.predict)

    def blocks(self, models: Sequence[Model]) -> Iterator[np.ndarray]:
        """`decisions` as arrays of models x rows that are small enough to stay in the cache."""
        decisions, step = self.decisions(models), self.block_size
        return (np.array(decisions[at : at + step]) for at in range(0, len(decisions), step))

    @property
    def block_size(self) -> int:
        return max(1, _BLOCK_CELLS // len(self.rows))

    def differs(self, decided: np.ndarray, reference: np.ndarray) -> np.ndarray:
        if self.classes is None:
            return np.abs(decided - reference) > self.margin
        return decided != reference

    def errors(self, models: Sequence[Model]) -> np.ndarray:
        """Each model's error rate, or mean squared error, on these rows."""

        def measure(new: list[Model]) -> list[float]:
            return [total_error(d[self.labeled], self.targets) for d in self.decisions(new)]

        return np.array(self.recall("errors", models, measure)) / len(self.labeled)

    def losses(self, models: Sequence[Model]) -> np.ndarray:
        """Each model's loss on these rows: its Brier score, or else its `errors`."""

        def brier(model: Model) -> float:
            return float(squared_errors(model.scores(self.rows)[self.labeled], self.targets).mean())

        if self.loss != "brier":
            return self.errors(models)
        return np.array(self.recall("briers", models, partial(self.each, "Scoring", brier)))

    @property
    def error_name(self) -> str:
        return plain_measure(self.rows.schema).words

    @property
    def loss_name(self) -> str:
        """What importance is measured in."""
        return default_measure(self.rows.schema, self.loss == "brier").words
