"""The search on all the data, repeated in every fold to validate it."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rashowidgets.projection.selection.forward import ForwardSearch
from rashowidgets.projection.selection.l1 import l1_orders
from rashowidgets.projection.selection.projector import Projector
from rashowidgets.projection.selection.suggestion import allowed_mismatch, is_settled
from rashowidgets.runtime.job import current_job
from rashowidgets.runtime.parallel import parallel_map

# Without max_size, a narrow table is searched to its end, and a wide one until it has settled.
_NARROW, _LONGEST = 20, 200
_FIRST_L1_SIZES = 50


class SearchPath(NamedTuple):
    """``inclusion`` is sizes x variables; the lists have an entry for each size."""

    order: list[int]
    frame: pd.DataFrame
    inclusion: np.ndarray
    scores: list[np.ndarray]
    is_close: list[bool]
    ran_out_of_time: bool
    ran_out_of_sizes: bool


class _Searches:
    """The searches of some folds of one reference. Folds that agree so far share their work."""

    def __init__(
        self,
        search: ForwardSearch,
        weights: np.ndarray | None,
        method: str,
        keep: Sequence[int],
        size: int,
        n_jobs: int | None,
    ) -> None:
        reference = search.reference
        if weights is None:
            weights = np.full((1, len(reference.sigma)), 1 / len(reference.sigma))
        self._search, self._folds, self._n_jobs = search, search.weigh(weights), n_jobs
        self.orders = np.zeros((len(weights), size), dtype=np.int64)
        self.orders[:, : len(keep)] = keep
        self._known = len(keep)
        self._l1_orders = partial(l1_orders, reference, keep, weights) if method == "l1" else None
        self.by_subset: dict[tuple[int, ...], np.ndarray] = {(): np.arange(len(self.orders))}

    def grow(self, size: int) -> None:
        """Go from ``size - 1`` variables to ``size``."""
        groups = list(self.by_subset.items())
        if size > self._known and self._l1_orders:
            self._known = min(2 * self._known + _FIRST_L1_SIZES, self.orders.shape[1])
            self.orders[:, size - 1 : self._known] = self._l1_orders(self._known, self._n_jobs)[
                :, size - 1 :
            ]
        elif size > self._known:
            for (_, folds), chosen in zip(groups, self._choose(groups), strict=True):
                self.orders[folds, size - 1] = chosen
        joined = defaultdict(list)
        for subset, folds in groups:
            chosen = self.orders[folds, size - 1]
            for column in set(chosen.tolist()):
                joined[tuple(sorted([*subset, column]))].append(folds[chosen == column])
        self.by_subset = {subset: np.concatenate(parts) for subset, parts in joined.items()}

    def _choose(self, groups: list[tuple[tuple[int, ...], np.ndarray]]) -> list[np.ndarray]:
        return parallel_map(
            lambda group: self._search.choose(group[0], self._folds, group[1]),
            groups,
            n_jobs=self._n_jobs,
            local=True,
            units=lambda _: 0,
        )


def search_path(
    projector: Projector,
    method: str,
    keep: Sequence[int],
    max_size: int | None,
    deadline: float,
    n_jobs: int | None,
) -> SearchPath:
    reference, holdouts = projector.reference, projector.validation.holdouts
    names = projector.table.schema.names
    stops_early = max_size is None and len(names) > _NARROW
    if max_size is None:
        max_size = (
            len(keep) + min(_LONGEST, projector.table.n_repeated - 1) if stops_early else len(names)
        )
    max_size = min(max_size, len(names))
    job = current_job()
    job.stage("Searching in every fold", None if stops_early else max_size + 1)

    settings = method, keep, max_size, n_jobs
    main = _Searches(projector.search, None, *settings)
    searches = [
        _Searches(
            projector.search if each.reference is reference else ForwardSearch(each.reference),
            each.weights,
            *settings,
        )
        for each in holdouts
    ]
    records: list[dict[str, Any]] = []
    inclusion, validated, is_close, ran_out_of_time = [], [], [], False
    held, has_settled, allowed = [], False, allowed_mismatch(projector.has_classes)
    for size in range(max_size + 1):
        if size > max(1, len(keep)) and time.monotonic() > deadline:
            ran_out_of_time = True
            break
        for each in [main, *searches] if size else []:
            each.grow(size)
        (subset,) = main.by_subset
        scores, shares = _validate_size(projector, subset, searches, n_jobs)
        fixed = projector.evaluate(subset)
        validated.append(scores)
        held.append(fixed.scores)
        records.append(
            {"size": size, "variable": None}
            | _compare(projector, scores, fixed.scores)
            | {"lost_power": projector.lost_power(fixed.projection), "agreement": shares[subset]}
        )
        is_close.append(size >= len(keep) and projector.is_close(scores))
        if projector.look_for_dominating(scores):
            for at, record in enumerate(records):
                record |= _compare(projector, validated[at], held[at])
                is_close[at] = at >= len(keep) and projector.is_close(validated[at])
        inclusion.append(np.zeros(len(names)))
        for columns, share in shares.items():
            inclusion[-1][list(columns)] += share
        job.advance()
        mismatch = [record["mismatch"] for record in records]
        if has_settled := stops_early and is_settled(is_close, mismatch, allowed):
            break
    order = main.orders[0, : len(records) - 1].tolist()
    frame = pd.DataFrame(records)
    frame["variable"] = pd.Series([None, *(names[column] for column in order)], dtype=object)
    is_capped = stops_early and not has_settled and len(order) == len(keep) + _LONGEST < len(names)
    included = np.array(inclusion).round(12)
    return SearchPath(order, frame, included, validated, is_close, ran_out_of_time, is_capped)


def _compare(projector: Projector, validated: np.ndarray, held: np.ndarray) -> dict[str, Any]:
    """A size against the reference, from its validated scores and those held fixed."""
    found, fixed = projector.summary(validated), projector.summary(held)
    found["gain_kept"] = 1 + found["elpd_diff"] / projector.gain
    found["mismatch"] = projector.mismatch(validated)
    return found | {f"{s}_diff_unvalidated": fixed[f"{s}_diff"] for s in projector.statistics}


def _validate_size(
    projector: Projector, main: tuple[int, ...], searches: list[_Searches], n_jobs: int | None
) -> tuple[np.ndarray, dict[tuple[int, ...], float]]:
    """Each row's scores under the subset that its own fold chose, and each subset's share."""
    holdouts = projector.validation.holdouts
    n_rows = sum(len(holdout.rows) for holdout in holdouts)
    counts: Counter[tuple[int, ...]] = Counter({main: 0})
    dissent = []
    for index, (holdout, search) in enumerate(zip(holdouts, searches, strict=True)):
        for subset, folds in search.by_subset.items():
            rows = np.arange(len(holdout.rows)) if holdout.weights is None else folds
            counts[subset] += len(rows)
            if subset != main:
                dissent.append((index, subset, rows))

    def score(task: tuple[int, tuple[int, ...], np.ndarray]) -> np.ndarray:
        index, subset, rows = task
        return holdouts[index].take(rows).score_subset(subset, n_rows)

    found = parallel_map(score, dissent, n_jobs=n_jobs, local=True, units=lambda _: 0)
    parts = [part.copy() for part in projector.evaluate(main).by_holdout]
    for (index, _, rows), scores in zip(dissent, found, strict=True):
        parts[index][:, rows] = scores
    return projector.validation.merge(parts), {s: count / n_rows for s, count in counts.items()}
