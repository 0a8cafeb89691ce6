"""Regression trees, and probability trees under weights, against brute force."""

from collections import Counter
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn.metrics import mean_squared_error

from rashowidgets import RashomonTreeClassifier, RashomonTreeRegressor
from rashowidgets.trees.costs import grid_size
from tests.trees import brute_force
from tests.trees import test_exactness as exact

pytestmark = pytest.mark.filterwarnings("ignore::rashowidgets.Notice")


@st.composite
def cases(draw, n_classes=0):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    depth, n_columns = [(3, 4), (3, 3), (4, 3), (2, 6), (2, 18), (1, 5)][rng.integers(6)]
    n_rows = rng.choice([6, 14, 70, 200])
    X = (rng.random((n_rows, n_columns)) < rng.uniform(0.2, 0.8, n_columns)).astype(int)
    X[0], X[1] = 0, 1
    if rng.random() < 0.3:
        X[:, -1] = 1 - X[:, 0]
    y = X[:, 0] * X[:, 1] + rng.normal(size=n_rows)
    y = [y, y.round() + np.arange(n_rows) % 2, 1e6 + 1e3 * y**3][rng.integers(3)]
    weights = [None, rng.integers(1, 4, n_rows), rng.lognormal(size=n_rows)][rng.integers(3)]
    regularization = Fraction(int(rng.choice([0, 1, 3])), 100)
    epsilon, relative = Fraction(int(rng.choice([0, 1, 3])), 50), bool(rng.random() < 0.3)
    leaves = {"min_leaf": int(rng.choice([1, 1, 3])), "shrinkage": float(rng.choice([0, 0, 2.5]))}
    trees = RashomonTreeClassifier(loss="brier") if n_classes else RashomonTreeRegressor()
    trees.set_params(regularization=float(regularization), epsilon=float(epsilon), **leaves)
    if n_classes:
        y, weights = y.argsort().argsort() * n_classes // n_rows, rng.lognormal(size=n_rows)
    trees.set_params(max_depth=depth, relative=relative).fit(pd.DataFrame(X), y, None, weights)
    table, scale = trees.models_.origin.table, grid_size(float(regularization), depth)
    assume(table.n_effective > 3 and y.min() < y.max())
    outputs = np.eye(n_classes)[y] if n_classes else y[:, None]
    rule = brute_force.WeightedSquares(outputs, table.row_weights, scale, **leaves)
    options = regularization, epsilon, relative, depth, True
    expected = brute_force.rashomon_set(X.astype(bool), np.arange(n_rows), rule, *options)
    assume(rule.closest_call > 2e-4 and len(expected) < 2000)
    new = pd.DataFrame(rng.integers(0, 2, (rng.choice([1, 4, 70]), n_columns)))
    return exact.Case(trees.models_, expected, new, rule)


@given(cases() | cases(2) | cases(3))
@settings(max_examples=40)
def test_the_set_and_its_counts(case):
    listed, objectives = list(case.models), {t.shape: float(o) for t, o in case.expected.items()}
    assert exact.shapes(listed) == exact.shapes(case.expected)
    assert [tree.objective for tree in listed] == sorted(objectives.values())
    assert all(tree.objective == objectives[tree.shape] for tree in case.models.sample(5))
    exact.check_counts(case)


