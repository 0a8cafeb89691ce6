"""The terms that a model can add up, each with the priors that it may have.

A term's effects are ``basis @ coefficients``. Each coefficient has a normal prior of its own,
whose variance is zero if it is unused. A number's basis is a line, a mark for missing cells, and
cosines over its knots. Variances that fall with the cosines' frequency penalize the first or the
second differences of the effects, so a shape can be rough, smooth, or just the line.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from rashowidgets.models.additive import Knots, Shape
from rashowidgets.table.variable import Variable

MAX_LEVELS = 200  # of a category that have an effect of their own; the rarest share one
_PAIR_LEVELS = 7

Priors = dict["BasisTerm", np.ndarray]  # the terms of a model, with their coefficients' variances


@dataclass(frozen=True, eq=False)
class BasisTerm:
    """
    Attributes
    ----------
    basis : ndarray
        Slots x coefficients. A variable's is centered over the training rows.
    n_own : int
        How many of the first coefficients choose their variance alone.
    profiles : ndarray
        For the other coefficients, the choices of relative variances.
    mass : ndarray
        The share of the training rows at each slot.
    n_steps : int
        How many of the last of the own coefficients are steps.
    """

    knots: tuple[Knots, ...]
    basis: np.ndarray
    n_own: int
    profiles: np.ndarray
    mass: np.ndarray
    is_background: bool = False
    n_steps: int = 0

    @cached_property
    def columns(self) -> tuple[int, ...]:
        return tuple(knots.column for knots in self.knots)

    @property
    def is_pair(self) -> bool:
        return len(self.knots) == 2

    @property
    def size(self) -> int:
        return self.basis.shape[1]

    @cached_property
    def background(self) -> "BasisTerm":
        """The line or the levels alone, for a fit in which all variables share one variance."""
        basis = self.basis[:, : self.n_own] if self.n_own else self.basis
        profile = np.ones((1, self.n_own)) if self.n_own else self.profiles
        return BasisTerm(self.knots, basis, 0, profile, self.mass, is_background=True)


class _Intercept(BasisTerm):
    def __reduce__(self) -> str:
        """Terms are told apart by identity, so every process must use its own."""
        return "INTERCEPT"


INTERCEPT: BasisTerm = _Intercept((), np.ones((1, 1)), 0, np.ones((1, 1)), np.ones(1))


def main_term(
    variable: Variable,
    column: int,
    cells: np.ndarray,
    weights: np.ndarray,
    n_knots: int,
    n_levels: int = MAX_LEVELS,
) -> BasisTerm:
    """The term of one variable."""
    is_present = ~np.isnan(cells)
    distinct, codes = np.unique(cells[is_present], return_inverse=True)
    counts = np.bincount(codes, weights[is_present], len(distinct))
    if not len(distinct):
        distinct, counts = np.zeros(1), np.ones(1, counts.dtype)
    has_order = variable.is_ordered and len(variable.categories) <= n_levels
    if has_order:  # a level without rows lies between its neighbors
        points = np.arange(float(len(variable.categories)))
    elif variable.is_categorical:
        points = np.sort(distinct[np.argsort(-counts, kind="stable")[:n_levels]])
    else:
        points = _spread_knots(distinct, counts, n_knots)
    knots = Knots(column, points, variable.is_categorical)
    mass = slot_mass(knots, cells, weights)

    if variable.is_categorical and not has_order and np.count_nonzero(mass) > 2:
        basis = _centered(np.eye(knots.n_slots)[:, mass > 0], mass, knots)
        return BasisTerm(
            (knots,), basis, 0, _unit_profiles(np.ones((1, basis.shape[1])), basis, mass), mass
        )
    basis = np.zeros((knots.n_slots, len(points) + 1))
    present = mass[: len(points)] / (mass[: len(points)].sum() or 1)
    curves = np.column_stack([(points - points[0]) / (np.ptp(points) or 1), _cosines(len(points))])
    basis[: len(points), [0, *range(2, len(points) + 1)]] = curves - present @ curves
    basis[knots.missing, 1] = 1
    basis = _centered(basis, mass, knots)
    spreads = np.sqrt(mass @ np.square(basis))
    own = [position for position in (0, 1) if spreads[position] > 1e-12] or [0]
    basis[:, own] /= np.where(spreads[own] > 1e-12, spreads[own], 1)
    if len(points) < 3:
        return BasisTerm((knots,), basis[:, own], len(own), np.empty((0, 0)), mass)
    profiles = np.arange(1.0, len(points)) ** np.array([[-4], [-2]])
    profiles[0, 0] = profiles[0, 1]  # the line already does most of the first cosine's work
    profiles = _unit_profiles(profiles, basis[:, 2:], mass)
    return BasisTerm((knots,), np.hstack([basis[:, own], basis[:, 2:]]), len(own), profiles, mass)


def with_margins(term: BasisTerm) -> BasisTerm:
    """A number's term whose line goes on for half its range beyond each end of the data."""
    (knots,), last = term.knots, term.knots[0].missing - 1
    points = np.pad(knots.points, 1, "edge")
    points[[0, -1]] += np.ptp(points) * np.array([-0.5, 0.5])
    basis = term.basis[[0, *range(last + 1), last, -2, -1]]
    basis[[0, last + 2], 0] += (basis[last + 1, 0] - basis[1, 0]) * np.array([-0.5, 0.5])
    mass = np.insert(term.mass, [0, last + 1], 0)
    return replace(term, knots=(replace(knots, points=points),), basis=basis, mass=mass)


