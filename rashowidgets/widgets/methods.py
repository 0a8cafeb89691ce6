"""The searches that can be started from a table, and the settings that the app offers for each."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from rashowidgets.runtime.notices import name_some

METHODS = {"SWAG": "swag", "Trees": "trees", "Projection": "projection"}


class Setting(NamedTuple):
    """A number, or a menu if it has ``options``."""

    label: str
    hint: str
    options: Mapping[str, Any] | None = None


_MAX_SIZE = Setting("Most variables", "max_size: the most variables in one model")
_MODEL_NAMES = {"linear_svm": "Linear SVM", "rbf_svm": "RBF SVM"}


def search_class(method: str, classify: bool) -> Any:
    """The estimator for a method and a kind of target."""
    if method == "swag":
        from rashowidgets.swag import SwagClassifier, SwagRegressor

        return SwagClassifier if classify else SwagRegressor
    if method == "projection":
        from rashowidgets.projection import ProjectionClassifier, ProjectionRegressor

        return ProjectionClassifier if classify else ProjectionRegressor
    if method != "trees":
        raise ValueError(f"method must be one of {name_some(METHODS.values())}, not {method!r}.")
    if not classify:
        raise ValueError('Trees predict classes. For a quantity, use "swag" or "projection".')
    from rashowidgets.trees import RashomonTreeClassifier

    return RashomonTreeClassifier


def starting_values(method: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """What the form's fields hold at first, beside the estimator's own defaults.

    The trees' loss is spelled out, so that typing a regularization does not change it.
    """
    if method != "trees" or given.get("loss") is not None:
        return dict(given)
    return {**given, "loss": "brier" if given.get("regularization") is None else "error"}


def offered_settings(method: str, classify: bool) -> dict[str, Setting]:
    if method == "trees":
        losses = {"Brier score": "brier", "Mistakes": "error"}
        return {
            "loss": Setting(
                "Judge by", "loss: the error of the risks, or of the decisions", losses
            ),
            "max_depth": Setting("Depth", "max_depth: the most questions on the way to a leaf"),
            "regularization": Setting(
                "Cost of a leaf", "regularization: how much of the loss a leaf must remove"
            ),
            "epsilon": Setting("Epsilon", "epsilon: how much worse than the best a tree may be"),
        }
    if method == "projection":
        families = {"Gaussian": "gaussian", "Poisson": "poisson"}
        family = (
            {} if classify else {"family": Setting("Family", "Poisson is for counts", families)}
        )
        guess = "expected_nonzero: your guess at how many variables matter"
        return family | {
            "expected_nonzero": Setting("Variables expected", guess),
            "max_size": _MAX_SIZE,
        }
    from rashowidgets.swag.learners import CLASSIFIERS, REGRESSORS

    names = CLASSIFIERS if classify else REGRESSORS
    models = {_MODEL_NAMES.get(name, name.capitalize()): name for name in names}
    return {
        "estimator": Setting("Model", "The class of models", models),
        "max_size": _MAX_SIZE,
        "n_candidates": Setting("Tries", "n_candidates: the models to try of each size"),
        "alpha": Setting("Share kept", "alpha: the best share of each size that is built upon"),
    }
