"""Several sets side by side."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from rashowidgets.multiplicity import SideBySide
from rashowidgets.plots.audit.clouds import describe
from rashowidgets.plots.chart import Axis, Chart
from rashowidgets.plots.marks import Bars, Mark, Points
from rashowidgets.runtime.notices import percent
from rashowidgets.runtime.words import amount, capitalized

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GOLDEN = 0.6180339887


def _hue(position: int) -> int:
    return position + (position > 0)  # 1 marks the chosen model


def _figures(sets: SideBySide) -> list[tuple[str, str, Callable[[float], str]]]:
    if not sets.has_errors:
        return []
    if sets.is_brier:
        return [("Brier score", "error", amount), ("Error rate", "error_rate", percent)]
    return [("Error", "error", percent if sets.is_rate else amount)]


def errors_chart(sets: SideBySide, chosen: tuple[Hashable, int] | None = None) -> Chart:
    """A dot's id, like ``chosen``, is its set and its position among that set's members.

    Without errors to show, the dots are placed by their number of variables.
    """
    marks: list[Mark] = []
    frame, firsts = sets.errors, []
    for line, (name, models) in enumerate(sets.members.items()):
        own = frame[[own == name for own in frame["set"]]]
        errors = (own["error"] if sets.has_errors else own["variables"].map(len)).to_numpy(float)
        heights = line + 0.6 * ((np.arange(len(errors)) * _GOLDEN + 0.5) % 1 - 0.5)
        tips = [describe(model) for model in models]
        for title, column, text in _figures(sets):
            tips = [f"{tip}\n{title} {text(e)}" for tip, e in zip(tips, own[column], strict=True)]
        ids = [(name, position) for position in range(len(models))]
        marks.append(Points(errors, heights, color=_hue(line), opacity=0.55, tips=tips, ids=ids))
        firsts.append(errors[0])
        if chosen in ids:
            at = ids.index(chosen)
            marks.append(replace(Points.ring(errors[at], heights[at], "Chosen"), size=8))
    best = Points.ring(firsts, range(len(firsts)), "The search's best", "ink")
    across = Axis(capitalized(sets.error_name), percent=sets.is_rate)
    across = across if sets.has_errors else Axis("Number of variables", integer=True)
    return Chart(across, Axis(categories=list(map(str, sets.sets))), [*marks, best], across.title)


def variables_chart(sets: SideBySide, most: int = 12) -> Chart:
    shares, width = sets.shares[:most], 0.78 / len(sets.sets)
    marks = []
    for slot, (name, own) in enumerate(shares.items()):
        lines = np.arange(len(own)) + width * (slot - (len(sets.sets) - 1) / 2)
        tips = [f"{v}\nIn {percent(share)} of the models of {name}" for v, share in own.items()]
        marks.append(Bars(own, lines, width, True, label=str(name), color=_hue(slot), tips=tips))
    across = Axis("Models that use the variable", (0, 1), percent=True)
    return Chart(across, Axis(categories=list(shares.index)), marks, across.title)


def compare_errors(sets: Mapping[Hashable, Any], test: Any = None, ax: Axes | None = None) -> Axes:
    """The errors of several sets' models, on held-out ``(X, y)``.

    Parameters
    ----------
    sets : dict
        Fitted searches or sets, by name.
    test : tuple
        ``(X, y)`` of rows that no search has seen.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    found = SideBySide(sets, test)
    if not found.has_errors:
        raise ValueError(
            "Training rows favor the most flexible models. Pass rows that no search has seen: "
            "test=(X_test, y_test)."
        )
    chart = errors_chart(found)
    chart.y.categories = [
        str(name) if basis == "exact" else f"{name} (sample)"
        for name, basis in found.summary["basis"].items()
    ]
    return chart.draw(ax)


def compare_variables(sets: Mapping[Hashable, Any], most: int = 12, ax: Axes | None = None) -> Axes:
    """The share of each set's models that use each variable, those they agree on first.

    Parameters
    ----------
    sets : dict
        Fitted searches or sets, by name.
    most : int
        How many variables to show.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    return variables_chart(SideBySide(sets), most).draw(ax)
