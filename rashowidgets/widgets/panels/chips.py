"""The chips that say what narrows a selection. A click on one removes it."""

from collections.abc import Callable
from functools import partial

from rashowidgets.widgets.selection import Selection
from rashowidgets.widgets.views.controls import Controls

_OUTSIDE = "chosen model does not match"
_OUTSIDE_HINT = (
    "It is past the error limit or fails a filter. Click to choose the best that matches."
)


def show_chips(chips: Controls, link: Selection, reset: Callable[[], None]) -> None:
    with chips.hold_sync():
        chips.remove(*chips.fields)
        for role, verb, tint in (("uses", "with", "good"), ("avoids", "without", "bad")):
            for name in link.filters.get(role, ()):
                free = partial(link.toggle, name, role)
                chips.chip(f"{role} {name!r}", f"{verb} {name}", free, tint=tint)
        if link.is_brushed:
            chips.chip("brush", "brushed area", link.clear_brush, tint="accent")
        if link.subset is not None:
            label = f"{link.subset.count:,} from {link.source}"
            chips.chip("subset", label, link.lift, tint="accent")
        if link.is_model_outside:
            back = partial(link.choose, 0)
            chips.chip("outside", _OUTSIDE, back, tint="chosen", hint=_OUTSIDE_HINT)
        chips.button("reset", "Reset", reset, hidden=not link.is_narrowed)
