"""Demo tables that load offline. Each loader returns ``(X, y)``; see data/CREDITS.md."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

Dataset = tuple[pd.DataFrame, pd.Series]


def _read(name: str, target: str) -> Dataset:
    frame = pd.read_csv(Path(__file__).parent / "data" / f"{name}.csv.gz")
    return frame.drop(columns=target), frame[target]


def load_parkinsons() -> Dataset:
    """751 measures of the voices of 252 people, 188 with Parkinson's (Sakar et al. 2019).

    Returns
    -------
    X : DataFrame
        A row per person.
    y : Series
        "PD" or "control".

    Examples
    --------
    >>> X, y = load_parkinsons()
    >>> X.shape, y.value_counts().to_dict()
    ((252, 751), {'PD': 188, 'control': 64})
    """
    return _read("parkinsons", "class")


def load_credit() -> Dataset:
    """4,454 loans, good or bad, with categories and missing cells (Belanche Muñoz).

    Returns
    -------
    X : DataFrame
        A row per loan.
    y : Series
        "good" or "bad".

    Examples
    --------
    >>> X, y = load_credit()
    >>> X.shape, int(X.isna().sum().sum())
    ((4454, 13), 455)
    """
    return _read("credit", "Status")


def load_boston(classes: bool = True) -> Dataset:
    """Five measures of 506 Boston tracts in 1970 (Harrison and Rubinfeld 1978).

    The target is "high" where the median home was worth $25,000 or more, the top quarter, and
    "low" elsewhere. With ``classes=False`` it is that value, in thousands of dollars. The data
    carry the assumptions of their time (``lstat`` is a share of "lower status" residents): they
    are here to reproduce a published experiment, not to study housing.

    Parameters
    ----------
    classes : bool
        Whether the target is a class.

    Returns
    -------
    X : DataFrame
        A row per tract.
    y : Series
        The class, or the value.

    Examples
    --------
    >>> X, y = load_boston()
    >>> list(X), int((y == "high").sum())
    (['crim', 'nox', 'rm', 'ptratio', 'lstat'], 132)
    """
    X, value = _read("boston", "medv")
    return X, pd.Series(np.where(value >= 25, "high", "low"), name="value") if classes else value


def load_diabetes() -> Dataset:
    """Ten measures of 442 patients, and their disease a year later (Efron et al. 2004).

    The columns are in their own units, under the names that the paper's R package gives them.

    Returns
    -------
    X : DataFrame
        A row per patient.
    y : Series
        How far the disease progressed.

    Examples
    --------
    >>> list(load_diabetes()[0])
    ['age', 'sex', 'bmi', 'map', 'tc', 'ldl', 'hdl', 'tch', 'ltg', 'glu']
    """
    from sklearn import datasets

    X, y = datasets.load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    X.columns = ["age", "sex", "bmi", "map", "tc", "ldl", "hdl", "tch", "ltg", "glu"]
    return X, y.rename("progression")


def load_digits() -> Dataset:
    """1,797 handwritten digits as 8 x 8 pixels, row by row (Alpaydin and Kaynak 1998).

    Returns
    -------
    X : DataFrame
        A row per image.
    y : Series
        The digit.

    Examples
    --------
    >>> load_digits()[0].shape
    (1797, 64)
    """
    from sklearn import datasets

    X, y = datasets.load_digits(return_X_y=True, as_frame=True)
    return X, y.rename("digit")


def load_banking() -> Dataset:
    """2,087 questions to a bank, with 16 intents, from Banking77 (Casanueva et al. 2020).

    Returns
    -------
    X : DataFrame
        A row per question, with the one column ``text``.
    y : Series
        The intent, such as "card_arrival".

    Examples
    --------
    >>> X, y = load_banking()
    >>> X.shape, y.nunique()
    ((2087, 1), 16)
    """
    X, y = _read("banking", "label")
    return X, y.rename("intent")


DEMOS: dict[str, Callable[[], Dataset]] = {
    "Parkinson's speech": load_parkinsons,
    "Credit": load_credit,
    "Boston housing": load_boston,
    "Diabetes": load_diabetes,
    "Digits": load_digits,
}
