"""Labeling a table with a committee of good models, and simulating it."""

from rashowidgets.active.checks.accuracy import Accuracy
from rashowidgets.active.checks.advice import Advice
from rashowidgets.active.checks.recall import Recall
from rashowidgets.active.committees.word_rules import Mark
from rashowidgets.active.learner import ActiveLearner
from rashowidgets.active.people.team import Agreement
from rashowidgets.active.querying.alike import Batch
from rashowidgets.active.querying.pool import Refit
from rashowidgets.active.reports import Explanation
from rashowidgets.active.simulation import compare, simulate
from rashowidgets.active.store.labelfile import LabelFileError, NotSavedError
from rashowidgets.active.vectors.encoder import EmbeddingError
from rashowidgets.active.vectors.meaning import Embedding

__all__ = [
    "Accuracy",
    "ActiveLearner",
    "Advice",
    "Agreement",
    "Batch",
    "Embedding",
    "EmbeddingError",
    "Explanation",
    "LabelFileError",
    "Mark",
    "NotSavedError",
    "Recall",
    "Refit",
    "compare",
    "simulate",
]
