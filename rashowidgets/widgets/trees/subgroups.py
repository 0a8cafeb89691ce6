"""What the set agrees on: the subgroups to which most trees give a leaf."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.plots.trees.subgroups import describe_outcome, outcome_writer
from rashowidgets.trees import TreeSet
from rashowidgets.widgets.panels import LinkedPanel
from rashowidgets.widgets.panels.linked import NOTHING_SELECTED
from rashowidgets.widgets.selection import Selection
from rashowidgets.widgets.trees.pins import ChosenPanel
from rashowidgets.widgets.views.table import TableView

_ROW_WIDTH = 1130  # the most at which the chosen tree stays beside it on a laptop
_HINTS = {
    "Subgroup": "The rows that meet all of these conditions.",
    "Trees": "The share of the matching trees that give exactly these training rows a leaf.",
    "Rows": "How many training rows it has.",
    "Class": "Its commonest class in training.",
    "Training": "Its outcome in training. The search chose it for standing out, so expect less.",
    "Test": "Its outcome on the test rows, which the search never saw.",
    "±": "How far the outcome on the test rows may be from the true one, at 95% confidence.",
}


class SubgroupsPanel(LinkedPanel):
    """``run`` is the app's: the subgroups are counted on its worker."""

    def __init__(
        self, link: Selection, test: tuple | None, chosen: ChosenPanel, run: Callable[..., Any]
    ) -> None:
        self._test, self._chosen, self._run = test or (), chosen, run
        self.found = pd.DataFrame()
        self.view = TableView(label="Subgroups", height=340, laptop_height=340, empty="Counting…")
        self.view.on("pick", self._pick)
        super().__init__(
            link, "What the trees agree on", self.view, width=_ROW_WIDTH - (chosen.width or 0)
        )

    def refresh(self, changed: set[str]) -> None:
        if "current" not in changed:
            return
        current = self.link.current

        def count() -> pd.DataFrame:
            has_trees = isinstance(current, TreeSet) and current
            return current.subgroups(*self._test) if has_trees else pd.DataFrame()  # type: ignore[attr-defined]

        self.add_class("rw-stale")
        self._run(count, lambda found: self._show(current, found), label="", key="subgroups")

    def _show(self, models: Any, found: pd.DataFrame) -> None:
        self.found, self._models = found, models
        self.remove_class("rw-stale")
        self.view.invalidate()
        self.view.empty = NOTHING_SELECTED
        if found.empty:
            self.view.show(found)
            return
        (title, overall), write = describe_outcome(models, found), outcome_writer(models)
        columns = {"Subgroup": found["rule"]}
        columns |= {"Trees": found["share"], "Rows": found["rows"]}
        columns |= {"Class": found["label"]} if overall is None else {}
        columns |= {"Training": found["outcome"]}
        if self._test:
            mean = found["test_outcome"]
            reach = np.maximum(mean - found["low"], found["high"] - mean)
            columns |= {"Test": mean, "±": reach}
        spec = ".0%" if "label" in found else models[0].number_format
        formats = {"Trees": ".0%", "Rows": ",", "Training": spec, "Test": spec, "±": spec}
        self.view.show(pd.DataFrame(columns), formats=formats, hints=_HINTS)
        among = "" if overall is None else f", against {write(overall)} in all rows"
        self.explain(f"{title}{among}. Click one to see its best tree.")

    def _pick(self, id: int) -> None:
        models = self._models

        def show(found: tuple) -> None:
            if models is self.link.current:
                self.link.model, row = found
                self._chosen.follow(models.origin.table.take(np.array([row])).rows())

        self.view.mark([id])
        self._run(lambda: models.best_with_subgroup(id), show, label="", key="subgroup")
