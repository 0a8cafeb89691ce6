"""Where a set of models came from."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from rashowidgets.table import Table


@dataclass(frozen=True, eq=False, repr=False)
class Origin:
    """What all subsets of a set share, and what a view needs to describe them.

    Attributes
    ----------
    table : Table
        The rows on which the models were ranked.
    error_name : str
        What ``Model.error`` is, in plain words: "cross-validated error rate".
    size_name : str
        What ``Model.size`` counts, in the plural.
    ranked_by : str
        The column of ``to_frame`` that orders the set, and that a tolerance applies to.
    baseline_error : float or None
        The same error for a model with no variable.
    notes : tuple of str
        Sentences on any limit that cut the search short.
    is_training_table : bool
        False where the models may have been fitted on other rows than ``table``'s.
    refit : callable or None
        Takes other raw ``X``, ``y``, ``groups`` and `Table.fit_params`; returns the set that the
        same settings find.
    has_probabilities : bool or None
        False if the classifiers give only decisions, and None if each must be asked.
    mistake_costs : ndarray or None
        True x predicted classes, if the user made some mistakes dearer than others.
    """

    table: Table
    error_name: str
    size_name: str = "variables"
    ranked_by: str = "error"
    baseline_error: float | None = None
    notes: tuple[str, ...] = ()
    refit: Callable[..., Any] | None = None
    is_training_table: bool = True
    has_probabilities: bool | None = True
    mistake_costs: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Rerun:
    """Reruns an unfitted ``search``, whose settings may name the columns in ``left_out``."""

    search: Any
    left_out: dict[Hashable, str] | None = None

    def __call__(self, X: Any, y: Any, groups: Any, **fit_params: Any) -> Any:
        if has_fit_parameter(self.search, "groups"):
            fit_params["groups"] = groups
        search = clone(self.search)
        search._left_out = self.left_out
        return search.fit(X, y, **fit_params).models_


def refit_with(estimator: Any, left_out: dict[Hashable, str] | None = None) -> Rerun:
    """An `Origin.refit` that reruns a search with the settings that it has now."""
    return Rerun(clone(estimator), left_out)
