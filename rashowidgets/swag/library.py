"""The outcome of a search as frames and sets of models."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rashowidgets.models import ListedModelSet, Model, Origin
from rashowidgets.runtime.job import Job
from rashowidgets.swag.costs import Prices
from rashowidgets.swag.evaluation.evaluator import Evaluator
from rashowidgets.swag.search import selection
from rashowidgets.swag.search.level import Level
from rashowidgets.swag.search.stepwise import Stepwise


@dataclass(frozen=True)
class _LibraryFitter:
    """Fits models by their position among all evaluated ones."""

    evaluator: Evaluator
    levels: Sequence[Level]

    def __call__(self, keys: list[int]) -> list[Model]:
        models: dict[int, Model] = {}
        wanted, start = np.array(keys), 0
        for level in self.levels:
            rows = wanted[(wanted >= start) & (wanted < start + len(level.error))] - start
            if len(rows):
                parts = level.candidates[rows], level.setting[rows], level.error[rows]
                models.update(zip((rows + start).tolist(), self.evaluator.fit(*parts), strict=True))
            start += len(level.error)
        return [models[key] for key in keys]


class Library:
    """Every evaluated model, by size and then best first. Its sets share their fitted models."""

    def __init__(self, stepwise: Stepwise, origin: Origin) -> None:
        self.stepwise = stepwise
        self.origin = origin
        self.frame = _describe(stepwise)
        self._built: dict[int, Model] = {}

    def models(self, chosen: np.ndarray, **more_columns: np.ndarray) -> ListedModelSet:
        if self.stepwise.evaluator.problem.scoring.name == "brier":
            rates = np.concatenate([level.error_rate for level in self.stepwise.levels])
            more_columns = {"error_rate": rates, **more_columns}
        frame = self.frame.assign(**more_columns)[chosen].sort_values("error", kind="stable")
        fitter = _LibraryFitter(self.stepwise.evaluator, tuple(self.stepwise.levels))
        return ListedModelSet(self.origin, frame, fitter, self._built)

    @cached_property
    def everything(self) -> ListedModelSet:
        return self.models(np.ones(len(self.frame), dtype=bool))

    @cached_property
    def full_model(self) -> Model:
        evaluator = self.stepwise.evaluator
        everything = np.arange(len(evaluator.problem.n_terms))[None]
        with Job():
            scores = evaluator.score_one(everything[0])
            return evaluator.fit(everything, scores.setting, scores.error)[0]

    def front(self, prices: Prices) -> ListedModelSet:
        costs = np.concatenate([prices.of(level.candidates) for level in self.stepwise.levels])
        return self.models(selection.on_front(costs, self.frame["error"].to_numpy()), cost=costs)


def _describe(stepwise: Stepwise) -> pd.DataFrame:
    problem, levels = stepwise.evaluator.problem, stepwise.levels
    names = np.fromiter(problem.table.schema.names, dtype=object)
    variables = (row for v in levels for row in zip(*names[v.candidates.T].tolist(), strict=True))
    columns = {
        "variables": np.fromiter(variables, dtype=object),
        "size": np.repeat([v.size for v in levels], [len(v.error) for v in levels]),
        "error": np.concatenate([level.error for level in levels]),
        "kept": np.concatenate([level.kept for level in levels]),
    }
    if problem.scoring.is_criterion and problem.n_classes:
        columns["separated"] = np.concatenate([level.separated for level in levels])
    if stepwise.prices is not None:
        columns["cost"] = np.concatenate([stepwise.prices.of(level.candidates) for level in levels])
    return pd.DataFrame(columns)
