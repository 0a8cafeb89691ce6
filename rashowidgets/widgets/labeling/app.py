"""The labeling app: the card, with the views that follow it from the worker thread."""

import threading
import time
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import pandas as pd

from rashowidgets.active import Accuracy, ActiveLearner, Refit
from rashowidgets.active.checks.accuracy import describe_interval
from rashowidgets.active.checks.recall import Recall, describe_low
from rashowidgets.active.session import HOW_TO_MATCH
from rashowidgets.active.store.folder import shown
from rashowidgets.active.vectors.encoder import EmbeddingError
from rashowidgets.runtime.checks import require_count
from rashowidgets.runtime.job import Stopped
from rashowidgets.runtime.notices import muted, plural
from rashowidgets.widgets.app import App
from rashowidgets.widgets.labeling.card import CardView
from rashowidgets.widgets.labeling.history import HistoryPanel, MatchPanel, SecondLookPanel
from rashowidgets.widgets.labeling.oracle import Oracle, Player
from rashowidgets.widgets.labeling.panels import (
    ClassesPanel,
    CommitteePanel,
    FileControls,
    ProgressPanels,
)
from rashowidgets.widgets.labeling.people import PeoplePanel, keep_calling
from rashowidgets.widgets.labeling.pool import PoolPanel
from rashowidgets.widgets.labeling.previews import LearnerPreviews, Render
from rashowidgets.widgets.labeling.prompts import REWORDED, Prompts
from rashowidgets.widgets.labeling.why import WhyPanels
from rashowidgets.widgets.layout import Panel, set_visible
from rashowidgets.widgets.tabs import Tabs
from rashowidgets.widgets.views.view import explain

