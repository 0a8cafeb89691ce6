"""The user's own scikit-learn estimators, or stored predictions, as a set of models.

`ModelSet` calls these with ``make_set``, the class of a listed set.
"""

from rashowidgets.models.estimators.fitted import from_fitted
from rashowidgets.models.estimators.parameter_search import from_parameter_search
from rashowidgets.models.estimators.stored import from_stored

__all__ = ["from_fitted", "from_parameter_search", "from_stored"]
