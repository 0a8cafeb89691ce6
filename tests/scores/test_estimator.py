import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import rashowidgets as rw
from rashowidgets.runtime.job import Job
from rashowidgets.scores import RiskScore, rules
from rashowidgets.scores.logistic import cell_design, fit_logistic
from tests.contracts import ClassifierContract, ModelSetContract

pytestmark = pytest.mark.filterwarnings("ignore::rashowidgets.Notice")


@pytest.fixture(scope="module")
def loans():
    X, y = rw.datasets.load_credit()
    return X[:700], y[:700]


class TestSearch(ClassifierContract):
    many_classes = False

    @pytest.fixture
    def search(self):
        return rw.RiskScoreClassifier(max_size=3, max_models=20)


@pytest.fixture(scope="module")
def fitted(loans):
    return rw.RiskScoreClassifier(max_models=30).fit(*loans).models_, loans[0][:60]


class TestSet(ModelSetContract):
    pass


def flags(seed, n_rows=400, n_columns=6):
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=(n_rows, 1))
    X = (rng.normal(size=(n_rows, n_columns)) + shared > rng.normal(size=n_columns) / 2) * 1
    odds = (X - X.mean(axis=0)) @ rng.normal(size=n_columns) - 0.7
    return pd.DataFrame(X), (rng.random(n_rows) < expit(odds)) * 1


def brute_force(X, y, size, most, signs):
    """The least loss of each set of columns, over all whole points, by plain Newton on the rows."""
    least = {}
    for columns in itertools.combinations(X, size):
        ranges = [
            [p for p in range(-most, most + 1) if p and p * signs.get(c, p) > 0] for c in columns
        ]
        totals = np.array(list(itertools.product(*ranges))) @ X[list(columns)].to_numpy().T
        design, line = np.stack([np.ones(totals.shape), totals], 1), np.zeros((len(totals), 1, 2))
        for _ in range(6):
            p = expit(line @ design)
            curvature = (design * p * (1 - p)) @ design.swapaxes(1, 2)
            line += (y - p) @ design.swapaxes(1, 2) @ np.linalg.inv(curvature)
        losses = np.logaddexp(0, (line @ design)[:, 0] * (1 - 2 * y)).mean(axis=1)
        least[columns] = losses[line[:, 0, 1] > 0].min(initial=np.inf)
    return least


@pytest.mark.parametrize(
    ("seed", "most", "monotone", "keep"),
    [
        (0, 2, {}, []),
        (1, 3, {}, []),
        (2, 1, {}, []),
        (3, 2, {0: 1, 1: -1, 2: 1}, []),
        (4, 2, {}, [5]),
    ],
)
def test_a_small_pool_is_that_of_brute_force(seed, most, monotone, keep):
    X, y = flags(seed)
    search = rw.RiskScoreClassifier(3, most, monotone, keep=keep, epsilon=0.04).fit(X, y)
    least = {(): log_loss(y, np.full(len(y), y.mean()))}
    for size in (1, 2, 3):
        least |= brute_force(X, y, size, most, monotone)
    least = {columns: loss for columns, loss in least.items() if set(keep) <= set(columns)}
    found = {model.variables: model.error for model in search.models_}
    best = min(least.values())
    assert search.models_[0].error == pytest.approx(best, abs=2e-5)
    assert found == pytest.approx({columns: least[columns] for columns in found}, abs=2e-4)
    assert max(found.values()) <= best + 0.0401
    due = [
        columns
        for columns, loss in least.items()
        if loss < best + 0.0399
        and all(
            least.get(less, 9) > loss + 5e-4
            for less in itertools.combinations(columns, max(len(columns) - 1, 0))
        )
    ]
    assert len(due) >= 2
    assert set(due) <= set(found)


