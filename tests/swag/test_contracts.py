import pytest
from sklearn.tree import DecisionTreeClassifier

import rashowidgets as rw
from tests.contracts import ClassifierContract, ModelSetContract, SearchContract

pytestmark = pytest.mark.filterwarnings("ignore::rashowidgets.Notice")


class ValidatedBySize:
    @staticmethod
    def error_of_first_row(search, X, y):
        best = search.candidates_.filter(max_size=1)[0]
        predicted = best.predict_proba(X)[:, 1] if best.has_probabilities else best.predict(X)
        return ((predicted - y) ** 2).mean()


class TestClassifier(ValidatedBySize, ClassifierContract):
    @pytest.fixture
    def search(self):
        return rw.SwagClassifier(max_size=2, cv=3)


class TestRegressor(ValidatedBySize, SearchContract):
    @pytest.fixture
    def search(self):
        return rw.SwagRegressor(max_size=2, cv=3)


class TestSets(ModelSetContract):
    @pytest.fixture(scope="class", params=["logistic", "general", "regression", "products"])
    @staticmethod
    def fitted(request, table):
        X, y = table[0].iloc[:, :5], table[1]
        search = {
            "logistic": rw.SwagClassifier(),
            "general": rw.SwagClassifier(DecisionTreeClassifier(max_depth=2)),
            "regression": rw.SwagRegressor("poisson"),
            "products": rw.SwagClassifier(products=["x0", "x1"], scoring={(1, 0): 3}),
        }[request.param]
        search.set_params(max_size=3, cv=2).fit(X, y)
        return search.candidates_.filter(avoids=search.models_.schema.names[5:])[:12], X[:30] + 0.1
