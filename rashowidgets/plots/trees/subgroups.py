"""The subgroups that a set of trees agrees on, as a table and as a figure."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rashowidgets.models.errors import NoVariable
from rashowidgets.models.tree import RegressionTree
from rashowidgets.plots import style
from rashowidgets.plots.chart import Axis, Chart
from rashowidgets.plots.marks import Mark, Points, Ranges, Rule
from rashowidgets.runtime.notices import percent, plural
from rashowidgets.trees import TreeSet

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def outcome_writer(models: TreeSet) -> Callable[[float], str]:
    best = models[0]
    return best.write if isinstance(best, RegressionTree) else lambda share: percent(share, 0)


def describe_outcome(models: TreeSet, found: pd.DataFrame) -> tuple[str, float | None]:
    """What the subgroups' outcome is, and its value in all training rows if they share one."""
    table, classes = models.origin.table, models.schema.classes
    overall = NoVariable(table).scores(table.take(np.arange(1)).rows())[0]
    if classes is None:
        return f"Mean {'target' if table.schema.target is None else table.schema.target}", overall
    if len(classes) > 2:
        return "Share of the commonest class", None
    label = found["label"].iloc[0]
    return f"Share of {label}", overall[classes.tolist().index(label)]


def subgroups(
    models: TreeSet, X: Any = None, y: Any = None, k: int = 8, ax: Axes | None = None
) -> Axes:
    """Draw the outcome of the subgroups to which the most trees give a leaf.

    Parameters
    ----------
    models : TreeSet
        The trees, such as ``search.models_``.
    X, y : optional
        Held-out rows, on which each outcome is drawn too, with its 95% interval.
    k : int
        How many subgroups to show.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    found = models.subgroups(X, y, k)
    (title, overall), at = describe_outcome(models, found), np.arange(len(found)) + 0.2
    marks: list[Mark] = [] if overall is None else [Rule(overall, horizontal=False)]
    marks.append(Points(found["outcome"], at, 4, hollow=True, label="Training rows"))
    if X is not None:
        interval = found["test_outcome"], at, found["low"], found["high"]
        marks.append(Ranges(*interval, horizontal=True, label="Test rows", color="good"))
    shares = Axis("Trees that have it", categories=[percent(s, 0) for s in found["share"]])
    chart = Chart(Axis(title, percent="label" in found), shares, marks)
    ax = chart.draw(style.axes(ax, (8.0, 1.2 + 0.5 * len(found))))
    ax.grid(axis="y", visible=False)
    letters = int(19 * ax.bbox.width / ax.figure.dpi)
    for line, group in enumerate(found.to_dict("records")):
        whose = f"{group['label']}: " if overall is None else ""
        text = style.plain(f"{whose}{group['rule']} ({plural(group['rows'], 'row')})", letters)
        place: dict[str, Any] = {"transform": ax.get_yaxis_transform(), "va": "center"}
        ax.text(0.01, line - 0.2, text, size=7.5, color=style.INK, **place)
    return ax
