"""The sentences at the top of the projection explorer."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from rashowidgets.models.errors import plain_measure
from rashowidgets.plots.errors import error_format
from rashowidgets.plots.projection.path import STATISTICS
from rashowidgets.projection.selection.projector import GAIN_TO_KEEP
from rashowidgets.runtime.notices import percent, plural

if TYPE_CHECKING:
    from rashowidgets.projection.base import ProjectionSearch
    from rashowidgets.widgets.projection.selection import Snapshot


def headline(search: ProjectionSearch) -> str:
    size, row = search.suggested_size_, search.path_.iloc[search.suggested_size_]
    count = f"{size:,} of {plural(len(search.models_.schema.names), 'variable')}"
    if not search.is_close_ and row["gain_kept"] >= GAIN_TO_KEEP:
        return f"With {count}, {percent(row['gain_kept'], 0)} of the full model's gain is kept"
    if not search.is_close_:
        return f"No model on the path matches the full model; the best has {count}"
    if size == 0:
        return "No variable is needed: the full model predicts no better than a constant"
    verb, degree = "predicts" if size == 1 else "predict", "about as well as"
    if row["elpd_diff"] > max(4, 2 * row["elpd_diff_se"]):
        degree = "better than"
    return f"{count} {verb} {degree} the full model"


def detail(search: ProjectionSearch, snapshot: Snapshot) -> str:
    model, projector, look = snapshot.model, search.projector_, STATISTICS["elpd"]
    if snapshot.differences:
        who, found = "your edit", projector.summary(projector.evaluate(model.columns).scores)
        basis = "not validated"
    else:
        who = (
            "the suggested model" if model.size == search.suggested_size_ else "the search's model"
        )
        found, basis = dict(search.path_.iloc[model.size]), projector.validation.method
    gap = look.with_error(found["elpd_diff"], found["elpd_diff_se"])
    text = (
        f"Showing {who}, with {plural(model.size, 'variable')}: elpd {gap} against the full model "
        f"({basis}); {percent(model.lost_power)} fit lost."
    )
    if (error := snapshot.test_error) is not None:
        measure = plain_measure(model.schema).words
        text += f" Test {measure} {error:{error_format(error)}}."
    return text


def notes(search: ProjectionSearch) -> list[str]:
    """How the reference was sampled and validated, and why no smaller size is suggested."""
    found, validation = [], search.projector_.validation
    if (convergence := search.convergence_) is not None and convergence.converged:
        found.append(
            f"The full model converged: R-hat {convergence.r_hat:.3f}, effective sample size "
            f"{convergence.ess:,.0f}."
        )
    rival = search.path_.iloc[len(search.keep_) : search.suggested_size_]
    rival = rival[rival["elpd_diff"] + rival["elpd_diff_se"] >= 0]
    if search.is_close_ and len(rival) and not np.isnan(search.projector_.gain):
        found.append(
            f"Size {rival['size'].min()} is within one standard error too, but it loses more of "
            "the full model's gain or predicts less like it."
        )
    if validation.method == "leave-one-out" and len(validation.refitted):
        found.append(
            f"K-fold validation took over for {plural(len(validation.refitted), 'row')} where "
            "importance sampling was unreliable."
        )
    return found
