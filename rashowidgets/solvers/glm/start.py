"""Where the fit of a generalized linear model starts."""

import numpy as np

from rashowidgets.solvers.glm.families import Family


def starting_intercepts(family: Family, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Those of the model without variables. Of many classes, the unweighted ones will do."""
    if weights is None or family.n_outputs > 1:
        return family.intercepts(y)
    return family.intercepts(np.average(y, weights=weights, keepdims=True))
