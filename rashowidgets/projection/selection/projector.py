"""Projecting and scoring any subset of the variables, once the reference is validated."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rashowidgets.models import Origin
from rashowidgets.projection.linalg import weighed
from rashowidgets.projection.model import ProjectedModel
from rashowidgets.projection.references.reference import Projection, Reference
from rashowidgets.projection.selection.forward import ForwardSearch
from rashowidgets.projection.validation.cross_validation import (
    Estimate,
    Validation,
    mean_with_error,
)
from rashowidgets.projection.validation.dominance import find_dominating
from rashowidgets.projection.validation.holdout import ELPD, FIT, PREDICTION
from rashowidgets.runtime.blas import one_blas_thread
from rashowidgets.runtime.notices import plural
from rashowidgets.solvers.glm.families import LOGISTIC
from rashowidgets.table import Table
from rashowidgets.table.weights import subset

_ROUNDING = 1e-7  # of a row's elpd: a model that equals the reference must count as doing so
_CACHE_BYTES = 100e6
GAIN_TO_KEEP = 0.95


class Evaluation(NamedTuple):
    """A subset's projection, and its cross-validated scores with the variables held fixed."""

    projection: Projection
    by_holdout: list[np.ndarray]
    scores: np.ndarray


class Projector:
    """The reference on the whole table together with its validation. Subsets are *columns*.

    Attributes
    ----------
    dominating : ndarray
        Positions among the validated rows of those that no `difference` counts.
    gain : float
        The reference's elpd less that of no variable; NaN unless that is over a standard error.
    """

    origin: Origin | None = None  # set once the search has ended

    def __init__(self, table: Table, reference: Reference, validation: Validation) -> None:
        self.table, self.reference, self.validation = table, reference, validation
        self.statistics = {"elpd": ELPD, "accuracy" if self.has_classes else "mse": FIT}
        self._null_divergence = reference.project([]).divergence
        self._evaluated: dict[frozenset[int], Evaluation] = {}
        self._null = self.evaluate(()).scores
        harshest = self._harshest_elpd(validation.reference_scores)
        self._set_aside(find_dominating(harshest, self._null[ELPD]))

    def _set_aside(self, dominating: np.ndarray) -> None:
        self.dominating = dominating
        gain, se = self.estimate("elpd", -self.difference(self._null))
        self.gain = gain if gain > se + _ROUNDING * self.table.n_effective else np.nan
        self._null_distance = self._distance(self._null)

    def look_for_dominating(self, scores: np.ndarray) -> bool:
        """Whether a submodel shows more dominating rows, by doing far worse than a constant."""
        if np.isnan(self.gain):  # dropping the failures of noise could pass for a gain
            return False
        others = np.delete(np.arange(scores.shape[1]), self.dominating)
        elpd, null = scores[ELPD], self._null[ELPD]
        found = others[find_dominating(elpd[others], null[others])]
        # Where the reference does well, the row is fair evidence against the submodel.
        found = found[np.maximum(elpd, self.validation.reference_scores[ELPD])[found] < null[found]]
        if len(found):
            self._set_aside(np.r_[self.dominating, found])
        return bool(len(found))

    @property
    def has_classes(self) -> bool:
        return self.reference.family.code == LOGISTIC

    @cached_property
    def search(self) -> ForwardSearch:
        return ForwardSearch(self.reference)

    @one_blas_thread()
    def evaluate(self, columns: Sequence[int]) -> Evaluation:
        if (found := self._evaluated.get(frozenset(columns))) is not None:
            return found
        columns = sorted(columns)
        projection = self.reference.project(columns, exact=False)
        parts = [
            holdout.score_projection(projection)
            if holdout.reference is self.reference
            else holdout.score_subset(columns, len(self.validation.rows))
            for holdout in self.validation.holdouts
        ]
        found = Evaluation(projection, parts, self.validation.merge(parts))
        size = projection.coefficients.nbytes + 2 * found.scores.nbytes
        if len(self._evaluated) * size > _CACHE_BYTES:
            self._evaluated = {}
        self._evaluated[frozenset(columns)] = found
        return found

    @one_blas_thread()
    def model(self, columns: Sequence[int]) -> ProjectedModel:
        projection, _, scores = self.evaluate(columns)
        lost_power, terms = self.lost_power(projection), self.reference.terms.of(columns)
        if not projection.is_exact:
            projection = self.reference.project(sorted(columns))
        ordered = projection.coefficients[np.searchsorted(projection.terms, terms)]
        model = ProjectedModel(
            self.table.schema,
            columns,
            self.reference.terms,
            projection._replace(terms=terms, coefficients=ordered),
            error=self._error(scores),
            lost_power=lost_power,
        )
        model.origin = self.origin
        return model

    def models(self, subsets: Sequence[Sequence[int]], keys: list[int]) -> list[ProjectedModel]:
        return [self.model(subsets[key]) for key in keys]

    def record(self, columns: Sequence[int]) -> dict[str, Any]:
        """A subset's row in ``models_.to_frame()``."""
        projection, _, scores = self.evaluate(columns)
        return {
            "variables": tuple(self.table.schema.names[column] for column in columns),
            "size": len(columns),
            "error": self._error(scores),
            "lost_power": self.lost_power(projection),
        }

    @property
    def error_name(self) -> str:
        without = f" without {plural(len(self.dominating), 'dominating row')}"
        return f"{self.validation.method} log loss" + without * bool(len(self.dominating))

    def _error(self, scores: np.ndarray) -> float:
        """It ranks the models, which a dominating row would do alone."""
        ordinary = np.delete(np.arange(scores.shape[1]), self.dominating)
        weights = subset(self.validation.row_weights, ordinary)
        return float(-np.average(scores[ELPD, ordinary], weights=weights))

    def lost_power(self, projection: Projection) -> float:
        """The lost explanatory power of Dupuis and Robert (2003)."""
        return float(min(1, projection.divergence / max(self._null_divergence, 1e-300)))

    def units(self, statistic: str, scores: np.ndarray) -> np.ndarray:
        """Independent values whose mean is the statistic. The elpd is a sum over the table."""
        factor = self.table.n_effective if statistic == "elpd" else 1
        return factor * self.validation.units(scores[self.statistics[statistic]])

    def estimate(self, statistic: str, scores: np.ndarray) -> Estimate:
        return mean_with_error(self.units(statistic, scores))

    def difference(self, scores: np.ndarray, others: np.ndarray | None = None) -> np.ndarray:
        """Row by row, from ``others`` or the reference's scores; 0 where a row dominates."""
        gaps = scores - (self.validation.reference_scores if others is None else others)
        gaps[:, self.dominating] = 0
        return gaps

    def summary(self, scores: np.ndarray) -> dict[str, float]:
        """Each statistic and its difference from the reference's, with standard errors."""
        found = {}
        for suffix, values in (("_diff", self.difference(scores)), ("", scores)):
            for statistic in self.statistics:
                name = statistic + suffix
                found[name], found[f"{name}_se"] = self.estimate(statistic, values)
        return found

    def is_close(self, scores: np.ndarray) -> bool:
        """Whether the elpd is within a standard error of the reference's, and keeps its gain."""
        difference, se = self.estimate("elpd", self.difference(scores))
        allowed = np.fmin(se, (1 - GAIN_TO_KEEP) * self.gain)
        return bool(difference + allowed >= -_ROUNDING * self.table.n_effective)

    def mismatch(self, scores: np.ndarray) -> float:
        """How far held-out predictions are from the reference's: 1 with no variable, 0 at best.

        It estimates the share of the gain that is lost, free of the noise in the outcomes.
        """
        return np.nan if np.isnan(self.gain) else self._distance(scores) / self._null_distance

    def _distance(self, scores: np.ndarray) -> float:
        """The KL divergence at unit noise, summed over the rows."""
        family = self.reference.family
        own, other = self._predictor(self.validation.reference_scores), self._predictor(scores)
        slope = family.mean(own)
        divergences = family.cumulant(other) - family.cumulant(own) - slope * (other - own)
        divergences = weighed(divergences, self.validation.row_weights)
        return max(float(np.delete(divergences, self.dominating).sum()), 1e-300)

    def _harshest_elpd(self, scores: np.ndarray) -> np.ndarray:
        """Each row's elpd, or that of its prediction taken as certain if that is lower.

        Wide uncertainty can excuse a wild prediction, which a submodel then makes with confidence.
        """
        reference, terms = self.reference, self.reference.terms
        y, sigma = terms.outcome(self.table)[self.validation.rows], np.median(reference.sigma)
        certain = reference.family.log_density(y, self._predictor(scores)[:, None], sigma[None])
        return np.minimum(scores[ELPD], certain[:, 0] - np.log(terms.y_scale))

    def _predictor(self, scores: np.ndarray) -> np.ndarray:
        """The held-out predictions on the scale of the standardized linear predictor."""
        terms, family = self.reference.terms, self.reference.family
        means = (scores[PREDICTION] - terms.y_center) / terms.y_scale
        return family.link(family.inside(means, 10**12))

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_evaluated": {}}
