"""Error by size for the apps that hold a list of models rather than a selection."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rashowidgets.models import Model, Origin
from rashowidgets.multiplicity import AuditReport
from rashowidgets.plots import errors as plot
from rashowidgets.plots.audit.clouds import describe
from rashowidgets.plots.marks import Points
from rashowidgets.runtime.arrays import inclusive
from rashowidgets.widgets.selection import lacks
from rashowidgets.widgets.views.chart import ChartView


class ListedErrorsView(ChartView):
    """A dot for each of some models. The id that it picks is the model."""

    def __init__(self) -> None:
        super().__init__(name="errors", height=278)

    def brushed(self, models: Sequence[Model]) -> np.ndarray | None:
        """The positions of the models under the brush, or None without one."""
        if not self.box:
            return None
        smallest, largest = plot.brushed_sizes(self.box["x"])
        low, high = self.box["y"]
        return np.flatnonzero(
            [smallest <= model.size <= largest and low <= model.error <= high for model in models]
        )

    def show_models(
        self,
        origin: Origin,
        models: Sequence[Model],
        total: int,
        chosen: Model | None,
        selected: np.ndarray | None = None,
    ) -> None:
        """``models`` stand for a set of ``total``; ``selected`` holds positions among them."""
        sizes, errors = [model.size for model in models], np.array([m.error for m in models])
        x = plot.dot_x(sizes, errors, np.arange(len(models)))
        kept = np.arange(len(models)) if selected is None else selected
        ids = [models[at] for at in kept.tolist()]
        tips = list(map(describe, ids))
        marks = [
            Points(np.delete(x, kept), np.delete(errors, kept), color="muted", opacity=0.5),
            Points(x[kept], errors[kept], ids=ids, tips=tips, opacity=0.8, label="Matching"),
        ]
        if chosen is not None and chosen in models:
            marks.append(Points.ring(x[models.index(chosen)], chosen.error, "Chosen"))
        note = f"Showing {len(models):,} of {total:,} models." * (len(models) < total)
        self.show(replace(plot.error_chart(origin, marks), note=note))


def outside_text(
    level: AuditReport, shown: AuditReport, tolerance: float, model: Model | None
) -> str:
    """A word if the chosen model is not within the tolerance, or not under the brush."""
    if model is None:
        return ""
    merits = level.listing.merits
    merit = getattr(model, level.models.origin.ranked_by, model.error)
    if merit > inclusive(merits[0] + tolerance):
        return "The chosen model is outside this tolerance."
    is_outside = shown is not level and lacks(shown.models, model)
    return "The chosen model is outside the brushed area." * is_outside
