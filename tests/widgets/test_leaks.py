import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rashowidgets as rw
from rashowidgets.table import Table
from rashowidgets.widgets.leaks import suspects


def noise(rows, columns=4, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, columns)))


def test_bands_bends_and_gaps_give_a_quantity_away_and_a_good_predictor_does_not():
    X = noise(500)
    y = X[0] + 0.6 * X.pop(1)
    X["band"] = pd.qcut(y, 12, labels=list("qwertyuiopas")).astype(str)
    X["bent"] = np.where(y > 0, y, 100 - y)
    assert suspects(Table.from_data(X, y, "regression")) == ["bent", "band"]


def test_a_column_that_is_filled_only_for_a_rare_class_is_found():
    X = noise(40_000)
    y = X.pop(0) > 3
    X["refund"] = X.pop(1).where(y)
    assert y.mean() < 0.002
    assert suspects(Table.from_data(X, y)) == ["refund"]


def test_what_only_tells_groups_apart_is_no_leak_once_they_are_named():
    people = noise(80).assign(ill=lambda frame: frame.pop(0) > 0)
    visits = people.loc[people.index.repeat(30)]
    X, y = visits.drop(columns="ill"), visits["ill"]
    assert suspects(Table.from_data(X, y, groups=np.arange(len(y)))) != []
    assert suspects(Table.from_data(X, y)) == []  # its rows are copies
    assert suspects(Table.from_data(X, y, groups=visits.index)) == []


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(6, 120), st.integers(0, 999), st.sampled_from(["classification", "regression"]))
def test_noise_is_never_suspected_though_the_rows_are_sorted_by_the_target(rows, seed, task):
    X = noise(rows, 400, seed).round(1)
    y = np.arange(rows) * 3 // rows
    assert suspects(Table.from_data(X, y, task)) == []


@pytest.mark.parametrize("copied", [True, False])
def test_an_explorer_warns_of_a_leak_in_a_search_of_the_users_own(copied):
    X, y = rw.datasets.load_boston()
    explorer = rw.explore(
        rw.SwagClassifier(max_size=1, cv=3).fit(X.assign(copy=y) if copied else X, y).models_
    )
    assert any("'copy' alone" in text for text in explorer.header.warnings) == copied
    explorer.close()
