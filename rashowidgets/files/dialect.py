"""A text file's encoding, separator and quotes. chardet and CleverCSV make the guesses."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from rashowidgets.files.reading import Reading
from rashowidgets.runtime.notices import name_some, plural
from rashowidgets.table import text

_USUAL, _UNUSUAL = ",;\t|", " :^~"
_SAMPLE_LINES, _SAMPLE_BYTES = 40, 4_000
_WESTERN = "cp1252"


def to_utf8(content: bytes, reading: Reading) -> bytes:
    """The file in UTF-8, with plain line ends."""
    encoding = reading.settings.get("encoding") or _find_encoding(content, reading)
    try:
        reading.encoding = codecs.lookup(encoding).name
        if reading.encoding != "utf-8" or "encoding" in reading.settings:
            content = content.decode(encoding).encode()
    except (LookupError, UnicodeError):
        raise ValueError(
            f"The file is not text in the encoding {encoding!r}. Give another encoding=, or save "
            "it as CSV UTF-8."
        ) from None
    content = content.removeprefix(codecs.BOM_UTF8)
    if b"\r" in content:
        content = content.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content


def _find_encoding(content: bytes, reading: Reading) -> str:
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    is_wide = is_wide or content.count(0, 0, 100) > len(content[:100]) / 4
    with suppress(UnicodeError):
        if not is_wide and (content.isascii() or content.decode()):
            return "utf-8"
    import chardet

    telling = (line for line in io.BytesIO(content) if not line.isascii())
    sample = content[:_SAMPLE_BYTES] if is_wide else b"".join(islice(telling, 200))
    found = chardet.detect(sample)
    if not (guess := found["encoding"]):
        raise ValueError("The file is not text in a known encoding. Save it as CSV UTF-8.")
    if is_wide or sample.decode(guess, "replace") == sample.decode(_WESTERN, "ignore"):
        return guess if is_wide else _WESTERN
    # A few accents are too little to go by, and most often Western. Other scripts come in runs.
    with suppress(UnicodeError):
        if found["confidence"] < 0.2 and not re.search(b"[\x80-\xff]{3}", sample):
            content.decode(_WESTERN)
            guess = _WESTERN
    word = re.findall(r"[^\s,;|\"]*[^\0-\x7f][^\s,;|\"]*", sample.decode(guess, "replace"))[:1]
    reading.notices.append(
        f"The file is not UTF-8, and was read as {guess}. If {name_some(word)} looks wrong, give "
        "another encoding=."
    )
    return guess


def split_rows(content: bytes, separator: str) -> Iterator[tuple[list[str], int]]:
    """Each row's cells, and the position in ``content`` at which it ends."""
    csv.field_size_limit(max(csv.field_size_limit(), min(len(content), 2**31 - 1)))
    stream = io.BytesIO(content)
    lines = (line.decode() for line in stream)
    for row in csv.reader(lines, delimiter=separator, skipinitialspace=separator == " "):
        yield row, stream.tell()


def find_separator(content: bytes) -> str:
    stream, lines = io.BytesIO(content), list[str]()
    for line in islice(stream, _SAMPLE_LINES):
        lines.append(line.decode().replace("\0", ""))
        if stream.tell() > _SAMPLE_BYTES and len(lines) > 3:
            break
    if told := re.match(r'"?sep=(.)"?\n', "".join(lines[:1])):  # Excel's hint
        return told[1]
    sample = "".join(line for line in lines if line.strip())
    header = sample.partition("\n")[0]
    usual = [mark for mark in _USUAL if mark in header]
    if len(usual) == 1:  # A clean file leaves nothing to guess.
        widths = [len(row) for row, _ in split_rows(sample.encode(), usual[0])]
        if len(widths) > 2 and len({*widths[:-1]}) == 1 and widths[0] > 1:
            return usual[0]
    from clevercsv import Detector

    sample = re.sub("(?m)^ +| +$|(?<= ) +", "", sample)
    for marks in (_USUAL + _UNUSUAL, _USUAL) if sample else ():
        dialect = Detector().detect(sample, delimiters=list(marks))
        found = (dialect.delimiter if dialect else None) or ""
        is_common = found in header or 3 * sum(found in line for line in lines) > sample.count("\n")
        if found and is_common and (found in _USUAL or _parts_numbers(sample, found)):
            return found
    # Inconclusive: the header's own separator, or for one column, one that splits nothing.
    return max(_USUAL, key=lambda mark: (header.count(mark), mark not in sample))


def _parts_numbers(sample: str, separator: str) -> bool:
    """Spaces and colons also stand inside names and times. As separators they give even rows."""
    rows = [row for row, _ in split_rows(sample.encode(), separator) if not row[0].startswith("#")]
    below = rows[1:]
    if len({*map(len, below)}) != 1 or len(rows[0]) < max(2, len(below[0]) - 1):
        return False
    has_numbers = any(all(map(text.spells_number, cells)) for cells in zip(*below, strict=True))
    is_quoted = sample.count(f'"{separator}"') >= len(rows)
    return len(rows[0]) <= len(below[0]) and (has_numbers or is_quoted)


def _quotes_enclose_cells(content: bytes, separator: str) -> bool:
    """Whether each quote opens or closes a cell, or is one of a doubled pair."""
    cells = np.frombuffer(b"\n" + content + b"\n", np.uint8)
    quotes = np.flatnonzero(cells == ord('"'))
    outside = np.concatenate([cells[quotes[::2] - 1], cells[quotes[1::2] + 1]])
    is_edge = (outside == ord(separator)) | (outside == ord("\n")) | (outside == ord('"'))
    return len(quotes) % 2 == 0 and bool(is_edge.all())


def mend_quotes(content: bytes, separator: str, reading: Reading) -> bytes:
    """Keep a quote that encloses no cell as text. A parser would drop it, or swallow rows.

    Spaces around a quoted cell go too.
    """
    mark = f"\\x{ord(separator):02x}"
    if b'"' not in content or _quotes_enclose_cells(content, separator):
        return content
    if _quotes_enclose_cells(escaped := content.replace(b'\\"', b'""'), separator):
        return escaped
    widths = {line.count(separator.encode()) for line in content.split(b"\n") if line}
    # If each line is a whole row, no cell spans lines, even where two stray quotes pair up.
    inside = r'[^"\n]' if len(widths) == 1 else '[^"]'
    strays = []

    def enclose(found: re.Match[bytes]) -> bytes:
        if not found[1]:
            return found[0].strip(b" ")
        strays.append(found[1].decode()[:30])
        return b'"' + found[1].replace(b'"', b'""') + b'"'

    start, end = rf"(?<![^{mark}\n])", rf"(?![^{mark}\n])"
    spaces = "" if separator == " " else " *"
    pattern = rf'{start}{spaces}(?:"(?:{inside}|"")*+"{spaces}{end}|("[^{mark}\n]*))'
    content = re.sub(pattern.encode(), enclose, content)
    if strays:
        reading.notices.append(
            f"Kept a stray quote as text in {plural(len(strays), 'cell')}: {name_some(strays, 2)}."
        )
    return content
