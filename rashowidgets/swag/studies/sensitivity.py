"""How a library does on held-out rows, and how much it owes to its settings."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.models import Model, ModelSet
from rashowidgets.models.summaries import labeled_rows, read_held_out
from rashowidgets.runtime.job import Job
from rashowidgets.swag.library import Library
from rashowidgets.swag.rules import FinalSetRule
from rashowidgets.swag.scoring import Scoring
from rashowidgets.swag.search.plan import SwagPlan
from rashowidgets.swag.studies.comparison import agreement


def test_errors(
    models: ModelSet, full: Sequence[Model], test: tuple, scoring: Scoring
) -> pd.DataFrame:
    rows, truth = labeled_rows(models.schema, *read_held_out(test, models))
    records = [
        (kind, model.variables, model.size, model.error, scoring.error(model, rows, truth))
        for kind, some in (("swag", models), ("full", full))
        for model in some
    ]
    frame = pd.DataFrame(records, columns=["model", "variables", "size", "error", "test_error"])
    frame.attrs["error_name"] = f"held-out {scoring.words}"
    return frame


def settings_to_try(
    plan: SwagPlan, alphas: Iterable[Any] | None, counts: Iterable[int] | None
) -> list[dict[str, Any]]:
    alpha, count = plan.settings.alpha, plan.settings.n_candidates
    if alphas is None:
        alphas = [alpha] if alpha == "test" else sorted({alpha / 2, alpha, min(1.0, 2 * alpha)})
    if counts is None:
        counts = sorted({max(1, count // 2), count})
    pairs = product(*(values if np.iterable(values) else [values] for values in (alphas, counts)))
    return [{"alpha": alpha, "n_candidates": count} for alpha, count in pairs]


def sensitivity(
    plan: SwagPlan,
    rule: FinalSetRule,
    fitted: ModelSet,
    settings: Sequence[dict[str, Any]],
    test: tuple | None,
) -> pd.DataFrame:
    records = []
    with Job():
        for tried in settings:
            stepwise = replace(plan, settings=plan.settings._replace(**tried)).start().finish()
            models = Library(stepwise, fitted.origin).models(rule.choose(stepwise).chosen)
            frame = models.to_frame()
            record = {**tried, "n_models": models.count}
            for column in ("size", "error"):
                record |= {
                    f"min_{column}": frame[column].min(),
                    f"max_{column}": frame[column].max(),
                }
            record["agreement"] = agreement({"fitted": fitted, "tried": models}).iloc[0, 1]
            if test is not None:
                errors = test_errors(models, [], test, plan.held_out_scoring)["test_error"]
                record |= {f"{how}_test_error": errors.agg(how) for how in ("min", "mean", "max")}
            records.append(record)
    return pd.DataFrame(records)
