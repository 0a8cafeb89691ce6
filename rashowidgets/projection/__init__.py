"""Variable selection by projection from a Bayesian reference model."""

from rashowidgets.models.method import register
from rashowidgets.projection.estimators import ProjectionClassifier, ProjectionRegressor
from rashowidgets.projection.method import METHOD
from rashowidgets.projection.model import ProjectedModel

__all__ = ["ProjectedModel", "ProjectionClassifier", "ProjectionRegressor"]

register(METHOD)
