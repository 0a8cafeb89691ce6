"""Fitted support vector machines, one for each pair of classes, and their vote on new rows."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rashowidgets.runtime.jit import entry_kernel, inner_kernel
from rashowidgets.runtime.job import current_job
from rashowidgets.solvers.simd.padding import pad
from rashowidgets.solvers.simd.vectors import padded
from rashowidgets.solvers.svm.gram import add_decisions, fill_kernel

FARTHEST = 1e9  # standard deviations; a new row beyond would overflow single precision
_CELLS_PER_BLOCK = 2**20


class Support(NamedTuple):
    """``points`` is terms x points, in the order of their classes, which begin at ``starts``.

    ``weights[other, point]`` is the point's coefficient in the machine of its class and the other.
    """

    points: np.ndarray
    starts: np.ndarray
    weights: np.ndarray

    def sum_by_pair(self, by_point: np.ndarray) -> np.ndarray:
        """Pairs x columns: each machine's weighted sum over its points."""
        weights = self.weights.astype(by_point.dtype, copy=False)
        sums = np.array([weights[:, a:b] @ by_point[a:b] for a, b in pairwise(self.starts)])
        first, second = np.triu_indices(len(sums), k=1)
        return sums[first, second] + sums[second, first]

    def decisions(self, points: np.ndarray, gamma: float) -> np.ndarray:
        """Pairs x rows under the radial kernel, without the intercepts."""
        rows = points.shape[1]
        single = pad(points, dtype=np.float32)
        if len(self.weights) == 2:
            sums = np.zeros(padded(rows), np.float32)
            add_decisions(single, self.points, self.weights.sum(axis=0), gamma, 1.0, sums)
            return sums[None, :rows]
        kernel = np.empty((self.points.shape[1], padded(rows)), np.float32)
        fill_kernel(single, self.points, gamma, kernel)
        return self.sum_by_pair(kernel)[:, :rows]


@dataclass(frozen=True)
class Machine:
    """The linear kernel has ``slopes``, pairs x terms; the radial has ``support`` and ``gamma``."""

    center: np.ndarray
    inverse_scale: np.ndarray
    n_classes: int
    intercepts: np.ndarray
    slopes: np.ndarray | None = None
    support: Support | None = None
    gamma: float = 0.0

    def margins(self, terms: np.ndarray) -> np.ndarray:
        """Outputs x rows from rows x terms: the decision value, or each class's votes."""
        points = (terms - self.center) * self.inverse_scale
        return self.vote(points.clip(-FARTHEST, FARTHEST, out=points).T)

    def vote(self, points: np.ndarray) -> np.ndarray:
        """As `margins`, from standardized terms x rows."""
        n_classes, support, job, blocks = self.n_classes, self.support, current_job(), []
        per_row = n_classes**2 + (support.points.shape[1] if support and n_classes > 2 else 200)
        step = padded(max(1, _CELLS_PER_BLOCK // per_row))
        for start in range(0, max(points.shape[1], 1), step):
            job.check()
            part = points[:, start : start + step]
            decisions = support.decisions(part, self.gamma) if support else self.slopes @ part
            decisions = decisions + self.intercepts[:, None]
            blocks.append(count_votes(decisions, n_classes) if n_classes > 2 else decisions)
        return np.hstack(blocks)


def count_votes(decisions: np.ndarray, n_classes: int) -> np.ndarray:
    """Classes x rows, from the decision values of pairs x rows."""
    votes = empty_margins((), n_classes, decisions.shape[1])
    _cast_votes(decisions, votes)
    return votes


def empty_margins(shape: tuple[int, ...], n_classes: int, rows: int) -> np.ndarray:
    """Before any vote is cast. A head start of under half a vote gives a tie to the first class."""
    margins = np.zeros((*shape, n_classes if n_classes > 2 else 1, rows))
    margins -= np.arange(margins.shape[-2])[:, None] / (2 * n_classes)
    return margins


@inner_kernel
def cast_vote(decision: float, first: int, second: int, margins: np.ndarray, row: int) -> None:
    """Beside each vote goes a trace of its strength, which ranks rows but elects no class."""
    if len(margins) == 1:
        margins[0, row] = decision
    else:
        trace = decision / ((1 + abs(decision)) * (5 * len(margins) ** 2))
        margins[second, row] += (decision > 0) + trace
        margins[first, row] += (decision <= 0) - trace


@entry_kernel
def _cast_votes(decisions: np.ndarray, margins: np.ndarray) -> None:
    pair = 0
    for first in range(len(margins)):
        for second in range(first + 1, len(margins)):
            for row in range(margins.shape[1]):
                cast_vote(decisions[pair, row], first, second, margins, row)
            pair += 1
