"""The whole set by its first splits: an icicle to drill into."""

from collections.abc import Callable
from typing import Any, cast

from rashowidgets.plots.trees import sets as plot
from rashowidgets.plots.trees.sets import Segment
from rashowidgets.trees import TreeSet
from rashowidgets.trees.graph.restrict import A_LEAF, Prefix
from rashowidgets.widgets.panels import LinkedPanel
from rashowidgets.widgets.panels.linked import NOTHING_SELECTED
from rashowidgets.widgets.selection import Selection
from rashowidgets.widgets.views.icicle import IcicleView


class OverviewPanel(LinkedPanel):
    """``run`` is the app's: the segments are counted on its worker."""

    def __init__(self, link: Selection, whole: TreeSet, run: Callable[..., Any]) -> None:
        self._whole, self._run, self._colors = whole, run, plot.variable_colors(whole)
        self.view = IcicleView(empty="Counting…").on("prefix", link.narrow)
        hint = "Width is the number of trees. Click to keep a part."
        super().__init__(link, "First splits", self.view, hint=hint, width=460)

    def refresh(self, changed: set[str]) -> None:
        if "current" not in changed:
            return
        current = cast(TreeSet, self.link.current)  # or else there is a reason to show none
        prefix = tuple((branch, split) for branch, split in self.link.filters.get("prefix", ()))
        trail = plot.trail(self._whole, prefix)
        empty = self._why_no_segments(prefix)

        def show(segments: list[Segment]) -> None:
            self.view.show(segments, prefix, trail, empty)
            self.remove_class("rw-stale")

        self.add_class("rw-stale")
        self._run(
            lambda: [] if empty else plot.split_segments(current, prefix, self._colors),
            show,
            label="",
            key="overview",
        )

    def _why_no_segments(self, prefix: Prefix) -> str:
        if not self.link.current:
            return NOTHING_SELECTED
        if not isinstance(self.link.current, TreeSet):
            return "These trees come from another search, and have no overview. Press Reset."
        return "This tree has no more splits." if prefix and prefix[-1][1] == A_LEAF else ""
