"""A panel that follows a selection."""

from typing import Any

import ipywidgets

from rashowidgets.widgets.layout import Panel
from rashowidgets.widgets.selection import Selection

NOTHING_SELECTED = "No model matches. Remove a filter, or press Reset."
_TRAITS = ["current", "model", "test_errors", "validated"]


class LinkedPanel(Panel):
    """Calls :meth:`refresh` at once, and then once for each change of the selection."""

    def __init__(
        self, link: Selection, title: str, *children: ipywidgets.Widget, **look: Any
    ) -> None:
        super().__init__(title, *children, **look)
        self.link = link
        self._seen: list[Any] = [object()] * len(_TRAITS)
        link.observe(self._follow, _TRAITS)
        self._follow()

    def refresh(self, changed: set[str]) -> None:
        """Show the selection. ``changed`` names those of its traits that are new."""
        raise NotImplementedError

    def close(self) -> None:
        if self.comm is not None:
            self.link.unobserve(self._follow, _TRAITS)
        super().close()

    def _follow(self, _: Any = None) -> None:
        now = [getattr(self.link, name) for name in _TRAITS]
        changed = {name for name, a, b in zip(_TRAITS, now, self._seen, strict=True) if a is not b}
        self._seen = now
        if changed:
            self.refresh(changed)
