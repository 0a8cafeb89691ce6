"""Searching for rare rows, answering in batches, and what predictions are worth."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import hypergeom

import rashowidgets as rw
from rashowidgets.active import NotSavedError, Recall
from rashowidgets.active.checks.recall import rules_out
from rashowidgets.active.store.labelfile import LabelFile
from rashowidgets.runtime.notices import LimitError
from tests.active.helpers import answer, in_memory, labeled
from tests.active.test_text import given, tickets


def test_rare_rows_come_first_until_the_recall_is_reached():
    X, y = tickets(600)
    is_kept = (y == "bug") | (y.index < 50)
    X, y = X[is_kept].reset_index(drop=True), y[is_kept].reset_index(drop=True)
    learner = in_memory(X, ["billing", "bug"], find="billing", target_recall=0.8)
    found = learner.search("REFUND absent")
    assert set(found) == set(np.flatnonzero(X["text"].str.contains("refund")))
    learner.teach(found[0], "billing")
    assert found[0] not in learner.search("refund")
    answer(learner, y, 20, batch=3)
    n_sought = (y == "billing").sum()
    assert learner.finds["n_found"].iloc[-1] == learner.recall.n_found == n_sought
    assert not learner.advice.stop
    answer(learner, y, 5, batch=40)
    learner.rename_class("billing", "money")
    assert 0.8 <= learner.recall.low <= learner.recall.estimate <= 1
    assert learner.advice.stop

    curve = rw.simulate(X, y, ["trees"], 2, 100, repeats=1, batch_size=5, find="billing")["error"]
    assert (curve.iloc[0], curve.iloc[-1], len(curve)) == (1 - 1 / n_sought, 0, 21)
    with pytest.raises(ValueError, match="find must be one of"):
        in_memory(X, ["billing", "bug"], find="other")


def test_rows_that_a_person_chose_are_no_evidence_of_recall():
    X, y = tickets()
    learner = in_memory(X, ["billing", "bug"], find="billing")
    learner.teach(y.tolist().index("billing"), "billing")
    learner.teach_many(np.flatnonzero(y == "bug"), "bug")
    assert learner.recall.low == pytest.approx(1 / (y == "billing").sum())
    assert "about" not in str(learner.recall)


def test_the_bound_on_recall_holds_even_in_random_order():
    rng, n_wrong = np.random.default_rng(0), 0
    for n_asked in rng.integers(100, 1000, size=1000):
        hits = rng.permutation(1000)[:n_asked] < 60
        n_wrong += rules_out(hits, 1000 - n_asked, missed=60 - hits.sum())
    assert 5 < n_wrong <= 50
    most = Recall.of([False] * 300, 0, 700).most_missed
    assert hypergeom.pmf(0, 1000, most, 300) > 0.05 >= hypergeom.pmf(0, 1000, most + 1, 300)


def test_a_batch_is_saved_and_undone_as_one(monkeypatch):
    X, y = tickets()
    learner = rw.ActiveLearner(X, y=given(y, 40), path="labels.sqlite")
    answer(learner, y, 1)
    before, (label, rows, _) = labeled(learner), learner.alike(8)
    assert y[rows].tolist() == [label] * 8
    assert not learner.status["reserved"].iloc[rows].any()
    assert not set(rows) & set(before)
    learner.teach_many(rows, ["odd", *[label] * 7])
    after = labeled(learner)
    assert after == before | dict(zip(rows, ["odd", *[label] * 7], strict=True))

    later = rw.ActiveLearner(X[::-1], path="labels.sqlite")
    later.undo()
    assert labeled(later) == labeled(learner) == before
    later.redo()
    assert labeled(later) == after

    def refuse(*args):
        raise NotSavedError("full")

    monkeypatch.setattr(LabelFile, "append", refuse)
    for rows, labels, error in [
        ([50, 51], "bug", NotSavedError),
        ([50, 50], "bug", ValueError),
        ([50, 51], ["bug", None], ValueError),
    ]:
        with pytest.raises(error):
            later.teach_many(rows, labels)
    assert labeled(later) == after


def test_a_second_look_finds_a_slip_and_spot_checks_get_no_suggestion():
    X, y = tickets()
    learner = in_memory(X, y=given(y, 100))
    slip = "bug" if y[7] == "billing" else "billing"
    learner.teach(7, slip)
    check = learner.status.query("reserved").index[0]
    why = learner.explain(check)
    assert (why.votes, why.rivals, why.marks) == ({}, {}, [])
    learner.teach(check, "bug" if y[check] == "billing" else "billing")
    assert learner.explain(check).votes
    assert learner.second_look().iloc[:, :3].to_numpy().tolist() == [[7, slip, y[7]]]
    learner.settle(7, slip)
    assert learner.second_look().empty


def test_among_many_labels_a_second_look_finds_old_and_new_slips_as_a_reopened_one_does(tmp_path):
    X, y = tickets(600)
    slips, path = y.map({"bug": "billing", "billing": "bug"}), tmp_path / "labels.sqlite"
    learner = rw.ActiveLearner(X, y=given(y, 401), path=path, check_share=0)
    assert learner.second_look().empty
    learner.teach(500, slips[500])
    assert learner.second_look()["row"].tolist() == [500]
    learner.teach(7, slips[7])
    assert sorted(learner.second_look()["row"]) == [7, 500]
    reopened = rw.ActiveLearner(X, path=path, check_share=0)
    pd.testing.assert_frame_equal(reopened.second_look(), learner.second_look())


@pytest.mark.parametrize("noise", [0.2, 0.5])
def test_exported_probabilities_are_what_comes_true(noise):
    X, y = tickets(1000)
    y = (y == "bug") ^ (np.random.default_rng(1).random(1000) < noise)
    learner = in_memory(X, y=given(y.astype(object), 300))
    exported = learner.to_frame()[300:]
    is_right = exported["prediction"] == y[300:]
    assert exported["prediction_probability"].mean() == pytest.approx(is_right.mean(), abs=0.06)
    told = exported["prediction_accuracy"].iloc[0], learner.advice.text
    assert [learner.is_guessing, *("than guessing" in text for text in told)] == [noise == 0.5] * 3


def test_a_table_past_the_limit_is_refused_without_a_copy(monkeypatch):
    X = pd.DataFrame(np.broadcast_to(0.0, (10**6, 1000)), copy=False)
    monkeypatch.setattr(pd.DataFrame, "copy", None)
    with pytest.raises(LimitError, match="cells"):
        in_memory(X)


def test_a_large_search_reads_each_text_only_at_the_start(monkeypatch):
    monkeypatch.setattr("rashowidgets.active.querying.pool.MAX_SCORED_ROWS", 500)
    monkeypatch.setattr("rashowidgets.active.committees.members._BLOCK_ROWS", 500)
    (X, y), read = tickets(1200), []
    X["amount"] = np.sin(X.index)
    learner = in_memory(
        X, y=given(y, 30), find="bug", features=lambda r: read.append(len(r)) or r["amount"]
    )
    answer(learner, y, 1)
    read.clear()
    assert y[answer(learner, y, 3)].tolist() == ["bug"] * 3
    assert sum(read) < 10


def test_hard_rows_do_not_hide_that_the_typical_ones_are_predicted():
    from rashowidgets.active.checks.calibration import Calibration

    y, is_random = np.arange(220) % 2, np.arange(220) < 20
    said = np.where(is_random, y, np.arange(220) // 2 % 2)
    votes = np.eye(2)[said] * 0.6 + 0.2
    assert not Calibration(np.arange(220), y, votes, is_random).is_guessing
    assert Calibration(np.arange(220), y, votes, np.zeros(220, bool)).is_guessing
