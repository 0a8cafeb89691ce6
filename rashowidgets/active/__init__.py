"""Labeling a table with a committee of good models, and simulating it."""

from rashowidgets.active.checks.accuracy import Accuracy
from rashowidgets.active.checks.advice import Advice
from rashowidgets.active.learner import ActiveLearner
from rashowidgets.active.people.team import Agreement
from rashowidgets.active.querying.pool import Refit
from rashowidgets.active.reports import Explanation
from rashowidgets.active.simulation import compare, simulate
from rashowidgets.active.store.labelfile import LabelFileError, NotSavedError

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
