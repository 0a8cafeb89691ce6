"""A search as the form describes it, in Python and in the words of the form."""

from collections.abc import Container, Hashable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import pandas as pd

from rashowidgets.models.method import Method
from rashowidgets.table.table import Task
from rashowidgets.table.target import looks_continuous
from rashowidgets.widgets.preview import options
from rashowidgets.widgets.preview.app import call
from rashowidgets.widgets.preview.source import Source
from rashowidgets.widgets.wording import Control, Wording, named

TASKS: dict[str, Task] = {"classes": "classification", "a quantity": "regression"}
_MOST_NUMBERED_CLASSES = 10  # as many as there are digits
_PARTS = {
    **{"target": "the target", "task": "the kind of target", "method": "the search"},
    **{"settings": "the settings", "without": "the columns left out"},
    **{"groups": "the groups", "sample_weight": "the weights"},
}


@dataclass(frozen=True, eq=False)
class Plan:
    """The arguments of `explore`. ``settings`` are those that differ from the search's own."""

    method: Method
    target: Hashable = None
    task: Task | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    without: tuple[Hashable, ...] = ()
    groups: Hashable = None
    sample_weight: Hashable = None

    def estimator(self) -> Any:
        assert self.task is not None
        return self.method.estimator(self.task, **self.settings)

    def changes(self, other: "Plan") -> list[str]:
        """In what the two differ."""
        # As lists, so that the same array among the settings is equal to itself.
        names = (each.name for each in fields(self))
        changed = [n for n in names if [getattr(self, n)] != [getattr(other, n)]]
        implied = {"task", "settings"} if {"target", "method"}.intersection(changed) else set()
        return [text for name, text in _PARTS.items() if name in changed and name not in implied]

    def python(self, source: Source, frame: pd.DataFrame, **more: Any) -> str:
        """The call that reads ``frame`` from its source, and runs this search on it."""
        table, types = source.python, None if source.is_file else source.settings.get("types")
        if self.target is None:
            return call("rw.explore", table, types=types)
        return call(
            "rw.explore",
            table,
            target=self.target,
            task=None if self.task == likely_task(frame[self.target]) else self.task,
            types=types,
            without=list(self.without) or None,
            groups=self.groups,
            sample_weight=self.sample_weight,
            **more,
            method=self.method.name,
            **self.settings,
        )

    def wording(self, methods: Mapping[str, Method], columns: Container[str] = ()) -> Wording:
        """What the form calls the arguments of this search, and the other searches."""
        controls: dict[str, Control] = {
            **options.CONTROLS,
            "groups": named("Groups"),
            "sample_weight": named("Weights"),
            "y.astype": "“as classes”",
        }
        for method in methods.values():
            for text, task in TASKS.items():
                if task in method.estimators:
                    label = f"with {method.title}" if task == self.task else f"as {text}"
                    controls[method.estimators[task].__name__] = f"“{label}”"
        if self.task not in self.method.estimators:
            return Wording(controls, (), columns)
        controls |= {s.name: named(s.label, s.options) for s in self.method.offered(self.task)}
        return Wording(controls, self.method.estimator(self.task).get_params(deep=False), columns)


def likely_task(target: pd.Series) -> Task:
    """The first guess at a target. Whole numbers of many values are counts or scores."""
    if pd.api.types.is_numeric_dtype(target) and target.nunique() > _MOST_NUMBERED_CLASSES:
        return "regression"
    return "regression" if looks_continuous(target) else "classification"
