"""The meaning of texts, computed in the background while labeling goes on."""

import os
import threading
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property

import numpy as np

from rashowidgets.active.vectors.encoder import DEFAULT_MODEL, SentenceEncoder, require_extra
from rashowidgets.active.vectors.sources import VectorSource
from rashowidgets.active.vectors.words import joined_texts
from rashowidgets.runtime.job import Job, Stopped
from rashowidgets.runtime.progress import COMPILING, Progress
from rashowidgets.table import Rows

Embed = bool | str | os.PathLike


class Meaning(VectorSource):
    """A sentence model's vectors. The model is fetched when the first text is read."""

    name = "meaning"

    def __init__(self, columns: Sequence[Hashable], model: Embed) -> None:
        if not isinstance(model, bool | str | os.PathLike):
            raise TypeError(
                "embed must be True, or a model's name or folder. For vectors or a function of your"
                " own, use features=."
            )
        if not columns:
            raise ValueError("embed needs a column of free text, and this table has none.")
        require_extra()
        self.columns = columns
        self._model = DEFAULT_MODEL if isinstance(model, bool) else model

    @cached_property
    def _encoder(self) -> SentenceEncoder:
        return SentenceEncoder(self._model)

    def read(self, rows: Rows) -> np.ndarray:
        with Job(quiet=len(rows) < 100):
            return self._encoder(joined_texts(rows, self.columns))


class Embedding:
    """How far the texts have been read for their meaning. Until it is done, words stand in.

    Attributes
    ----------
    state : {"running", "ready", "failed", "cancelled"}
    done, total : int
        Texts. ``total`` is 0 while the model is being fetched.
    problem : str
        If it failed, why, and what to do.
    """

    def __init__(self, work: Callable[[], None], after: Callable[[], None]) -> None:
        self.state, self.problem, self.done, self.total = "running", "", 0, 0
        self._job, self._ended = Job(report=self._note), threading.Event()
        # Not a daemon: ONNX Runtime aborts the process if it is still running at the exit.
        threading.Thread(target=self._run, args=(work, after), name="rashowidgets-embed").start()

    def __repr__(self) -> str:
        return f"<Embedding: {self.problem or self.state}; {self.done:,} of {self.total:,} texts>"

    def wait(self) -> None:
        """Return when it has ended, with a progress bar until then."""
        with Job() as job:
            shown = 0, 0
            while not self._ended.wait(0.1):
                job.check()
                now = self.done, self.total
                if now[1] != shown[1]:
                    job.stage("Reading the texts for their meaning", now[1])
                job.advance(now[0] - shown[0])
                shown = now

    def cancel(self) -> None:
        """Stop. The vectors so far stay in the cache."""
        self._job.cancel()

    def _note(self, progress: Progress) -> None:
        if progress.label != COMPILING and progress.total:
            self.done, self.total = int(progress.done), int(progress.total)
        if not threading.main_thread().is_alive():
            self.cancel()

    def _run(self, work: Callable[[], None], after: Callable[[], None]) -> None:
        try:
            with self._job:
                work()
            self.state = "ready"
        except Stopped:
            self.state = "cancelled"
        except Exception as error:  # Nobody would see it on this thread.
            self.problem = f"The committee learns from words, but not from meaning. {error}"
            self.state = "failed"
        finally:
            self._ended.set()
        after()
