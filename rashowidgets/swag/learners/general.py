"""The general path: any scikit-learn estimator, and any scorer."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from rashowidgets.models import Model
from rashowidgets.models.losses import as_outputs
from rashowidgets.models.weighted_fit import fit_weighted
from rashowidgets.runtime.job import Stopped, current_job
from rashowidgets.swag.learners.base import Learner, Width
from rashowidgets.swag.problem import Problem
from rashowidgets.table import Rows, Schema
from rashowidgets.table.design import Design, medians
from rashowidgets.table.weights import subset


class Intake(NamedTuple):
    """What an estimator deals with by itself. The rest is imputed or one-hot encoded for it."""

    frames: bool = False
    missing: bool = False
    categories: bool = False


class WrappedModel(Model):
    """A fitted scikit-learn ``estimator`` on some of the table's variables."""

    def __init__(
        self, schema: Schema, design: Design, estimator: Any, intake: Intake, error: float
    ) -> None:
        super().__init__(schema, design.columns, error)
        self.estimator = estimator
        self._intake = intake
        self._design = design

    def train(
        self, values: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
    ) -> "WrappedModel":
        self._fill = None if self._intake.missing else medians(values, weights)
        self.estimator = fit_weighted(clone(self.estimator), self.prepare(values), labels, weights)
        return self

    def prepare(self, values: np.ndarray) -> Any:
        """The estimator's input, from the encoded values of this model's variables."""
        if not self._intake.categories:
            terms = self._design.expand(values, self._fill)
            if not self._intake.frames:
                return terms
            return pd.DataFrame(terms, columns=list(map(str, self._design.names)))
        cells = {}
        for slot, column in enumerate(self.columns):
            variable, encoded = self.schema.variables[column], values[:, slot]
            if variable.is_categorical:
                encoded = variable.decode(encoded)
            elif self._fill is not None:
                encoded = np.where(np.isnan(encoded), self._fill[slot], encoded)
            cells[str(variable.name)] = encoded
        return pd.DataFrame(cells)

    @property
    def has_probabilities(self) -> bool:
        return hasattr(self.estimator, "predict_proba")

    def decide(self, rows: Rows) -> np.ndarray:
        return self._decide(self.prepare(rows.values(self.columns)))

    def scores(self, rows: Rows) -> np.ndarray:
        return self.outputs(rows.values(self.columns), "probabilities")

    def margins(self, rows: Rows) -> np.ndarray:
        """Rows x classes, to rank the rows by."""
        return self.outputs(rows.values(self.columns), "ranks")

    def outputs(self, values: np.ndarray, wanted: str) -> np.ndarray:
        """Rows x classes of "decisions", "probabilities" or "ranks"; values for regression."""
        X, classes, estimator = self.prepare(values), self.schema.classes, self.estimator
        if classes is None:
            return self._decide(X)
        has_chances = hasattr(estimator, "predict_proba")
        ranks_by_margin = hasattr(estimator, "decision_function") and wanted == "ranks"
        if ranks_by_margin and (len(classes) == 2 or not has_chances):
            found = estimator.decision_function(X)
            found = np.column_stack([-found, found]) if found.ndim == 1 else found
        elif has_chances and wanted != "decisions":
            found = estimator.predict_proba(X)
        else:
            return np.eye(len(classes))[self._decide(X)]
        outputs = np.zeros((len(values), len(classes)))
        outputs[:, pd.Index(classes).get_indexer(estimator.classes_)] = found
        return outputs

    def _decide(self, X: Any) -> np.ndarray:
        predicted, classes = np.ravel(self.estimator.predict(X)), self.schema.classes
        if classes is None:
            return predicted.astype(float)
        return (predicted[:, None] == classes).argmax(axis=1)

    @property
    def coefficients(self) -> pd.DataFrame | None:
        """Those of a linear estimator, alone or after a ``StandardScaler``."""
        steps = _steps(self.estimator)
        coef, terms = np.atleast_2d(getattr(steps[-1], "coef_", [])), self._design.terms
        is_scaled = [type(step) for step in steps[:-1]] == [StandardScaler] and steps[0].with_std
        is_pairwise = len(coef) > 1 and hasattr(steps[-1], "decision_function_shape")
        if coef.shape[1] != len(terms) or is_pairwise or (len(steps) > 1 and not is_scaled):
            return None
        outputs = list(getattr(steps[-1], "classes_", [None]))[-len(coef) :]
        names = [(self.variables[t.slot], t.name, output) for output in outputs for t in terms]
        return pd.DataFrame(names, columns=["variable", "term", "class"]).assign(
            coefficient=(coef / steps[0].scale_ if is_scaled else coef).ravel(),
            standardized=coef.ravel() if is_scaled else np.nan,
        )


