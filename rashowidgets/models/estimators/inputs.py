"""Which of its input columns can change what a fitted estimator predicts.

Coefficients, splits and selectors are read. Any other step is tried on changed rows, since
it may be the user's own function.
"""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import preprocessing
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline

from rashowidgets.runtime.arrays import some_rows

_SCALERS = (
    preprocessing.MaxAbsScaler,
    preprocessing.MinMaxScaler,
    preprocessing.PowerTransformer,
    preprocessing.QuantileTransformer,
    preprocessing.RobustScaler,
    preprocessing.StandardScaler,
)
# scikit-learn's modules whose models read every input.
_DENSE = {"gaussian_process", "kernel_ridge", "naive_bayes", "neighbors", "neural_network", "svm"}
_TRIES = 4, 64, 4000  # for each column, in rounds; one that has changed something drops out
_CELLS_AT_ONCE, _MAX_CELLS = 2_000_000, 40_000_000
_ROUNDING = 1e-9

Outputs = Callable[[pd.DataFrame], Any]


def used_inputs(
    estimator: Any, examples: pd.DataFrame, convert: Callable[[pd.DataFrame], Any]
) -> np.ndarray:
    """A mask of the columns of ``examples``. In doubt, a column is used."""
    steps = _steps(estimator)
    final = steps.pop()
    needed = _read_model(final)
    is_read = needed is not None
    needed = np.ones(getattr(final, "n_features_in_", 0), bool) if needed is None else needed
    while steps and len(needed) and (before := _read_step(steps[-1], needed)) is not None:
        steps, needed = steps[:-1], before

    if not steps and len(needed) == examples.shape[1]:
        used = needed
    elif steps:
        used = _reaching(steps, needed, examples, convert)
    else:
        used = np.ones(examples.shape[1], bool)
    if is_read:
        return used
    names = "decision_function", "predict_proba", "predict"
    predict = next(getattr(estimator, name) for name in names if hasattr(estimator, name))
    return _changes(lambda rows: predict(convert(rows)), examples, used)


def _steps(estimator: Any) -> list[Any]:
    if hasattr(estimator, "best_estimator_"):
        return _steps(estimator.best_estimator_)
    if not isinstance(estimator, Pipeline):
        return [estimator]
    parts = (part for _, part in estimator.steps if part not in (None, "passthrough"))
    # A sampler of imbalanced-learn acts only in training.
    return [step for part in parts if not hasattr(part, "fit_resample") for step in _steps(part)]


def _read_model(model: Any) -> np.ndarray | None:
    """The inputs that one of scikit-learn's own models needs, if its parts tell."""
    package, _, module = type(model).__module__.partition(".")
    if package != "sklearn" or not hasattr(model, "n_features_in_"):
        return None
    width, module = model.n_features_in_, module.partition(".")[0]
    if module in ("linear_model", "svm") and hasattr(model, "coef_"):
        return np.ravel(abs(model.coef_).reshape(-1, width).sum(axis=0)) > 0
    if module in _DENSE:
        return np.ones(width, bool)
    trees = getattr(model, "estimators_", [model])
    trees = trees.ravel() if isinstance(trees, np.ndarray) else trees
    has_more = hasattr(model, "estimators_features_") or hasattr(model, "named_estimators_")
    if has_more or getattr(model, "init", None) is not None or module not in ("tree", "ensemble"):
        return None
    if not all(hasattr(tree, "tree_") for tree in trees):
        return None
    return np.isin(np.arange(width), np.concatenate([tree.tree_.feature for tree in trees]))


def _read_step(step: Any, needed: np.ndarray) -> np.ndarray | None:
    """The inputs behind a transformer's ``needed`` outputs, if each output is one input."""
    if type(step) in _SCALERS:
        return needed
    if type(step) is SimpleImputer and not step.add_indicator:  # it drops empty columns
        return needed if len(needed) == step.n_features_in_ else None
    if not isinstance(step, SelectorMixin):
        return None
    inputs = step.get_support().copy()
    inputs[inputs] = needed
    return inputs


