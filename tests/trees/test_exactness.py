"""Every answer of a set, against brute force."""

from collections import Counter
from fractions import Fraction
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import brier_score_loss, zero_one_loss

from rashowidgets import RashomonTreeClassifier
from rashowidgets.trees import TreeSet, subset
from rashowidgets.trees.costs import as_fraction, grid_size
from rashowidgets.trees.graph import tally
from rashowidgets.trees.search import engine as search
from tests.trees import brute_force

pytestmark = pytest.mark.filterwarnings("ignore::rashowidgets.Notice")


class Case(NamedTuple):
    models: TreeSet
    expected: dict
    new: pd.DataFrame
    rule: brute_force.Mistakes

    def __repr__(self):
        return f"<{self.models.count} trees on a table of {self.models.origin.table.values.shape}>"

    def predictions(self, shapes):
        rows = self.new[list(self.models.schema.names)].to_numpy().tolist()
        return np.array([[brute_force.predict(shape, row) for row in rows] for shape in shapes])

    def variables(self, tree):
        return {self.models.schema.names[s] for _, s in brute_force.reading_order(tree.shape)}


@st.composite
def cases(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    depth, n_columns = [(3, 4), (3, 4), (3, 3), (4, 3), (2, 6), (2, 18), (1, 5)][rng.integers(7)]
    n_rows, n_classes = rng.choice([5, 9, 14, 23, 70, 300]), rng.choice([2, 2, 3])
    X = (rng.random((n_rows, n_columns)) < rng.uniform(0.2, 0.8, n_columns)).astype(int)
    X[0], X[1] = 0, 1
    if rng.random() < 0.4:
        X[:, -1] = X[:, 0] if rng.random() < 0.5 else 1 - X[:, 0]
    y = np.where(rng.random(n_rows) < 0.5, rng.integers(0, 6, n_rows), X[:, 0] + X[:, 1])
    y %= n_classes
    y[:n_classes] = range(n_classes)
    weights = rng.integers(1, 4, n_classes) if rng.random() < 0.3 else np.ones(n_classes, int)
    regularization = Fraction(
        int(rng.choice([0, 1, 2, 3, 5])), int(rng.choice([100, 70, n_rows * 3]))
    )
    epsilon = Fraction(int(rng.choice([0, 2, 3, 5, 8])), int(rng.choice([40, n_rows * 2])))
    relative, keep_trivial = (rng.random(2) < 0.3).tolist()
    options = regularization, epsilon, relative, depth, keep_trivial
    trees = RashomonTreeClassifier(
        float(regularization), float(epsilon), *options[2:], class_weight=dict(enumerate(weights))
    )
    weights = weights // np.gcd.reduce(weights)
    rule = brute_force.Mistakes(y, weights)
    if draw(st.booleans()):
        min_leaf, shrinkage = int(rng.choice([1, 1, 2, 6])), float(rng.choice([0, 0, 1, 7.5]))
        trees.set_params(loss="brier", min_leaf=min_leaf, shrinkage=shrinkage)
        scale = grid_size(float(regularization), depth)
        rule = brute_force.SquaredError(y, weights, scale, min_leaf, shrinkage)
    trees.fit(pd.DataFrame(X), y)
    expected = brute_force.rashomon_set(X.astype(bool), y, rule, *options)
    new = pd.DataFrame(rng.integers(0, 2, (rng.choice([1, 4, 70]), n_columns)))
    return Case(trees.models_, expected, new, rule)


def shapes(trees):
    return Counter(tree.shape for tree in trees)


@given(cases())
@settings(max_examples=110)
def test_the_set_is_the_one_defined_and_in_order(case):
    listed = list(case.models)
    assert shapes(listed) == shapes(case.expected)
    facts = {t.shape: (float(o), t.leaves, t.mistakes, t.depth) for t, o in case.expected.items()}
    found = [(tree.objective, tree.size, tree.mistakes, tree.depth) for tree in listed]
    assert found == [facts[tree.shape] for tree in listed]
    assert found == sorted(found, key=lambda fact: fact[:2])


@given(cases())
def test_counts(case):
    check_counts(case)


def check_counts(case):
    models, expected = case.models, case.expected
    by_size = sorted(Counter((tree.leaves, float(o)) for tree, o in expected.items()).items())
    counts = models.error_counts().set_index(["size", "objective"])["count"]
    assert list(counts.items()) == by_size
    used = [sorted(case.variables(tree)) for tree in expected]
    assert models.variable_counts() == Counter(name for names in used for name in names)
    assert models.pair_counts() == Counter(p for names in used for p in combinations(names, 2))
    curve, by_objective = models.size_curve(), sorted(Counter(expected.values()).items())
    assert curve["count"].tolist() == np.cumsum([n for _, n in by_objective]).tolist()
    assert [models.within(t).count for t in curve["tolerance"]] == curve["count"].tolist()


def narrow(case, draw):
    """The case under a few filters, applied at once or one after another."""
    some = draw(st.sampled_from(list(case.expected)))
    names = st.sets(st.sampled_from(case.models.schema.names), min_size=1, max_size=2)
    uses, avoids = draw(names), draw(names)
    steps = (*brute_force.reading_order(some.shape), ("", -1))[: draw(st.integers(1, 3))]
    error = next(t.error for t in case.models if t.shape == some.shape)
    tests = {
        "uses": (uses, lambda t: uses <= case.variables(t)),
        "avoids": (avoids, lambda t: not avoids & case.variables(t)),
        "max_size": (some.leaves, lambda t: t.leaves <= some.leaves),
        "min_size": (some.leaves, lambda t: t.leaves >= some.leaves),
        "max_error": (error, lambda t: t.loss <= some.loss),
        "min_error": (error, lambda t: t.loss >= some.loss),
        "max_depth": (some.depth, lambda t: t.depth <= some.depth),
        "min_leaf": (some.smallest_leaf, lambda t: t.smallest_leaf >= some.smallest_leaf),
        "prefix": (
            steps,
            lambda t: (*brute_force.reading_order(t.shape), ("", -1))[: len(steps)] == steps,
        ),
    }
    chosen = draw(st.lists(st.sampled_from(list(tests)), max_size=3, unique=True))
    models = case.models
    for group in [chosen] if draw(st.booleans()) else [[name] for name in chosen]:
        models = models.filter(**{name: tests[name][0] for name in group})
    expected = {t: o for t, o in case.expected.items() if all(tests[n][1](t) for n in chosen)}
    return case._replace(models=models, expected=expected)


@st.composite
def narrowed_cases(draw):
    return narrow(draw(cases()), draw)


@given(narrowed_cases())
@settings(max_examples=80)
def test_filters(case):
    check_members(case)


def check_members(case):
    assert shapes(case.models) == shapes(case.expected)
    used = Counter(name for tree in case.expected for name in case.variables(tree))
    assert case.models.variable_counts() == used
    if case.expected:
        deepest = max(tree.depth for tree in case.expected)
        assert case.models.limits() == (deepest, max(tree.smallest_leaf for tree in case.expected))


def check_predictions(case):
    models, listed = case.models, list(case.models)
    predictions = case.predictions(tree.shape for tree in listed)
    np.testing.assert_array_equal(models.decisions(case.new), predictions)
    says = predictions[:, :, None] == np.arange(len(models.schema.classes))
    gaps = np.array([tree.objective - listed[0].objective for tree in listed])
    np.testing.assert_array_equal(models.votes(case.new), says.mean(axis=0))
    np.testing.assert_array_equal(models.possible(case.new), says.any(axis=0))
    n_rows, is_brier = len(models.origin.table), listed[0].loss == "brier"
    sums = [tree.size + (tree.error * n_rows if is_brier else tree.mistakes) for tree in listed]
    weights = np.exp(-30 * gaps) / sums
    weighted = models.votes(case.new, 30, lambda mistakes, leaves: 1 / (mistakes + leaves))
    np.testing.assert_allclose(weighted, np.average(says, axis=0, weights=weights))
    least = np.where(says, gaps[:, None, None], np.inf).min(axis=0)
    np.testing.assert_allclose(models.least_tolerances(case.new), least, atol=1e-12)

    differences = (predictions != predictions[-1]).sum(axis=1)
    found = models.largest_disagreement(case.new, predictions[-1])
    assert found == (differences.max(), listed[differences.argmax()])
    assert found[1].objective == listed[differences.argmax()].objective

    patterns = [tuple(row) for row in predictions.tolist()]
    first_trees = {}
    for pattern, tree in zip(patterns, listed, strict=True):
        first_trees.setdefault(pattern, tree)
    firsts = list(first_trees.values())
    for k in (1, 3, 1000):
        assert list(models.unique(case.new, k)) == firsts[:k]
    assert models.pattern_counts(case.new, firsts) == list(Counter(patterns).values())


def check_probabilities(case):
    models, table = case.models, case.models.origin.table
    about = table.values.astype(int), table.y, len(table.schema.classes)
    new = case.new[:6]
    rows = new[list(table.schema.names)].to_numpy().tolist()
    some = list(models.sample(20))
    counts = [[brute_force.leaf_counts(tree.shape, row, *about) for row in rows] for tree in some]
    expected = np.array([list(map(case.rule.chances, each)) for each in counts], float)
    np.testing.assert_allclose([tree.predict_proba(new) for tree in some], expected)
    rows = table.schema.rows(case.new)
    scores = np.array([tree.scores(rows) for tree in models])
    np.testing.assert_allclose(models.predict_proba(case.new), scores.mean(axis=0))
    check_range(models.prediction_range(case.new, label=0), scores[:, :, 0])
    if scores.shape[2] == 2:
        check_cutoff(models, rows, scores, positive=len(rows) % 2)


def check_range(found, values):
    np.testing.assert_array_equal(found[["low", "high"]].T, [values.min(0), values.max(0)])
    np.testing.assert_allclose(found["mean"], values.mean(axis=0), atol=1e-12)


def check_cutoff(models, rows, scores, positive):
    cutoff, listed = scores[-1, 0, positive], list(models)  # some leaf lies right on it
    at_cutoff, flagged = models._at_cutoff(positive, cutoff), scores[:, :, positive] >= cutoff
    np.testing.assert_array_equal(at_cutoff.votes(rows)[positive], flagged.mean(axis=0))
    gaps = np.array([tree.objective - listed[0].objective for tree in listed])
    least = np.where(flagged, gaps[:, None], np.inf).min(axis=0)
    np.testing.assert_allclose(at_cutoff.least_tolerances(rows)[positive], least, atol=1e-12)
    differences = (flagged != flagged[0]).sum(axis=1)
    found = at_cutoff.largest_disagreement(rows, (flagged[0] == positive).astype(int))
    assert found == (differences.max(), listed[differences.argmax()])


@given(narrowed_cases().filter(lambda case: case.expected))
@settings(max_examples=50)
def test_predictions_on_unseen_rows(case):
    check_predictions(case)
    check_probabilities(case)


@given(narrowed_cases())
def test_counts_by_first_splits(case):
    check_first_splits(case)


def check_first_splits(case):
    expected = Counter()
    for tree in case.expected:
        steps = (*brute_force.reading_order(tree.shape), ("", -1))[:3]
        expected.update(steps[:length] for length in range(1, len(steps) + 1))
    overview = case.models.split_overview(min_share=0)
    assert dict(zip(overview["prefix"], overview["count"], strict=True)) == expected
    for prefix in [prefix for prefix in expected if len(prefix) == 2 and prefix[1][1] >= 0][:2]:
        following = case.models.next_splits(prefix)
        assert following["count"].tolist() == [expected[p] for p in following["prefix"]]
        assert following["count"].sum() == expected[prefix]


@given(st.data())
@settings(max_examples=15)
def test_small_batches_threads_and_a_forgetful_memo_change_nothing(data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tally, "_TERMS_PER_BATCH", 1)
        patch.setattr(tally, "_QUICK_TERMS", 5)
        patch.setattr(tally, "_PRODUCTS_PER_STEP", 2)
        patch.setattr(tally, "_BYTES_OF_LANES", 1)
        patch.setattr(subset, "_ROWS_PER_PASS", 7)
        patch.setattr(search, "_WORTH_THREADS", 0)
        patch.setattr(search, "_WORTH_A_TASK", 1e-12)
        patch.setattr(search, "_LARGEST_MEMO", 3)
        case = data.draw(cases())
        assert shapes(case.models) == shapes(case.expected)
        check_predictions(case)
        check_probabilities(case)


@given(cases())
def test_errors_are_those_of_scikit_learn(case):
    table = case.models.origin.table
    X, y, weights = table.rows(), table.y, case.rule.weights[table.y]
    for tree in case.models.sample(3):
        assert tree.error_rate == pytest.approx(zero_one_loss(y, tree.predict(X)))
        if tree.loss == "error":
            exact, slack = zero_one_loss(y, tree.predict(X), sample_weight=weights), 1e-12
        else:
            exact = brier_score_loss(y, tree.predict_proba(X))
            slack = 0.0008 * case.models.origin.baseline_error
        assert tree.error == pytest.approx(exact, abs=slack)
        assert tree.error_on(X, y) == pytest.approx(exact)


@pytest.mark.parametrize("loss", ["error", "brier"])
@pytest.mark.parametrize(("n_classes", "n_columns", "depth"), [(2, 7, 5), (3, 6, 5), (2, 19, 3)])
def test_bounds_never_lose_the_best_tree(n_classes, n_columns, depth, loss):
    rng = np.random.default_rng(depth)
    values = rng.normal(size=(200, 3))
    X = values[:, np.arange(n_columns) % 3] < rng.normal(scale=0.6, size=n_columns)
    flags = values[:, 0] * values[:, 1] > 0, values[:, 2] > 0.3, rng.random(200) < 0.1
    y = np.sum(flags, axis=0) % n_classes
    trees = RashomonTreeClassifier(0.005, 0, max_depth=depth)
    rule = brute_force.Mistakes(y, np.ones(n_classes, int))
    if loss == "brier":
        trees.set_params(loss=loss, min_leaf=4, shrinkage=2)
        rule = brute_force.SquaredError(y, rule.weights, grid_size(0.005, depth), 4, 2)
    best = brute_force.best_objective(X, y, rule, Fraction(1, 200), depth)
    assert trees.fit(X, y).best_objective_ == float(best)


@pytest.mark.parametrize("weights", [(1, 3), (2, 1, 5)])
def test_class_weights_equal_repeated_rows(weights):
    rng = np.random.default_rng(0)
    X = rng.random((900, 18)) < rng.uniform(0.02, 0.5, 18)
    y = (X[:, :5].sum(axis=1) + (rng.random(900) < 0.2)) % len(weights)
    repeated = np.arange(900).repeat(np.take(weights, y))
    trees = RashomonTreeClassifier(0.003, 0.008, max_depth=5)
    expected = trees.fit(X[repeated], y[repeated]).models_.error_counts()
    trees.set_params(class_weight=dict(enumerate(weights))).fit(X, y)
    assert expected["count"].sum() > 100
    pd.testing.assert_frame_equal(trees.models_.error_counts(), expected)


@given(st.integers(0, 10**4), st.integers(1, 10**6))
def test_a_float_is_read_as_its_fraction(numerator, denominator):
    assert as_fraction(numerator / denominator) == Fraction(numerator, denominator)
    assert as_fraction(numerator * (1 / denominator)) == Fraction(numerator, denominator)


def test_single_precision_is_read_as_its_fraction_too():
    assert as_fraction(np.float32(0.02)) == Fraction(1, 50)


@pytest.fixture(scope="module")
def vast():
    """Every tree on six columns that hold all 64 combinations: far more than 2**64."""
    X = (np.arange(64)[:, None] >> np.arange(6)) & 1
    return RashomonTreeClassifier(0, 1, max_depth=6, keep_trivial=True).fit(X, X[:, 0]).models_, X


def n_trees(n_columns):
    return 1 + n_columns * n_trees(n_columns - 1) ** 2 if n_columns else 1


def test_counts_past_64_bits_are_exact(vast):
    models, _ = vast
    assert models.count == n_trees(6) > 10**20
    assert models.variable_counts() == dict.fromkeys(range(6), n_trees(6) - n_trees(5))
    assert set(models.pair_counts().values()) == {n_trees(6) - 2 * n_trees(5) + n_trees(4)}
    assert models.next_splits()["count"].tolist() == [n_trees(5) ** 2] * 6 + [1]
    assert models.error_counts()["count"].sum() == models.size_curve()["count"].iloc[-1]
    assert models.filter(uses=[2]).count == n_trees(6) - n_trees(5)


def test_a_vast_set_has_mean_probabilities(vast):
    models, X = vast

    def n_asking(n_columns):
        """The trees in which a given row's path asks about the first column."""
        if not n_columns:
            return 0
        others = n_trees(n_columns - 1)
        return others**2 + (n_columns - 1) * n_asking(n_columns - 1) * others

    right = (1 + n_asking(6) / n_trees(6)) / 2
    np.testing.assert_allclose(models.predict_proba(X)[:, 1], np.where(X[:, 0], right, 1 - right))


def test_a_vast_set_gives_any_tree(vast):
    models, X = vast
    ranks = [0, 10**19, 10**19 + 1, 10**20, models.count - 1]
    trees = [*map(models.__getitem__, ranks), *models.sample(20)]
    assert len(set(trees)) == len(trees)
    for tree in trees:
        assert (tree.predict(X) != X[:, 0]).sum() == tree.mistakes
        assert len(tree.rules()) == tree.size
