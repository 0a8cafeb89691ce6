"""The risk scores' settings in the form, and their pages in the explorer."""

from rashowidgets.models.method import Method, Setting
from rashowidgets.scores.estimator import RiskScoreClassifier
from rashowidgets.scores.score_set import ScoreSet

METHOD = Method(
    "scores",
    "Risk scores",
    classifier=RiskScoreClassifier,
    model_set=ScoreSet,
    settings=[
        Setting("max_size", "Most rules", "max_size: the most yes-or-no rules in a score"),
        Setting("max_points", "Most points", "max_points: the most that one rule adds or takes"),
        Setting("epsilon", "Tolerance", "epsilon: how much more log loss than the best is allowed"),
    ],
    pages={
        "Scores": "rashowidgets.widgets.pages.scores:matrix_page",
        "Size and error": "rashowidgets.widgets.pages.scores:size_page",
        "Network": "rashowidgets.widgets.pages.scores:network_page",
        "List": "rashowidgets.widgets.pages.scores:list_page",
        "Test rows": "rashowidgets.widgets.pages.scores:held_out_page",
        "On new data": "rashowidgets.widgets.pages:validation_page",
    },
)
