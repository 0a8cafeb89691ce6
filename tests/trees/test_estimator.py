import pytest

from rashowidgets import RashomonTreeClassifier, RashomonTreeRegressor
from rashowidgets.datasets import load_credit, load_diabetes
from tests.contracts import ClassifierContract, ModelSetContract, SearchContract


class TestTreeSet(ModelSetContract):
    @pytest.fixture(params=[{"regularization": 0.005, "epsilon": 0.01}, {"epsilon": 0.02}])
    def fitted(self, request):
        X, y = load_credit()
        trees = RashomonTreeClassifier(max_depth=3, **request.param).fit(X[:400], y[:400])
        return trees.models_, X[400:600]


class TestClassifier(ClassifierContract):
    @pytest.fixture
    def search(self):
        return RashomonTreeClassifier(max_depth=3)


class TestRegressionTreeSet(ModelSetContract):
    @pytest.fixture
    def fitted(self):
        X, y = load_diabetes()
        return RashomonTreeRegressor(epsilon=0.02, max_depth=2).fit(X[:300], y[:300]).models_, X[
            300:
        ]


class TestRegressor(SearchContract):
    @pytest.fixture
    def search(self):
        return RashomonTreeRegressor(max_depth=2)
