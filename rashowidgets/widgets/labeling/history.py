"""The answers so far, and the labels that have lost their rows."""

import numpy as np
import pandas as pd

from rashowidgets.active import Refit
from rashowidgets.plots.style import shorten
from rashowidgets.runtime.notices import percent, plural
from rashowidgets.widgets.controls import Controls
from rashowidgets.widgets.labeling.card import CardView
from rashowidgets.widgets.layout import Panel, Text, set_visible
from rashowidgets.widgets.table import TableView

_SNIPPET_LETTERS, _MOST_COLUMNS = 30, 200


class HistoryPanel(Panel):
    """The answers that stand, newest first, after any on which people differ."""

    def __init__(self, card: CardView) -> None:
        self._card, self._learner = card, card.learner
        self.view = TableView(label="History", empty="No answer to show.", height=340)
        self.view.on("pick", lambda id: card.pick(id))
        self.search = Controls().text(
            "text", "Search", self._search, placeholder="ID, text or label"
        )
        self.conflicts, self._found = Text(), np.empty(0, dtype=int)
        self._prose = _longest_text(self._learner.in_file.original.cells, self._learner.id_column)
        hint = "Click a row to change its label."
        super().__init__("History", self.search, self.conflicts, self.view, hint=hint)

    def update(self, now: Refit | None = None) -> None:
        history, disputes = self._learner.history, self._learner.disagreements
        events = history[history["current"]].dropna(subset="row")[::-1]
        if (showing := self._card.showing) and showing.is_blind:
            events = events[events["row"] != showing.row]
        frame = self._describe(events)
        if history["who"].nunique() < 2:
            del frame["Who"]
        if len(disputes):
            others = disputes[~disputes["current"]]
            said = pd.Series(_answers(others), others["row"].to_numpy(int))
            said = (said + " (" + others["who"].to_numpy() + ")").groupby(level=0).agg(", ".join)
            frame.insert(2, "Also said", said)
            frame = frame.iloc[np.argsort(frame["Also said"].isna(), kind="stable")]
            hint = "The latest one counts until you settle them, under People."
            self.conflicts.say(f"Answers differ on {plural(len(said), 'row')}.", hint)
        set_visible(self.conflicts, len(disputes) > 0)
        if wanted := self.search["text"].strip().casefold():
            is_said = (events["who"].str.casefold() == wanted).to_numpy()
            is_said = is_said | [answer.casefold() == wanted for answer in _answers(events)]
            frame = frame[frame.index.isin([*self._found, *events["row"][is_said]])]
        with self.view.acting():
            self.view.show(frame)

    def _describe(self, events: pd.DataFrame) -> pd.DataFrame:
        learner, rows = self._learner, events["row"].to_numpy(int)
        cells = learner.in_file.original.cells
        names = (
            cells.index.to_flat_index() if learner.id_column is None else cells[learner.id_column]
        )
        columns = {"Row": list(map(str, names.take(rows).tolist())), "Answer": _answers(events)}
        if self._prose is not None:
            texts = cells[self._prose].iloc[rows].astype(object).fillna("").tolist()
            columns["Text"] = [_start(str(text), _SNIPPET_LETTERS) for text in texts]
        times = np.datetime_as_string(events["time"].to_numpy("M8[m]"))
        columns |= {
            "Who": events["who"].tolist(),
            "Asked for": events["reason"].tolist(),
            "When (UTC)": [time.replace("T", " ") for time in times],
        }
        return pd.DataFrame(columns, index=rows, dtype=object)

    def _search(self, text: str) -> None:
        self._found = self._learner.find(text)
        self.update()


def _brief(label: object) -> str:
    return shorten(str(label), 16)


def _start(text: str, n_letters: int) -> str:
    return text if len(text) <= n_letters else f"{text[: n_letters - 1]}…"


def _answers(events: pd.DataFrame) -> list[str]:
    words = {"skip": "(skipped)", "discard": "(discarded)"}
    return [words.get(a, str(c)) for a, c in zip(events["action"], events["label"], strict=True)]


def _longest_text(cells: pd.DataFrame, id: object) -> object:
    """The column of free text that best says what a row is, if there is one."""
    first = cells.iloc[:20, :_MOST_COLUMNS].drop(columns=[id], errors="ignore")
    spaces = {
        name: sum(cell.count(" ") for cell in column if isinstance(cell, str))
        for name, column in first.items()
    }
    name = max(spaces, key=spaces.__getitem__, default=None)
    return name if spaces.get(name, 0) > len(first) else None


