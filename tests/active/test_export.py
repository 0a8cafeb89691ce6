"""An export holds the user's cells as they stood, and labels that read back equal."""

import csv
import pickle
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rashowidgets as rw
from tests.active.helpers import answer, in_memory, labeled

pytestmark = pytest.mark.filterwarnings("ignore::rashowidgets.runtime.notices.Notice")

LINES = [
    ["account", "country", "version", "share", "count", "day", "note", "change"],
    ["770000000000000001", "NA", "1.10", "31%", "7", "3 Jan 2024", " padded ", "-1"],
    ["", "DE", "1.1", "4%", "n/a", "4 Jan 2024", "two\nlines", "+2"],
    ["770000000000000002", "US", "2.0", "100%", "12", "5 Feb 2024", "TRUE", "-3"],
]


def write(lines, path="in.csv", **dialect):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows(lines)
    return rw.read_table(path)


def read(path, **dialect):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, **dialect))


@pytest.mark.parametrize("delimiter", ",;")
def test_cells_are_exported_as_they_stood_in_the_file(delimiter):
    table = write([["Our accounts"], [], *LINES[:2], [], *LINES[2:]], delimiter=delimiter)
    Path("in.csv").unlink()
    learner = in_memory(table, ["-1", "1"])
    learner.teach(0, "-1")
    learner.export("out.csv")
    lines = read("out.csv", delimiter=delimiter)
    assert ([line[:8] for line in lines], lines[1][8]) == (LINES, "-1")
    learner.export("out.xlsx")
    sheet = list(openpyxl.load_workbook("out.xlsx").active.values)
    assert [["" if c is None else str(c) for c in line[:8]] for line in sheet] == LINES
    assert sheet[1][4] == 7
    in_memory(rw.read_table("out.xlsx")).export("again.csv")
    assert [line[:8] for line in read("again.csv")] == LINES


def test_a_workbooks_numbers_keep_their_formats():
    workbook, formats = openpyxl.Workbook(), ["0%", "0.00", "00000", "#,##0"]
    for line in (["share", "version", "zip", "sum"], [0.31, 1.1, 501, 1200], [0.125, 2, 10001, 7]):
        workbook.active.append(line)
    for row in workbook.active["A2:D3"]:
        for cell, format in zip(row, formats, strict=True):
            cell.number_format = format
    workbook.save("in.xlsx")
    learner = in_memory(rw.read_table("in.xlsx"))
    learner.export("out.csv")
    assert [line[:4] for line in read("out.csv")[1:]] == [
        ["31%", "1.10", "00501", "1200"],
        ["12.5%", "2.00", "10001", "7"],
    ]
    learner.export("out.xlsx")
    cells = openpyxl.load_workbook("out.xlsx").active[2][:4]
    assert [(c.value, c.number_format) for c in cells] == list(
        zip([0.31, 1.1, 501, 1200], formats, strict=True)
    )


def test_local_numbers_mean_the_same_after_an_export():
    table = write([["n", "x"], ["5.001", "1.040,25"], ["5.002", "7,5"]], delimiter=";")
    for name in ("out.csv", "out.xlsx"):
        in_memory(table).export(name)
        assert rw.read_table(name)[["n", "x"]].to_numpy().tolist() == [[5001, 1040.25], [5002, 7.5]]


def test_a_frame_that_was_changed_since_exports_its_changes():
    table = write(LINES)
    in_memory(table.assign(share=0.5).iloc[[2, 0]]).export("out.csv")
    assert [line[:5] for line in read("out.csv")[1:]] == [
        [str(row), *LINES[row + 1][:3], "0.5"] for row in (2, 0)
    ]
    ids = write(
        [["account", "x"], ["770000000000000001", "1"], ["", "2"], ["770000000000000002", "3"]]
    )
    in_memory(ids[::-1].reset_index(drop=True)).export("out.csv")
    assert read("out.csv")[1][0] != "770000000000000001"


