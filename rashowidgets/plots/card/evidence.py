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
from rashowidgets.models.validation import refits
from rashowidgets.multiplicity import AuditReport, audit
from rashowidgets.multiplicity.overlap import holds_training_rows
from rashowidgets.runtime.notices import muted, plural
from rashowidgets.table import Rows, Table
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
    if test is not None and not (isinstance(test, tuple | list) and len(test) in (2, 3)):
        raise ValueError("test must be a pair of held-out data: test=(X_test, y_test).")
    if test is not None and origin is not None and holds_training_rows(origin, *test[:2]):
        raise ValueError("test holds training rows. Pass held-out rows, or leave it out.")
    with muted():
        if models is None and origin is not None and rerun is not None:
            models = refits.fit_on(clone(rerun.search), origin.table)._good_models()
        if test is not None:
            return _held_out(model, test, cutoff, models)
        assert origin is not None and rerun is not None and models is not None
        return _cross_validated(model, origin.table, rerun.search, cutoff, models)


def _held_out(model: Model, test: Any, cutoff: float | None, models: Any) -> CardEvidence:
    X, y, weights = (*test, None)[:3]
    unseen = _audit_alone(model, X, y, cutoff=cutoff, sample_weight=weights)
    evidence, measure = unseen.evidence, default_measure(model.schema, model.has_probabilities)
    rows, truth = evidence.rows.take(evidence.labeled), evidence.truth[evidence.labeled]
    own_weights = evidence.row_weights[evidence.labeled]
    error, error_se = mean_and_se(squared_errors(model.scores(rows), truth), own_weights)
    # The measure sets the scale, which for decisions alone is the error rate.
    scale = measure.error(model, rows, truth, own_weights) / error if error else 1.0
    baseline = None
    if model.origin is not None and model.origin.is_training_table:
        baseline = measure.error(NoVariable(model.origin.table), rows, truth, own_weights)
    rivals = _audit_rivals(model, models, X, y, cutoff=cutoff, sample_weight=weights)
    method = f"Measured on {plural(len(truth), 'held-out row')}."
    figures = float(scale * error), float(scale * error_se), baseline
    return CardEvidence(method, measure.words, *figures, unseen, rivals)


def _cross_validated(
    model: Model, table: Table, search: Any, cutoff: float | None, models: ModelSet
) -> CardEvidence:
    rows, tested, scores, decided = table.rows(), [], [], []

    def counterpart(fitted: Any) -> dict[str, Model]:
        alike = fitted.models_.filter(min_size=model.size, max_size=model.size)
        return {"counterpart": (alike or fitted._good_models())[0]}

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
    placeholders = pd.DataFrame({"row": np.arange(len(order))})
    unseen = _audit_alone(
        stored, placeholders, table.labels[order], cutoff=cutoff, sample_weight=weights
    )
    frame = rows.frame.reset_index(drop=True)
    rivals = _audit_rivals(model, models, frame, table.labels, cutoff=cutoff, **table.fit_params)
    method = (
        f"The whole search was redone in {plural(len(tested), 'fold')} of the training rows. Each "
        "time its best model of this size, or else its best, was tested on the rows left out. The "
        "figures are those of such a model, and leave out any choices that were made by hand."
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


def _audit_alone(model: Model, X: Any, y: Any, **settings: Any) -> AuditReport:
    origin = Origin(Table.without_rows(model.schema), "error", has_probabilities=None)
    frame = pd.DataFrame({"variables": [model.variables], "size": model.size, "error": 0.0})
    alone = ListedModelSet(origin, frame, list, {0: copy(model)})
    return audit(alone, X, y, **settings)


def _audit_rivals(model: Model, models: Any, X: Any, y: Any, **settings: Any) -> AuditReport | None:
    if models is None:
        return None
    return audit(models, X, y, reference=model, max_models=_MOST_RIVALS, **settings)
