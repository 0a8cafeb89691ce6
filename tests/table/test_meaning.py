"""What a column or a target means: codes, order, ticks, letter case, words among numbers."""

import datetime

import numpy as np
import pandas as pd
import pytest

import rashowidgets as rw
from rashowidgets.table import Table
from rashowidgets.table.target import looks_continuous

pytestmark = pytest.mark.filterwarnings("ignore::rashowidgets.Notice")

NOISE = np.random.default_rng(0).normal(size=120)
PRICES = ["TBD", "TBD", *(str(100 + 5 * (i % 60)) for i in range(118))]


def table_of(cells, name="x"):
    return Table.from_data(pd.DataFrame({name: cells}))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("zip_code", ["10115", "80331", "50667"]),
        ("PostalCode", [10115, 80331, 50667]),
        ("zip", [*map(str, range(10_000, 10_030)), "SW1A1AA"]),
        ("diag_1", [*map(str, range(400, 430)), "250.01", "V57"]),
        ("version", ["1.1", "1.10", "1.2"]),
    ],
)
def test_codes_are_categories(name, cells):
    (variable,) = table_of(cells * 4, name).schema.variables
    assert sorted(variable.categories) == sorted(cells)


@pytest.mark.parametrize("name", ["lines_of_code", "zipper", "phone"])
def test_counts_under_similar_names_are_quantities(name):
    assert table_of([120, 350, 80] * 4, name).schema.variables[0].kind == "numeric"


def test_postal_codes_with_a_few_letters_are_learned_from_in_labeling():
    codes = [*map(str, range(20_000, 20_028)), "H2X1Y4", "M5V2T6"] * 4
    learner = rw.ActiveLearner({"zip": codes, "x": NOISE}, ["a", "b"], path=":memory:")
    assert len(learner.table.schema.variables[0].categories) == 30


@pytest.mark.parametrize("name", ["PATIENTID", "patient_nbr", "CustomerNumber", "MRN"])
def test_whole_numbers_under_the_name_of_an_id_are_left_out(name):
    ids = np.random.default_rng(1).choice(900_000, 120, replace=False)
    assert Table.from_data({name: ids, "x": NOISE}).left_out == {name: "an ID"}


def test_the_notice_names_every_column_that_is_left_out():
    constants = {f"c{i}": 0 for i in range(30)}
    (notice,) = Table.from_data(pd.DataFrame({"x": NOISE, **constants})).notices
    assert all(repr(name) in notice for name in constants)


def test_an_ordered_category_is_split_at_a_threshold():
    levels, codes = ["none", "low", "some", "much", "most", "all"], np.arange(120) % 6
    X = pd.DataFrame({"dose": pd.Categorical.from_codes(codes, levels, ordered=True), "x": NOISE})
    models = rw.RashomonTreeClassifier(max_depth=2).fit(X, codes > 2).models_
    assert (models[0].error, models[0].size) == (0, 2)
    assert "dose <= some" in str(models[0])


@pytest.mark.parametrize(
    "cells", [["6:30", "18:00"], ["6:30 AM", "6:00 pm"], [datetime.time(6, 30), datetime.time(18)]]
)
def test_a_time_of_day_is_a_quantity(cells):
    table = table_of(cells)
    assert table.values[:, 0].tolist() == [6.5, 18]
    assert table.schema.variables[0].format(6.5) == "06:30"


@pytest.mark.parametrize("mark", ["x", "Yes", 1, True])
def test_a_tick_column_is_yes_or_no(mark):
    table = table_of([mark, None, mark])
    assert (table.values[:, 0].tolist(), table.n_missing) == ([1, 0, 1], 0)
    assert table.schema.rows({"x": [None, mark, "no"]}).column(0).tolist() == [0, 1, 0]
    assert table.rows().frame["x"].dropna().to_dict() == {0: mark, 2: mark}


@pytest.mark.parametrize("trained", [["No", "Yes"], [False, True], [0, 1], ["N", "Y"]])
@pytest.mark.parametrize("given", [["no", "YES"], [False, True], [0, 1], ["n", "y"]])
def test_yes_and_no_are_matched_in_any_form(trained, given):
    assert table_of(trained).schema.rows({"x": given}).column(0).tolist() == [0, 1]


def test_short_answers_in_two_cases_are_one():
    assert table_of(["No", "no", "No", "m", "M", "m"]).schema.variables[0].categories == ("No", "m")


def test_a_column_of_nothing_but_unseen_values_is_refused():
    schema = table_of(["red", "blue"]).schema
    assert schema.rows({"x": ["rot"]}).column(0).tolist() == [-1]
    with pytest.raises(ValueError, match=r"'x' holds 'rot'.*'red'"):
        schema.rows({"x": ["rot", "blau"] * 10}).column(0)


@pytest.mark.parametrize(("odd", "usual"), [("Yes", "yes"), ("No", "no"), ("yes ", "yes")])
def test_one_class_in_two_spellings_is_one_class(odd, usual):
    y = ["yes", "no"] * 59 + [odd, "no"]
    with pytest.warns(rw.Notice, match=f"{odd!r} as {usual!r}"):
        table = Table.from_data(NOISE[:, None], y)
    assert table.labels.tolist() == [*y[:-2], usual, "no"]
    assert len(Table.from_data(NOISE[:, None], pd.Categorical(y)).schema.classes) == 3


def test_labeling_starts_from_one_class_in_two_spellings():
    learner = rw.ActiveLearner({"x": NOISE[:4]}, y=["yes", "Yes", "yes", "no"], path=":memory:")
    assert learner.labels.tolist() == ["yes", "yes", "yes", "no"]


def test_prices_with_a_word_among_them_are_never_classes():
    assert looks_continuous(pd.Series(PRICES))
    with pytest.raises(ValueError, match=r"continuous.*SwagRegressor"):
        Table.from_data(NOISE[:, None], PRICES)
    with pytest.warns(rw.Notice, match="'TBD'"):
        table = Table.from_data(NOISE[:, None], PRICES, "regression")
    assert table.y.tolist() == list(map(float, PRICES[2:]))
    with pytest.raises(ValueError, match="'<5'"):
        Table.from_data(NOISE[:, None], ["<5", *PRICES[1:]], "regression")
    assert not looks_continuous(pd.Series(["1", "2", "3", "other"] * 30))
