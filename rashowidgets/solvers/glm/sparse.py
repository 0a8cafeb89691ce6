"""The likelihood of a generalized linear model without one-hot terms or a Hessian.

A category costs one term per row, however many levels it has. Parameter ``term * stride + output``
is an entry of a flat array. With three or more classes each has an output, and the classes are the
lanes of the vectors; with one output, the rows are.
"""

import math
from typing import NamedTuple

import numpy as np

from rashowidgets.runtime.jit import inner_kernel, step_kernel
from rashowidgets.solvers.glm.families import LOGISTIC, MULTINOMIAL, mean_and_loss, variance
from rashowidgets.solvers.simd.functions import exp, log
from rashowidgets.solvers.simd.vectors import (
    WIDTH,
    largest,
    load,
    maximum,
    splat,
    store,
    total,
    where,
)

_LEAST_POWER = -60.0  # Products of smaller chances would be denormal numbers, which are slow.


class Sparse(NamedTuple):
    """Training rows. The terms are the rows of ``numbers``, then the levels of each category."""

    family: int
    stride: int
    y: np.ndarray
    weights: np.ndarray  # 0 for padding
    numbers: np.ndarray  # terms x padded rows, standardized; the first is 1 where there is a row
    levels: np.ndarray  # categories x rows: where the parameters of each row's level start
    linear: np.ndarray  # room for the linear predictors of all rows, or of one row's classes
    bends: np.ndarray  # for the rows' curvatures, or for the classes' numbers


@step_kernel
def evaluate(data: Sparse, point: np.ndarray, gradient: np.ndarray, curvature: np.ndarray) -> float:
    """Return the negative log-likelihood; add its gradient and its Hessian's diagonal."""
    if data.family == MULTINOMIAL:
        return _evaluate_by_row(data, point, gradient, curvature)
    return _evaluate_by_term(data, point, gradient, curvature)


@inner_kernel
def _evaluate_by_term(
    data: Sparse, point: np.ndarray, gradient: np.ndarray, curvature: np.ndarray
) -> float:
    numbers, linear, length = data.numbers, data.linear, data.numbers.shape[1]
    for at in range(0, length, WIDTH):
        store(linear, at, 0.0)
    for term in range(len(numbers)):
        for at in range(0, length if point[term] else 0, WIDTH):
            store(linear, at, load(linear, at) + point[term] * load(numbers, (term, at)))
    for levels in data.levels:
        for row in range(len(levels)):
            linear[row] += point[levels[row]]
    loss = _to_residuals(data)
    for term in range(len(numbers)):
        slope = bend = splat(0.0)
        for at in range(0, length, WIDTH):
            x = load(numbers, (term, at))
            slope += x * load(linear, at)
            bend += x * x * load(data.bends, at)
        gradient[term] += total(slope)
        curvature[term] += total(bend)
    for levels in data.levels:
        for row in range(len(levels)):
            gradient[levels[row]] += linear[row]
            curvature[levels[row]] += data.bends[row]
    return loss


@inner_kernel
def _to_residuals(data: Sparse) -> float:
    """Turn each row's linear predictor into its residual, and return the loss."""
    loss = splat(0.0)
    for at in range(0, data.numbers.shape[1], WIDTH):
        y, weight = load(data.y, at), load(data.weights, at)
        mean, own, norm = mean_and_loss(data.family, load(data.linear, at), y)
        if data.family == LOGISTIC:
            mean, own = maximum(mean, math.exp(_LEAST_POWER)), own + log(norm)
        loss += own * weight
        store(data.linear, at, weight * (mean - y))
        store(data.bends, at, weight * variance(data.family, mean))
    return total(loss)


@inner_kernel
def _evaluate_by_row(
    data: Sparse, point: np.ndarray, gradient: np.ndarray, curvature: np.ndarray
) -> float:
    numbers, levels, stride, linear = data.numbers, data.levels, data.stride, data.linear
    classes = data.bends
    for label in range(stride):
        classes[label] = label
    loss, norms = 0.0, 1.0
    for row in range(levels.shape[1]):
        tops = splat(-np.inf)
        for at in range(0, stride, WIDTH):
            eta = load(point, at)
            for term in range(1, len(numbers)):
                eta += numbers[term, row] * load(point, term * stride + at)
            for slot in range(len(levels)):
                eta += load(point, levels[slot, row] + at)
            store(linear, at, eta)
            tops = maximum(tops, eta)
        top, sums = largest(tops), splat(0.0)
        weight = data.weights[row]
        loss += weight * (top - linear[np.uint32(data.y[row])])
        for at in range(0, stride, WIDTH):
            odds = exp(maximum(load(linear, at) - top, _LEAST_POWER))
            store(linear, at, odds)
            sums += odds
        norm = total(sums)
        if weight == 1:
            norms *= norm
        else:
            loss += weight * math.log(norm)
        if norms > 1e200:  # One logarithm of a product serves many rows.
            loss, norms = loss + math.log(norms), 1.0
        for at in range(0, stride, WIDTH):
            chance = load(linear, at) * (1.0 / norm)
            residual = weight * where(load(classes, at) == data.y[row], chance - 1.0, chance)
            bend = weight * variance(MULTINOMIAL, chance)
            for term in range(len(numbers)):
                x, i = numbers[term, row], term * stride + at
                store(gradient, i, load(gradient, i) + x * residual)
                store(curvature, i, load(curvature, i) + x * x * bend)
            for slot in range(len(levels)):
                i = levels[slot, row] + at
                store(gradient, i, load(gradient, i) + residual)
                store(curvature, i, load(curvature, i) + bend)
    return loss + math.log(norms)