# In seconds. The new card gets a head start on the refit. The other views wait for a pause in the
# typing, but not for ever.
_HEAD_START, _PAUSE, _STALEST = 0.02, 0.1, 2.0
_MEANING = (
    "Learn from what the texts mean, not only from their words. An English sentence model is"
    " downloaded once and runs on this machine, while you go on labeling."
)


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
        self._followed: object = None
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
            self._let_go()
        super().close()

    # Opening a learner

    def _open(self, learner: ActiveLearner, is_chosen: bool = False) -> None:
        self.learner, self._news = learner, learner.presence.attend()
        self._accuracy, self._surveyed, self._where = Accuracy(), 0.0, _describe_path(learner.path)
        self._leave = weakref.finalize(self, learner.presence.leave)
        self._recall: Recall | None = None
        self._refusal = ""
        self.card = card = CardView(learner, LearnerPreviews(learner, self._render))
        self.files = FileControls(card, self.run)
        self.player = Player(card, self._oracle, self.run) if self._oracle else None
        self.why, self.progress = WhyPanels(card), ProgressPanels(card, self._oracle)
        if learner.features.texts:
            self.progress.checks.button("embed", "Learn meaning", self._embed, hint=_MEANING)
        self.pool, self.history, self.match = PoolPanel(card), HistoryPanel(card), MatchPanel(card)
        self.classes, self.people = ClassesPanel(card), PeoplePanel(card)
        self._network, self.second_look = CommitteePanel(), SecondLookPanel(card)
        self.prompts = Prompts(card, self._reopen, self._show_desk, is_chosen)
        pages = {
            "Progress": [self.progress.accuracy_panel, self.why.vote_panel],
            "Rules": [self.why.rival_panel],
            "Classes": [self.classes],
            "People": [self.people],
            "Committee": [self.progress.committee_panel, self._network],
            "Pool": [self.pool],
            "History": [self.history],
            "Second look": [self.second_look],
            "Match": [self.match],
        }
        self.tabs = Tabs(pages, width=400)
        desk = [card, self.files] if self.player is None else [self.player, card, self.files]
        self._desk = Panel("", *desk, width=540)
        self.panels = [self.prompts, self._desk, self.tabs]
        self._show_desk()
        self._read_notices()
        self._unsubscribe: Callable[[], None] = learner.subscribe(self._follow_learner)
        card.on("turned", self._follow_card).on("revealed", self._show_vote).advance()
        self._follow_embedding()

    def _let_go(self) -> None:
        self._unsubscribe()
        self._leave()
        if self.learner.embedding:
            self.learner.embedding.cancel()

    def _reopen(self, **settings: Any) -> None:
        def make() -> ActiveLearner:
            (learner := self.learner.reopen(**settings)).refit()
            return learner

        def turn_to(learner: ActiveLearner) -> None:
            self._let_go()
            self._oracle = self._oracle and Oracle(learner, self._oracle.truth)
            self._open(learner, is_chosen=True)

        self.run(make, turn_to, label="Opening", key="open")

    def _show_desk(self) -> None:
        for panel in (self._desk, self.tabs):
            set_visible(panel, not self.prompts.blocks)

    def _show_vote(self) -> None:
        if self.tabs.current != "Rules":
            self.tabs.current = "Progress"

    # Meaning

    def _embed(self) -> None:
        try:
            self.learner.embed()
        except EmbeddingError as error:
            self._refusal = str(error)
        else:
            self._refusal = ""
        self._follow_embedding()
        self._read_notices()
        self._restate()

    def _follow_embedding(self) -> None:
        """Its progress takes the second thread, so the refits go on."""
        if (embedding := self.learner.embedding) is None:
            return
        if embedding.state == "running" and embedding is not self._followed:
            self._followed = embedding
            label = "Fetching the sentence model"
            self.run(embedding.wait, label=label, after=embedding.cancel, apart=True)
        names = {"running": "Reading…", "ready": "Meaning is on"}
        name = names.get(embedding.state, "Learn meaning")
        self.progress.checks.configure("embed", label=name, disabled=embedding.state in names)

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
                if is_revealed := self.card.reveal:  # Marks are wanted while the row is read.
                    self.why.update(now)
                if self._turned.wait(_PAUSE) and time.monotonic() < self._surveyed + _STALEST:
                    return
                self._survey(now, is_revealed)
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
                now, status = self.card.showing, self.learner.status["status"]
                is_held = now and (now.sheet or now.doubt)  # The user is in the middle of it.
                if now is None or (status.iloc[now.row] != "open" and not is_held):
                    self.card.advance(self.card.card["receipt"])
                self.card.take_in_classes()

    def _prepare_next(self) -> None:
        if (row := self.row) is not None and (following := self.learner.peek(row)) is not None:
            self.card.previews.of(following)

    def _survey(self, now: Refit, was_revealed: bool) -> None:
        self._surveyed, self._accuracy = time.monotonic(), self.learner.accuracy
        self._news = self.learner.presence.attend()
        self._recall = None if self.learner.sought is None else self.learner.recall
        self.people.update()
        with self.acting():
            self._follow_embedding()
            self._read_notices()
            self._restate()
        if not was_revealed and self.comm is not None:
            self.why.update(now)
        parts = self.history, self.progress, self.classes, self.pool, self._network
        for part in (*parts, self.second_look, self.match):
            if self.comm is not None:
                part.update(now)
        is_guessing = self.learner.is_guessing
        with self.acting():
            self.card.is_guessing = is_guessing
            self._restate()

    def _restate(self) -> None:
        learner, accuracy = self.learner, self._accuracy
        share = f"{learner.counts['labeled']:,} of {len(learner.frame):,}"
        headline = f"{'Finished: ' * (self.row is None)}{share} rows labeled"
        if recall := self._recall:
            headline = f"{headline}; {recall.n_found:,} found"
            if recall.n_found and recall.low >= 0.01 and self.row is not None:
                headline += f", recall at least {describe_low(recall.low)}"
        elif self.card.is_guessing and self.row is not None:
            headline = f"{share} labeled; the committee has proved no better than guessing so far"
        elif accuracy.n_checks and self.row is not None:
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
        self._warnings += [self._refusal] * bool(self._refusal)

    def _require_player(self) -> Player:
        if self.player is None:
            raise ValueError("This needs known labels: rw.label(X, oracle=y).")
        return self.player
