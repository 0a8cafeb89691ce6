"""The error on new data, from a search's ``validate``."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from rashowidgets.models import Origin
from rashowidgets.plots import errors
from rashowidgets.plots.chart import Axis, Chart
from rashowidgets.plots.marks import Line, Mark, Ranges
from rashowidgets.runtime.words import capitalized

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def measure(validated: pd.DataFrame) -> str:
    return validated.attrs["error_name"].removeprefix("validated ")


def shares_axes(origin: Origin, validated: pd.DataFrame) -> bool:
    """Whether validation gave, by size, the search's own kind of error. AIC has no such twin."""
    return "size" in validated and origin.error_name.endswith(measure(validated))


def validated_marks(validated: pd.DataFrame) -> list[Mark]:
    """The error of each size's best model in outer folds, with one standard error."""
    size, error, se = (validated[name] for name in ("size", "error", "error_se"))
    spec = errors.error_format(error.median())
    tips = [
        f"On new data: {e:{spec}} ± {s:{spec}}\nThe best model of size {n}, when the whole search "
        "is redone without the rows that it is then tested on."
        for n, e, s in zip(size, error, se, strict=True)
    ]
    return [
        Line(size, error, color="good"),
        Ranges(size, error, error - se, error + se, 3, color="good", label="Validated", tips=tips),
    ]


def validated_chart(validated: pd.DataFrame) -> Chart:
    up = Axis(capitalized(validated.attrs["error_name"]))
    return Chart(Axis("Number of variables", integer=True), up, validated_marks(validated))


def validated_errors(validated: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw the result of ``swag.validate``.

    Parameters
    ----------
    validated : DataFrame
        The result of ``swag.validate``.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    return validated_chart(validated).draw(ax)
