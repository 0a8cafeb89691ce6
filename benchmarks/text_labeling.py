"""Labeling texts: held-out error beside logistic regression, and finding rare ones beside ASReview.

    python -m benchmarks.text_labeling {words,embedded,find} [--repeats 5] [--tuned-on] [CORPUS ...]

The corpora need the packages named in `benchmarks.labeling_texts`. Errors are means from 20 to 200
labels, on a quarter of the texts, after 10 random ones. The baselines ask for the closest margin.
A search begins with one relevant text and one other, and is judged by how much later than
possible it reaches the average relevant text.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

import rashowidgets as rw
from benchmarks import labeling_texts as corpora
from benchmarks.harness import TINY, print_table, sized
from rashowidgets.active.committees import Committee
from rashowidgets.active.committees.base import TrainingSet
from rashowidgets.active.vectors.encoder import SentenceEncoder
from rashowidgets.models import ListedModelSet, Model, ModelSet, Origin
from rashowidgets.runtime.notices import muted
from rashowidgets.table import Rows

N_LABELS = sized(200, 24)


@dataclass(frozen=True, eq=False)
class Baseline(Committee):
    """One linear model on fixed ``vectors``, a row for each index label. Its votes are its own."""

    vectors: Any

    def fit(self, prepared: None, training: TrainingSet) -> ModelSet:
        table, labeled = training.table, self.vectors[training.table.index]
        is_dense = isinstance(labeled, np.ndarray)
        seen = slice(None) if is_dense else np.unique(labeled.indices)  # The same fit, sooner.
        fitted = self.learn(labeled[:, seen], table.y)
        return _Single.from_models(
            Origin(table, "none"), [_Linear(table.schema, fitted, self.vectors[:, seen])]
        )

    def learn(self, X: Any, y: np.ndarray) -> Any:
        return LogisticRegression(C=10, max_iter=300).fit(X, y).predict_proba

    def priority(self, votes: np.ndarray) -> np.ndarray:
        return 1 - np.diff(np.sort(votes, axis=1)[:, -2:])[:, 0]


class AsReview(Baseline):
    """The default of ASReview 3.0, "ELAS u4", in which the relevant rows weigh 9.8 to 1."""

    def learn(self, X: Any, y: np.ndarray) -> Any:
        weights = np.where(y == 1, 1, y.sum() / (9.8 * (y == 0).sum()))
        svm = LinearSVC(C=0.11, random_state=0).fit(X, y, weights / weights.mean())
        return lambda rows: expit(np.outer(svm.decision_function(rows), [-1, 1]))


class _Linear(Model):
    def __init__(self, schema: Any, chances: Any, vectors: Any) -> None:
        super().__init__(schema, [], 0)
        self._chances, self._vectors = chances, vectors

    def scores(self, rows: Rows) -> np.ndarray:
        return self._chances(self._vectors[rows.index])


class _Single(ListedModelSet):
    def votes(self, X: Any) -> pd.DataFrame:
        return pd.DataFrame(self.predict_proba(X), columns=self.schema.classes)


def learning(name: str, embed: bool, **settings: Any) -> list[float]:
    X, y = (part.reset_index(drop=True) for part in corpora.read(name))
    if embed:
        vectors = normalize(SentenceEncoder()(X["text"].tolist()))
    else:
        vectors = TfidfVectorizer(sublinear_tf=True).fit_transform(X["text"])
    committees = {"baseline": Baseline(vectors), "ours": "trees"}
    curves = rw.simulate(X, y, committees, 10, N_LABELS - 10, 0.25, embed=embed, **settings)
    return curves.query("n_labels >= 20").groupby("committee")["error"].mean().tolist()


def finding(name: str, **settings: Any) -> list[float]:
    X, y = (part.reset_index(drop=True) for part in corpora.read(name))
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, max_df=0.95)
    committees = {"baseline": AsReview(words.fit_transform(X["text"])), "ours": "trees"}
    curves = rw.simulate(X, y, committees, 2, len(X) - 2, find=1, **settings)
    return [late_by(curve, y.sum()) for _, curve in curves.groupby("committee")]


def late_by(curves: pd.DataFrame, n_relevant: int) -> float:
    """The mean rank of a relevant text after the first, less the best that is possible."""
    missing = curves.groupby("n_labels")["error"].mean() * n_relevant / (n_relevant - 1)
    return float(missing.iloc[:-1] @ np.diff(missing.index) - n_relevant / 2)


def rows(job: str, names: list[str], **settings: Any) -> Iterator[list]:
    ratios = []
    for name in names:
        if job == "find":
            baseline, ours = finding(name, **settings)
        else:
            baseline, ours = learning(name, job == "embedded", **settings)
        ratios.append(ours / baseline if baseline else np.nan)
        yield [name, baseline, ours, f"{ratios[-1]:.2f}"]
    yield ["Mean", "", "", f"{np.mean(ratios):.2f}"]


def default_corpora(job: str, tuned_on: bool) -> list[str]:
    if job == "find":
        return [*(corpora.SEARCHES_TUNED_ON if tuned_on else corpora.SEARCHES_UNTOUCHED)]
    names = corpora.TUNED_ON if tuned_on else corpora.UNTOUCHED
    return [name for name in names if job == "words" or "Slovene" not in name]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", nargs="?", choices=["words", "embedded", "find"])
    parser.add_argument("corpora", nargs="*")
    parser.add_argument("--tuned-on", action="store_true")
    parser.add_argument("--repeats", type=int, default=sized(5, 1))
    parser.add_argument("--batch-size", type=int, default=sized(1, 10))
    options = parser.parse_args()
    settings = {"repeats": options.repeats, "batch_size": options.batch_size, "n_jobs": 1}
    for job in [options.job] if options.job else ["words", "embedded", "find"]:
        names = options.corpora or default_corpora(job, options.tuned_on)
        names = ["adhd" if job == "find" else "banking"] if TINY else names
        with muted():
            print_table([job.title(), "Baseline", "Ours", "Ratio"], rows(job, names, **settings))
