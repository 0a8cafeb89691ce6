"""What a model computes, as plain data. Programs, cards and the model file are written from it.

These records are format 1 of the model file (docs/model-file.md), so their fields never change.
A ``column`` is a position among the schema's variables. ``effects`` has an entry for each output.
"""

from typing import Literal

from msgspec import Struct


class Record(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Question(Record, frozen=True):
    """Whether a cell is missing, or its code among ``levels``, or it lies in ``(above, at_most]``.

    A missing cell says no to the last two.
    """

    column: int
    rule: str
    negation: str
    levels: list[int] | None = None
    above: float | None = None
    at_most: float | None = None
    is_missing: bool = False


class Slope(Record, frozen=True, tag="slope", tag_field="kind"):
    """A number times a coefficient. ``fill`` stands in for a missing cell."""

    column: int
    effects: list[float]
    fill: float
    spread: float


class Levels(Record, frozen=True, tag="levels", tag_field="kind"):
    """A category's effects: for each level, then a missing cell, then an unseen level.

    ``spreads`` has the standard deviation of each slot that was a term of the fit.
    """

    column: int
    effects: list[list[float]]
    spreads: list[float | None]


class Grid(Record, frozen=True):
    """The values or codes of one variable at which a `Curve` holds effects."""

    column: int
    points: list[float]


class Curve(Record, frozen=True, tag="curve", tag_field="kind"):
    """A `Shape` of one variable or of a pair, with each output's slots in row-major order."""

    grids: list[Grid]
    effects: list[list[float]]


Term = Slope | Levels | Curve
Link = Literal["identity", "log", "logit", "softmax", "pairs"]


class Equation(Record, frozen=True, tag="equation", tag_field="kind"):
    """An intercept plus terms, through a link.

    Under "pairs", each output is the margin of a pair of classes, and the pairs vote. ``sigmoids``
    hold a slope and an intercept that turn each margin, or each class's votes, into a probability.
    The class is that of the least expected cost if there are ``costs`` (true x predicted), that of
    the margins if ``decides_by_margin``, and otherwise the likeliest.

    With ``largest_difference``, the outputs are posterior draws whose predictions are averaged.
    It says how far the equation of their mean was from that average on the training rows.
    """

    intercept: list[float]
    terms: list[Term]
    link: Link
    sigmoids: list[tuple[float, float]] | None = None
    costs: list[list[float]] | None = None
    decides_by_margin: bool = False
    has_probabilities: bool = True
    largest_difference: float | None = None


class PointScore(Record, frozen=True, tag="score", tag_field="kind"):
    """A risk score. The log odds of the second class are ``intercept + slope * total``."""

    questions: list[Question]
    points: list[int]
    intercept: float
    slope: float


class Leaf(Record, frozen=True, tag="leaf", tag_field="kind"):
    """``values`` are the classes' probabilities, or the one mean. ``label`` is a class's code."""

    values: list[float]
    rule: str
    label: int | None = None


class Branch(Record, frozen=True, tag="branch", tag_field="kind"):
    question: Question
    yes: "Branch | Leaf"
    no: "Branch | Leaf"


Formula = Equation | PointScore | Branch | Leaf


def decision_list(
    node: Branch | Leaf, asked: tuple[Question, ...] = ()
) -> list[tuple[tuple[Question, ...], Leaf]]:
    """A tree's leaves. A row's leaf is the first whose questions all say yes."""
    if isinstance(node, Leaf):
        return [(asked, node)]
    return decision_list(node.yes, (*asked, node.question)) + decision_list(node.no, asked)
