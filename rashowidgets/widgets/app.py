"""The base class of every app: a headline, panels, a worker, a report and a picture."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import ipywidgets

from rashowidgets.runtime.job import Stopped
from rashowidgets.runtime.notices import name_some
from rashowidgets.runtime.writing import save_text
from rashowidgets.widgets.layout import Row, close_all, walk
from rashowidgets.widgets.saving.outputs import current_request, is_attended
from rashowidgets.widgets.saving.picture import SavedPicture, app_figure
from rashowidgets.widgets.saving.report import report_html
from rashowidgets.widgets.tabs import in_sight
from rashowidgets.widgets.views.chart import ChartView
from rashowidgets.widgets.views.header import Header
from rashowidgets.widgets.views.view import View, explain
from rashowidgets.widgets.worker import Task, Workers

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from rashowidgets.widgets.views.live_figure import LiveFigure

_UNATTENDED_WAIT = 5.0  # seconds; usually enough for the picture to hold every view


class App(ipywidgets.Box):
    """One calm panel: a sentence that states the finding, with linked views beneath it.

    Examples
    --------
    >>> app = App()
    >>> app.run(lambda: 6 * 7, lambda answer: app.say(f"The answer is {answer}"))
    >>> app.wait().header.headline
    'The answer is 42'
    >>> app.close()
    """

    #: Seconds without a change after which the picture for a saved notebook is drawn again.
    picture_delay = 4.0

    def __init__(self) -> None:
        self.header = Header()
        self._body = Row()
        self._outer: App | None = None
        self._lock = threading.RLock()
        self._worker = Workers(lambda busy: setattr(self.header, "busy", busy))
        self._saved_picture: SavedPicture | None = None
        self._figures: list[LiveFigure] = []
        self._chart_makers: dict[str, Callable[[], ipywidgets.Widget]] = {}
        self._off_page: list[ipywidgets.Widget] = []
        super().__init__([self.header, self._body], _dom_classes=["rw", "rw-app"])
        # Cancel must get through while the lock is held, so the header is not adopted.
        # It spares work that shows no progress, on which some view is waiting.
        self.header.on("cancel", lambda: self._worker.cancel(labeled_only=True))
        self.header.on("report", self._download_report)
        self.header.observe(self._touch, ["headline", "detail", "warnings", "busy"])

    @property
    def panels(self) -> tuple[ipywidgets.Widget, ...]:
        """What is beneath the headline. Setting it closes the panels that are left out."""
        return tuple(self._body.children)

    @panels.setter
    def panels(self, panels: Sequence[ipywidgets.Widget]) -> None:
        before = self.panels
        for panel in panels:
            self.adopt(panel)
        self._body.children = tuple(panels)
        kept = set(walk(self._body))
        for panel in before:
            close_all(panel, kept)
        self._link_figures()
        self._touch()

    def adopt(self, widget: ipywidgets.Widget) -> None:
        """Put the views in ``widget`` under this app's lock. Setting ``panels`` does it for you.

        Parameters
        ----------
        widget : Widget
            A panel or a view that was added to a box.
        """
        for part in walk(widget):
            if isinstance(part, App):
                part._outer, said = self, part.header
                part.say(said.headline, said.detail, warnings=said.warnings, notes=said.notes)
            elif isinstance(part, View) and not isinstance(part, Header):
                part.acting, part.worded = self.acting, self._worded
                part.observe(self._touch)

    @contextmanager
    def acting(self) -> Iterator[None]:
        """Hold the app's lock. Cells, the page's actions and the worker run on three threads.

        Returns
        -------
        context manager
            Holds the lock within ``with``.
        """
        with self._lock if self._outer is None else self._outer.acting():
            yield

    def say(
        self,
        headline: str,
        detail: str = "",
        *,
        warnings: Iterable[str] = (),
        notes: Iterable[str] = (),
    ) -> None:
        """State the finding. ``warnings`` stand out; ``notes`` fold into one line.

        Parameters
        ----------
        headline, detail : str
            The finding, and the sentences beneath it.
        warnings, notes : list of str
            What qualifies it.
        """
        with self.header.hold_sync():
            self.header.headline, self.header.detail = headline, detail
            self.header.warnings = tuple(map(self._worded, warnings))
            self.header.notes = tuple(map(self._worded, notes))

    def fail(self, problem: str | BaseException = "") -> None:
        """Show what went wrong beneath the headline, or clear it.

        Parameters
        ----------
        problem : str or exception
            What to show. An empty text clears it.
        """
        self.header.problem = self._worded(
            problem if isinstance(problem, str) else explain(problem)
        )

    def run(
        self,
        work: Callable[[], Any],
        done: Callable[[Any], Any] | None = None,
        *,
        label: str = "Working",
        key: Hashable | None = None,
        after: Callable[[], Any] | None = None,
        apart: bool = False,
    ) -> None:
        """Do ``work()`` on the worker thread, then ``done(result)`` under the lock.

        The header shows ``label``, the progress of any ``Job`` inside, Cancel, and any error. An
        empty label shows no progress. Work with the same ``key`` as earlier work replaces it.
        ``after()`` is called last, whether the work succeeded, failed or was cancelled.

        Parameters
        ----------
        work, done, after : callable
            The slow part, what takes its result, and what follows in any case.
        label : str
            The text beside the progress bar.
        key : hashable, optional
            Names the kind of work.
        apart : bool
            Whether to use a second thread, so that the answers to clicks need not wait for it.
        """

        def finish(result: Any, error: Exception | None) -> None:
            with self.acting():
                if task.superseded:
                    return
                if error is not None and not isinstance(error, Stopped):
                    self.fail(error)
                if error is None and done is not None:
                    self._attempt(done, result)
                if after is not None:
                    self._attempt(after)

        task = Task(work, finish, label)
        self.fail("")
        self._worker.submit(task, key, apart)

    def wait(self, timeout: float | None = None) -> Self:
        """Block until the background work is done, inner apps' too. Never call it in an action.

        Parameters
        ----------
        timeout : float, optional
            Seconds after which to raise a ``TimeoutError``.

        Returns
        -------
        App
            This app.
        """
        began = time.monotonic()
        # Each app is waited for before the walk looks inside it, since its work may add apps.
        for app in walk(self):
            left = timeout and timeout - (time.monotonic() - began)
            if isinstance(app, App) and not app._worker.wait(left):
                raise TimeoutError(f"The app was still busy after {timeout} seconds.")
        return self

    def cancel(self) -> None:
        """Stop the background work, in inner apps too."""
        for app in walk(self):
            if isinstance(app, App):
                app._worker.cancel()

    def figure(self) -> Figure:
        """What the app shows now, under every tab, as one matplotlib figure.

        Returns
        -------
        matplotlib.figure.Figure
            A new figure, to show or to save.
        """
        with self.acting():
            return self._figure(walk(self._subject, visible=True))

    @property
    def charts(self) -> tuple[str, ...]:
        """The names of the charts that :meth:`to_bqplot` offers, under every tab."""
        with self.acting():
            return tuple(self._chart_views() | dict.fromkeys(self._subject._chart_makers))

    def to_bqplot(self, name: str) -> LiveFigure:
        """One of the app's charts as a live bqplot figure, to restyle and to place anywhere.

        The figure follows the app, and a brush or a click on it does what it does in the app.
        Changes to its style and added marks are kept. Large scatters are thinned, and the figure
        says so. It closes with the app.

        Parameters
        ----------
        name : str
            One of :attr:`charts`. In an explorer, ``"errors"`` is error by size.

        Returns
        -------
        bqplot.Figure
            A new figure. Its ``scales`` are those for marks of your own, and its ``interaction``
            is a ``BrushSelector`` if the chart can be brushed.

        Examples
        --------
        >>> import rashowidgets as rw
        >>> explorer = rw.explore(rw.SwagClassifier(max_size=3).fit(*rw.datasets.load_boston()))
        >>> figure = explorer.to_bqplot("errors")
        >>> figure.interaction.selected = [[1.5, 0], [2.5, 1]]
        >>> {model.size for model in explorer.selection}
        {2}
        >>> explorer.close()
        """
        from rashowidgets.widgets.views.live_figure import LiveFigure

        if self.comm is None:
            raise ValueError("This app is closed. Open it again to get a live figure.")
        if name not in (names := self.charts):
            raise ValueError(f"There is no chart {name!r}. The charts are {name_some(names, 30)}.")
        with self.acting():
            self._figures.append(figure := LiveFigure(name, self._figures.remove))
            self._link_figures()
        return figure

    def offer_chart(self, name: str, make: Callable[[], ipywidgets.Widget]) -> None:
        """Add to ``charts`` one that the page may lack. ``make()`` builds it when it is needed.

        Parameters
        ----------
        name : str
            The chart's name.
        make : callable
            Returns a panel or a view that holds the chart.
        """
        self._chart_makers[name] = make

    def save_html(self, path: str | os.PathLike[str], row_labels: bool = False) -> Path:
        """Save what the app shows now as one file that opens offline, and return its path.

        Parameters
        ----------
        path : str or path
            Where to write the report.
        row_labels : bool
            Whether to list the labels of your table's index, which may name people.

        Returns
        -------
        Path
            The file.
        """
        return save_text(path, self._report(row_labels))

    def close(self) -> None:
        """Stop the work and close every widget inside."""
        if self.comm is None:
            return
        self._worker.cancel(supersede=True)
        with self.acting():
            if self._saved_picture is not None:
                self._saved_picture.close()
            super().close()
            for figure in tuple(self._figures):
                figure.release()
            for part in (*self._off_page, *self.children, self.layout):
                close_all(part)

    def __repr__(self) -> str:
        return f"<{type(self._subject).__name__}: {self._subject.header.headline}>"

    @property
    def _subject(self) -> App:
        """The app that figures and reports are of."""
        return self

    def _worded(self, message: str) -> str:
        """An app with a form names its controls, where a message names Python's arguments."""
        return message if self._outer is None else self._outer._worded(message)

    def _ipython_display_(self) -> None:
        from IPython.display import display

        if self.comm is None:
            return
        display(self._repr_mimebundle_(), raw=True)
        if "VOILA_REQUEST_URL" in os.environ:  # no notebook is saved there
            return
        # With nobody at the keyboard, as under nbconvert, the kernel may end before any pause.
        if unattended := not is_attended(current_request()):
            with suppress(TimeoutError):
                self.wait(_UNATTENDED_WAIT)
        self._saved_picture = self._saved_picture or SavedPicture(self._picture, self.picture_delay)
        self._saved_picture.display(at_once=unattended)

    def _chart_views(self) -> dict[str, ChartView]:
        """The views by their names; the first, where two share one."""
        views: dict[str, ChartView] = {}
        for root in (*self._subject._off_page, self._subject):
            for part in walk(root):
                if isinstance(part, ChartView) and part.name:
                    views.setdefault(part.name, part)
        return views

    def _link_figures(self) -> None:
        """Have each figure mirror the view that now bears its name."""
        subject = self._subject
        for figure in tuple(self._figures):
            if figure.name not in self._chart_views() and figure.name in subject._chart_makers:
                subject._off_page.append(made := subject._chart_makers[figure.name]())
                subject.adopt(made)
            figure.follow(self._chart_views().get(figure.name))
        if self._outer is not None:
            self._outer._link_figures()

    def _picture(self) -> Figure:
        return self._figure(in_sight(self._subject))

    def _figure(self, widgets: Iterable[ipywidgets.Widget]) -> Figure:
        header = self._subject.header
        lines = header.about, header.detail, *header.warnings
        return app_figure(widgets, header.headline, "\n".join(filter(None, lines)))

    def _attempt(self, step: Callable[..., Any], *arguments: Any) -> None:
        try:
            step(*arguments)
        except Exception as error:
            self.fail(error)

    def _report(self, row_labels: bool = False) -> str:
        with self.acting():
            return report_html(self._subject, self._subject.header.headline, row_labels)

    def _download_report(self) -> None:
        self.header.download("rashowidgets-report.html", self._report().encode())

    def _touch(self, _: Any = None) -> None:
        if self._saved_picture is not None:
            self._saved_picture.refresh_soon()
        if self._outer is not None:
            self._outer._touch()
