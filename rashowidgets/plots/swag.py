"""What is particular to SWAG: its search by size, its test against chance, its front of costs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from rashowidgets.models import ModelSet
from rashowidgets.plots import errors
from rashowidgets.plots.chart import Axis, Chart
from rashowidgets.plots.marks import Bars, Line, Mark, Points, Rule
from rashowidgets.plots.validation import shares_axes, validated_marks
from rashowidgets.runtime.notices import percent
from rashowidgets.runtime.words import capitalized, number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Statistic = Literal["best_error", "concentration"]
_PINK = 3


def evaluated_dots(swag: Any) -> list[Points]:
    """Every evaluated model, and over them the library."""
    everything, library = (errors.dots(s.error_counts()) for s in (swag.candidates_, swag.library_))
    return [
        errors.dot_mark(everything, color="muted", label="Tried"),
        errors.dot_mark(library, color=_PINK, label="Best of each size", opacity=0.6),
    ]


def kept_bounds(swag: Any) -> pd.Series:
    """By size, the error of the worst model of the library: the alpha quantile."""
    return swag.library_.error_counts().groupby("size")["error"].max()


def curves(swag: Any) -> list[Mark]:
    """The median error and the alpha quantile, by size."""
    median, kept = swag.evaluated_.groupby("size")["error"].median(), kept_bounds(swag)
    share = "Worst kept" if isinstance(swag.alpha_, str) else f"Best {percent(swag.alpha_)}"
    return [
        Line(median.index, median, 1.3, label="Median", color="ink", opacity=0.7),
        Line(kept.index, kept, 1.3, dashed=True, label=share, color="ink", opacity=0.7),
    ]


def reference_rule(swag: Any) -> list[Mark]:
    error = swag.reference_error_
    return [] if error is None else [Rule(error, label="Benchmark", color=6)]


def search_errors(swag: Any, validated: pd.DataFrame | None = None, ax: Axes | None = None) -> Axes:
    """Draw every model that a SWAG search evaluated, by size, with the library and the final set.

    Parameters
    ----------
    swag : SwagClassifier or SwagRegressor
        Fitted.
    validated : DataFrame, optional
        The result of ``swag.validate``, to draw over the dots.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import rashowidgets as rw
    >>> from matplotlib.figure import Figure
    >>> swag = rw.SwagClassifier(max_size=3).fit(*rw.datasets.load_boston())
    >>> ax = search_errors(swag, swag.validate(), ax=Figure().subplots())
    """
    final = errors.dot_mark(errors.dots(swag.models_.error_counts()), label="Final set")
    line = Rule(swag.threshold_, label="Error limit", color="accent", dashed=False, draggable=True)
    marks = [*evaluated_dots(swag), final, *curves(swag), *reference_rule(swag), line]
    if validated is not None:
        if not shares_axes(swag.models_.origin, validated):
            raise ValueError(
                "AIC and BIC are on another scale than the validated error. Draw that apart, with "
                "plots.validated_errors."
            )
        marks += validated_marks(validated)
    return errors.error_chart(swag.models_.origin, marks).draw(ax)


def null_chart(test: Any, statistic: Statistic) -> Chart:
    titles = {
        "best_error": f"Best {test.error_name}",
        "concentration": "Concentration of the network",
    }
    if statistic not in titles:
        raise ValueError(f"statistic must be 'best_error' or 'concentration', not {statistic!r}.")
    null, observed = test.null[statistic], getattr(test, statistic)
    edges = np.histogram_bin_edges([*null, observed], 30)
    marks = [
        Bars.histogram(null, edges, color="muted", opacity=0.7, label="With the target shuffled"),
        Rule(observed, horizontal=False, width=2, dashed=False, label="Observed", color="accent"),
    ]
    return Chart(Axis(titles[statistic]), Axis("Searches", integer=True), marks)


def null_distribution(
    test: Any, statistic: Statistic = "best_error", ax: Axes | None = None
) -> Axes:
    """Draw the result of ``swag.test``: what searches find by chance, and what this one found.

    Parameters
    ----------
    test : PermutationTest
        The result of ``swag.test``.
    statistic : {"best_error", "concentration"}
        What to compare with chance.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    return null_chart(test, statistic).draw(ax)


def front_chart(front: ModelSet, others: ModelSet | None) -> Chart:
    """Cost against error. The ids of the front's points are their ranks."""
    frame = front.to_frame()
    spec = errors.error_format(frame["error"].median())
    tips = [
        f"Cost {number(cost, ',.4g')}, error {error:{spec}}\n{', '.join(map(str, names))}"
        for names, cost, error in zip(
            frame["variables"], frame["cost"], frame["error"], strict=True
        )
    ]
    steps, label = frame.sort_values("cost"), "Cheapest for its error"
    marks: list[Mark] = [
        Line(steps["cost"], steps["error"], 1.3, step=True, color="ink", opacity=0.6),
        Points(
            frame["cost"], frame["error"], 3.5, color="ink", label=label, tips=tips, ids=frame.index
        ),
    ]
    if others is not None:
        rest = others.to_frame()
        marks.insert(0, Points(rest["cost"], rest["error"], 2.5, opacity=0.5, label="Matching"))
    up = Axis(capitalized(front.origin.error_name))
    return Chart(Axis("Cost of the variables"), up, marks)


def cost_front(swag: Any, costs: Any = None, ax: Axes | None = None) -> Axes:
    """Draw ``swag.cost_front(costs)``: the models that no other beats in both cost and error.

    Parameters
    ----------
    swag : SwagClassifier or SwagRegressor
        Fitted.
    costs : dict, optional
        The cost of each variable. By default, the search's own.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    return front_chart(swag.cost_front(costs), swag.models_ if costs is None else None).draw(ax)
