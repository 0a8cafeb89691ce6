"""Texts in any script as sparse counts of words, pairs of words, and parts of words."""

import unicodedata
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from itertools import chain
from statistics import fmean
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import regex
from scipy import sparse

from rashowidgets.active.vectors.neighbors import unit_rows
from rashowidgets.active.vectors.sources import PoolRows, VectorSource
from rashowidgets.runtime.arrays import some_rows
from rashowidgets.table import Rows, text
from rashowidgets.table.columns import DECLARED

MAX_LETTERS = 10_000
_MOST_PAIRS = 200_000
_SHORT_TEXT = 50  # In words. Such texts can afford every four letters, and need them most.
_LEAD, _LEAD_WEIGHT = 20, 0.5  # The first words of a long text are often its title or subject.
_GLANCE_ROWS, _NAME_WORDS = 500, 5
# Scripts without spaces are read a letter at a time, so their words show as pairs.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTER, _WORD = rf"{_UNSPACED}\p{{M}}*+", rf"[\w--{_UNSPACED}]+"
_TOKEN = regex.compile(rf"(?V1){_LETTER}|{_WORD}|\S")
_PHRASE = regex.compile(rf"(?V1){_LETTER}(?=({_LETTER}))|{_WORD}")
_PROSE = regex.compile(rf"{_UNSPACED}{{2}}|(?<!\S)\S*?\p{{L}}[\p{{L}}\p{{M}}]\S*")
_IS_UNSPACED, _HAS_LETTER = regex.compile(_UNSPACED), regex.compile(r"\p{L}")


def text_columns(frame: pd.DataFrame) -> list[Hashable]:
    """The columns of free text, as opposed to categories, codes and dates."""
    declared, glance = frame.attrs.get(DECLARED, {}), some_rows(len(frame), _GLANCE_ROWS)
    names = [name for name, dtype in frame.dtypes.items() if dtype.kind in "OU"]
    return [
        name
        for name in names
        if declared.get(name, "text") == "text" and _is_prose(frame[name], glance)
    ]


def _is_prose(column: pd.Series, glance: np.ndarray) -> bool:
    cells = _filled(column.iloc[glance])
    if len(cells) < len(glance) / 2:
        cells = _filled(column.dropna().iloc[: 100 * _GLANCE_ROWS])[:_GLANCE_ROWS]
    texts = [cell[:300] for cell in cells if isinstance(cell, str)]
    if 2 * len(texts) <= len(cells):
        return False
    distinct = list(dict.fromkeys(texts))
    n_words = fmean(len(_PROSE.findall(cell)) for cell in distinct)
    are_own = len(distinct) > max(len(texts) / 2, 2)
    if not ((are_own and n_words >= 1.5) or (len(distinct) > 20 and n_words >= 3.5)):
        return False
    with suppress(text.UnreadableCells):
        return n_words > 5 or text.find_notation(column.name, distinct) is None
    return False


def _filled(cells: pd.Series) -> list:
    return [cell for cell in cells.dropna().tolist() if not isinstance(cell, str) or cell.strip()]


def joined_texts(rows: Rows, columns: Sequence[Hashable]) -> list[str]:
    """Each row's text columns as one text."""
    rows.require(columns)
    cells = (rows.frame[name].astype(object).fillna("").tolist() for name in columns)
    return ["\n".join(str(cell)[:MAX_LETTERS] for cell in row) for row in zip(*cells, strict=True)]


def phrases(cell: str) -> Iterator[tuple[int, int, str]]:
    """The start, end and plain spelling of each word, or pair of letters that have no spaces."""
    for found in _PHRASE.finditer(cell[:MAX_LETTERS]):
        if _HAS_LETTER.search(word := found[0] + (found[1] or "")):
            yield found.start(), found.start() + len(word), _plain(word)


def _plain(word: str) -> str:
    return word.lower() if word.isascii() else unicodedata.normalize("NFKC", word).casefold()


class Tokens(NamedTuple):
    """The words of some texts in their order, as positions in ``distinct``."""

    distinct: list[str]
    codes: np.ndarray
    texts: np.ndarray  # which text each is in
    n_texts: int

    @classmethod
    def of(cls, texts: list[str]) -> "Tokens":
        """Arrow cuts at the spaces, so that Python reads each distinct piece only once."""
        try:
            array = pa.array(texts, pa.large_string())
        except UnicodeEncodeError:
            array = pa.array([cell.encode(errors="replace") for cell in texts], pa.large_string())
        split = pc.utf8_split_whitespace(array)
        pieces = split.flatten().dictionary_encode()
        words = [_TOKEN.findall(piece) for piece in pieces.dictionary.to_pylist()]
        codes, distinct = pd.factorize(np.array([*map(_plain, chain(*words))], dtype=object))
        sizes, order = np.fromiter(map(len, words), np.int64), pieces.indices.to_numpy()
        counts = sizes[order]
        places = np.repeat(sizes.cumsum()[order] - counts.cumsum(), counts)
        owners = np.repeat(pc.list_parent_indices(split).to_numpy(), counts)
        return cls(distinct.tolist(), codes[places + np.arange(len(places))], owners, len(texts))


