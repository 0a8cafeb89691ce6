"""Names, levels and classes in the model file. JSON has only some of their types."""

import datetime
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.export.formula import Record


class TupleValue(Record, frozen=True, tag="tuple", tag_field="kind"):
    parts: "list[Value]"


class IntervalValue(Record, frozen=True, tag="interval", tag_field="kind"):
    left: "Value"
    right: "Value"
    closed: str


class TypedText(Record, frozen=True, tag="typed", tag_field="kind"):
    type: str
    text: str


Value = str | bool | int | float | TupleValue | IntervalValue | TypedText | None

_READERS = {"time": pd.Timestamp, "date": datetime.date.fromisoformat, "float": float}


def to_value(value: Any) -> Value:
    """Any other type is kept as its text, by which `Variable` knows a level too."""
    if isinstance(value, datetime.datetime | np.datetime64):
        return TypedText("time", pd.Timestamp(value).isoformat())
    if isinstance(value, datetime.date):
        return TypedText("date", value.isoformat())
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, tuple):
        return TupleValue(list(map(to_value, value)))
    if isinstance(value, pd.Interval):
        return IntervalValue(to_value(value.left), to_value(value.right), value.closed)
    if isinstance(value, float) and not np.isfinite(value):
        return TypedText("float", repr(value))
    return value if value is None or type(value) in (bool, int, float) else str(value)


def from_value(value: Value) -> Any:
    if isinstance(value, TupleValue):
        return tuple(map(from_value, value.parts))
    if isinstance(value, IntervalValue):
        return pd.Interval(from_value(value.left), from_value(value.right), value.closed)
    return _READERS[value.type](value.text) if isinstance(value, TypedText) else value
