"""Running a plan within a time limit, going on from an earlier run, and saying how it ended."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import numpy as np
from numba.core import event

from rashowidgets.models.search import ENDINGS
from rashowidgets.runtime.job import Job, Reason, Stopped
from rashowidgets.runtime.notices import notify, plural
from rashowidgets.swag.evaluation.evaluator import Evaluator
from rashowidgets.swag.search.plan import SwagPlan
from rashowidgets.swag.search.settings import LARGEST_SIZE
from rashowidgets.swag.search.stepwise import Stepwise
from rashowidgets.swag.search.stopping import AT_LAST_SIZE
from rashowidgets.table import Table

_BRIEF_SECONDS = 2


@contextmanager
def needed(
    evaluator: Evaluator, candidates: np.ndarray, time_limit: float | None, what: str
) -> Iterator[None]:
    """The scope of scores without which there is no result. Brief ones may outlast the limit."""
    is_brief = time_limit is None or evaluator.seconds(candidates) < _BRIEF_SECONDS
    limited = Job(None if is_brief else time_limit)
    try:
        with limited:
            yield
    except Stopped:
        if limited.reason == "time_limit" and not is_brief:
            raise TimeoutError(
                f"time_limit ran out before {what} had been scored. Raise it, or use fewer folds."
            ) from None
        raise


class Clock:
    """The seconds of a fit, but for those that the compiler takes."""

    def __init__(self, time_limit: float | None) -> None:
        Job(time_limit)  # which refuses a bad one
        self._time_limit, self._started = time_limit, time.perf_counter()
        self._compiling = event.TimingListener()

    def running(self) -> AbstractContextManager:
        return event.install_listener("numba:compiler_lock", self._compiling)

    @property
    def seconds(self) -> float:
        compiling = self._compiling.duration if self._compiling.done else 0.0
        return time.perf_counter() - self._started - compiling

    @property
    def left(self) -> float | None:
        return None if self._time_limit is None else max(0.0, self._time_limit - self.seconds)


def resume(plan: SwagPlan, earlier_plan: SwagPlan, earlier: Stepwise) -> Stepwise:
    """Go on from the sizes of ``earlier`` if it is the same search, whatever its ``max_size``."""
    ours, theirs = plan.problem, earlier.evaluator.problem
    folds = zip(ours.folds, theirs.folds, strict=True)
    if (
        plan.settings.without_ending() == earlier.settings.without_ending()
        and plan.signature == earlier_plan.signature
        and is_same_table(plan.table, earlier_plan.table)
        and all(np.array_equal(*pair) for pair in folds)
    ):
        stepwise = plan.start()
        if earlier.levels[0].size > len(plan.settings.keep):
            for level in earlier.levels:
                if level.size <= plan.settings.max_size and not stepwise.is_flat():
                    stepwise.levels.append(level)
        return stepwise
    notify("warm_start begins anew, because the data or the settings have changed.")
    return plan.start()


def is_same_table(one: Table, other: Table) -> bool:
    return (
        one.schema.variables == other.schema.variables
        and np.array_equal(one.y, other.y)
        and np.array_equal(np.asarray(one.groups), np.asarray(other.groups))
        and np.array_equal(one.row_weights, other.row_weights)
        and np.array_equal(np.asarray(one.offset), np.asarray(other.offset))
        and np.array_equal(one.values, other.values, equal_nan=True)
    )


def describe_ending(stepwise: Stepwise, reason: Reason | None) -> list[str]:
    """Sentences on whatever made the search smaller than was asked for."""
    notes = [level.failure for level in stepwise.levels if level.failure]
    n_compared, n_rows = len(stepwise.evaluator.problem.table), len(stepwise.evaluator.table)
    if n_compared < n_rows:
        cv = "'oob'" if stepwise.evaluator.problem.out_of_bag else "5"
        notes.append(
            f"To save time, the errors come from a random {n_compared:,} of the {n_rows:,} rows. "
            f"Models are fitted on all; cv={cv} compares them on all too."
        )
    return [*notes, *_describe_last_size(stepwise, reason)]


def _describe_last_size(stepwise: Stepwise, reason: Reason | None) -> list[str]:
    reached, settings, problem = (
        stepwise.levels[-1].size,
        stepwise.settings,
        stepwise.evaluator.problem,
    )
    if reached >= len(problem.n_terms) or stepwise.is_flat():
        return []
    if reached >= settings.max_size or stepwise.is_too_slow():
        if settings.is_size_given or AT_LAST_SIZE.is_flat(stepwise.levels, problem):
            return []
        is_for_rows = reached >= settings.max_size < len(settings.keep) + LARGEST_SIZE
        cause = "the rows support no more" if is_for_rows else "larger models are slow to fit"
        return [
            f"The error was still falling at {plural(reached, 'variable')}, where the search "
            f"ended because {cause}. A larger max_size goes on."
        ]
    ending = f"after size {reached}" + f" of {settings.max_size}" * settings.is_size_given
    if reason:
        return [f"The search {ENDINGS[reason]} {ending}; warm_start=True goes on."]
    passed = plural(len(stepwise.pool()), "variable")
    return [
        f"The search ended {ending}, because only {passed} passed the screening. Raise alpha, or "
        "use screen=False."
    ]
