"""The panels on variables: importance, substitutes and partial dependence."""

from collections.abc import Callable, Hashable
from typing import Any

from rashowidgets.models import Model
from rashowidgets.multiplicity import AuditReport
from rashowidgets.plots.audit import variables as charts
from rashowidgets.widgets.layout import Panel
from rashowidgets.widgets.views.chart import ChartView
from rashowidgets.widgets.views.controls import Controls

MAX_RANGES = 16
CHART_HEIGHT = 275
_NO_VARIABLE = "These models use no variable."


def variable_menu(report: AuditReport, *shown: Hashable) -> dict[str, Hashable]:
    return {str(name): name for name in [*charts.used_variables(report), *shown]}


class ReliancePanel(Panel):
    def __init__(self, on_variable: Callable[[Hashable], None]) -> None:
        self.view = ChartView(name="importance", height=CHART_HEIGHT + 34, empty=_NO_VARIABLE)
        self.view.on("pick", lambda id: on_variable(id))
        super().__init__("Importance", self.view, width=340)

    def show(self, report: AuditReport, with_importance: bool) -> None:
        count = len(charts.used_variables(report))
        cut = f"Top {MAX_RANGES} of {count:,}." if count > MAX_RANGES else ""
        title, hint = (
            ("Importance", "The dot is the main model.") if with_importance else ("Use", "")
        )
        self.heading.say(title, f"{hint} {cut}".strip())
        chart = charts.reliance_chart if with_importance else charts.usage_chart
        self.view.show(chart(report, MAX_RANGES) if count else None)


class CloudPanel(Panel):
    def __init__(self, on_model: Callable[[Model], None]) -> None:
        self.pair: list[Hashable] = []
        self.controls = Controls()
        self.view = ChartView(name="substitutes", height=CHART_HEIGHT)
        self.view.on("pick", lambda id: on_model(self._report.listing.members[id]))
        hint = "The cloud falls if they trade off."
        super().__init__("Substitutes", self.controls, self.view, hint=hint)

    def offer(self, report: AuditReport) -> None:
        """Fill the menus, and keep the present pair if the models still use it."""
        if not self.pair or not set(self.pair) <= set(charts.used_variables(report)):
            self.pair = charts.substitutes(report)
        menu = variable_menu(report, *self.pair)
        with self.controls.hold_sync():
            for name, value in zip(("Across", "Up"), self.pair, strict=True):
                self.controls.choice(name.lower(), name, menu, self._choose, value=value)

    def show(self, report: AuditReport, chosen: Model | None) -> None:
        self._report, self._chosen = report, chosen
        with self.view.hold_sync():
            self.view.invalidate()  # the dots' positions may mean other models now
            self.view.show(charts.cloud_chart(report, self.pair[0], self.pair[1], chosen))

    def _choose(self, _: Hashable) -> None:
        self.pair = [self.controls["across"], self.controls["up"]]
        self.show(self._report, self._chosen)


class DependencePanel(Panel):
    def __init__(self, on_variable: Callable[[Hashable], None]) -> None:
        self._on_variable = on_variable
        self.controls = Controls()
        self.view = ChartView(name="dependence", height=CHART_HEIGHT)
        super().__init__("Partial dependence", self.controls, self.view)

    def offer(self, report: AuditReport, variable: Hashable) -> None:
        controls, classes = self.controls, report.evidence.classes
        menu = variable_menu(report, variable)
        with controls.hold_sync():
            controls.choice("variable", "On", menu, self._on_variable, value=variable)
            if classes is not None and len(classes) > 2 and "class" not in controls.fields:
                labels, at = classes.tolist(), report.watched_class() or 0
                controls.choice("class", "Class", labels, self._redraw, value=labels[at])

    def show(self, report: AuditReport, variable: Hashable, chosen: Model | None) -> None:
        self._shown = report, variable, chosen
        self._redraw()

    def _redraw(self, _: Any = None) -> None:
        report, variable, chosen = self._shown
        label = self.controls["class"] if "class" in self.controls.fields else None
        chart = charts.dependence_chart(report, variable, label, chosen)
        with self.view.hold_sync():
            self.view.height = max(CHART_HEIGHT, 14 * len(chart.y.categories or ()) + 46)
            self.view.show(chart)
        many = len(report.listing) > charts.MAX_CURVES
        noun = "model" if report.listing.is_whole else "measured model"
        lines = f"{charts.MAX_CURVES} {noun}s, in a band of all" if many else f"A line per {noun}"
        if shown := len(chart.y.categories or ()):
            known = len(report.trace(variable, label).variable.categories)
            lines = f"The {noun}s' range" + f", for {shown} of {known:,} categories" * (
                shown < known
            )
        if 0 < report.listing.n_with_probabilities < len(report.listing):
            lines += (
                " with probabilities" if lines.endswith("model") else ", if they give probabilities"
            )
        self.explain(f"{lines}.")
