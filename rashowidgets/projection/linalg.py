"""Matrix helpers that put up with collinear columns."""

import numpy as np

# A direction counts as collinear when less than this share of the sum of squares lies along it.
COLLINEAR = 1e-11


def whitener(gram: np.ndarray, reference: float | None = None) -> np.ndarray:
    """``W`` with ``W.T @ gram @ W = I`` and a column for each direction that is not collinear.

    ``W @ W.T`` is the pseudo-inverse. ``reference`` is the sum of squares to compare with.
    """
    values, vectors = np.linalg.eigh(gram)
    real = values > COLLINEAR * (values.max(initial=0) if reference is None else reference)
    return vectors[:, real] / np.sqrt(values[real])


def column_axes(matrix: np.ndarray) -> np.ndarray:
    """The `whitener` of a matrix's cross products, by way of its shorter side."""
    if len(matrix) >= matrix.shape[1]:
        return whitener(matrix.T @ matrix)
    by_rows = whitener(matrix @ matrix.T)
    return matrix.T @ by_rows * np.linalg.norm(by_rows, axis=0)


def weighed(by_row: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Each row times its weight, if there are any."""
    return by_row if weights is None else (by_row.T * weights).T


def fewer_rows(matrix: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """A matrix with the same weighted cross products of columns, and no more rows than columns."""
    matrix = matrix if weights is None else weighed(matrix, np.sqrt(weights))
    return np.asarray(np.linalg.qr(matrix, "r")) if len(matrix) > matrix.shape[1] else matrix


def row_blocks(n_rows: int, width: int, size: int = 2**16) -> list[slice]:
    """Slices of rows, each small enough to stay in the processor's cache."""
    step = max(1, size // width)
    return [slice(start, start + step) for start in range(0, n_rows, step)]
