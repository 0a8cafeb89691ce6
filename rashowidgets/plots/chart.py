"""An ordinary chart, described once and drawn by matplotlib, ``ChartView`` or bqplot."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from rashowidgets.plots import style
from rashowidgets.plots.marks import Bars, Mark, Values

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MARGIN = 0.05


@dataclass
class Axis:
    """An axis. ``categories`` names the positions 0, 1, 2..., downward on the vertical one."""

    title: str = ""
    domain: tuple[float, float] | None = None
    log: bool = False
    integer: bool = False
    percent: bool = False
    categories: Sequence[str] | None = None

    def covering(self, values: Values, from_zero: bool = False) -> Axis:
        """This axis with a domain: its own, or one that holds ``values`` with a margin."""
        if self.categories is not None:
            names = [str(name) for name in self.categories]
            return replace(self, categories=names, domain=self.domain or (-0.5, len(names) - 0.5))
        if self.domain is not None:
            return self
        values = np.asarray(values, dtype=float)
        values = np.log10(values[values > 0]) if self.log else values
        values = values[np.isfinite(values)]
        low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
        margin = MARGIN * (high - low) or 0.1 * abs(low) or 0.5
        low, high = low if from_zero and low == 0 else low - margin, high + margin
        return replace(self, domain=(10**low, 10**high) if self.log else (low, high))


@dataclass(eq=False)
class Chart:
    """Marks on two axes. ``note`` says what they leave out, where no panel is there to say it.

    Examples
    --------
    >>> from rashowidgets.plots.marks import Line
    >>> chart = Chart(Axis("Labels"), Axis("Error"), [Line([0, 10], [0.5, 0.1])])
    >>> chart.axes()[0].domain
    (-0.5, 10.5)
    """

    x: Axis
    y: Axis
    marks: Sequence[Mark]
    description: str = ""
    note: str = ""

    def axes(self) -> tuple[Axis, Axis]:
        """The two axes, with domains that cover the marks."""
        extents: list[tuple[Values, Values]] = [([], []), *(mark.extent() for mark in self.marks)]
        xs, ys = (np.concatenate(side) for side in zip(*extents, strict=True))
        lying = {mark.horizontal for mark in self.marks if isinstance(mark, Bars)}
        return self.x.covering(xs, True in lying), self.y.covering(ys, False in lying)

    def draw(self, ax: Axes | None = None) -> Axes:
        """Draw the chart with matplotlib."""
        from matplotlib.ticker import MaxNLocator, PercentFormatter

        ax = style.axes(ax)
        for name, side, axis in zip("xy", (ax.xaxis, ax.yaxis), self.axes(), strict=True):
            ax.set(**{f"{name}scale": "log" if axis.log else "linear", f"{name}lim": axis.domain})
            side.label.set(text=style.plain(axis.title, 70), size=9)
            if axis.categories is not None:
                every = -(-len(axis.categories) // (10 if name == "x" else 30)) or 1
                labels = [style.plain(text, 28) for text in axis.categories[::every]]
                side.set_ticks(range(0, len(axis.categories), every), labels)
            elif not axis.log:
                side.set_major_locator(MaxNLocator(6, integer=axis.integer, steps=[1, 2, 5, 10]))
            if axis.percent:
                side.set_major_formatter(PercentFormatter(1))
        if self.y.categories is not None:
            ax.invert_yaxis()
        for mark in self.marks:
            mark.draw(ax)
        style.legend(ax)
        return ax
