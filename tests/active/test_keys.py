"""Each label finds its own row, however the table is read again."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rashowidgets import ActiveLearner
from rashowidgets.active.store import canonical
from rashowidgets.active.store.keys import KeyedTable
from tests.active.helpers import labeled

pytestmark = pytest.mark.filterwarnings("ignore::rashowidgets.runtime.notices.Notice")


def mixed_table(n=40):
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "real": rng.normal(size=n) * 10.0 ** rng.integers(-3, 6, n),
            "count": rng.integers(0, 5, n),
            "gappy": np.where(rng.random(n) < 0.3, np.nan, rng.integers(0, 9, n)),
            "word": rng.choice(np.array(["red", "grün", None, "a,b"], dtype=object), n),
            "flag": rng.random(n) < 0.5,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 99, n), unit="D"),
            7: rng.choice(["007", "010", "5"], n),
        }
    )


def through_csv(X, **options):
    return pd.read_csv(io.StringIO(X.to_csv(index=False)), **options)


def through_xlsx(X):
    X.to_excel("table.xlsx", index=False)
    return pd.read_excel("table.xlsx")


REREAD = {
    "csv": through_csv,
    "csv as text": lambda X: through_csv(X, dtype=str, keep_default_na=False),
    "csv into arrow": lambda X: through_csv(X, engine="pyarrow", dtype_backend="pyarrow"),
    "xlsx": through_xlsx,
    "nullable": lambda X: X.convert_dtypes(),
    "arrow": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda X: X.astype(object),
    "narrow": lambda X: X.astype({"real": "float32", "count": "int8", "flag": "uint8"}),
    "floats": lambda X: X.astype({"count": float, "flag": float, "day": "datetime64[ms]"}),
    "categories": lambda X: X.astype({"word": "category", "count": "category", 7: "category"}),
    "polars": lambda X: pl.from_pandas(X.rename(columns=str)),
    "columns reordered and added": lambda X: X.iloc[:, ::-1].assign(extra=X["count"] * 2),
}


@pytest.mark.parametrize("how", REREAD)
@pytest.mark.parametrize("backward", [False, True])
def test_labels_follow_their_rows_through_other_dtypes_and_order(how, backward):
    X = mixed_table()
    order = np.random.default_rng(2).permutation(len(X))
    versions = [(X, np.arange(len(X))), (REREAD[how](X.iloc[order]), order)]
    (first, first_ids), (second, second_ids) = versions[
        :: -1 if backward and "add" not in how else 1
    ]
    before = ActiveLearner(first, [0, 1, 2], check_share=0.3)
    for row in range(25):
        before.teach(row, int(first_ids[row]) % 3)

    after = ActiveLearner(second, [0, 1, 2], check_share=0.3)
    assert after.path == before.path
    found = {second_ids[row]: label for row, label in enumerate(after.labels) if label is not None}
    assert found == {id: id % 3 for id in first_ids[:25]}
    assert set(second_ids[after.status["reserved"]]) == set(first_ids[before.status["reserved"]])


def test_labels_of_absent_rows_stay_in_the_file(loans):
    X, y = loans
    learner = ActiveLearner(X[:200], ["good", "bad"])
    for row in range(0, 200, 10):
        learner.teach(row, y[row])
    later = ActiveLearner(X[100:], ["good", "bad"])
    assert labeled(later) == y[100:200:10].to_dict()
    assert later.history["row"].isna().sum() == 10
    later.teach(150, y[250])
    assert labeled(ActiveLearner(X, ["good", "bad"])) == y[[*range(0, 200, 10), 250]].to_dict()


@pytest.mark.parametrize(
    "values",
    [1e9 + np.arange(6) / 8, 2**60 + np.arange(6), ["1.1", "1.10", "01.1", "NA", "None", ""]],
)
def test_nearly_equal_rows_never_trade_labels(values):
    X = pd.DataFrame({"x": pd.Categorical(values) if isinstance(values, list) else values})
    learner = ActiveLearner(X, path="labels.sqlite")
    for row in (0, 1, 3):
        learner.teach(row, row)
    assert labeled(ActiveLearner(X[::-1], path="labels.sqlite")) == {0: 0, 1: 1, 3: 3}
    assert labeled(ActiveLearner(X.iloc[[2, 1, 4, 5]], path="labels.sqlite")) == {1: 1}


def test_an_id_survives_edited_values(loans):
    X = loans[0].assign(loan=np.arange(300) * 7 + 10**15)
    ActiveLearner(X, ["good", "bad"], id="loan").teach(5, "bad")
    edited = X.assign(Age=X["Age"] + 1, loan=X["loan"].astype(str)).drop(columns="Debt")[::-1]
    learner = ActiveLearner(edited, ["good", "bad"], id="loan")
    assert labeled(learner) == {5: "bad"}
    assert "loan" not in learner.table.schema.names


@pytest.mark.parametrize(("ids", "why"), [([1, 2, 1], "repeats 1"), ([1, None, 3], "missing")])
def test_ids_must_tell_rows_apart(ids, why):
    with pytest.raises(ValueError, match=why):
        ActiveLearner(pd.DataFrame({"key": ids, "x": [1, 5, 2]}), id="key")


def test_rows_that_hold_images_or_lists_are_known_by_their_content():
    def table():
        return pd.DataFrame({"image": [np.full((40, 40), n) for n in range(4)], "tags": [[1]] * 4})

    ActiveLearner(table(), ["a"]).teach(1, "a")
    assert labeled(ActiveLearner(table()[::-1], ["a"])) == {1: "a"}


def test_the_hash_is_the_documented_one():
    assert canonical.mix(np.zeros(1, np.uint64))[0] == 0xE220A8397B1DCDAF  # SplitMix64 from seed 0
    assert canonical.text_code("abc") == 0xBA7816BF8F01CFEA  # the start of its SHA-256
    codes = canonical.cell_codes([1, " 1.0", True, None, "n/a", "1970-01-02", -0.0], coarse=True)
    assert codes.tolist() == [*[0x3FF0 << 48] * 3, *[2**64 - 1] * 2, 86_400 * 10**6, 0]


CELLS = st.one_of(
    st.none(), st.integers(-2, 2), st.floats(allow_infinity=False), st.text(max_size=3)
)


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=8), st.randoms())
def test_every_stored_row_is_found_once_in_a_shuffled_table(rows, random):
    frame = pd.DataFrame(rows * 2, columns=["a", "b"], dtype=object)
    stored = KeyedTable(frame).keys(["a", "b"]).stored(range(len(frame)))
    shuffled = frame.sample(frac=1, random_state=random.randrange(99))
    found = KeyedTable(shuffled).keys(["a", "b"]).locate(stored)
    assert sorted(found) == list(range(len(frame)))
    assert shuffled.iloc[found].fillna("gap").to_numpy().tolist() == (
        frame.fillna("gap").to_numpy().tolist()
    )
