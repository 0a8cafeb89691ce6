import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.stats import wilcoxon

import rashowidgets as rw
from rashowidgets import plots
from rashowidgets.active.committees import ForestCommittee
from rashowidgets.runtime.notices import Notice


def test_committees_share_splits_and_seeds_give_one_result(points, tmp_path):
    settings = {"committees": ["trees", "forest", "random"], "budget": 6, "repeats": 3}
    curves = rw.simulate(*points, **settings, n_jobs=2)
    assert curves.equals(rw.simulate(*points, **settings, n_jobs=1))
    assert not curves.equals(rw.simulate(*points, **settings, random_state=1))
    assert curves["n_labels"].tolist() == list(range(10, 17)) * 9
    starts = curves.query("n_labels == 10").pivot(
        index="repeat", columns="committee", values="error"
    )
    assert starts["forest"].equals(starts["random"])
    assert not list(tmp_path.iterdir())


def test_test_labels_choose_nothing(points):
    trainings = []

    class Watched(ForestCommittee):
        def fit(self, prepared, training):
            trainings.append((training.table.index.tolist(), training.pool.index))
            return super().fit(prepared, training)

    X, y = points
    honest = rw.simulate(X, y, [Watched()], budget=8, repeats=1)
    is_test = ~X.index.isin(trainings[0][1])
    flipped = y.mask(is_test, y.map({"up": "down", "down": "up"}))
    spoiled = rw.simulate(X, flipped, [Watched()], budget=8, repeats=1)
    assert is_test.sum() == 40
    assert [rows for rows, _ in trainings[:9]] == [rows for rows, _ in trainings[9:]]
    np.testing.assert_allclose(honest["error"] + spoiled["error"], 1)


def test_a_run_can_start_from_nothing_and_use_up_the_pool(points):
    X, y = (part.iloc[np.arange(30) % 9] for part in points)
    with pytest.warns(Notice, match="only 24 rows"):
        curves = rw.simulate(X, y, "trees", n_start=0, repeats=1, batch_size=10)
    assert curves["n_labels"].tolist() == [0, 10, 20, 24]
    assert curves["error"].iloc[-1] == 0


@pytest.mark.parametrize(
    "setting",
    [{"test_size": 0}, {"test_size": 1.0}, {"n_start": 190}, {"repeats": 0}, {"committees": []}],
)
def test_bad_settings_are_named(points, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        rw.simulate(*points, **setting)


@pytest.fixture
def curves():
    levels = [["b", "a", "$c"], range(12), [10, 11, 12]]
    index = pd.MultiIndex.from_product(levels, names=["committee", "repeat", "n_labels"])
    errors = np.random.default_rng(0).random(len(index)) / 5 + np.repeat([0, 0.03, 0.1], 36)
    return pd.DataFrame({"error": errors}, index).reset_index()


def test_compare_pairs_repeats(curves):
    result = rw.compare(curves.sample(frac=1, random_state=0).sort_values("committee"))
    means = curves.groupby(["committee", "repeat"])["error"].mean()
    for pair in result.itertuples():
        assert pair.p_value == pytest.approx(
            wilcoxon(means[pair.committee], means[pair.rival]).pvalue
        )
        assert pair.wins == (means[pair.committee] < means[pair.rival]).sum()
    assert result["p_holm"].min() == pytest.approx(3 * result["p_value"].min())
    assert rw.compare(curves.assign(error=0.1))["p_value"].tolist() == [1, 1, 1]
    with pytest.raises(ValueError, match="two curves"):
        rw.compare(pd.concat([curves, curves]))


def test_learning_curves_draw_each_committees_mean(curves):
    ax = plots.learning_curves(curves, ax=Figure().subplots())
    assert [line.get_label() for line in ax.lines] == ["b", "a", r"\$c"]
    np.testing.assert_allclose(
        ax.lines[0].get_ydata(), curves["error"][:36].to_numpy().reshape(12, 3).mean(0)
    )
