"""The measures of an audit, each computed when first read."""

from collections.abc import Hashable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.models import Model, ModelSet
from rashowidgets.multiplicity import checks
from rashowidgets.multiplicity.decisions.conflict import Conflict
from rashowidgets.multiplicity.decisions.curves import curve_frame
from rashowidgets.multiplicity.decisions.rows import score_ranges, verdict_frame
from rashowidgets.multiplicity.evidence import Evidence
from rashowidgets.multiplicity.fairness import rates
from rashowidgets.multiplicity.fairness.alternative import Alternative
from rashowidgets.multiplicity.fairness.impact import favorable_class, impact_frame
from rashowidgets.multiplicity.fairness.search import FairerSearch
from rashowidgets.multiplicity.lazy import lazy
from rashowidgets.multiplicity.listing import Listing
from rashowidgets.multiplicity.variables import bootstrap
from rashowidgets.multiplicity.variables.dependence import Dependence, dependence
from rashowidgets.multiplicity.variables.importance import importances
from rashowidgets.multiplicity.variables.reliance import coefficient_frame, reliance_frame
from rashowidgets.runtime.checks import require_count
from rashowidgets.runtime.notices import LimitError, name_some


class AuditMeasures:
    """The figures of an `AuditReport`, from which its sentences are written."""

    def __init__(
        self,
        models: ModelSet,
        evidence: Evidence,
        reference: Model | None = None,
        listing: Listing | None = None,
    ) -> None:
        models._require_models()
        self.models, self.evidence, self.warning = models, evidence, evidence.warning
        self.given_reference = reference
        self.listing = Listing.of(models, evidence) if listing is None else listing
        self.reference = self.listing.models[0] if reference is None else reference
        self._tolerance: float | None = None
        self._whole_set = models if models.count == self.listing.total else None
        self.conflict = Conflict(evidence, self.listing, self.reference, self._whole_set)
        self._alternatives: dict[tuple[str, float | None], Alternative] = {}
        if evidence.rule is not None:
            checks.require_probabilities(self.listing.n_with_probabilities, "A cutoff")

    @property
    def cutoff(self) -> float | None:
        """The probability from which a row is positive, if one was set."""
        return None if self.evidence.rule is None else self.evidence.rule.cutoff

    @property
    def top(self) -> float | None:
        """The share of the rows that each model flags, if one was set."""
        return None if self.evidence.rule is None else self.evidence.rule.top

    @property
    def margin(self) -> float | None:
        """For regression, by how much two predictions must differ to conflict."""
        return self.evidence.margin if self.evidence.classes is None else None

    # Conflicting predictions

    @property
    def ambiguity(self) -> float:
        """The share of rows on which some model disagrees with the reference."""
        return self.evidence.share(np.isfinite(self.conflict.onsets.value))

    @property
    def discrepancy(self) -> float:
        """The largest share of rows on which one model disagrees with the reference."""
        return float(self.conflict.largest.value[0])

    @property
    def most_discrepant(self) -> Model:
        """The model behind `discrepancy`."""
        return self.conflict.largest.value[1]

    @lazy
    def rows(self) -> pd.DataFrame:
        """Per row: observed, reference, ambiguous, and disagreement, a share of the models.

        For classes also ``votes_<class>``, their entropy in bits, the low and high probability of
        the positive class (without one, of the reference's class), and the Rashomon capacity.
        Those three leave out models without probabilities, and are NaN if none has any.
        For regression, the low, mean and high prediction.
        """
        frame = verdict_frame(self.conflict)
        if self.evidence.classes is None:
            return frame
        ranges = score_ranges(self.evidence, self.listing.members, self.conflict.decided)
        return frame.assign(**ranges)

    @lazy
    def errors(self) -> pd.DataFrame:
        """For each of ``listing.models``: its error rate or mean squared error on these rows.

        Where importance is measured in the Brier score, also that, as ``brier``.
        """
        frame = pd.DataFrame({"error": self.evidence.errors(self.listing.members)})
        if self.evidence.loss == "brier":
            frame.insert(0, "brier", self.evidence.losses(self.listing.members))
        return frame

    # Variables

    @lazy
    def reliance(self) -> pd.DataFrame:
        """Per variable: the low, high and reference's permutation importance.

        Also the share of the models that use it, whether it is in_all, the largest standard_error
        of an importance, and by which models it is relied_on beyond that noise: "all", "some",
        "unclear", or "none" if it is unused. Then the range of its coefficient in the models that
        have one, and whether that sign_holds. A variable with several terms shows the largest one
        that changes sign or, if none does, the largest.
        """
        self.listing.require_live_models()
        return reliance_frame(
            self.evidence, self.listing, self.reference, self._counts, self.coefficients
        )

    @lazy
    def cloud(self) -> pd.DataFrame:
        """The importance of each used variable in each of ``listing.models``."""
        self.listing.require_live_models()
        return importances(self.evidence, self.listing.members).to_frame(self.models.schema.names)

    @lazy
    def coefficients(self) -> pd.DataFrame:
        """Per term: variable, class, low, high, the number of models with it, sign_holds."""
        return coefficient_frame(self.evidence, self.listing.members)

    def partial_dependence(self, variable: Hashable, label: Any = None) -> pd.DataFrame:
        """Each model's mean prediction if every row had the same value of a variable.

        Parameters
        ----------
        variable : name
        label : optional
            The class whose probability to follow; by default the positive or commonest one.

        Returns
        -------
        DataFrame
            ``listing.models`` x values. A model without probabilities has NaN. If none has any, it
            is the share of the rows that are predicted to be ``label``.
        """
        found = self.trace(variable, label)
        values = pd.Index(found.variable.decode(found.grid), name=variable)
        frame = pd.DataFrame(found.curves, columns=values)
        frame.attrs["rows"] = found.n_rows
        return frame

    def trace(self, variable: Hashable, label: Any = None, of: Model | None = None) -> Dependence:
        """`partial_dependence` as arrays, of the listed models or ``of`` one model.

        :meta private:
        """
        self.listing.require_live_models()
        (column,) = self.models.schema.columns([variable])
        models = self.listing.members if of is None else [of]
        watched = self.watched_class(label)
        of_decisions = watched is not None and not self.listing.n_with_probabilities
        return dependence(self.evidence, models, column, watched, of_decisions)

    def watched_class(self, label: Any = None) -> int | None:
        """The position of ``label``, or else of the positive class or the commonest in training.

        :meta private:
        """
        classes, positive = self.evidence.classes, self.evidence.positive
        if label is not None or classes is None:
            return checks.class_position(classes, label, "label")
        return (
            int(np.bincount(self.models.origin.table.y).argmax()) if positive is None else positive
        )

    def importance_distribution(
        self, n_resamples: int = 20, max_models: int = 200
    ) -> bootstrap.ImportanceDistribution:
        """Repeat the search on bootstrap resamples of the training rows, and pool the importances.

        They are measured on the rows that each resample missed. Its whole set counts, narrowed by
        `within` but not by any filter.

        Parameters
        ----------
        n_resamples : int
        max_models : int
            A resample's set is sampled uniformly if it has more models than this.

        Returns
        -------
        ImportanceDistribution
        """
        require_count("n_resamples", n_resamples)
        require_count("max_models", max_models)
        return bootstrap.importance_distribution(
            self.models, self.evidence, self._tolerance, n_resamples, max_models
        )

    # Groups

    @lazy
    def fairness(self) -> pd.DataFrame:
        """Per gap between groups: the low and high of the models, and the reference's.

        A gap is the highest group's rate minus the lowest's. Then what `alternative` finds for
        that gap: whether a fairer model was confirmed, and the least_disparate model with its_gap
        and its_error, on the rows that confirmed it. Without one, those are the reference's.
        Empty without ``sensitive``.
        """
        rows = {}
        if self.evidence.groups is not None:
            own = rates.gaps(self.evidence, [self.reference]).iloc[0]
            for name, gaps in self.disparities.drop(columns="error").items():
                found, error = self.alternative(name), self.evidence.errors([self.reference])[0]
                its = self.reference, own[name], error
                if found.model is not None:
                    its = found.model, found.gaps[1], found.errors[1]
                rows[name] = [gaps.min(), gaps.max(), own[name], found.model is not None, *its]
        columns = ["low", "high", "reference", "confirmed", "least_disparate", "its_gap"]
        index = pd.Index(list(rows), name="gap")
        frame = pd.DataFrame(list(rows.values()), index, [*columns, "its_error"])
        return frame.assign(exact=self.listing.is_whole)

    def alternative(
        self, gap: str | None = None, max_error_increase: float | None = None
    ) -> Alternative:
        """Look for a model that treats the groups more alike than the reference, at little cost.

        Every model is set to make positive decisions as often as the reference does. One is chosen
        on half of the rows. It counts only if the other half confirms, with 95% intervals, that
        its gap is smaller and that its error is not materially higher.

        Parameters
        ----------
        gap : str, optional
            A row of `fairness`. By default "positive_rate", or "mean_prediction" for regression.
        max_error_increase : float, optional
            The rise in the error rate, or in the mean squared error, that would be material. By
            default a quarter of the reference's error or, if less, of what it gains over deciding
            blindly, and at most 0.03. For regression, a tenth of those.

        Returns
        -------
        Alternative
        """
        known = self.disparities.columns[1:]
        gap = known[0] if gap is None else gap
        if gap not in known:
            raise ValueError(f"gap must be one of {name_some(known)}, not {gap!r}.")
        if max_error_increase is not None:
            checks.require_amount("max_error_increase", max_error_increase, "the error")
        if (key := (gap, max_error_increase)) not in self._alternatives:
            search = self._fairer_search
            found = Alternative(search, search.trial(*key), self.listing, self.reference)
            self._alternatives[key] = found
        return self._alternatives[key]

    @lazy
    def _fairer_search(self) -> FairerSearch:
        groups = checks.require_groups(self.evidence)
        return FairerSearch(self.evidence, groups, self.listing.members, self.reference)

    @property
    def least_disparate(self) -> Model:
        """The model that `alternative` confirms or, if there is none, the reference.

        It is fairer at ``alternative().cutoff``, which need not be the audit's.
        """
        return self.alternative().model or self.reference

    @lazy
    def disparities(self) -> pd.DataFrame:
        """For each of ``listing.models``, its error on these rows and its gaps."""
        checks.require_groups(self.evidence)
        gaps = rates.gaps(self.evidence, self.listing.members).dropna(axis=1)
        gaps.insert(0, "error", self.evidence.errors(self.listing.members))
        return gaps

    def by_group(self, model: Model | None = None) -> pd.DataFrame:
        """Compare how one model treats the ``sensitive`` groups.

        Parameters
        ----------
        model : Model, optional
            By default the reference.

        Returns
        -------
        DataFrame
            Per group: its rows, whether it is small, the share that is ambiguous, and the model's
            rates. Rates of a class are left out unless one class is positive. Then its
            favorable_rate, and the gap and the impact_ratio between that and the most favored
            group's, with 95% intervals from gap_low to gap_high and impact_low to impact_high.
        """
        evidence, model = self.evidence, model or self.reference
        groups = checks.require_groups(evidence)
        ambiguous = np.isfinite(self.conflict.onsets.value)[groups.rows] * groups.weights
        columns = {"rows": groups.sizes, "small": groups.is_small}
        columns["ambiguity"] = np.bincount(groups.codes, ambiguous) / groups.totals
        found = rates.group_rates(evidence, [model])
        columns |= {name: own[0, :, 0] for name, own in found.items() if own.shape[2] == 1}
        frame = pd.DataFrame(columns, pd.Index(groups.labels, name=groups.name))
        if (favorable := favorable_class(evidence)) is None:
            return frame
        is_favored = evidence.decisions([model])[0][groups.rows] == favorable
        return pd.concat([frame, impact_frame(groups, is_favored, groups.is_small)], axis=1)

    # Tolerance

    @lazy
    def curves(self) -> pd.DataFrame:
        """Wherever the set grows: tolerance, count, patterns, ambiguity, and which are exact.

        A regression pattern is where a model is over or under the reference by the margin.
        """
        if self._whole_set is not None:
            with suppress(LimitError):
                return curve_frame(self.conflict, self._whole_set.size_curve(), True)
        return curve_frame(self.conflict, self.listing.models.size_curve(), False)

    # What the figures rest on

    @property
    def exact(self) -> pd.Series:
        """For each measure, whether it covers the whole set."""
        conflict, is_whole = self.conflict, self.listing.is_whole
        is_regression = self.evidence.classes is None
        exact = {
            "ambiguity": conflict.onsets.is_exact,
            "discrepancy": conflict.largest.is_exact,
            "votes": conflict.shares.is_exact,
            "ranges": conflict.shares.is_exact if is_regression else is_whole,
            "usage": self._counts is not None,
        }
        listed = ["capacity", "reliance", "coefficients", "dependence", "fairness", "patterns"]
        return pd.Series(exact | dict.fromkeys(listed[is_regression:], is_whole), name="exact")

    @lazy
    def _counts(self) -> dict[Hashable, int] | None:
        with suppress(LimitError):
            return None if self._whole_set is None else self._whole_set.variable_counts()
        return None
