"""The people on a label file: their progress, their agreement, and the way to settle disputes."""

import threading
import weakref
from collections.abc import Callable

import pandas as pd

from rashowidgets.active import Refit
from rashowidgets.runtime.notices import muted, plural
from rashowidgets.widgets.controls import Controls
from rashowidgets.widgets.labeling.card import CardView
from rashowidgets.widgets.layout import Panel, Text
from rashowidgets.widgets.table import TableView

POLL_SECONDS = 1.5
_NAMED_ON_TOP = 4
_ALONE = "Others who open this label file get other rows, and now and then one of yours."
_ALPHA = "An alpha of 1 is perfect and 0 is chance. Below 0.67, talk over what the classes mean."


class PeoplePanel(Panel):
    """``summary`` is everyone's progress in a line; empty for someone who works alone."""

    def __init__(self, card: CardView) -> None:
        self._card, self._learner = card, card.learner
        self.summary = ""
        self.name = Controls().text("name", "Your name", self._rename, value=card.learner.who)
        self.view, self.agreement = TableView(label="People", height=180), Text()
        self.settle = Controls().button("settle", "", card.settle, primary=True, hidden=True)
        card.on("named", lambda: self.name.configure("name", value=self._learner.who))
        super().__init__("People", self.name, self.view, self.agreement, self.settle)

    def update(self, now: Refit | None = None) -> None:
        learner = self._learner
        people, agreement = learner.people, learner.agreement
        n_disputed = learner.disagreements["row"].nunique()
        names = [f"{who} (you)" if who == learner.who else who for who in people.index]
        columns = {
            "Name": names,
            "Labels": people["n_labeled"],
            "Last label (UTC)": people["last"].dt.strftime("%Y-%m-%d %H:%M").fillna(""),
            "Now": people["is_here"].map({True: "here", False: ""}),
        }
        counts = [f"{name}: {n:,}" for name, n in zip(names, people["n_labeled"], strict=True)]
        parts = counts[:_NAMED_ON_TOP] * (len(people) > 1)
        parts += [f"{n_disputed:,} to settle"] * bool(n_disputed)
        with self.view.acting():
            self.summary = " · ".join(parts)
            self.view.show(pd.DataFrame(columns))
            self.agreement.say(*((str(agreement), _ALPHA) if len(people) > 1 else ("", _ALONE)))
            label = f"Settle {plural(n_disputed, 'disagreement')}"
            self.settle.configure("settle", label=label, hidden=not n_disputed)

    def _rename(self, name: str) -> None:
        self._card.act("name", name=name)


def keep_calling(method: Callable[[], None]) -> threading.Event:
    """Call a method every moment, until the event is set or its object is gone."""
    reference, stopped = weakref.WeakMethod(method), threading.Event()

    def loop() -> None:
        while not stopped.wait(POLL_SECONDS) and (call := reference()):
            with muted():
                call()
            del call

    threading.Thread(target=loop, name="rashowidgets-people", daemon=True).start()
    return stopped
