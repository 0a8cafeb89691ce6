"""The error to expect on new data: a button, a sentence, and the figures behind it."""

from collections.abc import Callable

import pandas as pd

from rashowidgets.models.search import Search
from rashowidgets.plots import validation as plot
from rashowidgets.plots.errors import error_format
from rashowidgets.runtime.notices import percent, plural
from rashowidgets.runtime.words import capitalized
from rashowidgets.widgets.layout import Panel, set_visible
from rashowidgets.widgets.selection import Selection
from rashowidgets.widgets.views.chart import ChartView
from rashowidgets.widgets.views.controls import Controls
from rashowidgets.widgets.views.table import TableView

_SUBJECTS = {"predict": "The search's predictions", "models_[0]": "Its best model"}


class ValidationPanel(Panel):
    """Puts ``search.validate()`` in ``link.validated``. The other arguments are the explorer's.

    It stays hidden where error by size can draw the result among its dots.
    """

    def __init__(
        self, link: Selection, search: Search, toolbar: Controls, run: Callable, remark: Callable
    ) -> None:
        self._link, self._search = link, search
        self._toolbar, self._run, self._remark = toolbar, run, remark
        self.view = ChartView(name="validated", height=320)
        self.table = TableView(label="Validated errors")
        super().__init__("Validated error", self.view, self.table)
        set_visible(self, False)
        hint = "Redo the whole search without some rows, and measure its best models on them"
        toolbar.button("validate", "Validate", self.validate, hint=hint)
        self._state()

    def validate(self) -> None:
        self._state(is_running=True)
        work = self._search.validate
        self._run(
            work, self._show, label="Validating", key="validate", after=self._state, apart=True
        )

    def _show(self, validated: pd.DataFrame) -> None:
        self._link.validated = validated
        origin, is_by_size = self._link.models.origin, "size" in validated
        set_visible(self, not plot.shares_axes(origin, validated))
        set_visible(self.view, is_by_size)
        set_visible(self.table, not is_by_size)
        if is_by_size:
            return self.view.show(plot.validated_chart(validated))
        titles = {
            "model": "Of",
            "error": capitalized(plot.measure(validated)),
            "error_se": "Standard error",
            "baseline_error": "Using no variable",
        }
        frame = validated[list(titles)].replace({"model": _SUBJECTS}).rename(columns=titles)
        spec = error_format(validated["error"].max())
        self.table.show(frame, formats=dict.fromkeys(frame.columns[1:], spec))

    def _state(self, is_running: bool = False) -> None:
        validated = self._link.validated
        self._toolbar.configure("validate", disabled=is_running, hidden=validated is not None)
        if validated is None:
            state = "being computed…" if is_running else "not known yet. Press Validate."
            return self._remark("validation", f"Validated error, to expect on new data: {state}")
        row = validated.iloc[0]
        if "size" in validated:  # that of the search's best model; the lowest would be optimistic
            best = self._search.models_[:1].to_frame()["size"][0]
            row = validated.iloc[(validated["size"] - best).abs().argmin()]
        self._remark("validation", _sentence(row, validated), _warnings(row, validated))


def _sentence(row: pd.Series, validated: pd.DataFrame) -> str:
    """One row's validated error, and what it comes to in a plain figure."""
    spec, measure = error_format(row["error"]), plot.measure(validated)
    figure = f"{row['error']:{spec}} ± {row['error_se']:{spec}}"
    subject = "for the search's predictions"
    if "size" in row:
        size = plural(int(row["size"]), "variable")
        subject = f"with {size}"
        if validated.attrs["notes"]:
            whose = "of the repeated searches, not of these models"
            return f"Validated {measure} {whose}: {figure} with {size}."
    text = f"Validated {measure}, to expect on new data: {figure} {subject}"
    if "error_rate" in row and measure != "error rate":
        rates = percent(row["error_rate"]), percent(validated.attrs["baseline_error_rate"])
        return f"{text}; {rates[0]} wrong, against {rates[1]} with no variable."
    if measure == "mean squared error" and row["baseline_error"] > 0:
        return f"{text}. That is an R² of {1 - row['error'] / row['baseline_error']:.2f}."
    return f"{text}."


def _warnings(row: pd.Series, validated: pd.DataFrame) -> list[str]:
    baseline, notes = row["baseline_error"], list(validated.attrs["notes"])
    no_gain = (
        "On new data these models do not clearly beat using no variable at all, whose "
        f"{plot.measure(validated)} is {baseline:{error_format(baseline)}}. The variables below "
        "may mean nothing."
    )
    return notes if row["beats_baseline"] else [no_gain, *notes]
