"""The look of a figure's parts, and how it is updated without undoing the user's changes."""

from collections.abc import Mapping
from typing import Any

import ipywidgets
import numpy as np

from rashowidgets.plots import style

# bqplot's own colors for text turn orange in JupyterLab's dark theme.
INK = f"var(--jp-ui-font-color0, {style.INK})"
SOFT = f"var(--jp-ui-font-color1, {style.SOFT})"
GRID = "rgba(143, 152, 163, 0.2)"
FONT = "var(--jp-ui-font-family, system-ui, sans-serif)"
LETTER_WIDTH = 6.5  # pixels, about

_DATA = ("x", "y", "names", "text")


def color(which: style.Color) -> str:
    return INK if which == "ink" else style.color(which)


class Styled:
    """A widget that is updated in place. A trait that the user has changed stays theirs.

    The data are the exception: they always follow the chart.
    """

    def __init__(self, widget: ipywidgets.Widget, traits: Mapping[str, Any]) -> None:
        self.widget = widget
        self._written = {name: getattr(widget, name) for name in traits}

    @classmethod
    def make(cls, kind: type, traits: Mapping[str, Any], **fixed: Any) -> "Styled":
        return cls(kind(**traits, **fixed), traits)

    def update(self, traits: Mapping[str, Any]) -> None:
        with self.widget.hold_sync():
            for name, value in traits.items():
                now = getattr(self.widget, name)
                if name in _DATA or _same(now, self._written[name]):
                    if not _same(now, value):
                        setattr(self.widget, name, value)
                    self._written[name] = getattr(self.widget, name)


def _same(one: Any, other: Any) -> bool:
    if not (isinstance(one, np.ndarray) or isinstance(other, np.ndarray)):
        return bool(one == other)
    one, other = np.asarray(one), np.asarray(other)
    return np.array_equal(one, other, equal_nan=one.dtype.kind == other.dtype.kind == "f")
