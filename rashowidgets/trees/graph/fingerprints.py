"""Hashes of numbers, and 128-bit keys of sets of rows."""

from typing import Any

import numpy as np
from numba import int64, uint64

from rashowidgets.runtime.jit import inner_kernel
from rashowidgets.runtime.splitmix import mix


@inner_kernel
def scramble(number: Any) -> tuple[int, int]:
    """Two unrelated 64-bit hashes of a number, each of them one-to-one."""
    second = uint64(number)
    second = (second ^ (second >> uint64(33))) * uint64(0xFF51AFD7ED558CCD)
    second = (second ^ (second >> uint64(33))) * uint64(0xC4CEB9FE1A85EC53)
    return int64(mix(uint64(number))), int64(second ^ (second >> uint64(33)))


@inner_kernel
def fingerprint(rows: np.ndarray, others: np.ndarray, salts: np.ndarray, tag: int) -> tuple:
    """A 128-bit key of a tag together with the rows that lie in both sets."""
    first, second = scramble(tag)
    for word in range(len(rows)):
        one, other = scramble((rows[word] & others[word]) ^ salts[word])
        first += one
        second += other
    return first, second


def salts_for(n_words: int) -> np.ndarray:
    """A fixed random word for each position, which ties a fingerprint to the order of words."""
    return np.random.PCG64(0).random_raw(n_words)
