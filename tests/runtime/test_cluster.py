"""Work on a real Dask cluster of two processes on loopback."""

import os
import signal
import time

import joblib
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from sklearn.datasets import make_classification

import rashowidgets as rw
from rashowidgets.runtime.job import Job, Stopped
from rashowidgets.runtime.parallel import parallel_map

pytestmark = pytest.mark.xdist_group("cluster")
X, Y = make_classification(80, 30, random_state=0)


@pytest.fixture(scope="module")
def client():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as c,
    ):
        yield c


def on_cluster():
    return joblib.parallel_config(backend="dask")


def finished_tasks(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


class Counted(list):
    """A list that counts how often it is packed for sending."""

    packed = 0

    def __reduce__(self):
        self.packed += 1
        return list, (list(self),)


def test_data_is_sent_once_for_all_maps_of_a_job(client):
    data = Counted(range(6))
    with on_cluster(), Job():
        for _ in range(2):
            found = parallel_map(lambda d, i: (d[i], os.getpid()), range(6), shared=[data])
    assert [value for value, _ in found] == data
    assert os.getpid() not in {process for _, process in found}
    assert data.packed == 1


def test_a_time_limit_holds_on_a_cluster(client):
    with on_cluster(), pytest.raises(Stopped), Job(time_limit=0.1):
        parallel_map(time.sleep, [0.2] * 1000)


@pytest.mark.parametrize(
    "work",
    [
        lambda swag: swag.fit(X, Y).evaluated_,
        lambda swag: swag.validate(X, Y),
        lambda swag: pd.DataFrame([swag.test(X, Y, n_permutations=9).p_value]),
        lambda swag: rw.simulate(X, Y, committees=["random"], budget=3, repeats=3),
    ],
    ids=["candidates", "outer folds", "permutations", "simulate"],
)
def test_results_equal_a_local_run(client, work):
    swag = rw.SwagClassifier(max_size=2, cv=4).fit(X, Y)
    expected, before, progress = work(swag), finished_tasks(client), []
    with on_cluster(), Job(report=progress.append):
        pd.testing.assert_frame_equal(work(swag), expected, check_exact=True)
    assert finished_tasks(client) > before
    assert progress[-1].done == progress[-1].total > 0


@pytest.mark.parametrize("n_killed", [1, 2])
def test_the_search_survives_killed_workers(client, n_killed):
    swag = rw.SwagClassifier(max_size=3, cv=4)
    expected = swag.fit(X, Y).evaluated_
    client.wait_for_workers(2)
    victims = list(client.run(os.getpid).values())[:n_killed]

    def kill_midway(progress):
        while progress.done and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    with on_cluster(), Job(report=kill_midway):
        found = swag.fit(X, Y).evaluated_
    assert not victims
    pd.testing.assert_frame_equal(found, expected, check_exact=True)


def test_the_folds_of_risk_scores_run_on_the_cluster(client):
    search = rw.RiskScoreClassifier(max_size=2, max_models=5).fit(X, Y)
    expected, before = search.validate(cv=3), finished_tasks(client)
    with on_cluster():
        pd.testing.assert_frame_equal(search.validate(cv=3), expected)
    assert finished_tasks(client) >= before + 3


def test_the_folds_of_additive_models_run_on_the_cluster(client):
    rows, _ = make_classification(150, 4, n_redundant=0, random_state=0)
    product, search = rows[:, 0] * rows[:, 1], rw.AdditiveRegressor(max_size=2, epsilon=0)
    for work in (
        lambda: search.fit(rows, product).models_.to_frame(),
        lambda: search.validate(cv=3),
    ):
        expected, before = work(), finished_tasks(client)
        with on_cluster():
            pd.testing.assert_frame_equal(work(), expected)
        assert finished_tasks(client) >= before + 3
