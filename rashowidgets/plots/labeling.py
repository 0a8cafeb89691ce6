"""Figures of a labeling session, from a learner's ``progress`` and its latest committee."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rashowidgets.active.checks.accuracy import describe_interval
from rashowidgets.active.checks.recall import Recall
from rashowidgets.plots import style
from rashowidgets.plots.chart import Axis, Chart
from rashowidgets.plots.marks import Band, Bars, Line, Mark, Points
from rashowidgets.runtime.arrays import evenly, some_rows
from rashowidgets.runtime.notices import percent, plural
from rashowidgets.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rashowidgets.active import ActiveLearner, Refit

MOST_BARS, FEWEST_CHECKS, MOST_DOTS = 4, 5, 20_000
_NAME_LETTERS = 20  # Past this, a name needs the room more than its share does.
_HUE = 6  # of disagreement, unless a class has it
_MAPPED_VARIABLES, _MAPPED_CATEGORIES = 100, 6


def vote_chart(votes: Mapping[Any, float], classes: Sequence[Any]) -> Chart:
    """The classes with the most votes on one row, each in its color."""
    leading = sorted(votes, key=lambda label: -votes[label])[:MOST_BARS]
    shown = [label for label in classes if label in leading]
    marks = [
        Bars([votes[label]], [at], horizontal=True, color=classes.index(label))
        for at, label in enumerate(shown)
    ]
    told = [f"{label} ({percent(votes[label], 0)})" for label in shown]
    names = told if max(map(len, told)) <= _NAME_LETTERS else list(map(str, shown))
    across = Axis("Share of the committee", (0, 1), percent=True)
    return Chart(across, Axis(categories=names), marks, f"The vote: {', '.join(told)}")


def _curve(x: Any, y: Any, **look: Any) -> list[Mark]:
    """A line with a dot at its end, which also shows a line of one point."""
    return [Line(x, y, **look), Points(x[-1:], y[-1:], color=look.get("color", "accent"))]


def _labels_axis(*counts: Any) -> Axis:
    return Axis(
        "Labels", (0, max(10, *(1.03 * np.max(n, initial=0) for n in counts))), integer=True
    )


def accuracy_chart(progress: pd.DataFrame, truth: pd.DataFrame | None = None) -> Chart | None:
    """Accuracy on the spot checks with its interval; None while there is nothing to draw.

    ``truth`` has n_labels, committee and random: accuracies measured against known labels.
    """
    checked = progress[progress["n_checks"] > 0]
    n, marks = checked["n_labels"].to_numpy(), list[Mark]()
    if len(checked):
        look: dict[str, Any] = {"color": "good"}
        tips = [
            f"{percent(row.accuracy, 0)} on {plural(row.n_checks, 'spot check')}\n95% interval: "
            f"{describe_interval(row.low, row.high)}\nAfter {row.n_labels:,} labels"
            for row in checked.itertuples()
        ]
        marks.append(Band(n, checked["low"], checked["high"], label="95% interval", **look))
        # On a few checks the estimate only jumps about, and the interval says all there is.
        estimate = checked["accuracy"].where(checked["n_checks"] >= FEWEST_CHECKS).to_numpy()
        label = "" if np.isnan(estimate).all() else "Spot checks"
        marks += _curve(n, estimate, label=label, tips=tips, **look)
    if truth is not None and len(truth):
        n = truth["n_labels"].to_numpy()
        marks += _curve(n, truth["random"].to_numpy(), label="Random rows", color="muted")
        marks += _curve(n, truth["committee"].to_numpy(), label="Committee's rows")
    up = Axis("Accuracy", (0, 1.02), percent=True)
    return Chart(_labels_axis(n), up, marks) if marks else None


def finds_chart(finds: pd.DataFrame, recall: Recall, n_rows: int) -> Chart | None:
    """The finds by the number of labels, beside what rows in random order would have given."""
    if finds.empty:
        return None
    n, found = np.r_[0, finds["n_labels"]], np.r_[0, finds["n_found"]]
    is_corner = np.r_[True, np.diff(found, 2) != 0, True]
    n, found, marks = n[is_corner], found[is_corner], list[Mark]()
    by_chance = 0.0
    if recall.estimate > recall.low or (recall.n_found and not recall.most_missed):
        by_chance = n[-1] * recall.n_found / recall.estimate / n_rows
        label = "In random order (estimated)"
        marks.append(Line([0, n[-1]], [0, by_chance], color="muted", width=1.2, label=label))
    tips = [f"{k:,} found\nAfter {plural(at, 'label')}" for at, k in zip(n, found, strict=True)]
    marks += _curve(n, found, label="Found", tips=tips)
    up = Axis("Found", (0, max(5, 1.1 * found[-1], by_chance)), integer=True)
    return Chart(_labels_axis(n), up, marks, "The finds by the number of labels")


def disagreement_chart(progress: pd.DataFrame) -> Chart | None:
    """The pool's mean vote entropy, and the share of its predictions that each refit changed."""
    known = progress[progress["size"] > 0]
    if known.empty:
        return None
    n = known["n_labels"].to_numpy()
    marks = [
        Line(n, known["changed"], width=1.2, color="muted", label="Predictions changed"),
        *_curve(n, known["disagreement"].to_numpy(), label="Disagreement"),
    ]
    up = Axis(domain=(0, 1.02), percent=True)
    return Chart(_labels_axis(n), up, marks, "The committee's disagreement by the number of labels")


