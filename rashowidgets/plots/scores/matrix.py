"""The points of many scores, rule by rule."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rashowidgets.models.score import RiskScore
from rashowidgets.models.summaries import best_part
from rashowidgets.plots import style
from rashowidgets.plots.chart import Axis, Chart
from rashowidgets.plots.marks import Cells
from rashowidgets.splits import Split

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class PointMatrix(NamedTuple):
    rules: list[Split]
    points: np.ndarray  # rules x scores, with 0 where a score lacks the rule

    @classmethod
    def of(cls, scores: Sequence[RiskScore]) -> PointMatrix:
        """The commonest variable comes first, and a variable's rules stay together."""
        uses = Counter(column for score in scores for column in score.columns)

        def place(rule: Split) -> tuple[Any, ...]:
            bounds = (math.inf, 0) if math.isnan(rule.low) else (rule.low, rule.high)
            return -uses[rule.column], rule.column, bounds

        rules = sorted({rule for score in scores for rule in score.rules}, key=place)
        lines = {rule: line for line, rule in enumerate(rules)}
        points = np.zeros((len(rules), len(scores)), np.int64)
        for at, score in enumerate(scores):
            points[[lines[rule] for rule in score.rules], at] = score.rule_points
        return cls(rules, points)

    def draw(self, ax: Axes | None, note: str) -> Axes:
        lines, places = np.nonzero(self.points)
        points = self.points[lines, places]
        shades = 0.1 + 0.5 * np.abs(points) / np.abs(points).max(initial=1)
        sides: list[tuple[np.ndarray, style.Color]] = [(points > 0, "accent"), (points < 0, "bad")]
        marks = [Cells(places[own] + 1, lines[own], shades[own], color=c) for own, c in sides]
        ranks = Axis("Score, best first", (0.5, self.points.shape[1] + 0.5), integer=True)
        chart = Chart(ranks, Axis(categories=[rule.rule for rule in self.rules]), marks, note=note)
        ax = chart.draw(style.axes(ax, (7.5, 1 + 0.2 * len(self.rules))))
        for line, place, value in zip(lines.tolist(), places.tolist(), points, strict=True):
            ax.text(place + 1, line, f"{value:+d}", size=6, ha="center", va="center")
        return ax


def score_matrix(models: Any, most: int = 25, ax: Axes | None = None) -> Axes:
    """Draw the best risk scores side by side, with the points that each gives to each rule.

    Parameters
    ----------
    models : ScoreSet
        Such as ``RiskScoreClassifier().fit(X, y).models_``.
    most : int
        How many scores to draw.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import rashowidgets as rw
    >>> search = rw.RiskScoreClassifier(max_size=3).fit(*rw.datasets.load_boston())
    >>> ax = rw.plots.score_matrix(search.models_)
    """
    part, scope = best_part(getattr(models, "models_", models), most)
    scores = [model for model in part if isinstance(model, RiskScore)]
    if not any(score.rules for score in scores):
        raise ValueError("There are no rules to draw. Pass the models_ of a RiskScoreClassifier.")
    return PointMatrix.of(scores).draw(ax, scope and f"The {scope}")
