"""Counting rows by cell. The rows of a *cell* give the same answers to a score's rules.

In a cell's number, bit ``j`` is the answer to rule ``j``.
"""

import numpy as np

from rashowidgets.runtime.jit import entry_kernel, stop_requested


@entry_kernel
def count_cells(
    answers: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    rule_sets: np.ndarray,
    counts: np.ndarray,
    flag: np.ndarray,
) -> None:
    """Add to ``counts``, sets x classes x cells x rules, the weight that says yes to each rule.

    ``answers`` is rows x rules. It is read in blocks, which stay in the cache for all the sets.
    """
    n_rows, n_rules = answers.shape
    block = 2**19 // n_rules + 1
    for start in range(0, n_rows, block):
        for at in range(len(rule_sets)):
            if stop_requested(flag):
                return
            for row in range(start, min(start + block, n_rows)):
                own, cell = answers[row], np.int64(0)
                for bit in range(rule_sets.shape[1]):
                    cell |= np.int64(own[rule_sets[at, bit]]) << bit
                sums, weight = counts[at, y[row], cell], weights[row]
                for rule in range(n_rules):
                    sums[rule] += weight * np.int32(own[rule])
