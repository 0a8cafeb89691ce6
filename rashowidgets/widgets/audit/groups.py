"""The panels on groups of rows: error against disparity, and one model's rates."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.models import Model
from rashowidgets.multiplicity import AuditReport
from rashowidgets.multiplicity.fairness.impact import favorable_class
from rashowidgets.multiplicity.groups import MAX_GROUPS, Groups
from rashowidgets.plots.audit.groups import disparity_chart
from rashowidgets.runtime.words import value_text
from rashowidgets.table import Rows
from rashowidgets.widgets.audit.variables import CHART_HEIGHT
from rashowidgets.widgets.layout import Panel, set_visible
from rashowidgets.widgets.views.chart import ChartView
from rashowidgets.widgets.views.controls import Controls
from rashowidgets.widgets.views.table import TableView

MAX_OFFERED = 200
_NO_GROUPS = "Choose a column under Groups, to see how differently each model treats its groups."
_FEW_VALUES = 12
_GLANCE = 2000  # rows, in which a column of names or IDs gives itself away
_TITLES = {
    "ambiguity": "In dispute",
    "positive_rate": "Positives",
    "error_rate": "Errors",
    "false_positive_rate": "False positives",
    "false_negative_rate": "False negatives",
    "mean_prediction": "Mean prediction",
    "mean_squared_error": "Mean squared error",
    "rows": "Rows",
}
_HINTS = {"Gap": "How far it is below the most favored group. Brackets are 95% intervals."}


class DisparityPanel(Panel):
    """``on_groups`` gets what ``sensitive=`` takes; ``on_brush`` is told that `brushed` changed."""

    def __init__(
        self,
        on_groups: Callable[[Any], None],
        on_brush: Callable[[], None],
        on_model: Callable[[Model], None],
    ) -> None:
        self._on_groups, self._on_brush = on_groups, on_brush
        self.controls = Controls()
        self.view = ChartView(name="disparity", height=CHART_HEIGHT, empty=_NO_GROUPS)
        self.view.on("pick", lambda id: on_model(self._report.listing.members[id]))
        self.view.on("brush", lambda x, y: on_brush())
        super().__init__("Error against disparity", self.controls, self.view, width=320)

    def offer(self, report: AuditReport) -> None:
        """List the report's own groups, and then the columns that could make groups."""
        self._rows, given = report.evidence.rows, report.evidence.groups
        menu = grouping_menu(self._rows)
        if given is not None:
            menu[str(given.name)] = given
        self._in_force = given
        self.controls.choice("groups", "Groups", menu, self._choose, value=given)

    def settle(self, is_applied: bool) -> None:
        """After a choice of groups was refused or cancelled, go back to those on show."""
        if is_applied:
            self._in_force = self.controls["groups"]
        self.controls["groups"] = self._in_force

    def _choose(self, choice: Groups | int | None) -> None:
        self._on_groups(grouping(self._rows, choice) if isinstance(choice, int) else choice)

    def brushed(self, report: AuditReport) -> np.ndarray | None:
        """The positions of the listed models under the brush, or None without one."""
        if not self.view.box or report.evidence.groups is None:
            return None
        frame, box = report.disparities, self.view.box
        inside = frame[self.controls["gap"]].between(*box["x"]) & frame["error"].between(*box["y"])
        return np.flatnonzero(inside)

    def show(self, report: AuditReport, chosen: Model | None) -> None:
        self._report, groups = report, report.evidence.groups
        if groups is None:
            self.controls.remove("gap")
            self.explain()
            return self.view.show(None)
        gap = gap_menu(self.controls, report, self._change_gap)
        evidence, hint = report.evidence, "Click or drag to select."
        if evidence.classes is not None and evidence.positive is None and gap != "error_rate":
            hint += " Each class is positive in turn; the widest gap counts."
        self.explain(hint)
        with self.view.hold_sync():
            self.view.invalidate()  # the dots' positions may mean other models now
            self.view.show(disparity_chart(report, gap, chosen, self.brushed(report)))

    def _change_gap(self, _: str) -> None:
        self.view.box = None
        self._on_brush()


