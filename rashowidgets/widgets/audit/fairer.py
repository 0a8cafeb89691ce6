"""The page on the search for a fairer model."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rashowidgets.models import Model
from rashowidgets.multiplicity import Alternative, AuditReport
from rashowidgets.plots.audit.fairer import SIDES, carriers_chart, search_chart
from rashowidgets.table.weights import subset
from rashowidgets.widgets.audit.groups import gap_menu, impact_table
from rashowidgets.widgets.layout import Panel, Text, set_visible
from rashowidgets.widgets.saving.exports import ExportButtons
from rashowidgets.widgets.views.chart import ChartView
from rashowidgets.widgets.views.controls import Controls
from rashowidgets.widgets.views.table import TableView

_TOPICS = "Found", "Searched", "Rejected"
_MOST_VARIABLES = 5


class FairerPage:
    """Its ``panels``. ``on_change`` is told that `question` would now give another answer."""

    def __init__(
        self,
        on_change: Callable[[], None],
        on_model: Callable[[Model], None],
        run: Callable[..., None],
    ) -> None:
        self._on_change, self._on_model = on_change, on_model
        self.found: Alternative | None = None
        self.controls, self.record = Controls(), {topic: Text() for topic in _TOPICS}
        self.tried = ChartView(name="fairer_search", height=185)
        self.tried.on("pick", lambda id: on_model(self._report.listing.members[id]))
        self.carriers = ChartView(name="gap_carriers", height=140)
        self.impact = TableView(label="Impact ratios", height=140)
        self.exports = ExportButtons(
            run, lambda: self.found.model if self.found else None, self._card
        )
        texts = self.record.values()
        self.finding = Panel("Searching", self.controls, *texts, self.exports, width=480)
        self._details = [
            Panel("First half", self.tried, hint="Each model at the same rate.", width=340),
            Panel("Second half", self.impact, hint="Brackets are 95% intervals.", width=480),
            Panel("What carries the gap", self.carriers, width=340),
        ]
        self.panels = [self.finding, *self._details]
        self.clear(False)

    def clear(self, is_visible: bool) -> None:
        """Take back a finding that no longer holds."""
        self.found = None
        set_visible(self.finding, is_visible)
        self.finding.heading.say("Looking for a fairer model…")
        for text in self.record.values():
            text.say()
        for part in (self.exports, *self._details):
            set_visible(part, False)
        self.controls.remove("choose")

    def question(self, report: AuditReport) -> Callable[[], Alternative]:
        def search() -> Alternative:
            found = report.alternative(gap)
            _ = found.record, found.groups
            return found

        gap = gap_menu(self.controls, report, lambda _: self._on_change())
        return search

    def _card(self) -> dict[str, Any]:
        """It is measured on the rows that had no part in the choice, at the model's own cutoff."""
        assert self.found is not None
        evidence, at = self._report.evidence, self.found.confirming_rows
        y = evidence.rows.schema.decode_target(evidence.truth[at])
        test = evidence.rows.take(at), y, {"sample_weight": subset(evidence.weights, at)}
        return {"test": test, "cutoff": self.found.export_cutoff, "models": self._report.models}

    def show(self, report: AuditReport, found: Alternative) -> None:
        self._report, self.found, record = report, found, found.record
        self.finding.heading.say(found.headline)
        for topic, text in self.record.items():
            text.say(hint=f"{topic}: {record[topic]}" if topic in record else "")
        if found.model is not None:
            hint = "Show it in the other views. They keep the audit's cutoff, not this model's own."
            self.controls.button(
                "choose", "Choose it", partial(self._on_model, found.model), hint=hint
            )
            is_whole = found.cutoff is None or found.export_cutoff is not None
            set_visible(self.exports, is_whole and not report.listing.is_stored)
        has = [bool(record), bool(record) and found.is_rate, "Carried by" in record]
        for panel, is_visible in zip(self._details, has, strict=True):
            set_visible(panel, is_visible)
        self.tried.show(search_chart(found) if has[0] else None)
        self.carriers.show(carriers_chart(found, _MOST_VARIABLES) if has[2] else None)
        if has[1]:
            table = impact_table(found.groups, found.favorable).drop(columns="Gap")
            sides = found.groups.index.get_level_values("model")
            table.insert(0, "Model", [SIDES[side][0] for side in sides])
            self.impact.show(table)
