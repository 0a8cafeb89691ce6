"""The view of a co-occurrence network."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

import traitlets

from rashowidgets.plots.cooccurrence import NODES, Network
from rashowidgets.widgets.selection import Counts
from rashowidgets.widgets.views.view import View, state

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_CHOSEN = 150  # the most that the network draws in any case
MAX_EXTRA = 12  # variables brought into view by a search


class NetworkView(View):
    """Variables as nodes that can be dragged. Its action is ``"toggle"``: ``variable``, ``role``.

    Attributes
    ----------
    positions : dict
        By name, where each node is, as shares of the width and the height from the top left.
    threshold : float or None
        Links weaker than this share of the strongest are hidden. None keeps the picture readable.
    limit : int
        How many of the commonest variables are shown.
    query : str
        Variables whose names hold this text stand out, and are shown however rare.
    """

    bundle = "network"
    still_size = (6.0, 4.0)

    graph: Network = state(Network.from_counts(0, {}, {}))
    chosen: Sequence[str] = state(())
    positions: dict[str, list[float]] = state({})
    dragged: Sequence[str] = state(())
    threshold: float | None = state()
    query = state("")
    limit = state(NODES)
    height = state(253)
    empty = state("")

    def __init__(self, **traits: Any) -> None:
        self._counts: Counts | None = None
        self._roles: Mapping[Hashable, str] = {}
        self._chosen: Sequence[Hashable] = ()
        super().__init__(**traits)

    def show(
        self,
        counts: Counts,
        chosen: Sequence[Hashable] = (),
        roles: Mapping[Hashable, str] | None = None,
    ) -> None:
        """Show a set, with the variables of one model ringed, and some "required" or "banned"."""
        self._counts, self._chosen, self._roles = counts, chosen, roles or {}
        with self.hold_sync():
            self.chosen = list(map(str, chosen))
            self._cut()

    def draw(self, ax: Axes | None = None) -> Any:
        """Draw it with matplotlib, with each node where it is on the page."""
        return self.graph.draw(ax, self.positions, self.threshold, self.chosen)

    @traitlets.observe("query", "limit")
    def _cut(self, _: Any = None) -> None:
        if (counts := self._counts) is None:
            return
        text = self.query.strip().lower()
        found = (name for name in counts.variables if text and text in str(name).lower())
        also = [*self._chosen[:MAX_CHOSEN], *islice(found, MAX_EXTRA)]
        self.graph = Network.from_counts(
            counts.models.count, counts.variables, counts.pairs, self.limit, also, self._roles
        )

    def _on_node(self, name: str, role: str) -> None:
        known = self._counts.models._column_names() if self._counts else ()
        for variable in known:
            if str(variable) == name:
                return self.emit("toggle", variable=variable, role=role)
