import io
import unicodedata

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rashowidgets as rw

pytestmark = pytest.mark.filterwarnings("ignore::rashowidgets.Notice")

CLEAN = "city,age,income,joined\nKöln,31,1250.5,2021-03-14\nSão Paulo,47,,2020-11-02\nOslo,25,990.75,2019-07-23\n"  # noqa: E501
EXPECTED = {
    "city": ["Köln", "São Paulo", "Oslo"],
    "age": [31, 47, 25],
    "income": [1250.5, None, 990.75],
    "joined": pd.to_datetime(["2021-03-14", "2020-11-02", "2019-07-23"]),
}
HEADER, BODY = CLEAN.split("\n", 1)
GERMAN = CLEAN.replace(",", ";").replace(".", ",").replace("1250", "1.250")
FILES = {
    "clean": CLEAN.encode(),
    "tabs": CLEAN.replace(",", "\t").encode(),
    "spaces": CLEAN.replace(",", " , ").encode(),
    "decimal commas": GERMAN.encode(),
    "separator line": f"sep=;\n{GERMAN}".encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "split accents": unicodedata.normalize("NFD", CLEAN).encode(),
    "title": f"Members, by city\n\n{CLEAN}".encode(),
    "padded title": f"Members,,,\n,,,\n{CLEAN},,,\n".encode(),
    "empty rows": CLEAN.replace("\n", "\n\n").encode(),
    "trailing separators": CLEAN.replace("\n", ",\n").encode(),
    "units": f"{HEADER}\n,years,EUR,\n{BODY}".encode(),
    "total and note": f"{CLEAN}Total,103,2241.25,\n\nSource: us\n".encode(),
    "comments": f"# a, b, c, d\n# e, f, g, h\n{CLEAN}".encode(),
    "title with separators": f"Members, by city, age, and income\n\n{CLEAN}".encode(),
    "note with separators": f"{CLEAN}\nCounted, in March, by us, twice, at least\n".encode(),
    "summaries": f"{CLEAN}Mean,34,1120.6,\nMax,47,1250.5,\n".encode(),
    "questions and units": f"{HEADER}\nWhere?,How old?,Pay?,Since?\n,years,EUR,\n{BODY}".encode(),
    "colons": CLEAN.replace(",", ":").encode(),
    "repeated header": f"{CLEAN}{HEADER}\n".encode(),
    "currency": CLEAN.replace("1250.5", '"$1,250.50"').replace("990", "$990").encode(),
    "spreadsheet error": CLEAN.replace(",,", ",#DIV/0!,").encode(),
}


def assert_is_expected(frame):
    pd.testing.assert_frame_equal(frame, pd.DataFrame(EXPECTED), check_dtype=False)
    assert (frame["age"].dtype, frame["income"].dtype) == ("int64", float)


@pytest.mark.parametrize("form", FILES)
def test_a_file_as_people_save_it_reads_like_a_clean_one(form):
    assert_is_expected(rw.read_table(FILES[form]))


def test_workbooks_parquet_and_gzip(tmp_path):
    frame = pd.DataFrame(EXPECTED)
    frame.to_excel(tmp_path / "a.xlsx", index=False, startrow=2, startcol=1)
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_csv(tmp_path / "a.csv.gz", index=False)
    for path in tmp_path.iterdir():
        assert_is_expected(rw.read_table(path))


def test_a_workbook_of_two_tables_asks_which():
    content = io.BytesIO()
    with pd.ExcelWriter(content) as writer:
        pd.DataFrame({"a": [1], "b": [2]}).to_excel(writer, sheet_name="old", index=False)
        pd.DataFrame(EXPECTED).to_excel(writer, sheet_name="new", index=False)
    with pytest.raises(ValueError, match="'old', 'new'"):
        rw.read_table(content.getvalue(), name="a.xlsx")
    assert_is_expected(rw.read_table(content.getvalue(), name="a.xlsx", sheet="new"))


@pytest.mark.parametrize(
    ("content", "option", "value"),
    [
        (b"a;b\nx;1.234\ny;2.500\n", {"decimal": ","}, 1234),
        (b'a,b\nx,"1,234"\ny,"2,500"\n', {"decimal": "."}, 1234),
        (b"a,b\nx,01/02/2024\ny,03/04/2024\n", {"dayfirst": True}, pd.Timestamp("2024-02-01")),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(content, option, value):
    with pytest.raises(ValueError, match=f"ambiguous.*{next(iter(option))}"):
        rw.read_table(content)
    assert rw.read_table(content, **option)["b"][0] == value


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no table"),
        (b"a,b\n", "no rows"),
        (b"1.5,2\n3,4\n", "header"),
        (b"a,b\n1,2\n3,4\n5,6\n7,8,9\n1,2\n", "Row 5"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(ValueError, match=cause):
        rw.read_table(content)


def test_codes_and_one_column_of_sentences_stay_text():
    assert rw.read_table(b"zip,n\n02134,1\n10001,2\n")["zip"].tolist() == ["02134", "10001"]
    assert rw.read_table(b'text\n"Hi, you"\nBuy now\n')["text"].tolist() == ["Hi, you", "Buy now"]


@pytest.mark.parametrize("separator", [",", "\t", "|"])
@pytest.mark.parametrize("position", [0, 250])
def test_codes_stay_text_wherever_the_first_leading_zero_stands(separator, position):
    codes = [*map(str, range(10_400, 10_000, -1)), "02134"]
    frame = pd.DataFrame(dict.fromkeys(map("x{}".format, range(250)), range(len(codes))))
    frame.insert(position, "zip", codes)
    read = rw.read_table(frame.to_csv(index=False, sep=separator).encode())
    assert read["zip"].tolist() == codes
    assert read["x0"].tolist() == list(range(len(codes)))


def test_a_damaged_workbook_is_refused():
    with pytest.raises(ValueError, match="damaged"):
        rw.read_table(b"PK not a workbook", name="a.xlsx")


@given(
    st.lists(st.floats(-1e12, 1e12), min_size=2, max_size=8),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ",")]),
)
def test_numbers_come_back(numbers, style):
    frame = pd.DataFrame({"x": [0.5, *numbers], "word": "w"})
    content = frame.to_csv(index=False, sep=style[0], decimal=style[1]).encode()
    assert rw.read_table(content)["x"].tolist() == pytest.approx([0.5, *numbers], rel=1e-14)
