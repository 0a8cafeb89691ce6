"""The page of ``rashowidgets label``: the preview, and then the labeling app."""

from ast import literal_eval
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from rashowidgets.active import ActiveLearner
from rashowidgets.widgets.app import App
from rashowidgets.widgets.labeling import LabelingApp
from rashowidgets.widgets.preview import options
from rashowidgets.widgets.preview.app import DATA, TableApp, call
from rashowidgets.widgets.preview.compiling import Rehearsal, small_table
from rashowidgets.widgets.preview.source import Source, attempt
from rashowidgets.widgets.views.controls import Controls
from rashowidgets.widgets.wording import Control, Wording


class LabelingPage(TableApp):
    """Goes straight to the first card if the file's reader had nothing to ask or to tell.

    ``settings`` are those of `ActiveLearner`, and ``flags`` what the command calls them. The file
    ``memory`` holds the choices made in the preview, for a reload and for other tabs.
    """

    def __init__(
        self, source: Source, settings: dict[str, Any], flags: Mapping[str, Control], memory: Path
    ) -> None:
        self._controls = {**flags, **options.CONTROLS}
        self._settings, self._memory = settings, memory
        self.buttons = Controls()
        super().__init__("Label")
        self.preview.columns.uses_text = True
        self.buttons.button("start", "Start labeling", self.start, primary=True)
        self.preview.children = (*self.preview.children, self.buttons)
        self.panels = [self.tabs, self._stage, self._code]
        chosen, is_settled = literal_eval(memory.read_text()) if memory.exists() else (None, False)
        read = attempt(source if chosen is None else replace(source, settings=chosen))
        is_settled |= chosen is None and not (read.reading and read.reading.notices)
        with self.acting():
            self._is_due = is_settled and read.reading is not None
            self.preview.show(read, is_urgent=not self._is_due)
        self._worker.wait()  # so that the page arrives with its first card

    @property
    def learner(self) -> ActiveLearner:
        """That of the labeling app, once it has opened."""
        self._worker.wait()
        if not isinstance(self._inner, LabelingApp):
            raise RuntimeError(f"Labeling has not begun. {self.header.problem}")
        return self._inner.learner

    def start(self) -> None:
        """Label the table as the preview shows it."""
        reading = self.preview.reading
        assert reading is not None

        def show(learner: ActiveLearner) -> None:
            self._remember(is_settled=True)
            app = LabelingApp(learner)
            app.header.omissions = list(map(self._worded, reading.notices))
            self._place(app)

        def after() -> None:
            if self._inner is None:
                self.preview.describe()

        self._compiling.stop()
        open_learner = partial(_open_learner, reading.table, self._settings)
        self.run(open_learner, show, label="Opening", key="read", after=after)

    def _worded(self, message: str) -> str:
        return Wording(self._controls, (), self._columns)(message)

    def _follow_preview(self) -> None:
        self._place(None)
        if self._is_due:
            self._is_due = False
            return self.start()
        self._remember(is_settled=False)
        self._compiling.rehearse({"labeling": Rehearsal("labeling", _rehearse)})

    def _remember(self, is_settled: bool) -> None:
        assert self.preview.last is not None
        self._memory.write_text(ascii((dict(self.preview.last.source.settings), is_settled)))

    def _refresh(self) -> None:
        if (read := self.preview.last) is None:
            return
        self.buttons.configure("start", hidden=read.reading is None or self._inner is not None)
        given = {name: value or None for name, value in self._settings.items()}
        is_shown = read.reading is not None and self.tabs.current == DATA
        self._code.code = call("rw.label", read.source.python, **given) if is_shown else ""
        if read.reading is None:
            self._say_unread()
        elif self._inner is None:
            self.say("Is this the table to label?", self._size())
        else:
            self.say("")


class FolderPage(App):
    """Pictures need no preview, but a progress bar while they are read."""

    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        super().__init__()
        self.header.savable = False  # the app inside has the button
        self.say(f"Opening the pictures in {folder.name}")
        self.run(partial(_open_learner, folder, settings), self._show, label="Opening")

    def _show(self, learner: ActiveLearner) -> None:
        self.say("")
        self.panels = [LabelingApp(learner)]


def _open_learner(data: Any, settings: dict[str, Any]) -> ActiveLearner:
    (learner := ActiveLearner(data, **settings)).refit()
    return learner


def _rehearse() -> None:
    X, y = small_table(2)
    learner = ActiveLearner(X, [0, 1], y=y.astype(object).where(y.index < 30), path=":memory:")
    learner.refit()
    learner.explain(learner.query(1)[0])
