import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, mean_poisson_deviance, mean_squared_error

import rashowidgets as rw
from rashowidgets.additive import changes

KINDS = {"two": None, "three": 2, "gaussian": None, "poisson": None}


def training_error(model, X, y, kind):
    if kind in ("two", "three"):
        return log_loss(y, model.predict_proba(X))
    return (mean_squared_error if kind == "gaussian" else mean_poisson_deviance)(
        y, model.predict(X)
    )


def effects(model, name, values, label=None):
    shape = model.shape(name, label).dropna()
    return np.interp(values, shape["value"], shape["effect"])


@pytest.mark.parametrize(("kind", "label"), KINDS.items())
def test_an_edit_passes_through_its_points_and_pays_their_true_cost(
    searches, loans, targets, kind, label
):
    model, points = searches[kind].models_[0], {30.25: -0.8, 30.75: -0.7, 95: 0.3}
    before = training_error(model, loans[0], targets[kind], kind)
    edited = model.edit("age", points, label=label)
    np.testing.assert_allclose(
        effects(edited, "age", list(points), label), list(points.values()), atol=1e-7
    )
    rise = training_error(edited, loans[0], targets[kind], kind) - before
    assert 0 < rise <= edited.cost + 1e-9 < 2 * rise
    assert edited.error == pytest.approx(model.error + edited.cost)
    assert not edited.is_good
    assert "no longer good" in repr(edited)
    assert training_error(model, loans[0], targets[kind], kind) == before

    same = model.edit("age", {40: effects(model, "age", 40, label)}, label=label)
    assert same.cost < 1e-6
    assert same.is_good


@pytest.mark.parametrize(("kind", "label"), [("two", None), ("three", 2), ("gaussian", None)])
def test_the_range_of_a_shape_is_where_edits_stay_good(searches, kind, label):
    model = searches[kind].models_[0]
    for name in ("age", "home"):
        for _, (value, effect, low, high, _) in (
            model.shape(name, label).iloc[[0, 2, -1]].iterrows()
        ):
            assert low < effect < high
            for end in (low, high):
                assert model.edit(name, {value: end}, label=label).is_good
                assert not model.edit(
                    name, {value: effect + 1.6 * (end - effect)}, label=label
                ).is_good


def test_the_other_shapes_make_up_for_an_edit(loans, targets):
    search = rw.AdditiveRegressor(keep=["income", "salary"]).fit(loans[0], targets["gaussian"])
    model = search.models_[0]
    strong, weak = (name for name in model.variables if name in ("income", "salary"))
    edited = model.edit(strong, trend="flat")
    assert np.ptp(edited.shape(strong)["effect"]) < 1e-7
    assert np.ptp(edited.shape(weak)["effect"]) > 1.2 * np.ptp(model.shape(weak)["effect"])


def test_trends_hold_in_their_range_and_later_edits_replace_earlier_ones(searches):
    model, ages = searches["two"].models_[0], np.linspace(25, 50, 200)
    rising = model.edit("age", trend="rise", between=(25, 50))
    assert (np.diff(effects(rising, "age", ages)) >= 0).all()
    both = rising.edit("home", {"rent": 0.0}).edit("age", trend="fall", between=(40, None))
    assert list(map(repr, both.edits)) == [
        "age rises from 25 to 40",
        "home adds 0 at rent",
        "age falls from 40 to 80",
    ]
    assert (np.diff(effects(both, "age", ages[ages <= 40])) >= 0).all()
    assert (np.diff(effects(both, "age", np.linspace(40, 80))) <= 0).all()
    assert both.shape("home").set_index("value")["effect"]["rent"] == pytest.approx(0, abs=1e-7)
    assert both.original is model
    again = model.edit("age", {20: 1.0, None: 0.5}).edit("age", {20: 0.2})
    assert list(map(repr, again.edits)) == ["age adds 0.5 at missing", "age adds 0.2 at 20"]


def test_a_pickled_set_can_be_edited_and_a_pickled_model_holds_no_rows(searches, loans):
    models = searches["two"].models_
    edited = models[0].edit("age", {20: 0.2})
    assert pickle.loads(pickle.dumps(models))[0].edit("age", {20: 0.2}).error == edited.error
    stored = pickle.dumps(edited)
    assert loans[0]["income"].to_numpy()[:4].tobytes() not in stored
    alone = pickle.loads(stored)
    pd.testing.assert_series_equal(alone.shape("age")["effect"], edited.shape("age")["effect"])
    with pytest.raises(ValueError, match="pickle the search"):
        alone.edit("age", {20: 0.2})


def test_edits_and_ranges_obey_monotone(loans, targets):
    search = rw.AdditiveClassifier(monotone={"income": -1}, keep="income")
    model = search.fit(loans[0].drop(columns="salary"), targets["two"]).models_[0]
    edited = model.edit("income", {1: 1.5})
    assert (np.diff(edited.shape("income")["effect"]) <= 0).all()
    assert effects(edited, "income", 1) == pytest.approx(1.5)
    for value, _, low, high, _ in model.shape("income")[::4].to_numpy():
        assert model.edit("income", {value: low}).is_good
        assert model.edit("income", {value: high}).is_good
    with pytest.raises(ValueError, match="monotone makes it fall"):
        model.edit("income", {1: 0, 2: 1})


def test_any_kind_of_variable_can_be_edited_on_a_long_table(monkeypatch):
    monkeypatch.setattr(changes, "CHANGE_ROWS", 150)
    rng = np.random.default_rng(0)
    days, flag = rng.integers(0, 300, 300), rng.random(300) < 0.5
    X = pd.DataFrame({"day": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"), "flag": flag})
    y = days / 100 + flag + rng.normal(size=300)
    model = rw.AdditiveRegressor().fit(X, y).models_[0]
    edited = model.edit("flag", {False: 0, True: 2}).edit("day", {"2024-03-01": 0.25})
    np.testing.assert_allclose(edited.shape("flag")["effect"], [0, 2], atol=1e-7)
    assert edited.shape("day").set_index("value")["effect"]["2024-03-01"] == pytest.approx(0.25)
    rise = mean_squared_error(y, edited.predict(X)) - mean_squared_error(y, model.predict(X))
    assert rise <= edited.cost + 1e-9


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        (["agee", {1: 1}], {}, "no variable 'agee'"),
        (["b", {1: 1}], {}, "does not use 'b'"),
        (["age"], {}, "either points"),
        (["age", {20: np.nan}], {}, "finite"),
        (["home", {"boat": 1}], {}, "'boat' is no value"),
        (["home"], {"trend": "rise"}, "no order"),
        (["age"], {"trend": "up"}, "trend must be"),
        (["age"], {"trend": "rise", "between": (50, 20)}, "lower to a higher"),
        (["age", {20: 1}], {"label": "able"}, "Leave label out"),
    ],
)
def test_bad_edits_name_the_cause(searches, arguments, options, cause):
    with pytest.raises(ValueError, match=cause):
        searches["two"].models_.filter(avoids="b")[0].edit(*arguments, **options)
