"""The passes over the rows, and the evidence for one term.

A row touches few slots of each term. ``slots`` and ``shares`` list them as entries x rows.
"""

import numpy as np

from rashowidgets.runtime.jit import entry_kernel, step_kernel

_SCALE_STEP = 3.0
_LEAST_VARIANCE = 0.5  # in units of the variance that the rows leave to one coefficient


@entry_kernel
def add_effects(
    slots: np.ndarray, shares: np.ndarray, entries: np.ndarray, effects: np.ndarray, out: np.ndarray
) -> None:
    """Add each row's effects to ``out``."""
    for entry in entries:
        for row in range(len(out)):
            out[row] += shares[entry, row] * effects[slots[entry, row]]


@entry_kernel
def sum_by_slot(
    slots: np.ndarray, shares: np.ndarray, entries: np.ndarray, values: np.ndarray, out: np.ndarray
) -> None:
    """Add the rows' values to their slots of ``out``."""
    for entry in entries:
        for row in range(len(values)):
            out[slots[entry, row]] += shares[entry, row] * values[row]


@entry_kernel
def add_products(
    slots: np.ndarray, shares: np.ndarray, weights: np.ndarray, start: int, out: np.ndarray
) -> None:
    """Add half of the slots' weighted cross products, for the rows from ``start``.

    ``out + out.T`` is the whole. ``weights`` holds those rows alone.
    """
    rows = slice(start, start + len(weights))
    for first in range(len(slots)):
        left, near = slots[first, rows], shares[first, rows]
        for second in range(first, len(slots)):
            right, far = slots[second, rows], shares[second, rows]
            part = 0.5 if first == second else 1.0
            for row in range(len(weights)):
                out[left[row], right[row]] += part * weights[row] * near[row] * far[row]


@step_kernel
def _gain(
    blocks: np.ndarray, work: np.ndarray, variances: np.ndarray, n_own: int, limits: tuple
) -> float:
    """Twice the log Bayes factor of a term under a prior, from its information and score.

    The coefficients are integrated out from the last. The first ``n_own`` get the variance that
    suits them best, which is written to ``variances``.
    """
    unit, most, free_share = limits[0], limits[1], limits[2]
    n_outputs, size = len(blocks), len(variances)
    for output in range(n_outputs):
        for i in range(size + 1):
            for j in range(i + 1):
                work[output, i, j] = blocks[output, i, j]
    gain = 0.0
    for m in range(size, 0, -1):
        if m <= n_own:
            excess, total = 0.0, 1e-300
            for output in range(n_outputs):
                information = max(work[output, m, m], 0.0)
                excess += work[output, m, 0] ** 2 - free_share * information
                total += information**2
            variances[m - 1] = min(max(excess / total, _LEAST_VARIANCE * unit), most)
        variance = variances[m - 1]
        if variance == 0:
            continue
        for output in range(n_outputs):
            pivot = work[output, m]
            ratio = 1 + variance * max(pivot[m], 0.0)
            gain += pivot[0] ** 2 * variance / ratio - free_share * np.log(ratio)
            for i in range(1, m):
                row, factor = work[output, i], pivot[i] * variance / ratio
                for j in range(i + 1):
                    row[j] -= factor * pivot[j]
    return gain


@step_kernel
def _take_out(block: np.ndarray, variances: np.ndarray) -> None:
    """Undo the sweeps of a term's own coefficients, and their prior."""
    size = len(variances) + 1
    for m in range(1, size):
        if variances[m - 1] > 0:
            inverse = 1 / block[m, m]
            for i in range(size):
                if i != m:
                    factor, own = block[i, m] * inverse, block[i, m]
                    for j in range(size):
                        block[i, j] -= factor * block[m, j]
                    block[i, m] = own
            for i in range(size):
                block[m, i] = block[i, m] = -block[i, m] * inverse
            block[m, m] = -inverse - 1 / variances[m - 1]


@entry_kernel
def judge_term(
    swept: np.ndarray,
    start: int,
    current: np.ndarray,
    n_own: int,
    profiles: np.ndarray,
    limits: tuple,
    scratch: np.ndarray,
    best: np.ndarray,
) -> tuple[float, float]:
    """A term's gain under its ``current`` variances, and under the ``best``, which it writes.

    ``swept`` is outputs x the swept normal equations, with the response last. ``limits`` holds
    the unit of variance, the largest variance, the share of outputs that are free, and the cost
    of bending. ``scratch`` is 2 x outputs x a square one larger than the term.
    """
    size, blocks, work = len(current), scratch[0], scratch[1]
    for output in range(len(swept)):
        for i in range(size + 1):
            for j in range(size + 1):
                row, column = start + i - 1 if i else -1, start + j - 1 if j else -1
                blocks[output, i, j] = swept[output, row, column]
        _take_out(blocks[output], current)
    bend_cost = limits[3] if n_own else 0.0
    now = _gain(blocks, work, current, np.intp(0), limits)
    if size > n_own and current[n_own] > 0:
        now -= bend_cost

    highest, best_profile, best_scale = -np.inf, 0, 0.0
    for m in range(size):
        best[m] = 0.0
    if n_own:
        highest = _gain(blocks, work, best, n_own, limits)
    for profile in range(len(profiles)):
        scale, peak = 2 * limits[0], -np.inf
        while True:
            for m in range(n_own, size):
                best[m] = scale * profiles[profile, m - n_own]
            gain = _gain(blocks, work, best, n_own, limits) - bend_cost
            if gain > highest:
                highest, best_profile, best_scale = gain, profile, scale
            peak, scale = max(peak, gain), scale * _SCALE_STEP
            if scale > limits[1] or not gain > peak - 3:
                break
    for m in range(n_own, size):
        best[m] = best_scale * profiles[best_profile, m - n_own]
    return now, _gain(blocks, work, best, n_own, limits) - (bend_cost if best_scale else 0.0)
