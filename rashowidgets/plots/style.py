"""The one palette, and the look that every figure shares with the views."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Color = Literal["accent", "chosen", "good", "bad", "muted", "ink"] | int

# Okabe and Ito's color-blind-safe hues, at a lightness that shows on white and on black.
SERIES = (
    "#2f7ec7",
    "#e8930c",
    "#14a07a",
    "#cc79a7",
    "#56b4e9",
    "#d9542b",
    "#8672d0",
    "#b3a416",
    "#96664f",
    "#6d7f8f",
)
ROLES = {
    "accent": SERIES[0],  # the selected models, or the main series
    "chosen": SERIES[1],  # the one model or row that is in focus
    "good": SERIES[2],  # required, or checked on held-out rows
    "bad": SERIES[5],  # banned, negative or in conflict
    "muted": "#8f98a3",  # context
}
INK, SOFT, LINE, GRID = "#16181d", "#5f6368", "#cfd1d4", "#ebecee"


def color(which: Color) -> str:
    """The hex code of a role such as ``"accent"``, or of the class or series at a position."""
    if isinstance(which, str):
        return INK if which == "ink" else ROLES[which]
    return SERIES[which % len(SERIES)]


def shorten(text: str, limit: int | None) -> str:
    """Cut a text in the middle to ``limit`` letters: names often differ only at the end."""
    if limit is None or len(text) <= limit:
        return text
    return f"{text[: limit // 2]}…{text[len(text) - (limit - 1) // 2 :]}"


def shorten_among(texts: list[str], limit: int) -> list[str]:
    """Cut texts to ``limit`` letters, first where the long ones all begin or end alike.

    Examples
    --------
    >>> shorten_among(["age", "mean_of_the_height_in_1970", "mean_of_the_weight_in_1970"], 16)
    ['age', '…he_height_in_1…', '…he_weight_in_1…']
    """
    long = {text for text in texts if len(text) > limit}
    start, end = _shared_start(long), _shared_start({text[::-1] for text in long})

    def cut(text: str) -> str:
        first = max(0, min(start - 3, len(text) - limit + 1))
        last = max(len(text) - max(end - 3, 0), first + limit - 1 - bool(first))
        return shorten("…" * bool(first) + text[first:last] + "…" * (last < len(text)), limit)

    return [cut(text) if text in long else text for text in texts]


def _shared_start(texts: set[str]) -> int:
    """How many letters several texts begin with alike."""
    letters = enumerate(zip(*texts, strict=False))
    return next((at for at, column in letters if len(set(column)) > 1), 0)


def plain(name: object, limit: int | None = None) -> str:
    """Make a user's text safe from matplotlib's math mode, cut in the middle to ``limit``."""
    return shorten(str(name), limit).replace("$", r"\$")


def axes(ax: Axes | None = None, size: tuple[float, float] = (6.4, 3.8)) -> Axes:
    """Give ``ax``, or new axes, the house style. Touches pyplot only when ``ax`` is None."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.spines["bottom"].set_color(LINE)
    ax.tick_params(length=0, labelsize=8, labelcolor=SOFT, which="both")
    ax.grid(axis="y", color=GRID, linewidth=0.8)
    ax.set_axisbelow(True)
    for label in (ax.xaxis.label, ax.yaxis.label):
        label.set(color=SOFT, size=9)
    return ax


def caption(ax: Axes, text: str) -> Axes:
    """Say above a figure what it leaves out, if anything."""
    if text:
        ax.set_title(plain(text), loc="left", size=8, color=SOFT)
    return ax


def legend(ax: Axes) -> None:
    """List the labeled marks beneath the axes, where they hide nothing."""
    from matplotlib.collections import PathCollection
    from matplotlib.transforms import ScaledTranslation

    if ax.get_legend_handles_labels()[0]:
        below = ax.transAxes + ScaledTranslation(0, -0.42, ax.figure.dpi_scale_trans)
        place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": below}
        look = {"frameon": False, "fontsize": 8, "labelcolor": SOFT, "columnspacing": 1.2}
        for sample in ax.legend(ncols=3, **look, **place).legend_handles:
            if isinstance(sample, PathCollection):  # one dot of a faint cloud would not show
                sample.set(alpha=max(sample.get_alpha() or 1, 0.6), sizes=[24])
