"""What a log of events amounts to: which of them stand, and what each row's label is."""

from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from operator import attrgetter

from rashowidgets.active.store.records import EDITED, GIVEN, Event

_ORDER = attrgetter("order")


class EventHistory:
    """Events in their order, by the row that they concern, whichever order they arrive in."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        self.by_uid: dict[str, Event] = {}
        self.by_row: dict[Hashable, list[Event]] = defaultdict(list)
        self.row_of: dict[str, Hashable] = {}
        self._last_switch: dict[str, Event] = {}

    def add(self, events: Iterable[Event], places: dict[str, int]) -> set[Hashable]:
        """Take events in, and return the rows they touch.

        A row is named by its position, or by its uid where ``places`` does not have it.
        """
        touched = set()
        for event in sorted(events, key=_ORDER):
            if event.uid in self.by_uid:
                continue
            self.by_uid[event.uid] = event
            _insert(self.events, event)
            if event.action in ("undo", "redo"):
                for target in event.targets:
                    earlier = self._last_switch.get(target, event)
                    self._last_switch[target] = max(earlier, event, key=_ORDER)
                    touched.add(self.row_of.get(target))
            elif event.row is not None:
                row = self.row_of[event.uid] = places.get(event.row, event.row)
                _insert(self.by_row[row], event)
                touched.add(row)
        return touched - {None}

    def is_undone(self, event: Event) -> bool:
        switch = self._last_switch.get(event.uid)
        return switch is not None and switch.action == "undo"

    def in_force(self, row: Hashable) -> list[Event]:
        return [event for event in self.by_row.get(row, ()) if not self.is_undone(event)]

    def standing(self, row: Hashable) -> list[Event]:
        """The labels, discards and skips of a row that nothing has undone or replaced."""
        events = self.in_force(row)
        replaced = {uid for event in events for uid in event.targets}
        return [e for e in events if e.uid not in replaced and e.action != "clear"]

    def opinions(self, row: Hashable) -> list[Event]:
        """The standing labels and discards of a row; the last one counts."""
        standing = [event for event in self.standing(row) if event.action != "skip"]
        return [event for event in standing if event.reason != GIVEN] or standing[-1:]

    def verdict(self, row: Hashable) -> Event | None:
        """The event that decides a row. A skip decides only a row that has nothing else."""
        deciding = self.in_force(row)
        if len(deciding) > 1:
            deciding = self.opinions(row) or self.standing(row)
        return deciding[-1] if deciding and deciding[-1].action != "clear" else None

    def is_disputed(self, row: Hashable) -> bool:
        return len(self.by_row[row]) > 1 and len({e.label for e in self.opinions(row)}) > 1

    def batch_of(self, event: Event) -> list[Event]:
        """An event, and then the others that were answered together with it."""
        if (batch := event.details.get("batch")) is None:
            return [event]
        return [event, *(e for e in self.events if e.details.get("batch") == batch and e != event)]

    def to_undo(self, is_mine: Callable[[Event], bool]) -> Event | None:
        """One's own last action that stands."""
        own = (e for e in reversed(self.events) if is_mine(e) and self._is_undoable(e))
        return next((event for event in own if not self.is_undone(event)), None)

    def to_redo(self, is_mine: Callable[[Event], bool]) -> Event | None:
        """The action that one undid last, unless one has acted since."""
        for event in filter(is_mine, reversed(self.events)):
            if self._is_undoable(event):
                return None
            if event.action == "undo":
                target = self.by_uid.get(event.targets[0])
                if target and self.is_undone(target) and self._is_undoable(target):
                    return target
        return None

    def _is_undoable(self, event: Event) -> bool:
        is_answer = isinstance(self.row_of.get(event.uid), int) and event.reason != GIVEN
        return is_answer or event.reason == EDITED


def _insert(events: list[Event], event: Event) -> None:
    if events and event.order < events[-1].order:
        insort(events, event, key=_ORDER)
    else:
        events.append(event)
