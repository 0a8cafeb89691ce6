"""Labeling many texts: the wait for the first question, the time of a turn, and the memory.

    python -m benchmarks.text_speed [ROWS WORDS]

The texts are made up: words with Zipf's frequencies, a fifth of them from one of four topics. A
turn is ``teach``, a refit and ``query``, with each label written to disk, from 20 to 120 labels.
Memory is the process's peak so far, the texts included.
"""

import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import rashowidgets as rw
from benchmarks.harness import measure, print_table, sized
from rashowidgets.runtime.notices import muted

SIZES = sized([(10_000, 20), (10_000, 200), (200_000, 40)], [(100, 10)])
N_WORDS, N_LABELS = sized((50_000, 120), (500, 24))


def made_up_texts(n_rows: int, n_words: int) -> tuple[pd.DataFrame, np.ndarray]:
    rng = np.random.default_rng(0)
    letters = np.array(list("abcdefghijklmnoprstuvy"))
    words = np.array(
        ["".join(rng.choice(letters, rng.integers(3, 10))) for _ in range(N_WORDS)], object
    )
    y, texts = rng.integers(4, size=n_rows), []
    for topics in np.array_split(y, n_rows // 1000 + 1):
        ranks = (N_WORDS ** rng.random((len(topics), n_words))).astype(int)
        shifts = (rng.random(ranks.shape) < 0.2) * (1 + topics[:, None]) * 1000
        texts += map(" ".join, words[(ranks + shifts) % N_WORDS].tolist())
    return pd.DataFrame({"text": texts}), y


def time_turns(X: pd.DataFrame, y: np.ndarray, path: Path, find: int | None) -> list[float]:
    """Seconds to the first question and milliseconds for a turn, as wall and CPU time."""

    def start() -> tuple[rw.ActiveLearner, np.ndarray]:
        learner = rw.ActiveLearner(X, range(4), path=path, find=find)
        return learner, learner.query()

    first, turns = measure(start, repeats=1), []
    learner, (row,) = first.result
    for _ in range(N_LABELS):
        wall, cpu = time.perf_counter(), time.process_time()
        learner.teach(row, y[row])
        (row,) = learner.query()
        turns.append([time.perf_counter() - wall, time.process_time() - cpu])
    return [first.wall, first.cpu, *(1000 * np.median(turns[20:], axis=0)).tolist()]


def rows(sizes: list[tuple[int, int]], folder: Path) -> Iterator[list]:
    time_turns(*made_up_texts(sized(300, 60), 10), folder / "warm.sqlite", None)
    for n_rows, n_words in sizes:
        X, y = made_up_texts(n_rows, n_words)
        for job, find in [("classify", None), ("find", 0)]:
            times = time_turns(X, y, folder / f"{n_rows}-{n_words}-{job}.sqlite", find)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
            yield [f"{n_rows:,}", n_words, job, *times, peak]


if __name__ == "__main__":
    sizes = [(int(sys.argv[1]), int(sys.argv[2]))] if sys.argv[1:] else SIZES
    header = ["Texts", "Words each", "Job", "First question, s", "CPU", "Turn, ms", "CPU", "GB"]
    with tempfile.TemporaryDirectory() as folder, muted():
        print_table(header, rows(sizes, Path(folder)))
