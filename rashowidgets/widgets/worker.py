"""The threads on which an app does its long work."""

import atexit
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from weakref import WeakSet

from rashowidgets.runtime.job import Job
from rashowidgets.runtime.notices import muted
from rashowidgets.runtime.progress import Progress

_REPORT_SECONDS = 0.1
_PACE_SECONDS = 3.0  # of a stage, before its pace is trusted
_EXIT_SECONDS = 30.0  # for work that cannot be cancelled, such as compiling

_workers: "WeakSet[Worker]" = WeakSet()


@dataclass(eq=False)
class Task:
    """Work, and ``finish(result, error)``, which is called unless the task was superseded."""

    work: Callable[[], Any]
    finish: Callable[[Any, Exception | None], None]
    label: str
    superseded: bool = False
    job: Job = field(init=False)


class Worker:
    """Runs tasks in order. Its thread lives only while there are some, so it cannot leak.

    ``report`` gets the label and the share done of the running task, and None when that ends.
    """

    def __init__(self, report: Callable[[dict[str, Any] | None], None]) -> None:
        self._report = report
        self._queue: dict[Hashable, Task] = {}
        self._running: tuple[Hashable, Task] | None = None
        self._thread: threading.Thread | None = None
        self._changed = threading.Condition()
        self._label, self._began, self._reported = "", 0.0, 0.0
        _workers.add(self)

    def submit(self, task: Task, key: Hashable | None = None) -> None:
        """Queue a task. It supersedes any other of the same ``key``, running or not."""
        task.job = Job(report=lambda progress: self._progress(task, progress))
        with self._changed:
            if self._running and key is not None and self._running[0] == key:
                self._running[1].superseded = True
                self._running[1].job.cancel()
            self._queue[task if key is None else key] = task
            if self._thread is None:
                self._thread = threading.Thread(
                    target=self._drain, name="rashowidgets", daemon=True
                )
                self._thread.start()

    def cancel(self, supersede: bool = False, labeled_only: bool = False) -> None:
        """Stop the tasks. If ``supersede``, none of them will be heard of again."""
        with self._changed:
            running = [self._running[1]] if self._running else []
            for task in (*self._queue.values(), *running):
                if task.label or not labeled_only:
                    task.superseded |= supersede
                    task.job.cancel()

    def wait(self, timeout: float | None = None) -> bool:
        """Block until nothing is left to do, and say whether that happened in time."""
        with self._changed:
            own = self._thread is threading.current_thread()
            return own or self._changed.wait_for(lambda: self._thread is None, timeout)

    def _drain(self) -> None:
        while task := self._next():
            result, error = None, None
            try:
                with task.job as job, muted():  # an app lists its notices itself
                    job.check()
                    job.stage(task.label)
                    result = task.work()
            except Exception as raised:
                error = raised
            if not task.superseded:
                task.finish(result, error)
            if task.label:
                self._report(None)

    def _next(self) -> Task | None:
        with self._changed:
            if not self._queue:
                self._running = self._thread = None
                self._changed.notify_all()
                return None
            key = next(iter(self._queue))
            self._running = key, self._queue.pop(key)
            return self._running[1]

    def _progress(self, task: Task, progress: Progress) -> None:
        label, now = progress.label or task.label, time.monotonic()
        if fresh := not progress.done or label != self._label:
            self._label, self._began = label, now
        if task.label and (fresh or now - self._reported >= _REPORT_SECONDS):
            self._reported = now
            share = min(progress.done / progress.total, 1) if progress.total else None
            self._report({"label": label + time_left(now - self._began, share), "share": share})


class Workers:
    """The worker that views wait for, whose progress shows first, and one for long studies."""

    def __init__(self, report: Callable[[dict[str, Any] | None], None]) -> None:
        states: list[dict[str, Any] | None] = [None, None]
        lock = threading.Lock()

        def note(at: int, busy: dict[str, Any] | None) -> None:
            with lock:
                states[at] = busy
                report(states[0] or states[1])

        self._both = Worker(partial(note, 0)), Worker(partial(note, 1))

    def submit(self, task: Task, key: Hashable | None, apart: bool) -> None:
        self._both[apart].submit(task, key)

    def cancel(self, supersede: bool = False, labeled_only: bool = False) -> None:
        for worker in self._both:
            worker.cancel(supersede, labeled_only)

    def wait(self, timeout: float | None = None) -> bool:
        """The first is waited for last, since the end of a study may give it work."""
        began = time.monotonic()
        return all(
            worker.wait(timeout and timeout - (time.monotonic() - began))
            for worker in reversed(self._both)
        )


@atexit.register
def _stop_workers() -> None:
    """Python aborts if it ends while a daemon thread is inside a C++ library."""
    workers, deadline = list(_workers), time.monotonic() + _EXIT_SECONDS
    for worker in workers:
        worker.cancel(supersede=True)
    for worker in workers:
        worker.wait(deadline - time.monotonic())


def time_left(seconds: float, share: float | None) -> str:
    """Words to add to the label of a stage that will take a minute more, or longer.

    Examples
    --------
    >>> time_left(20, 0.1), time_left(20, 0.5)
    (', about 3 min left', '')
    """
    minutes = seconds * (1 / share - 1) / 60 if share and seconds >= _PACE_SECONDS else 0
    return f", about {minutes:,.0f} min left" if minutes >= 1 else ""
