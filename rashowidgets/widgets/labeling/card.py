"""The card, and the rule that binds each answer to the row that was on screen.

Every showing of a row has a ticket. The page quotes it with the answer and then waits for the next
card, which is sent only once the answer is on disk. A ticket is honored once, even if late.
"""

from __future__ import annotations

import textwrap
from base64 import b64decode
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO
from typing import TYPE_CHECKING, Any, Literal

from rashowidgets.active import ActiveLearner, NotSavedError, Refit
from rashowidgets.active.people.team import SECOND_OPINION
from rashowidgets.active.reports import REASONS
from rashowidgets.active.store.records import BATCH
from rashowidgets.plots import style
from rashowidgets.widgets.labeling.buttons import ClassButtons, typed_class
from rashowidgets.widgets.labeling.grid import GridDealer, Sheet
from rashowidgets.widgets.labeling.previews import Preview, Previews
from rashowidgets.widgets.views.view import View, explain, state

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DONE: dict[int | str, str] = {"skip": "skipped", "discard": "discarded", "clear": "cleared"}
_EDITS = {
    "class": "adding “{}”",
    "rename": "the change to “{}”",
    "remove": "removing “{}”",
    "match": "the matching",
}
_TICKETS_KEPT = 32  # each holds a committee

#: A button's position, "skip", "discard" or "clear"; or for each row of a grid, a position or None.
Choice = int | str | list[int | None]


@dataclass(eq=False)
class Showing:
    """A row on the card, the committee that chose it, and the choice that was then made."""

    row: int
    committee: Refit
    sheet: Sheet | None = None  # the rows of a grid, of which ``row`` is the first
    doubt: str = ""  # why the row gets a second look
    choice: Choice | None = None
    is_blind: bool = False  # a second opinion: the label that the row has is not shown
    is_labeled: bool = False
    overrules: bool = False  # other people's answers were in sight


@dataclass(frozen=True)
class CardAnswer:
    """``said`` is the label, or None for a skip or a discard. ``before`` had not yet learned it."""

    showing: Showing
    said: Any
    words: str
    before: Refit


