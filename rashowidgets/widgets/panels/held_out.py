"""The errors of the selected models on held-out rows."""

from collections.abc import Sequence

import numpy as np

from rashowidgets.plots.errors import error_format, held_out_chart
from rashowidgets.plots.marks import Mark, Points
from rashowidgets.widgets.panels.linked import NOTHING_SELECTED, LinkedPanel
from rashowidgets.widgets.selection import Selection
from rashowidgets.widgets.views.chart import ChartView


class HeldOutPanel(LinkedPanel):
    """Each model's test error against the error that it was chosen on."""

    def __init__(self, link: Selection, width: int | None = 420) -> None:
        self._marks: Sequence[Mark] = ()
        self.view = ChartView(name="test_errors", height=260).on("pick", self._pick)
        super().__init__(link, "On the test rows", self.view, width=width)

    def overlay(self, marks: Sequence[Mark]) -> None:
        """Replace the marks drawn over the dots."""
        self._marks = marks
        self.refresh(set())

    def refresh(self, changed: set[str]) -> None:
        link, errors = self.link, self.link.test_errors
        if errors is None or not len(errors):
            self.view.invalidate()
            # Stale dots stay until the new ones are known, so that the page does not jump.
            self.explain("Testing…" if link.current else "")
            if not link.current:
                self.view.empty = NOTHING_SELECTED
                self.view.show(None)
            return
        frame = link.current[: len(errors)].to_frame()
        marks = list(self._marks)
        if (rank := link.rank_in(frame)) is not None:
            marks.append(Points.ring(frame["error"][rank], errors[rank]))
        spec = error_format(float(np.median(errors)))
        low, middle, high = (format(value, spec) for value in np.quantile(errors, [0, 0.5, 1]))
        scope = f"Best {len(errors):,}: errors" if len(errors) < link.current.count else "Errors"
        self.explain(f"{scope} from {low} to {high}, median {middle}.")
        self.view.show(held_out_chart(link.current, errors, marks))

    def _pick(self, id: int) -> None:
        if self.link.test_errors is not None:  # else the dots are of an earlier selection
            self.link.choose(id)
