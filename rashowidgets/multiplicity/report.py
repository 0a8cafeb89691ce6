"""The result of an audit."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.models import Model, ModelSet
from rashowidgets.multiplicity import checks, prose
from rashowidgets.multiplicity.decisions.conflict import Finding
from rashowidgets.multiplicity.decisions.dispute import Dispute, dispute
from rashowidgets.multiplicity.fairness.alternative import paragraphs
from rashowidgets.multiplicity.groups import read_groups
from rashowidgets.multiplicity.judgment import Judgment
from rashowidgets.multiplicity.measures import AuditMeasures
from rashowidgets.runtime.arrays import inclusive
from rashowidgets.runtime.checks import require_count
from rashowidgets.table import Rows


class AuditReport(AuditMeasures):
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

    # One row

    def rivals(self, row: int) -> tuple[Model, Model | None]:
        """Find two good models that disagree on a row.

        Parameters
        ----------
        row : int
            A position in ``X``.

        Returns
        -------
        tuple of Model
            The reference, and the best model that decides the row otherwise, or None if none does.
            For regression, the listed models with the lowest and the highest prediction.
        """
        return self.conflict.rivals(checks.row_position(row, len(self.evidence.rows)))

    def edit(self, row: int, changes: Mapping[Hashable, Any]) -> Rows:
        """One row with other values.

        Parameters
        ----------
        row : int
            A position in ``X``.
        changes : dict
            New values by variable; None is a missing value.

        Returns
        -------
        Rows
            What any model's ``predict`` takes as ``X``.
        """
        if changes:
            self.listing.require_live_models()
        rows = self.evidence.rows.take([checks.row_position(row, len(self.evidence.rows))])
        for column, cell in zip(rows.schema.columns(changes), changes.values(), strict=True):
            rows = rows.replace(column, np.nan if cell is None else cell)
        return rows

    def what_if(self, row: int, changes: Mapping[Hashable, Any]) -> pd.Series:
        """How the models would decide a row if it had other values.

        Parameters
        ----------
        row : int
            A position in ``X``.
        changes : dict
            New values by variable; None is a missing value.

        Returns
        -------
        Series
            The entry that it would have in `rows`.
        """
        return self._of_edit(row, changes).rows.iloc[0].drop("observed")

    def outcome(self, row: int, changes: Mapping[Hashable, Any]) -> tuple[np.ndarray, float]:
        """The quick part of `what_if`: the votes (or low, mean and high) and the disagreement.

        :meta private:
        """
        row = checks.row_position(row, len(self.evidence.rows))
        report, at = (self._of_edit(row, changes), 0) if changes else (self, row)
        shares, dissent = report.conflict.shares.value
        return shares[at], float(dissent[at])

    def _of_edit(self, row: int, changes: Mapping[Hashable, Any]) -> "AuditReport":
        row = checks.row_position(row, len(self.evidence.rows))
        edited = self.evidence.of_edit(row, self.edit(row, changes))
        return AuditReport(self.models, edited, self.reference, self.listing)

    def explain(
        self, row: int, changes: Mapping[Hashable, Any] | None = None, most: int = 8
    ) -> Dispute:
        """Show how the `rivals` of a row decide it, and which of its values push them.

        Parameters
        ----------
        row : int
            A position in ``X``.
        changes : dict, optional
            New values by variable; None is a missing value.
        most : int
            The most variables to show.

        Returns
        -------
        Dispute
        """
        require_count("most", most)
        rivals = [model for model in self.rivals(row) if model is not None]
        ranking = [] if self.listing.is_stored else self.reliance.index
        row = checks.row_position(row, len(self.evidence.rows))
        return dispute(self.evidence, rivals, row, self.edit(row, changes or {}), ranking, most)

    # How well they predict

    def judge(self, model: Model | None = None, by: Any = None, label: Any = None) -> Judgment:
        """Trace one model's calibration, ROC, precision and net benefit within the set's band.

        Parameters
        ----------
        model : Model, optional
            By default the reference.
        by : column name, list of names, or a value for each row, optional
            Judges each group of rows apart, such as each site or year.
        label : optional
            The class that is judged against the rest; by default the positive or commonest one.

        Returns
        -------
        Judgment
        """
        evidence, model, watched = self.evidence, model or self.reference, self.watched_class(label)
        if not isinstance(model, Model) or model.schema is not self.models.schema:
            raise ValueError("model must be one of the audited models, such as report.models[3].")
        if watched is not None:
            checks.require_probabilities(model.has_probabilities, "Judging a model")
        if by is not None:
            by = read_groups(by, evidence.rows.frame, evidence.truth, evidence.weights, "by")
        return Judgment(evidence, self.listing, model, by, watched)

    # Other decisions

    def at(self, cutoff: float | None = None, top: float | None = None) -> "AuditReport":
        """The same audit at another cutoff, without asking the models again.

        Parameters
        ----------
        cutoff, top : float, optional
            As for `audit`. Without either, each model decides as its ``predict`` does.

        Returns
        -------
        AuditReport
        """
        rule = checks.read_rule(cutoff, top, self.evidence.classes, self.evidence.positive)
        return self.revised(rule=rule)

    def revised(self, **changes: Any) -> "AuditReport":
        """With what `Evidence.revised` takes, keeping all that has been measured.

        :meta private:
        """
        evidence = self.evidence.revised(**changes)
        report = AuditReport(self.models, evidence, self.given_reference, self.listing)
        report._tolerance = self._tolerance
        kept = ["coefficients", "_counts"] + ["reliance", "cloud"] * (evidence.loss == "brier")
        vars(report).update({name: vars(self)[name] for name in kept if name in vars(self)})
        return report

    # Other models

    def of(self, models: ModelSet, reference: Model | None = None) -> "AuditReport":
        """The same audit of other models, without measuring any model twice.

        Parameters
        ----------
        models : ModelSet
            From the same search, such as a filtered set.
        reference : Model, optional
            By default the one given to `audit`, or else the best of ``models``.

        Returns
        -------
        AuditReport
        """
        if models.schema is not self.models.schema:
            raise ValueError("These models come from another search; call rw.audit on them.")
        return AuditReport(models, self.evidence, reference or self.given_reference)

    def within(self, tolerance: float) -> "AuditReport":
        """The audit of the models that are close to the best.

        Parameters
        ----------
        tolerance : float
            As for `ModelSet.within`.

        Returns
        -------
        AuditReport
        """
        report = self.of(self.models.within(tolerance))
        report._tolerance = tolerance
        return report

    def count_within(self, tolerance: float) -> int:
        """The number of models of `within`, from `curves`.

        :meta private:
        """
        bound = inclusive(tolerance, self.listing.merits[0])
        return int(
            self.curves["count"].iloc[self.curves["tolerance"].searchsorted(bound, "right") - 1]
        )

    def preview(self, tolerance: float) -> "AuditReport":
        """`within` at once, from what is already measured; its ``models`` are the listed ones.

        :meta private:
        """
        if not self.curves["count_exact"].iloc[0]:
            return self.within(tolerance)
        bound = inclusive(tolerance, self.listing.merits[0])
        listing = self.listing.best(self.count_within(tolerance))
        report = AuditReport(listing.models, self.evidence, self.given_reference, listing)
        report._tolerance = tolerance
        onsets, is_exact = self.conflict.onsets
        report.conflict.onsets = Finding(
            np.where(onsets <= bound, onsets, np.inf), is_exact or listing.is_whole
        )
        return report

    # In words

    @property
    def basis(self) -> pd.Series:
        """For each measure, "exact", or what kind of bound it is and from which models."""
        texts = {m: prose.basis(m, exact, self.listing.scope) for m, exact in self.exact.items()}
        if lacking := prose.without_probabilities(self):
            texts |= {m: f"{texts[m]}. {lacking}" for m in ("ranges", "capacity", "dependence")}
        return pd.Series(texts, name="basis")

    def __repr__(self) -> str:
        return "\n".join(prose.sentences(self))

    def _repr_html_(self) -> str:
        return paragraphs(prose.sentences(self))
