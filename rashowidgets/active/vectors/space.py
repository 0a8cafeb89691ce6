"""Every kind of feature of a pool, learned from its unlabeled rows alone."""

import threading
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from rashowidgets.active.vectors.columns import PlainColumns
from rashowidgets.active.vectors.neighbors import NeighborGraph, main_directions, unit_rows
from rashowidgets.active.vectors.sources import OWN, Matrix, PoolRows, VectorSource
from rashowidgets.active.vectors.words import Words
from rashowidgets.runtime.arrays import some_rows
from rashowidgets.runtime.blas import one_blas_thread
from rashowidgets.table import Rows

TOPICS = 20
ANCHORS = 2500
# The trust in each kind of block before any label, in proportion: to classify, and to search.
FIRST_TRUST = {
    "words": (2.0, 2.0), "vectors": (2.0, 0.2), "columns": (1.0, 0.2), "topics": (0.5, 0.01),
    "style": (0.1, 0.12), "neighbors": (1.0, 0.02),
}  # fmt: skip
_ASIDE = 0.1  # The weight of columns beside texts, or of names beside columns.
_REMEMBERED_ROWS = 1500

Vectors = list[Matrix]  # One matrix for each block.


class Block(NamedTuple):
    """One kernel: products of a kind of vector. A sparse kind's ``center`` is never subtracted."""

    kind: str
    trust: float
    search_trust: float
    center: np.ndarray | None = None


