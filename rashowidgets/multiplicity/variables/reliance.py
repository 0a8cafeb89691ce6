"""What holds for a variable in every model (Fisher, Rudin and Dominici 2019)."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import chain

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from rashowidgets.models import Model
from rashowidgets.multiplicity.evidence import Evidence
from rashowidgets.multiplicity.listing import Listing
from rashowidgets.multiplicity.variables.importance import Importances, importances, variable_index
from rashowidgets.table.weights import effective_rows

_FALSE_CLAIMS = 0.05  # the chance that an audit says of any useless variable that it is relied on


def reliance_frame(
    evidence: Evidence,
    listing: Listing,
    reference: Model,
    counts: Mapping[Hashable, int] | None,
    coefficients: pd.DataFrame,
) -> pd.DataFrame:
    """A row per variable. ``counts`` says how many models of the whole set use each, if known."""
    names = evidence.rows.schema.names
    found, own = importances(evidence, listing.members), importances(evidence, [reference])
    users = np.bincount(found.columns, minlength=len(names))
    low, high = np.full(len(names), np.inf), np.full(len(names), -np.inf)
    np.minimum.at(low, found.columns, found.values)
    np.maximum.at(high, found.columns, found.values)

    noise = np.zeros(len(names))
    np.maximum.at(noise, found.columns, found.standard_errors)

    if counts is None:
        share, in_all = users / len(listing), users == len(listing)
    else:
        share = np.array([counts.get(name, 0) / listing.total for name in names])
        in_all = np.array([counts.get(name) == listing.total for name in names])
    frame = pd.DataFrame(
        {
            "low": np.where(in_all, low, np.minimum(low, 0)),
            "high": np.where(in_all, high, np.maximum(high, 0)),
            "reference": np.bincount(own.columns, own.values, len(names)),
            "share": share,
            "in_all": in_all,
            "standard_error": noise,
            "relied_on": np.where(share > 0, _verdicts(evidence, found, in_all), "none"),
            **_telling_terms(coefficients, names),
            "exact": listing.is_whole | ((share == 0) & (counts is not None)),
        },
        index=variable_index(names),
    )
    return frame.iloc[np.lexsort((-share, -frame["low"], -frame["high"], share == 0))]


def _verdicts(evidence: Evidence, found: Importances, in_all: np.ndarray) -> np.ndarray:
    """For each variable, whether "all" models clearly rely on it, "some" do, or it is "unclear".

    The highest of many importances is above zero by chance. So the test is of their mean over the
    models that use the variable, whose standard error is at most the mean of theirs; or of one
    model, allowing for their number. Each gets half the chance of a false claim.
    """
    n_rows = effective_rows(evidence.row_weights[evidence.labeled])
    columns, values = found.columns, found.values
    if evidence.is_training or n_rows < 2 or not len(columns):
        return np.full(len(in_all), "unclear")

    def total(weights: np.ndarray) -> np.ndarray:
        return np.bincount(columns, weights, len(in_all))

    def bar(n_tests: int) -> np.ndarray:
        return -stdtrit(n_rows - 1, _FALSE_CLAIMS / 2 / n_tests) * found.standard_errors

    excess = values - bar(len(np.unique(columns)))
    some = (total(excess) > 0) | (total(values > bar(len(values))) > 0)
    return np.select([some & in_all & (total(excess <= 0) == 0), some], ["all", "some"], "unclear")


def coefficient_frame(evidence: Evidence, models: Sequence[Model]) -> pd.DataFrame:
    """The range of each term's coefficient over the models that have the term."""
    found = evidence.recall("coefficients", models, lambda new: [m.coefficient_rows() for m in new])
    values: dict[tuple, list[float]] = {}
    for row in chain.from_iterable(found):
        values.setdefault(row[:3], []).append(row[3])
    ranges = [(*key, min(own), max(own), len(own)) for key, own in values.items()]
    frame = pd.DataFrame(ranges, columns=["variable", "term", "class", "low", "high", "models"])
    order = np.argsort(evidence.rows.schema.columns(key[0] for key in values), kind="stable")
    frame = frame.assign(sign_holds=(frame["low"] >= 0) | (frame["high"] <= 0))
    return frame.iloc[order].reset_index(drop=True)


def _telling_terms(coefficients: pd.DataFrame, names: Sequence[Hashable]) -> dict:
    """For each variable, its largest term that changes sign or, if none does, its largest."""
    size = np.maximum(-coefficients["low"], coefficients["high"]).to_numpy(dtype=float)
    telling = coefficients.iloc[np.lexsort((-size, coefficients["sign_holds"]))]
    telling = telling.drop_duplicates("variable").set_index("variable")
    telling = telling.reindex(variable_index(names))
    return {
        "term": telling["term"].to_numpy(dtype=object),
        "coefficient_low": telling["low"].to_numpy(dtype=float),
        "coefficient_high": telling["high"].to_numpy(dtype=float),
        "sign_holds": pd.array(telling["sign_holds"], dtype="boolean"),
    }
