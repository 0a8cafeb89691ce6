"""The audit on real searches and on what users bring."""

import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_info, threadpool_limits

import rashowidgets as rw
from rashowidgets.multiplicity import SideBySide
from rashowidgets.multiplicity.variables import importance
from rashowidgets.runtime.blas import one_blas_thread
from rashowidgets.runtime.job import Job, Stopped
from tests.multiplicity import cases as brute
from tests.multiplicity.boston import TEST, TRAIN, X, Y
from tests.multiplicity.cases import noisy_rows, random_case

pytestmark = pytest.mark.filterwarnings("error::rashowidgets.Notice")


def test_trees_are_exact_on_the_graph_and_bounded_elsewhere(trees):
    assert 100 < trees.count < 5000
    part, whole = (
        rw.audit(trees, *TEST, max_models=10),
        rw.audit(trees, *TEST, sensitive=TEST[0].rm > 6),
    )
    differs = brute.conflicts(trees, trees.schema.rows(TEST[0]), trees[0])
    assert part.ambiguity == whole.ambiguity == differs.any(axis=0).mean()
    assert part.discrepancy == whole.discrepancy == differs.mean(axis=1).max()
    np.testing.assert_allclose(part.rows["disagreement"], differs.mean(axis=0))
    pd.testing.assert_series_equal(part.curves["ambiguity"], whole.curves["ambiguity"])
    for row in np.flatnonzero(differs.any(axis=0))[:10]:
        rival = part.rivals(row)[1]
        assert rival.objective == trees[int(differs[:, row].argmax())].objective
        assert rival.predict(TEST[0])[row] != part.rows["reference"].iloc[row]

    bounds, truth = part.reliance, whole.reliance.loc[part.reliance.index]
    assert (bounds["low"] >= truth["low"]).all()
    assert (bounds["high"] <= truth["high"]).all()
    assert (bounds["high"] < truth["high"]).any()
    pd.testing.assert_series_equal(bounds["share"], truth["share"])
    assert (part.rows["capacity"] <= whole.rows["capacity"] + 1e-12).all()
    assert set(whole.basis) == {"exact"}
    assert part.basis["ambiguity"] == "exact"
    assert part.basis["capacity"].startswith("lower bound, from the best ")
    assert f"of {trees.count:,} models" in repr(part)
    assert "covers the whole set" in repr(whole)