def _reaching(
    steps: list[Any], needed: np.ndarray, examples: pd.DataFrame, convert: Outputs
) -> np.ndarray:
    """The columns behind the ``needed`` outputs of the steps; behind any, if it is empty."""

    def transform(frame: pd.DataFrame) -> Any:
        features = convert(frame)
        for step in steps:
            features = step.transform(features)
        if sparse.issparse(features):
            return sparse.csr_array(features)
        return np.asarray(features).reshape(len(frame), -1)

    wanted, everything = needed if len(needed) else slice(None), np.ones(examples.shape[1], bool)
    used = _changes(lambda frame: transform(frame)[:, wanted], examples, everything)
    if used.all():
        return used
    # No example may move a feature that new rows will: that of a category which is absent here.
    features = transform(_some(examples))
    moves = np.ravel(_differences(features, features[[0] * features.shape[0]]).sum(axis=0))
    if not len(fixed := np.flatnonzero((moves == 0) & (needed if len(needed) else True))):
        return used
    named = _named_columns(steps, fixed)
    return used | (_changes(transform, examples, everything) if named is None else named)


def _named_columns(steps: list[Any], features: np.ndarray) -> np.ndarray | None:
    """The columns that occur in the names of these features; None if the names do not tell."""
    try:
        names = None
        for step in steps:
            names = step.get_feature_names_out(names)
        unnamed = [f"x{column}" for column in range(steps[0].n_features_in_)]
    except (AttributeError, ValueError):
        return None
    columns = getattr(steps[0], "feature_names_in_", unnamed)
    words = [re.compile(rf"(?<![^\W_]){re.escape(column)}(?![^\W_])") for column in columns]
    found = np.array([[bool(w.search(name)) for w in words] for name in np.array(names)[features]])
    return np.asarray(found.any(axis=0)) if found.any(axis=1).all() else None


def _changes(outputs: Outputs, examples: pd.DataFrame, doubtful: np.ndarray) -> np.ndarray:
    """Which ``doubtful`` columns change the outputs when they take other cells, or have none."""
    found, width = doubtful & _is_constant(examples), examples.shape[1]
    for tries in _TRIES:
        columns = np.flatnonzero(doubtful & ~found)
        if not len(columns):
            break
        affordable = min(tries, _MAX_CELLS // (len(columns) * width))
        if affordable < min(tries, _TRIES[1]):
            return doubtful
        at = np.resize(some_rows(len(examples), affordable), affordable)
        before, step = outputs(examples.iloc[at]), max(1, _CELLS_AT_ONCE // (len(at) * width))
        for start in range(0, len(columns), step):
            some = columns[start : start + step]
            try:
                after = outputs(_swapped(examples, at, some))
            except ValueError:  # it refuses rows whose cells do not go together
                return doubtful
            moved = _differences(after, before[np.tile(np.arange(len(at)), len(some))])
            found[some] = np.ravel(moved.sum(axis=1)).reshape(len(some), -1).any(axis=1)
    return found


def _swapped(examples: pd.DataFrame, at: np.ndarray, columns: np.ndarray) -> pd.DataFrame:
    """A copy of the rows ``at`` for each column, in which that column has other cells.

    Each distinct value is as likely as any other, so that rare ones are tried too.
    """
    rng, copies = np.random.default_rng(0), np.tile(at, len(columns))
    frame = examples.iloc[copies].reset_index(drop=True)
    for copy, column in enumerate(columns.tolist()):
        cells, givers = examples.iloc[:, column], copies.copy()
        distinct = rng.permutation(np.flatnonzero(~_repeats(cells)))
        givers[copy * len(at) : (copy + 1) * len(at)] = np.resize(distinct, len(at))
        frame.isetitem(column, cells.iloc[givers].reset_index(drop=True))
    return frame


def _differences(first: Any, second: Any) -> Any:
    """Rows x outputs: where they differ by more than a sum in another order could."""
    if sparse.issparse(first):
        return abs(first - second) > _ROUNDING * abs(second)
    first, second = (np.reshape(outputs, (len(outputs), -1)) for outputs in (first, second))
    if first.dtype.kind == second.dtype.kind == "f":
        return ~np.isclose(first, second, rtol=_ROUNDING, atol=0, equal_nan=True)
    return first.astype(str) != second.astype(str)


def _repeats(cells: pd.Series) -> np.ndarray:
    return (cells.astype(str) if cells.dtype == object else cells).duplicated().to_numpy()


def _is_constant(examples: pd.DataFrame) -> np.ndarray:
    return np.array([_repeats(cells)[1:].all() for _, cells in examples.items()])


def _some(examples: pd.DataFrame) -> pd.DataFrame:
    """The rows that are tried, of which a wide table affords fewer."""
    most = min(_TRIES[-1], max(_TRIES[1], _CELLS_AT_ONCE // examples.shape[1]))
    return examples.iloc[some_rows(len(examples), most)]
