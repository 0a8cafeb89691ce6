"""The page that judges the models on held-out rows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from rashowidgets.models import Model
from rashowidgets.multiplicity import AuditReport, Judgment
from rashowidgets.plots.audit.judgment import MAX_LINES, judgment_chart, largest_groups
from rashowidgets.runtime.notices import percent, plural
from rashowidgets.runtime.words import amount, value_text
from rashowidgets.widgets.audit.groups import grouping, grouping_menu
from rashowidgets.widgets.layout import Panel, set_visible
from rashowidgets.widgets.views.chart import ChartView
from rashowidgets.widgets.views.controls import Controls
from rashowidgets.widgets.views.table import TableView

_TITLES = {
    "calibration": "Calibration",
    "roc": "ROC curve",
    "precision_recall": "Precision and recall",
    "net_benefit": "Net benefit",
}
_FIGURES = {
    "auc": "AUC",
    "average_precision": "Average precision",
    "brier": "Brier score",
    "mean_squared_error": "Mean squared error",
}
_HINTS = {"Observed": "The mean outcome", "Predicted": "The model's mean prediction"}


class JudgmentPage:
    """Its ``panels``. ``on_change`` is told that `question` would now give another answer."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self.found: Judgment | None = None
        self._picked: int | None = None
        self.controls = Controls()
        self.views = {name: ChartView(name=name, height=200) for name in _TITLES}
        self.table = TableView(label="Performance by group", height=112).on("pick", self._pick)
        self._charts = {n: Panel(_TITLES[n], view, width=200) for n, view in self.views.items()}
        self._summary = Panel("On the audited rows", self.controls, self.table, width=None)
        self.panels = [*self._charts.values(), self._summary]

    def offer(self, report: AuditReport, is_visible: bool) -> None:
        """Fill the menus for new rows."""
        classes, change = report.evidence.classes, lambda _: self._on_change()
        self.controls.choice("by", "Split by", grouping_menu(report.evidence.rows), change)
        if classes is not None and len(classes) > 2:
            labels = classes.tolist()
            self.controls.choice(
                "class", "Class", labels, change, value=labels[report.watched_class() or 0]
            )
        set_visible(self._summary, is_visible)
        for name, panel in self._charts.items():
            set_visible(panel, is_visible and (classes is not None or name == "calibration"))

    def question(self, report: AuditReport, chosen: Model | None) -> Callable[[], Judgment]:
        """What to compute. A model without probabilities gives way to the best that has some."""
        column = self.controls["by"]
        by = None if column is None else grouping(report.evidence.rows, column)
        label = self.controls["class"] if "class" in self.controls.fields else None
        models = filter(None, [chosen, report.reference, *report.listing.members])
        model = next((m for m in models if m.has_probabilities), chosen or report.reference)
        return partial(report.judge, model, by, label)

    def show(self, report: AuditReport, chosen: Model | None, found: Judgment) -> None:
        if self.found is None or not self.found.summary.index.equals(found.summary.index):
            self._picked = None
        self.found, self._cutoff = found, report.cutoff
        who = "the best model that gives probabilities"
        if found.model in (report.reference, chosen):
            who = "the main model" if found.model == report.reference else "the chosen model"
        band = found.scope or plural(found.n_models, "model")
        hints = [f"Lines: {who}. Bands and brackets: {band}."]
        if found.label is not None:
            hints.append(f"Large dots: where it says “{found.label}”.")
        if len(found.summary) > MAX_LINES:
            hints.append(f"The charts show the {MAX_LINES} largest groups.")
        self._summary.explain(*hints, "Click a row to see it alone." * (found.by is not None))
        self._draw()

    def _pick(self, id: int) -> None:
        self._picked = None if id == self._picked else id
        self._draw()

    def _draw(self) -> None:
        found = self.found
        assert found is not None
        groups = largest_groups(found) if self._picked is None else [self._picked]
        for name, view in self.views.items():
            if len(getattr(found, name)):
                is_keyed = found.by is not None and name == "calibration"
                view.show(judgment_chart(found, name, groups, self._cutoff, is_keyed))
        marked = [] if self._picked is None else [self._picked]
        self.table.show(_summary_table(found), formats={"Rows": ","}, hints=_HINTS, marked=marked)


def _summary_table(found: Judgment) -> pd.DataFrame:
    frame, spell = found.summary, amount if found.label is None else percent
    columns: dict[str, Any] = {}
    if found.by is not None:
        columns["Group"] = list(map(value_text, frame.index))
    columns["Rows"] = frame["rows"].to_numpy()
    columns |= {name: list(map(spell, frame[name.lower()])) for name in _HINTS}
    for name in filter(frame.__contains__, _FIGURES):
        ends = frame[[name, f"{name}_low", f"{name}_high"]]
        columns[_FIGURES[name]] = [
            "one class only" if pd.isna(own[0]) else "{} ({} to {})".format(*map(amount, own))
            for own in ends.to_numpy()
        ]
    return pd.DataFrame(columns)
