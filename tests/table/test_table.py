import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import KFold

import rashowidgets as rw
from rashowidgets.table import Table
from rashowidgets.table.design import medians
from rashowidgets.table.folds import make_folds

NAN = np.nan
NOISE = np.random.default_rng(0).normal(size=60)


def encoded(cells):
    return Table.from_data(pd.DataFrame({"x": cells})).values[:, 0]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ([" 3.5", "2", "n/a"], [3.5, 2, NAN]),
        (["1,5", "2", ""], [1.5, 2, NAN]),
        (["1.234,5", "7"], [1234.5, 7]),
        (["1,234.5", "(7)"], [1234.5, -7]),
        (["12 %", "0.5%"], [12, 0.5]),
        ([1, "2.5", None], [1, 2.5, NAN]),
        ([Decimal("1.5"), Decimal(2), None], [1.5, 2, NAN]),
        ([True, False, None], [1, 0, NAN]),
        (pd.array([1, 2, None], dtype="int64[pyarrow]"), [1, 2, NAN]),
        (pd.array([1, 2, None], dtype="Int8"), [1, 2, NAN]),
        (["1970-01-02", "1970-01-03 12:00"], [1, 2.5]),
        (["13/01/1970", "02/01/1970"], [12, 1]),
        ([datetime.date(1970, 1, 2), datetime.date(1970, 1, 5), None], [1, 4, NAN]),
        (pd.to_datetime(["1970-01-02T01:00+01:00", "1970-01-03T01:00+01:00"]), [1, 2]),
        (pd.to_timedelta(["12h", "48h", None]), [0.5, 2, NAN]),
        (["rent", "Rent ", "own", "rent", " "], [1, 1, 0, 1, NAN]),
        (["AA", "Aa", "aa"], [0, 1, 2]),
        (["1", "2", "4+"], [0, 1, 2]),
        (["36 months", "60 months"], [0, 1]),
        (pd.Categorical(["b", "a"], categories=["c", "b", "a"]), [0, 1]),
    ],
)
def test_cells_become_the_right_values(cells, values):
    np.testing.assert_array_equal(encoded(cells), values)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["1,234", "2,500"], "ambiguous"),
        (["1,5", "2.5"], "mixes decimal"),
        (["5%", "0.1"], "mixes units"),
        (["01/02/2024", "03/04/2024"], "ambiguous"),
        ([*map(str, NOISE), "<0.5"], "'<0.5'"),
        (["1.5", "inf"], "infinite"),
        ([f"{i / 2} kg" for i in range(30)] * 3, "unit 'kg'"),
    ],
)
def test_doubtful_text_is_refused_by_name(cells, cause):
    with pytest.raises(ValueError, match=f"'x'.*{cause}"):
        encoded(cells)


def test_counters_are_left_out_but_measurements_and_kept_columns_are_not():
    rng = np.random.default_rng(1)
    X = pd.DataFrame(
        {
            "shuffled": rng.permutation(60),
            "patient_id": rng.choice(10**6, 60, replace=False),
            "salary": rng.choice(10**6, 60, replace=False),
            "year": np.arange(1960, 2020),
            "pixels": [np.zeros(2)] * 60,
            "ticked": ["x", None] * 30,
        }
    )
    with pytest.warns(rw.Notice):
        table = Table.from_data(X, keep=["year"])
    assert table.schema.names == ("salary", "year", "ticked")


def test_categories_match_across_dtypes():
    schema = Table.from_data(pd.DataFrame({"x": pd.Categorical([1, 2])})).schema
    rows = schema.rows(pd.DataFrame({"x": ["2", 1.0, 7, None]}))
    np.testing.assert_array_equal(rows.column(0), [1, 0, -1, NAN])


def test_wide_and_long_tables():
    rng = np.random.default_rng(0)
    for shape in [(30, 50_000), (1_000_000, 2)]:
        values = rng.normal(size=shape)
        np.testing.assert_array_equal(Table.from_data(values, values[:, 0] > 0).values, values)


@given(st.lists(st.floats(-1e6, 1e6) | st.just(NAN), max_size=9))
def test_medians_equal_numpy(cells):
    column = np.array([1.0, *cells])
    assert medians(column[:, None])[0] == np.nanmedian(column)


def test_default_folds_keep_groups_whole():
    table = Table.from_data(NOISE[:, None], [0, 1] * 30, groups=np.arange(60) // 4)
    folds = make_folds(table, n_repeats=2)
    assert np.bincount(np.concatenate([test for _, test in folds])).tolist() == [2] * 60
    assert all(set(table.groups[a]).isdisjoint(table.groups[b]) for a, b in folds)


def test_a_small_class_means_fewer_folds():
    table = Table.from_data(NOISE[:, None], ["rare"] * 4 + ["common"] * 56)
    with pytest.warns(rw.Notice, match="4 folds.*'rare'"):
        assert len(make_folds(table)) == 4


def test_listed_folds_refer_to_the_rows_as_given():
    with pytest.warns(rw.Notice):
        table = Table.from_data(NOISE[:, None], [None] * 5 + [0, 1, 1, 0, 1] * 11)
    folds = make_folds(table, KFold(3).split(NOISE))
    np.testing.assert_array_equal(table.values[folds[0][1], 0], NOISE[5:20])


def test_an_id_with_a_letter_among_numbers_is_left_out_and_not_refused():
    with pytest.warns(rw.Notice, match="'ID' \\(an ID"):
        table = Table.from_data({"ID": [*map(str, range(30)), "15A"], "x": np.arange(31) / 2})
    assert table.schema.names == ("x",)
