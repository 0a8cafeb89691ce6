"""Kinds of files that were once read wrongly or refused, each with its right value."""

import csv
import io
import pickle
import zipfile

import openpyxl
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rashowidgets as rw
from rashowidgets import cli
from rashowidgets.files.read import read_file
from rashowidgets.files.source import AsInFile
from rashowidgets.table import Table
from rashowidgets.table.text import Ambiguous

pytestmark = pytest.mark.filterwarnings("ignore::rashowidgets.Notice")

PETS = {"age": [3, 11, 7], "kg": [4.5, 30.25, 0.5], "pet": ["cat", "big dog", "rat"]}


def read(content, **settings):
    table = rw.read_table(content.encode() if isinstance(content, str) else content, **settings)
    return table.astype(object).where(table.notna(), None).to_dict("list")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.txt", 'age   kg    pet\n  3  4.5  cat\n 11 30.25 "big dog"\n  7  0.5  rat \n'),
        ("p.csv", 'age, kg, pet\n3, 4.5, "cat"\n11, 30.25, "big dog"\n7, 0.5, "rat"'),
        ("p.jsonl", pd.DataFrame(PETS).to_json(orient="records", lines=True)),
        ("p.json", pd.DataFrame(PETS).to_json(orient="records", indent=1)),
        (
            "p.arff",
            "% pets\n@relation p\n@attribute age integer\n@attribute kg real\n"
            "@attribute pet {cat,'big dog',rat}\n@data\n3,4.5,cat\n11,30.25,'big dog'\n7,.5,rat\n",
        ),
    ],
)
def test_text_formats(name, content):
    assert read(content, name=name) == PETS


def test_stata_spss_ods_and_archives(tmp_path):
    frame = pd.DataFrame(PETS)
    frame.astype({"pet": "category"}).to_stata(tmp_path / "p.dta", write_index=False)
    labels = {"pet": dict(enumerate(PETS["pet"]))}
    pyreadstat.write_sav(
        frame.assign(pet=range(3)), tmp_path / "p.sav", variable_value_labels=labels
    )
    for name in ("p.csv.zip", "p.csv.bz2", "p.csv.xz"):
        frame.to_csv(tmp_path / name, index=False)
    frame.to_excel(tmp_path / "p.ods", index=False)
    for path in tmp_path.iterdir():
        assert read(path) == PETS, path.name


@pytest.mark.parametrize("suffix", ["zip", "gz", "dta", "sav", "arff", "jsonl", "parquet", "xls"])
def test_a_damaged_file_of_any_format_is_refused(suffix):
    with pytest.raises(ValueError, match=r"cannot be|damaged"):
        rw.read_table(b"no such thing", name=f"a.{suffix}")


@pytest.mark.parametrize("separator", " \t,")
def test_r_writes_no_name_above_its_row_names(separator):
    content = '"u" "v"\n"1" 0.5 "p"\n"2" 7 "q"\n"3" 2 "p"\n'.replace(" ", separator)
    assert read(content) == {"Unnamed: 0": [1, 2, 3], "u": [0.5, 7, 2], "v": ["p", "q", "p"]}


@pytest.mark.parametrize(
    "cells", [["Ann Lee", "Bo Li"], ["10:30", "11:45"], ["Hi, you", "Go on", "Stop"], ["a", "b"]]
)
def test_one_column_is_not_split(cells):
    assert read(pd.DataFrame({"full name": cells}).to_csv(index=False)) == {"full name": cells}


