"""Small tables that a tiny run reads in place of the published ones, in the same layout."""

import pandas as pd
from sklearn.datasets import make_classification

from rashowidgets.datasets import load_banking, load_boston


def stand_in(name: str) -> pd.DataFrame:
    """The bank's questions for any texts, Boston's tertiles for trees, twelve genes for SWAG."""
    if name.startswith("text/"):
        X, y = load_banking()
        return X.assign(label=y if name == "text/banking" else y.str.contains("fee").astype(int))
    if name.startswith("trees/"):
        X, y = load_boston()
        tertiles = X.apply(pd.qcut, q=3, labels=["low", "mid", "high"])
        return pd.get_dummies(tertiles, dtype=int).assign(label=(y == "high").astype(int))
    X, y = make_classification(72, 12, flip_y=0.2, random_state=0)
    return pd.DataFrame(X).add_prefix("gene").assign(label=y)
