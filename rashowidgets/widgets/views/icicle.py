"""The view of a set of trees by their first splits."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rashowidgets.plots.trees import sets as plot
from rashowidgets.plots.trees.sets import Segment
from rashowidgets.trees.graph.restrict import Prefix
from rashowidgets.widgets.views.view import View, state

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class IcicleView(View):
    """Bands of segments beneath a trail of the splits chosen so far. Its action is ``"prefix"``."""

    bundle = "icicle"

    segments: Sequence[dict[str, Any]] = state(())
    levels: Sequence[str] = state(())
    trail: Sequence[str] = state(())
    legend: Sequence[tuple[str, Any]] = state(())
    empty = state("")

    def __init__(self, **traits: Any) -> None:
        self.drawn: Sequence[Segment] = ()
        self._prefix: Prefix = ()
        super().__init__(**traits)

    @property
    def still_size(self) -> tuple[float, float] | None:
        return (11.0, 2.0) if self.drawn else None

    def show(
        self, segments: Sequence[Segment], prefix: Prefix, trail: Sequence[str], empty: str
    ) -> None:
        named = {
            str(segment.variable): segment.color for segment in segments if segment.color != "muted"
        }
        with self.hold_sync():
            self.invalidate()
            self.drawn, self._prefix = segments, prefix
            self.segments = [
                vars(segment) | {"prefix": None, "lines": segment.lines} for segment in segments
            ]
            self.levels, self.trail, self.empty = plot.level_names(len(prefix)), trail, empty
            self.legend = list(named.items())

    def draw(self, ax: Axes) -> None:
        plot.draw_segments(self.drawn, self.levels, ax)

    def _on_segment(self, at: int) -> None:
        self.emit("prefix", prefix=self.drawn[at].prefix)

    def _on_back(self, kept: int) -> None:
        self.emit("prefix", prefix=self._prefix[:kept])
