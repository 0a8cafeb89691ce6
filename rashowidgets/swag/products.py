"""Products of two variables as variables of their own."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from rashowidgets.runtime.notices import LimitError, name_some
from rashowidgets.table import Table
from rashowidgets.table.schema import ProductSchema, multiply
from rashowidgets.table.variable import Variable

MAX_PRODUCTS = 200_000
MAX_PRODUCT_CELLS = 200_000_000


def with_products(table: Table, which: bool | Iterable[Hashable]) -> Table:
    """Add ``"a * b"`` for each pair of the named variables, or of all numbers and booleans."""
    if not isinstance(which, Iterable) and not which:
        return table
    schema = table.schema
    pairs = _pairs(table, which)
    products = multiply(table.values, pairs)
    if np.isinf(products).any():
        raise ValueError("Some products overflow. Rescale the largest columns.")
    varies = np.fmin.reduce(products, axis=0) < np.fmax.reduce(products, axis=0)
    pairs, products = pairs[varies], products[:, varies]
    names = [f"{schema.names[a]} * {schema.names[b]}" for a, b in pairs.tolist()]
    if taken := set(names).intersection(schema.header):
        raise ValueError(f"Column {name_some(taken)} has the name of a product; rename it.")
    n_missing = np.isnan(products).sum(axis=0).tolist()
    added = (Variable(name, n_missing=n) for name, n in zip(names, n_missing, strict=True))
    variables = (*schema.variables, *added)
    schema = ProductSchema(variables, schema.header, schema.classes, schema.target, factors=pairs)
    values = np.asfortranarray(np.hstack([table.values, products]))
    return replace(table, schema=schema, values=values)


def _pairs(table: Table, which: Any) -> np.ndarray:
    variables = table.schema.variables
    columns = [c for c, v in enumerate(variables) if v.kind in ("numeric", "boolean")]
    if isinstance(which, Iterable):
        named = set(table.schema.columns(which))
        if others := [variables[c].name for c in named.difference(columns)]:
            raise ValueError(f"products takes numbers and booleans; leave out {name_some(others)}.")
        columns = sorted(named)
    count = len(columns) * (len(columns) - 1) // 2
    if count > min(MAX_PRODUCTS, MAX_PRODUCT_CELLS // len(table)):
        raise LimitError(
            f"{len(columns):,} variables have {count:,} products; the limit is {MAX_PRODUCTS:,} "
            f"products and {MAX_PRODUCT_CELLS:,} cells. Name fewer: products=['a', 'b', 'c']."
        )
    return np.array(columns, dtype=np.int64)[np.column_stack(np.triu_indices(len(columns), k=1))]
