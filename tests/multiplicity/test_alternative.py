"""The search for a fairer model, on applicants of whom the truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.linear_model import Ridge

import rashowidgets as rw
from rashowidgets.multiplicity.fairness.impact import impact_frame
from rashowidgets.multiplicity.fairness.paired import GroupMeans
from rashowidgets.multiplicity.groups import Groups
from tests.multiplicity.lending import applicants, mixtures, scorers

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

PROXY, PLAIN, BLIND = [-1, 1.3, 0, 1, 0, 0], [-3, 0, 1.3, 1, 0, 0], [-1, 0, 0, 0, 1, 0]
LENIENT, NEVER = [-4, *PROXY[1:]], [-9, 0, 0, 0, 0, 0]


def gap(flagged, groups):
    return np.ptp(pd.Series(flagged).groupby(groups).mean())


@pytest.fixture(scope="module")
def rows():
    return applicants(np.random.default_rng(0), 6000, 0.8)


def test_it_finds_the_model_without_the_proxy_and_that_holds_on_new_rows(rows):
    models = scorers([PROXY, LENIENT, NEVER, BLIND, PLAIN])
    report = rw.audit(models, *rows, cutoff=0.3)
    found = report.alternative()
    assert found.model is models[4] is report.least_disparate
    rejected = ["gap no smaller", "gap no smaller", "cannot match the rate", "error too high"]
    assert found.searched["verdict"].tolist() == [*rejected, "chosen"]

    def flags(X):
        chances = [model.predict_proba(X)[:, 1] for model in (models[0], found.model)]
        return chances[0] >= 0.3, chances[1] >= found.cutoff

    assert len({own.sum() for own in flags(rows[0])}) == 1
    X, y, groups = applicants(np.random.default_rng(1), 100_000, 0.8)
    before, after = flags(X)
    assert found.gap_interval[0] < gap(after, groups) - gap(before, groups) < found.gap_interval[1]
    low, high = found.error_interval
    assert low < np.mean(after != y) - np.mean(before != y) < high
    half = found.confirming_rows
    before, after = (gap(own[half], rows[2][half]) for own in flags(rows[0]))
    assert found.gap_change == pytest.approx(after - before)
    assert report.fairness["its_gap"].iloc[0] == pytest.approx(after)
    assert found.groups.loc["candidate", "gap"].max() == pytest.approx(after)

    mirrored = rw.audit(models, *rows, cutoff=0.7, positive=False).alternative()
    assert mirrored.export_cutoff == pytest.approx(found.export_cutoff) == found.cutoff

    carried = found.variables.loc["reference"]
    assert carried.index[carried["low"] > 0].tolist() == ["proxy"]
    assert carried["carried"]["proxy"] == pytest.approx(found.gaps[0], abs=0.05)
    for words in ["A fairer model was confirmed", "1 had too high an error", "by: 'proxy'"]:
        assert words in repr(report)


def test_neither_a_lenient_model_nor_a_useless_one_passes_for_fair(rows):
    report = rw.audit(scorers([PROXY, LENIENT, NEVER, BLIND]), *rows)
    assert report.disparities["positive_rate"].idxmin() == 2
    assert (report.alternative().model, report.alternative().cutoff) == (None, None)
    assert report.least_disparate is report.reference
    assert "No fairer model was confirmed" in repr(report)
    assert report.alternative(max_error_increase=0.9).model is report.models[3]
    never = rw.audit(scorers([NEVER, PLAIN]), *rows).alternative()
    assert "decides every row alike" in never.headline


def test_the_half_that_confirms_has_no_say_in_the_choice(rows):
    (X, y, groups), models = rows, mixtures(np.random.default_rng(0), 10)
    report = rw.audit(models, X, y, groups)
    flipped = y ^ np.isin(np.arange(len(y)), report.alternative().confirming_rows)
    found, other = report.alternative(), rw.audit(models, X, flipped, groups).alternative()
    pd.testing.assert_frame_equal(found.searched, other.searched)
    assert other.error_change == pytest.approx(-found.error_change)


def test_without_a_true_disparity_it_claims_nothing():
    rng = np.random.default_rng(0)
    models = mixtures(rng, 20)
    found = [rw.audit(models, *applicants(rng, 1500, 0)).alternative() for _ in range(40)]
    assert sum(each.candidate is not None for each in found) > 20  # the first half is fooled
    assert sum(each.model is not None for each in found) <= 2


def test_the_intervals_cover_with_uneven_weights():
    rng, codes, misses = np.random.default_rng(0), np.arange(900) % 3, np.zeros(2)
    weights, rates = rng.lognormal(size=900), np.array([[0.3, 0.4, 0.5], [0.2, 0.4, 0.6]])
    means, groups = GroupMeans(codes, weights, True), Groups("g", [0, 1, 2], codes, codes, weights)
    for _ in range(200):
        model, reference = 1.0 * (rng.random(900) < rates[:, codes])
        change = means.gap_change(model, reference, rates)
        ratio = impact_frame(groups, reference, np.zeros(3, bool)).iloc[0]
        misses += [
            not change.low < -0.2 < change.high,
            not ratio["impact_low"] < 1 / 3 < ratio["impact_high"],
        ]
    assert (misses > 1).all()
    assert (misses < 18).all()


def test_the_gap_combines_the_wilson_intervals_of_its_two_rates():
    codes, favored = np.repeat([0, 1], [70, 80]), np.repeat([1, 0, 1, 0], [56, 14, 48, 32])
    groups = Groups("g", ["a", "b"], codes, codes, np.ones(150))
    own = impact_frame(groups, favored, groups.is_small).loc["b"]
    a, b = (binomtest(*counts).proportion_ci(method="wilson") for counts in [(56, 70), (48, 80)])
    assert own["gap_low"] == pytest.approx(0.2 - np.hypot(0.8 - a.low, b.high - 0.6))
    assert own["gap_high"] == pytest.approx(0.2 + np.hypot(a.high - 0.8, 0.6 - b.low))


def test_small_groups_are_flagged_and_set_no_standard(rows):
    X, y, groups = rows
    groups = np.where(X["proxy"].rank() <= 60, 2, groups)
    report = rw.audit(scorers([PROXY, PLAIN]), X, y, groups, favorable=False)
    frame = report.by_group()
    assert frame["small"].tolist() == [False, False, True]
    rates = 1 - frame["positive_rate"]
    np.testing.assert_allclose(frame["impact_ratio"], rates / rates[0])
    assert report.alternative().model is not None
    assert "The gap leaves out 2, for too few rows" in repr(report)


def test_other_gaps_regression_and_training_rows(rows):
    X, y, groups = rows
    found = rw.audit(scorers([PROXY, PLAIN]), *rows, top=0.3).alternative("false_positive_rate")
    assert found.gap_interval[1] < -0.05
    named = rw.audit(scorers([PROXY, PLAIN]), X, y, pd.Series(groups, name="income"))
    assert "But it uses 'income' itself" in named.alternative().headline
    amount = X["income"] + (X["proxy"] - 0.8 * groups + X["plain"]) / 2 + X["noise"]
    fitted = [Ridge().fit(X[:500][["income", name]], amount[:500]) for name in ("proxy", "plain")]
    report = rw.audit(fitted, X[500:], amount[500:], groups[500:], reference=fitted[0])
    found = report.alternative()
    assert (found.model.variables, found.cutoff) == (("income", "plain"), None)
    assert found.gap_change == pytest.approx(-0.8 * fitted[0].coef_[1], abs=0.1)

    X, y, groups = applicants(np.random.default_rng(12345), 60, 0)
    with pytest.warns(rw.Notice, match="training rows"):
        assert "training rows" in rw.audit(scorers([PROXY]), X, y, groups).alternative().headline


def test_the_app_moves_the_cutoff_and_follows_with_every_page(rows):
    models = scorers([PROXY, BLIND, PLAIN])
    app = rw.explore(rw.audit(models, *rows))
    app.toolbar.operate("cutoff", 0.2)
    expected = rw.audit(models, *rows, cutoff=0.2)
    assert (app.cutoff, app.report.ambiguity) == (0.2, expected.ambiguity)
    assert app.fairer.found is None  # the finding at the earlier cutoff is taken back
    assert app.wait().fairer.found.cutoff == expected.alternative().cutoff
    app.fairer.controls.operate("choose")
    app.judgment.controls.operate("by", 2)
    assert app.wait().judgment.found.model is app.model is models[2]
    assert app.judgment.table.frame["Rows"].tolist() == [3000, 3000]
    app.toolbar.operate("kind", "top")
    assert app.top == pytest.approx(expected.rows["reference"].mean(), abs=0.005)
    app.rates.controls.operate("favorable", 0)
    assert app.wait().fairer.found.favorable is False
    assert not app.header.problem
    app.close()
