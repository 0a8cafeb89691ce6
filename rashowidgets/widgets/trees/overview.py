"""The whole set by its first splits: an icicle to drill into."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from rashowidgets.plots.trees import sets as plot
from rashowidgets.plots.trees.sets import Cell
from rashowidgets.trees import TreeSet
from rashowidgets.trees.graph.restrict import A_LEAF, Prefix
from rashowidgets.widgets.panels import LinkedPanel
from rashowidgets.widgets.panels.linked import NOTHING_SELECTED
from rashowidgets.widgets.selection import Selection
from rashowidgets.widgets.view import View, state

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class IcicleView(View):
    """Bands of cells beneath a trail of the splits chosen so far. Its action is ``"prefix"``."""

    bundle = "icicle"

    cells = state(())
    levels = state(())
    trail = state(())
    legend = state(())
    empty = state("")

    def __init__(self, **traits: Any) -> None:
        self.drawn: Sequence[Cell] = ()
        self._prefix: Prefix = ()
        super().__init__(**traits)

    @property
    def still_size(self) -> tuple[float, float] | None:
        return (11.0, 2.0) if self.drawn else None

    def show(self, cells: Sequence[Cell], prefix: Prefix, trail: Sequence[str], empty: str) -> None:
        named = {str(cell.variable): cell.color for cell in cells if cell.color != "muted"}
        with self.hold_sync():
            self.invalidate()
            self.drawn, self._prefix = cells, prefix
            self.cells = [vars(cell) | {"prefix": None, "lines": cell.lines} for cell in cells]
            self.levels, self.trail, self.empty = plot.level_names(len(prefix)), trail, empty
            self.legend = list(named.items())

    def draw(self, ax: Axes) -> None:
        plot.draw_cells(self.drawn, self.levels, ax)

    def _on_cell(self, at: int) -> None:
        self.emit("prefix", prefix=self.drawn[at].prefix)

    def _on_back(self, kept: int) -> None:
        self.emit("prefix", prefix=self._prefix[:kept])


class OverviewPanel(LinkedPanel):
    """``run`` is the app's: the cells are counted on its worker."""

    def __init__(self, link: Selection, whole: TreeSet, run: Callable[..., Any]) -> None:
        self._whole, self._run, self._colors = whole, run, plot.variable_colors(whole)
        self.view = IcicleView(empty="Counting…").on("prefix", link.narrow)
        hint = "Width is the number of trees. Click to keep a part."
        super().__init__(link, "First splits", self.view, hint=hint, width=460)

    def refresh(self, changed: set[str]) -> None:
        if "current" not in changed:
            return
        current = self.link.current
        prefix = tuple((branch, split) for branch, split in self.link.filters.get("prefix", ()))
        trail = plot.trail(self._whole, prefix)
        empty = self._why_no_cells(prefix)

        def show(cells: list[Cell]) -> None:
            self.view.show(cells, prefix, trail, empty)
            self.remove_class("rw-stale")

        self.add_class("rw-stale")
        self._run(
            lambda: [] if empty else plot.split_cells(current, prefix, self._colors),
            show,
            label="",
            key="overview",
        )

    def _why_no_cells(self, prefix: Prefix) -> str:
        if not self.link.current:
            return NOTHING_SELECTED
        if not isinstance(self.link.current, TreeSet):
            return "A list of trees that was set from Python has no overview. Press Reset."
        return "This tree has no more splits." if prefix and prefix[-1][1] == A_LEAF else ""
