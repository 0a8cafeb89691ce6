"""The whole search, from a table to the fits that are about as good as the best."""

from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from rashowidgets.additive.search.background import with_background
from rashowidgets.additive.search.candidates import CandidateTerms
from rashowidgets.additive.search.checks import (
    choose_caution,
    count_pairs,
    pair_pool,
    worth_checking,
)
from rashowidgets.additive.search.jumps import with_jumps
from rashowidgets.additive.search.neighbors import Neighbors
from rashowidgets.additive.search.rounds import Searcher, merit
from rashowidgets.additive.search.stepwise import Rules
from rashowidgets.additive.settings import AdditiveSettings
from rashowidgets.additive.solver.fitting import Fit, TermPool, null_fit
from rashowidgets.additive.solver.sample import AdditiveSample
from rashowidgets.additive.solver.terms import INTERCEPT, Priors
from rashowidgets.runtime.job import current_job
from rashowidgets.runtime.notices import muted
from rashowidgets.runtime.parallel import parallel_map
from rashowidgets.table import Table
from rashowidgets.table.folds import Fold, make_folds

MAX_MODELS = 50
SEARCH_ROWS, _SEARCH_CELLS, _LEAST_SEARCH_ROWS = 100_000, 20_000_000, 5_000
_ROWS_FOR_PAIRS = 100
_JUMP_ROUNDS = 3
_MOST_SWAPS = 4
_READABLE = 20
_CHANCE = 8.0  # in deviance: about 2.8 standard errors of one effect
_NEGLIGIBLE = 0.01
_BATCH = 10


class Member(NamedTuple):
    """A fit, with its penalized error."""

    error: float
    fit: Fit


