"""Sums of one-split trees, for classes that rest on many weak signs and fit no small tree."""

from typing import NamedTuple

import numpy as np
from scipy.special import logit, softmax

from rashowidgets.active.committees.members import LEAF_PRICE, Members
from rashowidgets.models import Model
from rashowidgets.runtime.jit import kernel
from rashowidgets.splits.questions import Answers, Questions
from rashowidgets.table import Rows, Table

SIGNAL = 1.5  # The prior variance of a row's score, where a class is coded -1 or 1.
NOISE = 0.5
STEP_SCALE = 1.0  # The prior size of each threshold's own points,
TREND_SCALE = 1.5  # and of those that all thresholds of a column share.
SHARPNESS, HELD_OUT_SHARPNESS = 6.0, 4.0  # From a difference in score to log odds.


class PointTable(NamedTuple):
    """What each yes adds to each class's score, which begins at ``start``."""

    per_yes: np.ndarray  # classes x splits
    start: np.ndarray

    def score(self, answers: Answers) -> np.ndarray:
        """Classes x rows, in log odds against the first class."""
        scores = np.repeat(self.start[:, None], answers.flags.shape[1], axis=1)
        _add_points(answers.flags, self.per_yes[1:], scores[1:])
        return scores


def fit_points(
    questions: Questions, answers: Answers, y: np.ndarray, n_classes: int, n_judged: int
) -> tuple[PointTable, np.ndarray]:
    """Ridge regression on the answers, and the probability of the first labels, each left out.

    The thresholds of one column share a trend, so a few labels give nearly a linear model in the
    columns' ranks, and more labels let it bend.
    """
    shares, is_cut = questions.yes_shares, questions.is_cut
    _, first, trend, n_cuts = np.unique(questions.columns[is_cut], True, True, True)
    step = np.ones(len(shares))
    step[is_cut] = STEP_SCALE / np.sqrt(n_cuts[trend])
    # An even trend over n thresholds has a variance of about 1/12.
    scale = np.sqrt(SIGNAL / (step**2 @ (shares * (1 - shares)) + len(first) * TREND_SCALE**2 / 12))
    step, slope = scale * step, scale * TREND_SCALE / n_cuts

    terms = np.ones((len(step) + len(first) + 1, len(y)))  # The last is the intercept.
    centered = np.subtract(answers.flags, shares[:, None], out=terms[: len(step)])
    terms[len(step) : -1] = np.add.reduceat(centered[is_cut], first) * slope[:, None]
    centered *= step[:, None]
    targets = 2.0 * (y[:, None] == np.arange(n_classes)) - 1
    weights, left_out = _ridge(terms, targets, n_judged)

    per_yes = weights[: len(step)] * step[:, None]
    per_yes[is_cut] += (weights[len(step) : -1] * slope[:, None])[trend]
    card = np.vstack([per_yes, weights[-1] - shares @ per_yes]).T
    per_unit = 0.5 if n_classes == 2 else 1.0  # Two classes' scores mirror each other.
    card = (SHARPNESS * per_unit * (card - card[0])).astype(np.float32)
    chances = softmax(HELD_OUT_SHARPNESS * per_unit * left_out, axis=1)
    points = PointTable(card[:, :-1].copy(), card[:, -1].copy())
    return points, chances[np.arange(n_judged), y[:n_judged]]


def _ridge(terms: np.ndarray, targets: np.ndarray, n_judged: int) -> tuple[np.ndarray, np.ndarray]:
    """The weights of terms x rows, and the first rows' predictions, each from all other rows."""
    (n_terms, n_rows), judged = terms.shape, targets[:n_judged]
    if n_rows <= n_terms:
        duals, inverse = _solve(terms.T @ terms, targets, np.eye(n_rows, n_judged))
        return terms @ duals, judged - duals[:n_judged] / inverse.diagonal()[:, None]
    first = terms[:, :n_judged]
    weights, solved = _solve(terms @ terms.T, terms @ targets, first)
    leverage = np.einsum("tr,tr->r", first, solved)
    return weights, judged - (judged - first.T @ weights) / (1 - leverage)[:, None]


def _solve(products: np.ndarray, one: np.ndarray, other: np.ndarray) -> list[np.ndarray]:
    """Add the ridge, and solve for two sides. scipy's Cholesky would hold the GIL, and the keys."""
    products[np.diag_indices_from(products)] += NOISE
    return np.hsplit(np.linalg.solve(products, np.hstack([one, other])), [one.shape[1]])


class Scorecards(Members):
    """One card of points under many handicaps, so that the votes follow its probabilities."""

    kind = "scorecard"

    def __init__(
        self, questions: Questions, points: PointTable, count: int, rng: np.random.Generator
    ) -> None:
        self.questions, self.points = questions, points
        self._columns = np.unique(questions.columns).tolist()
        levels = (np.arange(count) + 0.5) / count
        if len(points.start) == 2:
            handicaps = np.array([0 * levels, logit(levels)])
        else:
            handicaps = rng.permuted(
                np.tile(-np.log(-np.log(levels)), (len(points.start), 1)), axis=1
            )
        self.handicaps = np.array(handicaps.T, dtype=np.float32, order="C")

    def __len__(self) -> int:
        return len(self.handicaps)

    def decide(self, rows: Rows, members: slice = slice(None)) -> np.ndarray:
        scores, handicaps = self.points.score(self.questions.answer(rows)), self.handicaps[members]
        decided = np.zeros((len(handicaps), len(rows)), dtype=np.int8)
        _pick_winners(scores, handicaps, np.empty(len(rows), np.float32), decided)
        return decided

    def outline(self, member: int) -> tuple[list[int], int]:
        return self._columns, len(self.questions.columns) + 1

    def model(self, member: int, table: Table, error: float) -> "Scorecard":
        return Scorecard(self, member, table, error)


class Scorecard(Model):
    """Picks the class with the most points for its yeses. Each split counts as a leaf."""

    def __init__(self, cards: Scorecards, member: int, table: Table, error: float) -> None:
        columns, self._size = cards.outline(member)
        super().__init__(table.schema, columns, error)
        self._cards, self._member = cards, member

    @property
    def size(self) -> int:
        return self._size

    def scores(self, rows: Rows) -> np.ndarray:
        decided = self._cards.decide(rows, slice(self._member, self._member + 1))[0]
        return np.eye(len(self._cards.points.start))[decided]

    def record(self) -> dict[str, object]:
        return super().record() | {"objective": self.error + LEAF_PRICE * self.size}


@kernel(_nrt=False)
def _add_points(says_yes: np.ndarray, per_yes: np.ndarray, scores: np.ndarray) -> None:
    for code in range(len(scores)):
        for split in range(len(says_yes)):
            points, answers, own = per_yes[code, split], says_yes[split], scores[code]
            for row in range(len(own)):
                own[row] += points * np.float32(answers[row])


@kernel(_nrt=False)
def _pick_winners(
    scores: np.ndarray, handicaps: np.ndarray, best: np.ndarray, decided: np.ndarray
) -> None:
    for member in range(len(handicaps)):
        winners = decided[member]
        for row in range(len(best)):
            best[row] = -np.inf
        for code in range(len(scores)):
            own, handicap = scores[code], handicaps[member, code]
            for row in range(len(best)):
                score = own[row] + handicap
                winners[row] = code if score > best[row] else winners[row]
                best[row] = max(best[row], score)