@given(st.data())
@settings(max_examples=25)
def test_every_answer_of_a_narrowed_set(data):
    case = exact.narrow(data.draw(cases()), data.draw)
    exact.check_members(case)
    exact.check_first_splits(case)
    assume(case.expected)
    models, listed, table = case.models, list(case.models), case.models.origin.table
    rows, values = case.new.to_numpy().tolist(), models.decisions(case.new)
    for tree, found in list(zip(listed, values, strict=True))[:: len(listed) // 3 + 1]:
        inside = (brute_force.leaf_rows(tree.shape, row, table.values) for row in rows)
        expected = [case.rule.estimate(y)[0] for y in inside]
        np.testing.assert_allclose(found, expected, atol=1e-9)
        error = mean_squared_error(table.y, tree.predict(table.rows()), sample_weight=table.weights)
        assert tree.error == pytest.approx(error, abs=0.0008 * models.origin.baseline_error)
    np.testing.assert_allclose(models.predict(case.new), values.mean(axis=0), atol=1e-9)
    exact.check_range(models.prediction_range(case.new), values)

    gaps = np.array([tree.objective - listed[0].objective for tree in listed])
    for margin in (0, 0.3 * table.y.std()):
        differs = np.abs(values - values[0]) > margin
        found = models.departures(case.new, values[0], margin)
        np.testing.assert_allclose(found["share"], differs.mean(axis=0))
        least = np.where(differs, gaps[:, None], np.inf).min(axis=0)
        np.testing.assert_allclose(found["tolerance"], least, atol=1e-12)
        counts = differs.sum(axis=1)
        largest = models.largest_disagreement(case.new, values[0], margin)
        assert largest == (counts.max(), listed[counts.argmax()])

    patterns = [tuple(row) for row in values.tolist()]
    firsts = [listed[patterns.index(pattern)] for pattern in list(dict.fromkeys(patterns))[:5]]
    assert list(models.unique(case.new, 5)) == firsts
    assert models.pattern_counts(case.new, firsts) == list(Counter(patterns).values())[:5]


@given(cases() | exact.cases().filter(lambda case: case.models.count < 2000))
@settings(max_examples=15)
def test_subgroups_are_the_commonest_leaves(case):
    models, table = case.models, case.models.origin.table
    rows, leaves = table.rows(), Counter()
    for tree in models:
        ends = tree.leaf_of(rows)
        leaves.update(tuple(np.flatnonzero(ends == leaf)) for leaf in range(tree.size))
    found = models.subgroups(rows, table.labels, k=6)
    commonest = [count / models.count for _, count in leaves.most_common(6)]
    np.testing.assert_allclose(found["share"], commonest)
    for group in found.itertuples():
        inside = np.ones(len(table), bool)
        for test in group.rule.split(" and ") if group.rule != "all rows" else ():
            column, value = map(int, test.split(" is "))
            inside &= rows.frame[column] == value
        assert leaves[tuple(np.flatnonzero(inside))] == round(group.share * models.count)
        outcomes = table.y if table.schema.classes is None else table.labels == group.label
        mean = np.average(outcomes[inside], weights=table.row_weights[inside])
        assert group.rows == group.test_rows == inside.sum()
        assert (group.outcome, group.test_outcome) == pytest.approx((mean, mean), abs=1e-9)


def test_bounds_never_lose_the_best_regression_tree():
    rng = np.random.default_rng(0)
    for n_columns, depth in [(6, 5), (35, 2), (17, 3)]:
        values = rng.normal(size=(100, 3))
        X = values[:, np.arange(n_columns) % 3] < rng.normal(scale=0.6, size=n_columns)
        y = values[:, 0] * values[:, 1] + values[:, 2]
        rule = brute_force.WeightedSquares(y[:, None], np.ones(100), grid_size(0.005, depth), 8, 2)
        best = brute_force.best_objective(X, np.arange(100), rule, Fraction(1, 200), depth)
        trees = RashomonTreeRegressor(0.005, 0, depth, min_leaf=8, shrinkage=2).fit(X, y)
        assert trees.best_objective_ == float(best)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_extreme_targets_and_weights():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (60, 4))
    y = X[:, 0] + rng.normal(0, 0.3, 60)
    plain, huge = (RashomonTreeRegressor(max_depth=2).fit(X, s * y).predict(X) for s in (1, 1e150))
    np.testing.assert_allclose(huge / 1e150, plain)
    light = RashomonTreeRegressor(0, 1, 1).fit(X, y, sample_weight=np.where(X[:, 1], 1e-20, 1))
    alone = light.models_.filter(uses=[1])[0]
    assert alone.leaf_values[0] == pytest.approx(y[X[:, 1] == 1].mean(), abs=0.001)
