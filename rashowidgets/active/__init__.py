"""Labeling a table with a committee of good models, and simulating it."""

from rashowidgets.active.advice import Advice
from rashowidgets.active.checks import Accuracy
from rashowidgets.active.learner import ActiveLearner
from rashowidgets.active.pool import Refit
from rashowidgets.active.reports import Explanation
from rashowidgets.active.simulation import compare, simulate
from rashowidgets.active.store.labelfile import LabelFileError, NotSavedError
from rashowidgets.active.team import Agreement

__all__ = [
    "Accuracy",
    "ActiveLearner",
    "Advice",
    "Agreement",
    "Explanation",
    "LabelFileError",
    "NotSavedError",
    "Refit",
    "compare",
    "simulate",
]
