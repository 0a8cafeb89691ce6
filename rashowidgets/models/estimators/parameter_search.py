"""The candidates of a fitted parameter search, which keeps only its best one fitted."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_regressor
from sklearn.utils import _safe_indexing
from sklearn.utils.metadata_routing import get_routing_for_object

from rashowidgets.models.estimators.model import EstimatorModel, read_examples
from rashowidgets.models.estimators.reproduction import is_reproduced
from rashowidgets.models.estimators.scoring import as_errors
from rashowidgets.models.model import Model
from rashowidgets.models.origin import Origin
from rashowidgets.runtime.arrays import some_rows
from rashowidgets.runtime.notices import name_some, notify
from rashowidgets.runtime.parallel import parallel_map
from rashowidgets.table import Rows
from rashowidgets.table.frames import as_frame

_GOOD_STANDARD_ERRORS = 2
_REFITS, _COMPARED_ROWS = 5, 2000
_ONLY_THE_BEST = (
    "Only the parameter search's own fitted model is here: fitting its settings on these rows "
    "gives another model. For the other candidates, give from_estimators the rows and the fit "
    "parameters, such as sample_weight=, that the search was fitted with."
)


def from_parameter_search(
    make_set: type,
    search: Any,
    X: Any,
    y: Any,
    scoring: Any,
    fit_params: dict,
    is_verified: bool = False,
) -> Any:
    """All the candidates if they can be fitted as the search would, and else the fitted one."""
    frame, error_name = _ranking(search, scoring)
    known = [] if is_regressor(search.estimator) else pd.Series(y).dropna().unique().tolist()
    known += list(getattr(search, "classes_", []))
    X, names = as_frame(X), getattr(search, "feature_names_in_", ())
    if isinstance(X.columns, pd.RangeIndex) and len(names) == X.shape[1]:
        X = X.set_axis(list(names), axis=1)
    table, rows = read_examples(X, y, known, fit_params.get("groups"))
    fit_params = {name: value for name, value in fit_params.items() if name != "groups"}
    per_row = [name for name, value in fit_params.items() if _is_per_row(value, len(table.used))]
    fit_params |= {n: _safe_indexing(fit_params[n], np.flatnonzero(table.used)) for n in per_row}
    candidates = _ParameterCandidates(
        search, frame, rows, table.y, table.labels, fit_params, per_row
    )

    is_whole = is_verified or candidates.reproduce_the_best()
    if not is_whole:
        frame = frame.loc[[search.best_index_]]
        notify(_ONLY_THE_BEST)
    has_probabilities = all(hasattr(candidates.new(k), "predict_proba") for k in frame.index)
    origin = Origin(
        table,
        error_name,
        notes=() if is_whole else (_ONLY_THE_BEST,),
        refit=partial(_search_again, make_set, clone(search), scoring, fit_params, per_row),
        is_training_table=is_whole,
        has_probabilities=has_probabilities or None,
    )
    models = make_set(origin, frame[["error", "name"]], candidates.build)
    if (noise := frame["standard_error"].iloc[0]) > 0:
        models.good_tolerance = float(_GOOD_STANDARD_ERRORS * noise)
    return models


def _ranking(search: Any, scoring: Any) -> tuple[pd.DataFrame, str]:
    """The candidates by the score that the user searched with, and the name of that error."""
    results = search.cv_results_
    metric, used = "score", search.scoring
    if "mean_test_score" not in results:
        metric = search.refit if scoring is None else scoring
        used = used.get(metric) if isinstance(used, dict) else metric
    is_recorded = scoring == used if metric == "score" else f"mean_test_{metric}" in results
    if scoring is not None and not is_recorded:
        raise ValueError(
            f"The search did not record {scoring!r}, and its candidates cannot be ranked on their "
            f"training rows. Fit it with scoring={scoring!r}, alone or in a list."
        )
    if f"mean_test_{metric}" not in results:
        raise ValueError("The search has several scores; name the one to rank by in scoring=.")
    scores = np.asarray(results[f"mean_test_{metric}"])
    if np.isnan(scores).all():
        raise ValueError("Every score of the search is NaN; see the warnings that its fit gave.")
    errors, words = as_errors(scores, used)
    frame = pd.DataFrame(
        {
            "error": errors,
            "standard_error": results[f"std_test_{metric}"] / np.sqrt(max(search.n_splits_ - 1, 1)),
            "name": [", ".join(f"{k}={v}" for k, v in p.items()) for p in results["params"]],
        }
    )
    # Successive halving scores a candidate again in each round; the last score counts. Other
    # searches may draw a candidate twice, or hold two whose settings only print alike.
    identity = ["name"] if "iter" in results else ["name", "error"]
    is_best = frame.index == getattr(search, "best_index_", -1)
    frame = pd.concat([frame[is_best], frame[~is_best][::-1]]).drop_duplicates(identity).dropna()
    return frame.sort_index().sort_values("error", kind="stable"), f"cross-validated {words}"


def _is_per_row(value: Any, n_rows: int) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | dict) and len(value) == n_rows


@dataclass(eq=False)
class _ParameterCandidates:
    """Fits candidates, by their position in ``cv_results_``."""

    search: Any
    ranking: pd.DataFrame
    rows: Rows
    truth: np.ndarray
    labels: np.ndarray
    fit_params: dict[str, Any]
    per_row: list[str]

    def new(self, key: int) -> Any:
        settings = clone(self.search.cv_results_["params"][key], safe=False)
        return clone(self.search.estimator).set_params(**settings)

    def fit(self, key: int, order: np.ndarray | None = None) -> Any:
        order = np.arange(len(self.rows)) if order is None else order
        given = self.fit_params
        given = given | {name: _safe_indexing(given[name], order) for name in self.per_row}
        return self.new(key).fit(self._input(order), self.labels[order], **given)

    def build(self, keys: list[int]) -> list[Model]:
        def model(key: int) -> Model:
            is_fitted = hasattr(self.search, "best_estimator_") and key == self.search.best_index_
            fitted = self.search.best_estimator_ if is_fitted else self.fit(key)
            name, error = self.ranking.loc[key, ["name", "error"]]
            return EstimatorModel(name, fitted, error, self.rows, self.truth)

        return parallel_map(model, keys, local=True, units=lambda key: 0)

    def reproduce_the_best(self) -> bool:
        """Whether these are the search's rows and fit parameters, neither of which it keeps."""
        if not hasattr(self.search, "best_estimator_"):
            return True
        n_rows, rng = len(self.rows), np.random.default_rng(0)
        orders = (rng.permutation(n_rows) if attempt else None for attempt in range(_REFITS))
        refits = (self.fit(self.search.best_index_, order) for order in orders)
        at = some_rows(n_rows, _COMPARED_ROWS)
        return is_reproduced(self.search.best_estimator_, refits, self._input(at), self.labels[at])

    def _input(self, positions: np.ndarray) -> Any:
        """The rows in the form that the search was given."""
        frame = self.rows.frame.iloc[positions]
        if hasattr(self.search, "feature_names_in_"):
            return frame[list(self.search.feature_names_in_)]
        is_array = isinstance(frame.columns, pd.RangeIndex) or hasattr(
            self.search, "n_features_in_"
        )
        is_numeric = all(variable.kind == "numeric" for variable in self.rows.schema.variables)
        return frame.to_numpy() if is_array and is_numeric else frame


def _search_again(
    make_set: type,
    search: Any,
    scoring: Any,
    fit_params: dict,
    per_row: list[str],
    X: Any,
    y: Any,
    groups: Any,
) -> Any:
    if per_row:
        raise ValueError(
            f"The search was fitted with {name_some(per_row)}, which other rows lack. Fit it on "
            "them yourself, and pass it to rw.ModelSet.from_estimators."
        )
    is_grouped = hasattr(search.cv, "split") and get_routing_for_object(search.cv).consumes(
        "split", ["groups"]
    )
    fit_params = fit_params | ({"groups": groups} if is_grouped else {})
    fitted = clone(search).fit(X, y, **fit_params)
    return from_parameter_search(make_set, fitted, X, y, scoring, fit_params, is_verified=True)
