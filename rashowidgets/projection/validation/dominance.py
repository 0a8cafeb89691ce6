"""Rows that outweigh all the others when models are compared, as a mistyped cell makes one do."""

import numpy as np

from rashowidgets.projection.references.reference import Reference
from rashowidgets.runtime.notices import name_some
from rashowidgets.table import Table

_SURPRISE = 5.0  # of a row's log density: about 150 times less probable
_LARGEST_SHARE = 0.05
_FAR_OUT = 5.0  # standard deviations of the other rows
_MOST_NAMED = 8


def find_dominating(elpd: np.ndarray, null_elpd: np.ndarray) -> np.ndarray:
    """Positions, the weightiest first, from the held-out elpd of the reference and of a constant.

    The reference predicts such a row badly, and the row adds more to the variance of the
    reference's gain than all the ordinary rows do together.
    """
    gains = elpd - null_elpd
    squares = (gains - np.median(gains)) ** 2
    suspects = np.flatnonzero((elpd < np.median(elpd) - _SURPRISE) & (squares > _SURPRISE**2))
    suspects = suspects[np.argsort(-squares[suspects], kind="stable")]
    suspects = suspects[: max(1, int(_LARGEST_SHARE * len(gains)))]
    # Each is set against the smaller ones only, so that two such rows cannot hide each other.
    own = squares[suspects]
    smaller = np.delete(squares, suspects).sum() + np.cumsum(np.r_[own[1:], 0][::-1])[::-1]
    return suspects[: np.flatnonzero(own > smaller[: len(own)]).max(initial=-1) + 1]


def describe_dominating(table: Table, reference: Reference, rows: np.ndarray) -> list[str]:
    if not len(rows):
        return []
    labels = table.index[rows].tolist()
    named = [
        name_some([label]) + _oddest_cell(table, reference, row, rows)
        for label, row in zip(labels[:_MOST_NAMED], rows, strict=False)
    ]
    listed = ", ".join(named) + f" and {len(rows) - len(named):,} more" * (len(rows) > len(named))
    noun, verb, them = (
        ("Row", "dominates", "it") if len(rows) == 1 else ("Rows", "each dominate", "them")
    )
    return [
        f"{noun} {listed} {verb} the validation, so differences between models leave {them} out. "
        f"The models are still fitted to {them}: check {them} for mistakes."
    ]


def _oddest_cell(table: Table, reference: Reference, row: int, dominating: np.ndarray) -> str:
    """The number of a row that lies farthest from those of ordinary rows, if it is far."""
    terms = reference.terms
    numbers = [term for term, each in enumerate(terms.design.terms, 1) if each.level is None]
    values = np.c_[reference.x[:, numbers], terms.outcome(table)]
    ordinary = np.delete(values, dominating, axis=0)
    distances = abs(values[row] - ordinary.mean(axis=0)) / (ordinary.std(axis=0) + 1e-300)
    distances[-1] *= table.schema.classes is None
    if distances[at := int(distances.argmax())] < _FAR_OUT:
        return ""
    if at == len(numbers):
        return f" (the outcome is {table.y[row]:g})"
    column = terms.design.terms[numbers[at] - 1].slot
    variable = table.schema.variables[column]
    return f" ({variable.name} is {variable.format(table.values[row, column])})"
