"""Columns that are worked out from the raw ones, for models that can only read columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.table import Rows, Schema, Table
from rashowidgets.table.variable import Variable


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DerivedSchema(Schema):
    """The variables of ``plain``, and then those that ``derive`` computes from its rows."""

    plain: Schema
    derive: Callable[[Rows], np.ndarray]

    def rows(self, X: Any, reader: str = "the model") -> Rows:
        if isinstance(X, Rows) and X.schema.variables is self.variables:
            return X
        rows = self.plain.rows(X, reader)
        names = list(self.names[len(self.plain.variables) :])
        if all(name in rows.frame.columns for name in names):
            return Rows(self, rows.frame)
        added = pd.DataFrame(self.derive(rows), rows.index, names)
        return Rows(self, pd.concat([rows.frame, added], axis=1))


def with_derived(
    table: Table,
    variables: Sequence[Variable],
    values: np.ndarray,
    derive: Callable[[Rows], np.ndarray],
) -> Table:
    """A table with more variables, whose ``values`` are what ``derive`` gives for its rows."""
    plain, named = table.schema, []
    for variable in variables:
        name = str(variable.name)
        while name in plain.header:
            name += "'"
        named.append(replace(variable, name=name))
    schema = DerivedSchema(
        (*plain.variables, *named), plain.header, plain.classes, plain=plain, derive=derive
    )
    return replace(table, schema=schema, values=np.asfortranarray(np.c_[table.values, values]))
