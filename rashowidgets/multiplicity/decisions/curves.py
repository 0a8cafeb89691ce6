"""How the set, its patterns and its ambiguity grow with the tolerance."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pandas as pd

from rashowidgets.models import Model
from rashowidgets.multiplicity.decisions.conflict import Conflict
from rashowidgets.runtime.arrays import inclusive


def curve_frame(conflict: Conflict, sizes: pd.DataFrame, is_whole: bool) -> pd.DataFrame:
    """``sizes`` is a ``size_curve``: of the whole set, or else of the listed models."""
    listing, (onsets, is_exact) = conflict.listing, conflict.onsets
    bounds = inclusive(sizes["tolerance"].to_numpy(dtype=float), listing.merits[0])
    n_listed = np.searchsorted(listing.merits - listing.merits[0], bounds, side="right")
    by_onset = np.argsort(onsets)
    reached = np.append(0, conflict.evidence.row_weights[by_onset].cumsum())
    first_seen = ~pd.Index(_patterns(conflict)).duplicated()
    all_listed = is_whole & np.array([count <= listing.n_leading for count in sizes["count"]])
    return sizes[["tolerance", "count"]].assign(
        patterns=first_seen.cumsum()[n_listed - 1],
        ambiguity=reached[np.searchsorted(onsets[by_onset], bounds, side="right")] / reached[-1],
        count_exact=is_whole,
        patterns_exact=all_listed,
        ambiguity_exact=all_listed | is_exact,
    )


def _patterns(conflict: Conflict) -> list[bytes]:
    """A digest of each model's decisions or, for regression, of where it is over or under."""
    evidence, members = conflict.evidence, conflict.listing.members

    def digests(models: list[Model]) -> list[bytes]:
        patterns: Iterable[np.ndarray] = evidence.decisions(models)
        if evidence.classes is None:
            offsets = (decided - conflict.decided for decided in patterns)
            margin = evidence.margin
            patterns = ((o > margin).view(np.int8) - (o < -margin).view(np.int8) for o in offsets)
        if not (counts := evidence.row_weights > 0).all():
            patterns = (pattern[counts] for pattern in patterns)
        if evidence.classes is not None and len(evidence.classes) == 2:
            patterns = map(np.packbits, patterns)
        return [hashlib.sha256(pattern.data).digest() for pattern in patterns]

    if evidence.classes is None:  # these depend on the reference, so cannot be shared
        return digests(members)
    return evidence.recall("patterns", members, digests, of_decisions=True)
