"""The rows in dispute, and one of them before two models."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.models import Model
from rashowidgets.models.tree import BaseTree
from rashowidgets.multiplicity import AuditReport
from rashowidgets.multiplicity.decisions.dispute import Dispute
from rashowidgets.multiplicity.decisions.rows import verdict_frame
from rashowidgets.plots.audit.clouds import describe
from rashowidgets.plots.audit.rows import dispute_chart, rival_names
from rashowidgets.plots.audit.variables import used_variables
from rashowidgets.runtime.notices import name_some, percent
from rashowidgets.runtime.words import GLOSSARY, amount, value_text
from rashowidgets.table.variable import UNSEEN
from rashowidgets.widgets.layout import Panel, Text, panel_flex, set_visible
from rashowidgets.widgets.views.chart import ChartView
from rashowidgets.widgets.views.controls import Controls
from rashowidgets.widgets.views.table import MAX_ROWS, TableView
from rashowidgets.widgets.views.tree import TreeView

_TITLES = {"reference": "Main model", "low": "Low", "high": "High"}
_HINTS = {
    "Disagree": "The share of the models that contradict the main model on this row",
    "Main model": f"What it predicts. {GLOSSARY['main model']}",
}


class RowsPanel(Panel):
    """The table's ids are row positions."""

    def __init__(self, on_row: Callable[[int], None]) -> None:
        self.view = TableView(label="Rows by disagreement", height=320)
        self.view.on("pick", lambda id: on_row(id))
        super().__init__("Rows in dispute", self.view, hint="Click one to see why.", width=290)

    def show(self, report: AuditReport, row: int | None) -> None:
        frame = verdict_frame(report.conflict)
        order = np.argsort(-frame["disagreement"].to_numpy(), kind="stable")[:MAX_ROWS]
        names = ["reference"] if report.margin is None else ["low", "high"]
        shown = frame.iloc[order][[*names, "observed"]].set_axis(order)
        shown.columns = pd.Index([*(_TITLES[name] for name in names), "Actual"])
        shown.insert(0, "Disagree", frame["disagreement"].to_numpy()[order])
        shown.insert(0, "Row", frame.index[order].to_flat_index())
        scope = "" if report.conflict.shares.is_exact else f"Among {report.listing.scope}."
        cut = f"The most disputed of {len(frame):,}. " * (len(frame) > MAX_ROWS)
        formats = {"Disagree": ".1%"}
        look: dict[str, Any] = {"formats": formats, "hints": _HINTS, "bars": ["Disagree"]}
        marked = [order[0] if row is None else row]
        self.view.show(shown, caption=cut + scope, marked=marked, **look)

    @property
    def first(self) -> int:
        return int(self.view.frame.index[0])


