"""Projection's settings in the form, and its pages in the explorer."""

from rashowidgets.models.method import Method, Setting
from rashowidgets.projection.estimators import ProjectionClassifier, ProjectionRegressor

_FAMILIES = {"Gaussian": "gaussian", "Poisson": "poisson"}

METHOD = Method(
    "projection",
    "Projection",
    classifier=ProjectionClassifier,
    regressor=ProjectionRegressor,
    model_class="linear models",
    settings=[
        Setting("family", "Family", "Poisson is for counts", options=_FAMILIES, task="regression"),
        Setting(
            "expected_nonzero",
            "Variables expected",
            "expected_nonzero: your guess at how many variables matter",
        ),
        Setting("max_size", "Most variables", "max_size: the most variables in one model"),
    ],
    pages={
        "": "rashowidgets.widgets.pages.projection:variables_page",
        "Search": "rashowidgets.widgets.pages.projection:search_page",
        "Lookalikes": "rashowidgets.widgets.pages.projection:lookalikes_page",
        "Your model": "rashowidgets.widgets.pages.projection:model_page",
        "Checks": "rashowidgets.widgets.pages.projection:checks_page",
        "Network": "rashowidgets.widgets.pages.projection:network_page",
    },
    explorer="rashowidgets.widgets.projection:ProjectionExplorer",
)
