"""Choosing variables by eye, with the search as a guide (after R's shinyproj)."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from rashowidgets.models import ListedModelSet, Model
from rashowidgets.plots.projection import path
from rashowidgets.plots.projection.tags import foremost, search_order
from rashowidgets.projection import ProjectedModel
from rashowidgets.projection.checks import Replication, bootstrap_difference
from rashowidgets.projection.similarity import Similarity
from rashowidgets.widgets import summary
from rashowidgets.widgets.explorer import Explorer, Panels
from rashowidgets.widgets.layout import Panel
from rashowidgets.widgets.panels import NetworkPanel, TablePanel
from rashowidgets.widgets.projection import panels, wording
from rashowidgets.widgets.projection.editor import MAX_FOUND, Editor
from rashowidgets.widgets.views.variables import VariablesView

if TYPE_CHECKING:
    from rashowidgets.projection.base import ProjectionSearch

N_STAND_INS = 6
_MODES = {"adds or removes it": "toggle", "swaps it": "swap", "pins it in view": "pin"}
_SLOW_CELLS = 2_000_000  # rows x draws, past which an edit shows its progress


class ProjectionExplorer(Explorer):
    """Linked views in which to choose a size, and then edit the model by clicking variables.

    Parameters
    ----------
    search : ProjectionRegressor or ProjectionClassifier
        Fitted.
    test : tuple, optional
        Held-out ``(X, y)``, on which the error of the model on show is given too.

    Examples
    --------
    >>> import rashowidgets as rw
    >>> explorer = rw.explore(rw.ProjectionRegressor().fit(*rw.datasets.load_diabetes()))
    >>> explorer.take_size(5).swap("hdl", "tch").variables
    ('bmi', 'ltg', 'map', 'tch', 'sex')
    >>> explorer.undo().model.variables
    ('bmi', 'ltg', 'map', 'hdl', 'sex')
    >>> explorer.close()
    """

    def __init__(self, search: ProjectionSearch, test: tuple[Any, Any] | None = None) -> None:
        self.search = search = copy(search)  # so that a later fit cannot change it under us
        self._projector, self._schema = search.projector_, search.models_.schema
        self._alike = Similarity(self._projector.reference)
        self._editor = Editor(
            self._schema.names,
            search.suggested_.columns,
            self._schema.columns(search.keep_),
            foremost(search, self._alike),
        )
        listed = search.models_.to_frame()["variables"]
        self._ranks = {frozenset(variables): rank for rank, variables in enumerate(listed)}
        self._snapshot: panels.Snapshot | None = None
        super().__init__(search.models_, test)
        self.panels = [Panel("", self._variables, width=None), self.tabs]
        self._show(self._compute(self._editor.columns, None))
        self.link.observe(self._follow_model, "model")

    def arrange(self) -> dict[str, Panels]:
        search, pick, redraw = self.search, self._pick, self._redraw
        self.toolbar.choice("mode", "Clicking a variable", _MODES, redraw)
        self.toolbar.button("undo", "Undo", self.undo).button("redo", "Redo", self.redo)
        self.toolbar.button("suggested", "Suggested model", self.reset)
        self._variables = VariablesView().on("pick", pick).on("find", self._find)
        self._curve = panels.CurvePanel(search, lambda id: self.take_size(id), redraw)
        self._inclusion = panels.InclusionPanel(search, pick)
        self._difference = panels.DifferencePanel(search)
        self._similarity = panels.SimilarityPanels(self._alike, pick, redraw)
        self._stand_ins = panels.StandInsPanel(self._alike, self._choose_outgoing, self._swap_in)
        self._coefficients = panels.CoefficientsPanel(pick)
        self._pairs = panels.PairsPanel(search, pick)
        self._check = panels.CheckPanel(search, redraw)
        network, table = NetworkPanel(self.link), TablePanel(self.link)
        network.view.height, table.view.height = 280, 320
        return {
            "Search": [self._curve, self._inclusion, self._stand_ins],
            "Lookalikes": self._similarity.panels,
            "Your model": [self._coefficients, self._difference],
            "Checks": [self._pairs, self._check],
            "Network": [network, table],
        }

    def restate(self) -> None:
        if self._snapshot is not None:
            notes = [*wording.notes(self.search), *summary.notes(self.link.models)]
            detail = wording.detail(self.search, self._snapshot)
            self.say(wording.headline(self.search), detail, warnings=self.warnings(), notes=notes)

    @property
    def model(self) -> ProjectedModel:
        """The model on show, with ``draws`` and ``predict_interval``. Assign one to show it."""
        with self.acting():
            columns, snapshot = self._editor.columns, self._snapshot
        is_ready = snapshot is not None and snapshot.model.columns == columns
        return snapshot.model if snapshot and is_ready else self._projector.model(columns)

    @model.setter
    def model(self, model: Model) -> None:
        self._check_own(model, Model, "model", "search.project(variables)")
        self.variables = model.variables

    @property
    def variables(self) -> tuple[Hashable, ...]:
        """The variables of the model on show. Assign others to project onto those."""
        return tuple(self._schema.names[column] for column in self._editor.columns)

    @variables.setter
    def variables(self, variables: Iterable[Hashable]) -> None:
        with self._editing() as editor:
            editor.edit(self._schema.columns(variables))

    @property
    def pinned(self) -> tuple[Hashable, ...]:
        """The variables that are never folded away. Assign others to pin those."""
        return tuple(self._schema.names[column] for column in self._editor.pinned)

    @pinned.setter
    def pinned(self, variables: Iterable[Hashable]) -> None:
        with self._editing() as editor:
            editor.pinned = list(dict.fromkeys(self._schema.columns(variables)))

    @property
    def statistic(self) -> str:
        """What the curve shows: "elpd", "mse" or "accuracy", or "lost_power"."""
        return self._curve.controls["statistic"]

    @statistic.setter
    def statistic(self, statistic: str) -> None:
        path.look_up(statistic, path.statistics_of(self.search))
        with self._editing():
            self._curve.controls["statistic"] = statistic

    def take_size(self, size: int) -> Self:
        """Show the search's model of a size."""
        order = search_order(self.search)
        if size not in range(len(order) + 1):
            raise ValueError(f"The search has the sizes 0 to {len(order)}, not {size!r}.")
        with self._editing() as editor:
            editor.take(order[:size])
        return self

    def add(self, *variables: Hashable) -> Self:
        """Add variables to the model."""
        with self._editing() as editor:
            editor.edit([*editor.columns, *self._schema.columns(variables)])
        return self

    def remove(self, *variables: Hashable) -> Self:
        """Take variables out of the model."""
        gone = self._schema.columns(variables)
        with self._editing() as editor:
            editor.edit(column for column in editor.columns if column not in gone)
        return self

    def swap(self, out: Hashable, into: Hashable) -> Self:
        """Replace one variable by another."""
        with self._editing() as editor:
            editor.swap(*self._schema.columns([out, into]))
        return self

    def undo(self) -> Self:
        """Go back to the model before the last edit."""
        with self._editing() as editor:
            editor.undo()
        return self

    def redo(self) -> Self:
        """Make the last undone edit again."""
        with self._editing() as editor:
            editor.redo()
        return self

    def reset(self) -> None:
        """Go back to the suggested model, and remove any filter."""
        with self.acting():
            self.link.unobserve(self._follow_model, "model")
            super().reset()
            self.link.observe(self._follow_model, "model")
            self.take_size(self.search.suggested_size_)

    def toggle_network(self) -> None:
        """Turn to the network and the table of ``models_``, or back to the search."""
        self.tabs.current = "Search" if self.tabs.current == "Network" else "Network"

    @contextmanager
    def _editing(self) -> Iterator[Editor]:
        """Change the editor, then bring the views up to date: at once, or by the worker."""
        with self.acting():
            editor = self._editor
            yield editor
            if self._is_current():
                return self._redraw()
            self._show_editor()
            work = partial(self._compute, editor.columns, editor.previous)
            label = self._label("Projecting")
            self.run(work, self._show, label=label, key="edit", after=self._drop_unfinished_edit)

    def _drop_unfinished_edit(self) -> None:
        """After Cancel, or a failure, the model is again the one that the views show."""
        if self._snapshot is not None and not self._is_current():
            self._editor.take(self._snapshot.model.columns)
            self._redraw()

    def _is_current(self) -> bool:
        return self._snapshot is not None and self._snapshot.model.columns == self._editor.columns

    def _label(self, text: str) -> str:
        return text if len(self._projector.table) * len(self.search.draws_) > _SLOW_CELLS else ""

    def _pick(self, id: int) -> None:
        mode = self.toolbar["mode"]
        with self._editing() as editor:
            if mode == "pin":
                editor.toggle_pin(id)
            elif mode == "swap" and id in editor.columns:
                editor.outgoing = id
            elif mode == "swap" and editor.outgoing is not None:
                editor.swap(editor.outgoing, id)
            else:
                editor.toggle(id)

    def _find(self, text: str) -> None:
        with self._editing() as editor:
            editor.find(text)

    def _choose_outgoing(self, column: int) -> None:
        with self._editing() as editor:
            editor.outgoing = column

    def _swap_in(self, id: int) -> None:
        with self._editing() as editor:
            if editor.outgoing is not None:
                editor.swap(editor.outgoing, id)

    def _follow_model(self, _: Any) -> None:
        model = self.link.model
        if model is not None and set(model.columns) != set(self._editor.columns):
            with self._editing() as editor:
                editor.take(model.columns)

    def _compute(
        self, columns: tuple[int, ...], previous: tuple[int, ...] | None
    ) -> panels.Snapshot:
        projector, model = self._projector, self._projector.model(columns)
        baseline = path.searched_like(self.search, columns)
        statistics = projector.statistics if set(baseline) != set(columns) else ()
        test_error = None
        if self.test is not None:
            alone = ListedModelSet.from_models(self.link.models.origin, [model])
            test_error = float(self.test_errors(alone)[0])
        return panels.Snapshot(
            model,
            None if previous is None else projector.model(previous),
            Replication.of(model, projector.table),
            {name: bootstrap_difference(projector, columns, baseline, name) for name in statistics},
            test_error,
        )

    def _show(self, snapshot: panels.Snapshot) -> None:
        if snapshot.model.columns == self._editor.columns:
            self._snapshot = snapshot
            self._redraw()

    def _redraw(self, _: Any = None) -> None:
        self._show_editor()
        snapshot = self._snapshot
        if snapshot is None or not self._is_current():
            return
        # The set's own copy, if it has one, is what the table and the test chart can mark.
        rank = self._ranks.get(frozenset(self.variables))
        self.link.model = snapshot.model if rank is None else self.search.models_[rank]
        focus = self._editor.focus(swapping=self.toolbar["mode"] == "swap")
        statistic = self.statistic if self.statistic in self._projector.statistics else "elpd"
        self._rank_stand_ins(statistic)
        self.restate()
        for panel in (self._curve, self._inclusion, self._similarity, self._pairs):
            panel.show(focus)
        self._difference.show(snapshot, statistic)
        self._coefficients.show(snapshot, focus)
        self._check.show(snapshot)

    def _show_editor(self) -> None:
        editor, view, swapping = self._editor, self._variables, self.toolbar["mode"] == "swap"
        focus = editor.focus(swapping)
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
        with self.toolbar.hold_sync():
            self.toolbar.configure("undo", disabled=not editor.past)
            self.toolbar.configure("redo", disabled=not editor.future)
        self._stand_ins.offer(focus, editor.removable, editor.outgoing)

    def _rank_stand_ins(self, statistic: str) -> None:
        if (out := self._editor.outgoing) is None:
            return
        variables, n_outside = self.variables, len(self._schema.names) - len(self.variables)

        def show(ranked: Any) -> None:
            if (variables, out) == (self.variables, self._editor.outgoing):
                ranked.index = self._schema.columns(ranked["variable"])
                self._stand_ins.show(ranked, out, statistic, n_outside)

        work = partial(self.search.stand_ins, self._schema.names[out], variables, N_STAND_INS)
        if label := self._label("Ranking stand-ins"):
            self._stand_ins.clear("Not ranked yet.")
        else:
            self._stand_ins.add_class("rw-stale")
        # Under the key of an edit, so that the next edit need not wait for it.
        self.run(work, show, label=label, key="edit")
