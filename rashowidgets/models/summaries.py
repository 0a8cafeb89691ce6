"""Summaries of any set of models, as the frames that views and figures draw."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rashowidgets.models.errors import default_measure
from rashowidgets.models.model import Model
from rashowidgets.models.model_set import ModelSet
from rashowidgets.table import Rows, Schema
from rashowidgets.table.weights import read_offset, read_weights


class Part(NamedTuple):
    """Some of a set's models. ``scope`` says which, and is empty when they are all here."""

    models: ModelSet
    scope: str


def best_part(models: ModelSet, most: int) -> Part:
    if models.count <= most:
        return Part(models, "")
    return Part(models[:most], f"best {most:,} of {models.count:,}")


def sampled_part(models: ModelSet, most: int, random_state: int = 0) -> Part:
    if models.count <= most:
        return Part(models, "")
    return Part(models.sample(most, random_state), f"sample of {most:,} of {models.count:,}")


class Jaccard(NamedTuple):
    """Over all pairs of models: shared variables as a share of the variables of either."""

    median: float
    low: float
    high: float
    scope: str


def jaccard(models: ModelSet, most: int = 1_000) -> Jaccard | None:
    """How alike the models' variables are, or None without two models to compare."""
    if models.count < 2:
        return None
    part = sampled_part(models, most)
    uses = part.models._uses()
    uses = uses[:, np.unique(uses.indices)].toarray().astype(np.float32)
    sizes = uses.sum(axis=1, dtype=float)
    first, second = np.triu_indices(len(uses), k=1)
    shared = (uses @ uses.T)[first, second]
    either = sizes[first] + sizes[second] - shared
    index = np.divide(shared, either, out=np.ones_like(either), where=either > 0)
    return Jaccard(float(np.median(index)), float(index.min()), float(index.max()), part.scope)


def stand_ins(models: ModelSet, model: Model) -> pd.DataFrame:
    """The swaps of one variable that turn ``model`` into another model of a listable set.

    A row per swap, best first: variable, stand_in, error (the other model's), rank.
    """
    own = set(model.variables)
    swaps: dict[Hashable, dict[Hashable, tuple[float, int]]] = defaultdict(dict)
    frame = models.to_frame()
    for rank, (names, error) in enumerate(zip(frame["variables"], frame["error"], strict=True)):
        if len(names) == len(own) and len(gone := own.difference(names)) == 1:
            (new,) = set(names) - own
            swaps[gone.pop()].setdefault(new, (error, rank))
    rows = [(old, new, *found) for old in model.variables for new, found in swaps[old].items()]
    return pd.DataFrame(rows, columns=["variable", "stand_in", "error", "rank"])


def read_held_out(test: Any, models: ModelSet) -> tuple[Any, Any]:
    """``test=(X, y)`` or ``(X, y, {"sample_weight": ..., "offset": ...})`` as a pair.

    Weights and offsets go with its rows.
    """
    is_tuple = isinstance(test, tuple | list) and len(test) in (2, 3)
    given = test[2] if is_tuple and len(test) == 3 else {}
    if not (is_tuple and isinstance(given, Mapping) and set(given) <= {"sample_weight", "offset"}):
        raise ValueError(
            "test must be a pair of held-out data: test=(X_test, y_test). Weights or offsets go "
            'in a third item: {"sample_weight": ..., "offset": ...}.'
        )
    X, y = test[:2]
    if any(values is not None for values in given.values()):
        X = models.schema.rows(X).take(slice(None))
        known = ~np.isnan(models.schema.encode_target(y, X.index))
        if (weights := given.get("sample_weight")) is not None:
            X.weights = read_weights(weights, X.index, known)
        if (offset := given.get("offset")) is not None:
            X.offset = read_offset(offset, X.index, known)
    if not isinstance(X, Rows) or X.offset is None:
        if models.origin.table.offset is not None:
            raise ValueError(
                "The models were fitted with an offset, so held-out counts need theirs: pass "
                'offset=, or test=(X, y, {"offset": np.log(exposure)}).'
            )
    elif models.count and not models[0].takes_offset:
        raise ValueError("offset is for counts, and these are not Poisson models. Leave it out.")
    return X, y


def labeled_rows(schema: Schema, X: Any, y: Any) -> tuple[Rows, np.ndarray]:
    """The held-out rows that have a target, and their class codes or values as floats."""
    rows = schema.rows(X)
    truth = schema.encode_target(y, rows.index)
    known = np.flatnonzero(~np.isnan(truth) & (rows.weights is None or rows.weights > 0))
    if not len(known):
        raise ValueError("y is missing in every held-out row.")
    return rows.take(known), truth[known]


def held_out_errors(models: ModelSet, X: Any, y: Any) -> np.ndarray:
    """Each model's squared error on the rows with a target; without probabilities, error rate."""
    measure = default_measure(models.schema, models.has_probabilities)
    return measure.errors(models, *labeled_rows(models.schema, *read_held_out((X, y), models)))


def held_out_error_name(models: ModelSet) -> str:
    return default_measure(models.schema, models.has_probabilities).words
