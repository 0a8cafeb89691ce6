"""One contract for every committee, and each one against something independent."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import gammaln, softmax
from scipy.stats import entropy
from sklearn.linear_model import LogisticRegression, Ridge

from rashowidgets import ModelSet, RashomonTreeClassifier
from rashowidgets.active.committees import NAMES, scorecards, small_trees
from rashowidgets.active.committees.blend import stack
from rashowidgets.datasets import load_boston, load_credit
from rashowidgets.models.tree.packed import LEAF
from rashowidgets.splits.questions import Answers, Questions
from rashowidgets.table import Table
from tests.active.helpers import answer, in_memory
from tests.contracts import ModelSetContract

ESTIMATOR = RashomonTreeClassifier(max_depth=2, epsilon=0.05)


@pytest.mark.parametrize("committee", [*NAMES, "swag", pytest.param(ESTIMATOR, id="estimator")])
class TestEveryCommittee:
    def test_learns_a_messy_table_from_nothing_and_repeats_itself(self, committee, loans):
        X = loans[0][["Seniority", "Home", "Income", "Records"]]
        y = pd.Series(np.where(X["Seniority"] > 5, "long", "short"))
        runs = [in_memory(X, committee=committee) for _ in range(2)]
        asked = answer(runs[0], y, 8, batch=3)
        assert len(set(asked)) == 24
        assert answer(runs[1], y, 4, batch=3) == asked[:12]
        new = X.assign(Home="unseen").iloc[:, ::-1]
        assert (runs[0].predict(new) == y).mean() > 0.8

    def test_asks_where_its_members_disagree_most(self, committee, points):
        X, y = points
        learner = in_memory(X, y=y.where(y.index < 30), committee=committee, check_share=0)
        assert isinstance(learner.models, ModelSet)
        shares = (learner.models.predictions(X) == "up").mean(axis=0)
        disagreement = entropy([shares, 1 - shares], base=2)
        np.testing.assert_allclose(learner.refit().disagreement, disagreement, atol=1e-12)
        if committee != "random":
            assert disagreement[learner.query()[0]] == pytest.approx(disagreement[30:].max())

    def test_takes_three_classes_and_labels_that_contradict(self, committee, points):
        X = points[0].iloc[[0, *range(60)]]
        learner = in_memory(X, committee=committee, check_share=0)
        for row in range(14):
            learner.teach(row, row % 3)
            if row in (1, 2, 13):
                assert row < learner.query()[0] < 61
        np.testing.assert_allclose(learner.votes(X).sum(axis=1), 1)


@pytest.fixture(scope="module", params=["trees", "forest"])
def members(request):
    X, y = load_credit()
    y = y.mask(X["Age"] > 50, "old") if request.param == "trees" else y
    learner = in_memory(X[:300], y=y[:300].where(y.index[:300] < 90), committee=request.param)
    return learner.models, X[300:360].assign(Income=lambda X: X["Income"].mask(X["Age"] < 30))


class TestMemberSets(ModelSetContract):
    @pytest.fixture
    def fitted(self, members):
        return members

    def test_errors_and_drawings_are_those_of_the_members(self, members):
        models, X = members
        table = models.origin.table
        errors = (models.predictions(table.rows()) != table.labels).mean(axis=1)
        np.testing.assert_allclose(models.to_frame()["error"], errors)
        for tree in models[models.to_frame()["kind"].str.endswith("tree").to_numpy()][::9]:
            nodes = [tree.to_dict()]
            for node in nodes:
                nodes += [node[side] for side in ("yes", "no") if side in node]
            leaves = sorted(node["prediction"] for node in nodes if "yes" not in node)
            assert leaves == sorted(rule.split()[-1] for rule in tree.rules())
            assert len(leaves) == tree.size
        assert pickle.loads(pickle.dumps(models)).votes(X).equals(models.votes(X))


def test_top_and_unique_are_the_papers_committees():
    X, y = load_boston()
    X = X.apply(lambda column: pd.qcut(column, 3, labels=["low", "medium", "high"]).astype(str))
    whole = RashomonTreeClassifier(0.01, 0.05, max_depth=3).fit(X[::5], y[::5]).models_
    top, unique = (
        in_memory(X, y=y.where(y.index % 5 == 0), committee=name, k=10).models
        for name in ("top", "unique")
    )
    assert [tree.rules() for tree in top] == [tree.rules() for tree in whole[:10]]
    assert (
        len(np.unique(unique.decisions(X), axis=0)) == 10 > len(np.unique(top.decisions(X), axis=0))
    )


def test_an_estimator_without_a_model_set_is_refused(points):
    X, y = points
    with pytest.raises(TypeError, match="models_"):
        in_memory(X, y=y.where(y.index < 30), committee=LogisticRegression()).query()


def brute_force(flags, y, n_classes, rows, depth=0):
    """The evidence of all trees on these rows, and each first split's part in it."""
    alpha, chance = small_trees.CONCENTRATION, small_trees.SPLIT_CHANCE
    counts = np.bincount(y[rows], minlength=n_classes)
    leaf = (gammaln(counts + alpha) - gammaln(alpha)).sum()
    leaf = np.exp(leaf + gammaln(n_classes * alpha) - gammaln(n_classes * alpha + rows.sum()))
    valid = [s for s, yes in enumerate(flags) if 0 < (yes & rows).sum() < rows.sum()]
    if depth == 4 or not valid or counts.max() == rows.sum():
        return leaf, {LEAF: leaf}
    parts = {LEAF: (1 - chance) * leaf}
    for split in valid:
        sides = (
            brute_force(flags, y, n_classes, rows & (flags[split] == a), depth + 1) for a in (0, 1)
        )
        parts[split] = chance / len(valid) * np.prod([side[0] for side in sides])
    return sum(parts.values()), parts


