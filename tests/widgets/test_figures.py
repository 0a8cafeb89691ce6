from collections import Counter

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import brier_score_loss

import rashowidgets as rw
from rashowidgets.plots.cooccurrence import Network
from rashowidgets.plots.errors import dots


@pytest.fixture(scope="module")
def data():
    X, y = rw.datasets.load_boston()
    return X.rename(columns={"rm": r"$\oops{$", "nox": "_nox"}), y


@pytest.fixture(scope="module")
def swag(data):
    return rw.SwagClassifier(max_size=3, cv=5, costs={"lstat": 5}).fit(*data)


@pytest.fixture
def ax():
    figure = Figure()
    yield figure.subplots()
    figure.draw_without_rendering()  # fails if a name is read as math


def test_every_evaluated_model_has_a_dot(swag, ax):
    assert rw.plots.search_errors(swag, swag.validate(), ax=ax) is ax
    drawn = Counter((round(x), y) for x, y in ax.collections[0].get_offsets())
    assert drawn == Counter(zip(swag.evaluated_["size"], swag.evaluated_["error"], strict=True))


def test_too_many_distinct_errors_are_thinned_evenly_and_keep_each_sizes_best(monkeypatch):
    monkeypatch.setattr("rashowidgets.plots.errors.MAX_DOTS", 500)
    errors = np.random.default_rng(0).normal(size=9000)
    counts = pd.DataFrame({"size": np.arange(9000) % 3 + 1, "error": errors, "count": 1})
    drawn, every = (frame.groupby("size")["error"] for frame in (dots(counts), counts))
    assert 490 <= drawn.size().sum() <= 500
    assert drawn.min().equals(every.min())
    assert drawn.median().to_numpy() == pytest.approx(every.median(), abs=0.03)


def test_linked_nodes_are_neighbors_and_none_overlap(ax):
    rings = {(at, at + 1 - 6 * (at % 6 == 5)): 5 for at in range(18)}
    Network.from_counts(30, dict.fromkeys(range(18), 10), rings).draw(ax)
    apart = squareform(pdist(ax.collections[1].get_offsets()))
    assert np.mean([apart[pair] for pair in rings]) < 0.65 * apart.mean()
    assert apart[apart > 0].min() > 0.12


def test_the_area_of_a_node_is_its_count(swag, ax):
    rw.plots.network(swag.library_, ax=ax)
    counts = np.array(sorted((n for _, n in swag.library_.network().nodes("count")), reverse=True))
    areas = ax.collections[1].get_sizes()
    assert areas / areas[0] == pytest.approx(counts / counts[0])


def test_the_network_keeps_dragged_positions(swag, ax):
    explorer = rw.explore(swag.library_)
    explorer.network.positions = {"lstat": [0.9, 0.1]}
    explorer.network.draw(ax)
    at = [node["name"] for node in explorer.network.graph.nodes].index("lstat")
    assert ax.collections[1].get_offsets()[at].tolist() == [0.9, 0.1]
    explorer.close()


def test_the_null_distribution_counts_every_permutation(swag, ax):
    rw.plots.null_distribution(swag.test(n_permutations=9), ax=ax)
    assert sum(bar.get_height() for bar in ax.patches) == 9


def test_the_front_falls_as_cost_rises(swag, ax):
    costs, errors = rw.plots.cost_front(swag, ax=ax).lines[0].get_data()
    assert len(costs) > 1
    assert (np.diff(costs) > 0).all()
    assert (np.diff(errors) < 0).all()


def test_held_out_errors(swag, data, ax):
    rw.plots.held_out(swag.models_, *data, full_model_error=0.1, ax=ax)
    expected = [
        brier_score_loss(data[1] == swag.classes_[1], m.predict_proba(data[0])[:, 1])
        for m in swag.models_
    ]
    assert ax.collections[0].get_offsets()[:, 1].tolist() == pytest.approx(expected)


def test_coefficients(swag, ax):
    rw.plots.coefficients(swag.models_[0], ax=ax)
    expected = sorted(swag.models_[0].coefficients["standardized"])
    assert sorted(bar.get_width() for bar in ax.patches) == pytest.approx(expected)


@pytest.mark.parametrize("filters", [{}, {"max_error": -1}])
def test_an_app_is_one_figure_even_with_nothing_selected(swag, filters):
    explorer = rw.explore(swag).filter(**filters).wait()
    figure = explorer.figure()
    figure.draw_without_rendering()
    assert (
        figure.texts[0].get_text().startswith("No model" if filters else f"{swag.models_.count} ")
    )
    assert len(figure.axes) == (3 if filters else 5)
    explorer.close()


def test_errors_by_size_and_validated_errors_draw_their_frames():
    swag = rw.SwagClassifier(max_size=2, cv=3).fit(*rw.datasets.load_boston())
    dots = rw.plots.error_by_size(swag.candidates_, ax=Figure().subplots()).collections[0]
    drawn = sorted(dots.get_offsets()[:, 1])
    assert drawn == pytest.approx(sorted(swag.evaluated_["error"]))
    validated = swag.validate()
    ax = rw.plots.validated_errors(validated, ax=Figure().subplots())
    assert any(
        list(line.get_ydata()) == pytest.approx(list(validated["error"])) for line in ax.lines
    )
