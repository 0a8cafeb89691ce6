"""The set and its conflicts as the tolerance grows."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rashowidgets.multiplicity import AuditReport
from rashowidgets.plots.chart import Axis, Chart
from rashowidgets.plots.marks import Line, Mark, Rule
from rashowidgets.plots.style import Color
from rashowidgets.runtime.notices import percent
from rashowidgets.runtime.words import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_STEPS = 100


def steps(report: AuditReport) -> pd.DataFrame:
    """Up to `MAX_STEPS` rows of ``report.curves``, spread both by tolerance and by position."""
    curves = report.curves
    if len(curves) <= MAX_STEPS:
        return curves
    tolerances, spread = curves["tolerance"].to_numpy(), np.linspace(0, 1, MAX_STEPS // 2)
    by_tolerance = np.searchsorted(tolerances, spread * tolerances[-1])
    return curves.iloc[np.union1d(by_tolerance, (spread * (len(curves) - 1)).astype(np.int64))]


def _curve(frame: pd.DataFrame, column: str, label: str, color: Color) -> list[Mark]:
    """Solid as far as it is exact, and dashed where it is a lower bound."""
    n_exact = int(frame[f"{column}_exact"].sum())
    tips = [
        f"Tolerance {number(tolerance)}\n{label}: {'at least ' * (not is_exact)}"
        + (percent(value) if column == "ambiguity" else f"{value:,}")
        for tolerance, value, is_exact in frame[
            ["tolerance", column, f"{column}_exact"]
        ].itertuples(False)
    ]
    parts = [(slice(n_exact), False)] * (n_exact > 0)
    parts += [(slice(max(0, n_exact - 1), None), True)] * (n_exact < len(frame))
    marks: list[Mark] = []
    for part, dashed in parts:
        x, y = frame["tolerance"].to_numpy()[part], frame[column].to_numpy()[part]
        name = f"{label}, at least" if dashed else label if column != "ambiguity" else ""
        look: dict[str, Any] = {"label": name, "color": color, "tips": tips[part]}
        width = 4 if column == "count" else 2  # the patterns' line often runs on top of it
        marks.append(Line(x, y, width, step=True, dashed=dashed, ids=x.tolist(), **look))
    return marks


def _chart(report: AuditReport, up: Axis, marks: list[Mark], tolerance: float | None) -> Chart:
    if tolerance is not None:
        marks.append(Rule(tolerance, horizontal=False, color="accent"))
    return Chart(Axis(f"Tolerance: {report.models.origin.ranked_by} above the best"), up, marks)


def ambiguity_chart(report: AuditReport, tolerance: float | None = None) -> Chart:
    frame = steps(report)
    up = Axis("Rows in dispute", (0, 1.08 * frame["ambiguity"].max() or 1), percent=True)
    return _chart(report, up, _curve(frame, "ambiguity", "Ambiguity", "bad"), tolerance)


def size_chart(report: AuditReport, tolerance: float | None = None) -> Chart:
    frame = steps(report)
    marks = _curve(frame, "count", "Models", "accent")
    marks += _curve(frame, "patterns", "Distinct answers", "good")
    up = Axis("Count", log=frame["count"].max() > 50, integer=True)
    return _chart(report, up, marks, tolerance)


def ambiguity_curve(report: AuditReport, ax: Axes | None = None) -> Axes:
    """The share of the rows in dispute, by tolerance.

    Parameters
    ----------
    report : AuditReport
        The result of ``rw.audit``.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    return ambiguity_chart(report).draw(ax)


def size_curve(report: AuditReport, ax: Axes | None = None) -> Axes:
    """The number of models, and of their distinct patterns of predictions, by tolerance.

    Parameters
    ----------
    report : AuditReport
        The result of ``rw.audit``.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    return size_chart(report).draw(ax)
