"""Telling the user about a result: notices, limits, and the wording of values in them."""

import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_withheld: ContextVar[list[str] | None] = ContextVar("withheld", default=None)


class Notice(UserWarning):
    """Something was left out or adapted. The result is still right."""


class LimitError(ValueError):
    """The request is past a limit that the manual states."""


def notify(message: str) -> None:
    """Show a notice, attributed to the line of the user's code that caused it."""
    if (withheld := _withheld.get()) is not None:
        withheld.append(message)
        return
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("rashowidgets"):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, Notice, stacklevel=level)


@contextmanager
def muted() -> Iterator[list[str]]:
    """List this thread's notices instead of showing them: for repeats of a search, and apps."""
    withheld: list[str] = []
    token = _withheld.set(withheld)
    try:
        yield withheld
    finally:
        _withheld.reset(token)


def name_some(values: Iterable[object], most: int = 8) -> str:
    """Quote values for a message: ``'a', 'b' and 3 more``."""
    listed = [value.item() if hasattr(value, "item") else value for value in values]
    shown = ", ".join(map(repr, listed[:most]))
    return f"{shown} and {len(listed) - most:,} more" if len(listed) > most else shown


def plural(count: int, noun: str) -> str:
    """``1 row``, ``1,200 rows``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float, decimals: int = 1) -> str:
    """``12.5%``, ``50%``, ``<0.1%``: a share is never rounded to none or all."""
    step = 10.0**-decimals
    rounded = round(100 * share, decimals)
    if rounded == 0 < share:
        return f"<{step:g}%"
    return f">{100 - step:g}%" if rounded == 100 and share < 1 else f"{rounded:g}%"