def with_steps(
    term: BasisTerm, jumps: list[tuple[float, float]], cells: np.ndarray, weights: np.ndarray
) -> BasisTerm:
    """A number's term that can also step from each first value to the second."""
    knots = replace(term.knots[0], points=np.union1d(term.knots[0].points, jumps))
    mass, steps = slot_mass(knots, cells, weights), np.zeros((knots.n_slots, len(jumps)))
    is_above = knots.points[:, None] > np.array(jumps)[:, 0]
    steps[:-2] = is_above - np.average(is_above, axis=0, weights=mass[:-2])
    steps /= np.sqrt(mass @ np.square(steps))
    old = transfer(term.knots[0], knots) @ term.basis
    basis = np.hstack([old[:, : term.n_own], steps, old[:, term.n_own :]])
    n_own, n_steps = term.n_own + len(jumps), term.n_steps + len(jumps)
    return replace(term, knots=(knots,), basis=basis, mass=mass, n_own=n_own, n_steps=n_steps)


def transfer(old: Knots, new: Knots) -> np.ndarray:
    """New slots x old slots: the same shape on more knots."""
    identity = Shape((old,), np.eye(old.n_slots))
    return np.vstack([identity.at(new.points).T, identity.effects[old.missing :]])


def coarse_term(
    variable: Variable, column: int, cells: np.ndarray, weights: np.ndarray, n_knots: int
) -> BasisTerm:
    """A variable as one side of a pair."""
    return main_term(variable, column, cells, weights, n_knots, _PAIR_LEVELS)


def pair_term(first: BasisTerm, second: BasisTerm) -> BasisTerm:
    """The products of two coarse terms. The product of two lines can stand alone."""
    basis, mass = np.kron(first.basis, second.basis), np.kron(first.mass, second.mass)
    sharpness = (0.5, 100.0)[: 1 + bool(first.n_steps or second.n_steps)]
    profile = np.array(
        [np.kron(side_profile(first, s), side_profile(second, s)) for s in sharpness]
    )
    n_own = int(bool(first.n_own and second.n_own))
    if n_own == basis.shape[1]:
        return BasisTerm(first.knots + second.knots, basis, 1, np.empty((0, 0)), mass)
    profiles = _unit_profiles(profile[:, n_own:], basis[:, n_own:], mass)
    return BasisTerm(first.knots + second.knots, basis, n_own, profiles, mass)


def side_profile(term: BasisTerm, of_steps: float = 0.5) -> np.ndarray:
    """The relative variances of a term's coefficients in a pair."""
    own = np.repeat([0.5, of_steps], [term.n_own - term.n_steps, term.n_steps])
    return np.concatenate([own, *term.profiles[-1:]])


def slot_mass(knots: Knots, cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
    slot, share = knots.locate(cells)
    mass = np.bincount(slot, weights * (1 - share), knots.n_slots)
    mass[1:] += np.bincount(slot, weights * share, knots.n_slots)[:-1]
    return mass / weights.sum()


def _spread_knots(distinct: np.ndarray, counts: np.ndarray, n_knots: int) -> np.ndarray:
    """Quantiles, closer together in the tails. A value that most rows share uses up just one."""
    if len(distinct) <= n_knots:
        return distinct
    for _ in range(3):
        counts = np.minimum(counts, 1.5 * counts.sum() / n_knots)
    even = np.linspace(0, 1, n_knots)
    levels = (even + (1 - np.cos(np.pi * even)) / 2) / 2
    ends = counts.cumsum()
    inner = distinct[ends.searchsorted(levels[1:-1] * ends[-1] * (1 - 1e-9))]
    return np.unique([distinct[0], *inner, distinct[-1]])


@cache
def _cosines(n_knots: int) -> np.ndarray:
    return np.cos(np.pi * np.outer(np.arange(n_knots) + 0.5, np.arange(1, n_knots)) / n_knots)


def _centered(basis: np.ndarray, mass: np.ndarray, knots: Knots) -> np.ndarray:
    """A missing cell or another category that training never met has the average effect."""
    basis = basis - mass @ basis
    basis[knots.missing :][mass[knots.missing :] == 0] = 0
    return basis


def _unit_profiles(profiles: np.ndarray, basis: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """Scaled so that the effect's mean square over the rows is expected to be one."""
    return profiles / np.maximum(profiles @ (mass @ np.square(basis)), 1e-12)[:, None]
