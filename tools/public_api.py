"""The public names by topic, and what their docstrings owe to a reader."""

import inspect
from collections.abc import Iterator
from functools import cached_property
from pkgutil import resolve_name
from typing import Any, NamedTuple

import docstring_parser

import rashowidgets as rw


class Topic(NamedTuple):
    """``names`` are below ``rashowidgets``; ``guide`` is the page of the manual."""

    title: str
    guide: str
    names: list[str]


def _below(package: str, names: str) -> list[str]:
    return [f"{package}.{name}" for name in names.split()]


_LOADERS = [f"datasets.{name}" for name in dir(rw.datasets) if name.startswith("load_")]
TOPICS = {
    "data": Topic("Data", "your-data.md", ["read_table", "Notice", *_LOADERS]),
    "models": Topic("Models and their sets", "model-sets.md", ["ModelSet", "Model"]),
    "export": Topic("Saving a model", "shipping.md", ["save", "load"]),
    "swag": Topic(
        "SWAG",
        "swag.md",
        ["SwagClassifier", "SwagRegressor", *_below("swag", "PermutationTest agreement")],
    ),
    "trees": Topic(
        "Trees",
        "trees.md",
        [
            "RashomonTreeClassifier",
            "RashomonTreeRegressor",
            "trees.TreeSet",
            "trees.Tree",
            "trees.RegressionTree",
        ],
    ),
    "projection": Topic(
        "Projection",
        "projection.md",
        ["ProjectionRegressor", "ProjectionClassifier", "projection.ProjectedModel"],
    ),
    "scores": Topic(
        "Risk scores", "scores.md", ["RiskScoreClassifier", *_below("scores", "RiskScore ScoreSet")]
    ),
    "additive": Topic(
        "Additive models",
        "additive.md",
        ["AdditiveClassifier", "AdditiveRegressor", "additive.EditableModel"],
    ),
    "audit": Topic(
        "The audit",
        "audit.md",
        ["audit", *_below("multiplicity", "AuditReport Alternative Judgment SideBySide")],
    ),
    "labeling": Topic(
        "Labeling",
        "labeling.md",
        [
            *["ActiveLearner", "simulate", "compare"],
            *_below("active", "Accuracy Advice Agreement Explanation Refit"),
            *_below("active", "Batch Embedding Mark Recall"),
            *_below("active", "EmbeddingError LabelFileError NotSavedError"),
            *_below("active.committees", "TopTrees UniqueTrees ForestCommittee Committee"),
        ],
    ),
    "apps": Topic(
        "Apps",
        "explorer.md",
        [
            *["explore", "label", "widgets.app.App", "widgets.explorer.Explorer"],
            "widgets.explorer.SearchExplorer",
            *["widgets.swag.SwagExplorer", "widgets.trees.TreeExplorer"],
            *["widgets.projection.ProjectionExplorer", "widgets.launcher.Launcher"],
            "widgets.additive.AdditiveExplorer",
            *_below("widgets.audit", "AuditExplorer Comparison"),
            "widgets.labeling.LabelingApp",
        ],
    ),
    "methods": Topic(
        "Declaring a search",
        "writing-a-search.md",
        _below("models.method", "Method Setting register"),
    ),
    "plots": Topic("Figures", "explorer.md", [f"plots.{name}" for name in rw.plots.__all__]),
}


class Entry(NamedTuple):
    """A class, function, method or property. A member has the name of its class as ``owner``."""

    name: str
    value: Any
    owner: str = ""

    @property
    def is_property(self) -> bool:
        return isinstance(self.value, property | cached_property)

    @property
    def is_function(self) -> bool:
        return inspect.isfunction(self.value) or inspect.ismethod(self.value)

    @property
    def docstring(self) -> docstring_parser.Docstring:
        text = inspect.getdoc(self.value) or ""
        return docstring_parser.parse(text, docstring_parser.DocstringStyle.NUMPYDOC)

    @property
    def parameters(self) -> list[inspect.Parameter]:
        """None for a class that users do not make themselves."""
        if self.is_property or (inspect.isclass(self.value) and not self.documented("param")):
            return []
        return [p for p in inspect.signature(self.value).parameters.values() if p.name != "self"]

    def documented(self, kind: str) -> list[docstring_parser.DocstringParam]:
        """The items under Parameters ("param") or Attributes ("attribute")."""
        return [item for item in self.docstring.params if item.args[0] == kind]

    def faults(self) -> Iterator[str]:
        if not self.docstring.short_description:
            yield "has no docstring"
            return
        items = ",".join(item.arg_name for item in self.documented("param"))
        described = {name.strip("*\\ ") for name in items.split(",") if name}
        taken = {parameter.name for parameter in self.parameters}
        if hasattr(self.value, "set_params"):  # an estimator, which users do make
            taken = set(inspect.signature(self.value).parameters)
        yield from (f"does not describe {name}" for name in sorted(taken - described))
        yield from (f"describes {name}, but does not take it" for name in sorted(described - taken))
        if self.is_function and not self.docstring.returns:
            returned = inspect.signature(self.value).return_annotation
            if returned not in (None, "None"):
                yield "has no Returns"


def entries(topic: Topic) -> Iterator[Entry]:
    for name in topic.names:
        yield Entry(name, value := resolve_name(f"rashowidgets.{name}"))
        if inspect.isclass(value):
            yield from _members(name, value)


def _members(owner: str, kind: type) -> Iterator[Entry]:
    """Those that the package defines, unless they come from a class with an entry of its own."""
    listed = {resolve_name(f"rashowidgets.{n}") for topic in TOPICS.values() for n in topic.names}
    covered = {base for parent in kind.__mro__[1:] if parent in listed for base in parent.__mro__}
    own = [c for c in kind.__mro__ if c.__module__.startswith("rashowidgets") and c not in covered]
    for name in dict.fromkeys(name for base in own for name in vars(base) if name[0] != "_"):
        entry = Entry(name, getattr(kind, name), owner)
        if entry.is_property or entry.is_function:
            is_ours = entry.is_property or entry.value.__module__.startswith("rashowidgets")
            # A hook for subclasses, or a call among our own packages, says so in its docstring.
            if is_ours and ":meta private:" not in (inspect.getdoc(entry.value) or ""):
                yield entry
