"""Choosing the splits of a raw table."""

import math
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rashowidgets.runtime.arrays import some_rows
from rashowidgets.runtime.checks import read_seed, require_count
from rashowidgets.runtime.job import current_job
from rashowidgets.runtime.notices import LimitError, name_some, notify, plural
from rashowidgets.splits.gains import MISSING_BIN, Gains, Target, find_gains, outputs_of
from rashowidgets.splits.groups import rank_levels
from rashowidgets.splits.split import Split, Splits
from rashowidgets.table import Table, Variable

MAX_SPLITS = 1024
_MOST_GIVEN_SPLITS = 200  # where the table or the user, not we, chose them
_DEFAULT_CUTS = {"thresholds": 4, "quantiles": 2}
_CUTS_FOR_SQUARES = 7  # a mean over the set gains from more thresholds
# By depth: how many splits a search handles at ease. Only the essential ones may go beyond.
_EASY_SPLITS = (128, 128, 128, 128, 80, 48, 32)
# By depth: the most splits under squared error, whose search can skip few subsets.
_MOST_FOR_SQUARES = (200, 200, 200, 200, 96, 56, 36, 28, 24, 22, 20)
_FINEST_BINS = 254
_SAMPLED_ROWS = 20_000
_NOISE = 6.0  # a gain that the best cut of a useless column seldom reaches

_FIXED, _ESSENTIAL, _OPTIONAL = range(3)


class _Option(NamedTuple):
    need: int
    gain: float
    split: Split


def choose_splits(
    table: Table,
    binning: str = "thresholds",
    n_cuts: int | None = None,
    cuts: Mapping[Hashable, Sequence[Any]] | None = None,
    max_splits: int | None = None,
    max_depth: int = 4,
    class_weights: np.ndarray | None = None,
    random_state: int | None = 0,
    loss: str = "error",
) -> Splits:
    """The splits that trees on this table may use; see `RashomonTreeClassifier` for the settings.

    Thresholds are chosen by the target, or are quantiles if the table has none. Under squared
    error, the target also chooses groups of a category's levels.
    """
    _check_settings(binning, n_cuts, max_splits)
    is_finer = loss != "error" and binning == "thresholds"
    n_cuts = n_cuts or (_CUTS_FOR_SQUARES if is_finer else _DEFAULT_CUTS[binning])
    own = _read_cuts(table, cuts or {})
    is_supervised = len(table.y) > 0
    seed = read_seed(random_state)
    is_by_target = binning == "thresholds" and is_supervised

    def cuts_of(column: int) -> list[float]:
        if column in own:
            return own[column]
        if is_by_target:
            to_cut.append(column)
            return []
        return _quantiles(table.values[:, column], n_cuts, table.weights)

    to_cut: list[int] = []
    splits = _splits_of(table, cuts_of, binning, own)
    most = max_splits or (max(_EASY_SPLITS) if to_cut else _MOST_GIVEN_SPLITS)
    easy = max_splits or _EASY_SPLITS[min(max_depth, len(_EASY_SPLITS) - 1)]
    n_classes = 0 if table.schema.classes is None else len(table.schema.classes)
    if loss != "error" and not max_splits:
        # At depth 4, the time grows with the classes and with the splits to the fourth power.
        share = min(4 / (n_classes or 1), 1) ** 0.25 if max_depth > 3 else 1
        most = min(most, round(share * _MOST_FOR_SQUARES[max_depth]))
        easy = min(easy, round(share * _MOST_FOR_SQUARES[max_depth] * 5 / 6))
    is_spare = _spare(table, splits)
    sample = table
    if len(table) > _SAMPLED_ROWS:
        sample = table.take(np.sort(some_rows(len(table), _SAMPLED_ROWS, seed)))
    ranks = _level_ranks(sample) if is_by_target and loss != "error" else {}
    if not (to_cut or ranks) and len(splits) <= (easy if any(is_spare) else most):
        return Splits(splits)
    weights = np.ones(n_classes) if class_weights is None else class_weights
    options = _weigh(sample, splits, is_spare, [*to_cut, *ranks], ranks, n_cuts, weights, max_depth)
    options = [o._replace(need=_FIXED) if o.split.column in own else o for o in options]
    return _select(table, options, easy, most)


