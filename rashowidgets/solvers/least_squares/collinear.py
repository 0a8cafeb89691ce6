"""Unpenalized fits on numbers that nearly determine each other, such as a start and an end time.

The solvers square the design, which loses a difference below a millionth of the columns' spread.
Such a candidate is fitted on its principal components instead: the same model, well conditioned.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from rashowidgets.solvers.folds import Columns

_NEARLY_DEPENDENT = 1e-4  # a singular value of columns of unit length
_ROUNDING = 100 * np.finfo(float).eps
_FEWEST_TRIED_ROWS = 48

Results = TypeVar("Results", bound=tuple[np.ndarray, ...])


class Whitened(NamedTuple):
    """One candidate, in which the numbers at ``terms`` became ``(x - center) @ rotation``."""

    columns: Columns
    candidate: np.ndarray
    terms: np.ndarray
    center: np.ndarray
    rotation: np.ndarray


def fit_stably(
    fit: Callable[[Columns, np.ndarray], Results],
    columns: Columns,
    candidates: np.ndarray,
    n_rows: int,
) -> Results:
    """Call ``fit``, and again on the principal components of each candidate that needs them.

    It gives arrays by candidate. The last axis of the first is the intercept, then the slopes.
    """
    fits = fit(columns, candidates)
    for position, whitened in whiten_where_needed(columns, candidates, n_rows).items():
        own, *others = (part[0] for part in fit(whitened.columns, whitened.candidate))
        slopes = own[..., 1 + whitened.terms] @ whitened.rotation.T
        own[..., 1 + whitened.terms] = slopes
        own[..., 0] -= slopes @ whitened.center
        fits[0][position, ..., : own.shape[-1]] = own
        for field, value in zip(fits[1:], others, strict=True):
            field[position] = value
    return fits


def whiten_where_needed(
    columns: Columns, candidates: np.ndarray, n_rows: int
) -> dict[int, Whitened]:
    """By position, the candidates whose complete numbers are nearly, but not exactly, dependent."""
    size = candidates.shape[1]
    if not 2 <= size <= n_rows // 2:
        return {}
    # A dependence among all rows shows in any few of them.
    rows = np.linspace(0, n_rows - 1, min(n_rows, max(_FEWEST_TRIED_ROWS, 3 * size))).astype(int)
    used, places = np.unique(candidates, return_inverse=True)
    cells = columns.values[np.ix_(used, rows)] * _is_complete_number(columns, used)[:, None]
    _, scale, unit = _unit_length(np.nan_to_num(cells))
    places = places.reshape(candidates.shape)
    products = unit[places] @ unit[places].transpose(0, 2, 1)
    products[:, np.arange(size), np.arange(size)] = 1
    suspects = np.flatnonzero(np.linalg.det(products) < 3 * _NEARLY_DEPENDENT**2)
    singular = np.linalg.svd(unit[places[suspects]], compute_uv=False)
    rounding = _rounding(np.nan_to_num(cells), scale)[places[suspects]].max(axis=1, initial=0)
    is_near = ((singular < _NEARLY_DEPENDENT) & (singular > rounding[:, None])).any(axis=1)
    return {i: _whiten(columns, candidates[i], n_rows) for i in suspects[is_near].tolist()}


def _is_complete_number(columns: Columns, variables: np.ndarray) -> np.ndarray:
    return columns.is_numeric(variables) & (columns.fill_row[variables] == 0)


def _unit_length(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each variable's mean, the factor that gives it length 1 (0 if constant), and the result."""
    center = cells.mean(axis=1)
    centered = cells - center[:, None]
    length = np.linalg.norm(centered, axis=1)
    scale = np.divide(
        1, length, out=np.zeros_like(length), where=np.ptp(cells, axis=1) * length > 0
    )
    return center, scale, centered * scale[:, None]


def _rounding(cells: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """For each variable, the singular value that the rounding of its cells could explain."""
    return _ROUNDING * np.linalg.norm(cells, axis=1) * scale


def _whiten(columns: Columns, candidate: np.ndarray, n_rows: int) -> Whitened:
    own = columns.take(candidate)
    slots = np.flatnonzero(_is_complete_number(columns, candidate))
    cells = own.values[slots, :n_rows]
    center, scale, unit = _unit_length(cells)
    directions, singular, components = np.linalg.svd(unit, full_matrices=False)
    is_real = singular > _rounding(cells, scale).max()
    own.values[slots, :n_rows] = components * is_real[:, None]
    rotation = scale[:, None] * directions * is_real / np.where(is_real, singular, 1)
    return Whitened(own, np.arange(len(candidate))[None], own.term_start[slots], center, rotation)
