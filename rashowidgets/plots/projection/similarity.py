"""Variables that predict alike, as a dendrogram and as a map."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from rashowidgets.plots import style
from rashowidgets.plots.chart import Axis
from rashowidgets.plots.marks import Line, Mark, Points, Rule
from rashowidgets.plots.projection.tags import Focus, TaggedChart
from rashowidgets.projection.similarity import Dendrogram, Similarity

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rashowidgets.projection.base import ProjectionSearch

CLUSTER_CORRELATION = 0.3
MAX_DOTS = 1000
_HUES: tuple[style.Color, ...] = (0, 2, 3, 6, 5, 4, 7, 8)  # not 1, which marks what is in focus


def _colors(tree: Dendrogram, focus: Focus) -> list[style.Color]:
    """For each leaf, a hue if its cluster holds a selected variable. Edits change no hue.

    A variable that is alone needs none, which leaves enough hues to tell the clusters apart.
    """
    cluster_of = dict(zip(tree.leaves, tree.clusters.tolist(), strict=True))
    sizes = Counter(cluster_of[column] for column in focus.shown)
    shared = [cluster for cluster, size in sizes.items() if size > 1]
    hues = dict(zip(shared, cycle(_HUES)))
    marked = {cluster_of[column] for column in focus.selected}
    return [hues.get(c, "ink") if c in marked else "muted" for c in tree.clusters.tolist()]


def dendrogram_chart(tree: Dendrogram, focus: Focus, least: float) -> TaggedChart:
    colors = _colors(tree, focus)
    marks: list[Mark] = [Rule(least, horizontal=False)]
    for positions, levels in zip(tree.positions, tree.levels, strict=True):
        color: style.Color = colors[round(positions[0])] if levels.min() >= least else "muted"
        marks.append(Line(levels, positions, 1.2 if color == "muted" else 2.2, color=color))
    rows = np.arange(len(tree.leaves))
    marks += _dots(np.c_[np.ones(len(rows)), rows], tree, focus, colors)
    forks = tree.levels[:, 1], tree.positions.mean(axis=1)
    tips = [f"Within this branch\nEvery correlation is at least {r:.2f}" for r in forks[0]]
    marks.append(Points(*forks, 0, tips=tips))
    lowest = min(least, tree.levels.min(initial=0))
    y, tags = focus.rows(tree.leaves)
    return TaggedChart(
        Axis("Lowest correlation in the branch", (1.02, lowest - 0.04)),
        y,
        marks,
        "A dendrogram of the correlations among the predictions of single variables",
        tags=tags,
    )


def map_chart(similarity: Similarity, tree: Dendrogram, focus: Focus) -> TaggedChart:
    everywhere, _ = similarity.map
    places, colors = everywhere[tree.leaves], _colors(tree, focus)
    rest = np.setdiff1d(np.arange(len(everywhere)), tree.leaves)
    tips = [f"{focus.names[column]}\nFolded away" for column in rest[: MAX_DOTS + 1]]
    named: dict[str, Any] = {"tips": tips, "ids": rest.tolist()} if len(rest) <= MAX_DOTS else {}
    across, up = everywhere[rest].T
    marks: list[Mark] = [Points(across, up, 1.8, color="muted", opacity=0.4, **named)]
    for cluster in np.unique(tree.clusters):
        members = np.flatnonzero(tree.clusters == cluster)
        if (color := colors[members[0]]) not in ("muted", "ink"):
            marks.append(_halo(places[members], color))
    marks += _dots(places, tree, focus, colors)
    low, high = everywhere.min(axis=0), everywhere.max(axis=0)
    margin = 0.1 * np.maximum(high - low, 0.1)
    x, y = (
        Axis(domain=ends, categories=()) for ends in zip(low - margin, high + margin, strict=True)
    )
    tags = [focus.tag(c, *place) for c, place in zip(tree.leaves, places.tolist(), strict=True)]
    return TaggedChart(
        x, y, marks, "A map on which variables that predict alike lie close", tags=tags
    )


def _halo(places: np.ndarray, color: style.Color) -> Mark:
    if np.ptp(places, axis=0).max() < 1e-6:
        return Points(places[:1, 0], places[:1, 1], 11, color=color, opacity=0.2)
    # One wide stroke, wound inward around the members, fills the area between them.
    center = places.mean(axis=0)
    around = np.argsort(np.arctan2(*(places - center).T))
    ring = places[np.r_[around, around[0]]] - center
    across, up = (center + np.vstack([0 * ring[:1], *(ring * r for r in np.linspace(1, 0, 8))])).T
    return Line(across, up, 22, color=color, opacity=0.2)


def _dots(
    places: np.ndarray, tree: Dendrogram, focus: Focus, colors: list[style.Color]
) -> list[Mark]:
    dots: list[Mark] = []
    for (x, y), column, color in zip(places, tree.leaves, colors, strict=True):
        is_in = column in focus.selected
        tip = f"{focus.names[column]}\n{'In' if is_in else 'Not in'} the model"
        dots.append(Points([x], [y], 4.5 if is_in else 2.5, color=color, tips=[tip], ids=[column]))
    return dots


def variable_dendrogram(
    search: ProjectionSearch,
    variables: Iterable[Hashable] | None = None,
    least: float = CLUSTER_CORRELATION,
    ax: Axes | None = None,
) -> Axes:
    """Cluster the variables by their predictions; color the clusters that hold ``variables``.

    All pairs in a cluster correlate by ``least`` or more.

    Parameters
    ----------
    search : ProjectionRegressor or ProjectionClassifier
        Fitted.
    variables : list, optional
        The model's variables. By default, those of the suggested model.
    least : float
        The lowest correlation within a cluster.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    focus = Focus.on(search, variables)
    tree = Similarity(search.projector_.reference).tree(focus.shown, least)
    return style.caption(dendrogram_chart(tree, focus, least).draw(ax), focus.folded)


def variable_map(
    search: ProjectionSearch,
    variables: Iterable[Hashable] | None = None,
    least: float = CLUSTER_CORRELATION,
    ax: Axes | None = None,
) -> Axes:
    """The clusters of `variable_dendrogram` on a map, made by classical scaling.

    Parameters
    ----------
    search : ProjectionRegressor or ProjectionClassifier
        Fitted.
    variables : list, optional
        The model's variables. By default, those of the suggested model.
    least : float
        The lowest correlation within a cluster.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    focus, similarity = Focus.on(search, variables), Similarity(search.projector_.reference)
    chart = map_chart(similarity, similarity.tree(focus.shown, least), focus)
    return style.caption(chart.draw(ax), focus.folded)
