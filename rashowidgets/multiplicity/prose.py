"""A report in plain sentences."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from rashowidgets.multiplicity.decisions.fairness import MEASURES, gains
from rashowidgets.multiplicity.groups import UNNAMED
from rashowidgets.multiplicity.measures import AuditMeasures
from rashowidgets.runtime.notices import amount, name_some, percent, plural

_SMALL_GROUP = 100


def basis(measure: str, is_exact: bool, scope: str) -> str:
    if is_exact:
        return "exact"
    if measure in ("ambiguity", "discrepancy", "capacity", "patterns"):
        return f"lower bound, from {scope}"
    if measure in ("votes", "usage", "dependence"):
        return f"among {scope}"
    return f"at least this wide, from {scope}"


def sentences(report: AuditMeasures) -> list[str]:
    topics = ambiguity, discrepancy, errors, variables, signs, gaps, without_probabilities, coverage
    warnings = [report.warning, *report.models.origin.notes]
    found = [topic(report) for topic in topics] + [f"Warning: {text}" for text in warnings if text]
    return [sentence for sentence in found if sentence]


def ambiguity(report: AuditMeasures) -> str:
    onsets, is_exact = report.conflict.onsets
    count, total = int(np.isfinite(onsets).sum()), report.listing.total
    # Nothing says that estimators which the user fitted are good.
    models = plural(total, "good model" if report.models.origin.is_training_table else "model")
    by = "" if report.margin is None else f" by more than {amount(report.margin)}"
    reference = "the best" if report.reference == report.listing.models[0] else "the main model"
    if not count and is_exact:
        rows = plural(len(onsets), "row")
        if total == 1 and reference == "the best":
            return "The set holds one model, so nothing conflicts; widen it to find others."
        return f"None of the {models} disagrees with {reference}{by} on any of {rows}."
    who = "the one model disagrees" if total == 1 else f"some of the {models} disagree"
    return (
        f"On {'' if is_exact else 'at least '}{percent(count / len(onsets))} of the rows "
        f"({count:,} of {len(onsets):,}), {who} with {reference}{by}."
    )


def discrepancy(report: AuditMeasures) -> str:
    if not report.discrepancy:
        return ""
    share = percent(report.discrepancy)
    if report.conflict.largest.is_exact:
        return f"One model alone changes up to {share} of the predictions."
    return f"One model alone changes at least {share} of the predictions."


def errors(report: AuditMeasures) -> str:
    """How equally good the models are on these rows."""
    if len(report.listing) == 1:
        return ""
    evidence, frame = report.evidence, report.errors

    def extent(values: pd.Series, text: Callable[[float], str]) -> str:
        low, high = text(values.min()), text(values.max())
        return f"is {low}" if low == high else f"runs from {low} to {high}"

    whose = "Their" if report.listing.is_whole else "The measured models'"
    rows = "on the training rows" if evidence.is_training else "on these rows"
    plain = extent(frame["error"], percent if report.margin is None else amount)
    if "brier" not in frame:
        return f"{whose} {evidence.error_name} {rows} {plain}."
    return f"{whose} Brier score {rows} {extent(frame['brier'], amount)}; the error rate {plain}."


def variables(report: AuditMeasures) -> str:
    """Which variables the models rely on, by more than the noise in these rows."""
    if report.evidence.is_training:
        return usage(report)
    frame = report.reliance
    every = "every model" if report.listing.is_whole else "every measured model"
    verdicts, in_all = frame["relied_on"], frame["in_all"]
    claims = {
        f"{every} relies on": verdicts == "all",
        "at least some models rely on": (verdicts == "some") & in_all,
        "only some models rely on": (verdicts == "some") & ~in_all,
    }
    rows = plural(len(report.evidence.labeled), "row")
    if not any(chosen.any() for chosen in claims.values()):
        return f"No variable's importance stands out from the noise in {rows}."
    unclear = plural(int((verdicts == "unclear").sum()), "other variable")
    rest = f" For {unclear}, {rows} cannot tell." if (verdicts == "unclear").any() else ""
    return _claims(claims) + rest


def usage(report: AuditMeasures) -> str:
    """Which variables the models have, which takes no rows to tell."""
    frame = report.reliance.sort_values("share", ascending=False, kind="stable")
    every = "every model" if report.exact["usage"] else "every measured model"
    some = (frame["share"] > 0) & ~frame["in_all"]
    return _claims({f"{every} uses": frame["in_all"], "only some models use": some})


def _claims(claims: dict[str, pd.Series]) -> str:
    named = ((claim, chosen.index[chosen]) for claim, chosen in claims.items())
    text = "; ".join(f"{claim} {name_some(names, 5)}" for claim, names in named if len(names))
    return text and f"{text[0].upper()}{text[1:]}."


def without_probabilities(report: AuditMeasures) -> str:
    listing = report.listing
    if report.margin is not None or listing.n_with_probabilities == len(listing):
        return ""
    if not listing.n_with_probabilities:
        return "No model gives probabilities."
    lacking = plural(len(listing) - listing.n_with_probabilities, "model")
    return f"Probabilities leave out {lacking} that cannot give any."


def signs(report: AuditMeasures) -> str:
    holds = report.reliance["sign_holds"].dropna()
    if holds.empty or len(report.listing) == 1:
        return ""
    if holds.all():
        measured = "" if report.listing.is_whole else " measured"
        return f"No coefficient changes its sign from one{measured} model to another."
    terms = report.reliance["term"][holds.index[~holds]]
    return f"The sign of the coefficient of {name_some(terms, 5)} depends on the model."


def gaps(report: AuditMeasures) -> str:
    groups = report.evidence.groups
    if groups is None:
        return ""
    gap, is_rate = report.fairness.iloc[0], report.margin is None
    low, high, own, least = (
        f"{100 * gap[end]:.1f}" if is_rate else amount(gap[end])
        for end in ("low", "high", "reference", "its_gap")
    )
    both = gap["its_error"], report.evidence.errors([report.reference])[0]
    of = "" if groups.name == UNNAMED else f" of {groups.name!r}"
    fairer, reference = map(percent if is_rate else amount, both)
    choice = (
        f"The least disparate useful model has a gap of {least}, and its "
        f"{report.evidence.error_name} is {fairer}, against {reference}."
    )
    if gains(report.evidence, report.listing.members).max() <= 0:
        choice = "No model beats giving every row the same answer, so a small gap is no merit."
    return (
        f"The gap in {MEASURES[gap.name]} between the groups{of} runs from {low} "
        f"to {high}{' points' * is_rate} (the main model: {own}). {choice} {small_group(report)}"
    ).strip()


def small_group(report: AuditMeasures) -> str:
    groups = report.evidence.groups
    if groups is None or groups.sizes.min() >= _SMALL_GROUP:
        return ""
    label, size = groups.labels[groups.sizes.argmin()], int(groups.sizes.min())
    return f"Group {str(label)!r} has only {plural(size, 'row')}, so the gaps are noisy."


def coverage(report: AuditMeasures) -> str:
    """Which figures are exact."""
    if report.listing.is_whole:
        return "Every figure covers the whole set."
    exact = [m for m in ("ambiguity", "discrepancy", "votes") if report.exact[m]]
    scope = report.listing.scope
    if not exact:
        return f"All figures are bounds from {scope}."
    listed = " and ".join(", ".join(exact).rsplit(", ", 1))
    return f"Exact over the whole set: {listed}. Other figures are bounds from {scope}."
