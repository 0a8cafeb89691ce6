"""Pools of risk scores: a few yes-or-no rules with whole points."""

from rashowidgets.models.method import register
from rashowidgets.models.score import RiskScore
from rashowidgets.scores.estimator import RiskScoreClassifier
from rashowidgets.scores.method import METHOD
from rashowidgets.scores.score_set import ScoreSet

__all__ = ["RiskScore", "RiskScoreClassifier", "ScoreSet"]

register(METHOD)
