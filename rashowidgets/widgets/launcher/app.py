"""The start from a table: choose the data, the target and the search, then explore the result."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from rashowidgets.datasets import DEMOS
from rashowidgets.files.read import read_table
from rashowidgets.models import Model, ModelSet
from rashowidgets.models.method import method_named
from rashowidgets.models.search import Search
from rashowidgets.runtime.notices import name_some, plural
from rashowidgets.table import Table
from rashowidgets.table.frames import as_column, as_frame
from rashowidgets.table.schema import as_names
from rashowidgets.table.table import Task
from rashowidgets.table.target import looks_continuous
from rashowidgets.widgets import leaks
from rashowidgets.widgets.app import App
from rashowidgets.widgets.explorer import SearchExplorer, open_search
from rashowidgets.widgets.launcher.form import SearchForm, likely_task
from rashowidgets.widgets.launcher.table_search import TableSearch
from rashowidgets.widgets.layout import Panel
from rashowidgets.widgets.views.network import NetworkView
from rashowidgets.widgets.views.table import TableView

_PREVIEW_ROWS, _PREVIEW_COLUMNS = 6, 100


class Launcher(App):
    """Runs a search behind a progress bar, with its settings at hand, and holds its explorer.

    ``selection``, ``model`` and the rest are the explorer's, and wait for the search to finish.
    """

    def __init__(
        self,
        table: Any,
        target: Any,
        test: Any,
        groups: Any,
        hold_out: bool,
        method: str,
        settings: dict[str, Any],
    ) -> None:
        frame = None if table is None else as_frame(table)
        if frame is None and not (target is None and groups is None and test is None):
            raise TypeError("target=, groups= and test= need a table: rw.explore(df, target=...).")
        if frame is not None:
            frame, target = _with_column(frame, target, "target")
            frame, groups = _with_column(frame, groups, "groups")
        declared = method_named(method)
        task = next(iter(declared.estimators))
        if frame is not None and target is not None:
            task = likely_task(frame[target])
        declared.estimator(task, **settings)  # refuses unknown names in the cell

        super().__init__()
        self._test = test
        self._may_hold_out = hold_out and test is None
        self._explorer: SearchExplorer | None = None
        self._shown: Any = None  # the TableSearch behind the explorer
        self._form = SearchForm(declared, settings, groups, self._review_columns, self.start)
        self.source, self.settings = self._form.source, self._form.settings
        self.panels = [self._form]
        self.header.savable = False  # the explorer inside has the button
        if frame is not None:
            self.load(frame, target)
            return
        self.say(
            "Which table would you like to explore?",
            "Upload a CSV, TSV, xlsx or Parquet file with one row for each case, or try a demo.",
        )
        kinds = ".csv,.tsv,.txt,.xlsx,.parquet"
        self.source.upload("upload", "Upload a file", self._upload, accept=kinds, primary=True)
        demos = {"Choose…": None} | {name: name for name in DEMOS}
        self.source.choice("demo", "Demo", demos, self._load_demo)

    @property
    def explorer(self) -> SearchExplorer:
        """The explorer of the last search that finished."""
        self._worker.wait()
        if self._explorer is None:
            cause = self.header.problem or "Choose a table and a target, and press Search."
            raise RuntimeError(f"No search has finished. {cause}")
        return self._explorer

    @property
    def search(self) -> Search:
        """The fitted estimator that the explorer shows."""
        return self.explorer and self._shown.search

    @property
    def held_out(self) -> np.ndarray:
        """The positions in the table of the rows that the search has not seen."""
        return self.explorer and self._shown.held_out.copy()

    @property
    def left_out(self) -> tuple[Hashable, ...]:
        """The columns that the next search goes without. Assign names, then call :meth:`start`."""
        return self._form.left_out

    @left_out.setter
    def left_out(self, names: Iterable[Hashable]) -> None:
        with self.acting():
            self._form.leave_out(as_names(names))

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

    def load(self, frame: pd.DataFrame, target: Hashable = None) -> None:
        """Take a table. Search it if there is a target, and otherwise ask for one.

        Parameters
        ----------
        frame : DataFrame
            A row for each case.
        target : column name, optional
            What to predict.
        """
        with self.acting():
            self._worker.cancel(supersede=True)
            self._explorer = None
            self._form.show_rows()
            self.fail("")
            cut = f"The first {_PREVIEW_COLUMNS} columns." * (frame.shape[1] > _PREVIEW_COLUMNS)
            preview = TableView(label="The first rows of the table")
            preview.show(frame.iloc[:_PREVIEW_ROWS, :_PREVIEW_COLUMNS], caption=cut)
            self.panels = [self._form, Panel("", preview, width=None)]
            self._form.load(frame, target)
            if target is not None:
                self.start()

    def start(self) -> None:
        """Run the search with the settings that are shown, as the Search button does."""
        with self.acting():
            form, test = self._form, self._test
            if form.target is None:
                raise ValueError("Choose a table and the column to predict first.")
            if test is not None and not isinstance(test, tuple | list):
                test = _split(as_frame(test), form.target)
            frame = form.frame
            X = frame.loc[:, ~frame.columns.isin([form.target, form.groups])]
            groups = None if form.groups is None else frame[form.groups]
            y, none = self._training_rows(frame)[1], np.empty(0, np.int64)
            planned = TableSearch(form.estimator(), X, y, form.variables, groups, none)
            form.urge(False)
            self._state(f"Looking for good models of {form.target}")
            self._search_with(
                lambda: planned.split(self._may_hold_out).fit(), partial(self._show, test=test)
            )

    def refit(self) -> Self:
        """Run the search that is shown on every row, as the button "Refit on all rows" does.

        Do it last, for the models to use: no rows are then left to test them on. Required and
        banned variables stay so, and the model with the chosen one's variables is chosen, if any.

        Returns
        -------
        Launcher
            This app. Its ``selection`` and ``model`` wait for the search.
        """
        self._worker.wait()
        with self.acting():
            if self._explorer is None:
                raise RuntimeError("No search has finished, so there is nothing to refit.")
            self._refit()
        return self

    def _refit(self) -> None:
        assert self._explorer is not None
        filters, chosen = self._explorer.filters, self._explorer.model

        def show(found: TableSearch) -> None:
            _carry_over(self._show(found, None), filters, chosen)

        if len(self._shown.held_out):
            self._search_with(self._shown.on_all_rows().fit, show)

    def _search_with(self, work: Callable[[], TableSearch], show: Callable[..., object]) -> None:
        def after() -> None:
            if self._shown is before:
                self._form.urge()
            if self._explorer is None:
                self._state("The search did not finish", "Change its settings, and press Search.")

        before = self._shown
        self.run(work, show, label="Searching", key="search", after=after)

    @property
    def _subject(self) -> App:
        return self._explorer or self

    def _show(self, found: TableSearch, test: Any) -> SearchExplorer:
        explorer = open_search(found.search, found.test if test is None else test)
        self._explorer, self._shown = explorer, found
        self.panels = [self._form, explorer]
        self.say("")
        self._form.show_used(found.search)
        self._form.show_rows(found.note, self._refit if len(found.held_out) else None)
        return explorer

    def _state(self, headline: str, advice: str = "") -> None:
        """Say where things stand, until an explorer has a headline of its own."""
        if self._explorer is None:
            n_rows, n_columns = self._form.frame.shape
            size = f"The table has {plural(n_rows, 'row')} and {plural(n_columns, 'column')}."
            self.say(headline, f"{size} {advice}".strip(), warnings=self.header.warnings)

    def _training_rows(self, frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
        X, y = frame.loc[:, frame.columns.isin(self._form.variables)], frame[self._form.target]
        is_classes = self._form.task == "classification"
        return X, y.astype("category") if is_classes and looks_continuous(y) else y

    def _review_columns(self) -> None:
        """Look for leaks, so that the user hears of them before a long search and not after."""
        form, self.header.warnings = self._form, ()
        if form.target is None:
            self.run(lambda: None, label="", key="leaks")  # drops the look that is under way
            return self._state("Which column should the models predict?")
        if not self.header.busy:
            self._state(f"Press Search to look for good models of {form.target}")
        most = leaks.affordable_rows(form.frame.shape[1])
        sample = form.frame if len(form.frame) <= most else form.frame.sample(most, random_state=0)
        groups = None if form.groups is None else sample[form.groups]
        work = partial(_suspects, *self._training_rows(sample), form.task, groups)
        self.run(work, self._show_suspects, label="", key="leaks")

    def _show_suspects(self, names: list[Hashable]) -> None:
        self._form.suspect(names)
        if self._explorer is None:
            self.header.warnings = leaks.warning(names)

    def _upload(self, filename: str, content: bytes) -> None:
        self.source["demo"] = None
        self.run(
            lambda: read_table(content, name=filename), self.load, label="Reading", key="search"
        )

    def _load_demo(self, name: str | None) -> None:
        if name is not None:
            X, y = DEMOS[name]()
            self.load(pd.concat([X, y], axis=1), y.name)


def _carry_over(explorer: SearchExplorer, filters: dict[str, Any], chosen: Model | None) -> None:
    """Make in a new explorer the choices of an old one that are about variables."""
    names = set(explorer.selection.schema.names)
    roles = {role: [n for n in filters.get(role, ()) if n in names] for role in ("uses", "avoids")}
    if any(roles.values()):
        explorer.filter(**roles)
    if chosen is not None and names.issuperset(chosen.variables):
        others = names.difference(chosen.variables)
        if alike := explorer.selection.filter(uses=chosen.variables, avoids=others):
            explorer.model = alike[0]


def _suspects(X: pd.DataFrame, y: pd.Series, task: Task, groups: Any) -> list[Hashable]:
    try:
        table = Table.from_data(X, y, task, groups)
    except ValueError:  # The search will say what is wrong with the table.
        return []
    return leaks.suspects(table)


def _split(test: pd.DataFrame, target: Hashable) -> tuple[pd.DataFrame, pd.Series]:
    if target not in test.columns:
        raise ValueError(f"The test table has no column {target!r}. Pass test=(X, y).")
    return test.drop(columns=[target]), test[target]


def _with_column(frame: pd.DataFrame, column: Any, role: str) -> tuple[pd.DataFrame, Hashable]:
    """The table and the name of a column of it, given that name or the column's values."""
    if column is None:
        return frame, None
    if pd.api.types.is_scalar(column) or (isinstance(column, tuple) and column in frame.columns):
        if column not in frame.columns:
            raise ValueError(
                f"{role}={column!r} is not a column. The table has {name_some(frame.columns, 30)}."
            )
        return frame, column
    values = as_column(column, frame.index, role)
    # A column of the target's own name is the target, and must not stay among the variables.
    name = role if values.name is None else values.name
    if name in frame.columns and not frame[name].equals(values):
        name = f"{name} ({role})"
    frame = frame.copy(deep=False)
    frame[name] = values.array
    return frame, name