def plain_splits(table: Table, n_cuts: int) -> Splits:
    """Every split of a table, with thresholds at quantiles. The target plays no part."""
    return Splits(_splits_of(table, lambda c: _quantiles(table.values[:, c], n_cuts), "thresholds"))


def threshold_splits(
    table: Table, cuts_of: Callable[[int], list[float]], cuts: Mapping[Hashable, Sequence[Any]]
) -> list[Split]:
    """Every split of a table, with thresholds at the user's ``cuts``, or else at ``cuts_of``."""
    own = _read_cuts(table, cuts)
    return _splits_of(table, lambda c: own[c] if c in own else cuts_of(c), "thresholds", own)


def _splits_of(
    table: Table, cuts_of: Callable[[int], list[float]], binning: str, own: Container[int] = ()
) -> list[Split]:
    splits, job = [], current_job()
    for column, variable in enumerate(table.schema.variables):
        job.check()
        cells = table.values[:, column]
        if variable.is_categorical and not _has_thresholds(variable):
            splits += _category_splits(variable, column)
        elif column not in own and not variable.is_categorical and _is_flag(variable, cells):
            splits.append(Split.flag(variable, column))
        else:
            splits += _splits_at(variable, column, cuts_of(column), binning)
        if variable.n_missing and len(variable.categories) != 1:
            splits.append(Split.missing(variable, column))
    return splits


def _has_thresholds(variable: Variable) -> bool:
    return variable.is_ordered and len(variable.categories) > 2


def _is_flag(variable: Variable, cells: np.ndarray) -> bool:
    is_flag = (cells == 0) | (cells == 1)
    return bool((is_flag | np.isnan(cells) if variable.n_missing else is_flag).all())


def _check_settings(binning: str, n_cuts: int | None, max_splits: int | None) -> None:
    if binning not in list(_DEFAULT_CUTS):
        raise ValueError(f"binning must be 'thresholds' or 'quantiles', not {binning!r}.")
    if n_cuts is not None:
        require_count("n_cuts", n_cuts, most=_FINEST_BINS - 1)
    if max_splits is not None:
        require_count("max_splits", max_splits, most=MAX_SPLITS)


def _read_cuts(table: Table, cuts: Mapping[Hashable, Sequence[Any]]) -> dict[int, list[float]]:
    if not isinstance(cuts, Mapping):
        raise ValueError("cuts must map column names to their cuts, as in {'age': [18, 65]}.")
    read = {}
    for column, given in zip(table.schema.columns(cuts), cuts.values(), strict=True):
        variable = table.schema.variables[column]
        if variable.is_categorical and not _has_thresholds(variable):
            raise ValueError(f"Column {variable.name!r} holds categories; take it out of cuts.")
        values = variable.encode(pd.Series(given, name=variable.name))
        if not np.isfinite(values).all():
            raise ValueError(f"The cuts of {variable.name!r} must be finite, not {given!r}.")
        read[column] = np.unique(values).tolist()
    return read


def _category_splits(variable: Variable, column: int) -> list[Split]:
    codes = range(len(variable.categories))
    if len(codes) == 2 and not variable.n_missing:  # the other split would be its mirror
        codes = codes[1:]
    return [Split.category(variable, column, code) for code in codes]


def _splits_at(variable: Variable, column: int, cuts: list[float], binning: str) -> list[Split]:
    if binning == "quantiles" and len(cuts) > 1:
        bounds = pairwise([-math.inf, *cuts, math.inf])
        return [Split.between(variable, column, low, high) for low, high in bounds]
    return [Split.between(variable, column, -math.inf, cut) for cut in cuts]