class SecondLookPanel(Panel):
    """The answers that nearly all models contradict. It shows only while there are some."""

    def __init__(self, card: CardView) -> None:
        self._card, self._learner = card, card.learner
        self._doubts: dict[int, str] = {}
        self.view = TableView(label="Second look", height=300)
        self.view.on("pick", lambda id: card.review({id: self._doubts[id]}))
        self.all = Controls().button("all", "", lambda: card.review(self._doubts), primary=True)
        hint = "Models that had not seen these answers contradict them. You may well be right."
        super().__init__("Second look", self.all, self.view, hint=hint)
        set_visible(self, False)

    def update(self, now: Refit | None = None) -> None:
        found = self._learner.second_look().set_index("row")
        columns = {
            "Row": [self._card.name_of(row).removeprefix("Row ") for row in found.index],
            "Answer": found["label"].map(_brief),
            "Models say": found["suggested"].map(_brief),
            "Votes": found["votes"],
        }
        with self.view.acting():
            self._doubts = {
                row: f"{percent(share, 0)} of the votes say “{label}”"
                for row, label, share in found[["suggested", "votes"]].itertuples()
            }
            self.view.show(pd.DataFrame(columns, index=found.index), formats={"Votes": ".0%"})
            self.all.configure("all", label=f"Go through {plural(len(found), 'answer')}")
            set_visible(self, len(found) > 0)


class MatchPanel(Panel):
    """Puts labels that match no row back on rows: all by a column, or one at a time."""

    def __init__(self, card: CardView) -> None:
        self._card, self._learner = card, card.learner
        self._lost, self._key = pd.DataFrame(), ""
        self.n_shown = -1
        columns = {str(name): name for name in self._learner.frame.columns[:_MOST_COLUMNS]}
        self.all = Controls().choice("column", "Same row if same", columns)
        if self._learner.id_column in columns.values():
            self.all["column"] = self._learner.id_column
        self.all.button("by", "Match all", self._match_all)
        self.view = TableView(label="Labels without a row", height=200).on("pick", self._pick)
        self.was = Text()
        self.one = Controls().button(
            "one", "It is the row on the card", self._match_one, hidden=True
        )
        hint = "If you only filtered the table, leave them: they stay in the file."
        super().__init__("Labels without a row", self.all, self.view, self.was, self.one, hint=hint)
        set_visible(self, False)

    def update(self, now: Refit | None = None) -> None:
        if (n := self._learner.n_unmatched) == self.n_shown:
            return
        lost = self._learner.unmatched
        names = ["" if pd.isna(row) else self._card.name_of(int(row)) for row in lost["likely_row"]]
        columns = {
            "Label": lost["label"].map(str),
            "Likely row": names,
            "Differs in": lost["differs_in"].map(", ".join),
            "Its values": [_start(_in_words(values), 60) for values in lost["values"]],
        }
        with self.view.acting():
            self._lost, self.n_shown = lost, n
            self.view.show(pd.DataFrame(columns, index=lost.index))
            self.was.say(
                hint="Click a label to see its row as it was, and the likely one on the card."
            )
            self.one.configure("one", hidden=True)
            set_visible(self, n > 0)

    def _pick(self, id: str) -> None:
        self._key, lost = id, self._lost.loc[id]
        self.was.say(f"Labeled “{lost['label']}”:", _start(_in_words(lost["values"]), 600))
        self.one.configure("one", hidden=False)
        if pd.notna(lost["likely_row"]):
            self._card.pick(int(lost["likely_row"]))

    def _match_one(self) -> None:
        if showing := self._card.showing:
            self._card.write(lambda: self._learner.match({self._key: showing.row}))
            self._card.advance(f"{self._card.name_of(showing.row)} has its label again.")

    def _match_all(self) -> None:
        n = self._card.write(lambda: self._learner.match(by=self.all["column"]))
        undo = " Undo takes that back." * bool(n)
        self._card.advance(f"Matched {plural(n, 'label')} by “{self.all['column']}”.{undo}")


def _in_words(values: dict[str, object]) -> str:
    return "; ".join(f"{name}: {cell}" for name, cell in values.items() if cell is not None)
