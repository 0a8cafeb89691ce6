"""The rules that scores choose from."""

import math
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from rashowidgets.runtime.job import current_job
from rashowidgets.runtime.notices import LimitError, name_some
from rashowidgets.splits import Split, Splits
from rashowidgets.splits.binning import round_between, threshold_splits
from rashowidgets.table import Table

MAX_RULES = 2048
MAX_ANSWERS = 500_000_000  # rows x rules, a byte each
_FEWEST_RULES = 32
_FEWEST_CUTS, _MOST_CUTS = 3, 19
_ROWS_PER_CUT = 40
_MANY_MISSING = 0.03


def choose_rules(
    table: Table,
    n_cuts: int | None,
    cuts: Mapping[Hashable, Sequence[Any]],
    kept: Sequence[int],
) -> tuple[Splits, list[str]]:
    """The rules, in the order of the columns, and a sentence if some had to be left out."""
    most = int(np.clip(MAX_ANSWERS // len(table), _FEWEST_RULES, MAX_RULES))
    if n_cuts is None:
        sides = (2 if v.n_missing else 1 for v in table.schema.variables)
        room = most // sum(sides)
        n_cuts = int(
            np.clip(min(table.n_effective // _ROWS_PER_CUT, room), _FEWEST_CUTS, _MOST_CUTS)
        )
    splits = threshold_splits(table, partial(_thresholds, table, n_cuts), cuts)
    weights, total = table.row_weights, table.n_effective
    residuals = weights * (table.y - np.average(table.y, weights=weights))
    rules, strengths, job = [], [], current_job()
    for split in splits:
        job.check()
        for rule in _sides(table, split, weights):
            answers = rule.answers(table.values[:, rule.column])
            if answers.any() and not answers.all():
                share = weights @ answers / total
                rules.append(rule)
                strengths.append((residuals @ answers) ** 2 / max(share * (1 - share), 1e-12))
    if idle := set(kept) - {rule.column for rule in rules}:
        names = name_some(table.schema.names[column] for column in sorted(idle))
        raise ValueError(f"keep names {names}, but no rule on it tells any rows apart.")
    if len(rules) <= most:
        return Splits(rules), []
    note = f"The scores choose from the {most:,} of {len(rules):,} rules that are strongest alone."
    return _strongest(rules, np.array(strengths), {*kept, *table.schema.columns(cuts)}, most), [
        note
    ]


def _thresholds(table: Table, n_cuts: int, column: int) -> list[float]:
    """Round numbers near even quantiles, since people will read and remember them."""
    cells = table.values[:, column]
    known = ~np.isnan(cells)
    if table.weights is None:
        values, counts = np.unique(cells[known], return_counts=True)
    else:
        values, codes = np.unique(cells[known], return_inverse=True)
        counts = np.bincount(codes, table.weights[known])
    if len(values) <= n_cuts + 1:
        ends = np.arange(len(values))
    else:
        levels = (np.arange(n_cuts + 1) + 0.5) / (n_cuts + 1)
        ends = np.searchsorted(counts.cumsum(), levels * counts.sum())
    below = np.minimum(ends[:-1], len(values) - 2)
    above = np.maximum(ends[1:], below + 1)
    cuts = list(map(round_between, values[below].tolist(), values[above].tolist()))
    if (values % 1 == 0).all():
        cuts = [float(math.floor(cut)) for cut in cuts]
    _, firsts = np.unique(values.searchsorted(cuts, "right"), return_index=True)
    return [cuts[first] for first in firsts]


def _sides(table: Table, split: Split, weights: np.ndarray) -> list[Split]:
    """A threshold names its rarer side, so that an unforeseen missing cell counts as usual.

    Where many cells are missing, it matters which side they join, and both are offered.
    """
    if split.low != -math.inf:
        return [split]
    variable = table.schema.variables[split.column]
    above = Split.between(variable, split.column, split.high, math.inf)
    cells = table.values[:, split.column]
    missing = weights @ np.isnan(cells) if variable.n_missing else 0
    if missing > _MANY_MISSING * table.n_effective:
        return [split, above]
    is_rarer = 2 * (weights @ split.answers(cells)) < table.n_effective - missing
    return [split if is_rarer else above]


def _strongest(rules: list[Split], strengths: np.ndarray, fixed: set[int], most: int) -> Splits:
    is_fixed = np.array([rule.column in fixed for rule in rules])
    if is_fixed.sum() > most:
        raise LimitError(
            f"The variables in cuts and keep make {is_fixed.sum():,} rules, and the limit for this "
            f"table is {most:,}. Give fewer cuts, or keep variables with fewer categories."
        )
    chosen = np.lexsort((-strengths, ~is_fixed))[:most]
    return Splits(rules[at] for at in np.sort(chosen))


def rule_signs(table: Table, rules: Splits, monotone: Mapping[int, int]) -> np.ndarray:
    """The sign that each rule's points must have, or 0 where both will do."""
    for column in monotone:
        variable = table.schema.variables[column]
        if variable.is_categorical and not variable.is_ordered:
            raise ValueError(
                f"monotone names {variable.name!r}, whose categories have no order. Make it an "
                "ordered Categorical, or take it out."
            )
    sides = [0 if math.isnan(r.low) else -1 if r.low == -math.inf else 1 for r in rules]
    return np.array([monotone.get(rule.column, 0) for rule in rules], np.int64) * sides
