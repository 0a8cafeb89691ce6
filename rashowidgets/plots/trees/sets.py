"""Figures of a whole set of trees: its size, its patterns of predictions, and its first splits."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rashowidgets.models import ModelSet
from rashowidgets.plots import style
from rashowidgets.plots.chart import Axis, Chart
from rashowidgets.plots.marks import Line, Mark, Points, Ranges, Rule
from rashowidgets.plots.trees.drawing import break_rule
from rashowidgets.runtime.arrays import inclusive
from rashowidgets.runtime.notices import percent, plural
from rashowidgets.runtime.words import number, value_text
from rashowidgets.trees import TreeSet
from rashowidgets.trees.graph.restrict import A_LEAF, Prefix

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GROUPS = 20
LEVELS = 3
MAX_DOTS = 80
NARROWEST = 0.0005  # beneath the first level, a segment of less than a pixel is left out


def size_chart(curve: pd.DataFrame, epsilon: float, top: float) -> Chart:
    """The frame of ``size_curve`` up to ``top``, in color as far as ``epsilon``."""
    x, y = curve["tolerance"].to_numpy(), curve["count"].to_numpy(float)
    inside = count_steps(curve, epsilon)
    tips = [
        f"{plural(count, 'tree')}\nat a tolerance of {number(at, '.4g')}"
        for at, count in zip(x, curve["count"].tolist(), strict=True)
    ]
    marks = [
        Line(np.r_[x, top], np.r_[y, y[-1]], step=True, color="muted", width=1.5),
        Line(np.r_[x[:inside], epsilon], np.r_[y[:inside], y[inside - 1]], step=True, width=2.5),
        Rule(epsilon, horizontal=False, color="accent"),
        Points([epsilon], [y[inside - 1]], 4, tips=[tips[inside - 1].partition("\n")[0]]),
        Points(x, y, 0, opacity=0, tips=tips, ids=x.tolist()),
    ]
    return Chart(Axis("Tolerance"), Axis("Trees", log=True, integer=True), marks)


def count_steps(curve: pd.DataFrame, epsilon: float) -> int:
    """How many rows of a size curve lie within ``epsilon``, inclusive as ``within`` is."""
    return int(curve["tolerance"].searchsorted(inclusive(epsilon), side="right"))


def set_size(models: ModelSet, epsilon: float | None = None, ax: Axes | None = None) -> Axes:
    """Draw how the number of trees grows with epsilon, with a mark at ``epsilon``.

    Parameters
    ----------
    models : ModelSet
        The models, such as ``search.models_``.
    epsilon : float, optional
        Where to put the mark.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    curve = models.size_curve()
    top = max(float(curve["tolerance"].max()), epsilon or 0)
    return size_chart(curve, top if epsilon is None else epsilon, top).draw(ax)


def pattern_groups(models: ModelSet, k: int = GROUPS) -> pd.DataFrame:
    """The ``k`` best patterns of predictions on the training rows, by error rate.

    The columns are tree (the best with that pattern), error (the share of rows that it gets
    wrong, or for a quantity its mean squared error), count (exact) and pattern (as bytes).
    """
    rows = models.origin.table.rows()
    trees: list[Any] = list(models.unique(rows, k)) if models else []
    patterns = [tree.decide(rows).tobytes() for tree in trees]
    if trees and isinstance(models, TreeSet):
        counts = models.pattern_counts(rows, trees)
    else:
        listed = [model.decide(rows).tobytes() for model in models]
        counts = [listed.count(pattern) for pattern in patterns]
    records = zip(
        trees,
        [getattr(tree, "error_rate", tree.error) for tree in trees],
        counts,
        patterns,
        strict=True,
    )
    frame = pd.DataFrame(records, columns=["tree", "error", "count", "pattern"], dtype=object)
    return frame.sort_values("error", kind="stable", ignore_index=True)


def pattern_chart(groups: pd.DataFrame, chosen: int | None = None) -> Chart:
    """Trees in order of error, each group of `pattern_groups` as one stroke or run of dots."""
    counts, errors = groups["count"].to_numpy(float), groups["error"].to_numpy(float)
    last = counts.cumsum()
    first = last - counts + 1
    middle = (first + last) / 2
    is_rate = groups["tree"].iloc[0].schema.classes is not None
    marks: list[Mark] = []
    for parity, color in enumerate((0, 3)):
        look: dict[str, Any] = {"color": color}
        own = slice(parity, None, 2)
        if last[-1] <= MAX_DOTS:
            group = np.arange(len(counts)).repeat(counts.astype(int))
            ranks = np.flatnonzero(group % 2 == parity)
            marks.append(Points(ranks + 1, errors[group[ranks]], 3, **look))
        else:
            ends = np.c_[first - 0.5, last + 0.5, np.full(len(last), np.nan)][own]
            marks.append(Line(ends.ravel(), errors[own].repeat(3), width=7, **look))
            marks.append(Points(middle[own], errors[own], 2.5, **look))
    if chosen is not None:
        marks.append(Points.ring(middle[chosen], errors[chosen]))
    tips = [
        f"Group {at + 1}: {plural(count, 'tree')}\n"
        f"{percent(errors[at], 2) + ' wrong' if is_rate else value_text(errors[at])} in training\n"
        f"Its best tree uses {', '.join(map(str, tree.variables)) or 'no variable'}"
        for at, (tree, count) in enumerate(zip(groups["tree"], groups["count"], strict=True))
    ]
    targets: dict[str, Any] = {"opacity": 0, "tips": tips, "ids": range(len(groups))}
    marks.append(Ranges(middle, errors, first, last, horizontal=True, **targets))
    across = Axis("Trees, in order of error", integer=True)
    name = "error rate" if is_rate else "mean squared error"
    description = "Trees in order of error, grouped by identical predictions"
    return Chart(across, Axis(f"Training {name}", percent=is_rate), marks, description)


