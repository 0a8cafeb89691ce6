"""Labels stay on their rows, also where a file is now read better than when they were given."""

import io
from pathlib import Path

import pandas as pd
import pytest

import rashowidgets as rw

pytestmark = pytest.mark.filterwarnings("ignore::rashowidgets.Notice")

ROWS = range(12)
FILES = {
    "no header": "".join(f"{5 + i / 8},{'pq'[i % 2]}\n" for i in ROWS),
    "code page": "город,n\n" + "".join(f"{['Самара', 'Новгород'][i % 2]},{i // 2}\n" for i in ROWS),
    "dates": "day,n\n" + "".join(f"{i + 10}MAR2021,1\n" for i in ROWS),
    "codes": "version,n\n" + "".join(f"{i // 2}.1{'0' * (i % 2)},1\n" for i in ROWS),
    "long IDs": "key,n\n,1\n" + "".join(f"900719925474099300{i % 10},{i // 10}\n" for i in ROWS),
    "quotes": "text,n\n" + "".join(f'"Go" said number {i},1\n' for i in ROWS),
    "NA": "land,n\n" + "".join(f"{['NA', 'DE'][i % 2]},{i // 2}\n" for i in ROWS),
}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("kind", FILES)
def test_labels_given_under_a_plainer_reading_keep_their_rows(kind):
    content = FILES[kind].encode("cp1251")
    Path("t.csv").write_bytes(content)
    plain = pd.read_csv(io.BytesIO(content), encoding="cp1252")
    first, given = rw.ActiveLearner(plain, ["a", "b"]), {2: "a", 3: "b", 7: "a"}
    for row, label in given.items():
        first.teach(row, label)
    table = rw.read_table("t.csv")
    assert not table.equals(plain)
    again, shift = rw.ActiveLearner(table, ["a", "b"]), len(table) - len(plain)
    assert again.path == first.path
    again.teach(9, "b")
    expected = {row + shift: label for row, label in given.items()} | {9: "b"}
    assert rw.ActiveLearner(table, ["a", "b"]).labels.dropna().to_dict() == expected