@pytest.mark.parametrize(("n_rows", "n_splits", "n_classes"), [(9, 1, 2), (14, 4, 2), (70, 5, 3)])
def test_small_trees_are_drawn_from_the_exact_posterior(n_rows, n_splits, n_classes):
    rng = np.random.default_rng(n_rows)
    flags = rng.random((n_splits, n_rows)) < 0.5
    y = (flags[:2].sum(axis=0) + (rng.random(n_rows) < 0.2)) % n_classes
    evidence, parts = brute_force(flags, y, n_classes, np.ones(n_rows, bool))
    posterior = small_trees.sum_over_trees(Answers(flags), y, n_classes)
    assert posterior.evidence[-1, -1, -1] == pytest.approx(np.log(evidence))
    nodes, _ = small_trees.draw_small_trees(Answers(flags), y, n_classes, 4000, rng)
    for split, part in parts.items():
        assert (nodes.split[:, 0] == split).mean() == pytest.approx(part / evidence, abs=0.03)


@pytest.mark.parametrize("shape", [(5, 12), (12, 5)])
def test_the_scorecards_ridge_is_scikit_learns(shape):
    rng = np.random.default_rng(0)
    terms, targets = rng.normal(size=shape), rng.normal(size=(shape[1], 2))
    weights, left_out = scorecards._ridge(terms, targets, 3)
    ridge = Ridge(scorecards.NOISE, fit_intercept=False)
    np.testing.assert_allclose(weights.T, ridge.fit(terms.T, targets).coef_)
    others = np.arange(len(targets)) != 2
    ridge.fit(terms.T[others], targets[others])
    np.testing.assert_allclose(left_out[2:], ridge.predict(terms.T[2:3]))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_scorecards_vote_as_their_probabilities_say(loans, n_classes):
    table = Table.from_data(loans[0])
    questions = Questions.at_quantiles(table)
    answers = questions.answer_values(table.values)
    np.testing.assert_array_equal(answers.flags.T, questions.splits.answers(table.values))
    y = loans[0]["Age"].to_numpy() // 20 % n_classes
    points, _ = scorecards.fit_points(questions, answers, y, n_classes, 1)
    cards = scorecards.Scorecards(questions, points, 4000, np.random.default_rng(0))
    chances = softmax(points.per_yes @ answers.flags + points.start[:, None], axis=0)
    np.testing.assert_allclose(
        (cards.decide(table.rows()) == 1).mean(axis=0), chances[1], atol=0.03
    )
    assert (chances.argmax(axis=0) == y).mean() > 0.85


@pytest.mark.parametrize(
    ("rule", "kind"),
    [
        (lambda X: X[0] ^ X[1] & X[2], "small tree"),
        (lambda X: X.sum(axis=1) > 4, "scorecard similarity"),
    ],
)
def test_the_kind_that_fits_the_truth_gets_the_most_seats(rule, kind):
    X = pd.DataFrame(list(product([0, 1], repeat=9))).sample(frac=1, random_state=0)
    y = rule(X).astype(bool) ^ (np.arange(512) % 10 == 0)
    learner = in_memory(X, y=y.where(np.arange(512) < 200))
    assert learner.models.to_frame()["kind"].mode()[0] in kind


def test_of_too_many_categories_the_commonest_are_asked_about(monkeypatch):
    monkeypatch.setattr("rashowidgets.splits.questions._CATEGORIES_IN_ALL", 5)
    kinds = np.repeat(list("abcdefgh"), [9, 3, 8, 4, 7, 2, 6, 5])
    table = Table.from_data({"kind": kinds, "flag": np.arange(44) == 0})
    rules = [split.rule for split in Questions.at_quantiles(table).splits]
    assert rules == [*(f"kind is {kind}" for kind in "acegh"), "flag is True"]


@pytest.mark.parametrize(("committee", "varies"), [("trees", True), ("top", False)])
def test_chance_is_what_a_second_draw_changes(loans, committee, varies):
    X, y = loans
    one, two = (
        in_memory(X, y=y.where(y.index < 40), committee=committee, random_state=s) for s in (0, 1)
    )
    changed = (one.predict(X) != two.predict(X)).mean()
    assert one.chance(one.refit()) == changed
    assert (changed > 0) == varies


def test_stacking_finds_the_mixture_that_made_the_rows():
    from_first = np.arange(5000) < 4000
    weights = stack(np.array([from_first, ~from_first, 0 * from_first]) + 1e-9, (8, 3, 6))
    np.testing.assert_allclose(weights, [0.8, 0.2, 0], atol=0.01)
