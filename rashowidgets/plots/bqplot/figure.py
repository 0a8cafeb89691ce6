"""The figure, which is updated in place when its chart is replaced."""

import textwrap
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from typing import Any

import bqplot
import numpy as np

from rashowidgets.plots.bqplot.axes import LiveAxis, fraction, left_margin
from rashowidgets.plots.bqplot.layers import Axes, Layer, layers, tag_layers, text
from rashowidgets.plots.bqplot.styled import FONT, INK, SOFT, Styled
from rashowidgets.plots.bqplot.thinning import without_covered
from rashowidgets.plots.chart import Axis, Chart
from rashowidgets.runtime.notices import plural

_LINE = 16  # pixels, of the legend and of the note
_NOTE_LETTERS, _SHORT_LABEL = 72, 13
_BLANK = Axis(domain=(0, 1), categories=())


class ChartFigure(bqplot.Figure):
    """A ``bqplot.Figure`` of a chart. What the user restyles or adds outlasts :meth:`show`.

    Attributes
    ----------
    note : str
        The words beneath the plot, which say what it leaves out.

    Examples
    --------
    >>> from rashowidgets.plots.marks import Line
    >>> figure = ChartFigure(Chart(Axis("Labels"), Axis("Error"), [Line([0, 10], [0.5, 0.1])]))
    >>> figure.marks[0].y.tolist()
    [0.5, 0.1]
    >>> figure.close()
    """

    axes: Any
    marks: Any

    def __init__(self, chart: Chart | None = None, height: int = 240) -> None:
        self._drawing = threading.RLock()  # cells, the page and an app's worker all cause updates
        self._sides = [LiveAxis(_BLANK, is_vertical) for is_vertical in (False, True)]
        self._marks: dict[Hashable, Styled] = {}  # with those that the present chart lacks
        self._shown: dict[bqplot.Mark, Layer] = {}
        self._tooltip = bqplot.Tooltip(fields=["name"], show_labels=False).add_class(
            "rw-bqplot-tip"
        )
        #: Called with the id of a clicked item.
        self.on_pick: Callable[[Any], None] | None = None
        super().__init__(
            axes=[side.axis for side in self._sides],
            padding_y=0.0,
            legend_location="top-left",
            legend_style={"display": "none"},
            legend_text={"fill": SOFT, "opacity": "1", "font": f"11px {FONT}"},
            layout={"flex": "1 1 auto", "min_width": "320px"},
            _dom_classes=["rw-bqplot"],
        )
        self._frame = Styled(self, {"fig_margin": None, "title_style": None})
        self._size = Styled(self.layout, {"height": None})
        self._parts = [self._tooltip, self._tooltip.layout, self.layout, self.scale_x, self.scale_y]
        self._is_legend_above = True
        self.observe(self._release_legend, "legend_location")
        self.show(chart, height=height)
        self.observe(self._fit, "marks")

    @property
    def scales(self) -> dict[str, bqplot.Scale]:
        """The two scales, for a mark of your own: ``Lines(..., scales=figure.scales)``."""
        return {"x": self._sides[0].scale, "y": self._sides[1].scale}

    def show(self, chart: Chart | None, note: str = "", height: int = 240) -> None:
        """Replace the chart, with a ``note`` beneath it, and a plot of about ``height`` pixels."""
        with self._drawing, self.hold_sync():
            if self.comm is None:
                return
            found: dict[Hashable, Layer] = {}
            notes, left = [note], 60
            if chart is None:
                self._show_axes(_BLANK, _BLANK)
            else:
                axes = chart.axes()
                found, left = dict(_layers(chart, axes)), left_margin(axes[1])
                notes += [chart.note, *_omissions(list(found.values()), axes)]
                self._show_axes(*_without_tagged_rows(chart, axes))
            self.note = " ".join(filter(None, notes))
            lines = textwrap.wrap(self.note, _NOTE_LETTERS)
            for at, line in enumerate(lines):
                place = {"x_offset": 4 - left, "y_offset": 52 + _LINE * at, "apply_clip": False}
                found["note", at] = replace(text([0], [0], [line], False, **place), relative="xy")
            self._room = height, left, len(lines)
            self._show_layers(found)
            self._fit()

    def close(self) -> None:
        """Close the figure and the parts that it made. The user's marks keep their scales."""
        with self._drawing:
            if self.comm is None:
                return
            super().close()
            marks = [mark.widget for mark in self._marks.values()]
            in_use = [s for mark in self.marks if mark not in marks for s in mark.scales.values()]
            for part in (*marks, *self._sides[0].widgets, *self._sides[1].widgets, *self._parts):
                if part not in in_use:
                    part.close()
            self.on_pick, self._marks, self._shown = None, {}, {}

    def _show_axes(self, *axes: Axis) -> None:
        for side, axis in zip(self._sides, axes, strict=True):
            old_scale, old_axis = side.scale, side.axis
            side.show(axis)
            if side.scale is old_scale:
                continue
            self.axes = [side.axis if each is old_axis else each for each in self.axes]
            for mark in {*self.marks, *(own.widget for own in self._marks.values())}:
                scales = mark.scales.items()
                mark.scales = {key: side.scale if s is old_scale else s for key, s in scales}

    def _show_layers(self, found: dict[Hashable, Layer]) -> None:
        before, shown = self._shown, {}
        for key, layer in found.items():
            traits = layer.traits | {"tooltip": self._tooltip if layer.has_tips else None}
            if key in self._marks:
                self._marks[key].update(traits)
            else:
                whole = {"x": self.scale_x, "y": self.scale_y}
                scales = self.scales | {name: whole[name] for name in layer.relative}
                self._marks[key] = Styled.make(layer.kind, traits, scales=scales)
                self._marks[key].widget.on_element_click(self._click)
            shown[self._marks[key].widget] = layer
        self._shown = shown
        if list(shown) != list(before):
            first = next((at for at, mark in enumerate(self.marks) if mark in before), 0)
            own = [mark for mark in shown if mark in self.marks or mark not in before]
            over = [mark for mark in self.marks[first:] if mark not in before]
            self.marks = [*self.marks[:first], *own, *over]

    def _fit(self, _: Any = None) -> None:
        """Make room for the legend, which js/src/bqplot/style.css lays out above the plot."""
        height, left, n_note_lines = self._room
        labels = [label for mark in self.marks if mark.display_legend for label in mark.labels]
        columns = 3 if max(map(len, labels), default=0) <= _SHORT_LABEL else 2
        for count in (2, 3):
            is_used = self._is_legend_above and count == columns
            (self.add_class if is_used else self.remove_class)(f"rw-legend-{count}")
        top = 28 + _LINE * -(-len(labels) // columns) * self._is_legend_above
        margin = {"top": top, "bottom": 46 + _LINE * n_note_lines, "left": left, "right": 20}
        # bqplot puts the title halfway up the margin, where the legend is.
        title = {"fill": INK, "font": f"600 13px {FONT}", "translate": f"0 {2 - top / 2}px"}
        self._frame.update({"fig_margin": margin, "title_style": title})
        self._size.update({"height": f"{max(height, 220) + 100}px"})

    def _release_legend(self, _: Any) -> None:
        self._is_legend_above = False
        self._fit()

    def _click(self, mark: bqplot.Mark, event: dict[str, Any]) -> None:
        with self._drawing:
            layer, item, pick = self._shown.get(mark), event["data"], self.on_pick
            if pick is None or layer is None or item["index"] >= len(layer.ids or ()):
                return
            seen = item.get("values", [item])[0]
            for name in seen.keys() & {"x", "y"}:
                now = np.ravel(layer.traits[name][item["index"]])[0]
                if now != seen[name]:  # the page was still showing an earlier chart
                    return
        pick((layer.ids or ())[item["index"]])


def _layers(chart: Chart, axes: Axes) -> Iterator[tuple[Hashable, Layer]]:
    """Each layer, under a key that finds it again in the next chart, whose labels may differ."""
    seen = Counter[Any]()
    for mark in without_covered(chart.marks):
        role: Any = type(mark), mark.color, *map(vars(mark).get, ("hollow", "horizontal"))
        seen[role] += 1
        for at, layer in enumerate(layers(mark, axes)):
            yield (role, seen[role], at), layer
    if tags := getattr(chart, "tags", ()):
        for at, layer in enumerate(tag_layers(tags, axes)):
            yield ("tags", at), layer


def _without_tagged_rows(chart: Chart, axes: Axes) -> Axes:
    """Blank the names of the rows where tags take their place."""
    if any(tag.x is None for tag in getattr(chart, "tags", ())):
        return axes[0], replace(axes[1], categories=[""] * len(axes[1].categories or ()))
    return axes


def _omissions(found: list[Layer], axes: Axes) -> Iterator[str]:
    scatters = [layer for layer in found if layer.n_dots]
    drawn = sum(len(layer.traits["x"]) for layer in scatters)
    if drawn < (total := sum(layer.n_dots for layer in scatters)):
        yield f"Thinned: showing {drawn:,} of {total:,} dots."
    places = ([fraction(a, s.traits[n]) for a, n in zip(axes, "xy", strict=True)] for s in scatters)
    if outside := sum(int((abs(np.array(p) - 0.5) > 0.501).any(axis=0).sum()) for p in places):
        yield f"Beyond the axes: {'at least ' * (drawn < total)}{plural(outside, 'dot')}."
