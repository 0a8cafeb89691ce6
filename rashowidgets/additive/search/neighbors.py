"""The choices of variables around the best one: with one dropped, added or swapped, and so on."""

import heapq
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from rashowidgets.additive.search.rounds import cost
from rashowidgets.additive.search.stepwise import Rules, Sweep
from rashowidgets.additive.solver.terms import BasisTerm, Priors

_MOST_SWAPPED = 25
_SWAPS_PER_VARIABLE = 3
_MOST_COMBINED = 40
_REACH = 1.3  # the approximation may overrate a move's cost


class Move(NamedTuple):
    """``rise`` is what it is expected to add to the merit."""

    rise: float
    dropped: frozenset[int]
    added: tuple[tuple[BasisTerm, np.ndarray], ...] = ()

    @property
    def columns(self) -> frozenset[int]:
        return self.dropped.union(*(term.columns for term, _ in self.added))


class Neighbors:
    """Other choices whose merit may lie within ``room`` of a sweep's.

    A variable is added only where the rows speak for it, so a choice is never another one padded
    with noise.
    """

    def __init__(self, sweep: Sweep, rules: Rules, room: float) -> None:
        self._sweep, self._rules, self._room = sweep, rules, room
        self._drops, others = _single_moves(sweep, rules, _REACH * room)
        self._moves = sorted([*self._drops, *others], key=lambda move: round(move.rise, 5))

    def better(self) -> Priors | None:
        """A swap that beats the sweep's own choice, which adding and dropping cannot reach."""
        swaps = (move for move in self._moves if move.dropped and move.added and move.rise < -1)
        return next(map(self._after, swaps), None)

    def __iter__(self) -> Iterator[Priors]:
        """The most telling first. No choice comes twice."""
        seen = {frozenset(term.columns for term in self._sweep.priors)}
        smaller = _smaller(self._sweep, self._rules, self._drops, _REACH * self._room)
        for move in chain(smaller, self._moves, _combined(self._moves, self._room)):
            priors = self._after(move)
            key = frozenset(term.columns for term in priors)
            if key not in seen and 0 < len(frozenset().union(*key)) <= self._rules.max_size:
                seen.add(key)
                yield priors

    def _after(self, move: Move) -> Priors:
        kept = (
            item for item in self._sweep.priors.items() if move.dropped.isdisjoint(item[0].columns)
        )
        return dict([*kept, *move.added])


def _single_moves(sweep: Sweep, rules: Rules, room: float) -> tuple[list[Move], list[Move]]:
    """The drops, and the additions and swaps."""
    used = dict.fromkeys(column for term in sweep.priors for column in term.columns)
    spare = [t for t in sweep.spans if len(t.columns) == 1 and t.columns[0] not in used]
    gains = {term: sweep.judge(term) for term in spare}
    others = [
        Move(rules.variable_cost - gain, frozenset(), ((term, variances),))
        for term, (_, gain, variances) in gains.items()
        if gain > max(0, rules.variable_cost - room) and len(used) < rules.max_size
    ]
    drops, by_column = [], _terms_by_column(sweep)
    for column in (column for column in used if column not in rules.keep):
        terms = by_column[column]
        if len(used) > _MOST_SWAPPED and len(terms) == 1 and terms[0].is_background:
            drops.append(Move(_rise(sweep, terms[0], rules), frozenset([column])))
            continue
        without = sweep.copy()
        rise = _drop(without, terms, rules)
        drops.append(Move(rise, frozenset([column])))
        swaps = []
        for term in spare:
            _, gain, variances = without.judge(term)
            stands_in = gain > max(gains[term][1], 0) + 1
            if stands_in or (len(used) >= rules.max_size and gain > 0):
                swaps.append(
                    Move(rise + rules.variable_cost - gain, drops[-1].dropped, ((term, variances),))
                )
        others += sorted(swaps, key=lambda move: round(move.rise, 5))[:_SWAPS_PER_VARIABLE]
    return [m for m in drops if m.rise <= room], [m for m in others if m.rise <= room]


def _terms_by_column(sweep: Sweep) -> dict[int, list[BasisTerm]]:
    found: dict[int, list[BasisTerm]] = {}
    for term in sweep.priors:
        for column in term.columns:
            found.setdefault(column, []).append(term)
    return found


def _rise(sweep: Sweep, term: BasisTerm, rules: Rules) -> float:
    """Dropping the background's weakest lines earns nothing: they look weak only by chance."""
    if term.is_background:
        return sweep.misfit_without(term)
    return sweep.judge(term)[0] - cost(term, rules)


def _drop(sweep: Sweep, terms: list[BasisTerm], rules: Rules) -> float:
    """Take terms out of a sweep, and return the rise of the merit."""
    rise = 0.0
    for term in terms:
        if term in sweep.priors:
            rise += _rise(sweep, term, rules)
            sweep.put(term, None)
    return rise


def _smaller(sweep: Sweep, rules: Rules, drops: list[Move], room: float) -> list[Move]:
    """Up to eight steps on the way to the smallest good choice."""
    sweep, by_column = sweep.copy(), _terms_by_column(sweep)
    path = [Move(0.0, frozenset())]
    for drop in sorted(drops, key=lambda move: round(move.rise, 5)):
        (column,) = drop.dropped
        rise = path[-1].rise + _drop(sweep, by_column[column], rules)
        if rise > room:
            break
        path.append(Move(rise, path[-1].dropped | drop.dropped))
    return path[:0:-1][:: max(1, -(-len(path) // 8))]


def _combined(moves: list[Move], room: float) -> Iterator[Move]:
    """Moves on different variables, taken together, by their summed rise."""
    moves = moves[:_MOST_COMBINED]
    queue: list[tuple[float, tuple[int, ...], Move]]
    queue = [(round(max(move.rise, 0), 5), (i,), move) for i, move in enumerate(moves)]
    for _ in range(10 * _MOST_COMBINED):
        if not queue:
            return
        rise, parts, move = heapq.heappop(queue)
        yield move
        for i in range(parts[-1] + 1, len(moves)):
            more, total = moves[i], round(rise + max(moves[i].rise, 0), 5)
            if total <= room and move.columns.isdisjoint(more.columns):
                both = Move(total, move.dropped | more.dropped, move.added + more.added)
                heapq.heappush(queue, (total, (*parts, i), both))
