"""Validating any search, through nothing but its ``fit`` and its predictions."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from rashowidgets.models.errors import Measure, NoVariable, default_measure
from rashowidgets.models.model import Model
from rashowidgets.models.validation import outcomes
from rashowidgets.models.validation.folds import InnerFolds, is_splitter, lists_folds, nest
from rashowidgets.runtime.checks import read_seed
from rashowidgets.runtime.cluster import active_client
from rashowidgets.runtime.job import Job, current_job
from rashowidgets.runtime.notices import muted, name_some
from rashowidgets.runtime.parallel import parallel_map, worker_count
from rashowidgets.table import Rows, Schema, Table
from rashowidgets.table.folds import make_folds

Judged = Callable[[Any], dict[str, Any]]
OnFold = Callable[[dict[str, Model], np.ndarray], None]


def _predict_and_best(fitted: Any) -> dict[str, Any]:
    return {"predict": fitted, "models_[0]": fitted.models_[0]}


def validate(
    search: Any,
    table: Table,
    cv: Any,
    time_limit: float | None,
    pick: Judged = _predict_and_best,
    on_fold: OnFold | None = None,
) -> pd.DataFrame:
    """On one machine the folds take turns, so each has the cores, memory and time of a fit.

    ``pick`` names what to judge of a fitted search. ``on_fold`` is given that, and the test rows.
    """
    seed, own_cv = read_seed(getattr(search, "random_state", 0)), getattr(search, "cv", None)
    own_folds = make_folds(table, own_cv) if lists_folds(own_cv) or is_splitter(own_cv) else []
    outer, inner = nest(table, cv, InnerFolds(own_cv, own_folds, lists_folds(own_cv)), seed)
    folds = outcomes.with_blocks(table, outer, seed)
    shared = clone(search), table, inner, pick, on_fold

    def in_turn(one: Sequence[outcomes.OuterFold]) -> list[tuple[outcomes.Outcomes, Measure]]:
        found = [_in_fold(*shared, one[0])]
        current_job().advance()
        return found

    if getattr(search, "_sends_folds", False) and on_fold is None and active_client():
        step = len(folds) if time_limit is None else worker_count()
        run = partial(parallel_map, _in_fold, shared=shared)
        results = outcomes.repeat(outcomes.LABEL, run, folds, step, time_limit)
    else:
        results = outcomes.repeat(outcomes.LABEL, in_turn, folds, 1, time_limit)
    found, measures = zip(*results, strict=True)
    return outcomes.summarize("model", list(found), folds, table, measures[0])


def _in_fold(
    search: Any,
    table: Table,
    inner: InnerFolds,
    pick: Judged,
    on_fold: OnFold | None,
    fold: outcomes.OuterFold,
) -> tuple[outcomes.Outcomes, Measure]:
    again, training = clone(search), table.take(fold.train)
    if inner.are_listed:
        again.set_params(cv=inner.among(fold.train, len(table)))
    with Job(quiet=True) as job, muted():
        job.check()
        models = fit_on(again, training).models_
        job.check()  # A search that is stopped may return what it has.
        measure = default_measure(table.schema, models.has_probabilities)
        judged: dict[str, Model] = {
            name: _Predictor(table.schema, picked, models.schema)
            for name, picked in pick(again).items()
        }
        if on_fold is not None:
            on_fold(judged, fold.test.rows)
        judged = {outcomes.BASELINE: NoVariable(training, models.origin.mistake_costs)} | judged
        return fold.measure(judged, table, measure), measure


def fit_on(search: Any, table: Table) -> Any:
    if table.schema.classes is not None and not np.ptp(table.y):
        raise ValueError(
            f"An outer fold has only class {name_some(table.labels[:1])} to train on. Add rows or "
            "groups of another class, or give other folds in cv."
        )
    fit_params: dict[str, Any] = table.fit_params
    if table.grouping == "given" and has_fit_parameter(search, "groups"):
        fit_params["groups"] = table.groups
    elif table.grouping == "subjects":  # Copies are found again, but the ID is no variable.
        search._subjects = table.groups
    search._left_out = table.left_out  # which its settings may name
    return search.fit(table.schema.decode(table.values), table.labels, **fit_params)


class _Predictor(Model):
    """A search, or a model, that was fitted on some rows, which may have lacked a class."""

    def __init__(self, schema: Schema, fitted: Any, its_schema: Schema) -> None:
        super().__init__(schema, range(len(schema.names)), np.nan)
        self._fitted, self._its_classes = fitted, its_schema.classes

    def decide(self, rows: Rows) -> np.ndarray:
        predicted, classes = self._fitted.predict(rows.frame), self.schema.classes
        if classes is not None:
            return pd.Index(classes).get_indexer(predicted)
        return predicted if rows.offset is None else predicted * np.exp(rows.offset)

    def scores(self, rows: Rows) -> np.ndarray:
        if (classes := self.schema.classes) is None:
            return self.decide(rows)
        scores = np.zeros((len(rows), len(classes)))
        known = pd.Index(classes).get_indexer(self._its_classes)
        scores[:, known] = self._fitted.predict_proba(rows.frame)
        return scores
