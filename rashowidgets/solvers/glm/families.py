"""The distributions of an outcome, each with its canonical link.

Code on arrays takes a `Family`. A kernel takes its ``code``, and calls `mean_and_loss` and
`variance` on vectors. The *loss* is the negative log-likelihood at unit noise, less a constant.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit, gammaln, logit, softmax

from rashowidgets.runtime.jit import inner_kernel
from rashowidgets.solvers.simd.functions import exp
from rashowidgets.solvers.simd.vectors import maximum, splat, where

GAUSSIAN, LOGISTIC, POISSON, MULTINOMIAL = range(4)


class Family(ABC):
    """How a model's linear predictors, one for each of ``n_outputs``, give its predictions."""

    code: ClassVar[int]
    n_outputs = 1

    @abstractmethod
    def mean(self, predictor: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def intercepts(self, y: np.ndarray) -> np.ndarray:
        """For each output, the predictor of the model without variables."""

    def scores(self, predictor: np.ndarray) -> np.ndarray:
        """From outputs x rows: each row's mean, or rows x classes of probabilities."""
        return self.mean(predictor[0])

    def decide(self, predictor: np.ndarray) -> np.ndarray:
        """From outputs x rows: each row's mean, or its likeliest class."""
        return self.mean(predictor[0])


class Univariate(Family):
    """A family of one output. Predictors are rows x draws; ``sigma`` has a value per draw."""

    name: ClassVar[str]

    @property
    def is_gaussian(self) -> bool:
        return self.code == GAUSSIAN

    @abstractmethod
    def link(self, mean: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def variance(self, mean: np.ndarray) -> np.ndarray:
        """At unit noise, which is also the curvature of the loss."""

    @abstractmethod
    def cumulant(self, predictor: np.ndarray) -> np.ndarray:
        """The function whose derivative is the mean. The loss is this less ``y * predictor``."""

    @abstractmethod
    def log_density(
        self, y: np.ndarray, predictor: np.ndarray, sigma: np.ndarray
    ) -> np.ndarray: ...

    def inside(self, mean: np.ndarray, n_rows: int) -> np.ndarray:
        """Keep a mean as far from a bound as ``n_rows`` rows leave in doubt."""
        return mean

    def intercepts(self, y: np.ndarray) -> np.ndarray:
        mean = y.mean(keepdims=True)
        return self.link(mean if self.variance(mean).all() else self.inside(mean, len(y)))


class Gaussian(Univariate):
    name, code = "gaussian", GAUSSIAN

    def link(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def mean(self, predictor: np.ndarray) -> np.ndarray:
        return predictor

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return np.ones_like(mean)

    def cumulant(self, predictor: np.ndarray) -> np.ndarray:
        return 0.5 * predictor**2

    def log_density(self, y: np.ndarray, predictor: np.ndarray, sigma: np.ndarray) -> np.ndarray:
        density = predictor - y[:, None]
        density *= density
        density *= -0.5 / sigma**2
        density -= np.log(np.sqrt(2 * np.pi) * sigma)
        return density


class Logistic(Univariate):
    """Two classes. The predictor is the log odds of the second."""

    name, code = "logistic", LOGISTIC

    def link(self, mean: np.ndarray) -> np.ndarray:
        return logit(mean)

    def mean(self, predictor: np.ndarray) -> np.ndarray:
        if predictor.ndim == 1:
            return expit(predictor)
        odds = np.exp(-np.maximum(predictor, -700))  # on matrices, several times faster than expit
        odds += 1
        return np.reciprocal(odds, out=odds)

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return mean * (1 - mean)

    def cumulant(self, predictor: np.ndarray) -> np.ndarray:
        return np.maximum(predictor, 0) + np.log1p(np.exp(-np.abs(predictor)))

    def log_density(self, y: np.ndarray, predictor: np.ndarray, sigma: np.ndarray) -> np.ndarray:
        return -self.cumulant((1 - 2 * y)[:, None] * predictor)

    def inside(self, mean: np.ndarray, n_rows: int) -> np.ndarray:
        return np.clip(mean, 0.5 / n_rows, 1 - 0.5 / n_rows)

    def scores(self, predictor: np.ndarray) -> np.ndarray:
        second = self.mean(predictor[0])
        return np.column_stack([1 - second, second])

    def decide(self, predictor: np.ndarray) -> np.ndarray:
        return (predictor[0] > 0).view(np.int8)


@dataclass
class Poisson(Univariate):
    """Counts. By default, rates are held where their squares stay finite."""

    largest_log_rate: float = 300.0

    name, code = "poisson", POISSON

    def link(self, mean: np.ndarray) -> np.ndarray:
        return np.log(mean)

    def mean(self, predictor: np.ndarray) -> np.ndarray:
        return np.exp(np.minimum(predictor, self.largest_log_rate))

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def cumulant(self, predictor: np.ndarray) -> np.ndarray:
        return self.mean(predictor)

    def log_density(self, y: np.ndarray, predictor: np.ndarray, sigma: np.ndarray) -> np.ndarray:
        predictor = np.minimum(predictor, self.largest_log_rate)
        return y[:, None] * predictor - np.exp(predictor) - self.constant_loss(y)[:, None]

    def constant_loss(self, y: np.ndarray) -> np.ndarray:
        """The part of each row's negative log-likelihood that the loss leaves out."""
        return gammaln(y + 1)

    def inside(self, mean: np.ndarray, n_rows: int) -> np.ndarray:
        return np.maximum(mean, 0.5 / n_rows)


class Multinomial(Family):
    """Three or more classes, with an output for each. Predictors end in outputs x rows.

    Its kernels are the solvers' own, since each lays the classes out in its own way.
    """

    code = MULTINOMIAL

    def __init__(self, n_classes: int) -> None:
        self.n_outputs = n_classes

    def mean(self, predictor: np.ndarray) -> np.ndarray:
        return softmax(predictor, axis=-2)

    def intercepts(self, y: np.ndarray) -> np.ndarray:
        logs = np.log(np.bincount(y, minlength=self.n_outputs).clip(0.5))
        return logs - logs.mean()

    def scores(self, predictor: np.ndarray) -> np.ndarray:
        return self.mean(predictor).T

    def decide(self, predictor: np.ndarray) -> np.ndarray:
        return predictor.argmax(axis=0)


def for_classes(n_classes: int) -> Family:
    return Multinomial(n_classes) if n_classes > 2 else Logistic()


@inner_kernel
def mean_and_loss(code: int, predictor: Any, y: Any) -> tuple[Any, Any, Any]:
    """For vectors of a univariate family: the mean, and the loss as ``part + log(norm)``.

    Only the logistic norm is not 1. It is at most 2, so one logarithm can serve a long product.
    """
    if code == LOGISTIC:
        odds = exp(-abs(predictor))
        norm = 1.0 + odds
        mean = where(predictor > 0.0, 1.0, odds) / norm
        return mean, maximum(predictor, 0.0) - y * predictor, norm
    if code == POISSON:
        rate = exp(predictor)
        return rate, rate - y * predictor, splat(1.0)
    return predictor, 0.5 * (y - predictor) * (y - predictor), splat(1.0)


@inner_kernel
def variance(code: int, mean: Any) -> Any:
    """For a vector of means, or of one class's probabilities."""
    if code == GAUSSIAN:
        return splat(1.0)
    return mean if code == POISSON else mean * (1.0 - mean)
