"""Keeps compiled kernels on disk, where the disk allows it.

These classes of numba's are not public, so pyproject.toml admits only versions that were tested.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache


class _CheckedFiles(IndexDataCacheFile):
    """Each file of code says what it was compiled from.

    numba writes its index before the code, and reuses file names. After a failed write, or two
    processes' writes at once, the index names a file that holds other code.
    """

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (self._source_stamp, key, data))

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # a damaged file
            stamp, saved_key, data = super().load(key)
            return data if (stamp, saved_key) == (self._source_stamp, key) else None

    def _load_index(self) -> dict[Any, str]:
        """numba unpickles an index before it reads the stamp, though its types may be gone."""
        with suppress(Exception):
            return super()._load_index()
        return {}


class _KernelCache(FunctionCache):
    def __init__(self, function: Callable[..., Any], stamp: str) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def _guard_against_spurious_io_errors(self) -> suppress:
        return suppress(OSError)  # a full disk costs the next process a compilation, no more


def kernel_cache(function: Callable[..., Any], stamp: str) -> Any:
    """Give the cache for a function's code, which holds while ``stamp`` stays the same."""
    try:
        return _KernelCache(function, stamp)
    except RuntimeError:  # numba found no folder to write to
        return NullCache()
