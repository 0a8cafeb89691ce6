"""Where a reference comes from: the built-in sampler, the user's draws or another estimator."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from rashowidgets.models.weighted_fit import fit_weighted
from rashowidgets.projection.references.outside import read_draws
from rashowidgets.projection.references.reference import PointReference, Reference
from rashowidgets.projection.sampling.convergence import Convergence
from rashowidgets.projection.sampling.sampler import N_CHAINS, global_scale, sample
from rashowidgets.projection.settings import check_draw_count
from rashowidgets.projection.terms import Terms
from rashowidgets.runtime.job import Job, current_job
from rashowidgets.runtime.parallel import parallel_map
from rashowidgets.solvers.glm.families import LOGISTIC, Univariate
from rashowidgets.table import Table
from rashowidgets.table.copies import row_hashes
from rashowidgets.table.weights import subset

_DRAWS_TO_DIAGNOSE = 2000
_LONG_FROM = 400  # rows for each term
_DRAWS_OF_A_REFIT, _LONGEST_REFIT = 400, 600
_INNER_FOLDS = 5


@dataclass
class ReferenceSource(ABC):
    """Fits the reference to the whole table, and again to the training rows of a fold."""

    family: Univariate
    seed: int
    n_jobs: int | None
    convergence: Convergence | None = field(default=None, init=False)

    has_posterior = True
    can_refit = True
    is_thread_safe = True

    @abstractmethod
    def fit(self, table: Table) -> Reference: ...

    @abstractmethod
    def refit(self, table: Table, fold: int) -> Reference: ...

    def predict(self, reference: Reference, training: Table, x: np.ndarray) -> np.ndarray:
        """New rows x draws of the linear predictor, under a reference fitted to ``training``."""
        if reference.coefficients is None:
            raise ValueError(
                "refit must return coefficients: means of the training rows predict no others."
            )
        return x @ reference.coefficients


@dataclass
class Horseshoe(ReferenceSource):
    expected_nonzero: float
    n_draws: int
    max_iterations: int | None
    deadline: float

    def fit(self, table: Table) -> Reference:
        # On a long table sweeps are dear and mix well, so half as many usually pass.
        n_terms = sum(max(1, len(variable.categories)) for variable in table.schema.variables)
        is_long = table.n_repeated >= _LONG_FROM * max(n_terms, 20) and not self.family.is_gaussian
        n_kept = max(self.n_draws, _DRAWS_TO_DIAGNOSE // (1 + is_long))
        reference = self._sample(table, 0, n_kept, self.max_iterations)
        if time.monotonic() < self.deadline:  # then there is time for a whole refit, if for any
            self.deadline = np.inf
        return reference

    def refit(self, table: Table, fold: int) -> Reference:
        assert self.convergence
        assert self.convergence.n_iterations
        # A refit serves only predictions, which settle far sooner than the slowest parameter.
        iterations = min(self.convergence.n_iterations // 4, _LONGEST_REFIT)
        with Job(quiet=True):
            return self._sample(table, fold + 1, _DRAWS_OF_A_REFIT, iterations)

    def _sample(self, table: Table, fold: int, n_kept: int, iterations: int | None) -> Reference:
        distinct = _merge_repeated(table)
        terms = Terms(distinct, self.family)
        x, (y, weights) = terms.matrix(distinct), terms.response(distinct)
        n_variables = len(table.schema.names)
        posterior = sample(
            *(self.family, x, y),
            tau0=global_scale(self.family, y, n_variables, self.expected_nonzero, weights),
            seed=np.random.SeedSequence([self.seed, fold]),
            n_draws=2 * -(-n_kept // (2 * N_CHAINS)),
            max_iterations=iterations,
            until_converged=fold == 0,
            deadline=self.deadline,
            n_jobs=self.n_jobs,
            weights=weights,
        )
        self.convergence = posterior.convergence or self.convergence
        draws = _thin(posterior.draws.reshape(-1, len(terms) + 1), self.n_draws)
        sigma, coefficients = draws[:, -1].astype(float), draws[:, :-1].astype(float).T
        if distinct is not table:
            x, weights = terms.matrix(table), terms.response(table)[1]
        return Reference(terms, x, sigma, coefficients, row_weights=weights)


@dataclass
class OutsideDraws(ReferenceSource):
    draws: Any
    user_refit: Callable[..., Any] | None
    n_draws: int | None

    is_thread_safe = False

    def __post_init__(self) -> None:
        self.can_refit = self.user_refit is not None

    def fit(self, table: Table) -> Reference:
        reference, self.convergence = self._read(self.draws, table)
        return reference

    def refit(self, table: Table, fold: int) -> Reference:
        assert self.user_refit
        draws = self.user_refit(table.rows().frame, table.labels, **table.fit_params)
        return self._read(draws, table)[0]

    def _read(self, draws: Any, table: Table) -> tuple[Reference, Convergence | None]:
        terms = Terms(table, self.family)
        found = read_draws(draws, terms, table)
        values, sigma = (_thin(each, self.n_draws) for each in (found.values, found.sigma))
        check_draw_count(table, len(sigma))
        x, sigma = terms.matrix(table), sigma / terms.y_scale
        weights = terms.response(table)[1]
        if not found.are_row_means:
            return Reference(
                terms, x, sigma, terms.from_units(values), None, weights
            ), found.convergence
        means = self.family.inside((values.T - terms.y_center) / terms.y_scale, 10**12)
        predictors, offset = self.family.link(means), terms.offset(table)
        if offset is not None:  # The given means are of counts.
            predictors = predictors - offset[:, None]
        return Reference(terms, x, sigma, None, predictors, weights), found.convergence


@dataclass
class OtherEstimator(ReferenceSource):
    """Projects predictions made out of fold, since a flexible model's fit repeats the noise."""

    estimator: Any
    n_draws: int

    has_posterior = False

    def fit(self, table: Table) -> Reference:
        current_job().stage("Fitting the reference model", _INNER_FOLDS)
        return self.refit(table, -1)

    def refit(self, table: Table, fold: int) -> Reference:
        terms, rng = Terms(table, self.family), np.random.default_rng([self.seed, fold + 1])
        x, (y, weights) = terms.matrix(table), terms.response(table)
        parts = deal(table, np.arange(len(table)), _INNER_FOLDS, rng)

        def predict_part(test: np.ndarray) -> np.ndarray:
            train = np.delete(np.arange(len(x)), test)
            return self._fit_predict(x[train], y[train], subset(weights, train), x[test])

        predictor = np.empty(len(x))
        found = parallel_map(predict_part, parts, n_jobs=self.n_jobs, local=True)
        predictor[np.concatenate(parts)] = np.concatenate(found)
        sigma = 1.0
        if self.family.is_gaussian:
            sigma = np.sqrt(np.average((y - predictor) ** 2, weights=weights)) + 1e-6
        return PointReference(terms, x, sigma, predictor, self.n_draws, rng, weights)

    def predict(self, reference: Reference, training: Table, x: np.ndarray) -> np.ndarray:
        return self._fit_predict(reference.x, *reference.terms.response(training), x)[:, None]

    def _fit_predict(
        self, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None, new_x: np.ndarray
    ) -> np.ndarray:
        estimator = clone(self.estimator)
        unseeded = (k for k, v in estimator.get_params().items() if v is None)
        estimator.set_params(**{k: self.seed for k in unseeded if k.endswith("random_state")})
        if np.ptp(y) == 0:
            mean = np.full(len(new_x), y[0])
        elif self.family.code == LOGISTIC:
            fit_weighted(estimator, x[:, 1:], y.astype(int), weights)
            mean = estimator.predict_proba(new_x[:, 1:])[:, 1]
        else:
            mean = np.ravel(fit_weighted(estimator, x[:, 1:], y, weights).predict(new_x[:, 1:]))
        return self.family.link(self.family.inside(mean, len(x)))


