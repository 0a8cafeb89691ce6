"""The panels of the projection explorer. Each follows the selection."""

from __future__ import annotations

from functools import partial

import numpy as np
import pandas as pd

from rashowidgets.plots.projection import grids, path, predictive, similarity
from rashowidgets.plots.projection.tags import Focus
from rashowidgets.projection.checks import summaries
from rashowidgets.runtime.notices import percent, plural
from rashowidgets.widgets.layout import Panel, set_visible
from rashowidgets.widgets.projection.editor import MAX_FOUND, Editor
from rashowidgets.widgets.projection.selection import ProjectionSelection
from rashowidgets.widgets.summary import span
from rashowidgets.widgets.views import variables as views
from rashowidgets.widgets.views.chart import ChartView
from rashowidgets.widgets.views.controls import Controls
from rashowidgets.widgets.views.table import TableView

HEIGHT = 270
_ROW = 16  # pixels for the name of a variable
N_STAND_INS = 6
_MODES = {"adds or removes": "toggle", "swaps": "swap", "pins in view": "pin"}


def _tall_enough(focus: Focus) -> int:
    return max(HEIGHT + 45, _ROW * len(focus.shown) + 46)


class VariablesPanel(Panel):
    """A chip for each variable. It adds the editor's buttons to ``toolbar``."""

    def __init__(self, link: ProjectionSelection, toolbar: Controls) -> None:
        self.link, self._toolbar = link, toolbar
        toolbar.choice(
            "mode",
            "A click",
            _MODES,
            partial(link.choose_setting, "mode"),
            hint="What a click on a variable does",
        )
        toolbar.button("undo", "Undo", partial(link.edit, Editor.undo))
        toolbar.button("redo", "Redo", partial(link.edit, Editor.redo))
        toolbar.button(
            "suggested", "Suggested", link.restore, hint="Go back to the suggested model"
        )
        self.view = views.VariablesView().on("pick", link.pick)
        self.view.on("find", lambda text: link.edit(Editor.find, text))
        super().__init__("", self.view, width=None)
        link.on_edit(self.show)

    def show(self) -> None:
        editor, focus, view = self.link.editor, self.link.focus, self.view
        notes = [focus.folded]
        if len(editor.matches) > MAX_FOUND:
            notes.append(
                f"{len(editor.matches):,} names match; {MAX_FOUND} were brought into view."
            )
        if focus.outgoing is not None:
            notes.append(f"Click a variable to put it in place of {focus.names[focus.outgoing]}.")
        with view.hold_sync():
            view.tags = [focus.tag(column) for column in focus.shown]
            view.found, view.note = editor.matches[:MAX_FOUND], " ".join(filter(None, notes))
            view.searchable = view.searchable or bool(focus.folded)
        with self._toolbar.hold_sync():
            self._toolbar.configure("undo", disabled=not editor.past)
            self._toolbar.configure("redo", disabled=not editor.future)


class CurvePanel(Panel):
    def __init__(self, link: ProjectionSelection) -> None:
        self.link, search = link, link.search
        self.view = ChartView(name="performance", height=HEIGHT)
        self.view.on("pick", lambda id: link.take_size(id))
        titles = {path.STATISTICS[name].title: name for name in path.statistics_of(search)}
        choose = partial(link.choose_setting, "statistic")
        self.controls = Controls().choice("statistic", "Show", titles, choose)
        hint = "Models that are off the scale show as gray rings on its edge"
        self.controls.toggle("close_up", "Zoom", link.redraw, value=True, hint=hint)
        super().__init__("Performance by size", self.controls, self.view)
        frame = search.path_
        lost = frame["elpd_diff_unvalidated"] - frame["elpd_diff"]
        dips = frame["size"][lost > np.maximum(1, frame["elpd_diff_se"] / 2)]
        dip = ""
        if len(dips):
            sizes = "size" + "s" * (len(dips) > 1) + f" {span(dips.min(), dips.max())}"
            dip = f"Folds disagree on the order at {sizes}, so the curve dips."
        self.explain("Click a size.", dip)
        link.on_snapshot(self.show)

    def show(self) -> None:
        link = self.link
        self.controls["statistic"] = link.statistic
        settings = link.statistic, self.controls["close_up"]
        self.view.show(path.curve_chart(link.search, link.editor.columns, *settings))


class InclusionPanel(Panel):
    def __init__(self, link: ProjectionSelection) -> None:
        self.link, self.view = link, views.TaggedChartView(name="inclusion").on("pick", link.pick)
        super().__init__("What the folds chose", self.view, width=345)
        link.on_snapshot(self.show)

    def show(self) -> None:
        focus = self.link.focus
        self.explain("A full color: every fold has it by that size.", focus.folded)
        with self.view.hold_sync():
            self.view.height = _tall_enough(focus)
            self.view.show(path.inclusion_chart(self.link.search, focus))


class DifferencePanel(Panel):
    def __init__(self, link: ProjectionSelection) -> None:
        empty = "Add, remove or swap a variable to compare your model with the search's."
        self.link, self.view = link, ChartView(name="edit", height=HEIGHT + 10, empty=empty)
        super().__init__("Your edit against the search", self.view)
        link.on_snapshot(self.show)

    def show(self) -> None:
        snapshot, statistic = self.link.snapshot, self.link.validated_statistic
        if not snapshot.differences:
            self.explain()
            return self.view.show(None)
        differences, look = snapshot.differences[statistic], path.STATISTICS[statistic]
        low, high = map(look.format, np.quantile(differences, [0.05, 0.95]))
        size = len(path.searched_like(self.link.search, snapshot.model.columns))
        rival = "its largest model" if size < snapshot.model.size else f"its model of {size}"
        self.explain(
            f"90% between {low} and {high}, against {rival}.",
            "Edits made by eye are not validated: the more you try, the luckier the best looks.",
        )
        self.view.show(path.difference_chart(differences, statistic))