class CardView(View):
    """Shows a learner's rows and gives it the answers.

    Emits ``"turned"`` after each new card, ``"revealed"`` when votes are asked for, and
    ``"named"`` when the user's name changes.
    """

    bundle = "card"
    still_size = (5.0, 2.2)

    card = state()
    classes = state(())
    reveal = state(False)
    question = state("")
    #: The words behind the vote, as {"row", "spans"}. The page marks them on that row alone.
    marks = state()
    shape = state("fields")
    is_guessing = state(False)
    #: Who is at this card. The tab keeps it, because reloading the command's page starts a kernel.
    visitor = state()

    def __init__(self, learner: ActiveLearner, previews: Previews) -> None:
        super().__init__()
        self.learner, self.previews = learner, previews
        self.showing: Showing | None = None
        self.last: CardAnswer | None = None
        #: True while the learner is changing on the card's own account.
        self.writing = False
        self._buttons = ClassButtons(learner)
        self._to_settle: list[int] | None = None
        self._to_review: dict[int, str] = {}
        self._grid = GridDealer(learner, previews)
        self.shape = previews.shape
        self._tell_tab()
        self._tickets: dict[int, Showing | None] = {}

    def name_of(self, row: int) -> str:
        if (column := self.learner.id_column) is not None:
            return f"{column} {self.learner.in_file.original.cells[column].iloc[row]}"
        return f"Row {self.learner.frame.index[row : row + 1].tolist()[0]}"

    def advance(self, receipt: str = "") -> None:
        """Show the next grid, doubted row or disputed row, or what the committee wants."""
        if self._grid.is_open:
            if sheet := self._grid.deal():
                return self._show_sheet(sheet, receipt)
            receipt = f"{receipt} {self._grid.lack}".strip()
        for row, doubt in self._to_review.items():
            return self._turn(Showing(row, self.learner.latest, doubt=doubt), receipt, picked=True)
        if self._to_settle is not None:
            disputed = set(self.learner.disagreements["row"])
            self._to_settle = [row for row in self._to_settle if row in disputed]
            if self._to_settle:
                return self._turn(Showing(self._to_settle[0], self.learner.latest), receipt)
            self._to_settle, receipt = None, f"{receipt} That was the last disagreement."
        committee, rows = self.learner.latest, self.learner.query(1, wait=False)
        self._turn(Showing(int(rows[0]), committee) if len(rows) else None, receipt)

    def pick(self, row: int, receipt: str = "") -> None:
        """Show any row, with the label that it has."""
        self.learner.reason(row)  # refuses what is no row
        self._turn(Showing(int(row), self.learner.latest), receipt, picked=True)

    def settle(self) -> None:
        """Show the rows on which people differ, one after the other, with what each has said."""
        self.end_detour()
        self._to_settle = self.learner.disagreements["row"].unique().tolist()
        self.advance("Your answer overrules the others. Skip leaves a row disputed.")

    def review(self, doubts: dict[int, str]) -> None:
        """Show these labeled rows again, each with the reason to doubt its label."""
        self.end_detour()
        self._to_review = dict(doubts)
        self.advance()

    def end_detour(self) -> None:
        """Let the committee choose the next row again."""
        self._grid.is_open, self._to_settle, self._to_review = False, None, {}

    def repeat(self, receipt: str = "", problem: str = "") -> None:
        """Stay on this row, under a new ticket."""
        if (now := self.showing) is None and not self.learner.finished:
            return self.advance(receipt)
        self._turn(now and replace(now, choice=None), receipt, problem)

    def record(self, showing: Showing, choice: Choice) -> str:
        """Save a choice, and return the receipt."""
        if not isinstance(choice, list):
            receipt = self._record_one(showing, choice)
            self._to_review.pop(showing.row, None)
            return receipt
        assert showing.sheet is not None
        labels = [None if at is None else self._buttons.label_at(at) for at in choice]
        done = self.write(partial(self._grid.save, showing.sheet, labels))
        self.last = None
        return f"{self._saved} {done}"

    def _record_one(self, showing: Showing, choice: int | str) -> str:
        learner, row, before = self.learner, showing.row, self.learner.latest
        if choice == "skip" and showing.is_labeled:
            self._to_settle = self._to_settle and [r for r in self._to_settle if r != row]
            return f"{self.name_of(row)} keeps its answer."
        if choice == "clear" and not showing.is_labeled:
            return f"{self.name_of(row)} has no label of yours to clear."
        said = None if isinstance(choice, str) else self._buttons.label_at(choice)
        if (showing.overrules or showing.doubt) and choice != "clear":
            self.write(lambda: learner.settle(row, said))
        elif isinstance(choice, str):
            act = {"skip": learner.skip, "discard": learner.discard, "clear": learner.clear}[choice]
            self.write(lambda: act(row))
        else:
            self.write(lambda: learner.teach(row, said))
        words = _DONE.get(choice, f"labeled “{said}”")
        self.last = None if choice == "clear" else CardAnswer(showing, said, words, before)
        return f"{self._saved} {self.name_of(row)} {words}."

    def position_of(self, label: Any) -> int:
        """The position of a class's button. A label that is no class yet becomes one."""
        if (now := self.learner.name_now(label)) is None:
            self.write(lambda: self.learner.add_class(label))
        self.take_in_classes()
        position = self._buttons.position_of(label if now is None else now)
        assert position is not None
        return position

    def draw(self, ax: Axes) -> None:
        from matplotlib.image import imread

        ax.set_axis_off()
        preview = self.card["preview"]
        look: dict[str, Any] = {"size": 8, "color": style.INK}
        ax.set_title(style.plain(self.card["title"], 60), loc="left", **look)
        kind, _, content = preview.content.partition(";base64,")
        if preview.kind in ("image", "pixels") and kind != "data:image/svg+xml":
            ax.imshow(imread(BytesIO(b64decode(content)), format="auto"), cmap="gray")
            return
        cells = (
            f"{name}: {'missing' if value is None else value}" for name, value in preview.fields
        )
        text = preview.content if preview.kind in ("text", "message") else ";  ".join(cells)
        lines = textwrap.wrap(text[:2000], 75, max_lines=10)
        ax.text(0, 0.97, style.plain("\n".join(lines)), va="top", **look)

    @property
    def _saved(self) -> str:
        return "Kept in memory:" if self.learner.path == ":memory:" else "Saved:"

    def write(self, change: Callable[[], Any]) -> Any:
        """Change the learner on the card's own account."""
        self.writing = True
        try:
            return change()
        finally:
            self.writing = False

    def _on_answer(self, ticket: int, choice: Choice) -> None:
        if (showing := self._tickets.get(ticket)) is None:
            return self.repeat(problem="An answer came for a card long gone. It was not saved.")
        name = "That grid" if showing.sheet else self.name_of(showing.row)
        if showing.choice is not None:
            if showing is self.showing:  # The answer was saved, but the card failed to turn.
                self.advance()
            if showing.choice != choice:
                self.repeat(problem=f"{name} got two answers. Only the first one counts.")
            return
        try:
            receipt = self.record(showing, choice)
        except Exception as error:
            return self._turn(replace(showing), "", _not_saved(error))
        showing.choice, now = choice, self.showing
        is_there = now is None or (now.row, now.sheet) == (showing.row, showing.sheet)
        if is_there and (choice != "clear" or showing.doubt):
            self.advance(receipt)
        else:
            self.repeat(receipt)

    def _on_undo(self) -> None:
        self._switch("undo")

    def _on_redo(self) -> None:
        self._switch("redo")

    def _switch(self, action: Literal["undo", "redo"]) -> None:
        try:
            event, row = self.write(lambda: self.learner.switch(action))
        except Exception as error:
            return self.repeat(problem=_not_saved(error))
        if event is None:
            return self.repeat(f"There is nothing to {action}.")
        self.last = None
        if row is None:
            edit = _EDITS[event.action].format(event.label)
            self.repeat(f"{self._saved} {edit} is {action}ne.")
        elif event.reason == BATCH:
            receipt = f"{self._saved} the whole grid is {action}ne."
            if action == "undo" and (sheet := self._grid.taken_back(row)):
                return self._show_sheet(sheet, receipt)
            self.advance(receipt)
        elif action == "undo":
            self.pick(row, f"{self._saved} your last answer on this row is undone.")
        else:
            self.advance(f"{self._saved} {self.name_of(row)} has its answer again.")

    def _on_grid(self, room: int | None = None, words: str = "", at: int | None = None) -> None:
        self.end_detour()
        self._grid.open(room, words, None if at is None else self._buttons.label_at(at))
        if sheet := self._grid.deal():
            return self._show_sheet(sheet, "")
        self.repeat(problem=self._grid.lack)
        self._grid.is_open = bool(self.showing and self.showing.sheet and not words)
        self._grid.label = None

    def _on_back(self) -> None:
        self.end_detour()
        self.advance()

    def _show_sheet(self, sheet: Sheet, receipt: str) -> None:
        self._turn(Showing(next(iter(sheet.labels)), self.learner.latest, sheet), receipt)

    def _on_add(self, name: str) -> None:
        if (label := typed_class(name, self.learner.classes)) in self.learner.classes:
            return self.repeat(f"“{label}” is a class already.")
        self.write(lambda: self.learner.add_class(label))
        self.repeat(f"{self._saved} the new class “{label}”.")

    def _on_name(self, name: str) -> None:
        if name.strip():
            self.learner.who = name
            self._tell_tab()

    def _on_return(self, sessions: list[str], who: str | None, is_named: bool) -> None:
        self.learner.presence.take_over(sessions, who, is_named)
        self._tell_tab()

    def _tell_tab(self) -> None:
        learner = self.learner
        if learner.path != ":memory:":
            who = None if learner.request.who == learner.who else learner.who
            self.visitor = {
                "file": str(learner.path),
                "session": learner.presence.seats.own.session,
                "who": who,
                "is_named": learner.presence.is_named,
            }
        self.emit("named")
        self.emit("turned")

    def _on_reveal(self, on: bool) -> None:
        self.reveal = on
        if on:
            self.emit("revealed")
        self.emit("turned")

    def take_in_classes(self) -> None:
        self.classes, self.question = self._buttons.update(), self.learner.question or ""

    def _turn(
        self, showing: Showing | None, receipt: str, problem: str = "", picked: bool = False
    ) -> None:
        card: dict[str, Any] = {"row": None, "title": "Finished", "reason": "", "answers": ""}
        preview, label = Preview("message", "Finished: every row is labeled or discarded."), None
        if showing is not None and (sheet := showing.sheet):
            self.take_in_classes()
            now = map(self.learner.name_now, sheet.labels.values())
            grid = self._grid.tiles(sheet) | {"choices": list(map(self._buttons.position_of, now))}
            grid["names"] = list(map(self.name_of, sheet.labels))
            card |= {"row": showing.row, "title": sheet.title, "grid": grid}
            preview = Preview("message", sheet.title)
        elif showing is not None:
            preview, reason = self.previews.of(showing.row), self.learner.reason(showing.row)
            answers = self.learner.answers_on(showing.row)
            showing.is_blind = reason == SECOND_OPINION and [bool(a[0]) for a in answers] == [True]
            answers = [] if showing.is_blind else answers
            showing.is_labeled, showing.overrules = bool(answers), any(who for who, _ in answers)
            label = answers[-1][1] if len({said for _, said in answers}) == 1 else None
            card = {"row": showing.row, "title": self.name_of(showing.row)}
            card |= {"reason": "" if answers else REASONS.get(reason, "")}
            card |= {"answers": showing.doubt or _in_words(answers)}
            if showing.doubt:
                receipt = f"{receipt} Keep “{label}”, or press another class.".strip()
        self.showing = showing
        ticket = self.card["ticket"] + 1 if self.card else 0
        self._tickets[ticket] = showing
        self._tickets.pop(ticket - _TICKETS_KEPT, None)
        with self.hold_sync():
            self.take_in_classes()
            self.card = card | {
                "ticket": ticket,
                "preview": preview,
                "label": self._buttons.position_of(label),
                "receipt": receipt
                or ("" if self.learner.classes else "Type a class in “New class”."),
                "problem": problem,
                "picked": picked,
                "is_detour": bool(self._to_review or self._to_settle or "grid" in card),
            }
        self.emit("turned")


def _in_words(answers: list[tuple[str | None, Any]]) -> str:
    said = [(who, "discarded" if label is None else f"“{label}”") for who, label in answers]
    if len(said) == 1 and said[0][0] is None:
        return f"Now {said[0][1]}"
    return ", ".join(f"{who or 'You'}: {words}" for who, words in said)


def _not_saved(error: Exception) -> str:
    return str(error) if isinstance(error, NotSavedError) else f"Not saved. {explain(error)}"
