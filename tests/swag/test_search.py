"""The paper's algorithms, the defaults, and stopping."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba.core import event
from sklearn.base import clone
from sklearn.datasets import load_diabetes
from sklearn.model_selection import KFold, LeaveOneOut
from sklearn.svm import LinearSVC

import rashowidgets as rw
from rashowidgets.runtime.job import Job
from rashowidgets.swag.search import running
from rashowidgets.swag.search.proposals import extend, row_keys
from rashowidgets.swag.search.stepwise import Stepwise


def sets(frame):
    return {frozenset(variables) for variables in frame["variables"]}


@pytest.mark.parametrize(("n_candidates", "keep"), [(1000, ()), (9, ()), (1000, ("x5", "x9"))])
def test_follows_the_paper(table, n_candidates, keep):
    swag = rw.SwagClassifier("logistic", 4 + len(keep), n_candidates, 0.3, 0.2, 5, keep=keep)
    by_size = [frame for _, frame in swag.fit(*table).evaluated_.groupby("size")]
    assert sets(by_size[0]) == {frozenset([name, *keep]) for name in table[0] if name not in keep}
    screened = frozenset().union(*sets(by_size[0].query("kept")))
    assert len(by_size) == 4
    for before, frame in zip([None, *by_size], by_size, strict=False):
        assert frame["kept"].equals(frame["error"] <= frame["error"].quantile(0.3))
        if before is not None:
            possible = {s | {v} for s in sets(before.query("kept")) for v in screened - s}
            assert sets(frame) <= possible
            assert len(frame) == len(sets(frame)) == min(n_candidates, len(possible))
    bound = min(by_size, key=lambda frame: frame["error"].median())["error"].quantile(0.2)
    assert swag.threshold_ == pytest.approx(bound)
    assert sets(swag.models_.to_frame()) == sets(swag.evaluated_.query("error <= @bound"))
    assert sets(swag.library_.to_frame()) == sets(swag.evaluated_.query("kept"))
    assert (swag.alpha_, swag.delta_, swag.n_candidates_) == (0.3, 0.2, n_candidates)


@given(st.integers(3, 9), st.integers(1, 3), st.integers(1, 60), st.integers(0, 99))
def test_proposals_are_distinct_extensions(n_pool, size, most, seed):
    rng = np.random.default_rng(seed)
    parents = rng.permutation(list(combinations(range(n_pool), size)))[:7]
    possible = {frozenset([*p, v]) for p in parents.tolist() for v in range(n_pool) if v not in p}
    found = [frozenset(row) for row in extend(parents, n_pool, most, rng).tolist()]
    assert len(found) == len(set(found)) == min(most, len(possible))
    assert set(found) <= possible


def test_keys_stay_exact_past_64_bits():
    rows = np.random.default_rng(0).choice([0, 1, 2**16 - 1], size=(3000, 7))
    assert np.array_equal(
        pd.factorize(row_keys(rows))[0], pd.factorize(pd.Series(map(str, rows)))[0]
    )


def test_column_order_does_not_matter(table):
    X, y = table
    swag = rw.SwagClassifier(max_size=4, n_candidates=15, cv=3)
    forward, backward = (clone(swag).fit(Z, y).evaluated_ for Z in (X, X.iloc[:, ::-1]))
    assert sets(forward) == sets(backward)
    assert sets(forward) != sets(swag.set_params(random_state=1).fit(X, y).evaluated_)


def test_defaults_give_a_library_on_eight_columns(table):
    swag = rw.SwagClassifier().fit(table[0].iloc[:, :8], table[1])
    assert len(swag.cv_) == 100
    assert swag.models_.count >= 5
    assert set(list(swag.models_.variable_counts())[:3]) == {"x0", "x1", "x2"}


def test_the_default_set_is_not_filled_up_with_bad_models(table):
    X = table[0].iloc[:, :10]
    swag = rw.SwagRegressor(max_size=2).fit(X, X["x0"] + 0.3 * table[0]["x19"])
    assert swag.models_.filter(uses=["x0"]).count == swag.models_.count >= 5


def test_a_rare_class_needs_no_other_scoring():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 40)))
    risk = X[0] + X[1] + 1.5 * rng.normal(size=400)
    swag = rw.SwagClassifier(max_size=1, alpha=0.05, cv=5).fit(X, risk > risk.quantile(0.95))
    assert swag.scoring_ == "Brier score"
    assert set(swag.screened_) == {0, 1}


def test_baselines(table):
    X, y = table
    swag = rw.SwagClassifier(max_size=1, cv=LeaveOneOut()).fit(X, y)
    assert swag.baseline_error_ == pytest.approx(
        np.mean([(y.drop(i).mean() - y[i]) ** 2 for i in y.index])
    )
    share = y.mean()
    deviance = -2 * len(y) * (share * np.log(share) + (1 - share) * np.log(1 - share))
    assert swag.set_params(scoring="aic").fit(X, y).baseline_error_ == pytest.approx(deviance + 2)
    X, y = load_diabetes(return_X_y=True)
    assert rw.SwagRegressor(max_size=1).fit(X, y).baseline_error_ == pytest.approx(
        y.var(), rel=0.02
    )


def test_separated_models_tie_and_padding_stays_out(table):
    X = table[0].iloc[:, :7].assign(twin=lambda X: 2 * X["x1"] + 1)
    swag = rw.SwagClassifier(max_size=4, scoring="aic").fit(X, X["x0"] + X["x1"] > 0)
    separated = swag.evaluated_.query("separated")
    assert (separated["error"] <= 2 * (separated["size"] + 1)).all()
    assert separated["size"].max() == 4
    pairs = {frozenset(["x0", "x1"]), frozenset(["x0", "twin"])}
    assert sets(separated.query("kept")) == pairs == sets(swag.models_.to_frame())
    assert swag.score(X, X["x0"] + X["x1"] > 0) == 1


def test_every_kind_of_cv_gives_the_same_folds(table):
    X, y = table
    kinds = [KFold(4), list(KFold(4).split(X)), KFold(4).split(X)]
    fits = [rw.SwagClassifier(max_size=2, cv=cv).fit(X, y) for cv in kinds]
    for swag in fits:
        pd.testing.assert_frame_equal(swag.evaluated_, fits[0].evaluated_)
        pd.testing.assert_frame_equal(swag.validate(X, y), fits[1].validate(), check_exact=True)


def test_default_folds_keep_groups_whole(table):
    groups = np.arange(90) // 3
    swag = rw.SwagClassifier(max_size=1).fit(*table, groups=groups)
    assert all(set(groups[train]).isdisjoint(groups[test]) for train, test in swag.cv_)
    for method in (swag.validate, swag.test):
        with pytest.raises(ValueError, match="groups"):
            method(*table)


@pytest.mark.parametrize("how", ["cancelled", "interrupted"])
def test_a_stopped_search_keeps_its_sizes_and_goes_on(table, how):
    def stop_at_three(progress):
        if progress.label.startswith("Models of size 3") and progress.done == 0:
            if how == "interrupted":
                raise KeyboardInterrupt
            job.cancel()

    swag = rw.SwagClassifier(max_size=4, n_candidates=30, cv=3, warm_start=True)
    with Job(report=stop_at_three) as job, pytest.warns(rw.Notice, match=how):
        swag.fit(*table)
    assert (swag.stopped_, swag.evaluated_["size"].max()) == (how, 2)
    assert how in repr(swag)
    assert how in repr(swag.models_)
    stages = []
    with Job(report=lambda progress: stages.append(progress.label)):
        swag.fit(*table)
    assert {stage for stage in stages if "size" in stage} == {
        f"Models of size {size} of 4" for size in (3, 4)
    }
    assert swag.stopped_ is None
    pd.testing.assert_frame_equal(swag.evaluated_, clone(swag).fit(*table).evaluated_)


def test_time_limit(table):
    with pytest.warns(rw.Notice, match="time_limit"):
        swag = rw.SwagClassifier(time_limit=0).fit(*table)
    assert set(swag.evaluated_["size"]) == {1}
    assert swag.score(*table) > 0.6
    with pytest.raises(TimeoutError, match="time_limit"):
        swag.set_params(scoring="f1").fit(*table)
    with pytest.raises(TimeoutError, match="reference model"):
        swag.set_params(estimator="forest", theta=0.1).fit(*table)


def test_the_compiler_is_not_on_the_clock(table, monkeypatch):
    now, finish = [0.0], Stepwise.finish

    def compiles(stepwise):
        now[0] += 1
        with event.trigger_event("numba:compiler_lock"):
            now[0] += 10
        return finish(stepwise)

    for module, name in ((running.time, "perf_counter"), (event, "timer")):
        monkeypatch.setattr(module, name, lambda: now[0])
    monkeypatch.setattr(Stepwise, "finish", compiles)
    assert rw.SwagClassifier(max_size=1).fit(*table).fit_seconds_ == 1


@pytest.mark.parametrize("change", ["y", "scoring", "cv"])
def test_warm_start_never_mixes_searches(table, change):
    X, y = table
    swag = rw.SwagClassifier(max_size=2, cv=3, warm_start=True).fit(X, y)
    swag.set_params(**{"scoring": {"scoring": "roc_auc"}, "cv": {"cv": 4}}.get(change, {}))
    y = X["x9"] > 0 if change == "y" else y
    with pytest.warns(rw.Notice, match="anew"):
        swag.fit(X, y)
    pd.testing.assert_frame_equal(swag.evaluated_, clone(swag).fit(X, y).evaluated_)


def test_says_when_the_screening_leaves_too_little(table):
    with pytest.warns(rw.Notice, match="only 1 variable passed"):
        rw.SwagClassifier(max_size=3, alpha=0.01, cv=3, scoring="neg_log_loss").fit(*table)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"alpha": 0}, "alpha"),
        ({"alpha": "best"}, "alpha"),
        ({"max_size": 2.5}, "max_size"),
        ({"n_candidates": 0}, "n_candidates"),
        ({"delta": 0.1, "theta": 0.1}, "one of them"),
        ({"estimator": "linear"}, "SwagRegressor"),
        ({"estimator": "logit"}, "'logistic'"),
        ({"estimator": dict}, "instance"),
        ({"scoring": "acc"}, "get_scorer_names"),
        ({"scoring": "squared_error"}, "regression"),
        ({"scoring": {(0, 2): 1}}, "true class"),
        ({"scoring": "aic", "estimator": "forest"}, "likelihood"),
        ({"scoring": "aic", "alpha": "test"}, "folds"),
        ({"scoring": "neg_log_loss", "estimator": LinearSVC()}, "probabilities"),
        ({"scoring": "roc_auc", "cv": LeaveOneOut()}, "every class"),
        ({"keep": ["nope"]}, "nope"),
        ({"keep": ["x0", "x1"], "max_size": 1}, "keep"),
        ({"costs": {"x0": -1}}, "x0"),
        ({"reference": "x0"}, "reference"),
        ({"time_limit": -1}, "time_limit"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
    ids=str,
)
def test_bad_settings_are_refused_by_name(table, settings, cause):
    with pytest.raises(ValueError, match=cause):
        rw.SwagClassifier(**settings).fit(*table)
