"""The columns that a committee learns from. A column that cannot be read never stops labeling."""

from collections.abc import Collection, Hashable
from typing import Any

import pandas as pd

from rashowidgets.runtime.notices import muted, name_some
from rashowidgets.table import Table, text
from rashowidgets.table.frames import as_frame

_NOTHING_USABLE = "No column can be used"


class Features:
    """A table without its ``unused`` columns, encoded.

    Attributes
    ----------
    frame : DataFrame
        The raw rows as models get them.
    table : Table or None
        None if a model has nothing to learn from.
    mended : list
        The columns of numbers in which stray words count as gaps.
    """

    def __init__(self, frame: pd.DataFrame, unused: Collection[Hashable]) -> None:
        self.frame = frame.drop(columns=list(unused)) if unused else frame
        self.table: Table | None = None
        self.mended: list[Hashable] = []
        self.notices: list[str] = []
        if unused and len(frame) and self.frame.empty:
            return
        try:
            self._encode()
        except ValueError:
            if not self._mend_or_drop():
                raise
            if not self.frame.empty:
                self._encode()

    def clean(self, X: Any) -> Any:
        """Any rows, with the stray words of the `mended` columns as gaps."""
        if not self.mended:
            return X
        frame = as_frame(X).copy(deep=False)
        for name in self.mended:
            if name in frame.columns:
                frame[name] = frame[name].mask(_is_stray(frame[name]))
        return frame

    def _encode(self) -> None:
        try:
            with muted():
                self.table = Table.from_data(self.frame)
            self.notices += self.table.notices
        except ValueError as error:
            if not str(error).startswith(_NOTHING_USABLE):
                raise
            self.notices.append(
                f"Rows will be asked in random order, and nothing predicted. {error}"
            )

    def _mend_or_drop(self) -> bool:
        dropped = []
        for name, column in self.frame.items():
            if column.dtype.kind != "O" or not (refusal := _refusal(column)):
                continue
            is_stray = _is_stray(column)
            if 0 < is_stray.sum() < column.count() / 2 and not _refusal(column.mask(is_stray)):
                self.mended.append(name)
                words = name_some(column[is_stray].unique(), 3)
                self.notices.append(
                    f"Column {name!r} holds numbers, but also {words},"
                    " which the models take for gaps."
                )
            else:
                dropped.append(name)
                self.notices.append(f"The models leave a column out. {refusal}")
        self.frame = self.clean(self.frame.drop(columns=dropped))
        return bool(dropped or self.mended)


def _refusal(column: pd.Series) -> str:
    try:
        with muted():
            Table.from_data(column.to_frame())
    except ValueError as error:
        return "" if str(error).startswith(_NOTHING_USABLE) else str(error)
    return ""


def _is_stray(column: pd.Series) -> pd.Series:
    words = (cell for cell in column.unique() if isinstance(cell, str))
    return column.isin([word for word in words if not text.spells_number(text.tidy(word))])
