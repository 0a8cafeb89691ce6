"""The co-occurrence network, cut down to what can be read."""

from __future__ import annotations

from collections.abc import Collection, Container, Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from rashowidgets.models import ModelSet
from rashowidgets.plots import style
from rashowidgets.runtime.notices import plural

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NODES = 20
MAX_LINKS = 1500
LINKS_PER_NODE = 2.2


@dataclass(frozen=True)
class Network:
    """Some nodes of a network and the links among them, as js/src/network/state.ts reads them."""

    nodes: list[dict[str, Any]]
    links: list[dict[str, Any]]
    total: str
    all_nodes: int
    all_links: int
    threshold: float

    @classmethod
    def from_counts(
        cls,
        total: int,
        variables: Mapping[Hashable, int],
        pairs: Mapping[tuple[Hashable, Hashable], int],
        limit: int = NODES,
        also: Sequence[Hashable] = (),
        roles: Mapping[Hashable, str] | None = None,
    ) -> Network:
        """Keep the ``limit`` commonest variables, those in ``also`` and those with a role."""
        roles = roles or {}
        names = dict.fromkeys([*islice(variables, limit), *also, *roles])
        slots = {name: slot for slot, name in enumerate(names)}
        nodes = [
            {
                "name": str(name),
                "count": f"{variables.get(name, 0):,}",
                "share": variables.get(name, 0) / (total or 1),
                "role": roles.get(name, ""),
            }
            for name in names
        ]
        among = [
            (n, slots[a], slots[b]) for (a, b), n in pairs.items() if a in slots and b in slots
        ]
        among.sort(key=lambda link: (-link[0], link[1:]))
        links: list[dict[str, Any]] = [
            {"source": a, "target": b, "count": f"{n:,}", "strength": n / among[0][0]}
            for n, a, b in among[:MAX_LINKS]
        ]
        strengths = [link["strength"] for link in links]
        return cls(nodes, links, f"{total:,}", len(variables), len(pairs), _cut(strengths, nodes))

    def draw(
        self,
        ax: Axes | None = None,
        positions: Mapping[str, Sequence[float]] | None = None,
        threshold: float | None = None,
        chosen: Collection[str] = (),
    ) -> Axes:
        """Draw it. ``positions`` are shares of the width and height, from the top left."""
        from matplotlib.collections import LineCollection

        ax = style.axes(ax, (7.0, 4.4))
        ax.set_axis_off()
        if not self.nodes:
            return ax
        least = self.threshold if threshold is None else threshold
        links = [link for link in self.links if link["strength"] >= least]
        places = self._places(links, positions or {})
        ax.set_xlim(min(0, places[:, 0].min() - 0.05), max(1, places[:, 0].max() + 0.05))
        ax.set_ylim(max(1, places[:, 1].max() + 0.05), min(0, places[:, 1].min() - 0.05))
        lines = [places[[link["source"], link["target"]]] for link in links]
        room = min(1, 3 * len(self.nodes) / max(len(links), 1))  # thinner where they crowd
        widths = [0.5 + 3.8 * room * link["strength"] for link in links]
        pen: Any = {"color": style.color("muted"), "alpha": 0.35, "zorder": 1}
        ax.add_collection(LineCollection(lines, linewidths=widths, **pen), autolim=False)

        shares = np.array([node["share"] for node in self.nodes])
        radii = np.maximum(2.6, 11 * np.sqrt(shares / (shares.max() or 1)))
        tints: dict[str, style.Color] = {"": "accent", "required": "good", "banned": "bad"}
        fills = [style.color(tints[node["role"]]) for node in self.nodes]
        rims = [style.color("chosen") if n["name"] in chosen else "white" for n in self.nodes]
        ax.scatter(places[:, 0], places[:, 1], 4 * radii**2, fills, edgecolors=rims, lw=1.6)
        unnamed = len(self.nodes) - self._label(ax, places, radii, chosen)
        used = int((shares > 0).sum())
        caption = (
            f"{used} of {self.all_nodes:,} variables, {len(links)} of {self.all_links:,} links"
        )
        caption += f"; no room for {plural(unnamed, 'name')}" * bool(unnamed)
        ax.text(0, -0.01, caption, transform=ax.transAxes, va="top", size=8, color=style.SOFT)
        return ax

    def _places(self, links: list[dict[str, Any]], given: Mapping[str, Any]) -> np.ndarray:
        names = [node["name"] for node in self.nodes]
        if not all(name in given for name in names):
            given = dict(zip(names, _lay_out(len(names), links), strict=True)) | dict(given)
        return np.array([given[name] for name in names], dtype=float)

    def _label(
        self, ax: Axes, places: np.ndarray, radii: np.ndarray, chosen: Container[str]
    ) -> int:
        """Name the nodes, clear of earlier names and, if possible, of nodes. Count those named."""
        from matplotlib.transforms import Bbox

        pixels = zip(ax.transData.transform(places), radii * ax.figure.dpi / 72, strict=True)
        discs = [Bbox([center - 0.8 * radius, center + 0.8 * radius]) for center, radius in pixels]
        taken: list[Bbox] = []
        backing = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5}
        names = [node["name"] for node in self.nodes]
        short = style.shorten_among(names, 26)
        for at in sorted(range(len(names)), key=lambda at: names[at] not in chosen):
            name, place, radius = style.plain(short[at]), places[at], radii[at]
            look: Any = {"ha": "center", "size": 7, "color": style.INK, "bbox": backing}
            label = ax.annotate(name, tuple(place), (0, 0), textcoords="offset points", **look)
            free = []
            for rise in (-radius - 8, radius + 4):
                label.xyann = 0, rise
                covered = (box := label.get_window_extent()).count_overlaps(taken)
                if not covered or names[at] in chosen:
                    free.append(((covered, box.count_overlaps(discs)), rise, box))
            if free:
                _, rise, box = min(free)
                label.xyann = 0, rise
                taken.append(box)
            else:
                label.remove()
        return len(taken)


