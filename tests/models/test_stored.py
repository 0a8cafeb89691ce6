"""Sets made of stored predictions, and sets ranked by a scorer."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV

import rashowidgets as rw

X, Y = rw.datasets.load_boston()
X = X[["rm", "lstat"]].assign(old=1 * (X["nox"] > 0.6))
FITTED = {C: LogisticRegression(C=C).fit(X[::2], Y[::2]) for C in (1e-4, 0.01, 1)}
NEW, TRUTH = X[1::2], Y[1::2]
STORED = pd.DataFrame({C: e.predict_proba(NEW)[:, 1] for C, e in FITTED.items()}, NEW.index)


def test_stored_predictions_are_audited_as_their_models_are():
    models = pickle.loads(pickle.dumps(rw.ModelSet.from_predictions(STORED, NEW, TRUTH)))
    some = NEW.sample(200, random_state=0)
    stored, live = (
        rw.audit(own, some, Y[some.index], sensitive=some["rm"] > 6, cutoff=0.3)
        for own in (models, rw.ModelSet.from_estimators(FITTED, NEW, TRUTH))
    )
    for name in ("rows", "errors", "curves", "disparities"):
        pd.testing.assert_frame_equal(getattr(stored, name), getattr(live, name))
    assert "do not show which variables" in repr(stored)
    with pytest.raises(TypeError, match="Stored predictions cannot tell"):
        _ = stored.reliance
    app = rw.explore(stored)
    assert not app.header.problem
    assert "Variables" not in app.tabs.strip.names
    app.close()


def test_other_rows_never_get_a_stored_prediction():
    models = rw.ModelSet.from_predictions(STORED, NEW, TRUTH)
    with pytest.raises(ValueError, match="253 rows cannot be found"):
        models.predict(X[::2].set_axis(NEW.index))
    alike = rw.ModelSet.from_predictions(STORED, NEW[["old"]], TRUTH)
    np.testing.assert_array_equal(alike[0].predict(NEW[::-3]), models[0].predict(NEW)[::-3])
    with pytest.raises(ValueError, match="cannot be found"):
        alike.predict(NEW[:9].reset_index(drop=True))


def test_labels_the_other_class_several_classes_and_quantities():
    def stored(frame, y, **given):
        return rw.ModelSet.from_predictions(frame, NEW, y, **given)[0]

    own = FITTED[1]
    labels = stored(pd.DataFrame({"a": own.predict(NEW)}), TRUTH)
    assert (labels.has_probabilities, labels.error) == (
        False,
        pytest.approx(1 - own.score(NEW, TRUTH)),
    )
    flipped = stored(1 - STORED[[1]], TRUTH, positive="high")
    np.testing.assert_allclose(flipped.predict_proba(NEW), own.predict_proba(NEW))
    thirds = pd.qcut(NEW["rm"], 3, labels=False)
    chances = pd.DataFrame(LogisticRegression().fit(NEW[["rm"]], thirds).predict_proba(NEW[["rm"]]))
    several = stored(pd.concat({"a": chances.iloc[:, ::-1]}, axis=1), thirds)
    np.testing.assert_allclose(several.predict_proba(NEW), chances)
    ridge = Ridge().fit(NEW[["lstat"]], thirds).predict(NEW[["lstat"]])
    assert stored({"a": ridge}, thirds).error == pytest.approx(np.mean((ridge - thirds) ** 2))


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (100 * STORED, "Divide percentages by 100"),
        (STORED[1:], "253 rows but predictions has 252"),
        (STORED[::-1], "different order"),
        (STORED.where(STORED < 0.9), "have gaps"),
        (STORED.assign(a="maybe"), "'maybe', which is neither"),
    ],
)
def test_refusals(frame, message):
    with pytest.raises(ValueError, match=message):
        rw.ModelSet.from_predictions(frame, NEW, TRUTH)


@pytest.mark.filterwarnings("ignore:Read sample_weight")
@pytest.mark.parametrize("weights", [None, np.arange(253) % 3])
def test_scoring(weights):
    given = {"sample_weight": weights}
    expected = {
        "roc_auc": STORED.apply(lambda own: 1 - roc_auc_score(TRUTH, own, **given)),
        "neg_log_loss": STORED.apply(lambda own: log_loss(TRUTH, own, **given)),
    }
    for scoring, errors in expected.items():
        for make, source in [("from_estimators", FITTED), ("from_predictions", STORED)]:
            models = getattr(rw.ModelSet, make)(source, NEW, TRUTH, scoring=scoring, **given)
            assert [model.name for model in models] == errors.sort_values().index.tolist()
            np.testing.assert_allclose(models.to_frame()["error"], errors.sort_values())


def test_a_search_is_ranked_by_a_score_that_it_recorded():
    settings = {"scoring": ["accuracy", "roc_auc"], "refit": "accuracy", "cv": 2}
    grid = GridSearchCV(LogisticRegression(), {"C": [1e-4, 1]}, **settings).fit(X, Y)
    errors = rw.ModelSet.from_estimators(grid, X, Y, scoring="roc_auc").to_frame()["error"]
    np.testing.assert_allclose(errors, np.sort(1 - grid.cv_results_["mean_test_roc_auc"]))
    with pytest.raises(ValueError, match="did not record 'f1'"):
        rw.ModelSet.from_estimators(grid, X, Y, scoring="f1")
