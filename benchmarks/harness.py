"""What every benchmark needs: its data, its size, a stopwatch and a table to print.

With ``RASHOWIDGETS_BENCHMARK_TINY=1``, a benchmark runs each of its parts once at a tiny size,
without published data and without the peers that must be installed. The tests run them all so.
"""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import pandas as pd
import psutil

from benchmarks.stand_ins import stand_in

DATA = Path(
    os.environ.get("RASHOWIDGETS_BENCHMARK_DATA", Path(__file__).parents[2] / "shared/data")
)
TINY = os.environ.get("RASHOWIDGETS_BENCHMARK_TINY") == "1"

T = TypeVar("T")


class Timing(NamedTuple):
    wall: float
    cpu: float
    result: Any


def sized(full: T, tiny: T) -> T:
    return tiny if TINY else full


def load(name: str, rows: int | None = None) -> tuple[pd.DataFrame, pd.Series]:
    """Read a benchmark table such as ``"swag/leukemia"``."""
    frame = stand_in(name)[:rows] if TINY else pd.read_csv(DATA / f"{name}.csv.gz", nrows=rows)
    return frame.drop(columns="label"), frame["label"]


def measure(work: Callable[[], Any], repeats: int = 3) -> Timing:
    """Time ``work`` and return its run of median wall time."""
    runs = []
    for _ in range(sized(repeats, 1)):
        wall, cpu = time.perf_counter(), time.process_time()
        result = work()
        runs.append(Timing(time.perf_counter() - wall, time.process_time() - cpu, result))
    return sorted(runs, key=lambda run: run.wall)[(len(runs) - 1) // 2]


def run_python(code: str, **environment: str) -> Timing:
    command, environment = [sys.executable, "-c", code], {**os.environ, **environment}
    wall, cpu = time.perf_counter(), sum(os.times()[2:4])
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    return Timing(time.perf_counter() - wall, sum(os.times()[2:4]) - cpu, done.stdout)


@contextmanager
def capped_children(gigabytes: float) -> Iterator[list[float]]:
    """Kill the processes that this one started once they hold more, as a container would.

    Gives a list of one number, their peak in GB so far. `RLIMIT_DATA` would not do: BLAS and
    the threads reserve a gigabyte that they never touch.
    """
    peak, done = [0.0], threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            with suppress(psutil.NoSuchProcess):
                children = psutil.Process().children(recursive=True)
                peak[0] = max(peak[0], sum(c.memory_info().rss for c in children) / 1e9)
                for child in children if peak[0] > gigabytes else ():
                    child.kill()

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()


def rounded(value: float, digits: int = 3) -> str:
    return f"{float(f'{value:.{digits}g}'):,g}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print Markdown, a row as soon as it is measured."""

    def print_row(cells: Sequence[Any]) -> None:
        texts = (rounded(c) if isinstance(c, float) else str(c) for c in cells)
        print("|", " | ".join(texts), "|", flush=True)

    if TINY:
        print("A tiny run: the figures mean nothing, and the sizes named are not those used.\n")
    print_row(header)
    print_row(["---"] * len(header))
    for row in rows:
        print_row(row)
    print()
