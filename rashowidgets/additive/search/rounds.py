"""One round of the search: approximate the likelihood, choose terms on that, and fit them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from rashowidgets.additive.search.candidates import CandidateTerms
from rashowidgets.additive.search.stepwise import Rules, Sweep, TermSelection
from rashowidgets.additive.settings import AdditiveSettings
from rashowidgets.additive.solver.constraints import monotone_bounds
from rashowidgets.additive.solver.fitting import Fit, Subproblem, TermPool, null_fit
from rashowidgets.additive.solver.sample import AdditiveSample
from rashowidgets.additive.solver.terms import BasisTerm, Priors

_VARIABLE_COST, _PAIR_COST = 1.0, 2.0  # the least, in twice the log evidence
_NEGLIGIBLE = 0.001
_POOL_COEFFICIENTS = 700
_ROUGH_TOLERANCE = 0.05
_MOST_ROUNDS = 5


@dataclass(frozen=True)
class Searcher:
    """The rows, and what the user allows.

    ``caution`` multiplies the dispersion: above 1, a row counts for less than an independent one.
    """

    sample: AdditiveSample
    candidates: CandidateTerms
    settings: AdditiveSettings
    null: Fit
    caution: float = 1.0

    def on(self, sample: AdditiveSample) -> "Searcher":
        return replace(self, sample=sample, null=null_fit(sample))

    def dispersion(self, fit: Fit) -> float:
        sample = self.sample
        if not sample.has_dispersion:
            return self.caution
        spare = max(sample.total - fit.degrees, 0.05 * sample.total)
        least = 1e-5 * sample.pearson(self.null.predictor) / sample.total
        is_constant = least <= 1e-30 * np.square(sample.y).max()
        return self.caution * (
            1.0 if is_constant else max(sample.pearson(fit.predictor) / spare, least)
        )

    def rules(self, fit: Fit, dispersion: float, max_pairs: int = 0) -> Rules:
        negligible = _NEGLIGIBLE * self.scale(fit.deviance) / dispersion
        costs = (
            max(_VARIABLE_COST, 2 * self._log_odds(fit), negligible),
            max(_PAIR_COST, 2 * negligible),
        )
        return Rules(self.settings.max_size, max_pairs, self.settings.keep, *costs)

    def _log_odds(self, fit: Fit) -> float:
        """Against a variable's being of use. Where few of many are, some fit by chance."""
        n_chosen = len(_chosen(fit))
        return np.log(max((len(self.candidates.mains) - n_chosen) / (n_chosen + 1), 1))

    def scale(self, deviance: float) -> float:
        """What a change of the deviance is small or large beside: the part explained, or left."""
        return max(min(self.null.deviance - deviance, deviance), 0.0)

    def sweep(self, pool: TermPool, priors: Priors) -> Sweep:
        largest = 1e4 * self.null.deviance / self.sample.total if self.sample.is_gaussian else 30.0
        return Sweep(pool, priors, largest)

    def fit(self, pool: TermPool, priors: Priors, tolerance: float = _ROUGH_TOLERANCE) -> Fit:
        return pool.fit(priors, monotone_bounds(priors, self.settings.monotone), tolerance)

    def screen(self, fit: Fit) -> list[BasisTerm]:
        """The variables that a round can afford to judge exactly."""
        mains = self.candidates.mains
        most = _POOL_COEFFICIENTS / max(1, len(self.sample.y) / 4) ** 0.5
        if sum(term.size for term in mains) <= most:
            return mains
        ranked = self.candidates.rank_mains(self.sample, fit.predictor)
        ranked = [term for term in ranked if term not in fit.priors]
        room = most - min(sum(term.size for term in fit.priors), most / 2)
        return ranked[: 1 + np.cumsum([term.size for term in ranked]).searchsorted(room)]

    def pool(self, fit: Fit, terms: Iterable[BasisTerm]) -> TermPool:
        kept = [self.candidates.mains[column] for column in sorted(self.settings.keep)]
        terms = [*kept, *terms]
        terms += self.candidates.mains_of(term for term in terms if term.is_pair)
        return TermPool(self.sample, terms, fit, self.dispersion(fit))

    def step(self, sweep: Sweep, rules: Rules) -> Fit:
        """Choose among the terms of a sweep's pool, and fit the choice."""
        terms = [term for term in sweep.pool.design.terms[1:] if not term.is_background]
        while True:
            fit = self.fit(sweep.pool, TermSelection(sweep, rules, terms).run())
            # The approximation does not know the bounds, which can flatten what it chose.
            if not (useless := self._flattened(sweep.pool, fit, rules)):
                break
            for term in useless:
                sweep.put(term, None)
                terms.remove(term)
        return replace(fit, degrees=sweep.degrees() + self._log_odds(fit) * len(_chosen(fit)))

    def _flattened(self, pool: TermPool, fit: Fit, rules: Rules) -> list[BasisTerm]:
        useless = []
        for term in fit.priors:
            (column, *_) = term.columns
            if (
                column in self.settings.monotone
                and column not in self.settings.keep
                and not term.is_background
            ):
                effects = fit.coefficients[term] @ term.basis.T
                if pool.information * (np.square(effects) @ term.mass).sum() < rules.variable_cost:
                    useless.append(term)
        return useless

    def improve(self, fit: Fit, pool: TermPool, max_pairs: int = 0) -> tuple[Fit, float]:
        """The better of ``fit`` and what one round makes of it, and how much that gained."""
        rules = self.rules(fit, pool.dispersion, max_pairs)
        before = Subproblem(pool, fit.priors).solve(0, most_steps=0)
        after = self.step(self.sweep(pool, fit.priors), rules)
        gain = merit(before, rules) - merit(after, rules)
        # Where classes are separated, the approximation undervalues what separates them.
        if gain < -1 and fit.priors and self.settings.keep <= set(fit.columns):
            return replace(self.fit(pool, fit.priors), degrees=fit.degrees), 0.0
        return after, gain

    def choose_variables(self, fit: Fit) -> Iterator[Fit]:
        """Better and better fits, without pairs."""
        for _ in range(_MOST_ROUNDS):
            fit, gain = self.improve(fit, self.pool(fit, self.screen(fit)))
            yield fit
            if gain < 3 + 0.01 * self.scale(fit.deviance) / fit.dispersion:
                return


def merit(fit: Fit, rules: Rules) -> float:
    """Minus twice the log evidence, plus the costs of the terms. Lower is better."""
    return fit.objective + sum(cost(term, rules) for term in fit.priors)


def cost(term: BasisTerm, rules: Rules) -> float:
    return 0.0 if term.is_background else rules.pair_cost if term.is_pair else rules.variable_cost


def _chosen(fit: Fit) -> list[BasisTerm]:
    return [term for term in fit.priors if not (term.is_pair or term.is_background)]
