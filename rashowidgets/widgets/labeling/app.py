"""``rw.label``: the card, with the views that follow it from the worker thread."""

import threading
import time
import weakref
from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pandas as pd

from rashowidgets.active import Accuracy, ActiveLearner, Refit
from rashowidgets.active.checks.accuracy import describe_interval
from rashowidgets.active.intake import read_frame
from rashowidgets.active.session import HOW_TO_MATCH
from rashowidgets.active.store.folder import shown
from rashowidgets.runtime.checks import require_count
from rashowidgets.runtime.job import Stopped
from rashowidgets.runtime.notices import muted, plural
from rashowidgets.widgets.app import App
from rashowidgets.widgets.labeling.card import CardView
from rashowidgets.widgets.labeling.history import HistoryPanel, MatchPanel
from rashowidgets.widgets.labeling.oracle import Oracle, Player, read_oracle
from rashowidgets.widgets.labeling.panels import (
    ClassesPanel,
    CommitteePanel,
    FileControls,
    ProgressPanels,
)
from rashowidgets.widgets.labeling.people import PeoplePanel, keep_calling
from rashowidgets.widgets.labeling.pool import PoolPanel
from rashowidgets.widgets.labeling.previews import Previews, Render, check_render
from rashowidgets.widgets.labeling.prompts import REWORDED, Prompts
from rashowidgets.widgets.labeling.why import WhyPanels
from rashowidgets.widgets.layout import Panel, set_visible
from rashowidgets.widgets.tabs import Tabs
from rashowidgets.widgets.views.view import explain

# In seconds. The new card gets a head start on the refit. The other views wait for a pause in the
# typing, but not for ever.
_HEAD_START, _PAUSE, _STALEST = 0.02, 0.1, 2.0


def label(
    data: Any,
    classes: Iterable[Any] | None = None,
    render: Render | None = None,
    *,
    oracle: Any = None,
    **settings: Any,
) -> "LabelingApp":
    """Label a table, one row at a time, beginning with the rows that good models disagree on.

    Each answer is on disk before the next row shows, and running the cell again resumes.

    Parameters
    ----------
    data : table, path of a file or of a folder of images, or ActiveLearner
    classes : list, optional
        More can be added on the way.
    render : callable, optional
        Takes a row as a Series and returns what to show: text, a dict of fields, a matplotlib
        figure, an image (an array, a PIL image, bytes or a ``Path``) or ``IPython.display.HTML``.
        By default the card shows every field.
    oracle : array-like, optional
        Known labels, for teaching. They answer when you press Step or Play, beside a baseline that
        asks for random rows. ``path`` then defaults to ``":memory:"``.
    **settings
        Those of :class:`~rashowidgets.ActiveLearner`, such as ``question``, ``id``, ``who``,
        ``path`` and ``y``.

    Returns
    -------
    LabelingApp
        Its ``learner`` holds the labels and the committee.

    Examples
    --------
    >>> import rashowidgets as rw
    >>> X, y = rw.datasets.load_boston()
    >>> app = rw.label(X, oracle=y).step(20)
    >>> int(app.learner.labels.count())
    20
    >>> app.close()
    """
    check_render(render)
    truth = None
    if isinstance(data, ActiveLearner):
        if unused := [*settings, *(["classes"] if classes is not None else [])]:
            raise TypeError(f"Give {unused[0]}= to ActiveLearner: this learner is already made.")
        if oracle is not None:
            _, truth = read_oracle(data.classes or None, oracle, data.frame.index)
        return LabelingApp(data, render, truth)

    if isinstance(data, str | PathLike) and not Path(data).expanduser().is_dir():
        from rashowidgets.files.read import read_table

        data = read_table(data)
    if oracle is not None:
        data = read_frame(data)
        classes, truth = read_oracle(classes, oracle, data.index)
        settings["path"] = settings.get("path") or ":memory:"
    with muted():  # The app shows them.
        learner = ActiveLearner(data, classes, **settings)
    return LabelingApp(learner, render, truth)


def _describe_path(path: Path | str) -> str:
    if not isinstance(path, Path):
        return "Labels are kept in memory only. Download them to keep them."
    return f"Each answer is saved at once in {shown(path)}"


