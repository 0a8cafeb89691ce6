"""The calls of the launcher that are those of its explorer."""

from __future__ import annotations

from typing import Any, Self

import pandas as pd

from rashowidgets.models import Model, ModelSet
from rashowidgets.widgets.explorer import SearchExplorer
from rashowidgets.widgets.preview.app import TableApp
from rashowidgets.widgets.views.network import NetworkView


class ExplorerHolder(TableApp):
    """An app whose tab "Results" holds an explorer, once a search has finished."""

    @property
    def explorer(self) -> SearchExplorer:
        """The explorer of the search that is shown: the last, unless you opened an earlier one."""
        self._worker.wait()
        if not isinstance(self._inner, SearchExplorer):
            asked = self.preview.last and self.preview.last.question
            cause = self.header.problem or asked or "Choose a table and a target, and press Search."
            raise RuntimeError(f"No search has finished. {cause}")
        return self._inner

    @property
    def selection(self) -> ModelSet:
        """The selected models. Assign a subset of the set to select it."""
        return self.explorer.selection

    @selection.setter
    def selection(self, models: ModelSet) -> None:
        self.explorer.selection = models

    @property
    def model(self) -> Model | None:
        """The chosen model, or None while nothing is selected. Assign one to show it."""
        return self.explorer.model

    @model.setter
    def model(self, model: Model) -> None:
        self.explorer.model = model

    @property
    def network(self) -> NetworkView:
        """The network's view, as in the explorer."""
        return self.explorer.network

    @property
    def charts(self) -> tuple[str, ...]:
        return self.explorer.charts

    def filter(self, **filters: Any) -> Self:
        """Change some filters, as pointing would. They are those of ``ModelSet.filter``.

        Parameters
        ----------
        **filters
            Such as ``uses=["age"]`` or ``max_size=3``. None removes a filter.

        Returns
        -------
        Launcher
            This app.
        """
        self.explorer.filter(**filters)
        return self

    def to_frame(self) -> pd.DataFrame:
        """A row for each selected model, with ``test_error`` if there are held-out rows.

        Returns
        -------
        DataFrame
            Best first, with variables, size, error and what the search adds.
        """
        return self.explorer.to_frame()


def carry_over(explorer: SearchExplorer, filters: dict[str, Any], chosen: Model | None) -> None:
    """Make in a new explorer the choices of an old one that are about variables."""
    names = set(explorer.selection.schema.names)
    roles = {role: [n for n in filters.get(role, ()) if n in names] for role in ("uses", "avoids")}
    if any(roles.values()):
        explorer.filter(**roles)
    if chosen is not None and names.issuperset(chosen.variables):
        others = names.difference(chosen.variables)
        if alike := explorer.selection.filter(uses=chosen.variables, avoids=others):
            explorer.model = alike[0]
