"""Risk scores beside scikit-learn: a logistic regression on five 0/1 columns for each score."""

from collections.abc import Iterator
from typing import Any

from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from threadpoolctl import threadpool_limits

import rashowidgets as rw
from benchmarks.breadth.calls import Call
from benchmarks.breadth.tables import Data, encoder


def calls(data: Data) -> Iterator[Call]:
    """The peer makes as many fits as our pool has scores. It neither searches nor rounds."""
    X, y = data.X, data.labels == data.labels.iloc[0]
    search, peer = rw.RiskScoreClassifier(), LogisticRegression()
    seen, new = (encoder().fit(X).transform(rows)[:, :5] > 0 for rows in (X, data.new))

    @threadpool_limits.wrap(1)
    def fit_one() -> Any:
        return peer.fit(seen, y)

    def share() -> float:
        return 1 / search.models_.count

    yield Call("Default fit", lambda: search.fit(X, y), fit_one, share)
    yield Call(
        "`predict_proba`",
        lambda: search.predict_proba(data.new),
        lambda: peer.predict_proba(new),
        share,
    )
    yield Call("`validate`", search.validate, lambda: cross_val_score(peer, seen, y), share)
    models = search.models_
    yield Call("`points` of the pool", models.points)
    yield Call("Avoiding a rule", lambda: models.filter(avoids_rules=[*models.rule_counts()][:1]))
    yield Call("`risks` and `calibration`", lambda: models[0].calibration(X, y))
    yield Call("Opening the explorer", lambda: rw.explore(search).wait().close())
    yield Call("10 rules", lambda: rw.RiskScoreClassifier(max_size=10).fit(X, y))
