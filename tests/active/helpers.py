import sqlite3
from contextlib import closing
from pathlib import Path

from rashowidgets import ActiveLearner

PATH = Path("labels.sqlite")
CLASSES = ["up", "down"]


def in_memory(X, classes=None, **settings):
    return ActiveLearner(X, classes, path=":memory:", **settings)


def answer(learner, y, n, batch=1):
    """Label up to ``n`` batches from ``y``, and return the rows in the order they were asked."""
    asked = []
    for _ in range(n):
        for row in learner.query(batch).tolist():
            learner.teach(row, y.iloc[row])
            asked.append(row)
    return asked


def labeled(learner):
    return learner.labels.dropna().to_dict()


def run_sql(statement, path=PATH):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement).fetchall()
