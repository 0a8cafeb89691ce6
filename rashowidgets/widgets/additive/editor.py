"""The editor of one shape: drag it or give it a trend, and see whether the model is still good."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rashowidgets.additive.edits import Edit
from rashowidgets.additive.model import EditableModel
from rashowidgets.models import Model
from rashowidgets.models.additive import OTHER
from rashowidgets.models.errors import default_measure
from rashowidgets.models.summaries import labeled_rows, read_held_out
from rashowidgets.plots.additive.charts import effect_title, own_domain
from rashowidgets.plots.additive.figure import draw_shape
from rashowidgets.plots.errors import error_format
from rashowidgets.plots.style import plain
from rashowidgets.runtime.notices import percent, plural
from rashowidgets.runtime.words import number
from rashowidgets.table.variable import UNSEEN
from rashowidgets.widgets.additive.shapes import ShapesPanel
from rashowidgets.widgets.explorer import Explorer
from rashowidgets.widgets.layout import Panel
from rashowidgets.widgets.views.view import View, state

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class ShapeEditorView(View):
    """Positions in its actions are those of the chart's ``stops``, or of ``edits``.

    The actions are ``"point"`` with ``at`` and ``effect``, ``"trend"`` with ``trend`` and ``span``
    (two positions, or None for all), ``"remove"`` with ``at``, ``"undo"`` and ``"reapply"``.
    """

    bundle = "editor"
    timeless = ("undo",)

    chart: dict[str, Any] | None = state()
    domain: Sequence[float] = state((-1, 1))
    unit = state("")
    gauge: dict[str, Any] | None = state()
    edits: Sequence[str] = state(())
    can_undo = state(False)
    reapply = state("")
    answers = state(0)  # tells the page that its preview is over, even if nothing changed
    height = state(280)

    @property
    def still_size(self) -> tuple[float, float] | None:
        return (4.2, 2.8) if self.chart and self.edits else None

    def draw(self, ax: Axes) -> None:
        if chart := self.chart:
            draw_shape(chart, (self.domain[0], self.domain[1]), ax)
            ax.set_xlabel(plain("\n".join([chart["name"], *self.edits[-3:]])))


class ShapeEditorPanel(Panel):
    """Edits the shape that is open in ``shapes``, and makes the result the chosen model."""

    def __init__(self, explorer: Explorer, shapes: ShapesPanel, width: int | None = 480) -> None:
        self.link, self._shapes = explorer.link, shapes
        self._history: list[Model] = []
        self._shown: EditableModel | None = None
        self._last_edited: EditableModel | None = None
        self._meant: tuple[Any, ...] = ()
        self._test, self._test_name = (
            None,
            "Training" if explorer.has_only_training_rows else "Test",
        )
        if explorer.test is not None:
            models = self.link.models
            self._test = labeled_rows(models.schema, *read_held_out(explorer.test, models))
        self.view = view = ShapeEditorView(laptop_height=226)
        for action in ("point", "trend", "remove", "reapply"):
            view.on(action, getattr(self, f"_{action}"))
        view.on("undo", self.undo)
        super().__init__("Edit", view, width=width)
        shapes.on_open = self._show
        self._show()

    def undo(self) -> None:
        if self._history:
            self._shown = self._last_edited = None  # so that the step back is not recorded
            self.link.model = self._history.pop()

    def _show(self) -> None:
        model, shape, view = self._shapes.model, self._shapes.opened, self.view
        if (
            (before := self._shown) is not model
            and before
            and (before.edits or (model and model.edits))
        ):
            self._history.append(before)
        self._shown = model
        self._last_edited = model if model and model.edits else self._last_edited
        chart = self._shapes.charts.describe(model, shape) if model and shape else None
        with view.hold_sync():
            meant = model and model.original, shape and shape.columns, self._shapes.label
            meant += (chart and chart.get("stops", {}).get("texts"),)  # type: ignore[assignment]
            if meant != self._meant:
                view.invalidate()
            self._meant, view.chart = meant, chart
            view.domain = own_domain(chart)
            view.unit = effect_title(model, self._shapes.label) if model else ""
            view.gauge = self._gauge(model) if model else None
            view.edits = [repr(edit) for edit in model.edits] if model else []
            view.can_undo = bool(self._history)
            waiting = self._edits_to_reapply()
            view.reapply = f"Apply your {plural(len(waiting), 'edit')} here" if waiting else ""
        is_pair = chart is not None and "grid" in chart
        hint = "Drag it, or drag beside it to mark a range."
        self.heading.say(
            "Edit" if chart is None else chart["name"] if is_pair else f"Edit {chart['name']}",
            "A pair cannot be edited." if is_pair else hint * bool(chart),
        )

    def _gauge(self, model: EditableModel) -> dict[str, Any]:
        """Errors as shares of the tolerance, counted from the best model."""
        best, room = model.training.best, model.training.bound - model.training.best
        before, now = ((each.error - best) / (room or 1e-300) for each in (model.original, model))
        used = f"{percent(now, 0)} of" if now < 2 else f"{number(min(now, 999), '.2g')} times"
        text = f"{'Still good' if model.edits else 'Good'}" if model.is_good else "No longer good"
        details = [f"Uses {'over ' * (now > 999)}{used} the tolerance."]
        if self._test is not None and model.edits:
            measure = default_measure(model.schema)
            old, new = measure.errors([model.original, model], *self._test)
            spec = error_format(old)
            details.append(f"{self._test_name} {measure.words} {old:{spec}} → {new:{spec}}.")
        return {
            "before": before,
            "now": min(now, 2),
            "good": model.is_good,
            "verdict": text,
            "text": " ".join(details),
        }

    def _edits_to_reapply(self) -> list[Edit]:
        model, edited = self._shapes.model, self._last_edited
        if model is None or edited is None or model.edits:
            return []
        return [edit for edit in edited.edits if edit.column in model.columns]

    def _point(self, at: int, effect: float) -> None:
        self._edit([at], effects=np.array([float(effect)]))

    def _trend(self, trend: str, span: list[int] | None) -> None:
        chart = self.view.chart or {}
        self._edit(
            span or ([0, chart["ordered"] - 1] if chart.get("ordered") else None), trend=trend
        )

    def _edit(self, positions: list[int] | None, **what: Any) -> None:
        model, shape, label = self._shapes.model, self._shapes.opened, self._shapes.label
        if model is None or shape is None:
            return
        column, variable = shape.columns[0], model.schema.variables[shape.columns[0]]
        try:
            if positions is None:
                self.link.model = model.edit(variable.name, label=label, **what)
                return
            values = self._shapes.charts.stops(model, column)[positions]
            if variable.is_categorical and (values == UNSEEN).any():
                raise ValueError(f"{OTHER} stands for many rare categories. Edit one in Python.")
            edit = Edit(variable, column, model.output_of(label), label, values, **what)
            self.link.model = model.with_edit(edit)
        finally:
            self.view.answers += 1

    def _remove(self, at: int) -> None:
        if model := self._shapes.model:
            self.link.model = model.with_edits(model.edits[:at] + model.edits[at + 1 :])
            self.view.invalidate()
            if not self._shapes.model.edits:
                self._last_edited, self.view.reapply = None, ""

    def _reapply(self) -> None:
        if model := self._shapes.model:
            self.link.model = model.with_edits(self._edits_to_reapply())