class LabelingApp(App):
    """The app that :func:`rashowidgets.label` opens.

    Attributes
    ----------
    learner : ActiveLearner
        What is done through it from a cell shows in the app too. If you turn to another question
        or file in the app, this is the new one's.
    tabs : Tabs
        The views beside the card. Assign a name to ``tabs.current`` to turn to one.
    """

    picture_delay = 30.0  # drawing it would slow the keys of someone who only paused to think

    def __init__(
        self,
        learner: ActiveLearner,
        render: Render | None = None,
        truth: dict[int, Any] | None = None,
    ) -> None:
        learner.refit()
        self._render, self._oracle = render, None if truth is None else Oracle(learner, truth)
        super().__init__()
        self.add_class("rw-labeling")
        self._turned = threading.Event()
        self._queued, self._is_foreign = False, False
        with self.acting():
            self._open(learner)
        self._stop_polling = (
            threading.Event() if learner.path == ":memory:" else keep_calling(self._poll)
        )

    @property
    def row(self) -> int | None:
        """The position of the row on the card; None when finished. Assign one to show it."""
        showing = self.card.showing
        return None if showing is None else showing.row

    @row.setter
    def row(self, row: int) -> None:
        with self.acting():
            self.card.pick(row)

    @property
    def curves(self) -> pd.DataFrame:
        """With an oracle: n_labels, and the accuracy of the committee and of random rows."""
        return self._require_player().oracle.curves

    def step(self, n: int = 1) -> Self:
        """Let the oracle answer rows, each chosen after a refit.

        Parameters
        ----------
        n : int
            How many.

        Returns
        -------
        LabelingApp
            This app, once its views have caught up.
        """
        player = self._require_player()
        self.pause()
        for _ in range(require_count("n", n, 0)):
            if not player.step():
                break
        return self.wait()

    def play(self) -> None:
        """Let the oracle answer until :meth:`pause`, or until no row is left."""
        with self.acting():
            self._require_player().play()

    def pause(self) -> None:
        """Stop the oracle that :meth:`play` started."""
        with self.acting():
            self._require_player().pause()

    def close(self) -> None:
        if self.comm is not None:
            self._stop_polling.set()
            self._unsubscribe()
            self._leave()
        super().close()

    # Opening a learner

    def _open(self, learner: ActiveLearner, is_chosen: bool = False) -> None:
        self.learner, self._news = learner, learner.presence.attend()
        self._accuracy, self._surveyed, self._where = Accuracy(), 0.0, _describe_path(learner.path)
        self._leave = weakref.finalize(self, learner.presence.leave)
        previews = Previews(learner.frame, self._render, learner.in_file.original.cells)
        self.card = card = CardView(learner, previews)
        self.files = FileControls(card, self.run)
        self.player = Player(card, self._oracle, self.run) if self._oracle else None
        self.why, self.progress = WhyPanels(card), ProgressPanels(card, self._oracle)
        self.pool, self.history, self.match = PoolPanel(card), HistoryPanel(card), MatchPanel(card)
        self.classes, self.people = ClassesPanel(card), PeoplePanel(card)
        self._network = CommitteePanel()
        self.prompts = Prompts(card, self._reopen, self._show_desk, is_chosen)
        pages = {
            "Progress": [self.progress.accuracy_panel, self.why.vote_panel],
            "Classes": [self.classes],
            "People": [self.people],
            "Committee": [self.progress.committee_panel, self._network],
            "Pool": [self.pool],
            "History": [self.history],
            "Match": [self.match],
        }
        self.tabs = Tabs(pages, width=400)
        desk = [card, self.files] if self.player is None else [self.player, card, self.files]
        self._desk = Panel("", *desk, width=540)
        self.panels = [self.prompts, self._desk, self.tabs, self.why.rival_panel]
        self._show_desk()
        self._read_notices()
        self._unsubscribe: Callable[[], None] = learner.subscribe(self._follow_learner)
        card.on("turned", self._follow_card).advance()

    def _reopen(self, **settings: Any) -> None:
        def make() -> ActiveLearner:
            (learner := self.learner.reopen(**settings)).refit()
            return learner

        def turn_to(learner: ActiveLearner) -> None:
            self._unsubscribe()
            self._leave()
            self._oracle = self._oracle and Oracle(learner, self._oracle.truth)
            self._open(learner, is_chosen=True)

        self.run(make, turn_to, label="Opening", key="open")

    def _show_desk(self) -> None:
        for panel in (self._desk, self.tabs):
            set_visible(panel, not self.prompts.blocks)

    # Following other people

    def _poll(self) -> None:
        if (
            not self._queued
            and self.learner.presence.attend() != self._news
            and self.comm is not None
        ):
            self.run(self._follow_others, label="", key="others")

    def _follow_others(self) -> None:
        """No refit: an app whose cell was run again lives on, and must not slow its successor."""
        self._news = self.learner.presence.attend()
        for part in (self.people, self.history, self.match):
            part.update()
        with self.acting():
            self.card.take_in_classes()
            self.classes.list_classes()
            if self.row is None and not self.learner.finished:
                self.card.advance()
            self._read_notices()
            self._restate()

    # Following the card

    def _follow_card(self) -> None:
        self._restate()
        self._turned.set()
        self._catch_up_soon()

    def _follow_learner(self) -> None:
        with self.acting():
            if not self.card.writing:
                self._is_foreign = True
                self._catch_up_soon()

    def _catch_up_soon(self) -> None:
        """Queue one pass. It never replaces a running one, or quick typing would starve refits."""
        if not self._queued:
            self._queued = True
            self.run(self._catch_up, label="", after=self._unqueue)

    def _catch_up(self) -> None:
        try:
            time.sleep(_HEAD_START)
            self._turned.clear()
            with muted():
                now = self._oracle.measure() if self._oracle else self.learner.refit()
                self._leave_answered_row()
                self._prepare_next()
                if self._turned.wait(_PAUSE) and time.monotonic() < self._surveyed + _STALEST:
                    return
                self._survey(now)
        except Stopped:
            raise
        except Exception as error:  # In the header it would push the class buttons down.
            self.why.fail(explain(error))

    def _unqueue(self) -> None:
        self._queued = False
        if self._turned.is_set() or self._is_foreign:
            self._catch_up_soon()

    def _leave_answered_row(self) -> None:
        """Move on if a cell has answered the row on the card, or has reopened a finished table."""
        with self.acting():
            if self._is_foreign:
                self._is_foreign = False
                row = self.row
                if row is None or self.learner.status["status"].iloc[row] != "open":
                    self.card.advance(self.card.card["receipt"])
                self.card.take_in_classes()

    def _prepare_next(self) -> None:
        if (row := self.row) is not None and (following := self.learner.peek(row)) is not None:
            self.card.previews.of(following)

    def _survey(self, now: Refit) -> None:
        self._surveyed, self._accuracy = time.monotonic(), self.learner.accuracy
        self._news = self.learner.presence.attend()
        self.people.update()
        with self.acting():
            self._read_notices()
            self._restate()
        parts = self.why, self.history, self.progress, self.classes, self.pool, self._network
        for part in (*parts, self.match):
            if self.comm is not None:
                part.update(now)

    def _restate(self) -> None:
        learner, accuracy = self.learner, self._accuracy
        share = f"{learner.counts['labeled']:,} of {len(learner.frame):,}"
        headline = f"{'Finished: ' * (self.row is None)}{share} rows labeled"
        if accuracy.n_checks and self.row is not None:
            interval = describe_interval(accuracy.low, accuracy.high)
            checks = plural(accuracy.n_checks, "spot check")
            headline = f"{share} labeled; accuracy {interval} on {checks}"
        detail = " · ".join(filter(None, [self.people.summary, self._where]))
        self.say(headline, detail, warnings=self._warnings, notes=self._notes)

    def _read_notices(self) -> None:
        learner = self.learner
        self._notes = learner.features.notices if learner.table else []
        told = (n for n in learner.notices if n not in self._notes and not n.startswith(REWORDED))
        self._warnings = [notice.replace(HOW_TO_MATCH, "open the Match tab") for notice in told]

    def _require_player(self) -> Player:
        if self.player is None:
            raise ValueError("This needs known labels: rw.label(X, oracle=y).")
        return self.player
