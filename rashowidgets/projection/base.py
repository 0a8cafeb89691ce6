"""The steps of a projection, which its two estimators share."""

import time
import warnings
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from rashowidgets.models import ListedModelSet
from rashowidgets.models.origin import Origin, refit_with
from rashowidgets.models.search import Search
from rashowidgets.projection import settings
from rashowidgets.projection.model import ProjectedModel
from rashowidgets.projection.references import sources
from rashowidgets.projection.selection.path import SearchPath, search_path
from rashowidgets.projection.selection.projector import GAIN_TO_KEEP, Projector
from rashowidgets.projection.selection.suggestion import allowed_mismatch, nearly_best, suggest
from rashowidgets.projection.selection.swaps import close_swaps, stand_ins
from rashowidgets.projection.validation.cross_validation import validate
from rashowidgets.projection.validation.dominance import describe_dominating
from rashowidgets.projection.validation.holdout import ELPD, PREDICTION
from rashowidgets.runtime.blas import one_blas_thread
from rashowidgets.runtime.checks import read_seed, require_count
from rashowidgets.runtime.job import Job
from rashowidgets.runtime.notices import notify, plural
from rashowidgets.solvers.glm.families import Univariate
from rashowidgets.table import Table
from rashowidgets.table.schema import as_names

# The shares of time_limit by which sampling and validation end, to leave some for the search.
_SAMPLING, _VALIDATION = 0.5, 0.75


