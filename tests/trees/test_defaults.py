"""What a search gives when the user sets nothing, and what the older calls still give."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_friedman1
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from rashowidgets import RashomonTreeClassifier, RashomonTreeRegressor
from rashowidgets.datasets import load_credit
from rashowidgets.trees import ladder

pytestmark = pytest.mark.filterwarnings("ignore::rashowidgets.Notice")


def rare_class(n_rows, seed):
    """No risk reaches a half, so counting mistakes finds nothing."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 8))
    risk = 0.35 / (1 + np.exp(2.5 - 1.5 * X[:, 0] - X[:, 1]))
    return X, rng.random(n_rows) < risk


@pytest.fixture(scope="module")
def trees():
    return RashomonTreeClassifier().fit(*rare_class(3000, 0))


def test_a_rare_class_is_ranked_as_well_as_by_a_greedy_tree(trees):
    (X, y), (X_new, y_new) = rare_class(3000, 0), rare_class(20_000, 1)
    assert RashomonTreeClassifier(loss="error").fit(X, y).models_[0].size == 1
    greedy = DecisionTreeClassifier(max_depth=4, min_samples_leaf=50, random_state=0).fit(X, y)
    plain, best, mean = (
        roc_auc_score(y_new, model.predict_proba(X_new)[:, 1])
        for model in (greedy, trees.models_[0], trees)
    )
    assert 0.7 < plain - 0.01 < best < mean


def test_risks_are_calibrated_on_new_rows(trees):
    X_new, y_new = rare_class(50_000, 1)
    for model in (trees, trees.models_[0]):
        risk = model.predict_proba(X_new)[:, 1]
        assert risk.mean() == pytest.approx(y_new.mean(), abs=0.01)
        assert np.polyfit(risk, y_new, 1)[0] == pytest.approx(1, abs=0.2)


def test_noise_seldom_gets_more_than_a_leaf():
    rng = np.random.default_rng(0)
    tables = ((rng.normal(size=(400, 5)), rng.random(400) < 0.3) for _ in range(20))
    assert sum(RashomonTreeClassifier().fit(*table).models_[0].size > 1 for table in tables) <= 2


def test_no_leaf_is_tiny(trees):
    assert trees.min_leaf_ >= 20
    assert trees.models_.filter(min_leaf=trees.min_leaf_).count == trees.models_.count


def test_the_choices_are_told_and_can_be_typed_again(trees):
    names = "loss", "regularization", "epsilon", "min_leaf", "shrinkage"
    used = {name: getattr(trees, f"{name}_") for name in names}
    assert all(
        f"{name}={value!r}".removesuffix(".0") in repr(trees) for name, value in used.items()
    )
    again = RashomonTreeClassifier(**used).fit(*rare_class(3000, 0))
    assert again.models_.error_counts().equals(trees.models_.error_counts())
    assert "Chosen" not in repr(again)


@pytest.mark.parametrize("relative", [False, True])
def test_epsilon_goes_as_far_as_the_number_of_trees_allows(monkeypatch, relative):
    monkeypatch.setattr(ladder, "MOST_TREES", 300)
    X, y = rare_class(3000, 0)
    trees = RashomonTreeClassifier(relative=relative).fit(X, y)
    wider = clone(trees).set_params(epsilon=1.11 * trees.epsilon_).fit(X, y)
    assert trees.models_.count <= 300 < wider.models_.count


def test_class_weights_leave_the_risks_alone(trees):
    X, y = rare_class(3000, 0)
    balanced = RashomonTreeClassifier(class_weight="balanced").fit(X, y)
    risk = balanced.predict_proba(X)[:, 1]
    np.testing.assert_allclose(risk, trees.predict_proba(X)[:, 1])
    assert balanced.predict(X).tolist() == (risk > y.mean()).tolist()


def test_clean_labels_get_sharp_leaves():
    X = np.random.default_rng(0).integers(0, 2, (200, 6))
    y = X[:, :3].sum(axis=1) % 2
    trees = RashomonTreeClassifier().fit(X, y)
    assert trees.models_[0].variables == (0, 1, 2)
    assert trees.predict_proba(X)[np.arange(200), y].min() > 0.9