def test_the_small_fits_are_scikit_learns():
    rng = np.random.default_rng(0)
    design, counts = cell_design(3), rng.integers(0, 30, (4, 2, 8)).astype(float)
    counts[1, :, 3] = 0
    coef, losses = fit_logistic(design[None], counts, np.zeros(2), rng.normal(0, 3, (4, 4)))
    X, y = np.tile(design[:, 1:], (2, 1)), np.repeat([0, 1], 8)
    for own, found, loss in zip(counts.reshape(4, -1), coef, losses, strict=True):
        plain = LogisticRegression(C=1e12, tol=1e-10).fit(X, y, own)
        np.testing.assert_allclose(found, np.r_[plain.intercept_, plain.coef_[0]], atol=1e-4)
        assert loss == pytest.approx(log_loss(y, plain.predict_proba(X), sample_weight=own))


def test_a_score_can_be_added_up_from_its_two_tables(loans):
    X, y = loans
    for score in rw.RiskScoreClassifier(max_points=3).fit(X, y).models_.sample(12):
        total = np.zeros(len(X), int)
        for name, rule, points in score.points.itertuples(index=False):
            verb, value = rule.removeprefix(f"{name} ").split(" ", 1)
            if verb == "is":
                holds = X[name].isna() if value == "missing" else X[name] == value
            else:
                holds = X[name] > float(value) if verb == ">" else X[name] <= float(value)
            assert 1 <= abs(points) <= 3
            total += points * holds.to_numpy()
        risks = score.risks.set_index("total")["probability"]
        assert risks.is_monotonic_increasing
        np.testing.assert_allclose(score.predict_proba(X)[:, 1], risks[total])
        assert score.error == pytest.approx(log_loss(y, risks[total]))
        seen = score.calibration(X, y).set_index("total")["observed"].dropna()
        np.testing.assert_allclose(seen, (y == "good").groupby(total).mean())


def test_risks_leave_out_totals_that_cannot_occur():
    age = np.tile(np.arange(20, 80), 10)
    y = np.random.default_rng(0).random(600) < np.select([age > 65, age > 40], [0.9, 0.5], 0.1)
    search = rw.RiskScoreClassifier(cuts={"age": [40, 65]}).fit(pd.DataFrame({"age": age}), y)
    assert search.models_[0].points["rule"].tolist() == ["age <= 40", "age > 65"]
    assert len(search.models_[0].risks) == 3


def test_every_score_obeys_keep_monotone_and_cuts(loans):
    X, y = loans
    monotone = {"Seniority": -1, "Income": 1, "Age": -1}  # the first goes against the data
    search = rw.RiskScoreClassifier(
        monotone=monotone, keep=["Marital", "Age"], cuts={"Income": [100, 200]}, max_models=40
    ).fit(X, y)
    assert search.models_.count == 40
    for score in search.models_:
        assert {"Marital", "Age"} <= set(score.variables)
        assert {r.rule.split()[-1] for r in score.rules if r.variable == "Income"} <= {
            "100",
            "200",
            "missing",
        }
        for name, direction in monotone.items():
            swept = X.iloc[[0] * 100].assign(**{name: np.arange(100) ** 1.3})
            assert (direction * np.diff(score.predict_proba(swept)[:, 1]) >= 0).all()


def test_the_pool_has_a_score_without_each_variable_of_the_best(loans):
    models = rw.RiskScoreClassifier(epsilon=0.2, max_models=20).fit(*loans).models_
    assert all(models.filter(avoids=[name]).count for name in models[0].variables)
    rule, count = next(iter(models.rule_counts().items()))
    assert models.filter(uses_rules=[rule]).count == count == (models.points()[rule] != 0).sum()
    assert models.filter(avoids_rules=rule).count == 20 - count
    with pytest.raises(ValueError, match="No score has the rule 'Age > 1'"):
        models.filter(avoids_rules=["Age > 1"])


def test_a_rule_that_is_never_wrong_stands_alone():
    X, _ = flags(0)
    best = rw.RiskScoreClassifier().fit(X, X[2]).models_[0]
    assert (best.variables, best.rule_points) == ((2,), (1,))
    assert 0.99 < best.risks["probability"].max() < 1


