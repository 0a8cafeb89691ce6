"""A permutation test that stops once its answer is clear, with an exact p-value.

A *loss* is a permutation that does as well as the real target. The test ends at the third loss
(as in Besag and Clifford's test), after 24 permutations that bring none, or after 99.

Outcomes are ordered by when and how they ended, and the p-value is the chance of one at least as
good. That chance is known: under the hypothesis, each number of losses in n permutations is equally
likely, and so is each order of them.
"""

from collections.abc import Sequence
from math import comb

FEWEST_FOR_YES, MOST_PERMUTATIONS = 24, 99
LOSSES_FOR_NO = 3


def count_needed(losses: Sequence[bool]) -> int | None:
    """The number of permutations after which the test has ended, or None if it goes on."""
    n_losses = 0
    for n, is_loss in enumerate(losses, 1):
        n_losses += is_loss
        if n_losses == LOSSES_FOR_NO or (n, n_losses) == (FEWEST_FOR_YES, 0):
            return n
    return MOST_PERMUTATIONS if len(losses) >= MOST_PERMUTATIONS else None


def p_value(losses: Sequence[bool]) -> float:
    """Valid wherever the permutations were cut short, as those that are missing count as losses."""
    losses = [*losses, *[True] * LOSSES_FOR_NO][:MOST_PERMUTATIONS]
    n = count_needed(losses) or MOST_PERMUTATIONS
    n_losses = sum(losses[:n])
    if n_losses == LOSSES_FOR_NO:  # As good as this are all that had fewer just before.
        n, n_losses = n - 1, n_losses - 1
    # Some outcomes with more losses have ended well before their first.
    more = range(n_losses + 1, n - FEWEST_FOR_YES + 1)
    ended_early = sum(comb(n - FEWEST_FOR_YES, k) / comb(n, k) for k in more)
    return (n_losses + 1 + ended_early) / (n + 1)
