import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.tree import DecisionTreeClassifier

import rashowidgets as rw
from rashowidgets.splits.binning import choose_splits
from rashowidgets.table import Table


def rules(X, y=None, **settings):
    return [split.rule for split in choose_splits(Table.from_data(pd.DataFrame(X), y), **settings)]


def test_rules_read_in_the_users_terms():
    X = {
        "age": [30, 31, 32, np.nan],
        "home": ["rent", "own", "rent", "other"],
        "sex": ["f", "m", "m", "f"],
        "member": [True, False, True, True],
        "flag": [0, 1, 1, 0],
        "since": pd.to_datetime(["2024-01-01", "2024-01-01", "2024-01-02", "2024-01-02"]),
    }
    assert rules(X, [0, 0, 1, 1]) == [
        *("age <= 30.5", "age <= 31.5", "age is missing"),
        *("home is other", "home is own", "home is rent"),
        *("sex is m", "member is True", "flag is 1", "since <= 2024-01-01"),
    ]


def test_quantile_bins_are_one_hot_and_even():
    table = Table.from_data(pd.DataFrame({"x": np.arange(1, 91) * 1.0 + 0.5}))
    splits = choose_splits(table, "quantiles")
    assert [split.rule for split in splits] == ["x <= 31", "31 < x <= 61", "x > 61"]
    answers = splits.answers(table.values)
    assert answers.sum(axis=0).tolist() == [30, 30, 30]
    assert (answers.sum(axis=1) == 1).all()


def test_own_cuts_are_kept_as_given():
    X, y = {"age": [10, 20, 70, 80], "n": [1, 2, 3, 9]}, [0, 1, 1, 0]
    assert rules(X, y, cuts={"age": [65, 18]}, max_splits=2 + 1)[:2] == ["age <= 18", "age <= 65"]
    bins = rules(X, y, cuts={"age": [18, 65]}, binning="quantiles")
    assert bins[:3] == ["age <= 18", "18 < age <= 65", "age > 65"]


@given(st.lists(st.floats(-1e300, 1e300), min_size=2, max_size=2, unique=True))
def test_a_printed_threshold_separates_any_two_numbers(pair):
    low, high = sorted(pair)
    (rule,) = rules({"x": [low, high]}, [0, 1])
    assert rule == "x is 1" or low <= float(rule.removeprefix("x <= ")) < high


def test_thresholds_that_matter_only_after_another_split_are_found():
    X = pd.DataFrame(np.random.default_rng(0).uniform(size=(3000, 10)))
    y = np.where(X[0] < 0.37, X[1] < 0.13, X[2] > 0.81)
    assert rw.RashomonTreeClassifier().fit(X, y).models_[0].error_rate < 0.004


def test_columns_that_are_useless_alone_are_cut_at_their_median():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 30)))
    y = (X[3] > 0) ^ (X[17] > 0)
    best = rw.RashomonTreeClassifier(0.01).fit(X, y).models_[0]
    assert best.variables == (3, 17)
    assert best.error <= ((X[3] > X[3].median()) ^ (X[17] > X[17].median()) != y).mean() + 0.01


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
def test_the_best_tree_is_as_good_as_any_pruned_cart(load):
    X, y = load(return_X_y=True)
    carts = [
        DecisionTreeClassifier(max_depth=4, max_leaf_nodes=n, random_state=0).fit(X, y)
        for n in range(2, 12)
    ]
    least = min(1 - cart.score(X, y) + 0.01 * cart.get_n_leaves() for cart in carts)
    assert rw.RashomonTreeClassifier(0.01).fit(X, y).best_objective_ <= least + 1e-12


def test_a_wide_table_is_screened_with_a_notice():
    X = np.random.default_rng(0).normal(size=(60, 2000))
    with pytest.warns(rw.Notice, match="leaves out 1,872 variables.*max_splits"):
        trees = rw.RashomonTreeClassifier(max_depth=2).fit(X, X[:, 1234] > 0)
    assert trees.models_[0].variables == (1234,)


