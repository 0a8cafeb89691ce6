"""Choosing a fairer model on half of the rows, and confirming it on the other half."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from rashowidgets.models import Model
from rashowidgets.multiplicity.evidence import Evidence
from rashowidgets.multiplicity.fairness.paired import Change, GroupMeans
from rashowidgets.multiplicity.fairness.rates import group_rates
from rashowidgets.multiplicity.groups import Groups
from rashowidgets.runtime.blas import one_blas_thread
from rashowidgets.runtime.job import current_job

FEWEST_ROWS = 15  # that a group is worth in each half, to take part in a gap
_RATE_SHARE, _RATE_POINTS = 0.1, 0.01  # how far a rate may miss: of the rarer decision, and at most
_ERROR_SHARE, _ERROR_POINTS = 0.25, 0.03
_SQUARED_ERROR_SHARE = 0.1
_SURE = 3.0  # standard errors, beyond which a model is as likely to be confirmed as any
_CELLS_AT_ONCE = 100_000
_UNKNOWN = Change(np.nan, np.nan, np.nan)

OTHER_RATE, NO_SMALLER, WORSE, RUNNER_UP, CHOSEN = VERDICTS = (
    "cannot match the rate",
    "gap no smaller",
    "error too high",
    "less promising",
    "chosen",
)


class Matched(NamedTuple):
    """A model's decisions for each of ``groups.rows``, at a cutoff that gives this ``rate``."""

    decided: np.ndarray
    cutoff: float = np.nan
    rate: float = np.nan


@dataclass
class Trial:
    """The outcome for one gap. Pairs are of the reference and of the chosen model."""

    gap: str
    max_error_increase: float
    is_compared: np.ndarray  # for each group
    obstacle: str = ""  # why nothing could be compared
    searched: pd.DataFrame = field(default_factory=pd.DataFrame)
    start: tuple[float, float] = (np.nan, np.nan)  # the reference's gap and error, when choosing
    chosen: int | None = None
    gaps: tuple[float, float] = (np.nan, np.nan)
    errors: tuple[float, float] = (np.nan, np.nan)
    gap_change: Change = _UNKNOWN
    error_change: Change = _UNKNOWN
    is_fairer: bool = False
    is_as_good: bool = False

    @property
    def is_confirmed(self) -> bool:
        return self.is_fairer and self.is_as_good


