"""The chosen score as a card to tick and to print."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from rashowidgets.models.score import RiskScore
from rashowidgets.plots.errors import error_format
from rashowidgets.plots.scores.card import LINE_INCHES, card_lines, describe_card, draw_card
from rashowidgets.widgets.explorer import Explorer
from rashowidgets.widgets.panels.linked import NOTHING_SELECTED, LinkedPanel
from rashowidgets.widgets.views.view import View, state

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class ScoreCardView(View):
    """Ticking and printing happen in the page, so both work in a saved report."""

    bundle = "scorecard"

    card: dict[str, Any] | None = state()
    empty = state(NOTHING_SELECTED)
    height = state(350)

    @property
    def still_size(self) -> tuple[float, float] | None:
        return None if self.card is None else (4.0, LINE_INCHES * card_lines(self.card))

    def draw(self, ax: Axes) -> None:
        if self.card is not None:
            draw_card(self.card, ax)


class ScoreCardPanel(LinkedPanel):
    """Risks are observed on the test rows if there are any, and else on the training rows."""

    shows_chosen_model = True

    def __init__(self, explorer: Explorer, width: int | None = 290) -> None:
        table = explorer.link.models.origin.table
        X, y = explorer.test or (table.rows(), table.labels)
        self._observed = table.schema.rows(X), y
        self._note = "Observed on the test rows."
        if explorer.has_only_training_rows:
            self._note = "Observed on training rows, which flatter it."
        self.view = ScoreCardView()
        super().__init__(explorer.link, "Chosen score", self.view, width=width)

    def refresh(self, changed: set[str]) -> None:
        if "model" not in changed:
            return
        if isinstance(score := self.link.model, RiskScore):
            self.view.card = describe_card(score, *self._observed) | {"note": self._note}
            self.explain(f"Log loss {score.error:{error_format(score.error)}}.")
        else:
            self.view.card = None
            self.explain()
