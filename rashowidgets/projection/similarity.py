"""Which variables carry the same information: those whose own predictions agree."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.cluster import hierarchy

from rashowidgets.projection.references.reference import Reference


class Dendrogram(NamedTuple):
    """``leaves`` are columns in drawing order, and ``clusters`` has a number for each.

    A fork has four corners: ``positions`` among the leaves, and ``levels`` of correlation.
    """

    leaves: list[int]
    clusters: np.ndarray
    positions: np.ndarray
    levels: np.ndarray


class Similarity:
    """Correlations among the linear predictors of the submodels with one variable."""

    def __init__(self, reference: Reference) -> None:
        root, bounds = reference.root, reference.terms.bounds
        # Terms are centered, so a number's slope has the sign of its moment.
        firsts = np.minimum(bounds[:-1], root.shape[1] - 1)
        predictions = root[:, firsts] * np.where(reference.mean_moments[firsts] < 0, -1, 1)
        for column in np.flatnonzero(reference.terms.widths != 1).tolist():
            fit = reference.fit_mean([column])
            predictions[:, column] = root[:, fit.terms[1:]] @ fit.coefficients[1:]
        lengths = np.linalg.norm(predictions, axis=0)
        self._unit = predictions / np.where(lengths > 0, lengths, 1)

    def correlations(self, some: Sequence[int], others: Sequence[int] | slice) -> np.ndarray:
        return (self._unit[:, some].T @ self._unit[:, others]).clip(-1, 1)

    @cached_property
    def map(self) -> tuple[np.ndarray, float]:
        """Variables x 2 by classical scaling (Gower 1966), and the share of the spread shown.

        The distance that it approximates is ``sqrt(2 - 2 * correlation)``.
        """
        centered = self._unit - self._unit.mean(axis=1, keepdims=True)
        spreads, axes = np.linalg.eigh(centered @ centered.T)
        places = centered.T @ axes[:, :-3:-1]
        places *= np.where(places[np.abs(places).argmax(axis=0), [0, 1]] < 0, -1, 1)
        return places, float(spreads[-2:].sum() / spreads.sum()) if spreads.sum() > 1e-12 else 1.0

    def tree(self, columns: Sequence[int], least: float) -> Dendrogram:
        """Complete linkage: a fork lies at the lowest correlation within its branch.

        All pairs in a cluster correlate by ``least`` or more.
        """
        if len(columns) == 1:
            return Dendrogram(
                list(columns), np.zeros(1, dtype=int), np.empty((0, 4)), np.empty((0, 4))
            )
        distances = 1 - self.correlations(columns, columns)[np.triu_indices(len(columns), 1)]
        linkage = hierarchy.linkage(distances, "complete", optimal_ordering=True)
        drawn = hierarchy.dendrogram(linkage, no_plot=True)
        clusters = hierarchy.fcluster(linkage, 1 - least, "distance")[drawn["leaves"]]
        leaves = [columns[leaf] for leaf in drawn["leaves"]]
        return Dendrogram(
            leaves, clusters, (np.array(drawn["icoord"]) - 5) / 10, 1 - np.array(drawn["dcoord"])
        )