def deal(
    table: Table, rows: np.ndarray, n_parts: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Share out rows at random, with groups kept whole or else the outcomes spread evenly."""
    if table.groups is None:
        shuffled = rng.permutation(rows)
        rows = shuffled[np.argsort(table.y[shuffled], kind="stable")]
        turns = np.arange(len(rows))
    else:
        present, codes = np.unique(table.groups[rows], return_inverse=True)
        turns = rng.permutation(len(present))[codes]
    if turns.max() == 0 and len(rows) == len(table):
        raise ValueError("A fold has one row or group to train on. Use more rows, or more folds.")
    return [rows[turns % n_parts == part] for part in range(min(n_parts, turns.max() + 1))]


def _merge_repeated(table: Table) -> Table:
    """Counted rows, or many copied ones, as distinct rows with weights, ordered by their contents.

    The likelihood is the same. A chain magnifies rounding, so only this gives both the same draws.
    """
    if table.counts is None and not (table.grouping == "copies" and table.needs_groups):
        return table
    cells = table.values if table.offset is None else np.c_[table.values, table.offset]
    _, firsts, places, _ = np.unique_all(row_hashes(cells, table.y))
    return replace(table.take(firsts), weights=np.bincount(places, table.row_weights))


def _thin(draws: np.ndarray, n_draws: int | None) -> np.ndarray:
    if n_draws is None or n_draws >= len(draws):
        return draws
    return draws[np.arange(n_draws) * len(draws) // n_draws]
