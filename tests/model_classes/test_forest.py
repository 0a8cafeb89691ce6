import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from rashowidgets.solvers.forest import ensemble as solver
from rashowidgets.solvers.forest.ensemble import Forest
from rashowidgets.solvers.forest.growth import draw_bag
from rashowidgets.swag.learners import forest as learners
from rashowidgets.swag.learners.forest import ForestClassifier, ForestRegressor
from tests.model_classes.references import (
    every_column,
    final_model,
    folds_of,
    held_out_by,
    preparation,
    problem_of,
    untidy_table,
)


def first_bag(X, y, n_classes, seed):
    training = solver.sort_terms(X.T, y, n_classes)
    scratch, _ = solver._allocate(training, n_classes)
    draw_bag(training, scratch, solver.tree_seeds(seed, 1)[0])
    return scratch.weight


@given(
    seed=st.integers(0, 10**6),
    n_rows=st.sampled_from([2, 9, 64, 65, 200, 4500]),
    n_classes=st.sampled_from([0, 2, 4]),
    levels=st.sampled_from([1, 3, 40, 10_000]),
)
def test_on_one_column_a_tree_is_scikit_learns_on_the_same_bag(seed, n_rows, n_classes, levels):
    rng = np.random.default_rng(seed)
    X = rng.integers(levels, size=(n_rows, 1)).astype(float)
    y = rng.integers(n_classes, size=n_rows) if n_classes else rng.normal(size=n_rows)
    new = rng.integers(-1, levels + 1, size=(100, 1)) + 0.25
    weights = first_bag(X, y, n_classes, seed)
    assert weights.sum() == n_rows
    predicted = Forest.fit(X, y, n_classes, n_trees=1, seed=seed).predict(new)
    if n_classes:
        tree = DecisionTreeClassifier().fit(X, y, sample_weight=weights)
        np.testing.assert_allclose(predicted[:, tree.classes_], tree.predict_proba(new), atol=1e-12)
    else:
        tree = DecisionTreeRegressor().fit(X, y, sample_weight=weights)
        np.testing.assert_allclose(predicted, tree.predict(new), atol=1e-12)


@given(
    seed=st.integers(0, 10**6),
    n_rows=st.sampled_from([1, 9, 70]),
    n_terms=st.sampled_from([1, 3]),
    n_classes=st.sampled_from([0, 2, 4]),
    levels=st.sampled_from([1, 4, 1000]),
)
def test_held_out_rows_get_what_the_stored_forest_predicts(
    seed, n_rows, n_terms, n_classes, levels
):
    rng = np.random.default_rng(seed)
    X = rng.integers(levels, size=(n_rows + 30, n_terms)).astype(float)
    y = rng.integers(n_classes, size=len(X)) if n_classes else rng.integers(99, size=len(X))
    training = solver.sort_terms(X.T, y, n_classes)._replace(
        rows=np.arange(n_rows, dtype=np.uint32), bag_size=n_rows
    )
    training = training._replace(terms=solver.sort_terms(X[:n_rows].T, y[:n_rows], n_classes).terms)
    seeds, held_out = solver.tree_seeds(seed, 5), np.arange(n_rows, len(X))
    predicted = solver.predict_held_out(training, n_classes, held_out, seeds)
    stored = Forest.fit(X[:n_rows], y[:n_rows], n_classes, 5, seed).predict(X[held_out])
    np.testing.assert_allclose(predicted, np.atleast_2d(stored.T)[-len(predicted) :], atol=1e-9)


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize("seed", range(4))
def test_the_first_cut_is_the_best(n_classes, seed):
    X, y = untidy_table(300, n_classes, seed)
    X = X[["b", "noise"] if n_classes == 0 else ["b"]].to_numpy()
    X = X - X.mean(axis=0)
    nodes = Forest.fit(X, y, n_classes, n_trees=1, seed=seed).nodes
    stump = (DecisionTreeClassifier if n_classes else DecisionTreeRegressor)(max_depth=1)
    stump.fit(X, y, sample_weight=first_bag(X, y, n_classes, seed))
    assert nodes.term[0] == stump.tree_.feature[0]
    assert nodes.threshold[0] == pytest.approx(stump.tree_.threshold[0], abs=1e-4)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_out_of_bag_predictions_are_scikit_learns_within_sampling_noise(n_classes):
    X, y = untidy_table(100, n_classes)
    rows = np.arange(100)
    problem = problem_of(X, y, [(rows, rows)], out_of_bag=True)
    ours = (ForestClassifier if n_classes else ForestRegressor)(problem).held_out(every_column(X))
    reference = RandomForestClassifier if n_classes else RandomForestRegressor
    theirs = reference(500, oob_score=True, random_state=0).fit(preparation(X).fit_transform(X), y)
    if n_classes:
        expected, unit = theirs.oob_decision_function_.T[-ours.shape[2] :], 1
    else:
        expected, unit = theirs.oob_prediction_, y.std()
    # Two of scikit-learn's own forests differ by about 0.035, and by 0.06 for numbers.
    assert np.abs(ours[0, 0] - expected).mean() < unit * (0.045 if n_classes else 0.075)


