"""The base of the apps that start from a table: its preview, and then another app."""

import os
from collections.abc import Container, Sequence
from typing import Any

import ipywidgets

from rashowidgets.runtime.notices import plural
from rashowidgets.widgets.app import App
from rashowidgets.widgets.layout import Row, close_all, set_visible, walk
from rashowidgets.widgets.preview.compiling import Compiling
from rashowidgets.widgets.preview.panel import PreviewPanel
from rashowidgets.widgets.tabs import Tabs
from rashowidgets.widgets.views.code import CodeView

DATA = "Data"


class TableApp(App):
    """The tab "Data" holds the preview, and the tab ``title`` the app that is made of the table.

    That app lies below the tabs and not inside them, where it would look like a part of a page.

    Attributes
    ----------
    preview : PreviewPanel
    tabs : Tabs
    """

    def __init__(self, title: str, beside: Sequence[ipywidgets.Widget] = ()) -> None:
        self._inner: App | None = None
        super().__init__()
        self.header.savable = False  # the app inside has the button
        self._title, self._stage, self._code = title, Row(), CodeView()
        # What is said above that app. A page without a panel would have no tab.
        self._marker = ipywidgets.Box(_dom_classes=["rw-above"])
        self._compiling = Compiling()
        self.preview = PreviewPanel(self, self._follow_preview)
        set_visible(self._marker, False)
        pages = {DATA: [self.preview], title: [self._marker]}
        self.tabs = Tabs(pages, beside=beside)
        self.children += (self._compiling,)
        self.tabs.strip.observe(self._follow_tab, "current")
        self._stage.layout.flex = self._code.layout.flex = "1 1 100%"
        self._stage.add_class("rw-stage")
        self._code.caption = "In Python"
        self._code.on("arrived", self._catch_up)

    @property
    def _subject(self) -> App:
        return self._inner or self

    @property
    def _columns(self) -> Container[str]:
        return () if (reading := self.preview.reading) is None else reading.table.columns

    def _ipython_display_(self) -> None:
        super()._ipython_display_()
        self._compiling.begin()

    def _catch_up(self) -> None:
        """A page that loads while work goes on misses the changes of the moment it connects."""
        for widget in walk(self) if "VOILA_REQUEST_URL" in os.environ else ():
            widget.send_state([key for key in widget.keys if key not in ("_esm", "_css")])
            widget.layout.send_state("display")

    def _place(self, app: App | None) -> None:
        """Replace the app inside, and turn to it."""
        before, self._inner = self._inner, app
        self._stage.children = () if app is None else (app,)
        self.panels = self.panels  # adopts it, and links the live figures anew
        if before is not None:
            close_all(before)
        set_visible(self._marker, app is not None)
        if app is not None:
            self.tabs.current = self._title
        self._follow_tab()

    def _size(self) -> str:
        assert self.preview.last
        assert self.preview.reading
        source, (n_rows, n_columns) = self.preview.last.source, self.preview.reading.table.shape
        name = source.title or "The table"
        return f"{name} has {plural(n_rows, 'row')} and {plural(n_columns, 'column')}."

    def _say_unread(self) -> None:
        found = self.preview.last
        assert found is not None
        if found.answers:
            self.say(f"How should {found.source.title or 'the table'} be read?", found.question)
        else:
            self.say(f"{found.source.title} cannot be read in this way")
            self.fail(found.question)

    def _follow_tab(self, _: Any = None) -> None:
        with self.acting():
            set_visible(self._stage, self.tabs.current == self._title)
            if self.tabs.current == DATA and self._inner is not None:
                self.preview.describe()
            self._refresh()

    def _follow_preview(self) -> None:
        """The preview shows another reading, or a question."""
        raise NotImplementedError

    def _refresh(self) -> None:
        """Write the headline and the line of Python."""
        raise NotImplementedError


class Expression(str):
    """An argument of `call` that is Python already."""

    __repr__ = str.__str__


def call(function: str, table: str, **arguments: Any) -> str:
    """A call in Python. Arguments of None are left out."""
    given = "".join(f", {name}={value!r}" for name, value in arguments.items() if value is not None)
    return f"{function}({table}{given})"
