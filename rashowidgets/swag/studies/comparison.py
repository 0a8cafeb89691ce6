"""Whether different searches rely on the same variables."""

from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd


def agreement(searches: Mapping[Hashable, Any]) -> pd.DataFrame:
    """Correlate how often searches use each variable of their tables.

    Parameters
    ----------
    searches : dict
        Fitted searches, or sets of models, by name.

    Returns
    -------
    DataFrame
        Searches x searches: correlations, from -1 to 1.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from rashowidgets import SwagClassifier
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> fits = {s: SwagClassifier(max_size=3, scoring=s).fit(X, y) for s in ("accuracy", "bic")}
    >>> agreement(fits).shape
    (2, 2)
    """
    if not isinstance(searches, Mapping) or len(searches) < 2:
        raise ValueError("Pass a dict of two or more fitted searches or sets of models, by name.")
    sets: dict[Hashable, Any] = {
        name: getattr(search, "models_", search) for name, search in searches.items()
    }
    for name, models in sets.items():
        if not hasattr(models, "variable_counts"):
            raise ValueError(f"{name!r} is neither a fitted search nor a set of models; fit it.")
    counts = pd.DataFrame([models.variable_counts() for models in sets.values()], index=list(sets))
    names = dict.fromkeys(name for models in sets.values() for name in models.schema.names)
    return counts.reindex(columns=list(names)).T.fillna(0).corr()
