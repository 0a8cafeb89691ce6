"""The error to expect of each size's best model: the search's plan, run inside outer folds."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.models import Model
from rashowidgets.models.errors import NoVariable
from rashowidgets.models.validation import outcomes
from rashowidgets.models.validation.folds import InnerFolds, nest
from rashowidgets.models.validation.outcomes import Outcomes, OuterFold
from rashowidgets.runtime.job import Job
from rashowidgets.runtime.notices import name_some, notify
from rashowidgets.runtime.parallel import parallel_map, worker_count
from rashowidgets.runtime.words import amount
from rashowidgets.swag.learners.base import Width
from rashowidgets.swag.search.plan import SwagPlan
from rashowidgets.swag.search.stepwise import Stepwise


def repeat_search(
    label: str,
    run: Callable[[SwagPlan, Any], Any],
    plan: SwagPlan,
    items: Sequence,
    n_jobs: int | None,
    time_limit: float | None,
    is_enough: Callable[[list], bool] | None = None,
) -> list:
    """``run(plan, item)`` for each item, or for the first ones, until ``time_limit`` or enough."""
    evaluator = plan.evaluator
    in_python = evaluator.path(Width(1, 1)).holds_the_gil
    is_long = evaluator.seconds(plan.start().first_candidates()) * len(items) > 2
    n_jobs = 1 if in_python and not is_long else n_jobs
    step = len(items) if time_limit is None and is_enough is None else worker_count(n_jobs)
    processes = in_python and is_long
    run_some = partial(parallel_map, run, shared=(plan,), n_jobs=n_jobs, processes=processes)
    return outcomes.repeat(label, run_some, items, step, time_limit, is_enough)


def validate(
    plan: SwagPlan,
    cv: Any,
    n_jobs: int | None,
    time_limit: float | None,
    fitted: Stepwise | None = None,
) -> pd.DataFrame:
    """``fitted`` is the search whose models the user has, if it was run on the same table."""
    table, seed = plan.table, plan.problem.seed
    outer, inner = nest(table, cv, _inner_folds(plan), seed)
    plan = replace(plan, has_listed_folds=inner.are_listed)
    folds = outcomes.with_blocks(table, outer, seed)
    found = repeat_search(outcomes.LABEL, _in_fold, plan, folds, n_jobs, time_limit)
    frame = outcomes.summarize("size", found, folds, table, plan.held_out_scoring)
    frame.attrs["notes"] = () if fitted is None else _missed(fitted, frame, found)
    for note in frame.attrs["notes"]:
        notify(note)
    return frame


def _inner_folds(plan: SwagPlan) -> InnerFolds:
    return InnerFolds(plan.cv, plan.splits, plan.has_listed_folds)


def _in_fold(plan: SwagPlan, fold: OuterFold) -> Outcomes:
    """Search on the training rows, and measure each size's best model."""
    table, scoring = plan.table, plan.held_out_scoring
    listed = _inner_folds(plan).among(fold.train, len(table)) if plan.has_listed_folds else []
    inner = plan.on(table.take(fold.train), listed)
    models: dict[Any, Model] = {outcomes.BASELINE: NoVariable(inner.table, scoring.costs)}
    for level in inner.start().finish().levels:
        (best,) = inner.evaluator.fit(level.candidates[:1], level.setting[:1], level.error[:1])
        models[best.size] = best
    return fold.measure(models, table, scoring)


def _missed(fitted: Stepwise, frame: pd.DataFrame, found: list[Outcomes]) -> tuple[str, ...]:
    """A note if the outer folds did clearly better than ``fitted``, with models that it lacks."""
    evaluator, shown = fitted.evaluator, min(level.error[0] for level in fitted.levels)
    lower = frame[frame["error"] + frame["error_se"] < shown]
    if lower.empty or evaluator.problem.scoring.is_criterion:
        return ()
    size, validated = lower.loc[lower["error"].idxmin(), ["size", "error"]]
    winners = np.unique([each[size].columns for each in found if size in each], axis=0)
    with Job(quiet=True):
        errors = np.nan_to_num(evaluator.score(winners, with_folds=False).error, nan=np.inf)
    if errors.min() > (shown + validated) / 2:  # then the difference is chance
        return ()
    names = [evaluator.table.schema.names[column] for column in winners[errors.argmin()]]
    return (
        f"The validated error, {amount(validated)}, does not hold for this search's models, whose "
        f"best has {amount(shown)}: the repeated searches found what this one missed. A model of "
        f"{name_some(names)} has {amount(errors.min())}. Search again with a larger n_candidates "
        "or screen=False, or put those variables in keep.",
    )
