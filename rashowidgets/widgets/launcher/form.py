"""The form that describes a search: the target, the columns left out, the method, its settings."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
from sklearn.utils.validation import has_fit_parameter

from rashowidgets.models.method import Setting, all_methods
from rashowidgets.runtime.notices import name_some
from rashowidgets.runtime.words import number
from rashowidgets.widgets.launcher.plan import TASKS, Plan, likely_task
from rashowidgets.widgets.layout import Panel, set_visible
from rashowidgets.widgets.views.controls import Controls

_SHORT_ADVICE = 50  # letters
_LONGEST_MENU = 1_000  # of the columns that may be weights or groups
_ROLES = {
    "sample_weight": ("Weights", "A column that says how much each row counts", "iuf"),
    "groups": (
        "Groups",
        "A column such as a patient's ID, whose rows are never split for validation",
        "iuOUM",
    ),
}


class SearchForm(Panel):
    """``source`` holds the choices about the table, and ``settings`` those of the method.

    ``on_change()`` is called when ``plan`` has changed, and ``on_search()`` when the user asks for
    the search. Each method keeps its settings, whatever else changes. ``switch`` holds the button
    that opens the form while results have its room.
    """

    def __init__(
        self, plan: Plan, on_change: Callable[[], None], on_search: Callable[[], None]
    ) -> None:
        self.source, self.settings, self.switch = Controls(), Controls(), Controls()
        self._can_fold = self._is_unfolded = False
        self.frame: pd.DataFrame | None = None
        self.plan, self.methods = plan, all_methods()
        self._wanted = plan.method  # which a target of another kind sets aside
        self._values: dict[str, dict[str, Any]] = defaultdict(dict)
        self._values[plan.method.name] = dict(plan.settings)
        self._first_task = plan.task
        self._on_change, self._on_search = on_change, on_search
        super().__init__("", self.source, self.settings, width=None)
        self.add_class("rw-form")

    @property
    def variables(self) -> list[Hashable]:
        """The columns that the search may use."""
        plan, names = self.plan, [] if self.frame is None else self.frame.columns.tolist()
        others = {plan.target, plan.groups, plan.sample_weight, *plan.without}
        return [name for name in names if name not in others]

    def load(self, frame: pd.DataFrame | None, plan: Plan | None = None) -> None:
        """Take another table, and keep the choices of the columns that it has too."""
        before, self.frame = self.frame, frame
        if plan is not None:
            self.plan, self._wanted, before = plan, plan.method, None
            self._values[plan.method.name] = dict(plan.settings)
        if frame is None:
            return self._update()
        plan = self.plan
        lost: dict[str, Any] = {
            role: None for role in ("target", *_ROLES) if getattr(plan, role) not in frame
        }
        self.plan = replace(plan, without=tuple(n for n in plan.without if n in frame), **lost)
        if (target := self.plan.target) is not None and (
            plan.task is None
            or (
                before is not None
                and target in before
                and before[target].dtype != frame[target].dtype
            )
        ):
            return self._update(task=likely_task(frame[target]))
        self._update()

    def leave_out(self, names: Iterable[Hashable]) -> None:
        """Replace the columns that are kept from the search."""
        names = tuple(dict.fromkeys(names))
        if unknown := [name for name in names if self.frame is None or name not in self.frame]:
            raise ValueError(f"The table has no column {name_some(unknown)} to leave out.")
        self._update(without=names)

    def suspect(self, names: Sequence[Hashable]) -> None:
        """Offer a button that leaves these columns out, and searches."""

        def search_without() -> None:
            self.leave_out([*self.plan.without, *names])
            self._on_search()

        self.source.remove("suspects")
        if names:
            listed = ", ".join(map(str, names))
            short = listed if len(listed) <= _SHORT_ADVICE else "the suspected leaks"
            self.source.button("suspects", f"Search without {short}", search_without, hint=listed)

    def urge(self, is_new: bool) -> None:
        """Make Search stand out while the form differs from the search that is shown."""
        if "search" in self.settings.fields:
            self.settings.configure("search", primary=is_new)

    def allow_folding(self, can_fold: bool) -> None:
        """Give way to the results, unless the user has opened the form."""
        self._can_fold = can_fold
        self.unfold(self._is_unfolded or not can_fold)  # so it never shuts under the pointer

    def unfold(self, is_unfolded: bool) -> None:
        """Open or close the form, as its button does."""
        self._is_unfolded = is_unfolded
        label = "Hide the form" if is_unfolded else "Change the search"
        hint = "The table, the column to predict, the method and its settings"
        turn = partial(self.unfold, not is_unfolded)
        self.switch.button("fold", label, turn, hint=hint, hidden=not self._can_fold)
        set_visible(self, bool(self.source.fields) and (is_unfolded or not self._can_fold))

    def show_used(self, search: Any) -> None:
        """In the fields that were left empty, show the values that a search chose."""
        for name, field in self.settings.fields.items():
            used = getattr(search, f"{name}_", None)
            if field["kind"] == "number" and isinstance(used, int | float):
                self.settings.configure(
                    name, placeholder=number(used, ".5g" if used > 1 else ".2g")
                )

    def _update(self, **changes: Any) -> None:
        plan = replace(self.plan, **changes)
        # A column has one role, which is the one that it was given last.
        given = [changes.get(role) for role in ("target", *_ROLES)]
        freed: dict[str, Any] = {
            r: None for r in _ROLES if r not in changes and getattr(plan, r) in given
        }
        plan = replace(plan, **freed)
        taken = plan.target, plan.groups, plan.sample_weight
        self.plan = replace(plan, without=tuple(n for n in plan.without if n not in taken))
        is_open = self.frame is not None and plan.target is not None
        with self.source.hold_sync(), self.settings.hold_sync():
            kept = "upload", "demo"
            self.source.remove(*(name for name in self.source.fields if name not in kept))
            self.settings.remove(*self.settings.fields)
            if self.frame is not None:
                menu = _menu(self.frame.columns.tolist())
                self.source.choice(
                    "target", "Predict", menu, self._choose_target, value=plan.target
                )
            if is_open:
                self._show_search()
                self._show_settings()
            if "upload" in self.source.fields:
                self.source.configure("upload", primary=self.frame is None)
        set_visible(self.settings, is_open)
        self.unfold(self._is_unfolded)
        self._on_change()

    def _show_search(self) -> None:
        plan, source = self.plan, self.source
        source.choice("task", "as", TASKS, partial(self._choose, "task"), value=plan.task)
        able = {m.name: m for m in self.methods.values() if plan.task in m.estimators}
        method = able.get(self._wanted.name) or next(iter(able.values()))
        self.plan = replace(plan, method=method)
        menu = {each.title: name for name, each in able.items()}
        source.choice("method", "with", menu, self._choose_method, value=method.name)
        hint = "Keep a column from the search, such as one that gives the target away"
        source.choice("leave_out", "without", _menu(self.variables), self._add, hint=hint)
        for name in plan.without:
            back = partial(self.leave_out, [other for other in plan.without if other != name])
            source.chip(f"without {name!r}", str(name), back, tint="bad")

    def _show_settings(self) -> None:
        plan, form = self.plan, self.settings
        assert plan.task is not None
        assert self.frame is not None
        search = plan.method.estimator(plan.task)
        defaults, values = search.get_params(deep=False), self._values[plan.method.name]
        for setting in plan.method.offered(plan.task):
            name, options = setting.name, setting.options
            value = values.get(name, defaults[name])
            if self._is_for_other_task(setting, value):
                value = defaults[name]
            if value is None and setting.start is not None:
                value = setting.start(values)
            # A hint may begin with the argument's name, which the line of Python shows.
            hint = setting.hint.removeprefix(f"{name}: ")
            look = {"value": value, "hint": hint[:1].upper() + hint[1:]}
            edit = partial(self._edit, name)
            if options is None:
                default = "auto" if defaults[name] is None else _written(defaults[name])
                form.number(name, setting.label, edit, placeholder=default, **look)
            else:
                own = {} if value in options.values() else {str(value)[:30]: value}
                form.choice(name, setting.label, own | dict(options), edit, **look)
        kinds = self.frame.dtypes.iloc[:_LONGEST_MENU].items()
        types = {name: dtype.kind for name, dtype in kinds if name != plan.target}
        for role, (label, hint, fitting) in _ROLES.items():
            value = getattr(plan, role)
            names = [name for name, kind in types.items() if kind in fitting]
            if value is not None or (names and has_fit_parameter(search, role)):
                menu = _menu([*names, *([] if value is None else [value])], "None")
                form.choice(role, label, menu, partial(self._choose, role), value=value, hint=hint)
        form.button("search", "Search", self._on_search, primary=True)
        self._read_settings()

    def _is_for_other_task(self, setting: Setting, value: Any) -> bool:
        if setting.task is None or setting.options is None or value in setting.options.values():
            return False
        twins = (each for each in self.plan.method.settings if each.name == setting.name)
        is_listed = any(value in (twin.options or {}).values() for twin in twins)
        return is_listed or self._first_task not in (None, setting.task)

    def _read_settings(self) -> None:
        method, task = self.plan.method, self.plan.task
        assert task is not None
        defaults = method.estimator(task).get_params(deep=False)
        shown = {each.name: self.settings[each.name] for each in method.offered(task)}
        settings = {
            name: value
            for name, value in (self._values[method.name] | shown).items()
            if name in defaults
            and (value is not None or name not in shown)
            and not (isinstance(value, str | int | float | None) and value == defaults[name])
        }
        self.plan = replace(self.plan, settings=settings)

    def _edit(self, name: str, value: Any) -> None:
        values, before = self._values[self.plan.method.name], self.plan.settings
        # What a menu started at stays so, whatever is typed beside it.
        values |= {**before, name: value}
        self._read_settings()
        self._on_change()

    def _add(self, name: Hashable) -> None:
        if name is not None:
            self.leave_out([*self.plan.without, name])

    def _choose(self, role: str, value: Any) -> None:
        self._update(**{role: value})

    def _choose_target(self, target: Hashable) -> None:
        assert self.frame is not None
        self._update(
            target=target, task=None if target is None else likely_task(self.frame[target])
        )

    def _choose_method(self, name: str) -> None:
        self._wanted = self.methods[name]
        self._update()


def _written(default: Any) -> str:
    return number(default, "g") if isinstance(default, float) else str(default)


def _menu(names: Iterable[Hashable], none: str = "Choose…") -> dict[str, Hashable]:
    return {none: None} | {f"{name} " if name == none else str(name): name for name in names}
