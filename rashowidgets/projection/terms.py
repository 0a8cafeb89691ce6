"""The standardized terms that references and projections work on, and the way back."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from rashowidgets.projection.linalg import weighed
from rashowidgets.runtime.notices import name_some
from rashowidgets.solvers.glm.families import Univariate
from rashowidgets.table import Table
from rashowidgets.table.design import Design, find_thin_categories, medians

# A level's indicator is never scaled up further than that of one in about 15 rows. Else the prior
# would let a level of one row have an effect of any size.
_LEAST_LEVEL_SCALE = 0.25
_THIN_LEVEL_SCALE = 4.0  # or the horseshoe would leave a level with one odd row unshrunk
_LARGEST_OUTCOME = 1e150  # its square is reported
_LARGEST_SLOPE = 1e300


class Terms:
    """How one set of training rows is imputed, expanded and standardized.

    Term 0 is the intercept. A gaussian outcome is standardized too, and so is an exposure, to a
    mean of 1: the intercept's prior is then the same in any unit.

    In the data's units, a category's coefficients are against its first level. Standardized, they
    are against its commonest, whose term stands for the first level instead. So the prior shrinks
    each level toward the bulk of the rows, however the levels are named.
    """

    def __init__(self, table: Table, family: Univariate) -> None:
        self.family = family
        self.design = Design(table.schema, range(len(table.schema.names)), drop_first=True)
        weights, n_rows = table.weights, table.n_effective
        self.fill = medians(table.values, weights)
        self.bounds = 1 + np.searchsorted(self.design.slots, np.arange(len(self.fill) + 1))
        self.widths = np.diff(self.bounds)
        is_level = np.array([term.level is not None for term in self.design.terms], dtype=bool)
        expanded = self.design.expand(table.values, self.fill)
        self.commonest = self._find_commonest(expanded, is_level, table)
        center, self.spread = _center_and_scale(expanded, weights)
        scale, swapped = self.spread.copy(), [term - 1 for term in self.commonest.values()]
        rebased = self._rebase(expanded)[:, swapped]
        center[swapped], scale[swapped] = _center_and_scale(rebased, weights)
        self._constant = 1 + np.flatnonzero((expanded == expanded[0]).all(axis=0))
        scale[is_level] = np.maximum(scale[is_level], _LEAST_LEVEL_SCALE)
        scale[find_thin_categories(table.schema, n_rows)[self.design.slots]] = _THIN_LEVEL_SCALE
        self.center, self.scale = np.r_[0.0, center], np.r_[1.0, scale]
        self.y_center, self.y_scale = 0.0, 1.0
        if family.is_gaussian:
            self.y_center, self.y_scale = map(float, _center_and_scale(table.y, weights))
        self._log_exposure = 0.0
        if table.offset is not None:
            self._log_exposure = float(np.log(np.average(np.exp(table.offset), weights=weights)))
        self._check_scales()
        taken = set(self.design.names)
        self.intercept_name, self.sigma_name = (
            f"({name})" if name in taken else name for name in ("intercept", "sigma")
        )

    def __len__(self) -> int:
        return len(self.center)

    def of(self, columns: Iterable[int]) -> np.ndarray:
        """The intercept, then the terms of these variables."""
        columns = np.fromiter(columns, dtype=np.int64)
        widths = self.widths[columns]
        offsets = np.repeat(self.bounds[columns] + widths - widths.cumsum(), widths)
        return np.concatenate([[0], offsets + np.arange(len(offsets))])

    def matrix(self, table: Table) -> np.ndarray:
        """Rows x terms."""
        x = np.ones((len(table), len(self)), order="F")
        x[:, 1:] = self._rebase(self.design.expand(table.values, self.fill))
        x -= self.center
        x /= self.scale
        x[:, self._constant] = 0  # as for an unseen level: these rows tell nothing of its effect
        return x

    def outcome(self, table: Table) -> np.ndarray:
        return (table.y - self.y_center) / self.y_scale

    def offset(self, table: Table) -> np.ndarray | None:
        return None if table.offset is None else table.offset - self._log_exposure

    def response(self, table: Table) -> tuple[np.ndarray, np.ndarray | None]:
        """What to fit, and its weights. Counts with an offset are rates, weighted by exposure."""
        if (offset := self.offset(table)) is None:
            return self.outcome(table), table.weights
        return table.y / np.exp(offset), table.row_weights * np.exp(offset)

    def to_frame(
        self, terms: np.ndarray, coefficients: np.ndarray, sigma: np.ndarray
    ) -> pd.DataFrame:
        """Standardized coefficients (terms x draws) as draws in the data's own units."""
        values = coefficients.T * (self.y_scale / self.scale[terms])
        values[:, 0] += self.y_center - self._log_exposure - values @ self.center[terms]
        self._switch_baselines(values, terms)
        known = self.design.terms
        names: list[Hashable] = [self.intercept_name, *(known[t - 1].name for t in terms[1:])]
        if self.family.is_gaussian:
            values, names = np.c_[values, sigma * self.y_scale], [*names, self.sigma_name]
        return pd.DataFrame(values, columns=pd.Index(names, tupleize_cols=False))

    def from_units(self, values: np.ndarray) -> np.ndarray:
        """Standardized coefficients (terms x draws) from draws x terms in the data's units."""
        values = values.copy()
        self._switch_baselines(values, np.arange(len(self)))
        coefficients = (values * (self.scale / self.y_scale)).T.copy()
        coefficients[0] += (values @ self.center - self.y_center) / self.y_scale
        coefficients[0] += self._log_exposure
        return coefficients

    def _find_commonest(
        self, expanded: np.ndarray, is_level: np.ndarray, table: Table
    ) -> dict[int, int]:
        """By column, the term of the commonest level, unless that is the first."""
        found = {}
        for column in np.unique(self.design.slots[is_level]).tolist():
            counts = weighed(expanded[:, self._levels(column)], table.weights).sum(axis=0)
            if counts.max() > table.n_effective - counts.sum():
                found[column] = int(self.bounds[column] + counts.argmax())
        return found

    def _levels(self, column: int) -> slice:
        """A category's columns in the design, which has no intercept."""
        return slice(self.bounds[column] - 1, self.bounds[column + 1] - 1)

    def _rebase(self, expanded: np.ndarray) -> np.ndarray:
        """In place, put the indicator of each first level where that of the commonest is."""
        for column, term in self.commonest.items():
            expanded[:, term - 1] = 1 - expanded[:, self._levels(column)].sum(axis=1)
        return expanded

    def _switch_baselines(self, values: np.ndarray, terms: np.ndarray) -> None:
        """In place, take draws x ``terms`` from either baseline to the other."""
        for column, term in self.commonest.items():
            for at in np.flatnonzero(terms == term):
                first, shift = at - (term - self.bounds[column]), values[:, at].copy()
                values[:, first : first + self.widths[column]] -= shift[:, None]
                values[:, at] = -shift
                values[:, 0] += shift

    def _check_scales(self) -> None:
        if self.y_scale > _LARGEST_OUTCOME:
            raise ValueError(
                f"y varies by about {self.y_scale:.0e}, so its squared errors are past the largest "
                "number. Give it in larger units."
            )
        ratios = np.abs(np.log(self.y_scale) - np.log(self.spread))
        if len(beyond := np.flatnonzero(ratios > np.log(_LARGEST_SLOPE))):
            names = name_some(self.design.terms[term].name for term in beyond)
            raise ValueError(
                f"The scale of {names} is so far from that of y that no number can hold a "
                "coefficient. Give it in other units."
            )


def _center_and_scale(
    values: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """In units of a power of two near the largest value, where no square is 0 or infinite."""
    low, high = values.min(axis=0), values.max(axis=0)
    unit = np.ldexp(0.5, np.frexp(np.maximum(-low, high))[1])
    deviations = values / unit
    n_rows = len(values) if weights is None else weights.sum()
    center = weighed(deviations, weights).sum(axis=0) / n_rows
    deviations -= center
    scale = np.sqrt(np.vecdot(weighed(deviations, weights).T, deviations.T) / max(1, n_rows - 1))
    return np.where(low < high, center * unit, low), np.where(low < high, scale * unit, 1.0)
