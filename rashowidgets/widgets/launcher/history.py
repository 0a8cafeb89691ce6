"""The searches that have finished, side by side."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from rashowidgets.models.summaries import held_out_error_name, held_out_errors, read_held_out
from rashowidgets.plots.errors import error_format
from rashowidgets.runtime.notices import plural
from rashowidgets.widgets.about import model_class
from rashowidgets.widgets.launcher.plan import Plan
from rashowidgets.widgets.launcher.table_search import TableSearch
from rashowidgets.widgets.layout import Panel, set_visible
from rashowidgets.widgets.preview.source import Attempt
from rashowidgets.widgets.views.table import TableView

MOST_SEARCHES, MOST_CELLS = 12, 50_000_000
_HINTS = {
    "Held-out error": "Of the search's first model, on rows that it never saw. Compare it only "
    "between searches with the same target, rows and weights",
    "Search error": "What the search chose its first model on. It is lower than the error on new "
    "data, and searches measure it in different ways",
}


@dataclass(frozen=True, eq=False)
class Result:
    """A search that has finished, with all that is needed to show it again."""

    plan: Plan
    read: Attempt
    found: TableSearch
    test: Any
    python: str
    row: dict[str, Any]

    @classmethod
    def of(cls, plan: Plan, read: Attempt, found: TableSearch, test: Any, python: str) -> "Result":
        """Measures the first model, so call it on the worker."""
        test, models = test or found.test, found.search.models_
        labels = {each.name: each.label for each in plan.method.settings if each.options is None}
        choices = [f"{labels[name]} {v}" for name, v in plan.settings.items() if name in labels]
        first, held_out = models[:1], ""
        if first and test is not None:
            (error,) = held_out_errors(first, *read_held_out(test, first))
            held_out = _error(error, held_out_error_name(first))
        row = {
            "Target": str(plan.target),
            "Search": model_class(found.search),
            "Choices": ", ".join([*choices, *describe_columns(plan)]),
            "Rows": len(models.origin.table),
            "Models": models.count,
            "First model": tuple(map(str, first[0].variables)) if first else (),
            "Held-out error": held_out,
            "Search error": _error(first[0].error, models.origin.error_name) if first else "",
        }
        return cls(plan, read, found, test, python, row)


class History(Panel):
    """The latest searches, by their number. A click on one calls ``on_pick(result)``."""

    def __init__(self, on_pick: Callable[[Result], Any]) -> None:
        self.results: dict[int, Result] = {}
        self.table = TableView(label="The searches so far", height=380)
        self.table.on("pick", lambda id: on_pick(self.results[id]))
        super().__init__("", self.table, hint="Click a search to open it again.", width=None)
        self.clear()

    def clear(self) -> None:
        self.results = {}
        set_visible(self, False)

    def show(self, result: Result) -> None:
        """Mark a result, which may be new. The oldest make room for it."""
        results = self.results
        if result not in results.values():
            results[max(results, default=0) + 1] = result
            while len(results) > MOST_SEARCHES or (
                len(results) > 1 and sum(r.found.X.size for r in results.values()) > MOST_CELLS
            ):
                del results[min(results)]
        frame = pd.DataFrame([each.row for each in results.values()], list(results))
        frame.insert(0, "No.", frame.index)
        marked = [number for number, each in results.items() if each is result]
        self.table.show(frame.loc[:, frame.ne("").any()], hints=_HINTS, marked=marked)
        set_visible(self, len(results) > 1)


def describe_columns(plan: Plan) -> list[str]:
    """The columns that have a role beside the target's."""
    names = ", ".join(map(str, plan.without))
    without = names if len(names) <= 40 else plural(len(plan.without), "column")
    roles = {
        "weighted by": plan.sample_weight,
        "grouped by": plan.groups,
        "without": without or None,
    }
    return [f"{role} {name}" for role, name in roles.items() if name is not None]


def _error(error: float, measure: str) -> str:
    return f"{error:{error_format(error)}} ({measure})"
