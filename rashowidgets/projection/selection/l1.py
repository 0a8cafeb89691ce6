"""L1 search: the order of the lasso path fitted to the reference's mean (Piironen et al. 2020)."""

from collections.abc import Sequence

import numpy as np

from rashowidgets.projection.linalg import COLLINEAR, column_axes, fewer_rows
from rashowidgets.projection.references.reference import Reference
from rashowidgets.projection.selection.lasso_path import entry_penalties
from rashowidgets.runtime.parallel import parallel_map


def l1_orders(
    reference: Reference, keep: Sequence[int], folds: np.ndarray, size: int, n_jobs: int | None
) -> np.ndarray:
    """Folds x ``size``: each fold's variables in order, from its weights on the draws.

    Outside the gaussian family, the loss is the KL divergence to second order about the mean.
    """
    family, x, bounds = reference.family, reference.x, reference.terms.bounds
    mean = family.inside(reference.mean, round(reference.n_effective))
    weights = reference.weighed(family.variance(mean))
    root = fewer_rows(x * np.sqrt(weights)[:, None])
    pulls = reference.weighted_moments(folds).T
    pulls += ((weights * family.link(mean)) @ x - reference.mean_moments)[:, None]

    free = reference.terms.of(keep)
    axes = column_axes(root[:, free])
    overlap = (root[:, free] @ axes).T @ root
    pulls -= overlap.T @ (axes.T @ pulls[free])
    rest = root - root[:, free] @ axes @ overlap

    # Each variable's terms are turned to be orthogonal, then scaled; collinear ones are dropped.
    whole, basis = np.einsum("ij,ij->j", root, root), rest.T.copy()
    for column in np.flatnonzero(reference.terms.widths > 1):
        terms = slice(bounds[column], bounds[column + 1])
        turn = np.linalg.eigh(basis[terms] @ basis[terms].T)[1].T
        basis[terms], pulls[terms] = turn @ basis[terms], turn @ pulls[terms]
        whole[terms] = whole[terms].sum()
    lengths = np.linalg.norm(basis, axis=1, keepdims=True)
    real = np.flatnonzero(lengths[:, 0] ** 2 > 100 * COLLINEAR * whole)
    basis, pulls = basis[real] / lengths[real], (pulls[real] / lengths[real]).T.copy()
    starts = np.searchsorted(real, bounds)

    def order(fold: np.ndarray) -> np.ndarray:
        entries = entry_penalties(basis, starts, fold, size - len(keep))
        entries[list(keep)] = -1
        return np.r_[keep, np.argsort(-entries, kind="stable")][:size]

    found = parallel_map(order, pulls, n_jobs=n_jobs, local=True, units=lambda _: 0)
    return np.array(found, dtype=np.int64)
