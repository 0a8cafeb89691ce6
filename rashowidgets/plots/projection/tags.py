"""Names of variables on a chart, which a view turns into buttons."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from rashowidgets.plots import style
from rashowidgets.plots.chart import Axis, Chart
from rashowidgets.projection.similarity import Similarity

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rashowidgets.projection.base import ProjectionSearch

MOST_SHOWN = 16


@dataclass(frozen=True)
class Tag:
    """A variable's name at ``(x, y)``, or beside row ``y`` if ``x`` is None."""

    column: int
    text: str
    selected: bool
    pinned: bool = False
    outgoing: bool = False
    x: float | None = None
    y: float = 0.0


@dataclass(frozen=True)
class Focus:
    """What the figures share: the model's variables, and those in view. All are columns.

    ``urgent`` lists the variables that must stay in view where there is room for only a few.
    """

    names: Sequence[Hashable]
    selected: Sequence[int]
    shown: Sequence[int]
    pinned: Collection[int] = ()
    urgent: Sequence[int] = ()
    outgoing: int | None = None

    @classmethod
    def on(cls, search: ProjectionSearch, variables: Iterable[Hashable] | None) -> Focus:
        """On some variables of a fitted search; by default the suggested ones."""
        model = search.suggested_ if variables is None else search.project(variables)
        shown = foremost(search, Similarity(search.projector_.reference))
        return cls(model.schema.names, model.columns, list(dict.fromkeys([*shown, *model.columns])))

    def tag(self, column: int, x: float | None = None, y: float = 0.0) -> Tag:
        flags = column in self.selected, column in self.pinned, column == self.outgoing
        return Tag(column, str(self.names[column]), *flags, x, y)

    def rows(self, columns: Sequence[int]) -> tuple[Axis, list[Tag]]:
        """A vertical axis that leaves room for the names in bold, and those names."""
        tags = [self.tag(column, y=row) for row, column in enumerate(columns)]
        return Axis(categories=[tag.text + " " * (3 + len(tag.text) // 3) for tag in tags]), tags

    def few(self, most: int) -> list[int]:
        """At most ``most`` of the selected variables, in their order."""
        ranked = dict.fromkeys(c for c in [*self.urgent, *self.selected] if c in self.selected)
        kept = list(ranked)[:most]
        return [column for column in self.selected if column in kept]

    @property
    def folded(self) -> str:
        """A sentence on the variables that are out of view; empty if there are none."""
        n_folded = len(self.names) - len(self.shown)
        return f"{n_folded:,} of {len(self.names):,} variables are folded away." if n_folded else ""


def search_order(search: ProjectionSearch) -> list[int]:
    return search.models_.schema.columns(search.path_["variable"][1:])


def foremost(search: ProjectionSearch, similarity: Similarity) -> list[int]:
    """The variables to show first: the search's, the folds', and lookalikes of the suggested."""
    order, size = search_order(search), search.suggested_size_
    shares = search.inclusion_.to_numpy().sum(axis=0)
    by_folds = np.argsort(-shares, kind="stable")[:MOST_SHOWN].tolist()
    alike = similarity.correlations(order[:size], slice(None)).max(axis=0, initial=0)
    alike[order[: size + 3]] = 0
    lookalikes = [c for c in np.argsort(-alike)[:4].tolist() if alike[c] > 0.5]
    ranked = list(dict.fromkeys([*order[: size + 3], *lookalikes, *by_folds]))
    places = {column: place for place, column in enumerate(order)}
    return sorted(
        ranked[: max(MOST_SHOWN, size + 3)], key=lambda column: places.get(column, len(order))
    )


@dataclass(eq=False)
class TaggedChart(Chart):
    """A chart that names variables. The names of rows replace the vertical axis's categories."""

    tags: Sequence[Tag] = field(default=(), kw_only=True)

    def draw(self, ax: Axes | None = None) -> Axes:
        ax = super().draw(ax)
        ax.grid(False)
        rows = [tag for tag in self.tags if tag.x is None]
        ax.set_yticks([tag.y for tag in rows], [style.plain(tag.text, 28) for tag in rows])
        for label, tag in zip(ax.get_yticklabels(), rows, strict=True):
            label.set(**lettering(tag))
        _annotate(ax, [tag for tag in self.tags if tag.x is not None])
        return ax


def lettering(tag: Tag) -> dict[str, Any]:
    color, weight = (style.INK, "bold") if tag.selected else (style.SOFT, "normal")
    return {"color": color, "fontweight": weight, "fontsize": 8}


def _annotate(ax: Axes, tags: list[Tag]) -> None:
    """Put each name on the first side of its point where it covers no other."""
    taken: list[Any] = []
    for tag in sorted(tags, key=lambda tag: not tag.selected):
        text = ax.annotate(
            style.plain(tag.text, 18),
            (tag.x or 0.0, tag.y),
            (0, 0),
            textcoords="offset points",
            va="center",
            **lettering(tag),
        )
        for dy, dx in ((dy, dx) for dy in (0, 9, -9, 18, -18) for dx in (5, -5)):
            text.set(position=(dx, dy), ha="left" if dx > 0 else "right")
            box = text.get_window_extent()
            if not box.count_overlaps(taken) and ax.bbox.x0 <= box.x0 and box.x1 <= ax.bbox.x1:
                break
        taken.append(box)
