"""A line of Python to take away."""

from rashowidgets.widgets.views.view import View, state


class CodeView(View):
    """Shows ``code`` after its ``caption``, with a button that copies it."""

    bundle = "code"

    caption = state("")
    code = state("")
