"""Decisions at a cutoff, weights and the curves, against brute force and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import rashowidgets as rw
from rashowidgets.multiplicity.cutoffs import Probabilities
from rashowidgets.multiplicity.decisions import conflict
from rashowidgets.multiplicity.variables.importance import shuffles
from tests.multiplicity.boston import TEST, TRAIN
from tests.multiplicity.cases import cases, loss, random_case

few = settings(max_examples=8)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def decided(model, X, positive, cutoff):
    chances = pd.DataFrame(model.predict_proba(X), columns=model.schema.classes)
    return np.where(
        chances[positive] >= cutoff, positive, chances.drop(columns=positive).idxmax(axis=1)
    )


@few
@given(cases([2, 3]), st.integers(0, 1), st.floats(0.05, 0.95), st.sampled_from([None, 2]))
def test_every_measure_follows_the_cutoff(case, code, cutoff, max_models):
    models, X, y, groups = case
    positive = models.schema.classes[code]
    given = {"positive": positive, "max_models": max_models, "loss": "error", "n_repeats": 1}
    plain = rw.audit(models, X, y, groups, **given)
    _ = plain.errors, plain.disparities, plain.curves, plain.cloud  # none may be carried over
    report = plain.at(cutoff)
    labels = np.array([decided(model, X, positive, cutoff) for model in models])
    differs, listed = labels != labels[0], labels[list(report.listing.ranks)]
    assert report.ambiguity == differs.any(axis=0).mean() == report.curves["ambiguity"].iloc[-1]
    assert report.discrepancy == differs.mean(axis=1).max()
    assert report.curves["patterns"].iloc[-1] == len(set(map(tuple, listed)))
    np.testing.assert_allclose(report.rows[f"votes_{positive}"], (labels == positive).mean(axis=0))
    np.testing.assert_allclose(report.errors["error"], (listed != y.to_numpy()).mean(axis=1))
    rates = pd.DataFrame(positive == listed.T).groupby(groups).mean()
    np.testing.assert_allclose(report.disparities["positive_rate"], rates.max() - rates.min())

    name = models[0].variables[0]
    shuffled = X.assign(**{name: X[name].array.take(shuffles(len(X), 1, 0)[0])})
    rise = np.mean(decided(models[0], shuffled, positive, cutoff) != y) - np.mean(labels[0] != y)
    assert report.cloud[name][0] == pytest.approx(rise)
    edited = [decided(model, X[2:3].assign(x=1.0), positive, cutoff)[0] for model in models]
    assert report.what_if(2, {"x": 1.0})["disagreement"] == np.mean(np.array(edited) != edited[0])
    assert report.explain(2, {"x": 1.0}).verdicts["prediction"][0] == edited[0]


@given(st.integers(0, 10**6), st.floats(0.01, 0.99), st.booleans())
def test_a_threshold_flags_the_nearest_share_that_it_can(seed, share, is_weighted):
    rng = np.random.default_rng(seed)
    values, lots = rng.integers(0, rng.integers(2, 40), 30) / 40, rng.permutation(30)
    weights = rng.random(30) + 0.01 if is_weighted else np.ones(30)
    own = Probabilities(np.c_[1 - values, values], 1)
    order = np.lexsort((lots, -values))
    by_lot = [np.isin(np.arange(30), order[:count]) for count in range(1, 31)]
    for ties, possible in [(lots, by_lot), (None, [values >= value for value in values])]:
        flagged = own.decide(own.threshold_for(share, weights if is_weighted else None, ties), ties)
        misses = [abs(np.average(flags, weights=weights) - share) for flags in [flagged, *possible]]
        assert any((flagged == flags).all() for flags in possible)
        assert misses[0] <= min(misses) + 1e-12


@pytest.mark.parametrize("weights", [None, np.arange(253) % 3, np.arange(253) % 3 + 0.5])
@pytest.mark.parametrize("rule", [{"cutoff": 0.15}, {"top": 0.2}])
def test_a_tree_set_is_exact_without_keeping_its_trees(trees, rule, weights, monkeypatch):
    if "cutoff" in rule and (weights is None or weights.dtype == int):
        monkeypatch.setattr(conflict, "MAX_STREAMED", 0)  # the graph must answer
    part, whole = (
        rw.audit(trees, *TEST, max_models=most, sample_weight=weights, **rule) for most in (4, None)
    )
    assert part.exact[["ambiguity", "discrepancy", "votes"]].all()
    assert (part.ambiguity, part.discrepancy) == pytest.approx((whole.ambiguity, whole.discrepancy))
    np.testing.assert_allclose(part.rows["disagreement"], whole.rows["disagreement"])
    np.testing.assert_allclose(part.curves["ambiguity"], whole.curves["ambiguity"])
    row = int(whole.rows["disagreement"].where(whole.rows["ambiguous"]).argmin())
    assert part.explain(row).verdicts["prediction"].nunique() == 2
    if "top" in rule and weights is None:  # although a tree gives many rows one probability
        assert {own.sum() for own in whole.evidence.decisions(list(trees))} == {51}


def test_regression_trees_are_exact_without_keeping_them(monkeypatch):
    monkeypatch.setattr(conflict, "MAX_STREAMED", 0)
    X, y = rw.datasets.load_diabetes()
    trees = rw.RashomonTreeRegressor(0.01, 0.04, max_depth=2).fit(X[:300], y[:300]).models_
    part, whole = (rw.audit(trees, X[300:], y[300:], margin=50, max_models=n) for n in (2, None))
    assert part.exact[["ambiguity", "discrepancy", "votes", "ranges"]].all()
    assert whole.listing.is_whole
    assert 0 < part.discrepancy == whole.discrepancy < part.ambiguity == whole.ambiguity
    pd.testing.assert_frame_equal(part.rows, whole.rows)


def test_top_says_what_it_came_from_where_trees_are_too_many(trees, monkeypatch):
    monkeypatch.setattr(conflict, "MAX_STREAMED", 10)
    report = rw.audit(trees, *TEST, top=0.2, max_models=4)
    assert report.basis["ambiguity"].startswith("lower bound, from the best 2 and a sample of 2")
    assert "On at least" in repr(report)


@pytest.mark.parametrize(("n_classes", "cutoff"), [(0, None), (2, 0.3), (3, None)])
def test_whole_weights_equal_repeated_rows(n_classes, cutoff):
    models, X, y, groups = random_case(3, n_classes, n_models=5)
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    at = np.arange(len(X)).repeat(weights)
    weighted = rw.audit(models, X, y, groups, sample_weight=weights, cutoff=cutoff)
    repeated = rw.audit(models, X.iloc[at], y.iloc[at], groups[at], cutoff=cutoff)

    def figures(report):
        by_group = report.by_group().filter(regex="rate$|^gap$|ratio|ambiguity|mean")
        shares = pd.DataFrame([report.ambiguity, report.discrepancy])
        found = [report.errors, report.disparities, report.curves, report.partial_dependence("x")]
        found += [report.cloud, report.explain(0).pushes]
        judged = report.judge()
        return [*found, by_group, shares, judged.summary.drop(columns="rows"), judged.roc]

    for own, other in zip(figures(weighted), figures(repeated), strict=True):
        pd.testing.assert_frame_equal(own, other, atol=1e-12)
    # Survey weights get other shuffles, so an importance is held to its mean over all pairs.
    weighted = rw.audit(models[:1], X, y, sample_weight=weights / 7, n_repeats=2000)
    model, rows, truth = models[0], X.iloc[at], y.iloc[at]
    pairs = pd.concat([rows] * len(at)).assign(x=rows["x"].to_numpy().repeat(len(at)))
    rise = loss(model, pairs, np.tile(truth, len(at)), "brier") - loss(model, rows, truth, "brier")
    assert weighted.cloud["x"][0] == pytest.approx(rise, abs=0.004 if n_classes else 0.02)


def test_survey_weights_do_not_pass_for_more_rows():
    models, X, y, groups = random_case(3, 2, n_models=3, n_rows=300)
    uneven = np.random.default_rng(0).integers(1, 30, 300) ** 2

    def widths(weights):
        report = rw.audit(models, X, y, groups, sample_weight=weights)
        ratios, bins = report.by_group(), report.judge().calibration
        reach = (
            ratios["impact_high"] - ratios["impact_low"],
            bins.eval("observed_high - observed_low"),
        )
        return np.array([report.reliance["standard_error"].sum(), *map(np.sum, reach)])

    plain, weighted = widths(None), widths(uneven)
    np.testing.assert_allclose(widths(np.full(300, 5)), plain, rtol=0.1)
    np.testing.assert_allclose(widths(uneven / 1000), weighted)
    assert (weighted > plain).all()


@pytest.mark.parametrize("weights", [None, np.arange(253) % 4 + 0.5])
def test_the_curves_agree_with_scikit_learn(trees, weights):
    models, sites = trees[::40], np.arange(253) % 2
    report = rw.audit(models, *TEST, cutoff=0.3, sample_weight=weights)
    found = report.judge(models[2], by=sites)
    for site in (0, 1):
        at = sites == site
        truth, w = TEST[1][at] == "low", np.ones(at.sum()) if weights is None else weights[at]
        chances = [model.predict_proba(TEST[0][at])[:, 1] for model in models]
        scorers = {
            "auc": metrics.roc_auc_score,
            "average_precision": metrics.average_precision_score,
            "brier": metrics.brier_score_loss,
        }
        for name, scorer in scorers.items():
            scores = [scorer(truth, own, sample_weight=w) for own in chances]
            own = found.summary.loc[site, [name, f"{name}_low", f"{name}_high"]]
            assert own.tolist() == pytest.approx([scores[2], min(scores), max(scores)])

        roc = found.roc.query("group == @site")
        peers = [metrics.roc_curve(truth, own, sample_weight=w)[:2] for own in chances]
        lines = np.array([np.interp(roc["false_positive_rate"], *peer) for peer in peers])
        np.testing.assert_allclose(roc.iloc[:, 2:].T, [lines[2], lines.min(0), lines.max(0)])
        precision, recall, _ = metrics.precision_recall_curve(truth, chances[2], sample_weight=w)
        for _, wanted, value, *_ in found.precision_recall.query("group == @site").to_numpy()[1::9]:
            assert value == pytest.approx(precision[recall >= wanted - 1e-9][-1])
        for _, cutoff, value, *_ in found.net_benefit.query("group == @site").to_numpy()[::9]:
            worth = (chances[2] >= cutoff) * np.where(truth, 1, -cutoff / (1 - cutoff))
            assert value == pytest.approx(np.average(worth, weights=w))
        flagged = chances[2] >= 0.3
        expected = metrics.precision_score(truth, flagged, sample_weight=w)
        assert found.decisions["precision"][site] == pytest.approx(expected)


def test_calibration_is_by_tenths_of_the_rows():
    models, X, y, _ = random_case(1, 2, n_rows=400)
    model = next(model for model in models if "x" in model.variables)
    frame = pd.DataFrame({"predicted": model.predict_proba(X)[:, 1], "observed": y == "yes"})
    expected = frame.groupby(pd.qcut(frame["predicted"], 10, labels=False)).mean()
    found = rw.audit(models, X, y).judge(model).calibration
    np.testing.assert_allclose(found[["predicted", "observed"]], expected)
    assert found["observed"].between(found["low"], found["high"]).all()


@pytest.mark.parametrize(
    ("n_classes", "given", "message"),
    [
        (2, {"cutoff": 10}, "such as 0.1 for 10%"),
        (2, {"top": np.nan}, "between 0 and 1"),
        (2, {"cutoff": 0.1, "top": 0.1}, "not both"),
        (3, {"cutoff": 0.1}, "pass positive="),
        (0, {"top": 0.1}, "is for classes"),
        (2, {"sample_weight": -np.ones(30)}, "negative"),
        (0, {"offset": np.ones(30)}, "offset is for Poisson"),
    ],
)
def test_refusals(n_classes, given, message):
    with pytest.raises(ValueError, match=message):
        rw.audit(*random_case(0, n_classes)[:3], **given)


def test_a_model_without_probabilities_keeps_its_decisions():
    train, test = ((rows[["rm"]], y) for rows, y in (TRAIN, TEST))
    fitted = {"svm": LinearSVC().fit(*train), "logistic": LogisticRegression().fit(*train)}
    with pytest.raises(ValueError, match="A cutoff needs probabilities"):
        rw.audit([fitted["svm"]], *test, cutoff=0.1)
    report = rw.audit(fitted, *test, cutoff=0.1)
    flagged = fitted["logistic"].predict_proba(test[0])[:, 1] >= 0.1
    assert report.ambiguity == np.mean(flagged != (fitted["svm"].predict(test[0]) == "low"))
    assert "the cutoff does not apply" in repr(report)
