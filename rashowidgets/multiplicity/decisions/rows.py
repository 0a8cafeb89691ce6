"""The audit of each row."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import entr

from rashowidgets.models import Model
from rashowidgets.multiplicity.decisions.capacity import capacity_of_many, capacity_of_two
from rashowidgets.multiplicity.decisions.conflict import Conflict
from rashowidgets.multiplicity.evidence import Evidence
from rashowidgets.multiplicity.variables.swaps import used_columns
from rashowidgets.runtime.job import current_job

_MAX_SCORES = 16_000_000
_ROWS_AT_ONCE = 20_000


def verdict_frame(conflict: Conflict) -> pd.DataFrame:
    """What follows from the models' decisions alone."""
    evidence, (shares, dissent) = conflict.evidence, conflict.shares.value
    classes = evidence.classes
    columns = {"observed": evidence.truth, "reference": conflict.decided}
    if classes is None:
        details = dict(zip(["low", "mean", "high"], shares.T, strict=True))
    else:
        codes = np.nan_to_num(evidence.truth, nan=-1).astype(np.int64)
        columns["observed"] = pd.Series(classes).reindex(codes).to_numpy()
        columns["reference"] = classes[conflict.decided]
        details = {f"votes_{label}": shares[:, code] for code, label in enumerate(classes)}
        details["entropy"] = entr(shares).sum(axis=1) / np.log(2)
    columns |= {"ambiguous": np.isfinite(conflict.onsets.value), "disagreement": dissent}
    return pd.DataFrame(columns | details, index=evidence.rows.index)


def score_ranges(evidence: Evidence, models: Sequence[Model], decided: np.ndarray) -> dict:
    """The lowest and highest probability of each row's class of interest, and its capacity.

    That class is the positive one or, if there is none, the one in ``decided``. Models without
    probabilities have no part in these, which are NaN if no model has any.
    """
    models = [model for model in models if model.has_probabilities]
    if not models:
        return dict.fromkeys(["low", "high", "capacity"], np.nan)
    assert evidence.classes is not None
    n_rows, n_classes = len(decided), len(evidence.classes)
    watched = decided if evidence.positive is None else np.full(n_rows, evidence.positive)
    step = _ROWS_AT_ONCE if n_classes == 2 else max(1, _MAX_SCORES // (len(models) * n_classes))

    def scores_of_each(part: slice) -> Iterator[np.ndarray]:
        rows, job = evidence.rows.take(part), current_job()
        for model in models:
            job.check()
            yield model.scores(rows)

    def measure_two(part: slice) -> list[np.ndarray]:
        low, high = np.full((2, len(watched[part])), [[np.inf], [-np.inf]])
        for scores in scores_of_each(part):
            np.minimum(low, scores[:, evidence.positive], out=low)
            np.maximum(high, scores[:, evidence.positive], out=high)
        return [low, high, capacity_of_two(low, high)]

    def measure_many(part: slice) -> list[np.ndarray]:
        own = watched[part]
        scores = np.fromiter(scores_of_each(part), (float, (len(own), n_classes)), len(models))
        of_watched = scores[:, np.arange(len(own)), own]
        return [of_watched.min(axis=0), of_watched.max(axis=0), capacity_of_many(scores)]

    evidence.rows.values(used_columns(models))  # encoded once, here, for all the parts
    parts = [slice(start, start + step) for start in range(0, n_rows, step)]
    measure = measure_two if n_classes == 2 else measure_many
    found = evidence.each("Comparing probabilities", measure, parts)
    return dict(zip(["low", "high", "capacity"], np.hstack(found), strict=True))
