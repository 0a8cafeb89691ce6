"""The co-occurrence network of the selected models."""

from rashowidgets.widgets.panels.linked import NOTHING_SELECTED, LinkedPanel
from rashowidgets.widgets.selection import Selection
from rashowidgets.widgets.views.network import NetworkView


class NetworkPanel(LinkedPanel):
    """A click on a variable requires it, and a modified click bans it."""

    def __init__(self, link: Selection, width: int | None = 460) -> None:
        self.view = NetworkView(laptop_height=185).on("toggle", link.toggle)
        hint = "Click to require, Shift-click to ban."
        super().__init__(link, "Variables used together", self.view, hint=hint, width=width)

    def refresh(self, changed: set[str]) -> None:
        link = self.link
        roles = dict.fromkeys(link.filters.get("uses", ()), "required")
        roles |= dict.fromkeys(link.filters.get("avoids", ()), "banned")
        with self.view.hold_sync():
            self.view.empty = "These models use no variable." if link.current else NOTHING_SELECTED
            self.view.show(link.counts, link.model.variables if link.model else (), roles)
