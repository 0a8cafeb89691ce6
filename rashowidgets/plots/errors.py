"""The errors of a set's models: by size, and on held-out rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rashowidgets.models import ModelSet, Origin
from rashowidgets.models.summaries import best_part, held_out_error_name, held_out_errors
from rashowidgets.plots import style
from rashowidgets.plots.chart import Axis, Chart
from rashowidgets.plots.marks import Line, Mark, Points, Rule
from rashowidgets.runtime.words import capitalized, number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

STRIP = 0.32  # half the width of the dots of one size
MAX_DOTS = 150_000
MAX_TIED_DOTS = 40  # for each size and error, in a set of more than MAX_DOTS models
MAX_TESTED = 1000
_GOLDEN = (5**0.5 - 1) / 2


def error_title(origin: Origin) -> str:
    """A short name for ``Model.error``. What can be negative is not called an error."""
    own = (name for name in ("log loss", "AIC", "BIC") if name in origin.error_name)
    return capitalized(next(own, "error"))


def error_format(error: float) -> str:
    """A format spec that shows errors of about this size with enough digits, all alike."""
    digits = math.floor(math.log10(abs(error))) if error and math.isfinite(error) else -1
    return f",.{max(0, 3 - max(digits, 0), min(1 - digits, 12))}f" if digits > -10 else ".2e"


def dots(counts: pd.DataFrame) -> pd.DataFrame:
    """A dot for each model in ``ModelSet.error_counts()``: size, error, count, tie, x.

    A dot's place depends only on its size, its error and its number among their ties, so the dots
    of a subset cover dots of the whole set, and no model has to be listed. Past ``MAX_DOTS``, long
    ties are cut short, and then an even share is kept, with the best of each size.
    """
    counts = counts.sort_values(["size", "error"])
    repeats = counts["count"].to_numpy(dtype=float)
    if repeats.sum() > MAX_DOTS:
        repeats = repeats.clip(max=MAX_TIED_DOTS)
    repeats = repeats.astype(int)
    rows = np.arange(len(counts)).repeat(repeats)
    tie = np.arange(len(rows)) - (repeats.cumsum() - repeats)[rows]
    if len(rows) > MAX_DOTS:
        bests = np.unique(counts["size"].to_numpy()[rows], return_index=True)[1]
        kept = np.union1d(bests, np.linspace(0, len(rows) - 1, MAX_DOTS - len(bests), dtype=int))
        rows, tie = rows[kept], tie[kept]
    frame = counts[["size", "error", "count"]].take(rows)
    return frame.assign(tie=tie, x=dot_x(frame["size"], frame["error"], tie)).reset_index(drop=True)


def dot_x(size: Any, error: Any, tie: Any) -> np.ndarray:
    start = pd.util.hash_array(np.asarray(error, dtype=np.float32)) / 2.0**64
    return np.asarray(size, dtype=float) + STRIP * (2 * ((start + _GOLDEN * tie) % 1) - 1)


def brushed_sizes(span: Sequence[float]) -> tuple[int, int]:
    """The smallest and the largest size whose dots a brush reaches."""
    return math.ceil(span[0] - STRIP), math.floor(span[1] + STRIP)


def dot_mark(frame: pd.DataFrame, **look: Any) -> Points:
    """Dots that are smaller and fainter the more of them there are."""
    digits = np.log10(len(frame) or 1)
    size = float(np.interp(digits, range(1, 6), [3.6, 2.8, 2.1, 1.5, 1.2]))
    opacity = float(np.interp(digits, range(1, 6), [0.9, 0.7, 0.45, 0.22, 0.1]))
    look.setdefault("opacity", opacity)
    return Points(frame["x"], frame["error"], size, **look)


def error_chart(origin: Origin, marks: Sequence[Mark]) -> Chart:
    """Put marks on the axes of size and error, with the error of using no variable."""
    if origin.baseline_error is not None:
        marks = [*marks, _baseline(origin.baseline_error, marks)]
    sizes = np.concatenate([np.round(mark.extent()[0]) for mark in marks])
    span = (sizes.min() - 0.5, sizes.max() + 0.5) if len(sizes) else None
    across = Axis(f"Number of {origin.size_name}", span, integer=True)
    return Chart(across, Axis(capitalized(origin.error_name)), marks)


def _baseline(error: float, marks: Sequence[Mark]) -> Mark:
    """A rule, or only an entry in the legend where a rule would flatten the other marks."""
    others = np.concatenate([[], *(mark.extent()[1] for mark in marks)])
    others = others[np.isfinite(others)]
    if len(others) and 0 < 2 * np.ptp(others) < error - others.max():
        label = f"Using no variable: {error:{error_format(error)}}, far above"
        return Line([], [], 1.2, dashed=True, color="muted", label=label)
    return Rule(error, label="Using no variable")


def error_by_size(models: ModelSet, ax: Axes | None = None) -> Axes:
    """Draw a dot for each model, by its size and its error.

    Parameters
    ----------
    models : ModelSet
        The models, such as ``search.models_``.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    return error_chart(models.origin, [dot_mark(dots(models.error_counts()))]).draw(ax)


def named_test_errors(models: ModelSet, X: Any, y: Any) -> pd.Series:
    kind = held_out_error_name(models)
    return pd.Series(held_out_errors(models, X, y), name=f"held-out {kind}")


def held_out_chart(models: ModelSet, errors: pd.Series, marks: Sequence[Mark] = ()) -> Chart:
    """The search's error against ``errors``, those of the first models on held-out rows."""
    frame = models[: len(errors)].to_frame()
    measure = capitalized(str(errors.name))
    tips = [
        f"{', '.join(map(str, names[:8]))}\n{measure}: {number(error)}"
        for names, error in zip(frame["variables"], errors, strict=True)
    ]
    points = Points(frame["error"], errors, opacity=0.7, ids=range(len(errors)), tips=tips)
    across = Axis(f"{capitalized(models.origin.error_name)}, which the models were chosen on")
    return Chart(across, Axis(measure), [points, *marks])


def held_out(
    models: ModelSet, X: Any, y: Any, full_model_error: float | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the errors of the best 1,000 models on held-out rows, beside a full model's if given.

    Parameters
    ----------
    models : ModelSet
        The models, such as ``search.models_``.
    X : table
        Held-out rows.
    y : array
        Their target.
    full_model_error : float, optional
        The error of a model on all variables, drawn as a line.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    part = best_part(models, MAX_TESTED)
    full = [] if full_model_error is None else [Rule(full_model_error, label="All variables")]
    ax = held_out_chart(part.models, named_test_errors(part.models, X, y), full).draw(ax)
    return style.caption(ax, capitalized(part.scope))
