"""The additive search's settings in the form, and its pages in the explorer."""

from rashowidgets.additive.estimators import AdditiveClassifier, AdditiveRegressor
from rashowidgets.additive.model_set import AdditiveSet
from rashowidgets.models.method import Method, Setting

_FAMILIES = {"Gaussian": "gaussian", "Poisson": "poisson"}

METHOD = Method(
    "additive",
    "Additive",
    classifier=AdditiveClassifier,
    regressor=AdditiveRegressor,
    settings=[
        Setting("family", "Family", "Poisson is for counts", options=_FAMILIES, task="regression"),
        Setting("max_size", "Most variables", "max_size: the most variables in one model"),
        Setting("max_pairs", "Most pairs", "max_pairs: the most pairs with a shape together"),
        Setting("epsilon", "Tolerance", "epsilon: how much worse than the best a model may be"),
    ],
    pages={
        "Shapes": "rashowidgets.widgets.additive:shapes_page",
        "Models": "rashowidgets.widgets.additive:models_page",
        "On new data": "rashowidgets.widgets.pages:validation_page",
    },
    explorer="rashowidgets.widgets.additive:AdditiveExplorer",
    model_set=AdditiveSet,
)
