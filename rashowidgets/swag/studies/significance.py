"""Is a library more than chance? The whole search, redone on permuted targets."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rashowidgets.runtime.notices import notify
from rashowidgets.swag.search.plan import SwagPlan
from rashowidgets.swag.search.running import Clock
from rashowidgets.swag.studies import sequential
from rashowidgets.swag.studies.validation import repeat_search
from rashowidgets.table import Table
from rashowidgets.table.folds import Fold
from rashowidgets.table.weights import subset

_SECONDS_WORTH_A_NOTICE = 60


class _Found(NamedTuple):
    """What one search found. The mean of each size's best error breaks ties."""

    best_error: float
    mean_of_best: float
    concentration: float


@dataclass(frozen=True, eq=False, repr=False)
class PermutationTest:
    """The result of ``swag.test``.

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
    plan: SwagPlan,
    n_permutations: int | None,
    n_jobs: int | None,
    time_limit: float | None,
    fit_seconds: float | None = None,
) -> PermutationTest:
    """Without ``fit_seconds``, the first searches show what the test will cost."""
    if plan.has_listed_folds and plan.table.grouping != "copies" and _groups_trade(plan.table):
        _require_whole_groups(plan)
    clock, is_announced = Clock(time_limit), False

    def announce(seconds_each: float) -> None:
        nonlocal is_announced
        longest = seconds_each * (n_permutations or sequential.MOST_PERMUTATIONS)
        if not is_announced and min(longest, time_limit or np.inf) >= _SECONDS_WORTH_A_NOTICE:
            notify(f"{describe_cost(seconds_each, n_permutations)} time_limit sets a bound.")
        is_announced = True

    def is_enough(found: list[_Found]) -> bool:
        announce(clock.seconds / len(found))
        return not n_permutations and sequential.count_needed(_losses(found)[0]) is not None

    if fit_seconds is not None:
        announce(fit_seconds)
    permutations = range((n_permutations or sequential.MOST_PERMUTATIONS) + 1)
    label, check = (
        "Searching permuted targets",
        None if is_announced and n_permutations else is_enough,
    )
    with clock.running():
        found = repeat_search(label, _search, plan, permutations, n_jobs, time_limit, check)
    if n_permutations:
        p_values = [(1 + sum(losses)) / len(found) for losses in _losses(found)]
    else:  # More cores may have gone further.
        found = found[: 1 + (sequential.count_needed(_losses(found)[0]) or len(found))]
        p_values = [sequential.p_value(losses) for losses in _losses(found)]
    return PermutationTest(
        p_value=p_values[0],
        p_value_concentration=p_values[1],
        best_error=found[0].best_error,
        concentration=found[0].concentration,
        null=pd.DataFrame(found[1:]).drop(columns="mean_of_best"),
        error_name=plan.error_name,
    )


def describe_cost(seconds_each: float, n_permutations: int | None = None) -> str:
    """How long the test will take, if a search takes so long."""
    opening = "The test redoes the whole search with the target shuffled"
    if n_permutations:
        duration = describe_duration(seconds_each * n_permutations)
        return f"{opening}, {n_permutations:,} times: {duration}."
    usual, most = sequential.FEWEST_FOR_YES, sequential.MOST_PERMUTATIONS
    short, long = (describe_duration(seconds_each * count) for count in (usual, most))
    return (
        f"{opening}. A clear answer takes up to {usual} searches ({short}), "
        f"and a close one {most} ({long})."
    )


def describe_duration(seconds: float) -> str:
    """``about 40 s``, ``about 3 min``, ``about 2 h``."""
    size, unit = (1, "s") if seconds < 90 else (60, "min") if seconds < 5_400 else (3_600, "h")
    return f"about {max(1, round(seconds / size)):,} {unit}"


def _losses(found: list[_Found]) -> tuple[list[bool], list[bool]]:
    """Whether each permutation did as well as the first search: by error, and by concentration."""
    real, *null = found
    by_error = [other[:2] <= real[:2] for other in null]
    return by_error, [other.concentration >= real.concentration for other in null]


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


def _permuted(plan: SwagPlan, rng: np.random.Generator) -> SwagPlan:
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


def _require_whole_groups(plan: SwagPlan) -> None:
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


def _search(plan: SwagPlan, permutation: int) -> _Found:
    """Permutation 0 leaves y alone."""
    if permutation:
        plan = _permuted(plan, np.random.default_rng([plan.problem.seed, 0, permutation]))
    levels = plan.start().finish().levels
    best = [float(level.error[0]) for level in levels]
    counts = np.bincount(np.concatenate([v.candidates[v.kept].ravel() for v in levels]))
    return _Found(min(best), sum(best) / len(best), int(counts @ counts) / int(counts.sum()) ** 2)
