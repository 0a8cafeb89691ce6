"""Tiny searches that compile what the form's search will need, and then the other searches."""

from collections.abc import Hashable, Iterable
from functools import partial
from typing import Any

import pandas as pd

from rashowidgets.models.method import Method
from rashowidgets.table.table import Task
from rashowidgets.widgets.launcher.plan import Plan
from rashowidgets.widgets.preview.compiling import Rehearsal, small_table

_GLANCE_ROWS = 1_000


def rehearsals(
    plan: Plan, frame: pd.DataFrame | None, others: Iterable[Method]
) -> dict[Hashable, Rehearsal]:
    """Until there is a target, it is taken to have two classes, or else to be a quantity."""
    kinds: list[tuple[Task, int | None]] = [("classification", 2), ("regression", None)]
    if frame is not None and plan.target is not None:
        is_binary = frame[plan.target].iloc[:_GLANCE_ROWS].nunique() <= 2
        kinds = [kinds[1] if plan.task == "regression" else ("classification", 3 - is_binary)]
    found: dict[Hashable, Rehearsal] = {}
    for method in (plan.method, *others):
        for task, n_classes in (kind for kind in kinds if kind[0] in method.estimators):
            given = plan.settings if method is plan.method else {}
            # Menus choose among solvers. Numbers only say how long those run.
            chosen = {
                setting.name: given[setting.name]
                for setting in method.offered(task)
                if setting.name in given and given[setting.name] in (setting.options or {}).values()
            }
            run = partial(_search, method, task, n_classes, chosen)
            found[method.name, n_classes, repr(chosen)] = Rehearsal(method.title, run)
    return found


def _search(method: Method, task: Task, n_classes: int | None, settings: dict[str, Any]) -> None:
    X, y = small_table(n_classes)
    models = method.estimator(task, **settings).fit(X, y).models_
    # What an explorer asks first.
    for each in (models, models.filter(avoids=["c"])):
        _ = each.error_counts(), each.variable_counts(), each.pair_counts()
    if models.schema.classes is not None:
        models.unique(X, 3).to_frame()
    models[:10].to_frame()
    models[:10].predict(X)
