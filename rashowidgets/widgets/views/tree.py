"""The view that draws decision trees."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rashowidgets.models.tree import BaseTree, Tree
from rashowidgets.plots.trees.drawing import Drawing, draw_trees, lay_out
from rashowidgets.runtime.notices import percent
from rashowidgets.runtime.words import value_text
from rashowidgets.widgets.views.view import View, state

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class TreeView(View):
    """Draw trees side by side. Its one action is ``"press"`` with ``tree``, from their buttons."""

    bundle = "tree"

    figures: Sequence[dict[str, Any]] = state(())
    empty = state("")

    def __init__(self, **traits: Any) -> None:
        self.trees: list[BaseTree] = []
        self._drawn: tuple[list[Drawing], list[str]] = [], []
        super().__init__(**traits)

    @property
    def still_size(self) -> tuple[float, float] | None:
        if not (drawings := self._drawn[0]):
            return None
        width = sum(drawing.width + 24 for drawing in drawings) / 90
        return min(max(width, 5.0), 11.0), max(drawing.height for drawing in drawings) / 90 + 0.4

    def show(
        self,
        trees: Sequence[BaseTree],
        *,
        titles: Sequence[str] = (),
        captions: Sequence[str] = (),
        buttons: Sequence[str] = (),
        row: Any = None,
        classes: Sequence[Any] | None = None,
        widest: float = math.inf,
    ) -> None:
        """Replace the trees. ``titles``, ``captions`` and ``buttons`` hold a text for each.

        ``row``, a table of one row, brings out its path. ``classes`` orders the colors. If a tree
        is over ``widest`` pixels wide, the subtrees off the path are folded.
        """
        blank = [""] * len(trees)
        drawings = [lay_out(tree, row, classes) for tree in trees]
        if any(drawing.width > widest for drawing in drawings):
            drawings = [lay_out(tree, row, classes, fold=True) for tree in trees]
        parts = trees, drawings, titles or blank, captions or map(describe, trees), buttons or blank
        with self.hold_sync():
            if list(trees) != self.trees:
                self.invalidate()
            self.trees, self._drawn = list(trees), (drawings, list(titles or blank))
            self.figures = [
                vars(drawing)
                | {"nodes": [vars(node) | {"width": node.width} for node in drawing.nodes]}
                | {"caption": ". ".join(filter(None, [caption, drawing.key]))}
                | {"title": title, "button": button, "rules": tree.rules()}
                for tree, drawing, title, caption, button in zip(*parts, strict=True)
            ]

    def draw(self, ax: Axes) -> None:
        if (drawn := self._drawn)[0]:
            draw_trees(*drawn, ax)

    def _on_button(self, at: int) -> None:
        self.emit("press", tree=self.trees[at])


def describe(tree: BaseTree) -> str:
    leaves = "1 leaf" if tree.size == 1 else f"{tree.size} leaves"
    if not isinstance(tree, Tree):
        return f"{leaves}, typically off by {value_text(math.sqrt(tree.error))} in training"
    return f"{leaves}, {percent(tree.error_rate)} wrong in training"
