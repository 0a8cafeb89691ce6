"""Where a table comes from, how to read it, and what stands in the way."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from rashowidgets.files.read import read_file, read_frame
from rashowidgets.files.reading import Reading, UnreadableColumn
from rashowidgets.table.text import Ambiguous

_MOST_ANSWERS = 6
_RENAMING = ("header", "separator", "encoding")
_WAYS_OUT = {"category": "As categories", "text": "As text", "ignore": "Leave it out"}


@dataclass(frozen=True, eq=False)
class Source:
    """A file, its content or a frame, with the ``settings`` of `read_table`.

    ``name`` is the file's as the user gave it, or the Python expression of the frame.
    """

    data: Path | bytes | pd.DataFrame
    name: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    saved: int = 0  # when the file on disk was last changed

    @property
    def is_file(self) -> bool:
        return not isinstance(self.data, pd.DataFrame)

    @property
    def title(self) -> str:
        """The file's name without its folders."""
        return Path(self.name).name if self.is_file else ""

    @property
    def python(self) -> str:
        """What gives the table. A frame's types are left to the call that takes it."""
        return Reading(self.name, dict(self.settings)).python if self.is_file else self.name

    def read(self) -> Reading:
        if isinstance(self.data, pd.DataFrame):
            return read_frame(self.data, self.settings.get("types", {}))
        return read_file(self.data, name=self.name, **self.settings)

    def having(self, **settings: Any) -> "Source":
        """Another sheet has other rows and columns, so what was said of these is dropped."""
        kept = {} if "sheet" in settings else self.settings
        return replace(self, settings={**kept, **settings})

    def typed(self, column: Hashable, type: str) -> "Source":
        return self.having(types={**self.settings.get("types", {}), column: type})


class WayToRead(NamedTuple):
    """One way to read a file, and the table that it gives, if any."""

    text: str
    source: Source
    reading: Reading | None


class Attempt(NamedTuple):
    """The ``reading`` of a source, or else a ``question``, with its ``answers`` if it has any."""

    source: Source
    reading: Reading | None
    question: str = ""
    answers: tuple[WayToRead, ...] = ()


def attempt(source: Source, before: Source | None = None) -> Attempt:
    """Read a source, which may be a change of the one ``before``."""
    if before and any(
        source.settings.get(name, "auto") != before.settings.get(name, "auto") for name in _RENAMING
    ):
        source = _without_lost_columns(source)
    try:
        if isinstance(source.data, Path):
            source = replace(source, saved=source.data.stat().st_mtime_ns)
        return Attempt(source, source.read())
    except (Ambiguous, UnreadableColumn) as doubt:
        ways = islice(_ways(source, doubt).items(), _MOST_ANSWERS)
        answers = tuple(WayToRead(text, way, _any_reading(way)) for text, way in ways)
        return Attempt(source, None, getattr(doubt, "question", str(doubt)), answers)
    except (ValueError, OSError) as error:
        return Attempt(source, None, str(error))


def _ways(source: Source, doubt: Ambiguous | UnreadableColumn) -> dict[str, Source]:
    if isinstance(doubt, UnreadableColumn):
        return {text: source.typed(doubt.column, type) for type, text in _WAYS_OUT.items()}
    return {
        _describe(doubt.setting, value, meaning): source.having(**{doubt.setting: value})
        for value, meaning in doubt.readings.items()
    }


def _describe(setting: str, value: Any, meaning: str) -> str:
    if setting == "decimal":
        return f"Decimal {'comma' if value == ',' else 'point'}: {meaning}"
    if setting == "dayfirst":
        return f"{'Day' if value else 'Month'} first: {meaning}"
    return f"{value}: {meaning}" if setting == "sheet" else meaning


def _any_reading(source: Source) -> Reading | None:
    """To show what an answer means, any questions that would follow it get their first answer."""
    for _ in range(_MOST_ANSWERS):
        try:
            return source.read()
        except (Ambiguous, UnreadableColumn) as doubt:
            source = next(iter(_ways(source, doubt).values()))
        except ValueError:
            break
    return None


def _without_lost_columns(source: Source) -> Source:
    with suppress(OSError):
        if (types := source.settings.get("types")) and (
            plain := _any_reading(source.having(types={}))
        ):
            return source.having(types={n: type for n, type in types.items() if n in plain.table})
    return source
