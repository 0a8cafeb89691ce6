"""The error to expect on new data: the whole search, redone inside outer folds."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from rashowidgets.models import Model
from rashowidgets.runtime.job import Job, Stopped
from rashowidgets.runtime.notices import amount, name_some, notify
from rashowidgets.runtime.parallel import parallel_map, worker_count
from rashowidgets.swag.evaluation.held_out import NoVariable, errors_on
from rashowidgets.swag.learners.base import Width
from rashowidgets.swag.search.plan import Plan
from rashowidgets.swag.search.stepwise import Stepwise
from rashowidgets.swag.studies.jackknife import Blocks, make_blocks, standard_error
from rashowidgets.table import Rows, Table
from rashowidgets.table.folds import Fold, make_folds

_OUTER_FOLDS = 5
_LEVEL = 0.01  # nominal; by AUC, noise passes more often than that
_FIGURES = ("error", "error_se", "baseline_error", "error_rate")


def repeat_search(
    label: str,
    run: Callable[[Plan, Any], Any],
    plan: Plan,
    items: Sequence,
    n_jobs: int | None,
    time_limit: float | None,
) -> list:
    """``run(plan, item)`` for each item, or for the first ones that ``time_limit`` allows."""
    evaluator = plan.evaluator
    in_python = evaluator.path(Width(1, 1)).holds_the_gil
    is_long = evaluator.seconds(plan.start().first_candidates()) * len(items) > 2
    n_jobs = 1 if in_python and not is_long else n_jobs
    step, found = len(items) if time_limit is None else worker_count(n_jobs), []
    try:
        with Job(time_limit) as job:
            job.stage(label, len(items))
            for start in range(0, len(items), step):
                some = items[start : start + step]
                found += parallel_map(run, some, (plan,), n_jobs, processes=in_python and is_long)
    except Stopped as stop:
        if stop.reason != "time_limit" or time_limit is None:
            raise
        if len(found) < 2:
            raise TimeoutError(
                "time_limit ran out before two searches had ended. Raise it."
            ) from None
        notify(
            f"time_limit ran out; the result rests on {len(found):,} of {len(items):,} searches."
        )
    return found


class _Outcome(NamedTuple):
    """How one model of an outer fold did, on the `Blocks.parts` of its test rows and the probe."""

    columns: tuple[int, ...]
    on_test: np.ndarray
    on_probe: np.ndarray
    error_rate: float


def validate(
    plan: Plan,
    cv: Any,
    n_jobs: int | None,
    time_limit: float | None,
    fitted: Stepwise | None = None,
) -> pd.DataFrame:
    """``fitted`` is the search whose models the user has, if it was run on the same table."""
    plan, folds = _nest(plan, _outer_folds(plan, cv), cv is None and _has_own_folds(plan))
    tests, probe = make_blocks(plan.table, folds, plan.problem.seed)
    items = [(train, test, probe) for (train, _), test in zip(folds, tests, strict=True)]
    found = repeat_search("Searching in outer folds", _in_fold, plan, items, n_jobs, time_limit)
    share = float(np.mean([len(train) for train, _ in folds])) / len(plan.table)
    sizes = sorted({size for outcomes in found for size in outcomes} - {0})
    frame = pd.DataFrame([_summarize(size, found, tests, share) for size in sizes])
    frame.attrs["error_name"] = f"validated {plan.held_out_scoring.words}"
    if plan.problem.n_classes:
        frame.attrs["baseline_error_rate"] = float(np.mean([each[0].error_rate for each in found]))
    else:
        del frame["error_rate"]
    frame.attrs["notes"] = () if fitted is None else _missed(fitted, frame, found)
    for note in frame.attrs["notes"]:
        notify(note)
    return frame


def _in_fold(plan: Plan, item: tuple[np.ndarray, Blocks, Blocks]) -> dict[int, _Outcome]:
    """Search on the training rows, and measure each size's best model. Size 0 uses no variable."""
    train, test, probe = item
    inner, scoring = plan.on(plan.table.take(train), _restrict(plan, train)), plan.held_out_scoring
    models: list[Model] = [NoVariable(inner.table, scoring.costs)]
    for level in inner.start().finish().levels:
        models += inner.evaluator.fit(level.candidates[:1], level.setting[:1], level.error[:1])

    def measure(blocks: Blocks) -> tuple[np.ndarray, list[float]]:
        rows, y = _rows_for(models, plan.table, blocks.rows), plan.table.y[blocks.rows]
        is_wanted = blocks is test and plan.problem.n_classes
        rates = [np.mean(model.decide(rows) != y) if is_wanted else np.nan for model in models]
        return errors_on(models, rows, y, scoring, blocks.parts()), rates

    (on_test, rates), (on_probe, _) = measure(test), measure(probe)
    outcomes = zip((model.columns for model in models), on_test, on_probe, rates, strict=True)
    return {len(outcome[0]): _Outcome(*outcome) for outcome in outcomes}


def _rows_for(models: list[Model], table: Table, positions: np.ndarray) -> Rows:
    """Only the columns that the models use: a wide table has many more."""
    columns = sorted({column for model in models for column in model.columns})
    values = table.values.T[np.ix_(np.array(columns), positions)]
    frame = table.schema.decode(values.T, columns)
    return Rows(table.schema, frame, dict(zip(columns, values, strict=True)))


