"""Compiling in the background, while the user reads a preview or fills in a form."""

from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from functools import partial
from html import escape
from typing import NamedTuple

import ipywidgets
import numpy as np
import pandas as pd

from rashowidgets.runtime.job import Job
from rashowidgets.runtime.progress import COMPILING, Progress
from rashowidgets.widgets.layout import set_visible
from rashowidgets.widgets.worker import Task, Worker

_ROWS = 120
_rehearsed: set[Hashable] = set()


class Rehearsal(NamedTuple):
    """A tiny run of the work called ``title``, which needs the same compiled code."""

    title: str
    run: Callable[[], object]


class Compiling(ipywidgets.HTML):
    """Runs rehearsals on a thread of its own, and shows itself only while one has to compile."""

    def __init__(self) -> None:
        super().__init__(_dom_classes=["rw-prose", "rw-preparing"])
        self.worker = Worker(lambda _: None)
        self._waiting: Mapping[Hashable, Rehearsal] = {}
        self._is_watched = False
        set_visible(self, False)

    def begin(self) -> None:
        """Call it once somebody looks at the app. A script has no idle time to use."""
        self._is_watched = True
        self.rehearse(self._waiting)

    def rehearse(self, rehearsals: Mapping[Hashable, Rehearsal]) -> None:
        """Run these in order, in place of any that are waiting. Each key runs once in a process."""
        self._waiting = rehearsals
        left = {key: each for key, each in rehearsals.items() if key not in _rehearsed}
        if left and self._is_watched:
            self.worker.submit(Task(partial(self._run, left), lambda *_: None, ""), "rehearse")

    def stop(self) -> None:
        """Leave the processor to real work."""
        self._waiting = {}
        self.worker.cancel(supersede=True)
        set_visible(self, False)

    def close(self) -> None:
        self.worker.cancel(supersede=True)
        super().close()

    def _run(self, rehearsals: dict[Hashable, Rehearsal]) -> None:
        def show(progress: Progress) -> None:
            if progress.label == COMPILING and not job.reason:
                self.value = (
                    f'<progress max="{len(rehearsals) + 1}" value="{at + 1}" '
                    'aria-label="Compiling"></progress> '
                    f'<span class="rw-hint" title="{COMPILING}. You need not wait.">'
                    f"Getting {escape(each.title)} ready ({at + 1} of {len(rehearsals)})</span>"
                )
                set_visible(self, True)

        try:
            for at, (key, each) in enumerate(rehearsals.items()):  # noqa: B007, for `show`
                with Job(report=show, quiet=True) as job:
                    job.check()
                    with suppress(Exception):  # The real run will say what is wrong.
                        each.run()
                    job.check()
                _rehearsed.add(key)
        finally:
            if self.comm is not None:
                set_visible(self, False)


def small_table(n_classes: int | None) -> tuple[pd.DataFrame, pd.Series]:
    """Numbers, gaps and categories, with a target of classes, or of counts if there are none."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(_ROWS, 3)), columns=["a", "b", "c"])
    signal = X["a"] + X["b"] + rng.normal(size=_ROWS)
    X = X.assign(c=X["c"].mask(X["c"] > 1.5), d=rng.choice(["u", "v", "w"], _ROWS))
    return X, pd.qcut(signal, n_classes or 20, labels=False).astype(int if n_classes else float)