class Words(VectorSource):
    """TF-IDF. Words and their pairs make half of each vector, and parts of words the other."""

    name = "words"
    are_names = False  # Whether the texts are as short as names and addresses.

    def __init__(self, columns: Sequence[Hashable]) -> None:
        self.columns = columns

    def fit(self, sample: PoolRows) -> tuple["Words", sparse.csr_array]:
        fitted, texts = copy(self), joined_texts(sample, self.columns)
        glance = (texts[at][:300] for at in some_rows(len(texts), _GLANCE_ROWS))
        fitted.are_names = fmean(len(_PROSE.findall(cell)) for cell in glance) < _NAME_WORDS
        return fitted, fitted._learn(Tokens.of(texts))

    def read(self, rows: Rows) -> sparse.csr_array:
        return self._weigh(self._count(Tokens.of(joined_texts(rows, self.columns))))

    def read_words(self, words: list[str]) -> sparse.csr_array:
        """What each word adds to a text's vector, in proportion."""
        counts = sparse.hstack(self._count(Tokens.of(words))[:2], "csr")
        return sparse.csr_array(counts * np.concatenate(self._rarity))

    def spell(self, term: int) -> str:
        """A word, or two letters of a script without spaces; empty for any other term."""
        if term < len(self._spellings):
            word = self._spellings[term]
            return word if _HAS_LETTER.search(word) and not _IS_UNSPACED.match(word) else ""
        if (pair := term - len(self._spellings)) < len(self._pairs):
            both = [self._spellings[at] for at in divmod(self._pairs[pair], len(self._spellings))]
            return "".join(both) if all(map(_IS_UNSPACED.match, both)) else ""
        return ""

    @property
    def n_whole(self) -> int:
        """How many of the first terms are words and pairs."""
        return len(self._spellings) + len(self._pairs)

    def _learn(self, tokens: Tokens) -> sparse.csr_array:
        self._spellings = tokens.distinct
        self._codes = {word: code for code, word in enumerate(tokens.distinct)}
        self._are_short = len(tokens.codes) <= _SHORT_TEXT * tokens.n_texts
        owners, parts = self._parts_of(tokens.distinct)
        codes, distinct = pd.factorize(parts)
        self._parts = pd.Index(distinct, dtype=object)
        has_parts = _tally(owners, codes, (len(tokens.distinct), len(distinct)))
        counts = pd.Series(self._pair_codes(tokens.codes, tokens.texts)).value_counts()
        self._pairs = counts.index[(counts > 1) & (counts.index >= 0)][:_MOST_PAIRS]
        found = self._count_known(tokens, np.arange(len(tokens.distinct)), has_parts)
        in_texts = [np.bincount(half.indices, minlength=half.shape[1]) for half in found[:2]]
        # A term of one text alone tells nothing about any other.
        rarity = ((1 + np.log((1 + tokens.n_texts) / (1 + n))) * (n > 1) for n in in_texts)
        self._rarity = [weights.astype(np.float32) for weights in rarity]
        return self._weigh(found)

    def _parts_of(self, words: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """The position of each part's word, and the part."""
        if not self._are_short:
            return np.arange(len(words)), np.array([word[:5] for word in words], object)
        padded = [f" {word[:30]} " for word in words]
        counts = [max(len(word) - 3, 1) for word in padded]
        parts = [w[at : at + 4] for w, n in zip(padded, counts, strict=True) for at in range(n)]
        return np.repeat(np.arange(len(words)), counts), np.array(parts, object)

    def _pair_codes(self, codes: np.ndarray, texts: np.ndarray) -> np.ndarray:
        is_pair = (texts[1:] == texts[:-1]) & (codes[1:] >= 0) & (codes[:-1] >= 0)
        return np.where(is_pair, codes[:-1] * len(self._codes) + codes[1:], -1)

    def _count(self, tokens: Tokens) -> list[sparse.csr_array]:
        known = np.array([self._codes.get(word, -1) for word in tokens.distinct], np.int64)
        owners, parts = self._parts_of(tokens.distinct)
        codes = self._parts.get_indexer(pd.Index(parts, dtype=object))
        return self._count_known(
            tokens, known, _tally(owners, codes, (len(known), len(self._parts)))
        )

    def _count_known(
        self, tokens: Tokens, known: np.ndarray, has_parts: sparse.csr_array
    ) -> list[sparse.csr_array]:
        """The words and pairs, the parts, and the parts of the leading words."""
        texts, n_texts, n_words = tokens.texts, tokens.n_texts, len(self._codes)
        own = _tally(texts, tokens.codes, (n_texts, len(known)))
        words = own @ _tally(np.arange(len(known)), known, (len(known), n_words))
        pairs = self._pairs.get_indexer(self._pair_codes(known[tokens.codes], texts))
        paired = _tally(texts[1:], pairs, (n_texts, len(self._pairs)))
        places = np.arange(len(texts)) - np.searchsorted(texts, np.arange(n_texts))[texts]
        leads = places < (0 if self._are_short else _LEAD)
        lead = _tally(texts[leads], tokens.codes[leads], own.shape)
        return [sparse.hstack([words, paired], "csr"), own @ has_parts, lead @ has_parts]

    def _weigh(self, found: list[sparse.csr_array]) -> sparse.csr_array:
        for counts, rarity in zip(found, [*self._rarity, self._rarity[1]], strict=True):
            counts.data = (1 + np.log(counts.data)) * rarity[counts.indices]
            counts.eliminate_zeros()
        whole, parts, lead = map(unit_rows, found)
        parts = unit_rows(parts + np.float32(_LEAD_WEIGHT) * lead) if lead.nnz else parts
        return sparse.hstack([whole, parts], "csr") * np.float32(0.5**0.5)


def _tally(owners: np.ndarray, terms: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """How often each owner has each term. A negative term is unknown."""
    known = terms >= 0
    places = owners[known].astype(np.int32), terms[known].astype(np.int32)
    return sparse.csr_array((np.ones(len(places[0]), np.float32), places), shape)