@pytest.mark.parametrize(
    "rows",
    [
        [[4 + i / 8, 9 - i / 4, "pq"[i // 6]] for i in range(12)],
        [[30 + i * 7 % 20, ["own", "rent"][i % 2], i % 3] for i in range(12)],
        [["hl"[i % 2], "xyz"[i % 3]] for i in range(12)],
        [[i * 5 % 7 + 0.5, 100 - i, i % 2] for i in range(12)],
        [[["ham", "spam"][i % 2], f"this is message number {i} to you"] for i in range(12)],
    ],
)
def test_a_file_without_a_header_keeps_every_row(rows):
    content = pd.DataFrame(rows).to_csv(index=False, header=False).encode()
    with pytest.warns(rw.Notice, match="no header.*header=0"):
        table = rw.read_table(content)
    assert (table.to_numpy().tolist(), table.columns[0]) == (rows, "column_1")
    assert list(rw.read_table(content, header=0)) == list(map(str, rows[0]))


@pytest.mark.parametrize("header", ["land,2019,2020", "who,1,2", "spam,text,more", "0,1,2"])
def test_a_header_that_resembles_data_is_one(header):
    cells = {"l": "c{i},{y},{y}", "w": "p{i},{k},{k}", "s": "{s},a text of {i} words,x{i}"}
    row = cells.get(header[0], "{k},{k},{i}")
    rows = (row.format(i=i, y=2010 + i, k=i % 3, s=["spam", "ham"][i % 2]) for i in range(12))
    assert list(read("\n".join([header, *rows]))) == header.split(",")


def test_a_header_of_numbers_is_asked_about():
    content = "400,410,420\n0.5,0.25,0.75\n0.1,0.2,0.4\n0.3,0.3,0.1\n"
    with pytest.raises(Ambiguous, match="header=0 or header=None"):
        read(content)
    assert read(content, header=0)["410"] == [0.25, 0.2, 0.3]
    assert read(content, header=None)["column_2"] == [410, 0.25, 0.2, 0.3]


def test_repeated_names_are_numbered():
    with pytest.warns(rw.Notice, match="'a.2'"):
        assert read("a,a.1,a\n1,2,3\n") == {"a": [1], "a.1": [2], "a.2": [3]}


def test_a_surveys_questions_are_no_respondents():
    ids = ",".join(f'"{{""ImportId"":""QID{i}""}}"' for i in (1, 2))
    content = f"Q1,Q2\nHow many pets?,Which?\n{ids}\n2,cat\n1,dog\n"
    assert read(content) == {"Q1": [2, 1], "Q2": ["cat", "dog"]}


def test_totals_are_known_by_their_sums_and_max_may_be_a_name():
    rows = "who,a,b\nAl,1,5\nBo,2,6\nCy,3,7\nDi,4,9\n"
    assert read(rows + "Gesamt,10,27\n")["a"] == [1, 2, 3, 4]
    assert read(rows + "Max,10,28\n")["a"] == [1, 2, 3, 4, 10]


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", ["Самара", "Новгород", "Пермь"]),
        ("cp932", ["東京です", "大阪", "さっぽろ"]),
        ("cp1252", ["Århus", "Tromsø", "£ zone"]),
        ("utf-16-le", ["Århus", "Oslo", "Bern"]),
    ],
)
def test_code_pages(encoding, words):
    content = pd.DataFrame({"place": words, "n": [4, 5, 9]}).to_csv(index=False).encode(encoding)
    assert read(content)["place"] == read(content, encoding=encoding)["place"] == words


def test_stray_quotes_swallow_nothing():
    texts = ['"Wait for me', "Cheap pills", 'It is 5" long', '"Yes" he said']
    with pytest.warns(rw.Notice, match="stray quote"):
        table = read("n\ttext\n" + "".join(f"{n}\t{t}\n" for n, t in enumerate(texts)))
    assert table["text"] == texts
    assert read('n,t\n1,"say \\"hi\\", Al"\n')["t"] == ['say "hi", Al']
    with pytest.warns(rw.Notice, match="spans lines"):
        read('n\tt\n1\t"Wait\n2\tHe is 6"\n3\tfine\n')


@given(
    st.lists(st.text('ab ,;|\t"\n', max_size=8), min_size=1, max_size=6), st.sampled_from(",;\t")
)
def test_any_quoted_text_comes_back_as_it_stood(cells, separator):
    rows = [[str(n), f"w{cell}w"] for n, cell in enumerate(cells)]
    csv.writer(file := io.StringIO(), delimiter=separator).writerows([["n", "text"], *rows])
    table = rw.read_table(file.getvalue().encode())
    assert table["text"].tolist() == [row[1] for row in rows]
    assert AsInFile(table).original.cells.to_numpy().tolist() == rows


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("part", ['"3.1"', '"3.10"', '"4.2"']),
        ("version", ["3.1", "3.10", "4.2"]),
        ("illness", ["003.20", "003.2", "250.01"]),
        ("key", ["9007199254740993001", "", "9007199254740993002"]),
        ("phone", ["+4930123456", "+4930123457", "+33123456"]),
    ],
)
def test_distinct_codes_stay_distinct(name, cells):
    content = f"{name},x\n" + "".join(f"{cell},{n}\n" for n, cell in enumerate(cells))
    assert read(content)[name] == [cell.strip('"') or None for cell in cells]


def test_a_comma_in_one_sentence_is_no_separator():
    assert read("text\nWell, no\nGo on\nStop\nWait\n")["text"][0] == "Well, no"


def test_measurements_that_resemble_codes_are_numbers():
    assert read("dx,dy\n0.5,1\n1.25,2\n")["dx"] == [0.5, 1.25]
    assert read("t,x\n05.5,1\n12.0,2\n")["t"] == [5.5, 12]


