"""Judging one submodel: against another by the bootstrap, and against the data by replication."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from rashowidgets.projection.model import ProjectedModel
from rashowidgets.projection.selection.projector import Projector
from rashowidgets.runtime.arrays import some_rows
from rashowidgets.solvers.glm.families import LOGISTIC, POISSON, Univariate
from rashowidgets.table import Table
from rashowidgets.table.weights import evenly_by_weight

N_RESAMPLES = 2000
N_REPLICATES = 200
MAX_CHECKED_ROWS = 2000
_MOST_BLOCKS = 500

Summary = Callable[[np.ndarray, np.ndarray], np.ndarray]


def bootstrap_difference(
    projector: Projector, columns: Sequence[int], baseline: Sequence[int], statistic: str
) -> np.ndarray:
    """Resampled differences in a cross-validated statistic, both subsets being held fixed.

    This is the Bayesian bootstrap (Rubin 1981). A long table is resampled in random blocks.
    """
    gaps = projector.difference(*(projector.evaluate(each).scores for each in (columns, baseline)))
    units, rng = projector.units(statistic, gaps), np.random.default_rng(0)
    blocks = rng.permutation(len(units)) % _MOST_BLOCKS
    sums, sizes = np.bincount(blocks, units), np.bincount(blocks)
    weights = rng.standard_exponential((N_RESAMPLES, len(sums)), dtype=np.float32)
    return np.einsum("ij,j", weights, sums) / np.einsum("ij,j", weights, sizes)


class Replication(NamedTuple):
    """Outcomes as they were, as the model predicts them, and as it simulates them (n x rows)."""

    family: Univariate
    observed: np.ndarray
    predicted: np.ndarray
    replicated: np.ndarray

    @classmethod
    def of(cls, model: ProjectedModel, table: Table) -> "Replication":
        if table.weights is not None:  # rows come up as often as they weigh
            count = min(round(table.n_effective), MAX_CHECKED_ROWS)
            table = table.take(evenly_by_weight(table.weights, count))
        elif len(table) > MAX_CHECKED_ROWS:
            table = table.take(some_rows(len(table), MAX_CHECKED_ROWS))
        rows = table.rows()
        scores = model.scores(rows)
        predicted = scores if scores.ndim == 1 else scores[:, 1]
        return cls(model.family, table.y * 1.0, predicted, model.simulate(rows, N_REPLICATES))

    def summarize(self, name: str) -> tuple[float, np.ndarray]:
        """A summary of the observed outcomes, and of each replicate."""
        known = summaries(self.family)
        if name not in known:
            raise ValueError(f"summary must be one of {', '.join(map(repr, known))}, not {name!r}.")
        values = known[name](np.vstack([self.observed, self.replicated]), self.predicted)
        return float(values[0]), values[1:]


def summaries(family: Univariate) -> dict[str, Summary]:
    """By name, functions of outcomes (n x rows) and predictions that give a number for each set."""
    if family.code == LOGISTIC:
        return {
            "share of the second class": lambda y, _: y.mean(axis=1),
            "accuracy": lambda y, p: (y == (p > 0.5)).mean(axis=1),
            "share of surprises": lambda y, p: (abs(y - p) > 0.9).mean(axis=1),
        }
    found: dict[str, Summary] = {
        "mean": lambda y, _: y.mean(axis=1),
        "standard deviation": lambda y, _: y.std(axis=1),
        "skewness": lambda y, _: np.nan_to_num(stats.skew(y, axis=1)),
        "minimum": lambda y, _: y.min(axis=1),
        "10th percentile": lambda y, _: np.quantile(y, 0.1, axis=1),
        "median": lambda y, _: np.median(y, axis=1),
        "90th percentile": lambda y, _: np.quantile(y, 0.9, axis=1),
        "maximum": lambda y, _: y.max(axis=1),
    }
    if family.code == POISSON:
        found["share of zeros"] = lambda y, _: (y == 0).mean(axis=1)
        found["dispersion"] = lambda y, rate: ((y - rate) ** 2 / rate).mean(axis=1)
    return found
