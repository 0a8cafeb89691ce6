"""Telling rows that were copied from rows that agree by chance.

Rows that agree by chance come with many near misses: rows that agree in all but a few columns.
Copies do not. So the near misses among the distinct rows say how many full matches to expect.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtrc

_BLOCK_CELLS = 2**16
_MOST_BLOCK_CELLS = 2**17
_SAMPLED_ROWS, _SAMPLED_COLUMNS = 10_000, 300
_FEWEST_DISTINCT = 10
_FEW_ROWS_EACH = 10
# How many times more matches there must be than chance explains.
_EXCESS, _EXCESS_WITHOUT_TARGET = 10, 1_000


class _Tally(NamedTuple):
    """A column, and how its values are spread over a sample of the rows."""

    column: np.ndarray
    levels: np.ndarray
    codes: np.ndarray
    counts: np.ndarray
    n_pairs: float

    @classmethod
    def of(cls, column: np.ndarray, sample: np.ndarray) -> "_Tally":
        codes, levels = pd.factorize(column[sample], sort=True, use_na_sentinel=False)
        counts = np.bincount(codes)
        return cls(column, levels, codes.astype(np.int16), counts, _pairs(counts))


def find_copies(values: np.ndarray, y: np.ndarray) -> np.ndarray | None:
    """A code that each row shares with its copies, or -1. None if no row was copied."""
    rows, hashes = _matching_rows(values)
    if not len(rows):
        return None
    alike = pd.factorize(hashes)[0]
    same = pd.factorize(hashes + _hash(y[rows, None].astype(float), values.shape[1]))[0]
    # A join can give the copies of a row other targets. That takes more evidence.
    if same.max() > alike.max() and np.median(np.bincount(alike)) <= _FEW_ROWS_EACH:
        codes = _beyond_chance(values, None, rows, alike, _EXCESS_WITHOUT_TARGET)
        if codes is not None:
            return codes
    codes = _beyond_chance(values, y, rows, same, _EXCESS)
    return _oversampled(y, rows, same) if codes is None and y.dtype.kind == "i" else codes


def _oversampled(y: np.ndarray, rows: np.ndarray, sets: np.ndarray) -> np.ndarray | None:
    """Copies in classes whose rows recur far more often than those of the most varied class."""
    sizes, classes, totals = np.bincount(sets), np.empty(sets.max() + 1, np.int64), np.bincount(y)
    classes[sets] = y[rows]
    distinct = totals - np.bincount(classes, sizes - 1, len(totals)).astype(np.int64)
    repeated = np.bincount(classes[sizes > 1], minlength=len(totals))
    by_chance = (repeated[distinct.argmax()] + 1) / (distinct.max() + 1)
    is_oversampled = repeated >= distinct * max(1 / 3, 2 * by_chance)
    is_oversampled &= bdtrc(repeated - 1, distinct, by_chance) < 1e-5
    is_copied = (is_oversampled & (distinct >= _FEWEST_DISTINCT))[classes] & (sizes > 1)
    return _as_codes(len(y), rows, sets, is_copied)


def _as_codes(
    n_rows: int, rows: np.ndarray, sets: np.ndarray, is_copied: np.ndarray
) -> np.ndarray | None:
    codes = np.full(n_rows, -1)
    codes[rows] = np.where(is_copied[sets], sets, -1)
    return codes if is_copied.any() else None


def row_hashes(values: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A number for each row that depends on its contents alone."""
    hashes = _hash(y[:, None].astype(float), values.shape[1])
    step = max(_MOST_BLOCK_CELLS // len(values), 1)
    for first in range(0, values.shape[1], step):
        hashes += _hash(values[:, first : first + step], first)
    return hashes


def _hash(block: np.ndarray, first_column: int) -> np.ndarray:
    salts = pd.util.hash_array(first_column + np.arange(1, block.shape[1] + 1))
    words = (block.view(np.uint64) ^ salts).T
    return pd.util.hash_array(words.ravel()).reshape(words.shape).sum(axis=0)


def _matching_rows(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows that equal another, with their hashes. A row is read only until it is unique."""
    rows, hashes = np.arange(len(values)), np.zeros(len(values), np.uint64)
    start = 0
    while start < values.shape[1] and len(rows):
        stop = min(max(4 * start, start + 1 + _BLOCK_CELLS // len(rows)), values.shape[1])
        step = max(_MOST_BLOCK_CELLS // len(rows), 1)
        for first in range(start, stop, step):
            block = values[:, first : min(first + step, stop)]
            hashes += _hash(block if len(rows) == len(values) else block.T[:, rows].T, first)
        has_match = pd.Index(hashes, copy=False).duplicated(keep=False)
        rows, hashes, start = rows[has_match], hashes[has_match], stop
    return rows, hashes


def _beyond_chance(
    values: np.ndarray,
    y: np.ndarray | None,
    rows: np.ndarray,
    sets: np.ndarray,
    excess: float,
) -> np.ndarray | None:
    """Codes for the whole table, for the ``sets`` of equal ``rows`` that are not by chance."""
    sizes = np.bincount(sets)
    one_of_each = np.empty(len(sizes), np.int64)
    one_of_each[sets] = rows
    repeated = one_of_each[sizes > 1]
    is_distinct = np.ones(len(values), dtype=bool)
    is_distinct[rows], is_distinct[one_of_each] = False, True
    distinct = np.flatnonzero(is_distinct)
    if not len(repeated) or len(distinct) < _FEWEST_DISTINCT:
        return None

    sample = distinct
    if len(distinct) > _SAMPLED_ROWS:
        sample = np.random.default_rng(0).choice(distinct, _SAMPLED_ROWS, replace=False)
    variables = values.T[:: -(-values.shape[1] // _SAMPLED_COLUMNS)]
    tallied = sorted((_Tally.of(column, sample) for column in variables), key=lambda t: t.n_pairs)
    tallied += [] if y is None else [_Tally.of(y, sample)]
    by_chance = _matches_by_chance(tallied)
    if excess * by_chance * (len(distinct) / len(sample)) ** 2 > len(repeated):
        return None

    # A row of common values, such as all zeros, can recur by chance in any table.
    chance = np.full(len(repeated), float(len(distinct)))
    for column, levels, _, counts, _ in tallied:
        nearest = np.searchsorted(levels, column[repeated]).clip(max=len(levels) - 1)
        chance *= (counts[nearest] - 1 + 1 / len(sample)) / len(sample)
        if chance.max() < 1 / len(distinct):
            break
    is_copied = sizes > 1
    is_copied[sizes > 1] = chance < len(repeated) / len(distinct)
    return _as_codes(len(values), rows, sets, is_copied)


def _matches_by_chance(tallied: list[_Tally]) -> float:
    """How many pairs of distinct rows might have agreed in every column.

    Pairs that agree in the first, most varied columns are counted, which allows for columns that
    follow from each other. They then agree in each of the others at its own rate.
    """
    n_rows = len(tallied[0].codes)
    rates = np.array([t.n_pairs + 1 for t in tallied[1:]]) / (n_rows * (n_rows - 1) / 2 + 1)
    in_the_rest = np.cumprod(rates[::-1])[::-1]
    patterns, estimates = np.zeros(n_rows, np.int64), []
    for tally, rate in zip(tallied, in_the_rest[in_the_rest < 1], strict=False):
        patterns = pd.factorize(patterns * len(tally.levels) + tally.codes)[0]
        near_misses = _pairs(np.bincount(patterns))
        estimates.append((near_misses + 1) * rate / (1 - rate))
        if not near_misses:
            break
    return max(estimates, default=np.inf)


def _pairs(counts: np.ndarray) -> float:
    return float(counts @ (counts - 1)) / 2
