"""Recognizing the training rows when they come back to be audited."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.models import Origin
from rashowidgets.models.summaries import labeled_rows
from rashowidgets.runtime.notices import percent
from rashowidgets.table import Rows, Table

_MAX_COLUMNS = 64
_NEARLY_ALL = 0.95
_WORTH_A_WARNING = 0.2


def overlap_warning(origin: Origin, share: float) -> str:
    """What to say of a `training_share`; nothing if the rows are new to the models."""
    if not share:
        return ""
    if not origin.is_training_table:  # the user fitted them, on rows that we never saw
        which = "These rows" if share == 1 else f"{percent(share, 0)} of these rows"
        return (
            f"{which} ranked the models. If they were also the training rows, errors look lower "
            "than they will be, and importance rewards overfitting."
        )
    mixed = f"rows of which {percent(share, 0)} are training rows"
    return (
        f"Computed on {'the training rows' if share == 1 else mixed}, where the models were fitted "
        "or ranked. Errors look lower than they will be, and importance rewards overfitting: audit "
        "held-out rows too."
    )


def holds_training_rows(origin: Origin, X: Any, y: Any) -> bool:
    """Whether rows that were given as held out are, in good part, those of the search."""
    rows, truth = labeled_rows(origin.table.schema, X, y)
    return origin.is_training_table and training_share(origin.table, rows, truth) > 0


def training_share(table: Table, rows: Rows, truth: np.ndarray) -> float:
    """About what share of the labeled rows are training rows; 0 if that could be chance.

    On a coarse table, new rows repeat the values of training rows. There, only the same rows as
    a whole count, or the same values under the same index label.
    """
    labeled = ~np.isnan(truth)
    trained, audited = [table.y.astype(float)], [truth[labeled]]
    for column in range(min(len(table.schema.names), _MAX_COLUMNS)):
        with suppress(ValueError):  # no model needs this column, or one will say so
            audited.append(rows.column(column)[labeled])
            trained.append(table.values[:, column])
    old, new = _digests(trained), _digests(audited)
    if len(old) == len(new) and (np.sort(old) == np.sort(new)).all():
        return 1.0
    counts = pd.Series(old).value_counts()
    if len(counts) >= _NEARLY_ALL * len(old):
        share, chance = pd.Index(new).isin(counts.index).mean(), 0.0
    else:
        share = _with_labels(new, rows.index[labeled]).isin(_with_labels(old, table.index)).mean()
        chance = counts.reindex(new, fill_value=0).mean() / len(old)
    noise = 3 * np.sqrt(chance * (1 - chance) / len(new))
    return float(share) if share - chance > _WORTH_A_WARNING * (1 - chance) + noise else 0.0


def _digests(columns: list[np.ndarray]) -> np.ndarray:
    frame = pd.DataFrame(dict(enumerate(columns)), copy=False)
    return pd.util.hash_pandas_object(frame, index=False).to_numpy()


def _with_labels(digests: np.ndarray, index: pd.Index) -> pd.Series:
    return pd.util.hash_pandas_object(pd.Series(digests, index))
