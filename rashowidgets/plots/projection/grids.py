"""Grids of small panels about one model: its coefficients, and its variables in pairs."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rashowidgets.plots import style
from rashowidgets.plots.projection.tags import Focus, Tag, lettering
from rashowidgets.runtime.arrays import some_rows
from rashowidgets.runtime.words import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rashowidgets.projection import ProjectedModel
    from rashowidgets.projection.base import ProjectionSearch
    from rashowidgets.table import Table

MAX_HISTOGRAMS = 16
MAX_PAIRED = 6
MAX_PAIRED_ROWS = 500
_BINS = 28


@dataclass(frozen=True, eq=False)
class Histogram:
    """One coefficient. The heights, ``now`` and ``before`` the last edit, are at most 1."""

    tag: Tag
    level: str
    low: float
    high: float
    now: np.ndarray
    before: np.ndarray | None
    mean: str
    tip: str


def histograms(
    model: ProjectedModel, previous: ProjectedModel | None, focus: Focus
) -> tuple[list[Histogram], str]:
    """The histograms that there is room for, and a sentence on the others."""
    terms, columns = model.design.terms, focus.few(MAX_HISTOGRAMS)
    slots, draws = model.design.slots, model.draws[model.design.names].to_numpy()
    unitless = draws * model.spread / (np.abs(draws * model.spread).max(initial=0) or 1)
    strength = np.abs(unitless.mean(axis=0)) / (unitless.std(axis=0) + 1e-300)
    # Every variable gets its clearest term before any gets a second, unless that one is pinned.
    ranked = np.lexsort((-strength, slots))
    turns = np.arange(len(slots)) - np.searchsorted(slots, slots)
    turns[np.isin(np.array(model.columns, dtype=int)[slots], list(focus.pinned))] = -1
    in_turn = ranked[np.argsort(turns, kind="stable")]
    wanted = [at for at in in_turn if model.columns[slots[at]] in columns]
    found = []
    for at in sorted(wanted[:MAX_HISTOGRAMS]):
        name, tag = terms[at].name, focus.tag(model.columns[slots[at]])
        before = previous.draws[name] if previous and name in previous.design.names else None
        variable, level = model.schema.variables[tag.column], terms[at].level
        text = "" if level is None else f"{variable.format(level)} vs {variable.format(0)}"
        found.append(_histogram(tag, text, draws[:, at], before))
    note = f"{len(found)} of {len(terms):,} coefficients (the clearest)."
    return found, note * (len(found) < len(terms))


def _histogram(tag: Tag, level: str, now: np.ndarray, before: np.ndarray | None) -> Histogram:
    samples = [now] if before is None else [now, np.asarray(before)]
    ends = np.quantile(samples, [0.002, 0.998], axis=1)
    edges = np.histogram_bin_edges(ends, _BINS)
    heights = np.array([np.histogram(sample, edges)[0] for sample in samples])
    heights = heights / max(1, heights.max())
    low, high = np.quantile(now, [0.05, 0.95])
    mean = number(now.mean())
    tip = f"{tag.text} {level}\nMean {mean}; 90% between {number(low)} and {number(high)}"
    if before is not None:
        tip += f"\nMean before the last edit {number(before.mean())}"
    earlier = None if before is None else heights[1]
    return Histogram(tag, level, edges[0], edges[-1], heights[0], earlier, mean, tip)


def _letters(ax: Axes, across: int) -> int:
    """How many bold letters fit in one of ``across`` cells."""
    return max(4, int(13 * ax.bbox.width / ax.figure.dpi / across))


def draw_histograms(found: list[Histogram], ax: Axes | None = None) -> Axes:
    across = int(np.ceil(np.sqrt(len(found))))
    ax = style.axes(ax, (max(6.4, 2.4 * across), max(3.8, 1.3 * across)))
    ax.set_axis_off()
    for at, each in enumerate(found):
        down, (row, column) = -(-len(found) // across), divmod(at, across)
        cell = column / across, 1 - (row + 0.82) / down, 0.88 / across, 0.52 / down
        small = style.axes(ax.inset_axes(cell))
        edges = np.linspace(each.low, each.high, len(each.now) + 1)
        small.stairs(each.now, edges, fill=True, color=style.color("accent"), alpha=0.75)
        if each.before is not None:
            small.stairs(each.before, edges, color=style.INK, linewidth=0.7)
        small.axvline(0, color=style.color("muted"), linewidth=0.8, linestyle="--")
        small.set(yticks=[], xlim=(each.low, each.high))
        small.locator_params(axis="x", nbins=3)
        lines = filter(None, [each.tag.text, each.level])
        title = "\n".join(style.plain(line, _letters(ax, across)) for line in lines)
        small.set_title(title, loc="left", pad=2, **lettering(each.tag))
    return ax


@dataclass(frozen=True, eq=False)
class Pairs:
    """``places`` (from 0 to 1) has a row for each tag and then the outcome, as has ``texts``."""

    tags: list[Tag]
    outcome: str
    places: np.ndarray
    texts: list[list[str]]
    classes: np.ndarray | None


def pairs(table: Table, focus: Focus) -> tuple[Pairs, str]:
    """The pairs plot, and a sentence on what it leaves out."""
    columns, rng = focus.few(MAX_PAIRED), np.random.default_rng(0)
    rows = some_rows(len(table), MAX_PAIRED_ROWS)
    values = np.c_[table.values[:, columns], table.y]
    rises = values - np.fmin.reduce(values, axis=0)
    correlations = pd.DataFrame(rises / np.fmax.reduce(rises, initial=1e-300)).corr().to_numpy()
    variables = [table.schema.variables[column] for column in columns]
    has_order = [*(len(variable.categories) <= 2 for variable in variables), True]
    texts = [
        [
            f"{r:z.2f}" if a and b and np.isfinite(r) else ""
            for r, b in zip(row, has_order, strict=True)
        ]
        for row, a in zip(correlations, has_order, strict=True)
    ]
    places = np.array([_spread(each[rows], rng) for each in values.T], dtype=np.float32)
    classes = None if table.schema.classes is None else table.y[rows].astype(np.uint8)
    outcome = "outcome" if table.schema.target is None else str(table.schema.target)
    notes = [
        f"{len(columns)} of {len(focus.selected)} variables."
        * (len(columns) < len(focus.selected)),
        f"Dots for {len(rows):,} random rows." * (len(rows) < len(table)),
    ]
    if table.schema.classes is not None:
        notes.append(f"Orange is “{table.schema.classes[1]}”.")
    found = Pairs([focus.tag(column) for column in columns], outcome, places, texts, classes)
    return found, " ".join(filter(None, notes))


def _spread(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Scale to between 0 and 1, with jitter where few values would hide the dots."""
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) <= 12:
        gap = np.diff(distinct).min() if len(distinct) > 1 else 1
        values = values + gap * rng.uniform(-0.25, 0.25, len(values))
    values = values - np.fmin.reduce(values)
    return values / np.fmax.reduce(values)


