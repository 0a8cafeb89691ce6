"""The columns that a committee learns from. A column that cannot be read never stops labeling."""

from collections.abc import Collection, Hashable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.active.vectors import sources
from rashowidgets.active.vectors.meaning import Embed, Meaning
from rashowidgets.active.vectors.pictures import FOLDER, Pictures
from rashowidgets.active.vectors.words import Words, text_columns
from rashowidgets.runtime.notices import muted, name_some
from rashowidgets.table import Schema, Table, text
from rashowidgets.table.frames import as_column, as_frame
from rashowidgets.table.table import read_variables

_NOTHING_USABLE = "No column can be used"


class Features:
    """A table without its ``unused`` columns: the plain ones encoded, and sources for the rest.

    ``own`` is the user's vectors or function, which sees all columns but those that are ``hidden``.
    Paths of pictures may begin ``beside`` the table's file.

    Attributes
    ----------
    frame : DataFrame
        The raw rows as models get them.
    table : Table or None
        The plain columns, of which there may be none. None if a model has nothing to learn from.
    texts : list
        The columns of free text.
    pictures : Pictures or None
    sources : list of VectorSource
    mended : list
        The columns of numbers in which stray words count as gaps.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        unused: Collection[Hashable] = (),
        own: Any = None,
        hidden: Collection[Hashable] = (),
        beside: Path | None = None,
    ) -> None:
        self.pictures = Pictures.find(frame, beside)
        pictured = list(self.pictures.columns) if self.pictures else []
        if FOLDER in frame.attrs:
            unused = {*unused, *{"checksum"}.intersection(frame.columns)}
        self.frame = frame.drop(columns=list(unused)) if unused else frame
        self.texts = [name for name in text_columns(self.frame) if name not in pictured]
        self.sources: list[sources.VectorSource] = [Words(self.texts)] if self.texts else []
        if own is not None:
            self.sources.append(self._own_source(own, frame.drop(columns=list(hidden))))
        elif self.pictures and pictured[0] in self.frame:
            self.sources.append(self.pictures)
        self.table: Table | None = None
        self.mended: list[Hashable] = []
        self.notices: list[str] = []
        self._special = [name for name in [*self.texts, *pictured] if name in self.frame]
        if unused and len(frame) and self.frame.empty and not self.sources:
            return
        try:
            self._encode()
        except ValueError:
            if not self._mend_or_drop():
                raise
            if self.sources or not self.frame.empty:
                self._encode()

    def meaning(self, model: Embed) -> Meaning:
        return Meaning(self.texts, model)

    def clean(self, X: Any) -> Any:
        """Any rows, with the stray words of the `mended` columns as gaps."""
        if len(self.frame.columns) == 1 and is_list_of_texts(X):
            X = pd.Series(X).to_frame(self.frame.columns[0])
        if not self.mended:
            return X
        frame = as_frame(X).copy(deep=False)
        for name in self.mended:
            if name in frame.columns:
                frame[name] = frame[name].mask(_is_stray(frame[name]))
        return frame

    def _own_source(self, own: Any, shown: pd.DataFrame) -> sources.VectorSource:
        if callable(own):
            prepare = self.pictures.with_full_paths if self.pictures else pd.DataFrame.copy
            return sources.ComputedVectors(own, shown, prepare)
        if isinstance(own, pd.DataFrame | pd.Series):  # Refuses the same rows in another order.
            as_column(pd.Series(0, own.index), shown.index, "features")
        return sources.GivenVectors(sources.OWN, self.frame, sources.as_matrix(own, len(shown)))

    def _encode(self) -> None:
        plain = self.frame.drop(columns=self._special) if self.sources else self.frame
        table = None if self.sources and self._is_idle(plain) else self._read(plain)
        if not self.sources:
            self.table = table
            return
        header, n_rows = tuple(self.frame.columns.tolist()), len(self.frame)
        if table is None:
            if len(plain.columns):
                self.notices.append(f"Left out of the models: {name_some(plain)}.")
            used, left_out = np.ones(n_rows, bool), dict.fromkeys(plain, "unusable")
            values = np.empty((n_rows, 0), order="F")
            table = Table(
                Schema((), header), values, np.empty(0), None, plain.index, used, left_out, ()
            )
        left_out = table.left_out | {n: "a picture" for n in self._special if n not in self.texts}
        self.table = replace(table, schema=replace(table.schema, header=header), left_out=left_out)

    def _is_idle(self, plain: pd.DataFrame) -> bool:
        """A table's only column is never taken for an ID, but beside a text it often is one."""
        if len(plain.columns) != 1 or not len(plain):
            return len(plain) > 0 and not len(plain.columns)
        return 0 in read_variables(plain.assign(**{f"{plain.columns[0]} ": 0}))[2]

    def _read(self, plain: pd.DataFrame) -> Table | None:
        try:
            with muted():
                table = Table.from_data(plain)
        except ValueError as error:
            if not str(error).startswith(_NOTHING_USABLE):
                raise
            if not self.sources:
                told = f"Rows will be asked in random order, and nothing predicted. {error}"
                self.notices.append(told)
            return None
        self.notices += table.notices
        return table

    def _mend_or_drop(self) -> bool:
        dropped = []
        for name, column in self.frame.items():
            if (
                column.dtype.kind != "O"
                or name in self._special
                or not (refusal := _refusal(column))
            ):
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


def is_list_of_texts(X: Any) -> bool:
    is_flat = isinstance(X, list | tuple | pd.Series) or (isinstance(X, np.ndarray) and X.ndim == 1)
    return is_flat and pd.api.types.infer_dtype(X, skipna=True) == "string"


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
