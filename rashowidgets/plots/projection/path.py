"""The search as a whole: performance by size, the folds' choices, and the price of an edit."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rashowidgets.plots import style
from rashowidgets.plots.chart import Axis, Chart
from rashowidgets.plots.marks import Bars, Cells, Line, Mark, Points, Ranges, Rule
from rashowidgets.plots.projection.tags import Focus, TaggedChart, search_order
from rashowidgets.projection.checks import bootstrap_difference
from rashowidgets.runtime.notices import name_some, percent, plural
from rashowidgets.runtime.words import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rashowidgets.projection.base import ProjectionSearch

_SIZES_BELOW = 4  # the suggested one, in a close-up


class Statistic(NamedTuple):
    name: str
    title: str
    sign: int  # 1 if higher is better
    percent: bool = False

    def spec(self, typical: float) -> str:
        """The format for values of about this size."""
        if self.percent:
            return ".1%"
        return ",.0f" if abs(typical) >= 100 else ".1f" if self.name == "elpd" else ".3g"

    def format(self, value: float, signed: bool = True) -> str:
        return number(value, "+z" * signed + self.spec(value))

    def with_error(self, difference: float, error: float) -> str:
        return f"{self.format(difference)} ± {number(error, self.spec(difference))}"


STATISTICS = {
    "elpd": Statistic("elpd", "Predictive density (elpd)", 1),
    "mse": Statistic("MSE", "Mean squared error", -1),
    "accuracy": Statistic("accuracy", "Accuracy", 1, percent=True),
    "lost_power": Statistic("fit lost", "Fit lost", -1, percent=True),
}


def statistics_of(search: ProjectionSearch) -> list[str]:
    return [*search.projector_.statistics, "lost_power"]


def look_up(statistic: str, known: Iterable[str]) -> Statistic:
    if statistic not in (known := list(known)):
        raise ValueError(f"statistic must be one of {name_some(known)}, not {statistic!r}.")
    return STATISTICS[statistic]


def searched_like(search: ProjectionSearch, columns: Sequence[int]) -> list[int]:
    """The search's model of the same size, or its largest."""
    return search_order(search)[: len(columns)]


def is_edited(search: ProjectionSearch, columns: Sequence[int]) -> bool:
    return set(columns) != set(searched_like(search, columns))


