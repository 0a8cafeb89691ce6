"""Print seconds, and in brackets how many times faster than the peer, for each call and shape."""

import argparse
import warnings
from collections import defaultdict
from importlib import import_module

from benchmarks.breadth.calls import Call
from benchmarks.breadth.tables import SHAPES, Shape, make
from benchmarks.harness import measure, print_table, rounded, sized
from rashowidgets.runtime.job import Job

AREAS = [
    "tables",
    "swag",
    "trees",
    "projection",
    "additive",
    "scores",
    "audit",
    "exports",
    "labeling",
    "texts",
    "apps",
]
WARM_UP = Shape(120, 5, classes=2)


def timed(call: Call, clock: str) -> str:
    ours = getattr(measure(call.ours, repeats=1), clock)
    if call.peer is None:
        return rounded(ours, 2)
    peer = getattr(measure(call.peer, repeats=1), clock)
    peer /= call.peer_share() if callable(call.peer_share) else call.peer_share
    return f"{rounded(ours, 2)} ({rounded(peer / ours, 2)}x)"


def sweep(area: str, shapes: list[str], clock: str, seed: int) -> None:
    calls = import_module(f"benchmarks.breadth.of_{area}").calls
    for call in sized(calls(make(WARM_UP)), ()):
        timed(call, clock)
    cells: dict[str, dict[str, str]] = defaultdict(dict)
    for shape in shapes:
        for call in calls(make(SHAPES[shape], seed)):
            cells[call.name][shape] = timed(call, clock)
    rows = ([name, *(times.get(s, "") for s in shapes)] for name, times in cells.items())
    print_table([area.capitalize(), *shapes], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", default=AREAS)
    parser.add_argument(
        "--shapes", nargs="+", default=sized(list(SHAPES), ["small"]), choices=SHAPES
    )
    parser.add_argument("--clock", default="wall", choices=["wall", "cpu"])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    with Job(quiet=True):
        for area in options.areas:
            sweep(area, options.shapes, options.clock, options.seed)
