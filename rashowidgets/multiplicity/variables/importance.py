"""Permutation importance (model reliance) of many models, on the variables that each one uses."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, product
from typing import NamedTuple

import numpy as np
import pandas as pd

from rashowidgets.models import Model
from rashowidgets.models.losses import mean_over_copies, squared_errors, total_error
from rashowidgets.multiplicity.evidence import Evidence, draw_by_weight
from rashowidgets.multiplicity.variables.swaps import Shuffled, used_columns
from rashowidgets.runtime.job import current_job

_MAX_SWAPPED_CELLS = 10_000_000
_MAX_SWAPPED_ROWS = 50_000  # few enough to stay in the cache
_WORTH_A_CUT = 7_500  # swapped rows, beside which the overhead of a prediction is small
_TASKS = 16
_MOST_REPEATED = 5_000


class Importances(NamedTuple):
    """An entry for each variable of each model. A variable that a model lacks has importance 0.

    ``standard_errors`` say how much the ``values`` would vary with another sample of rows.
    """

    owners: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    standard_errors: np.ndarray
    n_models: int

    def dense(self, columns: Sequence[int]) -> np.ndarray:
        """Models x ``columns``."""
        slots = np.full(max(*columns, self.columns.max(initial=0), 0) + 1, len(columns))
        slots[list(columns)] = np.arange(len(columns))
        table = np.zeros((self.n_models, len(columns) + 1))  # the last takes all other columns
        table[self.owners, slots[self.columns]] = self.values
        return table[:, :-1]

    def to_frame(self, names: Sequence[Hashable]) -> pd.DataFrame:
        """Models x the variables that any of them uses."""
        used = np.unique(self.columns).tolist()
        return pd.DataFrame(self.dense(used), columns=variable_index([names[c] for c in used]))


def variable_index(names: Sequence[Hashable]) -> pd.Index:
    return pd.Index(names, name="variable", tupleize_cols=False)


def importances(evidence: Evidence, models: Sequence[Model]) -> Importances:
    """By how much each model's loss rises when one variable is shuffled."""
    found = evidence.recall(
        "importances", models, partial(_measure, evidence), evidence.loss != "brier"
    )
    owners = np.repeat(np.arange(len(models)), [len(own) for own in found])
    columns = np.fromiter(chain.from_iterable(model.columns for model in models), np.int64)
    values, standard_errors = np.concatenate(found).T
    return Importances(owners, columns, values, standard_errors, len(models))


def shuffles(
    n_rows: int, n_repeats: int, seed: int, weights: np.ndarray | None = None
) -> list[np.ndarray]:
    """The same for every model and variable, so that differences between models are not noise.

    A row gives its cells to others as often as its weight asks.
    """
    rng = np.random.default_rng(seed)
    if weights is None:
        return [rng.permutation(n_rows) for _ in range(n_repeats)]
    return [draw_by_weight(weights, n_rows, rng) for _ in range(n_repeats)]


def _measure(evidence: Evidence, models: list[Model]) -> list[np.ndarray]:
    """For each model, its columns x (importance, standard error)."""
    found = _shuffle(evidence, models)
    at = None if evidence.weights is None else evidence.repeated
    # On few rows the luck of the shuffles shows, so give counts the very ones of repeated rows.
    if at is not None and len(at) <= _MOST_REPEATED:
        copies = replace(
            evidence, rows=evidence.rows.take(at), truth=evidence.truth[at], weights=None
        )
        for own, of_copies in zip(found, _shuffle(copies, models), strict=True):
            own[:, 0] = of_copies[:, 0]
    return found


