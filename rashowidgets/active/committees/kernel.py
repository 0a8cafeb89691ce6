"""Kernel ridge regression on every kind of feature, with the trust in each learned."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import log_softmax, softmax

from rashowidgets.active.committees.members import LEAF_PRICE, Members
from rashowidgets.active.store.canonical import mix
from rashowidgets.active.vectors.sources import Matrix
from rashowidgets.active.vectors.space import Space, Vectors
from rashowidgets.models import Model
from rashowidgets.table import Rows, Table

NOISE, INTERCEPT = 0.25, 0.1  # Variances, where the features' is 1 and a class is coded -1 or 1.
PRIOR_EVIDENCE = 4.0  # The worth of the first trust in each kind, in degrees of freedom.
SEARCH_NOISE, MISS = (0.5, 5.0), -0.15  # That of a find and of a miss; and the code of a miss.
EXACT_ROWS = 400  # Of more labels, this many set the trust, and all are fitted by iteration.
_SHARPNESSES = np.geomspace(1, 32, 16)
_ROUNDS, _MOST_ITERATIONS, _FEW_CLASSES = 3, 40, 4


class KernelFit(NamedTuple):
    """Scores that are linear in a space's vectors, as log odds against the first class."""

    space: Space
    trust: np.ndarray  # for each block, summing to one
    weights: Vectors  # for each block, features x (classes - 1)
    start: np.ndarray

    def chances(self, rows: Rows) -> np.ndarray:
        """Rows x classes."""
        scores = np.zeros((len(self.start) + 1, len(rows)))
        scores[1:] = _scores(self.space.of(rows), self.weights, self.start).T
        return softmax(scores, axis=0).T

    def word_scores(self, words: list[str]) -> np.ndarray:
        """Words x (classes - 1): what each adds to the scores, in proportion."""
        added = self.space.of_words(words)
        return np.sum([vectors @ self.weights[at] for at, vectors in added.items()], axis=0)


