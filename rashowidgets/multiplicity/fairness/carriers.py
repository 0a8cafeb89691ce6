"""Which variables carry a model's gap between groups."""

import numpy as np
import pandas as pd

from rashowidgets.models import Model
from rashowidgets.models.intervals import t_value
from rashowidgets.multiplicity.cutoffs import Probabilities
from rashowidgets.multiplicity.fairness.paired import GroupMeans
from rashowidgets.multiplicity.fairness.search import FairerSearch, Trial
from rashowidgets.multiplicity.variables.importance import shuffles, variable_index
from rashowidgets.multiplicity.variables.swaps import swap_cells
from rashowidgets.runtime.job import current_job
from rashowidgets.table import Rows

_CELLS_AT_ONCE = 10_000_000
_ENOUGH_SHUFFLED = 30_000  # rows, past which another shuffle hardly narrows an interval
COLUMNS = ["carried", "low", "high"]


def carriers(search: FairerSearch, trial: Trial, model: Model, decided: np.ndarray) -> pd.DataFrame:
    """Per variable: by how much the model's gap falls when it is shuffled, and an interval.

    A shuffle cuts a variable's tie to the groups. The gap stays between the same two groups, and
    the model keeps its rate of positive decisions. ``decided`` is for ``groups.rows``.
    """
    evidence, groups, positive = search.evidence, search.groups, search.positive
    weights, names = search.counted(trial.gap), evidence.rows.schema.names
    values = search.values(trial.gap, decided, search.truth)
    if trial.is_compared.sum() < 2 or not model.columns:
        return pd.DataFrame(np.empty((0, 3)), variable_index([]), COLUMNS)
    totals, sums = (np.bincount(groups.codes, own) for own in (weights, weights * values))
    ranked = np.flatnonzero(trial.is_compared)
    ranked = ranked[np.argsort(sums[ranked] / totals[ranked], kind="stable")]
    is_high, is_low = groups.codes == ranked[-1], groups.codes == ranked[0]
    ends = GroupMeans(1 * is_high, weights * (is_high | is_low), is_rate=False)
    rate = float(np.average(decided == positive, weights=groups.weights))
    unequal = None if evidence.weights is None else groups.weights

    def decide(rows: Rows) -> np.ndarray:
        current_job().check()
        if positive is None or not model.has_probabilities:
            return model.decide(rows)
        own, lots = Probabilities(model.scores(rows), positive), evidence.lots[groups.rows]
        return own.decide(own.threshold_for(rate, unequal, lots), lots)

    n_repeats = min(evidence.n_repeats, -(-_ENOUGH_SHUFFLED // len(groups.rows)))
    orders = shuffles(len(groups.rows), n_repeats, evidence.seed, unequal)
    found, step = [], max(1, _CELLS_AT_ONCE // len(groups.rows))
    for start in range(0, len(model.columns), step):
        columns = model.columns[start : start + step]
        after = np.zeros((len(columns), len(groups.rows)))
        for order in orders:
            copies = swap_cells(
                evidence.rows, model.columns, columns, groups.rows, groups.rows[order]
            )
            for total, copy in zip(after, copies.values(), strict=True):
                total += search.values(trial.gap, decide(copy), search.truth)
        means, variances = ends.of(values - after / len(orders))
        reach = t_value(ends.sizes.min()) * np.sqrt(variances.sum(axis=1))
        found.append((means[:, 1] - means[:, 0])[:, None] + np.outer(reach, [0, -1, 1]))
    index = variable_index([names[column] for column in model.columns])
    frame = pd.DataFrame(np.concatenate(found), index, COLUMNS)
    return frame.sort_values("carried", ascending=False, kind="stable")
