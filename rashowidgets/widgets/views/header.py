"""The top of every app."""

from rashowidgets.widgets.views.view import View, state


class Header(View):
    """The finding in a sentence, what qualifies it, and whether the app is busy or has failed."""

    bundle = "header"

    headline = state("")
    detail = state("")
    warnings = state(())
    notes = state(())
    busy = state()
    problem = state("")
    savable = state(True)