@dataclass(eq=False, repr=False, kw_only=True)
class ProjectionSearch(Search):
    """What `ProjectionRegressor` and `ProjectionClassifier` share.

    Each adds the settings that it takes by position, ``expected_nonzero`` among them.
    """

    method: str = "forward"
    max_size: int | None = None
    keep: Iterable[Hashable] = ()
    reference: Any = None
    cv: Any = None
    n_draws: int | None = None
    max_iterations: int | None = None
    random_state: Any = 0
    n_jobs: int | None = -1
    time_limit: float | None = None

    def _family(self) -> Univariate:
        return settings.FAMILIES["logistic"]

    def fit(
        self,
        X: Any,
        y: Any,
        draws: Any = None,
        groups: Any = None,
        refit: Callable[..., Any] | None = None,
        sample_weight: Any = None,
        offset: Any = None,
    ) -> Self:
        """Fit the reference model, search for submodels and validate that search.

        Parameters
        ----------
        X : DataFrame or array-like
            The variables. Categories and missing values are taken as they are.
        y : array-like
            The outcome of each row.
        draws : DataFrame or ArviZ data, optional
            The posterior of your own reference, in place of the built-in one. A frame has the
            columns of ``draws_``.
        groups : array-like, optional
            Rows that belong together. Validation is then by K-fold, with groups kept whole.
        refit : callable, optional
            Takes some rows of ``X`` and ``y`` and returns their ``draws``. With it, K-fold
            validation can take over where leave-one-out fails on your draws. It is also given
            their ``sample_weight`` and ``offset``, if there are any.
        sample_weight : array-like, optional
            What each row weighs in the posterior, the projections and the scores. Small whole
            numbers count repeated rows; any others are survey weights, which add no data.
        offset : array-like, optional
            For the Poisson family, the logarithm of each row's exposure.

        Returns
        -------
        self
            The fitted search.
        """
        family = self._family()
        settings.check_settings(self, draws, refit)
        started, limit = time.monotonic(), np.inf if self.time_limit is None else self.time_limit
        self.__dict__.pop("models_", None)
        table = self._read_table(
            X, y, groups, self.keep, sample_weight=sample_weight, offset=offset
        )
        settings.check_table(table, family)
        settings.check_weighted_fits(table, self.reference, refit)
        keep = list(dict.fromkeys(table.schema.columns(self.keep)))
        if self.max_size is not None and self.max_size < len(keep):
            raise ValueError(f"max_size counts keep too, so it must be at least {len(keep)}.")

        # The matrices are small, and our own threads already fill the cores.
        with Job(), one_blas_thread():
            source = self._source(table, family, draws, refit, started + _SAMPLING * limit)
            reference = source.fit(table)
            reference.n_jobs = self.n_jobs
            validation = validate(source, reference, table, self.cv, started + _VALIDATION * limit)
            projector, deadline = Projector(table, reference, validation), started + limit
            path = search_path(projector, self.method, keep, self.max_size, deadline, self.n_jobs)
            size, size_notes = _suggest_size(path, len(keep), projector)
            swaps, swap_notes = close_swaps(
                projector, path.order[:size], path.scores[size], keep, deadline, self.n_jobs
            )
            self._describe(projector, path, size)
            self.keep_ = tuple(table.schema.names[column] for column in keep)
            self.convergence_ = source.convergence
            notices = describe_dominating(table, reference, validation.rows[projector.dominating])
            notices += [*_doubt_the_reference(path), *validation.notes, *size_notes]
            for notice in notices:
                notify(notice)
            notes = [*self._warn_unless_converged(), *notices, *swap_notes]
            sizes = [
                size,
                *(s for s, is_close in enumerate(path.is_close) if is_close and s > size),
            ]
            subsets = [*(tuple(path.order[:s]) for s in sizes), *swaps]
            self.models_ = self._collect(subsets, notes, can_refit=draws is None)
            self.suggested_.found_in(self.models_.origin)
        return self

    def project(self, variables: Iterable[Hashable]) -> ProjectedModel:
        """The reference model projected onto these variables, draw by draw.

        Parameters
        ----------
        variables : iterable of names
            Any columns of the table, whether or not the search chose them.

        Returns
        -------
        ProjectedModel
            The submodel, with its ``draws`` and its cross-validated ``error``.
        """
        columns = self._columns(variables)
        return self.projector_.model(columns)

    def stand_ins(
        self, variable: Hashable, variables: Iterable[Hashable] | None = None, k: int = 8
    ) -> pd.DataFrame:
        """The best replacements for one variable of a submodel.

        Parameters
        ----------
        variable : name
            The variable to replace.
        variables : iterable of names, optional
            The submodel that it is in. By default, the suggested one.
        k : int, default 8
            How many replacements to give.

        Returns
        -------
        DataFrame
            A row per replacement, the best first: the change in each statistic that the swap
            brings, with its standard error, and the ``lost_power`` after it.
        """
        check_is_fitted(self)
        columns = self._columns(self.suggested_.variables if variables is None else variables)
        (out,) = self._columns([variable])
        if out not in columns:
            raise ValueError(f"{variable!r} is not in the model; name it in variables.")
        return stand_ins(self.projector_, columns, out, require_count("k", k), self.n_jobs)

    def predict(self, X: Any, offset: Any = None) -> np.ndarray:
        """The prediction of the suggested submodel.

        Parameters
        ----------
        X : DataFrame or array-like
            Rows with the columns that the search was fitted on.
        offset : array-like, optional
            For the Poisson family, the logarithm of each row's exposure. With it the prediction
            is a count; without it, the rate for one unit of exposure.

        Returns
        -------
        ndarray
            The value, or the class, of each row.
        """
        rows = self._rows(X)
        return self.suggested_.predict(rows, offset)

    def _columns(self, variables: Iterable[Hashable]) -> list[int]:
        check_is_fitted(self)
        return self.models_.schema.columns(dict.fromkeys(as_names(variables)))

    def _source(
        self, table: Table, family: Univariate, draws: Any, refit: Any, deadline: float
    ) -> sources.ReferenceSource:
        common = family, read_seed(self.random_state) % 2**32, self.n_jobs
        self.expected_nonzero_ = None
        if draws is not None:
            return sources.OutsideDraws(*common, draws, refit, self.n_draws)
        n_draws = self.n_draws or settings.default_draw_count(table, family)
        settings.check_draw_count(table, n_draws)
        if self.reference is not None:
            return sources.OtherEstimator(*common, self.reference, n_draws)
        expected = settings.resolve_expected_nonzero(self, len(table.schema.names))
        self.expected_nonzero_ = expected
        return sources.Horseshoe(*common, expected, n_draws, self.max_iterations, deadline)

    def _describe(self, projector: Projector, path: SearchPath, size: int) -> None:
        table, reference, validation = projector.table, projector.reference, projector.validation
        self.projector_, self.path_, self.suggested_size_ = projector, path.frame, size
        self.suggested_, self.is_close_ = projector.model(path.order[:size]), path.is_close[size]
        self.inclusion_ = pd.DataFrame(
            path.inclusion, columns=pd.Index(table.schema.names, tupleize_cols=False)
        ).rename_axis("size")
        self.draws_ = reference.draws()
        scores = np.full((3, len(table)), np.nan)
        scores[:, validation.rows] = validation.reference_scores
        self.dominating_rows_ = table.index[validation.rows[projector.dominating]]
        self.loo_ = pd.DataFrame(
            {
                "elpd_loo": scores[ELPD],
                "pareto_k": validation.pareto_k,
                "mu_loo": scores[PREDICTION],
                "refitted": np.isin(np.arange(len(table)), validation.refitted),
            },
            index=table.index,
        )

    def _warn_unless_converged(self) -> list[str]:
        found = self.convergence_
        if found is None or found.converged:
            return []
        if found.n_iterations is None:
            note = f"The given draws have not converged: {found}. Sample for longer."
        else:
            limits = "max_iterations" if self.time_limit is None else "time_limit or max_iterations"
            note = (
                f"The sampler did not converge in {plural(found.n_iterations, 'iteration')}: "
                f"{found}. Treat the results as rough, or raise {limits}."
            )
        warnings.warn(note, ConvergenceWarning, stacklevel=3)
        return [note]

    def _collect(
        self, subsets: list[tuple[int, ...]], notes: list[str], can_refit: bool
    ) -> ListedModelSet:
        projector = self.projector_
        origin = projector.origin = Origin(
            projector.table,
            error_name=projector.error_name,
            baseline_error=projector.record(())["error"],
            notes=tuple(notes),
            refit=refit_with(self) if can_refit else None,
        )
        frame = pd.DataFrame([projector.record(subset) for subset in subsets])
        frame = frame.sort_values("error", kind="stable")
        return ListedModelSet(origin, frame, partial(projector.models, subsets))


