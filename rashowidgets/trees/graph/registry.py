"""A growing table of records that kernels look up by a 128-bit key."""

from collections.abc import Sequence

import numpy as np

from rashowidgets.runtime.jit import entry_kernel, inner_kernel
from rashowidgets.runtime.job import current_job

KEY_COLUMNS = 2
_RECORDS_PER_STEP = 1 << 19


@inner_kernel
def register(records: np.ndarray, slots: np.ndarray, count: int, first: int, second: int) -> int:
    """The record with this key. A new key gets record ``count``, for the caller to fill."""
    last = len(slots) - 1
    slot = first & last
    while slots[slot]:
        record = slots[slot] - 1
        if records[record, 0] == first and records[record, 1] == second:
            return record
        slot = (slot + 1) & last
    slots[slot] = count + 1
    records[count, 0] = first
    records[count, 1] = second
    return count


@entry_kernel
def _register_all(records: np.ndarray, slots: np.ndarray, start: int, stop: int) -> None:
    for record in range(start, stop):
        register(records, slots, record, records[record, 0], records[record, 1])


def grown(array: np.ndarray, used: int, length: int) -> np.ndarray:
    """The array with room for ``length`` lines, of which the first ``used`` are kept."""
    if length <= len(array):
        return array
    larger = np.empty((max(length, 2 * len(array)), *array.shape[1:]), array.dtype)
    for start in range(0, used, _RECORDS_PER_STEP):
        current_job().check()
        part = slice(start, min(start + _RECORDS_PER_STEP, used))
        larger[part] = array[part]
    return larger


class Registry:
    """Records of whole numbers, whose first two columns are their key."""

    def __init__(self, first: Sequence[int]) -> None:
        self.records = np.array([first], np.int64)
        self.slots = np.zeros(1, np.int32)
        self.count = 1

    def reserve(self, extra: int) -> None:
        if self.count + extra > len(self.records):
            self.records = grown(self.records, self.count, self.count + extra)
            self.slots = np.zeros(1 << (len(self.records) * 3 // 2).bit_length(), np.int32)
            for start in range(0, self.count, _RECORDS_PER_STEP):
                current_job().check()
                stop = min(start + _RECORDS_PER_STEP, self.count)
                _register_all(self.records, self.slots, start, stop)