class General(Learner):
    """Fits ``estimator`` once for each candidate and fold."""

    holds_the_gil = True

    def __init__(self, problem: Problem, estimator: Any, intake: Intake) -> None:
        super().__init__(problem)
        self.estimator = estimator
        self.intake = intake
        # Without probabilities, a model is scored as if its margins had been calibrated.
        is_calibrated = problem.scoring.name == "brier" and not self.has_probabilities
        self.scale = "margins" if is_calibrated else "probabilities"

    @classmethod
    def around(cls, problem: Problem, estimator: Any) -> "General":
        """For a user's estimator, whose unset seeds get the search's."""
        estimator = clone(estimator)
        unset = (k for k, v in estimator.get_params().items() if v is None)
        estimator.set_params(**{k: problem.seed for k in unset if k.endswith("random_state")})
        return cls(problem, estimator, _try_intake(problem, estimator))

    def on(self, problem: Problem) -> "General":
        return General(problem, self.estimator, self.intake)

    @property
    def has_probabilities(self) -> bool:
        return hasattr(self.estimator, "predict_proba")

    def equivalents(self, candidate: np.ndarray) -> list[Any]:
        return [self.estimator]

    def seconds(self, width: Width) -> float:
        settings = self.estimator.get_params().items()
        members = max((v or 100 for k, v in settings if k.endswith("n_estimators")), default=2)
        n_slopes = width.terms * max(1, self.problem.n_classes / 4)
        fit = 1e-3 + len(self.problem.table) * (1e-6 + 2e-8 * n_slopes)
        return len(self.problem.splits) * fit * members

    def fold_models(self, candidate: np.ndarray, estimator: Any) -> Iterator[tuple[Any, ...]]:
        """For each fold: its fitted model, and the values and positions of its test rows."""
        table, job = self.problem.table, current_job()
        values, labels = table.values[:, candidate], table.labels
        design = Design(table.schema, candidate)
        for train, test in self.problem.splits:
            job.check()
            model = WrappedModel(table.schema, design, estimator, self.intake, np.nan)
            model.train(values[train], labels[train], subset(table.weights, train))
            yield model, values[test], test

    def held_out(self, candidates: np.ndarray) -> np.ndarray:
        scoring = self.problem.scoring
        kind = "probabilities" if scoring.judges_probabilities else "decisions"
        if scoring.name == "auc" or self.scale == "margins":
            kind = "ranks"

        def predict(candidate: np.ndarray, estimator: Any) -> np.ndarray:
            folds = self.fold_models(candidate, estimator)
            return as_outputs(np.concatenate([model.outputs(X, kind) for model, X, _ in folds]))

        return np.array([[predict(c, e) for e in self.equivalents(c)] for c in candidates])

    def measure_folds(self, candidates: np.ndarray) -> np.ndarray:
        """A candidate on which the estimator fails gets NaN."""
        errors = []
        for candidate in candidates:
            try:
                errors.append(self.measure_or_raise(candidate))
            except Stopped:
                raise
            except Exception:
                shape = 2, len(self.equivalents(candidate)), len(self.problem.splits)
                errors.append(np.full(shape, np.nan))
        return np.array(errors)

    def measure_or_raise(self, candidate: np.ndarray) -> np.ndarray:
        scoring, weights = self.problem.scoring, self.problem.table.weights
        if scoring.measure is None:
            return super().measure_folds(candidate[None])[0]
        labels = self.problem.table.labels
        errors = [
            [
                scoring.of_estimator(
                    model.estimator, model.prepare(X), labels[test], subset(weights, test)
                )
                for model, X, test in self.fold_models(candidate, e)
            ]
            for e in self.equivalents(candidate)
        ]
        return np.array([errors, np.full(np.shape(errors), np.nan)], dtype=float)

    def fit(self, candidates: np.ndarray, settings: np.ndarray, errors: np.ndarray) -> list[Model]:
        table, models = self.problem.table, list[Model]()
        for candidate, setting, error in zip(candidates, settings, errors, strict=True):
            current_job().check()
            design, estimator = (
                Design(table.schema, candidate),
                self.equivalents(candidate)[setting],
            )
            model = WrappedModel(table.schema, design, estimator, self.intake, error)
            models.append(model.train(table.values[:, candidate], table.labels, table.weights))
        return models


class Equivalent(General):
    """A compiled class of models, fitted by scikit-learn instead."""

    def __init__(self, compiled: Learner) -> None:
        self._compiled = compiled
        typical = self.equivalents(np.zeros(1, dtype=np.int64))
        self._n_settings = len(typical)
        super().__init__(compiled.problem, typical[0], Intake())

    def equivalents(self, candidate: np.ndarray) -> list[Any]:
        return [make_pipeline(StandardScaler(), e) for e in self._compiled.equivalents(candidate)]

    def seconds(self, width: Width) -> float:
        return self._n_settings * super().seconds(width)


def _steps(estimator: Any) -> list[Any]:
    return [step for _, step in estimator.steps] if isinstance(estimator, Pipeline) else [estimator]


def _try_intake(problem: Problem, estimator: Any) -> Intake:
    """Learn by a trial fit what the estimator takes; the tags of a pipeline do not tell."""
    table = problem.table
    step = max(1, len(table) // 500)
    labels = table.labels[np.argsort(table.y, kind="stable")[::step]]
    position = np.arange(len(labels))

    def takes(column: Any) -> bool:
        X = pd.DataFrame({"trial": column})
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                clone(estimator).fit(X, labels).predict(X)
            except Exception:
                return False
        return True

    variables = table.schema.variables
    has_gaps = any(v.n_missing and not v.is_categorical for v in variables)
    has_categories = any(v.is_categorical for v in variables)
    return Intake(
        frames=any("transformers" in name for name in estimator.get_params())
        or isinstance(estimator, Pipeline),
        missing=has_gaps and takes(np.where(position % 7 == 0, np.nan, position)),
        categories=has_categories and takes(pd.Categorical.from_codes(position % 2, ["a", "b"])),
    )
