import _thread
import pickle
import threading
import time

import numpy as np
import pytest

import rashowidgets as rw
from rashowidgets.runtime.job import Job, Stopped, current_job
from rashowidgets.runtime.notices import LimitError
from rashowidgets.splits import Splits
from rashowidgets.splits.binning import choose_splits
from rashowidgets.table import Table
from rashowidgets.trees import estimator, find_trees
from rashowidgets.trees.search import engine as search


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (600, 24))
    return X, X[:, :8].sum(axis=1) + rng.normal(size=600) > 4


def endless(**settings):
    return rw.RashomonTreeClassifier(0.0001, max_depth=10, **settings)


def assert_complete(trees, table, limit):
    assert 0 < trees.epsilon_ < trees.epsilon
    assert limit in repr(trees)
    assert f"epsilon={trees.epsilon_:g}" in repr(trees.models_.filter(max_size=5))
    again = rw.RashomonTreeClassifier(0.01, trees.epsilon_).fit(*table)
    assert again.models_.error_counts().equals(trees.models_.error_counts())


def test_the_memory_cap_leaves_the_complete_set_of_a_smaller_epsilon(table):
    with pytest.warns(rw.Notice, match="max_memory"):
        trees = rw.RashomonTreeClassifier(0.01, 0.2, max_memory=5e6).fit(*table)
    assert_complete(trees, table, "max_memory")


def test_the_time_limit_leaves_the_complete_set_of_a_smaller_epsilon(table, monkeypatch):
    build, bounds = search.GraphSearch.graph, []

    def run_out_of_time(self, bound, held):
        bounds.append(bound)
        if len(bounds) == 6:
            current_job().cancel("time_limit")
        return build(self, bound, held)

    monkeypatch.setattr(search.GraphSearch, "graph", run_out_of_time)
    with pytest.warns(rw.Notice, match="time_limit"):
        trees = rw.RashomonTreeClassifier(0.01, 0.08, time_limit=1000).fit(*table)
    assert_complete(trees, table, "time_limit")


def test_a_limit_leaves_a_complete_set_when_epsilon_adapts(table, monkeypatch):
    build, start, built, searches = search.GraphSearch.graph, search.GraphSearch.__init__, [], []
    monkeypatch.setattr(
        search.GraphSearch, "__init__", lambda s, *a: searches.append(s) or start(s, *a)
    )
    free = rw.RashomonTreeClassifier().fit(*table)
    n_searches = 2 * len(searches) + 1  # the last of the next fit, which first compiles

    def run_out_of_time(self, bound, held):
        built.extend([bound] * (len(searches) == n_searches))
        if len(built) == 3:
            current_job().cancel("time_limit")
        return build(self, bound, held)

    monkeypatch.setattr(search.GraphSearch, "graph", run_out_of_time)
    with pytest.warns(rw.Notice, match="time_limit"):
        trees = rw.RashomonTreeClassifier(time_limit=1000).fit(*table)
    assert 0 < trees.epsilon_ < free.epsilon_
    assert trees.models_.error_counts().equals(free.models_.within(trees.epsilon_).error_counts())


def test_cross_validation_gives_way_to_the_time_limit(table, monkeypatch):
    monkeypatch.setattr(estimator, "_TUNING_SHARE", 0)
    trees = rw.RashomonTreeClassifier(max_depth=2, time_limit=1000).fit(*table)
    assert trees.tuning_ is None
    assert "cross-validation" not in repr(trees)


@pytest.mark.parametrize("loss", ["error", "brier"])
def test_a_time_limit_that_is_not_met_changes_nothing(table, loss):
    timed, free = (
        rw.RashomonTreeClassifier(loss=loss, time_limit=t).fit(*table) for t in (1000, None)
    )
    assert timed.epsilon_ == free.epsilon_
    assert timed.models_[:200].to_frame().equals(free.models_[:200].to_frame())
    assert timed.models_.count == free.models_.count


def test_with_no_finished_set_the_error_names_the_settings(table):
    with pytest.raises(LimitError, match=r"time_limit.*max_depth \(now 10\)"):
        endless(time_limit=0.3).fit(*table)
    with pytest.raises(LimitError, match=r"max_memory.*max_depth"):
        endless(max_memory=1e6).fit(np.tile(table[0], 8), table[1])


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_search_can_be_cancelled(table, n_jobs):
    with Job(quiet=True) as job:
        threading.Timer(0.2, job.cancel).start()
        with pytest.raises(Stopped, match="cancelled"):
            endless(n_jobs=n_jobs).fit(*table)


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("loss", ["error", "brier"])
@pytest.mark.filterwarnings("ignore:The trees choose")
def test_an_interrupt_reaches_the_running_kernels(table, loss, n_jobs, monkeypatch):
    settle, is_first, heard = search.settle, threading.Lock(), []

    def settle_once_interrupted(*arguments):
        if threading.current_thread() is threading.main_thread():
            return settle(*arguments)
        if is_first.acquire(blocking=False):
            _thread.interrupt_main()
        flag, patience = arguments[-1], iter(range(2000))
        while not flag[0] and next(patience, None) is not None:
            time.sleep(0.01)
        heard.append(bool(flag[0]))
        return settle(*arguments) if flag[0] else None

    monkeypatch.setattr(search, "settle", settle_once_interrupted)
    with pytest.raises(KeyboardInterrupt), Job(quiet=True):
        endless(loss=loss, n_jobs=n_jobs).fit(*table)
    assert set(heard) == {True}


