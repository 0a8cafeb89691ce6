import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import rashowidgets as rw
from rashowidgets.projection.validation import cross_validation as validation
from rashowidgets.runtime.job import Job, Stopped
from rashowidgets.runtime.notices import LimitError
from tests.contracts import ClassifierContract, ModelSetContract, SearchContract
from tests.projection.tables import FAMILIES, estimator, simulate

QUICK = {"max_iterations": 200, "n_draws": 200, "n_jobs": 1}
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


class TestRegressor(SearchContract):
    @pytest.fixture
    def search(self):
        return rw.ProjectionRegressor(**QUICK)


class TestClassifier(ClassifierContract):
    many_classes = False

    @pytest.fixture
    def search(self):
        return rw.ProjectionClassifier(**QUICK)


class TestModels(ModelSetContract):
    rise_tolerance = 0.03  # in one row, since its predictor is taken to be normal

    @pytest.fixture(scope="class", params=FAMILIES)
    @classmethod
    def fitted(cls, request):
        X, y = simulate(request.param, 240, (1, 1, 0, 0, 0, 0, 0))
        for copy, name in enumerate("aabb"):
            X[f"like {copy}"] = X[name] + np.random.default_rng(copy).normal(0, 0.001, len(X))
        return estimator(request.param, **QUICK).fit(X[:200], y[:200]).models_, X[200:]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"family": "binomial"}, "ProjectionClassifier"),
        ({"family": "poisson"}, "needs counts"),
        ({"expected_nonzero": 0}, "expected_nonzero"),
        ({"method": "backward"}, "'forward' or 'l1'"),
        ({"max_size": 1.5}, "max_size"),
        ({"max_size": 1, "keep": ["a", "b"]}, "counts keep too"),
        ({"keep": ["z"]}, "'z'"),
        ({"n_draws": 3}, "n_draws"),
        ({"cv": 1}, "cv"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"time_limit": -1}, "time_limit"),
        ({"reference": LogisticRegression()}, "regressor"),
    ],
)
def test_bad_settings_are_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        rw.ProjectionRegressor(**settings).fit(*simulate("gaussian"))


def test_limits_and_a_constant_outcome():
    X, y = simulate("gaussian")
    with pytest.raises(LimitError, match="n_draws"):
        rw.ProjectionRegressor(n_draws=10**7).fit(X, y)
    levels = pd.DataFrame({"kind": pd.Categorical(np.arange(1500) % 500)})
    with pytest.raises(LimitError, match="n_draws"):  # more terms than rows or columns
        rw.ProjectionRegressor(n_draws=150_000, keep=["kind", *"abc"]).fit(
            levels.assign(**dict.fromkeys("abc", levels["kind"])), np.arange(1500) ** 0.5
        )
    with pytest.raises(ValueError, match="same value"):
        rw.ProjectionRegressor().fit(X, y * 0)


def test_an_outcome_that_a_column_gives_exactly():
    X, _ = simulate("gaussian")
    proj = rw.ProjectionRegressor().fit(X, 3 * X["b"] + 1)
    assert proj.suggested_.variables[0] == "b"
    np.testing.assert_allclose(proj.predict(X), 3 * X["b"] + 1, atol=1e-4)


def test_a_rare_class():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(500, 8)), columns=list("abcdefgh"))
    y = X["a"] + X["b"] + 0.7 * rng.normal(size=500) > 2.6
    assert set(rw.ProjectionClassifier(**QUICK).fit(X, y).suggested_.variables) == {"a", "b"}


def test_a_time_limit_gives_what_there_is_and_says_so(diabetes):
    with pytest.warns(rw.Notice, match="stopped at size 1 to keep the time limit"):
        proj = rw.ProjectionRegressor(time_limit=0).fit(*diabetes)
    assert proj.suggested_.variables == ("bmi",)
    assert "swaps were tried" in repr(proj.models_)


def test_a_long_table_is_validated_on_a_sample(diabetes, proj, monkeypatch):
    monkeypatch.setattr(validation, "MAX_LOO_ROWS", 300)
    with pytest.warns(rw.Notice, match="random 300 of 442 rows"):
        sampled = rw.ProjectionRegressor().fit(*diabetes)
    assert sampled.loo_["elpd_loo"].count() == 300
    assert (abs(sampled.path_["elpd"] - proj.path_["elpd"]) < 2 * sampled.path_["elpd_se"]).all()


def test_cancelling_leaves_it_unfitted(diabetes):
    proj = rw.ProjectionRegressor(**QUICK).fit(*diabetes)
    job = Job(report=lambda progress: "Searching" in progress.label and job.cancel())
    with pytest.raises(Stopped), job:
        proj.fit(*diabetes)
    with pytest.raises(ValueError, match="not fitted"):
        proj.predict(diabetes[0])


def test_a_pickled_search_still_projects(proj):
    copy = pickle.loads(pickle.dumps(proj))
    pd.testing.assert_frame_equal(copy.project(["age"]).draws, proj.project(["age"]).draws)
