"""Table 2, Figure 1 and Table 3 of the SWAG paper, on four of its five data sets.

    python -m benchmarks.swag_paper [--splits 3] [--figure docs/images/swag-paper.png]

The paper does not give its training and test rows, so each split here is drawn at random, with
the paper's numbers of rows. A split takes about four minutes of one core.
"""

import argparse
import math
from collections.abc import Iterator
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE, SelectKBest, SequentialFeatureSelector
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import rashowidgets as rw
from benchmarks.harness import load, print_table, sized
from rashowidgets.models.summaries import jaccard
from rashowidgets.runtime.job import Job


class Study(NamedTuple):
    """A row of the paper's Table 1."""

    file: str
    n_train: int
    max_size: int
    n_candidates: int
    alpha: float


STUDIES = {
    "Meter A": Study("meter_a_products", 69, 6, 3984, 0.05),
    "LSVT": Study("lsvt", 100, 6, 1014, 0.05),
    "Colon": Study("colon", 50, 4, 7996, 0.03),
    "Leukemia": Study("leukemia", 58, 4, 10160, 0.01),
}
STUDIES = sized(STUDIES, {"Stand-in": Study("colon", 30, 2, 6, 0.3)})
CLASSES = {"Lasso": "lasso", "Linear SVM": "linear_svm", "RBF SVM": "rbf_svm", "Forest": "forest"}
MOST_MODELS_COMPARED = 3000


def forward_selection(study: Study) -> Pipeline:
    """Sure independence screening to n / log n variables, then forward selection."""
    screen = SelectKBest(k=int(study.n_train / math.log(study.n_train)))
    select = SequentialFeatureSelector(
        LogisticRegression(), n_features_to_select=study.max_size, cv=10
    )
    return make_pipeline(StandardScaler(), screen, select, LogisticRegression())


def recursive_elimination(study: Study, n_variables: int) -> Pipeline:
    """A forest's least important variables go, two thirds of them at a time."""
    forest, steps = RandomForestClassifier(sized(500, 5), random_state=0), []
    while n_variables > study.max_size:
        kept = max(study.max_size, n_variables // 3)
        steps.append(RFE(forest, n_features_to_select=kept, step=n_variables - kept))
        n_variables = kept
    return make_pipeline(StandardScaler(), *steps, forest)


def run_split(data: str, split: int) -> Iterator[dict[str, Any]]:
    study = STUDIES[data]
    X, y = load(f"swag/{study.file}")
    X, X_test, y, y_test = train_test_split(
        X, y, train_size=study.n_train, stratify=y, random_state=split
    )
    for title, name in CLASSES.items():
        settings = study.max_size, study.n_candidates, study.alpha
        swag = rw.SwagClassifier(
            name, *settings, delta=0.01, scoring="accuracy", random_state=split
        )
        swag.fit(X, y)
        tested = swag.test_errors(X_test, y_test)
        library, full = (tested[tested["model"] == kind] for kind in ("swag", "full"))
        overlap = jaccard(swag.models_, MOST_MODELS_COMPARED)
        yield {
            "data": data,
            "method": title,
            "split": split,
            "models": len(library),
            "smallest": library["size"].min(),
            "largest": library["size"].max(),
            "jaccard": overlap.median if overlap else np.nan,
            "jaccard_low": overlap.low if overlap else np.nan,
            "jaccard_high": overlap.high if overlap else np.nan,
            "search_error": library["error"].mean(),
            "best": library["test_error"].min(),
            "mean": library["test_error"].mean(),
            "worst": library["test_error"].max(),
            "single": full["test_error"].item(),
        }
    peers = {"Forward": forward_selection(study), "RFE": recursive_elimination(study, X.shape[1])}
    for title, peer in peers.items():
        error = 1 - peer.fit(X, y).score(X_test, y_test)
        yield {"data": data, "method": title, "split": split, "single": error}


def span(low: float, high: float, digits: int) -> str:
    if math.isnan(low):
        return "one model"
    return f"{low:.{digits}f}" if low == high else f"{low:.{digits}f}-{high:.{digits}f}"


def print_libraries(results: pd.DataFrame) -> None:
    """Table 2: ranges over the splits."""
    searches = results[results["method"].isin(list(CLASSES))]
    print_table(
        ["Data", "Class", "Models", "Sizes", "Median Jaccard", "Jaccard range"],
        (
            (
                *names,
                span(runs["models"].min(), runs["models"].max(), 0),
                span(runs["smallest"].min(), runs["largest"].max(), 0),
                span(runs["jaccard"].min(), runs["jaccard"].max(), 2),
                span(runs["jaccard_low"].min(), runs["jaccard_high"].max(), 2),
            )
            for names, runs in searches.groupby(["data", "method"], sort=False)
        ),
    )


def print_test_errors(results: pd.DataFrame) -> None:
    """Figure 1 and Table 3: means over the splits."""
    means = results.groupby(["method", "data"]).mean()
    rows = []
    for method in results["method"].unique():
        own = means.loc[method].loc[list(STUDIES)]
        if method in CLASSES:
            ranges = (f"{span(r.best, r.worst, 2)} ({r.mean:.2f})" for r in own.itertuples())
            rows.append([f"{method}: library (mean)", *ranges])
        label = f"{method}: all variables" if method in CLASSES else method
        rows.append([label, *own["single"].map("{:.2f}".format)])
    print_table(["Test error", *STUDIES], rows)


def draw(results: pd.DataFrame) -> Figure:
    """Figure 1, with a bar for each split."""
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    n_splits = results["split"].nunique()
    (axes,) = figure.subplots(1, len(STUDIES), sharey=True, squeeze=False)
    for ax, data in zip(axes, STUDIES, strict=True):
        runs = results[(results["data"] == data) & results["method"].isin(list(CLASSES))]
        offsets = 0.7 * (runs["split"] - (n_splits - 1) / 2) / n_splits
        x = runs["method"].map(list(CLASSES).index) + offsets
        ax.vlines(x, runs["best"], runs["worst"], "#8fb4dc", lw=7, label="Range of the library")
        ax.plot(x, runs["mean"], "_", color="#14467a", markersize=7, label="Its mean")
        ax.plot(x, runs["single"], "o", color="#c8371e", markersize=4, label="All variables")
        ax.set_xticks(range(len(CLASSES)), [title.replace(" ", "\n") for title in CLASSES])
        ax.set_title(data)
        ax.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("Test error")
    figure.legend(
        *ax.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=sized(3, 1))
    parser.add_argument("--figure", default=sized(None, BytesIO()), help="where to save Figure 1")
    options = parser.parse_args()
    with Job(quiet=True):
        results = pd.DataFrame(
            row
            for data in STUDIES
            for split in range(options.splits)
            for row in run_split(data, split)
        )
    print_libraries(results)
    print_test_errors(results)
    if options.figure:
        draw(results).savefig(options.figure, dpi=130)


if __name__ == "__main__":
    main()