@pytest.mark.parametrize("settings", [{"monotone": {"x": -1}}, {"cuts": {"x": [99]}}])
def test_without_a_useful_rule_the_score_is_the_base_rate(settings):
    X = pd.DataFrame({"x": np.arange(40) // 2})
    (score,) = rw.RiskScoreClassifier(**settings).fit(X, X["x"] >= 15).models_
    assert score.points.empty
    assert score.risks.values.tolist() == [[0, pytest.approx(0.25, abs=0.005)]]


def test_monotone_may_name_a_column_that_is_constant_in_these_rows(loans):
    X, y = loans
    search = rw.RiskScoreClassifier(max_size=1, monotone={"Visits": 1})
    with pytest.warns(rw.Notice, match="Visits"):
        assert search.fit(X.assign(Visits=0), y).models_[0].size == 1
    assert search.validate(cv=2)["error"].notna().all()  # whose folds never get that column
    resampled = rw.audit(search, X, y).importance_distribution(n_resamples=2)  # nor do these
    assert len(resampled.draws)


def test_whole_weights_are_repeated_rows_and_survey_weights_have_no_scale(loans):
    X, y = loans
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    search, rows = rw.RiskScoreClassifier(max_models=50), np.arange(len(X)).repeat(weights)
    for one, other in [
        ((X, y, None, weights), (X.iloc[rows], y.iloc[rows])),
        ((X, y, None, weights + 0.5), (X, y, None, (weights + 0.5) * 1000)),
    ]:
        pd.testing.assert_frame_equal(
            *(search.fit(*given).models_.to_frame() for given in (one, other))
        )


def test_a_stopped_search_keeps_what_it_has_and_says_so(loans):
    with pytest.warns(rw.Notice, match="time_limit"):
        search = rw.RiskScoreClassifier(time_limit=0).fit(*loans)
    assert search.models_[0].size == 1
    assert "time_limit, with scores of up to 1 rule" in repr(search)
    assert "not exhaustive" in repr(search.models_)
    job = Job(report=lambda progress: progress.done >= 2 and job.cancel())
    with job, pytest.warns(rw.Notice, match="was cancelled"):
        search.set_params(time_limit=None).fit(*loans)
    assert search.models_[0].size <= 2


def test_too_many_rules_are_screened_aloud(loans, monkeypatch):
    monkeypatch.setattr(rules, "MAX_RULES", 40)
    search = rw.RiskScoreClassifier(keep="Age").fit(*loans)
    assert len(search.rules_) == 40
    assert "strongest alone" in repr(search)
    assert {"Records", "Age"} <= set(search.models_[0].variables)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"max_size": 11}, "max_size.*1 to 10"),
        ({"max_points": 0}, "max_points"),
        ({"epsilon": -1}, "epsilon"),
        ({"monotone": ["Age"]}, "monotone must be a dict"),
        ({"monotone": {"Age": "up"}}, r"monotone\['Age'\].*'up'"),
        ({"monotone": {"Home": 1}}, "no order"),
        ({"monotone": {"Height": 1}}, "no variable 'Height'"),
        ({"keep": ["Age", "Home"], "max_size": 1}, "more rules than max_size"),
        ({"keep": ["Age"], "cuts": {"Age": [200]}}, "no rule on it"),
        ({"keep": ["Seniority"], "monotone": {"Seniority": -1}, "max_size": 1}, "against monotone"),
    ],
)
def test_refusals(loans, settings, cause):
    with pytest.raises(ValueError, match=cause):
        rw.RiskScoreClassifier(**settings).fit(*loans)


def test_scores_are_a_labeling_committee(loans):
    X, y = loans
    learner = rw.ActiveLearner(X, ["bad", "good"], committee="scores", path=":memory:")
    for row in range(40):
        learner.teach(row, y[row])
    (row,) = learner.query(1)
    assert row >= 40
    assert isinstance(learner.models[0], RiskScore)
