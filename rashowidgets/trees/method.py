"""The trees' settings in the form, and their pages in the explorer."""

from rashowidgets.models.method import Method, Setting
from rashowidgets.trees.classifier import RashomonTreeClassifier
from rashowidgets.trees.regressor import RashomonTreeRegressor
from rashowidgets.trees.tree_set import TreeSet

METHOD = Method(
    "trees",
    "Trees",
    classifier=RashomonTreeClassifier,
    regressor=RashomonTreeRegressor,
    model_set=TreeSet,
    settings=[
        Setting(
            "loss",
            "Judge by",
            "loss: the error of the risks, or of the decisions",
            options={"Brier score": "brier", "Mistakes": "error"},
            task="classification",
            # Spelled out, so that typing a regularization does not change it.
            start=lambda given: "brier" if given.get("regularization") is None else "error",
        ),
        Setting("max_depth", "Depth", "max_depth: the most questions on the way to a leaf"),
        Setting(
            "regularization",
            "Cost of a leaf",
            "regularization: how much of the loss a leaf must remove",
        ),
        Setting("epsilon", "Tolerance", "epsilon: how much worse than the best a tree may be"),
    ],
    pages={
        "": "rashowidgets.widgets.pages.trees:filters_page",
        "Network": "rashowidgets.widgets.pages.trees:network_page",
        "Subgroups": "rashowidgets.widgets.pages.trees:subgroups_page",
        "First splits": "rashowidgets.widgets.pages.trees:first_splits_page",
        "Size and error": "rashowidgets.widgets.pages.trees:size_page",
        "Same answers": "rashowidgets.widgets.pages.trees:patterns_page",
        "List": "rashowidgets.widgets.pages.trees:list_page",
        "Pinned": "rashowidgets.widgets.pages.trees:pinned_page",
        "Test rows": "rashowidgets.widgets.pages.trees:held_out_page",
        "On new data": "rashowidgets.widgets.pages:validation_page",
    },
    explorer="rashowidgets.widgets.trees:TreeExplorer",
)
