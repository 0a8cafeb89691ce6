"""Each model's error against its gap between groups."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from rashowidgets.models import Model
from rashowidgets.multiplicity import AuditReport
from rashowidgets.multiplicity.fairness.rates import MEASURES, gaps
from rashowidgets.plots.audit.clouds import dots, in_focus, scoped
from rashowidgets.plots.chart import Axis, Chart
from rashowidgets.plots.marks import Points
from rashowidgets.runtime.notices import name_some
from rashowidgets.runtime.words import capitalized

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def disparity_chart(
    report: AuditReport,
    gap: str | None = None,
    chosen: Model | None = None,
    brushed: np.ndarray | None = None,
) -> Chart:
    """``brushed`` holds positions among the listed models."""
    frame, evidence, known = report.disparities, report.evidence, report.disparities.columns[1:]
    gap = known[0] if gap is None else gap
    if gap not in known:
        raise ValueError(f"gap must be one of {name_some(known)}, not {gap!r}.")
    x, y = frame[gap].to_numpy(), frame["error"].to_numpy()
    across = Axis(f"Gap in {MEASURES[gap]}", percent=report.margin is None)
    up = Axis(capitalized(evidence.error_name), percent=across.percent)
    marks = [
        dots(report.listing.members, x, y, (across, up), "accent" if brushed is None else "muted")
    ]
    if brushed is not None:
        marks.append(Points(x[brushed], y[brushed]))
    for model, label, color in in_focus(report, chosen):
        own = gaps(evidence, [model])[gap].iloc[0], evidence.errors([model])[0]
        marks.append(Points.ring(*own, label, color))
    return Chart(across, up, marks)


def disparity(report: AuditReport, gap: str | None = None, ax: Axes | None = None) -> Axes:
    """Each model's error on the audited rows, against one of the gaps of ``report.fairness``.

    Parameters
    ----------
    report : AuditReport
        The result of ``rw.audit``.
    gap : str, optional
        A row of ``report.fairness``. By default the first.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    return scoped(disparity_chart(report, gap), report, ax)
