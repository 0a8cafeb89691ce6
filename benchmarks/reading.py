"""`read_table` on clean CSV files, beside `pandas.read_csv` with its defaults."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import rashowidgets as rw
from benchmarks.harness import load, measure, print_table, sized


def tables() -> Iterator[tuple[str, pd.DataFrame]]:
    rng, n = np.random.default_rng(0), sized(100_000, 50)
    for name in ("trees/adult", "trees/bank", "text/sms", "swag/leukemia"):
        X, y = load(name)
        yield name.partition("/")[2], pd.concat([X, y], axis=1)
    yield "Floats", pd.DataFrame(rng.normal(size=(n, 20)).round(5)).add_prefix("x")
    yield "Digits", pd.DataFrame(rng.integers(10, size=(n, 20))).add_prefix("x")
    mixed = {
        "name": [f"person {i}" for i in range(n)],
        "city": rng.choice(["Köln", "Oslo", "Paris, Texas", None], n),
        "day": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(2_000, size=n), "D"),
        "income": rng.lognormal(7, size=n).round(2),
        "member": rng.random(n) < 0.5,
    }
    yield "Text, dates and gaps", pd.DataFrame(mixed)
    yield "Small", pd.DataFrame(mixed).head(sized(1_000, 20))


def compare(name: str, table: pd.DataFrame) -> list[Any]:
    content = table.to_csv(index=False).encode()
    ours = measure(lambda: rw.read_table(content), 7)
    peer = measure(lambda: pd.read_csv(io.BytesIO(content)), 7)
    assert ours.result.shape == peer.result.shape
    size = "{:,} x {:,}".format(*table.shape)
    return [name, size, ours.wall, peer.wall, ours.wall / peer.wall, ours.cpu / max(peer.cpu, 1e-6)]


if __name__ == "__main__":
    print_table(
        ["Table", "Size", "`read_table`, s", "pandas, s", "Ratio", "Ratio of CPU time"],
        (compare(*named) for named in tables()),
    )
