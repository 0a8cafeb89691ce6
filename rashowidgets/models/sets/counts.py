"""How many models of a set have each property. Counts are exact, and can pass 2**63."""

from collections.abc import Hashable
from itertools import accumulate, chain
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

from rashowidgets.models.sets.members import RankedModels

if TYPE_CHECKING:
    import networkx as nx


class SetCounts(RankedModels):
    def error_counts(self) -> pd.DataFrame:
        """How many models have each size and error.

        Returns
        -------
        DataFrame
            size, error, count.
        """
        return self.to_frame().groupby(["size", "error"]).size().reset_index(name="count")

    def size_curve(self) -> pd.DataFrame:
        """How the set grows with the tolerance.

        Returns
        -------
        DataFrame
            tolerance, count: the size of ``within(tolerance)`` wherever it grows.
        """
        counts = self._merits().value_counts().sort_index()
        tolerances = counts.index.to_numpy(dtype=float) - counts.index.min()
        return pd.DataFrame({"tolerance": tolerances, "count": counts.cumsum().to_numpy()})

    def _column_names(self) -> tuple[Hashable, ...]:
        """The variables, then the other columns: a model may read one whole, such as a text."""
        names, header = self.schema.names, self.schema.header
        return names if names == header else tuple(dict.fromkeys([*names, *header]))

    def _uses(self) -> sparse.csr_array:
        """Models x `_column_names`: 1 where the model has the variable."""
        names, sets = self._column_names(), self.to_frame()["variables"].tolist()
        order = {name: column for column, name in enumerate(names)}
        columns = np.fromiter(map(order.__getitem__, chain.from_iterable(sets)), dtype=np.int64)
        starts = np.fromiter(accumulate(map(len, sets), initial=0), dtype=np.int64)
        return sparse.csr_array((np.ones_like(columns), columns, starts), (len(sets), len(names)))

    def variable_counts(self) -> dict[Hashable, int]:
        """How many models use each variable.

        Returns
        -------
        dict
            By name, commonest first. Unused variables are absent.
        """
        columns = self._uses().indices
        used, counts = pd.unique(columns), np.bincount(columns)  # on a tie, the better model's
        used = used[np.argsort(-counts[used], kind="stable")]
        names = self._column_names()
        return {names[column]: int(counts[column]) for column in used.tolist()}

    def pair_counts(self) -> dict[tuple[Hashable, Hashable], int]:
        """How many models use each pair of variables.

        Returns
        -------
        dict
            By pair of names, each pair in the table's order.
        """
        names, uses = self._column_names(), self._uses()
        both = sparse.triu(uses.T @ uses, k=1)
        pairs = zip(both.row.tolist(), both.col.tolist(), both.data.tolist(), strict=True)
        return {(names[first], names[second]): count for first, second, count in pairs}

    def network(self) -> "nx.Graph":
        """The graph of the variables that occur in a model together.

        Returns
        -------
        networkx.Graph
            Nodes and edges carry ``count``, a number of models.
        """
        import networkx as nx

        graph = nx.Graph()
        graph.add_nodes_from((name, {"count": n}) for name, n in self.variable_counts().items())
        graph.add_edges_from((*pair, {"count": n}) for pair, n in self.pair_counts().items())
        return graph
