"""A search made concrete for one table, ready to be run again on a part or a permutation of it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor

from rashowidgets.models.validation.folds import lists_folds
from rashowidgets.models.weighted_fit import weight_parameters
from rashowidgets.runtime.checks import read_seed
from rashowidgets.runtime.notices import muted, notify
from rashowidgets.swag.costs import Prices, read_prices
from rashowidgets.swag.evaluation.evaluator import Evaluator
from rashowidgets.swag.evaluation.folding import MOST_ROWS_OF_A_SHORT_TABLE, Folding
from rashowidgets.swag.learners import learner_named
from rashowidgets.swag.learners.base import Learner
from rashowidgets.swag.learners.general import General
from rashowidgets.swag.problem import Problem
from rashowidgets.swag.scoring import Scoring, read_scoring
from rashowidgets.swag.search.settings import Settings, affordable, choose_settings
from rashowidgets.swag.search.stepwise import Stepwise
from rashowidgets.table import Table
from rashowidgets.table.design import find_thin_categories
from rashowidgets.table.folds import Fold


@dataclass(frozen=True, eq=False, repr=False)
class SwagPlan:
    """``cv`` is None, "oob", a number or a splitter, unless the folds were given as row positions.

    ``compared`` has the rows of ``table`` that make the problem's; as a rule, all of them.
    ``signature`` describes the estimator, scoring and costs, to tell whether they have changed.
    """

    evaluator: Evaluator
    settings: Settings
    prices: Prices | None
    cv: Any
    has_listed_folds: bool
    folding: Folding
    compared: np.ndarray
    signature: str

    @property
    def problem(self) -> Problem:
        return self.evaluator.problem

    @property
    def table(self) -> Table:
        return self.evaluator.table

    @property
    def splits(self) -> list[Fold]:
        """The folds, as positions in ``table``."""
        if self.table is self.problem.table:
            return self.problem.splits
        return [(self.compared[train], self.compared[test]) for train, test in self.problem.splits]

    @property
    def error_name(self) -> str:
        scoring = self.problem.scoring
        method = "out-of-bag" if self.problem.out_of_bag else "cross-validated"
        return scoring.words if scoring.is_criterion else f"{method} {scoring.words}"

    @property
    def held_out_scoring(self) -> Scoring:
        """AIC and BIC say nothing of other rows, so there the default error stands in."""
        if self.problem.scoring.is_criterion:
            return read_scoring(None, self.table)
        return self.problem.scoring

    def start(self) -> Stepwise:
        return Stepwise(self.evaluator, self.settings, self.prices)

    def up_to(self, size: int) -> "SwagPlan":
        """The search through exactly these sizes."""
        settings = self.settings._replace(max_size=size, early_stopping=False)
        return replace(self, settings=settings)

    def on(self, table: Table, listed_folds: list[Fold]) -> "SwagPlan":
        """The same search on other rows or labels, with folds made in the same way."""
        cv = listed_folds if self.has_listed_folds else self.cv
        with muted():
            problem, compared = self.folding.apply(replace(self.problem, table=table), cv)
        evaluator = Evaluator(self.evaluator.learner.on(problem), table, self.evaluator.n_jobs)
        return replace(self, evaluator=evaluator, compared=compared)


def make_plan(table: Table, given: Mapping[str, Any]) -> SwagPlan:
    """Resolve an estimator's parameters on a table."""
    estimator, cv, is_classes = given["estimator"], given["cv"], table.schema.classes is not None
    compiled = learner_named(estimator, is_classes) if isinstance(estimator, str) else None
    if compiled is None:
        _check_estimator(estimator, is_classes)
        if table.weights is not None:
            weight_parameters(estimator)
    if table.offset is not None and not (compiled and compiled.takes_offset):
        raise ValueError("offset is for counts. Use it with SwagRegressor('poisson').")
    has_probabilities = compiled is not None or hasattr(estimator, "predict_proba")
    wanted = given["scoring"]
    scoring = read_scoring(wanted, table)
    _check_scoring(scoring, compiled, has_probabilities, table)
    needs_folds = scoring.measure is not None or given["alpha"] == "test"
    if _is_out_of_bag(cv) and table.needs_groups and table.grouping != "given":
        notify("Using folds instead of cv='oob', which cannot keep rows together.")
        cv = None
    is_free = not table.needs_groups and not needs_folds
    has_out_of_bag = is_free and compiled is not None and compiled.has_out_of_bag
    if _is_out_of_bag(cv) and not has_out_of_bag:
        raise ValueError(
            "cv='oob' needs 'forest', a compiled scoring, no groups and a number for alpha. Use a "
            "number of folds."
        )
    out_of_bag = has_out_of_bag and (cv is None or _is_out_of_bag(cv))

    is_thin = find_thin_categories(table.schema, table.n_effective) & given["shrink_levels"]
    shrunk = tuple(np.flatnonzero(is_thin).tolist())
    problem = Problem(table, [], scoring, read_seed(given["random_state"]), out_of_bag, shrunk)
    folding, n_jobs = Folding.usual(problem), given["n_jobs"]
    learner = compiled(problem) if compiled else General.around(problem, estimator)
    with muted() as notices:
        folded, compared = folding.apply(problem, cv)
        if cv is None and not scoring.is_criterion and len(table) > MOST_ROWS_OF_A_SHORT_TABLE:
            as_usual = Evaluator(learner.on(folded), table, n_jobs)
            usual, folding = folding, folding.thinned(problem, affordable(as_usual, given["keep"]))
            if folding != usual:
                notices.clear()
                folded, compared = folding.apply(problem, cv)
    for notice in notices:
        notify(notice)
    problem = folded
    evaluator = Evaluator(learner.on(problem), table, n_jobs)
    prices = None if given["costs"] is None else read_prices(given["costs"], table.schema)
    is_listed = lists_folds(cv) and not scoring.is_criterion
    settings = choose_settings(given, evaluator)
    model = estimator if compiled else (type(estimator), estimator.get_params())
    signature = repr((model, shrunk, wanted, problem.seed, prices and prices.costs.tolist()))
    cv = None if lists_folds(cv) else cv
    return SwagPlan(evaluator, settings, prices, cv, is_listed, folding, compared, signature)


