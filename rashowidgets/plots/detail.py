"""One model in detail: its coefficients, and what could stand in for each variable."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from rashowidgets.models import Model
from rashowidgets.plots.chart import Axis, Chart
from rashowidgets.plots.marks import Bars

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def terms(model: Model) -> pd.DataFrame:
    """A row for each coefficient, or else each variable: variable, term, and what else is known."""
    frame = model.coefficients
    if frame is None or frame.empty:
        names = pd.Series(model.variables, dtype=object)
        return pd.DataFrame({"variable": names, "term": names})
    order = {name: at for at, name in enumerate(model.variables)}
    frame = frame.sort_values("variable", key=lambda names: names.map(order.get), kind="stable")
    return frame.dropna(axis=1, how="all").reset_index(drop=True)


def coefficients(model: Model, ax: Axes | None = None) -> Axes:
    """Draw a model's coefficients, per standard deviation of each term where that is known.

    Parameters
    ----------
    model : Model
        One model, such as ``models[0]``.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    frame = terms(model)
    if "coefficient" not in frame:
        raise ValueError("This model has no coefficients. For any model, see rw.audit's reliance.")
    scaled = "standardized" in frame
    values = frame["standardized" if scaled else "coefficient"]
    names = frame["term"].map(str)
    if "class" in frame and frame["class"].nunique() > 1:
        names += " (" + frame["class"].map(str) + ")"
    marks = [
        Bars(side, side.index, horizontal=True, color=color)
        for side, color in ((values[values >= 0], 0), (values[values < 0], 5))
    ]
    title = "Coefficient per standard deviation" if scaled else "Coefficient"
    return Chart(Axis(title), Axis(categories=names.tolist()), marks).draw(ax)
