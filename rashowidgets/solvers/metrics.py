"""The error of each fold, from the held-out predictions of many models at once.

Predictions are models x outputs x held-out rows, in the order of ``Folds.test_rows``. There is one
output for regression and for two classes, where it speaks for the second; otherwise one per class.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from scipy.special import kl_div

from rashowidgets.runtime.jit import kernel
from rashowidgets.solvers.folds import Folds
from rashowidgets.solvers.glm.families import Logistic, for_classes

# Margins rank the classes as logits do, but give no probabilities.
Scale = Literal["values", "logits", "probabilities", "margins"]

_SMALLEST_PROBABILITY = float(np.finfo(np.float64).eps)
_LARGEST_LOGIT = 300.0  # The square of its odds is finite.


@dataclass(frozen=True)
class Metric:
    """An error measure on given folds.

    For "cost", ``costs[true, predicted]`` prices each guess, and a model that has probabilities
    guesses the class of least expected cost. ``weights`` has one for each row of ``y``.
    """

    name: str
    y: np.ndarray
    folds: Folds
    costs: np.ndarray | None = None
    weights: np.ndarray | None = None

    def fold_errors(self, predictions: np.ndarray, scale: Scale) -> np.ndarray:
        """Models x folds."""
        if self.name == "auc":
            return 1 - self._areas(predictions, scale)
        losses = self._losses(predictions, scale)
        if self.name == "balanced":
            return np.add.reduceat(losses * self._class_weights, self._starts, axis=1)
        if self.weights is None:
            kind = np.int32 if losses.dtype == bool else np.float64
            sums = np.add.reduceat(losses, self._starts, axis=1, dtype=kind)
            means = sums / np.diff(self.folds.test_start)
        else:
            means = np.empty((len(losses), self.folds.n_folds))
            _weighted_means(
                np.ascontiguousarray(losses, float), self._weights, self.folds.test_start, means
            )
        return np.sqrt(means) if self.name == "root_squared" else means

    @property
    def _starts(self) -> np.ndarray:
        return self.folds.test_start[:-1]

    @cached_property
    def _truth(self) -> np.ndarray:
        return self.y[self.folds.test_rows]

    @cached_property
    def _signs(self) -> np.ndarray:
        return 2.0 * self._truth - 1

    @cached_property
    def _narrow_truth(self) -> np.ndarray:
        return self._truth.astype(np.min_scalar_type(-self._truth.max() - 1))

    @cached_property
    def _weights(self) -> np.ndarray:
        rows = self.folds.test_rows
        return np.ones(len(rows)) if self.weights is None else self.weights[rows].astype(float)

    @cached_property
    def _class_weights(self) -> np.ndarray:
        weights = []
        for start, stop in pairwise(self.folds.test_start):
            truth, own = self._truth[start:stop], self._weights[start:stop]
            counts = np.bincount(truth, own)
            weights.append(own / np.where(own > 0, counts[truth] * np.count_nonzero(counts), 1))
        return np.concatenate(weights)

    def _losses(self, predictions: np.ndarray, scale: Scale) -> np.ndarray:
        if self.name in ("squared", "root_squared"):
            return squared_losses(predictions, self._truth)
        if self.name == "absolute":
            return np.abs(predictions[:, 0] - self._truth)
        if self.name == "deviance":
            rates = np.maximum(predictions[:, 0], _SMALLEST_PROBABILITY)
            return 2 * kl_div(self._truth, rates)
        if self.name == "brier":
            return self._squared_errors(predictions, scale)
        if self.name == "log_loss":
            chances = self._chances_of_truth(predictions, scale)
            return -np.log(np.clip(chances, _SMALLEST_PROBABILITY, 1 - _SMALLEST_PROBABILITY))
        if self.costs is not None and scale != "margins":
            chosen = (self.costs.T @ _all_chances(predictions, scale)).argmin(axis=1)
        elif predictions.shape[1] == 1:
            chosen = (predictions[:, 0] > (0.5 if scale == "probabilities" else 0)).view(np.int8)
        else:
            chosen = predictions.argmax(axis=1)
        if self.costs is not None:
            return self.costs[self._truth, chosen]
        return chosen != self._narrow_truth

    def _squared_errors(self, predictions: np.ndarray, scale: Scale) -> np.ndarray:
        if predictions.shape[1] == 1 and scale == "logits":
            odds = predictions[:, 0] * self._signs  # In place: fresh memory costs more than exp.
            np.exp(np.minimum(odds, _LARGEST_LOGIT, out=odds), out=odds)
            odds += 1
            odds *= odds
            return np.reciprocal(odds, out=odds)
        if predictions.shape[1] == 1:
            return squared_losses(self._chances_of_truth(predictions, scale)[:, None], 1)
        return squared_losses(_all_chances(predictions, scale), self._truth)

    def _chances_of_truth(self, predictions: np.ndarray, scale: Scale) -> np.ndarray:
        if predictions.shape[1] > 1:
            return _all_chances(predictions, scale)[:, self._truth, np.arange(len(self._truth))]
        if scale == "logits":
            return Logistic().mean(predictions[:, 0] * self._signs)
        return np.where(self._truth == 1, predictions[:, 0], 1 - predictions[:, 0])

    def _areas(self, predictions: np.ndarray, scale: Scale) -> np.ndarray:
        """Areas under the ROC curve; for several classes, the mean of each against the rest."""
        if predictions.shape[1] == 1:
            return self._areas_of_class(predictions[:, 0], 1)
        scores = _all_chances(predictions, scale)
        return np.mean([self._areas_of_class(scores[:, k], k) for k in range(scores.shape[1])], 0)

    def _areas_of_class(self, scores: np.ndarray, positive: int) -> np.ndarray:
        areas = np.empty((self.folds.n_folds, len(scores)))
        for fold, (start, stop) in enumerate(pairwise(self.folds.test_start)):
            is_positive = self._truth[start:stop] == positive
            if self.weights is not None:
                own = np.ascontiguousarray(scores[:, start:stop], float)
                weights = self._weights[start:stop]
                _weighted_areas(own, own.argsort(axis=1), is_positive, weights, areas[fold])
                continue
            positives, negatives = (
                np.sort(scores[:, start:stop].compress(side, axis=1)).astype(np.float64, order="C")
                for side in (is_positive, ~is_positive)
            )
            _share_of_ordered_pairs(positives, negatives, areas[fold])
        return areas.T


def squared_losses(outputs: np.ndarray, truth: Any) -> np.ndarray:
    """Each row's squared error, from (models x) outputs x rows of values or probabilities.

    As in scikit-learn's ``brier_score_loss``, two classes count one output and more count all.
    """
    if outputs.shape[-2] == 1:
        return np.square(outputs[..., 0, :] - truth)
    own = outputs[..., truth.astype(np.intp), np.arange(len(truth))]
    return np.einsum("...jk,...jk->...k", outputs, outputs) - 2 * own + 1


def _all_chances(predictions: np.ndarray, scale: Scale) -> np.ndarray:
    n_outputs = predictions.shape[1]
    chances = for_classes(n_outputs).mean(predictions) if scale == "logits" else predictions
    return chances if n_outputs > 1 else np.concatenate([1 - chances, chances], axis=1)


@kernel
def _share_of_ordered_pairs(positives: np.ndarray, negatives: np.ndarray, out: np.ndarray) -> None:
    """Both hold sorted scores, a row per model. A tie counts half."""
    n_negatives = negatives.shape[1]
    for model in range(len(out)):
        below = not_above = pairs = 0
        for score in positives[model]:
            while below < n_negatives and negatives[model, below] < score:
                below += 1
            while not_above < n_negatives and negatives[model, not_above] <= score:
                not_above += 1
            pairs += below + not_above
        out[model] = pairs / (2 * n_negatives * positives.shape[1])


@kernel
def _weighted_areas(
    scores: np.ndarray,
    order: np.ndarray,
    is_positive: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
) -> None:
    """``order`` sorts each model's scores. A pair weighs the product of its rows' weights."""
    n_rows = len(weights)
    for model in range(len(out)):
        pairs = positives = negatives = tied_positives = tied_negatives = 0.0
        for rank in range(n_rows):
            row = order[model, rank]
            tied_positives += weights[row] * is_positive[row]
            tied_negatives += weights[row] * (not is_positive[row])
            if rank + 1 == n_rows or scores[model, order[model, rank + 1]] != scores[model, row]:
                pairs += tied_positives * (negatives + tied_negatives / 2)
                positives, negatives = positives + tied_positives, negatives + tied_negatives
                tied_positives = tied_negatives = 0.0
        out[model] = pairs / (positives * negatives)


@kernel(fastmath={"reassoc"})
def _weighted_means(
    losses: np.ndarray, weights: np.ndarray, starts: np.ndarray, out: np.ndarray
) -> None:
    for fold in range(len(starts) - 1):
        own = weights[starts[fold] : starts[fold + 1]]
        for model in range(len(losses)):
            held_out = losses[model, starts[fold] : starts[fold + 1]]
            total = weight = 0.0
            for row in range(len(own)):
                total += held_out[row] * own[row]
                weight += own[row]
            out[model, fold] = total / weight