class DisputePanel(Panel):
    """Two models on one row, and the controls that edit it."""

    def __init__(
        self, on_edit: Callable[[dict[Hashable, Any]], None], on_model: Callable[[Model], None]
    ) -> None:
        self._on_edit = on_edit
        self.models: list[Model] = []
        self._position: int | None = None
        self.verdicts = TableView(label="The two models", height=110)
        self.verdicts.on("pick", lambda id: on_model(self.models[id]))
        self.pushes = ChartView(name="dispute", height=165).on("pick", lambda id: self._offer(id))
        self.contrast, self.editor = Text(), Controls()
        self.trees = TreeView()
        views = self.verdicts, self.contrast, self.editor, self.pushes, self.trees
        super().__init__("One row", *views, width=360)
        self.add_class("rw-rivals")

    def show(
        self,
        report: AuditReport,
        row: int,
        changes: dict[Hashable, Any],
        dispute: Dispute,
        outcome: tuple[np.ndarray, float],
        with_errors: bool,
    ) -> None:
        self.models, self._changes, self._row = dispute.models, changes, report.edit(row, changes)
        title = f"Row {self._row.index[0]}{', edited' * bool(changes)}"
        self.heading.say(title, _outcome_text(report, dispute, *outcome), "The marked row")
        found, is_share = dispute.verdicts, report.margin is None
        names = rival_names(report)
        frame = pd.DataFrame({"Model": names[: len(found)], "Predicts": found["prediction"]})
        if is_share and found["score"].notna().any():
            frame[f"P({dispute.label})"] = found["score"]
        frame = frame.assign(Error=found["error"], Size=[model.size for model in dispute.models])
        frame = frame if with_errors else frame.drop(columns="Error")
        self.contrast.say(hint=_contrast_text(names, dispute.models))
        formats = dict.fromkeys([f"P({dispute.label})", "Error"], ".1%") if is_share else {}
        hints = {"Error": f"Its {report.evidence.error_name} on the audited rows"}
        self.verdicts.show(frame, formats=formats, hints=hints)
        self.pushes.show(dispute_chart(report, dispute) if len(dispute.pushes) else None)
        self._draw_trees(names)

        used = [] if report.listing.is_stored else used_variables(report)
        variables = [*dispute.pushes.index, *changes, *used]
        self._variables = {str(name): name for name in variables}
        before = self.editor["variable"] if row == self._position and self.editor.fields else None
        self._position = row
        if variables:
            self._offer(before if before in variables else variables[0])

    def _draw_trees(self, names: tuple[str, str]) -> None:
        """Two trees explain themselves better than any bars: each with the row's path."""
        trees = [model for model in self.models if isinstance(model, BaseTree)]
        are_trees = len(trees) == len(self.models)
        for view in (self.pushes, self.contrast):
            set_visible(view, not are_trees)
        set_visible(self.trees, are_trees)
        self.layout.flex = "3000 1 360px" if are_trees else panel_flex(self.width)["flex"]
        self.trees.show(
            trees if are_trees else [],
            titles=names[: len(trees)] * are_trees,
            captions=[""] * len(trees) * are_trees,
            row=self._row,
            widest=400,
        )

    def _offer(self, name: Hashable) -> None:
        """Show the field that suits a variable, holding the row's present value."""
        (column,) = self._row.schema.columns([name])
        variable, value = self._row.schema.variables[column], self._row.column(column)[0]
        editor, change = self.editor, partial(self._change, name)
        # A control keeps its kind in the page, so each kind has a name of its own.
        with editor.hold_sync():
            editor.remove(*editor.fields)
            editor.choice("variable", "What if", self._variables, self._offer, value=name)
            if variable.kind == "numeric":
                brief = float(f"{value:.7g}") if abs(value) < 1e4 else value
                editor.number("number", "were", change, value=brief, placeholder="missing")
            elif variable.kind == "date":
                editor.text(
                    "date", "were", partial(self._change_date, name), value=variable.format(value)
                )
            else:
                cells = variable.categories or (False, True)
                options = {str(cell): cell for cell in cells} | {"(missing)": None}
                now = cells[int(value)] if value >= 0 else None
                if value == UNSEEN:
                    now = options["(as it is)"] = self._row.frame[name].iloc[0]
                editor.choice("category", "were", options, change, value=now)
            for edited, cell in self._changes.items():
                text = f"{edited} = {cell if isinstance(cell, float) else value_text(cell)}"
                editor.chip(f"undo {edited!r}", text, partial(self._undo, edited), tint="chosen")

    def _change(self, name: Hashable, cell: Any) -> None:
        self._on_edit(self._changes | {name: cell})

    def _change_date(self, name: Hashable, text: str) -> None:
        self._change(name, pd.Timestamp(text) if text.strip() else pd.NaT)

    def _undo(self, name: Hashable) -> None:
        self._on_edit({other: cell for other, cell in self._changes.items() if other != name})


def _contrast_text(titles: tuple[str, str], models: list[Model]) -> str:
    """The models' names if they have any, or else the variables that only one of them uses."""
    parts = []
    for title, model, other in zip(titles, models, models[::-1], strict=False):
        own = [name for name in model.variables if name not in other.variables]
        if hasattr(model, "name") or len(models) == 1:
            lacks = model.schema.classes is not None and not model.has_probabilities
            parts.append(f"{title}: {describe(model)}{', which gives no probabilities' * lacks}.")
        elif own:
            parts.append(f"Only the {title.lower()} uses {name_some(own, 3)}.")
    return " ".join(parts) or "Both use the same variables."


def _outcome_text(report: AuditReport, dispute: Dispute, shares: np.ndarray, dissent: float) -> str:
    models = "models" if report.conflict.shares.is_exact else "measured models"
    if report.margin is not None:
        return f"The {models} predict from {amount(shares[0])} to {amount(shares[-1])}."
    if not dissent:
        return f"All the {models} predict {dispute.verdicts['prediction'][0]}."
    return f"{percent(dissent)} of the {models} contradict the main model."
