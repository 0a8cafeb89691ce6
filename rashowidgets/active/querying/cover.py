"""A start that covers the pool: each row asked stands for many that none asked before did."""

import numpy as np

from rashowidgets.active.vectors.space import Space
from rashowidgets.runtime.blas import one_blas_thread

_CANDIDATES, _JUDGES = 500, 1500


class Cover:
    """Greedy facility location among the first of ``shuffled``, some rows in random order."""

    def __init__(self, space: Space, shuffled: np.ndarray) -> None:
        self._space, self._candidates = space, shuffled[:_CANDIDATES]
        self._judges = space.places_at(shuffled[:_JUDGES])
        with one_blas_thread():
            self._alike = self._judges[:_CANDIDATES] @ self._judges.T

    def take(self, allowed: np.ndarray, twins: np.ndarray, n: int, seen: list[int]) -> list[int]:
        """Up to ``n`` ``allowed`` rows; fewer once the candidates are used up."""
        is_open, chosen = allowed[self._candidates], list[int]()
        nearest = np.zeros(len(self._judges), np.float32)
        if seen:
            places = self._space.places_at(np.array(seen))
            with one_blas_thread():
                nearest = (places @ self._judges.T).max(axis=0)
        while len(chosen) < n and is_open.any():
            gains = np.maximum(self._alike, nearest).sum(axis=1)
            best = int(np.where(is_open, gains, -np.inf).argmax())
            chosen.append(int(self._candidates[best]))
            nearest = np.maximum(nearest, self._alike[best])
            is_open &= twins[self._candidates] != twins[chosen[-1]]
        return chosen
