"""Several sets side by side."""

import math
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.models import Model, ModelSet
from rashowidgets.multiplicity import SideBySide
from rashowidgets.plots.audit.clouds import describe
from rashowidgets.plots.audit.sets import errors_chart, variables_chart
from rashowidgets.runtime.notices import name_some, percent, plural
from rashowidgets.runtime.words import amount
from rashowidgets.widgets.app import App
from rashowidgets.widgets.audit.errors import ListedErrorsView
from rashowidgets.widgets.layout import Panel, Text
from rashowidgets.widgets.selection import Selection
from rashowidgets.widgets.views.chart import ChartView
from rashowidgets.widgets.views.table import TableView

MAX_VARIABLES = 12
_TRAINING = (
    "No errors are shown, because training rows favor the most flexible models. To choose between "
    "the sets, pass rows that no search has seen: test=(X_test, y_test)."
)
_NO_VARIABLE = "These models use no variable."
_HINTS = {
    "Its best": "The error of the model that the search itself ranks first",
    "Error rate": "The median share of wrong decisions",
    "Errors from": "Which models the low, median and high errors come from",
}


class Comparison(App):
    """The errors of several sets, and the variables on which they agree.

    ``rw.explore({"lasso": a, "trees": b})`` makes one. ``sets`` holds its frames, ``selection``
    is the chosen set and ``model`` the chosen model.

    Examples
    --------
    >>> import rashowidgets as rw
    >>> X, y = rw.datasets.load_boston()
    >>> app = rw.explore({d: rw.RashomonTreeClassifier(max_depth=d).fit(X, y) for d in (1, 2)})
    >>> app.header.headline
    "Most models of both sets use 'rm'"
    >>> app.close()
    """

    def __init__(self, sets: Mapping[Hashable, Any], test: tuple[Any, Any] | None = None) -> None:
        self.sets = found = SideBySide(sets, test)
        super().__init__()
        self._name = next(iter(found.sets))  # that of the set in ``_link``
        self._link = Selection(found.sets[self._name])
        shown = min(len(found.shares), MAX_VARIABLES)
        lanes = 50 + max(120, min(60 * len(sets), 240), 24 * len(sets))
        self.errors = ChartView(name="sets", height=lanes).on("pick", lambda id: self._choose(*id))
        bars = max(200, 50 + shown * max(26, 8 + 5 * len(sets)))
        self.variables = ChartView(name="variables", height=bars, empty=_NO_VARIABLE)
        self.variables.show(variables_chart(found, MAX_VARIABLES) if shown else None)
        self.table = TableView(label="The sets").on("pick", lambda id: self._choose(id, 0))
        self._detail = Text()
        cut = f"The first {shown} of {len(found.shares):,}." if shown < len(found.shares) else ""
        errors = self.errors, self._detail, self.table
        self.panels = [
            Panel(
                "Errors" if found.has_errors else "Sizes",
                *errors,
                hint="A dot is a model; click one.",
                width=540,
            ),
            Panel("Variables", self.variables, hint=f"Agreed ones first. {cut}", width=440),
        ]
        self._by_size: ListedErrorsView | None = None
        self.offer_chart("errors", self._make_by_size)
        self._show_table()
        self._state_finding(test)
        self._choose(self._name, 0)

    @property
    def selection(self) -> ModelSet:
        """The chosen set. Assign another, or its name."""
        return self._link.models

    @selection.setter
    def selection(self, wanted: ModelSet | Hashable) -> None:
        sets = self.sets.sets
        names = [name for name, models in sets.items() if wanted in (name, models)]
        if not names:
            raise ValueError(f"selection must be one of the sets, or its name: {name_some(sets)}.")
        self._choose(names[0], 0)

    @property
    def model(self) -> Model:
        """The chosen model. Assign one of those in ``sets.members``."""
        return self._link.model or self.sets.members[self._name][0]

    @model.setter
    def model(self, model: Model) -> None:
        for name, members in self.sets.members.items():
            if model in members:
                return self._choose(name, members.index(model))
        raise ValueError("That model has no dot here. Choose one from sets.members.")

    def _choose(self, name: Hashable, position: int) -> None:
        with self.acting():
            if name != self._name:
                self._name = name
                self._link.reset(self.sets.sets[name])
            self._link.model = model = self.sets.members[name][position]
            self.errors.show(errors_chart(self.sets, (name, position)))
            self.table.mark([name])
            own = f"Its search's own {self.selection.origin.error_name} is {amount(model.error)}."
            self._detail.say(f"Chosen model of {name}", f"{describe(model)}. {own}")
            self._show_by_size()

    def _make_by_size(self) -> ChartView:
        self._by_size = ListedErrorsView().on("pick", lambda id: setattr(self, "model", id))
        self._show_by_size()
        return self._by_size

    def _show_by_size(self) -> None:
        """Only the chosen set: each search measures size and error in its own way."""
        if self._by_size is not None:
            models, members = self.selection, self.sets.members[self._name]
            self._by_size.show_models(models.origin, members, models.count, self.model)

    def _show_table(self) -> None:
        titles = {"best": "Its best", "error_rate": "Error rate", "basis": "Errors from"}
        frame = self.sets.summary.rename(columns=lambda name: titles.get(name, name.title()))
        frame["Errors from"] = frame["Errors from"].replace("exact", "every model")
        frame = frame if self.sets.has_errors else frame[["Models"]]
        frame.insert(0, "Set", list(map(str, frame.index)))
        spec = ".1%" if self.sets.is_rate else ".3f" if self.sets.is_brier else ""
        formats = dict.fromkeys(["Its best", "Low", "Median", "High"], spec)
        formats |= {"Models": ",", "Error rate": ".1%"}
        self.table.show(frame, formats=formats, hints=_HINTS)

    def _state_finding(self, test: tuple[Any, Any] | None) -> None:
        found = self.sets
        sets = {1: "the set", 2: "both sets"}.get(len(found.sets), f"all {len(found.sets)} sets")
        headline = f"No variable is in most models of {sets}"
        if found.agreed:
            headline = f"Most models of {sets} use {name_some(found.agreed, 5)}"
        detail = f"They differ on {name_some(found.disputed, 5)}. " if found.disputed else ""
        warnings = [f"{n}: {note}" for n, own in found.sets.items() for note in own.origin.notes]
        if found.has_errors:
            detail += _errors_text(found, test)
        self.say(headline, detail.strip(), warnings=warnings + [_TRAINING] * (not found.has_errors))


def _errors_text(found: SideBySide, test: tuple[Any, Any] | None) -> str:
    def medians(column: str, text: Callable[[float], str]) -> str:
        return ", ".join(f"{text(e)} for {name}" for name, e in found.summary[column].items())

    figures = medians("median", percent if found.is_rate else amount)
    rates = "error_rate" if found.is_brier else "median"
    beside = f"; the error rate is {medians(rates, percent)}" if found.is_brier else ""
    text = f"The median {found.error_name} is {figures}{beside}."
    if test is None or found.is_regression:
        return text
    n_rows, rate = int(pd.notna(np.asarray(test[1])).sum()), found.summary[rates].mean()
    noise = percent(math.sqrt(rate * (1 - rate) / n_rows))
    return f"{text} On {plural(n_rows, 'row')}, a rate's standard error is about {noise}."
