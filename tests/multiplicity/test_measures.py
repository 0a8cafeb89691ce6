"""Every measure against brute force."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import entropy
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import rashowidgets as rw
from rashowidgets.models import LinearModel
from rashowidgets.multiplicity import evidence
from rashowidgets.multiplicity.decisions import rows
from rashowidgets.multiplicity.decisions.capacity import capacity_of_many, capacity_of_two
from rashowidgets.multiplicity.variables import importance
from tests.multiplicity import cases as brute
from tests.multiplicity.cases import cases, random_case

few = settings(max_examples=12)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@given(cases(), st.integers(0, 11), st.sampled_from([None, 1, 4]))
def test_ambiguity_and_discrepancy(case, rank, max_models):
    models, X, y, _ = case
    reference = models[rank % models.count]
    report = rw.audit(models, X, y, reference=reference, max_models=max_models)
    differs = brute.conflicts(models, X, reference, report.margin)
    assert report.ambiguity == differs.any(axis=0).mean()
    assert report.discrepancy == differs.mean(axis=1).max()
    assert report.most_discrepant is models[int(differs.sum(axis=1).argmax())]
    assert report.rows["ambiguous"].tolist() == differs.any(axis=0).tolist()
    np.testing.assert_allclose(report.rows["disagreement"], differs.mean(axis=0))
    assert report.exact[["ambiguity", "discrepancy", "votes"]].all()
    assert report.exact["reliance"] == (max_models is None or models.count <= max_models)


def test_a_set_too_large_to_keep_is_passed_over_once(monkeypatch):
    models, X, y, _ = random_case(0, 3)
    decide, asked = LinearModel.decide, Counter()
    monkeypatch.setattr(LinearModel, "decide", lambda m, rows: asked.update([m]) or decide(m, rows))
    report = rw.audit(models, X, y, max_models=2)
    _ = report.rows, report.discrepancy, [report.rivals(row) for row in range(len(X))]
    assert {asked[model] for model in models if model not in report.listing.members} == {1}


@few
@given(cases([2, 3]))
def test_rows_of_classifiers(case):
    models, X, y, _ = case
    frame, classes = rw.audit(models, X, y).rows, models.schema.classes
    predictions = np.array([model.predict(X) for model in models])
    votes = np.array([(predictions == label).mean(axis=0) for label in classes]).T
    scores = np.array([model.predict_proba(X) for model in models])
    watched = scores[:, range(len(X)), 1 if len(classes) == 2 else scores[0].argmax(axis=1)]
    assert frame.index.equals(X.index)
    assert frame["observed"].tolist() == y.tolist()
    assert frame["reference"].tolist() == predictions[0].tolist()
    np.testing.assert_allclose(frame[[f"votes_{label}" for label in classes]], votes)
    np.testing.assert_allclose(frame["entropy"], entropy(votes, base=2, axis=1), atol=1e-12)
    np.testing.assert_allclose(frame[["low", "high"]].T, [watched.min(0), watched.max(0)])
    for row in range(3):
        low, high = brute.blahut_arimoto(scores[:, row], steps=500)
        assert low - 1e-6 <= frame["capacity"].iloc[row] <= high + 1e-6


@few
@given(cases([0]), st.sampled_from([None, 2]))
def test_rows_of_regressions(case, max_models):
    models, X, y, _ = case
    frame = rw.audit(models, X, y, max_models=max_models).rows
    values = np.array([model.predict(X) for model in models])
    expected = [values.min(axis=0), values.mean(axis=0), values.max(axis=0)]
    np.testing.assert_allclose(frame[["low", "mean", "high"]].T, expected)


@given(st.integers(0, 10**6), st.integers(1, 40), st.integers(2, 6), st.sampled_from([0.02, 1, 50]))
def test_capacity_lies_within_the_bounds_of_blahut_arimoto(seed, n_models, n_classes, evenness):
    scores = np.random.default_rng(seed).dirichlet([evenness] * n_classes, n_models)
    low, high = brute.blahut_arimoto(scores, steps=1000)
    found = capacity_of_many(scores[:, None])[0]
    assert low - 2e-6 <= found <= high + 1e-8
    if n_classes == 2:
        closed = capacity_of_two(scores[:, :1].min(axis=0), scores[:, :1].max(axis=0))
        assert closed[0] == pytest.approx(found, abs=1e-6)


@pytest.mark.parametrize(("n_models", "n_classes"), [(20, 4), (60, 20)])
def test_capacity_of_nearly_certain_models_depends_on_no_order(n_models, n_classes):
    rng = np.random.default_rng(0)
    shape = 2000, n_classes
    logits = 15 * rng.normal(size=shape) + 8 * rng.normal(size=(n_models, *shape))
    scores = softmax(logits, axis=2)
    found, again = capacity_of_many(scores), capacity_of_many(scores[::-1, :, ::-1])
    np.testing.assert_allclose(found, again, rtol=2e-7)


def test_capacity_of_certain_models_counts_their_classes():
    certain = np.eye(5)[[0, 0, 3, 4, 3]][:, None]
    assert capacity_of_many(certain)[0] == pytest.approx(3)
    found = capacity_of_two(np.array([0, 0.3, 1, 0, 0]), np.array([1, 0.3, 1, 0, 0.5]))
    np.testing.assert_allclose(found, [2, 1, 1, 1, 1.25])  # the last is the Z channel


@few
@given(cases(), st.sampled_from(["error", "brier"]))
def test_reliance(case, loss):
    models, X, y, _ = case
    models, loss = models[:4], "error" if models.schema.classes is None else loss
    report = rw.audit(models, X, y, loss=loss, n_repeats=2, random_state=3)
    orders = importance.shuffles(len(X), 2, 3)
    for name, found in report.reliance.iterrows():
        cloud = [brute.importance(model, X, y, name, orders, loss) for model in models]
        expected = [min(cloud), max(cloud), cloud[0]]
        np.testing.assert_allclose(
            found[["low", "high", "reference"]].tolist(), expected, atol=1e-9
        )
        np.testing.assert_allclose(report.cloud.get(name, 0), cloud, atol=1e-9)
        assert found["share"] == np.mean([name in model.variables for model in models])
        assert found["in_all"] == (found["share"] == 1)
    assert set(report.reliance.index) == set(X)


@few
@given(cases())
def test_coefficient_ranges(case):
    models, X, y, _ = case
    report = rw.audit(models, X, y)
    terms = pd.concat([model.coefficients for model in models]).fillna({"class": ""})
    ranges = terms.groupby(["variable", "term", "class"])["coefficient"].agg(["min", "max"])
    found = report.coefficients.fillna({"class": ""}).set_index(ranges.index.names).sort_index()
    np.testing.assert_allclose(found[["low", "high"]], ranges)
    for name, own in ranges.groupby("variable"):
        row = report.reliance.loc[name]
        assert row["sign_holds"] == (own["min"] * own["max"] >= 0).all()
        assert [row["coefficient_low"], row["coefficient_high"]] in own.to_numpy().tolist()
        assert row["sign_holds"] == (row["coefficient_low"] * row["coefficient_high"] >= 0)
    assert report.reliance.loc["unused", "sign_holds"] is pd.NA


def group_gaps(model, X, y, groups, positives):
    predicted, y = model.predict(X), y.to_numpy()

    def gap(values, among):
        rates = pd.Series(values[among]).groupby(groups[among]).mean()
        return rates.max() - rates.min() if len(rates) > 1 else np.nan

    everyone = np.ones(len(y), bool)
    if positives is None:
        return [gap(predicted, everyone), gap((predicted - y) ** 2, everyone)]
    by_class = [
        [gap(predicted == c, everyone), gap(predicted == c, y != c), gap(predicted != c, y == c)]
        for c in positives
    ]
    positive, false_positive, false_negative = pd.DataFrame(by_class).max()
    return [positive, gap(predicted != y, everyone), false_positive, false_negative]


@few
@given(cases(), st.booleans())
def test_fairness(case, name_a_class):
    models, X, y, groups = case
    classes = models.schema.classes
    positive = classes[0] if name_a_class and classes is not None else None
    positives = [positive] if positive else ["yes"] if np.size(classes) == 2 else classes
    report = rw.audit(models, X, y, sensitive=groups, positive=positive)
    gaps = pd.DataFrame([group_gaps(m, X, y, groups, positives) for m in models]).dropna(axis=1)
    errors = [brute.loss(model, X, y) for model in models]
    np.testing.assert_allclose(report.disparities, np.c_[errors, gaps], atol=1e-12)
    expected = np.c_[gaps.min(), gaps.max(), gaps.iloc[0]]
    np.testing.assert_allclose(report.fairness[["low", "high", "reference"]], expected, atol=1e-12)
    assert report.least_disparate is models[0]  # so few rows confirm nothing
    ambiguous = brute.conflicts(models, X, models[0], report.margin).any(axis=0)
    np.testing.assert_allclose(
        report.by_group()["ambiguity"], pd.Series(ambiguous).groupby(groups).mean()
    )


@few
@given(cases(), st.sampled_from([None, 4]))
def test_curves_and_narrowing(case, max_models):
    models, X, y, _ = case
    report = rw.audit(models, X, y, max_models=max_models)
    predictions = np.array([model.predict(X) for model in models])
    differs = brute.conflicts(models, X, models[0], report.margin)
    if report.margin is not None:
        predictions = np.sign(predictions - predictions[0]) * differs
    tolerances = np.array([model.error for model in models]) - models[0].error
    np.testing.assert_allclose(report.curves["tolerance"], np.unique(tolerances))
    for step in report.curves.itertuples():
        inside = tolerances <= step.tolerance
        patterns = len({tuple(row) for row in predictions[inside].tolist()})
        assert (step.count, step.ambiguity) == (inside.sum(), differs[inside].any(axis=0).mean())
        assert step.patterns == patterns if step.patterns_exact else step.patterns <= patterns
        assert step.patterns_exact or max_models
        typed = round(step.tolerance, 1)  # 0.3 must take in 0.30000000000000004
        narrow, preview = report.within(typed), report.preview(typed)
        assert narrow.ambiguity == preview.ambiguity == step.ambiguity
        assert narrow.discrepancy == differs[inside].mean(axis=1).max() >= preview.discrepancy
        assert preview.discrepancy == narrow.discrepancy or not preview.exact["discrepancy"]


@few
@given(cases())
def test_partial_dependence(case):
    models, X, y, _ = case
    report = rw.audit(models[:3], X[1:], y[1:])
    watched = -1
    if report.margin is None and len(models.schema.classes) > 2:
        watched = np.bincount(models.origin.table.y).argmax()
    for name in ["x", "kind", "flag"]:
        frame = report.partial_dependence(name)
        for value in frame.columns[[0, -1]]:
            rows = X[1:].assign(**{name: value})
            scores = [
                m.predict(rows) if report.margin else m.predict_proba(rows)[:, watched]
                for m in models[:3]
            ]
            np.testing.assert_allclose(frame[value], np.mean(scores, axis=1))


@few
@given(cases([2, 3]), st.sampled_from([None, 2]))
def test_rivals_and_what_if(case, max_models):
    models, X, y, _ = case
    report, differs = (
        rw.audit(models, X, y, max_models=max_models),
        brute.conflicts(models, X, models[0]),
    )
    for row, own in enumerate(differs.T):
        assert report.rivals(row) == (models[0], models[int(own.argmax())] if own.any() else None)
    changes = {"x": 2.5, "kind": "q", "gappy": None}
    edited = X[2:3].assign(**changes)
    assert report.what_if(2, changes)["disagreement"] == pytest.approx(
        brute.conflicts(models, edited, models[0]).mean()
    )
    found = report.explain(2, changes)
    output = models.schema.classes.tolist().index(found.label)
    for slot, model in enumerate(found.models):
        score = model.predict_proba(edited)[0, output]
        assert found.verdicts["score"][slot] == pytest.approx(score)
        for name, push in found.pushes[slot].items():
            others = pd.concat([edited] * len(X)).assign(**{name: X[name].array})
            assert push == pytest.approx(score - model.predict_proba(others)[:, output].mean())


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_the_result_depends_on_neither_batches_nor_threads(n_classes, monkeypatch):
    models, X, y, _ = random_case(1, n_classes)
    plain = rw.audit(models, X, y, n_jobs=1)
    expected = plain.rows, plain.reliance, plain.curves
    monkeypatch.setattr(evidence, "_BLOCK_CELLS", 150)
    monkeypatch.setattr(evidence, "_TIMED_ITEMS", 2)
    monkeypatch.setattr(evidence, "_WORTH_A_THREAD", 0)
    monkeypatch.setattr(importance, "_MAX_SWAPPED_ROWS", 60)
    monkeypatch.setattr(importance, "_WORTH_A_CUT", 10)
    monkeypatch.setattr(importance, "_TASKS", 40)
    monkeypatch.setattr(rows, "_MAX_SCORES", 250)
    monkeypatch.setattr(rows, "_ROWS_AT_ONCE", 7)
    batched = rw.audit(models, X, y, n_jobs=2)
    for own, other in zip(expected, (batched.rows, batched.reliance, batched.curves), strict=True):
        pd.testing.assert_frame_equal(own, other, rtol=1e-9)


def test_agrees_with_scikit_learn():
    X, y = rw.datasets.load_boston()
    fitted = [LogisticRegression(max_iter=500), DecisionTreeClassifier(max_depth=3, random_state=0)]
    models = rw.ModelSet.from_estimators([e.fit(X[::2], y[::2]) for e in fitted], X[::2], y[::2])
    X, y = X[1::2], y[1::2]
    report = rw.audit(models, X, y, n_repeats=60, loss="error")
    curves = report.partial_dependence("rm")
    for rank, model in enumerate(models):
        peer = permutation_importance(model.estimator, X, y, n_repeats=30, random_state=0)
        np.testing.assert_allclose(
            report.cloud.loc[rank, X.columns], peer.importances_mean, atol=0.012
        )
        grid = {"rm": curves.columns.to_numpy()}
        peer = partial_dependence(model.estimator, X, ["rm"], custom_values=grid, method="brute")
        np.testing.assert_allclose(curves.loc[rank], peer["average"][0])
