"""The result of the search for a fairer model, in figures and in words."""

from collections.abc import Sequence
from dataclasses import replace
from html import escape

import numpy as np
import pandas as pd

from rashowidgets.models import Model
from rashowidgets.multiplicity.fairness import search as verdicts
from rashowidgets.multiplicity.fairness.carriers import carriers
from rashowidgets.multiplicity.fairness.impact import favorable_class, impact_frame
from rashowidgets.multiplicity.fairness.paired import Change
from rashowidgets.multiplicity.fairness.rates import MEASURES
from rashowidgets.multiplicity.fairness.search import FairerSearch, Trial
from rashowidgets.multiplicity.groups import UNNAMED
from rashowidgets.multiplicity.lazy import lazy
from rashowidgets.multiplicity.listing import Listing
from rashowidgets.runtime.notices import name_some, percent, plural
from rashowidgets.runtime.words import amount

_REJECTIONS = {
    verdicts.OTHER_RATE: "could not match that rate",
    verdicts.NO_SMALLER: "had no smaller gap",
    verdicts.WORSE: "had too high an error",
    verdicts.RUNNER_UP: "ranked lower",
}


class Alternative:
    """What the search for a fairer model found. Print it for an account in plain words.

    One model is chosen on half of the rows. The changes are measured on the other half, as that
    model's figure minus the reference's. They are NaN if no model was worth choosing.

    Attributes
    ----------
    model : Model or None
        The chosen model if the other half confirmed it, and otherwise None.
    candidate : Model or None
        The chosen model, confirmed or not.
    cutoff : float or None
        The probability from which ``model`` must say "positive" to do so as often as the
        reference. None without a model, for regression, or if it gives only decisions.
    gaps, errors : tuple of float
        Those of the reference and of the chosen model.
    gap_change, error_change : float
    gap_interval, error_interval : tuple of float
        Their 95% intervals.
    max_error_increase : float
        What the upper end of ``error_interval`` may be.
    searched : DataFrame
        For each of the report's ``listing.models``, on the half that chose: its variables, its
        cutoff and rate, its gap and error, and the verdict on it.

    Examples
    --------
    >>> import rashowidgets as rw
    >>> X, y = rw.datasets.load_boston()
    >>> trees = rw.RashomonTreeClassifier(max_depth=1).fit(X[::2], y[::2])
    >>> report = rw.audit(trees, X[1::2], y[1::2], sensitive=X["nox"][1::2] > 0.5)
    >>> report.alternative().model is None
    True
    """

    def __init__(
        self, search: FairerSearch, trial: Trial, listing: Listing, reference: Model
    ) -> None:
        self._search, self._trial, self._listing = search, trial, listing
        self.gap, self.max_error_increase = trial.gap, trial.max_error_increase
        self._sides = {"reference": (reference, search.reference.decided)}
        self.candidate: Model | None = None
        self.cutoff: float | None = None
        if trial.chosen is not None:
            self.candidate, matched = search.models[trial.chosen], search.matched[trial.chosen]
            is_set = trial.is_confirmed and not np.isnan(matched.cutoff)
            self.cutoff = matched.cutoff if is_set else None
            self._sides["candidate"] = self.candidate, matched.decided
        self.model = self.candidate if trial.is_confirmed else None
        self.start, self.is_rate = trial.start, search.positive is not None
        classes, wanted = search.evidence.classes, self._favorable
        self.favorable = None if classes is None or wanted is None else classes.tolist()[wanted]
        self.gaps, self.errors = trial.gaps, trial.errors
        self.gap_change, self.gap_interval = trial.gap_change[0], trial.gap_change[1:]
        self.error_change, self.error_interval = trial.error_change[0], trial.error_change[1:]
        self.searched = trial.searched
        if len(self.searched):
            self.searched = listing.frame.filter(["name", "variables"]).join(self.searched)

    @property
    def export_cutoff(self) -> float | None:
        """`cutoff` as `Model.to_sql`, `to_python` and `save_card` take it: for the second class."""
        classes = self._search.evidence.classes
        if self.cutoff is None or classes is None or len(classes) != 2:
            return None
        return self.cutoff if self._search.positive else 1 - self.cutoff

    @property
    def confirming_rows(self) -> np.ndarray:
        """The positions in ``X`` of the half that had no part in the choice."""
        return np.asarray(self._search.groups.rows[self._search.halves[1]])

    @lazy
    def groups(self) -> pd.DataFrame:
        """Per model and group, on the half that confirms: impact ratios and gaps, with intervals.

        The models are "reference" and "candidate". Empty for regression.
        """
        search, half = self._search, self._search.halves[1]
        whole, favorable = search.groups, self._favorable
        if favorable is None:
            return pd.DataFrame()
        present, codes = np.unique(whole.codes[half], return_inverse=True)
        labels, is_small = [whole.labels[code] for code in present], whole.is_small[present]
        part = replace(whole, labels=labels, codes=codes, weights=whole.weights[half])
        frames = {
            name: impact_frame(part, decided[half] == favorable, is_small)
            for name, (_, decided) in self._sides.items()
        }
        frames = {name: f.assign(rows=part.sizes, small=is_small) for name, f in frames.items()}
        return pd.concat(frames, names=["model"])

    @lazy
    def variables(self) -> pd.DataFrame:
        """Per model and variable: the gap that is ``carried``, from ``low`` to ``high``.

        That is how far the gap falls, on all the rows, when the variable is shuffled. The parts
        need not add up to the gap, and one below zero is a variable that narrows it.
        """
        found = {n: carriers(self._search, self._trial, *side) for n, side in self._sides.items()}
        return pd.concat(found, names=["model"])

    @property
    def _favorable(self) -> int | None:
        favorable = favorable_class(self._search.evidence)
        return self._search.positive if favorable is None else favorable

    # In words

    @property
    def headline(self) -> str:
        """The finding, in one sentence."""
        if self._trial.obstacle:
            return f"No fairer model could be sought: {self._trial.obstacle}."
        if self.model is None:
            return "No fairer model was confirmed."
        at = "" if self.cutoff is None else f", at a cutoff of {percent(self.cutoff, 2)}"
        text = f"A fairer model was confirmed: {_named(self.model)}{at}."
        if own := [name for name in self._search.groups.sources if name in self.model.variables]:
            text += f" But it uses {name_some(own)} itself, which may be forbidden."
        return text

    @property
    def record(self) -> dict[str, str]:
        """What was searched, rejected and found, and what carries the gap, in sentences."""
        if self._trial.obstacle:
            return {}
        texts = {"Searched": self._scope(), "Rejected": self._rejected()}
        texts |= {"Found": self._found(), "Carried by": self._carried()}
        return {title: text for title, text in texts.items() if text}

    def sentences(self) -> list[str]:
        """The headline and the record.

        :meta private:
        """
        return [self.headline, *(f"{title}: {text}" for title, text in self.record.items())]

    def __repr__(self) -> str:
        return "\n".join(self.sentences())

    def _repr_html_(self) -> str:
        return paragraphs(self.sentences())

    def _scope(self) -> str:
        search, listing = self._search, self._listing
        groups, classes = search.groups, search.evidence.classes
        text = listing.scope or plural(listing.total, "model")
        text += f", for a smaller gap in {MEASURES[self.gap]} between the groups"
        text += "." if groups.name == UNNAMED else f" of {groups.name!r}."
        if classes is not None and search.positive is not None:
            text += (
                f" Each was set to say {classes.tolist()[search.positive]!r} as often as the "
                f"main model does, for {percent(search.reference.rate)} of the rows."
            )
        first, second = map(len, search.halves)
        text += f" One was to be chosen on {first:,} rows and confirmed on the other {second:,}."
        if left_out := [groups.labels[g] for g in np.flatnonzero(~self._trial.is_compared)]:
            text += f" The gap leaves out {name_some(left_out, 5)}, for too few rows."
        return text

    def _rejected(self) -> str:
        counts = self.searched["verdict"].value_counts()
        parts = [f"{counts[v]:,} {words}" for v, words in _REJECTIONS.items() if v in counts]
        return "; ".join(parts) + "." * bool(parts)

    def _found(self) -> str:
        trial, error_name = self._trial, self._search.evidence.error_name
        if self.candidate is None:
            return "no model was worth putting to the second half."
        size = percent if self.is_rate else amount
        who = _named(self.candidate) if self.model is None else "that model"
        text = (
            f"on the second half, {who} has a gap of "
            f"{self._distance(trial.gaps[1])} against the main model's "
            f"{self._distance(trial.gaps[0])} ({self._change(trial.gap_change)}). Its {error_name} "
            f"is {size(trial.errors[1])} against {size(trial.errors[0])} "
            f"({self._change(trial.error_change)}; up to "
            f"{self._distance(self.max_error_increase)} more was allowed)."
        )
        doubts = ["its gap is smaller"] * (not trial.is_fairer)
        doubts += ["its error is within that"] * (not trial.is_as_good)
        return text + f" These rows do not show that {', or that '.join(doubts)}." * bool(doubts)

    def _carried(self) -> str:
        frame = self.variables
        own = frame[frame.index.get_level_values("model") == "reference"].droplevel("model")
        clear = own["carried"][own["low"] > 0].iloc[:4]
        if clear.empty:
            return "no single variable, beyond noise." * bool(len(own))
        parts = ", ".join(f"{name!r} ({self._distance(part)})" for name, part in clear.items())
        return f"{parts}. That is how far the main model's gap falls when the variable is shuffled."

    def _distance(self, value: float) -> str:
        return f"{100 * value:.1f} points" if self.is_rate else amount(value)

    def _change(self, change: Change) -> str:
        value, low, high = (
            f"{'+' * (end > 0)}{self._distance(end).removesuffix(' points')}" for end in change
        )
        return f"a change of {value}, 95% interval {low} to {high}"


def paragraphs(sentences: Sequence[str]) -> str:
    lines = "".join(f"<p>{escape(sentence)}</p>" for sentence in sentences)
    return f'<div class="mathjax_ignore tex2jax_ignore">{lines}</div>'


def _named(model: Model) -> str:
    if hasattr(model, "name"):
        return f"the model {model.name!r}"
    return f"the model on {name_some(model.variables, 12) or 'no variable'}"
