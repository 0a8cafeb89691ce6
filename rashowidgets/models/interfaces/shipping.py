"""The calls that ship a model. Their code lies on higher floors, so they name it as text."""

import os
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import pandas as pd


class Shipping:
    def to_sql(
        self,
        table: str,
        dialect: str = "sqlite",
        keep: Any = (),
        schema: str | None = None,
        cutoff: float | None = None,
    ) -> str:
        """Write the model as a query of the raw columns.

        Parameters
        ----------
        table : str
            The name of the table or view to predict for.
        dialect : {"sqlite", "duckdb", "postgres"}
            The database.
        keep : name or list of names
            Columns to return too, such as the table's key.
        schema : str, optional
            The schema that holds the table.
        cutoff : float, optional
            For two classes, the probability from which the prediction is the second.

        Returns
        -------
        str
            A SELECT of ``prediction`` and, for two classes, the ``probability`` of the second.

        Examples
        --------
        >>> import rashowidgets as rw, sqlite3
        >>> X, y = rw.datasets.load_diabetes()
        >>> model = rw.SwagRegressor(max_size=2).fit(X, y).models_[0]
        >>> database = sqlite3.connect(":memory:")
        >>> X.to_sql("patients", database)
        442
        >>> round(database.execute(model.to_sql("patients")).fetchone()[0])
        206
        >>> database.close()
        """
        write = resolve_name("rashowidgets.export.programs.sql:to_sql")
        return write(self, table, dialect, keep, schema, cutoff)

    def to_python(self, cutoff: float | None = None) -> str:
        """Write the model as a Python module that needs only the standard library.

        Parameters
        ----------
        cutoff : float, optional
            For two classes, the probability from which the prediction is the second.

        Returns
        -------
        str
            The source of ``predict(row: dict) -> dict``, whose keys are those of `to_sql`.
        """
        return resolve_name("rashowidgets.export.programs.python:to_python")(self, cutoff)

    def equation(self, level: float = 0.95) -> pd.DataFrame:
        """List all that a linear model adds up: the intercept and the reference levels too.

        Parameters
        ----------
        level : float
            That of the intervals.

        Returns
        -------
        DataFrame
            A row for each term: variable, term, class, coefficient, low, high and a note.
            ``attrs["intervals"]`` says what the intervals are, and what they ignore.
        """
        return resolve_name("rashowidgets.export.equation:equation")(self, level)

    def save_card(
        self,
        path: str | os.PathLike[str],
        test: tuple | None = None,
        cutoff: float | None = None,
        models: Any = None,
    ) -> Path:
        """Save one page on the model, for a reader with no Python.

        It has the target, the data, the full equation or rules, the error to expect, calibration,
        and how far equally good models disagree.

        Parameters
        ----------
        path : str or path
            Where to write the HTML file.
        test : tuple, optional
            Held-out ``(X, y)`` to measure on, as for :func:`rashowidgets.explore`. Without them
            the search is redone in five folds.
        cutoff : float, optional
            For two classes, the probability from which a row counts as the second.
        models : ModelSet, optional
            The equally good models. By default the search is run again to find them.

        Returns
        -------
        Path
            The file.
        """
        save = resolve_name("rashowidgets.plots.card.page:save_card")
        return save(self, Path(path), test, cutoff, models)
