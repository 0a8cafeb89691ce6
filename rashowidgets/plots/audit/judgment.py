"""One model's calibration, ROC, precision and net benefit, within the band of the set."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rashowidgets.multiplicity import Judgment
from rashowidgets.plots.chart import Axis, Chart
from rashowidgets.plots.marks import Band, Line, Mark, Points, Ranges
from rashowidgets.plots.style import Color, caption
from rashowidgets.runtime.notices import name_some, percent
from rashowidgets.runtime.words import amount, value_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_LINES = 6
CURVES = {
    "calibration": ("Predicted", "Observed"),
    "roc": ("False positive rate", "Recall"),
    "precision_recall": ("Recall", "Precision"),
    "net_benefit": ("Cutoff", "Net benefit"),
}
_DECIDED = {"roc": ["false_positive_rate", "recall"], "precision_recall": ["recall", "precision"]}


def largest_groups(found: Judgment) -> list[int]:
    """The positions of as many groups as a chart can hold."""
    return sorted(np.argsort(-found.summary["rows"].to_numpy(), kind="stable")[:MAX_LINES].tolist())


def judgment_chart(
    found: Judgment,
    curve: str,
    groups: Sequence[int],
    cutoff: float | None = None,
    with_legend: bool = True,
) -> Chart:
    """``groups`` are positions in ``found.summary``."""
    frame, is_rate, usual = getattr(found, curve), found.label is not None, largest_groups(found)
    across, up = (Axis(title, percent=is_rate) for title in CURVES[curve])
    spell = percent if is_rate else amount
    bands: list[Mark] = []
    lines: list[Mark] = []
    for at in groups:
        name = found.summary.index[at]
        own = frame[frame["group"] == name]
        color: Color = "accent" if found.by is None or at not in usual else usual.index(at)
        x, y, low, high = own.iloc[:, 1], own.iloc[:, 2], own["low"], own["high"]
        who = "The model" if found.by is None else value_text(name)
        tips = [
            f"{who}\n{across.title} {spell(a)}: {up.title.lower()} {spell(b)}\n"
            f"All models: {spell(least)} to {spell(most)}"
            for a, b, least, most in zip(x, y, low, high, strict=True)
        ]
        everyone = "All models" * (with_legend and found.by is None)
        bands.append(Band(x, low, high, color=color, label=everyone, opacity=0.2))
        lines.append(Line(x, y, color=color, label=who * with_legend, tips=tips))
        if curve == "calibration":
            interval = own["observed_low"], own["observed_high"]
            alone = len(groups) == 1  # the intervals of several groups would hide their lines
            lines.append(
                Ranges(x, y, *interval, 1, color=color) if alone else Points(x, y, 2, color=color)
            )
        elif curve in _DECIDED:
            at_x, at_y = found.decisions.iloc[at][_DECIDED[curve]]
            lines.append(Points([at_x], [at_y], 4.5, color=color))
        elif cutoff is not None and cutoff <= x.max():
            lines.append(Points([cutoff], [np.interp(cutoff, x, y)], 4.5, color=color))
    shown = frame[frame["group"].isin(found.summary.index[list(groups)])]
    guides = _guides(curve, shown, across, up)
    return Chart(across, up, [*bands, *guides, *lines])


def _guides(curve: str, shown: pd.DataFrame, across: Axis, up: Axis) -> list[Mark]:
    """What a perfect or a blind model would draw. Also sets the axes' domains."""
    look: dict[str, Any] = {"width": 1.2, "dashed": True, "color": "muted"}
    if curve == "calibration":
        ends = [shown["predicted"].min(), shown["predicted"].max()]
        return [Line(ends, ends, **look)]
    if curve != "net_benefit":
        across.domain, up.domain = (0, 1), (0, 1.02)
        return [Line([0, 1], [0, 1], **look)] if curve == "roc" else []
    top = max(float(shown["high"].max()), 1e-6)
    useful = shown["cutoff"][shown["high"] > 0.02 * top].to_numpy().max(initial=0)
    last = float(shown["cutoff"].max())
    across.domain, up.domain = (0, min(1.15 * useful, last) or last), (-0.1 * top, 1.05 * top)
    everyone = shown["everyone"].to_numpy().reshape(-1, shown["cutoff"].nunique())
    cutoffs = shown["cutoff"].unique()
    return [Line(across.domain, [0, 0], **look), Line.several(cutoffs, everyone, **look)]


def judgment(found: Judgment, curve: str = "calibration", ax: Axes | None = None) -> Axes:
    """One model's curve within the band of the set; of several groups, the six largest.

    Parameters
    ----------
    found : Judgment
        The result of ``report.judge()``.
    curve : {"calibration", "roc", "precision_recall", "net_benefit"}
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    known = [name for name in CURVES if len(getattr(found, name))]
    if curve not in known:
        raise ValueError(f"curve must be one of {name_some(known)}, not {curve!r}.")
    chart = judgment_chart(found, curve, largest_groups(found))
    return caption(chart.draw(ax), found.scope and f"The band is from {found.scope}")
