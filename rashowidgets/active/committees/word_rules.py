"""The words behind a vote, and small trees on words that show what could explain the labels."""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from rashowidgets.active.committees.base import TrainingSet
from rashowidgets.active.committees.kernel import KernelFit
from rashowidgets.active.committees.members import Members, MemberSet, Trees
from rashowidgets.active.committees.small_trees import draw_small_trees
from rashowidgets.active.vectors.derived import with_derived
from rashowidgets.active.vectors.words import Words, phrases
from rashowidgets.models import ModelSet
from rashowidgets.runtime.arrays import some_rows
from rashowidgets.splits import Split, Splits
from rashowidgets.splits.questions import Questions
from rashowidgets.table import Rows
from rashowidgets.table.variable import Variable

_WORDS, _OWN_WORDS, _COLUMN_SPLITS, _TREES, _MOST_ROWS = 12, 5, 6, 48, 1024
_MOST_MARKED, _FAINTEST = 8, 0.25


class Mark(NamedTuple):
    """A word of a row that speaks for a class.

    Attributes
    ----------
    column : column name
    start, end : int
        ``cell[start:end]`` is the word.
    word : str
        The same in lower case.
    label : class
    strength : float
        Up to 1, for the word that counts most in this row.
    """

    column: object
    start: int
    end: int
    word: str
    label: object
    strength: float


class TextCommitteeSet(MemberSet):
    """Members that read texts. Their rivals are trees on words, which are drawn on demand."""

    def __init__(
        self, training: TrainingSet, groups: list[Members], fit: KernelFit, splits: list[Split]
    ) -> None:
        super().__init__(training.table, groups, rows=training.rows)
        assert fit.space.words is not None
        self._training, self._fit, self._words = training, fit, fit.space.words
        self._splits = splits[:_COLUMN_SPLITS]

    @cached_property
    def rules(self) -> ModelSet | None:
        """Small trees on the words that best tell the labels apart."""
        return self._draw_rules(np.empty(0, int))

    def rivals(self, row: Rows) -> ModelSet | None:
        """The same, with a row's own words among those."""
        return self._draw_rules(self._fit.space.of(row)[0].indices)

    def marks(self, row: Rows, leading: tuple[int, int]) -> list[Mark]:
        """The words that most divide the two leading classes, which are given by their codes."""
        cells = {name: row.frame[name].iloc[0] for name in self._words.columns}
        found = [(n, *at) for n, c in cells.items() if isinstance(c, str) for at in phrases(c)]
        distinct = list(dict.fromkeys(word for *_, word in found))
        if not distinct:
            return []
        scores = np.pad(self._fit.word_scores(distinct), [(0, 0), (1, 0)])
        pull = scores[:, leading[0]] - scores[:, leading[1]]
        strength = abs(pull) / (abs(pull).max() + 1e-12)
        classes = self._require_classes().tolist()
        marked = {
            distinct[at]: (classes[leading[int(pull[at] < 0)]], round(float(strength[at]), 2))
            for at in np.argsort(-strength, kind="stable")[:_MOST_MARKED].tolist()
            if strength[at] >= _FAINTEST
        }
        return [Mark(*place, *marked[place[3]]) for place in found if place[3] in marked]

    @cached_property
    def _judged(self) -> tuple[np.ndarray, sparse.csr_array, np.ndarray]:
        """Some labeled rows, which terms they have, and the Gini gain of each term."""
        chosen = np.sort(some_rows(len(self._training.positions), _MOST_ROWS))
        vectors = self._fit.space.at(self._training.positions[chosen])[0]
        has, y = (vectors[:, : self._words.n_whole] > 0).astype(float), self._training.table.y
        flags = np.eye(y.max() + 1)[y[chosen]]
        present, gains = np.unique(has.indices), np.zeros(has.shape[1])
        yes = has[:, present].T @ flags
        sides = yes, flags.sum(axis=0) - yes
        purity = sum((s**2).sum(axis=1) / np.maximum(s.sum(axis=1), 1) for s in sides)
        gains[present] = purity - (flags.sum(axis=0) ** 2).sum() / len(flags)
        return chosen, has, gains

    def _best_words(self, terms: np.ndarray, count: int) -> list[int]:
        gains = self._judged[2]
        terms = terms[terms < len(gains)]
        terms = terms[gains[terms] > 1e-9]
        ranked = terms[np.argsort(-gains[terms], kind="stable")][: 50 * count].tolist()
        return [term for term in ranked if self._words.spell(term)][:count]

    def _draw_rules(self, own: np.ndarray) -> ModelSet | None:
        chosen, has, gains = self._judged
        best = self._best_words(np.arange(len(gains)), _WORDS)
        terms = list(dict.fromkeys([*self._best_words(own, _OWN_WORDS), *best]))[:_WORDS]
        if not (terms or self._splits):
            return None
        spelled, labeled = list(map(self._words.spell, terms)), self._training.table.take(chosen)
        variables = [Variable(f"“{word}”", "boolean") for word in spelled]
        derive = partial(_contains, self._words, terms)
        table = with_derived(labeled, variables, has[:, terms].toarray(), derive)
        asked = [
            Split(table.schema.names[at], at, 0.5, np.inf, f"contains {w!r}", f"lacks {w!r}")
            for at, w in enumerate(spelled, len(labeled.schema.variables))
        ]
        questions = Questions(table, Splits([*self._splits, *asked]))
        answers, rng = questions.answer_values(table.values), np.random.default_rng(0)
        nodes, _ = draw_small_trees(
            answers, table.y, int(self._training.table.y.max()) + 1, _TREES, rng
        )
        return MemberSet(table, [Trees("small tree", questions, nodes, _TREES)])


def _contains(words: Words, terms: list[int], rows: Rows) -> np.ndarray:
    return words.read(rows)[:, terms].toarray() > 0