class SimilarityPanels:
    """The dendrogram and the map, which share their clusters."""

    def __init__(self, link: ProjectionSelection) -> None:
        self.link = link
        self.tree, self.map = (
            views.TaggedChartView(name=name).on("pick", link.pick) for name in ("dendrogram", "map")
        )
        self.controls = Controls().choice(
            "least",
            "Clusters correlate by at least",
            [0.1, 0.3, 0.5, 0.7, 0.9],
            link.redraw,
            value=similarity.CLUSTER_CORRELATION,
        )
        self.panels = (
            Panel("Variables that predict alike", self.controls, self.tree),
            Panel("The same as a map", self.map),
        )
        link.on_snapshot(self.show)

    def show(self) -> None:
        focus = self.link.focus
        least = self.controls["least"]
        tree = self.link.alike.tree(focus.shown, least)
        self.panels[0].explain("Clusters with a variable of the model are in color.", focus.folded)
        self.panels[1].explain(
            f"It shows {percent(self.link.alike.map[1], 0)} of the differences.",
            "Small gray dots are the folded variables." * bool(focus.folded),
        )
        height = _tall_enough(focus)
        charts = (
            (self.tree, similarity.dendrogram_chart(tree, focus, least), height),
            (self.map, similarity.map_chart(self.link.alike, tree, focus), HEIGHT + 75),
        )
        for view, chart, own_height in charts:
            with view.hold_sync():
                view.height = own_height
                view.show(chart)


class StandInsPanel(Panel):
    def __init__(self, link: ProjectionSelection) -> None:
        self.link = link
        self.controls = Controls()
        self.view = TableView(label="Stand-ins", height=HEIGHT + 25).on("pick", self._swap_in)
        super().__init__("Stand-ins", self.controls, self.view, width=280)
        self.explain("Click one to swap it in.")
        link.on_edit(self._offer)
        link.on_snapshot(self._rank)

    def _offer(self) -> None:
        editor = self.link.editor
        set_visible(self.controls, editor.outgoing is not None)
        if editor.outgoing is None:
            return self.clear("The model has no variable to replace.")
        options = {str(editor.names[column]): column for column in editor.removable}
        choose = partial(self.link.edit, Editor.choose_outgoing)
        self.controls.choice("outgoing", "For", options, choose, value=editor.outgoing)

    def _swap_in(self, id: int) -> None:
        if (outgoing := self.link.editor.outgoing) is not None:
            self.link.edit(Editor.swap, outgoing, id)

    def _rank(self) -> None:
        link = self.link
        if (out := link.editor.outgoing) is None:
            return
        schema, variables, statistic = link.models.schema, link.variables, link.validated_statistic

        def show(ranked: pd.DataFrame) -> None:
            if (variables, out) == (link.variables, link.editor.outgoing):
                ranked.index = schema.columns(ranked["variable"])
                self.show(ranked, out, statistic, len(schema.names) - len(variables))

        work = partial(link.search.stand_ins, schema.names[out], variables, N_STAND_INS)
        if label := link.progress_label("Ranking stand-ins"):
            self.clear("Not ranked yet.")
        else:
            self.add_class("rw-stale")
        # Under the key of an edit, so that the next edit need not wait for it.
        link.run(work, show, label=label, key="edit")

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
                "Corr.": self.link.alike.correlations([outgoing], ranked.index.tolist())[0],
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
    shows_chosen_model = True

    def __init__(self, link: ProjectionSelection) -> None:
        self.link, self.view = link, views.HistogramsView().on("pick", link.pick)
        super().__init__("Coefficients", self.view, width=660)
        link.on_snapshot(self.show)

    def show(self) -> None:
        snapshot, focus = self.link.snapshot, self.link.focus
        model = snapshot.model
        self.view.histograms, note = grids.histograms(model, snapshot.previous, focus)
        classes = model.schema.classes
        scale = "Change in the outcome" if model.family.is_gaussian else "Change in the log count"
        if classes is not None:
            scale = f"Log odds of “{classes[1]}”"
        outlined = any(each.before is not None for each in self.view.histograms)
        self.explain(f"{scale} per unit.", "Outlines: before the edit." * outlined, note)


class PairsPanel(Panel):
    def __init__(self, link: ProjectionSelection) -> None:
        self.link, self.view = link, views.PairsView().on("pick", link.pick)
        super().__init__("Variables in pairs", self.view, width=600)
        link.on_snapshot(self.show)

    def show(self) -> None:
        self.view.pairs, note = grids.pairs(self.link.search.projector_.table, self.link.focus)
        self.explain("With their correlations.", note)


class CheckPanel(Panel):
    def __init__(self, link: ProjectionSelection) -> None:
        self.link, self.view = link, ChartView(name="predictive_check", height=HEIGHT + 10)
        options = {name.capitalize(): name for name in summaries(link.search.suggested_.family)}
        whole: dict[str, str | None] = {"All outcomes": None}
        self.controls = Controls().choice("summary", "Compare", whole | options, link.redraw)
        super().__init__("Predictive check", self.controls, self.view)
        link.on_snapshot(self.show)

    def show(self) -> None:
        table, summary = self.link.search.projector_.table, self.controls["summary"]
        chart, hint = predictive.check_chart(self.link.snapshot.replication, table, summary)
        self.explain(hint)
        self.view.show(chart)