def test_held_out_predictions_are_scikit_learns_within_sampling_noise():
    X, y = untidy_table(120, 2)
    folds = folds_of(X, 2)
    ours = ForestClassifier(problem_of(X, y, folds)).held_out(every_column(X))[0, 0, 0]
    theirs = held_out_by(
        [RandomForestClassifier(500, random_state=0)], "predict_proba", X, y, folds
    )
    assert np.abs(ours - theirs[0, 1]).mean() < 0.025


@pytest.mark.parametrize("n_classes", [1, 2, 3])
def test_the_trees_votes_add_up_to_the_forests(n_classes):
    rng = np.random.default_rng(0)
    X, y, new = rng.normal(size=(50, 3)), np.arange(50) % n_classes, rng.normal(size=(2500, 3))
    forest = Forest.fit(X, y, n_classes, n_trees=7)
    shares = np.eye(n_classes)[forest.predict_by_tree(new)].mean(axis=0)
    np.testing.assert_allclose(forest.predict(new), shares, atol=1e-12)
    with pytest.raises(ValueError, match="fitted on 3 columns"):
        forest.predict(new[:, :2])


@given(
    seed=st.integers(0, 10**6),
    n_classes=st.sampled_from([2, 5]),
    levels=st.sampled_from([1, 3, 1000]),
    n_new=st.sampled_from([70, 1024, 1500]),
)
def test_votes_by_bits_equal_those_of_each_row_by_itself(seed, n_classes, levels, n_new):
    rng = np.random.default_rng(seed)
    X, new = rng.integers(levels, size=(90, 3)), rng.integers(2 * levels, size=(n_new, 3)) / 2
    forest = Forest.fit(X, rng.integers(n_classes, size=90), n_classes, n_trees=8, seed=seed)
    by_row = forest._sum_leaves(1, new.T.copy())[:, 0] / 8
    np.testing.assert_allclose(forest.predict(new)[:, -by_row.shape[1] :], by_row, atol=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_a_tree_on_the_levels_of_a_category_is_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    codes, number = rng.integers(12, size=400), rng.normal(size=400)
    X, y = np.c_[np.eye(12)[codes], number], codes + number + rng.normal(size=400)
    assert solver.sort_terms(X.T, y, 0).is_level.sum() == 12
    nodes, bag = Forest.fit(X, y, n_trees=1, seed=seed).nodes, first_bag(X, y, 0, seed)
    theirs = DecisionTreeRegressor(max_depth=4).fit(X, y, sample_weight=bag).predict(X)
    reached = np.zeros(len(X), int)
    for _ in range(4):
        goes_right = X[np.arange(len(X)), nodes.term[reached]] > nodes.threshold[reached]
        reached = np.where(nodes.left[reached], nodes.left[reached] + goes_right, reached)
    np.testing.assert_allclose(nodes.value[reached, 0][bag > 0], theirs[bag > 0])


def test_terms_that_are_all_zero_are_never_cut():
    X = np.c_[np.zeros((20, 6)), np.arange(20)]
    nodes = Forest.fit(X, np.arange(20) % 2, 2, n_trees=20).nodes
    assert set(nodes.term[nodes.left > 0]) == {6}


def test_the_order_of_the_columns_changes_no_prediction():
    rng = np.random.default_rng(0)
    X, y, new = rng.normal(size=(60, 5)), np.arange(60) % 2, rng.normal(size=(30, 5))
    forward, backward = (
        Forest.fit(X[:, ::way], y, 2, 20).predict(new[:, ::way]) for way in (1, -1)
    )
    np.testing.assert_array_equal(forward, backward)


def test_a_library_keeps_few_trees_and_regrows_the_same(monkeypatch):
    monkeypatch.setattr(learners, "_MOST_BYTES_OF_TREES", 1)
    X, y = untidy_table(80, 2)
    learner = ForestClassifier(problem_of(X, y, []))
    first, second = final_model(learner, X), final_model(learner, X)
    expected, grown = first.predict_proba(X), first.forest
    assert first.forest is grown
    assert len(pickle.dumps(first)) < grown.nbytes / 10
    second.predict(X)
    assert first.forest is not grown
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(first)).predict_proba(X), expected)
