"""Error by size for the apps that hold a list of models rather than a selection."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rashowidgets.models import Model, Origin
from rashowidgets.plots import errors as plot
from rashowidgets.plots.audit.clouds import describe
from rashowidgets.plots.marks import Points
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
            Points(x[kept], errors[kept], ids=ids, tips=tips, opacity=0.8, label="Selected"),
        ]
        if chosen is not None and chosen in models:
            marks.append(Points.ring(x[models.index(chosen)], chosen.error, "Chosen"))
        note = f"Showing {len(models):,} of {total:,} models." * (len(models) < total)
        self.show(replace(plot.error_chart(origin, marks), note=note))
