"""The view of an ordinary chart."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile
from typing import TYPE_CHECKING, Any

import traitlets

from rashowidgets.plots.chart import Chart
from rashowidgets.plots.marks import Mark, Points
from rashowidgets.runtime.words import meaning
from rashowidgets.widgets.views.view import View, state

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BACKDROP_POINTS = 1500


class ChartView(View):
    """Show a :class:`~rashowidgets.plots.chart.Chart`, with tooltips and keyboard access.

    Its actions are ``"pick"`` with ``id``, for marks that have ``ids``, and ``"brush"`` with ``x``
    and ``y``, each ``(low, high)``, or None when the brush is cleared. A draggable rule reports
    ``"drag"`` with ``at``. With a ``name``, it is among its app's ``charts``.
    """

    bundle = "chart"
    timeless = ("area", "drag")

    chart = traitlets.Instance(Chart, allow_none=True)
    spec: dict[str, Any] | None = state()
    backdrop: Sequence[dict[str, Any]] = state(())
    box: dict[str, list[float]] | None = state()
    height = state(240)
    empty = state("")

    def __init__(self, chart: Chart | None = None, name: str = "", **traits: Any) -> None:
        self.name = name
        super().__init__(**traits)
        self.show(chart)

    @property
    def still_size(self) -> tuple[float, float] | None:
        return None if self.chart is None else (5.0, self.height / 90 + 0.4)

    def show(self, chart: Chart | None) -> None:
        """Replace the chart. None shows the text of ``empty``."""
        with self.hold_sync():
            if _ids(chart) != _ids(self.chart):
                self.invalidate()
            backdrop = _backdrop(chart)
            if backdrop != _backdrop(self.chart):
                self.backdrop = list(map(_fields, backdrop))
            self.spec = None if chart is None else _spec(chart)
            self.chart = chart

    def draw(self, ax: Axes) -> None:
        if self.chart is not None:
            self.chart.draw(ax)

    def _on_item(self, mark: int, item: int) -> None:
        self.emit("pick", id=_ids(self.chart)[mark][item])

    def _on_area(self, x: list[float] | None, y: list[float] | None) -> None:
        self.box = {"x": x, "y": y} if x and y else None
        self.emit("brush", x=x and tuple(x), y=y and tuple(y))


def _backdrop(chart: Chart | None) -> list[Mark]:
    """The first marks, if they are so many inert points that they are sent only when replaced."""
    marks = list(takewhile(_is_inert, chart.marks if chart else ()))
    return marks if sum(len(mark.extent()[0]) for mark in marks) > BACKDROP_POINTS else []


def _is_inert(mark: Mark) -> bool:
    plain = isinstance(mark, Points) and mark.shades is None and not mark.hollow
    return plain and mark.ids is None and mark.tips is None and mark.color != "ink"


def _foreground(chart: Chart | None) -> list[Mark]:
    return [] if chart is None else list(chart.marks[len(_backdrop(chart)) :])


def _ids(chart: Chart | None) -> dict[int, list[Any]]:
    return {at: list(m.ids) for at, m in enumerate(_foreground(chart)) if m.ids is not None}


def _fields(mark: Mark) -> dict[str, Any]:
    kind = type(mark).__name__.lower()
    added = {"kind": kind, "pickable": mark.ids is not None, "meaning": meaning(mark.label)}
    return vars(mark) | added | {"ids": None}


def _spec(chart: Chart) -> dict[str, Any]:
    x, y = (vars(axis) | {"meaning": meaning(axis.title)} for axis in chart.axes())
    marks = list(map(_fields, _foreground(chart)))
    return {"x": x, "y": y, "marks": marks, "description": chart.description}
