"""The form that describes a search: the target, the columns left out, the method, its settings."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from typing import Any

import ipywidgets
import pandas as pd

from rashowidgets.runtime.notices import name_some
from rashowidgets.table.target import looks_continuous
from rashowidgets.widgets.layout import Panel, Text, set_visible
from rashowidgets.widgets.methods import METHODS, offered_settings, search_class, starting_values
from rashowidgets.widgets.views.controls import Controls

_TASKS = {"classes": True, "a quantity": False}
_SHORT_ADVICE = 50  # letters
_MOST_NUMBERED_CLASSES = 10  # as many as there are digits


class SearchForm(Panel):
    """``source`` holds the choices about the table, and ``settings`` those of the method.

    ``given`` are the settings that came with ``method``. ``on_columns()`` is called when the user
    changes the target or the variables, and ``on_search()`` when they ask for the search.
    """

    def __init__(
        self,
        method: str,
        given: dict[str, Any],
        groups: Hashable,
        on_columns: Callable[[], None],
        on_search: Callable[[], None],
    ) -> None:
        self.source, self.settings = Controls(), Controls()
        self.frame = pd.DataFrame()
        self.groups = groups
        self.left_out: tuple[Hashable, ...] = ()
        self._method, self._given = method, {method: given}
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
        classify = self.source["task"]
        shown = {name: self.settings[name] for name in offered_settings(self._method, classify)}
        given = self._given.get(self._method, {})
        settings = {name: value for name, value in given.items() if name not in shown}
        settings |= {name: value for name, value in shown.items() if value is not None}
        return search_class(self._method, classify)(**settings)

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
        classify = looks_like_classes(self.frame[target])
        self.source.choice("task", "as", _TASKS, self._choose_task, value=classify)
        self._choose_task(classify)

    def _choose_task(self, classify: bool) -> None:
        methods = {text: name for text, name in METHODS.items() if classify or name != "trees"}
        method = self._method if self._method in methods.values() else "swag"
        self.source.choice("method", "with", methods, self._choose_method, value=method)
        self._choose_method(method)
        self.leave_out(self.left_out)

    def _choose_method(self, method: str) -> None:
        self._method, classify, form = method, self.source["task"], self.settings
        defaults = search_class(method, classify)().get_params()
        given = starting_values(method, self._given.get(method, {}))

        def edited(_: Any) -> None:
            self.urge()

        with form.hold_sync():
            form.remove(*form.fields)
            for name, (label, hint, options) in offered_settings(method, classify).items():
                value = given.get(name, defaults.get(name))
                if options is None:
                    default = "auto" if defaults[name] is None else str(defaults[name])
                    form.number(name, label, edited, value=value, placeholder=default, hint=hint)
                else:
                    own = {} if value in options.values() else {str(value)[:30]: value}
                    form.choice(name, label, own | dict(options), edited, value=value, hint=hint)
            form.button("search", "Search", self._on_search, primary=True)
        if "upload" in self.source.fields:
            self.source.configure("upload", primary=False)


def looks_like_classes(target: pd.Series) -> bool:
    """The first guess at a target. Whole numbers of many values are counts or scores."""
    if pd.api.types.is_numeric_dtype(target) and target.nunique() > _MOST_NUMBERED_CLASSES:
        return False
    return not looks_continuous(target)


def _menu(names: Iterable[Hashable]) -> dict[str, Hashable]:
    return {"Choose…": None} | {str(name): name for name in names}
