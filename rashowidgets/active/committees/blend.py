"""The default committee: four kinds of model, seated by how well each predicts the labels."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from rashowidgets.active.committees.base import Committee, TooFewLabels, TrainingSet
from rashowidgets.active.committees.deep_trees import grow_deep_trees, out_of_bag
from rashowidgets.active.committees.kernel import KernelModels, fit_kernel, shuffled_ranks
from rashowidgets.active.committees.members import Members, MemberSet, Trees
from rashowidgets.active.committees.scorecards import Scorecards, fit_points
from rashowidgets.active.committees.small_trees import draw_small_trees
from rashowidgets.active.committees.word_rules import TextCommitteeSet
from rashowidgets.active.vectors.columns import PlainColumns
from rashowidgets.models import ModelSet
from rashowidgets.models.tree.packed import LEAF
from rashowidgets.runtime.blas import one_blas_thread
from rashowidgets.splits import Split
from rashowidgets.splits.questions import Answers, Questions
from rashowidgets.table import Table

SEATS = 256
TREES_DRAWN = 160  # Of each kind, which is also the most seats that a kind of tree can fill.
# Imagined rows in favor of deep trees, small trees, scorecards and similarity.
PRIOR_ROWS, PRIOR_ROWS_BESIDE_TEXT = (6.0, 2.0, 3.0, 10.0), (0.5, 0.5, 0.5, 10.0)
SHORTLIST = 18  # The splits that small trees may use: those that served the deep trees best.
_FEWEST_SEATS = 12
_JUDGING_ROWS, _SCORECARD_ROWS = 1024, 8192  # Of more labels, a sample of this size is used.
_SCORECARD_CELLS = 2**25  # Labels x splits, which the ridge holds as floats.


class TreeCommittee(Committee):
    """``"trees"``: small trees, deep trees, scorecards and similarity, weighted by stacking.

    Small trees win where a few rules explain the labels, scorecards where many weak signs add up,
    and deep trees elsewhere. Similarity learns from the unlabeled rows too, and is what reads texts
    and pictures. Each kind predicts every label from the others, and the mixture that does so best
    (Wolpert 1992) sets each kind's share of the seats.
    """

    explores = is_drawn = reads_vectors = True

    def prepare(self, pool: Table) -> Questions | None:
        return Questions.at_quantiles(pool) if pool.schema.variables else None

    def fit(self, prepared: Questions | None, training: TrainingSet) -> ModelSet:
        space, table = training.space, training.table
        assert space is not None
        has_splits = bool(prepared and prepared.splits)
        if not has_splits and isinstance(space.sources[0], PlainColumns):
            raise TooFewLabels("No column varies enough to split on.")
        order = np.argsort(shuffled_ranks(training.positions))
        # After even a small product, BLAS's other threads spin for far longer than a refit takes.
        with one_blas_thread():
            fit, chances = fit_kernel(space, training.positions, table.y, order)
            groups, n_seats, splits = list[Members](), SEATS, list[Split]()
            if prepared and has_splits:
                groups, n_seats, splits = _seat_trees(prepared, training, order, chances)
        groups.append(KernelModels(fit, n_seats, len(table.schema.variables)))
        if space.words:
            return TextCommitteeSet(training, groups, fit, splits)
        return MemberSet(table, groups, rows=training.rows)

    def priority(self, votes: np.ndarray) -> np.ndarray:
        """How close the two leading classes are. With two classes, this ranks as entropy does."""
        ordered = np.sort(votes, axis=1)
        return ordered[:, -2] / ordered[:, -1]

    def readable(self, models: ModelSet) -> ModelSet | None:
        if isinstance(models, TextCommitteeSet):
            return models.rules
        return models[(models.to_frame()["kind"] == "small tree").to_numpy()] or None


def _seat_trees(
    questions: Questions, training: TrainingSet, order: np.ndarray, similar_chances: np.ndarray
) -> tuple[list[Members], int, list[Split]]:
    """The members that read columns, the seats left for similarity, and the best splits."""
    y, rng = training.table.y, np.random.default_rng(training.seed)
    n_classes = int(y.max()) + 1
    answers = questions.answer_values(training.table.values)
    n_sampled = np.clip(_SCORECARD_CELLS // len(questions.splits), _JUDGING_ROWS, _SCORECARD_ROWS)
    sample = order[:n_sampled]
    judges = sample[:_JUDGING_ROWS]

    deep = grow_deep_trees(questions, answers, y, TREES_DRAWN, rng)
    deep_chances = out_of_bag(deep, answers.take(judges), y, judges)
    shortlist = np.argsort(-deep.gains, kind="stable")[:SHORTLIST]
    short_answers = Answers(answers.flags[shortlist][:, judges])
    small, small_chances = draw_small_trees(short_answers, y[judges], n_classes, TREES_DRAWN, rng)
    small.split[small.split != LEAF] = shortlist[small.split[small.split != LEAF]]
    points, card_chances = fit_points(
        questions, answers.take(sample), y[sample], n_classes, len(judges)
    )

    chances = [deep_chances, small_chances, card_chances, similar_chances]
    is_plain = training.space is not None and training.space.is_plain
    weights = stack(
        np.array([kind[: len(similar_chances)] for kind in chances]),
        PRIOR_ROWS if is_plain else PRIOR_ROWS_BESIDE_TEXT,
    )
    seats = weights * min(SEATS, TREES_DRAWN / weights[:2].max())
    fewest = _FEWEST_SEATS if is_plain else 1
    n_deep, n_small, n_cards, n_similar = np.maximum(seats.round(), fewest).astype(int).tolist()
    groups = [
        Trees("small tree", questions, small, n_small),
        Trees("deep tree", questions, deep.nodes, n_deep),
        Scorecards(questions, points, n_cards, rng),
    ]
    return groups, n_similar, [questions.splits[at] for at in shortlist.tolist()]


def stack(chances: np.ndarray, prior_rows: Sequence[float]) -> np.ndarray:
    """The mixture of kinds x rows of probabilities that makes the rows likeliest, by EM."""
    weights = np.ones(len(chances))
    for _ in range(30):
        weights = weights * (chances @ (1 / (weights @ chances))) + prior_rows
        weights /= weights.sum()
    return weights


def trust(models: ModelSet) -> dict[str, float]:
    """Each kind of feature's share in a committee's votes; empty unless it is the default one."""
    shares: defaultdict[str, float] = defaultdict(float)
    groups = models.groups if isinstance(models, MemberSet) else []
    for group in groups if groups and isinstance(groups[-1], KernelModels) else []:
        if isinstance(group, KernelModels):
            for block, share in zip(group.fit.space.blocks, group.fit.trust.tolist(), strict=True):
                shares[block.kind] += share * len(group) / models.count
        else:
            shares[PlainColumns.name] += len(group) / models.count
    return dict(shares)
