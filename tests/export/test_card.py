import html
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss, recall_score, roc_auc_score

import rashowidgets as rw
from tests.export import kinds

pytestmark = pytest.mark.xdist_group("export")


def held_out(kind):
    X, signal = kinds.table(150, seed=4)
    return X, kinds.target(kinds.SEARCHES[kind][0], signal)


def figure(page, name):
    text = re.search(rf">{re.escape(name)}</td><td[^>]*>([^<]*)", page)[1]
    return float(text.rstrip("%")) / (100 if text.endswith("%") else 1)


def test_figures_on_held_out_rows_are_scikit_learn_s(tmp_path):
    models, (X, y) = kinds.search("tree").models_[:30], held_out("tree")
    model = models[3]
    page = model.save_card(tmp_path / "card.html", (X, y), 0.2, models).read_text("utf-8")
    risk, is_late = model.predict_proba(X)[:, 1], y == "late"
    conflicts = np.any([(m.predict_proba(X)[:, 1] >= 0.2) != (risk >= 0.2) for m in models], axis=0)
    for name, expected in {
        "Brier score": brier_score_loss(is_late, risk),
        "Area under the ROC curve (AUC)": roc_auc_score(is_late, risk),
        "Sensitivity": recall_score(is_late, risk >= 0.2),
        "Rows on which one of them decides otherwise": conflicts.mean(),
    }.items():
        assert figure(page, name) == pytest.approx(expected, abs=6e-4)
    assert all(html.escape(rule) in page for rule in model.rules())
    assert "&lt;i&gt;outcome" in page
    assert not re.search("<[ib]>|<script", page)


def test_without_held_out_rows_a_card_does_not_flatter(tmp_path):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 100)), rng.permutation(60) % 2
    model = rw.SwagClassifier(max_size=3, n_candidates=60, cv=3).fit(X, y).models_[0]
    page = model.save_card(tmp_path / "card.html").read_text("utf-8")
    assert roc_auc_score(y, model.predict_proba(X)[:, 1]) > 0.75
    assert figure(page, "Area under the ROC curve (AUC)") < 0.65
    assert figure(page, "Brier score") > 0.25 > model.error
    with pytest.raises(ValueError, match="test holds training rows"):
        model.save_card(tmp_path / "card.html", test=(X, y))


@pytest.mark.parametrize(
    "kind", ["poisson", "three svm", "score", "additive pairs", "projected risk"]
)
def test_a_loaded_model_gets_a_card_from_held_out_rows(kind, tmp_path):
    loaded = rw.load(rw.save(kinds.model(kind), tmp_path / "model.json"))
    with pytest.raises(ValueError, match=r"Pass test=\(X, y\)"):
        loaded.save_card(tmp_path / "card.html")
    page = loaded.save_card(tmp_path / "card.html", test=held_out(kind)).read_text("utf-8")
    assert figure(page, "Its standard error") > 0
    assert all(html.escape(name) in page for name in loaded.variables)


def test_the_card_of_an_edited_model_validates_the_edits(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.normal(size=90), "site": [*rng.choice(["a", "b"], 89), "c"]})
    y = 2 * X["dose"] + rng.normal(size=90) / 2
    model = rw.AdditiveRegressor(max_pairs=0, keep=["site"]).fit(X, y).models_[0]
    edited = model.edit("dose", trend="flat").edit("site", {"a": 1, "b": -1, "c": 0})
    page = edited.save_card(tmp_path / "card.html").read_text("utf-8")
    assert "dose is flat" in page
    assert "no longer about as good" in page
    by_hand = np.mean((edited.predict(X) - y) ** 2)
    assert figure(page, "Mean squared error") == pytest.approx(by_hand, rel=0.1)
