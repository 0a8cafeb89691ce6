"""An axis of a chart as bqplot's scale and axis."""

import math
from dataclasses import replace
from typing import Any

import bqplot
import numpy as np
from matplotlib.ticker import MaxNLocator

from rashowidgets.plots import style
from rashowidgets.plots.bqplot.styled import FONT, GRID, LETTER_WIDTH, SOFT, Styled
from rashowidgets.plots.chart import Axis
from rashowidgets.plots.marks import Values


def fraction(axis: Axis, values: Values) -> np.ndarray:
    """How far along an axis values lie: 0 at one end of its domain, 1 at the other."""
    values = np.r_[axis.domain, np.asarray(values, dtype=float)]
    with np.errstate(all="ignore"):
        values = np.log(values) if axis.log else values
        return (values[2:] - values[0]) / (values[1] - values[0])


def left_margin(axis: Axis) -> int:
    """The pixels that a vertical axis needs for its ticks and its title."""
    names = _names(axis, True).values() if axis.categories is not None else None
    largest = max(map(abs, axis.domain or (1,)))
    digits = 7 if largest < 0.1 else max(5, len(f"{largest:,.0f}"))
    letters = digits if names is None else max(map(len, names), default=0)
    return round(LETTER_WIDTH * letters) + (34 if axis.title else 14)


class LiveAxis:
    """One side of a figure. Categories lie on a linear scale, since marks go between them."""

    def __init__(self, axis: Axis, is_vertical: bool) -> None:
        self._is_vertical = is_vertical
        self._scales: dict[bool, Styled] = {}
        self._axes: dict[bool, Styled] = {}
        self.show(axis)

    @property
    def widgets(self) -> list[Any]:
        return [part.widget for part in (*self._axes.values(), *self._scales.values())]

    def show(self, axis: Axis) -> None:
        """Afterwards ``scale`` and ``axis`` are other widgets if ``axis.log`` has changed."""
        low, high = axis.domain or (0, 1)
        is_downward = self._is_vertical and axis.categories is not None
        span = {"min": float(low), "max": float(high), "reverse": is_downward}
        self._described = axis
        if axis.log not in self._scales:
            kind = bqplot.LogScale if axis.log else bqplot.LinearScale
            self._scales[axis.log] = scale = Styled.make(kind, span, allow_padding=False)
            self._axes[axis.log] = Styled.make(
                bqplot.Axis,
                self._look(axis),
                scale=scale.widget,
                side="left" if self._is_vertical else "bottom",
                grid_lines="solid" if self._is_vertical else "none",
                grid_color=GRID,
                label_color=SOFT,
                tick_style={"font": f"11px {FONT}"},
            )
            scale.widget.observe(self._label, ["min", "max"])
        self.scale, self.axis = self._scales[axis.log].widget, self._axes[axis.log].widget
        with self.scale.hold_trait_notifications():
            self._scales[axis.log].update(span)
        self._label()

    def _label(self, _: Any = None) -> None:
        """Place the ticks within the scale's limits, which the user may have moved."""
        axis, limits = self._described, (self.scale.min, self.scale.max)
        shown = axis if None in limits else replace(axis, domain=limits)
        self._axes[axis.log].update(self._look(shown))

    def _look(self, axis: Axis) -> dict[str, Any]:
        names = None if axis.categories is None else _names(axis, self._is_vertical)
        return {
            "label": style.shorten(axis.title, 48 if self._is_vertical else 80),
            "label_offset": f"{left_margin(axis) - 16 if self._is_vertical else 34}px",
            "tick_format": "~%" if axis.percent else ",d" if axis.integer else ",~g",
            "tick_values": _ticks(axis) if names is None else np.array(list(names), dtype=float),
            "tick_labels": names,
            "num_ticks": 0 if names == {} else None,
        }


def _names(axis: Axis, is_vertical: bool) -> dict[int, str]:
    names = list(enumerate(axis.categories or ()))
    names = names[:: -(-len(names) // (40 if is_vertical else 10)) or 1]
    most = 28 if is_vertical else 70 // max(len(names), 1)
    return {at: style.shorten(name.rstrip(), most) for at, name in names}


def _ticks(axis: Axis) -> np.ndarray:
    """Fewer than bqplot's own, which run into each other."""
    low, high = sorted(axis.domain or (0, 1))
    if axis.log and high > 30 * low > 0:
        powers = np.arange(math.ceil(math.log10(low)), math.floor(math.log10(high)) + 1)
        return 10.0 ** powers[:: len(powers) // 7 + 1]
    locator = MaxNLocator(10 if axis.integer else 8, integer=axis.integer, steps=[1, 2, 5, 10])
    ticks = np.array(locator.tick_values(low, high))
    return ticks[(ticks >= low) & (ticks <= high) & ((ticks % 1 == 0) | (not axis.integer))]
