"""Each mark of a chart as the traits of one or more of bqplot's marks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import singledispatch
from typing import Any

import bqplot
import numpy as np

from rashowidgets.plots import style
from rashowidgets.plots.bqplot.axes import fraction
from rashowidgets.plots.bqplot.styled import INK, SOFT, color
from rashowidgets.plots.bqplot.thinning import MAX_DOTS, thin
from rashowidgets.plots.chart import Axis
from rashowidgets.plots.marks import Band, Bars, Cells, Line, Mark, Points, Ranges, Rule, Values

Axes = tuple[Axis, Axis]


@dataclass
class Layer:
    """One of bqplot's marks.

    Attributes
    ----------
    ids : list, optional
        What a click on each of its dots or shapes picks.
    relative : str
        The coordinates, of "x" and "y", that run from 0 to 1 over the plot.
    n_dots : int
        How many dots it had before thinning.
    """

    kind: type
    traits: dict[str, Any]
    ids: Sequence[Any] | None = None
    has_tips: bool = False
    relative: str = ""
    n_dots: int = 0


@singledispatch
def layers(mark: Mark, axes: Axes) -> Iterator[Layer]:
    """The layers of a mark, from back to front."""
    raise TypeError(f"A {type(mark).__name__} cannot be drawn with bqplot.")


@layers.register
def _points(mark: Points, axes: Axes) -> Iterator[Layer]:
    layer = _dots(mark, axes, mark.size, mark.shades)
    layer.traits |= {"fill": not mark.hollow, "stroke_width": 2.0 * mark.hollow}
    if mark.hollow and len(mark.x) <= MAX_DOTS:  # rings are drawn around dots, and add none
        layer.n_dots = 0
    yield layer


@layers.register
def _line(mark: Line, axes: Axes) -> Iterator[Layer]:
    layer = _path(mark, axes, mark.x, mark.y, mark.width, mark.dashed)
    layer.traits["interpolation"] = "step-after" if mark.step else "linear"
    yield layer
    if mark.ids is not None or mark.tips is not None:
        yield _invisible(_dots(mark, axes, 7))


@layers.register
def _band(mark: Band, axes: Axes) -> Iterator[Layer]:
    known = np.isfinite(mark.x + mark.low + mark.high)
    x, low, high = mark.x[known], mark.low[known], mark.high[known]
    yield _area(mark, axes, np.r_[x, x[::-1]], np.r_[low, high[::-1]])


@layers.register
def _bars(mark: Bars, axes: Axes) -> Iterator[Layer]:
    """As outlines: bqplot's own bars take their width from their neighbors."""
    known = _known(mark, axes)
    at, length = (mark.y, mark.x) if mark.horizontal else (mark.x, mark.y)
    along = axes[0 if mark.horizontal else 1]
    floor = min(along.domain or (1,)) if along.log else 0.0
    sides = at[known, None] + 0.475 * mark.width * np.array([-1, -1, 1, 1])
    ends = np.where([False, True, True, False], length[known, None], floor)
    x, y = (ends, sides) if mark.horizontal else (sides, ends)
    yield _area(mark, axes, _joined(x), _joined(y))
    if mark.ids is not None or mark.tips is not None:
        yield _shapes(mark, known, x, y, np.zeros(len(known)))


@layers.register
def _ranges(mark: Ranges, axes: Axes) -> Iterator[Layer]:
    at = mark.y if mark.horizontal else mark.x
    sides, ends = _joined(np.c_[at, at]), _joined(np.c_[mark.low, mark.high])
    strokes = _path(mark, axes, *((ends, sides) if mark.horizontal else (sides, ends)), mark.width)
    strokes.traits |= {"opacities": [mark.opacity / 2], "display_legend": False}
    yield strokes
    yield _dots(mark, axes, 3.5)


@layers.register
def _cells(mark: Cells, axes: Axes) -> Iterator[Layer]:
    known = _known(mark, axes)
    x = mark.x[known, None] + 0.47 * np.array([-1, 1, 1, -1])
    y = mark.y[known, None] + 0.47 * np.array([-1, -1, 1, 1])
    yield _shapes(mark, known, x, y, mark.opacity * _strength(mark.shades[known], 0.04))


@layers.register
def _rule(mark: Rule, axes: Axes) -> Iterator[Layer]:
    at, whole, relative = [mark.at] * 2, [0.0, 1.0], "x" if mark.horizontal else "y"
    x, y = (whole, at) if mark.horizontal else (at, whole)
    traits = _pen(mark, mark.width, mark.dashed) | {"x": x, "y": y, "display_legend": False}
    yield Layer(bqplot.Lines, traits, relative=relative)
    if mark.horizontal:
        is_flipped, place = not mark.draggable, ([float(not mark.draggable)], [mark.at])
        drop = 9 if fraction(axes[1], [mark.at])[0] > 0.93 else -8
    else:
        is_flipped, place, drop = fraction(axes[0], [mark.at])[0] > 0.5, ([mark.at], [1.0]), 8
    label = text(*place, [mark.label], is_flipped, colors=[INK], y_offset=drop)
    label.relative = relative
    yield label


