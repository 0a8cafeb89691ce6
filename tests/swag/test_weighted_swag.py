import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import f1_score, mean_squared_error
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rashowidgets as rw

pytestmark = pytest.mark.filterwarnings("ignore::rashowidgets.runtime.notices.Notice")

N = 240
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(N, 3)), columns=list("abc"))
RAW = X.assign(c=X["c"].mask(X["c"] > 1), level=pd.Categorical(rng.integers(0, 4, N)))
LATENT = X["a"] - 0.5 * X["b"] + rng.normal(size=N)
EXPOSURE = rng.lognormal(3, 1, N)
TARGETS = {
    "values": LATENT,
    "counts": pd.Series(rng.poisson(EXPOSURE * np.exp(0.5 * X["a"] - 3))),
    "two": (LATENT > 0.5).astype(int),
    "three": pd.qcut(LATENT, 3, labels=False),
}
COUNTS, SURVEY = rng.integers(0, 4, N), rng.lognormal(6, 0.7, N)


def search(estimator, target, **settings):
    kind = rw.SwagClassifier if target in ("two", "three") else rw.SwagRegressor
    return kind(estimator, **{"max_size": 2, "cv": 3, "n_jobs": 1} | settings)


def errors(swag):
    return swag.evaluated_.set_index("variables")["error"].sort_index()


def assert_equals_repeated_rows(swag, table, y, tolerance):
    def outcome():
        return (
            errors(swag),
            swag.baseline_error_,
            getattr(swag, "predict_proba", swag.predict)(table),
        )

    swag.fit(table.loc[table.index.repeat(COUNTS)], y.repeat(COUNTS))
    expected = outcome()
    swag.fit(table, y, sample_weight=COUNTS)
    for found, wanted in zip(outcome(), expected, strict=True):
        np.testing.assert_allclose(found, wanted, tolerance, tolerance)


@pytest.mark.parametrize(
    ("estimator", "target", "scoring", "tolerance"),
    [
        ("linear", "values", None, 1e-8),
        ("linear", "values", "bic", 1e-8),
        ("linear", "values", "r2", 1e-8),
        ("lasso", "values", "absolute_error", 1e-8),
        ("poisson", "counts", "poisson_deviance", 1e-6),
        ("poisson", "counts", "aic", 1e-6),
        ("logistic", "two", "roc_auc", 1e-6),
        ("logistic", "two", "bic", 1e-6),
        ("logistic", "three", None, 1e-6),
        ("lasso", "two", "log_loss", 1e-5),
        ("linear_svm", "two", None, 3e-3),
        ("rbf_svm", "two", None, 3e-3),
        (make_pipeline(StandardScaler(), Ridge(30)), "values", None, 1e-8),
    ],
)
def test_counts_equal_repeated_rows(estimator, target, scoring, tolerance):
    swag = search(estimator, target, scoring=scoring)
    assert_equals_repeated_rows(swag, RAW, TARGETS[target], tolerance)


@pytest.mark.parametrize(
    ("estimator", "target"), [("linear", "values"), ("logistic", "two"), ("logistic", "three")]
)
def test_so_do_they_with_many_levels(estimator, target):
    table = X[["a"]].assign(level=pd.Categorical(np.arange(N) % 30))
    assert_equals_repeated_rows(search(estimator, target), table, TARGETS[target], 1e-4)


@pytest.mark.parametrize("cv", [None, 3])
def test_a_forest_follows_the_weights(cv):
    """The same rows with both labels: only the weights say which is likelier."""
    side = np.arange(N) % 2
    y, table = np.arange(N) // 2 % 2, pd.DataFrame({"side": side})
    weights = np.where(y == side, 0.9, 0.1)
    swag = search("forest", "two", cv=cv).fit(table, y, sample_weight=weights)
    np.testing.assert_allclose(swag.predict_proba(table[:2])[:, 1], [0.1, 0.9], atol=0.02)
    assert swag.models_[0].error == pytest.approx(0.09, abs=0.01)


@pytest.mark.parametrize(
    ("estimator", "target", "plain"),
    [
        ("linear", "values", LinearRegression()),
        ("poisson", "counts", PoissonRegressor(alpha=0, tol=1e-10)),
        ("logistic", "two", LogisticRegression(tol=1e-10)),
    ],
)
def test_survey_weights_give_the_weighted_fits_of_scikit_learn(estimator, target, plain):
    y, folds = TARGETS[target], list(KFold(3).split(X))
    weights = SURVEY * SURVEY.sum() / (SURVEY @ SURVEY)

    def predict(train, test):
        scaled = StandardScaler().fit(X.iloc[train], sample_weight=weights[train]).transform(X)
        plain.fit(scaled[train], y[train], sample_weight=weights[train])
        is_two = target == "two"
        return plain.predict_proba(scaled[test])[:, 1] if is_two else plain.predict(scaled[test])

    model = search(estimator, target, cv=folds).fit(X, y, sample_weight=SURVEY).full_model()
    found = model.predict_proba(X)[:, 1] if target == "two" else model.predict(X)
    np.testing.assert_allclose(found, predict(X.index, X.index), 1e-5)
    by_fold = [
        mean_squared_error(y[test], predict(train, test), sample_weight=SURVEY[test])
        for train, test in folds
    ]
    assert model.error == pytest.approx(np.mean(by_fold), 1e-5)


