"""Which row of a table each stored row is, also after the table was edited or saved again.

A label on the wrong row is worse than one that waits to be matched, so every doubt leaves a row
without a place. docs/label-file.md states the rules.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from rashowidgets.active.store import canonical
from rashowidgets.active.store.evidence import MatchEvidence, RowComparison
from rashowidgets.active.store.keys import SKETCH_SIZE, KeyedTable, read_cells
from rashowidgets.active.store.records import ColumnLayout, Event, FileHeader, StoredRow

Rows = dict[str, StoredRow]

_MOSTLY = 0.8
_OUTWEIGHS = 1.5  # What agrees must have this many times the bits of what changed.
_TOLD_APART = 0.99  # Values stand in for an ID only if they tell this share of the rows apart.
_SPARE_BITS, _FEWEST_BITS = 3, 6
_HASHED_COLUMNS = 64


@dataclass
class Matches:
    """The positions of stored rows.

    ``is_other_table`` if an ID mostly led to rows that are something else.
    """

    places: dict[str, int] = field(default_factory=dict)
    is_other_table: bool = False


class Matcher:
    """Finds the rows of a file with this ``header``. ``id`` is the column that the user named."""

    def __init__(
        self, table: KeyedTable, header: FileHeader, id: str | None, ignored: Collection[str] = ()
    ) -> None:
        self.table, self.header, self.id = table, header, id
        self.evidence = MatchEvidence(table, ignored)
        #: What serves for rows from a merged file whose key has columns that this table lacks.
        self.own_key = header.columns

    @cached_property
    def shared(self) -> float:
        """The share of this table's rows that the first one had, or the reverse if that is more."""
        if self.table.lacks(self.header.columns):
            return 0.0
        now = np.unique(self.table.keys(self.header.columns).fingerprints)
        then = np.array(self.header.sketch, dtype=np.uint64)
        # Below the sketch's largest value, both tables are known in full: a random sample of each.
        now = now[now <= then[-1]] if len(then) == SKETCH_SIZE else now
        return len(np.intersect1d(now, then, assume_unique=True)) / max(min(len(now), len(then)), 1)

    def locate(
        self, rows: Rows, links: Sequence[tuple[str, str]] = (), taken: Collection[int] = ()
    ) -> Matches:
        """``links`` pair stored rows that are one. Rows outside ``rows`` hold ``taken`` places."""
        found = Matches(self._unchanged(rows))
        _follow(links, found.places)
        lost = {uid: row for uid, row in rows.items() if uid not in found.places}
        if lost and (former := self.table.former):
            found.places |= Matcher(former, self.header, self.id)._unchanged(lost)
            _follow(links, found.places)
        outdated: set[str] = set()  # Only the latest version of a row is looked for.
        for old, new in links:
            outdated.add(old)
            outdated.discard(new)
        rows = {uid: row for uid, row in rows.items() if uid in found.places or uid not in outdated}
        if rows.keys() - found.places.keys():
            for rank, key in enumerate(keys := self._keys(rows)):
                self._follow_key(rows, found, key, keys[:rank], taken)
            if not found.is_other_table:
                self._follow_values(rows, found, taken)
            _follow(links, found.places)
        return found

    def by_column(self, rows: Rows, name: str) -> dict[str, int]:
        """Where a column alone leads, for the rows whose value in it is in one row of the table."""
        asked = {uid: row for uid, row in rows.items() if name in row.layout.columns}
        keys = self.table.keys([name], by_id=True)
        has_twin = np.bincount(keys.first_twin, minlength=len(keys.frame)) > 1
        has_twin |= self.table.frame[name].isna().to_numpy()
        places = keys.locate([row._replace(occurrence=0) for row in asked.values()])
        pairs = zip(asked, places, strict=True)
        return {uid: at for uid, at in pairs if at is not None and not has_twin[at]}

    def _unchanged(self, rows: Rows) -> dict[str, int]:
        places: dict[str, int] = {}
        for layout, alike in _by_layout(rows):
            key = self.own_key if self.table.lacks(layout.key) else layout.key
            if self.table.lacks(layout.columns if layout.by_id else key) or {*key} - {
                *layout.columns
            }:
                continue
            if not layout.by_id:
                located = self.table.keys(key).locate(list(alike.values()))
                places |= {u: at for u, at in zip(alike, located, strict=True) if at is not None}
            elif led := self.by_column(alike, layout.key[0]):
                now = read_cells(self.table.frame[list(layout.columns)], list(led.values()))
                places |= {
                    u: led[u] for u, new in zip(led, now, strict=True) if rows[u].cells == new
                }
        return places

    def _keys(self, rows: Rows) -> list[str]:
        """The columns to follow: named ones, then those that told rows apart then and do now."""
        layouts = list(dict.fromkeys(row.layout for row in rows.values()))
        named = [self.id, *(layout.key[0] for layout in layouts if layout.by_id)]
        unique = [name for layout in layouts for name in layout.unique or ()]
        if any(layout.unique is None for layout in layouts):
            unique += self.table.identifiers(
                [c for c in self.header.columns if c in self.table.frame]
            )
        names = dict.fromkeys(name for name in [*named, *unique] if name is not None)
        return [name for name in names if self.table.identifies(name)]

    def _is_open_to(self, layout: ColumnLayout, key: str | None) -> bool:
        """A row that was stored by its ID is found by that alone, while the table has it."""
        if layout.by_id and self.table.identifies(layout.key[0]):
            return key in (layout.key[0], self.id) and key is not None
        if key not in (None, self.id) and layout.unique is not None and key not in layout.unique:
            return False
        return not ((key is None or self.table.is_measured(key)) and self.table.lacks(layout.key))

    def _follow_key(
        self, rows: Rows, found: Matches, key: str, better: list[str], elsewhere: Collection[int]
    ) -> None:
        lost: Rows = {}
        for layout, alike in _by_layout(rows, but=found.places):
            lost |= alike if self._is_open_to(layout, key) else {}
        if not lost:
            return
        is_named = key == self.id or any(row.layout.key == (key,) for row in lost.values())
        was_unique = all(row.layout.unique is not None for row in lost.values())
        is_id = is_named or (was_unique and not self.table.is_measured(key))
        taken, led = {*elsewhere, *found.places.values()}, self.by_column(lost, key)
        if not is_id:  # The column may have had this value twice.
            led = _alone(led, taken)
        comparisons = self.evidence.compare(rows, led, key)
        n_rows = len(comparisons) + len(found.places)
        n_changed = Counter(name for comparison in comparisons for name in comparison.changed)
        n_unchanged = n_rows - sum(bool(comparison.changed) for comparison in comparisons)
        # In these columns a change is the exception, and so looks like a correction.
        most = max(1, (1 - _MOSTLY) * n_rows) if n_unchanged >= max(2, n_rows / 2) else 0
        steady = {
            name for name, count in n_changed.items() if count <= most or self.shared >= _MOSTLY
        }
        steady -= {*better}
        same = [c for c in comparisons if self._is_same(c, steady, is_id, key)]
        passed = {comparison.uid for comparison in same}
        n_other = sum(c.uid not in passed and c.position not in taken for c in comparisons)
        if n_other >= min(max(3, n_rows / 4), (n_rows + 1) / 2) and self.shared < _MOSTLY:
            # The key was given out again, so rows that agree may do so by chance.
            found.is_other_table = found.is_other_table or not better
            same = list(filter(self._is_beyond_chance, same))
            if n_other >= 3 and is_id and not better:
                for exact in self.evidence.compare(
                    rows, {u: at for u, at in found.places.items() if u in rows}, key
                ):
                    if not self._is_beyond_chance(exact):
                        del found.places[exact.uid]
        found.places |= {comparison.uid: comparison.position for comparison in same}

    def _is_same(self, comparison: RowComparison, steady: set[str], is_id: bool, key: str) -> bool:
        changed = {
            name: bits
            for name, bits in comparison.changed.items()
            if name not in steady & comparison.rewritten.keys()
            or not self.evidence.is_retouched(comparison, name)
        }
        if not changed:
            return True
        if len(changed) == 1 and changed.keys() <= steady - comparison.rewritten.keys():
            return comparison.agreement > 0 or self.table.is_measured(key)  # One corrected cell.
        needed = max(_OUTWEIGHS * sum(changed.values()), self.evidence.telling_bits, _FEWEST_BITS)
        return is_id and comparison.agreement > needed

    def _is_beyond_chance(self, comparison: RowComparison) -> bool:
        lead = comparison.agreement - sum(comparison.changed.values())
        return lead >= self.evidence.telling_bits

    def _follow_values(self, rows: Rows, found: Matches, taken: Collection[int]) -> None:
        """Find rows that were only rounded, reformatted or had their gaps filled."""
        for layout, lost in _by_layout(rows, but=found.places):
            if self._is_open_to(layout, None):
                led = _alone(self._by_values(layout, lost), {*taken, *found.places.values()})
                enough = self.evidence.unique_bits + _SPARE_BITS
                for comparison in self.evidence.compare(rows, led):
                    if not comparison.changed and comparison.agreement >= enough:
                        found.places[comparison.uid] = comparison.position

    def _by_values(self, layout: ColumnLayout, lost: Rows) -> dict[str, int]:
        frame, uids, hashes = self.table.frame, np.array(list(lost)), []
        names = [c for c in layout.columns if c in frame and c not in self.evidence.ignored]
        for name in names[:_HASHED_COLUMNS]:
            at = layout.columns.index(name)
            stored = [row.cells[at] for row in lost.values()]
            now, then = self.evidence.codes(name, stored)
            is_filled = (
                np.array([cell is None for cell in stored]) & (now != canonical.MISSING_CODE).all()
            )
            # A column in another format is left to the comparison of the rows that the others find.
            if (pd.Series(then).isin(now) | is_filled).mean() >= 0.5:
                salt = np.uint64(canonical.text_code(name))
                hashes.append((canonical.mix(now ^ salt), canonical.mix(then ^ salt), is_filled))
        if not hashes:
            return {}
        twins = self.table.keys(names).first_twin
        distinct, led = np.unique(twins), {}
        n_rows = len(twins if layout.unique else distinct)  # Rounding may have made the copies.
        patterns, which = np.unique([h[2] for h in hashes], axis=1, return_inverse=True)
        for number, filled in enumerate(patterns.T):
            if not (used := [h for h, skip in zip(hashes, filled, strict=True) if not skip]):
                continue
            now = pd.Series(distinct, np.sum([h[0] for h in used], axis=0)[distinct])
            now = now[~now.index.duplicated(keep=False)]
            if len(now) < _TOLD_APART * n_rows:
                continue
            asked = which.ravel() == number
            hits = now.index.get_indexer(np.sum([h[1][asked] for h in used], axis=0))
            for uid, first in zip(uids[asked][hits >= 0], now.iloc[hits[hits >= 0]], strict=True):
                nth = lost[uid].occurrence
                copies = np.flatnonzero(twins == first) if nth else [first]
                if nth < len(copies):
                    led[str(uid)] = int(copies[nth])
        return led


def links_in(events: Iterable[Event]) -> list[tuple[str, str]]:
    """The pairs of stored rows that ``match`` events declare to be one."""
    return [pair for e in events if e.action == "match" for pair in e.details["rows"].items()]


def _follow(links: Sequence[tuple[str, str]], places: dict[str, int]) -> None:
    both_ways = [*links, *((new, old) for old, new in links)]
    while more := {a: places[b] for a, b in both_ways if b in places and a not in places}:
        places |= more


def _alone(led: dict[str, int], taken: Collection[int]) -> dict[str, int]:
    """Without the places that two stored rows lay claim to."""
    claims = Counter(led.values())
    return {uid: at for uid, at in led.items() if claims[at] == 1 and at not in taken}


def _by_layout(rows: Rows, but: Collection[str] = ()) -> Iterator[tuple[ColumnLayout, Rows]]:
    groups: dict[ColumnLayout, Rows] = defaultdict(dict)
    for uid, row in rows.items():
        if uid not in but:
            groups[row.layout][uid] = row
    return iter(groups.items())
