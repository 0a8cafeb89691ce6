"""What a committee is to the labeling loop."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import entr

from rashowidgets.active.vectors.space import Space
from rashowidgets.models import ModelSet
from rashowidgets.table import Rows, Table


class TooFewLabels(Exception):
    """These labels are not enough for this committee. The message says why."""


class TrainingSet(NamedTuple):
    """What a committee learns from."""

    table: Table  # The labeled rows, with two classes or more.
    frame: pd.DataFrame  # The whole raw table,
    positions: np.ndarray  # and where in it the labeled rows are.
    pool: Rows  # The rows that it will be asked to vote on.
    seed: int
    rows: Rows  # The labeled rows, raw.
    space: Space | None = None  # For a committee that `reads_vectors`.


class Committee(ABC):
    """Turns labeled rows into a set of models, and their votes into a wish to see a row.

    A committee holds only its settings, so one object can serve many tables at once.
    """

    reason: ClassVar[str] = "disagreement"
    """What the label file records for the rows that it picks."""
    explores: ClassVar[bool] = False
    """Whether to keep asking for varied rows while some class has no label."""
    is_drawn: ClassVar[bool] = False
    """Whether its members depend on the training set's seed."""
    reads_vectors: ClassVar[bool] = False
    """Whether it reads texts and pictures itself. Otherwise it gets their topics as columns."""

    def prepare(self, pool: Table) -> Any:
        """Work out whatever holds for every refit.

        Parameters
        ----------
        pool : Table
            The unlabeled table.

        Returns
        -------
        object
            What `fit` gets as ``prepared``.
        """
        return None

    @abstractmethod
    def fit(self, prepared: Any, training: TrainingSet) -> ModelSet:
        """Find the members. The same training set must give the same ones.

        Parameters
        ----------
        prepared : object
            The result of `prepare`.
        training : TrainingSet
            The labeled rows as ``table``, the rows to vote on as ``pool``, and a ``seed``.

        Returns
        -------
        ModelSet
        """

    def priority(self, votes: np.ndarray) -> np.ndarray:
        """Say how much each row is wanted.

        Parameters
        ----------
        votes : ndarray
            Rows x classes: shares of the vote.

        Returns
        -------
        ndarray
            From 0 to 1 for each row; by default the vote's entropy.
        """
        return vote_entropy(votes)

    def readable(self, models: ModelSet) -> ModelSet | None:
        """Choose the members that are worth drawing.

        Parameters
        ----------
        models : ModelSet
            The result of `fit`.

        Returns
        -------
        ModelSet or None
        """
        return models


def vote_entropy(votes: np.ndarray) -> np.ndarray:
    """Dagan and Engelson's (1995) measure, scaled: 0 if all agree, 1 if the vote is even."""
    return entr(votes).sum(axis=1) / np.log(max(votes.shape[1], 2))
