"""``rw.explore``: the one place that picks the views for a search."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

from sklearn.base import BaseEstimator

from rashowidgets.models import Model, ModelSet
from rashowidgets.widgets.app import App
from rashowidgets.widgets.explorer import Explorer


def explore(
    data: Any = None,
    target: Any = None,
    *,
    test: Any = None,
    groups: Any = None,
    hold_out: bool = True,
    method: str | None = None,
    **settings: Any,
) -> Any:
    """Open linked views of a set of good models, or search a table for one first.

    Parameters
    ----------
    data : optional
        A fitted search, a ``ModelSet``, an audit's report, or a dict of searches or sets to
        compare. Or a table, or the path of one, to search. With nothing, the app offers an upload
        button and the demo tables.
    target : column name or array, optional
        What to predict in a table. The app asks if it is left out.
    test : tuple or table, optional
        Held-out ``(X, y)``, on which each model's error is shown too. With a table as ``data``,
        it may be another table that holds the target.
    groups : column name or array, optional
        For a table: rows that belong together, such as a patient's, and must share a fold.
    hold_out : bool
        For a table without ``test``: whether to keep a fifth of the rows from the search, to test
        and audit the models on, if the table can spare them. ``refit()`` then searches them all.
    method : {"swag", "trees", "projection"}, optional
        For a table: the search to start with. The default is SWAG.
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
        from rashowidgets.files.read import read_table
        from rashowidgets.widgets.launcher import Launcher

        table = read_table(data) if isinstance(data, str | PathLike) else data
        return Launcher(explore, table, target, test, groups, hold_out, method or "swag", settings)

    given = {"target": target, "groups": groups, "method": method} | settings
    if unused := [name for name, value in given.items() if value is not None]:
        raise TypeError(
            f"{unused[0]}= is for a table that has yet to be searched. To show errors on held-out "
            "rows, pass test=(X_test, y_test)."
        )
    if (tolerance := getattr(data, "good_tolerance", None)) is not None:  # all of a grid
        return Explorer(data, test, max_error=data[0].error + tolerance)
    return open_app(data) if test is None else open_app(data, test=test)


def audit_panel(explorer: Explorer) -> App:
    """The audit of whatever is selected in an explorer."""
    from rashowidgets.widgets.audit import AuditPanel

    return AuditPanel(explorer)


def _app_for(data: Any) -> Any:
    """The class of app for a result; None for a table. Only that app's modules are imported."""
    if isinstance(data, Mapping) and any(map(_holds_models, data.values())):
        from rashowidgets.widgets.audit import Comparison

        return Comparison
    _refuse_unfitted(data)
    packages = {kind.__module__.partition(".")[2].split(".")[0] for kind in _our_classes(data)}
    if isinstance(data, ModelSet) and "trees" not in packages:
        return Explorer
    if "swag" in packages:
        from rashowidgets.widgets.swag import SwagExplorer

        return SwagExplorer
    if "trees" in packages:
        from rashowidgets.widgets.trees import TreeExplorer

        return TreeExplorer
    if "projection" in packages:
        from rashowidgets.widgets.projection import ProjectionExplorer

        return ProjectionExplorer
    if "multiplicity" in packages:
        from rashowidgets.widgets.audit import AuditExplorer

        return AuditExplorer
    if "active" in packages:
        raise TypeError("Open a learner with rw.label(learner).")
    return None


def _our_classes(data: Any) -> list[type]:
    return [kind for kind in type(data).__mro__ if kind.__module__.startswith("rashowidgets.")]


def _holds_models(value: Any) -> bool:
    return isinstance(value, ModelSet | BaseEstimator)


def _refuse_unfitted(data: Any) -> None:
    name = type(data).__name__
    if isinstance(data, Model):
        raise TypeError("rw.explore shows a set of models, such as search.models_, not one model.")
    if not isinstance(data, BaseEstimator) or hasattr(data, "models_"):
        return
    if _our_classes(data):
        raise ValueError(f"This {name} is not fitted yet. Call fit(X, y) first.")
    raise TypeError(
        f"A {name} is not a search for many models. For a pipeline that ends in one, pass "
        "pipeline[-1]; for your own models, rw.ModelSet.from_estimators(estimators, X, y)."
    )