def test_votes_take_fewer_rows_at_a_time_when_memory_is_short(table):
    X, y = table[0][:12], table[1][:12]
    roomy, tight = (
        rw.RashomonTreeClassifier(0.01, 0.02, max_memory=memory).fit(X, y).models_
        for memory in (2e9, 4e6)
    )
    with pytest.raises(LimitError, match="max_memory"):
        tight.largest_disagreement(table[0], table[1].astype(int))
    assert tight.votes(table[0]).equals(roomy.votes(table[0]))


def test_counts_take_fewer_lanes_when_memory_is_short(table):
    roomy, tight = (rw.RashomonTreeClassifier(0.01).fit(*table).models_ for _ in range(2))
    tight._trees.tally.max_bytes = 8 * 2 * 3 * len(tight._trees.tally.entries.costs)
    assert tight.pair_counts() == roomy.pair_counts()
    with pytest.raises(LimitError, match="max_memory"):
        tight.filter(uses=[0])


@pytest.mark.parametrize("narrowing", [{"uses": [0]}, {"avoids": [0]}, {"min_leaf": 5}])
def test_a_filter_can_be_cancelled(table, narrowing):
    models = rw.RashomonTreeClassifier().fit(*table).models_
    with Job(quiet=True) as job:
        job.cancel()
        with pytest.raises(Stopped, match="cancelled"):
            models.filter(**narrowing)


def test_a_filter_refuses_what_it_cannot_read_and_rounds_no_depth_up(table):
    models = rw.RashomonTreeClassifier(0.01, 0.05, max_depth=3).fit(*table).models_
    assert {tree.depth for tree in models.filter(max_depth=2.5)} == {1, 2}
    bad = [("max_depth", -1), ("min_leaf", np.nan), ("min_leaf", "3"), ("prefix", ("", 3))]
    for name, value in bad:
        with pytest.raises(ValueError, match=name):
            models.filter(**{name: value})


def test_a_narrowed_set_pickles_after_use(table):
    models = rw.RashomonTreeClassifier().fit(*table).models_.within(0.01).filter(uses=[0])
    trees, votes = list(models[:20]), models.votes(table[0])
    copy = pickle.loads(pickle.dumps(models))
    assert [tree.rules() for tree in copy[:20]] == [tree.rules() for tree in trees]
    assert copy.votes(table[0]).equals(votes)


@pytest.mark.parametrize("n_rows", [1, 2, 3])
@pytest.mark.parametrize("n_splits", [0, 1, 24])
@pytest.mark.parametrize("loss", ["error", "brier"])
def test_tiny_and_one_sided_tables(table, n_rows, n_splits, loss):
    whole = Table.from_data(*table)
    part = whole.take(np.flatnonzero(whole.y == 1)[:n_rows])
    models = find_trees(part, Splits(choose_splits(whole)[:n_splits]), loss=loss, epsilon=0).models
    assert [tree.shape for tree in models] == [1]
    assert models[0].rules()[0].startswith("always True")
    assert models[0].error == 0
    assert models.unique(table[0]).count == 1
    assert models.predict(table[0]).all()


def test_depth_zero_is_the_majority(table):
    assert rw.RashomonTreeClassifier(max_depth=0).fit(*table).models_.count == 1


def test_balanced_weights_find_a_rare_class():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 5))
    y = rng.random(1500) < np.where(X[:, 2] > 1, 0.25, 0.01)
    assert rw.RashomonTreeClassifier(0.01).fit(X, y).models_[0].size == 1
    best = rw.RashomonTreeClassifier(0.03, class_weight="balanced").fit(X, y).models_[0]
    wrong = best.predict(X) != y
    assert best.variables == (2,)
    assert best.error == pytest.approx((wrong[y].mean() + wrong[~y].mean()) / 2, rel=1e-12)
    assert best.error_rate == wrong.mean() != best.error


def test_class_weights_move_decisions_but_not_probabilities():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 5))
    y = rng.random(1500) < np.where(X[:, 2] > 1, 0.25, 0.01)
    trees = rw.RashomonTreeClassifier(0.03, class_weight="balanced").fit(X, y)
    for model in (trees, trees.models_[0], trees.models_[:5]):
        risk = model.predict_proba(X)[:, 1]
        assert risk.mean() == pytest.approx(y.mean())
        assert risk.max() < 0.5
        assert model.predict(X).tolist() == (risk > y.mean()).tolist()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("regularization", -0.1),
        ("regularization", "high"),
        ("epsilon", float("nan")),
        ("loss", "gini"),
        ("loss", ""),
        ("min_leaf", 0),
        ("min_leaf", 0.1),
        ("shrinkage", -1),
        ("max_memory", None),
        ("max_depth", None),
        ("max_depth", 11),
        ("max_depth", 2.5),
        ("relative", "yes"),
        ("class_weight", "even"),
        ("class_weight", {True: 0}),
        ("class_weight", {"spam": 2}),
        ("binning", "deciles"),
        ("n_cuts", 0),
        ("cuts", [1, 2]),
        ("cuts", {0: [np.inf]}),
        ("max_splits", 5000),
        ("max_memory", 2),
        ("time_limit", -1),
        ("n_jobs", 0),
        ("random_state", "seed"),
    ],
)
def test_a_bad_setting_is_refused_by_name(table, name, value):
    with pytest.raises(ValueError, match=name):
        rw.RashomonTreeClassifier(**{name: value}).fit(*table)
