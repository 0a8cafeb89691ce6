"""The explorer: pages that share one selection, beneath a headline."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from functools import partial
from pkgutil import resolve_name
from typing import Any, Self, TypeVar

import ipywidgets
import pandas as pd

from rashowidgets.models import Model, ModelSet
from rashowidgets.models.method import DEFAULT_PAGES, method_of
from rashowidgets.models.summaries import held_out_errors, read_held_out
from rashowidgets.multiplicity.overlap import holds_training_rows
from rashowidgets.plots.errors import MAX_TESTED, named_test_errors
from rashowidgets.widgets import summary
from rashowidgets.widgets.app import App
from rashowidgets.widgets.layout import Panel, walk
from rashowidgets.widgets.panels import (
    ErrorPanel,
    HeldOutPanel,
    TablePanel,
    ValidationPanel,
    standard_panels,
)
from rashowidgets.widgets.panels.chips import show_chips
from rashowidgets.widgets.saving.exports import add_export_buttons
from rashowidgets.widgets.selection import Selection
from rashowidgets.widgets.tabs import Tabs
from rashowidgets.widgets.views.controls import Controls
from rashowidgets.widgets.views.network import NetworkView

Panels = Sequence[ipywidgets.Widget]
Part = TypeVar("Part", bound=ipywidgets.Widget)

_SEEN = "The rows of test= hold training rows, so their errors are not those to expect on new data."


class Explorer(App):
    """Linked views of a set of models. :func:`rashowidgets.explore` makes one.

    Parameters
    ----------
    models : ModelSet or Selection
        The models, or a selection of them to share with other views.
    test : tuple, optional
        Held-out ``(X, y)``, on which each selected model's error is shown too.
    **filters
        The arguments of ``models.filter`` to start with, and to return to on Reset.

    Attributes
    ----------
    link : Selection
        What every view changes and observes.
    tabs : Tabs
        The pages. ``tabs.current`` is the open one, and can be assigned.
    toolbar : Controls
        The row of buttons, to which a page may add.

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
        self, models: ModelSet | Selection, test: tuple[Any, Any] | None = None, **filters: Any
    ) -> None:
        if isinstance(models, Selection) and filters:
            raise TypeError("A Selection has its own filters. Give them to it.")
        self.link = link = models if isinstance(models, Selection) else Selection(models, **filters)
        self.audit_link = link.for_audit()
        self.test = checked_test(test, link.models)
        super().__init__()
        self._warnings = summary.warnings(link.models)
        self._is_test_seen = self.test is not None and holds_training_rows(
            link.models.origin, *self.test
        )
        self._remarks: dict[str, tuple[str, list[str]]] = {}
        self._shared: dict[Callable, Any] = {}
        self.toolbar, self._chips = Controls(), Controls()
        arranged = self.arrange()
        pages = dict(arranged) if isinstance(arranged, Mapping) else {"Models": arranged}
        above = pages.pop("", ())
        hint = "Who gets conflicting predictions, and which conclusions hold for all these models"
        self.toolbar.button("audit", "Audit", self.toggle_audit, hint=hint)
        self.tabs = Tabs(pages, beside=[self._chips, self.toolbar])
        if test is not None and "Test rows" not in pages:
            tables = [part for part in walk(self.tabs) if isinstance(part, TablePanel)]
            self.tabs.add("Test rows", HeldOutPanel(link), *tables[:1])
        add_export_buttons(self.tabs, self.run, lambda: link.model, self._card_settings)
        self.panels = [*above, self.tabs]
        self.offer_chart("errors", partial(ErrorPanel, link))
        link.observe(self._follow, "current")
        link.observe(self._show_filters, "model")
        self._follow()

    # For pages and subclasses

    def arrange(self) -> Panels | Mapping[str, Panels]:
        """Make the panels, or pages of them by the names of their tabs.

        :meta private:
        """
        return standard_panels(self.link)

    def summary(self) -> tuple[str, str]:
        """The headline and the sentence beneath it.

        :meta private:
        """
        counts = self.link.counts
        return summary.headline(counts, self.link.is_narrowed), summary.detail(counts)

    def notes(self) -> list[str]:
        """What folds into one line beneath the headline.

        :meta private:
        """
        return [*summary.notes(self.link.models), *summary.overlap(self.link.current)]

    def warnings(self) -> list[str]:
        """What stands out beneath the headline.

        :meta private:
        """
        return self._warnings

    def test_errors(self, models: ModelSet) -> pd.Series:
        """Each model's error on the held-out rows, named for its measure.

        :meta private:
        """
        return named_test_errors(models, *self.test or ())

    def restate(self) -> None:
        """Write the headline again.

        :meta private:
        """
        headline, detail = self.summary()
        remarks = " ".join(sentence for sentence, _ in self._remarks.values())
        warnings = [*self.warnings(), *(text for _, own in self._remarks.values() for text in own)]
        warnings += [_SEEN] * self._is_test_seen
        self.say(headline, f"{detail}\n{remarks}".strip(), warnings=warnings, notes=self.notes())

    def remark(self, key: str, sentence: str, warnings: Iterable[str] = ()) -> None:
        """Add a page's finding beneath the headline.

        Parameters
        ----------
        key : str
            A later remark with the same key replaces this one.
        sentence : str
            The finding.
        warnings : list of str
            What should stand out.
        """
        self._remarks[key] = sentence, list(warnings)
        self.restate()

    def shared(self, make: Callable[[Self], Part]) -> Part:
        """One panel for several pages.

        Parameters
        ----------
        make : callable
            Takes the explorer and returns the panel. It is called once.

        Returns
        -------
        Panel
            The same one for each page that asks.
        """
        if make not in self._shared:
            self._shared[make] = make(self)
        return self._shared[make]

    # For users

    @property
    def selection(self) -> ModelSet:
        """The selected models. Assign a subset of the set to select it."""
        with self.acting():
            return self.link.current

    @selection.setter
    def selection(self, models: ModelSet) -> None:
        self.link.check(models, ModelSet, "selection", "models[:10]")
        with self.acting():
            self.link.restrict(models)

    @property
    def model(self) -> Model | None:
        """The chosen model, or None while nothing is selected. Assign one to show it."""
        with self.acting():
            return self.link.model

    @model.setter
    def model(self, model: Model) -> None:
        self.link.check(model, Model, "model", "explorer.selection[3]")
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

    def filter(self, **filters: Any) -> Self:
        """Change some filters, as pointing would. They are those of ``ModelSet.filter``.

        Parameters
        ----------
        **filters
            Such as ``uses=["age"]`` or ``max_size=3``. None removes a filter.

        Returns
        -------
        Explorer
            This explorer.
        """
        with self.acting():
            self.link.narrow(**filters)
        return self

    def reset(self) -> None:
        """Go back to the selection that the explorer opened with."""
        with self.acting():
            self.link.restore()

    def to_frame(self) -> pd.DataFrame:
        """A row for each selected model, with ``test_error`` if there are held-out rows.

        Returns
        -------
        DataFrame
            Best first, with variables, size, error and what the search adds.
        """
        models = self.selection
        if self.test is None:
            return models.to_frame()
        return models.to_frame().assign(test_error=self.test_errors(models))

    def find(self, kind: type[Part]) -> Part:
        """The first panel or view of a class.

        Parameters
        ----------
        kind : class
            Such as ``TablePanel``.

        Returns
        -------
        Widget
            The panel or the view.
        """
        for part in walk(self):
            if isinstance(part, kind):
                return part
        raise AttributeError(f"This explorer has no {kind.__name__}.")

    def toggle_audit(self) -> None:
        """Open the audit of the selected models in a tab, or close it."""
        from rashowidgets.widgets.audit import AuditPanel

        with self.acting():
            opening = "Audit" not in self.tabs.pages
            if opening:
                self.tabs.add(
                    "Audit", Panel("", AuditPanel(self), width=None).add_class("rw-brief")
                )
                self.tabs.current = "Audit"
            else:
                self.tabs.remove("Audit")
            self.panels = self.panels  # adopts the new views, and links the live figures anew
            self.toolbar.configure("audit", label="Close audit" if opening else "Audit")

    def close(self) -> None:
        if self.comm is not None:
            self.link.unobserve(self._follow, "current")
            self.link.unobserve(self._show_filters, "model")
        super().close()

    def _card_settings(self) -> dict[str, Any]:
        return {"test": None if self._is_test_seen else self.test}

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

    def _show_filters(self, _: Any = None) -> None:
        show_chips(self._chips, self.link, self.reset)


