"""Checking what a labeling session is given, before any file is touched."""

import os
import re
from collections.abc import Hashable, Iterable
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.active.features import is_list_of_texts
from rashowidgets.active.reports import ADDED_COLUMNS
from rashowidgets.active.store.canonical import hashable, meaning, to_cell
from rashowidgets.active.store.folder import fit_any_question
from rashowidgets.active.store.records import Label
from rashowidgets.active.store.task import require_room, to_label
from rashowidgets.active.vectors.pictures import read_folder
from rashowidgets.files.source import AsInFile, exported_labels
from rashowidgets.runtime.notices import name_some
from rashowidgets.table.frames import as_column, as_frame
from rashowidgets.table.table import check_shape
from rashowidgets.table.target import Labels, is_missing_label

_LABEL_NAME = re.compile(r"(?i)(.*[ _])?labels?|class|annotation|target")
_GLANCE_ROWS = 100


def read_frame(X: Any) -> pd.DataFrame:
    """A table of one's own, since later edits to ``X`` must not change which row is which."""
    if isinstance(X, str | os.PathLike) and Path(X).expanduser().is_dir():
        return read_folder(X)
    if is_list_of_texts(X):
        return (texts := pd.Series(X)).to_frame("text" if texts.name is None else texts.name).copy()
    frame = as_frame(X)
    check_shape(frame)
    return frame.copy()


def read_sought(find: Any, classes: list[Label]) -> Label | None:
    if find is None:
        return None
    if (label := to_label(find)) not in classes and classes:
        raise ValueError(f"find must be one of the classes {name_some(classes)}, not {find!r}.")
    return label


def read_share(name: str, share: Any) -> float:
    if not isinstance(share, Real) or not 0 <= float(share) < 1:
        raise ValueError(f"{name} must be at least 0 and below 1, such as 0.1, not {share!r}.")
    return float(share)


def read_words(name: str, words: Any) -> str | None:
    """A name or a question, on one line; None if it is blank."""
    if not isinstance(words, str | None):
        raise TypeError(f"{name} must be a text, not {words!r}.")
    return " ".join((words or "").split()) or None


def require_column(role: str, name: Hashable, frame: pd.DataFrame) -> None:
    if name not in frame.columns:
        hint = (
            "Use X.reset_index()." if name in frame.index.names else f"It has {name_some(frame)}."
        )
        raise ValueError(f"{role} must name a column of X, and {name!r} is none. {hint}")


def read_start(
    classes: Iterable[Any] | None, y: Any, frame: pd.DataFrame, in_file: AsInFile
) -> tuple[list[Label], dict[int, Label], str | None, list[Hashable]]:
    """As `read_labels`, where ``y`` may name a column; and the columns that hold labels."""
    listed, _, _ = read_labels(classes, None, frame.index)
    held = columns_of_labels(frame, listed)
    if isinstance(y, str):
        require_column("y", y, frame)
        held.append(y)
        column, typed = frame[y], in_file.original.cells[y]
        if listed:  # A class such as "N/A" or "1.10" is itself only as it stood in the file.
            column = column.astype(object).mask(hashable(typed).isin(listed), typed)
        y = _as_classes(column, listed) if listed else column
    elif isinstance(y, pd.Series) and y.name in frame.columns and y.equals(frame[y.name]):
        held.append(y.name)
    return *read_labels(listed, y, frame.index), list(dict.fromkeys(held))


def columns_of_labels(frame: pd.DataFrame, classes: list[Label]) -> list[Hashable]:
    """Those that an export added, and those that hold only classes and look like labels.

    A column of yes and no may be about anything, so with such classes it must have a label's name.
    """
    prefixes = {name.removesuffix("label") for name in exported_labels(frame.columns)}
    added = {prefix + name for prefix in prefixes for name in ADDED_COLUMNS}
    are_words = any(isinstance(meaning(label), str) for label in classes)
    are_telling = are_words and not fit_any_question(classes)

    def holds_labels(name: Hashable, dtype: Any) -> bool:
        is_named = bool(_LABEL_NAME.fullmatch(str(name)))
        if not (is_named or (are_telling and dtype.kind == "O")):
            return False
        first = _as_classes(frame[name].iloc[:_GLANCE_ROWS], classes)
        if not first[~is_missing_label(first)].isin(classes).all():
            return False
        return 0 < len(labels_in(frame[name], classes)) < len(frame) + is_named

    return [
        name for name, dtype in frame.dtypes.items() if name in added or holds_labels(name, dtype)
    ]


def labels_in(column: pd.Series, classes: list[Label]) -> dict[int, Label]:
    """A column's labels by position; none if it holds anything but these classes and gaps."""
    labels = _as_classes(column, classes).reset_index(drop=True)
    labels = labels[~is_missing_label(labels)]
    return labels.to_dict() if labels.isin(classes).all() else {}


def _as_classes(column: pd.Series, classes: list[Label]) -> pd.Series:
    """Cells that spell a class become that class, such as 1.0 for "1"."""
    by_text = {str(label): label for label in classes}
    by_value = {meaning(label): label for label in classes if meaning(label) is not None}
    codes, distinct = pd.factorize(hashable(column))
    cells = map(to_cell, distinct.tolist())
    labels = [by_text.get(str(cell), by_value.get(meaning(cell), cell)) for cell in cells]
    return pd.Series(np.array([*labels, None], object)[codes], column.index, object, column.name)


def read_labels(
    classes: Iterable[Any] | None, y: Any, index: pd.Index
) -> tuple[list[Label], dict[int, Label], str | None]:
    """The classes in their order, the labels that ``y`` holds by position, and its name."""
    if isinstance(classes, str) or not isinstance(classes, Iterable | None):
        raise TypeError(f"classes must be a list such as ['ham', 'spam'], not {classes!r}.")
    listed = [] if classes is None else [to_label(label) for label in classes]
    if isinstance(classes, set | frozenset):
        listed.sort(key=str)
    if len(set(listed)) < len(listed):
        raise ValueError(f"classes lists a class twice: {name_some(listed)}.")
    require_room(len(listed))
    if y is None:
        return listed, {}, None

    column = as_column(y, index, "y")
    rows = np.flatnonzero(~is_missing_label(column))
    known = column.iloc[rows]
    if known.dtype.kind == "f" and (known % 1 == 0).all():
        known = known.astype(np.int64)  # Gaps turn whole numbers into floats.
    if not listed and isinstance(column.dtype, pd.CategoricalDtype):
        listed = [to_label(label) for label in column.cat.categories]
    elif not listed and len(known):
        found = (labels := Labels(known)).classes()  # "Yes" among "yes" becomes "yes".
        listed = [to_label(label) for label in found]
        known = pd.Series(found[labels.encode(found).astype(np.int64)])
    spelled = {label: label for label in listed}
    if unknown := [label for label in known.unique().tolist() if label not in spelled]:
        raise ValueError(
            f"y holds {name_some(unknown)}, which is not in classes. Add it there, or use None"
            " or NaN for rows without a label."
        )
    require_room(len(listed))
    given = dict(zip(rows.tolist(), map(spelled.__getitem__, known.tolist()), strict=True))
    return listed, given, None if column.name is None else str(column.name)