def size_chart(progress: pd.DataFrame) -> Chart | None:
    """The number of models in the committee."""
    known = progress[progress["size"] > 0]
    if known.empty:
        return None
    n, sizes = known["n_labels"].to_numpy(), known["size"].to_numpy()
    wide = bool(sizes.max() > 100 * sizes.min())
    up = Axis("Models", None if wide else (0, 1.2 * sizes.max()), log=wide, integer=True)
    across = Axis(domain=_labels_axis(n).domain, integer=True)
    return Chart(across, up, _curve(n, sizes, color="ink", width=1.2), "The committee's size")


def on_the_map(refit: Refit) -> slice:
    """Which of its rows get a dot. A search ranks more than a map can show."""
    return evenly(len(refit.rows), MOST_DOTS)


def pool_places(learner: ActiveLearner, rows: np.ndarray) -> np.ndarray:
    """Rows x 2, from 0 to 1: by their texts or pictures if they have any, or else their columns."""
    assert learner.table is not None
    outline = learner.outline(rows)
    return map_places(learner.table, rows) if outline is None else flatten(outline)


def map_places(table: Table, rows: np.ndarray) -> np.ndarray:
    """Rows x 2, from 0 to 1: the first principal components of ranks and category flags."""
    features = []
    for column in np.sort(some_rows(table.values.shape[1], _MAPPED_VARIABLES)):
        cells = pd.Series(table.values[rows, column])
        if table.schema.variables[column].is_categorical:
            common = cells.value_counts().index[:_MAPPED_CATEGORIES]
            features += [0.4 * (cells == code).to_numpy() for code in common]
        else:
            features.append(cells.rank(pct=True).fillna(0.5).to_numpy())
    return flatten(np.column_stack([*features, np.zeros((len(rows), 0))]))


def flatten(vectors: np.ndarray) -> np.ndarray:
    """Rows x 2, from 0 to 1: the first principal components."""
    centered = np.column_stack([vectors, np.zeros((len(vectors), 2))])
    centered -= centered.mean(axis=0)
    places = centered @ np.linalg.eigh(centered.T @ centered)[1][:, :-3:-1]
    # A little scatter parts identical rows, so that each can be pointed at.
    places += np.random.default_rng(0).normal(0, 0.008 * (np.ptp(places) or 1), places.shape)
    return (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-12)


def draw_map(
    places: np.ndarray, disagreement: np.ndarray, codes: np.ndarray, ax: Axes | None = None
) -> Axes:
    """Rows shaded by ``disagreement``; those with a class code of 0 or more in its color."""
    ax = style.axes(ax, (5.0, 4.0))
    ax.set_axis_off()
    order = np.argsort(disagreement)
    order, labeled = order[codes[order] < 0], codes >= 0
    x, y = places.T
    hue: style.Color = "muted" if codes.max() >= _HUE else _HUE
    # With many classes even the most disputed row is far from an even vote.
    shades = disagreement[order] / max(np.nanmax(disagreement, initial=0), 1e-9)
    Points(x[order], y[order], size=2, shades=shades, color=hue).draw(ax)
    colors = [style.color(code) for code in codes[labeled].tolist()]
    ax.scatter(x[labeled], y[labeled], s=22, c=colors or None, edgecolors="white", lw=0.5, zorder=3)
    return ax


def class_codes(labels: pd.Series, classes: Sequence[Any]) -> np.ndarray:
    """Each label's position in ``classes``; -1 where there is none."""
    return pd.Index(classes, dtype=object).get_indexer(labels).astype(np.int16)


def pool_map(learner: ActiveLearner, ax: Axes | None = None) -> Axes:
    """Draw the rows, darker where the committee disagrees, with the labeled ones in color.

    Parameters
    ----------
    learner : ActiveLearner
        A learner with some labels.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    if learner.table is None:
        raise ValueError("This table has no column that a model can use, so it has no map.")
    refit = learner.refit()
    rows, disagreement = refit.rows[shown := on_the_map(refit)], refit.disagreement[shown]
    codes = class_codes(learner.labels.iloc[rows], learner.classes)
    return draw_map(pool_places(learner, rows), disagreement, codes, ax)


def spot_checks(learner: ActiveLearner, ax: Axes | None = None) -> Axes:
    """Draw a learner's accuracy on its spot checks, with the interval, by the number of labels.

    Parameters
    ----------
    learner : ActiveLearner
        A learner with some labels.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    learner.refit()
    return _draw(accuracy_chart(learner.progress), "no spot check", ax)


def finds(learner: ActiveLearner, ax: Axes | None = None) -> Axes:
    """Draw how the finds of a learner with ``find`` have accumulated.

    Parameters
    ----------
    learner : ActiveLearner
        A learner with some labels.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    return _draw(finds_chart(learner.finds, learner.recall, len(learner.frame)), "no label", ax)


def committee_disagreement(learner: ActiveLearner, ax: Axes | None = None) -> Axes:
    """Draw how much a learner's committee disagreed, by the number of labels.

    Parameters
    ----------
    learner : ActiveLearner
        A learner with some labels.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    learner.refit()
    return _draw(disagreement_chart(learner.progress), "no committee", ax)


def committee_vote(learner: ActiveLearner, row: int, ax: Axes | None = None) -> Axes:
    """Draw the committee's vote on the row at a position.

    Parameters
    ----------
    learner : ActiveLearner
        A learner with some labels.
    row : int
        The row's position in the table.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    votes = learner.explain(row).votes
    return _draw(vote_chart(votes, learner.classes) if votes else None, "no committee", ax)


def _draw(chart: Chart | None, lack: str, ax: Axes | None) -> Axes:
    if chart is None:
        raise ValueError(f"There is {lack} yet. Label more rows first.")
    return chart.draw(ax)
