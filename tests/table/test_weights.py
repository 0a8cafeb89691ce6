import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from rashowidgets.runtime.notices import Notice
from rashowidgets.solvers.folds import pack_folds
from rashowidgets.solvers.metrics import Metric
from rashowidgets.table import Table
from rashowidgets.table.design import medians
from rashowidgets.table.folds import make_folds
from rashowidgets.table.weights import mean_and_se, weighted_quantiles

pytestmark = pytest.mark.filterwarnings("ignore::rashowidgets.runtime.notices.Notice")

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(120, 4)), index=np.arange(120) + 500)
y = rng.integers(0, 2, 120)
COUNTS = rng.integers(0, 5, 120)
SURVEY = rng.lognormal(size=120)


@pytest.mark.parametrize(
    ("weights", "words"),
    [
        (np.r_[-1, SURVEY[1:]], "negative in 1 row"),
        (np.r_[np.nan, SURVEY[1:]], "missing"),
        (np.r_[np.inf, SURVEY[1:]], "infinite"),
        (SURVEY[1:], "120 rows but sample_weight has 119"),
        (0 * SURVEY, "zero in every row"),
        (["heavy"] * 120, "numbers, not 'heavy'"),
        (pd.Series(SURVEY, X.index[::-1]), "different order"),
        (pd.Series(SURVEY, X.index + 1), "other index labels"),
    ],
)
def test_bad_weights_are_refused(weights, words):
    with pytest.raises(ValueError, match=words):
        Table.from_data(X, y, sample_weight=weights)


def test_an_exposure_is_not_taken_for_its_logarithm():
    with pytest.raises(ValueError, match=r"np\.log"):
        Table.from_data(X, y, "regression", offset=np.full(120, 365))


def test_rows_without_weight_or_target_are_dropped_and_the_rest_stay_aligned():
    labels = np.where(COUNTS == 0, 7.0, y)  # a class that only weightless rows have
    weights = COUNTS.astype(float)
    labels[:10], weights[:5] = np.nan, np.nan
    with pytest.warns(Notice) as shown:
        table = Table.from_data(X, labels, sample_weight=weights, offset=X[0])
    assert "10 rows with a missing target" in str(shown[0].message)
    assert "counts of repeated rows" in str(shown[1].message)
    kept = (COUNTS > 0) & (np.arange(120) >= 10)
    assert table.schema.classes.tolist() == [0, 1]
    assert table.used.tolist() == kept.tolist()
    part = table.take(np.array([5, 2]))
    assert part.weights.tolist() == COUNTS[kept][[5, 2]].tolist()
    assert part.rows().take([1]).offset == part.values[1, 0]


def test_survey_weights_add_no_data():
    kish = SURVEY.sum() ** 2 / (SURVEY**2).sum()
    for weights in (SURVEY, SURVEY * 1e-200, np.rint(SURVEY * 5000)):
        assert Table.from_data(X, y, sample_weight=weights).n_effective == pytest.approx(kish, 1e-3)
    for constant in (0.3, 1, 10, 4900):
        assert Table.from_data(X, y, sample_weight=np.full(120, constant)).weights is None
    assert Table.from_data(X, y, sample_weight=COUNTS).n_effective == COUNTS.sum()


@pytest.mark.parametrize("by_content", [False, True])
def test_counts_get_the_folds_of_repeated_rows(by_content):
    order = rng.permutation(120) if by_content else np.arange(120)
    weighted = Table.from_data(X.iloc[order], y[order], sample_weight=COUNTS[order])
    repeated = Table.from_data(X.loc[X.index.repeat(COUNTS)], y.repeat(COUNTS))
    first, second = (
        [set(table.index[test]) for _, test in make_folds(table, by_content=by_content)]
        for table in (weighted, repeated)
    )
    assert first == second


def test_weighted_quantiles_are_those_of_repeated_rows():
    levels = np.linspace(0, 1, 41)
    expected = np.quantile(SURVEY.repeat(COUNTS), levels, method="averaged_inverted_cdf")
    np.testing.assert_allclose(weighted_quantiles(SURVEY, levels, COUNTS), expected)
    values = X.mask(X > 1).to_numpy()
    np.testing.assert_allclose(medians(values, COUNTS), np.nanmedian(values.repeat(COUNTS, 0), 0))


def test_the_standard_error_of_a_weighted_mean_matches_its_spread():
    means, errors = mean_and_se(rng.normal(size=(4000, 120)), 1000 * SURVEY)
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(means.std(), rel=0.07)


@pytest.mark.parametrize(
    ("name", "plain"),
    [
        ("brier", metrics.brier_score_loss),
        ("log_loss", metrics.log_loss),
        ("auc", lambda y, p, **w: 1 - metrics.roc_auc_score(y, p, **w)),
        ("error", lambda y, p, **w: metrics.zero_one_loss(y, p > 0.5, **w)),
        ("balanced", lambda y, p, **w: 1 - metrics.balanced_accuracy_score(y, p > 0.5, **w)),
    ],
)
def test_weighted_errors_are_those_of_scikit_learn(name, plain):
    chances, weights = rng.integers(1, 10, 120) / 10, SURVEY * (COUNTS > 0)
    parts = np.array_split(rng.permutation(120), 2)
    folds = pack_folds([(part[:0], part) for part in parts], 120)
    metric = Metric(name, y, folds, weights=weights)
    found = metric.fold_errors(chances[None, None, folds.test_rows], "probabilities")[0]
    expected = [plain(y[part], chances[part], sample_weight=weights[part]) for part in parts]
    np.testing.assert_allclose(found, expected)
