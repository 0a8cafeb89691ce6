"""Whole numbers too large for a float, rebuilt from their remainders modulo small primes."""

from collections.abc import Callable, Iterator
from itertools import count

import numpy as np

from rashowidgets.runtime.jit import inner_kernel


@inner_kernel
def reduced(number: float, modulus: float) -> float:
    return number - modulus * np.floor(number / modulus) if modulus else number


def _primes() -> Iterator[int]:
    """Primes so small that the product of two remainders is exact in a float."""
    odd = count((1 << 25) - 1, -2)
    return (n for n in odd if (n % np.arange(3, 5794, 2)).all())


def exactly(compute: Callable[[float], np.ndarray], most: float) -> np.ndarray:
    """The whole numbers, none above ``most``, that ``compute(modulus)`` gives; 0 is no modulus."""
    if most < 2**53:
        return np.minimum(compute(0.0), 2.0**53).astype(np.int64)
    numbers, product, primes = np.zeros(1, object), 1, _primes()
    while product < 2 * most:
        prime = next(primes)
        remainders = compute(float(prime)).astype(np.int64).astype(object)
        numbers = numbers + (remainders - numbers) * pow(product, -1, prime) % prime * product
        product *= prime
    return numbers
