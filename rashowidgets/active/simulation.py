"""Labeling against known labels, to see what a committee is worth."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations, product
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rashowidgets.active import intake
from rashowidgets.active.committees import Committee, make_committee
from rashowidgets.active.features import Features
from rashowidgets.active.querying.pool import Pool
from rashowidgets.active.store.keys import KeyedTable
from rashowidgets.active.store.records import Label
from rashowidgets.active.vectors.meaning import Embed
from rashowidgets.active.vectors.sources import GivenVectors, PoolRows, VectorSource
from rashowidgets.active.vectors.words import Words
from rashowidgets.runtime.blas import one_blas_thread
from rashowidgets.runtime.checks import read_seed, require_count
from rashowidgets.runtime.job import Job, current_job
from rashowidgets.runtime.notices import notify
from rashowidgets.runtime.parallel import parallel_map
from rashowidgets.table import Table

_REFITS_WORTH_PROCESSES = 2000  # Starting a process takes as long as some hundreds of refits.


class _Study(NamedTuple):
    frame: pd.DataFrame
    table: Table  # without the target
    sources: list[VectorSource]
    y: np.ndarray  # positions in ``classes``
    classes: list[Label]
    twins: np.ndarray
    n_test: int
    n_start: int
    n_labels: int
    batch_size: int
    seed: int
    sought: Label | None


def simulate(
    X: Any,
    y: Any,
    committees: Sequence[Any] | Mapping[str, Any] = ("trees", "forest", "random"),
    n_start: int = 10,
    budget: int = 90,
    test_size: float = 0.2,
    repeats: int = 20,
    *,
    k: int = 100,
    batch_size: int = 1,
    skip_identical: bool = True,
    random_state: int | None = 0,
    n_jobs: int | None = -1,
    embed: Embed = False,
    features: Any = None,
    find: Any = None,
) -> pd.DataFrame:
    """Learning curves on held-out rows, with ``y`` as the oracle.

    In each repeat, all committees get the same test rows and the same starting rows. Test labels
    are only ever compared with predictions. No label file is written.

    Parameters
    ----------
    X : DataFrame or array
        The raw rows.
    y : array or Series
        Each row's true class.
    committees : list or dict
        Names or estimators, as for `ActiveLearner`. A dict gives each a name of your choice.
    n_start, budget : int
        The random rows to start from, and the labels to ask for after them.
    test_size : float or int
        A share of the rows, or their number.
    repeats : int
        How often the rows are split anew.
    k : int
        The size of the "top" and "unique" committees.
    batch_size : int
        The labels between two refits.
    skip_identical : bool
        As `ActiveLearner` does, ask no copy of a labeled row while other rows remain.
    random_state : int
        Draws the splits and the committees.
    n_jobs : int
        Repeats that run at once; -1 for all cores.
    embed, features
        As for `ActiveLearner`. The vectors are computed once, before the first repeat.
    find : class, optional
        Search for this class, as `ActiveLearner` does. No rows are held out, the first starting
        row is of that class and the others are not, and the error is the share of its rows that
        are not found yet.

    Returns
    -------
    DataFrame
        committee, repeat, n_labels, and the error rate of the committee's vote on the test rows.

    Examples
    --------
    >>> from rashowidgets.datasets import load_boston
    >>> curves = simulate(*load_boston(), committees=["trees", "random"], budget=5, repeats=2)
    >>> list(curves), len(curves)
    (['committee', 'repeat', 'n_labels', 'error'], 24)
    """
    seed = read_seed(random_state)
    named = _name_committees(committees, require_count("k", k, 1), seed)
    frame, table, sources, codes, classes = _read(X, y, embed, features)
    sought = intake.read_sought(find, classes)
    keyed = KeyedTable(frame)
    twins = keyed.keys(keyed.columns).first_twin if skip_identical else np.arange(len(frame))
    n_test, n_start = _count_test_rows(test_size, len(table)), require_count("n_start", n_start, 0)
    n_test *= sought is None
    n_pool, n_labels = len(table) - n_test, n_start + require_count("budget", budget, 0)
    if n_start > n_pool:
        raise ValueError(f"n_start is {n_start}, but the pool has {n_pool} rows. Lower it.")
    if n_labels > n_pool:
        notify(f"The pool has only {n_pool:,} rows, so the curves end there.")
    batch_size = require_count("batch_size", batch_size, 1)
    study = _Study(
        frame, table, sources, codes, classes, twins, n_test, n_start, min(n_labels, n_pool),
        batch_size, seed, sought,
    )  # fmt: skip

    runs = list(product(named, range(require_count("repeats", repeats, 1))))
    is_long = len(runs) * (study.n_labels - n_start) / batch_size > _REFITS_WORTH_PROCESSES
    with Job() as job:
        job.stage("Simulating", len(runs))
        items = [(named[name], repeat) for name, repeat in runs]
        curves = parallel_map(_run, items, [study], n_jobs, processes=is_long)
    records = [(*run, *point) for run, curve in zip(runs, curves, strict=True) for point in curve]
    return pd.DataFrame(records, columns=["committee", "repeat", "n_labels", "error"])


def _read(
    X: Any, y: Any, embed: Embed, own: Any
) -> tuple[pd.DataFrame, Table, list[VectorSource], np.ndarray, list[Label]]:
    """The rows that have a label, as a learner would read them, with all vectors computed."""
    frame = intake.read_frame(X)
    # A stand-in column lets a table check the target, even where there are only texts.
    truth = Table.from_data(pd.DataFrame({"x": np.sin(np.arange(len(frame)))}, frame.index), y)
    features = Features(frame, own=own)
    if (table := features.table) is None:
        raise ValueError(f"No column can be used. {features.notices[-1]}")
    for notice in features.notices:
        notify(notice)
    known = np.flatnonzero(truth.used)
    frame, sources = features.frame.iloc[known], list[VectorSource]()
    rows = PoolRows(table.schema, frame, {}, known)
    for source in [*features.sources, *([features.meaning(embed)] if embed else [])]:
        is_fitted = isinstance(source, Words)  # Its vocabulary must not come from the test rows.
        sources.append(source if is_fitted else GivenVectors(source.name, frame, source.read(rows)))
    assert truth.schema.classes is not None
    return frame, table.take(known), sources, truth.y, truth.schema.classes.tolist()


@one_blas_thread()  # on so few labels, its threads made a logistic regression 30 times slower
def _run(study: _Study, item: tuple[Committee, int]) -> list[tuple[int, float]]:
    committee, repeat = item
    rng, job = np.random.default_rng([study.seed, repeat]), current_job()
    test, rows = np.split(rng.permutation(len(study.table)), [study.n_test])
    labels, sought = study.classes, study.sought
    if sought is not None:
        is_find = study.y[rows] == labels.index(sought)
        start = np.r_[rows[is_find][:1], rows[~is_find]][: study.n_start]
        rows = np.r_[start, rows[~np.isin(rows, start)]]
    order = np.r_[rows, test]
    sources = [s.take(order) if isinstance(s, GivenVectors) else s for s in study.sources]
    table, y, twins = study.table.take(rows), study.y[rows], pd.factorize(study.twins[rows])[0]
    tiebreaks, seed = rng.random(len(rows)), int(rng.integers(2**32))
    frame, is_search = study.frame.iloc[rows], sought is not None
    pool = Pool(frame, table, twins, tiebreaks, committee, seed, sources, is_search)
    assert pool.table is not None
    test_rows = pool.table.schema.rows(study.frame.iloc[test]) if len(test) else None
    truth, oracle = np.array(labels, object)[study.y[test]], y.tolist()

    asked, curve = list(range(study.n_start)), []
    is_open = np.arange(len(rows)) >= study.n_start
    while True:
        job.check()
        pool.renew_sample(is_open)
        refit = pool.refit_for({row: labels[oracle[row]] for row in asked}, sought)
        if sought is not None:
            is_wrong = is_open[y == labels.index(sought)]
        elif refit.models:
            is_wrong = refit.models.predict(test_rows) != truth
        else:
            is_wrong = study.y[test] != np.bincount(y[asked], minlength=1).argmax()
        curve.append((len(asked), float(is_wrong.mean())))
        n = min(study.batch_size, study.n_labels - len(asked))
        if not n:
            return curve
        if is_search and not is_wrong.any():  # All are found, so nothing can change any more.
            later = range(len(asked) + n, study.n_labels, study.batch_size)
            return [*curve, *((n_labels, 0.0) for n_labels in [*later, study.n_labels])]
        goal = len(asked) + n
        while len(asked) < goal:
            is_fresh = is_open & pool.unlike(asked)
            allowed = is_fresh if is_fresh.any() else is_open
            batch = list(pool.pick(refit, goal - len(asked), allowed, asked, len(labels)))
            asked += batch
            is_open[batch] = False


def _name_committees(committees: Any, k: int, seed: int) -> dict[str, Committee]:
    if not isinstance(committees, Mapping):
        is_one = isinstance(committees, str) or not hasattr(committees, "__iter__")
        listed = [committees] if is_one else list(committees)
        committees = {c if isinstance(c, str) else type(c).__name__: c for c in listed}
        if len(committees) < len(listed):
            raise ValueError("Two committees have the same name. Pass a dict of names of your own.")
    if not committees:
        raise ValueError("committees is empty. Name one or more, such as ['trees', 'random'].")
    return {name: make_committee(committee, k, seed) for name, committee in committees.items()}


def _count_test_rows(test_size: Any, n_rows: int) -> int:
    if isinstance(test_size, Real):
        n_test = math.ceil(float(test_size) * (1 if isinstance(test_size, Integral) else n_rows))
        if 0 < n_test < n_rows:
            return n_test
    raise ValueError(
        f"test_size must be a share in (0, 1) or fewer rows than {n_rows}, not {test_size!r}."
    )


def compare(curves: pd.DataFrame) -> pd.DataFrame:
    """Test each pair of committees, by Wilcoxon's signed ranks.

    The unit is the repeat: each curve is reduced to its mean error, and repeats are paired. (The
    points of one curve are far from independent.) All repeats come from one table, so a small
    p-value speaks of this table only.

    Parameters
    ----------
    curves : DataFrame
        The result of `simulate`, with two committees or more.

    Returns
    -------
    DataFrame
        A row per pair: committee, rival, their mean ``error`` and ``rival_error``, the difference,
        wins and losses among the repeats, the two-sided ``p_value``, and ``p_holm``, which allows
        for the number of pairs.

    Examples
    --------
    >>> curves = pd.DataFrame(
    ...     [(name, r, 10, e) for r in range(6) for name, e in [("a", r / 50), ("b", 0.2)]],
    ...     columns=["committee", "repeat", "n_labels", "error"],
    ... )
    >>> compare(curves)[["committee", "rival", "wins", "p_value"]]
      committee rival  wins  p_value
    0         a     b     6  0.03125
    """
    from scipy.stats import wilcoxon

    require_curves(curves)
    points = curves.pivot(index=["repeat", "n_labels"], columns="committee", values="error")
    if points.shape[1] < 2:
        raise ValueError("It takes two committees to compare. Pass more to simulate.")
    records = []
    for first, second in combinations(curves["committee"].unique(), 2):
        means = points[[first, second]].dropna().groupby("repeat").mean()
        if means.empty:
            raise ValueError(f"{first!r} and {second!r} share no repeat. Simulate them together.")
        gaps = (means[first] - means[second]).round(12)
        p_value = float(wilcoxon(gaps).pvalue) if gaps.any() else 1.0
        outcomes = int((gaps < 0).sum()), int((gaps > 0).sum())
        records.append((first, second, *means.mean(), gaps.mean(), *outcomes, p_value))
    pair = ["committee", "rival", "error", "rival_error"]
    result = pd.DataFrame(records, columns=[*pair, "difference", "wins", "losses", "p_value"])
    rising = result["p_value"].sort_values(kind="stable")
    return result.assign(p_holm=(rising * np.arange(len(rising), 0, -1)).cummax().clip(upper=1))


def require_curves(curves: Any) -> None:
    needed = ["committee", "repeat", "n_labels", "error"]
    if not isinstance(curves, pd.DataFrame) or not set(needed) <= set(curves) or curves.empty:
        raise ValueError(f"Expected the result of simulate: a DataFrame with the columns {needed}.")
    if curves.duplicated(needed[:3]).any():
        raise ValueError("A committee has two curves for one repeat. Give each a name of its own.")
