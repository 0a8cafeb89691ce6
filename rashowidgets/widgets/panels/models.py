"""The table of the selected models."""

import math
from collections import Counter
from itertools import chain

from rashowidgets.models.summaries import best_part
from rashowidgets.plots.errors import error_format, error_title
from rashowidgets.runtime.words import capitalized
from rashowidgets.widgets.panels.linked import NOTHING_SELECTED, LinkedPanel
from rashowidgets.widgets.selection import Selection
from rashowidgets.widgets.views.table import TableView

MAX_CHIPS = 5


class TablePanel(LinkedPanel):
    """The best ``most`` of the selected models, to sort and to choose from.

    ``titles`` renames columns of the set's frame, and ``hidden`` leaves some out.
    """

    def __init__(
        self,
        link: Selection,
        most: int = 500,
        width: int | None = 460,
        titles: dict[str, str] | None = None,
        hidden: tuple[str, ...] = (),
    ) -> None:
        self._most, self._hidden = most, hidden
        self._titles = {"error": error_title(link.models.origin), "lost_power": "Fit lost"}
        self._titles |= titles or {}
        self.view = TableView(
            label="Matching models", empty=NOTHING_SELECTED, height=186, laptop_height=160
        )
        self.view.most_chips = MAX_CHIPS
        self.view.on("pick", lambda id: link.choose(id))
        super().__init__(link, "Matching models", self.view, hint="Click one.", width=width)

    def refresh(self, changed: set[str]) -> None:
        link = self.link
        if "current" in changed:
            part = best_part(link.current, self._most)
            self._frame, self._scope = part.models.to_frame(), part.scope
        rank = link.rank_in(self._frame)
        marked = [] if rank is None else [rank]
        if changed == {"model"}:
            return self.view.mark(marked)

        origin = link.models.origin
        frame = self._frame.drop(columns=["kept", "mistakes", *self._hidden], errors="ignore")
        if "name" in frame:
            frame = frame[["name", *frame.columns.drop(["name", "variables"])]]
        elif "variables" in frame and frame["variables"].map(len).max() > MAX_CHIPS:
            uses = Counter(chain.from_iterable(frame["variables"]))
            frame["variables"] = [_rarest_first(names, uses) for names in frame["variables"]]
        captions = [f"Only the {self._scope} are listed."] if self._scope else []
        # The column stays while it is worked out, and so does the sort.
        if self._title("test_error") in self.view.frame:
            frame["test_error"] = math.nan
        if link.test_errors is not None:
            frame["test_error"] = link.test_errors
            if len(link.test_errors) < len(frame):
                captions.append(f"The best {len(link.test_errors):,} were tested.")
        errors = frame.columns.intersection(["error", "objective", "test_error"])
        formats = {self._title(name): error_format(frame[name].max()) for name in errors}
        self.view.show(
            frame.rename(columns=self._title),
            formats=formats | {self._title(name): ".1%" for name in ("error_rate", "lost_power")},
            hints={
                "Size": f"Number of {origin.size_name}",
                "Error rate": "The share of wrong predictions, on the same rows as the error",
                self._title("error"): f"{capitalized(origin.error_name)}. Expect more on new data.",
                self._title(
                    "test_error"
                ): "On the held-out rows. Choosing by it makes it optimistic too.",
            },
            caption=" ".join(captions),
            marked=marked,
        )

    def _title(self, name: str) -> str:
        return self._titles.get(name) or capitalized(str(name).replace("_", " "))


def _rarest_first(names: tuple[object, ...], uses: Counter) -> tuple[object, ...]:
    """Only the first few show, and the rarest tell a large model from the others."""
    return names if len(names) <= MAX_CHIPS else tuple(sorted(names, key=uses.__getitem__))
