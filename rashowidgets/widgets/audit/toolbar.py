"""The sliders beside the audit's tabs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rashowidgets.multiplicity import AuditReport
from rashowidgets.plots.audit.tolerance import steps
from rashowidgets.runtime.notices import percent, plural
from rashowidgets.runtime.words import number
from rashowidgets.widgets.views.controls import Controls

_SHARES = [0.001, 0.002, 0.005, *(np.arange(1, 100) / 100).tolist()]
_KINDS = {"probability": "cutoff", "share of rows": "top"}


def offer_tolerances(
    controls: Controls, report: AuditReport, now: float, on_change: Callable[[float], None]
) -> None:
    frame = steps(report)
    counts = dict(zip(frame["tolerance"].tolist(), frame["count"].tolist(), strict=True))
    counts.setdefault(now, report.count_within(now))
    ranked = [*sorted(counts), now]  # again last, in case another reads alike
    options = {f"{number(t)}: {plural(counts[t], 'model')}": t for t in ranked}
    hint = f"How far above the best a model's {report.models.origin.ranked_by} may be"
    controls.slider("tolerance", "Tolerance", options, on_change, value=now, hint=hint)


def offer_cutoffs(controls: Controls, report: AuditReport, on_change: Callable[..., Any]) -> None:
    """``on_change`` gets what `AuditReport.at` takes."""
    classes, positive = report.evidence.classes, report.evidence.positive
    if classes is None or positive is None or not report.listing.n_with_probabilities:
        controls.remove("cutoff", "kind")
        return
    kind, now = ("cutoff", report.cutoff) if report.top is None else ("top", report.top)
    shares: list[Any] = sorted({*_SHARES, now or 0.5})
    if kind == "cutoff":
        shares.insert(shares.index(0.5), None)
    texts = {"default" if share is None else percent(share, 2): share for share in [*shares, now]}
    label = f"“{classes[positive]}”"
    hint = {
        "cutoff": f"A model says {label} from this probability on; by default, as it predicts.",
        "top": f"Each model says {label} for this share of the rows, the likeliest first.",
    }[kind]

    def switch(other: str) -> None:
        """Start from the same decisions of the main model."""
        evidence = report.evidence
        share = evidence.share(report.conflict.decided == positive)
        if other == "cutoff" and report.reference.has_probabilities:
            own = evidence.probabilities(report.reference, positive)
            share = own.threshold_for(share, evidence.weights).cutoff
        on_change(**{other: min(_SHARES, key=lambda step: abs(step - share))})

    with controls.hold_sync():
        controls.slider(
            "cutoff", "Cutoff", texts, lambda at: on_change(**{kind: at}), value=now, hint=hint
        )
        hint = "Set one probability for all models, or have each flag the same share of the rows"
        controls.choice("kind", "as a", _KINDS, switch, value=kind, hint=hint)
