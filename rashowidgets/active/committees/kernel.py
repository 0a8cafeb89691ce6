"""Kernel ridge regression on every kind of feature, with the trust in each learned."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, softmax

from rashowidgets.active.committees.members import LEAF_PRICE, Members
from rashowidgets.active.vectors.space import Space, Vectors
from rashowidgets.models import Model
from rashowidgets.table import Rows, Table

NOISE, INTERCEPT = 0.25, 0.1  # Variances, where the features' is 1 and a class is coded -1 or 1.
PRIOR_EVIDENCE = (
    4.0  # What the first trust in the kinds of feature is worth, in degrees of freedom.
)
EXACT_ROWS = 400  # Of more labels, this many set the trust, and all are fitted by iteration.
_SHARPNESSES = np.geomspace(1, 32, 16)
_MOST_ITERATIONS = 40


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
    space: Space, positions: np.ndarray, y: np.ndarray, judges: np.ndarray
) -> tuple[KernelFit, np.ndarray]:
    """The fit, and the probability that the first `EXACT_ROWS` judges give each other's labels."""
    targets = 2.0 * (y[:, None] == np.arange(y.max() + 1)) - 1
    judges = judges[:EXACT_ROWS]
    vectors, products = space.labeled(positions[judges])
    targets -= targets.mean(axis=1, keepdims=True)
    trust = _learn_trust(products, targets[judges], np.array([b.trust for b in space.blocks]))
    inverse = _invert(products, trust)
    duals = inverse @ targets[judges]
    left_out = targets[judges] - duals / inverse.diagonal()[:, None]
    log_chances = log_softmax(_SHARPNESSES[:, None, None] * left_out, axis=2)
    own = log_chances[:, np.arange(len(judges)), y[judges]]
    best = (own.sum(axis=1) - np.log(_SHARPNESSES / 3) ** 2).argmax()

    if len(judges) < len(y):
        vectors = space.of_many(positions)
        duals = _solve_iteratively(space, vectors, trust, targets[:, 1:] - targets[:, :1])
    else:
        duals = duals[:, 1:] - duals[:, :1]
    weights, start = _to_weights(space, vectors, trust, _SHARPNESSES[best] * duals)
    return KernelFit(space, trust, weights, start), np.exp(own[best])


def _invert(products: np.ndarray, trust: np.ndarray) -> np.ndarray:
    kernel = np.tensordot(trust.astype(np.float32), products, 1).astype(float) + INTERCEPT
    kernel[np.diag_indices_from(kernel)] += NOISE
    return np.linalg.inv(kernel)


def _learn_trust(products: np.ndarray, targets: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """MacKay's (1992) updates toward the mixture of kernels that makes the labels likeliest."""
    trust = prior = prior / prior.sum()
    for _ in range(3):
        inverse = _invert(products, trust)
        duals = inverse @ targets
        flat = products.reshape(len(products), -1)
        explained = flat @ (duals @ duals.T).astype(np.float32).ravel()
        explained *= trust * len(targets) / (duals * targets).sum()
        freedom = trust * (flat @ inverse.astype(np.float32).ravel())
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
    return sum((matrix @ own for matrix, own in zip(vectors, weights, strict=True)), start)


def _solve_iteratively(
    space: Space, vectors: Vectors, trust: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """Conjugate gradients for all classes at once, where scipy's would take them one by one."""
    duals, rest, step = np.zeros_like(targets), targets.copy(), targets.copy()
    size = first = (rest**2).sum(axis=0) + 1e-12
    for _ in range(_MOST_ITERATIONS):
        product = _scores(vectors, *_to_weights(space, vectors, trust, step)) + NOISE * step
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
