import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeCV

import rashowidgets as rw
from rashowidgets.additive import settings
from rashowidgets.additive.search import run
from rashowidgets.runtime.job import Job
from rashowidgets.runtime.notices import LimitError, muted
from tests.contracts import ClassifierContract, ModelSetContract, SearchContract


class TestAdditiveClassifier(ClassifierContract):
    @pytest.fixture
    def search(self):
        return rw.AdditiveClassifier(epsilon=0.001)


class TestAdditiveRegressor(SearchContract):
    @pytest.fixture
    def search(self):
        return rw.AdditiveRegressor(epsilon=0.001)


class TestAdditiveSet(ModelSetContract):
    @pytest.fixture(scope="class")
    @classmethod
    def fitted(cls, loans, targets):
        return rw.AdditiveClassifier(epsilon=0.012).fit(loans[0], targets["two"]).models_, loans[0][
            :60
        ]


@pytest.mark.parametrize("kind", ["two", "three", "gaussian", "poisson"])
def test_it_finds_the_true_variables_and_says_what_it_is(searches, kind):
    search = searches[kind]
    for model in search.models_:
        assert {"age", "home"} <= set(model.variables)
        assert {"income", "salary"} & set(model.variables)
        assert model.is_good
        assert model.error <= search.models_[0].error + search.epsilon_
    assert "not exhaustive" in repr(search)
    assert "not exhaustive" in repr(search.models_)


def test_shapes_follow_the_truth_and_stay_put_beyond_the_data(searches, loans):
    model = searches["gaussian"].models_[0]
    shape = model.shape("age")
    present = shape[:-1]
    assert np.isnan(shape["value"].iloc[-1])
    assert np.std(present["effect"] - 1.5 * np.sin(present["value"] / 12)) < 0.25
    assert shape["effect"] @ shape["share"] == pytest.approx(0, abs=1e-6)
    row = loans[0][:1]
    assert model.predict(row.assign(age=1e6)) == model.predict(row.assign(age=80))
    by_age = model.predict(loans[0].iloc[[0] * len(shape)].assign(age=shape["value"].to_numpy()))
    np.testing.assert_allclose(np.diff(by_age), np.diff(shape["effect"]), atol=1e-9)


def test_a_near_copy_can_stand_in(searches):
    models = searches["two"].models_
    assert models.filter(uses="income", avoids="salary")
    assert models.filter(uses="salary", avoids="income")


def test_a_line_stays_a_line_and_a_pair_must_be_real():
    rng = np.random.default_rng(0)
    X, noise = pd.DataFrame(rng.normal(size=(600, 5)), columns=list("abcde")), rng.normal(size=600)
    model = rw.AdditiveRegressor().fit(X, X["a"] + X["b"] + noise).models_[0]
    shape = model.shape("a")
    assert not model.pairs
    assert np.corrcoef(shape["value"], shape["effect"])[0, 1] > 1 - 1e-9

    y = X["a"] + X["c"] * X["d"] + noise
    model = rw.AdditiveRegressor().fit(X, y).models_[0]
    grid = model.shape(("d", "c"))
    assert model.pairs == (("c", "d"),)
    assert np.corrcoef(grid["c"] * grid["d"], grid["effect"])[0, 1] > 0.95
    assert not rw.AdditiveRegressor(max_pairs=0).fit(X, y).models_[0].pairs


def test_a_threshold_gets_a_step_alone_and_in_a_pair():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-2, 2, size=(1600, 3)), columns=list("abc"))
    truth = 2.0 * (X["a"] > 0.37) + np.sign(X["b"] * X["c"])
    y = truth + 0.3 * rng.normal(size=1600)
    model = rw.AdditiveRegressor().fit(X[:800], y[:800]).models_[0]
    assert model.score(X[800:], truth[800:]) > 0.97
    below, above = model.predict(pd.DataFrame({"a": [0.35, 0.39], "b": 1, "c": 1}))
    assert above - below == pytest.approx(2, abs=0.2)
    assert model.edit("a", {0: -1.0}).shape("a").set_index("value")["effect"][0] == pytest.approx(
        -1
    )


def test_many_weak_effects_do_as_well_as_ridge():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 60))
    y = X @ rng.choice([-1, 1], 60) + 4 * rng.normal(size=600)
    search, ridge = rw.AdditiveRegressor(epsilon=0), RidgeCV(np.logspace(-1, 3))
    ours, theirs = (each.fit(X[:80], y[:80]).score(X[80:], y[80:]) for each in (search, ridge))
    assert ours > theirs - 0.03
    assert "Set max_size" in repr(search)


@pytest.mark.parametrize(("kind", "sign"), [("two", 1), ("gaussian", -1), ("poisson", 1)])
def test_monotone_is_exact_in_every_model(loans, targets, search_for, kind, sign):
    monotone = {"age": sign, "income": 1}
    search = search_for(kind, monotone=monotone, keep=["age", "b"], max_size=4)
    search.fit(loans[0], targets[kind])
    for name, sign in monotone.items():
        grid = loans[0].iloc[[3] * 500].assign(**{name: np.linspace(-5, 90, 500)})
        for model in [search, *search.models_]:
            found = model.predict_proba(grid)[:, 1] if kind == "two" else model.predict(grid)
            assert (sign * np.diff(found) >= 0).all()
    assert all({"age", "b"} <= set(m.variables) and m.size <= 4 for m in search.models_)
    assert "income" not in search.models_[0].variables  # it falls, so rising it is of no use


