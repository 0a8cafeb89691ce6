import pytest

from rashowidgets import RashomonTreeClassifier
from rashowidgets.datasets import load_credit
from tests.contracts import ClassifierContract, ModelSetContract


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
