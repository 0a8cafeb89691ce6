"""The row above the tabs: epsilon, and the filters on the trees' shape."""

from itertools import count

import ipywidgets

from rashowidgets.plots.trees.sets import trail
from rashowidgets.trees import TreeSet
from rashowidgets.widgets.panels import LinkedPanel
from rashowidgets.widgets.selection import Selection
from rashowidgets.widgets.views.controls import Controls


class FiltersPanel(LinkedPanel):
    def __init__(self, link: Selection, whole: TreeSet, slider: Controls) -> None:
        self._whole = whole
        self._deepest = next(d for d in count() if whole.filter(max_depth=d).count == whole.count)
        self.controls = Controls()
        row = ipywidgets.Box([slider, self.controls], _dom_classes=["rw-toolbar"])
        super().__init__(link, "", row, width=None)

    def refresh(self, changed: set[str]) -> None:
        if "current" not in changed:
            return
        link, controls = self.link, self.controls
        disabled = not isinstance(link.current, TreeSet)
        depth, leaf = (link.filters.get(name) for name in ("max_depth", "min_leaf"))
        depths = sorted({*range(1, self._deepest + 1), *([] if depth is None else [depth])})
        steps = trail(self._whole, link.filters.get("prefix", ()))
        with controls.hold_sync():
            controls.choice(
                "max_depth",
                "Depth at most",
                {"any": None} | {str(value): value for value in depths},
                lambda value: link.narrow(max_depth=value),
                value=depth,
                disabled=disabled,
            ).number(
                "min_leaf",
                "Rows per leaf at least",
                lambda value: link.narrow(min_leaf=value),
                value=leaf,
                placeholder=str(self._whole.objective.min_leaf),
                disabled=disabled,
            ).chip(
                "prefix",
                f"begins with {', '.join(steps)}",
                lambda: link.narrow(prefix=None),
                tint="accent",
                hint="; ".join(steps),
                hidden=not steps,
            )