def draw_pairs(found: Pairs, ax: Axes | None = None) -> Axes:
    count = len(found.places)
    ax = style.axes(ax, (max(5, 1.4 * count), 5))
    ax.set(xlim=(0, count), ylim=(count, 0), xticks=[], yticks=[])
    ax.spines["bottom"].set_visible(False)
    classes = np.zeros(found.places.shape[1], dtype=int) if found.classes is None else found.classes
    colors = np.array(style.SERIES)[classes]
    centered: dict = {"ha": "center", "va": "center", "size": 8}
    for row, name in enumerate([*(tag.text for tag in found.tags), found.outcome]):
        ax.text(
            row + 0.5, row + 0.5, style.plain(name, _letters(ax, count)), weight="bold", **centered
        )
        for column in range(row):
            x, y = (
                column + 0.06 + 0.88 * found.places[column],
                row + 0.94 - 0.88 * found.places[row],
            )
            ax.scatter(x, y, 2, colors, alpha=0.45, linewidths=0, rasterized=True)
            ax.text(row + 0.5, column + 0.5, found.texts[row][column], color=style.SOFT, **centered)
    ax.hlines(range(count + 1), 0, count, style.GRID, linewidth=0.8)
    ax.vlines(range(count + 1), 0, count, style.GRID, linewidth=0.8)
    return ax


def coefficient_histograms(
    model: ProjectedModel, previous: ProjectedModel | None = None, ax: Axes | None = None
) -> Axes:
    """A projected model's coefficients in the data's units, with ``previous`` in outline.

    Parameters
    ----------
    model : ProjectedModel
        Such as ``search.suggested_``.
    previous : ProjectedModel, optional
        A model to compare with.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    found, note = histograms(model, previous, Focus(model.schema.names, model.columns, ()))
    return style.caption(draw_histograms(found, ax), note)


def variable_pairs(
    search: ProjectionSearch, variables: Iterable[Hashable] | None = None, ax: Axes | None = None
) -> Axes:
    """Scatter plots and correlations of a model's variables and the outcome.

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
    found, note = pairs(search.projector_.table, Focus.on(search, variables))
    return style.caption(draw_pairs(found, ax), note)