def _doubt_the_reference(path: SearchPath) -> list[str]:
    constant = path.frame.iloc[0]
    if constant["elpd_diff"] <= max(10, 3 * constant["elpd_diff_se"]):
        return []
    return [
        "The reference predicts far worse than a constant, so no choice of variables can rest on "
        "it. If you gave draws, check that they are for these rows, units and order of classes."
    ]


def _suggest_size(path: SearchPath, least: int, projector: Projector) -> tuple[int, list[str]]:
    """The smallest size that is as good as the reference, or else the best."""
    last, notes = len(path.order), []
    if path.ran_out_of_time:
        notes.append(f"The search stopped at size {last} to keep the time limit.")
    if path.ran_out_of_sizes:
        notes.append(f"The search stopped at size {last}, still gaining. Set max_size to go on.")
    allowed = allowed_mismatch(projector.has_classes)
    if (size := suggest(path.is_close, path.frame["mismatch"].tolist(), allowed)) is not None:
        return size, notes
    best = least + nearly_best(path.frame["elpd_diff"].to_numpy()[least:], projector.gain)
    kept = path.frame["gain_kept"][best]
    notes.append(
        f"No model of up to {plural(last, 'variable')} is within one standard error of the "
        f"reference and keeps {GAIN_TO_KEEP:.0%} of its gain; the suggestion, with {best}, is "
        "about as good as the best of them." + f" It keeps {kept:.0%}." * bool(kept > 0)
    )
    return best, notes
