"""The interval holds whenever one stops, and the advice can be followed."""

import numpy as np
import pandas as pd
import pytest

from rashowidgets.active import Accuracy
from rashowidgets.active.committees import ForestCommittee
from tests.active.helpers import answer, in_memory


@pytest.mark.parametrize("truth", [0.3, 0.7, 0.9, 0.97])
def test_a_bound_that_is_watched_after_every_check_misses_one_time_in_forty(truth):
    """Exactly: the chance of every count of right answers is carried along until it misses."""
    below, above = np.ones(1), np.ones(1)
    for n in range(1, 121):
        bounds = [Accuracy.of(n_right, n) for n_right in range(n + 1)]
        below = np.convolve(below, [1 - truth, truth]) * [b.low <= truth for b in bounds]
        above = np.convolve(above, [1 - truth, truth]) * [b.high >= truth for b in bounds]
    assert 0.003 < max(1 - below.sum(), 1 - above.sum()) <= 0.025


def follow(learner, y, most=60):
    """Do as the advice says, and return each piece of it."""
    heard = [learner.advice]
    while not heard[-1].stop and len(heard) < most:
        needed = heard[-1].checks_needed
        assert learner.request_checks(needed) == needed
        answer(learner, y, 1, batch=needed or 10)
        heard.append(learner.advice)
    return heard


@pytest.mark.parametrize(("n_rows", "finishes"), [(40, True), (400, False)])
@pytest.mark.parametrize("check_share", [0, 0.1])
def test_a_small_table_gets_advice_that_leads_to_an_end(n_rows, finishes, check_share):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, 2)))
    learner = in_memory(X, [False, True], check_share=check_share)
    heard = follow(learner, X[0] > 0)
    assert (heard[-1].stop, learner.finished) == (True, finishes)
    assert not any("check_share" in advice.text for advice in heard)


def test_it_does_not_say_stop_while_a_rare_class_is_missed():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(3000, 2)))
    y = pd.Series(np.where(rng.random(3000) < 0.03, "rare", np.where(X[0] > 0, "up", "down")))
    learner = in_memory(X, ["up", "down", "rare"], committee=ForestCommittee(15))
    answer(learner, y, 8, batch=10)
    heard = follow(learner, y, most=20)
    assert not any(advice.stop for advice in heard)
    assert learner.accuracy.estimate > 0.9
    assert "“rare”" in heard[-1].text

    checks = learner.history.query("held_out")["row"].to_numpy(int)
    recall = (learner.predict(X.iloc[checks]) == y[checks]).groupby(y[checks]).mean()
    assert learner.by_class["recall"].dropna().to_dict() == pytest.approx(recall.to_dict())
