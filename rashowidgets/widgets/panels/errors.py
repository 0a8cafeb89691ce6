"""Error by size, with a threshold to drag and a brush."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rashowidgets.models import ModelSet
from rashowidgets.plots import errors as plot
from rashowidgets.plots.chart import Chart
from rashowidgets.plots.marks import Mark, Points, Rule
from rashowidgets.plots.validation import shares_axes, validated_marks
from rashowidgets.runtime.notices import plural
from rashowidgets.widgets.panels.linked import LinkedPanel
from rashowidgets.widgets.selection import BOUNDS, Selection
from rashowidgets.widgets.views.chart import ChartView

MAX_NAMED = 300
_HINT = "Drag the error limit, or brush an area."


class ErrorPanel(LinkedPanel):
    """A dot for each model: the selected ones in color, over the rest of the set.

    ``behind`` replaces that backdrop with dots of the caller's, such as every evaluated model.
    ``marks`` are drawn in front, and so is the validated error once it is known.
    """

    def __init__(
        self,
        link: Selection,
        *,
        behind: Sequence[Points] = (),
        marks: Sequence[Mark] = (),
        width: int | None = 460,
    ) -> None:
        self.view = ChartView(name="errors", height=278, laptop_height=195)
        self.view.on("pick", self._pick).on("brush", self._brush).on("drag", self._drag)
        self._given, self._marks = list(behind), list(marks)
        self._pool: ModelSet | None = None
        self._picked: tuple[Any, int] = (None, 0)
        super().__init__(link, "Error by size", self.view, hint=_HINT, width=width)

    def refresh(self, changed: set[str]) -> None:
        link = self.link
        if link.models is not self._pool or "validated" in changed:
            self._pool = link.models
            self._read_pool()
            self._fixed = self._fixed_chart()
        if "current" in changed:
            self._dots = plot.dots(link.counts.errors)
            self._frame = link.current.to_frame() if link.current.count <= MAX_NAMED else None
            ids, tips = range(len(self._dots)), self._tips()
            self._selected = plot.dot_mark(self._dots, label="Matching", ids=ids, tips=tips)
            # They must cover the dots behind them, or the colors would mix.
            self._selected.opacity = 0.85
            self._selected.size = max(mark.size for mark in (self._selected, *self._behind))
        threshold = link.filters.get("max_error", self._worst)
        line = Rule(threshold, label="Error limit", color="accent", dashed=False, draggable=True)
        over = self._fixed.marks[len(self._behind) :]
        marks = [*self._behind, self._selected, *over, *self._chosen(), line]
        chart = replace(self._fixed, marks=marks)
        with self.view.hold_sync():
            if "current" in changed:
                self.view.invalidate()
            self.view.show(chart)
            self.view.box = self._box(chart)

    def _read_pool(self) -> None:
        pool = self.link.models
        counts = pool.error_counts()
        self._worst = float(counts["error"].max()) if pool else 0.0
        self._behind = self._given or [
            plot.dot_mark(plot.dots(counts), color="muted", label="Filtered out")
        ]
        self._capped = len(self._behind[0].x) < pool.count

    def _fixed_chart(self) -> Chart:
        """What no selection changes, on an error axis that a few wild errors cannot flatten."""
        origin, validated = self.link.models.origin, self.link.validated
        marks = [*self._behind, *self._marks]
        if validated is not None and shares_axes(origin, validated):
            marks += validated_marks(validated)
        chart = plot.error_chart(origin, marks)
        behind = self._behind[0].y
        others = np.concatenate([[], *(mark.extent()[1] for mark in chart.marks[1:])])
        shown = behind[np.isfinite(behind)]
        if len(shown) > 100:
            top = np.nanmax(np.r_[np.quantile(shown, 0.95), others])
            shown = shown[shown <= 3 * top - 2 * shown.min()]
        above = len(behind) - len(shown)
        note = "Not all models have a dot." * self._capped
        self.explain(_HINT, f"Above the chart: {plural(above, 'model')}." * bool(above), note)
        return replace(chart, y=chart.y.covering(np.r_[shown, others]), note=note)

    def _tips(self) -> list[str] | None:
        if len(self._dots) > 10 * MAX_NAMED:
            return None
        spec, title = plot.error_format(self._worst), plot.error_title(self.link.models.origin)
        rows = zip(*(self._dots[name].tolist() for name in ("size", "error", "count")), strict=True)
        tips = [
            f"{title} {error:{spec}}, size {size}"
            + (f"\n{plural(int(count), 'model')} tie here" if count > 1 else "")
            for size, error, count in rows
        ]
        if self._frame is None:
            return tips
        sets = self._frame.sort_values(["size", "error"])["variables"]
        return [
            f"{tip}\n{', '.join(map(str, names[:12]))}"
            for tip, names in zip(tips, sets, strict=True)
        ]

    def _chosen(self) -> list[Mark]:
        model = self.link.model
        if model is None:
            return []
        tie = self._picked[1] if self._picked[0] is model else 0
        if self._frame is not None and (rank := self.link.rank_in(self._frame)) is not None:
            before = self._frame[:rank]
            tie = int(((before["size"] == model.size) & (before["error"] == model.error)).sum())
        x = plot.dot_x([model.size], [model.error], tie)
        return [Points.ring(x, model.error, "Chosen")]

    def _box(self, chart: Chart) -> dict[str, list[float]] | None:
        filters = self.link.filters
        if not self.link.is_brushed:
            return None
        (left, right), (low, high) = (axis.domain or (0, 1) for axis in (chart.x, chart.y))
        sizes = filters.get("min_size", left) - 0.44, filters.get("max_size", right) + 0.44
        return {
            "x": [max(left, sizes[0]), min(right, sizes[1])],
            "y": [
                max(low, filters.get("min_error", low)),
                min(high, filters.get("max_error", high)),
            ],
        }

    def _pick(self, id: int) -> None:
        size, error, tie = (self._dots[name].iloc[id].item() for name in ("size", "error", "tie"))
        bounds = dict(zip(BOUNDS, (size, size, error, error), strict=True))
        self._picked = self.link.current.filter(**bounds)[tie], tie
        self.link.model = self._picked[0]

    def _drag(self, at: float) -> None:
        floor = self.link.filters.get("min_error")
        self.link.narrow(max_error=at, min_error=floor if floor is None or floor < at else None)

    def _brush(self, x: tuple[float, float] | None, y: tuple[float, float] | None) -> None:
        if x is None or y is None:
            return self.link.clear_brush()
        self.link.brush(plot.brushed_sizes(x), y)
