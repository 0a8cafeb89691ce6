import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import brier_score_loss, f1_score, make_scorer
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import rashowidgets as rw
from rashowidgets.runtime.job import Job, Stopped
from rashowidgets.swag.learners.svm import LinearSvm, RbfSvm
from tests.model_classes.references import (
    every_column,
    final_model,
    folds_of,
    held_out_by,
    preparation,
    problem_of,
    untidy_table,
)

KERNELS = pytest.mark.parametrize("kind", [LinearSvm, RbfSvm])


def machines(kind, **options):
    if kind is LinearSvm:
        return [SVC(kernel="linear", tol=1e-6, **options)]
    return [SVC(C=cost, tol=1e-6, **options) for cost in (0.25, 0.5, 1, 2, 4)]


@KERNELS
@pytest.mark.parametrize("n_rows", [50, 300, 900])
def test_held_out_decisions_are_scikit_learns(kind, n_rows):
    X, y = untidy_table(n_rows, 2)
    folds = folds_of(X, 4)
    margins = kind(problem_of(X, y, folds)).held_out(every_column(X))[0]
    expected = held_out_by(machines(kind), "decision_function", X, y, folds)
    np.testing.assert_allclose(margins, expected, atol=0.01)


@KERNELS
@pytest.mark.parametrize(
    ("n_rows", "n_classes"), [(120, 3), (150, 6), (600, 4), (900, 4), (300, 15)]
)
def test_several_classes_vote_as_in_scikit_learn(kind, n_rows, n_classes):
    X, y = untidy_table(n_rows, n_classes)
    folds = folds_of(X, 3)
    chosen = kind(problem_of(X, y, folds)).held_out(every_column(X))[0].argmax(axis=1)
    assert np.mean(chosen != held_out_by(machines(kind), "predict", X, y, folds)[:, 0]) < 0.01


@KERNELS
def test_a_rare_class_is_weighted_up(kind):
    X, y = untidy_table(200, 10)
    y, folds = (y == 9).astype(int), folds_of(X, 3)
    margins = kind(problem_of(X, y, folds, "neg_brier_score")).held_out(every_column(X))[0]
    weighted = machines(kind, class_weight="balanced")
    expected = held_out_by(weighted, "decision_function", X, y, folds)
    np.testing.assert_allclose(margins, expected, atol=0.02)


@KERNELS
def test_a_class_that_a_fold_lacks_is_never_predicted_there(kind):
    X, y = untidy_table(90, 3)
    folds = [(np.flatnonzero(y != 0), np.arange(90)), (np.flatnonzero(y == 1), np.arange(90))]
    chosen = kind(problem_of(X, y, folds)).held_out(every_column(X))[0].argmax(axis=1)
    assert set(chosen[:, :90].ravel()) == {1, 2}
    assert set(chosen[:, 90:].ravel()) == {1}


@KERNELS
@pytest.mark.parametrize(("n_rows", "n_classes"), [(80, 2), (500, 3)])
def test_final_models_are_scikit_learns(kind, n_rows, n_classes):
    (X, y), (new, _) = untidy_table(n_rows, n_classes), untidy_table(400, n_classes, seed=1)
    model = final_model(kind(problem_of(X, y, [])), X, setting=-1)
    expected = make_pipeline(preparation(X), machines(kind)[-1]).fit(X, y).predict(new)
    assert np.mean(model.predict(new) != expected) < 0.01


@pytest.mark.parametrize("n_classes", [2, 3])
def test_swapped_decisions_are_those_of_whole_rows(n_classes):
    X, y = untidy_table(100, n_classes)
    model = final_model(LinearSvm(problem_of(X, y, [])), X)
    rows = model.schema.rows(X)
    swapped = {c: rows.replace(c, X.iloc[::-1, c]) for c in model.columns}
    for other, decided in zip(swapped.values(), model.decide_swapped(rows, swapped), strict=True):
        margins = model.machine.margins(model.design.expand(other.values(), model.fill))
        assert (decided == (margins[0] > 0 if n_classes == 2 else margins.argmax(axis=0))).all()