def _summarize(
    size: int, found: list[dict[int, _Outcome]], tests: list[Blocks], training_share: float
) -> dict[str, Any]:
    folds = [k for k, each in enumerate(found) if size in each and each[size].on_test[0] < np.inf]
    if not folds:
        return {"size": size} | dict.fromkeys(_FIGURES, np.nan) | {"beats_baseline": False}
    own, baseline = ([found[k][which] for k in folds] for which in (size, 0))
    blocks = [tests[k] for k in folds]
    on_probe = np.array([each.on_probe for each in own])
    se = standard_error(blocks, [each.on_test for each in own], on_probe, training_share)
    # Paired on the same rows, since both errors rise and fall with the luck of those rows.
    gains = [none.on_test - each.on_test for each, none in zip(own, baseline, strict=True)]
    gains_on_probe = np.array([none.on_probe for none in baseline]) - on_probe
    gain_se = standard_error(blocks, gains, gains_on_probe, training_share)
    error, without = (np.mean([each.on_test[0] for each in side]) for side in (own, baseline))
    figures = error, se, without, np.mean([each.error_rate for each in own])
    n_sizes = max(map(len, found)) - 1  # each is another chance for noise
    beats = bool(without - error > -ndtri(_LEVEL / n_sizes) * gain_se + 1e-9 * abs(without))
    return {"size": size, **dict(zip(_FIGURES, figures, strict=True)), "beats_baseline": beats}


def _missed(
    fitted: Stepwise, frame: pd.DataFrame, found: list[dict[int, _Outcome]]
) -> tuple[str, ...]:
    """A note if the outer folds did clearly better than ``fitted``, with models that it lacks."""
    evaluator, shown = fitted.evaluator, min(level.error[0] for level in fitted.levels)
    lower = frame[frame["error"] + frame["error_se"] < shown]
    if lower.empty or evaluator.problem.scoring.is_criterion:
        return ()
    size, validated = lower.loc[lower["error"].idxmin(), ["size", "error"]]
    winners = np.unique([each[size].columns for each in found if size in each], axis=0)
    with Job(quiet=True):
        errors = np.nan_to_num(evaluator.score(winners, with_folds=False).error, nan=np.inf)
    if errors.min() > (shown + validated) / 2:  # then the difference is luck
        return ()
    names = [evaluator.table.schema.names[column] for column in winners[errors.argmin()]]
    return (
        f"The validated error, {amount(validated)}, does not hold for this search's models, whose "
        f"best has {amount(shown)}: the repeated searches found what this one missed. A model of "
        f"{name_some(names)} has {amount(errors.min())}. Search again with a larger n_candidates "
        "or screen=False, or put those variables in keep.",
    )


def _restrict(plan: Plan, rows: np.ndarray) -> list[Fold]:
    """What is left of listed folds among some rows, by position in them."""
    if not plan.has_listed_folds:
        return []
    position = np.full(len(plan.table), -1)
    position[rows] = np.arange(len(rows))
    moved = ((position[train], position[test]) for train, test in plan.splits)
    inside = ((train[train >= 0], test[test >= 0]) for train, test in moved)
    return [(train, test) for train, test in inside if len(train) and len(test)]


def _has_own_folds(plan: Plan) -> bool:
    return plan.has_listed_folds or (hasattr(plan.cv, "split") and not plan.problem.out_of_bag)


def _outer_folds(plan: Plan, cv: Any) -> list[Fold]:
    """Unless ``cv`` says otherwise, split as the search does: by group, by time, or at random."""
    if cv is not None or not _has_own_folds(plan):
        return make_folds(plan.table, cv, plan.problem.seed, _OUTER_FOLDS)
    return _one_pass(plan.splits or make_folds(plan.table, plan.cv))


def _nest(plan: Plan, folds: list[Fold], are_own: bool) -> tuple[Plan, list[Fold]]:
    """Make sure that the training rows of each outer fold can be split again."""
    listed = replace(plan, has_listed_folds=True)
    if are_own and all(len(_restrict(listed, train)) >= 2 for train, _ in folds):
        return listed, folds  # so that a splitter gives what its folds would give as a list
    groups = plan.table.groups
    if groups is not None and plan.problem.splits:
        fewest = min(len(np.unique(groups[train])) for train, _ in folds)
        if fewest < getattr(plan.cv, "n_splits", 2):
            plan = listed
    if plan.has_listed_folds:
        folds = [fold for fold in folds if _restrict(plan, fold[0])]
    if not folds:
        raise ValueError(
            "There are too few folds or groups to nest one search in another. Fit with three or "
            "more, or measure the models on held-out rows with test_errors."
        )
    return plan, folds


def _one_pass(splits: list[Fold]) -> list[Fold]:
    """The folds up to the first that tests a row again, merged if there are many."""
    tested: set[int] = set()
    count = 0
    while count < len(splits) and tested.isdisjoint(rows := splits[count][1].tolist()):
        tested.update(rows)
        count += 1
    if count <= 2 * _OUTER_FOLDS:
        return splits[: count if count > 1 else _OUTER_FOLDS]
    parts = (splits[start:count:_OUTER_FOLDS] for start in range(_OUTER_FOLDS))
    if len(splits[0][0]) < len(splits[count - 1][0]) / 2:  # training parts that grow with time
        parts = (splits[k[0] : k[-1] + 1] for k in np.array_split(range(count), _OUTER_FOLDS))
    return [
        (reduce(np.intersect1d, (t for t, _ in part)), np.concatenate([t for _, t in part]))
        for part in parts
    ]
