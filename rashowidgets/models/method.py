"""How a search makes itself known to the form, the explorer, the command and labeling."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any

from sklearn.base import BaseEstimator

from rashowidgets.models.model_set import ModelSet
from rashowidgets.runtime.notices import name_some
from rashowidgets.table.table import Task

# The package's own searches, in the order of the form's menu. Importing one registers it.
_BUILT_IN = ("swag", "trees", "projection", "additive", "scores")
DEFAULT_PAGES = {
    "Models": "rashowidgets.widgets.pages:models_page",
    "On new data": "rashowidgets.widgets.pages:validation_page",
}


@dataclass(frozen=True)
class Setting:
    """A field of the form: a number, or a menu if it has ``options``.

    Parameters
    ----------
    name : str
        The estimator's parameter.
    label, hint : str
        The field's caption, and its tooltip.
    options : dict, optional
        The values, by their text in the menu.
    task : {"classification", "regression"}, optional
        Offer the field for this kind of target alone.
    start : callable, optional
        Takes the settings that the user gave. Returns what the field shows in place of None.
    """

    name: str
    label: str
    hint: str = ""
    _: KW_ONLY
    options: Mapping[str, Any] | None = None
    task: Task | None = None
    start: Callable[[Mapping[str, Any]], Any] | None = None


@dataclass(frozen=True)
class Method:
    """A search, with its settings and its pages. Pass it to :func:`register`.

    A page or an explorer may be given as the text ``"module:name"``, which is imported only when
    an explorer opens.

    Parameters
    ----------
    name : str
        What ``method=``, ``--method`` and ``committee=`` call it.
    title : str
        Its text in the form's menu.
    classifier, regressor : class, optional
        Estimators whose ``fit`` sets ``models_``. Give one or both.
    settings : list of Setting
        The fields of the form.
    pages : dict
        By the name of its tab, a function that takes the explorer and returns panels. The page
        named ``""`` stays above the tabs. By default, the standard views and the Validate button.
    explorer : class
        A subclass of ``SearchExplorer``, if the explorer has calls or a headline of its own.
    model_set : class, optional
        A kind of ``ModelSet`` that gets the same explorer without its search.
    model_class : str, optional
        What its models are, for the first line of the results, if the title does not say.
    """

    name: str
    title: str
    _: KW_ONLY
    classifier: type[BaseEstimator] | None = None
    regressor: type[BaseEstimator] | None = None
    settings: Sequence[Setting] = ()
    pages: Mapping[str, Callable[[Any], Sequence[Any]] | str] = field(
        default_factory=DEFAULT_PAGES.copy
    )
    explorer: type | str = "rashowidgets.widgets.explorer:SearchExplorer"
    model_set: type[ModelSet] | None = None
    model_class: str = ""

    @property
    def estimators(self) -> dict[Task, type[BaseEstimator]]:
        """The estimator's class, for each kind of target that the search takes."""
        both: dict[Task, Any] = {"classification": self.classifier, "regression": self.regressor}
        return {task: kind for task, kind in both.items() if kind is not None}

    def estimator(self, task: Task, /, **settings: Any) -> BaseEstimator:
        """A new, unfitted search.

        :meta private:
        """
        if task not in self.estimators:
            others = [name for name, other in all_methods().items() if task in other.estimators]
            target = "classes" if task == "classification" else "a quantity"
            raise ValueError(f"{self.name!r} cannot predict {target}. Use {name_some(others)}.")
        return self.estimators[task](**settings)

    def offered(self, task: Task) -> list[Setting]:
        """The form's fields for a kind of target.

        :meta private:
        """
        return [setting for setting in self.settings if setting.task in (None, task)]


_by_name: dict[str, Method] = {}
_by_class: dict[type, Method] = {}


def register(method: Method) -> None:
    """Make a search known. It replaces an earlier one of the same name.

    Parameters
    ----------
    method : Method
        The search's declaration.
    """
    if not method.estimators:
        raise ValueError(f"The method {method.name!r} needs classifier= or regressor=.")
    for task, kind in method.estimators.items():
        taken = kind().get_params()
        if unknown := [each.name for each in method.offered(task) if each.name not in taken]:
            raise ValueError(f"{kind.__name__} has no parameter {name_some(unknown)}.")
    _by_name[method.name] = method
    for kind in filter(None, [*method.estimators.values(), method.model_set]):
        _by_class[kind] = method


def all_methods() -> dict[str, Method]:
    """The package's searches, then those that are installed or were registered, by name."""
    for name in _BUILT_IN:
        import_module(f"rashowidgets.{name}")
    for installed in entry_points(group="rashowidgets.methods"):
        installed.load()
    return {name: _by_name[name] for name in (*_BUILT_IN, *_by_name)}


def method_named(name: str) -> Method:
    if name not in (known := all_methods()):
        raise ValueError(f"method must be one of {name_some(known, 30)}, not {name!r}.")
    return known[name]


def method_of(result: object) -> Method | None:
    """The declaration that covers a search or a set: that of its nearest registered class."""
    return next((_by_class[kind] for kind in type(result).__mro__ if kind in _by_class), None)