def _gaps(
    cells: np.ndarray, most: int, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The values on either side of at most this many gaps, at even quantiles if there are more."""
    order = None if weights is None else np.argsort(cells)
    ordered = np.sort(cells) if order is None else cells[order]
    ordered = ordered[: np.searchsorted(ordered, np.inf)]
    ends = np.flatnonzero(ordered[:-1] < ordered[1:])
    if len(ends) > most:
        if weights is None:
            quantiles = np.arange(1, most + 1) * (len(ordered) - 1) // (most + 1)
        else:  # the same rows, if they were repeated
            totals = weights[order][: len(ordered)].cumsum()
            places = np.arange(1, most + 1) * max(totals[-1] - 1, totals[-1] / 2) / (most + 1)
            quantiles = totals.searchsorted(places, side="right")
        ends = np.unique(ends[np.minimum(np.searchsorted(ends, quantiles), len(ends) - 1)])
    return ordered[ends], ordered[ends + 1]


def round_between(below: float, above: float) -> float:
    """The roundest number in the middle half of a gap."""
    middle, reach = below / 2 + above / 2, above / 4 - below / 4
    coarsest = -math.ceil(math.log10(max(abs(below), abs(above))))
    for digits in range(coarsest, coarsest + 17):
        cut = round(middle, digits)
        if abs(cut - middle) <= reach and below <= cut < above:
            return cut + 0.0
    return below


def threshold_between(variable: Variable, below: float, above: float) -> float:
    """A round number in a gap; for a date, midnight if the gap has one."""
    cut = round_between(float(below), float(above))
    return math.floor(cut) if variable.kind == "date" and below <= math.floor(cut) else cut


def _quantiles(cells: np.ndarray, n_cuts: int, weights: np.ndarray | None = None) -> list[float]:
    below, above = _gaps(cells, n_cuts, weights)
    return list(map(round_between, below.tolist(), above.tolist()))


def _spare(table: Table, splits: list[Split]) -> list[bool]:
    """Which splits may be dropped for speed: those on a category or on missing cells."""
    variables = table.schema.variables
    is_nominal = [len(v.categories) > 2 and not v.is_ordered for v in variables]
    return [math.isnan(split.low) or is_nominal[split.column] for split in splits]


def _level_ranks(table: Table) -> dict[int, np.ndarray]:
    """For the categories whose levels differ in their outcome, the order of those levels."""
    outputs, found = lru_cache(1)(lambda: outputs_of(table)), {}
    for column, variable in enumerate(table.schema.variables):
        if len(variable.categories) > 3 and not variable.is_ordered:
            current_job().check()
            ranks = rank_levels(table.values[:, column], outputs(), table.row_weights)
            if ranks is not None:
                found[column] = ranks
    return found


def _weigh(
    table: Table,
    splits: list[Split],
    is_spare: list[bool],
    to_cut: list[int],
    ranks: dict[int, np.ndarray],
    n_cuts: int,
    class_weights: np.ndarray,
    depth: int,
) -> list[_Option]:
    """Rate the given splits, and propose cuts in the columns ``to_cut``, or in their ``ranks``."""
    job = current_job()
    if len(splits) * len(table) > 10**9:
        raise LimitError(
            f"The table has {len(splits):,} possible splits. Drop columns with many categories."
        )
    bins = np.empty((len(to_cut) + len(splits), len(table)), np.uint8)
    gaps = []
    for line, column in enumerate(to_cut):
        job.check()
        cells = table.values[:, column]
        if column in ranks:
            cells = np.append(ranks[column], np.nan)[np.nan_to_num(cells, nan=-1).astype(np.int64)]
        gaps.append(_gaps(cells, _FINEST_BINS - 1, table.weights))
        bins[line] = np.where(np.isnan(cells), MISSING_BIN, gaps[-1][0].searchsorted(cells) + 1)
    for line, split in enumerate(splits, start=len(to_cut)):
        job.check()
        bins[line] = split.answers(table.values[:, split.column]).view(np.uint8) + 1
    if not len(table.y):  # without a target, an even split is the best guess
        evenness = (bins == 2).var(axis=1).tolist()
        return [
            _Option(_OPTIONAL if spare else _ESSENTIAL, even, split)
            for spare, even, split in zip(is_spare, evenness, splits, strict=True)
        ]

    gains = find_gains(bins, Target.of(table), class_weights, min(depth, 5))
    options = []
    for line, (split, spare) in enumerate(zip(splits, is_spare, strict=True), start=len(to_cut)):
        need = _OPTIONAL if spare and not gains.taken[line].any() else _ESSENTIAL
        gain = gains.anywhere[line].max()
        options.append(_Option(need, _priority(gain, 1), split))
    promise = np.where(gains.taken, np.inf, gains.anywhere)[: len(to_cut)].max(axis=1)
    for line in np.argsort(-promise, kind="stable")[:MAX_SPLITS].tolist():
        job.check()
        column, (below, above) = to_cut[line], gaps[line]
        variable = table.schema.variables[column]
        sizes = np.bincount(bins[line], table.weights, len(below) + 2)
        for need, gain, gap in _thresholds(gains, line, sizes, len(below), n_cuts):
            if column in ranks:
                sides = ranks[column] <= below[gap], ranks[column] > below[gap]
                codes = min((np.flatnonzero(side).tolist() for side in sides), key=len)
                split = Split.group(variable, column, codes)
            else:
                cut = threshold_between(variable, below[gap], above[gap])
                split = Split.between(variable, column, -math.inf, cut)
            options.append(_Option(need, gain, split))
    if not ranks:
        return options
    # A group of one level is there twice.
    options.sort(key=lambda option: (-option.need, option.gain))
    return list({(o.split.column, o.split.rule): o for o in options}.values())


def _thresholds(
    gains: Gains, line: int, sizes: np.ndarray, n_gaps: int, n_cuts: int
) -> Iterator[tuple[int, float, int]]:
    """The need, gain and gap of a column's most useful thresholds, kept well apart."""
    if not n_gaps:
        return
    at_root, anywhere, taken = (part[line, 1 : n_gaps + 1] for part in gains)
    rows_below = sizes[1:].cumsum()
    share = rows_below[:n_gaps] / rows_below[-1]
    merit = np.maximum(anywhere, at_root / 4)
    by_merit = np.argsort(-merit, kind="stable")
    quantiles = np.abs(share - np.array([[4], [2], [6], [1], [7], [3], [5]]) / 8).argmin(axis=1)
    # A column that is no use alone may be with another, which its median has a chance to show.
    median = quantiles[: int(at_root.max() <= _NOISE)]
    useful = by_merit[anywhere[by_merit] > _NOISE]
    firsts = [*by_merit[taken[by_merit]].tolist(), *median.tolist()]
    every = range(n_gaps if n_gaps <= n_cuts or n_cuts > len(quantiles) else 0)
    apart = 0 if n_gaps <= n_cuts else 1 / (4 * n_cuts)
    chosen: list[int] = []
    for gap in dict.fromkeys([*firsts, *useful.tolist(), *quantiles.tolist(), *every]):
        nearest = min((abs(share[gap] - share[other]) for other in chosen), default=1)
        if nearest >= (apart / 8 if gap in firsts else apart) and len(chosen) < n_cuts:
            chosen.append(gap)
            place = 1 if gap in firsts else len(chosen)
            yield _ESSENTIAL if taken[gap] else _OPTIONAL, _priority(merit[gap], place), gap


def _priority(gain: float, nth: int) -> float:
    """The gain; or, where that is only noise, a variable's first split before any second."""
    return gain if gain > _NOISE else (_NOISE - 0.01) / nth + gain / 1000


def _select(table: Table, options: list[_Option], easy: int, most: int) -> Splits:
    """Keep every variable's best split and the essential ones, then others while there is room."""
    options.sort(key=lambda option: (option.need, -option.gain))
    bests = {
        option.split.column: position for position, option in reversed(list(enumerate(options)))
    }
    for position in bests.values():
        options[position] = options[position]._replace(need=min(options[position].need, _ESSENTIAL))
    options.sort(key=lambda option: (option.need, -option.gain))
    if (n_fixed := sum(option.need == _FIXED for option in options)) > most:
        raise LimitError(f"cuts makes {n_fixed:,} splits, past max_splits={most}. Give fewer cuts.")
    n_needed = sum(option.need != _OPTIONAL for option in options)
    n_kept = min(max(n_needed, easy), most)
    kept = in_order(option.split for option in options[:n_kept])
    columns = {split.column for split in kept}
    dropped = [option.split for option in options[n_kept:] if not option.split.levels]
    unused = [name for column, name in enumerate(table.schema.names) if column not in columns]
    spare = [
        s.rule for s, is_spare in zip(dropped, _spare(table, dropped), strict=True) if is_spare
    ]
    if n_kept < len(options) and (unused or spare):
        what = plural(len(unused), "variable") if unused else plural(len(spare), "split")
        names = name_some(unused, 1_000) or name_some(spare, 4)
        notify(
            f"The trees choose from the {n_kept} most useful splits, which leaves out {what}: "
            f"{names}. Raise max_splits for more, and a slower search."
        )
    return kept


def in_order(splits: Iterable[Split]) -> Splits:
    """By column, then by threshold or level, and last the split on missing cells."""
    return Splits(
        sorted(splits, key=lambda s: (s.column, math.isnan(s.low), s.high, s.low, s.levels))
    )