def test_a_level_that_every_training_row_has_gets_no_slope():
    table = X[["a"]].assign(level=np.where(X.index == 0, "odd", "usual"))
    swag = search("linear", "values", cv=[(X.index[1:], [0])], keep=["a"])
    found = swag.fit(table, LATENT, sample_weight=SURVEY).full_model().error
    plain = LinearRegression().fit(X[["a"]][1:], LATENT[1:], SURVEY[1:])
    assert found == pytest.approx((plain.predict(X[["a"]])[0] - LATENT[0]) ** 2)


def test_an_offset_gives_the_maximum_likelihood_rates():
    y, offset, design = TARGETS["counts"], np.log(EXPOSURE), np.c_[np.ones(N), X["a"]]

    def loss(beta):
        return -COUNTS @ stats.poisson.logpmf(y, np.exp(design @ beta + offset))

    best = optimize.minimize(loss, [-3, 0], method="Nelder-Mead", tol=1e-10)
    swag = search("poisson", "counts", scoring="aic", max_size=1)
    model = swag.fit(X, y, sample_weight=COUNTS, offset=offset).models_[0]
    assert model.error == pytest.approx(2 * best.fun + 4)
    np.testing.assert_allclose(swag.predict(X), np.exp(design @ best.x), 1e-6)
    np.testing.assert_allclose(swag.predict(X, offset=offset), swag.predict(X) * EXPOSURE)
    tested = swag.test_errors(X, y, sample_weight=SURVEY, offset=offset)["test_error"][0]
    assert tested == pytest.approx(np.average((model.predict(X, offset) - y) ** 2, weights=SURVEY))
    with pytest.raises(ValueError, match="fitted with an offset"):
        swag.test_errors(X, y)


def test_exposure_alone_is_no_finding():
    y = np.random.default_rng(1).poisson(EXPOSURE / 10)
    table = X.assign(a=np.log(EXPOSURE))
    swag = search("poisson", "counts", scoring="poisson_deviance", max_size=1)
    assert swag.fit(table, y).validate()["beats_baseline"].all()
    validated = swag.fit(table, y, offset=np.log(EXPOSURE)).validate()
    assert not validated["beats_baseline"].any()
    assert validated["error"][0] == pytest.approx(1.1, abs=0.2)
    assert swag.baseline_error_ == pytest.approx(validated["baseline_error"][0], rel=0.05)
    assert swag.test(n_permutations=19).p_value > 0.05


def test_survey_weights_leave_a_standard_error_true_to_the_spread():
    found = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        x, noise, weights = *rng.normal(size=(2, 200)), np.rint(rng.lognormal(8, 0.7, 200))
        swag = rw.SwagRegressor(max_size=1, cv=2, n_jobs=1)
        validated = swag.validate(x[:, None], x + noise, sample_weight=weights, cv=3)
        found.append(validated.loc[0, ["error", "error_se"]].astype(float))
    error, se = np.transpose(found)
    assert 0.8 < se.mean() / error.std() < 1.5


def test_the_scale_of_survey_weights_changes_nothing():
    one, other = (
        search("logistic", "two", scoring="bic").fit(X, TARGETS["two"], sample_weight=SURVEY * k)
        for k in (1e-6, 1e3)
    )
    np.testing.assert_allclose(errors(one), errors(other))


def test_warm_start_sees_new_weights():
    swag = search("linear", "values", warm_start=True, cv=KFold(3)).fit(X, LATENT)
    with pytest.warns(rw.Notice, match="begins anew"):
        swag.fit(X, LATENT, sample_weight=SURVEY)
    with pytest.raises(ValueError, match="Pass sample_weight here too"):
        swag.validate(X, LATENT)


def test_what_would_ignore_weights_or_offsets_is_refused():
    y = TARGETS["two"]
    with pytest.raises(ValueError, match="KNeighborsClassifier takes no sample_weight"):
        search(make_pipeline(KNeighborsClassifier()), "two").fit(X, y, sample_weight=SURVEY)
    with pytest.raises(ValueError, match="scoring takes no sample_weight"):
        search("logistic", "two", scoring=lambda y, p: f1_score(y, p)).fit(X, y, None, SURVEY)
    with pytest.raises(ValueError, match="offset is for counts"):
        search("linear", "values").fit(X, y, offset=X["a"])
    with pytest.raises(ValueError, match="offset is for counts"):
        search("linear", "values").fit(X, y).predict(X, offset=X["a"])


def test_validate_equals_refitting_by_hand():
    y, given = TARGETS["counts"], {"sample_weight": SURVEY, "offset": np.log(EXPOSURE)}
    swag, by_fold = search("poisson", "counts", max_size=1), []
    for train, test in KFold(3).split(X):
        swag.fit(X.iloc[train], y[train], **{name: own[train] for name, own in given.items()})
        predicted = swag.models_[0].predict(X.iloc[test]) * EXPOSURE[test]
        by_fold.append(mean_squared_error(y[test], predicted, sample_weight=SURVEY[test]))
    validated = swag.validate(X, y, cv=KFold(3), **given)
    assert validated["error"][0] == pytest.approx(np.mean(by_fold))
