"""The rows that are set aside for spot checks, before any query."""

import math
from collections import Counter

import numpy as np

from rashowidgets.active.store.labels import DISCARDED, LABELED, OPEN, SKIPPED, LabelStore
from rashowidgets.active.store.records import BATCH, GIVEN, SETTLED, Label

SPOT_CHECK = "spot check"
PICKED = "picked"


class Reserve:
    """A seeded share of the rows, in a random order that no label can influence."""

    def __init__(self, store: LabelStore, share: float, seed: int) -> None:
        self.store, self.share = store, share
        self._lots = lots = store.keys.lots(seed)
        self._drawn = lots < share
        self._order = np.flatnonzero(self._drawn)[np.argsort(lots[self._drawn], kind="stable")]
        self._n_promised = 0

    def mask(self) -> np.ndarray:
        """Whether each row is reserved. A row that has been labeled keeps the role that it had."""
        mask = self._drawn.copy()
        held_out = self.store.held_out
        mask[np.fromiter(held_out, np.int64)] = np.fromiter(held_out.values(), bool)
        return mask

    def holds(self, row: int) -> bool:
        return self.store.held_out.get(row, bool(self._drawn[row]))

    def waiting(self) -> np.ndarray:
        """The reserved rows that have no answer yet, in the order in which to ask them."""
        return self._order[(self.store.status[self._order] == OPEN) & self.mask()[self._order]]

    def request(self, n: int) -> int:
        """Promise ``n`` more checks. The reserve grows if it must, by the next open rows' lots."""
        n_checks = self._count()[1]
        if (short := n + self.n_requested() - len(self.waiting())) > 0:
            is_spare = ~self._drawn & (self.store.status == OPEN)
            is_spare[list(self.store.held_out)] = False
            spare = np.flatnonzero(is_spare)
            more = spare[np.argsort(self._lots[spare], kind="stable")[:short]]
            self._drawn[more], self._order = True, np.concatenate([self._order, more])
        n = max(min(n, len(self.waiting()) - self.n_requested()), 0)
        self._n_promised = max(self._n_promised, n_checks) + n
        return n

    def n_requested(self) -> int:
        return max(self._n_promised - self._count()[1], 0) if self._n_promised else 0

    def schedule(self, n: int) -> list[bool]:
        """Which of the next ``n`` queries should be spot checks."""
        n_asked, n_checks = self._count()
        turns = []
        for asked in range(n_asked + 1, n_asked + n + 1):
            turns.append(n_checks < max(math.floor(self.share * asked + 1e-9), self._n_promised))
            n_checks += turns[-1]
        return turns

    def sample(self, is_fresh: np.ndarray) -> tuple[dict[int, Label], int]:
        """The labels that are a random sample, and how many drawn rows lack an answer.

        A reserved row that someone picked counts only once its turn in the order has come: people
        pick hard rows. ``is_fresh`` is False for rows that are passed over as copies of others.
        """
        store = self.store
        order = self._order[self.mask()[self._order]]
        status = store.status[order]
        to_ask = np.flatnonzero((status == OPEN) & is_fresh[order])
        reached = status[: to_ask[0] if len(to_ask) else len(order)]
        answered = np.flatnonzero(reached != OPEN)
        reached = reached[: answered[-1] + 1 if len(answered) else 0]
        had_their_turn = set(order[: len(reached)].tolist())
        labels = {
            row: label
            for row, label in store.labels(held_out=True).items()
            if row in had_their_turn or store.reasons[row] == SPOT_CHECK
        }
        skipped = np.flatnonzero(store.status == SKIPPED).tolist()
        n_elsewhere = sum(
            store.reasons[r] == SPOT_CHECK for r in skipped if r not in had_their_turn
        )
        return labels, n_elsewhere + int(((reached != LABELED) & (reached != DISCARDED)).sum())

    def _count(self) -> tuple[int, int]:
        """How many rows were asked and answered, and how many of them were spot checks."""
        reasons = Counter(self.store.reasons.values())
        n_unasked = reasons[GIVEN] + reasons[PICKED] + reasons[SETTLED] + reasons[BATCH]
        return reasons.total() - n_unasked, reasons[SPOT_CHECK]
