"""SWAG's settings in the form, and its pages in the explorer."""

from collections.abc import Iterable

from rashowidgets.models.method import Method, Setting
from rashowidgets.swag.estimators import SwagClassifier, SwagRegressor
from rashowidgets.swag.learners import CLASSIFIERS, REGRESSORS
from rashowidgets.table.table import Task


def _model_menu(task: Task, names: Iterable[str]) -> Setting:
    titles = {"linear_svm": "Linear SVM", "rbf_svm": "RBF SVM"}
    options = {titles.get(name, name.capitalize()): name for name in names}
    return Setting("estimator", "Model", "The class of models", options=options, task=task)


METHOD = Method(
    "swag",
    "SWAG",
    classifier=SwagClassifier,
    regressor=SwagRegressor,
    settings=[
        _model_menu("classification", CLASSIFIERS),
        _model_menu("regression", REGRESSORS),
        Setting("max_size", "Most variables", "max_size: the most variables in one model"),
        Setting("n_candidates", "Tries", "n_candidates: the models to try of each size"),
        Setting("alpha", "Share kept", "alpha: the best share of each size that is built upon"),
    ],
    pages={
        "Models": "rashowidgets.widgets.pages.swag:models_page",
        "Costs": "rashowidgets.widgets.pages.swag:costs_page",
        "On new data": "rashowidgets.widgets.pages:validation_page",
        "Against chance": "rashowidgets.widgets.pages.swag:chance_page",
    },
    explorer="rashowidgets.widgets.swag:SwagExplorer",
)
