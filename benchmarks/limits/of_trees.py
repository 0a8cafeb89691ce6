"""The limits of the tree search and of its set."""

import math
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import rashowidgets as rw
from benchmarks.breadth.tables import Shape, make
from benchmarks.harness import sized
from benchmarks.limits.trials import Trial
from rashowidgets.runtime.notices import LimitError

Trees = rw.RashomonTreeClassifier
Check = Callable[[], None]


def fit(shape: Shape, holds: Callable[[Any], bool] = bool, **settings: Any) -> Check:
    """The best tree's error must also be what it makes on every training row."""
    X, y = make(shape)[:2]

    def check() -> None:
        trees = Trees(**settings).fit(X, y)
        best = trees.models_[0]
        assert holds(trees)
        assert math.isclose(best.error_rate, (best.predict(X) != y).mean())

    return check


def more_variables_than_splits() -> Check:
    X, y = make(sized(Shape(2_000, 1_000), Shape(200, 200)))[:2]

    def check() -> None:
        with warnings.catch_warnings(record=True, action="always") as notices:
            assert len(Trees(0.01, max_depth=sized(4, 2)).fit(X, y).splits_) == 128
        assert any("leaves out" in str(notice.message) for notice in notices)

    return check


def many_categories(n_columns: int) -> Check:
    codes = np.random.default_rng(0).integers(1_000, size=(20_000, n_columns))
    codes[:5_000, 0] = 7
    X = pd.DataFrame(codes).astype("category")

    def check() -> None:
        best = Trees(0.01).fit(X, codes[:, 0] == 7).models_[0]
        assert (best.size, best.error) == (2, 0)

    return check


def parity(copies: int) -> Check:
    """Only complete trees fit the parity of 8 bits, with any copy of any unused bit at a node."""
    bits = np.array(list(product([0, 1], repeat=8)))
    expected = 1
    for depth in range(1, 9):
        expected = depth * copies * expected**2

    def check() -> None:
        trees = Trees(0.0001, 0, max_depth=8).fit(bits.repeat(copies, axis=1), bits.sum(axis=1) % 2)
        assert trees.models_.count == expected
        assert trees.models_[expected - 1].size == 256

    return check


def uneven_weights() -> Check:
    X, y = make(Shape(3_000, sized(10, 3)))[:2]

    def check() -> None:
        weights = Trees(class_weight={"class 0": math.pi}).fit(X, y).class_weight_
        assert weights @ y.value_counts().sort_index() < 2**31
        assert math.isclose(weights[0] / weights[1], math.pi, rel_tol=1e-5)

    return check


def peak_of(work: Callable[[], Any]) -> int:
    """By how many bytes the process grows at most, on Linux. A refusal is a way to keep the cap."""

    def read(field: str) -> int:
        return 1024 * int(Path("/proc/self/status").read_text().split(field)[1].split()[0])

    Path("/proc/self/clear_refs").write_text("5")
    before = read("VmRSS:")
    with suppress(LimitError):
        work()
    return read("VmHWM:") - before


def ask(models: Any, X: pd.DataFrame) -> list[Callable[[], Any]]:
    return [
        lambda: models[models.count // 2],
        models.variable_counts,
        lambda: models.filter(uses=["Age"]).count,
        lambda: models.filter(min_leaf=3).count,
        models.next_splits,
        lambda: models.votes(X[-8:]),
        lambda: models.predict_proba(X[-8:]),
        lambda: models.unique(X, 20),
        lambda: models.largest_disagreement(X, np.zeros(len(X), int)),
    ]


def memory_cap(cap: float, max_splits: int, with_questions: bool) -> Check:
    """In a tiny run the search gets 10 MB, and the process keeps the cap."""
    allowed, cap = cap, sized(cap, 1e7)
    X, y = (part[:1000] for part in rw.datasets.load_credit())
    for question in ask(Trees().fit(X, y).models_, X):  # loads the compiled code
        question()
    trees = Trees(0.001, 0.05, max_depth=5, n_cuts=12, max_splits=max_splits, max_memory=cap)

    def check() -> None:
        assert peak_of(partial(trees.fit, X, y)) <= allowed
        assert 0 < trees.epsilon_ < trees.epsilon
        for question in ask(trees.models_, X) if with_questions else []:
            assert peak_of(question) <= allowed, question

    return check


USUAL = Shape(3_000, 25)
TRIALS = [
    Trial("Depth 10", partial(fit, Shape(500, 6), max_depth=10, max_splits=sized(14, 6))),
    Trial("Depth 11", partial(fit, USUAL, max_depth=11), "max_depth"),
    Trial(
        "1,024 splits, depth 3",
        partial(
            fit, Shape(2_000, 300), lambda t: len(t.splits_) == 1024, max_splits=1024, max_depth=3
        ),
    ),
    Trial("1,025 splits", partial(fit, USUAL, max_splits=1025), "max_splits"),
    Trial("1,000 variables: 128 splits and a notice", more_variables_than_splits),
    Trial(
        "253 cuts in a column",
        partial(
            fit,
            Shape(9_000, 1),
            lambda t: len(t.splits_) == 253,
            n_cuts=253,
            max_splits=300,
            max_depth=2,
        ),
    ),
    Trial("254 cuts", partial(fit, USUAL, n_cuts=254), "n_cuts"),
    Trial("49,000 categories on 20,000 rows", partial(many_categories, sized(49, 1)), gigabytes=3),
    Trial("51,000 categories on 20,000 rows", partial(many_categories, 51), "many categories"),
    Trial("A million rows, thresholds from a sample", partial(fit, Shape(1_000_000, 10))),
    Trial("100 classes", partial(fit, Shape(3_000, 25, classes=100))),
    Trial("max_memory of 200 MB: search and questions", partial(memory_cap, 2e8, 48, True)),
    Trial(
        "max_memory of 2 GB: a smaller epsilon", partial(memory_cap, 2e9, 100, False), gigabytes=2.5
    ),
    Trial("1e286 trees, counted exactly", partial(parity, sized(8, 1))),
    Trial("1e311 trees", partial(parity, 10), "max_memory"),
    Trial("A class weight of pi", uneven_weights),
    Trial("A regularization of pi / 1,000", partial(fit, USUAL, regularization=math.pi / 1000)),
]
