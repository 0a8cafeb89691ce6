"""A bqplot figure that mirrors a chart view, and passes brushes and clicks back to it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import anywidget
import bqplot
import ipywidgets
import numpy as np
import traitlets
from ipywidgets.widgets import widget

from rashowidgets.plots import style
from rashowidgets.plots.bqplot.figure import ChartFigure
from rashowidgets.widgets.views.chart import ChartView
from rashowidgets.widgets.views.view import asset, explain

_FOLLOWED = ["chart", "box", "empty", "height"]

Box = dict[str, list[float]] | None


class Brush(bqplot.interacts.BrushSelector):
    """A selector that reports each finished box once.

    bqplot keeps ``selected`` and ``selected_x`` and ``_y`` in step by way of half-changed boxes,
    and reports every move of a drag. ``report`` gets the box, and whether the page sent it.
    """

    def __init__(self, **traits: Any) -> None:
        self.report: Callable[[Box, bool], None] | None = None
        self._depth = 0
        self._known: Box = None
        super().__init__(**traits)

    @property
    def box(self) -> Box:
        if self.selected is None or not len(self.selected):
            return None
        x, y = np.sort(np.asarray(self.selected, dtype=float), axis=0).T.tolist()
        return {"x": x, "y": y}

    def show(self, box: Box) -> None:
        """Move the box without reporting it, unless the user is dragging it."""
        if not self.brushing:
            with self._changing():
                self.selected = box and np.transpose([box["x"], box["y"]])
                self._known = self.box

    def set_state(self, sync_data: dict[str, Any]) -> None:
        with self._changing(is_from_page=True):
            super().set_state(sync_data)

    def notify_change(self, change: Any) -> None:
        with self._changing():
            super().notify_change(change)

    @contextmanager
    def _changing(self, is_from_page: bool = False) -> Iterator[None]:
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
        if self.report and not self._depth and not self.brushing and self.box != self._known:
            self._known = self.box
            self.report(self._known, is_from_page)


class PageSupport(anywidget.AnyWidget):
    """Loads js/src/bqplot for the figures of the class ``scope``. It is never displayed."""

    _esm = traitlets.Unicode(asset("bqplot.js")).tag(sync=True)
    _css = traitlets.Unicode(asset("bqplot.css")).tag(sync=True)
    scope = traitlets.Unicode().tag(sync=True)


class LiveFigure(ChartFigure):
    """The figure that ``to_bqplot`` returns. It knows a view, and nothing of what it selects."""

    def __init__(self, name: str, on_close: Callable[["LiveFigure"], None]) -> None:
        self.name = name
        self._on_close: Callable[[LiveFigure], None] | None = on_close
        self._view: ChartView | None = None
        self._brush: Brush | None = None
        super().__init__()
        support = PageSupport(scope=f"rw-{self.model_id}")
        self.add_class(support.scope)
        self._parts += [support, support.layout]
        self.on_pick = lambda id: self._act_for_page("pick", id=id)

    def follow(self, view: ChartView | None) -> None:
        """Mirror another view, or none."""
        if view is self._view:
            return
        self._let_go()
        self._view = view
        if view is not None:
            view.observe(self._mirror, _FOLLOWED)
            if "brush" in view.actions and self._brush is None:
                self.interaction = self._brush = Brush(color=style.color("accent"))
                self._brush.report = self._select
                self._parts.append(self._brush)
        self._mirror()

    def release(self) -> None:
        """Stop following for good, and close unless one of the user's boxes holds the figure.

        After a reload, JupyterLab shows no widget at all if an open one refers to a closed one.
        """
        self._unlink()
        boxes = (
            each for each in list(widget._instances.values()) if isinstance(each, ipywidgets.Box)
        )
        if not any(self in box.children for box in boxes):
            self.close()

    def close(self) -> None:
        self._unlink()
        super().close()

    def _unlink(self) -> None:
        self._let_go()
        on_close, self._on_close = self._on_close, None
        if on_close is not None:
            on_close(self)
        if self._brush is not None:
            self._brush.report = None

    def _let_go(self) -> None:
        view, self._view = self._view, None
        if view is not None:
            view.unobserve(self._mirror, _FOLLOWED)

    def _mirror(self, change: Any = None, problem: str = "") -> None:
        with self._drawing:
            view, brush = self._view, self._brush
            if view is None:
                self.show(None, "The app does not show this chart now.")
            elif change is None or change.name != "box":
                empty = (view.empty or "Nothing to show yet.") * (view.chart is None)
                self.show(view.chart, problem or empty, view.height)
            if brush is not None:
                brush.x_scale, brush.y_scale = self.scales.values()
                brush.show(view and view.box)

    def _select(self, box: Box, is_from_page: bool) -> None:
        area: dict[str, Any] = box or {"x": None, "y": None}
        if is_from_page:
            return self._act_for_page("area", **area)
        if box and not np.isfinite([*box.values()]).all():
            self._mirror()
            raise ValueError(f"The corners of a brush must be finite numbers, not {box}.")
        self._act("area", **area)

    def _act(self, action: str, **payload: Any) -> None:
        if (view := self._view) is not None:
            with view.acting():
                view.act(action, **payload)

    def _act_for_page(self, action: str, **payload: Any) -> None:
        """No cell is running, so the figure itself must show an error."""
        try:
            self._act(action, **payload)
        except Exception as error:
            self._mirror(problem=explain(error))