def curve_chart(
    search: ProjectionSearch, columns: Sequence[int], statistic: str, close_up: bool = False
) -> Chart:
    look, path = look_up(statistic, statistics_of(search)), search.path_
    sizes, is_relative = path["size"].to_numpy(), statistic != "lost_power"
    values = path[f"{statistic}_diff" if is_relative else statistic].to_numpy()
    errors = path[f"{statistic}_diff_se"].to_numpy() if is_relative else 0 * values
    tips = [
        f"{plural(size, 'variable')}{f': adds {name}' if size else ''}\n"
        f"{look.name} {look.with_error(value, se) if is_relative else look.format(value, False)}\n"
        f"{percent(agreement, 0)} of folds choose the same variables"
        for size, name, value, se, agreement in zip(
            sizes, path["variable"], values, errors, path["agreement"], strict=True
        )
    ]
    fixed = path[f"{statistic}_diff_unvalidated"].to_numpy() if is_relative else values
    marks: list[Mark] = [Rule(0, dashed=False), Line(sizes, values, opacity=0.6)]
    if not np.allclose(fixed, values):
        marks.insert(1, Line(sizes, fixed, 1.5, True, color="muted", label="Held fixed"))
    size, low, high = min(len(columns), sizes[-1]), values - errors, values + errors
    smallest = min(search.suggested_size_ - _SIZES_BELOW, search.suggested_size_ // 2)
    is_near = (sizes >= smallest * close_up) | (sizes == size)
    extent = [0, *low[is_near], *high[is_near], *fixed[is_near]]
    chosen: list[Mark] = [Points.ring(size, values[size])]
    if is_edited(search, columns):
        # An edit is not validated, so it is tied to the search's model held fixed.
        edit = _edited_point(search, columns, statistic)
        chosen = [Line([size, *edit.x], [fixed[size], *edit.y], 1, color="chosen"), edit]
        extent += [*edit.low, *edit.high]
    y = Axis(f"{look.name} minus the full model's" if is_relative else look.title)
    y = replace(y, percent=look.percent).covering(extent)
    assert y.domain
    inside = (y.domain[0] <= values) & (values <= y.domain[1])

    def pickable(which: np.ndarray) -> dict[str, Any]:
        return {"tips": [tips[at] for at in sizes[which]], "ids": sizes[which].tolist()}

    label = "Validated, ± 1 SE" if is_relative else "Search"
    at, middle, low, high = (each[inside] for each in (sizes, values, low, high))
    marks.append(Ranges(at, middle, low, high, label=label, **pickable(inside)))
    if not inside.all():
        edge = np.clip(values[~inside], *y.domain)
        marks.append(Points(sizes[~inside], edge, 3, True, color="muted", **pickable(~inside)))
    x = Axis("Number of variables", integer=True)
    return Chart(x, y, marks + chosen, f"{look.title} by number of variables")


def _edited_point(search: ProjectionSearch, columns: Sequence[int], statistic: str) -> Ranges:
    projector, look = search.projector_, STATISTICS[statistic]
    projection, _, scores = projector.evaluate(columns)
    found = projector.summary(scores)
    value = found.get(f"{statistic}_diff", projector.lost_power(projection))
    error = found.get(f"{statistic}_diff_se", 0.0)
    tip = f"Your edit, not validated\n{look.name} {look.format(value, statistic != 'lost_power')}"
    place = [len(columns) + 0.3], [value], [value - error], [value + error]
    return Ranges(*place, width=3, color="chosen", label="Your edit", tips=[tip])


def inclusion_chart(search: ProjectionSearch, focus: Focus) -> TaggedChart:
    shown, last = list(focus.shown), max(1, len(search.path_) - 1)
    shares = search.inclusion_.to_numpy()[1:, shown]
    sizes, rows = np.indices(shares.shape).reshape(2, -1) + np.array([[1], [0]])
    tips = [
        f"{focus.names[shown[row]]}\nIn {percent(share)} of folds by size {size}"
        for size, row, share in zip(sizes, rows, shares.ravel(), strict=True)
    ]
    # Even one dissenting fold should show, as it can make a dip in the curve.
    shades = np.where((shares > 0) & (shares < 1), 0.14 + 0.66 * shares, shares).ravel()
    marks: list[Mark] = [Cells(sizes, rows, shades, tips=tips, ids=[shown[row] for row in rows])]
    if 0 < (size := len(focus.selected)) <= last:
        left, right, top, bottom = size - 0.5, size + 0.48, -0.5, len(shown) - 0.5
        outline = [left, right, right, left, left], [top, top, bottom, bottom, top]
        marks.append(Line(*outline, color="chosen"))
    y, tags = focus.rows(shown)
    return TaggedChart(
        Axis("Number of variables", (0.5, last + 0.5), integer=True),
        y,
        marks,
        "The share of folds that include each variable, by number of variables",
        tags=tags,
    )


def difference_chart(differences: np.ndarray, statistic: str) -> Chart:
    look = STATISTICS[statistic]
    width = np.ptp(differences) / 28 or max(1e-9, abs(differences[0]) / 28)
    steps, counts = np.unique(np.floor(differences / width), return_counts=True)
    centers, shares = (steps + 0.5) * width, counts / len(differences)
    is_better = look.sign * centers > 0
    sides: list[tuple[np.ndarray, str, style.Color]] = [
        (~is_better, "Yours is worse", "muted"),
        (is_better, "Yours is better", "chosen"),
    ]
    marks = [
        Bars(centers[side], shares[side], width, label=label, color=color)
        for side, label, color in sides
        if side.any()
    ]
    x = Axis(f"Your {look.name} minus the search's", percent=look.percent)
    return Chart(x, Axis("Share of resamples", percent=True), [*marks, Rule(0, horizontal=False)])


def projection_curve(
    search: ProjectionSearch,
    variables: Iterable[Hashable] | None = None,
    statistic: str = "elpd",
    close_up: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Performance against the reference by size, with the model on ``variables`` marked.

    ``statistic`` is "elpd", "mse" or "accuracy", or "lost_power". In a ``close_up``, the
    smallest models may be off the scale, and show as rings on its edge.

    Parameters
    ----------
    search : ProjectionRegressor or ProjectionClassifier
        Fitted.
    variables : list, optional
        The model's variables. By default, those of the suggested model.
    statistic : str
        "elpd", "mse", "accuracy" or "lost_power".
    close_up : bool
        Whether to zoom in on the models near the reference.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import rashowidgets as rw
    >>> proj = rw.ProjectionRegressor().fit(*rw.datasets.load_diabetes())
    >>> rw.plots.projection_curve(proj, statistic="mse").get_ylabel()
    "MSE minus the full model's"
    """
    return curve_chart(search, Focus.on(search, variables).selected, statistic, close_up).draw(ax)


def fold_inclusion(
    search: ProjectionSearch, variables: Iterable[Hashable] | None = None, ax: Axes | None = None
) -> Axes:
    """A heatmap of the share of folds that include each variable by each size.

    Parameters
    ----------
    search : ProjectionRegressor or ProjectionClassifier
        Fitted.
    variables : list, optional
        The model's variables. By default, those of the suggested model.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    focus = Focus.on(search, variables)
    return style.caption(inclusion_chart(search, focus).draw(ax), focus.folded)


def edit_difference(
    search: ProjectionSearch,
    variables: Iterable[Hashable],
    statistic: str = "elpd",
    ax: Axes | None = None,
) -> Axes:
    """The bootstrapped difference of a model from the search's model of the same size.

    Parameters
    ----------
    search : ProjectionRegressor or ProjectionClassifier
        Fitted.
    variables : list
        The variables of your model.
    statistic : str
        "elpd", "mse" or "accuracy".
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    look_up(statistic, search.projector_.statistics)
    columns = search.project(variables).columns
    baseline = searched_like(search, columns)
    differences = bootstrap_difference(search.projector_, columns, baseline, statistic)
    return difference_chart(differences, statistic).draw(ax)