class Endless(rw.ModelSet):
    """10**20 models that can be built by rank, and nothing more."""

    count = 10**20

    def __init__(self, models):
        super().__init__(models.origin)
        self._models = models

    def _model(self, rank):
        return self._models[rank * self._models.count // self.count]


@pytest.mark.parametrize("n_classes", [0, 3])
def test_a_set_that_cannot_be_listed_gives_bounds_and_says_so(n_classes):
    models, X, y, groups = random_case(0, n_classes)
    report = rw.audit(Endless(models), X, y, sensitive=groups, max_models=8)
    truth = rw.audit(models, X, y)
    assert 0 < report.discrepancy <= report.ambiguity <= truth.ambiguity
    assert not report.exact.any()
    assert not report.fairness["exact"].any()
    assert not report.curves[["count_exact", "patterns_exact", "ambiguity_exact"]].any(axis=None)
    assert "at least" in repr(report)
    assert "100,000,000,000,000,000,000" in repr(report)


@pytest.mark.filterwarnings("ignore:.*are copies")
def test_trees_past_64_bits():
    rng = np.random.default_rng(0)
    bits = rng.integers(2, size=(200, 4))
    X, y = pd.DataFrame(np.repeat(bits, 18, axis=1)), bits.sum(axis=1) % 2
    with warnings.catch_warnings(action="ignore"):  # with so many equal columns, rows look copied
        trees = rw.RashomonTreeClassifier(regularization=0.001, epsilon=0).fit(X, y).models_
    assert trees.count > 10**20
    new = pd.DataFrame(np.repeat(bits[:12], 18, axis=1))
    new.iloc[:3, 0] ^= 1  # one copy of a variable now contradicts the others
    report = rw.audit(trees, new.set_axis(range(200, 212)), y[:12], max_models=20)
    assert report.rows["ambiguous"].tolist() == [True] * 3 + [False] * 9
    assert report.exact["ambiguity"]
    assert report.curves["count"].iloc[-1] == report.preview(0).listing.total == trees.count
    app = rw.explore(report)
    assert f"{trees.count:,} good models" in app.header.headline
    assert app.dispute.verdicts.frame["Predicts"].nunique() == 2
    app.figure().draw_without_rendering()
    app.close()


@pytest.mark.parametrize(
    "search",
    [rw.SwagClassifier(max_size=3), rw.ProjectionClassifier(max_size=2)],
    ids=["swag", "projection"],
)
def test_searches_on_text_and_missing_cells(search):
    X, y = rw.datasets.load_credit()
    X = X[["Seniority", "Home", "Income", "Records", "Marital"]]
    with warnings.catch_warnings(action="ignore"):
        models = search.fit(X[:300], y[:300]).models_
    X, y = X[300:400], y[300:400]
    report = rw.audit(search, X, y, sensitive=["Records", "Marital"], n_repeats=1)
    assert report.ambiguity == brute.conflicts(models, X, models[0]).any(axis=0).mean()
    for name in models[-1].variables:
        expected = brute.importance(models[-1], X, y, name, importance.shuffles(100, 1, 0))
        tolerance = 2e-4 if isinstance(search, rw.ProjectionClassifier) else 1e-9
        assert report.cloud[name].iloc[-1] == pytest.approx(expected, abs=tolerance)
    assert (
        report.by_group().loc["no, married", "rows"] == (X.Records + X.Marital == "nomarried").sum()
    )


def test_a_parameter_search_of_pipelines_gets_raw_cells():
    X, y = rw.datasets.load_credit()
    X = X[["Seniority", "Records", "Time"]].astype({"Records": "category"})
    encoder = make_column_transformer((OneHotEncoder(), ["Records"]), remainder="passthrough")
    grid = {"decisiontreeclassifier__max_depth": [1, 3]}
    search = GridSearchCV(
        make_pipeline(encoder, DecisionTreeClassifier(random_state=0)), grid, cv=2
    )
    models = rw.ModelSet.from_estimators(search.fit(X[:400], y[:400]), X[:400], y[:400])
    report = rw.audit(models, X[400:600], y[400:600], n_repeats=1)
    orders = importance.shuffles(200, 1, 0)
    expected = [brute.importance(m, X[400:600], y[400:600], "Records", orders) for m in models]
    np.testing.assert_allclose(report.cloud["Records"], expected)
    assert (
        report.what_if(0, {"Records": "yes"})["high"] < report.what_if(0, {"Records": "no"})["high"]
    )


def test_the_reference_may_come_from_elsewhere(trees):
    deployed = LogisticRegression(max_iter=500).fit(X[["rm", "lstat"]], Y)
    report, models = rw.audit(trees[:20], *TEST, reference=deployed), trees[:20]
    own = deployed.predict(TEST[0][["rm", "lstat"]])
    assert report.ambiguity == (models.predictions(TEST[0]) != own).any(axis=0).mean()
    assert set(report.reliance.query("reference != 0").index) == {"rm", "lstat"}
    assert report.within(0).reference is report.reference
    assert "with the main model" in repr(report)
    assert rw.audit(models, *TEST, reference=3).reference == models[3]
    with pytest.raises(ValueError, match="same target"):
        rw.audit(models, *TEST, reference=Ridge().fit(X, X["rm"]))


def test_training_rows_are_recognized(trees):
    shuffled = TRAIN[0].sample(frac=1, random_state=0)
    for rows in [TRAIN, (shuffled.to_numpy(), Y[shuffled.index].tolist()), (X[:40:2], Y[:40:2])]:
        with pytest.warns(rw.Notice, match="on the training rows"):
            assert "training rows" in repr(rw.audit(trees[:3], *rows))
    with pytest.warns(rw.Notice, match="50% are training rows"):
        rw.audit(trees[:3], X, Y)
    assert "training" not in repr(rw.audit(trees[:3], *TEST))


@pytest.mark.parametrize("width", [1, 4])
def test_new_rows_of_a_coarse_table_are_not_taken_for_training_rows(width):
    X = np.random.default_rng(0).integers(2, size=(400, width))
    y = X[:, 0]
    models = rw.RashomonTreeClassifier(max_depth=1).fit(X[:200], y[:200])
    assert not rw.audit(models, X[200:], y[200:]).warning
    with pytest.warns(rw.Notice, match="training rows"):
        rw.audit(models, X[:150], y[:150])


def test_rows_that_only_ranked_the_users_models_are_not_called_training_rows():
    fitted = {"tree": DecisionTreeClassifier(max_depth=2).fit(*TRAIN)}
    assert rw.audit(fitted, *TEST).warning.startswith("These rows ranked the models. If")
    models = rw.ModelSet.from_estimators(fitted, *TEST)
    assert not rw.audit(models, *TRAIN).warning
    assert SideBySide({"own": models}).error_name == "Brier score on the given rows"


def test_rows_without_a_target_or_a_group():
    models, X, y, groups = random_case(2, 2)
    known = np.arange(len(y)) > 4
    with pytest.warns(rw.Notice) as notices:
        report = rw.audit(models, X, y.where(known), sensitive=np.where(groups, groups, np.nan))
    assert ["5 rows without y" in str(n.message) for n in notices] == [True, False]
    assert report.ambiguity == rw.audit(models, X, y).ambiguity
    assert report.rows["observed"].isna().tolist() == (~known).tolist()
    pd.testing.assert_frame_equal(report.cloud, rw.audit(models, X[known], y[known]).cloud)
    both = known & (groups > 0)
    expected = rw.audit(models, X[both], y[both], sensitive=groups[both]).fairness
    pd.testing.assert_series_equal(report.fairness["high"], expected["high"])


def test_other_containers_later_edits_and_pickling(trees):
    models, mine = trees[:30], TEST[0].copy()
    expected, report = rw.audit(models, *TEST), rw.audit(models, mine, TEST[1])
    mine.loc[:, "rm"] = 0.0
    for rows in [pl.from_pandas(TEST[0]), TEST[0].to_numpy(), TEST[0].iloc[:, ::-1].assign(more=1)]:
        pd.testing.assert_frame_equal(
            rw.audit(models, rows, TEST[1].tolist()).cloud, expected.cloud
        )
    assert repr(pickle.loads(pickle.dumps(report))) == repr(expected)
    assert repr(pickle.loads(pickle.dumps(expected)).within(0)) == repr(expected.within(0))
    assert expected.fairness.empty


def test_one_row_one_model_and_no_variable():
    leaf = rw.RashomonTreeClassifier(regularization=0.5, epsilon=0).fit(*TRAIN).models_
    report = rw.audit(leaf, X[1:2], Y[1:2])
    assert (report.ambiguity, report.discrepancy, report.rows["capacity"].item()) == (0, 0, 1)
    assert report.cloud.shape == (1, 0)
    assert report.explain(0).pushes.empty
    assert "one model" in repr(report)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_model_without_probabilities_shows_none_and_spoils_none(n_classes):
    X, y = noisy_rows(np.random.default_rng(0), 200, 1)
    y = y + (n_classes - 2) * (X["x1"] > 0)
    train, test = (X[:100], y[:100]), (X[100:], y[100:])
    fitted = {C: LogisticRegression(C=C).fit(*train) for C in (0.05, 1)}
    svm = {"svm": LinearSVC().fit(*train)}
    plain, mixed = (rw.audit(e, *test, reference=fitted[1]) for e in (fitted, fitted | svm))
    ranges = ["low", "high", "capacity"]
    pd.testing.assert_frame_equal(mixed.rows[ranges], plain.rows[ranges])
    is_svm = mixed.listing.frame["name"] == "svm"
    curves = mixed.partial_dependence("x0")
    assert curves[is_svm].isna().all(axis=None)
    np.testing.assert_allclose(curves.mean(), plain.partial_dependence("x0").mean())
    assert (plain.evidence.loss, mixed.evidence.loss) == ("brier", "error")
    assert "leave out 1 model" in repr(mixed)

    against = rw.audit(fitted, *test, reference=svm["svm"])
    found = against.explain(int(against.rows["disagreement"].argmax()))
    assert found.verdicts["score"].isna().tolist() == [True, False]
    assert found.pushes[[0, 1]].isna().all().tolist() == [True, False]

    alone = rw.audit(svm, *test)
    assert alone.rows[ranges].isna().all(axis=None)
    for value, share in alone.partial_dependence("x0", label=1).iloc[0].items():
        assert share == pytest.approx((svm["svm"].predict(test[0].assign(x0=value)) == 1).mean())
    for report in (mixed, against, alone):
        app = rw.explore(report)
        app.figure().draw_without_rendering()
        assert not app.header.problem
        assert (app.dispute.verdicts.frame.shape[1] == 4) == (report is alone)
        app.close()


def test_names_stay_text():
    X = TRAIN[0].rename(columns={"rm": "<b>rm</b>"})
    trees = rw.RashomonTreeClassifier(max_depth=1).fit(X, TRAIN[1])
    page = rw.audit(trees, TEST[0].set_axis(X.columns, axis=1), TEST[1])._repr_html_()
    assert "&lt;b&gt;rm" in page
    assert "<b>" not in page


def test_a_stopped_measure_can_be_asked_for_again():
    models, X, y, _ = random_case(0, 2)
    report = rw.audit(models, X, y)
    with pytest.raises(Stopped), Job(time_limit=0):
        _ = report.reliance
    pd.testing.assert_frame_equal(report.reliance, rw.audit(models, X, y).reliance)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sensitive": "sex"}, "no column of X"),
        ({"sensitive": "rm"}, "pd.qcut"),
        ({"sensitive": np.ones(253)}, "fewer than two groups"),
        ({"sensitive": np.ones(5)}, "253 rows"),
        ({"margin": 0.1}, "margin is for regression"),
        ({"positive": "maybe"}, "'high', 'low'"),
        ({"loss": "auc"}, "'error', 'brier'"),
        ({"n_repeats": 0}, "n_repeats"),
        ({"max_models": 1.5}, "max_models"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"reference": "best"}, "reference must be"),
        ({"X": TEST[0].drop(columns="rm")}, "missing column 'rm'"),
        ({"X": X[:0], "y": Y[:0]}, "no rows"),
        ({"y": TEST[1][::-1]}, "ambiguous"),
        ({"y": TEST[1] + " risk"}, "know only"),
        ({"y": [None] * 253}, "missing in every row"),
        ({"models": rw.RashomonTreeClassifier()}, "Fit the search"),
    ],
)
def test_refusals(trees, settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rw.audit(**{"models": trees[:5], "X": TEST[0], "y": TEST[1]} | settings)


def test_overlapping_audits_give_blas_its_threads_back():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2):
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert 1 in threads()
        second.__exit__(None, None, None)
        assert threads() == {2}


def test_an_empty_set_is_refused(trees):
    with pytest.raises(ValueError, match="empty"):
        rw.audit(trees[:0], *TEST)


def test_sets_side_by_side(trees):
    stumps = rw.RashomonTreeClassifier(max_depth=1, epsilon=0.1).fit(*TRAIN).models_
    found = SideBySide({"stumps": stumps, ("deep", 3): trees[:40]}, TEST)
    for line, (name, models) in enumerate(found.sets.items()):
        errors = [brute.loss(model, *TEST, "brier") for model in models]
        rate = np.median([brute.loss(model, *TEST) for model in models])
        expected = [models.count, errors[0], *np.quantile(errors, [0, 0.5, 1]), rate, "exact"]
        assert found.summary.iloc[line].tolist() == pytest.approx(expected)
        assert found.members[name] == list(models)
        assert found.shares.iloc[:, line]["rm"] == np.mean(["rm" in m.variables for m in models])
    with pytest.raises(ValueError, match="same target"):
        SideBySide({"trees": trees, "other": random_case(0, 0).models})
