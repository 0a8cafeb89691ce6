"""The preview: a file's options, what its reader had to say or to ask, and the columns."""

from collections.abc import Callable, Hashable
from functools import partial
from pathlib import Path

import pandas as pd

from rashowidgets.files.formats import format_of
from rashowidgets.files.reading import Reading
from rashowidgets.widgets.app import App
from rashowidgets.widgets.layout import Panel, Row, close_all, set_visible
from rashowidgets.widgets.preview.cells import first_cells
from rashowidgets.widgets.preview.columns import ColumnsView
from rashowidgets.widgets.preview.options import FileOptions
from rashowidgets.widgets.preview.source import Attempt, Source, WayToRead, attempt
from rashowidgets.widgets.views.controls import Controls
from rashowidgets.widgets.views.header import Header
from rashowidgets.widgets.views.table import TableView

_ANSWER_ROWS, _ANSWER_COLUMNS = 4, 5
_MOST_WARNINGS = 3  # The rest fold into a line.


class PreviewPanel(Panel):
    """Reads on the worker of ``app``, and calls ``on_read()`` after each attempt.

    Attributes
    ----------
    last : Attempt or None
        What is shown: a reading, or a question.
    options, notices, columns, answers
        The file's menus, what its reader said, the table, and a panel for each answer.
    """

    def __init__(self, app: App, on_read: Callable[[], None]) -> None:
        self._app, self._on_read = app, on_read
        self.last: Attempt | None = None
        self._wanted: Source | None = None  # with the clicks that are not read yet
        self._like: Reading | None = None
        self.options = FileOptions(self._change)
        self.columns = ColumnsView().on("retype", self.retype)
        self.notices, self.answers = Header(savable=False), Row()
        super().__init__("", self.options, self.notices, self.answers, self.columns, width=None)
        self.add_class("rw-reading")
        set_visible(self, False)

    @property
    def reading(self) -> Reading | None:
        return self.last.reading if self.last else None

    def read(self, source: Source) -> None:
        """Read a source in the background, and show the outcome."""
        before = self.last.source if self.last else None
        self._wanted = source

        def work() -> Attempt:
            found = attempt(source, before)
            _ = found.reading and found.reading.columns
            return found

        def after() -> None:  # The click may have been refused or cancelled.
            self._wanted = self.last.source if self.last else None
            self.columns.redraws += 1

        self._app.run(work, self._show_described, label="Reading", key="read", after=after)

    def clear(self) -> None:
        self.last = self._wanted = self._like = self.columns.reading = None
        set_visible(self, False)

    def show(self, found: Attempt, is_urgent: bool = True) -> None:
        """Show an attempt at once. Its columns follow, or else wait for :meth:`describe`."""
        self.last, self._wanted = found, found.source
        readings = (found.reading, *(answer.reading for answer in found.answers), self._like)
        guess = Reading(found.source.name, {}, format=format_of(found.source.name))
        self._like = next(filter(None, readings), guess)
        self.options.show(found.reading, found.source.settings, self._like, bool(found.answers))
        self.options.remove("again")
        if isinstance(found.source.data, Path) and not found.answers:
            hint = "Read the file again, after you have corrected it"
            self.options.button("again", "Read again", self._change, hint=hint)
        before, self.answers.children = self.answers.children, self._ask(found.answers)
        self._app.adopt(self.answers)
        for panel in before:
            close_all(panel)
        set_visible(self.options, bool(self.options.fields))
        set_visible(self.answers, bool(found.answers))
        self._show_notices()
        set_visible(self, True)
        if is_urgent:
            self.describe()
        self._on_read()

    def describe(self) -> None:
        """Work out how models would take each column, unless that is shown already."""
        if (reading := self.reading) is None or self.columns.reading is reading:
            return

        def show(_: object) -> None:
            if reading is self.reading:
                self.columns.show(reading)
                self._show_notices()

        problem = self._app.header.problem  # which new work would clear
        self._app.run(lambda: reading.columns, show, label="", key="columns")
        self._app.header.problem = problem

    def mark(self, roles: dict[Hashable, str]) -> None:
        """Say which columns are the target, the weights and so on."""
        self.columns.mark(roles)
        self._show_notices()

    def _show_notices(self) -> None:
        reading = self.reading
        is_described = reading is not None and self.columns.reading is reading
        problems = self.columns.problems if is_described else []
        told = [*problems, *(map(self.columns.worded, reading.notices) if reading else ())]
        self.notices.warnings, self.notices.notes = told[:_MOST_WARNINGS], told[_MOST_WARNINGS:]
        set_visible(self.notices, bool(told))
        set_visible(self.columns, is_described)

    def retype(self, column: Hashable, type: str) -> None:
        """Read a column as one of `TYPES`."""
        assert self._wanted is not None
        self.read(self._wanted.typed(column, type))

    def _change(self, **setting: object) -> None:
        assert self._wanted is not None
        self.read(self._wanted.having(**setting))

    def _show_described(self, found: Attempt) -> None:
        shown = self.last
        is_retyped = shown is not None and _differ_in_types(shown.source, found.source)
        if shown and shown.reading and is_retyped and not (found.reading or found.answers):
            return self._app.fail(found.question)  # It is not of that type. The table stays.
        if found.reading:
            self.columns.show(found.reading)
        self.show(found)

    def _ask(self, answers: tuple[WayToRead, ...]) -> tuple[Panel, ...]:
        tables = [_first_rows(answer.reading) for answer in answers]
        panels = []
        for answer, table in zip(answers, tables, strict=True):
            # The columns that the answer changes come first.
            same = table.apply(lambda cells: all(cells.equals(t.get(cells.name)) for t in tables))
            order = same.sort_values(kind="stable").index if table.size else table.columns
            view = TableView(label=answer.text, empty="The file cannot be read in this way.")
            view.show(table[order[:_ANSWER_COLUMNS]])
            choose = Controls().button("choose", answer.text, partial(self.read, answer.source))
            panels.append(Panel("", choose, view).add_class("rw-answer"))
        return tuple(panels)


def _differ_in_types(one: Source, other: Source) -> bool:
    rest = [{**source.settings, "types": None} for source in (one, other)]
    return one.settings != other.settings and rest[0] == rest[1]


def _first_rows(reading: Reading | None) -> pd.DataFrame:
    columns = () if reading is None else reading.table.iloc[:_ANSWER_ROWS, :200].items()
    return pd.DataFrame({str(name): first_cells(cells, _ANSWER_ROWS) for name, cells in columns})
