"""The card's class buttons. An answer names a button's position, so no position is ever reused."""

from dataclasses import dataclass
from typing import Any

from rashowidgets.active import ActiveLearner

CLASS_KEYS = "1234567890qwetyiopafhjklzxcbm"  # s, d, u, r, v, g and n have other jobs


@dataclass
class _Button:
    names: list[Any]  # what its class has been called, the present name last
    key: str = ""
    is_shown: bool = True


class ClassButtons:
    """A renamed class keeps its button and its key. A class that is gone leaves a hidden button."""

    def __init__(self, learner: ActiveLearner) -> None:
        self._learner = learner
        self._buttons: list[_Button] = []

    def label_at(self, position: int) -> Any:
        button = self._buttons[position]
        if not button.is_shown or self._learner.name_now(button.names[-1]) is None:
            raise ValueError(f"“{button.names[-1]}” is no longer a class.")
        return button.names[-1]

    def position_of(self, label: Any) -> int | None:
        shown = ((at, b.names[-1]) for at, b in enumerate(self._buttons) if b.is_shown)
        return next((at for at, name in shown if name == label), None)

    def update(self) -> list[dict[str, Any]]:
        """Follow the learner's classes, and describe the buttons for the page."""
        classes = self._learner.classes
        unplaced = [c for c in classes if self.position_of(c) is None]
        for button in self._buttons:
            if not (button.is_shown and button.names[-1] in classes):
                heirs = [self._learner.name_now(button.names[-1]), *reversed(button.names)]
                name = next((name for name in heirs if name in unplaced), None)
                button.is_shown = name is not None
                if name is not None:
                    button.names.append(name)
                    unplaced.remove(name)
        free = [key for key in CLASS_KEYS if all(key != b.key for b in self._buttons)]
        own = {name for name in map(str, unplaced) if name.isdigit() and name in free}
        spare = (key for key in free if key not in own)
        self._buttons += [
            _Button([c], str(c) if str(c) in own else next(spare, "")) for c in unplaced
        ]
        return [
            {
                "name": str(button.names[-1]),
                "key": button.key,
                "color": classes.index(button.names[-1]) if button.is_shown else None,
            }
            for button in self._buttons
        ]


def typed_class(name: str, known: list[Any]) -> Any:
    """The class that a typed name stands for: a known one, a number among numbers, or a text."""
    name = name.strip()
    is_number = known and all(type(c) is int for c in known) and name.removeprefix("-").isdecimal()
    return next((c for c in known if str(c) == name), int(name) if is_number else name)
