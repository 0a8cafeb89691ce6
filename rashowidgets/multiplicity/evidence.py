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
from rashowidgets.models.losses import squared_errors
from rashowidgets.multiplicity.cutoffs import DecisionRule, Probabilities, Threshold
from rashowidgets.multiplicity.groups import Groups
from rashowidgets.multiplicity.lazy import lazy
from rashowidgets.runtime.arrays import some_rows
from rashowidgets.runtime.blas import one_blas_thread
from rashowidgets.runtime.job import Job
from rashowidgets.runtime.notices import plural
from rashowidgets.runtime.parallel import parallel_map
from rashowidgets.table import Rows
from rashowidgets.table.weights import are_counts, evenly_by_weight, subset

Loss = Literal["error", "brier"]

_BLOCK_CELLS = 1_000_000
_WORTH_A_THREAD = 1e-3  # seconds; work on a model that takes less mostly holds the GIL
_TIMED_ITEMS = 16
_KEPT_PROBABILITIES = 40_000_000  # those of further models are computed again for each cutoff


@dataclass(eq=False)
class Evidence:
    """What all the reports on one table share, so that narrowing a set measures nothing twice.

    ``truth`` holds class codes or values, NaN where the target is missing. ``positive`` is a
    class code, as is ``favorable``, ``warning`` that of a report, and ``is_training`` whether the
    models were fitted on many of the rows. ``original`` is the evidence and the position of a row
    of which this is an edit. The rest are the settings of `audit`.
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
    weights: np.ndarray | None = None
    rule: DecisionRule | None = None
    favorable: int | None = None
    original: tuple["Evidence", int] | None = None
    _memos: dict[Hashable, WeakKeyDictionary] = field(default_factory=dict, init=False, repr=False)
    # What depends on the rule is kept apart, and goes when a slider moves on.
    _ruled: dict[Hashable, WeakKeyDictionary] = field(default_factory=dict, init=False, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_memos": {}, "_ruled": {}}

    def revised(self, **changes: Any) -> "Evidence":
        """With other groups, margin, rule or favorable class: no model's scores depend on them."""
        other = replace(self, **changes)
        other._memos = self._memos
        if other.rule == self.rule:
            other._ruled = self._ruled
        return other

    def of_edit(self, row: int, edited: Rows) -> "Evidence":
        """That of one row with other values, which each model decides as it does these rows."""
        truth = np.array([np.nan])
        return replace(self, rows=edited, truth=truth, weights=None, original=(self, row))

    @property
    def notes(self) -> list[str]:
        """Which rows some measures leave out."""
        notes = []
        if count := int(np.isnan(self.truth).sum()):
            notes.append(f"Errors, importance and gaps leave out {plural(count, 'row')} without y.")
        if self.groups and (count := len(self.labeled) - len(self.groups.rows)):
            notes.append(f"Gaps leave out {plural(count, 'row')} without {self.groups.name!r}.")
        return notes

    @property
    def classes(self) -> np.ndarray | None:
        return self.rows.schema.classes

    @lazy
    def labeled(self) -> np.ndarray:
        """The positions of the rows that have a target, and some weight."""
        return np.flatnonzero(~np.isnan(self.truth) & (self.row_weights > 0))

    @lazy
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self.rows)) if self.weights is None else self.weights

    @lazy
    def labeled_weights(self) -> np.ndarray | None:
        return subset(self.weights, self.labeled)

    def share(self, flags: np.ndarray) -> float:
        """The share of the rows that is flagged, by weight."""
        if self.weights is None:
            return int(np.count_nonzero(flags)) / len(flags)
        return float(flags @ self._shares)

    @lazy
    def _shares(self) -> np.ndarray:
        return self.row_weights / self.row_weights.sum()

    @lazy
    def repeated(self) -> np.ndarray | None:
        """Each row's position, as many times as it counts; None under survey weights."""
        if not are_counts(self.row_weights):
            return None
        return np.arange(len(self.rows)).repeat(self.row_weights.astype(np.int64))

    def sample(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        """The positions of at most ``most`` rows that stand for all, and the share of each."""
        if self.repeated is not None:
            drawn = self.repeated[some_rows(len(self.repeated), most, self.seed)]
        elif len(self.rows) <= most:
            return np.arange(len(self.rows)), self._shares
        else:
            drawn = draw_by_weight(self.row_weights, most, np.random.default_rng(self.seed))
        return drawn, np.full(len(drawn), 1 / len(drawn))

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
        self,
        topic: Hashable,
        models: Sequence[Model],
        measure: Callable[[list[Model]], list],
        of_decisions: bool = False,
    ) -> list:
        """A result for each model; ``measure`` gets those that were not asked about before."""
        memo = (self._ruled if of_decisions else self._memos).setdefault(topic, WeakKeyDictionary())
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

    def probabilities(self, model: Model, positive: int) -> Probabilities:
        memo = self._memos.setdefault(("probabilities", positive), WeakKeyDictionary())
        if (found := memo.get(model)) is None:
            found = Probabilities(model.scores(self.rows), positive)
            if len(memo) * len(self.rows) < _KEPT_PROBABILITIES:
                memo[model] = found
        return found

    @lazy
    def lots(self) -> np.ndarray:
        """The rows' order in a tie. All models share it, so that chance makes no conflict."""
        return np.random.default_rng(self.seed).permutation(len(self.rows))

    def _threshold(self, model: Model, own: Probabilities | None = None) -> Threshold:
        assert self.rule is not None
        assert self.positive is not None
        if self.rule.top is None:
            return Threshold(self.rule.cutoff or 0.0)
        own = own or self.probabilities(model, self.positive)
        return own.threshold_for(self.rule.top, self.weights, self.lots)

    def decide(self, model: Model, changed: Rows, at: np.ndarray) -> np.ndarray:
        """How a model decides ``changed`` copies of the rows ``at``, by its threshold on these."""
        if self.rule is None or self.positive is None or not model.has_probabilities:
            return model.decide(changed)
        own = Probabilities(model.scores(changed), self.positive)
        return own.decide(self._threshold(model), self.lots[at])

    def _decide_all(self, model: Model) -> np.ndarray:
        if self.original is not None:
            return self.original[0].decide(model, self.rows, np.array(self.original[1:]))
        if self.rule is None or self.positive is None or not model.has_probabilities:
            return model.decide(self.rows)
        own = self.probabilities(model, self.positive)
        return own.decide(self._threshold(model, own), self.lots)

    def predict(self, models: Sequence[Model]) -> list[np.ndarray]:
        """Each model's class code, or value, for every row."""
        # Allocated first: in between the models' temporaries, they would take a third more room.
        found = [np.empty(len(self.rows), self.targets.dtype) for _ in models]

        def fill(position: int) -> None:
            found[position][:] = self._decide_all(models[position])

        self.each("Predicting", fill, range(len(models)))
        return found

    def decisions(self, models: Sequence[Model]) -> list[np.ndarray]:
        """`predict`, kept for later."""
        return self.recall("decisions", models, self.predict, of_decisions=True)

    def blocks(self, models: Sequence[Model]) -> Iterator[np.ndarray]:
        """`decisions` as arrays of models x rows that are small enough to stay in the cache."""
        decisions, step = self.decisions(models), self.block_size
        return (np.array(decisions[at : at + step]) for at in range(0, len(decisions), step))

    @property
    def block_size(self) -> int:
        return int(np.clip(_BLOCK_CELLS // len(self.rows), 1, 2**14))  # counted in 16 bits

    def differs(self, decided: np.ndarray, reference: np.ndarray) -> np.ndarray:
        if self.classes is None:
            return np.abs(decided - reference) > self.margin
        return decided != reference

    def errors(self, models: Sequence[Model]) -> np.ndarray:
        """Each model's error rate, or mean squared error, on these rows."""

        def error(decided: np.ndarray) -> float:
            decided = decided[self._counted]
            if self.classes is None:
                return self._mean((decided - self.targets) ** 2)
            return self._mean(decided != self.targets)

        def measure(new: list[Model]) -> list[float]:
            return list(map(error, self.decisions(new)))

        return np.array(self.recall("errors", models, measure, of_decisions=True))

    @lazy
    def _counted(self) -> np.ndarray | slice:
        """`labeled`, as an index that spares a copy where it can."""
        return slice(None) if len(self.labeled) == len(self.rows) else self.labeled

    @lazy
    def _labeled_shares(self) -> np.ndarray:
        weights = self.row_weights[self.labeled]
        return weights / weights.sum()

    def _mean(self, losses: np.ndarray) -> float:
        if self.weights is None and losses.dtype == bool:
            return np.count_nonzero(losses) / len(losses)
        return float(losses @ self._labeled_shares)

    def losses(self, models: Sequence[Model]) -> np.ndarray:
        """Each model's loss on these rows: its Brier score, or else its `errors`."""

        def brier(model: Model) -> float:
            return self._mean(squared_errors(model.scores(self.rows)[self._counted], self.targets))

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


def draw_by_weight(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`evenly_by_weight`, from a random start and in random order."""
    return rng.permutation(evenly_by_weight(weights, count, rng.random()))