def patterns(models: ModelSet, k: int = GROUPS, ax: Axes | None = None) -> Axes:
    """Draw the trees of the ``k`` best groups that predict alike on every training row.

    Parameters
    ----------
    models : ModelSet
        The models, such as ``search.models_``.
    k : int
        How many groups to show.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    return pattern_chart(pattern_groups(models, k)).draw(ax)


@dataclass
class Segment:
    """The trees that begin with ``prefix``. ``left`` and ``share`` are parts of the full width."""

    prefix: Prefix
    level: int
    left: float
    share: float
    rule: str
    place: str
    count: str
    variable: Hashable
    color: style.Color

    @property
    def lines(self) -> list[str]:
        """The rule, for a segment too narrow to hold it on one line."""
        return break_rule(self.rule, self.variable)


def variable_colors(models: ModelSet) -> dict[Hashable, style.Color]:
    """A color for each of the commonest variables, other than those of a few classes."""
    classes = models.schema.classes
    taken = 2 if classes is None else len(classes) * (len(classes) <= 3)
    hues = range(taken, len(style.SERIES) - 1)  # the last would pass for the others' gray
    return dict(zip(models.variable_counts(), hues, strict=False))


def describe_step(models: TreeSet, branch: str, split: int) -> tuple[str, str]:
    """One step of a prefix in words: its rule, and where in the tree it stands."""
    if split == A_LEAF:
        return "No more splits", "the tree ends"
    answers = ", ".join("yes" if letter == "y" else "no" for letter in branch)
    return models.splits[split].rule, f"after {answers}" if branch else "at the root"


def trail(models: TreeSet, prefix: Prefix) -> list[str]:
    """Each step of a prefix in words."""
    steps = (describe_step(models, *step) for step in prefix)
    return [f"{rule} ({place})" if at else rule for at, (rule, place) in enumerate(steps)]


def split_segments(
    models: TreeSet, prefix: Prefix, colors: Mapping[Hashable, style.Color]
) -> list[Segment]:
    """The next three splits of the trees that begin with ``prefix``, commonest first."""
    frame = models.split_overview(LEVELS, prefix=prefix)
    records = list(zip(frame["prefix"], frame["variable"], frame["count"].tolist(), strict=True))
    records.sort(key=lambda record: (len(record[0]), -record[2]))
    total = sum(count for path, _, count in records if len(path) == len(prefix) + 1)
    segments, free = [], {tuple(prefix): 0.0}
    for path, variable, count in records:
        level, share = len(path) - len(prefix) - 1, count / total
        left = free[path] = free[path[:-1]]
        free[path[:-1]] += share
        if not level or share >= NARROWEST:
            words = *describe_step(models, *path[-1]), plural(count, "tree")
            segments.append(
                Segment(path, level, left, share, *words, variable, colors.get(variable, "muted"))
            )
    return sorted(segments, key=lambda segment: (segment.level, segment.left))


def level_names(depth: int) -> list[str]:
    """The names of the levels that follow a prefix of ``depth`` splits."""
    endings = {1: "st", 2: "nd", 3: "rd"}
    numbers = range(depth + 1, depth + 1 + LEVELS)
    return [f"{n}{'th' if 10 < n % 100 < 14 else endings.get(n % 10, 'th')}" for n in numbers]


def draw_segments(
    segments: Sequence[Segment], levels: Sequence[str], ax: Axes | None = None
) -> Axes:
    """Draw the segments of `split_segments`, a band for each level."""
    from matplotlib.collections import PolyCollection

    ax = style.axes(ax, (9.0, 2.6))
    ax.grid(visible=False)
    ax.spines["bottom"].set_visible(False)
    ax.set(xlim=(0, 1), ylim=(LEVELS - 0.5, -0.5), xticks=[])
    ax.set_yticks(range(LEVELS), levels)
    corners = np.array([[0, -0.47], [1, -0.47], [1, 0.47], [0, 0.47]])
    boxes = [corners * (segment.share, 1) + (segment.left, segment.level) for segment in segments]
    colors = [(style.color(segment.color), 0.38) for segment in segments]
    edges = [min(0.8, 100 * segment.share) for segment in segments]
    ax.add_collection(PolyCollection(boxes, facecolors=colors, edgecolors="w", linewidths=edges))
    for segment in segments:
        if (letters := int(segment.share * 16 * ax.bbox.width / ax.figure.dpi) - 1) > 6:
            whole = [segment.rule, segment.place, segment.count]
            fits = max(map(len, whole)) <= letters
            lines = (style.plain(line, letters) for line in (whole if fits else segment.lines))
            look: dict[str, Any] = {"size": 7, "va": "center", "color": style.INK}
            ax.text(segment.left + 0.005, segment.level, "\n".join(lines), **look)
    return ax


def first_splits(models: TreeSet, prefix: Prefix = (), ax: Axes | None = None) -> Axes:
    """Draw an icicle of a set by its first three splits, or by the three after ``prefix``.

    Parameters
    ----------
    models : TreeSet
        The trees, such as ``search.models_``.
    prefix : tuple
        The first splits, as in ``TreeSet.filter``.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    segments = split_segments(models, prefix, variable_colors(models))
    return draw_segments(segments, level_names(len(prefix)), ax)
