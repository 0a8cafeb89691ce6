"""The default committee: three kinds of tree model, seated by how well each predicts the labels."""

import numpy as np

from rashowidgets.active.committees.base import Committee, TooFewLabels, TrainingSet
from rashowidgets.active.committees.deep_trees import grow_deep_trees, out_of_bag
from rashowidgets.active.committees.members import MemberSet, Trees
from rashowidgets.active.committees.scorecards import Scorecards, fit_points
from rashowidgets.active.committees.small_trees import draw_small_trees
from rashowidgets.models import ModelSet
from rashowidgets.models.tree.packed import LEAF
from rashowidgets.runtime.blas import one_blas_thread
from rashowidgets.splits.questions import Answers, Questions
from rashowidgets.table import Table

SEATS = 256
TREES_DRAWN = 160  # Of each kind, which is also the most seats that a kind of tree can fill.
PRIOR_ROWS = (8.0, 3.0, 6.0)  # Imagined rows in favor of deep trees, small trees and scorecards.
SHORTLIST = 18  # The splits that small trees may use: those that served the deep trees best.
_FEWEST_SEATS = 12
_JUDGING_ROWS, _SCORECARD_ROWS = 1024, 8192  # Of more labels, a sample of this size is used.
_SCORECARD_CELLS = 2**25  # Labels x splits, which the ridge holds as floats.


class TreeCommittee(Committee):
    """``"trees"``: small trees, deep trees and scorecards, weighted by stacking.

    Small trees win where a few rules explain the labels, scorecards where many weak signs add up,
    and deep trees elsewhere. Each kind predicts every label from the others, and the mixture that
    does so best (Wolpert 1992) sets each kind's share of the seats.
    """

    explores = is_drawn = True

    def prepare(self, pool: Table) -> Questions:
        return Questions.at_quantiles(pool)

    def fit(self, prepared: Questions, training: TrainingSet) -> ModelSet:
        questions, y, rng = prepared, training.table.y, np.random.default_rng(training.seed)
        if not questions.splits:
            raise TooFewLabels("No column varies enough to split on.")
        n_classes = int(y.max()) + 1
        answers = questions.answer_values(training.table.values)
        n_sampled = np.clip(
            _SCORECARD_CELLS // len(questions.splits), _JUDGING_ROWS, _SCORECARD_ROWS
        )
        sample = rng.permutation(len(y))[:n_sampled]
        judges = sample[:_JUDGING_ROWS]

        deep = grow_deep_trees(questions, answers, y, TREES_DRAWN, rng)
        deep_chances = out_of_bag(deep, answers.take(judges), y, judges)
        shortlist = np.argsort(-deep.gains, kind="stable")[:SHORTLIST]
        short_answers = Answers(answers.flags[shortlist][:, judges])
        small, small_chances = draw_small_trees(
            short_answers, y[judges], n_classes, TREES_DRAWN, rng
        )
        small.split[small.split != LEAF] = shortlist[small.split[small.split != LEAF]]
        # After even a small product, BLAS's other threads spin for far longer than a refit takes.
        with one_blas_thread():
            points, card_chances = fit_points(
                questions, answers.take(sample), y[sample], n_classes, len(judges)
            )

        weights = stack(np.array([deep_chances, small_chances, card_chances]))
        seats = weights * min(SEATS, TREES_DRAWN / weights[:2].max())
        n_deep, n_small, n_cards = np.maximum(seats.round(), _FEWEST_SEATS).astype(int).tolist()
        return MemberSet(
            training.table,
            [
                Trees("small tree", questions, small, n_small),
                Trees("deep tree", questions, deep.nodes, n_deep),
                Scorecards(questions, points, n_cards, rng),
            ],
        )

    def priority(self, votes: np.ndarray) -> np.ndarray:
        """How close the two leading classes are. With two classes, this ranks as entropy does."""
        ordered = np.sort(votes, axis=1)
        return 1 - (ordered[:, -1] - ordered[:, -2])

    def readable(self, models: ModelSet) -> ModelSet:
        return models[(models.to_frame()["kind"] == "small tree").to_numpy()]


def stack(chances: np.ndarray) -> np.ndarray:
    """The mixture of kinds x rows of probabilities that makes the rows likeliest, by EM."""
    weights = np.ones(len(chances))
    for _ in range(30):
        weights = weights * (chances @ (1 / (weights @ chances))) + PRIOR_ROWS
        weights /= weights.sum()
    return weights
