"""Where the models of a set contradict a reference model (Marx, Calmon and Ustun 2020)."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from rashowidgets.models import Model, ModelSet
from rashowidgets.multiplicity.evidence import Evidence
from rashowidgets.multiplicity.lazy import lazy
from rashowidgets.multiplicity.listing import Listing
from rashowidgets.runtime.blas import one_blas_thread
from rashowidgets.runtime.job import Job, current_job
from rashowidgets.runtime.notices import LimitError

# A set that need not list its models is gone through one by one only up to these sizes.
MAX_STREAMED, MAX_STREAMED_PREDICTIONS = 50_000, 200_000_000


class Finding(NamedTuple):
    value: Any
    is_exact: bool


class Tally(NamedTuple):
    """One pass over some models, best first."""

    dissent: np.ndarray  # for each row, the share of the models that differ from the reference
    first: np.ndarray  # for each row, the position of the first of them, or -1
    changed: np.ndarray  # for each model, the share of the rows on which it differs
    shares: np.ndarray  # rows x classes: the votes. For regression the lowest, mean and highest


def tally(evidence: Evidence, blocks: Iterable[np.ndarray], reference: np.ndarray) -> Tally:
    classes, n_rows = evidence.classes, len(reference)
    dissent, first, changed = np.zeros(n_rows), np.full(n_rows, -1), list[float]()
    totals = np.zeros((1 if classes is None else len(classes), n_rows))
    low, high = np.full(n_rows, np.inf), np.full(n_rows, -np.inf)
    for block in blocks:
        differs = evidence.differs(block, reference)
        dissent += differs.sum(axis=0, dtype=np.int16)
        fresh = np.flatnonzero((first < 0) & (dissent > 0))
        first[fresh] = len(changed) + differs[:, fresh].argmax(axis=0)
        changed += map(evidence.share, differs)
        if classes is None:
            totals += block.sum(axis=0)
            low, high = np.minimum(low, block.min(axis=0)), np.maximum(high, block.max(axis=0))
        else:
            for code in range(1, len(classes)):
                totals[code] += (block == code).sum(axis=0, dtype=np.int16)
    if classes is not None:
        totals[0] = len(changed) - totals.sum(axis=0)
    totals /= len(changed)
    shares = np.column_stack([low, totals[0], high]) if classes is None else totals.T
    return Tally(dissent / len(changed), first, np.array(changed), shares)


class Conflict:
    """Answers from the listed models if they are all, else from the set itself where it can.

    Without ``models``, the set is never asked, and answers are bounds from the listing.
    """

    def __init__(
        self, evidence: Evidence, listing: Listing, reference: Model, models: ModelSet | None
    ) -> None:
        self.evidence, self.listing, self.reference = evidence, listing, reference
        self._unlisted = None if listing.is_whole else models

    @lazy
    def decided(self) -> np.ndarray:
        """The reference's class code, or value, for each row."""
        return self.evidence.decisions([self.reference])[0]

    @lazy
    def listed(self) -> Tally:
        return tally(self.evidence, self.evidence.blocks(self.listing.members), self.decided)

    @lazy
    def onsets(self) -> Finding:
        """For each row, the least tolerance at which some model differs, or inf."""

        def of_set(models: ModelSet) -> np.ndarray:
            if self._graph is None:
                first = self._streamed.first
                return _tolerances(models._merits().to_numpy(dtype=float), first)
            if self.evidence.classes is None:
                return np.asarray(self._departures["tolerance"], dtype=float)
            least = self._graph.least_tolerances(self.evidence.rows).to_numpy(
                dtype=float, copy=True
            )
            least[np.arange(len(least)), self.decided] = np.inf
            return least.min(axis=1)

        return self._ask(of_set, lambda: _tolerances(self.listing.merits, self.listed.first))

    @lazy
    def largest(self) -> Finding:
        """The share of the rows on which one model can differ, and the best model that does."""
        evidence = self.evidence

        def of_set(models: ModelSet) -> tuple[float, Model]:
            if self._graph is None or (at := evidence.repeated) is None:  # the graph counts rows
                changed = self._streamed.changed
                return float(changed.max()), models[int(changed.argmax())]
            rows = evidence.rows if evidence.weights is None else evidence.rows.take(at)
            decided = self.decided[at].astype(float if evidence.classes is None else np.int64)
            count, model = self._graph.largest_disagreement(rows, decided, evidence.margin)
            return count / len(at), model

        def of_listing() -> tuple[float, Model]:
            changed = self.listed.changed
            return float(changed.max()), self.listing.members[changed.argmax()]

        return self._ask(of_set, of_listing)

    @lazy
    def shares(self) -> Finding:
        """The ``shares`` and the ``dissent`` of a `Tally`."""

        def of_set(models: ModelSet) -> tuple[np.ndarray, np.ndarray]:
            if self._graph is None:
                return self._streamed.shares, self._streamed.dissent
            if self.evidence.classes is None:
                ranges = self._graph.prediction_range(self.evidence.rows)
                return ranges.to_numpy(), self._departures["share"].to_numpy()
            votes = self._graph.votes(self.evidence.rows).to_numpy(dtype=float)
            # Summed, not taken from 1, which would round away one dissenter among 10**20.
            others = np.arange(votes.shape[1]) != self.decided[:, None]
            return votes, votes.sum(axis=1, where=others)

        return self._ask(of_set, lambda: (self.listed.shares, self.listed.dissent))

    def rivals(self, row: int) -> tuple[Model, Model | None]:
        members = self.listing.members
        if self.evidence.classes is None:
            values = [decided[row] for decided in self.evidence.decisions(members)]
            low, high = int(np.argmin(values)), int(np.argmax(values))
            return members[low], None if low == high else members[high]
        first = self.listed.first[row]
        if not 0 <= first < self.listing.n_leading and self._unlisted is not None:
            with suppress(LimitError):
                if self._graph is None:
                    first = int(self._streamed.first[row])
                    return self.reference, self._unlisted[first] if first >= 0 else None
                alone, decided = self.evidence.rows.take([row]), self.decided[[row]]
                count, rival = self._graph.largest_disagreement(alone, decided.astype(np.int64))
                return self.reference, rival if count else None
        return self.reference, members[first] if first >= 0 else None

    def _ask(self, of_set: Callable[[ModelSet], Any], of_listing: Callable[[], Any]) -> Finding:
        if self._unlisted is not None:
            with suppress(LimitError), Job() as job, one_blas_thread():
                job.stage("Consulting the whole set")
                return Finding(of_set(self._unlisted), True)
        return Finding(of_listing(), self.listing.is_whole)

    @lazy
    def _graph(self) -> Any:
        """The set, deciding by the audit's rule, if it can answer without listing its models."""
        models, evidence = self._unlisted, self.evidence
        if models is None or not models.answers_without_listing:
            return None
        if evidence.rule is None or evidence.positive is None or evidence.classes is None:
            return models
        # Under `top`, a leaf's decision depends on the rest of its tree.
        if evidence.rule.cutoff is None or len(evidence.classes) > 2:
            return None
        with suppress(LimitError):
            return models._at_cutoff(evidence.positive, evidence.rule.cutoff)
        return None

    @lazy
    def _departures(self) -> Any:
        return self._graph.departures(self.evidence.rows, self.decided, self.evidence.margin)

    @lazy
    def _streamed(self) -> Tally:
        """The tally of the whole set, whose predictions are too many to keep."""
        assert self._unlisted is not None
        count, original = self._unlisted.count, self.evidence.original
        scored = self.evidence if original is None else original[0]
        is_many = count > MAX_STREAMED or count * len(scored.rows) > MAX_STREAMED_PREDICTIONS
        if self._unlisted.answers_without_listing and is_many:
            raise LimitError(f"{count:,} models are too many to go through.")
        with Job(), one_blas_thread():
            return tally(self.evidence, _stream(self.evidence, self._unlisted), self.decided)


def _stream(evidence: Evidence, models: ModelSet) -> Iterator[np.ndarray]:
    job, remaining = current_job(), iter(models)
    job.stage("Predicting", models.count)
    while batch := list(islice(remaining, min(evidence.block_size, 256))):
        with Job(quiet=True):
            block = np.array(evidence.predict(batch))
        yield block
        job.advance(len(batch))


def _tolerances(merits: np.ndarray, positions: np.ndarray) -> np.ndarray:
    return np.where(positions < 0, np.inf, merits[positions] - merits[0])
