"""Shipping a model. A file is set beside a pickle of the same model."""

import pickle
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import rashowidgets as rw
from benchmarks.breadth.calls import Call
from benchmarks.breadth.tables import Data


def calls(data: Data) -> Iterator[Call]:
    search = rw.SwagClassifier(max_size=5, n_candidates=50, cv=3).fit(data.X, data.labels)
    model, models = search.models_[0], search.library_[:100]
    yield Call("`to_sql`", lambda: model.to_sql("rows"))
    with closing(sqlite3.connect(":memory:")) as database:
        data.new[list(model.variables)].to_sql("rows", database)
        query = model.to_sql("rows")
        yield Call("That query, in SQLite", lambda: database.execute(query).fetchall())
    yield Call("`to_python`", model.to_python)
    yield Call("`equation`", model.equation)
    with TemporaryDirectory() as folder:
        path = Path(folder) / "model"
        yield Call(
            "`save` and `load` of up to 100 models",
            lambda: rw.load(rw.save(models, path)),
            lambda: pickle.loads(pickle.dumps(models)),
        )
        yield Call("`save_card`, with five folds", lambda: model.save_card(path))