@pytest.mark.parametrize(("gap", "second"), [("", "NA"), ("7", "NA"), ("NA", None)])
def test_na_is_a_code_unless_the_file_writes_gaps_so(gap, second):
    table = read(f"land,n\nDE,1\nNA,2\nZA,{gap}\n")
    assert table["land"] == ["DE", second, "ZA"]


def test_none_among_numbers_is_never_silently_a_gap():
    assert read("kids,x\n1,1\nNone,2\n2,3\n")["kids"] == ["1", "None", "2"]
    with pytest.warns(rw.Notice, match="'kg'.*'None'"):
        assert read("kg,x\n1.5,1\nNone,2\n")["kg"] == [1.5, None]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("14-Mar-21 2-Jan-20", "2021-03-14 2020-01-02"),
        ("14MAR2021 02JAN2020:10:30:00", "2021-03-14 2020-01-02T10:30"),
        ("2021-03 2021-04", "2021-03-01 2021-04-01"),
        ("2021M03 2021m4", "2021-03-01 2021-04-01"),
        ("Mar-21 Apr-21", "2021-03-01 2021-04-01"),
        ("13/02/38 25/12/68 01/03/99", "1938-02-13 1968-12-25 1999-03-01"),
        ("13/01/2024 2024-01-02", "2024-01-13 2024-01-02"),
        ("2024-01-02T10:00+01:00 2024-01-03T10:00Z", "2024-01-02T09:00 2024-01-03T10:00"),
    ],
)
def test_dates(cells, expected):
    content = "day,n\n" + "".join(f"{cell},1\n" for cell in cells.split())
    assert read(content)["day"] == list(map(pd.Timestamp, expected.split()))


def test_a_merged_cell_stands_for_each_of_its_rows():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["Title"], ["team", "n"], ["red", 1], [None, 2], ["blue", 3], [None, 4]):
        book.active.append(row)
    book.active.merge_cells("A1:B1")
    book.active.merge_cells("A3:A4")
    book.save(file)
    assert read(file.getvalue(), name="a.xlsx")["team"] == ["red", "red", "blue", None]


def test_a_workbook_whose_zip_headers_disagree():
    pd.DataFrame(PETS).to_excel(file := io.BytesIO(), index=False)
    content = bytearray(file.getvalue())
    for part in zipfile.ZipFile(file).infolist():
        content[part.header_offset + 10] ^= 1  # the time at which it was written
    assert read(bytes(content), name="p.xlsx") == PETS


ORDERS = "ref;price;size;day;memo\n" + "".join(
    f"{i // 2 * 7};{'TBD' if i == 3 else f'{i},5'};{i % 3};202401{i + 1:02};{i % 2}\n"
    for i in range(24)
)
TYPES = {"ref": "id", "price": "number", "size": "category", "day": "date", "memo": "ignore"}


def test_types_settle_what_a_column_is():
    assert "'TBD'" in read_file(ORDERS.encode()).columns["price"].problem
    reading = read_file(ORDERS.encode(), name="o.csv", types=TYPES)
    assert {name: column.type for name, column in reading.columns.items()} == TYPES
    assert reading.notices == ["In column 'price', took 'TBD' for gaps."]
    assert (reading.separator, reading.decimal, reading.encoding) == (";", ",", "utf-8")
    assert reading.python == f"rw.read_table('o.csv', types={TYPES})"
    assert reading.table.loc[2, ["price", "day"]].tolist() == [2.5, pd.Timestamp("2024-01-03")]
    table = Table.from_data(reading.table, [0, 1] * 12)
    assert table.left_out == {"ref": "an ID", "memo": "ignored"}
    assert table.groups[0] == table.groups[1] != table.groups[2]
    assert AsInFile(reading.table).original.cells["price"][3] == "TBD"


@pytest.mark.parametrize(
    "settings",
    [
        {"header": -1},
        {"header": 99},
        {"separator": "::"},
        {"types": {"price": "money"}},
        {"types": {"cost": "number"}},
        {"encoding": "klingon"},
    ],
)
def test_a_wrong_setting_is_refused_by_name(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        read(ORDERS, **settings)


def test_an_ambiguous_file_gives_both_readings():
    with pytest.raises(Ambiguous) as caught:
        read("a,b\nx,01/02/2024\n")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.setting, error.readings) == (
        "dayfirst",
        {True: "2024-02-01", False: "2024-01-02"},
    )


def test_the_command_passes_on_header_separator_and_types(tmp_path):
    (path := tmp_path / "a.txt").write_text("1\t2,3\n4\t5,6\n")
    flags = ["--header", "none", "--separator", "tab", "--types", "column_1=text,column_2=number"]
    options = cli._parser().parse_args(["explore", str(path), *flags])
    expected = {"column_1": ["1", "4"], "column_2": [2.3, 5.6]}
    assert read(path, **cli._read_options(options)) == expected
