"""The result of an audit."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import replace
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.models import Model, ModelSet
from rashowidgets.multiplicity import checks, prose
from rashowidgets.multiplicity.decisions import fairness
from rashowidgets.multiplicity.decisions.conflict import Answer, Conflict
from rashowidgets.multiplicity.decisions.curves import curve_frame
from rashowidgets.multiplicity.decisions.dispute import Dispute, dispute
from rashowidgets.multiplicity.decisions.rows import score_ranges, verdict_frame
from rashowidgets.multiplicity.evidence import Evidence
from rashowidgets.multiplicity.lazy import lazy
from rashowidgets.multiplicity.listing import Listing
from rashowidgets.multiplicity.variables import bootstrap
from rashowidgets.multiplicity.variables.dependence import Dependence, dependence
from rashowidgets.multiplicity.variables.importance import importances
from rashowidgets.multiplicity.variables.reliance import coefficient_frame, reliance_frame
from rashowidgets.runtime.arrays import inclusive
from rashowidgets.runtime.checks import require_count
from rashowidgets.runtime.notices import LimitError
from rashowidgets.table import Rows


class AuditReport:
    """What `audit` found. Each measure is computed when first read, and kept.

    Print it for a summary. `basis` says of each measure whether it is exact. Rows are addressed
    by position, and frames of rows come back on the index of ``X``.

    Attributes
    ----------
    models : ModelSet
    reference : Model
    listing : Listing
        ``listing.models`` are the models that were measured one by one: all, if there are few.
    warning : str
        Says so if the audited rows are, or may be, training rows; otherwise empty.

    Examples
    --------
    >>> import rashowidgets as rw
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, y = rw.datasets.load_boston()
    >>> fitted = {d: DecisionTreeClassifier(max_depth=d, random_state=0) for d in (1, 2, 3)}
    >>> fitted = {d: tree.fit(X[::2], y[::2]) for d, tree in fitted.items()}
    >>> report = rw.audit(rw.ModelSet.from_estimators(fitted, X[::2], y[::2]), X[1::2], y[1::2])
    >>> report.reliance.index[0], report.within(0).ambiguity
    ('rm', 0.0)
    """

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

    @property
    def margin(self) -> float | None:
        """For regression, by how much two predictions must differ to conflict."""
        return self.evidence.margin if self.evidence.classes is None else None

    # Conflicting predictions

    @property
    def ambiguity(self) -> float:
        """The share of rows on which some model disagrees with the reference."""
        return float(np.isfinite(self.conflict.onsets.value).mean())

    @property
    def discrepancy(self) -> float:
        """The largest share of rows on which one model disagrees with the reference."""
        return float(self.conflict.largest.value[0] / len(self.evidence.rows))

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

    def rivals(self, row: int) -> tuple[Model, Model | None]:
        """The reference, and the best model that decides this row otherwise, if any does.

        For regression, the listed models with the lowest and the highest prediction.
        """
        return self.conflict.rivals(checks.row_position(row, len(self.evidence.rows)))

    def edit(self, row: int, changes: Mapping[Hashable, Any]) -> Rows:
        """One row with other values, in the form that every model predicts on."""
        rows = self.evidence.rows.take([checks.row_position(row, len(self.evidence.rows))])
        for column, cell in zip(rows.schema.columns(changes), changes.values(), strict=True):
            rows = rows.replace(column, np.nan if cell is None else cell)
        return rows

    def what_if(self, row: int, changes: Mapping[Hashable, Any]) -> pd.Series:
        """The entry of `rows` that this row would have with other values."""
        return self._of_edit(row, changes).rows.iloc[0].drop("observed")

    def outcome(self, row: int, changes: Mapping[Hashable, Any]) -> tuple[np.ndarray, float]:
        """The quick part of `what_if`: the votes (or low, mean and high) and the disagreement."""
        row = checks.row_position(row, len(self.evidence.rows))
        report, at = (self._of_edit(row, changes), 0) if changes else (self, row)
        shares, dissent = report.conflict.shares.value
        return shares[at], float(dissent[at])

    def _of_edit(self, row: int, changes: Mapping[Hashable, Any]) -> "AuditReport":
        edited = replace(self.evidence, rows=self.edit(row, changes), truth=np.array([np.nan]))
        return AuditReport(self.models, edited, self.reference, self.listing)

    def explain(
        self, row: int, changes: Mapping[Hashable, Any] | None = None, most: int = 8
    ) -> Dispute:
        """How the `rivals` of a row decide it, after any ``changes``, and which cells push them."""
        require_count("most", most)
        rivals = [model for model in self.rivals(row) if model is not None]
        edited, ranking = self.edit(row, changes or {}), self.reliance.index
        return dispute(self.evidence, rivals, self.edit(row, {}), edited, ranking, most)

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
        return reliance_frame(
            self.evidence, self.listing, self.reference, self._counts, self.coefficients
        )

    @lazy
    def cloud(self) -> pd.DataFrame:
        """The importance of each used variable in each of ``listing.models``."""
        return importances(self.evidence, self.listing.members).to_frame(self.models.schema.names)

    @lazy
    def coefficients(self) -> pd.DataFrame:
        """Per term: variable, class, low, high, the number of models with it, sign_holds."""
        return coefficient_frame(self.evidence, self.listing.members)

    def partial_dependence(self, variable: Hashable, label: Any = None) -> pd.DataFrame:
        """``listing.models`` x values: the mean prediction if every row had that value.

        For classes it is the probability of ``label``, by default the positive or commonest class.
        A model without probabilities has NaN. If none has any, it is the share of the rows that
        are predicted to be ``label``.
        """
        found = self.trace(variable, label)
        values = pd.Index(found.variable.decode(found.grid), name=variable)
        frame = pd.DataFrame(found.curves, columns=values)
        frame.attrs["rows"] = found.n_rows
        return frame

    def trace(self, variable: Hashable, label: Any = None, of: Model | None = None) -> Dependence:
        """`partial_dependence` as arrays, of the listed models or ``of`` one model."""
        (column,) = self.models.schema.columns([variable])
        models = self.listing.members if of is None else [of]
        watched = self.watched_class(label)
        of_decisions = watched is not None and not self.listing.n_with_probabilities
        return dependence(self.evidence, models, column, watched, of_decisions)

    def watched_class(self, label: Any = None) -> int | None:
        """The position of ``label``, or else of the positive class or the commonest in training."""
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
        `within` but not by any filter. A set of more than ``max_models`` is sampled uniformly.
        """
        require_count("n_resamples", n_resamples)
        require_count("max_models", max_models)
        return bootstrap.importance_distribution(
            self.models, self.evidence, self._tolerance, n_resamples, max_models
        )

    # Groups

    @lazy
    def fairness(self) -> pd.DataFrame:
        """Per gap between groups: low, high, reference, least_disparate, its_gap, its_error.

        A gap is the highest group's rate minus the lowest's. Empty without ``sensitive``.
        """
        members, is_whole = self.listing.members, self.listing.is_whole
        return fairness.fairness_frame(self.evidence, members, self.reference, is_whole)

    @property
    def least_disparate(self) -> Model:
        """The useful model with the least gap in positive rate, or in mean prediction.

        One answer for every row has no gap. So a model counts only if it gains at least half as
        much over that as any model does. If none gains anything, this is the best model.
        """
        checks.require_groups(self.evidence)
        return self.fairness["least_disparate"].iloc[0]

    @lazy
    def disparities(self) -> pd.DataFrame:
        """For each of ``listing.models``, its error on these rows and its gaps."""
        checks.require_groups(self.evidence)
        gaps = fairness.gaps(self.evidence, self.listing.members)[self.fairness.index]
        gaps.insert(0, "error", self.evidence.errors(self.listing.members))
        return gaps

    def by_group(self, model: Model | None = None) -> pd.DataFrame:
        """Per group: its rows, the share that is ambiguous, and the rates of the reference.

        Or those of ``model``. Rates of a class are left out unless one class is positive.
        """
        groups = checks.require_groups(self.evidence)
        ambiguous = np.isfinite(self.conflict.onsets.value)[groups.rows]
        rates = fairness.group_rates(self.evidence, [model or self.reference])
        columns = {"rows": groups.sizes, "ambiguity": np.bincount(groups.codes, ambiguous)}
        columns["ambiguity"] = columns["ambiguity"] / groups.sizes
        columns |= {name: own[0, :, 0] for name, own in rates.items() if own.shape[2] == 1}
        return pd.DataFrame(columns, pd.Index(groups.labels, name=groups.name))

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

    def of(self, models: ModelSet, reference: Model | None = None) -> "AuditReport":
        """The same audit of other models of the same search, such as a filtered set."""
        if models.schema is not self.models.schema:
            raise ValueError("These models come from another search; call rw.audit on them.")
        return AuditReport(models, self.evidence, reference or self.given_reference)

    def within(self, tolerance: float) -> "AuditReport":
        """The audit of ``models.within(tolerance)``."""
        report = self.of(self.models.within(tolerance))
        report._tolerance = tolerance
        return report

    def count_within(self, tolerance: float) -> int:
        bound = inclusive(tolerance, self.listing.merits[0])
        return int(
            self.curves["count"].iloc[self.curves["tolerance"].searchsorted(bound, "right") - 1]
        )

    def preview(self, tolerance: float) -> "AuditReport":
        """`within` at once, from what is already measured; its ``models`` are the listed ones."""
        if not self.curves["count_exact"].iloc[0]:
            return self.within(tolerance)
        bound = inclusive(tolerance, self.listing.merits[0])
        listing = self.listing.best(self.count_within(tolerance))
        report = AuditReport(listing.models, self.evidence, self.given_reference, listing)
        report._tolerance = tolerance
        onsets, is_exact = self.conflict.onsets
        report.conflict.onsets = Answer(
            np.where(onsets <= bound, onsets, np.inf), is_exact or listing.is_whole
        )
        return report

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

    @property
    def basis(self) -> pd.Series:
        """For each measure, "exact", or what kind of bound it is and from which models."""
        texts = {m: prose.basis(m, exact, self.listing.scope) for m, exact in self.exact.items()}
        if lacking := prose.without_probabilities(self):
            texts |= {m: f"{texts[m]}. {lacking}" for m in ("ranges", "capacity", "dependence")}
        return pd.Series(texts, name="basis")

    @lazy
    def _counts(self) -> dict[Hashable, int] | None:
        with suppress(LimitError):
            return None if self._whole_set is None else self._whole_set.variable_counts()
        return None

    def __repr__(self) -> str:
        return "\n".join(prose.sentences(self))

    def _repr_html_(self) -> str:
        lines = "".join(f"<p>{escape(sentence)}</p>" for sentence in prose.sentences(self))
        return f'<div class="mathjax_ignore tex2jax_ignore">{lines}</div>'
