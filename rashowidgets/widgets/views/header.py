"""The top of every app."""

from collections.abc import Sequence
from typing import Any

import traitlets

from rashowidgets.runtime import words
from rashowidgets.widgets.views.view import View, state


class Header(View):
    """The finding in a sentence, what qualifies it, and whether the app is busy or has failed."""

    bundle = "header"

    #: What the finding is about: the target, the rows and the class of models.
    about = state("")
    #: What was left out before the search. It is listed first among the notes.
    omissions: Sequence[str] = state(())
    headline = state("")
    detail = state("")
    warnings: Sequence[str] = state(())
    notes: Sequence[str] = state(())
    busy: dict[str, Any] | None = state()
    problem = state("")
    savable = state(True)
    terms: dict[str, str] = state({})

    @traitlets.observe("headline", "detail")
    def _look_up(self, _: Any) -> None:
        self.terms = words.terms(f"{self.headline} {self.detail}")
