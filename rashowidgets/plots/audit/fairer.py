"""The search for a fairer model: what was tried, and which variables carry the gap."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from rashowidgets.multiplicity import Alternative
from rashowidgets.multiplicity.fairness import search
from rashowidgets.multiplicity.fairness.rates import MEASURES
from rashowidgets.plots.chart import Axis, Chart
from rashowidgets.plots.marks import Mark, Points, Ranges, Rule
from rashowidgets.plots.style import Color
from rashowidgets.runtime.notices import percent
from rashowidgets.runtime.words import amount

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SIDES: dict[str, tuple[str, Color]] = {
    "reference": ("Main model", "ink"),
    "candidate": ("Candidate", "good"),
}


def search_chart(found: Alternative) -> Chart:
    """The models that could match the rate, on the half that chose. Ids are their positions."""
    frame, is_rate = found.searched, found.is_rate
    across = Axis(f"Gap in {MEASURES[found.gap]}", percent=is_rate)
    up = Axis("Error rate" if is_rate else "Mean squared error", percent=is_rate)
    kinds: list[tuple[str, Color, list[str]]] = [
        ("Rejected", "muted", [search.NO_SMALLER, search.WORSE]),
        ("Promising", "accent", [search.RUNNER_UP, search.CHOSEN]),
    ]
    marks: list[Mark] = []
    for label, color, verdicts in kinds:
        if len(own := frame[frame["verdict"].isin(verdicts)]):
            ids = own.index.tolist()
            marks.append(
                Points(
                    own["gap"], own["error"], 2.5, label=label, color=color, opacity=0.6, ids=ids
                )
            )
    marks.append(Points.ring(*found.start, *SIDES["reference"]))
    if len(chosen := frame[frame["verdict"] == search.CHOSEN]):
        marks.append(Points.ring(chosen["gap"], chosen["error"], *SIDES["candidate"]))
    return Chart(across, up, marks)


def carriers_chart(found: Alternative, most: int = 8) -> Chart:
    frame, spell = found.variables.reset_index(), percent if found.is_rate else amount
    ranked = frame.iloc[np.argsort(-frame["carried"].abs().to_numpy(), kind="stable")]
    names = ranked["variable"].drop_duplicates().tolist()[:most]
    marks: list[Mark] = [Rule(0, horizontal=False, dashed=False)]
    for slot, (side, (label, color)) in enumerate(SIDES.items()):
        own = frame[(frame["model"] == side) & frame["variable"].isin(names)]
        if not len(own):
            continue
        offset = 0 if found.candidate is None else 0.36 * slot - 0.18
        lines = [names.index(name) + offset for name in own["variable"]]
        tips = [
            f"{name}\n{label}: {spell(carried)}, from {spell(low)} to {spell(high)}"
            for _, name, carried, low, high in own.itertuples(index=False)
        ]
        ends = own["low"], own["high"]
        marks.append(
            Ranges(
                own["carried"], lines, *ends, horizontal=True, label=label, color=color, tips=tips
            )
        )
    across = Axis("Fall in the gap when it is shuffled", percent=found.is_rate)
    return Chart(across, Axis(categories=[str(name) for name in names]), marks)


def gap_carriers(found: Alternative, ax: Axes | None = None) -> Axes:
    """Which variables carry the gap of the reference, and that of the model that was chosen.

    Parameters
    ----------
    found : Alternative
        The result of ``report.alternative()``.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    if found.variables.empty:
        raise ValueError(
            "No variable could be shuffled: the groups are too small, or none is known."
        )
    return carriers_chart(found).draw(ax)
