"""Which dots of a large scatter to draw: bqplot makes an element of the page for each."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rashowidgets.plots.marks import Mark, Points

MAX_DOTS = 1500  # of one mark
_COLUMNS, _ROWS = 60, 14


def without_covered(marks: Sequence[Mark]) -> list[Mark]:
    """Drop the dots of a backdrop that lie under others, if any dots will be thinned.

    Otherwise a selected model whose dot was thinned away would show as not selected.
    """
    solid = [mark for mark in marks if isinstance(mark, Points) and not mark.hollow]
    if all(len(mark.x) <= MAX_DOTS for mark in solid):
        return list(marks)
    bare: dict[Mark, Mark] = {}
    covered = np.empty(0, complex)
    for mark in reversed(solid):
        places = np.column_stack([mark.x, mark.y]).view(complex).ravel()
        if mark.ids is None and mark.tips is None and mark.shades is None:
            shows = ~pd.Index(places).isin(covered)
            bare[mark] = replace(mark, x=mark.x[shows], y=mark.y[shows])
        covered = np.r_[covered, places]
    return [bare.get(mark, mark) for mark in marks]


def thin(across: np.ndarray, up: np.ndarray) -> np.ndarray:
    """The positions of at most ``MAX_DOTS`` dots, given as fractions of the two axes.

    The lowest dot in each cell of a grid is kept, so that the outline, the stragglers and the best
    models remain. The others are an even share, which shows where the dots are dense.
    """
    if len(up) <= MAX_DOTS:
        return np.arange(len(up))
    column = np.floor(across * _COLUMNS).clip(-1, _COLUMNS)
    row = np.floor(up * _ROWS).clip(-1, _ROWS)
    order = np.argsort(up, kind="stable")
    lowest = order[np.unique((row * (_COLUMNS + 2) + column)[order], return_index=True)[1]]
    rest = np.delete(np.arange(len(up)), lowest)
    share = np.linspace(0, len(rest) - 1, MAX_DOTS - len(lowest), dtype=int)
    return np.sort(np.r_[lowest, rest[share]])