class AdditiveRun:
    """A search. It begins with a first model, and wherever `finish` is stopped, `good` answers.

    Attributes
    ----------
    rows : ndarray or None
        Of a very long table, those on which terms are tried before the last round.
    n_pairs : int
        How many pairs held up on other rows.
    is_full : bool
        Whether more good models were found than are kept.
    """

    def __init__(self, table: Table, settings: AdditiveSettings) -> None:
        current_job().stage("Choosing variables")
        self.table, self.settings, self.n_pairs, self.is_full = table, settings, 0, False
        self.sample = AdditiveSample.of(table, settings.family)
        self.rows = _search_rows(table, settings.seed)
        part = self.sample if self.rows is None else self.sample.take(self.rows)
        candidates = CandidateTerms(table.schema, part, self.sample.total)
        self.searcher = Searcher(part, candidates, settings, null_fit(part))
        self.whole = self.searcher if self.rows is None else self.searcher.on(self.sample)
        self._keep(next(self.searcher.choose_variables(self.searcher.null)))

    def finish(self) -> None:
        if self.table.grouping in ("given", "subjects"):
            self._weigh_groups()
        for fit in self.searcher.choose_variables(self._best):
            self._keep(fit)
        self._keep(with_background(self.searcher, self._best))
        self._add_jumps()
        if self.settings.max_pairs and self.searcher.sample.total >= _ROWS_FOR_PAIRS:
            self._add_pairs()
        if self.n_pairs:
            self._add_jumps()
        self._list_neighbors()

    def good(self) -> list[Member]:
        """The members within `epsilon` of the best, best first."""
        ranked = sorted(self._members, key=lambda member: member.error)
        bound = ranked[0].error + self.epsilon
        good = [member for member in self._members if member.error <= bound]
        surplus = [member for member in good if member is not ranked[0]][MAX_MODELS - 1 :]
        self.is_full |= bool(surplus)
        return [m for m in ranked if m.error <= bound and not any(m is other for other in surplus)]

    @property
    def epsilon(self) -> float:
        """By default the larger of a difference that chance could make, and a negligible one."""
        if self.settings.epsilon is not None:
            return self.settings.epsilon
        fit = self._members[0].fit
        negligible = _NEGLIGIBLE * self.whole.scale(fit.deviance)
        return self.sample.as_error(max(_CHANCE * fit.dispersion, negligible))

    def describe(self) -> list[str]:
        """Sentences on what a user might not expect of the models."""
        notes = []
        if self.rows is not None:
            notes.append(f"To save time, its first choices were made on {len(self.rows):,} rows.")
        if sum(term.is_background for term in self._members[0].fit.priors) > _READABLE:
            notes.append(
                "Many weak effects predict better here than a few strong ones, so the models are "
                "large. Set max_size for smaller ones."
            )
        return notes

    def _weigh_groups(self) -> None:
        if folds := self._folds():
            current_job().stage("Checking on other groups", len(folds))
            caution = choose_caution(self.searcher, folds, self.settings.n_jobs)
            self.searcher, self.whole = (
                replace(each, caution=caution) for each in (self.searcher, self.whole)
            )
            self._best = self.searcher.null
            current_job().stage("Choosing variables")

    def _add_jumps(self) -> None:
        for _ in range(_JUMP_ROUNDS):
            if (found := with_jumps(self.searcher, self._best)) is None:
                return
            self.searcher, fit = found
            self.whole = replace(self.whole, candidates=self.searcher.candidates)
            self._keep(self.searcher.improve(fit, self.searcher.pool(fit, ()), self.n_pairs)[0])

    def _add_pairs(self) -> None:
        job, searcher, fit, most = current_job(), self.searcher, self._best, self.settings.max_pairs
        job.stage("Looking for pairs")
        pool = pair_pool(searcher, fit, most)
        sweep, rules = searcher.sweep(pool, fit.priors), searcher.rules(fit, pool.dispersion)
        most = min(most, worth_checking(sweep, len(fit.columns)))
        if not most or not (folds := self._folds()):
            return
        job.stage("Checking pairs on other rows", len(folds))
        self.n_pairs = count = count_pairs(searcher, fit, most, folds, self.settings.n_jobs)
        if count:
            self._keep(fit := searcher.step(sweep, replace(rules, max_pairs=count)))
            # All the rows support a few more than a fold did, and some show only beside the first.
            self.n_pairs = min(count + count // 2, self.settings.max_pairs)
        if self.n_pairs > count:
            job.stage("Looking for pairs")
            pool = pair_pool(searcher, fit, self.n_pairs - count)
            self._keep(searcher.improve(fit, pool, self.n_pairs)[0])

    def _list_neighbors(self) -> None:
        job, whole = current_job(), self.whole
        job.stage("Listing other good models", 2 * MAX_MODELS)
        fit = self._on_all_rows(self._best)
        pool = whole.pool(fit, self.searcher.screen(self._best))
        fit = whole.improve(fit, pool, self.n_pairs)[0]
        rules = whole.rules(fit, pool.dispersion, self.n_pairs)
        self._members = [best := self._fit_member(pool, rules, fit.priors)]
        room = self.epsilon / self.sample.as_error(pool.dispersion)
        around = Neighbors(whole.sweep(pool, best.fit.priors), rules, room)
        for _ in range(_MOST_SWAPS):
            priors = around.better()
            if (
                priors is None
                or (other := self._fit_member(pool, rules, priors)).error >= best.error
            ):
                break
            self._members = [best := other]
            around = Neighbors(whole.sweep(pool, priors), rules, room)
        waiting = islice(around, 2 * MAX_MODELS)
        while not self.is_full and (batch := list(islice(waiting, _BATCH))):
            self._members += parallel_map(
                self._fit_member, batch, (pool, rules), self.settings.n_jobs, local=True
            )
            self.good()

    def _fit_member(self, pool: TermPool, rules: Rules, priors: Priors) -> Member:
        fit = self.whole.fit(pool, priors, 1e-3)
        # A part of the background is charged as the whole, which shaped its prior.
        return self._member(replace(fit, background_volume=self._best.background_volume), rules)

    def _member(self, fit: Fit, rules: Rules) -> Member:
        error = self.sample.as_error(merit(fit, rules) * fit.dispersion)
        return Member(error, replace(fit, predictor=np.empty(0)))

    def _keep(self, fit: Fit) -> None:
        rules = self.searcher.rules(fit, fit.dispersion)
        self._best, self._members = fit, [self._member(self._on_all_rows(fit), rules)]

    def _on_all_rows(self, fit: Fit) -> Fit:
        """Drawing more of a rare class moved the intercepts alone."""
        if self.rows is None:
            return fit
        shift = self.whole.null.coefficients[INTERCEPT] - self.searcher.null.coefficients[INTERCEPT]
        shift *= self.table.schema.classes is not None
        fit = replace(
            fit, coefficients=fit.coefficients | {INTERCEPT: fit.coefficients[INTERCEPT] + shift}
        )
        predictor = fit.predict(self.sample)
        return replace(fit, predictor=predictor, deviance=self.sample.deviance(predictor))

    def _folds(self) -> list[Fold]:
        """None if there are too few rows or groups to part."""
        table = self.table if self.rows is None else self.table.take(self.rows)
        n_rows, seed = table.n_effective, self.settings.seed
        try:
            with muted():
                folds = make_folds(table, 5 if n_rows < 1_500 else 3, seed, by_content=True)
        except ValueError:
            return []
        return folds if n_rows < 20_000 else folds[:1]


def _search_rows(table: Table, seed: int) -> np.ndarray | None:
    """A random part of a long table, in which each class has an equal share or all its rows."""
    most = int(np.clip(_SEARCH_CELLS / table.values.shape[1], _LEAST_SEARCH_ROWS, SEARCH_ROWS))
    if len(table) <= most:
        return None
    rng, classes = np.random.default_rng(seed), table.schema.classes
    strata = (
        [np.flatnonzero(table.y == k) for k in range(len(classes))]
        if classes is not None
        else [np.arange(len(table))]
    )
    drawn: list[np.ndarray] = []
    for rows in sorted(strata, key=len):
        share = (most - sum(map(len, drawn))) // (len(strata) - len(drawn))
        drawn.append(rng.permutation(rows)[:share])
    return np.sort(np.concatenate(drawn))
