"""The chosen model: its coefficients, and what could stand in for each of its variables."""

from collections.abc import Callable, Hashable
from itertools import accumulate

import pandas as pd

from rashowidgets.models import Model
from rashowidgets.models.summaries import best_part, stand_ins
from rashowidgets.plots.detail import terms
from rashowidgets.plots.errors import error_format, error_title
from rashowidgets.widgets.panels.linked import NOTHING_SELECTED, LinkedPanel
from rashowidgets.widgets.selection import Selection
from rashowidgets.widgets.views.table import TableView

_LETTERS_PER_LINE = 36
_ROWS_IN_SIGHT = 6
_TITLES = {
    "term": "Variable",
    "class": "Class",
    "coefficient": "Coefficient",
    "standardized": "Strength",
    "stand_ins": "Could stand in",
}
_HINTS = {
    "Coefficient": "In the variable's own units",
    "Strength": "The coefficient for one standard deviation, which makes variables comparable",
    "Could stand in": "Swapping one in gives another good model. Click to see that model.",
}


class DetailPanel(LinkedPanel):
    """Stand-ins are looked for among the best ``most`` models of the same size.

    If the set holds poor models too, ``good_enough(model)`` is the largest error to accept.
    """

    shows_chosen_model = True

    def __init__(
        self,
        link: Selection,
        most: int = 2000,
        good_enough: Callable[[Model], float] | None = None,
        width: int | None = 460,
    ) -> None:
        self._most, self._good_enough = most, good_enough
        self._basis: tuple[object, ...] = ()
        self.view = TableView(label="Chosen model", height=186, laptop_height=140).on(
            "chip", self._swap
        )
        super().__init__(link, "Chosen model", self.view, width=width)

    def refresh(self, changed: set[str]) -> None:
        link, model = self.link, self.link.model
        basis = model, link.models, link.filters.get("uses"), link.filters.get("avoids")
        if basis == self._basis:
            return
        self._basis = basis
        if model is None:
            self.heading.say("Chosen model")
            self.view.empty = NOTHING_SELECTED
            return self.view.show(self.view.frame[:0])

        self._terms = frame = _every_variable_first(terms(model))
        facts = [f"{error_title(link.models.origin)} {model.error:{error_format(model.error)}}."]
        if "class" in frame and frame["class"].nunique() == 1:
            facts.append(f"Positive points to “{frame['class'].iloc[0]}”.")
            frame = frame.drop(columns="class")
        self.heading.say(str(getattr(model, "name", "Chosen model")), " ".join(facts))
        caption = self._find_stand_ins(model)
        if self._swaps:
            firsts = zip(frame["variable"], ~frame["variable"].duplicated(), strict=True)
            cells = [_listed(self._swaps.get(name, {})) if first else () for name, first in firsts]
            frame = frame.assign(stand_ins=cells)
        frame = frame.drop(columns="variable").assign(term=frame["term"].map(str))
        largest = frame["standardized"].abs().max() if "standardized" in frame else 0
        with self.view.hold_sync():
            self.view.empty = "This model uses no variable."
            self.view.show(
                frame.rename(columns=_TITLES),
                formats={"Strength": ".2f" if 0.5 <= largest < 100 else ""},
                hints=_HINTS,
                bars=["Strength"],
                caption=caption,
            )

    def _find_stand_ins(self, model: Model) -> str:
        """Look among the set's models that pass the required and banned variables."""
        lists = {key: self.link.filters.get(key, ()) for key in ("uses", "avoids")}
        bound = self._good_enough(model) if self._good_enough else None
        size = model.size
        peers = self.link.models.filter(**lists, min_size=size, max_size=size, max_error=bound)
        self._peers, scope = best_part(peers, self._most)
        self._swaps: dict[Hashable, dict[Hashable, int]] = {}
        found = stand_ins(self._peers, model)
        for old, new, rank in zip(found["variable"], found["stand_in"], found["rank"], strict=True):
            self._swaps.setdefault(old, {})[new] = rank
        among = f"the {scope} models of this size" if scope else "the set's models"
        if bound is not None and not scope:
            among = f"models with errors up to {bound:{error_format(bound)}}"
        if not self._swaps:
            return f"No stand-ins: none among {among} differs by just one variable."
        cut = any(len(swaps) > len(_listed(swaps)) for swaps in self._swaps.values())
        return f"{'Best stand-ins' if cut else 'Stand-ins'} among {among}."

    def _swap(self, id: int, column: str, item: Hashable) -> None:
        self.link.model = self._peers[self._swaps[self._terms["variable"][id]][item]]


def _every_variable_first(frame: pd.DataFrame) -> pd.DataFrame:
    """In a long table, lead with each variable's strongest term, so that none is out of sight."""
    if len(frame) <= _ROWS_IN_SIGHT or "standardized" not in frame:
        return frame
    by_strength = frame["standardized"].abs().sort_values(ascending=False, kind="stable").index
    weaker = frame["variable"][by_strength].duplicated().sort_index()
    return pd.concat([frame[~weaker], frame[weaker]], ignore_index=True)


def _listed(swaps: dict[Hashable, int]) -> tuple[Hashable, ...]:
    """The best stand-ins: two, and more while they fit on a line."""
    letters = accumulate(len(str(name)) + 2 for name in swaps)
    return tuple(swaps)[: max(2, sum(total <= _LETTERS_PER_LINE for total in letters))]