def _shuffle(evidence: Evidence, models: list[Model]) -> list[np.ndarray]:
    columns, n_rows, repeats = used_columns(models), len(evidence.labeled), evidence.n_repeats
    evidence.rows.values(columns)  # encoded once, here, for all the copies
    rows, weights = evidence.rows.take(evidence.labeled), evidence.row_weights[evidence.labeled]
    orders = shuffles(n_rows, repeats, evidence.seed, evidence.labeled_weights)
    most_rows = min(_MAX_SWAPPED_ROWS, _MAX_SWAPPED_CELLS // max(1, len(columns)))
    span = max(1, most_rows // repeats)
    # A few slow models keep the threads busy only if they are cut up by rows too.
    n_cuts = int(
        np.clip(min(span, n_rows) * repeats // _WORTH_A_CUT, 1, _TASKS // len(models) or 1)
    )

    totals = {model: np.zeros((len(model.columns), 3)) for model in models}
    parts = np.array_split(np.arange(n_rows), -(-n_rows // span))
    for number, part in enumerate(parts, start=1):
        cuts = np.array_split(part, min(n_cuts, len(part)))
        copies = [Shuffled(rows, cut, orders, columns, evidence.labeled_weights) for cut in cuts]
        tasks = list(product(totals, copies))
        label = "Shuffling variables" + f", part {number} of {len(parts)}" * (len(parts) > 1)
        sums = evidence.each(label, lambda task: _sum_rises(evidence, *task), tasks)
        for (model, _), more in zip(tasks, sums, strict=True):
            totals[model] += more

    scales = evidence.errors(models) if evidence.classes is None else np.ones(len(models))
    sizes = weights.sum(), weights @ weights
    return [_summarize(totals[m], *sizes, scale) for m, scale in zip(models, scales, strict=True)]


def _summarize(sums: np.ndarray, total: float, squared: float, scale: float) -> np.ndarray:
    """``total`` and ``squared`` are the sums of the weights and of their squares."""
    means = sums[:, 0] / total
    scatter = np.maximum(sums[:, 2] - 2 * means * sums[:, 1] + means**2 * squared, 0)
    variances = scatter / (total**2 - squared) if total**2 > squared else means + np.inf
    means[np.abs(means) <= 1e-12 * scale] = 0  # lest a variable seem to matter by 1e-17
    return np.column_stack([means, np.sqrt(variances)])


def _sum_rises(evidence: Evidence, model: Model, shuffled: Shuffled) -> np.ndarray:
    """The model's columns x the sums of w r, w w r and w w r r, for weights w and rises r."""
    sums, job = np.empty((len(model.columns), 3)), current_job()
    weights = shuffled.weights
    for slot, rises in enumerate(_rises(evidence, model, shuffled)):
        job.check()
        if weights is None:
            sums[slot] = (total := rises.sum()), total, rises @ rises
        else:
            weighted = rises * weights
            sums[slot] = rises @ weights, weighted @ weights, weighted @ weighted
    return sums


def _rises(evidence: Evidence, model: Model, shuffled: Shuffled) -> Iterator[np.ndarray]:
    """For each of the model's columns, the rise in each row's loss, averaged over the shuffles."""
    rows, truth = shuffled.rows, evidence.targets[shuffled.part]
    copies: Iterator[np.ndarray]
    has_shortcut = type(model).decide_swapped is not Model.decide_swapped
    if evidence.loss == "brier" and has_shortcut:
        return model.brier_rises(rows, shuffled.swapped, truth)
    if evidence.loss == "brier":
        scores = model.scores(rows)
        before, copies = (
            squared_errors(scores, truth),
            shuffled.sparingly(model, model.scores, scores),
        )
        return (mean_over_copies(own, truth) - before for own in copies)

    def mean_errors(decided: np.ndarray) -> np.ndarray:
        decided = decided.reshape(-1, len(truth))
        return total_error(decided, truth, axis=0) / len(decided)

    at = evidence.labeled[shuffled.part]
    decided = evidence.decide(model, rows, at)
    if evidence.rule is not None:
        at = np.tile(at, evidence.n_repeats)
        copies = (evidence.decide(model, shuffled.swapped[c], at) for c in model.columns)
    elif has_shortcut:
        copies = model.decide_swapped(rows, shuffled.swapped)
    else:
        copies = shuffled.sparingly(model, model.decide, decided)
    before = mean_errors(decided)
    return (mean_errors(own) - before for own in copies)
