"""The rows on which good models conflict."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from rashowidgets.multiplicity import AuditReport
from rashowidgets.multiplicity.decisions.dispute import Dispute
from rashowidgets.plots.chart import Axis, Chart
from rashowidgets.plots.marks import Band, Bars, Line, Mark, Rule
from rashowidgets.plots.style import Color
from rashowidgets.runtime.words import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_RIVAL_COLORS: tuple[Color, Color] = ("muted", "bad")


def disagreement(report: AuditReport, ax: Axes | None = None) -> Axes:
    """The rows, sorted by the share of the models that disagree with the reference.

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
    (_, dissent), is_exact = report.conflict.shares
    shares = np.sort(dissent)[::-1]
    along = np.linspace(0, 1, len(shares) + 1)
    steps = np.repeat(along, 2)[1:-1], np.repeat(shares, 2)
    marks = [Band(steps[0], 0 * steps[1], steps[1], color="bad"), Line(*steps, color="bad")]
    across = "Rows, most disputed first" + ("" if is_exact else f" ({report.listing.scope})")
    up = Axis("Models that disagree", (0, 1.05 * shares[0] or 1), percent=True)
    return Chart(Axis(across, (0, 1), percent=True), up, marks).draw(ax)


def rival_names(report: AuditReport) -> tuple[str, str]:
    return ("Main model", "Rival") if report.margin is None else ("Lowest", "Highest")


def dispute_chart(report: AuditReport, dispute: Dispute) -> Chart:
    pushes, count = dispute.pushes, len(dispute.models)
    cells = [f"{name} = {value}" for name, value in pushes["value"].items()]
    spec = "+.3g" if dispute.label is None else "+.0%"
    marks: list[Mark] = [Rule(0, horizontal=False, dashed=False)]
    for slot, name in enumerate(rival_names(report)[:count]):
        if pushes[slot].isna().any():  # it has no probability to be pushed
            continue
        tips = [
            f"{cell}\n{name}: {number(push, spec) if push else 'no effect'}"
            for cell, push in zip(cells, pushes[slot], strict=True)
        ]
        lines = np.arange(len(pushes)) + 0.38 * (slot - (count - 1) / 2)
        look: dict[str, Any] = {"color": _RIVAL_COLORS[slot], "tips": tips, "ids": pushes.index}
        marks.append(Bars(pushes[slot], lines, 0.38, horizontal=True, label=name, **look))
    score = "prediction" if dispute.label is None else f"probability of {dispute.label}"
    if dispute.verdicts["score"].isna().all():
        score = f"decision for {dispute.label}"
    reach = 1.08 * np.abs(pushes.drop(columns="value").fillna(0).to_numpy()).max(initial=0) or 0.1
    across = Axis(f"Effect on the {score}", (-reach, reach), percent=dispute.label is not None)
    spare = max(0, 4 - len(cells)) / 2  # keeps one or two bars from filling the chart
    up = Axis(categories=cells, domain=(-0.5 - spare, len(cells) - 0.5 + spare))
    return Chart(across, up, marks, "What moves each model on this row")


def rivals(
    report: AuditReport,
    row: int,
    changes: Mapping[Hashable, Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """What pushes the two models that decide a row in opposite ways.

    Parameters
    ----------
    report : AuditReport
        The result of ``rw.audit``.
    row : int
        The row's position in the table.
    changes : dict, optional
        By variable, values that stand in for the row's own.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    return dispute_chart(report, report.explain(row, changes)).draw(ax)
