"""Rashomon capacity (Hsu and Calmon 2022): how many classes a row's scores amount to.

It is ``exp(C)``, where C is the capacity of the channel that takes a model to a class with that
model's probabilities: 1 if the models give the same scores, at most the number of classes.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import entr, expit

from rashowidgets.runtime.jit import entry_kernel, step_kernel, stop_requested
from rashowidgets.runtime.job import current_job

_GAP = 1e-7  # nats between the proven lower and upper bounds on C
_FLOOR = 1e-11  # added to every probability, which keeps distances finite and barely moves C
_RIDGE = 1e-12
_MOST_STEPS = 100
_MOST_ROUNDS = 10_000


def capacity_of_two(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """With two classes only the extreme probabilities count, and there is a closed form."""

    def entropy(p: np.ndarray) -> np.ndarray:
        return entr(p) + entr(1 - p)

    low, high = low.clip(0, 1), high.clip(0, 1)
    slope = (entropy(high) - entropy(low)) / np.maximum(high - low, 1e-300)
    center = expit(-slope).clip(low, high)
    return np.exp(np.maximum(entropy(center) - entropy(low) - slope * (center - low), 0))


class _Ball(NamedTuple):
    """The search for the smallest KL ball around one row's distinct scores, whose radius is C."""

    points: np.ndarray  # classes x distinct scores
    entropies: np.ndarray
    distances: np.ndarray  # of each point from the center
    slots: np.ndarray  # a hash table of the points
    support: np.ndarray  # the points of which the center is a mixture
    weights: np.ndarray
    direction: np.ndarray
    curvature: np.ndarray
    center: np.ndarray
    logs: np.ndarray
    shift: np.ndarray  # of the center, along the direction


def capacity_of_many(scores: np.ndarray) -> np.ndarray:
    """From probabilities of shape models x rows x classes."""
    n_models, n_rows, n_classes = scores.shape
    most, job = 2 * n_classes + 2, current_job()
    ball = _Ball(
        points=np.empty((n_classes, n_models)),
        entropies=np.empty(n_models),
        distances=np.empty(n_models),
        slots=np.empty(2 << n_models.bit_length(), np.int32),
        support=np.empty(most, np.int64),
        weights=np.empty(most),
        direction=np.empty(most),
        curvature=np.empty((most, most)),
        center=np.empty(n_classes),
        logs=np.empty(n_classes),
        shift=np.empty(n_classes),
    )
    radii = np.empty(n_rows)
    _find_radii(np.ascontiguousarray(scores, float), ball, radii, job.flag)
    job.check()
    return np.exp(radii).clip(1, n_classes)


@entry_kernel
def _find_radii(scores: np.ndarray, ball: _Ball, radii: np.ndarray, flag: np.ndarray) -> None:
    """Few points touch the ball, so it is solved on a support that takes in the farthest point.

    Blahut-Arimoto would visit every model thousands of times.
    """
    for row in range(len(radii)):
        if stop_requested(flag):
            return
        n_points = _collect_points(scores, row, ball)
        ball.support[0], ball.weights[0] = 0, 1.0
        size, radius = np.int64(1), _recenter(ball, np.int64(1))
        for _ in range(_MOST_ROUNDS):
            far = _farthest(ball, n_points)
            gap = ball.distances[far] - radius
            if not gap > _GAP:
                break
            is_new = size < len(ball.support)
            for slot in range(size):
                is_new &= ball.support[slot] != far
            if is_new:
                ball.support[size], ball.weights[size] = far, 0.0
                size += 1
            size, radius = _balance(ball, size, radius, gap / 4)
        radii[row] = radius


@step_kernel
def _collect_points(scores: np.ndarray, row: int, ball: _Ball) -> int:
    """Trees and near copies of a model repeat their scores, and each counts once."""
    points, slots, n_classes, n_points = ball.points, ball.slots, scores.shape[2], 0
    for slot in range(len(slots)):
        slots[slot] = -1
    for model in range(len(scores)):
        own, key = scores[model, row], 0.0
        for k in range(n_classes):
            key += own[k] * (k + 0.618) ** 2
        slot = int(key * 1e12) % 1_000_000_007 & len(slots) - 1
        is_new = slots[slot] < 0
        for k in range(0 if is_new else n_classes):
            is_new |= points[k, slots[slot]] != own[k] + _FLOOR
        if is_new:
            slots[slot], entropy = n_points, 0.0
            for k in range(n_classes):
                points[k, n_points] = probability = own[k] + _FLOOR
                entropy -= probability * (math.log(probability) if own[k] else math.log(_FLOOR))
            ball.entropies[n_points] = entropy
            n_points += 1
    return n_points


