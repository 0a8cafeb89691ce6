"""Trees in order of error, grouped by identical predictions."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from rashowidgets.plots.trees.sets import pattern_chart, pattern_groups
from rashowidgets.runtime.notices import plural
from rashowidgets.widgets.panels import LinkedPanel
from rashowidgets.widgets.panels.linked import NOTHING_SELECTED
from rashowidgets.widgets.selection import Selection
from rashowidgets.widgets.views.chart import ChartView


class GroupsPanel(LinkedPanel):
    """Figure 1 of "Using Rashomon Sets for Robust Active Learning", with exact counts.

    ``run`` is the app's: the groups are counted on its worker.
    """

    def __init__(self, link: Selection, run: Callable[..., Any]) -> None:
        self._run, self._rows = run, link.models.origin.table.rows()
        self.groups: pd.DataFrame | None = None
        self.view = ChartView(name="patterns", height=345, empty="Counting…").on("pick", self._pick)
        super().__init__(link, "Trees that predict alike", self.view, width=460)

    def refresh(self, changed: set[str]) -> None:
        current = self.link.current
        if "current" in changed:
            self.groups = None
            self.add_class("rw-stale")
            self._run(lambda: pattern_groups(current), self._take, label="", key="groups")
        elif "model" in changed:
            self._show()

    def _take(self, groups: pd.DataFrame) -> None:
        self.groups = groups
        held, count = sum(groups["count"]), self.link.current.count
        hint = f"{plural(count, 'tree')} in {plural(len(groups), 'group')}."
        if held < count:
            hint = f"The {len(groups)} best groups hold {held:,} of the {count:,} trees."
        self.explain(f"{hint} Click one." * bool(count))
        self.view.invalidate()
        self.remove_class("rw-stale")
        self._show()

    def _show(self) -> None:
        if (groups := self.groups) is None:
            return
        model, patterns = self.link.model, groups["pattern"].tolist()
        own = None if model is None else model.decide(self._rows).tobytes()
        chosen = patterns.index(own) if own in patterns else None
        self.view.empty = NOTHING_SELECTED
        self.view.show(pattern_chart(groups, chosen) if patterns else None)

    def _pick(self, id: int) -> None:
        if self.groups is not None:
            self.link.model = self.groups["tree"][id]
