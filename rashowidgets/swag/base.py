"""What the SWAG classifier and regressor share: everything but the kind of target."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from rashowidgets.models import ListedModelSet, Model, ModelSet, Origin
from rashowidgets.models.origin import refit_with
from rashowidgets.models.search import Search, run_until_stopped
from rashowidgets.runtime.checks import require_count
from rashowidgets.runtime.job import Job
from rashowidgets.runtime.notices import notify
from rashowidgets.swag.costs import read_prices
from rashowidgets.swag.library import Library
from rashowidgets.swag.products import with_products
from rashowidgets.swag.rules import FinalSetRule, read_reference
from rashowidgets.swag.search import running
from rashowidgets.swag.search.plan import SwagPlan, make_plan
from rashowidgets.swag.search.settings import check_alpha, check_parameters
from rashowidgets.swag.search.stepwise import Stepwise
from rashowidgets.swag.studies import sensitivity as studies
from rashowidgets.swag.studies.significance import PermutationTest, permutation_test
from rashowidgets.swag.studies.validation import validate
from rashowidgets.table.schema import as_names


class BaseSwag(Search):
    estimator: Any
    max_size: int | None
    cv: Any
    keep: Iterable[Hashable]
    products: bool | Iterable[Hashable]
    delta: float | None
    theta: float | None
    reference: Any
    warm_start: bool
    random_state: Any
    n_jobs: int | None
    time_limit: float | None
    _plan: SwagPlan

    def _store(self, parameters: dict[str, Any]) -> None:
        for name in self._get_param_names():
            setattr(self, name, parameters[name])

    def fit(
        self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None, offset: Any = None
    ) -> Self:
        """Search a table for small models that predict well.

        Parameters
        ----------
        X : DataFrame or array-like
            The raw table. Categories, dates and missing cells need no preparation.
        y : array-like
            The target. Rows without one are left out.
        groups : array-like, optional
            Rows that belong together. The default folds keep each group whole.
        sample_weight : array-like, optional
            What each row weighs in every fit and error. Small whole numbers count repeated rows;
            any others are survey weights, of which only the ratios matter.
        offset : array-like, optional
            For "poisson", the logarithm of each row's exposure.

        Returns
        -------
        self
        """
        clock = running.Clock(self.time_limit)
        given = self._checked_parameters()
        of_rows = {"sample_weight": sample_weight, "offset": offset}
        table = self._read_table(X, y, groups, self._kept_columns(), **of_rows)
        table = with_products(table, self.products)
        earlier = getattr(self, "_library", None) if self.warm_start else None
        if earlier and not isinstance(self.random_state, Integral):
            given["random_state"] = self._plan.problem.seed
        self.__dict__.pop("models_", None)  # A failed fit must not leave the last one's models.
        with Job(), clock.running():
            plan = make_plan(table, given)
            reference = self._reference_error(plan, clock)
            baseline = plan.evaluator.baseline_error()
            stepwise = (
                running.resume(plan, self._plan, earlier.stepwise) if earlier else plan.start()
            )
            if not stepwise.levels:
                first = stepwise.first_candidates()
                with running.needed(plan.evaluator, first, clock.left, "each variable"):
                    stepwise.advance()
            self.stopped_ = run_until_stopped(stepwise.finish, clock.left)
        self._plan = plan
        self._publish(stepwise, FinalSetRule(self.delta, self.theta, reference, baseline), given)
        self.fit_seconds_ = clock.seconds
        return self

    def _reference_error(self, plan: SwagPlan, clock: running.Clock) -> Any:
        reference = read_reference(self.reference, self.theta, plan.table.schema)
        if not isinstance(reference, np.ndarray):
            return reference
        with running.needed(plan.evaluator, reference[None], clock.left, "the reference model"):
            return float(plan.evaluator.score_one(reference).error[0])

    def _kept_columns(self) -> list[Hashable]:
        """The names in ``keep``, but for those of products, which are not in the raw table."""
        has_products = np.iterable(self.products) or self.products
        return [name for name in as_names(self.keep) if not (has_products and " * " in str(name))]

    def _checked_parameters(self) -> dict[str, Any]:
        given = self.get_params(deep=False)
        check_parameters(given)
        if isinstance(self.cv, Iterator):  # It can be read only once.
            if getattr(self, "_read_cv", (None,))[0] is not self.cv:
                self._read_cv = self.cv, list(self.cv)
            given["cv"] = self._read_cv[1]
        return given

    def _publish(self, stepwise: Stepwise, rule: FinalSetRule, given: dict) -> None:
        plan, choice = self._plan, rule.choose(stepwise)
        notes = (*running.describe_ending(stepwise, self.stopped_), *choice.notes)
        again = {**given, "cv": plan.cv, "warm_start": False}
        origin = Origin(
            plan.table,
            plan.error_name,
            baseline_error=rule.baseline,
            notes=notes,
            has_probabilities=plan.evaluator.learner.has_probabilities,
            mistake_costs=plan.problem.scoring.costs,
            refit=refit_with(type(self)(**again)),
        )
        self._library, self._rule = Library(stepwise, origin), rule
        self.evaluated_ = self._library.frame.copy()
        self.library_ = self._library.models(self._library.frame["kept"].to_numpy())
        self.models_ = self._library.models(choice.chosen)
        self.threshold_, self.delta_ = choice.threshold, choice.delta
        self.baseline_error_, self.reference_error_ = rule.baseline, rule.reference_error(stepwise)
        self.max_size_, self.n_candidates_, self.alpha_ = plan.settings[:3]
        if not (plan.settings.is_size_given or self.stopped_):
            self.max_size_ = stepwise.levels[-1].size
        self.scoring_, self.cv_ = plan.problem.scoring.words, plan.splits
        self.screened_ = tuple(plan.table.schema.names[c] for c in np.sort(stepwise.pool()))
        for note in notes:
            notify(note)

    @property
    def candidates_(self) -> ListedModelSet:
        """Every evaluated model."""
        check_is_fitted(self)
        return self._library.everything

    def validate(
        self,
        X: Any = None,
        y: Any = None,
        groups: Any = None,
        cv: Any = None,
        time_limit: float | None = None,
        sample_weight: Any = None,
        offset: Any = None,
    ) -> pd.DataFrame:
        """Estimate each size's error on new data, by redoing the search inside outer folds.

        Parameters
        ----------
        X, y, groups : optional
            The training table by default.
        cv : optional
            The outer folds. By default five, or one pass of the search's own splitter.
        time_limit : float, optional
            Seconds after which to use the folds that are finished, with a notice.
        sample_weight, offset : array-like, optional
            Those of the rows of ``X``, as in ``fit``.

        Returns
        -------
        DataFrame
            size, error, error_se: how each size's best model did on rows that its search never
            saw. After a search by AIC or BIC, the error is the default cross-validated one.
            baseline_error: that of using no variable, on the same rows. beats_baseline: whether
            the model's is lower by more than chance. For classes, also error_rate.
        """
        plan, fitted = self._plan_again(X, y, groups, sample_weight, offset), None
        if self.__sklearn_is_fitted__():
            plan = plan.up_to(self._library.stepwise.levels[-1].size)
            if X is None or running.is_same_table(plan.table, self._plan.table):
                fitted = self._library.stepwise
        elif plan.settings.early_stopping:
            with Job():
                plan = plan.up_to(plan.start().finish().levels[-1].size)
        return validate(plan, cv, self.n_jobs, time_limit, fitted)

    def test(
        self,
        X: Any = None,
        y: Any = None,
        groups: Any = None,
        n_permutations: int | None = None,
        time_limit: float | None = None,
        sample_weight: Any = None,
        offset: Any = None,
    ) -> PermutationTest:
        """Test whether the library is more than chance, by searching again on permuted targets.

        If that may take over a minute, a notice first says how long.

        Parameters
        ----------
        X, y, groups : optional
            The training table by default. Groups trade their targets if it is constant within each;
            otherwise rows trade it within their group.
        n_permutations : int, optional
            Exactly so many searches; with 999, the least p-value is 0.001. By default the test
            stops once the answer is clear, after at most 99, and the least p-value is 0.04.
        time_limit : float, optional
            Seconds after which to use the permutations that are finished, with a notice.
        sample_weight, offset : array-like, optional
            Those of the rows of ``X``, as in ``fit``.

        Returns
        -------
        PermutationTest
        """
        if n_permutations is not None:
            require_count("n_permutations", n_permutations)
        plan = self._plan_again(X, y, groups, sample_weight, offset)
        if self.__sklearn_is_fitted__() and self.stopped_:
            plan = plan.up_to(self._library.stepwise.levels[-1].size)
        seconds = self.fit_seconds_ if X is None else None
        return permutation_test(plan, n_permutations, self.n_jobs, time_limit, seconds)

    def _plan_again(self, X: Any, y: Any, groups: Any, sample_weight: Any, offset: Any) -> SwagPlan:
        table = self._table_to_redo(X, y, groups, sample_weight, offset)
        if X is None:
            return self._plan
        return make_plan(with_products(table, self.products), self._checked_parameters())

    def full_model(self) -> Model:
        """Fit the same kind of model on all variables.

        Returns
        -------
        Model
            Its error is on the search's folds.
        """
        check_is_fitted(self)
        return self._library.full_model

    def test_errors(
        self,
        X: Any,
        y: Any,
        full_model: bool = True,
        models: ModelSet | None = None,
        sample_weight: Any = None,
        offset: Any = None,
    ) -> pd.DataFrame:
        """Measure the models on held-out rows.

        Parameters
        ----------
        X, y
            Rows that the search did not see.
        full_model : bool
            Also measure the model on all variables.
        models : ModelSet, optional
            Other models of this search, in place of ``models_``.
        sample_weight, offset : array-like, optional
            Those of the rows of ``X``, as in ``fit``.

        Returns
        -------
        DataFrame
            A row per model: model ("swag" or "full"), variables, size, error, test_error. The
            test error is the search's own measure, or the default one after AIC or BIC.
        """
        check_is_fitted(self)
        full = [self.full_model()] if full_model else []
        models = self.models_ if models is None else models
        test = X, y, {"sample_weight": sample_weight, "offset": offset}
        return studies.test_errors(models, full, test, self._plan.held_out_scoring)

    def sensitivity(
        self,
        alpha: Sequence[float] | None = None,
        n_candidates: Sequence[int] | None = None,
        test: tuple | None = None,
    ) -> pd.DataFrame:
        """Search again with each pair of ``alpha`` and ``n_candidates``, on the same folds.

        Parameters
        ----------
        alpha : list of float, optional
            By default half, once and twice ``alpha_``.
        n_candidates : list of int, optional
            By default half and once ``n_candidates_``.
        test : (X, y), optional
            Held-out rows. A third item, a dict, may give their ``sample_weight`` and ``offset``.

        Returns
        -------
        DataFrame
            A row per pair: the number of models, their range of sizes and errors, and the
            ``agreement`` of their variables with ``models_``. With ``test=(X, y)`` also the
            lowest, mean and highest test error.
        """
        check_is_fitted(self)
        settings = studies.settings_to_try(self._plan, alpha, n_candidates)
        for tried in settings:
            check_parameters({**self.get_params(deep=False), **tried})
            check_alpha(tried["alpha"], self._plan.problem)
        return studies.sensitivity(self._plan, self._rule, self.models_, settings, test)

    def cost_front(self, costs: Any = None) -> ListedModelSet:
        """The evaluated models that no other beats on both cost and error.

        Parameters
        ----------
        costs : dict, optional
            What each variable costs, in place of the search's ``costs``, which also steered it
            toward cheap models.

        Returns
        -------
        ModelSet
            Its frame has ``cost``.
        """
        check_is_fitted(self)
        prices = self._plan.prices if costs is None else read_prices(costs, self.models_.schema)
        if prices is None:
            raise ValueError("No costs are known. Pass costs={'variable': cost, ...}.")
        return self._library.front(prices)