def test_a_level_without_rows_keeps_its_place_in_a_monotone_order():
    rng, grades = np.random.default_rng(0), pd.CategoricalDtype(list("abcd"), ordered=True)
    X = pd.DataFrame({"grade": rng.choice(list("abc"), 100)}).astype(grades)
    y = X["grade"].cat.codes + rng.normal(size=100) / 5
    search = rw.AdditiveRegressor(monotone={"grade": 1}).fit(X, y)
    predicted = search.predict(pd.DataFrame({"grade": list("abcd")}))
    assert (np.diff(predicted) >= 0).all()
    assert predicted[2] == pytest.approx(2, abs=0.2)


def test_whole_weights_are_repeats_and_survey_weights_are_no_more_data(loans, targets):
    X, y = loans[0][:200], targets["gaussian"][:200] + 2 * (loans[0]["a"] * loans[0]["b"])[:200]
    weights = np.random.default_rng(0).integers(0, 4, 200)

    def predictions(X, y, **given):
        return rw.AdditiveRegressor().fit(X, y, **given).predict(loans[0])

    rows = np.repeat(np.arange(200), weights)
    with pytest.warns(rw.Notice):
        counted = predictions(X, y, sample_weight=weights)
    with muted():
        np.testing.assert_allclose(counted, predictions(X.iloc[rows], y.iloc[rows]), atol=1e-5)
    large = predictions(X, y, sample_weight=np.full(200, 1234.5))
    np.testing.assert_allclose(large, predictions(X, y))


def test_an_offset_turns_counts_into_rates():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=500), "years": rng.uniform(0.1, 5, 500)})
    rates, offset = np.exp(0.5 * X["x"]), np.log(X["years"])
    y = rng.poisson(rates * X["years"])
    model = rw.AdditiveRegressor("poisson").fit(X, y, offset=offset).models_[0]
    assert np.abs(np.log(model.predict(X) / rates)).mean() < 0.1
    assert model.predict(X, offset=offset).sum() == pytest.approx(y.sum(), rel=1e-2)
    with pytest.raises(ValueError, match="offset is for counts"):
        rw.AdditiveRegressor().fit(X, y, offset=offset)


def test_rows_of_a_group_are_not_taken_for_independent_evidence():
    rng = np.random.default_rng(0)
    people = np.repeat(np.arange(30), 12)
    X = rng.normal(size=(30, 4))[people] + 0.01 * rng.normal(size=(360, 4))
    y = rng.normal(size=30)[people] + 0.1 * rng.normal(size=360)
    assert rw.AdditiveRegressor(max_pairs=0).fit(X, y).score(X, y) > 0.7  # it learns who is who
    assert rw.AdditiveRegressor(max_pairs=0).fit(X, y, groups=people).score(X, y) < 0.3


def test_a_long_table_is_tried_on_a_part_and_fitted_on_all(loans, monkeypatch):
    X, y = loans[0], loans[1] + np.random.default_rng(0).logistic(size=900) > 3
    monkeypatch.setattr(run, "SEARCH_ROWS", 300)
    search = rw.AdditiveClassifier().fit(X, y)
    assert "300 rows" in repr(search)
    assert search.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=1e-3)


def test_time_limit_and_cancel_keep_what_was_found(loans, targets):
    with pytest.warns(rw.Notice, match="time_limit"):
        search = rw.AdditiveClassifier(time_limit=0).fit(loans[0], targets["two"])
    assert "time_limit" in repr(search.models_)
    assert search.score(loans[0], targets["two"]) > 0.7

    job = Job(report=lambda progress: "pairs" in progress.label and job.cancel())
    with job, pytest.warns(rw.Notice, match="cancelled"):
        search.set_params(time_limit=None).fit(loans[0], targets["two"])
    assert search.models_[0].edit("age", trend="flat").cost > 0


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"max_size": 0}, "max_size"),
        ({"max_pairs": -1}, "max_pairs"),
        ({"epsilon": -1}, "epsilon"),
        ({"time_limit": "soon"}, "time_limit"),
        ({"keep": ["a", "b"], "max_size": 1}, "Raise max_size"),
        ({"monotone": {"agee": 1}}, "no variable 'agee'"),
        ({"monotone": {"age": "up"}}, r"monotone\['age'\]"),
        ({"monotone": {"home": 1}}, "no order"),
        ({"monotone": {"age": 1}}, "two classes"),
    ],
)
def test_bad_settings_name_the_cause(loans, targets, given, cause):
    with pytest.raises(ValueError, match=cause):
        rw.AdditiveClassifier(**given).fit(loans[0], targets["three"])


def test_limits(loans, targets, monkeypatch):
    with pytest.raises(LimitError, match="31 classes"):
        rw.AdditiveClassifier().fit(loans[0], [f"c{row % 31}" for row in range(900)])
    with pytest.raises(ValueError, match="needs counts"):
        rw.AdditiveRegressor("poisson").fit(loans[0], targets["gaussian"])
    monkeypatch.setattr(settings, "MAX_ROWS", 899)
    with pytest.raises(LimitError, match="900 rows"):
        rw.AdditiveClassifier().fit(loans[0], targets["two"])


def test_it_is_a_labeling_committee(loans, targets):
    X, y = loans[0], targets["two"]
    learner = rw.ActiveLearner(X, ["able", "bad"], committee="additive", path=":memory:")
    for row in range(60):
        learner.teach(row, y[row])
    assert learner.query(1)[0] >= 60
    assert "not exhaustive" in repr(learner.models)
