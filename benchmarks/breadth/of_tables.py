"""Reading files, and what every listed set of models can do."""

import io
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import rashowidgets as rw
from benchmarks.breadth.calls import Call
from benchmarks.breadth.tables import Data, encoder, score
from rashowidgets.table import Table

WORKBOOK_CELLS = 100_000
MODELS, PEER_MODELS = 500, 10


def calls(data: Data) -> Iterator[Call]:
    yield from files(data.X)
    yield Call(
        "Check and encode",
        lambda: Table.from_data(data.X, data.labels),
        lambda: encoder().fit_transform(data.X),
    )
    yield from sets(data)


def files(X: pd.DataFrame) -> Iterator[Call]:
    """pandas is told the format, and checks nothing."""
    csv, parquet, workbook = X.to_csv(index=False).encode(), X.to_parquet(), io.BytesIO()
    X.iloc[: WORKBOOK_CELLS // X.shape[1]].to_excel(workbook, index=False)
    yield Call(
        "`read_table`, CSV", lambda: rw.read_table(csv), lambda: pd.read_csv(io.BytesIO(csv))
    )
    yield Call(
        f"`read_table`, xlsx of up to {WORKBOOK_CELLS:,} cells",
        lambda: rw.read_table(workbook.getvalue(), name="table.xlsx"),
        lambda: pd.read_excel(workbook),
    )
    yield Call(
        "`read_table`, Parquet",
        lambda: rw.read_table(parquet, name="table.parquet"),
        lambda: pd.read_parquet(io.BytesIO(parquet)),
    )


def sets(data: Data) -> Iterator[Call]:
    """The loop's rows are encoded beforehand, and it predicts with models of the same variables."""
    X, y = data.X.iloc[:1_000], data.labels.iloc[:1_000]
    search = rw.SwagClassifier(max_size=4, n_candidates=MODELS, alpha=0.5, cv=2).fit(X, y)
    models = search.candidates_.sample(MODELS)
    peers = {}
    for model in list(models)[:: max(1, models.count // PEER_MODELS)]:
        pipeline = make_pipeline(encoder(), LogisticRegression(max_iter=10))
        peers[model.variables] = pipeline.fit(X[list(model.variables)], y)
    encoded = [(p[-1], p[0].transform(data.new[list(names)])) for names, p in peers.items()]
    share = len(peers) / models.count
    names, first = next(iter(peers.items()))

    def predict_each() -> np.ndarray:
        return np.array([model.predict(terms) for model, terms in encoded])

    yield Call(
        "One model's `predict_proba`",
        lambda: models[0].predict_proba(data.new),
        lambda: first.predict_proba(data.new[list(names)]),
    )
    yield Call(
        f"`predictions` of up to {MODELS} models",
        lambda: models.predictions(data.new),
        predict_each,
        share,
    )
    yield Call(
        "`votes`",
        lambda: models.votes(data.new),
        lambda: [(each == label).mean(axis=0) for each in [predict_each()] for label in y.unique()],
        share,
    )
    yield Call(
        "`unique`",
        lambda: models.unique(data.new, k=MODELS),
        lambda: {tuple(pattern) for pattern in predict_each()},
        share,
    )
    yield Call(
        "`filter`, `within`, `sample`, `to_frame`",
        lambda: models.filter(avoids=["x0"], max_size=3).within(0.2).sample(100).to_frame(),
    )
    yield Call("`network`", models.network)
    yield Call(
        "`from_estimators`",
        lambda: rw.ModelSet.from_estimators(list(peers.values()), data.new, data.new_labels),
        lambda: [score(p, data.new[list(names)], data.new_labels) for names, p in peers.items()],
    )
