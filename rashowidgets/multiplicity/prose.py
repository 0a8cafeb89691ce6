"""A report in plain sentences."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from rashowidgets.multiplicity.fairness import rates
from rashowidgets.multiplicity.fairness.impact import favorable_class
from rashowidgets.multiplicity.groups import UNNAMED
from rashowidgets.multiplicity.measures import AuditMeasures
from rashowidgets.runtime.notices import name_some, percent, plural
from rashowidgets.runtime.words import amount, capitalized


def basis(measure: str, is_exact: bool, scope: str) -> str:
    if is_exact:
        return "exact"
    if measure in ("ambiguity", "discrepancy", "capacity", "patterns"):
        return f"lower bound, from {scope}"
    if measure in ("votes", "usage", "dependence"):
        return f"among {scope}"
    return f"at least this wide, from {scope}"


def sentences(report: AuditMeasures) -> list[str]:
    found = [topic(report) for topic in (ambiguity, rule, discrepancy, errors, variables, signs)]
    if report.evidence.groups is not None:
        found += [gaps(report), impact(report), small_group(report)]
        found += report.alternative().sentences()
    found += [without_probabilities(report), coverage(report)]
    found += [f"Warning: {text}" for text in (report.warning, *report.models.origin.notes) if text]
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
    counted = f"({count:,} of {len(onsets):,})" if report.evidence.weights is None else "by weight"
    return (
        f"On {'' if is_exact else 'at least '}{percent(report.ambiguity)} of the rows "
        f"{counted}, {who} with {reference}{by}."
    )


def rule(report: AuditMeasures) -> str:
    """How probabilities become decisions, where the user has said so."""
    evidence = report.evidence
    if evidence.rule is None or evidence.classes is None or evidence.positive is None:
        return ""
    label = repr(evidence.classes.tolist()[evidence.positive])
    if report.top is not None:
        return f"Each model says {label} for its top {percent(report.top, 2)} of the rows."
    share = percent(evidence.share(report.conflict.decided == evidence.positive))
    return (
        f"A model says {label} from a probability of {percent(report.cutoff or 0, 2)}, which the "
        f"main model does for {share} of the rows."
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
    if report.evidence.is_training or report.listing.is_stored:
        return usage(report)
    read = report.listing.models.variable_counts()
    whole = [name for name in read if name not in report.reliance.index]
    unmeasured = f"Importance leaves out {name_some(whole)}, which the models read whole."
    parts = _reliance(report) * report.listing.has_variables, unmeasured * bool(whole)
    return " ".join(filter(None, parts))


def _reliance(report: AuditMeasures) -> str:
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
    if report.listing.is_stored:
        return "Stored predictions do not show which variables a model uses."
    frame = report.reliance.sort_values("share", ascending=False, kind="stable")
    every = "every model" if report.exact["usage"] else "every measured model"
    some = (frame["share"] > 0) & ~frame["in_all"]
    return _claims({f"{every} uses": frame["in_all"], "only some models use": some})


def _claims(claims: dict[str, pd.Series]) -> str:
    named = ((claim, chosen.index[chosen]) for claim, chosen in claims.items())
    text = "; ".join(f"{claim} {name_some(names, 5)}" for claim, names in named if len(names))
    return text and f"{capitalized(text)}."


def without_probabilities(report: AuditMeasures) -> str:
    listing = report.listing
    if report.margin is not None or listing.n_with_probabilities == len(listing):
        return ""
    if not listing.n_with_probabilities:
        return "No model gives probabilities."
    lacking = plural(len(listing) - listing.n_with_probabilities, "model")
    unmoved = ", and the cutoff does not apply to those" * (report.evidence.rule is not None)
    return f"Probabilities leave out {lacking} that cannot give any{unmoved}."


def signs(report: AuditMeasures) -> str:
    if report.listing.is_stored:
        return ""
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
    name, is_rate = report.disparities.columns[1], report.margin is None
    spread, own = report.disparities[name], rates.gaps(report.evidence, [report.reference])[name]
    low, high, its = (
        f"{100 * gap:.1f}" if is_rate else amount(gap)
        for gap in (spread.min(), spread.max(), own[0])
    )
    of = "" if groups.name == UNNAMED else f" of {groups.name!r}"
    return (
        f"The gap in {rates.MEASURES[name]} between the groups{of} runs from {low} "
        f"to {high}{' points' * is_rate} (the main model: {its})."
    )


def impact(report: AuditMeasures) -> str:
    """The main model's lowest impact ratio; that of a small group only if no other is left."""
    classes, favorable = report.evidence.classes, favorable_class(report.evidence)
    if report.evidence.groups is None or classes is None or favorable is None:
        return ""
    frame = report.by_group()
    frame = frame[~frame["small"]] if (~frame["small"]).sum() > 1 else frame
    low, high = (frame.iloc[at] for at in (frame["gap"].argmax(), frame["gap"].abs().argmin()))
    if not low["gap"] > 0:
        return ""
    return (
        f"The main model says {classes.tolist()[favorable]!r} for {percent(low['favorable_rate'])} "
        f"of group {str(low.name)!r} and {percent(high['favorable_rate'])} of group "
        f"{str(high.name)!r}: an impact ratio of {low['impact_ratio']:.2f} (95% interval "
        f"{low['impact_low']:.2f} to {low['impact_high']:.2f})."
    )


def small_group(report: AuditMeasures) -> str:
    groups = report.evidence.groups
    if groups is None or not groups.is_small.any():
        return ""
    smallest, n_small = groups.effective_sizes.argmin(), int(groups.is_small.sum())
    size = plural(round(groups.effective_sizes[smallest]), "row")
    has = "has" if report.evidence.weights is None else "is worth"
    more = f" ({n_small} groups are small)" * (n_small > 1)
    return f"Group {str(groups.labels[smallest])!r} {has} only {size}{more}, so the gaps are noisy."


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
