"""Stretches of a preview's text to mark: the words behind a vote, or those searched for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from rashowidgets.active.committees.word_rules import Mark
from rashowidgets.widgets.labeling.previews import MAX_LETTERS, Preview

_LEAD = 60  # letters before a keyword that a tile shows


@dataclass(frozen=True)
class Span:
    """Code points of the field at a position, or at -1 of the preview's own text."""

    field: int
    start: int
    end: int
    color: int | None = None
    strength: float = 1.0
    tip: str = ""


def vote_spans(
    preview: Preview, marks: Sequence[Mark], row: pd.Series, classes: list[Any]
) -> list[Span]:
    """A cell is looked for in what is shown, since a file or ``render`` may add to it."""
    spans = []
    for mark in (mark for mark in marks if mark.label in classes):
        cell, tip = row[mark.column][: MAX_LETTERS // 2], f"Speaks for “{mark.label}”"
        places = sorted(_texts(preview), key=lambda place: place[1] != str(mark.column))
        for at, _, text in places:
            if (shift := text.find(cell)) >= 0 and mark.end <= len(cell):
                look = classes.index(mark.label), mark.strength, tip
                spans.append(Span(at, mark.start + shift, mark.end + shift, *look))
                break
    return spans


def keyword_spans(preview: Preview, words: str) -> list[Span]:
    texts = _texts(preview) if words else ()
    return [Span(at, *hit.span()) for at, _, text in texts for hit in _any_of(words).finditer(text)]


def around(preview: Preview, words: str) -> Preview:
    """Let each long text begin shortly before its first keyword."""

    def cut(text: str) -> str:
        hit = _any_of(words).search(text)
        return f"…{text[hit.start() - _LEAD :]}" if hit and hit.start() > 2 * _LEAD else text

    if not words:
        return preview
    content = cut(preview.content) if preview.kind == "text" else preview.content
    fields = [(name, text and cut(text)) for name, text in preview.fields]
    return replace(preview, content=content, fields=fields)


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, words.split())), re.IGNORECASE)


def _texts(preview: Preview) -> Iterator[tuple[int, str, str]]:
    if preview.kind == "text":
        yield -1, "", preview.content
    yield from ((at, name, text) for at, (name, text) in enumerate(preview.fields) if text)
