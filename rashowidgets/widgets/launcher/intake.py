"""Checking the arguments of `explore`, so that a mistake is refused in the cell that made it."""

from collections.abc import Hashable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from rashowidgets.runtime.notices import name_some
from rashowidgets.table.frames import as_column, as_frame
from rashowidgets.widgets.launcher.plan import TASKS, Plan, likely_task
from rashowidgets.widgets.preview.source import Attempt, Source, attempt

_ROLES = ("target", "groups", "sample_weight")


def take_in(data: Any, types: Any, plan: Plan) -> tuple[Attempt | None, Plan]:
    """The table, read if it can be, and the plan with a column's name for each of its roles."""
    if plan.task not in (None, *TASKS.values()):
        raise ValueError(f"task must be one of {name_some(TASKS.values())}, not {plan.task!r}.")
    read = None
    if data is None:
        if types or plan.without or any(getattr(plan, role) is not None for role in _ROLES):
            raise TypeError(
                "target=, groups= and the like need a table: rw.explore(df, target=...)."
            )
    else:
        read, plan = _read(data, {} if types is None else {"types": types}, plan)
    if read and read.reading:
        frame = read.reading.table
        named = [(role, getattr(plan, role)) for role in _ROLES]
        for role, name in (*named, *(("without", name) for name in plan.without)):
            if name is not None and name not in frame:
                raise ValueError(
                    f"{role}={name!r} is not a column. The table has {name_some(frame, 30)}."
                )
        if plan.target is not None:
            plan = replace(plan, task=plan.task or likely_task(frame[plan.target]))
    # This refuses unknown settings.
    plan.method.estimator(plan.task or next(iter(plan.method.estimators)), **plan.settings)
    return read, plan


def _read(data: Any, settings: dict[str, Any], plan: Plan) -> tuple[Attempt, Plan]:
    is_listed = any(not _is_name(getattr(plan, role), ()) for role in _ROLES)
    if isinstance(data, str | PathLike):
        data = Source(Path(data).expanduser().absolute(), str(data), settings)
        if not is_listed:
            return _attempt(data), plan
        data, settings = data.read().table, {}
    if isinstance(data, Source):
        return attempt(data), plan
    frame = as_frame(data)
    for role in _ROLES:
        if not _is_name(column := getattr(plan, role), frame.columns):
            frame, name = _with_column(frame, column, role)
            given: dict[str, Any] = {role: name}
            plan = replace(plan, **given)
    return _attempt(Source(frame, "df", settings)), plan


def _attempt(source: Source) -> Attempt:
    """The app can ask a question. Any other refusal is raised."""
    read = attempt(source)
    return read if read.reading or read.answers else Attempt(source, source.read())


def _is_name(column: Any, names: Any) -> bool:
    is_scalar = column is None or pd.api.types.is_scalar(column)
    return is_scalar or (isinstance(column, tuple) and column in names)


def _with_column(frame: pd.DataFrame, column: Any, role: str) -> tuple[pd.DataFrame, Hashable]:
    """The table with these values as a column, and its name."""
    values = as_column(column, frame.index, role)
    # A column of the target's own name is the target, and must not stay among the variables.
    name = role if values.name is None else values.name
    if name in frame.columns and not frame[name].equals(values):
        name = f"{name} ({role})"
    frame = frame.copy(deep=False)
    frame[name] = values.array
    return frame, name
