"""The explorer of any set of models, and the base of each search's own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Self, TypeVar

import ipywidgets
import pandas as pd

from rashowidgets.models import Model, ModelSet
from rashowidgets.models.summaries import held_out_errors
from rashowidgets.multiplicity.overlap import holds_training_rows
from rashowidgets.plots.errors import MAX_TESTED, named_test_errors
from rashowidgets.widgets import summary
from rashowidgets.widgets.app import App
from rashowidgets.widgets.layout import Panel, walk
from rashowidgets.widgets.panels import (
    DetailPanel,
    ErrorPanel,
    HeldOutPanel,
    NetworkPanel,
    TablePanel,
)
from rashowidgets.widgets.panels.errors import BOUNDS
from rashowidgets.widgets.selection import Selection
from rashowidgets.widgets.tabs import Tabs
from rashowidgets.widgets.views.controls import Controls
from rashowidgets.widgets.views.network import NetworkView

Panels = Sequence[ipywidgets.Widget]
Found = TypeVar("Found", bound=ipywidgets.Widget)

_SEEN = "The rows of test= hold training rows, so their errors are not those to expect on new data."


class Explorer(App):
    """Linked views of a set of models. :func:`rashowidgets.explore` makes one.

    Parameters
    ----------
    models : ModelSet
    test : tuple, optional
        Held-out ``(X, y)``, on which each selected model's error is shown too.
    **filters
        The arguments of ``models.filter`` to start with, and to return to on Reset.

    Examples
    --------
    >>> import rashowidgets as rw
    >>> swag = rw.SwagClassifier(max_size=3).fit(*rw.datasets.load_boston())
    >>> explorer = Explorer(swag.library_).filter(avoids=["lstat"])
    >>> any("lstat" in model.variables for model in explorer.selection)
    False
    >>> explorer.close()
    """

    def __init__(
        self, models: ModelSet, test: tuple[Any, Any] | None = None, **filters: Any
    ) -> None:
        self.test = _checked(test, models)
        self.link = Selection(models, **filters)
        super().__init__()
        self._home = models, self.link.filters
        self._warnings = summary.warnings(models)
        self._is_test_seen = self.test is not None and holds_training_rows(
            models.origin, *self.test
        )
        #: The row of buttons and filters. A subclass may add to it in ``arrange``.
        self.toolbar = Controls()
        self._chips = Controls()
        pages = self.arrange()
        hint = "Who gets conflicting predictions, and which conclusions hold for all these models"
        self.toolbar.button("audit", "Audit", self.toggle_audit, hint=hint)
        self.tabs = Tabs(
            pages if isinstance(pages, Mapping) else {"Models": pages},
            beside=[self._chips, self.toolbar],
        )
        if test is not None:
            tables = [part for part in walk(self.tabs) if isinstance(part, TablePanel)]
            self.tabs.add("Test rows", HeldOutPanel(self.link), *tables[:1])
        self.panels = [self.tabs]
        self.offer_chart("errors", partial(ErrorPanel, self.link))
        self.link.observe(self._follow, "current")
        self._follow()

    def arrange(self) -> Panels | Mapping[str, Panels]:
        """Make the panels, or pages of them by the names of their tabs."""
        link = self.link
        return [ErrorPanel(link), NetworkPanel(link), TablePanel(link), DetailPanel(link)]

    def summary(self) -> tuple[str, str]:
        """The headline and the sentence beneath it."""
        counts = self.link.counts
        return summary.headline(counts, self.is_narrowed), summary.detail(counts)

    def warnings(self) -> list[str]:
        """What stands out beneath the headline."""
        return self._warnings

    def test_errors(self, models: ModelSet) -> pd.Series:
        """Each model's error on the held-out rows, named for its measure."""
        return named_test_errors(models, *self.test or ())

    def restate(self) -> None:
        """Write the headline again."""
        notes = summary.notes(self.link.models)
        warnings = [*self.warnings(), *[_SEEN] * self._is_test_seen]
        self.say(*self.summary(), warnings=warnings, notes=notes)

    @property
    def selection(self) -> ModelSet:
        """The selected models. Assign a subset of the set to select it."""
        with self.acting():
            return self.link.current

    @selection.setter
    def selection(self, models: ModelSet) -> None:
        self._check_own(models, ModelSet, "selection", "models[:10]")
        with self.acting():
            self.link.restrict(models)

    @property
    def model(self) -> Model | None:
        """The chosen model, or None while nothing is selected. Assign one to show it."""
        with self.acting():
            return self.link.model

    @model.setter
    def model(self, model: Model) -> None:
        self._check_own(model, Model, "model", "explorer.selection[3]")
        with self.acting():
            self.link.model = model

    @property
    def filters(self) -> dict[str, Any]:
        """What has been chosen by pointing, as the arguments of ``ModelSet.filter``."""
        return dict(self.link.filters)

    @property
    def network(self) -> NetworkView:
        """The network's view, with its ``positions``, and ``draw(ax)`` for a figure."""
        return self.find(NetworkView)

    @property
    def has_only_training_rows(self) -> bool:
        """Whether there are no rows that could tell how the models do on new data."""
        return self._is_test_seen or (
            self.test is None and self.link.models.origin.is_training_table
        )

    @property
    def is_narrowed(self) -> bool:
        link = self.link
        return link.subset is not None or (link.models, link.filters) != self._home

    def filter(self, **filters: Any) -> Self:
        """Change some filters, as pointing would. They are those of ``ModelSet.filter``."""
        with self.acting():
            self.link.narrow(**filters)
        return self

    def reset(self) -> None:
        """Go back to the selection that the explorer opened with."""
        with self.acting():
            self.link.reset(self._home[0], **self._home[1])

    def to_frame(self) -> pd.DataFrame:
        """A row for each selected model, with ``test_error`` if there are held-out rows."""
        models = self.selection
        if self.test is None:
            return models.to_frame()
        return models.to_frame().assign(test_error=self.test_errors(models))

    def find(self, kind: type[Found]) -> Found:
        """The first panel or view of a class."""
        for part in walk(self):
            if isinstance(part, kind):
                return part
        raise AttributeError(f"This explorer has no {kind.__name__}.")

    def toggle_audit(self) -> None:
        """Open the audit of the selected models in a tab, or close it."""
        from rashowidgets.widgets.explore import audit_panel

        with self.acting():
            opening = "Audit" not in self.tabs.pages
            if opening:
                self.tabs.add("Audit", panel := Panel("", audit_panel(self), width=None))
                self.adopt(panel)
                self.tabs.current = "Audit"
            else:
                self.tabs.remove("Audit")
            self._link_figures()
            self.toolbar.configure("audit", label="Close the audit" if opening else "Audit")

    def _follow(self, _: Any = None) -> None:
        self.restate()
        self._show_filters()
        if self.test is not None:
            current = self.link.current

            def show(errors: Any) -> None:
                if current is self.link.current:
                    seen = str(errors.name).replace("held-out", "training")
                    self.link.test_errors = errors.rename(seen) if self._is_test_seen else errors

            self.run(lambda: self.test_errors(current[:MAX_TESTED]), show, label="", key="test")

    def _show_filters(self) -> None:
        link, chips = self.link, self._chips
        with chips.hold_sync():
            chips.remove(*chips.fields)
            for role, verb, tint in (("uses", "with", "good"), ("avoids", "without", "bad")):
                for name in link.filters.get(role, ()):
                    free = partial(link.toggle, name, role)
                    chips.chip(f"{role} {name!r}", f"{verb} {name}", free, tint=tint)
            if link.filters.keys() & BOUNDS[:3]:
                chips.chip("brush", "brushed area", self._clear_brush, tint="accent")
            if link.subset is not None:
                lift = partial(link.narrow, link.models)
                chips.chip("subset", "set from Python", lift, tint="accent")
            chips.button("reset", "Reset", self.reset, hidden=not self.is_narrowed)

    def _clear_brush(self) -> None:
        panels = [part for part in (*walk(self), *self._off_page) if isinstance(part, ErrorPanel)]
        if panels:
            panels[0].clear_brush()
        else:
            self.link.narrow(None, **dict.fromkeys(BOUNDS))

    def _check_own(self, value: Any, kind: type, name: str, example: str) -> None:
        if not isinstance(value, kind):
            raise TypeError(
                f"explorer.{name} takes a {kind.__name__}, such as {example}, not a "
                f"{type(value).__name__}."
            )
        if value.schema.names != self.link.models.schema.names:  # type: ignore[attr-defined]
            raise ValueError(
                f"That {kind.__name__} was fitted on other variables. Open it with rw.explore."
            )


def _checked(test: Any, models: ModelSet) -> tuple[Any, Any] | None:
    """Refuse bad held-out rows now, in the cell, rather than later on the worker."""
    if test is None:
        return None
    if not isinstance(test, tuple | list) or len(test) != 2:
        raise ValueError("test must be a pair of held-out data: test=(X_test, y_test).")
    held_out_errors(models[:1], *test)
    return test[0], test[1]
