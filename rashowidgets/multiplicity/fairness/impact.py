"""Impact ratios and gaps between groups, with intervals."""

import numpy as np
import pandas as pd

from rashowidgets.models.intervals import wilson
from rashowidgets.multiplicity.evidence import Evidence
from rashowidgets.multiplicity.groups import Groups


def favorable_class(evidence: Evidence) -> int | None:
    return evidence.positive if evidence.favorable is None else evidence.favorable


def impact_frame(groups: Groups, is_favored: np.ndarray, is_small: np.ndarray) -> pd.DataFrame:
    """Each group's rate of favorable decisions, beside that of the most favored group.

    ``is_favored`` holds a flag for each of ``groups.rows``. A small group is the standard only
    if all are small. The intervals combine the two rates' Wilson intervals: Newcombe's method for
    the gap, and Donner and Zou's for the ratio.
    """
    rates = np.bincount(groups.codes, groups.weights * is_favored) / groups.totals
    low, high = wilson(rates, groups.effective_sizes)
    top = int(np.argmax(rates - 2 * is_small))
    best, best_low, best_high = rates[top], low[top], high[top]
    gaps, product = best - rates, best * rates
    below, above = low * (2 * rates - low), high * (2 * rates - high)
    wide, narrow = best_high * (2 * best - best_high), best_low * (2 * best - best_low)
    with np.errstate(divide="ignore", invalid="ignore"):
        columns = {
            "favorable_rate": rates,
            "gap": gaps,
            "gap_low": gaps - np.hypot(best - best_low, high - rates),
            "gap_high": gaps + np.hypot(best_high - best, rates - low),
            "impact_ratio": rates / best,
            "impact_low": np.nan_to_num(below / (product + np.sqrt(product**2 - below * wide))),
            "impact_high": (product + np.sqrt(product**2 - above * narrow)) / narrow,
        }
    frame = pd.DataFrame(columns, pd.Index(groups.labels, name=groups.name))
    frame.iloc[top, 2:] = 0.0, 0.0, 1.0, 1.0, 1.0
    if not best:  # nobody is favored, so there is no ratio
        frame.iloc[:, 4:] = np.nan
    return frame
