"""The one way in which Python values travel to the page. js/src/lib/codec.ts undoes it."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

LARGEST_EXACT = 2**53
_TYPED_ARRAYS = {"float32", "float64", "int8", "int16", "int32", "uint8", "uint16", "uint32"}


def encode(value: Any) -> Any:
    """Turn a value into JSON and binary buffers.

    Numeric arrays and Series arrive as typed arrays, NaN included. Elsewhere a missing or infinite
    value is null, and an integer that JavaScript would round is text. Frames become objects of
    columns, and anything unknown becomes its text.

    Examples
    --------
    >>> encode({"count": 10**20, "flags": [np.True_, pd.NA, np.nan]})
    {'count': '100000000000000000000', 'flags': [True, None, None]}
    """
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, int):
        return value if abs(value) <= LARGEST_EXACT else str(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, list | tuple | range):
        return [encode(item) for item in value]
    if isinstance(value, Mapping | pd.DataFrame):
        return {str(key): encode(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | pd.Series | pd.Index):
        return _encode_array(np.asarray(value))
    if isinstance(value, np.number | np.bool_):
        return encode(value.item())
    if dataclasses.is_dataclass(value):
        return {f.name: encode(getattr(value, f.name)) for f in dataclasses.fields(value)}
    return None if value is pd.NA or value is pd.NaT else str(value)


def _encode_array(array: np.ndarray) -> Any:
    if array.dtype.kind == "b":
        array = array.astype(np.uint8)
    if array.dtype.kind in "mM":
        return array.astype(str).tolist()
    if array.dtype.kind not in "iuf" or array.ndim == 0:
        return encode(array.tolist())
    if array.dtype.kind in "iu" and array.size and np.abs(array).max() > LARGEST_EXACT:
        return encode(array.tolist())
    dtype = array.dtype.name if array.dtype.name in _TYPED_ARRAYS else "float64"
    data = np.ascontiguousarray(array, dtype).tobytes()
    return {"$dtype": dtype, "shape": list(array.shape), "data": data}