def fit_kernel(
    space: Space, positions: np.ndarray, y: np.ndarray, order: np.ndarray
) -> tuple[KernelFit, np.ndarray]:
    """The fit, and the probability that the first labels of ``order`` give each other."""
    coded = 2.0 * (y[:, None] == np.arange(y.max() + 1)) - 1
    coded -= coded.mean(axis=1, keepdims=True)
    prior = np.array([block.trust for block in space.blocks])
    judges = order[: EXACT_ROWS if space.words else EXACT_ROWS // 2]  # Dense rows iterate quickly.
    fit, left_out = _ridge(space, positions, coded, np.full(len(y), NOISE), prior, judges)
    log_chances = log_softmax(_SHARPNESSES[:, None, None] * left_out, axis=2)
    own = log_chances[:, np.arange(len(judges)), y[judges]]
    best = (own.sum(axis=1) - np.log(_SHARPNESSES / 3) ** 2).argmax()
    return fit(lambda duals: _SHARPNESSES[best] * (duals[:, 1:] - duals[:, :1])), np.exp(own[best])


def search_scores(
    space: Space, positions: np.ndarray, is_find: np.ndarray, rows: Rows
) -> np.ndarray:
    """How promising each row is in a search among texts, given which labeled rows are finds.

    The other labeled rows were asked for being like the finds, so they count for little: the
    center of the pool, whose score is near zero, stands for what is not sought.
    """
    order = np.lexsort((shuffled_ranks(positions), ~is_find))
    n_finds = min(int(is_find.sum()), EXACT_ROWS // 2)
    judges = np.r_[order[:n_finds], order[is_find.sum() :]][:EXACT_ROWS]
    targets, noise = np.where(is_find, 1, MISS)[:, None], np.where(is_find, *SEARCH_NOISE)
    prior = np.array([block.search_trust for block in space.blocks])
    fit = _ridge(space, positions, targets, noise, prior, judges)[0](lambda duals: duals)
    return _scores(space.of(rows), fit.weights, fit.start)[:, 0]


def shuffled_ranks(positions: np.ndarray) -> np.ndarray:
    """Keys for an order that looks random, but that another label hardly changes."""
    return mix(positions.astype(np.uint64))


def _ridge(
    space: Space,
    positions: np.ndarray,
    targets: np.ndarray,
    noise: np.ndarray,
    prior: np.ndarray,
    judges: np.ndarray,
) -> tuple[Callable[[Callable[[np.ndarray], np.ndarray]], KernelFit], np.ndarray]:
    """The fit for any linear function of the targets' columns, and each judge's, left out."""
    vectors, products = space.labeled(positions[judges])
    trust = _learn_trust(products, targets[judges], noise[judges], prior)
    inverse = _invert(products, trust, noise[judges])
    duals = inverse @ targets[judges]

    def fit(combine: Callable[[np.ndarray], np.ndarray]) -> KernelFit:
        if len(judges) == len(positions):
            return KernelFit(space, trust, *_to_weights(space, vectors, trust, combine(duals)))
        every = space.of_many(positions)
        solved = _solve_iteratively(space, every, trust, combine(targets), noise)
        return KernelFit(space, trust, *_to_weights(space, every, trust, solved))

    return fit, targets[judges] - duals / inverse.diagonal()[:, None]


def _invert(products: np.ndarray, trust: np.ndarray, noise: np.ndarray) -> np.ndarray:
    kernel = np.tensordot(trust.astype(np.float32), products, 1) + np.float32(INTERCEPT)
    kernel[np.diag_indices_from(kernel)] += noise
    return np.linalg.inv(kernel)


def _learn_trust(
    products: np.ndarray, targets: np.ndarray, noise: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    """MacKay's (1992) updates toward the mixture of kernels that makes the labels likeliest."""
    trust = prior = prior / prior.sum()
    flat = products.reshape(len(products), -1)
    for _ in range(_ROUNDS):
        inverse = _invert(products, trust, noise)
        duals = inverse @ targets
        explained = flat @ (duals @ duals.T).astype(np.float32).ravel()
        explained *= trust * len(targets) / (duals * targets).sum()
        freedom = trust * (flat @ inverse.ravel())
        trust = (trust * explained + PRIOR_EVIDENCE * prior) / (freedom + PRIOR_EVIDENCE)
        trust /= trust.sum()
    return trust


def _to_weights(
    space: Space, vectors: Vectors, trust: np.ndarray, duals: np.ndarray
) -> tuple[Vectors, np.ndarray]:
    total, weights = duals.sum(axis=0).astype(np.float32), []
    start = INTERCEPT * total
    for block, matrix, share in zip(space.blocks, vectors, trust.tolist(), strict=True):
        weights.append(matrix.T @ (share * duals).astype(np.float32))
        if block.center is not None:
            weights[-1] -= np.outer(block.center, share * total)
            start -= block.center @ weights[-1]
    return weights, start


def _scores(vectors: Vectors, weights: Vectors, start: np.ndarray) -> np.ndarray:
    return sum(map(_times, vectors, weights), start)


def _times(matrix: Matrix, weights: np.ndarray) -> np.ndarray:
    """scipy multiplies a sparse matrix by a few vectors sooner one at a time."""
    if sparse.issparse(matrix) and weights.shape[1] <= _FEW_CLASSES:
        return np.column_stack([matrix @ own for own in np.ascontiguousarray(weights.T)])
    return matrix @ weights


def _solve_iteratively(
    space: Space, vectors: Vectors, trust: np.ndarray, targets: np.ndarray, noise: np.ndarray
) -> np.ndarray:
    """Conjugate gradients for all classes at once, where scipy's would take them one by one."""
    duals, rest, step = np.zeros_like(targets), targets.copy(), targets.copy()
    size = first = (rest**2).sum(axis=0) + 1e-12
    for _ in range(_MOST_ITERATIONS):
        product = _scores(vectors, *_to_weights(space, vectors, trust, step))
        product += noise[:, None] * step
        length = size / ((step * product).sum(axis=0) + 1e-12)
        duals += length * step
        rest -= length * product
        size, before = (rest**2).sum(axis=0) + 1e-12, size
        if (size < 1e-3 * first).all():
            break
        step = rest + size / before * step
    return duals


class KernelModels(Members):
    """One fit under evenly spaced cut-offs, so that the votes follow its probabilities."""

    kind = "similarity"

    def __init__(self, fit: KernelFit, count: int, n_columns: int) -> None:
        self.fit, self._columns = fit, list(range(n_columns))
        self.names = tuple(fit.space.columns)
        self._levels = (np.arange(count) + 0.5) / count

    def __len__(self) -> int:
        return len(self._levels)

    def decide(self, rows: Rows, members: slice = slice(None)) -> np.ndarray:
        levels = self._levels[members, None]
        decided = np.zeros((len(levels), len(rows)), np.int8)
        for reach in self.fit.chances(rows).cumsum(axis=1).T[:-1]:
            decided += reach <= levels
        return decided

    def tally(self, rows: Rows, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
        unrounded = len(self) * self.fit.chances(rows).T
        return np.diff(np.ceil(unrounded.cumsum(axis=0) - 0.5), axis=0, prepend=0), unrounded

    def outline(self, member: int) -> tuple[list[int], int]:
        return self._columns, sum(len(own) for own in self.fit.weights)

    def model(self, member: int, table: Table, error: float) -> "KernelModel":
        return KernelModel(self, member, table, error)


class KernelModel(Model):
    """Gives a row the class of the labeled rows that it is like. Its size counts its features."""

    def __init__(self, models: KernelModels, member: int, table: Table, error: float) -> None:
        columns, self._size = models.outline(member)
        super().__init__(table.schema, columns, error)
        self._models, self._member = models, member

    @property
    def variables(self) -> tuple:
        return (*self._models.names, *super().variables)

    @property
    def size(self) -> int:
        return self._size

    def scores(self, rows: Rows) -> np.ndarray:
        decided = self._models.decide(rows, slice(self._member, self._member + 1))[0]
        return np.eye(len(self._models.fit.start) + 1)[decided]

    def record(self) -> dict[str, object]:
        return super().record() | {"objective": self.error + LEAF_PRICE * self.size}
