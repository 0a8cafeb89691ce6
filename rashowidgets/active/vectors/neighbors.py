"""What the unlabeled rows show: their main directions, and which of them hang together."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from rashowidgets.active.vectors.sources import Matrix

NEIGHBORS = 10
GRAPH_DIMENSIONS = 64
STEPS = 4  # Of a walk between neighbors, over which a label is smoothed.
_PRODUCTS_PER_ROW = 12_000  # The commonest terms are left out of the search until it costs this.
_BLOCK_ROWS = 1024


def main_directions(matrix: Matrix, count: int) -> np.ndarray:
    """Features x at most ``count``: the principal axes, without making a sparse matrix dense."""

    def gram_times(block: np.ndarray) -> np.ndarray:
        product = matrix @ (matrix.T @ (block - block.mean(axis=0)))
        return product - product.mean(axis=0)

    values, vectors = _leading_eigenvectors(gram_times, matrix.shape[0], count, n_rounds=3)
    return matrix.T @ ((vectors - vectors.mean(axis=0)) / np.sqrt(values))


class NeighborGraph:
    """An anchor graph (Liu, He and Chang 2010): any row is described by its nearest anchors.

    Its coordinates are the graph's smoothest functions, so rows that are linked through their
    neighbors lie close, however little they share themselves.
    """

    def __init__(self, anchors: Sequence[Matrix], weights: Sequence[float]) -> None:
        self._weights, self._anchors = weights, [_searchable(matrix) for matrix in anchors]
        self._n_anchors = anchors[0].shape[0]
        # Without centering, an anchor of common words would be near to everything.
        self._popularity = sum(
            np.float32(weight) * (ready.T @ np.asarray(matrix.mean(axis=0), np.float32))
            for matrix, ready, weight in zip(anchors, self._anchors, weights, strict=True)
        )

    def fit(self, vectors: Sequence[Matrix]) -> np.ndarray:
        """Learn the coordinates from some rows, and return theirs."""
        links = self._links(vectors)
        scale = 1 / np.sqrt(links.sum(axis=0) + 1e-6, dtype=np.float32)
        walk = sparse.csr_array(links * scale)
        walk = walk.T @ walk
        count = min(GRAPH_DIMENSIONS, self._n_anchors // 8 + 1) + 1
        values, axes = _leading_eigenvectors(walk.dot, self._n_anchors, count, n_rounds=8)
        self._axes = scale[:, None] * axes * values ** (STEPS / 2)
        return links @ self._axes

    def place(self, vectors: Sequence[Matrix]) -> np.ndarray:
        return self._links(vectors) @ self._axes

    def _links(self, vectors: Sequence[Matrix]) -> sparse.csr_array:
        """Rows x anchors: each row's nearest, by their similarity, summing to one."""
        n_rows, count = vectors[0].shape[0], min(NEIGHBORS, self._n_anchors // 4 + 1)
        nearest, closeness = np.empty((n_rows, count), np.int32), np.empty((n_rows, count), "f4")
        for start in range(0, n_rows, _BLOCK_ROWS):
            span, similar = slice(start, start + _BLOCK_ROWS), -self._popularity
            for matrix, anchors, weight in zip(vectors, self._anchors, self._weights, strict=True):
                part = safe_sparse_dot(
                    matrix[span] * np.float32(weight), anchors, dense_output=True
                )
                similar = np.add(part, similar, out=part)
            nearest[span] = np.argpartition(similar, -count, axis=1)[:, -count:]
            closeness[span] = np.take_along_axis(similar, nearest[span], axis=1)
        shares = np.maximum(closeness, 1e-6)
        shares /= shares.sum(axis=1, keepdims=True)
        parts = shares.ravel(), nearest.ravel(), np.arange(n_rows + 1) * count
        return sparse.csr_array(parts, (n_rows, self._n_anchors))


def unit_rows(matrix: Matrix) -> Matrix:
    """scikit-learn's `normalize` would take longer to check one new row than to scale it."""
    lengths = np.maximum(row_norms(matrix), np.float32(1e-12))
    if not sparse.issparse(matrix):
        return matrix / lengths[:, None]
    values = matrix.data / np.repeat(lengths, np.diff(matrix.indptr))
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def _searchable(anchors: Matrix) -> Matrix:
    """Features x anchors."""
    if not sparse.issparse(anchors):
        return np.ascontiguousarray(anchors.T)
    counts = np.bincount(anchors.indices, minlength=anchors.shape[1])
    rising = np.sort(counts)
    affordable = rising[np.cumsum(rising**2) <= _PRODUCTS_PER_ROW * anchors.shape[0]]
    ready = sparse.csr_array(anchors.T * (counts <= affordable.max(initial=1))[:, None])
    ready.eliminate_zeros()
    return ready


def _leading_eigenvectors(
    times: Callable[[np.ndarray], np.ndarray], size: int, count: int, n_rounds: int
) -> tuple[np.ndarray, np.ndarray]:
    """Subspace iteration. It never factors anything as long as a vocabulary."""
    shape = size, min(count + 10, size)
    product = np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
    for _ in range(n_rounds):
        basis = np.linalg.qr(product)[0]
        product = times(basis)
    values, turn = np.linalg.eigh(basis.T @ product)
    kept = np.flatnonzero(values > 1e-5 * max(values[-1], 1))[::-1][:count]
    return values[kept], (basis @ turn[:, kept]).astype(np.float32)
