"""A dot for each listed model, as several charts need."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from rashowidgets.models import Model
from rashowidgets.multiplicity import AuditReport
from rashowidgets.plots.chart import Axis, Chart
from rashowidgets.plots.marks import Mark, Points
from rashowidgets.plots.style import Color, caption
from rashowidgets.runtime.words import list_some, number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_TIPS = 300


def describe(model: Model) -> str:
    """A model in a few words: its name, or its variables."""
    names = list_some(model.variables, 6 if len(model.variables) > 7 else 7)
    return str(getattr(model, "name", names or "No variable"))


def dots(
    models: Sequence[Model],
    x: np.ndarray,
    y: np.ndarray,
    axes: tuple[Axis, Axis],
    color: Color = "accent",
) -> Mark:
    """Dots whose ids are positions in ``models``."""
    tips = None
    if len(models) <= _MAX_TIPS:
        tips = [describe(model) for model in models]
        for axis, values in zip(axes, (x.tolist(), y.tolist()), strict=True):
            spec = ".1%" if axis.percent else ".4g"
            tips = [
                f"{tip}\n{axis.title}: {number(v, spec)}"
                for tip, v in zip(tips, values, strict=True)
            ]
    size, opacity = (3.5, 0.8) if len(models) <= 100 else (2.5, 0.55)
    return Points(x, y, size, color=color, opacity=opacity, ids=range(len(models)), tips=tips)


def in_focus(report: AuditReport, chosen: Model | None) -> list[tuple[Model, str, Color]]:
    """The models that charts single out, each with its label and color."""
    focus: list[tuple[Model, str, Color]] = [(report.reference, "Main model", "ink")]
    if chosen is not None and chosen != report.reference:
        focus.append((chosen, "Chosen", "chosen"))
    return focus


def scoped(chart: Chart, report: AuditReport, ax: Axes | None) -> Axes:
    """Draw a chart of the listed models, and say so if they are not all."""
    scope = report.listing.scope
    return caption(chart.draw(ax), scope and f"From {scope}")