@step_kernel
def _farthest(ball: _Ball, n_points: int) -> int:
    distances, far = ball.distances, 0
    for point in range(n_points):
        distances[point] = -ball.entropies[point]
    for k in range(len(ball.logs)):
        line, log = ball.points[k], ball.logs[k]
        for point in range(n_points):
            distances[point] -= line[point] * log
    largest = distances[0]
    for point in range(n_points):
        if distances[point] > largest:
            far, largest = point, distances[point]
    return far


@step_kernel
def _recenter(ball: _Ball, size: int) -> float:
    """Mix the support by its weights. Gives its mean distance, a lower bound on the radius."""
    for k in range(len(ball.center)):
        center = 0.0
        for slot in range(size):
            center += ball.weights[slot] * ball.points[k, ball.support[slot]]
        ball.center[k], ball.logs[k] = center, math.log(center)
    mean = 0.0
    for slot in range(size):
        point = ball.support[slot]
        distance = -ball.entropies[point]
        for k in range(len(ball.center)):
            distance -= ball.points[k, point] * ball.logs[k]
        ball.distances[point] = distance
        mean += ball.weights[slot] * distance
    return mean


@step_kernel
def _balance(ball: _Ball, size: int, radius: float, tolerance: float) -> tuple[int, float]:
    """Newton's method on the weights, until the support is about equally far from the center."""
    weights, direction, support = ball.weights, ball.direction, ball.support
    for _ in range(_MOST_STEPS):
        _aim(ball, size, radius)
        room, first_out = 1e300, 0
        for slot in range(size):
            if weights[slot] + room * direction[slot] < 0:
                room, first_out = -weights[slot] / direction[slot], slot
        step = _step_length(ball, size, room)
        for slot in range(size):
            weights[slot] = max(weights[slot] + step * direction[slot], 0.0)
        if step == room:
            size -= 1
            support[first_out], weights[first_out] = support[size], weights[size]
        radius, spread = _recenter(ball, size), 0.0
        for slot in range(size):
            spread = max(spread, abs(ball.distances[support[slot]] - radius))
        if spread <= tolerance and step > 0:  # a newcomer dropped at once would come again
            break
    return size, radius


@step_kernel
def _aim(ball: _Ball, size: int, radius: float) -> None:
    """Newton's direction, by a Cholesky solve.

    Where the points are dependent it trades one for the others, and leaves the center in place.
    """
    lower, direction, support, scaled = ball.curvature, ball.direction, ball.support, ball.shift
    for i in range(size):
        for k in range(len(scaled)):
            scaled[k] = ball.points[k, support[i]] / ball.center[k]
        rest = ball.distances[support[i]] - radius
        for j in range(i + 1):
            whole = 0.0
            for k in range(len(scaled)):
                whole += scaled[k] * ball.points[k, support[j]]
            left = whole
            for k in range(j):
                left -= lower[i, k] * lower[j, k]
            if j < i:
                lower[i, j] = left / lower[j, j]
                rest -= lower[i, j] * direction[j]
            else:
                lower[i, i] = math.sqrt(max(left, _RIDGE * whole))
        direction[i] = rest / lower[i, i]
    total = 0.0
    for i in range(size - 1, -1, -1):
        for j in range(i + 1, size):
            direction[i] -= lower[j, i] * direction[j]
        direction[i] /= lower[i, i]
        total += direction[i]
    for i in range(size):
        direction[i] -= total * ball.weights[i]


@step_kernel
def _step_length(ball: _Ball, size: int, room: float) -> float:
    """About the best step along the direction, up to ``room``: Newton's method in a bracket."""
    at_start = 0.0
    for k in range(len(ball.shift)):
        ball.shift[k] = 0.0
    for slot in range(size):
        at_start += ball.direction[slot] * ball.distances[ball.support[slot]]
        for k in range(len(ball.shift)):
            ball.shift[k] += ball.direction[slot] * ball.points[k, ball.support[slot]]
    low, high, step = 0.0, room, min(room, 1.0)
    for _ in range(_MOST_STEPS):
        slope, curvature = at_start, 0.0
        for k in range(len(ball.shift)):
            moved = max(ball.center[k] + step * ball.shift[k], _FLOOR)
            slope -= ball.shift[k] * math.log(moved / ball.center[k])
            curvature += ball.shift[k] ** 2 / moved
        if abs(slope) <= at_start / 8 or (slope > 0 and step == room) or not at_start > 0:
            break
        low, high = (step, high) if slope > 0 else (low, step)
        newton = step + slope / curvature
        is_inside = low < newton < high and step < room
        step = newton if is_inside else (low + high) / 2
    return step
