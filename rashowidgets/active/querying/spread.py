"""Choosing rows that are unlike each other, and unlike those already seen."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from rashowidgets.runtime.jit import kernel
from rashowidgets.table import Table

_COMPARED_VARIABLES = 100
_REMEMBERED_ROWS = 100  # A varied row is unlike each of this many latest answers.
_BLOCK_ROWS = 512


Places = Callable[[np.ndarray], np.ndarray]  # From positions to variables x rows, as float32.


def gower_places(table: Table, sample: np.ndarray) -> Places:
    """The rows of ``sample`` set each variable's unit. A missing cell is at the center."""
    variables = table.schema.variables
    columns = np.random.default_rng(0).permutation(len(variables))[:_COMPARED_VARIABLES]
    values = pd.DataFrame(table.values[np.ix_(sample, columns)])
    units = np.where([variables[c].is_categorical for c in columns], 1, 3 * values.std())
    centers, units = values.mean().fillna(0).to_numpy(), np.where(units > 0, units, 1)

    def places_of(rows: np.ndarray) -> np.ndarray:
        places = np.empty((len(columns), len(rows)), dtype=np.float32)
        _place(table.values.T, columns, centers, units, rows, places)
        return places

    return places_of


class Spread:
    """Gower's distance: each variable counts for at most one, as two categories do.

    ``twins`` is equal for identical rows.
    """

    def __init__(self, places: Places, twins: np.ndarray) -> None:
        self._places, self._twins = places, twins

    def take(self, rows: np.ndarray, weights: np.ndarray, n: int, seen: list[int]) -> list[int]:
        """Take rows in turn, by their weight times their distance from the nearest one taken."""
        if n == 1 and not seen and len(rows):
            return [int(rows[weights.argmax()])]
        places, distances = self._places(rows), np.ones(len(rows), dtype=np.float32)
        twins, weights, news = self._twins[rows], weights.copy(), seen[-_REMEMBERED_ROWS:]
        chosen: list[int] = []
        while len(chosen) < n and weights.any():
            _shorten(places, self._places(np.array(news, dtype=np.int64)), distances)
            best = int((weights * (distances.astype(float) + 1e-9)).argmax())
            weights[twins == twins[best]] = 0
            news = [int(rows[best])]
            chosen += news
        return chosen


@kernel(_nrt=False)
def _place(
    values: np.ndarray,
    columns: np.ndarray,
    centers: np.ndarray,
    units: np.ndarray,
    rows: np.ndarray,
    places: np.ndarray,
) -> None:
    for variable in range(len(columns)):
        for at in range(len(rows)):
            scaled = (values[columns[variable], rows[at]] - centers[variable]) / units[variable]
            places[variable, at] = 0.0 if np.isnan(scaled) else scaled


@kernel
def _shorten(places: np.ndarray, others: np.ndarray, distances: np.ndarray) -> None:
    """Lower each row's distance to that from the nearest of ``others``."""
    sums = np.empty(_BLOCK_ROWS, dtype=np.float32)
    for start in range(0, len(distances), _BLOCK_ROWS):
        nearest = distances[start : start + _BLOCK_ROWS]
        for other in range(others.shape[1]):
            for row in range(len(nearest)):
                sums[row] = 0
            for variable in range(len(places)):
                cells, cell = places[variable, start : start + _BLOCK_ROWS], others[variable, other]
                for row in range(len(nearest)):
                    sums[row] += min(abs(cells[row] - cell), np.float32(1))
            for row in range(len(nearest)):
                nearest[row] = min(nearest[row], sums[row] / np.float32(len(places)))
