"""One parallel map for threads, processes and clusters."""

import threading
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar, copy_context
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

import joblib

from rashowidgets.runtime.cluster import active_client, map_on_cluster
from rashowidgets.runtime.job import Job, Stopped, current_job

Result = TypeVar("Result")

_in_worker = ContextVar("in_worker", default=False)
_core_count = cache(joblib.cpu_count)


def worker_count(n_jobs: int | None = -1, local: bool = False) -> int:
    """How many items `parallel_map` would work on at once."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be a number of cores, or -1 for all, not {n_jobs!r}.")
    if _in_worker.get():
        return 1
    if not local and (client := active_client()):
        return max(1, sum(client.nthreads().values()))
    if n_jobs is None:
        return 1
    return int(n_jobs if n_jobs > 0 else max(1, _core_count() + 1 + n_jobs))


def parallel_map(
    function: Callable[..., Result],
    items: Iterable[Any],
    shared: Sequence[Any] = (),
    n_jobs: int | None = -1,
    processes: bool = False,
    local: bool = False,
    units: Callable[[Any], float] = lambda item: 1,
) -> list[Result]:
    """Return ``[function(*shared, item) for item in items]``, computed in parallel.

    The current job advances by ``units(item)`` as each item ends. If the job stops, or the
    user interrupts, `Stopped` is raised, so a kernel that polls ``current_job().flag`` may
    return unfinished. A map inside a map runs serially and reports no progress.

    Parameters
    ----------
    shared : sequence
        Arguments of every call. A cluster receives each once per job, so they must not change.
    processes : bool
        Use processes, for work that holds the GIL.
    local : bool
        Stay on this machine even when joblib's backend is Dask.
    """
    items = list(items)
    results: list[Any] = [None] * len(items)
    job = current_job()

    def finish(position: int, result: Result) -> None:
        results[position] = result
        job.advance(units(items[position]))

    workers = min(worker_count(n_jobs, local=True), len(items))
    nested = _in_worker.get()
    job.check()
    with Job(quiet=True) as inner:
        try:
            if not (local or nested) and (client := active_client()):
                map_on_cluster(client, _call_remotely, function, items, shared, finish)
            elif processes and workers > 1:
                _map_on_processes(function, items, shared, workers, finish)
            elif workers > 1 or (not nested and _receives_interrupts()):
                _map_on_threads(function, items, shared, workers, finish)
            else:
                for position, item in enumerate(items):
                    inner.check()
                    finish(position, _call_as_worker(function, item, *shared))
        except KeyboardInterrupt:
            inner.root.cancel("interrupted")
        inner.check()
    return results


def run_interruptibly(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call one long kernel in such a way that an interrupt can still set the job's flag."""
    return parallel_map(lambda _: function(*arguments), [None], local=True, units=lambda _: 0)[0]


def _receives_interrupts() -> bool:
    """The main thread must wait in Python: inside a kernel it cannot hear an interrupt."""
    return threading.current_thread() is threading.main_thread()


def _call_as_worker(function: Callable[..., Result], item: Any, *shared: Any) -> Result:
    token = _in_worker.set(True)
    try:
        return function(*shared, item)
    finally:
        _in_worker.reset(token)


def _call_remotely(function: Callable[..., Result], item: Any, *shared: Any) -> Result:
    with Job(quiet=True):
        return _call_as_worker(function, item, *shared)


def _map_on_threads(
    function: Callable[..., Any],
    items: list[Any],
    shared: Sequence[Any],
    workers: int,
    finish: Callable[[int, Any], None],
) -> None:
    # Plain threads, because joblib polls for results every 10 ms: longer than many searches.
    job = current_job()
    positions = iter(range(len(items)))
    failures: list[BaseException] = []
    ended = threading.Semaphore(0)

    def work() -> None:
        try:
            for position in positions:
                job.check()
                finish(position, _call_as_worker(function, items[position], *shared))
        except BaseException as failure:
            failures.append(failure)
            job.cancel()
        finally:
            ended.release()

    threads = [threading.Thread(target=copy_context().run, args=[work]) for _ in range(workers)]
    try:
        for thread in threads:
            thread.start()
        for _ in threads:
            while not ended.acquire(timeout=0.1):  # Windows cannot interrupt an endless wait
                pass
    except KeyboardInterrupt:
        job.root.cancel("interrupted")
        raise
    finally:
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()
    if failures:
        raise failures[0]


def _map_on_processes(
    function: Callable[..., Any],
    items: list[Any],
    shared: Sequence[Any],
    workers: int,
    finish: Callable[[int, Any], None],
) -> None:
    job = current_job()
    calls = (joblib.delayed(_call_remotely)(function, item, *shared) for item in items)
    results = joblib.Parallel(workers, backend="loky", return_as="generator")(calls)
    for position, result in enumerate(results):
        finish(position, result)
        if job.reason:
            results.throw(Stopped(job.reason))  # makes joblib drop the calls still waiting
