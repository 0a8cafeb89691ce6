"""``rw.explore``: the app for a search, a set, an audit or a table."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from rashowidgets.models import Model, ModelSet
from rashowidgets.models.method import method_named, method_of
from rashowidgets.models.search import Search
from rashowidgets.multiplicity import AuditReport
from rashowidgets.table.schema import as_names
from rashowidgets.table.table import Task
from rashowidgets.widgets.about import about
from rashowidgets.widgets.app import App
from rashowidgets.widgets.explorer import Explorer, SearchExplorer, open_search

if TYPE_CHECKING:
    from rashowidgets.projection.base import ProjectionSearch
    from rashowidgets.swag.base import BaseSwag
    from rashowidgets.trees import TreeSet
    from rashowidgets.trees.estimator import TreeSearch
    from rashowidgets.widgets.audit import AuditExplorer, Comparison
    from rashowidgets.widgets.launcher import Launcher
    from rashowidgets.widgets.projection import ProjectionExplorer
    from rashowidgets.widgets.swag import SwagExplorer
    from rashowidgets.widgets.trees import TreeExplorer

HeldOut = tuple[Any, Any] | None


@overload
def explore(data: BaseSwag, *, test: HeldOut = None) -> SwagExplorer: ...
@overload
def explore(data: TreeSearch | TreeSet, *, test: HeldOut = None) -> TreeExplorer: ...
@overload
def explore(data: ProjectionSearch, *, test: HeldOut = None) -> ProjectionExplorer: ...
@overload
def explore(data: Search, *, test: HeldOut = None) -> SearchExplorer: ...
@overload
def explore(data: ModelSet, *, test: HeldOut = None) -> Explorer: ...
@overload
def explore(data: AuditReport) -> AuditExplorer: ...
@overload
def explore(data: Mapping[Any, Search | ModelSet], *, test: HeldOut = None) -> Comparison: ...
@overload
def explore(
    data: Any = None,
    target: Any = None,
    *,
    test: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    without: Iterable[Hashable] = (),
    types: Mapping[Hashable, str] | None = None,
    task: Task | None = None,
    hold_out: bool = True,
    method: str | None = None,
    **settings: Any,
) -> Launcher: ...
def explore(
    data: Any = None,
    target: Any = None,
    *,
    test: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    without: Iterable[Hashable] = (),
    types: Mapping[Hashable, str] | None = None,
    task: Task | None = None,
    hold_out: bool = True,
    method: str | None = None,
    **settings: Any,
) -> App:
    """Open linked views of a set of good models, or search a table for one first.

    Parameters
    ----------
    data : search, ModelSet, AuditReport, dict, table or path, optional
        A fitted search, a ``ModelSet``, an audit's report, or a dict of searches or sets to
        compare. Or a table, or the path of one, to preview and search. With nothing, the app offers
        an upload button and the demo tables.
    target : column name or array, optional
        What to predict in a table. The app asks if it is left out.
    test : tuple or table, optional
        Held-out ``(X, y)``, on which each model's error is shown too. With a table as ``data``,
        it may be another table that holds the target.
    groups : column name or array, optional
        For a table: rows that belong together, such as a patient's, and must share a fold.
    sample_weight : column name or array, optional
        For a table: how much each row counts, in the search and on the held-out rows.
    without : list of column names
        For a table: columns that no model may use. An audit can still group by them.
    types : dict, optional
        For a table: what some of its columns are, as in :func:`read_table`.
    task : {"classification", "regression"}, optional
        For a table: whether the target holds classes or a quantity. By default it is guessed.
    hold_out : bool
        For a table without ``test``: whether to keep a fifth of the rows from the search, to test
        and audit the models on, if the table can spare them. ``refit()`` then searches them all.
    method : str, optional
        For a table: the search to start with. "swag" (the default), "trees", "projection",
        "additive", "scores", or the name of one that you registered.
    **settings
        For a table: that search's settings, such as ``max_size=3``.

    Returns
    -------
    App
        Its ``selection`` is the selected ``ModelSet`` and its ``model`` the chosen ``Model``.
        Assigning to either moves the views.

    Examples
    --------
    >>> import rashowidgets as rw
    >>> X, y = rw.datasets.load_boston()
    >>> explorer = rw.explore(X.assign(value=y), target="value", max_size=2)
    >>> explorer.model.size
    2
    >>> explorer.close()
    """
    open_app = _app_for(data)
    if open_app is None:
        from rashowidgets.widgets.launcher import Launcher
        from rashowidgets.widgets.launcher.intake import take_in
        from rashowidgets.widgets.launcher.plan import Plan

        if data is None and test is not None:
            raise TypeError("test= needs a table or a search: rw.explore(df, test=...).")
        search, names = method_named(method or "swag"), tuple(as_names(without))
        plan = Plan(search, target, task, settings, names, groups, sample_weight)
        return Launcher(*take_in(data, types, plan), test, hold_out)

    given = {"target": target, "groups": groups, "sample_weight": sample_weight, "types": types}
    given |= {"without": as_names(without) or None, "task": task, "method": method} | settings
    if unused := [name for name, value in given.items() if value is not None]:
        raise TypeError(
            f"{unused[0]}= is for a table that has yet to be searched. To show errors on held-out "
            "rows, pass test=(X_test, y_test)."
        )
    app = open_app(data, test)
    if isinstance(app, Explorer):
        app.header.about = about(data)
    return app


def _app_for(data: Any) -> Callable[[Any, HeldOut], App] | None:
    """What opens a result; None for a table. Only that app's modules are imported."""
    if data is None or isinstance(data, str | PathLike | pd.DataFrame | np.ndarray):
        return None
    if isinstance(data, Mapping) and any(map(_holds_models, data.values())):
        from rashowidgets.widgets.audit import Comparison

        return Comparison
    if isinstance(data, AuditReport):
        from rashowidgets.widgets.audit import AuditExplorer

        return AuditExplorer
    if isinstance(data, ModelSet):
        return _open_set if method_of(data) is None else open_search
    if isinstance(data, BaseEstimator):
        _check_search(data)
        return open_search
    if isinstance(data, Model):
        raise TypeError("rw.explore shows a set of models, such as search.models_, not one model.")
    from rashowidgets.active import ActiveLearner

    if isinstance(data, ActiveLearner):
        raise TypeError("Open a learner with rw.label(learner).")
    return None


def _open_set(models: ModelSet, test: HeldOut) -> Explorer:
    tolerance = getattr(models, "good_tolerance", None)  # all of a grid has one
    threshold = None if tolerance is None else models[0].error + tolerance
    return Explorer(models, test, max_error=threshold)


def _holds_models(value: Any) -> bool:
    return isinstance(value, ModelSet | BaseEstimator)


def _check_search(estimator: BaseEstimator) -> None:
    name = type(estimator).__name__
    if isinstance(getattr(estimator, "models_", None), ModelSet):
        return
    if isinstance(estimator, Search):
        raise ValueError(f"This {name} is not fitted yet. Call fit(X, y) first.")
    raise TypeError(
        f"A {name} is not a search for many models. For a pipeline that ends in one, pass "
        "pipeline[-1]; for your own models, rw.ModelSet.from_estimators(estimators, X, y)."
    )
