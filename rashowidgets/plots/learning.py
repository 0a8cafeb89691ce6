"""The learning curves of a simulation."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from rashowidgets.active.simulation import require_curves
from rashowidgets.plots.chart import Axis, Chart
from rashowidgets.plots.marks import Band, Line, Mark

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def learning_chart(curves: pd.DataFrame) -> Chart:
    require_curves(curves)
    marks: list[Mark] = []
    for color, (name, own) in enumerate(curves.groupby("committee", sort=False, observed=True)):
        errors = own.groupby("n_labels")["error"]
        mean, margin = errors.mean(), errors.sem().fillna(0)
        marks.append(Band(mean.index, mean - margin, mean + margin, color=color))
        marks.append(Line(mean.index, mean, color=color, label=str(name)))
    title = "Held-out error (mean and standard error)"
    description = "Each committee's error on held-out rows, by the number of labels."
    return Chart(Axis("Labels", integer=True), Axis(title, percent=True), marks, description)


def learning_curves(curves: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw the result of `simulate`: each committee's mean error, within one standard error.

    The bands include the split's noise, which all committees share, so two can overlap while
    one is reliably better. `compare` pairs the repeats.

    Parameters
    ----------
    curves : DataFrame
        The result of ``rw.simulate``.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> curves = pd.DataFrame(
    ...     {"committee": "trees", "repeat": 0, "n_labels": [10, 11], "error": [0.3, 0.2]}
    ... )
    >>> len(learning_curves(curves, ax=Figure().subplots()).lines)
    1
    """
    return learning_chart(curves).draw(ax)