def test_missing_cells_and_unseen_categories_take_their_branches():
    X = pd.DataFrame({"pay": [np.nan, np.nan, 1, 2, 3, 4] * 5, "home": list("aabbab") * 5})
    tree = rw.RashomonTreeClassifier(0.01).fit(X, X["pay"].isna()).models_[0]
    assert tree.rules() == ["if pay is missing then True", "if pay is not missing then False"]
    X["home"] = list("abcabc") * 5
    tree = rw.RashomonTreeClassifier().fit(X, X["home"] == "b").models_[0]
    new = pd.DataFrame({"home": ["b", "new", None]})
    assert tree.predict(new).tolist() == [True, False, False]


@pytest.fixture
def tree():
    X = pd.DataFrame({'a "b" \\': [1, 1, 1, 5, 5, 5, 5, 5], "c": list("xyxxxyyy")})
    y = ["no", "no", "no", "no", "no", "yes", "yes", "no"]
    return rw.RashomonTreeClassifier(0.01).fit(X, y).models_.filter(prefix=[("", 0)])[0]


def test_exports(tree):
    assert tree.rules() == [
        'if a "b" \\ <= 3 then no',
        'if a "b" \\ > 3 and c is y then yes',
        'if a "b" \\ > 3 and c is x then no',
    ]
    root = json.loads(tree.to_json())
    assert (root["classes"], root["rows"], root["counts"]) == (["no", "yes"], 8, [6, 2])
    assert root["no"]["yes"] == {"rows": 3, "counts": [1, 2], "prediction": "yes"}
    assert r'0 [label="a \"b\" \\ <= 3\n8 rows"];' in tree.to_dot()
    assert tree.to_dot().count("->") == 4


def test_probabilities_are_the_class_shares_of_the_leaf(tree):
    new = pd.DataFrame({'a "b" \\': [0, 9], "c": ["y", "y"]})
    np.testing.assert_allclose(tree.predict_proba(new), [[1, 0], [1 / 3, 2 / 3]])
    assert tree.leaf_of(new).tolist() == [0, 1]


def test_many_levels_split_into_groups_unless_they_are_noise():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.choice(list("abcdefghij"), 600) for name in ("job", "noise")})
    y = X["job"].isin(list("bcfh")) + rng.normal(0, 0.3, 600)
    X.loc[:5, "job"] = None
    trees = rw.RashomonTreeRegressor(0.05, max_depth=2).fit(X, y)
    assert {split.variable for split in trees.splits_ if split.levels} == {"job"}
    conditions = [rule.partition(" then")[0] for rule in trees.models_[0].rules()]
    assert conditions == ["if job is in {b, c, f, h}", "if job is not in {b, c, f, h} or missing"]
    new = pd.DataFrame({"job": ["c", "a", "new", None]})
    assert trees.models_[0].leaf_of(new).tolist() == [0, 1, 1, 1]


def test_thresholds_move_to_where_good_trees_need_them():
    X = pd.DataFrame(np.random.default_rng(0).uniform(size=(2000, 12)))
    y = (X[3] > 0.5) ^ (X[7] > 0.46)
    trees = rw.RashomonTreeClassifier(0.01, loss="brier", max_depth=2, n_cuts=1).fit(X, y)
    unmoved = rw.RashomonTreeClassifier(0.01, max_depth=2, n_cuts=1).fit(X, y)
    assert trees.models_[0].error_rate < 0.002 < 0.02 < unmoved.models_[0].error_rate


def test_missing_cells_join_the_side_that_they_resemble():
    pay = pd.Series(np.arange(200.0)).mask(lambda pay: pay % 5 == 0)
    trees = rw.RashomonTreeRegressor(0.01, max_depth=1).fit(pay.to_frame("pay"), 10.0 * (pay > 121))
    assert trees.models_[0].rules() == [
        "if pay > 121.5 then 10.00 (63 rows)",
        "if pay <= 121.5 or missing then 0.00 (137 rows)",
    ]
