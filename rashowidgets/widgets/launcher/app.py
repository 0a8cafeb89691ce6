"""The start from a table: choose the data, the target and the search, then explore the result."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from rashowidgets.datasets import DEMOS
from rashowidgets.files.formats import SUFFIXES
from rashowidgets.models.search import Search
from rashowidgets.runtime.notices import name_some
from rashowidgets.table import Table
from rashowidgets.table.frames import as_frame
from rashowidgets.table.schema import as_names
from rashowidgets.table.table import Task
from rashowidgets.table.target import looks_continuous
from rashowidgets.widgets import leaks
from rashowidgets.widgets.about import about
from rashowidgets.widgets.explorer import SearchExplorer, open_search
from rashowidgets.widgets.launcher.form import SearchForm
from rashowidgets.widgets.launcher.history import History, Result, describe_columns
from rashowidgets.widgets.launcher.plan import Plan
from rashowidgets.widgets.launcher.rehearsals import rehearsals
from rashowidgets.widgets.launcher.results import ExplorerHolder, carry_over
from rashowidgets.widgets.launcher.table_search import TableSearch
from rashowidgets.widgets.layout import Text, set_visible
from rashowidgets.widgets.preview.app import Expression
from rashowidgets.widgets.preview.source import Attempt, Source, attempt
from rashowidgets.widgets.views.controls import Controls

RESULTS = "Results"
_QUICK_CELLS = 200_000  # A larger table's columns are described only if somebody looks.


class Launcher(ExplorerHolder):
    """Previews a table, runs a search behind a progress bar, and holds its explorer.

    ``selection``, ``model`` and the rest are the explorer's, and wait for the search to finish.
    """

    def __init__(self, read: Attempt | None, plan: Plan, test: Any, hold_out: bool) -> None:
        self._form = SearchForm(plan, self._follow_form, self.start)
        self.source, self.settings = self._form.source, self._form.settings
        self._rows_note, self._rows, self._outdated = Text(), Controls(), Text()
        self._rows_note.add_class("rw-aside")
        super().__init__(RESULTS, beside=[self._rows, self._rows_note, self._form.switch])
        self._test, self._tested, self._hold_out = test, plan.target, hold_out
        self._shown: Result | None = None
        self._progress = ""  # of the search that the form describes: "running" or "failed"
        self._is_due = plan.target is not None  # to search as soon as the table is read
        self._reviewed: tuple[Any, ...] = ()
        self._suspects: list[Hashable] = []
        self._history = History(self._reopen)
        self._marker.children = (self._outdated.add_class("rw-warning"),)
        self.tabs.add("Compare", self._history)
        self.panels = [self._form, self.tabs, self._stage, self._code]
        with self.acting():
            if read is not None:
                self._take(read)
                return
            kinds = ",".join(SUFFIXES)
            self.source.upload("upload", "Upload a file", self._upload, accept=kinds, primary=True)
            demos = {"Choose…": None} | {name: name for name in DEMOS}
            self.source.choice("demo", "Demo", demos, self._load_demo)
            self._form.load(None)

    @property
    def search(self) -> Search:
        """The fitted estimator that the explorer shows."""
        return self._result.found.search

    @property
    def searches(self) -> dict[int, Search]:
        """The latest fitted estimators, by their number under the tab "Compare"."""
        self._worker.wait()
        return {number: each.found.search for number, each in self._history.results.items()}

    @property
    def python(self) -> str:
        """The line of Python that repeats the search that is shown, from reading the file on."""
        return self._result.python

    @property
    def held_out(self) -> np.ndarray:
        """The positions in the table of the rows that the search has not seen."""
        return self._result.found.held_out.copy()

    @property
    def left_out(self) -> tuple[Hashable, ...]:
        """The columns that the next search goes without. Assign names, then call :meth:`start`."""
        return self._form.plan.without

    @left_out.setter
    def left_out(self, names: Iterable[Hashable]) -> None:
        with self.acting():
            self._form.leave_out(as_names(names))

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
            self._forget(target)
            self._take(attempt(Source(frame, "df")))

    def start(self) -> None:
        """Run the search with the settings that are shown, as the Search button does."""
        with self.acting():
            plan, frame, read = self._form.plan, self._form.frame, self.preview.last
            if frame is None or read is None or plan.target is None:
                raise ValueError("Choose a table and the column to predict first.")
            test, python = self._test_for(plan), self._python()
            others = plan.target, plan.groups, plan.sample_weight
            groups, weights = (None if name is None else frame[name] for name in others[1:])
            X, y = frame.loc[:, ~frame.columns.isin(set(others) - {None})], _target(frame, plan)
            planned = TableSearch(plan.estimator(), X, y, self._form.variables, groups, weights)
            may_hold_out = self._hold_out and test is None
            self._search_with(
                lambda: Result.of(plan, read, planned.split(may_hold_out).fit(), test, python),
                self._show,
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
            if self._shown is None:
                raise RuntimeError("No search has finished, so there is nothing to refit.")
            self._refit()
        return self

    @property
    def _result(self) -> Result:
        _ = self.explorer
        assert self._shown is not None
        return self._shown

    def _worded(self, message: str) -> str:
        form = self._form
        return message and form.plan.wording(form.methods, self._columns)(message)

    # The table

    def _upload(self, filename: str, content: bytes) -> None:
        self.source["demo"] = None
        self._forget(None)
        self.preview.read(Source(content, filename))

    def _load_demo(self, name: str | None) -> None:
        if name is not None:
            X, y = DEMOS[name]()
            self._forget(y.name)
            python = f"pd.concat(rw.datasets.{DEMOS[name].__name__}(), axis=1)"
            self._take(attempt(Source(pd.concat([X, y], axis=1), python)))

    def _forget(self, target: Hashable) -> None:
        """Make room for another table."""
        self._worker.cancel(supersede=True)
        self._shown, self._progress, self._is_due = None, "", target is not None
        self._history.clear()
        self.preview.clear()
        self.fail("")
        self._place(None)
        plan = self._form.plan
        self._form.load(None, Plan(plan.method, target, settings=plan.settings))

    def _take(self, read: Attempt) -> None:
        self.preview.show(read, is_urgent=_is_quick(read) or not self._is_due)

    def _follow_preview(self) -> None:
        reading, target = self.preview.reading, self._form.plan.target
        self._form.load(reading and reading.table)
        if reading is not None and self._is_due:
            self._is_due = False
            if target in reading.table:
                return self.start()
            self.fail(
                f"There is no column {target!r}. The file has {name_some(reading.table, 30)}."
            )
            self._prepare()

    # The form

    def _follow_form(self) -> None:
        plan, frame = self._form.plan, self._form.frame
        self._progress = self._progress if self._progress == "running" else ""
        roles = dict.fromkeys(plan.without, "Without")
        roles |= {plan.groups: "Groups", plan.sample_weight: "Weights", plan.target: "Target"}
        self.preview.mark({name: role for name, role in roles.items() if name is not None})
        reviewed = self.preview.reading, plan.task, roles
        if reviewed != self._reviewed:
            self._reviewed, self._suspects = reviewed, []
            self._look_for_leaks(plan, frame)
        self._form.suspect(self._suspects)
        self._refresh()
        if not self._is_due or frame is None:
            self._prepare()

    def _prepare(self) -> None:
        """Once there are results, only the search that the form turns to is worth the wait."""
        if self._progress != "running" and (self._shown is None or self._changes()):
            form = self._form
            others = form.methods.values() if self._shown is None else ()
            self._compiling.rehearse(rehearsals(form.plan, form.frame, others))

    def _look_for_leaks(self, plan: Plan, frame: pd.DataFrame | None) -> None:
        """So that the user hears of them before a long search and not after."""
        if frame is None or plan.target is None or plan.task is None:
            return self.run(lambda: None, label="", key="leaks")  # drops the look under way
        most = leaks.affordable_rows(frame.shape[1])
        sample = frame if len(frame) <= most else frame.sample(most, random_state=0)
        X = sample.loc[:, sample.columns.isin(self._form.variables)]
        groups = None if plan.groups is None else sample[plan.groups]
        work = partial(_suspects, X, _target(sample, plan), plan.task, groups)
        self.run(work, self._show_suspects, label="", key="leaks")

    def _show_suspects(self, names: list[Hashable]) -> None:
        self._suspects = names
        self._form.suspect(names)
        self._refresh()

    def _test_for(self, plan: Plan) -> Any:
        if isinstance(self._test, tuple | list):  # Its y is of one target.
            return self._test if self._tested in (None, plan.target) else None
        if self._test is None:
            return None
        test = as_frame(self._test)
        if plan.target not in test:
            raise ValueError(f"The test table has no column {plan.target!r}. Pass test=(X, y).")
        pair = test.drop(columns=[plan.target]), test[plan.target]
        weights = plan.sample_weight
        return (*pair, {"sample_weight": test[weights]}) if weights in test else pair

    def _python(self) -> str:
        plan, frame, read = self._form.plan, self._form.frame, self.preview.last
        if frame is None or read is None:
            return ""
        is_tested = self._test is not None and (
            not isinstance(self._test, tuple | list) or self._test_for(plan) is not None
        )
        return plan.python(
            read.source,
            frame,
            test=Expression("test") if is_tested else None,
            hold_out=None if self._hold_out else False,
        )

    # The results

    def _refit(self) -> None:
        shown, explorer = self._shown, self._inner
        assert shown is not None
        assert isinstance(explorer, SearchExplorer)
        filters, chosen = explorer.filters, explorer.model
        if len(shown.found.held_out):
            found, python = shown.found.on_all_rows(), f"{shown.python}.refit()"
            self._search_with(
                lambda: Result.of(shown.plan, shown.read, found.fit(), None, python),
                lambda result: carry_over(self._show(result), filters, chosen),
            )

    def _search_with(self, work: Callable[[], Result], show: Callable[[Result], object]) -> None:
        def after() -> None:
            self._progress = "failed" if self._shown is before else ""
            self._refresh()
            if self._shown is None:
                self.preview.describe()

        before, self._progress = self._shown, "running"
        self._compiling.stop()
        self.run(work, show, label="Searching", key="search", after=after)
        self._refresh()

    def _show(self, result: Result) -> SearchExplorer:
        plan, found, reading = result.plan, result.found, result.read.reading
        assert reading is not None
        explorer = open_search(found.search, result.test)
        file = result.read.source.title
        explorer.header.about = about(
            found.search, *describe_columns(plan), file, target=plan.target
        )
        without = [f"Searched without {name_some(plan.without, 1_000)}."] * bool(plan.without)
        listed = {*explorer.header.notes, *explorer.header.warnings}
        told = [*reading.notices, *without, *(n for n in found.notices if n not in listed)]
        explorer.header.omissions = list(dict.fromkeys(filter(None, map(self._worded, told))))
        self._shown = result
        self._history.show(result)
        self._form.unfold(False)
        self._place(explorer)
        if not self._changes():
            self._form.show_used(found.search)
        return explorer

    def _reopen(self, result: Result) -> None:
        """Show an earlier search, under the form that it had."""
        if result is not self._shown:
            self._show(result)
        self.tabs.current = RESULTS
        if self.preview.last is not result.read:
            self.preview.show(result.read, is_urgent=False)
        self._form.load(self._form.frame, result.plan)
        self._form.show_used(result.found.search)
        self._form.unfold(False)

    def _changes(self) -> list[str]:
        """In what the form differs from the search that is shown."""
        if (shown := self._shown) is None or (read := self.preview.last) is None:
            return []
        now, then = read.source, shown.read.source
        is_reread = (now.settings, now.saved) != (then.settings, then.saved)
        return self._form.plan.changes(shown.plan) + ["how the table is read"] * is_reread

    def _refresh(self) -> None:
        shown, changes = self._shown, self._changes()
        is_open = shown is not None and self.tabs.current == RESULTS
        self._code.code = shown.python if shown and is_open else self._python()
        self._form.urge(self._progress != "running" and (shown is None or bool(changes)))
        self._form.allow_folding(shown is not None and not changes and not self._suspects)
        self._rows_note.say(hint=self._worded(shown.found.note) if shown and is_open else "")
        hint = "Search again with the held-out rows too. Do it last: nothing is left to test on"
        can_refit = shown is not None and is_open and len(shown.found.held_out) and not changes
        self._rows.button(
            "refit", "Refit on all rows", self._refit, hint=hint, hidden=not can_refit
        )
        advice = {
            "running": "The new search is running.",
            "failed": "The new search did not finish.",
        }
        step = advice.get(self._progress, "Press Search for new ones.")
        words = (
            "These results are out of date.",
            f"You have changed {' and '.join(changes)}. {step}",
        )
        self._outdated.say(*words if changes else ())
        set_visible(self._outdated, bool(changes))
        (self._stage.add_class if changes else self._stage.remove_class)("rw-outdated")
        set_visible(self.tabs, self.preview.last is not None)
        self._restate()

    def _restate(self) -> None:
        """Say where things stand, until an explorer has a headline of its own."""
        target, advice = self._form.plan.target, ""
        if self.preview.last is None:
            return self.say(
                "Which table would you like to explore?",
                "Upload a CSV, Excel or other file with one row for each case, or try a demo.",
            )
        if self.preview.reading is None:
            return self._say_unread()
        if self._shown is not None:
            return self.say("")
        if target is None:
            headline = "Which column should the models predict?"
        elif self._progress == "failed":
            headline, advice = "The search did not finish", "Change its settings, and press Search."
        else:
            verb = "Looking" if self._progress else "Press Search to look"
            headline = f"{verb} for good models of {target}"
        self.say(
            headline, f"{self._size()} {advice}".strip(), warnings=leaks.warning(self._suspects)
        )


def _is_quick(read: Attempt) -> bool:
    return read.reading is None or read.reading.table.size <= _QUICK_CELLS


def _target(frame: pd.DataFrame, plan: Plan) -> pd.Series:
    y = frame[plan.target]
    return y.astype("category") if plan.task == "classification" and looks_continuous(y) else y


def _suspects(X: pd.DataFrame, y: pd.Series, task: Task, groups: Any) -> list[Hashable]:
    try:
        table = Table.from_data(X, y, task, groups)
    except ValueError:  # The search will say what is wrong with the table.
        return []
    return leaks.suspects(table)