def _lay_out(count: int, links: list[dict[str, Any]]) -> np.ndarray:
    """Deal the nodes to evenly spread places, with room for names, so that links are short."""
    from scipy.optimize import quadratic_assignment

    # The seeds of a sunflower, of which hardly any three are in line.
    turns = np.arange(count)
    seeds = np.sqrt((turns + 0.5) / count) * np.exp(1j * np.pi * (3 - 5**0.5) * turns)
    strengths = np.zeros((count, count))
    for link in links:
        strengths[link["source"], link["target"]] = 0.2 + link["strength"]
    apart = np.abs(seeds[:, None] - seeds) ** 2
    # The default start is a saddle point if all nodes are alike.
    options = {"P0": "randomized", "rng": np.random.default_rng(0)}
    dealt = quadratic_assignment(strengths + strengths.T, apart, options=options).col_ind
    seeds = seeds[dealt] - seeds.mean()
    return np.column_stack([0.5 + 0.42 * seeds.real, 0.48 + 0.45 * seeds.imag])


def _cut(strengths: list[float], nodes: Sequence[Any]) -> float:
    """The weakest strength at which the links are still few enough to follow."""
    most = int(LINKS_PER_NODE * min(len(nodes), 2 * NODES))
    if len(strengths) <= most:
        return 0.0
    return min((s for s in strengths if s > strengths[most]), default=strengths[0])


def network(
    models: ModelSet,
    limit: int = NODES,
    positions: Mapping[str, Sequence[float]] | None = None,
    threshold: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw how often the commonest variables appear (area), and appear together (width).

    Parameters
    ----------
    models : ModelSet
        The models, such as ``search.models_``.
    limit : int
        How many variables to show.
    positions : dict, optional
        By name, shares of the width and the height, such as ``explorer.network.positions``.
    threshold : float, optional
        Hide links weaker than this share of the strongest. By default, enough to be readable.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import rashowidgets as rw
    >>> from matplotlib.figure import Figure
    >>> swag = rw.SwagClassifier(max_size=3).fit(*rw.datasets.load_boston())
    >>> ax = network(swag.models_, ax=Figure().subplots())
    """
    counts = models.variable_counts(), models.pair_counts()
    return Network.from_counts(models.count, *counts, limit).draw(ax, positions, threshold)
