"""What a committee's votes are worth, judged on labeled rows that it had not seen."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

GUESSING = (
    "So far the committee does no better than guessing on labels that it has not seen, so do not"
    " rely on its predictions."
)
_CLEAR = 2.0  # In standard deviations of what shuffled labels would score.
_CONTRADICTED = 0.1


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
        """Whether the votes follow the labels no more closely than they would shuffled labels."""
        if len(self.y) < 3:
            return True
        flags = self.y[:, None] == np.arange(self.votes.shape[1])
        votes, flags = self.votes - self.votes.mean(axis=0), flags - flags.mean(axis=0)
        variance = ((votes.T @ votes) * (flags.T @ flags)).sum() / (len(self.y) - 1)
        return bool((votes * flags).sum() <= _CLEAR * np.sqrt(variance) + 1e-9)

    def probability(self, votes: np.ndarray) -> np.ndarray:
        """For each row of ``votes``, the chance that its winner is right."""
        n_classes = votes.shape[1]
        if self.is_guessing:
            weights = np.where(self.is_random, 1, 0.25)[self.y >= 0]
            counts = np.bincount(self.y[self.y >= 0], weights, n_classes) + 1
            return (counts / counts.sum())[votes.argmax(axis=1)]
        # Platt's scaling. Two imagined rows keep it finite, and the penalty near the vote itself.
        is_right = self.votes.argmax(axis=1) == self.y
        odds = _log_odds(self.votes)
        terms = np.c_[np.r_[odds, odds.mean(), odds.mean()], np.r_[~self.is_random, 0, 0] / 2]
        fit = LogisticRegression().fit(terms, np.r_[is_right, True, False])
        return expit(fit.intercept_[0] + max(fit.coef_[0, 0], 0) * _log_odds(votes))

    def contradicted(self) -> np.ndarray:
        """The places in ``rows`` of the labels that hardly any model gives, the clearest first."""
        own = np.where(self.y >= 0, self.votes[np.arange(len(self.y)), self.y], 1)
        is_odd = (own <= _CONTRADICTED) & (self.votes.max(axis=1, initial=0) > 0.5)
        places = np.flatnonzero(is_odd & (not self.is_guessing))
        return places[np.argsort(own[places], kind="stable")]


def _log_odds(votes: np.ndarray) -> np.ndarray:
    return logit(votes.max(axis=1).clip(0.002, 0.998))
