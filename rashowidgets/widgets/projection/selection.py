"""The selection of a projection search, in which the chosen model can be edited."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rashowidgets.models import Model, ModelSet
from rashowidgets.models.errors import plain_measure
from rashowidgets.models.summaries import labeled_rows
from rashowidgets.plots.projection import path
from rashowidgets.plots.projection.tags import Focus, foremost, search_order
from rashowidgets.projection import ProjectedModel
from rashowidgets.projection.base import ProjectionSearch
from rashowidgets.projection.checks import Replication, bootstrap_difference
from rashowidgets.projection.similarity import Similarity
from rashowidgets.widgets.projection.editor import Editor
from rashowidgets.widgets.selection import Selection

_SLOW_SIZE = 2_000_000  # rows x draws, past which an edit shows its progress


class Snapshot(NamedTuple):
    """What takes time to compute about a model. ``differences`` is empty unless it was edited."""

    model: ProjectedModel
    previous: ProjectedModel | None
    replication: Replication
    differences: dict[str, np.ndarray]
    test_error: float | None


class ProjectionSelection(Selection):
    """An edit is projected by ``run``, the app's, and then becomes the chosen ``model``.

    Attributes
    ----------
    editor : Editor
        The latest edit and the history. Change it through :meth:`edit`.
    snapshot : Snapshot
        The latest model that was projected.
    mode : {"toggle", "swap", "pin"}
        What a click on a variable does.
    statistic : str
        What the curve and the stand-ins show.
    """

    def __init__(
        self, search: ProjectionSearch, test: tuple[Any, Any] | None, run: Callable[..., None]
    ) -> None:
        self._holds_model = False
        super().__init__(search.models_)
        self.search, self.run, self._test = search, run, test
        self.alike = Similarity(search.projector_.reference)
        schema = search.models_.schema
        start, keep = search.suggested_.columns, schema.columns(search.keep_)
        self.editor = Editor(schema.names, start, keep, foremost(search, self.alike))
        self.mode, self.statistic = "toggle", next(iter(path.statistics_of(search)))
        listed = search.models_.to_frame()["variables"]
        self._ranks = {frozenset(variables): rank for rank, variables in enumerate(listed)}
        self._on_edit: list[Callable[[], None]] = []
        self._on_snapshot: list[Callable[[], None]] = []
        self._take(self._project(self.editor.columns, None))
        self.observe(self._follow_model, "model")

    @property
    def variables(self) -> tuple[Hashable, ...]:
        return tuple(self.editor.names[column] for column in self.editor.columns)

    @property
    def focus(self) -> Focus:
        return self.editor.focus(swapping=self.mode == "swap")

    @property
    def validated_statistic(self) -> str:
        """``statistic``, or elpd in place of one that is not cross-validated."""
        return self.statistic if self.statistic in self.search.projector_.statistics else "elpd"

    @property
    def is_hand_made(self) -> bool:
        """Whether the model is an edit that the set does not hold."""
        return frozenset(self.variables) not in self._ranks

    @property
    def is_model_outside(self) -> bool:
        return not self.is_hand_made and super().is_model_outside  # the header names an edit

    def for_audit(self) -> Selection:
        return _Onlooker(self)

    def restrict(self, subset: ModelSet, source: str = "Python") -> None:
        with self._holding_model(self.is_hand_made):
            super().restrict(subset, source)

    @property
    def is_projected(self) -> bool:
        """Whether ``snapshot`` is of the latest edit."""
        return self.snapshot.model.columns == self.editor.columns

    def on_edit(self, show: Callable[[], None]) -> None:
        """Call ``show()`` now, and at once after each change."""
        self._on_edit.append(show)
        show()

    def on_snapshot(self, show: Callable[[], None]) -> None:
        """Call ``show()`` now, and after each change as soon as it is projected."""
        self._on_snapshot.append(show)
        show()

    def progress_label(self, text: str) -> str:
        """The label for ``run``: none for work that is quick on this table."""
        search = self.search
        return text if len(search.projector_.table) * len(search.draws_) > _SLOW_SIZE else ""

    def edit(self, change: Callable[..., None], *arguments: Any) -> None:
        """Make a change, such as ``Editor.undo``. The views follow at once, or by the worker."""
        change(self.editor, *arguments)
        self._drop_broken_filters()
        self.redraw()
        if not self.is_projected:
            work = partial(self._project, self.editor.columns, self.editor.previous)
            label = self.progress_label("Projecting")
            self.run(work, self._take, label=label, key="edit", after=self._drop_unfinished_edit)

    def choose_setting(self, name: str, value: str) -> None:
        """Set ``mode`` or ``statistic``."""
        setattr(self, name, value)
        self.redraw()

    def pick(self, id: int) -> None:
        """Do what a click on a variable does."""
        if self.mode == "pin":
            self.edit(Editor.toggle_pin, id)
        elif self.mode == "swap" and id in self.editor.columns:
            self.edit(Editor.choose_outgoing, id)
        elif self.mode == "swap" and self.editor.outgoing is not None:
            self.edit(Editor.swap, self.editor.outgoing, id)
        else:
            self.edit(Editor.toggle, id)

    def take_size(self, size: int) -> None:
        order = search_order(self.search)
        if size not in range(len(order) + 1):
            raise ValueError(f"The search has the sizes 0 to {len(order)}, not {size!r}.")
        self.edit(Editor.take, order[:size])

    def restore(self) -> None:
        self.unobserve(self._follow_model, "model")  # the set's best is no step of the history
        super().restore()
        self.observe(self._follow_model, "model")
        self.take_size(self.search.suggested_size_)

    def redraw(self, _: Any = None) -> None:
        for show in self._on_edit:
            show()
        if self.is_projected:
            # The set's own copy, if it has one, is what the table and the test chart can mark.
            rank = self._ranks.get(frozenset(self.variables))
            self.model = self.snapshot.model if rank is None else self.search.models_[rank]
            for show in self._on_snapshot:
                show()

    @contextmanager
    def _holding_model(self, holds: bool) -> Iterator[None]:
        """Within it, a change of the filters leaves the model as it is."""
        self._holds_model = holds
        try:
            yield
        finally:
            self._holds_model = False

    def _focus_after_filtering(self, best: Model | None) -> Model | None:
        return self.model if self._holds_model else best

    def _drop_broken_filters(self) -> None:
        """A chip such as "without hdl" goes as soon as an edit, or Undo, makes it untrue."""
        uses, avoids = (self.filters.get(role, ()) for role in ("uses", "avoids"))
        held = {
            "uses": tuple(name for name in uses if name in self.variables),
            "avoids": tuple(name for name in avoids if name not in self.variables),
        }
        if (held["uses"], held["avoids"]) != (uses, avoids):
            with self._holding_model(True):
                self.narrow(None, **held)

    def _follow_model(self, _: Any) -> None:
        if self.model is not None and set(self.model.columns) != set(self.editor.columns):
            self.edit(Editor.take, self.model.columns)

    def _take(self, snapshot: Snapshot) -> None:
        if snapshot.model.columns == self.editor.columns:
            self.snapshot: Snapshot = snapshot
            self.redraw()

    def _drop_unfinished_edit(self) -> None:
        """After Cancel, or a failure, the model is again the one that the views show."""
        if not self.is_projected:
            self.edit(Editor.take, self.snapshot.model.columns)

    def _project(self, columns: tuple[int, ...], previous: tuple[int, ...] | None) -> Snapshot:
        projector = self.search.projector_
        model, baseline = projector.model(columns), path.searched_like(self.search, columns)
        statistics = projector.statistics if set(baseline) != set(columns) else ()
        test_error = None
        if self._test is not None:
            rows, truth = labeled_rows(model.schema, *self._test)
            test_error = plain_measure(model.schema).error(model, rows, truth)
        return Snapshot(
            model,
            None if previous is None else projector.model(previous),
            Replication.of(model, projector.table),
            {name: bootstrap_difference(projector, columns, baseline, name) for name in statistics},
            test_error,
        )


class _Onlooker(Selection):
    """The audit's selection. A click there singles out a model, but never replaces an edit."""

    def __init__(self, leader: ProjectionSelection) -> None:
        super().__init__(leader.models)
        self._leader = leader
        self._follow()
        leader.observe(self._follow, ["current", "model"])
        self.observe(self._offer, "model")

    def restrict(self, subset: ModelSet, source: str = "Python") -> None:
        self._leader.restrict(subset, source)

    def _follow(self, _: Any = None) -> None:
        with self.hold_trait_notifications():
            self.current, self.model = self._leader.current, self._leader.model

    def _offer(self, _: Any) -> None:
        if not self._leader.is_hand_made:
            self._leader.model = self.model
