"""Pages of panels, of which one shows at a time."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import ipywidgets

from rashowidgets.runtime.notices import name_some
from rashowidgets.widgets.layout import Row, close_all, is_hidden, panel_flex
from rashowidgets.widgets.views.view import View, state


class TabStrip(View):
    """The names of the pages. It turns them without Python, and so also in a report."""

    bundle = "tabs"

    names: Sequence[str | None] = state(())
    current = state("")


class Tabs(ipywidgets.Box):
    """A panel of named pages, each a row of panels.

    A page whose panels are all hidden has no tab, and a lone page has none either. The widgets
    ``beside`` share the tabs' line.

    Examples
    --------
    >>> from rashowidgets.widgets.layout import Text
    >>> tabs = Tabs({"Rows": [Text("one")], "Groups": [Text("two")]})
    >>> tabs.current
    'Rows'
    >>> close_all(tabs)
    """

    def __init__(
        self,
        pages: Mapping[str, Sequence[ipywidgets.Widget]],
        *,
        beside: Sequence[ipywidgets.Widget] = (),
        width: int | None = None,
    ) -> None:
        self.strip = TabStrip()
        self.pages: dict[str, Row] = {}
        self.bar = ipywidgets.Box([self.strip, *beside], _dom_classes=["rw-toolbar", "rw-tabbar"])
        super().__init__(layout=panel_flex(width), _dom_classes=["rw-panel", "rw-tabbed"])
        self.children: tuple[ipywidgets.Widget, ...] = (self.bar,)
        for name, panels in pages.items():
            self.add(name, *panels)

    @property
    def current(self) -> str:
        """The name of the page that shows. Assign one to turn to it."""
        return self.strip.current

    @current.setter
    def current(self, name: str) -> None:
        if name not in (offered := self._offered()):
            raise ValueError(f"There is no tab {name!r}. The tabs are {name_some(offered, 12)}.")
        self.strip.current = name

    def add(self, name: str, *panels: ipywidgets.Widget) -> None:
        """Add panels to a page, which may be new. In a running app, ``adopt`` them too."""
        if name not in self.pages:
            self.pages[name] = Row()
        self.pages[name].children += panels
        for panel in panels:
            panel.layout.observe(self._list_pages, "display")
        self._list_pages()

    def remove(self, name: str) -> None:
        """Close a page."""
        page = self.pages.pop(name)
        self._list_pages()
        close_all(page)

    def _offered(self) -> list[str]:
        return [name for name, page in self.pages.items() if not all(map(is_hidden, page.children))]

    def _list_pages(self, _: Any = None) -> None:
        offered = self._offered()
        self.children = (self.bar, *self.pages.values())
        with self.strip.hold_sync():
            self.strip.names = [name if name in offered else None for name in self.pages]
            if offered and self.current not in offered:
                self.strip.current = offered[0]


def in_sight(widget: ipywidgets.Widget) -> Iterator[ipywidgets.Widget]:
    """A widget and what shows inside it, without what is behind another tab."""
    if is_hidden(widget):
        return
    yield widget
    children = getattr(widget, "children", ())
    if isinstance(widget, Tabs) and widget.current in widget.pages:
        children = widget.bar, widget.pages[widget.current]
    for child in children:
        yield from in_sight(child)