def _is_out_of_bag(cv: Any) -> bool:
    return isinstance(cv, str) and cv == "oob"


def _check_estimator(estimator: Any, is_classes: bool) -> None:
    kind, matches = ("classifier", is_classifier) if is_classes else ("regressor", is_regressor)
    is_instance = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
    if not (is_instance and matches(estimator)):
        raise ValueError(
            f"estimator must be the name of a class of models, or an instance of a scikit-learn "
            f"{kind}, not {estimator!r}."
        )


def _check_scoring(
    scoring: Scoring, compiled: type[Learner] | None, has_probabilities: bool, table: Table
) -> None:
    if scoring.is_criterion and not (compiled and compiled.has_criteria):
        raise ValueError(
            f"{scoring.words} needs a likelihood: use it with 'logistic', 'linear' or 'poisson', "
            "or choose a cross-validated scoring."
        )
    if scoring.measure is not None and table.offset is not None:
        raise ValueError(
            "A scorer of your own cannot be given the offset. Use 'poisson_deviance', "
            "'squared_error', 'absolute_error', 'aic' or 'bic'."
        )
    if scoring.measure is not None and table.weights is not None:
        scoring.require_weights(table)
    if scoring.name == "log_loss" and not has_probabilities:
        raise ValueError("This model gives no probabilities, so no log loss. Use 'roc_auc'.")
    if scoring.name == "deviance" and table.y.min() < 0:
        raise ValueError("The Poisson deviance needs y of 0 or more. Use 'squared_error'.")
