"""One risk score as a card to fill in."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from rashowidgets.models.score import RiskScore
from rashowidgets.plots import style
from rashowidgets.runtime.notices import percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LINE_INCHES = 0.2


def describe_card(score: RiskScore, X: Any = None, y: Any = None) -> dict[str, Any]:
    """A card's title, its rules, and its risks as text, with what was observed in ``X, y``."""
    assert score.schema.classes is not None
    label, target = score.schema.classes[1], score.schema.target
    is_plain = isinstance(label, str) and label.lower() not in ("yes", "true", "y", "1")
    event = f"“{label}”" if is_plain or target is None else f"{target} = {label}"
    frame = score.risks if X is None else score.calibration(X, y)
    risks = []
    for line in frame.to_dict("records"):
        risks.append({"total": line["total"], "predicted": percent(line["probability"], 0)})
        if X is not None:
            observed = percent(line["observed"], 0) if line["rows"] else "–"  # noqa: RUF001
            risks[-1] |= {"observed": observed, "rows": f"{line['rows']:,}"}
    pairs = zip(score.rules, score.rule_points, strict=True)
    ways = (score.possible_answers(column) for column in score.columns)
    return {
        "title": f"Chance of {event}",
        "rules": [{"text": rule.rule, "points": points} for rule, points in pairs],
        "ways": [[np.flatnonzero(way).tolist() for way in own] for own in ways],
        "risks": risks,
    }


def card_lines(card: dict[str, Any]) -> int:
    return len(card["rules"]) + len(card["risks"]) + 6


def draw_card(card: dict[str, Any], ax: Axes | None) -> Axes:
    ax = style.axes(ax, (4.0, LINE_INCHES * card_lines(card)))
    ax.set(xlim=(0, 1), ylim=(card_lines(card), -0.6))
    ax.set_axis_off()

    def write(line: float, cells: list[str], ends: Any, color: str = style.INK) -> None:
        for text, end in zip(cells, ends, strict=True):
            side = "right" if end else "left"
            ax.text(end, line, style.plain(text, 56), size=8, ha=side, va="center", color=color)
        ax.axhline(line + 0.5, color=style.GRID, linewidth=0.8)

    ax.text(0, 0, style.plain(card["title"], 48), size=10, weight="bold", va="center")
    write(1, ["Tick what holds", "Points"], (0, 1), style.SOFT)
    for line, rule in enumerate(card["rules"], start=2):
        write(line, [f"☐  {rule['text']}", f"{rule['points']:+d}"], (0, 1))
    start = len(card["rules"]) + 2
    write(start, ["Total", "______"], (0, 1))
    names = list(card["risks"][0])
    ends = np.linspace(0.15, 1, len(names))
    write(start + 2, [name.capitalize() for name in names], ends, style.SOFT)
    for line, risk in enumerate(card["risks"], start=start + 3):
        write(line, [str(value) for value in risk.values()], ends)
    ax.text(0, card_lines(card) - 0.5, card.get("note", ""), size=7, color=style.SOFT)
    return ax


def score_card(model: RiskScore, X: Any = None, y: Any = None, ax: Axes | None = None) -> Axes:
    """Draw a risk score as a card, with boxes to tick and the risk of each total.

    Parameters
    ----------
    model : RiskScore
        One score, such as ``models[0]``.
    X, y : optional
        Rows whose observed risk is shown beside the predicted, best held-out ones.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import rashowidgets as rw
    >>> X, y = rw.datasets.load_boston()
    >>> best = rw.RiskScoreClassifier(max_size=3).fit(X[::2], y[::2]).models_[0]
    >>> ax = rw.plots.score_card(best, X[1::2], y[1::2])
    """
    if not isinstance(model, RiskScore):
        raise TypeError(f"score_card takes one risk score, not a {type(model).__name__}.")
    if (X is None) != (y is None):
        raise ValueError("Pass both X and y for the observed risks, or neither.")
    return draw_card(describe_card(model, X, y), ax)