def test_a_frame_from_a_file_is_an_ordinary_frame():
    table = write(LINES)
    table.to_parquet("t.parquet")
    for copy in (pd.read_parquet("t.parquet"), pickle.loads(pickle.dumps(table))):
        assert len(in_memory(pd.concat([copy, table])).to_frame()) == 6


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
@pytest.mark.parametrize(
    "classes",
    [
        ["+", "-", "+/-"],
        ["yes", "N/A", "null"],
        ["=a", "'=a", "@b"],
        ["1.1", "1.10"],
        ["01", "2"],
        ["2024-01-01", "31%"],
        [-1, 0, 1],
        [0.5, 1.5],
        [False, True],
    ],
)
def test_labels_read_back_equal(points, classes, name):
    learner = in_memory(points[0][:20], classes, check_share=0)
    for row in range(6):
        learner.teach(row, classes[row % len(classes)])
    learner.export(name)
    back = rw.read_table(name)
    assert repr(back["label"].dropna().to_dict()) == repr(labeled(learner))
    assert back["prediction"][6:].tolist() == learner.predict(points[0][6:20]).tolist()
    again = in_memory(back, classes, y="label")
    assert (labeled(again), again.table.schema.names) == (
        labeled(learner),
        learner.table.schema.names,
    )


@given(st.lists(st.sampled_from(["_x0041_", "_", "\x07", "\x00", "\r", "\n", "a", "=", "<&"])))
def test_any_text_survives_a_workbook(tmp_path_factory, parts):
    text, path = f"a{''.join(parts)}a", tmp_path_factory.mktemp("sheet") / "out.xlsx"
    in_memory(pd.DataFrame({"text": [text, "b"], "x": [1, 5]})).export(path)
    assert pd.read_excel(path, engine="calamine")["text"][0] == text


@pytest.mark.parametrize("text", ["w" * 40_000, "a\uffffb"], ids=["long", "no character"])
def test_text_that_no_workbook_holds_is_refused_by_its_place(text):
    learner = in_memory(pd.DataFrame({"note": ["short", text], "x": [1, 5]}))
    with pytest.raises(ValueError, match=r"'note' in line 3.*\.csv"):
        learner.export("out.xlsx")
    assert not list(Path().iterdir())
    learner.export("out.csv")
    assert read("out.csv")[2][0] == text


def test_an_export_comes_with_the_accuracy_and_never_overwrites_a_label_file(points):
    learner = rw.ActiveLearner(points[0], ["up", "down"], path="labels.csv")
    answer(learner, points[1], 10)
    for exporter in (learner, in_memory(points[0])):
        with pytest.raises(ValueError, match="is a label file"):
            exporter.export("labels.csv")
    learner.export("out.csv")
    (told,) = set(pd.read_csv("out.csv")["prediction_accuracy"].dropna())
    assert told.endswith(str(learner.accuracy))


def test_a_stray_word_among_numbers_is_a_gap_to_the_models_and_stays_in_the_export(points):
    X, y = points
    X.astype(object).mask((X.index == 7)[:, None] & (X.columns == "a"), "tbd").to_csv(
        "in.csv", index=False
    )
    learner = in_memory(table := rw.read_table("in.csv"), y=y.where(y.index < 60))
    assert "'tbd'" in learner.notices[0]
    assert (learner.predict(table) == y).mean() > 0.85
    learner.export("out.csv")
    assert [line[:3] for line in read("out.csv")] == read("in.csv")


def test_rows_are_found_by_id_and_by_text():
    X = pd.DataFrame({"key": [2, 70, 1], "text": ["Late parcel", "fine", "1 PARCEL lost"]})
    learner = in_memory(X, id="key")
    found = [learner.find(text).tolist() for text in ("70", "1", "parcel", "absent", " ")]
    assert found == [[1], [2, 1], [0, 2], [], []]