@pytest.mark.parametrize("scoring", [None, "accuracy", make_scorer(f1_score)], ids=str)
def test_probabilities_come_from_out_of_fold_margins(scoring):
    (X, y), (new, _) = untidy_table(300, 4), untidy_table(200, 4, seed=1)
    y, folds = (y == 3).astype(int), folds_of(X, 4)
    swag = rw.SwagClassifier("linear_svm", max_size=1, cv=folds, scoring=scoring).fit(X, y)
    machine = SVC(kernel="linear", class_weight=None if scoring else "balanced")
    peer = CalibratedClassifierCV(make_pipeline(preparation(X), machine), cv=folds, ensemble=False)
    expected = peer.fit(X, y).predict_proba(new)
    np.testing.assert_allclose(swag.full_model().predict_proba(new), expected, atol=0.01)


@pytest.mark.parametrize("name", ["linear_svm", "rbf_svm"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_probabilities_describe_the_real_rows(name, n_classes):
    (X, y), (new, truth) = untidy_table(500, 10), untidy_table(3000, 10, seed=1)
    y, truth = (np.maximum(labels - 10 + n_classes, 0) for labels in (y, truth))
    swag = rw.SwagClassifier(name, max_size=2, cv=4).fit(X, y)
    best, chances = swag.models_[0], swag.models_[0].predict_proba(new)
    np.testing.assert_allclose(chances.mean(axis=0), np.bincount(truth) / 3000, atol=0.025)
    np.testing.assert_array_equal(chances.argmax(axis=1), best.predict(new))
    assert brier_score_loss(truth, chances) == pytest.approx(best.error, rel=0.2)
    assert best.error < 0.8 * swag.baseline_error_


def test_a_calibrated_plane_is_audited_as_its_probabilities_say():
    X, y = untidy_table(100, 2)
    model = rw.SwagClassifier("linear_svm", max_size=2, cv=3).fit(X, y).models_[0]
    rows = model.schema.rows(X)
    swapped = {c: rows.replace(c, X.iloc[::-1, c]) for c in model.columns}
    for method, arguments in (("brier_rises", (y,)), ("decide_swapped", ())):
        plain = getattr(rw.Model, method)(model, rows, swapped, *arguments)
        quick = getattr(model, method)(rows, swapped, *arguments)
        np.testing.assert_allclose(list(quick), list(plain), atol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_linear_coefficients_are_scikit_learns(n_classes):
    X, y = untidy_table(120, n_classes)
    frame = final_model(LinearSvm(problem_of(X, y, [])), X).coefficients
    slopes = make_pipeline(preparation(X), machines(LinearSvm)[0]).fit(X, y)[-1].coef_.ravel()
    np.testing.assert_allclose(frame["standardized"], slopes * (-1) ** n_classes, atol=0.01)
    assert set(frame["class"]) == ({1} if n_classes == 2 else {"1 vs 0", "2 vs 0", "2 vs 1"})


@given(
    seed=st.integers(0, 10**6),
    n_rows=st.sampled_from([6, 16, 17, 70, 320, 321, 500]),
    n_columns=st.integers(1, 4),
    levels=st.sampled_from([2, 5, 1000]),
    signal=st.sampled_from([0, 1, 10]),
)
def test_the_linear_objective_is_least_on_tied_and_noisy_data(
    seed, n_rows, n_columns, levels, signal
):
    rng = np.random.default_rng(seed)
    X = rng.integers(levels, size=(n_rows, n_columns)) / levels
    y = (signal * (X[:, 0] - 0.4) + rng.normal(size=n_rows) > 0).astype(int)
    X[0], X[1], y[:2] = 0, 1, [0, 1]
    standard = (X - X.mean(axis=0)) / X.std(axis=0)

    def objective(slopes, intercept):
        hinge = np.maximum(0, 1 - (2 * y - 1) * (standard @ slopes + intercept))
        return slopes @ slopes / 2 + hinge.sum()

    machine = final_model(LinearSvm(problem_of(X, y, [])), X).machine
    reference = machines(LinearSvm)[0].fit(standard, y)
    least = objective(reference.coef_[0], reference.intercept_[0])
    assert objective(machine.slopes[0], machine.intercepts[0]) < least * 1.001 + 0.005


def test_a_stopped_job_hands_out_no_half_fitted_model():
    X, y = untidy_table(2000, 2)
    learner = RbfSvm(problem_of(X, y, []))
    with Job() as job:
        job.cancel()
        with pytest.raises(Stopped):
            final_model(learner, X)
