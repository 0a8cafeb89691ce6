"""The map of the pool, on which a row can be picked."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from rashowidgets.active import Refit
from rashowidgets.plots.labeling import class_codes, draw_map, on_the_map, pool_places
from rashowidgets.widgets.controls import Controls
from rashowidgets.widgets.labeling.card import CardView
from rashowidgets.widgets.layout import Panel
from rashowidgets.widgets.views.view import View, state

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class MapView(View):
    """Its action is ``"pick"`` with ``id``, a row's position. The places are sent only once."""

    bundle = "pool"

    dots = state()
    shading = state()
    current = state()
    empty = state("")

    @property
    def still_size(self) -> tuple[float, float] | None:
        return (3.6, 2.8) if self.dots else None

    def draw(self, ax: Axes) -> None:
        dots, shading = self.dots, self.shading
        draw_map(np.c_[dots["x"], dots["y"]], shading["percent"], shading["codes"], ax)


class PoolPanel(Panel):
    def __init__(self, card: CardView) -> None:
        self._card, self._learner = card, card.learner
        self._rows: np.ndarray | None = None
        empty = "Drawing…" if card.learner.table else "No column can be mapped."
        self.view = MapView(empty=empty).on("pick", lambda id: card.pick(id))
        self.finder = Controls().text(
            "row", "Go to row", self._find, placeholder="ID or text",
            hint="By its ID, its index label, or part of any cell",
        )  # fmt: skip
        self.finder.button("next", "Next match", self._next, hidden=True)
        self._found = np.empty(0, dtype=int)
        super().__init__("The pool", self.view, self.finder)

    def update(self, now: Refit) -> None:
        learner, view = self._learner, self.view
        if learner.table is None:
            return
        dots, rows = view.dots, now.rows[shown := on_the_map(now)]
        if now.rows is not self._rows:
            self._rows = now.rows
            x, y = pool_places(learner, rows).T.astype(np.float32)
            names = [f"Row {name}" for name in learner.frame.index[rows].tolist()]
            dots = {"x": x, "y": y, "rows": rows.astype(np.int32), "names": names}
            sampled = len(rows) < len(learner.frame)
            scope = f"A sample of {len(rows):,}." if sampled else ""
            self.explain(scope, "Click a row to label it.")
        classes, labels, showing = learner.classes, learner.labels, self._card.showing
        if showing and showing.is_blind:
            labels.iloc[showing.row] = None
        shading = {
            "percent": np.nan_to_num(100 * now.disagreement[shown], nan=-1).round().astype(np.int8),
            "codes": class_codes(labels.iloc[rows], classes),
            "classes": list(map(str, classes)),
        }
        with view.hold_sync():
            if dots is not view.dots:
                view.dots = dots
            view.shading = shading
            view.current = showing.row if showing else None

    def _find(self, text: str) -> None:
        self.finder["row"] = ""
        if not text.strip():
            return
        self._found = self._learner.find(text)
        self.finder.configure("next", hidden=len(self._found) < 2)
        if not len(self._found):
            raise ValueError(f"No row has the ID or the text “{text.strip()}”.")
        self._next()

    def _next(self) -> None:
        found, showing = self._found.tolist(), self._card.showing
        at = (found.index(showing.row) + 1) % len(found) if showing and showing.row in found else 0
        self._card.pick(found[at], f"Match {at + 1:,} of {len(found):,}.")
