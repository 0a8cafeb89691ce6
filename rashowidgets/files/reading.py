"""How a file was read: what was found in it, and what each column became."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import pandas as pd

from rashowidgets.table.columns import DECLARED, holds_objects, read_column
from rashowidgets.table.table import read_variables
from rashowidgets.table.variable import Variable, refuse_infinite

TYPES = ("number", "category", "date", "text", "id", "ignore")
Header = int | Literal["auto"] | None

_TYPE_OF_KIND = {"numeric": "number", "date": "date"}


class UnreadableColumn(ValueError):
    """A file is refused for the sake of one ``column``, which a type of its own would settle."""

    def __init__(self, message: str, column: Hashable = None) -> None:
        super().__init__(message)
        self.column = column


class ColumnReading(NamedTuple):
    """``reason`` says why models leave the column out, and ``problem`` why they refuse it."""

    type: str
    reason: str = ""
    n_missing: int = 0
    problem: str = ""


@dataclass(eq=False)
class Reading:
    """A table, and how its file was read. Readers fill in what ``settings`` leaves open.

    ``header`` is a position in ``top_rows``, the file's first rows as texts.
    """

    name: str
    settings: dict[str, Any]
    table: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)
    format: str = "text"
    sheets: list[str] = field(default_factory=list)
    sheet: str | None = None
    header: int | None = 0
    separator: str | None = None
    decimal: str = "."
    dayfirst: bool | None = None
    encoding: str | None = None
    top_rows: list[list[str]] = field(default_factory=list, repr=False)
    notices: list[str] = field(default_factory=list)

    @property
    def python(self) -> str:
        """The call that reads the file in this way."""
        given = "".join(f", {name}={value!r}" for name, value in self.settings.items())
        return f"rw.read_table({self.name!r}{given})"

    @cached_property
    def columns(self) -> dict[Hashable, ColumnReading]:
        """Each column as a search would take it."""
        table, declared = self.table, self.table.attrs.get(DECLARED, {})
        problems = {
            name: problem
            for name, column in table.items()
            if declared.get(name) not in ("text", "id", "ignore") and (problem := _problem(column))
        }
        found = {name: ColumnReading("text", problem=text) for name, text in problems.items()}
        if len(problems) < table.shape[1]:
            variables, _, reasons, _ = read_variables(table.drop(columns=list(problems)))
            for at, variable in enumerate(variables):
                reason = reasons.get(at, "")
                type = declared.get(variable.name) or _type(variable, reason)
                found[variable.name] = ColumnReading(type, reason, variable.n_missing)
        return {name: found[name] for name in table.columns}


def _problem(column: pd.Series) -> str:
    try:
        if column.dtype.kind == "f":
            refuse_infinite(column.name, column.to_numpy(float, na_value=0))
        elif column.dtype.kind == "O" and not holds_objects(column):
            refuse_infinite(column.name, read_column(column.name, column)[1])
    except (ValueError, TypeError) as error:
        return str(error)
    return ""


def _type(variable: Variable, reason: str) -> str:
    if not reason:
        return _TYPE_OF_KIND.get(variable.kind, "category")
    if reason == "an ID or free text":
        first = variable.categories[:50]
        return "text" if 2 * sum(" " in str(cell) for cell in first) > len(first) else "id"
    return "id" if reason in ("an ID", "a row counter") else "ignore"
