"""A trial, which the modules of this package list in ``TRIALS``, and how it is run."""

import re
import warnings
from collections.abc import Callable
from functools import partial
from importlib import import_module
from inspect import isfunction
from multiprocessing import get_context
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from benchmarks.harness import TINY, measure, sized
from rashowidgets.runtime.job import Job


class Trial(NamedTuple):
    """``prepare`` makes the input and returns the call to time, which asserts what it gives.

    ``refusal`` is a pattern for the message of the `ValueError` that the call must raise.
    The caps hold for the whole process, input included.

    A tiny run takes the first trial of each `kind`, which should therefore be small or `sized`.
    """

    name: str
    prepare: Callable[[], Callable[[], Any]]
    refusal: str | None = None
    gigabytes: float = 2
    seconds: float = 60

    @property
    def kind(self) -> tuple[str, ...]:
        """The named functions that the trial is made of."""
        made = self.prepare
        parts = (made.func, *made.args) if isinstance(made, partial) else (made,)
        names = (part.__qualname__ for part in parts if isfunction(part))
        return tuple(name for name in names if name != "<lambda>")


def trials(area: str) -> list[Trial]:
    every, firsts = import_module(f"benchmarks.limits.of_{area}").TRIALS, {}
    for trial in every:
        firsts.setdefault(trial.kind, trial)
    return sized(every, list(firsts.values()))


def outcome(trial: Trial, call: Any) -> str:
    try:
        call()
    except ValueError as error:
        if trial.refusal and re.search(trial.refusal, str(error)):
            return "refused"
        raise
    return "not refused" if trial.refusal else "works"


def attempt(trial: Trial) -> tuple[str, float]:
    warnings.simplefilter("ignore")
    with Job(quiet=True):
        call = trial.prepare()
        timing = measure(lambda: outcome(trial, call), repeats=1)
    return timing.result, timing.wall


def report(area: str, position: int, parent: Connection) -> None:
    parent.send(attempt(trials(area)[position]))


def run(area: str, position: int, seconds: float) -> tuple[Any, ...]:
    """Run a trial in a process of its own. A tiny run has no cap on time, and starts only one."""
    if TINY and (area, position) != ("tables", 0):
        return attempt(trials(area)[position])
    context = get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=report, args=(area, position, sender))
    process.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(sized(seconds, None)) else ("too slow", "")
    except EOFError:
        return "failed", ""
    finally:
        process.kill()
        process.join()
