"""The shapes of an additive model, drawn with matplotlib."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from rashowidgets.additive.model import EditableModel
from rashowidgets.models import Model, ModelSet
from rashowidgets.plots import style
from rashowidgets.plots.additive.charts import ShapeCharts, effect_title, shared_domain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_DRAWN = 12
_COLUMNS = 3


def shapes(
    models: ModelSet, model: Model | None = None, label: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw the twelve largest shapes of an additive model, over the band of its set.

    Parameters
    ----------
    models : ModelSet
        ``models_`` of an additive search, or some of them.
    model : Model, optional
        The model whose curves are drawn, which may be edited. By default the best.
    label : class, optional
        With more than two classes, the one whose effects are drawn.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that hold the small charts.

    Examples
    --------
    >>> import rashowidgets as rw
    >>> search = rw.AdditiveRegressor(max_size=2).fit(*rw.datasets.load_diabetes())
    >>> len(rw.plots.shapes(search.models_).child_axes)
    2
    """
    model = models[0] if model is None else model
    if not isinstance(model, EditableModel):
        raise TypeError(
            "This figure needs the models_ of an AdditiveClassifier or AdditiveRegressor. For a "
            "loaded model, model.shape(variable) gives the numbers."
        )
    described = ShapeCharts(models, label)
    for column in model.columns[:MOST_DRAWN]:
        described.find_band(column)
    charts = [described.describe(model, shape) for shape in model.shapes[:MOST_DRAWN]]
    ax = style.axes(ax, figure_size(len(charts)))
    left_out = f"; the largest {MOST_DRAWN} of {len(model.shapes)}" * (
        len(model.shapes) > MOST_DRAWN
    )
    return draw_shapes(charts, effect_title(model, label) + left_out, ax)


def figure_size(n_charts: int) -> tuple[float, float]:
    return 6.6, 0.3 + 1.35 * max(-(-min(n_charts, MOST_DRAWN) // _COLUMNS), 1)


def draw_shapes(charts: list[dict[str, Any]], caption: str, ax: Axes) -> Axes:
    charts = charts[:MOST_DRAWN]
    n_rows, domain = -(-len(charts) // _COLUMNS), shared_domain(charts)
    ax.set_axis_off()
    for position, chart in enumerate(charts):
        row, column = divmod(position, _COLUMNS)
        box = (column + 0.17) / _COLUMNS, 1 - (row + 0.84) / n_rows, 0.78 / _COLUMNS, 0.66 / n_rows
        own = ax.inset_axes(box)
        draw_shape(chart, domain, own)
        own.set_title(style.plain(chart.get("title", chart["name"]), 32), size=8, pad=3, loc="left")
    return style.caption(ax, caption)


def draw_shape(chart: dict[str, Any], domain: tuple[float, float], ax: Axes) -> None:
    style.axes(ax).tick_params(labelsize=7)
    if "grid" in chart:
        return _draw_pair(chart, ax)
    band, chosen = style.color("accent"), style.color("chosen")
    start, stop, share = np.reshape(chart["rows"], (-1, 3)).T
    heights = 0.14 * np.ptp(domain) * share / share.max()
    ax.bar(start, heights, 0.9 * (stop - start), domain[0], align="edge", color=style.LINE)
    curve, stops = chart["curve"], chart["stops"]
    if curve:
        if curve["low"]:
            ax.fill_between(curve["x"], curve["low"], curve["high"], color=band, alpha=0.2, lw=0)
        if curve["was"]:
            ax.plot(curve["x"], curve["was"], color=style.color("muted"), lw=1, ls="--")
        ax.plot(curve["x"], curve["y"], color=chosen, lw=1.8)
    alone = slice(chart["ordered"] if curve else 0, None)
    if stops["low"]:
        ax.vlines(
            *(stops[key][alone] for key in ("x", "low", "high")), color=band, alpha=0.25, lw=5
        )
    ax.plot(stops["x"][alone], stops["y"][alone], "o", color=chosen, ms=3.5)
    ticks = chart["ticks"][:: -len(chart["ticks"]) // 4][::-1]  # from the right, where missing is
    ax.set_xticks(
        [at for at, _ in ticks], [style.plain(text, 36 // len(ticks)) for _, text in ticks]
    )
    ax.set(xlim=(-0.02, 1.02), ylim=domain)


def _draw_pair(chart: dict[str, Any], ax: Axes) -> None:
    from matplotlib.colors import LinearSegmentedColormap

    colors = LinearSegmentedColormap.from_list(
        "", [style.color("accent"), "white", style.color("bad")]
    )
    grid = np.ma.masked_where(~np.array(chart["filled"]), chart["grid"])
    most = np.abs(grid).max() or 1
    ax.imshow(grid, cmap=colors, vmin=-most, vmax=most, origin="lower", aspect="auto")
    ax.grid(visible=False)
    for side, texts in zip((ax.xaxis, ax.yaxis), chart["texts"], strict=True):
        every = -(-len(texts) // 3)
        side.set_ticks(range(0, len(texts), every), [style.plain(t, 7) for t in texts[::every]])