def tag_layers(tags: Sequence[Any], axes: Axes) -> Iterator[Layer]:
    """The variables that a chart names, in bold if selected, each with a place to click."""
    start = (axes[0].domain or (0, 1))[0]
    x = np.array([start if tag.x is None else tag.x for tag in tags], dtype=float)
    y = np.array([tag.y for tag in tags], dtype=float)
    across, up = fraction(axes[0], x), fraction(axes[1], y)
    is_flipped = (across > 0.8) | [tag.x is None for tag in tags]
    named: list[int] = []
    for at in sorted(range(len(tags)), key=lambda at: not tags[at].selected):
        covers = (abs(across[named] - across[at]) < 0.12) & (abs(up[named] - up[at]) < 0.035)
        if tags[at].x is None or not covers.any():  # a tooltip tells the others
            named.append(at)
    for bold, flipped in ((False, False), (False, True), (True, False), (True, True)):
        own = [at for at in named if (tags[at].selected, is_flipped[at]) == (bold, flipped)]
        names = [style.shorten(tags[at].text, 24) for at in own]
        look = {"font_weight": "bold", "colors": [INK]} if bold else {}
        yield text(x[own], y[own], names, flipped, apply_clip=False, **look)
    places = Points(x, y, ids=[tag.column for tag in tags], tips=[tag.text for tag in tags])
    layer = _invisible(_dots(places, axes, 8))
    layer.traits["apply_clip"] = False
    yield layer


def text(x: Values, y: Values, texts: Sequence[str], is_flipped: bool, **look: Any) -> Layer:
    """Words that start at some places, or end there if ``is_flipped``."""
    traits = {
        "x": np.asarray(x, dtype=float),
        "y": np.asarray(y, dtype=float),
        "text": np.array(texts, dtype=str),
        "align": "end" if is_flipped else "start",
        "x_offset": -7 if is_flipped else 7,
        "colors": [SOFT],
        "default_size": 11.0,
        "font_weight": "normal",
    }
    return Layer(bqplot.Label, traits | look)


def _known(mark: Any, axes: Axes) -> np.ndarray:
    return np.flatnonzero(np.isfinite(fraction(axes[0], mark.x) + fraction(axes[1], mark.y)))


def _strength(shades: np.ndarray, floor: float) -> np.ndarray:
    return floor + (1 - floor) * np.nan_to_num(shades).clip(0, 1)


def _joined(rows: np.ndarray) -> np.ndarray:
    return np.c_[rows, np.full(len(rows), np.nan)].ravel()


def _paint(mark: Mark) -> dict[str, Any]:
    return {
        "colors": [color(mark.color)],
        "opacities": [mark.opacity],
        "labels": [style.shorten(mark.label, 44)],
        "display_legend": bool(mark.label),
    }


def _pen(mark: Mark, width: float, dashed: bool) -> dict[str, Any]:
    return _paint(mark) | {"stroke_width": width, "line_style": "dashed" if dashed else "solid"}


def _tips(mark: Mark, items: np.ndarray) -> list[str]:
    return [] if mark.tips is None else [mark.tips[item] for item in items]


def _ids(mark: Mark, items: np.ndarray) -> list[Any] | None:
    ids = None if mark.ids is None else list(mark.ids)
    return ids and [ids[item] for item in items]


def _dots(mark: Any, axes: Axes, radius: float, shades: Values = None) -> Layer:
    known = _known(mark, axes)
    kept = known[thin(fraction(axes[0], mark.x[known]), fraction(axes[1], mark.y[known]))]
    opacity = mark.opacity
    if len(kept) < len(known):  # they were made faint and small for a crowd
        opacity, radius = max(opacity, 0.45), max(radius, 2.2)
    strengths = [1.0] if shades is None or not len(kept) else _strength(shades[kept], 0.15)
    traits = _paint(mark) | {
        "x": mark.x[kept],
        "y": mark.y[kept],
        "opacities": opacity * np.asarray(strengths),
        "default_size": round(np.pi * radius**2),
        "stroke_width": 0.0,
        "names": np.array(_tips(mark, kept), dtype=str),
        "display_names": False,
        "names_unique": False,
    }
    return Layer(bqplot.Scatter, traits, _ids(mark, kept), mark.tips is not None, n_dots=len(known))


def _invisible(dots: Layer) -> Layer:
    """Dots that are there only to be pointed at."""
    dots.traits |= {"opacities": np.zeros(1), "labels": [], "display_legend": False}
    dots.n_dots = 0
    return dots


def _path(
    mark: Mark, axes: Axes, x: Values, y: Values, width: float, dashed: bool = False
) -> Layer:
    known = np.isfinite(fraction(axes[0], x) + fraction(axes[1], y))
    if known.any():
        end = np.flatnonzero(known)[-1] + 1
        x, y = x[:end], np.where(known, y, np.nan)[:end]  # only a missing y breaks the line
    else:  # A line needs a point to be in the legend, and one point draws nothing.
        x, y = (np.array(axis.domain, dtype=float)[: bool(mark.label)] for axis in axes)
    return Layer(bqplot.Lines, _pen(mark, width, dashed) | {"x": x, "y": y})


def _area(mark: Mark, axes: Axes, x: Values, y: Values) -> Layer:
    layer = _path(mark, axes, x, y, 0.0)
    layer.traits["fill"] = "inside"
    return layer


def _shapes(mark: Mark, items: np.ndarray, x: Values, y: Values, opacities: Values) -> Layer:
    """A filled outline for each row of ``x`` and ``y``."""
    traits = {
        "x": x if len(items) else [],
        "y": y if len(items) else [],
        "colors": [color(mark.color)],
        "fill": "inside",
        "fill_opacities": opacities.tolist(),
        "stroke_width": 0.0,
        "labels": _tips(mark, items),
    }
    return Layer(bqplot.Lines, traits, _ids(mark, items), mark.tips is not None)
