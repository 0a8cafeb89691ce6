"""The form that describes a search: the target, the columns left out, the method, its settings."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from typing import Any

import ipywidgets
import pandas as pd

from rashowidgets.models.method import Method, all_methods
from rashowidgets.runtime.notices import name_some
from rashowidgets.table.table import Task
from rashowidgets.table.target import looks_continuous
from rashowidgets.widgets.layout import Panel, Text, set_visible
from rashowidgets.widgets.views.controls import Controls

_TASKS = {"classes": "classification", "a quantity": "regression"}
_SHORT_ADVICE = 50  # letters
_MOST_NUMBERED_CLASSES = 10  # as many as there are digits


class SearchForm(Panel):
    """``source`` holds the choices about the table, and ``settings`` those of the method.

    ``given`` are the settings that came with ``method``. ``on_columns()`` is called when the user
    changes the target or the variables, and ``on_search()`` when they ask for the search.
    """

    def __init__(
        self,
        method: Method,
        given: dict[str, Any],
        groups: Hashable,
        on_columns: Callable[[], None],
        on_search: Callable[[], None],
    ) -> None:
        self.source, self.settings = Controls(), Controls()
        self.frame = pd.DataFrame()
        self.groups = groups
        self.left_out: tuple[Hashable, ...] = ()
        self._method, self._given = method, {method.name: given}
        self._methods = all_methods()
        self._on_columns, self._on_search = on_columns, on_search
        self.rows_note, self.rows = Text(), Controls()
        self._rows_line = ipywidgets.Box([self.rows_note, self.rows], _dom_classes=["rw-toolbar"])
        self.show_rows()
        super().__init__("", self.source, self.settings, self._rows_line, width=None)
        self.add_class("rw-form")

    @property
    def target(self) -> Hashable:
        return self.source["target"] if "target" in self.source.fields else None

    @property
    def task(self) -> Task:
        return self.source["task"]

    @property
    def variables(self) -> list[Hashable]:
        """The columns that the search may use."""
        others = {self.target, self.groups, *self.left_out}
        return [name for name in self.frame.columns.tolist() if name not in others]

    def load(self, frame: pd.DataFrame, target: Hashable) -> None:
        self.frame, self.left_out = frame, ()
        names = (name for name in frame.columns.tolist() if name != self.groups)
        self.source.choice("target", "Predict", _menu(names), self._choose_target, value=target)
        self._choose_target(target)

    def leave_out(self, names: Iterable[Hashable]) -> None:
        """Replace the columns that are kept from the search."""
        names = tuple(dict.fromkeys(names))
        if unknown := [name for name in names if name not in self.frame.columns]:
            raise ValueError(f"The table has no column {name_some(unknown)} to leave out.")
        self.left_out = tuple(name for name in names if name != self.target)
        source = self.source
        with source.hold_sync():
            source.remove("suspects", *(key for key in source.fields if key.startswith("without")))
            hint = "Keep a column from the search, such as one that gives the target away"
            source.choice("leave_out", "without", _menu(self.variables), self._add, hint=hint)
            for name in self.left_out:
                others = [other for other in self.left_out if other != name]
                back = partial(self.leave_out, others)
                source.chip(f"without {name!r}", str(name), back, tint="bad")
        self.urge()
        self._on_columns()

    def suspect(self, names: Sequence[Hashable]) -> None:
        """Offer a button that leaves these columns out, and searches."""

        def search_without() -> None:
            self.leave_out([*self.left_out, *names])
            self._on_search()

        if names:
            listed = ", ".join(map(str, names))
            short = listed if len(listed) <= _SHORT_ADVICE else "the suspected leaks"
            self.source.button("suspects", f"Search without {short}", search_without, hint=listed)

    def urge(self, is_new: bool = True) -> None:
        """Make Search stand out while the form differs from the search that is shown."""
        if "search" in self.settings.fields:
            self.settings.configure("search", primary=is_new)

    def estimator(self) -> Any:
        """The search that is described, not yet fitted."""
        shown = {each.name: self.settings[each.name] for each in self._method.offered(self.task)}
        given = self._given.get(self._method.name, {})
        settings = {name: value for name, value in given.items() if name not in shown}
        settings |= {name: value for name, value in shown.items() if value is not None}
        return self._method.estimator(self.task, **settings)

    def show_used(self, search: Any) -> None:
        """In the fields that were left empty, show the values that a search chose."""
        for name, field in self.settings.fields.items():
            used = getattr(search, f"{name}_", None)
            if field["kind"] == "number" and isinstance(used, int | float):
                text = f"{used:.5g}" if used > 1 else f"{used:.2g}"
                self.settings.configure(name, placeholder=text)

    def show_rows(self, note: str = "", on_refit: Callable[[], None] | None = None) -> None:
        """Say which rows the search saw, and offer the rest if there is an ``on_refit``."""
        self.rows_note.say(hint=note)
        hint = "Search again with the held-out rows too. Do it last: nothing is left to test on"
        self.rows.button("refit", "Refit on all rows", on_refit, hint=hint, hidden=not on_refit)
        set_visible(self._rows_line, bool(note))

    def _add(self, name: Hashable) -> None:
        if name is not None:
            self.leave_out([*self.left_out, name])

    def _choose_target(self, target: Hashable) -> None:
        if target is None:
            kept = "upload", "demo", "target"
            self.source.remove(*(key for key in self.source.fields if key not in kept))
            self.settings.remove(*self.settings.fields)
            return self._on_columns()
        task = likely_task(self.frame[target])
        self.source.choice("task", "as", _TASKS, self._choose_task, value=task)
        self._choose_task(task)

    def _choose_task(self, task: Task) -> None:
        able = [method for method in self._methods.values() if task in method.estimators]
        name = (self._method if self._method in able else able[0]).name
        menu = {method.title: method.name for method in able}
        self.source.choice("method", "with", menu, self._choose_method, value=name)
        self._choose_method(name)
        self.leave_out(self.left_out)

    def _choose_method(self, method: str) -> None:
        self._method, form = self._methods[method], self.settings
        defaults, given = (
            self._method.estimator(self.task).get_params(),
            self._given.get(method, {}),
        )

        def edited(_: Any) -> None:
            self.urge()

        with form.hold_sync():
            form.remove(*form.fields)
            for setting in self._method.offered(self.task):
                name, options = setting.name, setting.options
                value = given.get(name, defaults[name])
                if value is None and setting.start is not None:
                    value = setting.start(given)
                look = {"value": value, "hint": setting.hint}
                if options is None:
                    default = "auto" if defaults[name] is None else str(defaults[name])
                    form.number(name, setting.label, edited, placeholder=default, **look)
                else:
                    own = {} if value in options.values() else {str(value)[:30]: value}
                    form.choice(name, setting.label, own | dict(options), edited, **look)
            form.button("search", "Search", self._on_search, primary=True)
        if "upload" in self.source.fields:
            self.source.configure("upload", primary=False)


def likely_task(target: pd.Series) -> Task:
    """The first guess at a target. Whole numbers of many values are counts or scores."""
    if pd.api.types.is_numeric_dtype(target) and target.nunique() > _MOST_NUMBERED_CLASSES:
        return "regression"
    return "regression" if looks_continuous(target) else "classification"


def _menu(names: Iterable[Hashable]) -> dict[str, Hashable]:
    return {"Choose…": None} | {str(name): name for name in names}
