"""Posterior predictive checks: outcomes that a model simulates, against the real ones."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING

import numpy as np
from scipy.ndimage import gaussian_filter1d

from rashowidgets.plots import style
from rashowidgets.plots.chart import Axis, Chart
from rashowidgets.plots.marks import Bars, Line, Mark, Rule
from rashowidgets.projection.checks import MAX_CHECKED_ROWS, Replication
from rashowidgets.runtime.notices import percent
from rashowidgets.solvers.glm.families import LOGISTIC, POISSON

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rashowidgets.projection.base import ProjectionSearch
    from rashowidgets.table import Table

N_CURVES = 40
_GRID = 80
_FEW_COUNTS = 25


def check_chart(replication: Replication, table: Table, summary: str | None) -> tuple[Chart, str]:
    """The whole distribution, or one summary of it; and how to read it."""
    chart, hint = _summary(replication, summary) if summary else _distribution(replication, table)
    if len(table) > MAX_CHECKED_ROWS:
        hint += f" From {MAX_CHECKED_ROWS:,} random rows."
    return chart, hint


def _summary(replication: Replication, name: str) -> tuple[Chart, str]:
    observed, replicated = replication.summarize(name)
    marks: list[Mark] = [
        Bars.histogram(replicated, 20, label="Simulated by the model", opacity=0.7),
        Rule(observed, horizontal=False, width=2, dashed=False, color="ink", label="Observed"),
    ]
    x = Axis(name.capitalize(), percent=name.startswith(("share", "accuracy")))
    hint = f"{percent((replicated >= observed).mean(), 0)} of simulations reach the observed value."
    return Chart(x, Axis("Simulations", integer=True), marks), hint


def _distribution(replication: Replication, table: Table) -> tuple[Chart, str]:
    outcomes = np.vstack(
        [replication.observed, replication.replicated[:: -len(replication.replicated) // N_CURVES]]
    )
    name = "Outcome" if table.schema.target is None else str(table.schema.target)
    if replication.family.code == LOGISTIC:
        assert table.schema.classes is not None
        grid, curves = _calibration(outcomes, replication.predicted)
        x = Axis("Predicted probability", percent=True)
        y = Axis(f"Share that is {table.schema.classes[1]}", (0, 1.02), percent=True)
    elif replication.family.code == POISSON and np.quantile(outcomes, 0.995) < _FEW_COUNTS:
        grid = np.arange(np.quantile(outcomes, 0.995) + 2)
        curves = np.array([np.histogram(each, np.r_[grid, len(grid)])[0] for each in outcomes])
        curves = curves / outcomes.shape[1]
        x, y = Axis(name, integer=True), Axis("Share of rows", percent=True)
    else:
        grid, curves = _densities(outcomes)
        x, y = Axis(name), Axis("Density")
    marks = [
        Line.several(grid, curves[1:], opacity=0.3),
        Line([], [], label="Simulated by the model"),
        Line(grid, curves[0], 2.2, color="ink", label="Observed"),
    ]
    hint = "The observed curve should blend in."
    return Chart(x, y, marks, "Observed outcomes against those that the model simulates"), hint


def _densities(outcomes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    low, high = np.quantile(outcomes, [0.001, 0.999])
    edges = np.histogram_bin_edges(
        [min(low, outcomes[0].min()), max(high, outcomes[0].max())], _GRID
    )
    width = edges[1] - edges[0]
    counts = np.array([np.histogram(each, edges)[0] for each in outcomes]) / outcomes.shape[1]
    bandwidth = max(0.7, 0.7 * outcomes[0].std() * outcomes.shape[1] ** -0.2 / width)
    return edges[1:] - width / 2, gaussian_filter1d(counts / width, bandwidth, mode="constant")


def _calibration(outcomes: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The share of the second class within equal groups of rows, ordered by their prediction."""
    shuffled = np.random.default_rng(0).permutation(len(predicted))
    order = shuffled[np.argsort(predicted[shuffled], kind="stable")]
    groups = np.array_split(order, np.clip(len(order) // 20, 2, 10))
    shares = np.array([outcomes[:, rows].mean(axis=1) for rows in groups]).T
    return np.array([predicted[rows].mean() for rows in groups]), shares


def predictive_check(
    search: ProjectionSearch,
    variables: Iterable[Hashable] | None = None,
    summary: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Outcomes simulated by a submodel against the observed ones, or a ``summary`` of each.

    Parameters
    ----------
    search : ProjectionRegressor or ProjectionClassifier
        Fitted.
    variables : list, optional
        The model's variables. By default, those of the suggested model.
    summary : str, optional
        A statistic of the outcomes, such as "mean". By default, their whole distribution.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    model = search.suggested_ if variables is None else search.project(variables)
    table = search.projector_.table
    chart, hint = check_chart(Replication.of(model, table), table, summary)
    return style.caption(chart.draw(ax), hint)
