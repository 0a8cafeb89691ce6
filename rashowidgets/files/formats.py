"""Handing each format of file to the library that reads it."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath

import pandas as pd

from rashowidgets.files import dialect
from rashowidgets.files.convert import ParsedTable
from rashowidgets.files.delimited import read_delimited
from rashowidgets.files.reading import Reading
from rashowidgets.files.source import Original
from rashowidgets.files.workbook import read_workbook
from rashowidgets.runtime.notices import name_some
from rashowidgets.table.frames import as_frame

_FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".tab", ".dat", ".data"), "text"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    **dict.fromkeys((".sav", ".zsav"), "spss"),
    ".arff": "arff",
    ".dta": "stata",
}
_DECOMPRESS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}
_NOT_READ = (".numbers", ".rds", ".rdata", ".pdf", ".sas7bdat", ".docx")

SUFFIXES = (*_FORMATS, *_DECOMPRESS, ".zip")


def format_of(name: str) -> str:
    """The format that a file's name suggests."""
    return _FORMATS.get(Path(name).suffix.lower(), "text")


def read_cells(content: bytes, reading: Reading) -> ParsedTable:
    try:
        content, suffix = _unpacked(content, reading.name)
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as e:
        raise ValueError(f"{reading.name!r} cannot be unpacked: {e}") from None
    if suffix in _NOT_READ:
        raise ValueError(f"{suffix} files cannot be read. Save {reading.name!r} as CSV or xlsx.")
    reading.format = _FORMATS.get(suffix, "text")
    if reading.format == "text":
        return read_delimited(content, reading)
    if reading.format == "workbook":
        return read_workbook(content, reading)
    try:
        frame = as_frame(_READERS[reading.format](content, reading))
    except Exception as error:  # Each library has errors of its own.
        raise ValueError(f"{reading.name!r} cannot be read as {reading.format}: {error}") from None
    return ParsedTable(frame, lambda: Original(frame, {}), is_typed_by_hand=False)


def _unpacked(content: bytes, name: str) -> tuple[bytes, str]:
    """The file inside an archive, and its suffix."""
    suffix = Path(name).suffix.lower()
    if suffix in _DECOMPRESS:
        return _DECOMPRESS[suffix](content), Path(Path(name).stem).suffix.lower()
    if suffix != ".zip":
        return content, suffix
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        paths = (PurePosixPath(i.filename) for i in archive.infolist() if not i.is_dir())
        files = [path for path in paths if not path.name.startswith(".")]
        tables = [path for path in files if path.suffix.lower() in _FORMATS] or files
        tables = [path for path in tables if path.suffix.lower() != ".txt"] or tables
        if len(tables) != 1:
            held = name_some(map(str, tables)) or "no file"
            raise ValueError(f"{name!r} holds {held}. Unpack it, and open one table.")
        return archive.read(str(tables[0])), tables[0].suffix.lower()


def _read_json(content: bytes, reading: Reading) -> pd.DataFrame:
    """A record on each line, or one list of records. Nested fields become columns."""
    content = dialect.to_utf8(content, reading).strip()
    is_list = content.startswith(b"[")
    lines = filter(bytes.strip, content.split(b"\n"))
    records = json.loads(content) if is_list else list(map(json.loads, lines))
    if not records or not all(isinstance(record, dict) for record in records):
        raise ValueError('each row must be a record such as {"age": 31}.')
    frame = pd.json_normalize(records)
    if len(records) == 1 and not is_list and frame.shape[1] > len(records[0]):
        raise ValueError("it holds one nested object. Write a record for each row.")
    for name in frame.select_dtypes("float"):  # Beside a gap, long IDs would merge as floats.
        cells = [record.get(name) for record in records] if frame[name].max() >= 2**53 else []
        if any(type(cell) is int for cell in cells):
            frame[name] = [cell if cell is None else str(cell) for cell in cells]
    return frame


def _read_arff(content: bytes, reading: Reading) -> pd.DataFrame:
    import arff

    found = arff.loads(dialect.to_utf8(content, reading).decode())
    frame = pd.DataFrame(found["data"], columns=[name for name, _ in found["attributes"]])
    declared = {name: kind for name, kind in found["attributes"] if isinstance(kind, list)}
    return frame.astype({name: pd.CategoricalDtype(kind) for name, kind in declared.items()})


def _read_stata(content: bytes, reading: Reading) -> pd.DataFrame:
    return pd.read_stata(io.BytesIO(content), order_categoricals=False)


def _read_spss(content: bytes, reading: Reading) -> pd.DataFrame:
    import pyreadstat

    return pyreadstat.read_sav(io.BytesIO(content), apply_value_formats=True)[0]


_READERS: dict[str, Callable[[bytes, Reading], pd.DataFrame]] = {
    "parquet": lambda content, _: pd.read_parquet(io.BytesIO(content)),
    "json": _read_json,
    "arff": _read_arff,
    "stata": _read_stata,
    "spss": _read_spss,
}
