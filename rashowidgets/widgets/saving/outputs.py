"""The outputs that follow an app in its cell, and stand in for it where no kernel runs."""

from __future__ import annotations

from typing import Any
from uuid import uuid4

import ipywidgets

from rashowidgets.widgets.layout import close_all
from rashowidgets.widgets.views.view import View, state

Bundle = dict[str, Any]

# Under a new kernel, JupyterLab puts an error in place of any output that names a widget. So the
# picture is a plain image, and these rules show either it or the live app.
_CELL, _NOTE = ".jp-OutputArea-child", ":has(.rw-picture-note)"
_CAPTION = f"""<style>
{_CELL}:has(.rw-app) + {_CELL}{_NOTE}, {_CELL}:has(.rw-app) + {_CELL}{_NOTE} + {_CELL},
{_CELL}:has(+ {_CELL} .rw-picture-note):not(:has(.rw-app)) {{ display: none !important }}
</style><p class="rw-picture-note"><i>A picture of the app. Run the cell to use it.</i></p>"""


class _Courier(View):
    """Never shown. It writes ``outputs`` into the notebook, by the name in their metadata."""

    bundle = "picture"
    outputs: dict[str, Bundle] = state({})


class PictureOutputs:
    """A caption and a picture, after each display of one app."""

    def __init__(self) -> None:
        self._name = uuid4().hex
        self._handles: list[tuple[Any, int]] = []
        self._helper: ipywidgets.Widget | None = None

    def add(self, picture: Bundle, request: dict[str, Any]) -> None:
        """Display them, in the way that suits the front end which sent ``request``."""
        from IPython.display import display

        if self._helper is None and is_attended(request):
            is_jupyterlab = "deletedCells" in request.get("metadata", {})
            self._helper = _Courier() if is_jupyterlab else ipywidgets.Box()
        for at, bundle in enumerate(self._bundles(picture)):
            handle = display(bundle, raw=True, display_id=True, metadata=self._metadata(at))
            self._handles.append((handle, at))

    def update(self, picture: Bundle) -> None:
        """Replace the picture in every output."""
        bundles = self._bundles(picture)
        for handle, at in self._handles:
            if handle:
                handle.update(bundles[at], raw=True, metadata=self._metadata(at))
        if isinstance(self._helper, _Courier):
            self._helper.outputs = {f"{self._name}-{at}": each for at, each in enumerate(bundles)}

    def close(self) -> None:
        self._handles = []
        if self._helper is not None:
            close_all(self._helper)

    def _metadata(self, at: int) -> dict[str, str]:
        return {"rashowidgets": f"{self._name}-{at}"}

    def _bundles(self, picture: Bundle) -> list[Bundle]:
        blank = {"text/plain": ""}
        if isinstance(self._helper, ipywidgets.Box):
            # Editors that keep outputs apart show an empty widget, and else fall back on the rest.
            return [self._helper._repr_mimebundle_() | blank | picture]
        caption = {"text/html": _CAPTION} if "image/png" in picture else {}
        return [blank | caption, blank | picture]


def current_request() -> dict[str, Any]:
    """The message that asked the kernel to run this cell."""
    from IPython import get_ipython

    return getattr(get_ipython(), "parent_header", {})


def is_attended(request: dict[str, Any]) -> bool:
    """Whether somebody is at the keyboard, unlike under nbconvert."""
    return bool(request.get("content", {}).get("allow_stdin"))
