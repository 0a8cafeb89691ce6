"""Labels stay on their rows through what people do between sittings, and on no others."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rashowidgets as rw
from rashowidgets import ActiveLearner
from rashowidgets.active import LabelFileError
from rashowidgets.active.store.likeness import resembles
from tests.active.helpers import in_memory, labeled

pytestmark = pytest.mark.filterwarnings("ignore::rashowidgets.runtime.notices.Notice")

CLASSES = ["a", "b", "c"]
ROWS = range(0, 100, 5)
WANTED = {row: CLASSES[row % 3] for row in ROWS}
WORDS = ["late", "parcel", "refund", "thanks", "broken", "never", "again", "price", "great", "why"]


def texts(seed, n=100):
    return [" ".join(words) for words in np.random.default_rng(seed).choice(WORDS, (n, 8))]


def orders(seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "order": np.arange(5001, 5101),
            "when": pd.Timestamp("2024-01-03") + pd.to_timedelta(rng.integers(0, 10**7, 100), "s"),
            "amount": rng.normal(50, 20, 100),
            "weight": np.where(rng.random(100) < 0.3, np.nan, rng.random(100)),
            "height": rng.random(100),
            "shop": rng.choice(["north", "south", "east"], 100),
        }
    )


def label_some(X, **settings):
    learner = ActiveLearner(X, CLASSES, **settings)
    for row, label in WANTED.items():
        learner.teach(row, label)
    return learner


def corrected(X, name, value, row=5):
    X = X.copy()
    X.loc[row, name] = value
    return X


def as_a_spreadsheet_saves(X):
    when = [f"{t.month}/{t.day}/{t.year} {t.hour}:{t.minute:02}" for t in X["when"]]
    return X.assign(when=when, amount=X["amount"].round(8))


def through_json(X):
    return pd.read_json(
        io.StringIO(X.assign(when=X["when"].astype("M8[ms]").astype(int)).to_json())
    )


EDITS = {
    "spreadsheet": as_a_spreadsheet_saves,
    "minutes": lambda X: X.assign(when=X["when"].dt.floor("min")),
    "rounded": lambda X: X.round(dict.fromkeys(["amount", "weight", "height"], 3)),
    "filled": lambda X: X.fillna(0),
    "json": through_json,
    "corrected number": lambda X: corrected(X, "amount", 1.5),
    "corrected category": lambda X: corrected(X, "shop", "west"),
    "upper case": lambda X: X.assign(shop=X["shop"].str.upper()),
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("id", ["named", "named later", "unnamed", "absent"])
def test_labels_follow_an_edited_and_sorted_table(edit, id):
    X = orders().drop(columns=["order"] * (id == "absent"))
    first = label_some(X, id="order" if id == "named" else None)
    edited = EDITS[edit](X).sort_values("height")
    second = ActiveLearner(edited, CLASSES, id="order" if id.startswith("named") else None)
    assert (second.path, labeled(second), second.n_unmatched) == (first.path, WANTED, 0)


@pytest.mark.parametrize("edit", [lambda X: X.fillna(0), lambda X: X.round(1)])
def test_labels_follow_their_values_where_no_column_tells_rows_apart(loans, edit):
    X = loans[0].assign(
        Price=loans[0]["Price"] / 7, Age=loans[0]["Age"].mask(loans[0].index % 2 == 0)
    )
    X = X.select_dtypes("number")
    label_some(X)
    assert labeled(ActiveLearner(edit(X)[::-1], CLASSES)) == WANTED


def month(seed, kind):
    rng = np.random.default_rng(seed)
    columns = {
        "texts": {"text": texts(seed)},
        "templates": {"text": [f"message {n} of month {seed}" for n in range(100)]},
        "texts and channels": {"text": texts(seed), "channel": ["mail", "chat"] * 50},
        "renamed": {f"text{seed}": texts(seed)},
        "numbers": {"amount": rng.normal(size=100), "shop": rng.choice(["x", "y"], 100)},
        "few values": {name: rng.choice(["x", "y"], 100) for name in "pq"},
    }
    return pd.DataFrame({"id": range(1, 101), "lang": "en", **columns[kind]})


@pytest.mark.parametrize("id", ["id", None])
@pytest.mark.parametrize(
    "kind", ["texts", "templates", "texts and channels", "renamed", "numbers", "few values"]
)
def test_another_table_with_the_same_ids_inherits_nothing(kind, id):
    january = label_some(month(1, kind), id=id)
    content = january.path.read_bytes()
    february = ActiveLearner(month(2, kind), CLASSES, id=id)
    assert (labeled(february), february.path != january.path) == ({}, True)
    assert any(notice.startswith("Starting anew") for notice in february.notices)
    with pytest.raises(LabelFileError, match="matches no row"):
        ActiveLearner(month(2, kind), CLASSES, id=id, path=january.path)
    assert january.path.read_bytes() == content


@pytest.mark.parametrize("id", ["id", None])
def test_a_text_may_be_retouched_but_not_replaced(id):
    X = month(1, "texts and channels")
    label_some(X, id=id)
    edited = corrected(corrected(X, "text", texts(9)[0]), "text", X["text"][10][:-1] + "?", row=10)
    learner = ActiveLearner(edited, CLASSES, id=id)
    assert labeled(learner) == {row: label for row, label in WANTED.items() if row != 5}
    assert learner.notices[-1].startswith("1 label in the label file matches no row")


@given(st.integers(0, 999), st.integers(2, 6), st.sampled_from([2, 5, 40]))
def test_the_label_of_a_row_that_was_filtered_out_goes_to_no_other(seed, n_columns, n_values):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers(n_values, size=(60, n_columns))).drop_duplicates()
    X = X.mask(rng.random(X.shape) < 0.1).drop_duplicates().reset_index(drop=True)
    kept = X.dropna()
    truth = dict(enumerate(range(len(X))))
    first = in_memory(X, y=pd.Series(truth, dtype="category"))
    if len(kept):
        (second := in_memory(kept)).merge(first.to_bytes())
        assert labeled(second) == {row: row for row in kept.index}


def test_a_column_that_tells_rows_apart_only_after_filtering_is_no_id():
    X = pd.concat([orders().assign(visit=n) for n in (1, 2)], ignore_index=True)
    X = X.drop(columns=["when", "amount", "weight", "height"])
    first = label_some(X)
    assert not labeled(ActiveLearner(X[100:], CLASSES, path=first.path, resume=True))


def test_an_answer_on_an_edited_row_replaces_the_earlier_one_in_both_tables():
    X = orders().drop(columns=["order", "when"])
    label_some(X)
    ActiveLearner(X.round(3), CLASSES).teach(5, "a")
    for table in (X, X.round(3)):
        learner = ActiveLearner(table, CLASSES)
        assert (labeled(learner), len(learner.disagreements)) == (WANTED | {5: "a"}, 0)
        assert learner.n_unmatched == 0


def test_unmatched_labels_are_counted_and_can_be_matched_for_good(loans):
    X = loans[0]
    label_some(X)
    edited = corrected(corrected(X, "Price", 1), "Age", 99, row=10)
    learner = ActiveLearner(edited, CLASSES)
    assert learner.notices[-1].startswith("2 labels in the label file match no row")
    lost = learner.unmatched
    assert lost[["likely_row", "differs_in"]].to_numpy().tolist() == [
        [5, ("Price",)],
        [10, ("Age",)],
    ]
    assert learner.match(lost["likely_row"]) == 2
    assert (labeled(learner), learner.notices) == (WANTED, ())
    assert labeled(ActiveLearner(edited[::-1], CLASSES)) == WANTED
    learner.undo()
    assert learner.n_unmatched == 2
    with pytest.raises(ValueError, match="not a key"):
        learner.match({"other": 3})


def test_a_table_that_has_changed_throughout_is_matched_on_the_users_word():
    label_some(month(1, "texts"))
    translated = ActiveLearner(month(2, "texts"), CLASSES, resume=True)
    assert (translated.n_unmatched, translated.match(by="lang")) == (20, 0)
    assert translated.match(by="id") == 20
    assert labeled(ActiveLearner(month(2, "texts"), CLASSES)) == WANTED


def test_rows_that_were_numbered_anew_are_suggested_by_their_values_not_their_numbers(loans):
    label_some(loans[0].assign(id=range(300)), id="id")
    learner = ActiveLearner(loans[0][::-1].assign(id=range(300)), CLASSES, id="id", resume=True)
    assert not labeled(learner)
    learner.match(learner.unmatched["likely_row"])
    assert labeled(learner) == WANTED


def test_renamed_columns_are_followed_by_an_id():
    label_some(month(1, "texts"), id="id")
    assert (
        labeled(ActiveLearner(month(1, "texts").rename(columns={"text": "t"}), id="id")) == WANTED
    )


@pytest.mark.parametrize("has_id", [False, True])
def test_a_file_that_is_read_in_another_way_keeps_its_labels(has_id):
    rng = np.random.default_rng(0)
    cells = {
        "long": [
            str(77 * 10**16 + int(n)) if n % 9 else "" for n in rng.integers(10**15, size=100)
        ],
        "country": rng.choice(["NA", "DE", "US"], 100),
        "version": rng.choice(["1.10", "1.2", "2.0"], 100),
        "share": [f"{n}%" for n in rng.integers(99, size=100)],
        "count": rng.integers(50, size=100),
    }
    pd.DataFrame(cells | ({"n": range(100)} if has_id else {})).to_csv("t.csv", index=False)
    numbers = pd.read_csv("t.csv")
    label_some(numbers.assign(share=numbers["share"].str.rstrip("%").astype(float)))
    for table in (rw.read_table("t.csv"), pd.read_csv("t.csv", dtype=str, keep_default_na=False)):
        assert labeled(ActiveLearner(table, CLASSES)) == WANTED


@pytest.mark.parametrize(
    ("old", "new", "are_alike"),
    [
        ("2024-01-03T11:33:20", "3/1/24 11:33 AM", True),
        ("2024-01-03T11:33:20", "1/3/2024 11:34", False),
        ("2024-01-03T11:33:20", 1704281600000, True),
        (0.31, "31%", True),
        (1250.5, "1.250,5", True),
        (0.12349, 0.123, True),
        (0.1236, 0.123, False),
        (120, 100, False),
    ],
)
def test_what_resembles_what(old, new, are_alike):
    assert resembles(old, new) == resembles(new, old) == are_alike


def test_fewer_classes_resume_and_other_classes_say_that_they_start_anew():
    label_some(X := orders())
    fewer = ActiveLearner(X, ["a", "b"])
    assert (labeled(fewer), fewer.classes) == (WANTED, CLASSES)
    assert "also has the classes 'c'" in fewer.notices[-1]
    other = ActiveLearner(X, ["a", "z"])
    assert not labeled(other)
    assert "the answers on 20 rows" in other.notices[-1]


def test_each_question_has_its_own_labels():
    X = orders()
    urgent = label_some(X, question="Is it urgent?")
    fraud = ActiveLearner(X, CLASSES, question="Is it fraud?")
    assert (labeled(fraud), fraud.path.name[:11]) == ({}, "is-it-fraud")
    assert "“Is it urgent?”" in fraud.notices[-1]
    assert labeled(ActiveLearner(X, CLASSES, question="is it  URGENT?")) == WANTED
    unnamed = ActiveLearner(X, CLASSES)
    assert (unnamed.question, "Resuming" in unnamed.notices[-1]) == ("Is it urgent?", True)
    with pytest.raises(LabelFileError, match="its question is"):
        fraud.merge(urgent.path)
    with pytest.raises(LabelFileError, match="its question is"):
        fraud.reopen(path=urgent.path)
    urgent.reopen(question="Is it pressing?", path=urgent.path, resume=True)
    assert labeled(ActiveLearner(X, CLASSES, question="Is it pressing?")) == WANTED
    assert not labeled(ActiveLearner(X, CLASSES, question="Is it urgent?"))


def test_a_label_corrected_in_y_counts_and_an_outdated_y_does_not():
    first = label_some(X := orders())
    y = first.labels
    first.teach(10, "c")
    y[5] = "a"
    second = ActiveLearner(X, CLASSES, y=y)
    assert labeled(second) == WANTED | {5: "a", 10: "c"}
    assert [notice[:20] for notice in second.notices[-2:]] == [
        "`y` has a new label ",
        "`y` is older than th",
    ]
    second.teach(5, "b")
    assert labeled(ActiveLearner(X, CLASSES, y=y))[5] == "b"
    y[5] = "c"
    assert labeled(ActiveLearner(X, CLASSES, y=y))[5] == "c"


def test_labels_in_a_column_are_started_from_and_never_learned_from():
    X = orders().drop(columns=["order", "when"])
    X.assign(verdict=pd.Series({0: "N/A", 1: "-1", 2: "ok", 3: "ok"})).to_csv("t.csv", index=False)
    classes = ["ok", "-1", "N/A"]
    unaware = in_memory(rw.read_table("t.csv"), classes)
    assert "y='verdict'" in unaware.notices[-1]
    learner = ActiveLearner(rw.read_table("t.csv"), classes, y="verdict")
    assert labeled(learner) == {0: "N/A", 1: "-1", 2: "ok", 3: "ok"}
    Path("t.csv").write_text(Path("t.csv").read_text().replace("N/A", "ok"))
    again = ActiveLearner(rw.read_table("t.csv"), classes, y="verdict")
    assert (again.path, labeled(again)[0], again.n_unmatched) == (learner.path, "ok", 0)
    for each in (unaware, learner, ActiveLearner(rw.read_table("t.csv"))):
        assert "verdict" not in each.table.schema.names
    assert "amount" in in_memory(X, y=X["amount"] > 50).table.schema.names