def test_a_regularization_alone_counts_mistakes():
    X, y = load_credit()
    alone, named, spelled = (
        RashomonTreeClassifier(*given, max_depth=3, **settings).fit(X, y)
        for given, settings in [
            ([0.01], {}),
            ([], {"loss": "error"}),
            ([0.01, 0.02, False], {"loss": "error"}),
        ]
    )
    assert (alone.loss_, alone.regularization_, alone.epsilon_) == ("error", 0.01, 0.02)
    assert alone.models_[0].error == (alone.models_[0].predict(X) != y).mean()
    assert alone.models_.count == named.models_.count == spelled.models_.count
    with pytest.raises(ValueError, match="loss='brier'"):
        RashomonTreeClassifier(0.01, min_leaf=10).fit(X, y)


def test_a_rule_gives_its_risk_and_rows():
    X, y = [[0]] * 10 + [[1]] * 5, ["fine"] * 9 + ["ill"] * 3 + ["fine"] * 3
    tree = RashomonTreeClassifier(0.01, loss="brier").fit(X, y).models_[0]
    leaves = [rule.partition(" then ")[2] for rule in tree.rules()]
    assert leaves == ["fine (ill: 40%, 5 rows)", "fine (ill: 10%, 10 rows)"]
    assert "fine\\nill: 40%\\n5 rows" in tree.to_dot()


@pytest.mark.parametrize(
    "search",
    [
        RashomonTreeClassifier(max_depth=3),
        RashomonTreeClassifier(0.01, max_depth=3, class_weight="balanced"),
        RashomonTreeRegressor(max_depth=3),
    ],
)
def test_whole_weights_equal_repeated_rows(search):
    X, y = (part[:300] for part in load_credit())
    X, y = (X, y) if is_classifier(search) else (X.drop(columns="Amount"), X["Amount"])
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    weighted = clone(search).fit(X, y, sample_weight=weights)
    repeated = clone(search).fit(X.loc[X.index.repeat(weights)], y.repeat(weights))
    assert weighted.choices_ == repeated.choices_
    assert [s.rule for s in weighted.splits_] == [s.rule for s in repeated.splits_]
    sets = [fitted.models_.filter(min_leaf=20) for fitted in (weighted, repeated)]
    pd.testing.assert_frame_equal(*(models.error_counts() for models in sets))
    np.testing.assert_allclose(*(models.prediction_range(X) for models in sets))


def test_survey_weights_are_not_more_data():
    X, y = rare_class(2000, 0)
    weights = np.random.default_rng(0).lognormal(size=len(X))
    plain, small, large = (
        RashomonTreeClassifier(max_depth=2).fit(X, y, sample_weight=w)
        for w in (None, weights, 1000 * weights)
    )
    assert small.choices_ == large.choices_
    assert small.margin_ > plain.margin_
    counted = RashomonTreeClassifier(0.001, max_depth=2).fit(X, y, sample_weight=weights).models_[0]
    wrong = np.average(counted.predict(X) != y, weights=weights)
    assert counted.error == pytest.approx(wrong, abs=0.001)
    assert counted.error_rate == pytest.approx(wrong)


def test_cross_validation_overrules_a_first_guess_that_is_wrong():
    """Four bits' parity looks like noise to a shallow search, which so shrinks leaves too far."""
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (300, 5))
    trees = RashomonTreeRegressor().fit(X, X[:, :4].sum(axis=1) % 2 + rng.normal(0, 0.1, 300))
    assert trees.models_[0].size == 16
    assert trees.score(X, X[:, :4].sum(axis=1) % 2) > 0.9


def test_regression_trees_match_a_greedy_tree_and_are_calibrated():
    (X, y), (X_new, y_new) = (make_friedman1(n, noise=2, random_state=n) for n in (600, 5000))
    trees = RashomonTreeRegressor().fit(X, y)
    greedy = DecisionTreeRegressor(max_depth=4, min_samples_leaf=10, random_state=0).fit(X, y)
    plain, best, mean = (
        r2_score(y_new, m.predict(X_new)) for m in (greedy, trees.models_[0], trees)
    )
    assert plain - 0.02 < best < mean
    assert plain < mean
    assert np.polyfit(trees.models_[0].predict(X_new), y_new, 1)[0] == pytest.approx(1, abs=0.1)


def test_the_margin_is_the_spread_of_the_best_trees_gain():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (1000, 1))
    draws = X[:, 0] + rng.normal(size=(400, 1000)) * np.where(X[:, 0], 3, 1)
    gains = [np.corrcoef(X[:, 0], y)[0, 1] ** 2 for y in draws]
    margins = [RashomonTreeRegressor(0.001).fit(X, y).margin_ for y in draws[:8]]
    assert np.mean(margins) == pytest.approx(np.std(gains), rel=0.2)
