"""The views in which variables are buttons. The action of each is ``"pick"``, with a column."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rashowidgets.plots.chart import Chart
from rashowidgets.plots.projection.grids import Histogram, Pairs, draw_histograms, draw_pairs
from rashowidgets.plots.projection.tags import Tag
from rashowidgets.widgets.views.chart import ChartView
from rashowidgets.widgets.views.view import View, state

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NO_VARIABLE = "This model uses no variable. Click one to add it."


class TagsView(View):
    timeless = ("tag", "find")

    def _on_tag(self, column: int) -> None:
        self.emit("pick", id=column)


class VariablesView(TagsView):
    """A chip for each variable in view and, if some are folded, a field whose action is "find"."""

    bundle = "variables"

    tags: Sequence[Tag] = state(())
    found: Sequence[int] = state(())
    note = state("")
    searchable = state(False)


class TaggedChartView(TagsView, ChartView):
    """Shows a `TaggedChart`."""

    bundle = "tagged"
    timeless = TagsView.timeless

    tags: Sequence[Tag] = state(())

    def show(self, chart: Chart | None) -> None:
        with self.hold_sync():
            super().show(chart)
            self.tags = getattr(chart, "tags", ())


class HistogramsView(TagsView):
    bundle = "histograms"

    histograms: Sequence[Histogram] = state(())
    empty = state(NO_VARIABLE)

    @property
    def still_size(self) -> tuple[float, float] | None:
        count = len(self.histograms)
        return None if not count else (5.0, 3.0) if count <= 4 else (11.0, 1.1 * count**0.5 + 0.6)

    def draw(self, ax: Axes) -> None:
        draw_histograms(list(self.histograms), ax)


class PairsView(TagsView):
    bundle = "pairs"

    pairs: Pairs | None = state()
    height = state(335)
    empty = state(NO_VARIABLE)

    @property
    def still_size(self) -> tuple[float, float] | None:
        count = len(self.pairs.tags) if self.pairs else 0
        return None if not count else (5.0, 3.4) if count <= 3 else (11.0, 4.4)

    def draw(self, ax: Axes) -> None:
        if self.pairs is not None:
            draw_pairs(self.pairs, ax)
