"""What a card reports: the model on rows that it has not seen, and beside its rivals."""

from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from rashowidgets.models import ListedModelSet, Model, ModelSet, Origin
from rashowidgets.models.errors import NoVariable, default_measure
from rashowidgets.models.losses import squared_errors
from rashowidgets.models.origin import Rerun
from rashowidgets.models.summaries import labeled_rows, read_held_out
from rashowidgets.models.validation import refits
from rashowidgets.multiplicity import AuditReport, audit
from rashowidgets.multiplicity.overlap import holds_training_rows
from rashowidgets.runtime.notices import muted, plural
from rashowidgets.table import Rows, Table
from rashowidgets.table.schema import as_names
from rashowidgets.table.weights import mean_and_se

_MOST_RIVALS = 500


@dataclass(frozen=True)
class CardEvidence:
    """``unseen`` audits predictions for rows that were not learned from, as ``method`` says.

    ``rivals`` audits the equally good models against this one, if they are known.
    """

    method: str
    error_name: str
    error: float
    error_se: float
    baseline_error: float | None
    unseen: AuditReport
    rivals: AuditReport | None


def gather(model: Model, test: Any, cutoff: float | None, models: ModelSet | None) -> CardEvidence:
    origin: Origin | None = model.origin
    rerun = origin.refit if origin is not None and isinstance(origin.refit, Rerun) else None
    if test is None and rerun is None:
        raise ValueError(
            "A card needs the error on new data, and the search behind this model cannot be "
            "redone: it was loaded, or fitted elsewhere. Pass test=(X, y) with held-out rows."
        )
    if test is not None:
        test = read_held_out(test, _alone(model, origin))
        if origin is not None and holds_training_rows(origin, *test):
            raise ValueError("test holds training rows. Pass held-out rows, or leave it out.")
    with muted():
        if origin is None or rerun is None:
            return _held_out(model, test, cutoff, models)
        models = models or refits.fit_on(clone(rerun.search), origin.table).models_
        if test is not None:
            return _held_out(model, test, cutoff, models)
        return _cross_validated(model, origin.table, rerun.search, cutoff, models)


def _held_out(model: Model, test: Any, cutoff: float | None, models: Any) -> CardEvidence:
    rows, truth = labeled_rows(model.schema, *test)
    measure = default_measure(model.schema, model.has_probabilities)
    error = measure.error(model, rows, truth)
    mean, se = mean_and_se(squared_errors(model.scores(rows), truth), rows.weights)
    error_se = float(se * error / mean) if mean else 0.0  # on the measure's own scale
    baseline = None
    if model.origin is not None and model.origin.is_training_table:
        baseline = measure.error(NoVariable(model.origin.table), rows, truth)
    y = model.schema.decode_target(truth)
    settings: dict[str, Any] = {
        "cutoff": cutoff,
        "sample_weight": rows.weights,
        "offset": rows.offset,
    }
    unseen = audit(_alone(model), rows.frame, y, **settings)
    rivals = _audit_rivals(model, models, rows.frame, y, **settings)
    method = f"Measured on {plural(len(truth), 'held-out row')}."
    return CardEvidence(method, measure.words, error, error_se, baseline, unseen, rivals)


def _cross_validated(
    model: Model, table: Table, search: Any, cutoff: float | None, models: ModelSet
) -> CardEvidence:
    rows, tested, scores, decided = table.rows(), [], [], []
    if edits := getattr(model, "edits", ()):
        needed = [*as_names(search.keep), *(edit.variable.name for edit in edits)]
        search = clone(search).set_params(keep=list(dict.fromkeys(needed)))

    def counterpart(fitted: Any) -> dict[str, Model]:
        alike = fitted.models_.filter(min_size=model.size, max_size=model.size)
        found = (alike or fitted.models_)[0]
        return {"counterpart": found.edited_like(model) if edits else found}

    def keep(found: dict[str, Model], positions: np.ndarray) -> None:
        part, own = rows.take(positions), found["counterpart"]
        tested.append(positions)
        decided.append(own.decide(part))
        has_scores = model.has_probabilities or table.schema.classes is None
        scores.append(own.scores(part) if has_scores else decided[-1])

    validated = refits.validate(search, table, None, None, counterpart, keep)
    order = np.concatenate(tested)
    stored = _OutOfFold(model, np.concatenate(scores), np.concatenate(decided))
    weights = None if table.weights is None else table.weights[order]
    in_order = rows.frame.iloc[order].reset_index(drop=True)
    unseen = audit(
        _alone(stored), in_order, table.labels[order], cutoff=cutoff, sample_weight=weights
    )
    frame = rows.frame.reset_index(drop=True)
    rivals = _audit_rivals(model, models, frame, table.labels, cutoff=cutoff, **table.fit_params)
    edited = " given the same edits, and" * bool(edits)
    caveat = "leave out any choices that were made by hand"
    if edits:
        caveat = "are too good if the edits were chosen by looking at these rows"
    method = (
        f"The whole search was redone in {plural(len(tested), 'fold')} of the training rows. Each "
        f"time its best model of this size, or else its best, was{edited} tested on the rows left "
        f"out. The figures are those of such a model, and {caveat}."
    )
    figures = validated.loc[0, ["error", "error_se", "baseline_error"]].astype(float).tolist()
    error_name = validated.attrs["error_name"].removeprefix("validated ")
    return CardEvidence(method, error_name, figures[0], figures[1], figures[2], unseen, rivals)


class _OutOfFold(Model):
    """For each row in turn, what a model that had not seen it predicted."""

    def __init__(self, model: Model, scores: np.ndarray, decided: np.ndarray) -> None:
        super().__init__(model.schema, (), np.nan)
        self._model, self._scores, self._decided = model, scores, decided

    @property
    def has_probabilities(self) -> bool:
        return self._model.has_probabilities

    def scores(self, rows: Rows) -> np.ndarray:
        return self._scores[rows.index]

    def decide(self, rows: Rows) -> np.ndarray:
        return self._decided[rows.index]


def _alone(model: Model, origin: Origin | None = None) -> ModelSet:
    origin = origin or Origin(Table.without_rows(model.schema), "error", has_probabilities=None)
    frame = pd.DataFrame({"variables": [model.variables], "size": model.size, "error": 0.0})
    return ListedModelSet(origin, frame, list, {0: copy(model)})


def _audit_rivals(model: Model, models: Any, X: Any, y: Any, **settings: Any) -> AuditReport | None:
    if models is None:
        return None
    return audit(models, X, y, reference=model, max_models=_MOST_RIVALS, **settings)
