"""Default folds, which thin out where fits are slow."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rashowidgets as rw
from rashowidgets.swag.search import settings
from rashowidgets.swag.search.plan import make_plan
from rashowidgets.table import Table


def long_table(n_rows, share=0.5):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=list("abc"))
    quantity = X["a"] + rng.normal(size=n_rows)
    return X, (quantity > quantity.quantile(1 - share)).to_numpy()


@pytest.mark.parametrize(
    ("n_rows", "share", "options", "n_folds", "n_compared"),
    [
        (100, 0.5, {}, 100, 100),
        (1_000, 0.5, {"estimator": "rbf_svm", "scoring": "accuracy"}, 100, 1_000),
        (2_000, 0.5, {"scoring": "accuracy"}, 50, 2_000),
        (2_000, 0.5, {}, 10, 2_000),
        (2_000, 0.5, {"estimator": "rbf_svm"}, 5, 2_000),
        (20_000, 0.5, {"estimator": "rbf_svm"}, 5, 5_000),
        (20_000, 0.5, {"estimator": "rbf_svm", "cv": 3}, 3, 20_000),
        (20_000, 0.1, {"estimator": "rbf_svm"}, 5, 10_000),
        (20_000, 0.01, {"estimator": "rbf_svm"}, 5, 20_000),
        (20_000, 0.5, {"estimator": "forest"}, 1, 5_000),
        (20_000, 0.5, {"estimator": "forest", "cv": "oob"}, 1, 20_000),
    ],
)
def test_what_is_given_up(n_rows, share, options, n_folds, n_compared):
    table = Table.from_data(*long_table(n_rows, share))
    problem = make_plan(table, rw.SwagClassifier(**options).get_params()).problem
    assert (len(problem.splits), len(problem.table)) == (n_folds, n_compared)
    assert problem.table.y.mean() == pytest.approx(share, abs=1e-3)


def test_errors_come_from_the_sample_and_models_from_every_row(monkeypatch):
    monkeypatch.setattr(settings, "_SECONDS_PER_SIZE_IF_LARGE", 1e-3)
    X, y = long_table(8_000)
    with pytest.warns(rw.Notice, match="5,000 of the 8,000 rows"):
        swag = rw.SwagClassifier(max_size=1, scoring="neg_log_loss").fit(X, y)
    assert "5,000 of the 8,000 rows" in repr(swag.models_)
    model, peer = swag.models_[0], make_pipeline(StandardScaler(), LogisticRegression(tol=1e-10))
    errors = -cross_val_score(peer, X[["a"]], y, cv=swag.cv_, scoring="neg_log_loss")
    assert model.error == pytest.approx(errors.mean(), abs=1e-6)
    expected = peer.fit(X[["a"]], y).predict_proba(X[["a"]])
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-6)
    assert swag.validate()["error"].item() == pytest.approx(model.error, abs=0.02)
    assert swag.test(n_permutations=2).best_error == model.error


def test_only_a_forest_has_bags(table):
    with pytest.raises(ValueError, match="'oob' needs 'forest'"):
        rw.SwagClassifier(cv="oob").fit(*table)
    swag = rw.SwagClassifier("forest", max_size=1, cv="oob").fit(*table)
    assert swag.validate().equals(swag.set_params(cv=None).fit(*table).validate())
