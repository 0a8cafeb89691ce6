"""Choosing variables by eye, with the search as a guide (after R's shinyproj)."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from copy import copy
from typing import TYPE_CHECKING, Any, Self

from rashowidgets.models import Model
from rashowidgets.plots.projection import path
from rashowidgets.projection import ProjectedModel
from rashowidgets.widgets.explorer import SearchExplorer, checked_test
from rashowidgets.widgets.projection import wording
from rashowidgets.widgets.projection.editor import Editor
from rashowidgets.widgets.projection.selection import ProjectionSelection

if TYPE_CHECKING:
    from rashowidgets.projection.base import ProjectionSearch


class ProjectionExplorer(SearchExplorer):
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

    link: ProjectionSelection
    search: ProjectionSearch

    def __init__(self, search: ProjectionSearch, test: tuple[Any, Any] | None = None) -> None:
        self._schema = search.models_.schema
        link = ProjectionSelection(copy(search), checked_test(test, search.models_), self.run)
        super().__init__(search, test, link)
        link.on_snapshot(self.restate)

    def summary(self) -> tuple[str, str]:
        return wording.headline(self.search), wording.detail(self.search, self.link.snapshot)

    def notes(self) -> list[str]:
        return [*wording.notes(self.search), *super().notes()]

    @property
    def model(self) -> ProjectedModel:
        """The model on show, with ``draws`` and ``predict_interval``. Assign one to show it."""
        with self.acting():
            columns, shown = self.link.editor.columns, self.link.snapshot.model
        return shown if shown.columns == columns else self.search.projector_.model(columns)

    @model.setter
    def model(self, model: Model) -> None:
        self.link.check(model, Model, "model", "search.project(variables)")
        self.variables = model.variables

    @property
    def variables(self) -> tuple[Hashable, ...]:
        """The variables of the model on show. Assign others to project onto those."""
        return self.link.variables

    @variables.setter
    def variables(self, variables: Iterable[Hashable]) -> None:
        self._edit(Editor.edit, self._schema.columns(variables))

    @property
    def pinned(self) -> tuple[Hashable, ...]:
        """The variables that are never folded away. Assign others to pin those."""
        return tuple(self._schema.names[column] for column in self.link.editor.pinned)

    @pinned.setter
    def pinned(self, variables: Iterable[Hashable]) -> None:
        self._edit(Editor.pin, self._schema.columns(variables))

    @property
    def statistic(self) -> str:
        """What the curve shows: "elpd", "mse" or "accuracy", or "lost_power"."""
        return self.link.statistic

    @statistic.setter
    def statistic(self, statistic: str) -> None:
        path.look_up(statistic, path.statistics_of(self.search))
        with self.acting():
            self.link.choose_setting("statistic", statistic)

    def take_size(self, size: int) -> Self:
        """Show the search's model of a size.

        Parameters
        ----------
        size : int
            The number of variables.

        Returns
        -------
        ProjectionExplorer
            This explorer, so that calls can be chained.
        """
        with self.acting():
            self.link.take_size(size)
        return self

    def add(self, *variables: Hashable) -> Self:
        """Add variables to the model.

        Parameters
        ----------
        *variables : column name
            Those to add.

        Returns
        -------
        ProjectionExplorer
            This explorer, so that calls can be chained.
        """
        return self._edit(Editor.add, self._schema.columns(variables))

    def remove(self, *variables: Hashable) -> Self:
        """Take variables out of the model.

        Parameters
        ----------
        *variables : column name
            Those to take out.

        Returns
        -------
        ProjectionExplorer
            This explorer, so that calls can be chained.
        """
        return self._edit(Editor.remove, self._schema.columns(variables))

    def swap(self, out: Hashable, into: Hashable) -> Self:
        """Replace one variable by another.

        Parameters
        ----------
        out, into : column name
            A variable of the model, and the one to put in its place.

        Returns
        -------
        ProjectionExplorer
            This explorer, so that calls can be chained.
        """
        return self._edit(Editor.swap, *self._schema.columns([out, into]))

    def undo(self) -> Self:
        """Go back to the model before the last edit.

        Returns
        -------
        ProjectionExplorer
            This explorer, so that calls can be chained.
        """
        return self._edit(Editor.undo)

    def redo(self) -> Self:
        """Make the last undone edit again.

        Returns
        -------
        ProjectionExplorer
            This explorer, so that calls can be chained.
        """
        return self._edit(Editor.redo)

    def reset(self) -> None:
        """Go back to the suggested model, and remove any filter."""
        super().reset()

    def toggle_network(self) -> None:
        """Turn to the network and the table of ``models_``, or back to the search."""
        self.tabs.current = "Search" if self.tabs.current == "Network" else "Network"

    def _edit(self, change: Callable[..., None], *arguments: Any) -> Self:
        with self.acting():
            self.link.edit(change, *arguments)
        return self
