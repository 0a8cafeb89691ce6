"""The user's own scikit-learn estimators as a set of models.

`ModelSet.from_estimators` calls these with ``make_set``, the class of a listed set.
"""

from rashowidgets.models.estimators.fitted import from_fitted
from rashowidgets.models.estimators.parameter_search import from_parameter_search

__all__ = ["from_fitted", "from_parameter_search"]
