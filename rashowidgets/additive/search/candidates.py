"""The terms of a table, and a quick ranking of those that a model lacks."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy

import numpy as np

from rashowidgets.additive.solver.sample import AdditiveSample
from rashowidgets.additive.solver.terms import (
    BasisTerm,
    coarse_term,
    main_term,
    pair_term,
    side_profile,
    with_margins,
    with_steps,
)
from rashowidgets.runtime.job import current_job
from rashowidgets.table import Schema

_KNOTS, _PAIR_KNOTS = 1.6, 1.25
_SCREENED_CURVES = 3
_LOCKSTEP, _LOCKSTEP_COUNT, _LOCKSTEP_MOST = 0.998, 4, 3_000  # correlation; variables or rows


class CandidateTerms:
    """Knots depend on the variables alone, so folds share them."""

    def __init__(self, schema: Schema, sample: AdditiveSample, n_rows: float) -> None:
        self._variables, self._values, self._weights = (
            schema.variables,
            sample.values,
            sample.weights,
        )
        n_knots = int(np.clip(_KNOTS * n_rows ** (1 / 3), 7, 32))
        self._n_pair_knots = int(np.clip(_PAIR_KNOTS * n_rows**0.2, 4, 8))
        self.mains = []
        for column, variable in enumerate(schema.variables):
            current_job().check()
            cells = sample.values[:, column]
            self.mains.append(main_term(variable, column, cells, sample.weights, n_knots))
        for column in _in_lockstep(self.mains, sample):
            self.mains[column] = with_margins(self.mains[column])
        self._sides: dict[int, BasisTerm] = {}
        self._pairs: dict[tuple[int, int], BasisTerm] = {}

    def rank_mains(self, sample: AdditiveSample, predictor: np.ndarray) -> list[BasisTerm]:
        """Every variable's term, the most promising first."""
        residuals, curvatures = _working(sample, predictor)
        promise = []
        for term in self.mains:
            current_job().check()
            basis = term.basis[:, : term.n_own + _SCREENED_CURVES] if term.n_own else term.basis
            features = _features(sample, term, basis)
            squares = np.square(residuals @ features) / (curvatures @ np.square(features) + 1e-300)
            excess = (squares - 1).sum(axis=0).cumsum() / np.sqrt(np.arange(1, basis.shape[1] + 1))
            promise.append(excess.max() if term.n_own else excess[-1])
        return [self.mains[column] for column in _best_first(np.array(promise))]

    def rank_pairs(
        self,
        sample: AdditiveSample,
        predictor: np.ndarray,
        columns: Sequence[int],
        n_chosen: int,
        count: int,
    ) -> list[BasisTerm]:
        """The most promising pairs among some variables, of which the first are in the model."""
        if len(columns) < 2:
            return []
        sides = [self._side(column) for column in columns]
        kept = [slice(side.n_own + _SCREENED_CURVES if side.n_own else None) for side in sides]
        parts = [_features(sample, s, s.basis[:, k]) for s, k in zip(sides, kept, strict=True)]
        prior = np.concatenate([side_profile(s)[k] for s, k in zip(sides, kept, strict=True)])
        starts = np.cumsum([0, *(part.shape[1] for part in parts[:-1])])
        features = np.hstack(parts)
        squares, gains = np.square(features), np.zeros((2, len(sides), len(sides)))
        for residuals, curvatures in zip(*_working(sample, predictor), strict=True):
            # The noise is taken from the residuals, so that it needs no dispersion.
            curvatures = (
                curvatures * (np.square(residuals) / sample.weights).sum() / curvatures.sum()
            )
            scores = (features.T * residuals) @ features
            information = (scaled := squares.T * np.sqrt(curvatures)) @ scaled.T
            for gain, strength in zip(gains, (10, 100), strict=True):
                variances = np.outer(prior, prior) * strength / (curvatures.sum() or 1)
                ratios = 1 + variances * information
                each = np.square(scores) * variances / ratios - np.log(ratios)
                gain += np.add.reduceat(np.add.reduceat(each, starts, axis=0), starts, axis=1)
        firsts, seconds = np.triu_indices(len(sides), 1)
        best = _best_first(gains.max(axis=0)[firsts, seconds])
        # Near copies of the chosen variables would otherwise fill the list with the same pairs.
        outside = [i for i in best if seconds[i] >= n_chosen]
        inside = [i for i in best if seconds[i] < n_chosen][: count - min(len(outside), count // 4)]
        best = [*inside, *outside[: min(count - len(inside), count // 2)]]
        return [self._pair(columns[firsts[i]], columns[seconds[i]]) for i in best]

    def mains_of(self, terms: Iterable[BasisTerm]) -> list[BasisTerm]:
        return [self.mains[column] for term in terms for column in term.columns]

    def with_steps(self, jumps: Mapping[int, list[tuple[float, float]]]) -> "CandidateTerms":
        """These candidates, with more steps in some variables, alone and in pairs."""
        other = copy(self)
        other.mains, other._sides = list(self.mains), dict(self._sides)
        for column, own in jumps.items():
            about = own, self._values[:, column], self._weights
            other.mains[column] = with_steps(self.mains[column], *about)
            other._sides[column] = with_steps(self._side(column), *about)
        other._pairs = {key: pair for key, pair in self._pairs.items() if not jumps.keys() & key}
        return other

    def successor(self, term: BasisTerm, earlier: "CandidateTerms") -> tuple[BasisTerm, np.ndarray]:
        """Its term for one of ``earlier``, and the positions there of the old coefficients."""

        def positions(old: BasisTerm, new: BasisTerm) -> np.ndarray:
            return np.delete(np.arange(new.size), slice(old.n_own, new.n_own))

        if not term.is_pair:
            return self.mains[term.columns[0]], positions(term, self.mains[term.columns[0]])
        first, second = (positions(earlier._side(c), self._side(c)) for c in term.columns)
        width = self._side(term.columns[1]).size
        return self._pair(*term.columns), np.add.outer(first * width, second).ravel()

    def _side(self, column: int) -> BasisTerm:
        if column not in self._sides:
            variable, cells = self._variables[column], self._values[:, column]
            side = coarse_term(variable, column, cells, self._weights, self._n_pair_knots)
            self._sides.setdefault(column, side)
        return self._sides[column]

    def _pair(self, *columns: int) -> BasisTerm:
        key = min(columns), max(columns)
        if key not in self._pairs:
            self._pairs.setdefault(key, pair_term(*map(self._side, key)))
        return self._pairs[key]


def _in_lockstep(mains: list[BasisTerm], sample: AdditiveSample) -> list[int]:
    """The numbers that have several near copies, as the wavelengths of a spectrum have.

    Their lines are steep and cancel each other, so if one stopped at the end of its data before
    the others did, the sum would run away.
    """
    lines = [term for term in mains if len(term.profiles) > 1 and not term.knots[0].is_categorical]
    if not _LOCKSTEP_COUNT <= len(lines) <= _LOCKSTEP_MOST or len(sample) > _LOCKSTEP_MOST:
        return []
    cells = np.hstack([_features(sample, term, term.basis[:, :1]) for term in lines])
    cells /= np.sqrt(sample.weights @ np.square(cells) + 1e-300)
    counts = (np.abs((cells.T * sample.weights) @ cells) > _LOCKSTEP).sum(axis=0)
    return [t.columns[0] for t, n in zip(lines, counts, strict=True) if n >= _LOCKSTEP_COUNT]


def _working(sample: AdditiveSample, predictor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    means = sample.family.mean(predictor)
    curvatures = sample.curvatures(means)
    residuals = (sample.y - means) * sample.weights
    if sample.has_dispersion:
        curvatures = curvatures * (sample.pearson(predictor) / sample.total + 1e-300)
    return residuals, curvatures + 1e-300


def _features(sample: AdditiveSample, term: BasisTerm, basis: np.ndarray) -> np.ndarray:
    """Rows x the columns of ``basis``."""
    slots, shares = sample.entries(term.knots)
    return np.einsum("erc,er->rc", basis.take(slots, axis=0), shares)


def _best_first(promise: np.ndarray) -> list[int]:
    """Ties keep their order, whatever the rounding errors."""
    return np.argsort(-np.nan_to_num(promise).astype(np.float32), kind="stable").tolist()
