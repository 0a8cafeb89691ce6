"""The marks that a chart is made of.

Each draws itself in matplotlib, and has a twin in js/src/chart and in plots/bqplot/layers.py.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from rashowidgets.plots import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Values = Any  # anything that numpy reads as floats: a list, an array or a Series
POINTS_PER_PIXEL = 0.75


@dataclass(kw_only=True, eq=False)
class Mark:
    """What all marks take.

    Parameters
    ----------
    label : str
        The entry in the legend; none if empty.
    color : str or int
        A role of the palette, or the position of a class or series.
    tips : list of str, optional
        A tooltip for each item. Its first line is bold.
    ids : list, optional
        Makes the items clickable: the view reports the id of the one that was picked.
    """

    label: str = ""
    color: style.Color = "accent"
    opacity: float = 1.0
    tips: Sequence[str] | None = None
    ids: Sequence[Any] | None = None

    def __post_init__(self) -> None:
        for name in {"x", "y", "low", "high", "shades"} & {f.name for f in fields(self)}:
            if getattr(self, name) is not None:
                setattr(self, name, np.asarray(getattr(self, name), dtype=float))

    def extent(self) -> tuple[Values, Values]:
        """The horizontal and the vertical values that the axes must cover."""
        raise NotImplementedError

    def draw(self, ax: Axes) -> None:
        raise NotImplementedError

    def _paint(self) -> dict[str, Any]:
        label = style.plain(self.label, 44)
        # matplotlib leaves labels that start with an underscore out of the legend.
        label = f" {label}" if label.startswith("_") else label
        return {"color": style.color(self.color), "alpha": self.opacity, "label": label}

    def _shaded(self, shades: Values, floor: float) -> np.ndarray:
        from matplotlib.colors import to_rgb

        share = floor + (1 - floor) * np.nan_to_num(shades).clip(0, 1)[:, None]
        return 1 - share * (1 - np.array(to_rgb(style.color(self.color))))


@dataclass(eq=False)
class Line(Mark):
    """A curve through ``x`` and ``y``, broken where either is NaN."""

    x: Values
    y: Values
    width: float = 2.0
    dashed: bool = False
    step: bool = False

    @classmethod
    def several(cls, x: Values, curves: Values, width: float = 1.0, **look: Any) -> Line:
        """Each row of ``curves`` along ``x``, as one broken line, which draws far faster."""
        broken = np.column_stack([curves, np.full(len(curves), np.nan)])
        return cls(np.tile(np.r_[x, np.nan], len(broken)), broken.ravel(), width, **look)

    def extent(self) -> tuple[Values, Values]:
        return self.x, self.y

    def draw(self, ax: Axes) -> None:
        ax.plot(
            self.x,
            self.y,
            linewidth=self.width * POINTS_PER_PIXEL,
            linestyle="--" if self.dashed else "-",
            solid_capstyle="butt",
            drawstyle="steps-post" if self.step else "default",
            **self._paint(),
        )


@dataclass(eq=False)
class Band(Mark):
    """The area between ``low`` and ``high`` along ``x``."""

    x: Values
    low: Values
    high: Values
    opacity: float = field(default=0.16, kw_only=True)

    def extent(self) -> tuple[Values, Values]:
        return self.x, np.r_[self.low, self.high]

    def draw(self, ax: Axes) -> None:
        ax.fill_between(self.x, self.low, self.high, linewidth=0, **self._paint())


@dataclass(eq=False)
class Points(Mark):
    """Dots of radius ``size`` pixels, paler where ``shades`` (0 to 1) is low."""

    x: Values
    y: Values
    size: float = 3.0
    hollow: bool = False
    shades: Values = None

    @classmethod
    def ring(cls, x: Values, y: Values, label: str = "", color: style.Color = "chosen") -> Points:
        """A ring around one place, or around each of several."""
        return cls(np.atleast_1d(x), np.atleast_1d(y), 5.5, hollow=True, label=label, color=color)

    def extent(self) -> tuple[Values, Values]:
        return self.x, self.y

    def draw(self, ax: Axes) -> None:
        paint: dict[str, Any] = self._paint() | {"linewidths": 0}
        if self.hollow:
            paint |= {"edgecolors": paint["color"], "color": "none", "linewidths": 1.5}
        elif self.shades is not None:
            paint["color"] = self._shaded(self.shades, 0.15)
        area = (2 * self.size * POINTS_PER_PIXEL) ** 2
        ax.scatter(self.x, self.y, area, zorder=2, rasterized=len(self.x) > 5000, **paint)


@dataclass(eq=False)
class Bars(Mark):
    """Bars from zero to ``y``, centered on ``x``; the other way around if ``horizontal``."""

    x: Values
    y: Values
    width: float = 0.7
    horizontal: bool = False

    @classmethod
    def histogram(cls, values: Values, bins: Any = 24, **options: Any) -> Bars:
        """Count the finite ``values`` in equal bins: a number of them, or their edges."""
        values = np.asarray(values, dtype=float)
        counts, edges = np.histogram(values[np.isfinite(values)], bins)
        return cls((edges[1:] + edges[:-1]) / 2, counts, edges[1] - edges[0], **options)

    def extent(self) -> tuple[Values, Values]:
        at, length = (self.y, self.x) if self.horizontal else (self.x, self.y)
        sides, ends = np.r_[at - self.width / 2, at + self.width / 2], np.r_[0, length]
        return (ends, sides) if self.horizontal else (sides, ends)

    def draw(self, ax: Axes) -> None:
        if self.horizontal:
            ax.barh(self.y, self.x, self.width * 0.95, **self._paint())
        else:
            ax.bar(self.x, self.y, self.width * 0.95, **self._paint())


@dataclass(eq=False)
class Ranges(Mark):
    """Dots with a stroke from ``low`` to ``high``: along y, or along x if ``horizontal``."""

    x: Values
    y: Values
    low: Values
    high: Values
    width: float = 2.0
    horizontal: bool = False

    def extent(self) -> tuple[Values, Values]:
        if self.horizontal:
            return np.r_[self.x, self.low, self.high], self.y
        return self.x, np.r_[self.y, self.low, self.high]

    def draw(self, ax: Axes) -> None:
        strokes, at = (ax.hlines, self.y) if self.horizontal else (ax.vlines, self.x)
        pen: Any = {
            "color": style.color(self.color),
            "alpha": self.opacity / 2,
            "capstyle": "round",
        }
        strokes(at, self.low, self.high, linewidth=self.width * POINTS_PER_PIXEL, **pen)
        ax.scatter(self.x, self.y, 28, linewidths=0, zorder=2, **self._paint())


@dataclass(eq=False)
class Cells(Mark):
    """The squares of a heatmap, one unit wide, shaded by ``shades`` (0 to 1)."""

    x: Values
    y: Values
    shades: Values

    def extent(self) -> tuple[Values, Values]:
        return np.r_[self.x - 0.5, self.x + 0.5], np.r_[self.y - 0.5, self.y + 0.5]

    def draw(self, ax: Axes) -> None:
        from matplotlib.collections import PolyCollection

        corners = 0.47 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
        squares = np.column_stack([self.x, self.y])[:, None] + corners
        colors = self._shaded(self.shades, 0.04)
        ax.add_collection(PolyCollection(list(squares), facecolors=colors, alpha=self.opacity))


@dataclass(eq=False)
class Rule(Mark):
    """A line across the chart at the height ``at``, or upright, with its label written on it.

    A view lets the user move one horizontal rule that is ``draggable``.
    """

    at: float
    horizontal: bool = True
    width: float = 1.2
    dashed: bool = True
    draggable: bool = False
    color: style.Color = field(default="muted", kw_only=True)

    def extent(self) -> tuple[Values, Values]:
        return ([], [self.at]) if self.horizontal else ([self.at], [])

    def draw(self, ax: Axes) -> None:
        pen: Any = {"linewidth": self.width * POINTS_PER_PIXEL, "ls": "--" if self.dashed else "-"}
        across = ax.axhline if self.horizontal else ax.axvline
        across(self.at, color=style.color(self.color), alpha=self.opacity, **pen)
        flipped = not self.draggable if self.horizontal else self.at > np.mean(ax.get_xlim())
        ax.annotate(
            style.plain(self.label),
            (float(flipped), self.at) if self.horizontal else (self.at, 1),
            (-3 if flipped else 3, 3 if self.horizontal else -8),
            xycoords=ax.get_yaxis_transform() if self.horizontal else ax.get_xaxis_transform(),
            textcoords="offset points",
            ha="right" if flipped else "left",
            size=8,
            color=style.INK,
        )