class RatesPanel(Panel):
    """What the gaps are made of: the rates of one model in each group."""

    def __init__(self, on_favorable: Callable[[int], None]) -> None:
        self._on_favorable, self.controls = on_favorable, Controls()
        self.impact = TableView(label="Impact ratios by group", height=CHART_HEIGHT // 2)
        self.view = TableView(label="Rates by group", height=CHART_HEIGHT // 2)
        super().__init__("By group", self.controls, self.impact, self.view, width=520)

    def show(self, report: AuditReport, chosen: Model | None) -> None:
        evidence = report.evidence
        set_visible(self, evidence.groups is not None)
        if evidence.groups is None:
            return
        found = report.by_group(chosen)
        frame = found[[name for name in found if name in _TITLES]].rename(columns=_TITLES)
        rates = frame.columns[1:] if report.margin is None else ["In dispute"]
        frame.insert(0, "Group", _names(found))
        who = "main model" if chosen in (None, report.reference) else "chosen model"
        hint = f"The rates of the {who}."
        if evidence.classes is not None and evidence.positive is not None:
            hint += f" Positive is “{evidence.classes[evidence.positive]}”."
        favorable = favorable_class(evidence)
        set_visible(self.impact, favorable is not None)
        if evidence.classes is not None and favorable is not None:
            self.impact.show(impact_table(found, evidence.classes[favorable]), hints=_HINTS)
            menu = {str(label): code for code, label in enumerate(evidence.classes)}
            self.controls.choice(
                "favorable", "People want", menu, self._on_favorable, value=favorable
            )
        self.heading.say(f"By {evidence.groups.name}", hint)
        caption = "" if report.conflict.onsets.is_exact else "More rows may be in dispute."
        formats = dict.fromkeys(rates, ".1%") | {"Rows": ","}
        self.view.show(frame, formats=formats, caption=caption)


def _names(frame: pd.DataFrame) -> list[str]:
    names = frame.index.get_level_values(-1)
    return [value_text(n) + " (small)" * s for n, s in zip(names, frame["small"], strict=True)]


def impact_table(frame: pd.DataFrame, favorable: Any) -> pd.DataFrame:
    """An `impact_frame` as text. The group that is the standard has no interval."""

    def texts(values: pd.DataFrame, spec: str) -> list[str]:
        return [
            ""
            if np.isnan(own)
            else f"{own:{spec}}" + f" ({low:{spec}} to {high:{spec}})" * int(low < high)
            for own, low, high in values.to_numpy()
        ]

    columns = {
        "Group": _names(frame),
        f"Gets “{favorable}”": [f"{rate:.1%}" for rate in frame["favorable_rate"]],
        "Gap": texts(frame[["gap", "gap_low", "gap_high"]], ".1%"),
        "Impact ratio": texts(frame[["impact_ratio", "impact_low", "impact_high"]], ".2f"),
    }
    return pd.DataFrame(columns)


def gap_menu(controls: Controls, report: AuditReport, on_change: Callable[[str], None]) -> str:
    """Offer the report's gaps, and give the one that is chosen."""
    menu = {_TITLES[gap]: gap for gap in report.disparities.columns[1:]}
    gap = controls["gap"] if "gap" in controls.fields else None
    gap = gap if gap in menu.values() else report.disparities.columns[1]
    controls.choice("gap", "Gap", menu, on_change, value=gap)
    return str(gap)


def grouping_menu(rows: Rows) -> dict[str, Any]:
    """The positions of the columns that could make groups."""
    menu: dict[str, Any] = {"(none)": None}
    for at, (name, cells) in enumerate(rows.frame.iloc[:, :MAX_OFFERED].items()):
        if _has_order(cells) or cells[:_GLANCE].nunique() <= MAX_GROUPS:
            menu[str(name)] = at
    return menu


def _has_order(cells: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(cells) or pd.api.types.is_datetime64_any_dtype(cells)


def grouping(rows: Rows, position: int) -> pd.Series:
    """A column's own values or, if they are many and have an order, the two sides of the median."""
    cells = rows.frame.iloc[:, position]
    if not _has_order(cells) or cells.nunique() <= _FEW_VALUES:
        return cells
    middle = cells.quantile(0.5, "lower")
    if middle == cells.max():
        middle = cells[cells < middle].max()
    text = f"{middle:,.6g}" if isinstance(middle, float) and abs(middle) < 1e5 else f"{middle}"
    text = text.removesuffix(".0").removesuffix(" 00:00:00")
    return (cells > middle).map({False: f"up to {text}", True: f"over {text}"}).where(cells.notna())
