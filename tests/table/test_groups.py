"""Copies, subjects and IDs: what is found, what is not, and the folds that follow."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import KFold

import rashowidgets as rw
from rashowidgets.table import Table
from rashowidgets.table.folds import hold_out, make_folds

pytestmark = pytest.mark.filterwarnings("ignore::rashowidgets.Notice")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def same_partition(one, other):
    return np.array_equal(pd.factorize(one)[0], pd.factorize(other)[0])


def beside_noise(name, cells, y=None, **options):
    rng = np.random.default_rng(1)
    X = pd.DataFrame({name: cells, "a": rng.normal(size=len(cells))})
    return Table.from_data(X, rng.integers(2, size=len(X)) if y is None else y, **options)


COPIED = {
    "measurements": lambda rng: rng.normal(size=(200, 5)),
    "one measurement": lambda rng: np.c_[rng.normal(size=200), rng.integers(2, size=(200, 2))],
    "gaps": lambda rng: np.where(rng.random((200, 9)) < 0.2, np.nan, rng.normal(size=(200, 9))),
    "many answers": lambda rng: rng.integers(2, size=(200, 30)),
    "genotypes": lambda rng: rng.integers(3, size=(200, 2000)),
}


@pytest.mark.parametrize("kind", COPIED)
@pytest.mark.parametrize("way", ["join", "bootstrap", "oversampling"])
def test_copies_are_found(rng, kind, way):
    X, y = COPIED[kind](rng), np.arange(200) < 20
    rows = {
        "join": np.arange(600) // 3,
        "bootstrap": rng.integers(200, size=200),
        "oversampling": np.r_[np.arange(200), rng.integers(20, size=160)],
    }[way]
    count = len(rows) - len(set(rows))
    with pytest.warns(rw.Notice, match=f"{count} rows are copies"):
        table = Table.from_data(X[rows], y[rows])
    assert same_partition(table.groups, rows)
    assert table.needs_groups


def test_copies_are_found_under_ids_of_their_own_or_with_other_targets(rng):
    rows = np.arange(300) // 3
    X = pd.DataFrame(rng.normal(size=(100, 4))[rows]).assign(id=range(300))
    assert same_partition(Table.from_data(X, rng.normal(size=300), "regression").groups, rows)


def test_a_measured_target_shows_copies_of_a_few_categories(rng):
    X, y, rows = rng.integers(2, size=(100, 4)), rng.normal(size=100), np.arange(300) // 3
    assert same_partition(Table.from_data(X[rows], y[rows], "regression").groups, rows)


def test_an_oversampled_class_is_found_among_chance_matches(rng):
    X, y = rng.integers(4, size=(2000, 7)), np.arange(2000) < 40
    rows = np.r_[np.arange(2000), np.arange(400) % 40]
    groups = Table.from_data(X[rows], y[rows]).groups
    assert (groups[2000:] == groups[rows[2000:]]).all()


def by_city(rng, n):
    return np.c_[rng.normal(size=(25, 4))[rng.integers(25, size=n)], rng.integers(2, size=n)]


BY_CHANCE = {
    "few categories": lambda rng, n: rng.integers(3, size=(n, 4)),
    "more categories": lambda rng, n: rng.integers(4, size=(n, 6)),
    "one-hot": lambda rng, n: np.eye(5)[rng.integers(5, size=(n, 3))].reshape(n, -1),
    "facts of a city": by_city,
    "age and its bands": lambda rng, n: rng.integers(18, 80, size=(n, 1)) // [1, 10, 40],
    "one column": lambda rng, n: rng.integers(100, size=(n, 1)),
    "rare words": lambda rng, n: rng.random((n, 40)) < 0.04,
}


@pytest.mark.parametrize("kind", BY_CHANCE)
@pytest.mark.parametrize("n", [200, 3000])
def test_rows_that_agree_by_chance_are_no_copies(rng, kind, n):
    X = BY_CHANCE[kind](rng, n)
    assert pd.DataFrame(X).duplicated().any()
    assert Table.from_data(X, rng.integers(2, size=n)).groups is None


def test_a_handful_of_copies_stay_together_and_leave_single_rows_usable(rng):
    X, y, rows = rng.normal(size=(200, 3)), np.arange(200) % 2, np.r_[np.arange(200), 7]
    table = Table.from_data(X[rows], y[rows])
    assert table.grouped_rows.tolist() == [7, 200]
    assert not table.needs_groups
    assert all((7 in test) == (200 in test) for _, test in make_folds(table, n_repeats=3))


SUBJECT = np.arange(300) // 3


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("patient_id", SUBJECT * 17),
        ("Subject", SUBJECT // 4),
        ("MRN", SUBJECT * 1e3),
        ("account", 10**17 + SUBJECT),
        ("who", [f"P{code:03}" for code in SUBJECT]),
    ],
)
def test_a_subject_is_left_out_and_kept_together(name, cells):
    with pytest.warns(rw.Notice, match=f"same '{name}'"):
        table = beside_noise(name, cells)
    assert table.schema.names == ("a",)
    assert same_partition(table.groups, np.asarray(cells))
    assert beside_noise(name, cells, keep=[name]).groups is None


def test_a_column_that_fixes_the_target_of_a_few_rows_each_is_a_subject(rng):
    y = rng.integers(2, size=100)[SUBJECT]
    for cells in (SUBJECT, [chr(0x4E00 + code) for code in SUBJECT]):
        assert same_partition(beside_noise("x", cells, y).groups, SUBJECT)
        assert beside_noise("x", cells).groups is None


@pytest.mark.parametrize(
    ("name", "levels"), [("city", 40), ("zip", 80), ("store_id", 12), ("subject", 10)]
)
def test_an_ordinary_category_is_no_subject(rng, name, levels):
    table = beside_noise(name, [f"c{code}" for code in rng.integers(levels, size=400)])
    assert (table.groups, table.schema.names) == (None, (name, "a"))


def test_codes_that_were_declared_a_category_are_one_unless_named_as_an_id():
    cells = pd.Categorical([f"P{code:03}" for code in SUBJECT])
    assert beside_noise("product", cells).groups is None
    assert same_partition(beside_noise("patient", cells).groups, SUBJECT)


def test_blank_placeholder_and_crossed_ids_make_no_giant_group(rng):
    ids = np.where(SUBJECT < 30, 0, np.where(SUBJECT < 40, np.nan, SUBJECT))
    X = {"user_id": ids, "item_id": rng.integers(30, size=300), "a": rng.normal(size=300)}
    table = Table.from_data(X, SUBJECT % 2)
    assert np.bincount(np.bincount(table.groups)).tolist() == [0, 120, 0, 60]


def test_given_groups_are_used_as_given():
    table = beside_noise("patient_id", SUBJECT, groups=np.arange(300) % 7)
    assert same_partition(table.given_groups, np.arange(300) % 7)


def test_a_splitter_that_parts_a_subject_is_named():
    with pytest.warns(rw.Notice, match="cv puts rows of a subject on both sides"):
        make_folds(beside_noise("patient_id", SUBJECT), KFold(5, shuffle=True, random_state=0))


def spread(span, low=0, seed=2):
    return low + np.random.default_rng(seed).choice(span, 300, replace=False)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        *((name, spread(10**6)) for name in ("MRN", "PATIENTID", "patient_nbr", "CustomerNumber")),
        ("x", np.arange(300)),
        ("x", np.arange(300.0)[::-1]),
        ("x", np.sort(spread(3000, low=5000))),
        ("x", spread(400)),
        ("x", spread(3000)),
        ("x", np.where(np.arange(300) == 0, np.nan, spread(300))),
        ("id", np.where(np.arange(300) == 9, np.nan, spread(10**6))),
        ("x", spread(10**15, low=4 * 10**15)),
        ("x", spread(300, low=4 * 10**18)),
        ("x", spread(10**9, low=5 * 10**10).astype(str)),
    ],
)
def test_counters_and_ids_are_left_out_also_beside_a_blank_target(name, cells):
    y = np.where(np.arange(300) == 40, np.nan, np.arange(300) >= 150)
    assert beside_noise(name, cells, y).schema.names == ("a",)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("x", spread(10**6, low=50_000)),
        ("x", np.sort(spread(10**6, low=50_000))),
        ("x", spread(3500, low=500)),
        ("LotArea", np.sort(spread(3500, low=500))),
        ("price", spread(2000)),
        ("start", np.sort(spread(10**4, low=1_700_000_000))),
        ("start", spread(10**10, low=1_700_000_000_000)),
        ("x", spread(10**6, low=10**6) * 1.1e15),
        *((name, spread(10**6)) for name in ("paid", "LIPID", "copy_number", "patients")),
    ],
)
def test_measurements_that_are_distinct_whole_numbers_stay(name, cells):
    assert beside_noise(name, cells).schema.names == (name, "a")


def test_ranks_stay_but_a_counter_that_was_copied_with_its_rows_does_not(rng):
    ranks = pd.DataFrame(rng.normal(size=(100, 5))).rank()
    assert not Table.from_data(ranks).left_out
    rows = rng.integers(100, size=300)
    X = pd.DataFrame({"n": range(100), "a": rng.normal(size=100)}).iloc[rows]
    assert list(Table.from_data(X, rows >= 50).left_out) == ["n"]


@given(st.integers(0, 99), st.integers(5, 400), st.sampled_from([0, 2, 4]), st.booleans())
def test_folds_keep_groups_whole_and_test_each_row_once(seed, n_groups, n_classes, is_pure):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.arange(n_groups).repeat(rng.geometric(0.3, n_groups)))
    y = (groups if is_pure else np.arange(len(groups))) % (n_classes or 10**6)
    task = "classification" if n_classes else "regression"
    table = Table.from_data(rng.normal(size=(len(y), 1)), y, task, groups)
    folds = make_folds(table, 5, seed)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(y)))
    for train, test in [*folds, hold_out(table, 0.25, seed)]:
        assert sorted([*train, *test]) == list(range(len(y)))
        assert len(test)
        assert set(groups[train]).isdisjoint(groups[test])


@pytest.mark.parametrize("n_groups", [200, 5000])
def test_grouped_folds_spread_a_rare_class_and_differ_between_repeats(rng, n_groups):
    groups = np.arange(n_groups).repeat(rng.integers(1, 4, n_groups))
    y = groups < n_groups / 10
    table = Table.from_data(rng.normal(size=(len(y), 1)), y, groups=groups)
    tests = [test for _, test in make_folds(table, None, 0, 5, 2)]
    counts = np.array([np.bincount(y[test]) for test in tests])
    assert np.abs(counts - np.bincount(y) / 5).max() <= 3
    assert len({tuple(test) for test in tests}) == 10
    assert np.abs(np.bincount(y[hold_out(table, 0.3)[1]]) - 0.3 * np.bincount(y)).max() <= 3
