"""How much speaks for and against a stored row being a row of the table.

Evidence is in bits, as in record linkage: agreeing on a value that one row in 1,024 has counts
ten, and agreeing on a constant counts nothing.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rashowidgets.active.store import canonical, likeness
from rashowidgets.active.store.canonical import Cell
from rashowidgets.active.store.keys import KeyedTable, read_cells
from rashowidgets.active.store.records import StoredRow

_MOST_DECIMALS = 6
_RARE = 0.8  # A value with this share of the bits of a unique one all but names its row.
_SAMPLED = 20


@dataclass
class RowComparison:
    """A stored row beside a row of the table.

    Attributes
    ----------
    agreement : float
        The bits of the cells that resemble each other. Gaps count for neither side.
    changed : dict
        The bits of each column in which they do not.
    rewritten : dict
        The old and the new text in those of the changed columns that hold free text.
    """

    uid: str
    position: int
    agreement: float = 0.0
    changed: dict[str, float] = field(default_factory=dict)
    rewritten: dict[str, tuple[str, str]] = field(default_factory=dict)


class MatchEvidence:
    """Compares stored rows with those of a table, in all but its ``ignored`` columns."""

    def __init__(self, table: KeyedTable, ignored: Collection[str]) -> None:
        self.table, self.ignored = table, set(ignored)
        self.unique_bits = math.log2(max(len(table.frame), 2))
        self.telling_bits = _RARE * self.unique_bits
        self._bits: dict[str, tuple[np.ndarray, float]] = {}
        self._codes: dict[tuple[str, int | None], np.ndarray] = {}
        self._numbers: dict[str, tuple[np.ndarray, int] | None] = {}

    def compare(
        self, rows: dict[str, StoredRow], places: dict[str, int], key: str | None = None
    ) -> list[RowComparison]:
        """Each placed row beside its place. The ``key`` that led there is no evidence."""
        now = read_cells(self.table.frame, list(places.values())) if places else []
        pairs = [
            (rows[uid].by_name(), dict(zip(self.table.columns, values, strict=True)))
            for uid, values in zip(places, now, strict=True)
        ]
        renamed = _renamed(pairs[:_SAMPLED])
        comparisons = []
        for (uid, position), (old, new) in zip(places.items(), pairs, strict=True):
            old = {renamed.get(name, name): cell for name, cell in old.items()}
            olds, news = (set(side) - self.ignored - {key} for side in (old, new))
            comparison = RowComparison(uid, position)
            for name in olds & news:
                self._weigh(comparison, name, old[name], new[name])
            if olds - news and news - olds and not comparison.agreement:  # Nothing to go by.
                comparison.changed |= dict.fromkeys(olds ^ news, self.unique_bits)
            comparisons.append(comparison)
        return comparisons

    def is_retouched(self, comparison: RowComparison, name: str) -> bool:
        column = self.table.frame[name]
        sample = set(range(0, len(column), max(1, len(column) // _SAMPLED))) - {comparison.position}
        others = [str(text) for text in column.iloc[sorted(sample)]]
        return likeness.is_retouched(*comparison.rewritten[name], others)

    def bits(self, name: str) -> tuple[np.ndarray, float]:
        """The bits of each row's value in a column, and their mean."""
        if name not in self._bits:
            codes = pd.factorize(canonical.hashable(self.table.frame[name]))[0] + 1
            bits = np.log2(len(codes) / np.bincount(codes)[codes]).astype(np.float32)
            self._bits[name] = bits, float(bits.mean())
        return self._bits[name]

    def codes(self, name: str, stored: Sequence[Cell]) -> tuple[np.ndarray, np.ndarray]:
        """Codes of a column and of stored cells, with numbers rounded as the coarser side is."""
        column = self.table.frame[name]
        if name not in self._numbers:
            numbers = _as_numbers(column)
            self._numbers[name] = None if numbers is None else (numbers, _decimals(numbers))
        if (now := self._numbers[name]) is None:
            if (name, None) not in self._codes:
                self._codes[name, None] = canonical.column_codes(column, coarse=True)
            return self._codes[name, None], canonical.cell_codes(list(stored), coarse=True)
        then = np.array(list(map(_as_number, stored)), dtype=float)
        decimals = min(now[1], _decimals(then))
        if (name, decimals) not in self._codes:
            self._codes[name, decimals] = _rounded_codes(now[0], decimals)
        return self._codes[name, decimals], _rounded_codes(then, decimals)

    def _weigh(self, comparison: RowComparison, name: str, old: Cell, new: Cell) -> None:
        if canonical.meaning(old) is None or canonical.meaning(new) is None:
            return
        by_row, mean = self.bits(name)
        bits = float(by_row[comparison.position])
        if likeness.resembles(old, new):
            comparison.agreement += bits
            return
        comparison.changed[name] = max(bits, mean)
        texts = canonical.meaning(old), canonical.meaning(new)
        if isinstance(texts[0], str) and isinstance(texts[1], str) and mean >= self.telling_bits:
            comparison.changed[name] *= 2  # The text is usually what was labeled.
            comparison.rewritten[name] = texts[0], texts[1]


def _renamed(pairs: list[tuple[dict[str, Cell], dict[str, Cell]]]) -> dict[str, str]:
    """New names of stored columns that the table lacks, known by their values."""
    if not pairs:
        return {}
    old, new = pairs[0]
    arrived = {tuple(now[name] for _, now in pairs): name for name in new if name not in old}
    gone = {name: tuple(then.get(name) for then, _ in pairs) for name in old if name not in new}
    return {name: arrived[values] for name, values in gone.items() if values in arrived}


def _as_number(cell: Cell) -> float:
    return next(iter(likeness.numbers(cell)), np.nan)


def _as_numbers(column: pd.Series) -> np.ndarray | None:
    """None unless every cell is a number, in whatever dress, or a gap."""
    if column.dtype.kind in "fiu":
        return column.to_numpy(float, na_value=np.nan)
    codes, distinct = pd.factorize(canonical.hashable(column))
    numbers = []
    for cell in map(canonical.to_cell, distinct):
        numbers.append(_as_number(cell))
        if math.isnan(numbers[-1]) and canonical.meaning(cell) is not None:
            return None
    return np.array([*numbers, np.nan], dtype=float)[codes]


def _decimals(values: np.ndarray) -> int:
    values = values[np.isfinite(values)][:2000]
    exact = (d for d in range(_MOST_DECIMALS) if np.allclose(values.round(d), values, 1e-7, 0))
    return next(exact, _MOST_DECIMALS)


def _rounded_codes(values: np.ndarray, decimals: int) -> np.ndarray:
    is_long = np.abs(values) > 2**53  # Parsers differ on the last bits of these.
    with np.errstate(over="ignore"):
        return canonical.number_codes(
            np.where(is_long, values.astype(np.float32), values.round(decimals)), False
        )
