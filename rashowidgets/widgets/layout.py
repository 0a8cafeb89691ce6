"""The boxes and the text that apps are composed from."""

from collections.abc import Container, Iterator
from html import escape

import ipywidgets

from rashowidgets.runtime.words import meaning


def walk(widget: ipywidgets.Widget, visible: bool = False) -> Iterator[ipywidgets.Widget]:
    """A widget and everything inside it, outermost first; only what shows if ``visible``."""
    if visible and is_hidden(widget):
        return
    yield widget
    for child in getattr(widget, "children", ()):
        yield from walk(child, visible)


def is_hidden(widget: ipywidgets.Widget) -> bool:
    return bool(widget.layout.display == "none")


def set_visible(widget: ipywidgets.Widget, visible: bool) -> None:
    """Show or hide a widget. Hidden ones are left out of reports and pictures."""
    widget.layout.display = None if visible else "none"


def close_all(widget: ipywidgets.Widget, spare: Container[ipywidgets.Widget] = ()) -> None:
    """Close a widget with its children, layout and style, which ipywidgets would leave open."""
    if widget.comm is None or widget in spare:
        return
    parts = [getattr(widget, name, None) for name in ("layout", "style")]
    children = getattr(widget, "children", ())
    widget.close()
    for part in (*parts, *children):
        if isinstance(part, ipywidgets.Widget):
            close_all(part, spare)


def panel_flex(width: int | None) -> dict[str, str]:
    """Panels shrink with the app down to 70%, so that a laptop gets the rows of a wide screen."""
    if width is None:
        return {"flex": "1 1 100%"}
    return {"flex": f"{width} 1 clamp({0.7 * width:.0f}px, {width / 12:.1f}%, {width}px)"}


class Text(ipywidgets.HTML):
    """Plain text, never markup: a bold ``title``, then a quieter ``hint``."""

    def __init__(self, title: str = "", hint: str = "") -> None:
        super().__init__(_dom_classes=["rw-prose"])
        self.say(title, hint)

    def say(self, title: str = "", hint: str = "", unlabeled: str = "") -> None:
        """If the title holds a label of the user's index, reports show ``unlabeled`` instead."""
        self.title, self.hint, self.unlabeled = title, hint, unlabeled
        self.value = self.markup(title, hint)

    @staticmethod
    def markup(title: str, hint: str) -> str:
        """A title and a hint as HTML."""
        spans = ("rw-title", title, meaning(title)), ("rw-hint", hint, "")
        # The ignore classes keep MathJax away from dollar signs in the user's names.
        return " ".join(
            f'<span class="{kind} mathjax_ignore tex2jax_ignore"'
            + f' title="{escape(tip)}"' * bool(tip)
            + f">{escape(text)}</span>"
            for kind, text, tip in spans
            if text
        )


class Panel(ipywidgets.Box):
    """A titled column of widgets.

    In an app of 1,200 pixels, panels fill a row while each gets ``width``, and share what is left
    in proportion. The rows stay the same down to about 850 pixels, as on a laptop.
    ``width=None`` takes a whole row.
    """

    def __init__(
        self, title: str, *children: ipywidgets.Widget, hint: str = "", width: int | None = 320
    ) -> None:
        self.heading = Text(title, hint)
        set_visible(self.heading, bool(title or hint))
        self.width = width
        super().__init__(
            [self.heading, *children],
            layout=panel_flex(width),
            _dom_classes=["rw-panel", "rw-titled"] if title else ["rw-panel"],
        )

    def explain(self, *sentences: str) -> None:
        """Replace the hint beside the title. Empty sentences are skipped."""
        self.heading.say(self.heading.title, " ".join(filter(None, sentences)))


class Row(ipywidgets.Box):
    """Panels side by side, wrapping when they do not fit."""

    def __init__(self, *panels: ipywidgets.Widget) -> None:
        super().__init__(panels, _dom_classes=["rw-panels"])
