"""The limits of tables and of sets."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import rashowidgets as rw
from benchmarks.harness import sized
from benchmarks.limits.trials import Trial
from rashowidgets.table import Table

Work = Callable[[], Any]


def cells(rows: int) -> Work:
    """500 columns of small integers, one of them constant."""
    X = np.random.default_rng(0).integers(0, 100, (500, rows), dtype=np.int8).T
    X[:, 0] = 1

    def read() -> None:
        assert Table.from_data(X).values.shape == (rows, 499)

    return read


def classes(count: int) -> Work:
    y = pd.Series(np.arange(10_000) % count).map("class {}".format)

    def read() -> None:
        assert len(Table.from_data({"x": np.arange(10_000) / 7}, y).schema.classes) == count

    return read


def categories() -> Work:
    rows = np.arange(sized(1_000_000, 20_000))
    X = pd.DataFrame({count: rows % count for count in (1_000, 1_001)}).map("level {}".format)

    def read() -> None:
        assert list(Table.from_data(X).left_out) == [1_001]

    return read


def csv_file() -> Work:
    block = pd.DataFrame(np.random.default_rng(0).normal(size=(10_000, 20)).round(5))
    header, body = block.add_prefix("x").to_csv(index=False).split("\n", 1)
    copies = sized(100, 1)
    content = f"{header}\n{body * copies}".encode()

    def read() -> None:
        assert rw.read_table(content).shape == (copies * len(block), 20)

    return read


def trees() -> tuple[rw.ModelSet, pd.DataFrame]:
    X, y = rw.datasets.load_boston()
    models = rw.RashomonTreeClassifier(0.01, 0.05).fit(X, y).models_
    assert models.count > 1_000_000
    return models, X


def listed(count: int) -> Work:
    models, _ = trees()

    def list_them() -> None:
        assert len(models[:count].to_frame()) == count

    return list_them


def predictions(rows: int) -> Work:
    models, X = trees()
    return partial(models[:2_000].predictions, X.sample(rows, replace=True, random_state=0))


TRIALS = [
    Trial("500 million cells", partial(cells, sized(1_000_000, 100)), gigabytes=6),
    Trial("One row more", partial(cells, 1_000_001), "limit is 500,000,000"),
    Trial("100 classes", partial(classes, 100)),
    Trial("101 classes", partial(classes, 101), "limit is 100"),
    Trial("1,000 categories are kept, 1,001 left out", categories),
    Trial("A CSV file of a million rows and 170 MB", csv_file),
    Trial("Listing a million trees", partial(listed, sized(1_000_000, 10))),
    Trial("Listing one more", partial(listed, 1_000_001), "limit is 1,000,000"),
    Trial("200 million predictions", partial(predictions, sized(100_000, 10)), gigabytes=3),
    Trial("Predictions on one row more", partial(predictions, 100_001), "limit of 200,000,000"),
]
