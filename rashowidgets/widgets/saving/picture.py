"""An app as a matplotlib figure, which a saved notebook shows where no kernel runs."""

from __future__ import annotations

import atexit
import textwrap
import threading
import time
from base64 import b64encode
from collections.abc import Callable, Iterable
from io import BytesIO
from typing import TYPE_CHECKING, Any, NamedTuple

import ipywidgets

from rashowidgets.plots import style
from rashowidgets.runtime.job import Job, current_job
from rashowidgets.widgets.layout import Panel
from rashowidgets.widgets.saving.outputs import PictureOutputs, current_request
from rashowidgets.widgets.views.view import View, explain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WIDTH = 11.0
_FIRST_PAUSE = 2.0  # seconds
_DRAWING = threading.Lock()
atexit.register(_DRAWING.acquire, timeout=5)  # Python aborts if it ends in the midst of a drawing
_TITLE, _LEFT, _RIGHT, _BELOW = 0.4, 0.2, 0.2, 0.1  # inches around each drawing


class SavedPicture:
    """A picture of the app in further outputs of its cell, kept up to date.

    Replacing the app's own output instead would rebuild its views and lose the keyboard's focus.
    """

    def __init__(self, draw: Callable[[], Figure], idle_seconds: float) -> None:
        self._draw, self._idle_seconds = draw, idle_seconds
        self._outputs, self._is_closed = PictureOutputs(), False
        self._is_owed = False  # whether an output has yet to get its first picture
        self._timer: threading.Timer | None = None
        self._due = 0.0
        self._job = Job()

    def display(self, at_once: bool) -> None:
        """Add the output. Its picture follows at the first pause, unless it is drawn at once."""
        self._outputs.add(self._bundle() if at_once else {}, current_request())
        if not at_once:
            self._is_owed = True
            self.refresh_soon()

    def refresh_soon(self) -> None:
        """Redraw once the user has paused. A drawing under way gives way to the user."""
        self._job.cancel()
        self._due = time.monotonic() + (_FIRST_PAUSE if self._is_owed else self._idle_seconds)
        if self._timer is None and not self._is_closed:
            self._sleep()

    def close(self) -> None:
        self._job.cancel()
        if timer := self._timer:
            timer.cancel()
        if self._is_owed:
            self._refresh()
        self._is_closed = True
        self._outputs.close()

    def _sleep(self) -> None:
        self._timer = timer = threading.Timer(self._due - time.monotonic(), self._wake)
        timer.daemon = True
        timer.start()

    def _wake(self) -> None:
        if time.monotonic() < self._due:
            return self._sleep()
        self._timer = None
        self._refresh()

    def _refresh(self) -> None:
        with Job(quiet=True) as job:
            self._job = job
            bundle = self._bundle()
        if not job.reason:
            self._is_owed = False
            self._outputs.update(bundle)

    def _bundle(self) -> dict[str, Any]:
        try:
            with _DRAWING:
                self._draw().savefig(png := BytesIO(), format="png", dpi=90)
        except Exception as error:  # The live app does not depend on its picture.
            return {"text/plain": f"No picture: {explain(error)}"}
        return {"image/png": b64encode(png.getvalue()).decode()}


class _Tile(NamedTuple):
    title: str
    view: View
    width: float
    height: float


def app_figure(widgets: Iterable[ipywidgets.Widget], headline: str, detail: str) -> Figure:
    """Draw each view that has a counterpart, in rows, beneath the headline."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    rows = _rows(_tiles(widgets))
    small = [line for part in detail.splitlines() for line in textwrap.wrap(part, 165)]
    lines = textwrap.wrap(headline, 105), small
    heights = [0.2 + 0.24 * len(lines[0]) + 0.17 * len(lines[1])]
    heights += [_TITLE + max(tile.height for tile in row) for row in rows]
    figure = Figure((WIDTH, sum(heights)), facecolor="white")
    FigureCanvasAgg(figure)
    top = 1 - 0.12 / sum(heights)
    headline, detail = (style.plain("\n".join(text)) for text in lines)
    figure.text(0.015, top, headline, size=12, weight="bold", va="top", color=style.INK)
    top -= 0.24 * len(lines[0]) / sum(heights)
    figure.text(0.015, top, detail, size=8.5, va="top", color=style.SOFT)

    for at, row in enumerate(rows, start=1):
        left, stretch = 0.0, WIDTH / max(sum(tile.width for tile in row), WIDTH / 2 + 1)
        for tile in row:
            current_job().check()
            box = (left, sum(heights[at + 1 :]), tile.width * stretch, heights[at])
            _draw(figure, tile, *box)
            left += box[2]
    return figure


def _tiles(widgets: Iterable[ipywidgets.Widget]) -> list[_Tile]:
    tiles, title = [], ""
    for widget in dict.fromkeys(widgets):  # a panel may be on several pages
        if isinstance(widget, Panel):
            title = widget.heading.title or title
        elif isinstance(widget, View) and (size := widget.still_size):
            tiles.append(_Tile(title, widget, *size))
            title = ""
    return tiles


def _rows(tiles: list[_Tile]) -> list[list[_Tile]]:
    rows: list[list[_Tile]] = []
    for tile in tiles:
        if not rows or sum(other.width for other in rows[-1]) + tile.width > WIDTH:
            rows.append([])
        rows[-1].append(tile)
    return rows


def _draw(figure: Figure, tile: _Tile, x: float, y: float, width: float, height: float) -> None:
    """Draw a tile into a box given in inches, and shrink its axes until their labels fit."""
    from matplotlib.transforms import Bbox

    inches = figure.dpi_scale_trans
    title = style.plain(tile.title, int(width * 12))
    figure.text(
        x + _LEFT, y + height - 0.27, title, size=10, weight="bold", transform=inches
    ).set_color(style.INK)
    room = Bbox([[x + _LEFT, y + _BELOW], [x + width - _RIGHT, y + height - _TITLE]])
    to_figure = inches - figure.transFigure
    ax = figure.add_axes(room.transformed(to_figure).bounds)
    tile.view.draw(ax)
    used = (ax.get_tightbbox(for_layout_only=True) or ax.bbox).transformed(inches.inverted())
    spill = (room.get_points() - used.get_points()).clip([[0, 0], [-1, -1]], [[2, 1.2], [0, 0]])
    ax.set_position(Bbox(room.get_points() + spill).transformed(to_figure))