class SearchExplorer(Explorer):
    """The explorer of a fitted search, composed of the pages that its ``Method`` declares.

    Parameters
    ----------
    search : estimator
        Fitted.
    test : tuple, optional
        Held-out ``(X, y)``, on which each selected model's error is shown too.
    link : Selection, optional
        The selection to open on. By default, all of ``search.models_``.

    Attributes
    ----------
    search : estimator
        A copy, so that fitting the estimator again cannot mix two searches in one app.
    """

    def __init__(
        self, search: Any, test: tuple[Any, Any] | None = None, link: Selection | None = None
    ) -> None:
        self.search: Any = search if isinstance(search, ModelSet) else copy(search)
        models = search if isinstance(search, ModelSet) else search.models_
        super().__init__(link or models, test)

    def arrange(self) -> dict[str, Panels]:
        method = method_of(self.search)
        pages = DEFAULT_PAGES if method is None else method.pages
        return {title: _resolved(page)(self) for title, page in pages.items()}

    @property
    def validated(self) -> pd.DataFrame | None:
        """The result of ``search.validate``, once :meth:`validate` has finished."""
        return self.link.validated

    def validate(self) -> Self:
        """Find the error on new data in the background, as the Validate button does.

        Returns
        -------
        SearchExplorer
            This explorer. ``wait().validated`` is the result.
        """
        with self.acting():
            self.find(ValidationPanel).validate()
        return self


def open_search(search: Any, test: tuple[Any, Any] | None) -> SearchExplorer:
    """The explorer that a fitted search declares, or else the standard one."""
    method = method_of(search)
    return (SearchExplorer if method is None else _resolved(method.explorer))(search, test)


def _resolved(reference: Callable | str) -> Callable:
    return resolve_name(reference) if isinstance(reference, str) else reference


def checked_test(test: Any, models: ModelSet) -> tuple[Any, Any] | None:
    """Refuse bad held-out rows now, in the cell, rather than later on the worker."""
    if test is None:
        return None
    test = read_held_out(test, models)
    held_out_errors(models[:1], *test)
    return test