class Space:
    """Turns any rows into vectors, as it learned to from ``sample``. Safe on several threads.

    ``rows_at`` gives the pool's rows by position.

    Attributes
    ----------
    blocks : list of Block
        One for each source, the main directions of the wide ones, the texts' style, the neighbors.
    is_plain : bool
        Whether ordinary columns are the main thing, with at most some names beside them.
    """

    def __init__(
        self,
        sources: Sequence[VectorSource],
        sample: PoolRows,
        rows_at: Callable[[np.ndarray], PoolRows],
    ) -> None:
        self._sampled, self._rows_at = sample.positions, rows_at
        self._known: WeakKeyDictionary[Rows, Vectors] = WeakKeyDictionary()
        self._lock, self._remembered = threading.Lock(), dict[int, int]()
        sources = [*sources, *[PlainColumns()] * bool(sample.schema.variables)]
        self.sources, raw = zip(*(source.fit(sample) for source in sources), strict=True)
        only_names = self.words is not None and self.words.are_names and len(sources) == 2
        self.is_plain = isinstance(self.sources[0], PlainColumns) or (
            only_names and len(sample.schema.variables) >= 3
        )
        with one_blas_thread():
            self._known[sample] = self._sample = self._learn(raw)
        self._many = (none := np.empty(0, int)), take(self._sample, none)
        self._placed, self._places = self._sampled, self._place(self._sample)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_known": None, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _known=WeakKeyDictionary(), _lock=threading.Lock())

    @property
    def words(self) -> Words | None:
        """The source of the first block, if that is the words."""
        return self.sources[0] if isinstance(self.sources[0], Words) else None

    @property
    def columns(self) -> list[Hashable]:
        """The columns of texts and pictures."""
        return list(dict.fromkeys(name for source in self.sources for name in source.columns))

    def of(self, rows: Rows) -> Vectors:
        """The pool is voted on after every label, so vectors last as long as their rows do."""
        if rows not in self._known:
            found = self.at(rows.positions) if isinstance(rows, PoolRows) else self._encode(rows)
            self._known[rows] = found
        return self._known[rows]

    def at(self, positions: np.ndarray) -> Vectors:
        """The vectors of rows of the pool."""
        places = np.searchsorted(self._sampled, positions).clip(max=len(self._sampled) - 1)
        is_sampled = self._sampled[places] == positions
        if np.array_equal(positions, self._sampled):
            return self._sample
        if is_sampled.all():
            return take(self._sample, places)
        others = np.array_split(positions[~is_sampled], len(positions) // len(self._sampled) + 1)
        parts = [self._encode(self._rows_at(part)) for part in others if len(part)]
        order = np.argsort(np.argsort(~is_sampled, kind="stable"))
        return take(_stack([take(self._sample, places[is_sampled]), *parts]), order)

    def of_many(self, positions: np.ndarray) -> Vectors:
        """`at` for rising positions that are much the same from call to call."""
        before, vectors = self._many
        new = np.setdiff1d(positions, before)
        rows = np.r_[before, new]
        order = np.argsort(rows)
        places = order[np.searchsorted(rows, positions, sorter=order)]
        self._many = positions, take(_stack([vectors, self.at(new)]), places)
        return self._many[1]

    def of_words(self, words: list[str]) -> dict[int, Matrix]:
        """By block, what each word adds to the vector of a text of ordinary length."""
        assert self.words is not None
        terms = self.words.read_words(words)
        at, axes, scale = self._topics[0]
        return {at: terms, len(self.sources): terms @ axes / scale.length}

    def labeled(self, positions: np.ndarray) -> tuple[Vectors, np.ndarray]:
        """Some rows' vectors, and blocks x rows x rows of products. Only new ones are computed."""
        with self._lock:
            new = [row for row in positions.tolist() if row not in self._remembered]
            if not self._remembered or len(self._remembered) + len(new) > _REMEMBERED_ROWS:
                self._remembered, new = {}, positions.tolist()
                self._vectors = take(self._sample, np.empty(0, int))
                self._products = np.empty((len(self.blocks), 0, 0), np.float32)
            if new:
                self._remember(new)
            places = np.array([self._remembered[row] for row in positions.tolist()])
            return take(self._vectors, places), self._products.take(places, 1).take(places, 2)

    def places_at(self, positions: np.ndarray) -> np.ndarray:
        """Dense unit rows, whose products tell how alike two rows are before any label."""
        with self._lock:
            if len(new := np.unique(positions[~np.isin(positions, self._placed)])):
                rows = np.r_[self._placed, new]
                self._placed, order = np.sort(rows), np.argsort(rows)
                self._places = np.vstack([self._places, self._place(self.at(new))])[order]
            return self._places[np.searchsorted(self._placed, positions)]

    def outline(self, rows: Rows) -> np.ndarray:
        """Rows x `TOPICS`: the main directions of the places, for whatever needs plain columns."""
        return self._place(self.of(rows)) @ self._main_axes

    def outline_at(self, positions: np.ndarray) -> np.ndarray:
        return self.places_at(positions) @ self._main_axes

    @cached_property
    def _main_axes(self) -> np.ndarray:
        axes = main_directions(self.places_at(self._sampled[self._anchors]), TOPICS)
        return np.pad(axes, [(0, 0), (0, TOPICS - axes.shape[1])])

    def _place(self, vectors: Vectors) -> np.ndarray:
        pairs = zip(vectors, self.blocks, strict=True)
        dense = [part * block.trust**0.5 for part, block in pairs if block.center is None]
        return unit_rows(np.hstack(dense))

    def _learn(self, raw: Sequence[Matrix]) -> Vectors:
        self._anchors = np.sort(some_rows(len(self._sampled), ANCHORS // (1 + self.is_plain)))
        self._scales = [_Scale(m, s.name == OWN) for m, s in zip(raw, self.sources, strict=True)]
        vectors = [scale(matrix) for scale, matrix in zip(self._scales, raw, strict=True)]
        self.blocks, self._topics = [], []
        for source, matrix in zip(self.sources, vectors, strict=True):
            trust = FIRST_TRUST.get(source.name, FIRST_TRUST["vectors"])
            center = np.asarray(matrix.mean(axis=0), "f4") if sparse.issparse(matrix) else None
            self.blocks.append(Block(source.name, *trust, center))
        self._graph = NeighborGraph(take(vectors, self._anchors), self._shares())
        for at, source in enumerate(self.sources):
            if vectors[at].shape[1] > 2 * TOPICS or sparse.issparse(vectors[at]):
                axes = main_directions(vectors[at][self._anchors], TOPICS)
                self._topics.append((at, axes, _Scale(topics := vectors[at] @ axes)))
                self.blocks.append(Block(source.name, *FIRST_TRUST["topics"]))
                vectors.append(self._topics[-1][2](topics))
        if self.words:
            self._style_scale = _Scale(style := self._style(vectors[0]), standardize=True)
            self.blocks.append(Block(Words.name, *FIRST_TRUST["style"]))
            vectors.append(self._style_scale.center(style))
        linked = self._graph.fit(vectors[: len(raw)])
        self._linked_scale = _Scale(linked)
        self.blocks.append(Block("neighbors", *FIRST_TRUST["neighbors"]))
        if self.is_plain:
            self.blocks = [
                block._replace(trust=block.trust * _ASIDE) if block.kind == Words.name else block
                for block in self.blocks
            ]
        return [*vectors, self._linked_scale(linked)]

    def _style(self, words: Matrix) -> np.ndarray:
        """How long each text is, and how typical: what unit length and centering would hide."""
        typical = words @ self.blocks[0].center
        return np.c_[np.log1p(np.diff(words.indptr), dtype=np.float32), typical]

    def _shares(self) -> list[float]:
        """Beside texts, a few unrelated columns would otherwise decide who the neighbors are."""
        return [
            1.0 if isinstance(s, PlainColumns) == self.is_plain else _ASIDE for s in self.sources
        ]

    def _encode(self, rows: Rows) -> Vectors:
        pairs = zip(self._scales, self.sources, strict=True)
        vectors = [scale(source.read(rows)) for scale, source in pairs]
        topics = [scale(vectors[at] @ axes) for at, axes, scale in self._topics]
        style = [self._style_scale.center(self._style(vectors[0]))] if self.words else []
        return [*vectors, *topics, *style, self._linked_scale(self._graph.place(vectors))]

    def _remember(self, rows: list[int]) -> None:
        new, n_old = self.at(np.array(rows)), len(self._remembered)
        vectors = _stack([self._vectors, new])
        products = np.pad(self._products, [(0, 0), (0, len(rows)), (0, len(rows))])
        for block, every, own, table in zip(self.blocks, vectors, new, products, strict=True):
            # A transposed sparse matrix costs a pass over the vocabulary, as a dense row does.
            other = own.toarray() if sparse.issparse(own) and len(rows) == 1 else own
            added = safe_sparse_dot(every, other.T, dense_output=True)
            if (center := block.center) is not None:
                added += center @ center - (every @ center)[:, None] - own @ center
            table[:, n_old:], table[n_old:] = added, added.T
        self._vectors, self._products = vectors, products
        self._remembered |= {row: n_old + at for at, row in enumerate(rows)}


class _Scale:
    """Centers vectors as in a sample, and gives them unit length. Sparse ones stay sparse."""

    def __init__(self, sample: Matrix, standardize: bool = False) -> None:
        self._width = sample.shape[1]
        if sparse.issparse(sample):
            return
        self._center, spread = sample.mean(axis=0), sample.std(axis=0)
        self._units = np.where(standardize & (spread > 0), spread, np.float32(1))
        self.length = np.sqrt(((spread / self._units) ** 2).sum() + 1e-12)
        # In few dimensions, the distance from the center matters as much as the direction.
        self._height = self.length * (2 / max(self._width, 1)) ** 0.5

    def center(self, matrix: np.ndarray) -> np.ndarray:
        """With unit length on average, not in each row."""
        return ((matrix - self._center) / self._units / self.length).clip(-3, 3).astype(np.float32)

    def __call__(self, matrix: Matrix) -> Matrix:
        if matrix.shape[1] != self._width:
            raise ValueError(
                f"features= gave {matrix.shape[1]:,} numbers a row, and before {self._width:,}. It"
                " must describe all rows in the same way, whichever are passed together."
            )
        if sparse.issparse(matrix):
            return unit_rows(matrix)
        centered = (matrix - self._center) / self._units
        lengths = np.sqrt(row_norms(centered, squared=True) + self._height**2)
        return (centered / lengths[:, None]).astype(np.float32, copy=False)


def take(vectors: Vectors, places: np.ndarray) -> Vectors:
    return [matrix[places] for matrix in vectors]


def _stack(parts: Sequence[Vectors]) -> Vectors:
    return [
        sparse.vstack(same, "csr") if sparse.issparse(same[0]) else np.vstack(same)
        for same in zip(*parts, strict=True)
    ]
