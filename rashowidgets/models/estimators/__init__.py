"""The user's own scikit-learn estimators as a set of models."""

from rashowidgets.models.estimators.fitted import from_fitted
from rashowidgets.models.estimators.model_set import EstimatorSet
from rashowidgets.models.estimators.parameter_search import from_parameter_search

__all__ = ["EstimatorSet", "from_fitted", "from_parameter_search"]
