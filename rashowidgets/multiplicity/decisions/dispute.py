"""Why two models decide one row as they do."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rashowidgets.models import Model
from rashowidgets.multiplicity.evidence import Evidence
from rashowidgets.multiplicity.variables.importance import variable_index
from rashowidgets.multiplicity.variables.swaps import swap_cells, used_columns
from rashowidgets.runtime.job import current_job
from rashowidgets.table import Rows

MAX_DONORS = 200
MAX_TRIED = 24


class Dispute(NamedTuple):
    """One row before one or two models.

    Attributes
    ----------
    models : list of Model
    verdicts : DataFrame
        For each: its prediction, its score, its error on the audited rows, its variables.
    pushes : DataFrame
        Per variable: the row's value and, for each model (0, 1), its score minus the mean score
        when that cell alone is taken from other rows. The pushes need not sum to the score.
        A classifier without probabilities has a score of NaN. So are its pushes beside a model
        with probabilities; otherwise they are those of its decision, as 1 or 0.
    label
        The class whose probability the scores are; None for regression.
    """

    models: list[Model]
    verdicts: pd.DataFrame
    pushes: pd.DataFrame
    label: Any


def dispute(
    evidence: Evidence,
    models: list[Model],
    position: int,
    row: Rows,
    ranking: Iterable[Hashable],
    most: int,
) -> Dispute:
    """Of the first variables in ``ranking``, the ``most`` that push hardest or most unequally."""
    schema, classes, used = row.schema, evidence.classes, set(used_columns(models))
    output, at = evidence.positive, np.array([position])
    original = evidence.rows.take(at)
    decided = np.array([evidence.decide(model, row, at)[0] for model in models])
    if output is None:
        output = 0 if classes is None else int(models[0].decide(original)[0])
    columns = [column for column in schema.columns(ranking) if column in used][:MAX_TRIED]
    # Ordered before any edit, so that the variables stay in place while the user tries values.
    before = _pushes(evidence, original, models, columns, output)
    strength = np.abs(before).max(axis=1) + 2 * np.ptp(before, axis=1)
    columns = [columns[slot] for slot in np.argsort(-strength, kind="stable")[:most]]
    pushes = pd.DataFrame(
        _pushes(evidence, row, models, columns, output),
        variable_index([schema.names[column] for column in columns]),
    )
    lacks = np.array([classes is not None and not model.has_probabilities for model in models])
    if not lacks.all():
        pushes.loc[:, lacks] = np.nan
    pushes.insert(0, "value", [_cell_text(row, column) for column in columns])
    verdicts = pd.DataFrame(
        {
            "prediction": schema.decode_target(decided),
            "score": np.where(lacks, np.nan, [_mean_score(m, row, output) for m in models]),
            "error": evidence.errors(models),
            "variables": [model.variables for model in models],
        }
    )
    return Dispute(models, verdicts, pushes, None if classes is None else classes.tolist()[output])


def _cell_text(row: Rows, column: int) -> str:
    variable, value = row.schema.variables[column], row.column(column)[0]
    if variable.kind != "numeric" or not abs(value) < 1e12:
        return variable.format(value)
    return f"{value:.5g}" if abs(value) < 1e4 else f"{value:.0f}"


def _pushes(
    evidence: Evidence, row: Rows, models: Sequence[Model], columns: Sequence[int], output: int
) -> np.ndarray:
    donors, shares = evidence.sample(MAX_DONORS)
    copies = np.zeros(len(donors), np.int64)
    swapped = swap_cells(row, used_columns(models), columns, copies, donors, source=evidence.rows)
    found = np.zeros((len(columns), len(models)))
    for slot, model in enumerate(models):
        own = _mean_score(model, row, output)
        for line, column in enumerate(columns):
            if column in model.columns:
                found[line, slot] = own - _mean_score(model, swapped[column], output, shares)
    return found


def _mean_score(model: Model, rows: Rows, output: int, shares: np.ndarray | None = None) -> float:
    current_job().check()
    return float(np.average(model.scores(rows).reshape(len(rows), -1)[:, output], weights=shares))
