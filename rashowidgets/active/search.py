"""Finding rows: by what the user types, and for labels that have lost theirs."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rashowidgets.active.store.canonical import hashable
from rashowidgets.active.store.labels import LabelStore
from rashowidgets.active.store.records import StoredRow

_COMPARED_CELLS, _COMPARED_COLUMNS = 300_000_000, 64


def find(cells: pd.DataFrame, id: object, text: str) -> np.ndarray:
    """The positions of the rows with this ID or index label, then of those that hold this text."""
    if not (text := text.strip().casefold()):
        return np.empty(0, dtype=np.int64)
    number = pd.to_numeric(text, errors="coerce")

    def holds(column: pd.Series, whole: bool) -> np.ndarray:
        if column.dtype.kind in "iuf":
            return (column == number).to_numpy(bool, na_value=False)
        codes, distinct = pd.factorize(hashable(column))
        words = (str(value).strip().casefold() for value in distinct)
        return np.array([*(text == w if whole else text in w for w in words), False])[codes]

    index = pd.Series(
        cells.index.to_flat_index().map(str) if cells.index.nlevels > 1 else cells.index
    )
    hits = [holds(cells[id], True)] if id is not None else []
    hits.append(holds(index, True))
    if not any(hit.any() for hit in hits):
        hits = [np.any([holds(column, False) for _, column in cells.items()], axis=0)]
    return pd.unique(np.concatenate([np.flatnonzero(hit) for hit in hits]))


def search(cells: pd.DataFrame, words: str, allowed: np.ndarray) -> np.ndarray:
    """The ``allowed`` rows that hold any of these words: first those with most, or rarer ones."""
    scores = np.zeros(len(cells))
    for word in dict.fromkeys(words.split()):
        holds = np.zeros(len(cells), dtype=bool)
        for _, column in cells.items():
            texts = hashable(column).astype("string")
            holds |= texts.str.contains(word, case=False, regex=False, na=False).to_numpy(bool)
        scores += holds * (1 + 0.01 / (1 + holds.sum()))
    rows = np.flatnonzero(allowed & (scores > 0))
    return rows[np.argsort(-scores[rows], kind="stable")]


def unmatched(store: LabelStore, id: object) -> pd.DataFrame:
    lost = store.unmatched()
    rows = [store.rows[uid] for uid in lost]
    likely = _likeliest(store, rows)
    places = {uid: at for uid, at in zip(lost, likely, strict=False) if at is not None}

    def changes_at(places: dict[str, int]) -> dict[str, tuple[str, ...]]:
        return {
            c.uid: tuple(sorted(c.changed))
            for c in store.matcher.evidence.compare(store.rows, places)
        }

    if id is not None:  # The ID is the better lead, unless the rows were only numbered anew.
        renumbered = {uid for uid, names in changes_at(places).items() if names == (str(id),)}
        others = {uid: store.rows[uid] for uid in lost if uid not in renumbered}
        by_id, taken = store.matcher.by_column(others, str(id)), set(store.places.values())
        places |= {uid: at for uid, at in by_id.items() if at not in taken}
    changes = changes_at(places)
    columns = {
        "label": pd.Series([event.label for event in lost.values()], dtype=object),
        "who": [store.person(event) for event in lost.values()],
        "values": [row.by_name() for row in rows],
        "likely_row": pd.array([places.get(uid) for uid in lost], dtype="Int64"),
        "differs_in": [changes.get(uid, ()) for uid in lost],
    }
    return pd.DataFrame(columns).set_axis(pd.Index(list(lost), name="key"))


def _likeliest(store: LabelStore, rows: Sequence[StoredRow]) -> list[int | None]:
    """For the first rows, the one without a stored row that shares the most telling values."""
    evidence, n_rows = store.matcher.evidence, len(store.table.frame)
    names = [name for name in store.table.columns if name not in evidence.ignored]
    names = names[:_COMPARED_COLUMNS]
    values = [row.by_name() for row in rows[: _COMPARED_CELLS // (n_rows * max(len(names), 1))]]
    if not values:
        return []
    codes = {name: evidence.codes(name, [row.get(name) for row in values]) for name in names}
    likely: list[int | None] = []
    for at in range(len(values)):
        bits = np.zeros(n_rows, dtype=np.float32)
        for now, then in codes.values():
            equal = np.flatnonzero(now == then[at])
            bits[equal] += np.log2(n_rows / max(len(equal), 1))
        bits[list(store.places.values())] = 0
        best = int(bits.argmax())
        likely.append(best if bits[best] >= evidence.telling_bits else None)
    return likely
