"""How far a job has come, and the bar that shows it when no widget does."""

import sys
import time
from typing import Any, NamedTuple, TextIO

COMPILING = "Compiling for this machine, which happens only once"
_QUIET_SECONDS = 1.0


class Progress(NamedTuple):
    """``total`` is None where the amount of work is unknown."""

    label: str
    done: float
    total: float | None


def _stream() -> TextIO:
    """A notebook paints stderr red, even the blank line that a finished bar leaves."""
    return sys.stdout if type(sys.stderr).__module__.startswith("ipykernel") else sys.stderr


class Bar:
    """A text bar that appears once the work has proved long."""

    _explained_compiling = False

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._bar: Any = None
        self._stage: tuple[str, float | None] | None = None

    def __call__(self, progress: Progress) -> None:
        if progress.label == COMPILING:
            if not Bar._explained_compiling:
                Bar._explained_compiling = True
                print(f"rashowidgets: {COMPILING}.", file=_stream(), flush=True)
        elif time.monotonic() - self._started >= _QUIET_SECONDS and progress.label:
            self._draw(progress)

    def _draw(self, progress: Progress) -> None:
        from tqdm import tqdm

        stage = progress.label, progress.total
        if stage != self._stage:
            self.close()
            self._stage = stage
            self._bar = tqdm(
                desc=progress.label,
                total=progress.total,
                initial=progress.done,
                leave=False,
                file=_stream(),
            )
        self._bar.update(progress.done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
