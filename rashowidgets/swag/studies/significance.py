"""Is a library more than chance? The whole search, redone on permuted targets."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.swag.search.plan import Plan
from rashowidgets.swag.studies.validation import repeat_search
from rashowidgets.table import Table
from rashowidgets.table.folds import Fold
from rashowidgets.table.weights import subset


@dataclass(frozen=True, eq=False, repr=False)
class PermutationTest:
    """The result of ``swag.test``. A p-value is (1 + as extreme) / (1 + permutations).

    Attributes
    ----------
    p_value : float
        For the best error. Searches that tie on it are ordered by the mean of each size's best.
    p_value_concentration : float
        For the concentration of the network.
    best_error : float
    concentration : float
        The chance that two variables drawn from the library's models are the same one.
    null : DataFrame
        A row per permutation: best_error, concentration.
    error_name : str
    """

    p_value: float
    p_value_concentration: float
    best_error: float
    concentration: float
    null: pd.DataFrame
    error_name: str

    def __repr__(self) -> str:
        typical = self.null.median()
        return (
            f"<PermutationTest of {len(self.null):,} permutations. Best {self.error_name} "
            f"{self.best_error:.4g} against {typical['best_error']:.4g} by chance: p = "
            f"{self.p_value:.3g}. Concentration {self.concentration:.3g} against "
            f"{typical['concentration']:.3g}: p = {self.p_value_concentration:.3g}.>"
        )


def permutation_test(
    plan: Plan, n_permutations: int, n_jobs: int | None, time_limit: float | None
) -> PermutationTest:
    if plan.has_listed_folds and plan.table.grouping != "copies" and _groups_trade(plan.table):
        _require_whole_groups(plan)
    label, permutations = "Searching permuted targets", range(n_permutations + 1)
    found = repeat_search(label, _search, plan, permutations, n_jobs, time_limit)
    observed, null = found[0], found[1:]
    return PermutationTest(
        p_value=sum(other[:2] <= observed[:2] for other in found) / len(found),
        p_value_concentration=sum(other[2] >= observed[2] for other in found) / len(found),
        best_error=observed[0],
        concentration=observed[2],
        null=pd.DataFrame(np.array(null)[:, [0, 2]], columns=["best_error", "concentration"]),
        error_name=plan.error_name,
    )


def draw_donors(table: Table, rng: np.random.Generator) -> np.ndarray:
    """For each row, the one whose target it takes.

    Whole groups trade where the target is constant within them; otherwise rows, within groups.
    Subjects that the table found may have one row each, so those of one size trade as well.
    """
    groups = table.groups
    if groups is None:
        return rng.permutation(len(table))
    if _groups_trade(table):
        return _first_of_another(groups, rng)
    donors = np.empty(len(table), np.int64)
    if table.grouping == "given":
        donors[np.argsort(groups, kind="stable")] = np.lexsort([rng.random(len(table)), groups])
    else:
        sizes, turns = np.bincount(groups)[groups], rng.permutation(groups.max() + 1)[groups]
        donors[np.lexsort([groups, sizes])] = np.lexsort([rng.random(len(table)), turns, sizes])
    return donors


def _first_of_another(groups: Any, rng: np.random.Generator) -> np.ndarray:
    _, first, member = np.unique(groups, return_index=True, return_inverse=True)
    return rng.permutation(first)[member]


def _permuted(plan: Plan, rng: np.random.Generator) -> Plan:
    table = replace(plan.table, used=np.ones(len(plan.table), dtype=bool))
    folds = plan.splits if plan.has_listed_folds else []
    if table.grouping == "copies":
        # Oversampling copies one class more often, so each target keeps its number of copies.
        values = table.values.T[:, _first_of_another(table.groups, rng)].T
        return plan.on(replace(table, values=np.asfortranarray(values)), folds)
    donors = draw_donors(table, rng)
    # Weights and exposures may depend on the target, so they go with it.
    weights, offset = subset(table.weights, donors), subset(table.offset, donors)
    table = replace(table, y=table.y[donors], weights=weights, offset=offset)
    return plan.on(table, _follow(folds, donors))


def _groups_trade(table: Table) -> bool:
    return table.groups is not None and _is_constant_within(table.groups, table.y)


def _is_constant_within(groups: Any, values: np.ndarray) -> bool:
    one_of_each = np.empty(groups.max() + 1, values.dtype)
    one_of_each[groups] = values
    return bool((one_of_each[groups] == values).all())


def _require_whole_groups(plan: Plan) -> None:
    parts = (np.bincount(part, minlength=len(plan.table)) for fold in plan.splits for part in fold)
    if not all(_is_constant_within(plan.table.groups, counts) for counts in parts):
        raise ValueError(
            "The folds listed in cv divide some groups, so they cannot follow the groups' targets "
            "in a permutation. Give cv as a number or a splitter."
        )


def _follow(folds: list[Fold], donors: np.ndarray) -> list[Fold]:
    """Each row takes its donor's place in the folds, which so stay as stratified as they were."""
    rows = np.arange(len(donors))

    def moved(part: np.ndarray) -> np.ndarray:
        return rows.repeat(np.bincount(part, minlength=len(rows))[donors])

    return [(moved(train), moved(test)) for train, test in folds]


def _search(plan: Plan, permutation: int) -> tuple[float, float, float]:
    """The best error, the mean of each size's best, and the concentration. 0 leaves y alone."""
    if permutation:
        plan = _permuted(plan, np.random.default_rng([plan.problem.seed, 0, permutation]))
    levels = plan.start().finish().levels
    best = [float(level.error[0]) for level in levels]
    counts = np.bincount(np.concatenate([v.candidates[v.kept].ravel() for v in levels]))
    return min(best), sum(best) / len(best), int(counts @ counts) / int(counts.sum()) ** 2
