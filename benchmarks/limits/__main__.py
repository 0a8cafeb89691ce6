"""Try the limits, and fail if one is not kept."""

import argparse
import re
import sys
from collections.abc import Iterator
from typing import Any

from benchmarks.harness import capped_children, print_table
from benchmarks.limits.trials import run, trials

AREAS = ["tables", "swag", "trees", "projection", "additive", "scores", "audit", "labeling", "apps"]
KEPT = "works", "refused"


def rows(areas: list[str], only: str, patience: float, broken: list[str]) -> Iterator[list[Any]]:
    for area in areas:
        for position, trial in enumerate(trials(area)):
            if re.search(only, trial.name):
                with capped_children(trial.gigabytes) as peak:
                    result, seconds = run(area, position, trial.seconds * patience)
                if peak[0] > trial.gigabytes:
                    result = "out of memory"
                if result not in KEPT:
                    broken.append(trial.name)
                caps = f"{trial.gigabytes} GB, {trial.seconds} s"
                yield [trial.name, result, seconds, peak[0], caps]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", default=AREAS)
    parser.add_argument("--only", default="", help="a pattern for the names of the trials")
    parser.add_argument("--patience", type=float, default=1, help="scales the caps on time")
    options = parser.parse_args()
    broken: list[str] = []
    header = ["Limit", "Outcome", "Seconds", "Peak GB", "Caps"]
    print_table(header, rows(options.areas, options.only, options.patience, broken))
    sys.exit(f"Not kept: {'; '.join(broken)}" if broken else 0)
