"""The rows that a fit sees, and their likelihood."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import xlogy

from rashowidgets.solvers.glm.families import GAUSSIAN, POISSON, Family, Univariate
from rashowidgets.table import Table

_CACHED_CELLS = 10_000_000


@dataclass(frozen=True, eq=False)
class AdditiveSample:
    """Predictors, means and ``y`` are outputs x rows. A weight counts repeats of a row."""

    values: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    offset: np.ndarray
    family: Family
    _entries: dict[Any, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, table: Table, family: Family) -> "AdditiveSample":
        n_outputs = family.n_outputs
        y = table.y[None] if n_outputs == 1 else table.y == np.arange(n_outputs)[:, None]
        offset = np.zeros(len(table)) if table.offset is None else table.offset
        return cls(table.values, y.astype(float), table.row_weights, offset[None], family)

    def __len__(self) -> int:
        return len(self.weights)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_entries": {}}

    def take(self, rows: np.ndarray) -> "AdditiveSample":
        values = np.asfortranarray(self.values[rows])
        y, offset = (array.take(rows, axis=1) for array in (self.y, self.offset))
        return AdditiveSample(values, y, self.weights[rows], offset, self.family)

    def expecting(self, predictor: np.ndarray) -> "AdditiveSample":
        """The same rows, with a model's predictor as the offset and its means as the target."""
        return replace(
            self, y=self.family.mean(predictor), offset=predictor, _entries=dict(self._entries)
        )

    @cached_property
    def total(self) -> float:
        return float(self.weights.sum())

    @property
    def is_gaussian(self) -> bool:
        return self.family.code == GAUSSIAN

    @property
    def has_dispersion(self) -> bool:
        return self.family.code in (GAUSSIAN, POISSON)

    @property
    def free_share(self) -> float:
        """Of many classes' outputs, one is fixed by the others."""
        return 1 - 1 / len(self.y) if len(self.y) > 1 else 1.0

    def entries(self, knots: tuple) -> tuple[np.ndarray, np.ndarray]:
        """Entries x rows: the slots of a term that each row touches, and its share in each."""
        if (known := self._entries.get(knots)) is not None:
            return known
        parts = [(np.zeros(len(self), np.uint32), np.ones(len(self), np.float32))]
        for axis in knots:
            slot, share = axis.locate(self.values[:, axis.column])
            own = [(slot, 1 - share), (slot + 1, share)][: 1 + share.any()]
            parts = [(a * axis.n_slots + b, s * t) for a, s in parts for b, t in own]
        slots, shares = zip(*parts, strict=True)
        found = np.array(slots, np.uint16), np.array(shares, np.float32)
        if self.values.size <= _CACHED_CELLS and len(knots) < 2:
            self._entries[knots] = found
        return found

    def intercepts(self) -> np.ndarray:
        """Those of the model without variables."""
        means = self.y @ self.weights / self.total
        if not isinstance(self.family, Univariate):
            return np.log(means.clip(0.5 / self.total))
        if self.family.code == POISSON:
            means = (means if means.all() else 0.5 / self.total + means) * self.total
            return np.log(means / (np.exp(self.offset) @ self.weights))
        is_inside = self.family.variance(means).all()
        return self.family.link(means if is_inside else self.family.inside(means, len(self)))

    def deviances(self, predictor: np.ndarray) -> np.ndarray:
        """Each row's squared error, Poisson deviance or twice its log loss."""
        if not isinstance(self.family, Univariate):
            shifted = predictor - predictor.max(axis=0)
            return 2 * (np.log(np.exp(shifted).sum(axis=0)) - (self.y * shifted).sum(axis=0))
        if self.is_gaussian:
            return np.square(self.y[0] - predictor[0])
        return 2 * (self.family.cumulant(predictor[0]) - self.y[0] * predictor[0] + self._saturated)

    def deviance(self, predictor: np.ndarray) -> float:
        return float(self.deviances(predictor) @ self.weights)

    @cached_property
    def _saturated(self) -> np.ndarray | float:
        return xlogy(self.y[0], self.y[0]) - self.y[0] if self.family.code == POISSON else 0.0

    def pearson(self, predictor: np.ndarray) -> float:
        """The summed squared residuals, each over its variance at unit dispersion."""
        assert isinstance(self.family, Univariate)
        means = self.family.mean(predictor[0])
        variances = self.family.variance(means)
        variances += 1e-9 * variances.mean()
        return float(np.square(self.y[0] - means) / variances @ self.weights)

    def curvatures(self, means: np.ndarray) -> np.ndarray:
        """The rows' working weights. Many classes are taken one at a time."""
        if isinstance(self.family, Univariate):
            return self.family.variance(means) * self.weights
        return means * (1 - means) * (self.weights / self.free_share)

    def curvature_along(self, means: np.ndarray, change: np.ndarray) -> float:
        """The second derivative of half the deviance, along a change of the predictor."""
        if isinstance(self.family, Univariate):
            return float(self.curvatures(means)[0] @ np.square(change[0]))
        moved = means * change
        return float(((moved * change).sum(axis=0) - np.square(moved.sum(axis=0))) @ self.weights)

    def as_error(self, deviance: float) -> float:
        """A summed deviance as a mean: the squared error, Poisson deviance or log loss."""
        return float(deviance / self.total / (1 if self.has_dispersion else 2))
