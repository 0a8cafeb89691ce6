"""The card's page: one file with no script, which prints."""

from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

import rashowidgets
from rashowidgets.additive.edits import cell_text
from rashowidgets.models import Model, ModelSet
from rashowidgets.multiplicity import AuditReport
from rashowidgets.plots.card import formulas
from rashowidgets.plots.card.evidence import CardEvidence, gather
from rashowidgets.plots.card.markup import picture, section, side_by_side, table, tag
from rashowidgets.plots.chart import Axis, Chart
from rashowidgets.plots.marks import Line, Mark, Ranges
from rashowidgets.runtime.notices import percent, plural
from rashowidgets.runtime.words import capitalized, list_some, number, value_text
from rashowidgets.runtime.writing import save_text
from rashowidgets.table import Table

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; \
style-src 'unsafe-inline'">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark; }}
body {{ font: 14px/1.45 system-ui, sans-serif; max-width: 860px; margin: 24px auto; \
padding: 0 16px; overflow-wrap: anywhere; }}
h1 {{ font-size: 22px; margin: 0; }}
h2 {{ font-size: 16px; margin: 22px 0 6px; border-bottom: 1px solid #8886; }}
h3 {{ font-size: 14px; margin: 10px 0 0; }}
p {{ margin: 6px 0; }}
table {{ border-collapse: collapse; margin: 6px 0; font-variant-numeric: tabular-nums; }}
th, td {{ padding: 2px 18px 2px 0; text-align: left; border-bottom: 1px solid #8883; }}
tr, img {{ break-inside: avoid; }}
img {{ max-width: 100%; border-radius: 4px; }}
.figure {{ text-align: right; white-space: nowrap; }}
.note {{ opacity: 0.72; font-size: 13px; }}
.row {{ display: flex; flex-wrap: wrap; gap: 0 32px; }}
</style>
</head>
<body>
{body}
</body>
</html>
"""
_MOST_CURVES, _MOST_LEVELS = 6, 6


def save_card(
    model: Model, path: Path, test: Any, cutoff: float | None, models: ModelSet | None
) -> Path:
    return save_text(path, card_html(model, test, cutoff, models))


def card_html(
    model: Model, test: Any = None, cutoff: float | None = None, models: ModelSet | None = None
) -> str:
    evidence, schema = gather(model, test, cutoff, models), model.schema
    title = "Model card" + f": {schema.target}" * (schema.target is not None)
    is_trained = model.origin is not None and model.origin.is_training_table
    body = [
        tag("h1", title),
        tag("p", _purpose(model, cutoff)),
        section("The model", *formulas.describe(model)),
        section("Validated error and calibration", *_validation(evidence, cutoff)),
        section("How far equally good models disagree", *_disagreement(evidence.rivals, model)),
        section("The data", *_data(model, model.origin.table if is_trained else None)),
        tag("p", f"Written by rashowidgets {rashowidgets.__version__}.", "note"),
    ]
    return _PAGE.format(title=escape(title), body="\n".join(body))


def _purpose(model: Model, cutoff: float | None) -> str:
    schema = model.schema
    target = "the target" if schema.target is None else f"the target “{schema.target}”"
    classes = (
        "a quantity" if schema.classes is None else " or ".join(f"“{c}”" for c in schema.classes)
    )
    text = f"Predicts {target} ({classes}) from {plural(len(model.variables), 'variable')}."
    if cutoff is not None:
        text += f" A row counts as “{model.classes_[1]}” from a probability of {percent(cutoff)}."
    return text


def _validation(evidence: CardEvidence, cutoff: float | None) -> Iterator[str]:
    report, name = evidence.unseen, evidence.error_name
    rows = [[capitalized(name), number(evidence.error)]]
    rows.append(["Its standard error", number(evidence.error_se, ".2g")])
    if evidence.baseline_error is not None:
        rows.append(["The same without any variable", number(evidence.baseline_error)])
    classes = report.models.schema.classes
    yield tag("p", evidence.method)
    if classes is not None and not report.reference.has_probabilities:
        yield table([], rows)
        yield tag("p", "The model gives no probabilities, so there is no calibration to show.")
        return
    labels = [None] if classes is None or len(classes) == 2 else classes[:_MOST_CURVES].tolist()
    judged = [report.judge(label=label) for label in labels]
    summary = judged[0].summary.iloc[0]
    if classes is None:
        rows += [[f"Mean {kind}", value_text(summary[kind])] for kind in ("predicted", "observed")]
    elif len(classes) == 2:
        rates, at = judged[0].decisions.iloc[0], "" if cutoff is None else " at the cutoff"
        rows += [
            ["Area under the ROC curve (AUC)", f"{summary['auc']:.3f}"],
            ["Mean predicted probability", percent(summary["predicted"])],
            [f"Observed share of “{classes[1]}”", percent(summary["observed"])],
            [f"Rows that count as “{classes[1]}”{at}", percent(rates["positive_rate"])],
            ["Sensitivity", percent(rates["recall"])],
            ["Specificity", percent(1 - rates["false_positive_rate"])],
        ]
    if classes is not None:
        rows.append(["Error rate", percent(report.errors["error"].iloc[0])])
    yield side_by_side([table([], rows), picture(_calibration(judged, classes is not None))])
    note = "Rows are grouped by their prediction, with 95% intervals for what was observed."
    yield tag("p", f"{note} A well calibrated model follows the diagonal.", "note")


def _calibration(judged: list[Any], is_share: bool) -> Chart:
    marks: list[Mark] = []
    for at, judgment in enumerate(judged):
        bins, label = judgment.calibration, str(judgment.label) * (len(judged) > 1)
        columns = (bins[c] for c in ("predicted", "observed", "observed_low", "observed_high"))
        marks.append(Ranges(*columns, label=label, color=at))
    predicted = np.concatenate([judgment.calibration["predicted"] for judgment in judged])
    ends = [predicted.min(), predicted.max()]
    marks.insert(0, Line(ends, ends, width=1, dashed=True, color="muted"))
    axes = (Axis(title, percent=is_share) for title in ("Predicted", "Observed"))
    return Chart(next(axes), next(axes), marks, "Calibration: observed against predicted")


def _disagreement(report: AuditReport | None, model: Model) -> Iterator[str]:
    if report is None:
        yield tag("p", "This is not known, since the model came without its set.")
        return
    models, rows = report.models, report.rows
    which = "training" if report.evidence.is_training else "held-out"
    if models.count == 1 and not report.ambiguity:
        yield tag(
            "p", "The search found no other model that is about as good and decides otherwise."
        )
        return
    yield tag(
        "p",
        f"The search found {plural(models.count, 'model')} about as good as the best. They are "
        f"compared with this one on {plural(len(rows), f'{which} row')}.",
    )
    differs = "decides otherwise"
    if report.margin is not None:
        differs = f"differs by more than {number(report.margin)}"
    lines = [
        [f"Rows on which one of them {differs}", percent(report.ambiguity)],
        [f"Most rows on which any single one {differs}", percent(report.discrepancy)],
    ]
    if (widths := (rows["high"] - rows["low"]).dropna()).size:
        as_text = (
            value_text
            if report.margin is not None
            else lambda w: f"{100 * w:.1f} percentage points"
        )
        for share, name in ((0.5, "the median row"), (0.95, "one row in twenty")):
            lines.append(
                [f"Range of their predictions for {name}", as_text(widths.quantile(share))]
            )
    yield table([], lines)
    uses = models.variable_counts()
    shares = (f"{name} {percent(uses.get(name, 0) / models.count, 0)}" for name in model.variables)
    yield tag("p", f"Share of them that use each variable: {', '.join(shares) or 'none'}.")
    if report.listing.scope:
        yield tag("p", f"The ranges come from a part of the set: {report.listing.scope}.", "note")


def _data(model: Model, training: Table | None) -> Iterator[str]:
    schema = model.schema
    if training is None:
        yield tag("p", "The training rows did not come with the model.")
        return
    if schema.classes is None:
        low, high = value_text(training.y.min()), value_text(training.y.max())
        outcome = f"The target runs from {low} to {high}."
    else:
        counts = zip(
            schema.classes, np.bincount(training.y, minlength=len(schema.classes)), strict=True
        )
        outcome = "By class: " + ", ".join(f"“{name}” {n:,}" for name, n in counts) + "."
    weighted = " The rows were weighted." * (training.weights is not None)
    searched = f"{plural(len(training), 'row')} and {plural(len(schema.names), 'variable')}"
    yield tag("p", f"The search was given {searched}. {outcome}{weighted}")
    rows = []
    for column in model.columns:
        variable, cells = schema.variables[column], training.values[:, column]
        if variable.is_categorical:
            seen = list_some(variable.categories, _MOST_LEVELS)
        else:
            seen = " to ".join(cell_text(variable, end(cells)) for end in (np.nanmin, np.nanmax))
        rows.append([variable.name, seen, percent(variable.n_missing / len(training))])
    yield table(["Variable", "Values in training", "Missing"], rows, 2)
    for note in (*training.notices, *model.origin.notes):
        yield tag("p", note, "note")
