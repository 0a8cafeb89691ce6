"""What a committee's votes are worth, judged on labeled rows that it had not seen."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

GUESSING = (
    "So far the committee has proved no better than guessing on labels that it has not seen, so do"
    " not rely on its predictions."
)
_PRIOR_SPREADS = np.array([0.6, 0.4, 2.0, 1.2])
_CLEAR = 2.33  # In standard deviations of what shuffled labels would score.
_CONTRADICTED, _AGREED = 0.15, 0.75  # The shares of the vote for the label, and for another.


@dataclass(frozen=True, eq=False)
class Calibration:
    """Votes on labeled rows by committees that had not learned them.

    Attributes
    ----------
    rows, y : ndarray
        Their positions, and their labels as columns of ``votes``; -1 for a class without one.
    is_random : ndarray
        Whether a row is as typical as a random one. The others were asked for being hard.
    """

    rows: np.ndarray
    y: np.ndarray
    votes: np.ndarray
    is_random: np.ndarray

    @property
    def is_guessing(self) -> bool:
        """Whether the votes follow the labels no more closely than they would shuffled labels.

        Even a good committee must guess on the rows that it asked for, so the typical rows are
        also heard alone.
        """
        every = np.ones(len(self.y), dtype=bool)
        return not any(self._beats_shuffling(rows) for rows in (every, self.is_random))

    def _beats_shuffling(self, rows: np.ndarray) -> bool:
        y, votes = self.y[rows], self.votes[rows]
        if len(y) < 3:
            return False
        flags = y[:, None] == np.arange(votes.shape[1])
        votes, flags = votes - votes.mean(axis=0), flags - flags.mean(axis=0)
        variance = ((votes.T @ votes) * (flags.T @ flags)).sum() / (len(y) - 1)
        return bool((votes * flags).sum() > _CLEAR * np.sqrt(variance) + 1e-9)

    def probability(self, votes: np.ndarray) -> np.ndarray:
        """For each row of ``votes``, the chance that its winner is right."""
        n_classes = votes.shape[1]
        if self.is_guessing:
            weights = np.where(self.is_random, 1, 0.25)[self.y >= 0]
            counts = np.bincount(self.y[self.y >= 0], weights, n_classes) + 1
            return (counts / counts.sum())[votes.argmax(axis=1)]
        shift, stretch = self._correction()
        return expit(shift + max(1 + stretch, 0) * _log_odds(votes))

    def _correction(self) -> np.ndarray:
        """Platt's scaling, which stays near the vote itself until the labels say otherwise.

        A row that was asked for teaches what no other label does, so the others miss it more often
        than their vote admits. Such rows have a correction of their own, on top of everyone's.
        """
        odds, is_right = _log_odds(self.votes), self.votes.argmax(axis=1) == self.y
        shared = np.c_[np.ones(len(odds)), odds]
        terms = np.c_[shared, shared * ~self.is_random[:, None]] * _PRIOR_SPREADS

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            scores = odds + terms @ weights
            value = np.logaddexp(0, scores).sum() - scores @ is_right + weights @ weights / 2
            return value, terms.T @ (expit(scores) - is_right) + weights

        return (minimize(loss, np.zeros(4), jac=True).x * _PRIOR_SPREADS)[:2]

    def contradicted(self) -> list[tuple[int, np.ndarray]]:
        """The rows whose label hardly any model gives, with their votes, the clearest first."""
        own = np.where(self.y >= 0, self.votes[np.arange(len(self.y)), self.y], 1)
        is_odd = (own <= _CONTRADICTED) & (self.votes.max(axis=1, initial=0) >= _AGREED)
        places = np.flatnonzero(is_odd & (not self.is_guessing))
        return [(int(self.rows[at]), self.votes[at]) for at in places[np.argsort(own[places])]]


def _log_odds(votes: np.ndarray) -> np.ndarray:
    return logit(votes.max(axis=1).clip(0.002, 0.998))
