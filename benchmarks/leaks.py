"""What is left in the kernel after each app is opened and closed 50 times."""

import gc
import threading
import time
from typing import Any

import ipywidgets

from benchmarks.harness import print_table, sized
from rashowidgets.runtime.job import Job
from rashowidgets.runtime.notices import muted
from tests.browser.test_hosts import APPS, SETUP


def census() -> tuple[int, int, int]:
    time.sleep(0.3)  # lets closed workers end
    gc.collect()
    return (
        len(ipywidgets.widgets.widget._instances),
        threading.active_count(),
        len(gc.get_objects()),
    )


def left_over(name: str, variables: dict[str, Any]) -> list[Any]:
    def cycle(times: int) -> tuple[int, int, int]:
        for _ in range(times):
            eval(APPS[name], variables).wait().close()
        return census()

    before, after = cycle(sized(2, 0)), cycle(sized(50, 1))
    return [name, *(later - earlier for earlier, later in zip(before, after, strict=True))]


if __name__ == "__main__":
    with Job(quiet=True), muted():
        exec(SETUP, variables := {})
        rows = (left_over(name, variables) for name in APPS)
        print_table(["App", "Widgets", "Threads", "Python objects"], rows)