class FairerSearch:
    """What the trials of all gaps share: the two halves, and every model at the reference's rate.

    Cutoffs are set on all the rows, since that looks at neither targets nor groups.
    """

    def __init__(
        self, evidence: Evidence, groups: Groups, models: Sequence[Model], reference: Model
    ) -> None:
        self.evidence, self.groups, self.models = evidence, groups, models
        self.truth = evidence.compact(evidence.truth[groups.rows])
        self.halves = _halves(groups, evidence.seed)
        self.positive, decided = evidence.positive, evidence.decisions([reference])[0]
        if self.positive is None and evidence.classes is not None:
            rates = group_rates(evidence, [reference])["positive_rate"][0]
            self.positive = int(np.ptp(rates, axis=0).argmax())
        rate = np.nan if self.positive is None else evidence.share(decided == self.positive)
        self.reference = Matched(decided[groups.rows], rate=rate)
        self.matched: list[Matched] = evidence.each("Matching the rates", self._match, models)

    def _match(self, model: Model) -> Matched:
        evidence, rows, positive = self.evidence, self.groups.rows, self.positive
        if positive is None:
            return Matched(evidence.decisions([model])[0][rows])
        if model.has_probabilities:
            own = evidence.probabilities(model, positive)
            threshold = own.threshold_for(self.reference.rate, evidence.weights)
            decided, cutoff = own.decide(threshold), threshold.cutoff
        else:
            decided, cutoff = evidence.compact(model.decide(evidence.rows)), np.nan
        return Matched(decided[rows], cutoff, evidence.share(decided == positive))

    def values(self, measure: str, decided: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """What the measure is the mean of, over the rows that are `counted`."""
        if measure == "mean_prediction":
            return decided
        if measure == "mean_squared_error":
            return (decided - truth) ** 2
        if measure == "error_rate":
            return (decided != truth).astype(float)
        return ((decided == self.positive) != (measure == "false_negative_rate")).astype(float)

    def counted(self, measure: str) -> np.ndarray:
        """The weight of each of ``groups.rows`` in a measure."""
        if measure not in ("false_positive_rate", "false_negative_rate"):
            return self.groups.weights
        is_positive = self.truth == self.positive
        return self.groups.weights * (is_positive == (measure == "false_negative_rate"))

    @property
    def _error(self) -> str:
        return "mean_squared_error" if self.positive is None else "error_rate"

    def trial(self, gap: str, max_error_increase: float | None = None) -> Trial:
        weights, codes, n_groups = self.counted(gap), self.groups.codes, len(self.groups.labels)
        is_compared = np.ones(n_groups, bool)
        for half in self.halves:
            total, squared = (
                np.bincount(codes[half], weights[half] ** p, n_groups) for p in (1, 2)
            )
            is_compared &= (total > 0) & (total**2 >= (FEWEST_ROWS - 0.5) * squared)
        # The noise of one small group would hide any gain between the others.
        if (is_large := is_compared & ~self.groups.is_small).sum() >= 2:
            is_compared = is_large
        allowed = self._usual_increase() if max_error_increase is None else max_error_increase
        trial = Trial(gap, allowed, is_compared)
        if self.evidence.is_training:
            trial.obstacle = "these are training rows, on which no error can be confirmed"
        elif is_compared.sum() < 2:
            trial.obstacle = f"it takes two groups with {2 * FEWEST_ROWS} rows or more in this rate"
        elif np.ptp(self.reference.decided) == 0:
            trial.obstacle = "the main model decides every row alike"
            trial.obstacle += "; set the cutoff that is in use" * (self.positive is not None)
        else:
            with one_blas_thread():
                if (earlier := self._choose(trial)) is not None:
                    self._confirm(trial, *earlier)
        return trial

    def _usual_increase(self) -> float:
        """A share of the reference's error or, if less, of its gain over deciding blindly."""
        half = self.halves[0]
        decided, truth = self.reference.decided[half], self.truth[half]
        shares = self.groups.weights[half] / self.groups.weights[half].sum()
        error = float(shares @ self.values(self._error, decided, truth))
        if self.evidence.classes is None:
            blind = shares @ (truth - shares @ truth) ** 2
            return _SQUARED_ERROR_SHARE * max(min(error, float(blind) - error), 0)
        mixes = [np.bincount(own, shares, len(self.evidence.classes)) for own in (decided, truth)]
        gain = 1 - float(mixes[0] @ mixes[1]) - error
        return min(_ERROR_POINTS, _ERROR_SHARE * max(min(error, gain), 0))

    def _means(self, trial: Trial, half: np.ndarray) -> tuple[GroupMeans, GroupMeans]:
        """By compared group for the gap, and over all rows for the error."""
        codes, is_rate = self.groups.codes[half], self.positive is not None
        weights = self.counted(trial.gap)[half] * trial.is_compared[codes]
        renumbered = np.maximum(trial.is_compared.cumsum() - 1, 0)[codes]
        overall = GroupMeans(0 * codes, self.groups.weights[half], is_rate)
        return GroupMeans(renumbered, weights, is_rate), overall

    def _values_of(self, trial: Trial, decided: np.ndarray, half: np.ndarray) -> list[np.ndarray]:
        decided, truth = decided.take(half, axis=-1), self.truth[half]
        return [self.values(measure, decided, truth) for measure in (trial.gap, self._error)]

    def _choose(self, trial: Trial) -> tuple[np.ndarray, float] | None:
        """Of the models that are surest to be confirmed, choose the one with the least gap.

        Gives the groups' means for it and for the reference, and its `_misses`.
        """
        half = self.halves[0]
        by_group, overall = self._means(trial, half)
        own, own_losses = self._values_of(trial, self.reference.decided, half)
        base, step, found = by_group.of(own)[0], max(1, _CELLS_AT_ONCE // len(half)), []
        trial.start = gap, error = float(np.ptp(base)), float(overall.of(own_losses)[0][0])
        for start in range(0, len(self.matched), step):
            current_job().check()
            block = np.array([each.decided for each in self.matched[start : start + step]])
            values, losses = self._values_of(trial, block, half)
            found.append(by_group.of_changes(values, own) + overall.of_changes(losses, own_losses))
        changes, variances, rises, rise_variances = map(np.concatenate, zip(*found, strict=True))
        gaps, rises = np.ptp(base + changes, axis=1), rises[:, 0]
        _, cutoffs, rates = zip(*self.matched, strict=True)
        misses, is_matched = self._misses(np.array(rates))
        narrowed, allowed = gap * (1 - misses - 1e-9) - gaps, trial.max_error_increase
        failures = [~is_matched, narrowed <= 0, rises > allowed / 2]
        verdicts = np.select(failures, [OTHER_RATE, NO_SMALLER, WORSE], RUNNER_UP).astype(object)
        if len(eligible := np.flatnonzero(verdicts == RUNNER_UP)):
            noise = variances[:, [base.argmax(), base.argmin()]].sum(axis=1), rise_variances[:, 0]
            leads = np.array([narrowed, allowed - rises]) / np.maximum(np.sqrt(noise), 1e-300)
            promise = np.minimum(leads.min(axis=0), _SURE)
            trial.chosen = int(eligible[np.lexsort((gaps[eligible], -promise[eligible]))[0]])
            verdicts[trial.chosen] = CHOSEN
        columns = {"cutoff": cutoffs, "rate": rates, "gap": gaps, "error": error + rises}
        trial.searched = pd.DataFrame(columns | {"verdict": verdicts})
        if trial.chosen is None:
            return None
        return np.array([base + changes[trial.chosen], base]), float(misses[trial.chosen])

    def _misses(self, rates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By what share each rate misses the reference's, and whether that is near enough.

        A gap shrinks with the rarer decision, so that share of it does not count as a gain.
        """
        if self.positive is None:
            return np.zeros(len(rates)), np.ones(len(rates), bool)
        wanted = self.reference.rate
        rarer, distances = min(wanted, 1 - wanted), np.abs(rates - wanted)
        return distances / rarer, distances <= min(_RATE_SHARE * rarer, _RATE_POINTS) + 1e-12

    def _confirm(self, trial: Trial, earlier: np.ndarray, miss: float) -> None:
        assert trial.chosen is not None
        half = self.halves[1]
        by_group, overall = self._means(trial, half)
        both = np.array([self.reference.decided, self.matched[trial.chosen].decided])
        values, losses = self._values_of(trial, both, half)
        trial.gaps = tuple(np.ptp(by_group.of(values)[0], axis=1).tolist())
        trial.errors = tuple(overall.of(losses)[0][:, 0].tolist())
        trial.gap_change = by_group.gap_change(values[1], values[0], earlier)
        trial.error_change = overall.mean_change(losses[1], losses[0])
        trial.is_fairer = trial.gap_change.high < -miss * trial.gaps[0]
        trial.is_as_good = trial.error_change.high <= trial.max_error_increase


def _halves(groups: Groups, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Positions among ``groups.rows``, at random, with half of each group on either side."""
    order = np.random.default_rng([seed, 1]).permutation(len(groups.rows))
    order = order[np.argsort(groups.codes[order], kind="stable")]
    return np.sort(order[::2]), np.sort(order[1::2])
