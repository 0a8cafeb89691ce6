"""The test against chance stops early, and its p-value stays valid."""

import numpy as np
import pytest

import rashowidgets as rw
from rashowidgets.swag.studies import sequential, significance


@pytest.fixture(scope="module")
def losses():
    """Under the hypothesis, the real statistic is one more draw."""
    draws = np.random.default_rng(0).random((20_000, 100))
    return (draws[:, 1:] <= draws[:, :1]).tolist()


def test_the_p_value_is_the_chance_of_one_as_small(losses):
    p_values = np.array([sequential.p_value(row) for row in losses])
    for level in np.unique(p_values):
        error = np.sqrt(level * (1 - level) / len(losses))
        assert (p_values <= level).mean() == pytest.approx(level, abs=4 * error + 1e-12)
    assert np.mean([sequential.count_needed(row) for row in losses]) < 12


def test_cutting_the_permutations_short_never_lowers_it(losses):
    for row in sorted(losses, key=sum)[:2_000:50]:
        p_values = [sequential.p_value(row[:n]) for n in range(100)]
        assert p_values == sorted(p_values, reverse=True)


def test_a_clear_answer_comes_early_on_any_number_of_cores(table):
    X, y = table
    swag = rw.SwagClassifier(max_size=2, scoring="aic", n_jobs=2)
    real = swag.test(X, y)
    assert (len(real.null), real.p_value) == (24, 0.04)
    noise = np.random.default_rng(0).permutation(y)
    two, one = swag.test(X, noise), swag.set_params(n_jobs=1).test(X, noise)
    assert one.null.equals(two.null)
    assert (one.null["best_error"] <= one.best_error).sum() == 3
    assert one.p_value == two.p_value > 0.05


def test_a_long_test_says_its_cost_before_it_searches(table, monkeypatch):
    swag = rw.SwagClassifier(max_size=1, scoring="aic").fit(*table)
    swag.fit_seconds_ = 20
    monkeypatch.setattr(significance, "_search", lambda plan, permutation: 1 / 0)
    cost = r"24 searches \(about 8 min\), and a close one 99 \(about 33 min\)"
    with pytest.warns(rw.Notice, match=cost), pytest.raises(ZeroDivisionError):
        swag.test()
