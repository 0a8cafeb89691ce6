"""The search: first the best tree's cost, then the graph of all trees within a bound."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from numba import int64, typeof, types

from rashowidgets.runtime.job import current_job
from rashowidgets.runtime.parallel import parallel_map, worker_count
from rashowidgets.trees.costs import LEAVES, NEVER
from rashowidgets.trees.graph.and_or import SOURCE, Builder, Graph, TooLarge
from rashowidgets.trees.search.arrangement import Arranged
from rashowidgets.trees.search.bounds import open_frame, settle
from rashowidgets.trees.search.expand import OF_SPLIT, add_edges, find_edges
from rashowidgets.trees.search.frames import BEST, LOWER, SPLIT, Frames, frames_for
from rashowidgets.trees.search.problem import TreeProblem
from rashowidgets.trees.search.steps import SETTLE, SHARE_BOUND, address_of

_WORTH_THREADS = 0.002  # seconds, as are the next two
_WORTH_A_TASK = 0.001
_UNHEARD = 0.02  # for how long an interrupt may wait
_EDGES_PER_TASK = 1 << 13
_TASKS_PER_WORKER = 8
_LARGEST_MEMO = (1 << 23) - 1


_addresses: dict[tuple, tuple[int, ...]] = {}


def _linked(problem: TreeProblem, steps: tuple, frames: Frames, memo: np.ndarray) -> TreeProblem:
    """The problem with the addresses of its steps. All problems are of one type."""
    if steps not in _addresses:
        both = typeof(problem._replace(steps=(0,) * (SETTLE + 1))), typeof(frames)
        of_settle = typeof(memo), int64, int64, int64, typeof(current_job().flag)
        shared = types.CPointer(types.Tuple(both))
        kinds = [(shared, *[int64] * count) for count in (3, 2, 3, 3)]
        kinds += [(*both, *[int64] * 4), (*both, *of_settle)]
        pairs = zip((*steps, open_frame, settle), kinds, strict=True)
        _addresses[steps] = tuple(address_of(step, own) if step else 0 for step, own in pairs)
    return problem._replace(steps=_addresses[steps])


class GraphSearch:
    """The search of one problem. What it learns serves every later bound."""

    def __init__(
        self, arranged: Arranged, depth: int, max_bytes: float, n_jobs: int | None
    ) -> None:
        problem, steps, _, leaf_cost, label = arranged
        self.problem, self.depth, self.leaf_cost = problem, depth, leaf_cost
        self.root_leaf, self.best, self.is_new = leaf_cost - 1 + label, leaf_cost, True
        self.n_workers = worker_count(n_jobs, local=True)
        # The memo only saves work, so it can be of any size, and forgets when full.
        visited = self._subsets(depth) / (2 if steps[SHARE_BOUND] else 1)  # shared bounds prune
        n_slots = min(visited + 64, _LARGEST_MEMO, max_bytes / 8 / 24)
        self.memo = np.zeros((1 << int(n_slots).bit_length(), 3), np.int64)
        self.idle = [frames_for(problem, depth)]
        frame_bytes = sum(array.nbytes for array in self.idle[0])
        self.max_bytes = max_bytes - self.memo.nbytes - self.n_workers * frame_bytes
        if self.max_bytes < 0:
            raise TooLarge
        self.problem = _linked(problem, steps, self.idle[0], self.memo)

    def _subsets(self, depth: int) -> int:
        """At most how many subsets of depth two lie beneath one of this depth."""
        levels = range(max(depth - 1, 1))
        return sum(math.comb(self.problem.n_splits, level) << level for level in levels)

    def _seconds(self, depth: int) -> float:
        """A rough ceiling on the time to settle one subset of this depth."""
        n_splits, n_sums = self.problem.n_splits, self.problem.segment_weights.shape[1]
        n_words = self.problem.branches.shape[1] / 2 ** (self.depth - min(depth, 2)) + 4
        per_word = (n_splits if depth > 1 else 0) * (n_sums - 3) / 8 + 16
        per_word *= 2 if len(self.problem.values) else 1
        return self._subsets(depth) * n_words * (n_splits + 16) * per_word * 1e-10

    def _map(self, task: Callable[[range], Any], parts: Sequence[range], longest: float) -> list:
        """Tasks that take ``longest`` at most run here, until threads would clearly pay."""
        results: list[Any] = []
        started = time.thread_time()
        while len(results) < len(parts) and longest < _UNHEARD:
            pace = (time.thread_time() - started) / max(len(results), 1)
            if self.n_workers > 1 and pace * (len(parts) - len(results)) > _WORTH_THREADS:
                break
            results.append(task(part := parts[len(results)]))
            current_job().check()
            current_job().advance(len(part))
        if rest := parts[len(results) :]:
            results += parallel_map(task, rest, n_jobs=self.n_workers, local=True, units=len)
        return results

    @contextmanager
    def _frames(self) -> Iterator[Frames]:
        try:
            frames = self.idle.pop()
        except IndexError:
            frames = frames_for(self.problem, self.depth)
        yield frames
        self.idle.append(frames)

    def find_best(self, slack: Callable[[int], int]) -> None:
        """Find the best cost, and on the way settle the first splits within ``slack(best)``."""
        is_long = self._seconds(self.depth) > _UNHEARD
        if self.is_new and is_long and self.depth > 3:  # a shallower best is cheap, and prunes
            self._settle_root(self.depth - 1, lambda best: -1)
        if self.depth:
            self._settle_root(self.depth, slack)
        self.is_new = False

    def _settle_root(self, depth: int, slack: Callable[[int], int]) -> None:
        problem, seconds = self.problem, self._seconds(depth)
        opened: dict[int, Frames] = {}
        bests, slack = [self.best], cache(slack)

        def settle_some(splits: range) -> None:
            with self._frames() as frames:
                if id(frames) not in opened:
                    frames.subset[0] = problem.branches[-1]
                    open_frame(problem, frames, 0, depth, NEVER, self.leaf_cost)
                    opened[id(frames)] = frames
                lower, state = frames.costs[0, LOWER], frames.state[0]
                for other in list(opened.values()):
                    np.maximum(lower, other.costs[0, LOWER], out=lower)
                state[SPLIT], state[BEST] = splits.start, min(state[BEST], *bests)
                margin = slack(int(state[BEST]))
                settle(problem, frames, self.memo, depth, margin, splits.stop, current_job().flag)
                bests.append(int(state[BEST]))

        current_job().stage(f"Searching trees of depth {depth}", problem.n_splits)
        n_parts = math.ceil(seconds / _WORTH_A_TASK) if depth > 2 else 1
        step = max(problem.n_splits // n_parts, 1)
        parts = _parts(0, problem.n_splits, step) or [range(0)]
        # The first part finds nothing in the memo, so takes more than its share.
        self._map(settle_some, parts, min(seconds, depth * seconds / len(parts)))
        self.best = min(bests)

    def graph(self, bound: int, held_bytes: int) -> Graph:
        """All trees that cost at most ``bound``, found beside memory that is already held."""
        builder = Builder(bound, self.root_leaf, self.max_bytes - held_bytes)
        start = 0
        for depth in range(self.depth, 0, -1):
            level, start = range(start, builder.count), builder.count
            current_job().stage(f"Collecting splits at level {self.depth - depth + 1}", len(level))
            self._expand_level(builder, level, depth)
        source = builder.nodes[:, SOURCE]
        return builder.graph(
            (source & ~LEAVES) + 1, source & LEAVES, bool(self.problem.keep_trivial)
        )

    def _expand_level(self, builder: Builder, level: range, depth: int) -> None:
        problem, seconds = self.problem, self._seconds(depth)

        def expand_some(nodes: range) -> np.ndarray:
            found = np.empty((len(nodes) * problem.n_splits, 2, OF_SPLIT + 1), np.int64)
            with self._frames() as frames:
                span = nodes.start, nodes.stop, depth
                n_found = find_edges(
                    problem, frames, self.memo, builder.records, *span, found, current_job().flag
                )
            return found[:n_found].copy()

        n_tasks = self.n_workers * _TASKS_PER_WORKER
        step = max(len(level) // n_tasks, _WORTH_A_TASK / seconds, 1)
        step = int(min(step, _EDGES_PER_TASK // max(problem.n_splits, 1)))
        for batch in _parts(level.start, level.stop, step * n_tasks):
            parts = _parts(batch.start, batch.stop, step)
            for found in self._map(expand_some, parts, seconds * len(parts[0])):
                builder.make_room(len(found))
                edges = builder.edges[builder.n_edges :]
                builder.count = add_edges(
                    found, builder.records, builder.slots, builder.count, edges
                )
                builder.n_edges += len(found)


def _parts(start: int, stop: int, step: int) -> list[range]:
    return [range(first, min(first + step, stop)) for first in range(start, stop, step)]
