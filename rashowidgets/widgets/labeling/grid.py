"""Several rows on the card at once: those that the committee thinks alike, or a search's hits."""

import math
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np

from rashowidgets.active import ActiveLearner
from rashowidgets.runtime.notices import plural
from rashowidgets.widgets.labeling.marks import around, keyword_spans
from rashowidgets.widgets.labeling.previews import Previews

_MOST_HITS, _MOST_LINES = 500, 6
# In pixels: a tile of fields or a picture, the highest of text, its frame, and a line of its text.
_TILE, _HIGHEST, _FRAME, _LINE = 105, 150, 26, 16
_LETTERS_IN_LINE = 42
_numbers = count()


@dataclass(eq=False)
class Sheet:
    """The rows of one grid, each with the label that it would get, or None."""

    labels: dict[int, Any]
    title: str
    words: str = ""
    #: The page keeps the user's changes for as long as this stays the same.
    number: int = field(default_factory=_numbers.__next__)


class GridDealer:
    """Deals sheets while it is open. The learner keeps spot checks out of them."""

    def __init__(self, learner: ActiveLearner, previews: Previews) -> None:
        self._learner, self._previews = learner, previews
        self.is_open, self.words = False, ""
        self.label: Any = None
        self._hits: list[int] = []
        self._passed: set[int] = set()
        self._saved: list[Sheet] = []
        self._room, self._across = 330, 4 if previews.shape == "pictures" else 2

    def open(self, room: int | None, words: str = "", label: Any = None) -> None:
        """``room`` is the height that the page has, so that no row is confirmed out of sight."""
        self.is_open, self.words, self.label = True, words.strip(), label
        self._room = room or self._room
        self._hits = self._learner.search(words, _MOST_HITS).tolist() if self.words else []

    def deal(self) -> Sheet | None:
        """The next sheet. Without one, the grid closes."""
        n_lines = math.ceil(self._previews.n_letters / _LETTERS_IN_LINE)
        height = min(_FRAME + _LINE * n_lines, _HIGHEST) if n_lines else _TILE
        n = self._across * min(max(self._room // height, 1), _MOST_LINES)
        sheet = self._next_hits(n) if self.words else self._next_alike(n)
        self.is_open = sheet is not None
        if sheet is not None:
            with self._learner.presence.visit():
                self._learner.presence.hold(list(sheet.labels))
        return sheet

    @property
    def lack(self) -> str:
        """Why there is no sheet."""
        if self.words:
            return f"No row is left to label that holds “{self.words}”."
        if not self._learner.latest.models:
            return "The grid needs a committee. Label a few rows of two classes first."
        if self.label is not None:
            return f"The committee takes no other row for “{self.label}”."
        return "No row is left for the grid."

    def save(self, sheet: Sheet, labels: list[Any]) -> str:
        """Give each row its label, in one action, and say what was done."""
        chosen = dict(zip(sheet.labels, labels, strict=True))
        given = {row: label for row, label in chosen.items() if label is not None}
        # A label that came meanwhile, from a cell or a colleague, is not overwritten unseen.
        fresh = {row: given[row] for row in self._unanswered(list(given))}
        if fresh:
            self._learner.teach_many(fresh, list(fresh.values()))
            self._saved.append(Sheet(chosen, sheet.title, sheet.words))
        if not sheet.words:
            self._passed |= chosen.keys() - given.keys()
        self._hits = [row for row in self._hits if row not in chosen]
        counts = {"left out": len(chosen) - len(given), "answered already": len(given) - len(fresh)}
        rest = "".join(f", {n} {what}" for what, n in counts.items() if n)
        return f"{plural(len(fresh), 'row')} labeled{rest}."

    def taken_back(self, row: int) -> Sheet | None:
        """The sheet with which a row was saved, as the user had left it."""
        sheet = next((s for s in reversed(self._saved) if s.labels.get(row) is not None), None)
        if sheet is None:
            return None
        rows = self._unanswered(list(sheet.labels))
        labels = {at: self._learner.name_now(sheet.labels[at]) for at in rows}
        return Sheet(labels, sheet.title, sheet.words) if labels else None

    def tiles(self, sheet: Sheet) -> dict[str, Any]:
        """What the page shows of the rows."""
        previews = [around(self._previews.small(row), sheet.words) for row in sheet.labels]
        return {
            "number": sheet.number,
            "across": self._across,
            "is_search": bool(sheet.words),
            "rows": list(sheet.labels),
            "previews": previews,
            "spans": [keyword_spans(preview, sheet.words) for preview in previews],
        }

    def _unanswered(self, rows: list[int]) -> list[int]:
        status = self._learner.status["status"].iloc[rows]
        return np.array(rows, dtype=int)[status.isin(["open", "skipped"]).to_numpy()].tolist()

    def _next_hits(self, n: int) -> Sheet | None:
        n_hits = len(hits := self._unanswered(self._hits))
        many = plural(n_hits, "row") + " or more" * (n_hits == _MOST_HITS)
        title = f"{many} with “{self.words}”"
        return Sheet(dict.fromkeys(hits[:n]), title, self.words) if hits else None

    def _next_alike(self, n: int) -> Sheet | None:
        self.label = self._learner.name_now(self.label)
        batch = self._learner.alike(n + len(self._passed), self.label, wait=False)
        rows = [row for row in batch.rows.tolist() if row not in self._passed][:n]
        # The committee may predate a renaming.
        label = None if batch.label is None else self._learner.name_now(batch.label)
        if not rows or label is None:
            return None
        return Sheet(dict.fromkeys(rows, label), f"Are these all “{label}”?")
