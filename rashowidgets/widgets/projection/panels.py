"""The panels of the projection explorer. Each shows what it is given."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from rashowidgets.plots.projection import grids, path, predictive, similarity
from rashowidgets.plots.projection.tags import Focus
from rashowidgets.projection.checks import Replication, summaries
from rashowidgets.projection.similarity import Similarity
from rashowidgets.runtime.notices import percent, plural
from rashowidgets.widgets.layout import Panel, set_visible
from rashowidgets.widgets.summary import span
from rashowidgets.widgets.views import variables as views
from rashowidgets.widgets.views.chart import ChartView
from rashowidgets.widgets.views.controls import Controls
from rashowidgets.widgets.views.table import TableView

if TYPE_CHECKING:
    from rashowidgets.projection import ProjectedModel
    from rashowidgets.projection.base import ProjectionSearch

HEIGHT = 270
_ROW = 16  # pixels for the name of a variable

Pick = Callable[..., object]


class Snapshot(NamedTuple):
    """What takes time to compute about a model. ``differences`` is empty unless it was edited."""

    model: ProjectedModel
    previous: ProjectedModel | None
    replication: Replication
    differences: dict[str, np.ndarray]
    test_error: float | None


def _tall_enough(focus: Focus) -> int:
    return max(HEIGHT + 45, _ROW * len(focus.shown) + 46)


class CurvePanel(Panel):
    def __init__(self, search: ProjectionSearch, pick_size: Pick, redraw: Pick) -> None:
        self.search, self.view = (
            search,
            ChartView(name="performance", height=HEIGHT).on("pick", pick_size),
        )
        titles = {path.STATISTICS[name].title: name for name in path.statistics_of(search)}
        self.controls = Controls().choice("statistic", "Show", titles, redraw)
        hint = "Models that are off the scale show as gray rings on its edge"
        self.controls.toggle("close_up", "Zoom", redraw, value=True, hint=hint)
        super().__init__("Performance by size", self.controls, self.view)
        frame = search.path_
        lost = frame["elpd_diff_unvalidated"] - frame["elpd_diff"]
        dips = frame["size"][lost > np.maximum(1, frame["elpd_diff_se"] / 2)]
        dip = ""
        if len(dips):
            sizes = "size" + "s" * (len(dips) > 1) + f" {span(dips.min(), dips.max())}"
            dip = f"Folds disagree on the order at {sizes}, so the curve dips."
        self.explain("Click a size.", dip)

    def show(self, focus: Focus) -> None:
        settings = self.controls["statistic"], self.controls["close_up"]
        self.view.show(path.curve_chart(self.search, focus.selected, *settings))


class InclusionPanel(Panel):
    def __init__(self, search: ProjectionSearch, pick: Pick) -> None:
        self.search, self.view = search, views.TaggedChartView(name="inclusion").on("pick", pick)
        super().__init__("What the folds chose", self.view, width=345)

    def show(self, focus: Focus) -> None:
        self.explain("A full color: every fold has it by that size.", focus.folded)
        with self.view.hold_sync():
            self.view.height = _tall_enough(focus)
            self.view.show(path.inclusion_chart(self.search, focus))


class DifferencePanel(Panel):
    def __init__(self, search: ProjectionSearch) -> None:
        empty = "Add, remove or swap a variable to compare your model with the search's."
        self.search, self.view = search, ChartView(name="edit", height=HEIGHT + 10, empty=empty)
        super().__init__("Your edit against the search", self.view)

    def show(self, snapshot: Snapshot, statistic: str) -> None:
        if not snapshot.differences:
            self.explain()
            return self.view.show(None)
        differences, look = snapshot.differences[statistic], path.STATISTICS[statistic]
        low, high = map(look.format, np.quantile(differences, [0.05, 0.95]))
        size = len(path.searched_like(self.search, snapshot.model.columns))
        rival = "its largest model" if size < snapshot.model.size else f"its model of {size}"
        self.explain(
            f"90% between {low} and {high}, against {rival}.",
            "Edits made by eye are not validated: the more you try, the luckier the best looks.",
        )
        self.view.show(path.difference_chart(differences, statistic))


class SimilarityPanels:
    """The dendrogram and the map, which share their clusters."""

    def __init__(self, alike: Similarity, pick: Pick, redraw: Pick) -> None:
        self._alike = alike
        self.tree, self.map = (
            views.TaggedChartView(name=name).on("pick", pick) for name in ("dendrogram", "map")
        )
        self.controls = Controls().choice(
            "least",
            "Clusters correlate by at least",
            [0.1, 0.3, 0.5, 0.7, 0.9],
            redraw,
            value=similarity.CLUSTER_CORRELATION,
        )
        self.panels = (
            Panel("Variables that predict alike", self.controls, self.tree),
            Panel("The same as a map", self.map),
        )

    def show(self, focus: Focus) -> None:
        least = self.controls["least"]
        tree = self._alike.tree(focus.shown, least)
        self.panels[0].explain("Clusters with a variable of the model are in color.", focus.folded)
        self.panels[1].explain(
            f"It shows {percent(self._alike.map[1], 0)} of the differences.",
            "Small gray dots are the folded variables." * bool(focus.folded),
        )
        height = _tall_enough(focus)
        charts = (
            (self.tree, similarity.dendrogram_chart(tree, focus, least), height),
            (self.map, similarity.map_chart(self._alike, tree, focus), HEIGHT + 75),
        )
        for view, chart, own_height in charts:
            with view.hold_sync():
                view.height = own_height
                view.show(chart)


class StandInsPanel(Panel):
    def __init__(self, alike: Similarity, choose: Pick, swap: Pick) -> None:
        self._alike, self._choose = alike, choose
        self.controls = Controls()
        self.view = TableView(label="Stand-ins", height=HEIGHT + 25).on("pick", swap)
        super().__init__("Stand-ins", self.controls, self.view, width=280)
        self.explain("Click one to swap it in.")

    def offer(self, focus: Focus, removable: list[int], outgoing: int | None) -> None:
        set_visible(self.controls, outgoing is not None)
        if outgoing is None:
            return self.clear("The model has no variable to replace.")
        options = {str(focus.names[column]): column for column in removable}
        self.controls.choice("outgoing", "For", options, self._choose, value=outgoing)

    def clear(self, reason: str) -> None:
        with self.view.hold_sync():
            self.remove_class("rw-stale")
            self.view.empty = reason
            self.view.show(pd.DataFrame())

    def show(self, ranked: pd.DataFrame, outgoing: int, statistic: str, n_outside: int) -> None:
        """``ranked`` is a frame of stand-ins whose index holds their columns."""
        look, change = path.STATISTICS[statistic], f"Δ {path.STATISTICS[statistic].name}"
        frame = pd.DataFrame(
            {
                "Variable": ranked["variable"].map(str),
                "Corr.": self._alike.correlations([outgoing], ranked.index.tolist())[0],
                change: ranked[f"{statistic}_change"],
                "SE": ranked[f"{statistic}_change_se"],
            }
        )
        spec = look.spec(frame["SE"].max() if len(frame) else 0)
        is_cut = len(frame) < n_outside
        with self.view.hold_sync():
            self.remove_class("rw-stale")
            self.view.empty = "Every variable is in the model."
            self.view.show(
                frame.sort_values(change, ascending=look.sign < 0, kind="stable"),
                formats={"Corr.": "z.2f", change: f"+z{spec}", "SE": spec},
                hints={
                    "Corr.": "How its own predictions correlate with those of the one it replaces",
                    change: "The cross-validated change that the swap brings",
                    "SE": "The standard error of the change",
                },
                caption=f"The closest {len(frame)} of {plural(n_outside, 'variable')}." * is_cut,
            )


class CoefficientsPanel(Panel):
    def __init__(self, pick: Pick) -> None:
        self.view = views.HistogramsView().on("pick", pick)
        super().__init__("Coefficients", self.view, width=660)

    def show(self, snapshot: Snapshot, focus: Focus) -> None:
        model = snapshot.model
        self.view.histograms, note = grids.histograms(model, snapshot.previous, focus)
        classes = model.schema.classes
        scale = "Change in the outcome" if model.family.is_gaussian else "Change in the log count"
        if classes is not None:
            scale = f"Log odds of “{classes[1]}”"
        outlined = any(each.before is not None for each in self.view.histograms)
        self.explain(f"{scale} per unit.", "Outlines: before the edit." * outlined, note)


class PairsPanel(Panel):
    def __init__(self, search: ProjectionSearch, pick: Pick) -> None:
        self._table, self.view = search.projector_.table, views.PairsView().on("pick", pick)
        super().__init__("Variables in pairs", self.view, width=600)

    def show(self, focus: Focus) -> None:
        self.view.pairs, note = grids.pairs(self._table, focus)
        self.explain("With their correlations.", note)


class CheckPanel(Panel):
    def __init__(self, search: ProjectionSearch, redraw: Pick) -> None:
        self._table, self.view = (
            search.projector_.table,
            ChartView(name="predictive_check", height=HEIGHT + 10),
        )
        options = {name.capitalize(): name for name in summaries(search.suggested_.family)}
        whole: dict[str, str | None] = {"All outcomes": None}
        self.controls = Controls().choice("summary", "Compare", whole | options, redraw)
        super().__init__("Predictive check", self.controls, self.view)

    def show(self, snapshot: Snapshot) -> None:
        summary = self.controls["summary"]
        chart, hint = predictive.check_chart(snapshot.replication, self._table, summary)
        self.explain(hint)
        self.view.show(chart)
