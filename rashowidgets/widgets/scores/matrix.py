"""Scores side by side, to find one that has or avoids a rule."""

from __future__ import annotations

from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from rashowidgets.models.score import RiskScore
from rashowidgets.plots.errors import error_format
from rashowidgets.plots.scores.matrix import PointMatrix
from rashowidgets.runtime.notices import percent
from rashowidgets.scores import ScoreSet
from rashowidgets.splits import Split
from rashowidgets.table.schema import as_names
from rashowidgets.widgets.layout import set_visible
from rashowidgets.widgets.panels.linked import NOTHING_SELECTED, LinkedPanel
from rashowidgets.widgets.selection import Selection
from rashowidgets.widgets.views.controls import Controls
from rashowidgets.widgets.views.view import View, state

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_SHOWN = 30


class ScoreMatrixView(View):
    """Actions: ``"pick"`` with ``rank``, and ``"variable"`` or ``"rule"`` with ``name, role``."""

    bundle = "scores"

    page: dict[str, Any] = state({"scores": [], "variables": [], "most": 1})
    chosen = state(-1)
    empty = state("")
    height = state(350)

    def show(self, pool: ScoreSet, ranks: list[int]) -> None:
        """Show the scores at some ranks, with each rule's share of the whole ``pool``."""
        scores = [cast(RiskScore, pool[rank]) for rank in ranks]
        self.matrix = matrix = PointMatrix.of(scores)
        by_rule, by_variable = pool.rule_counts(), pool.variable_counts()
        lines = dict(zip(matrix.rules, matrix.points.tolist(), strict=True))
        self._groups = [list(own) for _, own in groupby(matrix.rules, lambda rule: rule.column)]
        self.still_size = (11.0, 0.8 + 0.17 * len(lines)) if lines else None

        def describe(rule: Split) -> dict[str, Any]:
            return {
                "text": rule.rule,
                "condition": rule.rule.removeprefix(f"{rule.variable} "),
                "share": percent(by_rule[rule.rule] / pool.count, 0),
                "points": lines[rule],
            }

        variables = [
            {
                "name": str(own[0].variable),
                "share": percent(by_variable[own[0].variable] / pool.count, 0),
                "rules": [describe(rule) for rule in own],
            }
            for own in self._groups
        ]
        heads = [
            {"rank": rank, "tip": f"Score {rank + 1}: log loss {s.error:{error_format(s.error)}}"}
            for rank, s in zip(ranks, scores, strict=True)
        ]
        most = int(np.abs(matrix.points).max(initial=1))
        with self.hold_sync():
            self.invalidate()
            self.empty = "The score has no rule." if pool else NOTHING_SELECTED
            self.page = {"scores": heads, "variables": variables, "most": most}

    def draw(self, ax: Axes) -> None:
        self.matrix.draw(ax, "")

    def _on_narrow(self, role: str, variable: int, rule: int | None = None) -> None:
        rules = self._groups[variable]
        if rule is None:
            self.emit("variable", name=rules[0].variable, role=role)
        else:
            self.emit("rule", name=rules[rule].rule, role=role)


class ScoreMatrixPanel(LinkedPanel):
    """The best of the matching scores, and the chosen one wherever it ranks."""

    def __init__(self, link: Selection, width: int | None = 540) -> None:
        self.view, self.chips = ScoreMatrixView(), Controls()
        self.view.on("pick", lambda rank: link.choose(rank)).on("rule", self.toggle_rule)
        self.view.on("variable", lambda name, role: link.toggle(name, role))
        self._ranks: list[int] = []
        super().__init__(link, "Points of each score", self.chips, self.view, width=width)

    def toggle_rule(self, name: str, role: str) -> None:
        """Require (``"uses"``) or ban (``"avoids"``) a rule, or free it if it already is."""
        now = {key: as_names(self.link.filters.get(key)) for key in ("uses_rules", "avoids_rules")}
        lists = {key: tuple(rule for rule in own if rule != name) for key, own in now.items()}
        if name not in now[f"{role}_rules"]:
            lists[f"{role}_rules"] += (name,)
        self.link.narrow(None, **lists)

    def refresh(self, changed: set[str]) -> None:
        link = self.link
        pool = cast(ScoreSet, link.current)
        chosen = link.rank_in(pool.to_frame())
        ranks = list(range(min(pool.count, MOST_SHOWN)))
        with self.view.hold_sync():
            if "current" in changed or chosen not in (None, *self._ranks):
                self._ranks = ranks if chosen is None or chosen in ranks else [*ranks, chosen]
                self.view.show(pool, self._ranks)
            self.view.chosen = -1 if chosen is None else chosen
        if "current" in changed:
            scope = f"The best {len(ranks)} of {pool.count:,}." if len(ranks) < pool.count else ""
            self.explain(scope, "Click a column, or ✕ to avoid a rule.")
            self._show_filters()

    def _show_filters(self) -> None:
        with self.chips.hold_sync():
            self.chips.remove(*self.chips.fields)
            for role, verb, tint in (("uses", "with", "good"), ("avoids", "without", "bad")):
                for name in as_names(self.link.filters.get(f"{role}_rules")):
                    free = partial(self.toggle_rule, str(name), role)
                    self.chips.chip(f"{role} {name}", f"{verb} {name}", free, tint=tint)
        set_visible(self.chips, bool(self.chips.fields))
